// JSON Lines. The columns are the names in the first rows, and any other that a field asks for,
// since it may yet turn up. A name that a row leaves out is a null.
#include <stdatomic.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/data/format.h"
#include "runtime/data/formats/json.h"
#include "runtime/data/limits.h"

enum { SAMPLE_SIZE = PV_MEGABYTE, NOT_READ = -1 };

typedef struct jsonl {
    pv_names spellings; // the names in the first rows, as written
    ptrdiff_t *columns; // for each spelling
    size_t spelling_count;
    size_t *last_lines; // for each column: the last of the first rows that had it
    size_t sampled;     // columns that the first rows have
    ptrdiff_t *slots;   // for each column, its place among those that are read, or NOT_READ
    size_t slot_count;
    atomic_bool *seen; // for each column
} jsonl;

static const char *skip_blank_lines(const char *at) {
    return at + strspn(at, PV_BLANK_LINES);
}

typedef struct surveyor {
    pv_source *source;
    pv_buffer *text;
    size_t line;
    pv_status status;
    pv_error *err;
} surveyor;

// Names that match are one column, unless a row holds both.
static pv_status add_spelling(surveyor *self, pv_text name) {
    pv_source *source = self->source;
    jsonl *state = source->state;
    pv_header *header = &source->header;
    ptrdiff_t column = pv_header_find(header, name, &header->scratch);
    if (column < 0 || state->last_lines[column] == self->line) {
        PV_TRY(pv_header_add(header, name, header->count, 1, self->err));
        column = header->count > state->sampled ? (ptrdiff_t)state->sampled : -1;
        if (column >= 0) PV_PUSH(&source->arena, state->last_lines, state->sampled);
    }
    ptrdiff_t *slot = PV_PUSH(&source->arena, state->columns, state->spelling_count);
    if (source->arena.failed) return pv_fail_memory(self->err);
    *slot = column;
    return PV_OK;
}

static bool note_name(void *context, pv_text name, size_t start, pv_cell_kind kind) {
    if (kind == PV_CELL_OBJECT) return true;
    surveyor *self = context;
    jsonl *state = self->source->state;
    self->text->size = start;
    int32_t spelling = pv_names_add(&state->spellings, name.data, name.size);
    if (spelling < 0)
        self->status = pv_fail_memory(self->err);
    else if ((size_t)spelling == state->spelling_count)
        self->status = add_spelling(self, name);
    if (self->status != PV_OK) return false;
    if (state->columns[spelling] >= 0) state->last_lines[state->columns[spelling]] = self->line;
    return true;
}

static void explain(const pv_json_line *line, const char *start, pv_problem *problem) {
    if (line->too_deep) {
        pv_problem_say(problem, ": the JSON is nested deeper than the limit of %d",
                       PV_MOST_NESTING);
        return;
    }
    pv_problem_say(problem, ": this is not JSON Lines, at byte %zu of the line: %s",
                   (size_t)(line->at - start) + 1, line->complaint);
}

