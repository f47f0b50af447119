. ../common.sh
need_data mushroom/train.csv mushroom/test.csv
train=$PROVISO_DATA/mushroom/train.csv
test=$PROVISO_DATA/mushroom/test.csv

heading "Prove the tests, and see how often each rule fires"
show proviso check mushroom.req "$train"

heading "Learn from only 100 specimens, with no rules and with them"
head -n 101 "$train" >"$OUT/few.csv"
show proviso train mushroom.req "$OUT/few.csv" -o "$OUT/mushroom.pvm" --compare "$test"

heading "See what dropping the rarest rule would do"
sed '/^rule white_in_leaves/,/^$/d' mushroom.req >"$OUT/shorter.req"
show_unmet proviso diff mushroom.req "$OUT/shorter.req" "$test"
