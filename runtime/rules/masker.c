// Makes masks on either engine. Single rules, and `avoid`, always run on the interpreter.
#include "runtime/rules/loaded.h"
#include "runtime/rules/machine/machine.h"

typedef struct part_order {
    const uint32_t *steps;
    size_t count;
} part_order;

struct pv_masker {
    const pv_rules *rules;
    const pv_column *columns;
    size_t words;
    pv_scratch *compiled; // the shared object's own
    const pv_planned *planned;
    pv_scratch *machine; // beside compiled rules, made on first use
    bool machine_is_bound;
    pv_arena arena;
    part_order *orders;   // this and the next are made when parts first run
    uint32_t *full_masks; // a tile's
};

static pv_status start_machine(pv_masker *self, pv_plan_purpose purpose, pv_error *err) {
    PV_TRY(pv_rules_plan(self->rules, purpose, &self->planned, err));
    return pv_machine_new(&self->planned->plan, &self->machine, err);
}

static pv_status bind_machine(pv_masker *self, pv_error *err) {
    PV_TRY(pv_machine_bind(self->machine, self->columns, self->rules->program->input_count, err));
    self->machine_is_bound = true;
    return PV_OK;
}

pv_status pv_masker_machine(pv_masker *masker, pv_scratch **out, pv_error *err) {
    if (!masker->machine) PV_TRY(start_machine(masker, PV_PLAN_MASKS, err));
    if (!masker->machine_is_bound) PV_TRY(bind_machine(masker, err));
    *out = masker->machine;
    return PV_OK;
}

static void order_parts(pv_masker *self) {
    const pv_planned *planned = self->planned;
    const pv_plan *plan = &planned->plan;
    pv_arena *arena = &self->arena;
    self->orders = PV_NEW(arena, part_order, planned->part_count + 1);
    self->full_masks = PV_NEW(arena, uint32_t, PV_TILE * self->words);
    uint32_t *steps = PV_NEW(arena, uint32_t, plan->steps.count);
    bool *seen = PV_NEW(arena, bool, plan->steps.count);
    for (size_t row = 0; row < PV_TILE && !arena->failed; row++)
        pv_mask_fill(self->full_masks + row * self->words, plan->label_count);
    for (size_t part = 0; part < planned->part_count && !arena->failed; part++) {
        size_t count = 0;
        for (uint32_t id = planned->part_steps[part]; id < planned->part_steps[part + 1]; id++)
            if (pv_step_is_action(&plan->steps.at[id])) steps[count++] = id;
        count = pv_plan_complete(plan, steps, count, seen);
        self->orders[part] =
            (part_order){pv_arena_copy(arena, steps, count * sizeof *steps), count};
    }
}

static pv_status make_masker(const pv_rules *rules, pv_plan_purpose purpose, pv_masker **out,
                             pv_error *err) {
    *out = NULL;
    pv_masker *self = pv_alloc(1, sizeof *self);
    if (!self) return pv_fail_memory(err);
    self->rules = rules;
    self->words = pv_mask_words(pv_label_count(rules->program));
    pv_status status = rules->descriptor && purpose == PV_PLAN_MASKS
                           ? rules->descriptor->scratch_new(&self->compiled, err)
                           : start_machine(self, purpose, err);
    if (status == PV_OK && purpose == PV_PLAN_AVOIDS) order_parts(self);
    if (self->arena.failed) status = pv_fail_memory(err);
    if (status == PV_OK)
        *out = self;
    else
        pv_masker_free(self);
    return status;
}

pv_status pv_masker_new(const pv_rules *rules, pv_masker **out, pv_error *err) {
    return make_masker(rules, PV_PLAN_MASKS, out, err);
}

pv_status pv_masker_new_for_avoids(const pv_rules *rules, pv_masker **out, pv_error *err) {
    return make_masker(rules, PV_PLAN_AVOIDS, out, err);
}

