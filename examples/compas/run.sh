. ../common.sh
need_data compas/train.csv compas/test.csv
train="$PROVISO_DATA/compas/train.csv"
test="$PROVISO_DATA/compas/test.csv"

heading "Equal false alarms and equal recall, within 3 points"
show proviso train even_odds.req "$train" -o "$OUT/even_odds.pvm" --expect-on training

heading "On new rows, a gap that was only just met is often missed"
show proviso eval "$OUT/even_odds.pvm" "$test" || [ $? = 1 ]

heading "These rows are too few to promise 3 points, and --confidence says so"
show_unmet proviso train even_odds.req "$train" -o "$OUT/unmet.pvm" --confidence 0.95 --quiet

heading "They can promise 15, with at most 42% errors"
show proviso train even_odds.req "$train" -o "$OUT/confident.pvm" --confidence 0.95 \
    --set most=15% --set errors=42% --quiet
show proviso eval "$OUT/confident.pvm" "$test" || [ $? = 1 ]
