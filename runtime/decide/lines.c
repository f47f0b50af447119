#include "runtime/decide/lines.h"

#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

// Short cells are copied at this fixed size, which compiles to a few vector moves.
enum { CELL_COPY = 32, FIRST_OUTCOME = PV_OPEN };

struct pv_lines {
    const pv_program *program;
    bool json;
    pv_details *details;
    const pv_detail *columns;
    size_t column_count, probability_count;
    pv_text *outcomes; // each one's cell, with room to read CELL_COPY bytes
    size_t longest_outcome;
    pv_text *leads;        // what comes before each probability and detail
    pv_buffer heading;     // empty for JSON
    double *probabilities; // a row for each worker
    pv_arena arena;
};

static pv_text cell_of(const pv_lines *self, int32_t outcome) {
    return self->outcomes[outcome - FIRST_OUTCOME];
}

static void add_cell(const pv_lines *self, pv_detail_type type, pv_text text, pv_buffer *out) {
    if (type == PV_DETAIL_NUMBER && text.data)
        pv_buffer_add(out, text.data, text.size);
    else if (self->json)
        pv_json_quote(text, out);
    else if (text.data)
        (type == PV_DETAIL_TEXT ? pv_csv_inert_cell : pv_csv_cell)(out, text);
}

static void quote_outcomes(pv_lines *self, pv_buffer *cell) {
    int32_t labels = (int32_t)pv_label_count(self->program);
    self->outcomes = PV_NEW(&self->arena, pv_text, (size_t)(labels - FIRST_OUTCOME));
    for (int32_t outcome = FIRST_OUTCOME; self->outcomes && outcome < labels; outcome++) {
        pv_buffer_clear(cell);
        add_cell(self, PV_DETAIL_WORD, pv_outcome_text(self->program, outcome), cell);
        char *copy = PV_NEW(&self->arena, char, cell->size + CELL_COPY);
        if (copy) memcpy(copy, pv_buffer_string(cell), cell->size);
        self->outcomes[outcome - FIRST_OUTCOME] = (pv_text){copy, cell->size};
        if (cell->size > self->longest_outcome) self->longest_outcome = cell->size;
    }
}

// CSV names a column once, in the heading, and JSON on every line.
static pv_text lead_for(pv_lines *self, pv_text name, pv_buffer *lead) {
    pv_buffer *out = self->json ? lead : &self->heading;
    pv_buffer_clear(lead);
    pv_buffer_puts(out, ",");
    add_cell(self, PV_DETAIL_TEXT, name, out);
    pv_buffer_puts(lead, self->json ? ":" : ",");
    return pv_arena_text(&self->arena, pv_buffer_view(lead));
}

static void name_columns(pv_lines *self, pv_buffer scratch[2]) {
    pv_text *next = self->leads =
        PV_NEW(&self->arena, pv_text, self->probability_count + self->column_count);
    if (!self->json) pv_buffer_puts(&self->heading, "row,prediction");
    for (size_t i = 0; next && i < self->probability_count; i++) {
        pv_text value = pv_truth(self->program)->values[i];
        pv_buffer_clear(&scratch[1]);
        pv_buffer_puts(&scratch[1], "p_");
        pv_buffer_add(&scratch[1], value.data, value.size);
        *next++ = lead_for(self, pv_buffer_view(&scratch[1]), scratch);
    }
    for (size_t i = 0; next && i < self->column_count; i++)
        *next++ = lead_for(self, pv_text_of(self->columns[i].name), scratch);
    if (!self->json) pv_buffer_puts(&self->heading, "\n");
}

static pv_status add_plain_lines(void *context, size_t worker, const pv_decisions *tile,
                                 pv_error *err) {
    (void)worker;
    const pv_lines *self = context;
    pv_buffer *out = tile->text;
    // Only the tens are counted, since a counter that has just changed is slow to copy.
    uint64_t first = tile->table->first_row + tile->first + 1;
    pv_row_counter tens = pv_row_counter_at(first / 10);
    size_t tens_size = first < 10 ? 0 : tens.size - 1, units = first % 10;
    char *at = pv_buffer_room(out, tile->count * (sizeof tens.text + CELL_COPY + 1));
    if (!at) return pv_fail_memory(err);
    const pv_text *cells = self->outcomes - FIRST_OUTCOME;
    for (const int32_t *label = tile->labels, *end = label + tile->count; label < end; label++) {
        pv_text cell = cells[*label];
        memcpy(at, tens.text, sizeof tens.text);
        at += tens_size;
        *at++ = (char)('0' + units);
        *at++ = ',';
        memcpy(at, cell.data, CELL_COPY);
        at += cell.size;
        *at++ = '\n';
        if (++units < 10) continue;
        units = 0;
        pv_row_counter_step(&tens);
        tens_size = tens.size - 1;
    }
    out->size = (size_t)(at - out->data);
    return PV_OK;
}

