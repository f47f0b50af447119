// Reads encounters as CSV, and prints the advisory that the exported file gives for each.
#include <stdio.h>

#include "acas.h"

int main(void) {
    char line[256], network[8];
    if (!fgets(line, sizeof line, stdin)) return 1; // the header
    puts("prediction");
    while (fgets(line, sizeof line, stdin)) {
        acas_row row;
        if (sscanf(line, "%7[^,],%lf,%lf,%lf,%lf,%lf", network, &row.rho, &row.theta, &row.psi,
                   &row.v_own, &row.v_int) != 6)
            return 1;
        row.network = acas_network_code(network);
        int32_t advisory = acas_predict(&row, NULL);
        puts(advisory >= 0 ? acas_labels[advisory] : "");
    }
    return 0;
}
