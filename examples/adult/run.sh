. ../common.sh
need_data adult/train.csv.gz adult/test.csv
train="$PROVISO_DATA/adult/train.csv.gz"
test="$PROVISO_DATA/adult/test.csv"

# A limit that training just meets may be missed on the test rows, which is status 1.
show_test() {
    show proviso eval "$1" "$test" || [ $? = 1 ]
}

heading "Parity: the sexes' shares of high incomes within 5 points"
show proviso train parity.req "$train" -o "$OUT/parity.pvm" --expect-on training
show_test "$OUT/parity.pvm"

heading "The same for new rows, which is the default"
show proviso train parity.req "$train" -o "$OUT/new_rows.pvm"
show_test "$OUT/new_rows.pvm"

heading "The same, proved on rows set aside"
show proviso train parity.req "$train" -o "$OUT/confident.pvm" --confidence 0.95
show_test "$OUT/confident.pvm"

heading "A certificate"
show proviso train adult.req "$train" -o "$OUT/adult.pvm" --confidence 0.99 --quiet
show proviso certify "$OUT/adult.pvm" "$test" --report "$OUT/certificate.html"

heading "What each limit costs"
show proviso sweep parity.req "$train" --param most=1%,3%,5%,8%,12%,18% --test "$test" \
    -o "$OUT/parity.svg" --expect-on training

heading "The four-fifths rule"
show proviso train four_fifths.req "$train" -o "$OUT/four_fifths.pvm" --expect-on training --quiet
show_test "$OUT/four_fifths.pvm"

heading "No single prediction may hang on sex"
show proviso train swap.req "$train" -o "$OUT/swap.pvm" --expect-on training
show_test "$OUT/swap.pvm"

heading "Beside Fairlearn's exponentiated gradient"
if "$PYTHON" -c 'import fairlearn, pandas' 2>/dev/null; then
    show "$PYTHON" race.py "$train" "$test"
else
    echo "Skipped: Fairlearn is not installed. requirements.txt lists what the race needs."
fi
