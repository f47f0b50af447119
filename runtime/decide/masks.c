// The sinks that write each row's mask: as a line, or into a NumPy array.
#include <inttypes.h>
#include <stdio.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/decide/decide.h"

typedef struct writer {
    const pv_program *program;
    size_t labels, words;
} writer;

static void add_label(const writer *self, size_t label, bool follows, pv_buffer *out) {
    pv_text name = self->program->label.values[label];
    if (follows) pv_buffer_add(out, "|", 1);
    pv_buffer_add(out, name.data, name.size);
}

static pv_status add_mask_lines(void *context, size_t worker, const pv_decisions *tile,
                                pv_error *err) {
    (void)worker, (void)err;
    writer *self = context;
    pv_buffer *out = tile->text;
    pv_row_counter counter = pv_row_counter_at(tile->table->first_row + tile->first);
    for (size_t row = 0; row < tile->count; row++) {
        pv_row_counter_step(&counter);
        pv_buffer_add(out, counter.text, counter.size);
        size_t start = out->size;
        if (tile->lists) {
            for (size_t i = 0; !tile->bad[row] && i < pv_listed_count(tile->lists, row); i++)
                add_label(self, pv_listed_labels(tile->lists, row)[i], i > 0, out);
        } else {
            size_t listed = 0;
            PV_EACH_LABEL (label, tile->masks + row * self->words, self->words)
                add_label(self, (size_t)label, listed++ > 0, out);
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
    size_t labels = pv_label_count(pv_rules_program(rules));
    writer self = {pv_rules_program(rules), labels, pv_mask_words(labels)};
    npy_header header = make_npy_header(0, self.labels);
    pv_sink sink = {self.labels > PV_MANY_LABELS ? PV_WANT_IN_ORDER : 0,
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
