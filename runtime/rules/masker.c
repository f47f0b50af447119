// Makes masks on either engine. Single rules always run on the interpreter.
#include "runtime/rules/loaded.h"
#include "runtime/rules/machine/machine.h"

typedef struct rule_order {
    const uint32_t *steps; // NULL until first needed
    size_t count;
} rule_order;

struct pv_masker {
    const pv_rules *rules;
    const pv_column *columns;
    size_t words;
    pv_scratch *compiled; // the shared object's own
    const pv_planned *planned;
    pv_scratch *machine; // beside compiled rules, made on first use
    bool machine_is_bound;
    pv_arena arena;
    rule_order *orders;
    uint32_t *steps;
    bool *seen;
};

static pv_status start_machine(pv_masker *self, pv_error *err) {
    PV_TRY(pv_rules_plan(self->rules, PV_PLAN_MASKS, &self->planned, err));
    return pv_machine_new(&self->planned->plan, &self->machine, err);
}

static pv_status bind_machine(pv_masker *self, pv_error *err) {
    PV_TRY(pv_machine_bind(self->machine, self->columns, self->rules->program->input_count, err));
    self->machine_is_bound = true;
    return PV_OK;
}

pv_status pv_masker_new(const pv_rules *rules, pv_masker **out, pv_error *err) {
    *out = NULL;
    pv_masker *self = pv_alloc(1, sizeof *self);
    if (!self) return pv_fail_memory(err);
    self->rules = rules;
    self->words = pv_mask_words(pv_label_count(rules->program));
    pv_status status = rules->descriptor ? rules->descriptor->scratch_new(&self->compiled, err)
                                         : start_machine(self, err);
    if (status == PV_OK)
        *out = self;
    else
        pv_masker_free(self);
    return status;
}

void pv_masker_trust_vectors(pv_masker *masker) {
    const pv_descriptor *descriptor = masker->rules->descriptor;
    if (!descriptor)
        pv_machine_trust_vectors(masker->machine);
    else if (descriptor->size > offsetof(pv_descriptor, trust_vectors))
        descriptor->trust_vectors(masker->compiled);
}

pv_status pv_masker_bind(pv_masker *masker, const pv_column *columns, pv_error *err) {
    const pv_rules *rules = masker->rules;
    masker->columns = columns;
    masker->machine_is_bound = false;
    if (!masker->compiled) return bind_machine(masker, err);
    return rules->descriptor->bind(masker->compiled, columns, rules->program->input_count, err);
}

void pv_masker_run(pv_masker *masker, size_t first, size_t count, uint32_t *masks, uint8_t *bad) {
    size_t words = masker->words;
    pv_status status =
        masker->compiled ? masker->rules->descriptor->mask(masker->compiled, first, count, masks,
                                                           words, bad, NULL)
                         : pv_machine_mask(masker->machine, first, count, masks, words, bad, NULL);
    if (status == PV_OK) return;
    // Rows that were never bound get no label.
    memset(masks, 0, count * words * sizeof *masks);
    memset(bad, 1, count);
}

static const rule_order *order_of(pv_masker *self, size_t rule) {
    const pv_plan *plan = &self->planned->plan;
    if (!self->orders) {
        self->orders = PV_NEW(&self->arena, rule_order, self->rules->program->rule_count);
        self->steps = PV_NEW(&self->arena, uint32_t, plan->steps.count);
        self->seen = PV_NEW(&self->arena, bool, plan->steps.count);
    }
    if (self->arena.failed) return NULL;
    rule_order *order = &self->orders[rule];
    if (order->steps) return order;
    size_t count = 0;
    for (uint32_t id = self->planned->rule_steps[rule]; id < self->planned->rule_steps[rule + 1];
         id++)
        if (pv_step_is_action(&plan->steps.at[id])) self->steps[count++] = id;
    order->count = pv_plan_complete(plan, self->steps, count, self->seen);
    order->steps = pv_arena_copy(&self->arena, self->steps, order->count * sizeof *self->steps);
    return order->steps ? order : NULL;
}

static void run_leaf(pv_scratch *machine, const pv_step *step, size_t first, size_t count) {
    const pv_plan *plan = machine->plan;
    bool is_test = step->op == PV_STEP_TEST;
    pv_node_id node = is_test ? plan->tests.at[step->ref] : plan->measures.at[step->ref];
    if (is_test) machine->tests[step->ref] = 0;
    for (size_t row = 0; row < count; row++) {
        pv_set_rows(machine, first + row, first + row);
        double value = pv_number_of(machine, node);
        if (is_test)
            machine->tests[step->ref] |= (uint64_t)(value != 0) << row;
        else
            machine->measures[(size_t)step->ref * PV_TILE + row] = value;
    }
}

static void run_rule_tile(pv_scratch *machine, const rule_order *order, size_t first, size_t count,
                          uint32_t *masks) {
    const pv_plan *plan = machine->plan;
    for (size_t row = 0; row < count; row++)
        pv_mask_fill(masks + row * plan->mask_words, plan->label_count);
    for (size_t i = 0; i < order->count; i++) {
        const pv_step *step = &plan->steps.at[order->steps[i]];
        if (step->op == PV_STEP_TEST || step->op == PV_STEP_MEASURE)
            run_leaf(machine, step, first, count);
    }
    pv_tile_load(machine, first, count);
    pv_steps_run(machine, order->steps, order->count, count, masks);
    for (size_t i = 0; i < order->count; i++) {
        const pv_step *step = &plan->steps.at[order->steps[i]];
        if (step->op == PV_STEP_GUARD)
            pv_residual_run(machine, step->ref, first, machine->guards[step->ref], masks);
    }
}

pv_status pv_masker_run_rule(pv_masker *masker, size_t rule, size_t first, size_t count,
                             uint32_t *masks, pv_error *err) {
    if (!masker->machine) PV_TRY(start_machine(masker, err));
    if (!masker->machine_is_bound) PV_TRY(bind_machine(masker, err));
    size_t rows = masker->machine->row_count;
    if (first > rows || count > rows - first)
        return pv_fail(err, PV_ERROR_USAGE, "asked for rows that the columns lack");
    const rule_order *order = order_of(masker, rule);
    if (!order) return pv_fail_memory(err);
    for (size_t done = 0; done < count; done += PV_TILE) {
        run_rule_tile(masker->machine, order, first + done,
                      count - done < PV_TILE ? count - done : PV_TILE,
                      masks + done * masker->words);
    }
    return PV_OK;
}

void pv_masker_free(pv_masker *masker) {
    if (!masker) return;
    if (masker->compiled) masker->rules->descriptor->scratch_free(masker->compiled);
    pv_machine_free(masker->machine);
    pv_arena_free(&masker->arena);
    free(masker);
}
