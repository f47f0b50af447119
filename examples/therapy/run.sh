# The tour that `make demo` gives. It needs nothing but the checkout.
. ../common.sh

# make_patients NAME ROWS SEED
make_patients() {
    awk -v rows="$2" -v seed="$3" -f patients.awk >"$OUT/unlabelled.csv"
    proviso mask therapy.req "$OUT/unlabelled.csv" --quiet -o "$OUT/allowed.csv"
    awk -F, -f prescribe.awk "$OUT/allowed.csv" "$OUT/unlabelled.csv" >"$OUT/$1.csv"
    rm "$OUT/unlabelled.csv" "$OUT/allowed.csv"
}

echo "The rules and patients here are invented. This is not medical advice."

heading "Some of the rules, as their author wrote them (examples/therapy/therapy.req)"
echo
grep -A1 -E '^rule (too_young|kidneys|major_interaction|nsaid_allergy|ulcer|driving) ' therapy.req |
    grep -v '^--'
grep '^test.*never' therapy.req

heading "Prove the tests for every possible patient"
show proviso check therapy.req --quiet

heading "Compile the rules to a shared object"
show proviso compile therapy.req -o "$OUT/therapy.so"

heading "Train on 3,000 synthetic patients, with no rules and with them, and test on 10,000 more"
make_patients train 3000 1
make_patients test 10000 2
show proviso train "$OUT/therapy.so" "$OUT/train.csv" -o "$OUT/therapy.pvm" --compare "$OUT/test.csv"

heading "Explain one suggestion"
show proviso explain "$OUT/therapy.pvm" "$OUT/test.csv" --row 1

heading "Add a stock limit and a budget for one day's 500 patients, without training again"
make_patients today 500 3
echo
grep -A1 '^rule' stock.req | grep -v '^--'
show proviso predict "$OUT/therapy.pvm" "$OUT/today.csv" --rules stock.req -o "$OUT/suggested.csv"
show proviso verify stock.req "$OUT/today.csv" --predictions "$OUT/suggested.csv"
