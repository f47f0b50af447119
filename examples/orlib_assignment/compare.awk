# From gap_instances.csv, gap_jobs.csv and the predictions, sets each profit beside the optimum.
BEGIN { FS = "," }
FNR == 1 { file++; next }
file == 1 { names[++count] = $1; optimum[$1] = $NF }
file == 2 { jobs[FNR] = $0 }
file == 3 { split(jobs[FNR], job, ","); profit[job[1]] += job[2 + $2] }
END {
    printf "%-10s %7s %10s\n", "instance", "profit", "published"
    for (i = 1; i <= count; i++) {
        printf "%-10s %7d %10d\n", names[i], profit[names[i]], optimum[names[i]]
        reached += profit[names[i]] == optimum[names[i]]
    }
    printf "%d of %d at the published optimum\n", reached, count
    exit reached != count
}
