# A synthetic prescriber, who has habits and keeps to the rules. Adds a `drug` column:
#   proviso mask therapy.req patients.csv | awk -F, -f prescribe.awk - patients.csv

function liking(drug, age, pain, cause) {
    if (drug == "paracetamol") return 5 - 0.6 * pain + 2 * (cause == "fever") + age / 60
    if (drug == "ibuprofen") return 2.6 + 2 * (cause == "injury" || cause == "dental") - age / 60
    if (drug == "naproxen") return 1.8 + 3 * (cause == "joint") - age / 100
    if (drug == "aspirin") return 0.6 + 3.2 * (cause == "headache")
    if (drug == "celecoxib") return -1 + 3 * (cause == "joint") + age / 30
    if (drug == "codeine") return 0.8 * pain - 2
    if (drug == "tramadol") return 1.4 * pain - 7.2
    return 6 # gabapentin, wherever it is allowed
}

function whim() {
    state = (state * 48271 + 11) % 2147483647
    return state / 2147483647
}

NR == FNR {
    allowed[FNR] = $2
    next
}

FNR == 1 {
    for (i = 1; i <= NF; i++) column[$i] = i
    print $0 ",drug"
    next
}

{
    choice = "refer"
    count = split(allowed[FNR], drugs, "|")
    for (i = 1; i <= count; i++) {
        score = liking(drugs[i], $column["age"], $column["pain"], $column["cause"]) + whim()
        if (i == 1 || score > best) {
            best = score
            choice = drugs[i]
        }
    }
    print $0 "," choice
}