static void add_probabilities(const pv_lines *self, size_t worker, const pv_decisions *tile,
                              size_t row) {
    double *probabilities = self->probabilities + worker * self->probability_count;
    pv_decide_probabilities(self->program, tile, row, probabilities);
    for (size_t i = 0; i < self->probability_count; i++) {
        pv_buffer_add(tile->text, self->leads[i].data, self->leads[i].size);
        if (tile->bad[row])
            add_cell(self, PV_DETAIL_NUMBER, (pv_text){0}, tile->text);
        else
            pv_csv_probability(tile->text, probabilities[i]);
    }
}

static pv_status add_lines(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    const pv_lines *self = context;
    const pv_text *leads = self->leads + self->probability_count;
    pv_buffer *out = tile->text;
    PV_TRY(pv_details_load(self->details, worker, tile, err));
    pv_row_counter counter = pv_row_counter_at(tile->table->first_row + tile->first);
    for (size_t row = 0; row < tile->count; row++) {
        pv_text outcome = cell_of(self, tile->labels[row]);
        const pv_detail_cell *cells;
        PV_TRY(pv_details_of_row(self->details, worker, tile, row, &cells, err));
        pv_row_counter_step(&counter);
        if (self->json) pv_buffer_puts(out, "{\"row\":");
        pv_buffer_add(out, counter.text, counter.size);
        if (self->json) pv_buffer_puts(out, "\"prediction\":");
        pv_buffer_add(out, outcome.data, outcome.size);
        if (self->probability_count) add_probabilities(self, worker, tile, row);
        for (size_t i = 0; i < self->column_count; i++) {
            pv_buffer_add(out, leads[i].data, leads[i].size);
            add_cell(self, self->columns[i].type, cells[i].text, out);
        }
        pv_buffer_puts(out, self->json ? "}\n" : "\n");
    }
    return out->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status set_up(pv_lines *self, size_t workers, pv_error *err) {
    pv_buffer scratch[2] = {{0}};
    self->columns = pv_details_columns(self->details, &self->column_count);
    self->probabilities = PV_NEW(&self->arena, double, workers * self->probability_count);
    quote_outcomes(self, scratch);
    name_columns(self, scratch);
    bool failed =
        self->arena.failed || self->heading.failed || scratch[0].failed || scratch[1].failed;
    pv_buffer_free(&scratch[0]);
    pv_buffer_free(&scratch[1]);
    return failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_lines_new(const pv_decider *decider, const pv_prediction_columns *columns, bool json,
                       size_t workers, pv_fields *fields, pv_lines **out, pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    pv_lines *self = pv_alloc(1, sizeof *self);
    *out = NULL;
    if (!self) return pv_fail_memory(err);
    *self = (pv_lines){program, json,
                       .probability_count = columns->probabilities ? pv_truth_count(program) : 0};
    pv_status status = pv_details_new(decider, columns, workers, fields, &self->details, err);
    if (status == PV_OK) status = set_up(self, workers, err);
    if (status == PV_OK)
        *out = self;
    else
        pv_lines_free(self);
    return status;
}

pv_sink pv_lines_sink(pv_lines *lines) {
    bool plain = !lines->json && !lines->probability_count && !lines->column_count &&
                 lines->longest_outcome <= CELL_COPY;
    unsigned order = lines->probability_count > PV_MANY_LABELS ? PV_WANT_IN_ORDER : 0;
    return (pv_sink){pv_details_wants(lines->details) | order, plain ? add_plain_lines : add_lines,
                     .context = lines, .heading = pv_buffer_view(&lines->heading)};
}

void pv_lines_free(pv_lines *lines) {
    if (!lines) return;
    pv_details_free(lines->details);
    pv_buffer_free(&lines->heading);
    pv_arena_free(&lines->arena);
    free(lines);
}

pv_status pv_predictions_write(const pv_decider *decider, pv_source *source,
                               const pv_prediction_columns *columns, pv_listing listing,
                               const pv_job *job, pv_decide_report *report, pv_error *err) {
    pv_fields fields = pv_decide_fields(pv_rules_program(decider->rules));
    pv_lines *lines;
    pv_status status =
        pv_lines_new(decider, columns, listing.json, pv_pool_size(job->pool), &fields, &lines, err);
    if (status == PV_OK) {
        pv_sink sink = pv_lines_sink(lines);
        sink.listing = listing;
        if (!listing.output) sink.work = NULL;
        status = pv_decide(decider, source, &fields, &sink, job, report, err);
    }
    pv_lines_free(lines);
    pv_fields_free(&fields);
    return status;
}
