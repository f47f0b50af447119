// Chooses, for each condition on the label, how the machine finds the labels that satisfy it.
#include "runtime/rules/plan/planner.h"

// Striking follows shared parts anew each time, while trying a label remembers them.
enum { MOST_SPREAD = 20000 };

enum { LABELS_WORTH_REMEMBERING = 64 };

static bool choose_probe(pv_planner *self, pv_node_id id) {
    pv_candidates labels = pv_plan_domain(self, PV_LABEL_VARIABLE, self->plan->label_count);
    unsigned value = self->program->nodes[id].op != PV_OP_UNEQUAL;
    uint32_t probe = pv_plan_test_probe(self, &labels, 2 * id + value);
    if (probe == PV_NONE) return false;
    self->hints[id].way = PV_WAY_PROBE;
    self->hints[id].detail = (pv_slice){probe, value};
    return true;
}

static void choose_comparison(pv_planner *self, pv_node_id id) {
    const pv_node *nodes = self->program->nodes, *node = &nodes[id];
    uint32_t side = !(nodes[node->args[0]].reads & PV_READS_LABEL);
    if (nodes[node->args[!side]].reads & PV_READS_LABEL ||
        !pv_reads_only(&nodes[node->args[side]], PV_LABEL_VARIABLE))
        return;
    uint32_t name[] = {node->args[side]};
    uint32_t *at = pv_plan_note(self, &self->indexes, name, sizeof name);
    if (at && *at == PV_NONE) {
        *at = PV_PLAN_ADD(self, numbers, NULL, 32 * (size_t)self->plan->mask_words);
        for (uint32_t label = 0; label < self->plan->label_count && !self->failed; label++) {
            pv_set_variable(self->machine, PV_LABEL_VARIABLE, label);
            ((double *)self->plan->numbers.at)[*at + label] = pv_number_of(self->machine, name[0]);
        }
    }
    if (self->failed) return;
    self->hints[id].way = PV_WAY_COMPARE;
    self->hints[id].detail = (pv_slice){*at, side};
}

static bool mentions_any(pv_text pattern, const char *const *marks) {
    for (; *marks; marks++)
        if (memmem(pattern.data, pattern.size, *marks, strlen(*marks))) return true;
    return false;
}

// Only for a pattern that sees at most one character behind it, and cares nothing for where the
// search began. A mark that is really escaped text costs only speed.
static void choose_continuation(pv_planner *self, pv_node_id id) {
    static const char *const unfit[] = {"(*", "(?<=", "(?<!", "(?<*", "\\G", "\\K", "\\X", NULL};
    static const char *const looks_back[] = {"^", "\\A", "\\b", "\\B", "[[:", NULL};
    const pv_node *nodes = self->program->nodes, *join = &nodes[nodes[id].args[0]];
    pv_text source = self->program->patterns[nodes[id].refs[0]].source;
    if (self->failed || self->plan->label_count < LABELS_WORTH_REMEMBERING ||
        join->op != PV_OP_JOIN || nodes[join->args[0]].reads & PV_READS_LABEL ||
        !pv_reads_only(&nodes[join->args[1]], PV_LABEL_VARIABLE) || mentions_any(source, unfit))
        return;
    ((pv_pattern_plan *)self->plan->patterns.at)[nodes[id].refs[0]].options |= PV_PATTERN_CONTINUES;
    self->hints[id].way = PV_WAY_CONTINUE;
    self->hints[id].detail.count = mentions_any(source, looks_back);
}

static void choose_way(pv_planner *self, pv_node_id id) {
    const pv_node *nodes = self->program->nodes, *node = &nodes[id];
    bool small = self->facts[id].spread <= MOST_SPREAD;
    if (small && pv_op_is(node->op, PV_CLASS_LOGIC)) {
        for (size_t i = 0; i < pv_ops[node->op].arity; i++) pv_plan_way(self, node->args[i]);
        self->hints[id].way = PV_WAY_PARTS;
    } else if (small && node->op == PV_OP_ANY_ITEM &&
               !(nodes[node->args[0]].reads & PV_READS_LABEL)) {
        pv_plan_value(self, node->args[0]);
        pv_plan_way(self, node->args[1]);
        self->hints[id].way = PV_WAY_PARTS;
    } else if (small && node->op == PV_OP_ANY_ROW) {
        self->hints[id].detail = pv_plan_searches(self, id);
        self->hints[id].way = PV_WAY_SEARCH;
    } else {
        pv_plan_value(self, id);
        if (!choose_probe(self, id) && pv_op_is(node->op, PV_CLASS_COMPARISON))
            choose_comparison(self, id);
        if (node->op == PV_OP_MATCHES) choose_continuation(self, id);
    }
}

// Leaves in a full mask the labels for which a condition on the label alone is true.
static void find_labels(pv_planner *self, pv_node_id id, uint32_t *mask) {
    const pv_node *node = &self->program->nodes[id];
    if (node->op != PV_OP_IN_SET || self->program->nodes[node->args[0]].op != PV_OP_LABEL) {
        choose_way(self, id);
        if (!self->failed) pv_strike(self->machine, 2 * id, mask);
        return;
    }
    memset(mask, 0, self->plan->mask_words * sizeof *mask);
    const pv_set *set = &self->program->sets[node->refs[0]];
    for (size_t i = 0; i < set->count; i++) {
        int32_t label = pv_code_of_number(set->members[i]);
        if ((uint32_t)label < self->plan->label_count) pv_mask_set(mask, (size_t)label);
    }
}

void pv_plan_way(pv_planner *self, pv_node_id id) {
    if (self->failed || self->facts[id].has_way) return;
    self->facts[id].has_way = true;
    const pv_node *node = &self->program->nodes[id];
    if (!(node->reads & PV_READS_LABEL)) {
        pv_plan_value(self, id);
    } else if (!pv_reads_only(node, PV_LABEL_VARIABLE)) {
        choose_way(self, id);
    } else {
        uint32_t *mask = pv_plan_full_mask(self);
        if (!mask) return;
        find_labels(self, id, mask);
        // The smaller side is the one that may be stored sparsely.
        bool most = 2 * pv_mask_count(mask, self->plan->mask_words) > self->plan->label_count;
        if (most) pv_plan_invert(self, mask);
        self->hints[id].detail = pv_plan_label_set(self, mask);
        self->hints[id].way = most ? PV_WAY_ALL_BUT : PV_WAY_CONSTANT;
        free(mask);
    }
}

typedef enum effort { COMPARES_NUMBERS, WORKS_OUT, MAY_SCAN } effort;

static effort effort_of(const pv_planner *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id];
    uint32_t way = self->hints[id].way;
    if (node->reads & PV_READS_LABEL)
        return way == PV_WAY_SCAN || way == PV_WAY_PARTS ? MAY_SCAN : WORKS_OUT;
    return pv_op_is(node->op, PV_CLASS_COMPARISON) ? COMPARES_NUMBERS : WORKS_OUT;
}

pv_slice pv_plan_literals(pv_planner *self, const pv_literals *literals) {
    pv_literals sorted = {0};
    for (size_t i = 0; i < literals->count; i++) pv_plan_way(self, literals->items[i] / 2);
    for (effort turn = COMPARES_NUMBERS; turn <= MAY_SCAN; turn++)
        for (size_t i = 0; i < literals->count; i++)
            if (effort_of(self, literals->items[i] / 2) == turn)
                sorted.items[sorted.count++] = literals->items[i];
    return pv_plan_words(self, sorted.items, sorted.count);
}
