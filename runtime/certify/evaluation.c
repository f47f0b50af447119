// Counts, a tile at a time, what the outputs get right and which rules the scores alone break.
#include "runtime/certify/evaluation.h"

#include "runtime/base/json.h"
#include "runtime/certify/confusion.h"
#include "runtime/certify/expectations.h"
#include "runtime/decide/blame.h"
#include "runtime/decide/tile.h"
#include "runtime/decide/verify.h"
#include "runtime/learn/model/parts.h"
#include "runtime/objective/stakes.h"

typedef struct tally {
    pv_blame blame;
    uint64_t judged, right, right_without_rules, unpriced;
    double cost, cost_without_rules; // since the last commit, so that the sums have one order
    uint64_t *by_rule, *by_rule_without_rules, *confusion;
    pv_scorer *scorer; // only to hash the rows
    const pv_table *bound;
    uint64_t bound_from, digest, hashed, hits;
} tally;

typedef struct judge {
    const pv_decider *decider;
    const pv_program *program;
    size_t truth_field;
    const int32_t *namesakes;
    size_t confusion_size;
    tally *tallies;
    size_t tally_count;
    pv_source *source;
    const pv_job *job;
    pv_evaluation *evaluation;
} judge;

static pv_status count_breaches(const judge *self, pv_blame *blame, const pv_decisions *tile,
                                const int32_t *outcomes, uint64_t *by_rule, pv_error *err) {
    PV_TRY(pv_blame_for_outcomes(blame, self->program, tile, outcomes, err));
    for (size_t row = 0; row < tile->count; row++)
        PV_EACH_LABEL (rule, pv_blame_row(blame, row), blame->words) by_rule[rule]++;
    return PV_OK;
}

double pv_outcome_cost(const pv_decisions *tile, size_t row, int32_t outcome, int32_t truth) {
    return pv_stakes_cost(tile->tools->stakes, tile->first + row,
                          outcome < 0 ? PV_NO_LABEL : outcome, truth);
}

bool pv_training_rows_are_unknown(const pv_decider *decider) {
    return decider->scores.values || !decider->model ||
           !json_object_get(pv_model_record(decider->model), "data_fingerprint");
}

bool pv_rows_are_fresh(const pv_model *model, const char *name, uint64_t digest, uint64_t hits,
                       uint64_t count, const pv_job *job) {
    if (!pv_model_was_trained_on(model, digest) && !pv_sketch_overlaps(&model->sketch, hits, count))
        return true;
    pv_job_remark(job, PV_LEVEL_WARNING,
                  "%s is the training data, or overlaps it, so what is measured on it guarantees "
                  "nothing: use rows that the model has never seen",
                  name);
    return false;
}

static pv_status recognise_rows(const judge *self, tally *mine, const pv_decisions *tile,
                                pv_error *err) {
    enum { STEP = 512 };
    const pv_model *model = self->decider->model;
    if (!mine->scorer) PV_TRY(pv_scorer_new(model, tile->binding, &mine->scorer, err));
    if (mine->bound != tile->table || mine->bound_from != tile->table->first_row)
        PV_TRY(pv_scorer_bind(mine->scorer, tile->table, err));
    mine->bound = tile->table;
    mine->bound_from = tile->table->first_row;
    const pv_column *recorded = &tile->table->columns[self->truth_field];
    for (size_t done = 0; done < tile->count; done += STEP) {
        size_t count = tile->count - done < STEP ? tile->count - done : STEP,
               first = tile->first + done;
        int32_t truth[STEP];
        uint64_t hashes[STEP];
        for (size_t i = 0; i < count; i++)
            truth[i] =
                tile->bad[done + i] ? PV_BAD_ROW : pv_truth_at(self->program, recorded, first + i);
        mine->digest += pv_scorer_digest(mine->scorer, first, count, truth, hashes, &(double){0});
        for (size_t i = 0; i < count; i++) {
            mine->hashed += truth[i] >= 0;
            mine->hits += truth[i] >= 0 && pv_sketch_saw_once(&model->sketch, hashes[i]);
        }
    }
    return PV_OK;
}

