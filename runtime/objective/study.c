// Lays out a study: finds or makes each limit's sample, and splits its rows into checks and cells.
#include "runtime/objective/study.h"

#include "runtime/base/text.h"
#include "runtime/batch/groups.h"
#include "runtime/objective/outcome.h"
#include "runtime/objective/value.h"

typedef struct pv_side_file {
    pv_source *source;
    pv_fields fields;
    pv_table *table;
} side_file;

typedef struct builder {
    pv_study *study;
    const pv_study_options *options;
    pv_sampler sampler;
    pv_arena scratch; // for one statement
    pv_buffer text;
} builder;

// One statement's `per` groups.
typedef struct grouping {
    uint32_t *group_of;
    size_t count, first_check;
} grouping;

static pv_sample *add_sample(pv_study *study) {
    pv_sample *sample = PV_NEW(&study->arena, pv_sample, 1);
    pv_sample **place = sample ? PV_PUSH(&study->arena, study->samples, study->sample_count) : NULL;
    return place ? *place = sample : NULL;
}

static pv_status read_file(builder *self, side_file *file, pv_labelled *out, pv_error *err) {
    pv_study *study = self->study;
    const pv_program *program = study->program;
    pv_fields_add_inputs(&file->fields, program->inputs, program->input_count, 0);
    size_t recorded = pv_outcome_add_field(&file->fields, program, program->label.header, 0);
    PV_TRY(pv_encoding_bind(study->encoding, &file->fields, &out->binding, err));
    if (file->fields.arena.failed) return pv_fail_memory(err);
    PV_TRY(pv_source_load(file->source, &file->fields, study->job, &file->table, err));
    const pv_table *table = out->table = file->table;
    int32_t *truth = PV_NEW(&self->scratch, int32_t, table->rows);
    if (!truth) return pv_fail_memory(err);
    for (size_t row = 0; row < table->rows; row++) {
        truth[row] =
            table->bad[row] ? PV_BAD_ROW : pv_outcome_at(program, &table->columns[recorded], row);
    }
    out->truth = truth;
    return PV_OK;
}

static pv_status open_file(builder *self, const char *path, pv_sample *out, pv_error *err) {
    pv_study *study = self->study;
    pv_labelled data = {.name = pv_sources_path(&study->program->sources, path, &study->arena)};
    side_file *file = PV_PUSH(&study->arena, study->files, study->file_count);
    if (study->arena.failed) return pv_fail_memory(err);
    pv_read_options read = *self->options->read;
    read.columns = NULL;
    pv_status status = pv_source_open(&data.name, 1, &read, &file->source, err);
    if (status == PV_ERROR_IO && self->options->files_optional) {
        pv_job_remark(study->job, PV_LEVEL_WARNING, "%s; the rules on it cannot be measured",
                      err->message);
        pv_table *empty = PV_NEW(&self->scratch, pv_table, 1);
        if (!empty || !pv_table_gather(&study->samples[0]->table, NULL, 0, &study->arena, empty))
            return pv_fail_memory(err);
        data.table = empty;
        data.binding = study->samples[0]->binding;
    } else {
        PV_TRY(status);
        PV_TRY(read_file(self, file, &data, err));
    }
    PV_TRY(pv_sample_take(&self->sampler, &data, &self->options->split, out, err));
    out->path = path;
    return PV_OK;
}

// An attack aims at one limit, so no two share a sample.
static pv_sample *find_sample(const pv_study *study, const char *path, pv_perturbation wanted) {
    for (size_t i = 0; i < study->sample_count && wanted.kind != PV_PERTURB_ATTACK; i++) {
        pv_sample *sample = study->samples[i];
        pv_perturbation own = sample->perturbation;
        if (path && sample->path ? strcmp(path, sample->path) != 0 : path != sample->path) continue;
        if (own.kind == wanted.kind && (own.kind == PV_PERTURB_NONE ||
                                        (own.size == wanted.size && own.inputs == wanted.inputs)))
            return sample;
    }
    return NULL;
}

static pv_status sample_for(builder *self, const pv_limit *limit, pv_sample **out, pv_error *err) {
    pv_study *study = self->study;
    pv_sample *base = find_sample(study, limit->data, (pv_perturbation){0});
    if (!base) {
        if (!(base = add_sample(study))) return pv_fail_memory(err);
        PV_TRY(open_file(self, limit->data, base, err));
    }
    if ((*out = find_sample(study, limit->data, limit->perturbation))) return PV_OK;
    if (!(*out = add_sample(study))) return pv_fail_memory(err);
    return pv_sample_perturb(&self->sampler, base, limit->perturbation, *out, err);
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
    pv_check made = {.statement = statement,
                     .sample = sample,
                     .group =
                         name->size ? pv_arena_string(&study->arena, pv_buffer_string(name)) : NULL,
                     .bound = group_value(study, sample, limit->bound, row),
                     .sign = limit->relation == PV_AT_LEAST || limit->relation == PV_ABOVE ? -1 : 1,
                     .spans = PV_NEW(&study->arena, pv_span, limit->term_count),
                     .span_count = limit->term_count};
    pv_check *check = PV_PUSH(&study->arena, study->checks, study->check_count);
    if (study->arena.failed || name->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < limit->term_count; i++)
        made.spans[i].factor = group_value(study, sample, limit->terms[i].factor, row);
    *check = made;
    return PV_OK;
}

