#include "runtime/objective/outcome.h"

#include <string.h>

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
