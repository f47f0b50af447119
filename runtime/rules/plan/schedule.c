// The last pass: merges clauses into tables, orders the steps, gives them registers, and sorts the
// leaves by the input that they read.
#include "runtime/base/order.h"
#include "runtime/rules/plan/planner.h"

enum { CLAUSES_WORTH_A_TABLE = 12, WIDE_MASK = 4, MOST_TABLE_WORDS = 1 << 24 };

size_t pv_plan_complete(const pv_plan *plan, uint32_t *order, size_t count, bool *seen) {
    for (size_t i = 0; i < count; i++) seen[order[i]] = true;
    for (size_t i = 0; i < count; i++) {
        const pv_step *step = &plan->steps.at[order[i]];
        for (size_t a = 0; a < pv_step_arity(step); a++) {
            if (!seen[step->args[a]]) order[count++] = step->args[a];
            seen[step->args[a]] = true;
        }
    }
    for (size_t i = 0; i < count; i++) seen[order[i]] = false;
    qsort(order, count, sizeof *order, pv_compare_u32);
    return count;
}

// The set of codes that alone decides a clause, or NULL.
static const pv_step *deciding_codes(const pv_plan *plan, const pv_step *step) {
    const pv_step *guard = &plan->steps.at[step->args[0]];
    return step->op == PV_STEP_FORBID && guard->op == PV_STEP_CODE_IN ? guard : NULL;
}

// One step in place of all the clauses that this input decides.
static void add_table(pv_planner *self, uint32_t input, bool *merged, size_t step_count) {
    const pv_plan *plan = self->plan;
    size_t words = plan->mask_words, positions = pv_input_code_count(&plan->inputs[input]) + 1;
    uint32_t *masks = pv_plan_alloc(self, positions * words, sizeof *masks);
    pv_label_set *sets = pv_plan_alloc(self, positions, sizeof *sets);
    for (size_t i = 0; i < positions && !self->failed; i++)
        pv_mask_fill(masks + i * words, plan->label_count);
    for (size_t id = 0; id < step_count && !self->failed; id++) {
        const pv_step *step = &plan->steps.at[id], *codes = deciding_codes(plan, step);
        if (!codes || codes->ref != input) continue;
        merged[id] = true;
        PV_EACH_LABEL (position, plan->words.at + codes->set.at, codes->set.count)
            pv_forbid(plan, step->set, masks + position * words);
    }
    for (size_t i = 0; i < positions && !self->failed; i++) {
        pv_plan_invert(self, masks + i * words);
        sets[i] = pv_plan_label_set(self, masks + i * words);
    }
    pv_slice table = {PV_PLAN_ADD(self, words, sets, 2 * positions), (uint32_t)positions};
    pv_step step = {PV_STEP_FORBID_BY, .ref = input, .set = table};
    PV_PLAN_ADD(self, steps, &step, 1);
    free(sets);
    free(masks);
}

static void merge_clauses(pv_planner *self, bool *merged) {
    pv_plan *plan = self->plan;
    size_t step_count = plan->steps.count;
    size_t *decided = pv_plan_alloc(self, plan->input_count, sizeof *decided);
    uint32_t *open = pv_plan_full_mask(self);
    for (size_t id = 0; id < step_count && !self->failed; id++) {
        const pv_step *step = &plan->steps.at[id], *codes = deciding_codes(plan, step);
        if (codes) decided[codes->ref]++;
        merged[id] = step->op == PV_STEP_FORBID && step->args[0] == PV_STEP_ALWAYS;
        if (merged[id]) pv_forbid(plan, step->set, open);
    }
    if (open) plan->open_labels = pv_plan_words(self, open, plan->mask_words).at;
    for (uint32_t i = 0; i < plan->input_count && !self->failed; i++) {
        size_t size = (size_t)pv_input_code_count(&plan->inputs[i]) * plan->mask_words;
        if (decided[i] >= (plan->mask_words > WIDE_MASK ? 2 : CLAUSES_WORTH_A_TABLE) &&
            size <= MOST_TABLE_WORDS)
            add_table(self, i, merged, step_count);
    }
    free(open);
    free(decided);
}

static void order_steps(pv_planner *self) {
    const pv_plan *plan = self->plan;
    size_t most = plan->steps.count + plan->input_count, count = 0;
    bool *merged = pv_plan_alloc(self, most, sizeof *merged);
    uint32_t *order = pv_plan_alloc(self, most, sizeof *order);
    merge_clauses(self, merged);
    if (!self->failed) {
        for (uint32_t id = 0; id < plan->steps.count; id++)
            if (pv_step_is_action(&plan->steps.at[id]) && !merged[id]) order[count++] = id;
        memset(merged, 0, most * sizeof *merged);
        count = pv_plan_complete(plan, order, count, merged);
        PV_PLAN_ADD(self, order, order, count);
    }
    free(order);
    free(merged);
}

static bool needs_register(const pv_step *step) {
    return pv_step_is_number(step) && step->op != PV_OP_INPUT && step->op != PV_STEP_MEASURE;
}

// Works backward: a value takes a register at its last use, and frees it where it is made. The
// result holds for any selection of the steps that keeps their order.
static void assign_registers(pv_planner *self) {
    pv_plan *plan = self->plan;
    pv_step *steps = (pv_step *)plan->steps.at;
    uint32_t *unused = pv_plan_alloc(self, plan->steps.count, sizeof *unused);
    if (!unused) return;
    size_t unused_count = 0;
    for (size_t id = 0; id < plan->steps.count; id++)
        if (needs_register(&steps[id])) steps[id].place = PV_NONE;
    for (size_t id = plan->steps.count; id--;) {
        for (size_t i = 0; i <= pv_step_arity(&steps[id]); i++) {
            pv_step *value = &steps[i ? steps[id].args[i - 1] : id];
            if (value->place == PV_NONE)
                value->place = unused_count ? unused[--unused_count] : plan->registers++;
        }
        if (needs_register(&steps[id])) unused[unused_count++] = steps[id].place;
    }
    free(unused);
}

static pv_slice leaves_of(pv_planner *self, const pv_node_id *leaves, size_t count,
                          uint32_t source) {
    pv_slice found = {(uint32_t)self->plan->words.count, 0};
    for (uint32_t leaf = 0; leaf < count; leaf++) {
        uint32_t input = self->facts[leaves[leaf]].input;
        if ((pv_plan_reads_one_text(self, input) ? input : self->plan->input_count) != source)
            continue;
        PV_PLAN_ADD(self, words, &leaf, 1);
        found.count++;
    }
    return found;
}

void pv_plan_schedule(pv_planner *self) {
    const pv_plan *plan = self->plan;
    order_steps(self);
    assign_registers(self);
    for (uint32_t i = 0; i <= plan->input_count; i++) {
        pv_source_plan *source = (pv_source_plan *)&plan->sources.at[i];
        source->tests = leaves_of(self, plan->tests.at, plan->tests.count, i);
        source->measures = leaves_of(self, plan->measures.at, plan->measures.count, i);
    }
}
