// What delimited files and JSON Lines share: telling them apart, and taking pieces of their text.
#include "runtime/data/format.h"
#include "runtime/data/limits.h"

static const char *skip_space(const char *at) {
    return at + strspn(at, PV_BLANK_LINES);
}

// Whether a JSON object begins here, rather than a header such as {id}.
static bool begins_object(const char *at) {
    return *at == '{' && (*skip_space(at + 1) == '"' || *skip_space(at + 1) == '}');
}

pv_status pv_text_file_open(pv_source *source, pv_error *err) {
    enum { HEAD_SIZE = 4096 };
    pv_records *records = &source->records;
    const pv_read_options *options = &source->options;
    const char *naming = options->lookup ? "`encoding \"NAME\"` after the file's name"
                         : options->bare ? NULL
                                         : "--encoding NAME";
    PV_TRY(pv_decoder_start(&records->decoder, source->stream, options->encoding, naming, err));
    records->filter = (pv_line_filter){.first = options->header_line || !options->columns
                                                    ? options->header_line
                                                    : options->first_data_line,
                                       .last = options->last_data_line,
                                       .header = options->header_line,
                                       .comment = options->comment};
    pv_status status = pv_records_look_ahead(records, HEAD_SIZE, err);
    pv_text head = pv_buffer_view(&records->ahead);
    if (status != PV_ERROR_MEMORY && memchr(head.data, 0, head.size))
        return pv_fail(err, PV_ERROR_DATA,
                       "this is not UTF-8 text, as it holds NUL bytes; data is CSV, TSV, JSON "
                       "Lines or a workbook, and UTF-16 needs a byte order mark%s%s",
                       naming ? ", or " : "", naming ? naming : "");
    if (status == PV_ERROR_DATA) pv_error_prefix(err, "line %zu: ", pv_count_lines(head) + 1);
    PV_TRY(status);
    records->ahead.data[head.size] = 0;
    while (!strncmp(head.data + records->start, PV_BYTE_ORDER_MARK, 3)) records->start += 3;
    const char *first = skip_space(head.data + records->start);
    if (*first == '[' && begins_object(skip_space(first + 1)))
        return pv_fail(err, PV_ERROR_DATA,
                       "this is one JSON array, but JSON Lines has an object on each line; "
                       "jq -c '.[]' converts it");
    return begins_object(first) ? pv_jsonl_open(source, err) : pv_csv_open(source, err);
}

// A piece's text, the places of its cells and its columns should fit in a core's cache together.
enum { LEAST_PIECE = 1 << 10, MOST_PIECE = 1 << 18 };

pv_status pv_text_file_take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err) {
    pv_records *records = &source->records;
    size_t size = rows * source->row_size;
    size = size < LEAST_PIECE ? LEAST_PIECE : size > MOST_PIECE ? MOST_PIECE : size;
    pv_status status = pv_records_take(records, size, &piece->run, err);
    piece->ended = !pv_run_text(&piece->run).size;
    piece->last = records->decoder.ended && records->start == records->ahead.size;
    source->done = pv_stream_done(source->stream);
    return status;
}

pv_status pv_text_file_peek(pv_source *source, size_t size, pv_piece *piece, pv_error *err) {
    pv_records *records = &source->records;
    pv_status status = pv_records_look_ahead(records, size, err);
    if (status == PV_ERROR_DATA) {
        pv_text read = pv_buffer_view(&records->ahead);
        pv_error_prefix(err, "line %zu: ", pv_count_lines(read) + 1);
    }
    PV_TRY(status);
    piece->last = records->decoder.ended && records->ahead.size - records->start <= size;
    return pv_records_peek(records, size, &piece->run, err);
}

pv_status pv_text_file_peek_record(pv_source *source, size_t size, pv_piece *piece, pv_error *err) {
    for (;; size *= 4) {
        PV_TRY(pv_text_file_peek(source, size, piece, err));
        pv_text text = pv_run_text(&piece->run);
        if (piece->last || strspn(text.data, PV_BLANK_LINES) < text.size) return PV_OK;
        if (size >= PV_MOST_ROW_BYTES)
            return pv_fail(err, PV_ERROR_LIMIT,
                           "the first row does not end within the limit of %d MB",
                           PV_MOST_ROW_BYTES / PV_MEGABYTE);
    }
}
