// one_row MODEL RULES.so DATA.csv [PEER.so]: times the one-row call, or the peer's `by_hand`, on
// the first rows of a plain CSV, and counts the calls to the allocator meanwhile.
#include <dlfcn.h>
#include <proviso/proviso.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/job.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

// The clock costs about as much as a call, so calls are timed a few at a time.
enum { ROWS = 20000, GROUP = 50, MOST_CELLS = 16, LONGEST_LINE = 256 };

static char lines[ROWS + 1][LONGEST_LINE];
static pv_row_cell cells[ROWS][MOST_CELLS];
static int32_t labels[ROWS];
static double times[ROWS / GROUP];

static size_t allocations;

// These stand in for glibc's, for every library in the process.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    allocations++;
    return __libc_realloc(block, size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

static void read_rows(FILE *file, const pv_input *inputs, size_t count) {
    const char *names[MOST_CELLS];
    for (size_t line = 0; line <= ROWS && fgets(lines[line], LONGEST_LINE, file); line++) {
        char *cell = strtok(lines[line], ",\n");
        for (size_t column = 0; cell && column < MOST_CELLS; column++, cell = strtok(NULL, ",\n")) {
            if (line == 0) names[column] = cell;
            for (size_t i = 0; line && i < count; i++)
                if (strcmp(inputs[i].header, names[column]) == 0)
                    cells[line - 1][i] = (pv_row_cell){strtod(cell, NULL), pv_text_of(cell), NULL};
        }
    }
}

static pv_status run(char **paths, pv_error *err) {
    pv_model *model;
    pv_rules *rules;
    pv_predictor *predictor;
    pv_row *row;
    size_t count;
    PV_TRY(pv_model_read(paths[0], &model, err));
    PV_TRY(pv_rules_load(paths[1], &rules, err));
    PV_TRY(pv_predictor_new(model, rules, &predictor, err));
    PV_TRY(pv_row_new(predictor, LONGEST_LINE, &row, err));
    const pv_input *inputs = pv_row_inputs(row, &count);
    FILE *file = fopen(paths[2], "r");
    if (!file || count > MOST_CELLS) return pv_fail(err, PV_ERROR_IO, "cannot use %s", paths[2]);
    read_rows(file, inputs, count);
    int32_t (*by_hand)(const pv_row_cell *) = NULL;
    if (paths[3] && !(*(void **)&by_hand = dlsym(dlopen(paths[3], RTLD_NOW), "by_hand")))
        return pv_fail(err, PV_ERROR_IO, "cannot use %s", paths[3]);
    if (!allocations) return pv_fail(err, PV_ERROR_INTERNAL, "allocations are not being counted");
    allocations = 0;
    for (size_t first = 0; first < ROWS; first += GROUP) {
        double start = pv_now();
        for (size_t i = first; i < first + GROUP; i++) {
            if (by_hand)
                labels[i] = by_hand(cells[i]);
            else
                PV_TRY(pv_row_predict(row, cells[i], count, &labels[i], err));
        }
        times[first / GROUP] = (pv_now() - start) / GROUP;
    }
    size_t counted = allocations;
    qsort(times, PV_COUNT(times), sizeof *times, pv_compare_doubles);
    printf("{\"median\": %g, \"allocations\": %zu, \"labels\": [", times[PV_COUNT(times) / 2],
           counted);
    for (size_t i = 0; i < ROWS; i++)
        printf("%s\"%s\"", i ? "," : "", pv_rules_outcome_text(rules, labels[i]).data);
    puts("]}");
    return PV_OK;
}

int main(int argc, char **argv) {
    pv_error err = {.message = "usage: one_row MODEL RULES.so DATA.csv [PEER.so]"};
    if ((argc == 4 || argc == 5) && run(argv + 1, &err) == PV_OK) return 0;
    fprintf(stderr, "%s\n", err.message);
    return 2;
}
