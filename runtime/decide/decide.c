// Runs tiles on the workers, streaming or with every row in memory, and hands them to the sink.
#include "runtime/decide/decide.h"

#include <math.h>

#include "runtime/base/json.h"
#include "runtime/base/order.h"
#include "runtime/base/text.h"
#include "runtime/decide/tile.h"
#include "runtime/decide/whole.h"

enum { LONG_TILE_WORDS = 1 << 17 };

typedef struct worker {
    _Alignas(64) pv_tile_tools tools; // Workers write their counts often: keep them apart.
    pv_decisions tile;
    pv_buffer text;
    pv_decide_report counts; // since the last commit
    pv_status status;        // of the first tile that failed, when all rows are in memory
    size_t failed_tile;
    pv_error error;
} worker;

typedef struct run {
    pv_tile_plan plan;
    const pv_sink *sink;
    pv_decide_report *report;
    pv_buffer heading; // until it is written
    worker *workers;
    size_t worker_count;
    pv_arena arena;
    pv_table *table; // this and all below only when every row is in memory
    pv_decisions all;
    pv_batch_result repair;
    size_t wave_start;
    bool measures;
    size_t truth_field;
} run;

pv_fields pv_decide_fields(const pv_program *program) {
    pv_fields fields = {0};
    pv_fields_add_inputs(&fields, program->inputs, program->input_count, PV_FIELD_SKIP);
    return fields;
}

static size_t rows_from(const run *self, const pv_table *table, size_t first) {
    return table->rows - first < self->plan.tile_rows ? table->rows - first : self->plan.tile_rows;
}

static pv_status deliver(run *self, size_t number, const pv_decisions *tile, pv_error *err) {
    pv_decide_report *counts = &self->workers[number].counts;
    double start = pv_now();
    PV_TRY(pv_tile_count(tile, counts, err));
    if (self->sink->work) PV_TRY(self->sink->work(self->sink->context, number, tile, err));
    counts->write_seconds += pv_now() - start;
    return PV_OK;
}

static pv_status write_text(run *self, size_t number, pv_error *err) {
    PV_TRY(pv_listing_write(&self->sink->listing, &self->heading, err));
    return pv_listing_write(&self->sink->listing, &self->workers[number].text, err);
}

static pv_status commit(run *self, size_t number, pv_error *err) {
    pv_decide_report *counts = &self->workers[number].counts, *report = self->report;
    double start = pv_now();
    if (self->sink->commit) PV_TRY(self->sink->commit(self->sink->context, number, err));
    PV_TRY(write_text(self, number, err));
    report->rows += counts->rows;
    report->repaired += counts->repaired;
    report->fallback += counts->fallback;
    report->bad += counts->bad;
    report->none += counts->none;
    report->infeasible += counts->infeasible;
    report->withheld += counts->withheld;
    report->open += counts->open;
    report->avoided += counts->avoided;
    report->total_score += counts->total_score;
    report->solve_seconds += counts->solve_seconds;
    report->write_seconds += counts->write_seconds + pv_now() - start;
    if (!report->first_unmet) report->first_unmet = counts->first_unmet;
    *counts = (pv_decide_report){0};
    return PV_OK;
}

static pv_status stream_chunk(void *context, size_t number, pv_table *chunk, pv_error *err) {
    run *self = context;
    worker *mine = &self->workers[number];
    PV_TRY(pv_tile_tools_bind(&mine->tools, &self->plan, chunk, err));
    mine->tile.table = chunk;
    mine->tile.text = &mine->text;
    for (size_t first = 0; first < chunk->rows; first += self->plan.tile_rows) {
        double start = pv_now();
        mine->tile.first = first;
        mine->tile.count = rows_from(self, chunk, first);
        PV_TRY(pv_tile_decide(&mine->tools, &mine->tile, err));
        mine->counts.solve_seconds += pv_now() - start;
        PV_TRY(deliver(self, number, &mine->tile, err));
        if (self->plan.wants & PV_WANT_IN_ORDER) PV_TRY(commit(self, number, err));
    }
    return PV_OK;
}

