// wide MODEL RULES.so X.bin KIND.bin WIDTH THREADS: times the public call that labels columns in
// memory. The files hold float32 vectors and an int32 category.
#include <proviso/proviso.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/file.h"
#include "runtime/base/job.h"

static pv_status run(char **words, pv_error *err) {
    pv_model *model;
    pv_rules *rules;
    pv_predictor *predictor;
    pv_options *options;
    pv_data *data;
    pv_result *result = NULL;
    pv_buffer vectors = {0}, kinds = {0};
    PV_TRY(pv_model_read(words[0], &model, err));
    PV_TRY(pv_rules_load(words[1], &rules, err));
    PV_TRY(pv_predictor_new(model, rules, &predictor, err));
    PV_TRY(pv_file_read(words[2], SIZE_MAX, &vectors, err));
    PV_TRY(pv_file_read(words[3], SIZE_MAX, &kinds, err));
    PV_TRY(pv_options_new(&options, err));
    PV_TRY(pv_options_set(options, "threads", words[5], err));
    size_t rows = kinds.size / sizeof(int32_t);
    const char *names[] = {"x", "kind"};
    pv_column columns[] = {
        {PV_FLOAT32, (uint32_t)strtoul(words[4], NULL, 10), rows, .values = vectors.data},
        {PV_INT32, 1, rows, .values = kinds.data},
    };
    PV_TRY(pv_data_from_columns(names, columns, PV_COUNT(columns), &data, err));
    double seconds = 0;
    for (size_t i = 0; i < 2; i++) { // The first only warms the process, as the peers' is warm.
        pv_result_free(result);
        double start = pv_now();
        PV_TRY(pv_predictor_predict(predictor, data, options, &result, err));
        seconds = pv_now() - start;
    }
    printf("{\"seconds\": %g, \"labels\": [", seconds);
    for (size_t row = 0; row < rows; row++)
        printf("%s%d", row ? "," : "", pv_result_labels(result)[row]);
    puts("]}");
    return PV_OK;
}

int main(int argc, char **argv) {
    pv_error err = {.message = "usage: wide MODEL RULES.so X.bin KIND.bin WIDTH THREADS"};
    if (argc == 7 && run(argv + 1, &err) == PV_OK) return 0;
    fprintf(stderr, "%s\n", err.message);
    return 2;
}
