// The sink that gathers decisions into a result's arrays and columns.
#include "runtime/api/call.h"
#include "runtime/base/memory.h"

typedef struct gatherer {
    const pv_program *program;
    const pv_prediction_columns *asked;
    pv_details *details; // NULL where only masks are made
    pv_result *all;
    pv_result **parts; // for each worker, what it has not yet committed
} gatherer;

static void add_probabilities(const gatherer *self, const pv_decisions *tile, pv_buffer *out) {
    size_t width = pv_truth_count(self->program), size = tile->count * width * sizeof(double);
    double *rows = (void *)pv_buffer_room(out, size);
    if (!rows) return;
    for (size_t row = 0; row < tile->count; row++)
        pv_decide_probabilities(self->program, tile, row, rows + row * width);
    out->size += size;
}

// Until the end, a text column's `offsets` hold each cell's size.
static pv_status add_details(const gatherer *self, size_t worker, const pv_decisions *tile,
                             pv_error *err) {
    pv_result *part = self->parts[worker];
    PV_TRY(pv_details_load(self->details, worker, tile, err));
    for (size_t row = 0; row < tile->count; row++) {
        const pv_detail_cell *cell;
        PV_TRY(pv_details_of_row(self->details, worker, tile, row, &cell, err));
        for (pv_named_column *to = part->columns; to < part->columns + part->column_count;
             to++, cell++) {
            if (to->column.storage == PV_FLOAT64) {
                pv_buffer_add(&to->values, &cell->number, sizeof cell->number);
                continue;
            }
            if (cell->text.size) pv_buffer_add(&to->values, cell->text.data, cell->text.size);
            pv_buffer_add(&to->offsets, &(int64_t){(int64_t)cell->text.size}, sizeof(int64_t));
        }
    }
    return PV_OK;
}

static pv_status gather(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    const gatherer *self = context;
    pv_result *part = self->parts[worker];
    size_t size = tile->count * sizeof(int32_t);
    if (!tile->labels || self->asked->why)
        pv_buffer_add(&part->masks, tile->masks,
                      size * pv_mask_words(pv_label_count(self->program)));
    if (!tile->labels) return PV_OK;
    pv_buffer_add(&part->labels, tile->labels, size);
    if (self->asked->why && tile->preferred) pv_buffer_add(&part->preferred, tile->preferred, size);
    if (self->asked->probabilities) add_probabilities(self, tile, &part->probabilities);
    return part->column_count ? add_details(self, worker, tile, err) : PV_OK;
}

static bool move(pv_buffer *from, pv_buffer *to) {
    if (from->size) pv_buffer_add(to, from->data, from->size);
    bool moved = !from->failed && !to->failed;
    pv_buffer_clear(from);
    return moved;
}

static pv_status commit(void *context, size_t worker, pv_error *err) {
    const gatherer *self = context;
    pv_result *part = self->parts[worker], *all = self->all;
    bool moved = move(&part->masks, &all->masks) && move(&part->labels, &all->labels) &&
                 move(&part->preferred, &all->preferred) &&
                 move(&part->probabilities, &all->probabilities);
    for (size_t i = 0; moved && i < all->column_count; i++)
        moved = move(&part->columns[i].values, &all->columns[i].values) &&
                move(&part->columns[i].offsets, &all->columns[i].offsets);
    return moved ? PV_OK : pv_fail_memory(err);
}

static bool add_columns(const gatherer *self, pv_result *result) {
    size_t count = 0;
    const pv_detail *details = self->details ? pv_details_columns(self->details, &count) : NULL;
    if (!count) return true;
    if (!(result->columns = PV_NEW(&result->arena, pv_named_column, count))) return false;
    result->column_count = count;
    for (size_t i = 0; i < count; i++) {
        result->columns[i].name = pv_arena_string(&result->arena, details[i].name);
        result->columns[i].column.storage =
            details[i].type == PV_DETAIL_NUMBER ? PV_FLOAT64 : PV_LARGE_UTF8;
    }
    return !result->arena.failed;
}

static bool finish_column(pv_named_column *own, size_t rows) {
    bool is_text = own->column.storage != PV_FLOAT64;
    if (is_text) pv_buffer_add(&own->offsets, &(int64_t){0}, sizeof(int64_t));
    if (own->offsets.failed || !pv_buffer_room(&own->values, 0)) return false;
    int64_t *offsets = (void *)own->offsets.data, start = 0;
    for (size_t row = 0; is_text && row <= rows; row++) {
        int64_t size = offsets[row];
        offsets[row] = start;
        start += size;
    }
    own->column =
        (pv_column){own->column.storage, 1, rows, .values = own->values.data, .offsets = offsets};
    return true;
}

static pv_status run(gatherer *self, const pv_decider *decider, pv_call *call, pv_fields *fields,
                     pv_decide_report *report, pv_error *err) {
    size_t workers = pv_pool_size(call->job.pool);
    pv_sink sink = {.work = gather, .commit = commit, .context = self};
    if (pv_decider_gives_labels(decider)) {
        PV_TRY(pv_details_new(decider, self->asked, workers, fields, &self->details, err));
        sink.wants = pv_details_wants(self->details);
    }
    if (!self->parts || !add_columns(self, self->all)) return pv_fail_memory(err);
    for (size_t i = 0; i < workers; i++)
        if (!(self->parts[i] = pv_alloc(1, sizeof(pv_result))) ||
            !add_columns(self, self->parts[i]))
            return pv_fail_memory(err);
    PV_TRY(pv_decide(decider, call->source, fields, &sink, &call->job, report, err));
    for (size_t i = 0; i < self->all->column_count; i++)
        if (!finish_column(&self->all->columns[i], report->rows)) return pv_fail_memory(err);
    if (self->details && self->asked->probabilities)
        self->all->probability_count = pv_truth_count(self->program);
    return PV_OK;
}

pv_status pv_call_gather(pv_call *call, const pv_decider *decider, pv_decide_report *report,
                         pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    size_t workers = pv_pool_size(call->job.pool);
    pv_fields fields = pv_decide_fields(program);
    pv_prediction_columns columns = pv_call_columns(call);
    gatherer self = {program, &columns, .all = call->result,
                     .parts = PV_NEW(&fields.arena, pv_result *, workers)};
    pv_status status = run(&self, decider, call, &fields, report, err);
    for (size_t i = 0; self.parts && i < workers; i++) pv_result_free(self.parts[i]);
    pv_details_free(self.details);
    pv_fields_free(&fields);
    return status;
}
