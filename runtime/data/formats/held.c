// Hands out ranges of batches that are already in memory.
#include "runtime/data/formats/held.h"

#include "runtime/base/text.h"
#include "runtime/data/limits.h"

static void locate(pv_held *held, size_t rows, pv_piece *piece) {
    while (held->batch < held->batch_count && held->first == held->lengths[held->batch]) {
        held->batch++;
        held->first = 0;
    }
    size_t left = held->batch < held->batch_count ? held->lengths[held->batch] - held->first : 0;
    piece->batch = held->batch;
    piece->first = held->first;
    piece->rows = rows < left ? rows : left;
    piece->ended = !left;
    piece->last = piece->rows == left;
}

pv_status pv_held_take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err) {
    (void)err;
    pv_held *held = source->state;
    locate(held, rows, piece);
    held->first += piece->rows;
    held->taken += piece->rows;
    source->done = held->rows ? (double)held->taken / (double)held->rows : 1;
    return PV_OK;
}

pv_status pv_held_peek(pv_source *source, size_t size, pv_piece *piece, pv_error *err) {
    enum { USUAL_ROW_BYTES = 64 };
    (void)err;
    locate(source->state, size / USUAL_ROW_BYTES, piece);
    return PV_OK;
}

pv_status pv_held_split(const pv_source *source, pv_piece *piece, pv_error *err) {
    (void)source;
    return pv_piece_begin(piece, piece->rows, err);
}

static void halt(const pv_source *source, pv_piece *piece, size_t column, size_t row,
                 pv_status status, const char *cause) {
    pv_problem_say(pv_piece_halt(piece, row, status), ", column `%s`: %s",
                   pv_show_text(pv_text_of(source->header.columns[column].name)).text, cause);
}

pv_status pv_held_print(const pv_source *source, pv_piece *piece, size_t column,
                        pv_cell_printer *print, const void *context, pv_view *out, pv_error *err) {
    pv_cell_writer *writer = &piece->rendered;
    pv_buffer *text = &writer->text;
    if (!pv_cell_writer_begin(writer, piece->rows)) return pv_fail_memory(err);
    for (size_t row = 0; row < piece->rows; row++) {
        size_t start = text->size;
        bool sound = print(context, piece->first + row, text);
        bool fits = text->size - start <= PV_MOST_CELL_BYTES;
        if (!sound)
            halt(source, piece, column, row, PV_ERROR_DATA,
                 "its index or offsets are out of range");
        else if (!fits)
            halt(source, piece, column, row, PV_ERROR_LIMIT,
                 "this cell is longer than the limit of 1 MB");
        if (!sound || !fits) text->size = start;
        pv_cell_writer_put(writer, (pv_text){0});
    }
    if (!pv_cell_writer_end(writer, 1, &out->cells)) return pv_fail_memory(err);
    size_t valid = PV_PADDING + pv_utf8_prefix(pv_run_text(text)), row = 0;
    if (valid == text->size) return PV_OK;
    while (out->cells.after[row] < valid) row++;
    halt(source, piece, column, row, PV_ERROR_DATA, "the text is not valid UTF-8");
    return PV_OK;
}

bool pv_held_print_text(const pv_column *column, size_t index, pv_buffer *out) {
    const int32_t *narrow = column->offsets;
    const int64_t *wide = column->offsets;
    bool large = column->storage == PV_LARGE_UTF8;
    int64_t start = large ? wide[index] : narrow[index],
            end = large ? wide[index + 1] : narrow[index + 1];
    if (start < 0 || end < start || (end > start && !column->values)) return false;
    if (end > start)
        pv_buffer_add(out, (const char *)column->values + start, (size_t)(end - start));
    return true;
}
