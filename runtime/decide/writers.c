// The sinks that write a line for each row: its mask, or its decision.
#include <inttypes.h>
#include <stdio.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/decide/blame.h"
#include "runtime/objective/loss.h"

// Short cells are copied at this fixed size, which compiles to a few vector moves.
enum { CELL_COPY = 32, FIRST_OUTCOME = PV_INFEASIBLE };

// Past this many labels, a line that lists them all is so long that lines are written a tile at a
// time, not a chunk at a time, to keep memory small.
enum { MANY_LABELS = 32 };

typedef struct writer {
    const pv_program *program;
    const pv_prediction_columns *columns;
    size_t labels, words;
    size_t first_kept; // field
    pv_text *cells;    // each outcome's, quoted, with room to read CELL_COPY bytes
    size_t longest_cell;
    double *probabilities; // a row for each worker
    pv_blame *blames;      // one for each worker
    pv_arena arena;
} writer;

static writer writer_for(const pv_rules *rules) {
    size_t labels = pv_label_count(pv_rules_program(rules));
    return (writer){pv_rules_program(rules), .labels = labels, .words = pv_mask_words(labels)};
}

// ---- Masks

static pv_status add_mask_lines(void *context, size_t worker, const pv_decisions *tile,
                                pv_error *err) {
    (void)worker, (void)err;
    writer *self = context;
    pv_buffer *out = tile->text;
    pv_row_counter counter = pv_row_counter_at(tile->table->first_row + tile->first);
    for (size_t row = 0; row < tile->count; row++) {
        pv_row_counter_step(&counter);
        pv_buffer_add(out, counter.text, counter.size);
        size_t start = out->size, listed = 0;
        PV_EACH_LABEL (label, tile->masks + row * self->words, self->words) {
            pv_text name = self->program->label.values[label];
            if (listed++) pv_buffer_add(out, "|", 1);
            pv_buffer_add(out, name.data, name.size);
        }
        pv_csv_close_cell(out, start);
        pv_buffer_add(out, "\n", 1);
    }
    return PV_OK;
}

static pv_status add_bools(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    (void)worker;
    writer *self = context;
    pv_buffer *out = tile->text;
    char *bools = pv_buffer_room(out, tile->count * self->labels);
    if (!bools) return pv_fail_memory(err);
    for (size_t row = 0; row < tile->count; row++)
        for (size_t label = 0; label < self->labels; label++)
            *bools++ = (char)pv_mask_has(tile->masks + row * self->words, label);
    out->size += tile->count * self->labels;
    return PV_OK;
}

// Of a fixed size, so that the row count can be filled in at the end.
typedef struct npy_header {
    char bytes[128];
} npy_header;

static npy_header make_npy_header(uint64_t rows, size_t labels) {
    static const char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, 118, 0};
    npy_header header;
    char *text = mempcpy(header.bytes, start, sizeof start);
    char *end = header.bytes + sizeof header.bytes - 1;
    text += sprintf(text, "{'descr': '|b1', 'fortran_order': False, 'shape': (%" PRIu64 ", %zu), }",
                    rows, labels);
    memset(text, ' ', (size_t)(end - text));
    *end = '\n';
    return header;
}

pv_status pv_masks_write(const pv_rules *rules, pv_source *source, pv_listing listing,
                         const pv_job *job, pv_decide_report *report, pv_error *err) {
    writer self = writer_for(rules);
    npy_header header = make_npy_header(0, self.labels);
    pv_sink sink = {self.labels > MANY_LABELS ? PV_WANT_IN_ORDER : 0,
                    listing.npy ? add_bools : add_mask_lines, .context = &self, .listing = listing,
                    .heading = listing.npy ? (pv_text){header.bytes, sizeof header.bytes}
                                           : pv_text_of("row,allowed\n")};
    if (!listing.output) sink = (pv_sink){0};
    pv_fields fields = pv_decide_fields(self.program);
    pv_status status =
        pv_decide(&(pv_decider){.rules = rules}, source, &fields, &sink, job, report, err);
    pv_fields_free(&fields);
    if (status != PV_OK || !listing.npy) return status;
    header = make_npy_header(report->rows, self.labels);
    return pv_output_patch(listing.output, 0, header.bytes, sizeof header.bytes, err);
}

