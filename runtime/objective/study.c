// Lays out a study: finds or makes each limit's sample, and splits its rows into checks and cells.
#include "runtime/objective/study.h"

#include <assert.h>
#include <limits.h>
#include <string.h>

#include "runtime/batch/groups.h"
#include "runtime/objective/range.h"
#include "runtime/objective/stakes.h"

typedef struct builder {
    pv_study *study;
    pv_arena scratch; // for one statement
    pv_buffer text;
} builder;

// One statement's `per` groups.
typedef struct grouping {
    uint32_t *group_of;
    size_t count, first_check;
} grouping;

// An attack aims at one limit, so no two share a sample.
static pv_sample *find_sample(const pv_study *study, const char *path, pv_perturbation wanted) {
    for (size_t i = 0; i < study->sample_count && wanted.kind != PV_PERTURB_ATTACK; i++) {
        pv_sample *sample = study->samples[i];
        pv_perturbation own = sample->perturbation;
        const char *own_path = sample->data.path;
        if (path && own_path ? strcmp(path, own_path) != 0 : path != own_path) continue;
        if (own.kind == wanted.kind && (own.kind == PV_PERTURB_NONE ||
                                        (own.size == wanted.size && own.inputs == wanted.inputs)))
            return sample;
    }
    return NULL;
}

static pv_status number_groups(builder *self, const pv_sample *sample, const pv_key *keys,
                               size_t key_count, grouping *out, pv_error *err) {
    *out = (grouping){.group_of = PV_NEW(&self->scratch, uint32_t, sample->rows), .count = 1};
    if (!out->group_of) return pv_fail_memory(err);
    if (key_count == 0 || sample->rows == 0) return PV_OK;
    return pv_groups_number(self->study->program, sample->evaluator, keys, key_count, sample->rows,
                            out->group_of, &out->count, err);
}

// A value that reads only the `per` keys.
static double group_value(const pv_study *study, const pv_sample *sample, pv_node_id node,
                          size_t row) {
    if (sample->rows == 0 && (study->program->nodes[node].reads & PV_READS_ROW)) return NAN;
    return pv_evaluate_number(sample->evaluator, node, &(pv_point){.rows = {row, row}});
}

static pv_status add_check(builder *self, const pv_statement *statement, pv_sample *sample,
                           size_t row, pv_error *err) {
    pv_study *study = self->study;
    const pv_limit *limit = statement->limit;
    pv_buffer *name = &self->text;
    pv_buffer_clear(name);
    if (statement->binding) pv_buffer_puts(name, statement->binding);
    if (statement->per_count && sample->rows) {
        if (name->size) pv_buffer_puts(name, ", ");
        pv_group_describe(study->program, sample->evaluator, statement->per, statement->per_count,
                          row, name);
    }
    pv_constraint made = {
        .statement = statement,
        .sample = sample,
        .group = name->size ? pv_arena_string(&study->arena, pv_buffer_string(name)) : NULL,
        .bound = group_value(study, sample, limit->bound, row),
        .sign = pv_limit_is_ceiling(limit) ? 1 : -1,
        .spans = PV_NEW(&study->arena, pv_term_span, limit->term_count),
        .span_count = limit->term_count};
    pv_constraint *check = PV_PUSH(&study->arena, study->checks, study->check_count);
    if (study->arena.failed || name->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < limit->term_count; i++)
        made.spans[i].factor = group_value(study, sample, limit->terms[i].factor, row);
    *check = made;
    return PV_OK;
}

// From the declared ranges, whatever the row, the label and the scores. Check the arena.
static pv_range declared_range(const pv_program *program, const pv_amount *amount,
                               pv_arena *arena) {
    const pv_node_id ends[] = {amount->term->low, amount->term->high};
    pv_ranger ranger = pv_ranger_new(program, ends, PV_COUNT(ends), UINT_MAX, arena);
    if (arena->failed) return (pv_range){NAN, NAN};
    pv_ranger_run(&ranger, amount->sample->evaluator, &(pv_point){0});
    return pv_range_hull(ranger.ranges[ends[0]], ranger.ranges[ends[1]]);
}

// Over the sample's rows and every label. Empty if the amount reads the model.
static pv_range seen_range(const pv_amount *amount) {
    pv_range seen = {INFINITY, -INFINITY};
    for (size_t i = 0; !amount->tape.step_count && i < amount->kind_count * amount->choices; i++) {
        const double *leaves = amount->leaves + i * amount->tape.leaf_count;
        seen = pv_range_hull(seen, (pv_range){leaves[amount->low], leaves[amount->high]});
    }
    return seen;
}

