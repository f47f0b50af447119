#include "runtime/objective/outcome.h"

#include <string.h>

#include "runtime/base/memory.h"

size_t pv_outcome_add_field(pv_fields *fields, const pv_program *program, const char *header,
                            uint32_t flags) {
    pv_input input = program->label;
    input.name = input.header = header;
    input.flags |= PV_INPUT_OPTIONAL;
    pv_text *values =
        program->fallback.data ? PV_NEW(&fields->arena, pv_text, input.value_count + 1) : NULL;
    if (values) {
        memcpy(values, input.values, input.value_count * sizeof *values);
        values[input.value_count++] = program->fallback;
        input.values = values;
    }
    return pv_fields_add(fields, &input, flags);
}

// Predictions are matched to the data by position, so a file that was sorted must not pass.
static pv_status check_row_order(const pv_column *rows, const char *path, pv_error *err) {
    if (rows->storage != PV_FLOAT64) return PV_OK;
    const double *numbers = pv_column_numbers(rows);
    for (size_t row = 1; row < rows->length; row++) {
        if (numbers[row] <= numbers[row - 1]) {
            return pv_fail(err, PV_ERROR_DATA,
                           "%s: row %zu: the `row` column is out of order; predictions must be in "
                           "the order of the data",
                           path, row + 1);
        }
    }
    return PV_OK;
}

pv_status pv_outcomes_read(pv_source *source, const pv_program *program, const pv_job *job,
                           int32_t **out, size_t *count, pv_error *err) {
    pv_table *table = NULL;
    pv_fields fields = {0};
    pv_input row_numbers = pv_input_plain("row", PV_INPUT_NUMBER);
    *out = NULL;
    pv_outcome_add_field(&fields, program, "prediction", 0);
    pv_fields_add(&fields, &row_numbers, PV_FIELD_INFER | PV_FIELD_IF_PRESENT);
    pv_status status = fields.arena.failed ? pv_fail_memory(err) : PV_OK;
    if (status == PV_OK) status = pv_source_load(source, &fields, job, &table, err);
    if (status == PV_OK) status = check_row_order(&table->columns[1], pv_source_name(source), err);
    if (status == PV_OK && !(*out = pv_alloc(table->rows, sizeof **out)))
        status = pv_fail_memory(err);
    if (status == PV_OK) {
        *count = table->rows;
        for (size_t row = 0; row < table->rows; row++)
            (*out)[row] = pv_outcome_at(program, &table->columns[0], row);
    }
    pv_table_free(table);
    pv_fields_free(&fields);
    return status;
}

pv_text pv_outcome_text(const pv_program *program, int32_t outcome) {
    if (outcome >= 0) return program->label.values[outcome];
    return outcome == PV_NO_LABEL ? program->fallback : (pv_text){0};
}

const char *pv_outcome_status(const pv_program *program, int32_t outcome) {
    if (outcome >= 0) return "ok";
    if (outcome == PV_NO_LABEL) return program->fallback.data ? "fallback" : "none";
    return outcome == PV_INFEASIBLE ? "infeasible" : "bad";
}