void pv_masker_trust_vectors(pv_masker *masker) {
    const pv_descriptor *descriptor = masker->rules->descriptor;
    if (!masker->compiled)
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

// Returns the rows on which it gave up.
static uint64_t run_leaf(pv_scratch *machine, const pv_step *step, size_t first, size_t count) {
    const pv_plan *plan = machine->plan;
    bool is_test = step->op == PV_STEP_TEST;
    pv_node_id node = is_test ? plan->tests.at[step->ref] : plan->measures.at[step->ref];
    uint64_t bad = 0;
    if (is_test) machine->tests[step->ref] = 0;
    for (size_t row = 0; row < count; row++) {
        pv_set_rows(machine, first + row, first + row);
        double value = pv_number_of(machine, node);
        if (is_test)
            machine->tests[step->ref] |= (uint64_t)(value != 0) << row;
        else
            machine->measures[(size_t)step->ref * PV_TILE + row] = value;
        bad |= (uint64_t)machine->gave_up << row;
    }
    return bad;
}

// Runs one part on the tile that is loaded, whose masks come in full.
static pv_part_masks run_part(pv_masker *self, size_t part, size_t first, size_t count,
                              uint32_t *masks) {
    pv_scratch *machine = self->machine;
    const pv_step *steps = machine->plan->steps.at;
    const part_order *order = &self->orders[part];
    pv_part_masks found = {part, first, masks, .rows = 0};
    for (size_t i = 0; i < order->count; i++) {
        const pv_step *step = &steps[order->steps[i]];
        if (step->op == PV_STEP_TEST || step->op == PV_STEP_MEASURE)
            found.unjudged |= run_leaf(machine, step, first, count);
    }
    pv_steps_run(machine, order->steps, order->count, count, masks);
    for (size_t i = 0; i < order->count; i++) {
        const pv_step *step = &steps[order->steps[i]];
        if (pv_step_is_action(step)) found.rows |= machine->bits[step->args[0]];
        if (step->op == PV_STEP_GUARD)
            found.unjudged |=
                pv_residual_run(machine, step->ref, first, machine->guards[step->ref], masks);
    }
    found.rows &= pv_first_rows(count);
    return found;
}

static pv_status prepare_parts(pv_masker *self, size_t first, size_t count, pv_error *err) {
    pv_scratch *machine;
    PV_TRY(pv_masker_machine(self, &machine, err));
    if (!self->orders) order_parts(self);
    if (self->arena.failed) return pv_fail_memory(err);
    size_t rows = machine->row_count;
    if (first <= rows && count <= rows - first) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE, "asked for rows that the columns lack");
}

pv_status pv_masker_run_rule(pv_masker *masker, size_t rule, size_t first, size_t count,
                             uint32_t *masks, pv_error *err) {
    PV_TRY(prepare_parts(masker, first, count, err));
    for (size_t row = 0; row < count; row++)
        pv_mask_fill(masks + row * masker->words, masker->planned->plan.label_count);
    for (size_t done = 0; done < count; done += PV_TILE) {
        size_t size = count - done < PV_TILE ? count - done : PV_TILE;
        pv_tile_load(masker->machine, first + done, size);
        run_part(masker, rule, first + done, size, masks + done * masker->words);
    }
    return PV_OK;
}

pv_status pv_masker_run_apart(pv_masker *masker, size_t first, size_t count, pv_part_visitor *visit,
                              void *context, pv_error *err) {
    PV_TRY(prepare_parts(masker, first, count, err));
    uint32_t *masks = masker->full_masks;
    for (size_t done = 0; done < count; done += PV_TILE) {
        size_t size = count - done < PV_TILE ? count - done : PV_TILE;
        pv_tile_load(masker->machine, first + done, size);
        for (size_t part = 0; part < masker->planned->part_count; part++) {
            pv_part_masks found = run_part(masker, part, first + done, size, masks);
            if (found.rows || found.unjudged) visit(context, &found);
            while (found.rows)
                pv_mask_fill(masks + pv_take_bit(&found.rows) * masker->words,
                             masker->planned->plan.label_count);
        }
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
