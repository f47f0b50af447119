# Begin/inside/outside tagging of synthetic sentences, trained through the rules on neighbours.
. ../common.sh

"$PYTHON" sentences.py 2000 1 >"$OUT/train.csv"
"$PYTHON" sentences.py 2000 2 >"$OUT/test.csv"

heading "Train on 2,000 synthetic sentences, and test on 2,000 more"
show proviso train chunks.req "$OUT/train.csv" --learner svm -o "$OUT/chunks.pvm" \
    --compare "$OUT/test.csv"

heading "Tag the test sentences"
show proviso predict "$OUT/chunks.pvm" "$OUT/test.csv" --why --keep sentence,word,tag \
    -o "$OUT/tagged.csv"
show head -n 20 "$OUT/tagged.csv"
show proviso verify chunks.req "$OUT/test.csv" --predictions "$OUT/tagged.csv"
