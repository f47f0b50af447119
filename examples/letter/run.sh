# Four learners on one task.
. ../common.sh
need_data letter/train.csv letter/test.csv

for learner in logistic svm boost mlp; do
    heading "$learner"
    show proviso train letter.req "$PROVISO_DATA/letter/train.csv" --learner "$learner" \
        -o "$OUT/$learner.pvm" --quiet
    show proviso eval "$OUT/$learner.pvm" "$PROVISO_DATA/letter/test.csv" >"$OUT/$learner.txt"
    head -n 4 "$OUT/$learner.txt"
done
