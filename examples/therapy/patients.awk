# Writes synthetic patients as CSV: awk -v rows=1000 -v seed=1 -f patients.awk
# No real person is described. The generator is its own, so every awk gives the same rows.

function uniform() {
    state = (state * 48271) % 2147483647
    return state / 2147483647
}

function chance(probability) {
    return uniform() < probability
}

function between(low, high) {
    return low + int(uniform() * (high - low + 1))
}

function around(middle, spread) {
    return middle + spread * 2 * (uniform() + uniform() + uniform() - 1.5)
}

function within(value, low, high) {
    return value < low ? low : value > high ? high : value
}

function one_of(choices,    items, count) {
    count = split(choices, items, "/")
    return items[between(1, count)]
}

function some_of(choices, probability,    items, count, i, list) {
    count = split(choices, items, "/")
    for (i = 1; i <= count; i++)
        if (chance(probability)) list = list (list == "" ? "" : ";") items[i]
    return list
}

function yes_or_no(truth) {
    return truth ? "yes" : "no"
}

function patient(    age, height, weight, egfr, fertile, week, nursing, liver, pain, cause, days, \
                     drives, conditions, medicines, allergies) {
    age = between(1, 92)
    height = within(around(age < 17 ? 72 + 6 * age : 170, 8), 50, 210)
    weight = within(around(age < 17 ? 18 : 27, age < 17 ? 2 : 6), 13, 50) * height * height / 10000
    egfr = chance(0.15) ? "" : int(within(around(125 - 0.85 * age, 22), 5, 160))
    fertile = age >= 18 && age <= 44
    week = fertile && chance(0.12) ? between(1, 41) : 0
    nursing = fertile && !week && chance(0.08)
    liver = chance(0.01) ? "failing" : chance(0.06) ? "impaired" : "healthy"
    pain = between(1, 10)
    cause = one_of("injury/injury/joint/joint/headache/nerve/dental/fever")
    days = one_of(cause == "joint" || cause == "nerve" ? "7/14/30/90" : "2/3/5/7/14")
    drives = age >= 18 && chance(0.4)
    conditions = some_of("ulcer/bleeding disorder/heart failure/asthma/gout/epilepsy/" \
                         "sleep apnoea/dependence/diabetes", 0.01 + age / 1200)
    medicines = some_of("warfarin/lithium/methotrexate/ramipril/sertraline/carbamazepine/" \
                        "diazepam/fluconazole/omeprazole/metformin", 0.01 + age / 700)
    if (chance(0.2))
        allergies = one_of("Penicillin/pollen/latex/NSAIDs/rash after Ibuprofen/aspirin (wheeze)/" \
                           "Sulpha drugs/sulfonamides/opiates/Morphine - itching/Acetaminophen")
    printf "%d,%.1f,%d,%s,%s,%d,%s,%d,%s,%d,%s,%s,%s,%s,%s\n", age, weight, height, egfr, liver,
        week, yes_or_no(nursing), pain, cause, days, yes_or_no(drives), conditions, medicines,
        allergies, one_of("north/south")
}

BEGIN {
    state = seed * 7919 + 1
    print "age,weight,height,egfr,liver,pregnancy_week,breastfeeding,pain,cause,days,drives," \
          "conditions,medicines,allergies,site"
    for (row = 0; row < rows; row++) patient()
}
