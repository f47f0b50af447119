# What knowing each label's count in advance does to accuracy.
. ../common.sh
need_data banking77/train.csv banking77/test.csv
questions="$PROVISO_DATA/banking77/test.csv"

# Prints the accuracy, and how often the rarest and the commonest label came out.
score() {
    awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
        { right += $column["prediction"] == $column["category"]; counts[$column["prediction"]]++ }
        END {
            least = NR
            for (label in counts) {
                if (counts[label] < least) least = counts[label]
                if (counts[label] > most) most = counts[label]
            }
            printf "%.2f%% right, with %d to %d rows a label\n", 100 * right / (NR - 1), least, most
        }' "$1"
}

heading "Train with no quota"
show proviso train ../banking77/banking77.req "$PROVISO_DATA/banking77/train.csv" --quiet \
    -o "$OUT/intents.pvm"

heading "Label the 3,080 test questions one by one"
show proviso predict "$OUT/intents.pvm" "$questions" --keep category -o "$OUT/free.csv"
score "$OUT/free.csv"

heading "Label them together, under the quota"
show proviso predict "$OUT/intents.pvm" "$questions" --rules quota.req --keep category \
    -o "$OUT/quota.csv"
score "$OUT/quota.csv"
show proviso verify quota.req "$questions" --predictions "$OUT/quota.csv"

heading "Meet it with the fewest changes instead"
show proviso predict "$OUT/intents.pvm" "$questions" --rules quota.req --repair changes \
    --keep category -o "$OUT/fewest.csv"
score "$OUT/fewest.csv"
