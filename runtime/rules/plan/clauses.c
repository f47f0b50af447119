// Takes a row statement apart into clauses, "where the row is thus, forbid this constant set", and
// leaves a residual for whatever will not come apart.
#include "runtime/rules/plan/planner.h"

enum {
    MOST_CLASSES = 128,     // of labels, each with steps of its own
    MOST_FIXING = 20000000, // nodes lowered for one label or another, in the whole plan
    MOST_STEPS = 1000000,   // before labels stop getting steps of their own
    MOST_SPREAD = 20000,
    MOST_NESTING = 32,
};

typedef struct label_class {
    uint32_t step;
    uint32_t *mask;
} label_class;

static uint32_t both(pv_planner *self, uint32_t a, uint32_t b) {
    return pv_plan_step(self, (pv_step){PV_OP_AND, .args = {a, b}});
}

static void add_clause(pv_planner *self, uint32_t guard, const uint32_t *mask) {
    pv_step step = {PV_STEP_FORBID, .args = {guard}, .set = pv_plan_label_set(self, mask)};
    if (guard != PV_STEP_NEVER) PV_PLAN_ADD(self, steps, &step, 1);
}

// Lowers the literals for each label in turn; labels that get the same step are a class. Returns
// the count of classes, or one more than the most allowed.
static size_t classify(pv_planner *self, const pv_literals *literals, const uint32_t *mask,
                       label_class *classes) {
    size_t count = 0, words = self->plan->mask_words;
    PV_EACH_LABEL (label, mask, words) {
        self->turn++;
        uint32_t step = PV_STEP_ALWAYS;
        pv_set_variable(self->machine, PV_LABEL_VARIABLE, (uint32_t)label);
        for (size_t i = 0; i < literals->count; i++)
            step = both(self, step, pv_plan_literal_step(self, literals->items[i]));
        size_t at = 0;
        while (at < count && classes[at].step != step) at++;
        if (at == MOST_CLASSES) return at + 1;
        if (at == count)
            classes[count++] = (label_class){step, pv_plan_alloc(self, words, sizeof *mask)};
        if (self->failed) break;
        pv_mask_set(classes[at].mask, (size_t)label);
    }
    return count;
}

static bool add_classes(pv_planner *self, uint32_t guard, const uint32_t *mask,
                        const pv_literals *literals) {
    size_t work = 0;
    for (size_t i = 0; i < literals->count; i++) {
        if (!self->facts[literals->items[i] / 2].plain) return false;
        work += self->facts[literals->items[i] / 2].spread;
    }
    work *= pv_mask_count(mask, self->plan->mask_words);
    if (self->labels_fixed + work > MOST_FIXING || self->plan->steps.count > MOST_STEPS)
        return false;
    self->labels_fixed += work;
    label_class classes[MOST_CLASSES] = {0};
    size_t count = classify(self, literals, mask, classes);
    for (size_t i = 0; i < count && count <= MOST_CLASSES && !self->failed; i++)
        add_clause(self, both(self, guard, classes[i].step), classes[i].mask);
    for (size_t i = 0; i < MOST_CLASSES; i++) free(classes[i].mask);
    return count <= MOST_CLASSES;
}

static void add_residual(pv_planner *self, uint32_t guard, const uint32_t *mask,
                         const pv_literals *literals) {
    pv_residual residual = {pv_plan_label_set(self, mask), pv_plan_literals(self, literals),
                            PV_NONE};
    for (size_t i = 0; i < literals->count; i++) {
        pv_node_id id = literals->items[i] / 2;
        residual.input = pv_merge_inputs(residual.input, self->facts[id].input);
        // A few labels are tried one by one.
        if (residual.labels.count < self->plan->mask_words) pv_plan_value(self, id);
    }
    if (!pv_plan_reads_one_text(self, residual.input)) residual.input = PV_NONE;
    pv_step step = {PV_STEP_GUARD, .args = {guard},
                    .ref = PV_PLAN_ADD(self, residuals, &residual, 1)};
    PV_PLAN_ADD(self, steps, &step, 1);
}

// Moves the parts that read only the row into the guard, and those that read only the label into
// the mask. The others stay in `parts`.
static uint32_t sift(pv_planner *self, pv_literals *parts, uint32_t guard, uint32_t *mask) {
    size_t mixed = 0;
    for (size_t i = 0; i < parts->count; i++) {
        pv_literal part = parts->items[i];
        unsigned reads = self->program->nodes[part / 2].reads;
        if (!(reads & PV_READS_LABEL)) {
            guard = both(self, guard, pv_plan_literal_step(self, part));
        } else if (reads == PV_READS_LABEL) {
            pv_plan_way(self, part / 2);
            if (!self->failed) pv_strike(self->machine, part ^ 1, mask);
        } else {
            parts->items[mixed++] = part;
        }
    }
    parts->count = mixed;
    return guard;
}

// Forbids those of `labels` for which the literal holds, in the rows where the guard does.
static void forbid(pv_planner *self, pv_literal literal, uint32_t guard, const uint32_t *labels,
                   size_t nesting) {
    size_t words = self->plan->mask_words;
    uint32_t *mask = pv_plan_alloc(self, words, sizeof *mask);
    if (!mask) return;
    memcpy(mask, labels, words * sizeof *mask);
    pv_literals parts, alternatives;
    parts.count = alternatives.count = 0;
    pv_plan_split(self, literal, true, &parts);
    guard = sift(self, &parts, guard, mask);
    if (parts.count == 1 && nesting < MOST_NESTING &&
        self->facts[parts.items[0] / 2].spread <= MOST_SPREAD)
        pv_plan_split(self, parts.items[0], false, &alternatives);
    if (guard != PV_STEP_NEVER && pv_mask_next(mask, words, 0) >= 0) {
        if (!parts.count)
            add_clause(self, guard, mask);
        else if (alternatives.count > 1)
            for (size_t i = 0; i < alternatives.count; i++)
                forbid(self, alternatives.items[i], guard, mask, nesting + 1);
        else if (!add_classes(self, guard, mask, &parts))
            add_residual(self, guard, mask, &parts);
    }
    free(mask);
}

void pv_plan_statement(pv_planner *self, pv_node_id condition) {
    uint32_t *all = pv_plan_full_mask(self);
    if (all) forbid(self, 2 * condition, PV_STEP_ALWAYS, all, 0);
    free(all);
}
