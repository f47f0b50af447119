// Runs a scan on threads. Each worker takes a piece, parses it, learns from the piece before where
// its rows begin, works on it, and commits it in turn. Failures, too, wait for their turn, so the
// one reported is the first in the file.
#include "runtime/data/scan/scan.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/data/limits.h"

enum { USUAL_ROWS = 4096, MOST_WARNINGS = 5 };

typedef struct scanner {
    pv_source *source;
    pv_read_plan plan;
    const pv_scan *scan;
    const pv_job *job;
    size_t rows_wanted;

    pthread_mutex_t taking;
    size_t taken;
    bool drained;

    pthread_mutex_t lock;
    pthread_cond_t moved;
    atomic_size_t numbered, committed; // pieces that have had each turn
    atomic_size_t sleepers;
    atomic_bool failed;
    uint64_t rows, lines; // of the numbered pieces

    // Touched only by the piece whose turn it is to commit.
    size_t warnings, empty_rows;
    pv_unseen *unseen; // by field
    pv_status status;
    pv_error *err;
} scanner;

// A turn usually comes within microseconds, sooner than a sleeping thread could wake.
static void await_turn(scanner *self, atomic_size_t *turn, size_t number) {
    enum { TRIES = 200 };
    for (int i = 0; i < TRIES; i++) {
        if (*turn == number) return;
        sched_yield();
    }
    pthread_mutex_lock(&self->lock);
    self->sleepers++;
    while (*turn != number) pthread_cond_wait(&self->moved, &self->lock);
    self->sleepers--;
    pthread_mutex_unlock(&self->lock);
}

static void end_turn(scanner *self, atomic_size_t *turn) {
    ++*turn;
    if (!self->sleepers) return;
    pthread_mutex_lock(&self->lock);
    pthread_cond_broadcast(&self->moved);
    pthread_mutex_unlock(&self->lock);
}

pv_status pv_chunk_report(const pv_chunk *chunk, const pv_source *source, const pv_problem *problem,
                          pv_error *err) {
    pv_status status = problem->status == PV_OK ? PV_ERROR_DATA : problem->status;
    uint64_t row = chunk->table.first_row + problem->row + 1;
    if (!source->stream && !source->sheet)
        return pv_fail(err, status, "%s: row %" PRIu64 "%s", source->name, row, problem->text);
    uint64_t line = chunk->first_line + pv_piece_lines_before(&chunk->piece, problem->row) + 1;
    pv_problem advice = {0},
               *offer = pv_source_is_tabular(source) ? pv_offer(source, &advice) : NULL;
    size_t notes = chunk->piece.notes_from;
    if (problem->row >= notes && chunk->table.first_row + notes)
        pv_problem_say(offer, "; if notes follow the table, give --last-data-line %" PRIu64,
                       chunk->first_line + pv_piece_lines_before(&chunk->piece, notes));
    else if (row == 1 && problem->is_wordy)
        pv_problem_say(offer,
                       "; if the line is more of the header, give --first-data-line %" PRIu64,
                       line + 1);
    if (!source->sheet)
        return pv_fail(err, status, "%s: row %" PRIu64 " (line %" PRIu64 ")%s%s", source->name, row,
                       line, problem->text, advice.text);
    return pv_fail(err, status, "%s: row %" PRIu64 " (sheet `%s`, %s %s)%s%s", source->name, row,
                   pv_show_text(pv_text_of(source->sheet)).text, problem->column ? "cell" : "line",
                   pv_show_cell(line, problem->column).text, problem->text, advice.text);
}

static pv_status prepare_chunk(scanner *self, pv_chunk *chunk, pv_error *err) {
    const pv_read_plan *plan = &self->plan;
    if (chunk->readings) return PV_OK;
    chunk->table.columns = pv_alloc(plan->count, sizeof(pv_column));
    if (!chunk->table.columns || !(chunk->readings = pv_alloc(plan->count, sizeof(pv_reading))))
        return pv_fail_memory(err);
    chunk->table.column_count = plan->count;
    for (size_t i = 0; i < plan->count; i++) {
        chunk->readings[i] = (pv_reading){.source = self->source,
                                          .field = &plan->fields[i],
                                          .input = &plan->fields[i].wanted.input,
                                          .flags = plan->fields[i].wanted.flags,
                                          .piece = &chunk->piece,
                                          .column = &chunk->table.columns[i]};
    }
    return PV_OK;
}

static pv_status parse(scanner *self, pv_chunk *chunk, pv_error *err) {
    pv_piece *piece = &chunk->piece;
    PV_TRY(prepare_chunk(self, chunk, err));
    PV_TRY(pv_source_split(self->source, piece, err));
    for (size_t i = 0; i < self->plan.count; i++)
        PV_TRY(pv_reading_run(&chunk->readings[i], &self->plan, err));
    chunk->table.rows = piece->rows;
    chunk->table.bad = piece->bad;
    chunk->table.bad_count = piece->bad_count;
    return PV_OK;
}

