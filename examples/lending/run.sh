. ../common.sh
need_data credit_default/train.csv credit_default/test.csv
train="$PROVISO_DATA/credit_default/train.csv"
test="$PROVISO_DATA/credit_default/test.csv"
scores="$OUT/test_scores.csv"

heading "A scikit-learn model gives each holder's chance of default"
show "$PYTHON" score.py "$train" "$test" "$OUT"

heading "With those scores as they are, the cheapest decisions miss the parity limit"
show_unmet proviso eval lending.req "$test" --scores "$scores" --batch-size 100

heading "A correction meets it, with the review queue in force"
show proviso train lending.req "$train" --scores "$OUT/train_scores.csv" --batch-size 100 \
    -o "$OUT/lending.pvm"
show proviso eval "$OUT/lending.pvm" "$test" --scores "$scores" --batch-size 100

heading "The decisions, with reasons for those who were not approved"
show proviso predict "$OUT/lending.pvm" "$test" --scores "$scores" --batch-size 100 \
    --reasons 2 --against approve -o "$OUT/decisions.csv"
head -n 8 "$OUT/decisions.csv"

heading "The certificate bounds the cost. These rows are too few to show a gap of 5 points"
show_unmet proviso certify "$OUT/lending.pvm" "$test" --scores "$scores" --batch-size 100 \
    --report "$OUT/certificate.html"