static pv_status commit_chunk(void *context, size_t number, pv_table *chunk, pv_error *err) {
    (void)chunk;
    return commit(context, number, err);
}

static pv_status stream(run *self, pv_source *source, const pv_fields *fields, pv_error *err) {
    for (size_t i = 0; i < self->worker_count; i++)
        self->workers[i].tile = pv_decisions_new(&self->plan, self->plan.tile_rows, &self->arena);
    if (self->arena.failed) return pv_fail_memory(err);
    pv_scan scan = {stream_chunk, commit_chunk, self};
    if (self->plan.wants & PV_WANT_IN_ORDER) scan = (pv_scan){NULL, stream_chunk, self};
    double start = pv_now();
    PV_TRY(pv_source_scan(source, fields, &scan, self->plan.job, err));
    // The three overlap, so the wall time is shared out by the workers' own clocks.
    pv_decide_report *report = self->report;
    report->solve_seconds /= (double)self->worker_count;
    report->write_seconds /= (double)self->worker_count;
    report->read_seconds = pv_now() - start - report->solve_seconds - report->write_seconds;
    return PV_OK;
}

static void decide_held_tile(void *context, size_t task, size_t number) {
    run *self = context;
    worker *mine = &self->workers[number];
    if (mine->status != PV_OK) return;
    size_t first = task * self->plan.tile_rows;
    pv_decisions tile =
        pv_decisions_slice(&self->plan, &self->all, first, rows_from(self, self->table, first));
    mine->status = pv_tile_decide(&mine->tools, &tile, &mine->error);
    mine->failed_tile = task;
}

static pv_status first_failure(const run *self, pv_error *err) {
    const worker *first = NULL;
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++)
        if (each->status != PV_OK && (!first || each->failed_tile < first->failed_tile))
            first = each;
    return first ? pv_fail(err, first->status, "%s", first->error.message) : PV_OK;
}

static int by_row(const void *row, const void *move) {
    return pv_compare_u64(row, &(uint64_t){((const pv_move *)move)->row});
}

static size_t moves_before(const pv_decisions *all, uint64_t row) {
    return pv_lower_bound(&row, all->moves, all->move_count, sizeof *all->moves, by_row);
}

// The task, not the thread, picks the worker's state here, so that commits can follow in order.
static void deliver_held_tile(void *context, size_t task, size_t thread) {
    (void)thread;
    run *self = context;
    worker *mine = &self->workers[task];
    size_t first = (self->wave_start + task) * self->plan.tile_rows;
    pv_decisions tile =
        pv_decisions_slice(&self->plan, &self->all, first, rows_from(self, self->table, first));
    size_t earlier = moves_before(&self->all, first);
    tile.move_count = moves_before(&self->all, first + tile.count) - earlier;
    tile.moves = tile.move_count ? tile.moves + earlier : NULL;
    tile.tools = &mine->tools;
    tile.text = &mine->text;
    mine->status = deliver(self, task, &tile, &mine->error);
    mine->failed_tile = task;
}

static pv_status deliver_held(run *self, size_t tiles, pv_error *err) {
    size_t width = self->plan.wants & PV_WANT_IN_ORDER ? 1 : self->worker_count;
    for (; self->wave_start < tiles; self->wave_start += width) {
        size_t count = tiles - self->wave_start < width ? tiles - self->wave_start : width;
        pv_pool_run(self->plan.job->pool, count, deliver_held_tile, self);
        PV_TRY(first_failure(self, err));
        for (size_t number = 0; number < count; number++) PV_TRY(commit(self, number, err));
    }
    return self->sink->whole ? self->sink->whole(self->sink->context, &self->all, err) : PV_OK;
}

