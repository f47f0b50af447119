// Measures a fitted model on its training rows, and writes its record.
#include <math.h>

#include "runtime/base/json.h"
#include "runtime/train/training.h"

enum { PARTS = 16, TILE_SCORES = 32768 };

typedef struct surveyor {
    const pv_training *training;
    size_t tile_rows, next_row;
    pv_scorer **scorers; // this and the next for each worker
    double **scores;
    uint64_t *hashes; // of the rows from `next_row`
    pv_sketch *sketch;
    double *moments; // for each part
    size_t moment_count;
    pv_survey parts[PARTS]; // Each adds up the same rows at any number of threads.
} surveyor;

// A determined row's margin is infinite, and a contradicted row's is minus infinity.
static void add_row(pv_survey *sums, const double *scores, size_t labels, size_t truth) {
    double before = -INFINITY, after = -INFINITY, own = scores[truth];
    for (size_t k = 0; k < truth; k++) before = scores[k] > before ? scores[k] : before;
    for (size_t k = truth + 1; k < labels; k++) after = scores[k] > after ? scores[k] : after;
    sums->errors += !(own > before && own >= after);
    double margin = own - (before > after ? before : after);
    margin = margin > 0 ? margin : 0;
    for (size_t i = 0; i < PV_MARGIN_COUNT; i++) {
        double loss = 1 - margin * (1 / pv_margin_at(i));
        sums->losses[i] += loss > 0 ? loss : 0;
    }
}

static void add_rows_by_masks(const surveyor *self, size_t worker, size_t first, size_t count,
                              pv_survey *sums) {
    size_t labels = self->training->encoding.shape.labels;
    const int32_t *truth = self->training->truth + first;
    pv_scorer_score(self->scorers[worker], first, count,
                    self->training->masks + first * pv_mask_words(labels), self->scores[worker]);
    for (size_t row = 0; row < count; row++)
        if (truth[row] >= 0)
            add_row(sums, self->scores[worker] + row * labels, labels, (size_t)truth[row]);
}

static void add_listed_rows(const surveyor *self, size_t worker, size_t first, size_t count,
                            pv_survey *sums) {
    pv_label_lists lists = pv_lists_from(self->training->lists, first);
    const int32_t *truth = self->training->truth + first;
    const double *scores = self->scores[worker];
    pv_scorer_score_listed(self->scorers[worker], first, count, &lists, self->scores[worker]);
    for (size_t row = 0; row < count; scores += pv_listed_count(&lists, row++)) {
        if (truth[row] < 0) continue;
        ptrdiff_t place = pv_listed_place(&lists, row, (uint32_t)truth[row]);
        if (place < 0)
            add_row(sums, &(double){-INFINITY}, 1, 0);
        else
            add_row(sums, scores, pv_listed_count(&lists, row), (size_t)place);
    }
}

static void survey_tile(void *context, size_t task, size_t worker) {
    surveyor *self = context;
    const pv_training *training = self->training;
    size_t first = self->next_row + task * self->tile_rows, left = training->table.rows - first;
    size_t count = left < self->tile_rows ? left : self->tile_rows;
    const int32_t *truth = training->truth + first;
    pv_survey sums = self->parts[task];
    if (training->lists)
        add_listed_rows(self, worker, first, count, &sums);
    else if (!pv_training_has_base(training)) // Otherwise its scores are not the labels'.
        add_rows_by_masks(self, worker, first, count, &sums);
    pv_scorer_add_moments_to(self->scorers[worker],
                             self->moment_count ? self->moments + task * self->moment_count : NULL);
    sums.digest += pv_scorer_digest(self->scorers[worker], first, count, truth,
                                    self->hashes + task * self->tile_rows, &sums.largest_norm);
    self->parts[task] = sums;
}

static pv_status survey_rows(surveyor *self, const pv_model *model, pv_arena *arena,
                             pv_error *err) {
    const pv_training *training = self->training;
    size_t labels = training->encoding.shape.labels, rows = training->table.rows;
    size_t tile = TILE_SCORES / labels;
    self->tile_rows = tile = tile > 512 ? 512 : tile < 8 ? 8 : tile;
    self->hashes = PV_NEW(arena, uint64_t, PARTS * tile);
    for (size_t i = 0; i < pv_pool_size(training->job->pool); i++) {
        self->scores[i] = PV_NEW(arena, double, tile *labels);
        if (arena->failed) return pv_fail_memory(err);
        PV_TRY(pv_scorer_new(model, &training->binding, &self->scorers[i], err));
        PV_TRY(pv_scorer_bind(self->scorers[i], &training->table, err));
    }
    for (; self->next_row < rows; self->next_row += PARTS * tile) {
        size_t tiles = (rows - self->next_row + tile - 1) / tile;
        pv_pool_run(training->job->pool, tiles < PARTS ? tiles : PARTS, survey_tile, self);
        for (size_t i = 0; i < PARTS * tile && self->next_row + i < rows; i++)
            if (training->truth[self->next_row + i] >= 0)
                pv_sketch_add(self->sketch, self->hashes[i]);
        PV_TRY(pv_job_progress(training->job, err, "measuring",
                               (double)self->next_row / (double)rows, "%s", ""));
    }
    return PV_OK;
}

void pv_survey_add(pv_survey *total, const pv_survey *part) {
    for (size_t i = 0; i < PV_MARGIN_COUNT; i++) total->losses[i] += part->losses[i];
    total->largest_norm = fmax(total->largest_norm, part->largest_norm);
    total->errors += part->errors;
    total->digest += part->digest;
}