static void number_rows(scanner *self, pv_chunk *chunk, size_t number, bool parsed) {
    await_turn(self, &self->numbered, number);
    chunk->table.first_row = self->rows;
    chunk->first_line = self->lines;
    for (size_t i = 0; parsed && i < self->plan.count; i++)
        pv_reading_compare_styles(&chunk->readings[i], &self->plan, i, self->rows);
    self->rows += chunk->piece.rows;
    self->lines += chunk->piece.lines;
    end_turn(self, &self->numbered);
}

static pv_status check_problems(const scanner *self, const pv_chunk *chunk, pv_error *err) {
    const pv_piece *piece = &chunk->piece;
    const pv_source *source = self->source;
    const pv_problem *first = piece->fault.status != PV_OK ? &piece->fault : NULL;
    if (piece->problem_count && !source->options.skip_bad_rows &&
        (!first || piece->problems[0].row < first->row))
        first = &piece->problems[0];
    if (first) return pv_chunk_report(chunk, source, first, err);
    if (source->options.lookup && chunk->table.first_row + piece->rows > PV_MOST_LOOKUP_ROWS)
        return pv_fail(err, PV_ERROR_LIMIT, "%s: the table has more rows than the limit of %s",
                       source->name, pv_show_count(PV_MOST_LOOKUP_ROWS).text);
    return PV_OK;
}

// Refuses new values that are far commoner than a model's training makes plausible. Until the last
// row is read, only those in over half the rows are sure to be.
static pv_status check_unseen(const scanner *self, uint64_t rows, bool last, pv_error *err) {
    for (size_t i = 0; i < self->plan.count; i++) {
        const pv_field *field = &self->plan.fields[i].wanted;
        const pv_unseen *unseen = &self->unseen[i];
        double plausible = (double)rows * fmax(field->most_new, last ? 0 : 0.5);
        if (field->most_new == 0 || (double)unseen->count <= plausible + 4 * sqrt(plausible) + 2)
            continue;
        return pv_fail(
            err, PV_ERROR_DATA,
            "%s: column `%s`: %s of %s hold values that training never saw, such as `%s`. Spell "
            "them as in training, or train again; --unseen missing takes them as missing",
            self->source->name, pv_show_text(pv_text_of(field->input.header)).text,
            pv_show_count(unseen->count).text, pv_show_counted(rows, "row").text,
            unseen->first.text);
    }
    return PV_OK;
}

static pv_status commit(scanner *self, size_t worker, pv_chunk *chunk, double done, pv_error *err) {
    const pv_piece *piece = &chunk->piece;
    for (size_t i = 0; i < piece->problem_count && self->warnings < MOST_WARNINGS;
         i++, self->warnings++) {
        pv_chunk_report(chunk, self->source, &piece->problems[i], err);
        pv_job_remark(self->job, PV_LEVEL_WARNING, "%s", err->message);
    }
    self->empty_rows += piece->empty_rows;
    for (size_t i = 0; i < piece->gaps.size / sizeof(size_t); i++) {
        size_t *gap = PV_PUSH(&self->source->arena, self->source->gaps, self->source->gap_count);
        if (gap) *gap = chunk->table.first_row + ((const size_t *)piece->gaps.data)[i];
    }
    if (piece->gaps.failed || self->source->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < self->plan.count; i++) {
        pv_unseen *own = &chunk->readings[i].unseen;
        if (own->count && !self->unseen[i].count) self->unseen[i].first = own->first;
        self->unseen[i].count += own->count;
        own->count = 0;
    }
    PV_TRY(check_unseen(self, chunk->table.first_row + piece->rows, false, err));
    if (piece->rows && self->scan->commit)
        PV_TRY(self->scan->commit(self->scan->context, worker, &chunk->table, err));
    return pv_job_progress(self->job, err, "reading", done, "%s",
                           pv_show_counted(chunk->table.first_row + piece->rows, "row").text);
}

static void place_failure(const scanner *self, const pv_chunk *chunk, bool in_taking,
                          pv_error *err) {
    if (err->status == PV_ERROR_MEMORY) return;
    if (in_taking && self->source->stream && err->status != PV_ERROR_IO)
        pv_error_prefix(err, "line %" PRIu64 ": ",
                        chunk->first_line + pv_count_lines(pv_run_text(&chunk->piece.run)) + 1);
    pv_error_prefix(err, "%s: ", self->source->name);
}

