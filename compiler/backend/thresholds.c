// Finds rules that only compare inputs with constants, and lists the comparisons by column for
// embedded/thresholds.h.
#include "compiler/backend/emitter.h"

// Fewer thresholds do not repay the packing. A set of codes must fit in one 64-bit constant.
enum { LEAST_THRESHOLDS = 16, MOST_CODES = 63 };

typedef enum kind { BELOW, AT_MOST, ABOVE, AT_LEAST, EQUAL, UNEQUAL, KINDS } kind;
static const char *const kind_names[] = {"BELOW",    "AT_MOST", "ABOVE",
                                         "AT_LEAST", "EQUAL",   "UNEQUAL"};

typedef struct threshold {
    uint32_t input;
    kind kind;
    double number;
} threshold;

static bool is_threshold(const pv_plan *plan, const pv_step *step, threshold *out) {
    if (step->op == PV_OP_KNOWN) {
        const pv_step *known = &plan->steps.at[step->args[0]];
        *out = (threshold){known->ref, AT_MOST, DBL_MAX};
        return known->op == PV_OP_INPUT;
    }
    if (step->op != PV_OP_LESS && step->op != PV_OP_AT_MOST && step->op != PV_OP_EQUAL &&
        step->op != PV_OP_UNEQUAL)
        return false;
    bool swapped = plan->steps.at[step->args[0]].op == PV_OP_NUMBER;
    const pv_step *input = &plan->steps.at[step->args[swapped]];
    const pv_step *number = &plan->steps.at[step->args[!swapped]];
    *out = (threshold){input->ref, step->op == PV_OP_EQUAL ? EQUAL : UNEQUAL, number->number};
    if (step->op == PV_OP_LESS) out->kind = swapped ? ABOVE : BELOW;
    if (step->op == PV_OP_AT_MOST) out->kind = swapped ? AT_LEAST : AT_MOST;
    return input->op == PV_OP_INPUT && number->op == PV_OP_NUMBER;
}

bool pv_is_threshold(const pv_plan *plan, const pv_step *step) {
    return is_threshold(plan, step, &(threshold){0});
}

static bool works_on_bytes(const pv_step *step) {
    switch (step->op) {
    case PV_OP_FALSE:
    case PV_OP_TRUE:
    case PV_OP_NOT:
    case PV_OP_AND:
    case PV_OP_OR:
    case PV_OP_INPUT:
    case PV_OP_NUMBER:
    case PV_STEP_CODE_IN:
    case PV_STEP_TEST:
    case PV_STEP_FORBID: return true;
    default: return false;
    }
}

bool pv_has_only_thresholds(const pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    for (const pv_input *input = plan->inputs; input < plan->inputs + plan->input_count; input++)
        if (pv_input_is_coded(input) && pv_input_code_count(input) > MOST_CODES) return false;
    size_t count = 0;
    for (size_t i = 0; i < self->coded_count; i++) {
        const pv_step *step = &plan->steps.at[self->coded[i]];
        if (pv_is_threshold(plan, step))
            count++;
        else if (!works_on_bytes(step))
            return false;
    }
    return count >= LEAST_THRESHOLDS;
}

// A threshold's place is the count of those before it among the steps.
static void emit_thresholds_of(pv_emitter *self, uint32_t input, kind wanted) {
    const pv_plan *plan = &self->planned->plan;
    for (size_t i = 0, place = 0; i < self->coded_count; i++) {
        threshold found;
        if (!is_threshold(plan, &plan->steps.at[self->coded[i]], &found)) continue;
        if (found.input == input && found.kind == wanted)
            pv_emitf(self, "{%s, %zu, %s}," PV_END_LINE, kind_names[wanted], place,
                     pv_c_number(found.number).text);
        place++;
    }
}

void pv_emit_thresholds(pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    pv_emitf(self, "\n#define NUMBER_COLUMNS");
    for (uint32_t i = 0; i < plan->input_count; i++) {
        const pv_input *input = &plan->inputs[i];
        if (!self->loaded[i] || pv_input_is_coded(input)) continue;
        double low, high;
        pv_input_limits(input, &low, &high);
        pv_emitf(self, PV_END_LINE "{%u, %d, %d, %s, %s},", i,
                 (input->flags & PV_INPUT_OPTIONAL) != 0, pv_input_is_whole(input),
                 pv_c_number(low).text, pv_c_number(high).text);
    }
    pv_emitf(self, "\n\n#define THRESHOLDS");
    for (uint32_t i = 0; i < plan->input_count; i++) {
        if (!self->loaded[i] || pv_input_is_coded(&plan->inputs[i])) continue;
        pv_emitf(self, PV_END_LINE);
        for (kind each = BELOW; each < KINDS; each++) emit_thresholds_of(self, i, each);
        pv_emitf(self, "{END, 0, 0},");
    }
    pv_emitf(self, "\n");
}
