// What a caller reads of a result.
#include <stdlib.h>

#include "runtime/api/call.h"

const char *pv_result_json(const pv_result *result) {
    return result->json.data;
}

bool pv_result_met(const pv_result *result) {
    return !result->unmet;
}

size_t pv_result_rows(const pv_result *result) {
    return result->rows;
}

const uint32_t *pv_result_masks(const pv_result *result) {
    return (const void *)result->masks.data;
}

const int32_t *pv_result_labels(const pv_result *result) {
    return (const void *)result->labels.data;
}

const int32_t *pv_result_preferred(const pv_result *result) {
    return (const void *)result->preferred.data;
}

const double *pv_result_probabilities(const pv_result *result) {
    return (const void *)result->probabilities.data;
}

size_t pv_result_probability_count(const pv_result *result) {
    return result->probability_count;
}

const pv_column *pv_result_column(const pv_result *result, size_t index, const char **name) {
    if (index >= result->column_count) return NULL;
    *name = result->columns[index].name;
    return &result->columns[index].column;
}

pv_text pv_result_bytes(const pv_result *result) {
    return (pv_text){pv_buffer_string(&result->bytes), result->bytes.size};
}

void pv_result_free(pv_result *result) {
    if (!result) return;
    pv_buffer_free(&result->masks);
    pv_buffer_free(&result->labels);
    pv_buffer_free(&result->preferred);
    pv_buffer_free(&result->probabilities);
    pv_buffer_free(&result->bytes);
    pv_buffer_free(&result->json);
    for (size_t i = 0; i < result->column_count; i++) {
        pv_buffer_free(&result->columns[i].values);
        pv_buffer_free(&result->columns[i].offsets);
    }
    pv_arena_free(&result->arena);
    free(result);
}
