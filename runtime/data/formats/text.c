// Takes pieces from a file of text, whatever its records hold.
#include "runtime/data/format.h"
#include "runtime/data/limits.h"

// A piece's text, the places of its cells and its columns should fit in a core's cache together.
enum { LEAST_PIECE = 1 << 10, MOST_PIECE = 1 << 18 };

pv_status pv_text_take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err) {
    pv_records *records = &source->records;
    size_t size = rows * source->row_size;
    size = size < LEAST_PIECE ? LEAST_PIECE : size > MOST_PIECE ? MOST_PIECE : size;
    pv_status status = pv_records_take(records, size, &piece->run, err);
    piece->ended = !pv_run_text(&piece->run).size;
    piece->last = records->decoder.ended && records->start == records->ahead.size;
    source->done = pv_stream_done(source->stream);
    return status;
}

pv_status pv_text_peek(pv_source *source, size_t size, pv_piece *piece, pv_error *err) {
    pv_records *records = &source->records;
    pv_status status = pv_records_look_ahead(records, size, err);
    if (status == PV_ERROR_DATA) {
        pv_text read = {pv_buffer_string(&records->ahead), records->ahead.size};
        pv_error_prefix(err, "line %zu: ", pv_count_lines(read) + 1);
    }
    PV_TRY(status);
    piece->last = records->decoder.ended && records->ahead.size - records->start <= size;
    return pv_records_peek(records, size, &piece->run, err);
}

pv_status pv_text_peek_record(pv_source *source, size_t size, pv_piece *piece, pv_error *err) {
    for (;; size *= 4) {
        PV_TRY(pv_text_peek(source, size, piece, err));
        pv_text text = pv_run_text(&piece->run);
        if (piece->last || strspn(text.data, PV_BLANK_LINES) < text.size) return PV_OK;
        if (size >= PV_MOST_ROW_BYTES)
            return pv_fail(err, PV_ERROR_LIMIT,
                           "the first row does not end within the limit of %d MB",
                           PV_MOST_ROW_BYTES / PV_MEGABYTE);
    }
}