static pv_status judge_tile(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    const judge *self = context;
    tally *mine = &self->tallies[worker];
    const pv_column *recorded = &tile->table->columns[self->truth_field];
    for (size_t row = 0; row < tile->count; row++) {
        int32_t truth = pv_truth_at(self->program, recorded, tile->first + row);
        if (tile->bad[row] || truth == PV_NOT_RECORDED) continue;
        mine->judged++;
        if (self->namesakes) {
            int32_t right = pv_right_outcome(self->namesakes, truth);
            mine->right += tile->labels[row] == right;
            mine->right_without_rules += tile->preferred[row] == right;
        }
        if (tile->costs) {
            double cost = pv_outcome_cost(tile, row, tile->labels[row], truth);
            mine->cost += cost;
            mine->unpriced += pv_stakes_is_unpriced(tile->labels[row], cost);
            mine->cost_without_rules += pv_outcome_cost(tile, row, tile->preferred[row], truth);
        }
        if (self->confusion_size)
            mine->confusion[pv_confusion_cell(self->program, truth, tile->labels[row])]++;
    }
    if (self->decider->model) PV_TRY(recognise_rows(self, mine, tile, err));
    PV_TRY(count_breaches(self, &mine->blame, tile, tile->labels, mine->by_rule, err));
    return count_breaches(self, &mine->blame, tile, tile->preferred, mine->by_rule_without_rules,
                          err);
}

static pv_status add_costs(void *context, size_t worker, pv_error *err) {
    (void)err;
    const judge *self = context;
    tally *mine = &self->tallies[worker];
    self->evaluation->cost += mine->cost;
    self->evaluation->cost_without_rules += mine->cost_without_rules;
    mine->cost = mine->cost_without_rules = 0;
    return PV_OK;
}

static pv_status count_batch_breach(void *context, uint32_t rule, size_t row, const char *detail,
                                    pv_error *err) {
    (void)row, (void)detail, (void)err;
    ((uint64_t *)context)[rule]++;
    return PV_OK;
}

static pv_status judge_expectations(const judge *self, const pv_decisions *all, pv_error *err) {
    pv_evaluation *evaluation = self->evaluation;
    const int32_t *truth = pv_truth_read(self->program, &all->table->columns[self->truth_field],
                                         all->bad, all->count, &evaluation->arena);
    if (!truth) return pv_fail_memory(err);
    json_decref(evaluation->expectations);
    return pv_expectations_delivered(self->decider, self->source, all, truth, (pv_dependence){0}, 0,
                                     self->job, &evaluation->expectations,
                                     &evaluation->expectations_met, err);
}

static pv_status judge_whole(void *context, const pv_decisions *all, pv_error *err) {
    const judge *self = context;
    if (pv_program_has_expectations(self->program)) PV_TRY(judge_expectations(self, all, err));
    if (!pv_program_has_batch_rules(self->program)) return PV_OK;
    pv_batch batch = {self->decider->rules, all->table, self->decider->batch_size};
    PV_TRY(pv_batch_check(&batch, all->labels, count_batch_breach, self->tallies->by_rule, err));
    return pv_batch_check(&batch, all->preferred, count_batch_breach,
                          self->tallies->by_rule_without_rules, err);
}

static void add_up(const judge *self, pv_evaluation *total) {
    total->by_rule_without_rules = self->tallies->by_rule_without_rules;
    total->confusion = self->confusion_size ? self->tallies->confusion : NULL;
    uint64_t digest = 0, hashed = 0, hits = 0;
    for (size_t i = 0; i < self->tally_count; i++) {
        const tally *each = &self->tallies[i];
        digest += each->digest;
        hashed += each->hashed;
        hits += each->hits;
        total->judged += each->judged;
        total->unpriced += each->unpriced;
        total->right += each->right;
        total->right_without_rules += each->right_without_rules;
        for (size_t rule = 0; rule < self->program->rule_count; rule++) {
            total->breaches += each->by_rule[rule];
            total->breaches_without_rules += each->by_rule_without_rules[rule];
            if (i) total->by_rule_without_rules[rule] += each->by_rule_without_rules[rule];
        }
        for (size_t cell = 0; i && cell < self->confusion_size; cell++)
            total->confusion[cell] += each->confusion[cell];
    }
    total->held_out =
        !hashed || pv_rows_are_fresh(self->decider->model, pv_source_name(self->source), digest,
                                     hits, hashed, self->job);
}

