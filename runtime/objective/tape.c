// Reverse-mode differentiation of the IR. A comparison becomes a sigmoid, `and` a product, and
// rounding is left out. Real values come from the evaluator, never from here.
#include "runtime/objective/amount.h"

#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/rules/machine/arithmetic.h"

static bool reads_model(const pv_node *node) {
    return node->reads & PV_READS_MODEL;
}

static bool has_slope(const pv_node *node) {
    pv_op_class class = pv_ops[node->op].class;
    return class != PV_CLASS_TEXT && class != PV_CLASS_SEARCH && !pv_op_reads_dates(node->op) &&
           node->type <= PV_TYPE_NUMBER;
}

static unsigned needs_of(const pv_node *node) {
    switch (node->op) {
    case PV_OP_PROBABILITY:
    case PV_OP_LOSS: return PV_NEEDS_PROBABILITIES;
    case PV_OP_HINGE: return PV_NEEDS_HINGE;
    case PV_OP_SHIFT: return PV_NEEDS_PROBABILITIES | PV_NEEDS_SHIFT;
    default: return 0;
    }
}

// `slot_of` comes in as 1 for each root, and goes out as the slot of each node that they read.
static pv_status lay_out(pv_tape *tape, uint32_t *slot_of, size_t count, pv_arena *arena,
                         pv_error *err) {
    const pv_node *nodes = tape->program->nodes;
    size_t leaves = 0, steps = 0;
    for (size_t id = count; id-- > 0;) {
        if (!slot_of[id]) continue;
        if (!reads_model(&nodes[id])) {
            leaves++;
            continue;
        }
        steps++;
        if (!has_slope(&nodes[id])) {
            return pv_fail(err, PV_ERROR_RULES,
                           "`probability`, `loss`, `hinge` and `shift` may go only into "
                           "arithmetic, comparisons and `if`");
        }
        for (size_t i = 0; i < pv_ops[nodes[id].op].arity; i++) slot_of[nodes[id].args[i]] = 1;
    }
    tape->leaves = PV_NEW(arena, pv_node_id, leaves);
    tape->steps = PV_NEW(arena, pv_tape_step, steps);
    if (arena->failed) return pv_fail_memory(err);
    for (size_t id = 0; id < count; id++) {
        const pv_node *node = &nodes[id];
        if (slot_of[id] && !reads_model(node)) {
            slot_of[id] = (uint32_t)tape->leaf_count;
            tape->leaves[tape->leaf_count++] = (pv_node_id)id;
        } else if (slot_of[id]) {
            slot_of[id] = (uint32_t)(leaves + tape->step_count);
            pv_tape_step *step = &tape->steps[tape->step_count++];
            step->node = node;
            for (size_t i = 0; i < pv_ops[node->op].arity; i++)
                step->args[i] = slot_of[node->args[i]];
            tape->needs |= needs_of(node);
        }
    }
    return PV_OK;
}

pv_status pv_tape_record(const pv_program *program, const pv_node_id *roots, size_t count,
                         pv_arena *arena, pv_tape *tape, uint32_t *slots, pv_error *err) {
    *tape = (pv_tape){.program = program};
    uint32_t *slot_of = pv_alloc(program->node_count, sizeof *slot_of);
    if (!slot_of) return pv_fail_memory(err);
    for (size_t i = 0; i < count; i++) slot_of[roots[i]] = 1;
    pv_status status = lay_out(tape, slot_of, program->node_count, arena, err);
    for (size_t i = 0; i < count; i++) slots[i] = slot_of[roots[i]];
    free(slot_of);
    return status;
}

// How steep a comparison's sigmoid is. Its threshold, if it has one, sets the scale.
static double steepness(const pv_tape *tape, const pv_tape_step *step, const double *values,
                        const pv_row_answer *answer) {
    double scale = 1;
    for (size_t i = 0; i < 2; i++) {
        if (step->args[i] < tape->leaf_count && values[step->args[i]] != 0)
            scale = fabs(values[step->args[i]]);
    }
    return 4 * answer->sharpness / scale;
}

static double probability(const pv_set *labels, const pv_row_answer *answer) {
    double sum = 0;
    for (size_t i = 0; i < labels->count; i++)
        sum += answer->own.probabilities[(size_t)labels->members[i]];
    return sum;
}