static pv_status survey(pv_source *source, pv_piece *sample, pv_error *err) {
    PV_TRY(pv_text_file_peek_record(source, SAMPLE_SIZE, sample, err));
    pv_text text = pv_run_text(&sample->run);
    surveyor self = {.source = source, .text = &sample->rewritten.text, .err = err};
    pv_json_line line = {.name = &sample->scratch,
                         .text = self.text,
                         .found = note_name,
                         .context = &self,
                         .at = text.data};
    while ((line.at = skip_blank_lines(line.at)) < text.data + text.size) {
        const char *start = line.at;
        self.line++;
        if (pv_json_line_read(&line)) continue;
        PV_TRY(self.status);
        pv_problem problem = {0};
        explain(&line, start, &problem);
        return pv_fail(err, line.too_deep ? PV_ERROR_LIMIT : PV_ERROR_DATA, "row %zu (line %zu)%s",
                       self.line,
                       pv_count_lines((pv_text){text.data, (size_t)(start - text.data)}) +
                           source->lines_before_rows + 1,
                       problem.text);
    }
    source->row_size = text.size / (self.line + !self.line) + 1;
    return sample->scratch.failed || self.text->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status prepare(pv_source *source, const pv_fields *fields, pv_error *err) {
    jsonl *state = source->state;
    pv_header *header = &source->header;
    bool all_seen = source->records.decoder.ended && source->records.ahead.size <= SAMPLE_SIZE;
    for (size_t i = 0; i < fields->count; i++) {
        const pv_field *field = &fields->items[i];
        const char *name = field->input.header;
        pv_numbering numbering;
        if (field->flags & (PV_FIELD_SKIP | PV_FIELD_IF_PRESENT) ||
            pv_source_find(source, name) >= 0 ||
            (all_seen && !(field->input.flags & PV_INPUT_OPTIONAL)) ||
            (pv_input_is_vector(&field->input) &&
             pv_header_find_numbering(header, name, &numbering, &header->scratch)))
            continue;
        PV_TRY(pv_header_add(header, pv_text_of(name), header->count, 1, err));
    }
    bool *used = PV_NEW(&source->arena, bool, header->count);
    state->slots = PV_NEW(&source->arena, ptrdiff_t, header->count);
    state->seen = PV_NEW(&source->arena, atomic_bool, header->count);
    if (source->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < fields->count; i++) {
        if (!(fields->items[i].flags & PV_FIELD_SKIP))
            pv_source_mark_columns(source, &fields->items[i].input, used);
    }
    for (size_t i = 0; i < header->count; i++)
        state->slots[i] = used[i] ? (ptrdiff_t)state->slot_count++ : NOT_READ;
    return PV_OK;
}

// A row's cells are pairs of places in the piece's text, one pair for each slot.
typedef struct splitter {
    const pv_source *source;
    pv_piece *piece;
    uint32_t *row;
} splitter;

static ptrdiff_t find_column(const splitter *self, pv_text name) {
    const jsonl *state = self->source->state;
    int32_t spelling = pv_names_find(&state->spellings, name.data, name.size);
    if (spelling >= 0) return state->columns[spelling];
    ptrdiff_t column = pv_header_find(&self->source->header, name, &self->piece->rendered.text);
    if (column >= 0 && !state->seen[column]) state->seen[column] = true;
    return column;
}

static bool place_cell(void *context, pv_text name, size_t start, pv_cell_kind kind) {
    splitter *self = context;
    pv_piece *piece = self->piece;
    const jsonl *state = self->source->state;
    pv_buffer *text = &piece->rewritten.text;
    ptrdiff_t column = find_column(self, name);
    if (text->size - start > PV_MOST_CELL_BYTES) {
        pv_problem_say(pv_piece_halt(piece, piece->rows, PV_ERROR_LIMIT),
                       ", column `%s`: this cell is longer than the limit of %d MB",
                       pv_show_text(name).text, PV_MOST_CELL_BYTES / PV_MEGABYTE);
        return false;
    }
    if (column < 0 || state->slots[column] == NOT_READ) {
        text->size = start;
        return true;
    }
    uint32_t *cell = self->row + 2 * state->slots[column];
    if (cell[1] > PV_PADDING)
        pv_problem_say(pv_piece_spoil(piece, piece->rows), ": this row gives `%s` twice",
                       pv_show_text(name).text);
    piece->rewritten.kinds.data[cell - piece->places] = (char)kind;
    cell[0] = (uint32_t)start - 1;
    cell[1] = (uint32_t)text->size;
    return true;
}

static void put_rows(const pv_source *source, size_t most_rows, pv_piece *piece) {
    const jsonl *state = source->state;
    splitter self = {source, piece, piece->places};
    pv_json_line line = {.name = &piece->scratch,
                         .text = &piece->rewritten.text,
                         .found = place_cell,
                         .context = &self,
                         .at = piece->run.data + PV_PADDING};
    while ((line.at = skip_blank_lines(line.at)) < piece->run.data + piece->run.size) {
        const char *start = line.at;
        piece->starts[piece->rows] = (uint32_t)(start - piece->run.data);
        if (piece->rows == most_rows) {
            pv_problem_say(pv_piece_halt(piece, piece->rows, PV_ERROR_LIMIT),
                           ": too many rows up to here leave out nearly all of the columns");
            return;
        }
        for (size_t i = 0; i < 2 * state->slot_count; i++) self.row[i] = PV_PADDING - 1 + i % 2;
        if (!pv_json_line_read(&line)) {
            explain(
                &line, start,
                pv_piece_halt(piece, piece->rows, line.too_deep ? PV_ERROR_LIMIT : PV_ERROR_DATA));
            return;
        }
        self.row += 2 * state->slot_count;
        piece->rows++;
    }
}

static pv_status split(const pv_source *source, pv_piece *piece, pv_error *err) {
    const jsonl *state = source->state;
    size_t stride = 2 * state->slot_count, most_rows = PV_MOST_CHUNK_CELLS / (stride + 1);
    piece->rows = 0;
    piece->lines = pv_count_lines(pv_run_text(&piece->run));
    if (piece->lines < most_rows) most_rows = piece->lines;
    PV_TRY(pv_piece_begin(piece, most_rows, err));
    PV_TRY(pv_piece_reserve_starts(piece, most_rows, err));
    size_t places = (most_rows + 1) * stride + 2;
    char *kinds = pv_buffer_room(&piece->rewritten.kinds, places);
    if (!kinds || !PV_RESERVE(piece->places, piece->place_capacity, places))
        return pv_fail_memory(err);
    memset(kinds, PV_CELL_NULL, places);
    pv_buffer *text = &piece->rewritten.text;
    pv_run_begin(text);
    pv_buffer_puts(text, " "); // Every cell that is given then ends past PV_PADDING.
    put_rows(source, most_rows, piece);
    if (!pv_run_end(text) || piece->scratch.failed || piece->rendered.text.failed)
        return pv_fail_memory(err);
    piece->cells = (pv_cells){text->data, piece->places, piece->places + 1,
                              stride,     piece->rows,   (const uint8_t *)kinds};
    return PV_OK;
}

static pv_status view(const pv_source *source, pv_piece *piece, size_t column, pv_cell_view *out,
                      pv_error *err) {
    (void)err;
    const jsonl *state = source->state;
    *out = (pv_cell_view){.cells = piece->cells};
    out->cells.before += 2 * state->slots[column];
    out->cells.after += 2 * state->slots[column];
    out->cells.kinds += 2 * state->slots[column];
    return PV_OK;
}

// No row had the name, which is more likely a slip than not.
static pv_status finish(pv_source *source, const pv_fields *fields, const pv_job *job,
                        pv_error *err) {
    const jsonl *state = source->state;
    for (size_t i = 0; i < fields->count; i++) {
        const pv_input *input = &fields->items[i].input;
        ptrdiff_t column = pv_source_find(source, input->header);
        if (column < (ptrdiff_t)state->sampled || state->seen[column]) continue;
        pv_suggestion near = {.word = pv_text_of(input->header)};
        for (size_t j = 0; j < state->sampled; j++) {
            if (state->slots[j] == NOT_READ)
                pv_suggestion_offer(&near, pv_text_of(source->header.columns[j].name));
        }
        pv_shown name = pv_show_text(near.word);
        if (near.best.data)
            return pv_fail(err, PV_ERROR_DATA, "%s: there is no column `%s`; did you mean `%s`?",
                           source->name, name.text, pv_show_text(near.best).text);
        if (!(input->flags & PV_INPUT_OPTIONAL) || input->flags & PV_INPUT_NULL_IS_EMPTY)
            return pv_fail(err, PV_ERROR_DATA, "%s: there is no column `%s`", source->name,
                           name.text);
        pv_job_remark(job, PV_LEVEL_WARNING, "%s: no row has `%s`, so it is missing throughout",
                      source->name, name.text);
    }
    return PV_OK;
}

static void release(void *state) {
    pv_names_free(&((jsonl *)state)->spellings);
}

pv_status pv_jsonl_open(pv_source *source, pv_error *err) {
    static const pv_format format = {.prepare = prepare,
                                     .take = pv_text_file_take,
                                     .peek = pv_text_file_peek,
                                     .split = split,
                                     .view = view,
                                     .finish = finish,
                                     .release = release};
    source->state = PV_NEW(&source->arena, jsonl, 1);
    if (!source->state) return pv_fail_memory(err);
    source->format = &format;
    if (source->options.first_data_line)
        source->lines_before_rows = source->options.first_data_line - 1;
    PV_TRY(pv_records_skip(&source->records, source->lines_before_rows, err));
    pv_piece sample = {0};
    pv_status status = survey(source, &sample, err);
    pv_piece_free(&sample);
    return status;
}