json_t *pv_masks_report_json(const pv_rules *rules, const pv_decide_report *report) {
    const pv_program *program = pv_rules_program(rules);
    json_t *out = pv_json_set(json_object(), "rows", pv_json_count(report->rows));
    out = pv_json_set(out, "rows_bad", pv_json_count(report->bad));
    out = pv_json_set(out, "rows_fallback", pv_json_count(report->fallback));
    out = pv_json_set(out, "rows_none", pv_json_count(report->none));
    out = pv_json_set(out, "labels", pv_json_texts(program->label.values, pv_label_count(program)));
    return pv_json_set(out, "engine", json_string(pv_rules_engine(rules)));
}

// ---- Predictions

static pv_text cell_of(const writer *self, int32_t outcome) {
    return self->cells[outcome - FIRST_OUTCOME];
}

static void quote_outcomes(writer *self) {
    pv_buffer cell = {0};
    self->cells = PV_NEW(&self->arena, pv_text, self->labels - FIRST_OUTCOME);
    for (int32_t outcome = FIRST_OUTCOME; self->cells && outcome < (int32_t)self->labels;
         outcome++) {
        pv_buffer_clear(&cell);
        pv_csv_cell(&cell, pv_outcome_text(self->program, outcome));
        char *copy = PV_NEW(&self->arena, char, cell.size + CELL_COPY);
        if (copy) memcpy(copy, pv_buffer_string(&cell), cell.size);
        self->cells[outcome - FIRST_OUTCOME] = (pv_text){copy, cell.size};
        if (cell.size > self->longest_cell) self->longest_cell = cell.size;
    }
    self->arena.failed |= cell.failed;
    pv_buffer_free(&cell);
}

static void add_heading(const writer *self, pv_buffer *out) {
    pv_buffer_puts(out, "row,prediction");
    for (size_t label = 0; self->columns->probabilities && label < self->labels; label++) {
        pv_text name = self->program->label.values[label];
        pv_buffer_puts(out, ",");
        size_t start = out->size;
        pv_buffer_puts(out, "p_");
        pv_buffer_add(out, name.data, name.size);
        pv_csv_close_cell(out, start);
    }
    if (self->columns->why) pv_buffer_puts(out, ",status,preferred,rules");
    for (size_t i = 0; i < self->columns->keep_count; i++) {
        pv_buffer_puts(out, ",");
        pv_csv_inert_cell(out, pv_text_of(self->columns->keep[i]));
    }
    pv_buffer_puts(out, "\n");
}

static pv_status add_plain_lines(void *context, size_t worker, const pv_decisions *tile,
                                 pv_error *err) {
    (void)worker;
    const writer *self = context;
    pv_buffer *out = tile->text;
    pv_row_counter counter = pv_row_counter_at(tile->table->first_row + tile->first);
    char *at = pv_buffer_room(out, tile->count * (sizeof counter.text + CELL_COPY + 1));
    if (!at) return pv_fail_memory(err);
    for (size_t row = 0; row < tile->count; row++) {
        pv_text cell = cell_of(self, tile->labels[row]);
        pv_row_counter_step(&counter);
        memcpy(at, counter.text, sizeof counter.text);
        memcpy(at + counter.size, cell.data, CELL_COPY);
        at += counter.size + cell.size;
        *at++ = '\n';
    }
    out->size = (size_t)(at - out->data);
    return PV_OK;
}

static void add_probabilities(const writer *self, size_t worker, const pv_decisions *tile,
                              size_t row, pv_buffer *out) {
    double *probabilities = self->probabilities + worker * self->labels;
    pv_choose_probabilities(tile->scores + row * self->labels, tile->masks + row * self->words,
                            self->labels, probabilities);
    for (size_t label = 0; label < self->labels; label++) {
        pv_buffer_add(out, ",", 1);
        if (!tile->bad[row]) pv_csv_probability(out, probabilities[label]);
    }
}

