# Finds where the real ACAS Xu networks break their published properties, and stops them.
. ../common.sh
need_data acas_xu/properties.csv acas_xu/networks

heading "The properties never leave an aircraft without an advisory"
show proviso check acas_xu.req

heading "Ask the networks about 50,000 encounters in each property's box"
show "$PYTHON" encounters.py "$PROVISO_DATA/acas_xu" "$OUT"

heading "Their own advisories break property 8"
show_unmet proviso verify acas_xu.req "$OUT/encounters.csv" --predictions "$OUT/raw.csv"

heading "Take the best advisory that the properties allow"
show proviso enforce acas_xu.req "$OUT/encounters.csv" --scores "$OUT/costs.npy" \
    --classes coc,weak_left,weak_right,strong_left,strong_right \
    --scores-are costs --why -o "$OUT/safe.csv"
show proviso verify acas_xu.req "$OUT/encounters.csv" --predictions "$OUT/safe.csv"

heading "The rows that changed"
awk -F, 'NR == 1 || $2 != $4' "$OUT/safe.csv"

heading "For the aircraft: trees that imitate the networks, trained through the properties"
sed 1s/prediction/advisory/ "$OUT/raw.csv" | paste -d, "$OUT/encounters.csv" - |
    awk 'NR % 5 == 1' >"$OUT/advised.csv"
show proviso train acas_xu.req "$OUT/advised.csv" --learner trees --rounds 60 --rate 0.3 \
    -o "$OUT/acas.pvm" --quiet

heading "Those and the properties, as one C file with no dependency"
show proviso export "$OUT/acas.pvm" -o "$OUT/acas.c"
show cc -std=c99 -O2 -I "$OUT/" advise.c "$OUT/acas.c" -lm -o "$OUT/advise"
"$OUT/advise" <"$OUT/encounters.csv" >"$OUT/onboard.csv"
show proviso verify acas_xu.req "$OUT/encounters.csv" --predictions "$OUT/onboard.csv"
paste -d, "$OUT/raw.csv" "$OUT/onboard.csv" |
    awk -F, 'NR > 1 { same += $1 == $2 } END { printf "It agrees with the networks on %.1f%%.\n", 100 * same / (NR - 1) }'
