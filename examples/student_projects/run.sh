# Gives 51 students a project each, at the least total rank.
. ../common.sh
need_data student_projects/students.csv student_projects/projects.csv student_projects/supervisors.csv

# A rule file finds its tables beside itself.
cp -f projects.req "$PROVISO_DATA"/student_projects/*.csv "$OUT"
awk -f ranks.awk "$OUT/projects.csv" "$OUT/students.csv" >"$OUT/ranks.csv"
cd "$OUT"
set -- projects.req students.csv --scores ranks.csv --scores-are costs

heading "The best allocation: total_score is the sum of the ranks"
show proviso enforce "$@" --why --keep student -o allocation.csv --json
show head -n 8 allocation.csv
show proviso verify projects.req students.csv --predictions allocation.csv

heading "If supervisors took any number of students"
show proviso enforce "$@" --set extra_places=100 -o unlimited.csv --json

heading "When there is no allocation: twice as many students, with the same choices"
{ cat students.csv && tail -n +2 students.csv; } >more_students.csv
{ cat ranks.csv && tail -n +2 ranks.csv; } >more_ranks.csv
show_unmet proviso enforce projects.req more_students.csv --scores more_ranks.csv \
    --scores-are costs -o none.csv
