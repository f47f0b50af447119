# Assignment problems from OR-Library, against their published optima.
. ../common.sh
need_data orlib_assignment/gap_jobs.csv orlib_assignment/gap_instances.csv orlib_assignment/assign100.csv

# A rule file finds its tables beside itself.
cp -f ./*.req compare.awk "$PROVISO_DATA"/orlib_assignment/*.csv "$OUT"
cd "$OUT"
# Each score's column is named after its label.
cut -d, -f3-7 gap_jobs.csv | sed '1s/profit_//g' >profits.csv
cut -d, -f2- assign100.csv | sed '1s/cost_//g' >costs.csv

heading "Fifteen generalised assignment problems"
show proviso enforce generalised.req gap_jobs.csv --scores profits.csv -o agents.csv
echo
awk -f compare.awk gap_instances.csv gap_jobs.csv agents.csv

heading "100 items in 100 places: the published least cost is 305"
show proviso enforce assign100.req assign100.csv --scores costs.csv --scores-are costs \
    -o places.csv --json