static pv_status hold(run *self, pv_source *source, const pv_fields *fields, pv_error *err) {
    double start = pv_now();
    PV_TRY(pv_source_load(source, fields, self->plan.job, &self->table, err));
    double loaded = pv_now();
    self->report->read_seconds = loaded - start;
    size_t rows = self->table->rows,
           tiles = (rows + self->plan.tile_rows - 1) / self->plan.tile_rows;
    pv_scores_drop_padding(&self->plan.scores, self->plan.truths, rows, &self->arena);
    if (self->arena.failed) return pv_fail_memory(err);
    PV_TRY(pv_scores_check_rows(&self->plan.scores, rows, self->plan.data_name, err));
    self->all = pv_decisions_new(&self->plan, rows, &self->arena);
    if (self->arena.failed)
        return pv_fail(err, PV_ERROR_MEMORY,
                       "out of memory: batch and statistical rules hold all %s by %s at once",
                       pv_show_counted(rows, "row").text,
                       pv_show_counted(self->plan.labels, "label").text);
    self->all.table = self->table;
    self->all.count = rows;
    self->all.tools = &self->workers->tools;
    self->all.text = &self->workers->text;
    for (size_t i = 0; i < self->worker_count; i++)
        PV_TRY(pv_tile_tools_bind(&self->workers[i].tools, &self->plan, self->table, err));
    pv_pool_run(self->plan.job->pool, tiles, decide_held_tile, self);
    PV_TRY(first_failure(self, err));
    if (self->plan.repairs) PV_TRY(pv_whole_repair(&self->all, &self->repair, self->report, err));
    double solved = pv_now();
    PV_TRY(deliver_held(self, tiles, err));
    if (self->measures) PV_TRY(pv_whole_measure(&self->all, self->truth_field, &self->arena, err));
    self->report->solve_seconds = solved - loaded;
    self->report->write_seconds = pv_now() - solved;
    return PV_OK;
}

static void warn_of_skipped_rows(const run *self) {
    const pv_tile_tools *first = NULL;
    for (size_t i = 0; i < self->worker_count; i++) {
        const pv_tile_tools *tools = &self->workers[i].tools;
        if (tools->first_skipped && (!first || tools->first_skipped < first->first_skipped))
            first = tools;
    }
    if (first && !(self->plan.wants & PV_WANT_UNJUDGED))
        pv_job_remark(self->plan.job, PV_LEVEL_WARNING, "%s", first->why_skipped.message);
}

static void warn_of_looser_rules(const run *self) {
    uint64_t rows = 0, first = UINT64_MAX;
    for (size_t i = 0; i < self->worker_count; i++) {
        const pv_former *former = &self->workers[i].tools.former;
        rows += former->loosened;
        if (former->loosened && former->first_loosened < first) first = former->first_loosened;
    }
    if (!self->plan.compares_former) {
        pv_job_remark(self->plan.job, PV_LEVEL_WARNING,
                      "the new rules may allow labels that training forbade: %s lacks a column "
                      "that the old ones read, so the two cannot be compared",
                      self->plan.data_name);
    } else if (rows) {
        pv_job_remark(self->plan.job, PV_LEVEL_WARNING,
                      "on %s (the first is row %s) the new rules allow labels that training "
                      "forbade; the model never learnt to score them there, so train it again",
                      pv_show_counted(rows, "row").text, pv_show_count(first).text);
    }
}

