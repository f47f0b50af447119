// Finds rules that only compare inputs with constants, and lists those constants by column for
// embedded/thresholds.h.
#include <math.h>
#include <stdlib.h>

#include "compiler/backend/emitter.h"
#include "runtime/base/order.h"

// Fewer thresholds do not repay the packing. A set of codes must fit in one 64-bit constant.
enum { LEAST_THRESHOLDS = 16, MOST_CODES = 63 };

static bool is_input(const pv_plan *plan, uint32_t step) {
    return plan->steps.at[step].op == PV_OP_INPUT;
}

static bool compares_with_constant(const pv_plan *plan, const pv_step *step) {
    if (!pv_op_is(step->op, PV_CLASS_COMPARISON)) return false;
    bool swapped = !is_input(plan, step->args[0]);
    return is_input(plan, step->args[swapped]) &&
           plan->steps.at[step->args[!swapped]].op == PV_OP_NUMBER;
}

// For such a step: its input is below its constant, or if `inclusive` at most that. A whole input
// gets a threshold between two whole numbers, on which none of its values lies.
static pv_coded_threshold threshold_of(const pv_plan *plan, const pv_step *step, bool inclusive) {
    bool swapped = !is_input(plan, step->args[0]);
    uint32_t input = plan->steps.at[step->args[swapped]].ref;
    double number = plan->steps.at[step->args[!swapped]].number;
    if (!pv_input_is_whole(&plan->inputs[input]) || fabs(number) >= 0x1p51)
        return (pv_coded_threshold){input, inclusive, number};
    return (pv_coded_threshold){input, false, inclusive ? floor(number) + 0.5 : ceil(number) - 0.5};
}

static bool tests_equality(const pv_step *step) {
    return step->op == PV_OP_EQUAL || step->op == PV_OP_UNEQUAL;
}

// `c < x` is the opposite of `x <= c`, and `c <= x` of `x < c`.
static bool is_inclusive(const pv_plan *plan, const pv_step *step) {
    return (step->op == PV_OP_AT_MOST) == is_input(plan, step->args[0]);
}

static bool works_on_bytes(const pv_plan *plan, const pv_step *step) {
    switch (step->op) {
    case PV_OP_KNOWN: return is_input(plan, step->args[0]);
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

static int compare_thresholds(const void *left, const void *right) {
    const pv_coded_threshold *a = left, *b = right;
    if (a->input != b->input) return a->input < b->input ? -1 : 1;
    if (a->number != b->number) return a->number < b->number ? -1 : 1;
    return a->inclusive - b->inclusive;
}

void pv_list_thresholds(pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    for (const pv_input *input = plan->inputs; input < plan->inputs + plan->input_count; input++)
        if (pv_input_is_coded(input) && pv_input_code_count(input) > MOST_CODES) return;
    pv_coded_threshold *all = self->thresholds =
        PV_NEW(&self->arena, pv_coded_threshold, 2 * self->coded_count);
    size_t count = 0;
    for (size_t i = 0; all && i < self->coded_count; i++) {
        const pv_step *step = &plan->steps.at[self->coded[i]];
        if (compares_with_constant(plan, step)) {
            bool inclusive = is_inclusive(plan, step);
            all[count++] = threshold_of(plan, step, inclusive);
            if (tests_equality(step)) all[count++] = threshold_of(plan, step, !inclusive);
        } else if (!works_on_bytes(plan, step)) {
            return;
        }
    }
    if (count < LEAST_THRESHOLDS) return;
    qsort(all, count, sizeof *all, compare_thresholds);
    for (size_t i = 0; i < count; i++)
        if (!i || compare_thresholds(&all[i - 1], &all[i])) all[self->threshold_count++] = all[i];
}

static bool is_number_column(const pv_emitter *self, size_t input) {
    return self->loaded[input] && !pv_input_is_coded(&self->program->inputs[input]);
}

static size_t place_of(const pv_emitter *self, const pv_step *step, bool inclusive) {
    pv_coded_threshold own = threshold_of(&self->planned->plan, step, inclusive);
    return pv_lower_bound(&own, self->thresholds, self->threshold_count, sizeof own,
                          compare_thresholds);
}

void pv_emit_on_bytes(pv_emitter *self, const pv_step *step) {
    const pv_plan *plan = &self->planned->plan;
    bool swapped = !is_input(plan, step->args[0]);
    if (tests_equality(step))
        pv_emitf(self, "%s(BELOW(%zu) ^ BELOW(%zu)) & ", step->op == PV_OP_EQUAL ? "" : "~",
                 place_of(self, step, true), place_of(self, step, false));
    else if (step->op != PV_OP_KNOWN)
        pv_emitf(self, "%sBELOW(%zu) & ", swapped ? "~" : "",
                 place_of(self, step, is_inclusive(plan, step)));
    size_t column = 0;
    for (size_t i = 0; i < plan->steps.at[step->args[swapped]].ref; i++)
        column += is_number_column(self, i);
    pv_emitf(self, "PRESENT(%zu)", column);
}

void pv_emit_fetches(pv_emitter *self, size_t done, size_t total) {
    enum { CODE_LINES = 2, NUMBER_LINES = 4 }; // in 32 rows
    const pv_plan *plan = &self->planned->plan;
    size_t lines = 0, next = 0;
    for (size_t i = 0; i < plan->input_count; i++)
        if (self->loaded[i]) lines += is_number_column(self, i) ? NUMBER_LINES : CODE_LINES;
    for (size_t i = 0; i < plan->input_count; i++) {
        size_t own = !self->loaded[i] ? 0 : is_number_column(self, i) ? NUMBER_LINES : CODE_LINES;
        for (size_t line = 0; line < own; line++)
            if (next++ * total / lines == done)
                pv_emitf(self, PV_END_LINE "FETCH_LINE(%zu, %zu, %zu);", i, 2 * own, line);
    }
}

void pv_emit_thresholds(pv_emitter *self) {
    const pv_program *program = self->program;
    pv_emitf(self, "\n#define THRESHOLDS");
    for (size_t i = 0; i < self->threshold_count; i++)
        pv_emitf(self, PV_END_LINE "{%s, %d},", pv_c_number(self->thresholds[i].number).text,
                 self->thresholds[i].inclusive);

    pv_emitf(self, "\n\n#define NUMBER_COLUMNS");
    for (size_t i = 0, end = 0; i < program->input_count; i++) {
        if (!is_number_column(self, i)) continue;
        const pv_input *input = &program->inputs[i];
        size_t first = end;
        while (end < self->threshold_count && self->thresholds[end].input == i) end++;
        double low, high;
        pv_input_limits(input, &low, &high);
        pv_emitf(self, PV_END_LINE "{%zu, %zu, %zu, %d, %d, %s, %s},", i, first, end,
                 (input->flags & PV_INPUT_OPTIONAL) != 0, pv_input_is_whole(input),
                 pv_c_number(low).text, pv_c_number(high).text);
    }

    pv_emitf(self, "\n\n#define COMPARE_COLUMNS");
    for (size_t i = 0, column = 0, next = 0; i < program->input_count; i++) {
        if (!is_number_column(self, i)) continue;
        pv_emitf(self, PV_END_LINE "BEGIN_COLUMN(%zu);", column);
        for (; next < self->threshold_count && self->thresholds[next].input == i; next++) {
            pv_emitf(self, PV_END_LINE "SUBTRACT(%zu);", next);
            pv_emit_fetches(self, next, 2 * self->threshold_count);
        }
        pv_emitf(self, PV_END_LINE "END_COLUMN(%zu)", column++);
    }
    pv_emitf(self, "\n");
}