pv_status pv_training_survey(const pv_training *training, const pv_model *model, pv_survey *total,
                             pv_sketch *sketch, double *moments, pv_error *err) {
    pv_arena arena = {0};
    size_t workers = pv_pool_size(training->job->pool), count = pv_model_moment_count(model);
    surveyor self = {.training = training,
                     .moments = PV_NEW(&arena, double, PARTS *count),
                     .moment_count = count,
                     .sketch = sketch,
                     .scorers = PV_NEW(&arena, pv_scorer *, workers),
                     .scores = PV_NEW(&arena, double *, workers)};
    pv_status status = arena.failed ? pv_fail_memory(err) : survey_rows(&self, model, &arena, err);
    for (size_t i = 0; i < PARTS; i++) pv_survey_add(total, &self.parts[i]);
    for (size_t i = 0; self.moments && i < PARTS * count; i++)
        moments[i % count] += self.moments[i];
    for (size_t i = 0; self.scorers && i < workers; i++) pv_scorer_free(self.scorers[i]);
    pv_arena_free(&arena);
    return status;
}

// The values that were used. `c` is null where the fit had none.
static json_t *options_json(const pv_training *training, const pv_fitting *fitting) {
    const pv_train_options *options = training->options;
    json_t *out =
        json_pack("{ss ss sn so sb}", "learner", fitting->model->learner->name, "verifier",
                  fitting->model->through_rules ? "learning" : "inference", "c", "seed",
                  pv_json_count(fitting->options.seed), "scaled", !options->no_scale);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)options->settings, name, value)
        out = pv_json_set(out, name, json_deep_copy(value));
    if (fitting->result.leaves) {
        out = pv_json_set(out, "leaves", pv_json_count(fitting->result.leaves));
        out = pv_json_set(out, "rate", pv_json_number(fitting->result.rate));
        out = pv_json_set(out, "shrink", pv_json_number(fitting->result.shrink));
    }
    if (options->batch_size)
        out = pv_json_set(out, "batch_size", pv_json_count(options->batch_size));
    return options->weight ? pv_json_set(out, "weight", pv_json_string(options->weight)) : out;
}

static json_t *add_rows(json_t *out, const pv_training *training) {
    const pv_row_counts *counts = &training->counts;
    json_t *by_rule = json_object();
    for (size_t rule = 0; rule < training->program->rule_count; rule++) {
        if (!counts->contradicted_by[rule]) continue;
        by_rule = pv_json_set(by_rule, training->program->rules[rule].name,
                              pv_json_count(counts->contradicted_by[rule]));
    }
    out = pv_json_set(
        out, "rows",
        pv_json_count(counts->bad + counts->unlabelled + counts->fallback + counts->labelled));
    out = pv_json_set(out, "rows_bad", pv_json_count(counts->bad));
    out = pv_json_set(out, "rows_labelled", pv_json_count(counts->labelled));
    out = pv_json_set(out, "rows_determined", pv_json_count(counts->determined));
    out = pv_json_set(out, "rows_contradicted", pv_json_count(counts->contradicted));
    return pv_json_set(out, "contradicted_by_rule", by_rule);
}

static json_t *add_survey(json_t *out, const pv_model *model, const pv_survey *found, size_t rows) {
    json_t *rhos = json_array(), *losses = json_array();
    for (size_t i = 0; i < PV_MARGIN_COUNT; i++) {
        rhos = pv_json_append(rhos, pv_json_number(pv_margin_at(i)));
        losses = pv_json_append(losses, pv_json_number(found->losses[i] / (double)rows));
    }
    double norm = model->learner->weight_norm ? model->learner->weight_norm(model->weights) : NAN;
    double bound = pv_encoding_norm_bound(&model->encoding);
    out = pv_json_set(out, "errors", pv_json_count(found->errors));
    out = pv_json_set(out, "margins",
                      pv_json_set(pv_json_set(json_object(), "rho", rhos), "loss", losses));
    out = pv_json_set(out, "weight_norm", pv_json_number(norm));
    out = pv_json_set(out, "feature_norm",
                      pv_json_number(isfinite(bound) ? bound : found->largest_norm));
    return pv_json_set(out, "feature_norm_assumed", json_boolean(!isfinite(bound)));
}

pv_status pv_training_record(const pv_training *training, const pv_fitting *fitting,
                             const pv_survey *survey, pv_error *err) {
    pv_model *model = fitting->model;
    json_t *out = add_rows(options_json(training, fitting), training);
    out = pv_json_set(out, "objective", pv_json_number(fitting->result.objective));
    out = pv_json_set(out, "iterations", pv_json_count(fitting->result.iterations));
    out = pv_json_set(out, "converged", json_boolean(fitting->result.converged));
    if (fitting->result.diverged) out = pv_json_set(out, "diverged", json_true());
    out = pv_json_set(out, "expectations", json_array());
    if (!pv_training_has_base(training))
        out = add_survey(out, model, survey, training->counts.labelled);
    out = pv_json_set(out, "data_fingerprint", json_string(pv_show_digest(survey->digest).text));
    out = pv_json_set(out, "features", pv_encoding_json(&model->encoding));
    if (!out || !model->record || json_object_update(out, model->record) != 0) {
        json_decref(out);
        return pv_fail_memory(err);
    }
    json_decref(model->record);
    model->record = out;
    return PV_OK;
}
