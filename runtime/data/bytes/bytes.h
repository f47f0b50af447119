// From a file to records: a stream gives its bytes, a decoder makes them UTF-8, and that is cut
// into runs of whole records, so that threads can parse them apart. Messages give only the cause:
// the caller adds the file's name.
#ifndef PV_DATA_BYTES_H
#define PV_DATA_BYTES_H

#include <iconv.h>

#include "runtime/base/buffer.h"

// A file, standard input or memory, unpacked if it is gzipped.
typedef struct pv_stream pv_stream;

// "-" is standard input. With a NULL path it reads `memory`, which must outlive the stream.
pv_status pv_stream_open(const char *path, pv_text memory, pv_stream **out, pv_error *err);
void pv_stream_free(pv_stream *stream);

// The first few thousand bytes, by which formats are told apart. Reads still start with them.
pv_text pv_stream_head(const pv_stream *stream);
// Gives fewer than `size` bytes only at the end.
pv_status pv_stream_read(pv_stream *stream, void *into, size_t size, size_t *got, pv_error *err);
// For formats that are not read from first byte to last, and in place of any other reading:
// the path and size of an ordinary file that is not gzipped, or else NULL;
const char *pv_stream_plain_file(const pv_stream *stream, uint64_t *size);
// and all the bytes, which last as long as the stream.
pv_status pv_stream_whole(pv_stream *stream, pv_text *out, pv_error *err);
// How much has been read, from 0 to 1; negative when the size is unknown.
double pv_stream_done(const pv_stream *stream);

#define PV_BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct pv_decoder {
    pv_stream *stream;    // borrowed
    const char *encoding; // its name, for messages
    const char *naming;   // how the user would name another, or NULL
    bool converts, ended;
    iconv_t converter;
    pv_buffer waiting; // bytes read but not yet decoded
} pv_decoder;

// `encoding` is a name that iconv or Python knows, or NULL for UTF-8. A byte order mark overrides
// it.
pv_status pv_decoder_start(pv_decoder *decoder, pv_stream *stream, const char *encoding,
                           const char *naming, pv_error *err);
// Appends what the next `size` bytes decode to. After a failure `out` ends where the fault is.
pv_status pv_decoder_read(pv_decoder *decoder, size_t size, pv_buffer *out, pv_error *err);
// Accepts {0}.
void pv_decoder_free(pv_decoder *decoder);

// How many of the first bytes are valid UTF-8.
size_t pv_utf8_prefix(pv_text text);

// Bytes that may be read before and after any run, so that kernels can load whole words.
enum { PV_PADDING = 64 };

// All that is left of a line that is no part of the table, so that later lines keep their numbers.
#define PV_DROPPED_LINE "\xFF"

#define PV_BLANK_LINES " \t\r\n" PV_DROPPED_LINE

// Drops lines before records are looked for, since a quotation mark in one may never be closed.
typedef struct pv_line_filter {
    size_t first, last;  // the lines to keep, from 1; 0 for no limit
    size_t header;       // one that is kept even if it looks like a comment
    const char *comment; // may be NULL

    size_t lines;  // that have ended
    char previous; // the byte before, or 0 at the start
    bool quoted, dropping;
    pv_buffer waiting; // the start of a line, too short to tell
} pv_line_filter;

typedef struct pv_records {
    pv_decoder decoder;
    pv_line_filter filter;
    pv_buffer ahead; // decoded but not yet handed out, from `start` on
    size_t start;
    bool quoted; // a line break between quotation marks ends no record
} pv_records;

// Each call that fails leaves the text before the fault in its buffer, for counting lines.

// Makes `ahead` hold at least `size` bytes after `start`, or all that is left.
pv_status pv_records_look_ahead(pv_records *records, size_t size, pv_error *err);
// Moves `start` past so many lines.
pv_status pv_records_skip(pv_records *records, size_t lines, pv_error *err);
// Fills `run` with PV_PADDING bytes, then about `size` bytes of records, the last of which ends
// with a line break. There are no records only at the end of the file.
pv_status pv_records_take(pv_records *records, size_t size, pv_buffer *run, pv_error *err);
// The same from what `ahead` holds, which stays there.
pv_status pv_records_peek(const pv_records *records, size_t size, pv_buffer *run, pv_error *err);
void pv_records_free(pv_records *records);

// \n, \r\n and \r each count once.
size_t pv_count_lines(pv_text text);

static inline bool pv_is_line_break(char byte) {
    return byte == '\n' || byte == '\r';
}

// The records in a run.
static inline pv_text pv_run_text(const pv_buffer *run) {
    if (run->size < PV_PADDING) return (pv_text){"", 0};
    return (pv_text){run->data + PV_PADDING, run->size - PV_PADDING};
}

// Empties a buffer but for the padding at its start, and adds that at its end.
void pv_run_begin(pv_buffer *run);
bool pv_run_end(pv_buffer *run);

#endif
