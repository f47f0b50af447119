. ../common.sh
need_data ewt_pos/train.csv.gz ewt_pos/test.csv ewt_pos/closed_classes.csv
test=$PROVISO_DATA/ewt_pos/test.csv
cp -f tags.req "$PROVISO_DATA/ewt_pos/closed_classes.csv" "$OUT"

heading "Prove the tests, and set the rules against the treebank's own tags"
show proviso check "$OUT/tags.req" "$PROVISO_DATA/ewt_pos/train.csv.gz"

heading "List the test words whose recorded tag breaks a rule"
show_unmet proviso verify "$OUT/tags.req" "$test" -o "$OUT/breaches.csv"

heading "Learn from the first 5,000 words, with no rules and with them"
gzip -dc "$PROVISO_DATA/ewt_pos/train.csv.gz" | head -n 5001 >"$OUT/few.csv"
# Those words are all of one genre, so the other genres are new to the model.
show proviso train "$OUT/tags.req" "$OUT/few.csv" -o "$OUT/tags.pvm" --compare "$test" --unseen missing
