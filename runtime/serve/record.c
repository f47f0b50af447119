// The short way for one plain record: from its JSON straight to a pv_row's cells.
#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/data/bytes/bytes.h"
#include "runtime/data/cells/spelling.h"
#include "runtime/data/formats/json.h"
#include "runtime/serve/serve.h"

typedef struct column {
    size_t start, size; // of its text
    pv_cell_kind kind;
    bool given;
} column;

struct pv_record_reader {
    const pv_input *inputs;
    size_t count;
    pv_names headers;
    int32_t *header_of; // by input; two may read one column
    column *columns;
    pv_row_cell *cells;
    pv_buffer name, text;
    pv_arena arena;
};

pv_record_reader *pv_record_reader_new(const pv_input *inputs, size_t count) {
    pv_record_reader *self = pv_alloc(1, sizeof *self);
    if (!self) return NULL;
    self->inputs = inputs;
    self->count = count;
    self->header_of = PV_NEW(&self->arena, int32_t, count);
    self->columns = PV_NEW(&self->arena, column, count);
    self->cells = PV_NEW(&self->arena, pv_row_cell, count);
    for (size_t i = 0; i < count && !self->arena.failed; i++) {
        self->header_of[i] =
            pv_names_add(&self->headers, inputs[i].header, strlen(inputs[i].header));
        self->arena.failed = self->header_of[i] < 0;
    }
    if (!self->arena.failed) return self;
    pv_record_reader_free(self);
    return NULL;
}

static bool note_cell(void *context, pv_text name, size_t start, pv_cell_kind kind) {
    pv_record_reader *self = context;
    int32_t header = pv_names_find(&self->headers, name.data, name.size);
    if (header < 0) return true;
    if (self->columns[header].given) return false;
    self->columns[header] = (column){start, self->text.size - start, kind, true};
    return true;
}

static bool read_cell(const pv_input *input, pv_cell_kind kind, pv_text text, pv_row_cell *out) {
    *out = (pv_row_cell){.number = NAN};
    if (kind == PV_CELL_NULL) return input->type != PV_INPUT_TEXT;
    if (kind != PV_CELL_TEXT && kind != PV_CELL_NUMBER) return false;
    switch (input->type) {
    case PV_INPUT_NUMBER:
    case PV_INPUT_INTEGER:
        return kind == PV_CELL_NUMBER && pv_number_read_plain(text, '.', &out->number) &&
               fabs(out->number) < 1e15;
    case PV_INPUT_BOOL: return (out->number = pv_bool_read(text)) >= 0;
    case PV_INPUT_DATE:
        return text.size == strlen("2026-03-01") && text.data[4] == '-' &&
               pv_date_read(text, (pv_notation){0}, &out->number, NULL) == PV_FLAW_NONE;
    case PV_INPUT_CATEGORY:
    case PV_INPUT_TEXT: out->text = text; return text.size && pv_utf8_prefix(text) == text.size;
    default: return false;
    }
}

const pv_row_cell *pv_record_read(pv_record_reader *reader, const char *line) {
    memset(reader->columns, 0, reader->count * sizeof *reader->columns);
    pv_buffer_clear(&reader->text);
    pv_json_line json = {&reader->name, &reader->text, note_cell, reader, .at = line};
    if (!pv_json_line_read(&json) || !pv_buffer_room(&reader->text, PV_PADDING) ||
        reader->name.failed)
        return NULL;
    for (size_t i = 0; i < reader->count; i++) {
        const pv_input *input = &reader->inputs[i];
        if (input->flags & PV_INPUT_TRAINING_ONLY) continue;
        const column *found = &reader->columns[reader->header_of[i]];
        pv_text text = {reader->text.data + found->start, found->size};
        if (!found->given || (found->kind == PV_CELL_TEXT && pv_input_mark_count(input)) ||
            !read_cell(input, found->kind, text, &reader->cells[i]))
            return NULL;
    }
    return reader->cells;
}

void pv_record_reader_free(pv_record_reader *reader) {
    if (!reader) return;
    pv_names_free(&reader->headers);
    pv_buffer_free(&reader->name);
    pv_buffer_free(&reader->text);
    pv_arena_free(&reader->arena);
    free(reader);
}