static pv_status decide(run *self, pv_source *source, pv_fields *fields, pv_error *err) {
    pv_tile_plan *plan = &self->plan;
    const pv_decider *decider = plan->decider;
    if (decider->scores.empty_rows) plan->wants |= PV_WANT_WHOLE; // to count the rows first
    self->measures = decider->measurement && pv_program_has_expectations(plan->program);
    if (self->measures) {
        self->truth_field = pv_whole_add_measured_fields(plan->program, fields);
        plan->wants |= PV_WANT_WHOLE;
    }
    if (decider->fixed)
        plan->fixed_field = pv_outcome_add_field(fields, plan->program, decider->fixed, 0);
    if (decider->ledger) plan->id_field = pv_ledger_add_id(decider->ledger, fields);
    bool may_loosen = pv_former_may_loosen(decider);
    if (may_loosen) PV_TRY(pv_source_expect(source, fields, err));
    const pv_input *absent =
        may_loosen ? pv_former_find_absent(decider->former_rules, source, &self->arena) : NULL;
    if (absent && !decider->allow_looser)
        return pv_former_fail_absent(absent, plan->data_name, err);
    plan->former_fields = fields->count;
    plan->compares_former = may_loosen && !absent;
    if (plan->compares_former) pv_former_add_fields(decider->former_rules, fields);
    // With no scores to hold, a long tile lets the scorer find more rows that share a mask.
    if (decider->model && !plan->wants && !plan->compares_former && !plan->has_avoids &&
        plan->words > 1 && LONG_TILE_WORDS / plan->words > self->plan.tile_rows)
        self->plan.tile_rows = LONG_TILE_WORDS / plan->words;
    self->workers = PV_NEW(&self->arena, worker, self->worker_count);
    if (fields->arena.failed || self->arena.failed) return pv_fail_memory(err);
    if (decider->model) {
        PV_TRY(pv_model_check_labels(decider->model, plan->program, err));
        PV_TRY(pv_model_bind(decider->model, fields, &plan->binding, err));
    }
    PV_TRY((plan->wants & PV_WANT_WHOLE ? hold : stream)(self, source, fields, err));
    warn_of_skipped_rows(self);
    if (may_loosen) warn_of_looser_rules(self);
    // Unless it is asked for scores, a model makes none for the rows that the rules determine.
    if (!(plan->wants & PV_WANT_SCORES)) self->report->total_score = NAN;
    if (decider->scores.values && decider->scores.kind == PV_SCORES_COSTS)
        self->report->total_score = 0 - self->report->total_score;
    PV_TRY(pv_scores_check_rows(&plan->scores, self->report->rows, plan->data_name, err));
    return write_text(self, 0, err); // what `whole` added, or the heading if no row came
}

pv_status pv_decide(const pv_decider *decider, pv_source *source, pv_fields *fields,
                    const pv_sink *sink, const pv_job *job, pv_decide_report *report,
                    pv_error *err) {
    *report = (pv_decide_report){.optimal = true};
    run self = {.plan = pv_tile_plan_for(decider, sink->wants),
                .sink = sink,
                .report = report,
                .worker_count = pv_pool_size(job->pool)};
    self.plan.job = job;
    self.plan.data_name = pv_source_name(source);
    self.plan.skip_bad_rows =
        pv_source_options(source)->skip_bad_rows || sink->wants & PV_WANT_UNJUDGED;
    pv_buffer_add(&self.heading, sink->heading.data ? sink->heading.data : "", sink->heading.size);
    pv_status status = decide(&self, source, fields, err);
    for (size_t i = 0; self.workers && i < self.worker_count; i++) {
        pv_tile_tools_free(&self.workers[i].tools);
        pv_buffer_free(&self.workers[i].text);
    }
    pv_buffer_free(&self.heading);
    pv_table_free(self.table);
    pv_arena_free(&self.repair.arena);
    pv_arena_free(&self.arena);
    return status;
}

json_t *pv_decide_report_json(const pv_decide_report *report) {
    return json_pack(
        "{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:o, s:b, s:o, s:{s:f, s:f, s:f}}", //
        "rows", (json_int_t)report->rows,                                             //
        "rows_repaired", (json_int_t)report->repaired,                                //
        "rows_fallback", (json_int_t)report->fallback,                                //
        "rows_bad", (json_int_t)report->bad,                                          //
        "rows_none", (json_int_t)report->none,                                        //
        "rows_infeasible", (json_int_t)report->infeasible,                            //
        "rows_open", (json_int_t)report->open,                                        //
        "rows_against_avoid", (json_int_t)report->avoided,                            //
        "total_score", pv_json_number(report->total_score),                           //
        "optimal", report->optimal, "gap", pv_json_number(report->gap),               //
        "seconds", "read", report->read_seconds, "solve", report->solve_seconds, "write",
        report->write_seconds);
}
