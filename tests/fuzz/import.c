// The readers of LightGBM's and XGBoost's files. What is imported must read back, and predict.
#include "runtime/learn/import/import.h"

#include <math.h>
#include <proviso/compiler.h>
#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/rules/rules.h"

static void predict(const pv_model *model, const pv_rules *rules) {
    static const double numbers[] = {0, 1, 30.5, NAN, -1e300, 2};
    static const char *const names[] = {"age", "pain_now", "site"};
    const pv_column column = {PV_FLOAT64, 1, PV_COUNT(numbers), .values = numbers};
    const pv_column columns[] = {column, column, column};
    pv_predictor *predictor = NULL;
    pv_options *options = NULL;
    pv_data *data = NULL;
    pv_result *result = NULL;
    pv_error err;
    if (pv_predictor_new(model, rules, &predictor, &err) == PV_OK &&
        pv_options_new(&options, &err) == PV_OK &&
        pv_options_set(options, "threads", "1", &err) == PV_OK &&
        pv_options_set(options, "bad-rows", "skip", &err) == PV_OK &&
        pv_data_from_columns(names, columns, PV_COUNT(names), &data, &err) == PV_OK)
        pv_predictor_predict(predictor, data, options, &result, &err);
    pv_result_free(result);
    pv_data_free(data);
    pv_options_free(options);
    pv_predictor_free(predictor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char source[] = "labels y: a, b, c\ninput age: number optional missing {-9}\n"
                                 "hide sex";
    static const char *const classes[] = {"b", "a", "c"};
    static pv_rules *rules;
    pv_error err;
    if (!rules) {
        pv_options *options;
        if (pv_options_new(&options, &err) != PV_OK ||
            pv_options_set(options, "engine", "interpret", &err) != PV_OK ||
            pv_rules_compile("r.req", pv_text_of(source), options, &rules, NULL, &err) != PV_OK)
            abort();
        pv_options_free(options);
    }
    for (size_t count = 2; count <= PV_COUNT(classes); count++) {
        pv_model *model, *again;
        pv_buffer bytes = {0};
        if (pv_import(pv_rules_program(rules), "trees", (pv_text){(const char *)data, size},
                      &(pv_import_options){classes, .class_count = count}, &(pv_job){0}, &model,
                      &err) != PV_OK)
            continue;
        if (pv_model_encode(model, &bytes, &err) != PV_OK ||
            pv_model_decode("again", (pv_text){bytes.data, bytes.size}, &again, &err) != PV_OK)
            abort();
        predict(again, rules);
        pv_model_free(again);
        pv_model_free(model);
        pv_buffer_free(&bytes);
    }
    return 0;
}