static void find_range(const pv_study *study, const pv_statement *statement,
                       pv_aggregate *aggregate) {
    const pv_amount *amount = &aggregate->amount;
    const pv_node *node = &study->program->nodes[amount->term->high];
    const pv_node *bound = &study->program->nodes[statement->limit->bound];
    const pv_input *input = node->op == PV_OP_INPUT ? &study->program->inputs[node->refs[0]] : NULL;
    if (node->op == PV_OP_LOSS || node->op == PV_OP_HINGE || node->op == PV_OP_SHIFT) {
        // The loss of a label that is thought a hundred times less likely than by a blind guess.
        aggregate->most = ceil(log(100.0 * (double)study->labels));
        if (bound->op == PV_OP_NUMBER && amount->term->measure == PV_MEASURE_MEAN)
            aggregate->most = fmax(aggregate->most, ceil(2 * fabs(bound->number)));
        aggregate->clipped = true;
    } else if (node->op == PV_OP_PROBABILITY || amount->term->measure <= PV_MEASURE_SHARE) {
        aggregate->most = 1;
    } else if (input && isfinite(input->high - input->low)) {
        aggregate->least = input->low;
        aggregate->most = input->high;
    } else {
        aggregate->least = INFINITY;
        aggregate->most = -INFINITY;
        aggregate->assumed = node->reads & (PV_READS_ROW | PV_READS_MODEL);
        for (size_t i = 0; !amount->tape.step_count && i < amount->kind_count * amount->choices;
             i++) {
            const double *leaves = amount->leaves + i * amount->tape.leaf_count;
            aggregate->least = fmin(aggregate->least, leaves[amount->low]);
            aggregate->most = fmax(aggregate->most, leaves[amount->high]);
        }
    }
}

static pv_side side_of(const pv_check *check, const pv_span *span) {
    if (check->statement->limit->relation == PV_EXACTLY ||
        span->aggregate->amount.term->spread != PV_SPREAD_NONE)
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
        pv_span *span = &study->checks[number].spans[term];
        if (span->cell_count++ == 0) span->first_cell = (uint32_t)study->cell_count;
        span->aggregate = aggregate;
        place_of[own] = place;
        pv_cell *cell = PV_PUSH(&study->arena, study->cells, study->cell_count);
        if (!cell) return pv_fail_memory(err);
        *cell = (pv_cell){aggregate, number, row_of[own],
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
    find_range(study, statement, aggregate);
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
    pv_sample *sample;
    grouping per;
    PV_TRY(sample_for(self, statement->limit, &sample, err));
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

static pv_status build(builder *self, const pv_labelled *data, pv_error *err) {
    pv_study *study = self->study;
    const pv_program *program = study->program;
    pv_sample *own = add_sample(study);
    if (!own) return pv_fail_memory(err);
    PV_TRY(pv_sample_take(&self->sampler, data, &self->options->split, own, err));
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind != PV_STATEMENT_EXPECT) continue;
        pv_status status = add_statement(self, statement, err);
        if (status != PV_OK && status != PV_ERROR_MEMORY)
            pv_error_prefix(err, "rule `%s`: ", program->rules[statement->rule].name);
        PV_TRY(status);
        pv_arena_free(&self->scratch);
    }
    size_t workers = pv_pool_size(pv_study_pool(study));
    study->tallies = PV_NEW(&study->arena, pv_tally, study->cell_count);
    study->answers = PV_NEW(&study->arena, pv_answer *, workers);
    for (size_t i = 0; i < workers && !study->arena.failed; i++)
        study->answers[i] = pv_answer_new(study->labels, study->scratch, &study->arena);
    return study->arena.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_study_prepare(pv_study *study, const pv_rules *rules, const pv_encoding *encoding,
                           const pv_labelled *data, const pv_study_options *options,
                           const pv_job *job, pv_error *err) {
    *study = (pv_study){.rules = rules,
                        .program = pv_rules_program(rules),
                        .encoding = encoding,
                        .job = job,
                        .labels = encoding->shape.labels,
                        .words = pv_mask_words(encoding->shape.labels)};
    builder self = {.study = study,
                    .options = options,
                    .sampler = {rules, encoding, pv_study_pool(study), &study->arena}};
    pv_status status = build(&self, data, err);
    pv_arena_free(&self.scratch);
    pv_buffer_free(&self.text);
    return status;
}

void pv_study_select(pv_study *study, pv_row_mark from, pv_row_mark to) {
    for (size_t i = 0; i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        sample->first = sample->marks[from];
        sample->end = sample->marks[to];
    }
}

void pv_study_free(pv_study *study) {
    for (size_t i = 0; i < study->sample_count; i++) pv_sample_release(study->samples[i]);
    for (size_t i = 0; i < study->file_count; i++) {
        pv_table_free(study->files[i].table);
        pv_fields_free(&study->files[i].fields);
        pv_source_free(study->files[i].source);
    }
    pv_arena_free(&study->arena);
    *study = (pv_study){0};
}
