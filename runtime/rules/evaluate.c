// Points the machine at a row or a pair, and asks it for one node.
#include "runtime/rules/evaluate.h"

#include "runtime/rules/loaded.h"
#include "runtime/rules/machine/machine.h"

struct pv_evaluator {
    pv_scratch *machine;
    bool gave_up;
};

pv_status pv_evaluator_new(const pv_rules *rules, pv_evaluator **out, pv_error *err) {
    *out = NULL;
    const pv_planned *planned;
    pv_scratch *machine;
    PV_TRY(pv_rules_plan(rules, PV_PLAN_VALUES, &planned, err));
    PV_TRY(pv_machine_new(&planned->plan, &machine, err));
    machine->reads_training = true;
    *out = pv_alloc(1, sizeof **out);
    if (!*out) {
        pv_machine_free(machine);
        return pv_fail_memory(err);
    }
    (*out)->machine = machine;
    return PV_OK;
}

pv_status pv_evaluator_bind(pv_evaluator *evaluator, const pv_column *columns, pv_error *err) {
    evaluator->gave_up |= evaluator->machine->gave_up;
    return pv_machine_bind(evaluator->machine, columns, evaluator->machine->plan->input_count, err);
}

// What was worked out for the same rows is kept, unless some of it was given up on.
static pv_scratch *move_to(pv_evaluator *self, const pv_point *at) {
    pv_scratch *machine = self->machine;
    self->gave_up |= machine->gave_up;
    if (machine->gave_up || at->rows[0] != machine->rows[0] || at->rows[1] != machine->rows[1])
        pv_set_rows(machine, at->rows[0], at->rows[1]);
    pv_set_variable(machine, PV_LABEL_VARIABLE, (uint32_t)at->labels[0]);
    machine->labels[1] = at->labels[1];
    machine->truth = at->truth;
    machine->probabilities = at->probabilities;
    machine->loss = at->loss;
    machine->hinge = at->hinge;
    machine->shift = at->shift;
    return machine;
}

bool pv_evaluate_condition(pv_evaluator *evaluator, pv_node_id node, const pv_point *at) {
    return pv_evaluate_number(evaluator, node, at) != 0;
}

double pv_evaluate_number(pv_evaluator *evaluator, pv_node_id node, const pv_point *at) {
    return pv_number_of(move_to(evaluator, at), node);
}

pv_text pv_evaluate_text(pv_evaluator *evaluator, pv_node_id node, const pv_point *at) {
    return pv_text_value(move_to(evaluator, at), node);
}

size_t pv_evaluator_longest(const pv_evaluator *evaluator, pv_node_id node) {
    return evaluator->machine->memos[node].longest;
}

uint32_t pv_evaluate_witness(pv_evaluator *evaluator, pv_node_id node, const pv_point *at) {
    return pv_find_row(move_to(evaluator, at), node, true);
}

bool pv_evaluator_gave_up(pv_evaluator *evaluator) {
    pv_scratch *machine = evaluator->machine;
    bool gave_up = evaluator->gave_up || machine->gave_up;
    if (machine->gave_up) pv_set_rows(machine, machine->rows[0], machine->rows[1]);
    evaluator->gave_up = false;
    return gave_up;
}

void pv_evaluator_free(pv_evaluator *evaluator) {
    if (!evaluator) return;
    pv_machine_free(evaluator->machine);
    free(evaluator);
}