static pv_status evaluate(judge *self, pv_fields *fields, pv_error *err) {
    pv_evaluation *evaluation = self->evaluation;
    const pv_program *program = self->program;
    pv_arena *arena = &evaluation->arena;
    self->confusion_size = pv_confusion_size(program);
    self->namesakes = pv_truth_namesakes(program, arena);
    evaluation->has_right = self->namesakes != NULL;
    self->tallies = PV_NEW(arena, tally, self->tally_count);
    for (size_t i = 0; self->tallies && i < self->tally_count; i++) {
        self->tallies[i].by_rule = PV_NEW(arena, uint64_t, program->rule_count);
        self->tallies[i].by_rule_without_rules = PV_NEW(arena, uint64_t, program->rule_count);
        self->tallies[i].confusion = PV_NEW(arena, uint64_t, self->confusion_size);
    }
    evaluation->expectations = json_array();
    if (arena->failed || !evaluation->expectations) return pv_fail_memory(err);
    self->truth_field = pv_truth_add_field(fields, program, PV_FIELD_IF_PRESENT);
    pv_sink sink = {PV_WANT_PREFERRED, judge_tile, add_costs, judge_whole, .context = self};
    if (pv_program_has_expectations(program)) sink.wants |= PV_WANT_WHOLE;
    PV_TRY(pv_decide(self->decider, self->source, fields, &sink, self->job, &evaluation->decisions,
                     err));
    add_up(self, evaluation);
    pv_stakes_warn_of_unpriced(self->job, evaluation->unpriced, evaluation->judged,
                               evaluation->cost / (double)evaluation->judged);
    return PV_OK;
}

pv_status pv_evaluation_run(const pv_decider *decider, pv_source *source, const pv_job *job,
                            pv_evaluation *evaluation, pv_error *err) {
    judge self = {.decider = decider,
                  .program = pv_rules_program(decider->rules),
                  .tally_count = pv_pool_size(job->pool),
                  .source = source,
                  .job = job,
                  .evaluation = evaluation};
    pv_fields fields = {0};
    pv_fields_add_inputs(&fields, self.program->inputs, self.program->input_count,
                         pv_program_has_expectations(self.program) ? 0 : PV_FIELD_SKIP);
    *evaluation = (pv_evaluation){.expectations_met = true};
    pv_status status = evaluate(&self, &fields, err);
    for (size_t i = 0; self.tallies && i < self.tally_count; i++) {
        pv_blame_free(&self.tallies[i].blame);
        pv_scorer_free(self.tallies[i].scorer);
    }
    pv_fields_free(&fields);
    return status;
}

double pv_evaluation_accuracy(const pv_evaluation *evaluation, uint64_t right) {
    return evaluation->has_right ? (double)right / (double)evaluation->judged : NAN;
}

json_t *pv_evaluation_json(const pv_decider *decider, const pv_evaluation *evaluation) {
    const pv_program *program = pv_rules_program(decider->rules);
    double judged = (double)evaluation->judged;
    json_t *out = pv_decide_report_json(&evaluation->decisions);
    out = pv_json_set(out, "rows_judged", pv_json_count(evaluation->judged));
    out = pv_json_set(out, "accuracy",
                      pv_json_number(pv_evaluation_accuracy(evaluation, evaluation->right)));
    out = pv_json_set(
        out, "accuracy_without_rules",
        pv_json_number(pv_evaluation_accuracy(evaluation, evaluation->right_without_rules)));
    if (pv_program_has_costs(program)) {
        out = pv_json_set(out, "cost", pv_json_number(evaluation->cost / judged));
        out = pv_json_set(out, "rows_unpriced", pv_json_count(evaluation->unpriced));
        out = pv_json_set(out, "cost_without_rules",
                          pv_json_number(evaluation->cost_without_rules / judged));
    }
    out = pv_json_set(out, "trained_through_rules",
                      json_boolean(pv_decider_learnt_through_rules(decider)));
    bool unchecked = evaluation->held_out &&
                     (pv_training_rows_are_unknown(decider) || !decider->model->sketch.rows);
    out =
        pv_json_set(out, "held_out", unchecked ? json_null() : json_boolean(evaluation->held_out));
    out = pv_json_set(out, "breaches", pv_json_count(evaluation->breaches));
    out = pv_json_set(out, "breaches_without_rules",
                      pv_json_count(evaluation->breaches_without_rules));
    out = pv_json_set(out, "by_rule_without_rules",
                      pv_rule_counts_json(program, evaluation->by_rule_without_rules));
    out = pv_json_set(out, "expectations", json_incref(evaluation->expectations));
    return pv_confusion_add(out, program, evaluation->confusion);
}

void pv_evaluation_free(pv_evaluation *evaluation) {
    json_decref(evaluation->expectations);
    pv_arena_free(&evaluation->arena);
    *evaluation = (pv_evaluation){0};
}
