# From projects.csv and students.csv, writes each student's rank of each project: 6 if unranked.
BEGIN { FS = "," }
NR == FNR { if (FNR > 1) projects[++count] = $1; next }
{
    split("", rank)
    for (choice = 1; choice <= 5; choice++) rank[$(choice + 1)] = choice
    for (i = 1; i <= count; i++) {
        cell = FNR == 1 ? projects[i] : projects[i] in rank ? rank[projects[i]] : 6
        printf "%s%s", cell, i < count ? "," : "\n"
    }
}
