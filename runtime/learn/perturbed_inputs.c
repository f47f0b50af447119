// Finds the features that read a perturbed input's cells. Under newer rules the model may know the
// column by another spelling, as another type, or as part of a vector.
#include <string.h>

#include "runtime/learn/encoding/headers.h"
#include "runtime/learn/follow.h"

static bool shares_cells(const pv_input *own, const pv_input *input, pv_arena *arena) {
    return pv_header_matches(own->header, input->header, arena) ||
           pv_header_is_item_of(own->header, input, arena) ||
           pv_header_is_item_of(input->header, own, arena);
}

static bool is_plain_number(const pv_input *input) {
    return input->type == PV_INPUT_NUMBER || input->type == PV_INPUT_INTEGER;
}

static bool has_same_numbers(const pv_input *own, const pv_input *input) {
    return own->width == input->width &&
           (own->type == input->type || (is_plain_number(own) && is_plain_number(input)) ||
            (pv_input_is_vector(own) && pv_input_is_vector(input)));
}

const pv_feature_column *pv_encoding_column_of(const pv_encoding *encoding, const pv_input *input,
                                               pv_arena *arena) {
    const pv_feature_column *end = encoding->columns + encoding->column_count;
    for (const pv_feature_column *own = encoding->columns; own < end; own++)
        if (!own->derived && has_same_numbers(&own->input, input) &&
            strcmp(own->input.header, input->header) == 0)
            return own;
    for (const pv_feature_column *own = encoding->columns; own < end; own++)
        if (!own->derived && has_same_numbers(&own->input, input) &&
            pv_header_matches(own->input.header, input->header, arena))
            return own;
    return NULL;
}

static pv_status refuse(const pv_input *input, bool swaps, pv_error *err) {
    return pv_fail(err, PV_ERROR_USAGE,
                   "`%s` cannot be %s: the model was trained with it declared otherwise",
                   input->name, swaps ? "swapped" : "moved by `attack` or `noise`");
}

// A swap's table is encoded anew, so all that reads the input's own field follows it. Moved numbers
// are written straight to the features of one column.
static pv_status check_input(const pv_encoding *encoding, const pv_binding *binding,
                             const pv_input *input, size_t field, bool swaps, pv_arena *arena,
                             pv_error *err) {
    for (size_t i = 0; i < pv_encoding_source_count(encoding); i++) {
        if (!encoding->sources[i].header) continue;
        bool same = (binding->sources ? binding->sources[i] : i) == field;
        if (same ? swaps : !shares_cells(&encoding->sources[i], input, arena)) continue;
        if (swaps) return refuse(input, true, err);
        return pv_fail(err, PV_ERROR_USAGE,
                       "`attack` and `noise` cannot move `%s`, since a `feature` reads it",
                       input->name);
    }
    const pv_feature_column *seen = pv_encoding_column_of(encoding, input, arena);
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_feature_column *own = &encoding->columns[i];
        if (own->derived || (swaps ? binding->fields[i] == field : own == seen)) continue;
        // Training found an undeclared column beside that one, so its cells are its own.
        if (seen && own != seen && !own->declared) continue;
        if (shares_cells(&own->input, input, arena)) return refuse(input, swaps, err);
    }
    return PV_OK;
}

pv_status pv_perturbation_check(const pv_encoding *encoding, const pv_binding *binding,
                                const pv_program *program, pv_perturbation perturbation,
                                pv_error *err) {
    if (perturbation.kind == PV_PERTURB_NONE) return PV_OK;
    const pv_set *inputs = &program->sets[perturbation.inputs];
    pv_arena arena = {0};
    pv_status status = PV_OK;
    for (size_t i = 0; i < inputs->count && status == PV_OK; i++) {
        size_t field = (size_t)inputs->members[i];
        status = check_input(encoding, binding, &program->inputs[field], field,
                             perturbation.kind == PV_PERTURB_SWAP, &arena, err);
    }
    if (arena.failed) status = pv_fail_memory(err);
    pv_arena_free(&arena);
    return status;
}
