# Rules that settle most rows, and what a model gains by learning through them.
. ../common.sh
need_data car/train.csv car/test.csv

heading "No rules, rules at inference, and rules in learning"
show proviso train car.req "$PROVISO_DATA/car/train.csv" -o "$OUT/car.pvm" \
    --compare "$PROVISO_DATA/car/test.csv"

heading "The model never learnt what its rules decide, so it needs them"
show proviso eval "$OUT/car.pvm" "$PROVISO_DATA/car/test.csv"
