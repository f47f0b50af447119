// Finds rules that only compare inputs with constants, and lists those constants by column for
// embedded/thresholds.h.
#include <stdlib.h>

#include "compiler/backend/emitter.h"

// Fewer comparisons do not repay the packing. A set of codes must fit in one 64-bit constant.
enum { LEAST_COMPARISONS = 16, MOST_CODES = 63 };

// The input that a step compares with a constant, and the constant. False for any other step.
static bool find_threshold(const pv_plan *plan, const pv_step *step, pv_coded_threshold *out) {
    if (!pv_op_is(step->op, PV_CLASS_COMPARISON)) return false;
    bool swapped = plan->steps.at[step->args[0]].op == PV_OP_NUMBER;
    const pv_step *input = &plan->steps.at[step->args[swapped]];
    const pv_step *number = &plan->steps.at[step->args[!swapped]];
    *out = (pv_coded_threshold){input->ref, number->number};
    return input->op == PV_OP_INPUT && number->op == PV_OP_NUMBER;
}

static bool works_on_bytes(const pv_plan *plan, const pv_step *step) {
    switch (step->op) {
    case PV_OP_KNOWN: return plan->steps.at[step->args[0]].op == PV_OP_INPUT;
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
    return (a->number > b->number) - (a->number < b->number);
}

void pv_list_thresholds(pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    for (const pv_input *input = plan->inputs; input < plan->inputs + plan->input_count; input++)
        if (pv_input_is_coded(input) && pv_input_code_count(input) > MOST_CODES) return;
    pv_coded_threshold *all = self->thresholds =
        PV_NEW(&self->arena, pv_coded_threshold, self->coded_count);
    size_t count = 0;
    for (size_t i = 0; all && i < self->coded_count; i++) {
        const pv_step *step = &plan->steps.at[self->coded[i]];
        if (find_threshold(plan, step, &all[count]))
            count++;
        else if (!works_on_bytes(plan, step))
            return;
    }
    if (count < LEAST_COMPARISONS) return;
    qsort(all, count, sizeof *all, compare_thresholds);
    for (size_t i = 0; i < count; i++)
        if (!i || compare_thresholds(&all[i - 1], &all[i])) all[self->threshold_count++] = all[i];
}

static bool is_number_column(const pv_emitter *self, size_t input) {
    return self->loaded[input] && !pv_input_is_coded(&self->program->inputs[input]);
}

static void emit_presence(pv_emitter *self, uint32_t input) {
    size_t column = 0;
    for (size_t i = 0; i < input; i++) column += is_number_column(self, i);
    pv_emitf(self, "PRESENT(%zu)", column);
}

void pv_emit_on_bytes(pv_emitter *self, const pv_step *step) {
    const pv_plan *plan = &self->planned->plan;
    const pv_step *first = &plan->steps.at[step->args[0]];
    pv_coded_threshold own;
    if (!find_threshold(plan, step, &own)) {
        emit_presence(self, first->ref);
        return;
    }
    // The difference of the input and the constant stands for the one, and zero for the other.
    static const char *const relations[PV_OP_COUNT] = {
        [PV_OP_LESS] = "<", [PV_OP_AT_MOST] = "<=", [PV_OP_EQUAL] = "==", [PV_OP_UNEQUAL] = "!="};
    const pv_coded_threshold *listed =
        bsearch(&own, self->thresholds, self->threshold_count, sizeof own, compare_thresholds);
    size_t place = (size_t)(listed - self->thresholds);
    if (first->op == PV_OP_INPUT)
        pv_emitf(self, "IS(DIFFERENCE(%zu) %s 0)", place, relations[step->op]);
    else
        pv_emitf(self, "IS(0 %s DIFFERENCE(%zu))", relations[step->op], place);
    if (!(plan->inputs[own.input].flags & PV_INPUT_OPTIONAL)) return;
    pv_emitf(self, " & ");
    emit_presence(self, own.input);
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
        pv_emitf(self, PV_END_LINE "%s,", pv_c_number(self->thresholds[i].number).text);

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