static void find_range(builder *self, const pv_statement *statement, pv_aggregate *aggregate) {
    const pv_program *program = self->study->program;
    const pv_amount *amount = &aggregate->amount;
    const pv_node *node = &program->nodes[amount->term->high];
    const pv_node *bound = &program->nodes[statement->limit->bound];
    pv_range range = {0, 1};
    if (node->op == PV_OP_LOSS || node->op == PV_OP_HINGE || node->op == PV_OP_SHIFT) {
        // The loss of a label that is thought a hundred times less likely than by a blind guess.
        range.most = ceil(log(100.0 * (double)self->study->truths));
        if (bound->op == PV_OP_NUMBER && amount->term->measure == PV_MEASURE_MEAN)
            range.most = fmax(range.most, ceil(2 * fabs(bound->number)));
        aggregate->clipped = true;
    } else if (!pv_term_counts(amount->term) && !(node->reads & (PV_READS_ROW | PV_READS_MODEL))) {
        range = seen_range(amount);
    } else if (!pv_term_counts(amount->term)) {
        range = declared_range(program, amount, &self->scratch);
        aggregate->assumed = !pv_range_is_bounded(range);
        if (aggregate->assumed) range = seen_range(amount);
    }
    aggregate->least = range.least;
    aggregate->most = range.most;
}

static pv_side side_of(const pv_constraint *check, const pv_term_span *span) {
    if (pv_constraint_is_equality(check) || pv_span_term(span)->spread != PV_SPREAD_NONE)
        return PV_SIDE_NEITHER;
    return check->sign * span->factor < 0 ? PV_SIDE_LOW : PV_SIDE_HIGH;
}

// Numbers the cells so that those of a check stand together.
static pv_status add_cells(builder *self, const grouping *per, const grouping *cells, size_t term,
                           pv_aggregate *aggregate, pv_error *err) {
    pv_study *study = self->study;
    size_t rows = aggregate->amount.sample->rows;
    uint32_t *row_of = PV_NEW(&self->scratch, uint32_t, cells->count);
    uint32_t *group_of = PV_NEW(&self->scratch, uint32_t, cells->count);
    uint32_t *place_of = PV_NEW(&self->scratch, uint32_t, cells->count);
    if (self->scratch.failed) return pv_fail_memory(err);
    for (size_t row = rows; row-- > 0;) {
        row_of[cells->group_of[row]] = (uint32_t)row;
        group_of[cells->group_of[row]] = per->group_of[row];
    }
    pv_buckets by_group;
    if (!pv_buckets_fill(&by_group, &self->scratch, group_of, cells->count, per->count))
        return pv_fail_memory(err);
    aggregate->first_cell = (uint32_t)study->cell_count;
    for (uint32_t place = 0; place < cells->count; place++) {
        uint32_t own = by_group.items[place], number = (uint32_t)per->first_check + group_of[own];
        pv_term_span *span = &study->checks[number].spans[term];
        if (span->cell_count++ == 0) span->first_cell = (uint32_t)study->cell_count;
        span->aggregate = aggregate;
        place_of[own] = place;
        pv_group_cell *cell = PV_PUSH(&study->arena, study->cells, study->cell_count);
        if (!cell) return pv_fail_memory(err);
        *cell = (pv_group_cell){aggregate, number, row_of[own],
                                .side = side_of(&study->checks[number], span)};
    }
    for (size_t row = 0; row < rows && !pv_term_given_moves(study->program, aggregate->amount.term);
         row++) {
        if (pv_amount_counts(&aggregate->amount, row))
            study->cells[aggregate->first_cell + place_of[cells->group_of[row]]].occupied = true;
    }
    if (cells->count == 1) return PV_OK;
    if (!(aggregate->cells = PV_NEW(&study->arena, uint32_t, rows))) return pv_fail_memory(err);
    for (size_t row = 0; row < rows; row++) aggregate->cells[row] = place_of[cells->group_of[row]];
    return PV_OK;
}