static double run_step(const pv_tape *tape, const pv_tape_step *step, const double *values,
                       const pv_row_answer *answer) {
    const pv_set *sets = tape->program->sets;
    double a = values[step->args[0]], b = values[step->args[1]], c = values[step->args[2]];
    switch (step->node->op) {
    case PV_OP_PROBABILITY: return probability(&sets[step->node->refs[0]], answer);
    case PV_OP_LOSS: return answer->loss;
    case PV_OP_HINGE: return answer->hinge;
    case PV_OP_SHIFT: return answer->shift;
    case PV_OP_NOT: return 1 - a;
    case PV_OP_AND: return a * b;
    case PV_OP_OR: return a + b - a * b;
    case PV_OP_SELECT:
        if (isnan(b) || isnan(c)) return a >= 0.5 ? b : c;
        return a * b + (1 - a) * c;
    case PV_OP_KNOWN: return !isnan(a);
    case PV_OP_LESS:
    case PV_OP_AT_MOST:
        if (isnan(a - b)) return 0;
        if (answer->sharpness == PV_EXACT) return step->node->op == PV_OP_LESS ? a < b : a <= b;
        return 1 / (1 + exp((a - b) * steepness(tape, step, values, answer)));
    case PV_OP_EQUAL: return a == b;
    case PV_OP_UNEQUAL: return a < b || a > b;
    case PV_OP_IN_SET: return pv_set_has(&sets[step->node->refs[0]], a);
    case PV_OP_FLOOR:
    case PV_OP_CEIL:
    case PV_OP_ROUND: return a;
    default: return pv_calculate(step->node->op, a, b);
    }
}

void pv_tape_run(const pv_tape *tape, const double *leaves, const pv_row_answer *answer,
                 double *values) {
    memcpy(values, leaves, tape->leaf_count * sizeof *values);
    for (size_t i = 0; i < tape->step_count; i++) {
        double value = run_step(tape, &tape->steps[i], values, answer);
        values[tape->leaf_count + i] = isfinite(value) ? value : NAN;
    }
}

typedef struct partials {
    double by[3];
} partials;

static partials differentiate(const pv_tape *tape, const pv_tape_step *step, const double *values,
                              double value, const pv_row_answer *answer) {
    double a = values[step->args[0]], b = values[step->args[1]], c = values[step->args[2]];
    switch (step->node->op) {
    case PV_OP_NOT: return (partials){{-1}};
    case PV_OP_AND: return (partials){{b, a}};
    case PV_OP_OR: return (partials){{1 - b, 1 - a}};
    case PV_OP_SELECT:
        if (isnan(b) || isnan(c)) return (partials){{0, a >= 0.5, a < 0.5}};
        return (partials){{b - c, a, 1 - a}};
    case PV_OP_LESS:
    case PV_OP_AT_MOST: {
        double slope = value * (1 - value) * steepness(tape, step, values, answer);
        return (partials){{-slope, slope}};
    }
    default: {
        partials found = {{0}};
        pv_differentiate(step->node->op, a, b, value, found.by);
        return found;
    }
    }
}

void pv_tape_unwind(const pv_tape *tape, const double *values, double *slopes,
                    pv_row_answer *answer) {
    for (size_t slot = pv_tape_size(tape); slot-- > tape->leaf_count;) {
        const pv_tape_step *step = &tape->steps[slot - tape->leaf_count];
        double slope = slopes[slot];
        if (slope == 0 || !isfinite(slope) || isnan(values[slot])) continue;
        switch (step->node->op) {
        case PV_OP_LOSS: answer->by_loss += slope; break;
        case PV_OP_HINGE: answer->by_hinge += slope; break;
        case PV_OP_SHIFT: answer->by_shift += slope; break;
        case PV_OP_PROBABILITY: {
            const pv_set *labels = &tape->program->sets[step->node->refs[0]];
            for (size_t i = 0; i < labels->count; i++)
                answer->by_probability[(size_t)labels->members[i]] += slope;
            break;
        }
        default: {
            partials found = differentiate(tape, step, values, values[slot], answer);
            for (size_t i = 0; i < pv_ops[step->node->op].arity; i++)
                slopes[step->args[i]] += slope * found.by[i];
        }
        }
    }
}
