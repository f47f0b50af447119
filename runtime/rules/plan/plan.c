// Copies a program into flat arrays, and drives the planner's passes over it.
#include "runtime/rules/plan/planner.h"

enum { MOST_SPREAD = 1 << 20 };

static pv_slice add_text(pv_planner *self, pv_text text) {
    return (pv_slice){PV_PLAN_ADD(self, bytes, text.data, text.size), (uint32_t)text.size};
}

static void note_length(pv_plan *plan, size_t size) {
    if (size > plan->longest_string) plan->longest_string = (uint32_t)size;
}

static void point_at_tables(pv_planner *self) {
    const pv_program *program = self->program;
    uint32_t count = 0;
    for (size_t i = 0; i < program->lookup_count; i++) {
        pv_table_plan table = {(uint32_t)program->lookups[i].rows, count};
        PV_PLAN_ADD(self, tables, &table, 1);
        count += (uint32_t)program->lookups[i].field_count;
    }
    const char **cells = pv_plan_alloc(self, count, sizeof *cells);
    self->plan->cells = cells;
    for (size_t i = 0; cells && i < program->lookup_count; i++) {
        for (size_t j = 0; j < program->lookups[i].field_count; j++) {
            const pv_lookup_field *field = &program->lookups[i].fields[j];
            *cells++ = field->type == PV_TYPE_NUMBER ? (const char *)field->numbers
                                                     : (const char *)field->strings;
        }
    }
}

static void copy_program(pv_planner *self) {
    const pv_program *program = self->program;
#define START_ARRAY(type, name) PV_PLAN_ADD(self, name, NULL, 0);
    PV_PLAN_ARRAYS(START_ARRAY)
#undef START_ARRAY
    uint32_t *all = pv_plan_full_mask(self);
    if (all) pv_plan_words(self, all, self->plan->mask_words);
    free(all);
    for (size_t i = 0; i < program->string_count; i++) {
        pv_slice string = add_text(self, program->strings[i]);
        PV_PLAN_ADD(self, strings, &string, 1);
        note_length(self->plan, string.count);
    }
    for (size_t i = 0; i < program->input_count; i++)
        for (size_t value = 0; value < pv_input_text_count(&program->inputs[i]); value++)
            note_length(self->plan, program->inputs[i].values[value].size);
    for (size_t i = 0; i < program->set_count; i++) {
        const pv_set *set = &program->sets[i];
        pv_slice members = {PV_PLAN_ADD(self, numbers, set->members, set->count),
                            (uint32_t)set->count};
        PV_PLAN_ADD(self, sets, &members, 1);
    }
    for (size_t i = 0; i < program->pattern_count; i++) {
        pv_pattern_plan pattern = {add_text(self, program->patterns[i].source),
                                   program->patterns[i].options};
        PV_PLAN_ADD(self, patterns, &pattern, 1);
    }
    point_at_tables(self);
    PV_PLAN_ADD(self, nodes, program->nodes, program->node_count);
    PV_PLAN_ADD(self, hints, NULL, program->node_count);
    PV_PLAN_ADD(self, sources, NULL, program->input_count + 1);
    self->hints = (pv_hint *)self->plan->hints.at;
}

static void study_node(pv_planner *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id];
    pv_facts *facts = &self->facts[id];
    facts->input = node->op == PV_OP_INPUT ? node->refs[0] : PV_NONE;
    if (pv_op_is(node->op, PV_CLASS_VECTOR)) facts->input = PV_MANY_INPUTS;
    facts->plain = pv_is_step_op(self->program, node);
    facts->spread = 1;
    for (size_t i = 0; i < pv_ops[node->op].arity; i++) {
        const pv_facts *argument = &self->facts[node->args[i]];
        facts->input = pv_merge_inputs(facts->input, argument->input);
        facts->plain &= argument->plain;
        if (node->reads & PV_READS_LABEL) facts->spread += argument->spread;
    }
    if (facts->spread > MOST_SPREAD) facts->spread = MOST_SPREAD;
    if (node->reads == PV_READS_LABEL && !node->variables) facts->spread = 1;
    if (node->reads != (PV_READS_ROW | PV_READS_LABEL)) facts->plain = true;
    if (node->depth > self->plan->deepest) self->plan->deepest = node->depth;
    self->hints[id].finder = PV_NONE;
    if (pv_op_searches_rows(node->op)) self->searches_of[node->refs[1]]++;
    if (node->op != PV_OP_COUNT_ROWS) return;
    uint32_t words = (uint32_t)pv_mask_words(self->program->lookups[node->refs[1]].rows);
    self->hints[id].detail.at = self->plan->met_words;
    if (__builtin_add_overflow(self->plan->met_words, words, &self->plan->met_words))
        self->failed = self->too_large = true;
}

