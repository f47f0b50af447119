// Finds probes that narrow a row's labels to a few: one on the labels themselves, and one for each
// table that must pair the row with its label.
#include "runtime/rules/plan/planner.h"

static void add_shortlist(pv_shortlists *out, pv_shortlist found) {
    if (found.probe != PV_NONE && out->count < PV_COUNT(out->items))
        out->items[out->count++] = found;
}

// What a literal says that the label equals, or PV_NONE.
static pv_node_id label_named_by(const pv_program *program, pv_literal literal) {
    const pv_node *node = &program->nodes[literal / 2];
    for (size_t side = 0; side < 2 && node->op == PV_OP_EQUAL && literal % 2; side++)
        if (program->nodes[node->args[side]].op == PV_OP_LABEL &&
            !(program->nodes[node->args[!side]].reads & PV_READS_LABEL))
            return node->args[!side];
    return PV_NONE;
}

static void search_table(pv_planner *self, const pv_node *any, pv_shortlists *out) {
    pv_literals parts = {0};
    pv_node_id label = PV_NONE;
    pv_plan_split(self, 2 * any->args[0] + 1, true, &parts);
    for (size_t i = 0; i < parts.count && label == PV_NONE; i++)
        label = label_named_by(self->program, parts.items[i]);
    if (label == PV_NONE) return;
    pv_candidates rows =
        pv_plan_domain(self, any->refs[0], self->program->lookups[any->refs[1]].rows);
    add_shortlist(out, (pv_shortlist){pv_plan_probe(self, &rows, &parts, PV_READS_LABEL),
                                      any->refs[0], label});
}

// False if they are too many to try on each label.
static bool gather_conditions(const pv_program *program, pv_shortlists *out) {
    for (size_t i = 0; i < program->statement_count; i++) {
        if (program->statements[i].kind != PV_STATEMENT_ROW) continue;
        if (out->condition_count == PV_COUNT(out->conditions)) return false;
        out->conditions[out->condition_count++] = program->statements[i].condition;
    }
    return out->condition_count > 0;
}

void pv_plan_shortlists(pv_planner *self, pv_shortlists *out) {
    const pv_node *nodes = self->program->nodes;
    if (!gather_conditions(self->program, out)) return;
    pv_literals all = {0};
    for (size_t i = 0; i < out->condition_count; i++) {
        pv_literals parts = {0};
        all.items[all.count++] = 2 * out->conditions[i] + 1;
        pv_plan_split(self, all.items[i], true, &parts);
        for (size_t j = 0; j < parts.count; j++)
            if (parts.items[j] % 2 && nodes[parts.items[j] / 2].op == PV_OP_ANY_ROW)
                search_table(self, &nodes[parts.items[j] / 2], out);
    }
    pv_candidates labels = pv_plan_domain(self, PV_LABEL_VARIABLE, self->plan->label_count);
    add_shortlist(
        out, (pv_shortlist){pv_plan_probe(self, &labels, &all, 0), PV_LABEL_VARIABLE, PV_NONE});
    for (size_t i = 0; out->count && i < out->condition_count; i++)
        pv_plan_value(self, out->conditions[i]);
    if (self->machine->gave_up) out->count = 0;
}
