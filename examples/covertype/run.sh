# Trains on 15,120 cells of forest under seven rules, and labels the other 565,892.
. ../common.sh
need_data covertype/train.csv covertype/test.csv.gz
train=$PROVISO_DATA/covertype/train.csv
test=$PROVISO_DATA/covertype/test.csv.gz

heading "Train, and see what the rules are worth"
show proviso train covertype.req "$train" -o "$OUT/covertype.pvm" --compare "$test"

heading "Label the rest of the forest"
show proviso predict "$OUT/covertype.pvm" "$test" -o "$OUT/predictions.csv"
show proviso mask covertype.req "$test" -o "$OUT/masks.csv"

heading "Check every output with code that shares nothing with Proviso"
show "$PYTHON" recheck.py "$test" "$OUT/masks.csv" "$OUT/predictions.csv"