static void index_values(pv_planner *self) {
    for (size_t i = 0; i < self->program->input_count; i++) {
        const pv_input *input = &self->program->inputs[i];
        bool listed = input->type == PV_INPUT_CATEGORY || input->flags & PV_INPUT_LISTED;
        uint32_t index = listed ? pv_plan_values_index(self, input) : PV_NONE;
        ((pv_source_plan *)self->plan->sources.at)[i].values = index;
        ((pv_source_plan *)self->plan->sources.at)[i].named = PV_NONE;
    }
}

static pv_status plan_rules(pv_planner *self, bool avoids, pv_planned *planned, pv_error *err) {
    const pv_program *program = self->program;
    planned->part_count = avoids ? program->statement_count : program->rule_count;
    uint32_t *part_steps = pv_plan_alloc(self, planned->part_count + 1, sizeof *part_steps);
    if (!(planned->part_steps = part_steps)) return PV_OK;
    pv_plan_step(self, (pv_step){.op = PV_OP_FALSE});
    pv_plan_step(self, (pv_step){.op = PV_OP_TRUE});
    for (size_t r = 0; r < program->rule_count; r++) {
        const pv_rule *rule = &program->rules[r];
        if (!avoids) part_steps[r] = (uint32_t)self->plan->steps.count;
        for (size_t i = rule->first_statement; i < rule->first_statement + rule->statement_count;
             i++) {
            if (avoids) part_steps[i] = (uint32_t)self->plan->steps.count;
            if (program->statements[i].kind == (avoids ? PV_STATEMENT_AVOID : PV_STATEMENT_ROW))
                pv_plan_statement(self, program->statements[i].condition);
        }
        if (self->machine->gave_up) {
            return pv_fail(err, PV_ERROR_RULES,
                           "rule `%s` (line %u) reaches the limit on a pattern's work, or on the "
                           "length of a text, for one of the labels or table rows",
                           rule->name, rule->place.line);
        }
    }
    part_steps[planned->part_count] = (uint32_t)self->plan->steps.count;
    pv_plan_schedule(self);
    return PV_OK;
}

static pv_status make_plan(pv_planner *self, pv_plan_purpose purpose, pv_planned *planned,
                           pv_error *err) {
    const pv_program *program = self->program;
    self->facts = PV_NEW(&self->arena, pv_facts, program->node_count);
    self->searches_of = PV_NEW(&self->arena, uint32_t, program->lookup_count);
    self->encoded = PV_NEW(&self->arena, uint32_t, self->plan->mask_words);
    self->failed = self->arena.failed;
    copy_program(self);
    if (self->failed) return PV_OK;
    for (pv_node_id id = 0; id < program->node_count; id++) study_node(self, id);
    PV_TRY(pv_machine_new(self->plan, &self->machine, err));
    index_values(self);
    if (purpose == PV_PLAN_MASKS || purpose == PV_PLAN_LISTS) pv_plan_named_items(self);
    if (purpose == PV_PLAN_LISTS) {
        pv_plan_shortlists(self, &planned->shortlists);
        self->plan->mask_words = 0;
        return PV_OK;
    }
    if (purpose != PV_PLAN_VALUES) return plan_rules(self, purpose == PV_PLAN_AVOIDS, planned, err);
    for (pv_node_id id = 0; id < program->node_count; id++) pv_plan_value(self, id);
    if (!self->machine->gave_up) return PV_OK;
    return pv_fail(err, PV_ERROR_RULES, "a pattern reaches its limit on work for a table row");
}

pv_status pv_planned_new(const pv_program *program, pv_plan_purpose purpose, pv_planned **out,
                         pv_error *err) {
    *out = NULL;
    pv_planned *planned = pv_alloc(1, sizeof *planned);
    if (!planned) return pv_fail_memory(err);
    planned->plan = (pv_plan){.inputs = program->inputs,
                              .input_count = (uint32_t)program->input_count,
                              .levels = pv_program_levels(program),
                              .label_count = (uint32_t)pv_label_count(program),
                              .mask_words = (uint32_t)pv_mask_words(pv_label_count(program))};
    pv_planner self = {.program = program, .plan = &planned->plan};
    pv_status status = make_plan(&self, purpose, planned, err);
    if (self.too_large)
        status = pv_fail(err, PV_ERROR_LIMIT, "the rules' tables and indexes pass 4 billion items");
    else if (self.failed)
        status = pv_fail_memory(err);
    pv_machine_free(self.machine);
    pv_notes_free(&self.word_runs);
    pv_notes_free(&self.domains);
    pv_notes_free(&self.indexes);
    pv_notes_free(&self.filters);
    pv_notes_free(&self.steps);
    pv_arena_free(&self.arena);
    if (status == PV_OK)
        *out = planned;
    else
        pv_planned_free(planned);
    return status;
}

void pv_planned_free(pv_planned *planned) {
    if (!planned) return;
#define FREE_ARRAY(type, name) free((void *)planned->plan.name.at);
    PV_PLAN_ARRAYS(FREE_ARRAY)
#undef FREE_ARRAY
    free((void *)planned->plan.cells);
    free(planned->part_steps);
    free(planned);
}