// Returns whether there was a piece.
static bool run_piece(scanner *self, size_t worker, pv_chunk *chunk) {
    pv_piece *piece = &chunk->piece;
    pv_error err;
    pthread_mutex_lock(&self->taking);
    piece->rows = piece->lines = 0;
    piece->ended = self->drained || self->failed;
    pv_status taken =
        piece->ended ? PV_OK
                     : self->source->format->take(self->source, self->rows_wanted, piece, &err);
    bool found = taken != PV_OK || !piece->ended;
    size_t number = found ? self->taken++ : 0;
    double done = self->source->done;
    self->drained = taken != PV_OK || piece->ended;
    pthread_mutex_unlock(&self->taking);
    if (!found) return false;

    pv_status status = taken == PV_OK ? parse(self, chunk, &err) : taken;
    number_rows(self, chunk, number, status == PV_OK);
    if (status != PV_OK)
        place_failure(self, chunk, taken != PV_OK, &err);
    else
        status = check_problems(self, chunk, &err);
    if (status == PV_OK && piece->rows && self->scan->work && !self->failed)
        status = self->scan->work(self->scan->context, worker, &chunk->table, &err);

    await_turn(self, &self->committed, number);
    if (status == PV_OK && !self->failed) status = commit(self, worker, chunk, done, &err);
    if (status != PV_OK && !self->failed) {
        self->status = status;
        *self->err = err;
        self->failed = true;
    }
    end_turn(self, &self->committed);
    return true;
}

static void run_worker(void *context, size_t task, size_t worker) {
    (void)task;
    scanner *self = context;
    pv_chunk chunk = {0};
    while (run_piece(self, worker, &chunk)) continue;
    for (size_t i = 0; i < chunk.table.column_count; i++) pv_reading_free(&chunk.readings[i]);
    free(chunk.readings);
    free(chunk.table.columns);
    pv_piece_free(&chunk.piece);
}

static size_t rows_wanted(const pv_source *source, const pv_read_plan *plan) {
    // Wide rows in memory are mostly borrowed, and in longer chunks more of them share a mask.
    size_t most_cells = source->in_memory ? 1 << 21 : 1 << 18;
    size_t cells = 1;
    for (size_t i = 0; i < plan->count; i++) {
        const pv_input *input = &plan->fields[i].wanted.input;
        if (plan->fields[i].column_count) cells += pv_input_is_vector(input) ? input->width : 1;
    }
    return USUAL_ROWS * cells <= most_cells ? USUAL_ROWS : most_cells / cells + 1;
}

// Whatever was assumed about the file is said, so that a wrong assumption does not go unseen.
static void remark_on_reading(const scanner *self) {
    const pv_source *source = self->source;
    const pv_read_options *options = &source->options;
    // These are no errors, since another file of the same call may need them.
    if (!source->in_memory && !options->bare && !pv_source_is_tabular(source)) {
        if (options->columns)
            pv_job_remark(self->job, PV_LEVEL_WARNING,
                          "%s names its own columns, so --columns neither renames nor selects any",
                          source->name);
        if (options->delimiter)
            pv_job_remark(self->job, PV_LEVEL_WARNING,
                          "%s is not a CSV or TSV file, so --delimiter does not apply to it",
                          source->name);
    }
    if (source->title_lines)
        pv_job_remark(self->job, PV_LEVEL_NOTE, "%s: passed over %s above the table", source->name,
                      pv_show_counted(source->title_lines, "line").text);
    if (self->empty_rows)
        pv_job_remark(self->job, PV_LEVEL_NOTE, "%s: passed over %s", source->name,
                      pv_show_counted(self->empty_rows, "empty row").text);
}

static pv_status run(scanner *self, const pv_fields *fields, pv_error *err) {
    pv_source *source = self->source;
    PV_TRY(pv_read_plan_make(&self->plan, source, fields, err));
    if (!(self->unseen = pv_alloc(self->plan.count, sizeof *self->unseen)))
        return pv_fail_memory(err);
    self->rows_wanted = rows_wanted(self->source, &self->plan);
    self->lines = source->lines_before_rows;
    pv_pool_run(self->job->pool, pv_pool_size(self->job->pool), run_worker, self);
    PV_TRY(self->status);
    PV_TRY(check_unseen(self, self->rows, true, err));
    remark_on_reading(self);
    return source->format->finish ? source->format->finish(source, fields, self->job, err) : PV_OK;
}

pv_status pv_source_scan(pv_source *source, const pv_fields *fields, const pv_scan *scan,
                         const pv_job *job, pv_error *err) {
    scanner self = {.source = source,
                    .scan = scan,
                    .job = job ? job : &(const pv_job){0},
                    .taking = PTHREAD_MUTEX_INITIALIZER,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .moved = PTHREAD_COND_INITIALIZER,
                    .err = err};
    pv_status status = run(&self, fields, err);
    pv_read_plan_free(&self.plan);
    free(self.unseen);
    pthread_mutex_destroy(&self.taking);
    pthread_mutex_destroy(&self.lock);
    pthread_cond_destroy(&self.moved);
    return status;
}