static pv_status add_aggregate(builder *self, const pv_statement *statement, pv_sample *sample,
                               const grouping *per, size_t number, pv_error *err) {
    pv_study *study = self->study;
    const pv_term *term = &statement->limit->terms[number];
    size_t key_count = statement->per_count + term->by_count;
    pv_key *keys = PV_NEW(&self->scratch, pv_key, key_count);
    pv_aggregate *aggregate = PV_NEW(&study->arena, pv_aggregate, 1);
    pv_aggregate **place = PV_PUSH(&study->arena, sample->aggregates, sample->aggregate_count);
    if (!keys || !aggregate || !place) return pv_fail_memory(err);
    *place = aggregate;
    PV_TRY(pv_amount_prepare(study->program, term, sample, &study->arena, &aggregate->amount, err));
    find_range(self, statement, aggregate);
    sample->needs |= aggregate->amount.needs;
    size_t scratch = 2 * pv_tape_size(&aggregate->amount.tape);
    if (scratch > study->scratch) study->scratch = scratch;

    for (size_t i = 0; i < key_count; i++)
        keys[i] = i < term->by_count ? term->by[i] : statement->per[i - term->by_count];
    grouping cells = *per;
    if (term->by_count) PV_TRY(number_groups(self, sample, keys, key_count, &cells, err));
    return add_cells(self, per, &cells, number, aggregate, err);
}

static pv_status add_statement(builder *self, const pv_statement *statement, pv_error *err) {
    pv_study *study = self->study;
    const pv_limit *limit = statement->limit;
    pv_sample *sample = find_sample(study, limit->data, limit->perturbation);
    if (!sample) {
        pv_sample *base = find_sample(study, limit->data, (pv_perturbation){0});
        assert(base);
        PV_TRY(pv_sample_perturb(study, base, limit->perturbation, err));
        sample = study->samples[study->sample_count - 1];
    }
    grouping per;
    PV_TRY(number_groups(self, sample, statement->per, statement->per_count, &per, err));
    per.first_check = study->check_count;
    for (size_t row = 0; study->check_count - per.first_check < per.count; row++) {
        if (row == 0 || per.group_of[row] == study->check_count - per.first_check)
            PV_TRY(add_check(self, statement, sample, row, err));
    }
    for (size_t term = 0; term < statement->limit->term_count; term++)
        PV_TRY(add_aggregate(self, statement, sample, &per, term, err));
    return PV_OK;
}

pv_status pv_study_prepare(pv_study *study, const pv_rules *rules, const pv_dataset *data,
                           size_t count, pv_row_split split, const char *const *unjudged,
                           const pv_job *job, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    size_t labels = pv_label_count(program);
    *study = (pv_study){.rules = rules,
                        .program = program,
                        .job = job,
                        .labels = labels,
                        .words = pv_mask_words(labels),
                        .truths = pv_truth_count(program),
                        .unjudged = unjudged};
    if (pv_program_has_costs(program)) {
        uint32_t *every_truth = PV_NEW(&study->arena, uint32_t, pv_mask_words(study->truths));
        if (!every_truth) return pv_fail_memory(err);
        pv_mask_fill(every_truth, study->truths);
        study->every_truth = every_truth;
    }
    for (size_t i = 0; i < count; i++) PV_TRY(pv_sample_take(study, &data[i], split, err));
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind != PV_STATEMENT_EXPECT) continue;
        if (unjudged && unjudged[i]) continue;
        builder self = {.study = study};
        pv_status status = add_statement(&self, statement, err);
        pv_arena_free(&self.scratch);
        pv_buffer_free(&self.text);
        if (status != PV_OK && status != PV_ERROR_MEMORY)
            pv_error_prefix(err, "rule `%s`: ", program->rules[statement->rule].name);
        PV_TRY(status);
    }
    size_t workers = pv_pool_size(pv_study_pool(study));
    study->tallies = PV_NEW(&study->arena, pv_tally, study->cell_count);
    study->answers = PV_NEW(&study->arena, pv_row_answer *, workers);
    for (size_t i = 0; i < workers && !study->arena.failed; i++)
        study->answers[i] = pv_answer_new(program, study->scratch, &study->arena);
    return study->arena.failed ? pv_fail_memory(err) : PV_OK;
}

void pv_study_free(pv_study *study) {
    for (size_t i = 0; i < study->sample_count; i++) {
        if (pv_sample_moves(study->samples[i])) continue;
        pv_evaluator_free(study->samples[i]->evaluator);
        pv_stakes_free(study->samples[i]->stakes);
    }
    pv_arena_free(&study->arena);
    *study = (pv_study){0};
}
