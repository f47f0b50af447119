// Evaluates each `feature` on each row, into columns of its own.
#include "runtime/learn/encoding/deriver.h"

#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/rules/evaluate.h"

// One feature's cells. A text's dictionary has an entry for each row.
typedef struct derived {
    double *numbers;
    int32_t *codes;
    int64_t *offsets;
    size_t number_capacity, code_capacity, offset_capacity;
    pv_buffer bytes;
    pv_column cells, dictionary;
} derived;

struct pv_deriver {
    const pv_program *program;
    pv_evaluator *evaluator;
    pv_column *inputs;
    derived *features;
};

pv_status pv_deriver_new(const pv_rules *rules, pv_deriver **out, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_deriver *self = pv_alloc(1, sizeof *self);
    *out = NULL;
    if (!self) return pv_fail_memory(err);
    *self = (pv_deriver){program, NULL, pv_alloc(program->input_count, sizeof(pv_column)),
                         pv_alloc(program->feature_count, sizeof(derived))};
    pv_status status = self->inputs && self->features
                           ? pv_evaluator_new(rules, &self->evaluator, err)
                           : pv_fail_memory(err);
    if (status == PV_OK)
        *out = self;
    else
        pv_deriver_free(self);
    return status;
}

void pv_deriver_free(pv_deriver *deriver) {
    if (!deriver) return;
    for (size_t i = 0; deriver->features && i < deriver->program->feature_count; i++) {
        derived *own = &deriver->features[i];
        free(own->numbers);
        free(own->codes);
        free(own->offsets);
        pv_buffer_free(&own->bytes);
    }
    pv_evaluator_free(deriver->evaluator);
    free(deriver->features);
    free(deriver->inputs);
    free(deriver);
}

static bool make_room(pv_deriver *self, size_t index, size_t rows) {
    const pv_input *input = &self->program->features[index].input;
    derived *own = &self->features[index];
    bool is_text = input->type == PV_INPUT_TEXT;
    if (!is_text && !pv_input_is_coded(input)) {
        if (!PV_RESERVE(own->numbers, own->number_capacity, rows + 1)) return false;
        own->cells = (pv_column){PV_FLOAT64, 1, rows, .values = own->numbers};
        return true;
    }
    if (!PV_RESERVE(own->codes, own->code_capacity, rows + 1)) return false;
    own->cells = (pv_column){PV_INT32, 1, rows, .values = own->codes};
    if (!is_text) return true;
    if (!PV_RESERVE(own->offsets, own->offset_capacity, rows + 1)) return false;
    own->offsets[0] = 0;
    own->dictionary = (pv_column){PV_LARGE_UTF8, 1, rows, .offsets = own->offsets};
    own->cells.dictionary = &own->dictionary;
    pv_buffer_clear(&own->bytes);
    return pv_buffer_room(&own->bytes, rows == 1 ? pv_deriver_longest(self, index) : 0) != NULL;
}

// Where a pattern gives up, the feature has a gap.
static void derive(pv_evaluator *evaluator, const pv_feature *feature, size_t row, derived *out) {
    const pv_point at = {.rows = {row, row}};
    if (feature->input.type == PV_INPUT_TEXT) {
        pv_text text = pv_evaluate_text(evaluator, feature->node, &at);
        bool known = !pv_evaluator_gave_up(evaluator) && text.data && text.size;
        if (known) pv_buffer_add(&out->bytes, text.data, text.size);
        out->codes[row] = known ? (int32_t)row : PV_CODE_MISSING;
        out->offsets[row + 1] = (int64_t)out->bytes.size;
        return;
    }
    double number = pv_evaluate_number(evaluator, feature->node, &at);
    if (pv_evaluator_gave_up(evaluator)) number = NAN;
    if (out->numbers) {
        out->numbers[row] = number;
        return;
    }
    double values = feature->input.type == PV_INPUT_BOOL ? 2 : (double)feature->input.value_count;
    out->codes[row] = number >= 0 && number < values ? (int32_t)number : PV_CODE_MISSING;
}

pv_status pv_deriver_run(pv_deriver *deriver, const pv_table *table, const size_t *fields,
                         pv_error *err) {
    const pv_program *program = deriver->program;
    if (table->rows > INT32_MAX)
        return pv_fail(err, PV_ERROR_LIMIT, "too many rows at once for a model with `feature`");
    for (size_t i = 0; i < program->input_count; i++) {
        size_t field = fields ? fields[i] : i;
        deriver->inputs[i] = field == SIZE_MAX ? (pv_column){0} : table->columns[field];
    }
    PV_TRY(pv_evaluator_bind(deriver->evaluator, deriver->inputs, err));
    for (size_t i = 0; i < program->feature_count; i++)
        if (program->features[i].node != PV_NONE && !make_room(deriver, i, table->rows))
            return pv_fail_memory(err);
    // Row by row, so that features share what they have in common.
    for (size_t row = 0; row < table->rows; row++)
        for (size_t i = 0; i < program->feature_count; i++)
            if (program->features[i].node != PV_NONE)
                derive(deriver->evaluator, &program->features[i], row, &deriver->features[i]);
    for (derived *own = deriver->features; own < deriver->features + program->feature_count;
         own++) {
        if (own->bytes.failed) return pv_fail_memory(err);
        own->dictionary.values = own->bytes.data;
    }
    return PV_OK;
}

pv_column pv_deriver_cells(const pv_deriver *deriver, size_t feature) {
    return deriver->features[feature].cells;
}

size_t pv_deriver_longest(const pv_deriver *deriver, size_t feature) {
    return pv_evaluator_longest(deriver->evaluator, deriver->program->features[feature].node);
}
