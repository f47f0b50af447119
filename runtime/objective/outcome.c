#include "runtime/objective/outcome.h"

#include <string.h>

#include "runtime/data/cells/values.h"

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

size_t pv_truth_add_field(pv_fields *fields, const pv_program *program, uint32_t flags) {
    if (pv_truth(program) == &program->label)
        return pv_outcome_add_field(fields, program, program->label.header, flags);
    pv_input input = program->truth;
    input.flags |= PV_INPUT_OPTIONAL;
    return pv_fields_add(fields, &input, flags);
}

int32_t *pv_truth_read(const pv_program *program, const pv_column *column, const uint8_t *bad,
                       size_t rows, pv_arena *arena) {
    int32_t *truth = PV_NEW(arena, int32_t, rows);
    for (size_t row = 0; truth && row < rows; row++)
        truth[row] = bad[row] ? PV_BAD_ROW : pv_truth_at(program, column, row);
    return truth;
}

const int32_t *pv_truth_namesakes(const pv_program *program, pv_arena *arena) {
    const pv_input *truth = pv_truth(program);
    bool same = truth == &program->label;
    int32_t *namesakes =
        same ? PV_NEW(arena, int32_t, truth->value_count)
             : pv_values_match(&program->label, truth->values, truth->value_count, arena);
    for (size_t i = 0; namesakes && i < truth->value_count; i++) {
        if (same) namesakes[i] = (int32_t)i;
        if (namesakes[i] < 0) return NULL;
    }
    return namesakes;
}

pv_text pv_outcome_text(const pv_program *program, int32_t outcome) {
    if (outcome >= 0) return program->label.values[outcome];
    return outcome == PV_NO_LABEL ? program->fallback : (pv_text){0};
}

const char *pv_outcome_status(const pv_program *program, int32_t outcome) {
    if (outcome >= 0) return "ok";
    if (outcome == PV_NO_LABEL) return program->fallback.data ? "fallback" : "none";
    if (outcome == PV_OPEN) return "open";
    return outcome == PV_INFEASIBLE ? "infeasible" : "bad";
}
