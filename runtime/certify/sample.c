// Draws outputs for review by reservoir sampling, so only the sample is held in memory.
#include <stdlib.h>

#include "runtime/base/memory.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/certify/audit.h"
#include "runtime/decide/csv.h"

typedef struct line {
    uint64_t row;
    pv_buffer text;
} line;

typedef struct sampler {
    const pv_program *program;
    size_t first_field, columns, wanted;
    pv_random random;
    uint64_t seen;
    line *lines;
    size_t count, capacity;
} sampler;

static void write_line(const sampler *self, const pv_decisions *tile, size_t row, line *out) {
    out->row = tile->table->first_row + tile->first + row;
    pv_buffer_clear(&out->text);
    for (size_t i = 0; i < self->columns; i++) {
        const pv_column *column = &tile->table->columns[self->first_field + i];
        int32_t code = pv_column_codes(column)[tile->first + row];
        if (code >= 0) pv_csv_inert_cell(&out->text, pv_column_entry(column, code));
        pv_buffer_puts(&out->text, ",");
    }
    pv_csv_inert_cell(&out->text, pv_outcome_text(self->program, tile->labels[row]));
    pv_buffer_puts(&out->text, ",\n");
}

static pv_status draw(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    (void)worker;
    sampler *self = context;
    for (size_t row = 0; row < tile->count; row++) {
        if (!pv_outcome_text(self->program, tile->labels[row]).data) continue;
        uint64_t place = self->seen++;
        if (place >= self->wanted) place = pv_random_bits(&self->random) % self->seen;
        if (place >= self->wanted) continue;
        if (place == self->count) {
            if (!PV_RESERVE(self->lines, self->capacity, self->count + 1))
                return pv_fail_memory(err);
            self->lines[self->count++] = (line){0};
        }
        write_line(self, tile, row, &self->lines[place]);
        if (self->lines[place].text.failed) return pv_fail_memory(err);
    }
    return PV_OK;
}

static void add_columns(const pv_source *source, pv_fields *fields, pv_buffer *heading) {
    for (size_t i = 0; i < pv_source_column_count(source); i++) {
        const char *name = pv_source_column_name(source, i);
        pv_input column = pv_input_plain(name, PV_INPUT_TEXT);
        column.flags |= PV_INPUT_EXACT;
        pv_fields_add(fields, &column, 0);
        bool taken = pv_source_find(source, "ok") == (ptrdiff_t)i ||
                     pv_source_find(source, "prediction") == (ptrdiff_t)i;
        const char *shown = taken ? pv_arena_printf(&fields->arena, "%s in the data", name) : name;
        if (shown) pv_csv_inert_cell(heading, pv_text_of(shown));
        pv_buffer_puts(heading, ",");
    }
    pv_buffer_puts(heading, "prediction,ok\n");
}

static int by_row(const void *a, const void *b) {
    uint64_t first = ((const line *)a)->row, second = ((const line *)b)->row;
    return (first > second) - (first < second);
}

pv_status pv_audit_sample(const pv_decider *decider, pv_source *source, size_t wanted,
                          uint64_t seed, pv_output *output, const pv_job *job, size_t *drawn,
                          pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    pv_fields fields = pv_decide_fields(program);
    sampler self = {program, fields.count, pv_source_column_count(source), wanted,
                    .random = {seed}};
    pv_buffer text = {0};
    pv_decide_report report;
    add_columns(source, &fields, &text);
    pv_sink sink = {PV_WANT_IN_ORDER, draw, .context = &self};
    pv_status status = pv_decide(decider, source, &fields, &sink, job, &report, err);
    if (self.count) qsort(self.lines, self.count, sizeof *self.lines, by_row);
    for (size_t i = 0; i < self.count; i++) {
        pv_buffer_add(&text, pv_buffer_string(&self.lines[i].text), self.lines[i].text.size);
        pv_buffer_free(&self.lines[i].text);
    }
    if (status == PV_OK && text.failed) status = pv_fail_memory(err);
    // Spreadsheets take a file for UTF-8 only if it starts with this mark.
    if (status == PV_OK && !pv_unicode_is_ascii((pv_text){text.data, text.size}))
        status = pv_output_write(output, "\xef\xbb\xbf", 3, err);
    if (status == PV_OK) status = pv_output_write(output, text.data, text.size, err);
    *drawn = self.count;
    free(self.lines);
    pv_buffer_free(&text);
    pv_fields_free(&fields);
    return status;
}
