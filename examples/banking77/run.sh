# 77 intents from free text, under two rules written as patterns.
. ../common.sh
need_data banking77/train.csv banking77/test.csv

heading "Train on the words of 10,003 questions"
show proviso train banking77.req "$PROVISO_DATA/banking77/train.csv" -o "$OUT/banking77.pvm" \
    --compare "$PROVISO_DATA/banking77/test.csv"

heading "Route new questions"
cat >"$OUT/questions.csv" <<'END'
text
My new card has still not turned up
Why did my top-up with Google Pay fail?
I typed the wrong code three times and now I am blocked
I typed the wrong PIN three times and now I am blocked
END
show proviso predict "$OUT/banking77.pvm" "$OUT/questions.csv" --why --keep text
