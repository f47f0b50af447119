// Cuts decoded text into runs of whole records, so that threads can parse them apart.
#ifndef PV_DATA_RECORDS_H
#define PV_DATA_RECORDS_H

#include "runtime/data/bytes/decoder.h"

// Bytes that may be read before and after any run, so that kernels can load whole words.
enum { PV_PADDING = 64 };

typedef struct pv_records {
    pv_decoder decoder;
    pv_buffer ahead; // decoded but not yet handed out, from `start` on
    size_t start;
    bool quoted; // a line break between quotation marks ends no record
} pv_records;

// Each call that fails leaves the text before the fault in its buffer, for counting lines.

// Makes `ahead` hold at least `size` bytes after `start`, or all that is left.
pv_status pv_records_look_ahead(pv_records *records, size_t size, pv_error *err);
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