static void add_why(const writer *self, const pv_blame *blame, const pv_decisions *tile, size_t row,
                    pv_buffer *out) {
    pv_text preferred = cell_of(self, tile->preferred[row]);
    pv_buffer_printf(out, ",%s,", pv_outcome_status(self->program, tile->labels[row]));
    pv_buffer_add(out, preferred.data, preferred.size);
    pv_buffer_add(out, ",", 1);
    size_t start = out->size;
    PV_EACH_LABEL (rule, pv_blame_row(blame, row), blame->words) {
        if (out->size > start) pv_buffer_add(out, "|", 1);
        pv_buffer_puts(out, self->program->rules[rule].name);
    }
    pv_csv_close_cell(out, start);
}

static void add_kept(const writer *self, const pv_decisions *tile, size_t row, pv_buffer *out) {
    for (size_t i = 0; i < self->columns->keep_count; i++) {
        const pv_column *column = &tile->table->columns[self->first_kept + i];
        int32_t code = pv_column_codes(column)[tile->first + row];
        pv_buffer_add(out, ",", 1);
        if (code >= 0) pv_csv_inert_cell(out, pv_column_entry(column, code));
    }
}

static pv_status add_lines(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    const writer *self = context;
    pv_buffer *out = tile->text;
    pv_blame *blame = &self->blames[worker];
    if (self->columns->why) PV_TRY(pv_blame_for_any_label(blame, self->program, tile, err));
    pv_row_counter counter = pv_row_counter_at(tile->table->first_row + tile->first);
    for (size_t row = 0; row < tile->count; row++) {
        pv_text cell = cell_of(self, tile->labels[row]);
        pv_row_counter_step(&counter);
        pv_buffer_add(out, counter.text, counter.size);
        pv_buffer_add(out, cell.data, cell.size);
        if (self->columns->probabilities) add_probabilities(self, worker, tile, row, out);
        if (self->columns->why) add_why(self, blame, tile, row, out);
        add_kept(self, tile, row, out);
        pv_buffer_add(out, "\n", 1);
    }
    return PV_OK;
}

pv_status pv_predictions_write(const pv_decider *decider, pv_source *source,
                               const pv_prediction_columns *columns, pv_listing listing,
                               const pv_job *job, pv_decide_report *report, pv_error *err) {
    size_t workers = pv_pool_size(job->pool);
    writer self = writer_for(decider->rules);
    pv_fields fields = pv_decide_fields(self.program);
    pv_buffer heading = {0};
    self.columns = columns;
    self.first_kept = fields.count;
    for (size_t i = 0; i < columns->keep_count; i++) {
        pv_input kept = pv_input_plain(columns->keep[i], PV_INPUT_TEXT);
        kept.flags |= PV_INPUT_EXACT;
        pv_fields_add(&fields, &kept, 0);
    }
    quote_outcomes(&self);
    add_heading(&self, &heading);
    self.probabilities = PV_NEW(&self.arena, double, workers *self.labels);
    self.blames = PV_NEW(&self.arena, pv_blame, workers);

    bool plain = !columns->probabilities && !columns->why && !columns->keep_count &&
                 self.longest_cell <= CELL_COPY;
    pv_sink sink = {.context = &self, .listing = listing, .heading = {heading.data, heading.size}};
    if (listing.output) sink.work = plain ? add_plain_lines : add_lines;
    if (columns->probabilities || columns->total_score) sink.wants |= PV_WANT_SCORES;
    if (columns->probabilities && self.labels > MANY_LABELS) sink.wants |= PV_WANT_IN_ORDER;
    if (columns->why) sink.wants |= PV_WANT_PREFERRED | PV_WANT_MOVES;
    pv_status status = self.arena.failed || heading.failed
                           ? pv_fail_memory(err)
                           : pv_decide(decider, source, &fields, &sink, job, report, err);
    for (size_t i = 0; self.blames && i < workers; i++) pv_blame_free(&self.blames[i]);
    pv_buffer_free(&heading);
    pv_arena_free(&self.arena);
    pv_fields_free(&fields);
    return status;
}
