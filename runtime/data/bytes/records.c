// Finds where records end. Quotation marks come in pairs, so a line break is outside them exactly
// when an even number come before it.
#include "runtime/data/bytes/bytes.h"

#include <string.h>

#include "runtime/data/limits.h"

enum { LEAST_READ = 4096, BLOCK = 64 };

// The fixed inner loop is one that compilers turn into vector code.
static size_t count_byte(pv_text text, char byte) {
    if (!memchr(text.data, byte, text.size)) return 0;
    size_t count = 0, at = 0;
    for (; at + BLOCK <= text.size; at += BLOCK) {
        unsigned char in_block = 0;
        for (size_t i = 0; i < BLOCK; i++) in_block += text.data[at + i] == byte;
        count += in_block;
    }
    for (; at < text.size; at++) count += text.data[at] == byte;
    return count;
}

size_t pv_count_lines(pv_text text) {
    size_t count = count_byte(text, '\n');
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, '\r', (size_t)(end - at))); at++)
        count += at + 1 == end || at[1] != '\n';
    return count;
}

// The size of the whole records at the start of the text. A last \r may be half of a \r\n.
static size_t whole_records(const pv_records *records, pv_text text) {
    bool inside = records->quoted && count_byte(text, '"') % 2;
    size_t size = text.size;
    if (size && text.data[size - 1] == '\r') size--;
    for (; size; size--) {
        if (!inside && pv_is_line_break(text.data[size - 1])) break;
        inside ^= records->quoted && text.data[size - 1] == '"';
    }
    return size;
}

void pv_run_begin(pv_buffer *run) {
    static const char padding[PV_PADDING];
    pv_buffer_clear(run);
    pv_buffer_add(run, padding, PV_PADDING);
}

bool pv_run_end(pv_buffer *run) {
    char *padding = pv_buffer_room(run, PV_PADDING);
    if (padding) memset(padding, 0, PV_PADDING);
    return padding && !run->failed;
}

static pv_status close_run(pv_buffer *run, pv_error *err) {
    if (run->size > PV_PADDING && run->data[run->size - 1] == '\x1A') run->size--; // DOS's end mark
    if (run->size > PV_PADDING && !pv_is_line_break(run->data[run->size - 1]))
        pv_buffer_puts(run, "\n");
    return pv_run_end(run) ? PV_OK : pv_fail_memory(err);
}

// Rewrites what `out` holds from `start` on. Returns whether the last line wanted has ended.
static bool filter_lines(pv_line_filter *self, bool ended, size_t start, pv_buffer *out) {
    size_t to = start, prefix = self->comment ? strlen(self->comment) : 0;
    bool done = false;
    for (size_t at = start; at < out->size && !done; at++) {
        if (!self->previous && out->size - at >= 3 &&
            !memcmp(out->data + at, PV_BYTE_ORDER_MARK, 3)) {
            at += 2;
            continue;
        }
        char byte = out->data[at];
        bool begins = !self->previous || pv_is_line_break(self->previous);
        if (pv_is_line_break(byte)) {
            self->lines += byte == '\r' || self->previous != '\r';
            self->dropping = false;
            done = self->last && self->lines == self->last;
        } else if (begins && !self->quoted) {
            if (out->size - at < prefix && !ended) {
                pv_buffer_add(&self->waiting, out->data + at, out->size - at);
                break;
            }
            self->dropping =
                self->lines + 1 < self->first ||
                (prefix && self->lines + 1 != self->header && out->size - at >= prefix &&
                 !memcmp(out->data + at, self->comment, prefix));
            if (self->dropping) out->data[to++] = *PV_DROPPED_LINE;
        }
        if (!self->dropping) out->data[to++] = byte;
        // Only at the start of a cell does a mark open a quotation, so 5" in a TSV file opens none.
        if (byte == '"' && !self->dropping)
            self->quoted = !self->quoted && (begins || strchr(",;|\t\"= ", self->previous));
        self->previous = (char)(byte ? byte : ' ');
    }
    out->size = to;
    return done;
}

static pv_status read_more(pv_records *records, size_t size, pv_buffer *out, pv_error *err) {
    pv_line_filter *filter = &records->filter;
    if (!filter->comment && !filter->last && filter->lines + 1 >= filter->first)
        return pv_decoder_read(&records->decoder, size, out, err);
    size_t start = out->size;
    pv_buffer_add(out, pv_buffer_string(&filter->waiting), filter->waiting.size);
    pv_buffer_clear(&filter->waiting);
    pv_status status = pv_decoder_read(&records->decoder, size, out, err);
    if (filter_lines(filter, records->decoder.ended || status != PV_OK, start, out)) {
        records->decoder.ended = true;
        if (status == PV_ERROR_DATA) status = PV_OK; // The fault lies below the table.
    }
    return filter->waiting.failed ? pv_fail_memory(err) : status;
}

pv_status pv_records_look_ahead(pv_records *records, size_t size, pv_error *err) {
    while (!records->decoder.ended && records->ahead.size - records->start < size) {
        size_t wanted = size - (records->ahead.size - records->start);
        PV_TRY(read_more(records, wanted < LEAST_READ ? LEAST_READ : wanted, &records->ahead, err));
    }
    return PV_OK;
}

pv_status pv_records_skip(pv_records *records, size_t lines, pv_error *err) {
    while (lines) {
        PV_TRY(pv_records_look_ahead(records, 2, err));
        size_t left = records->ahead.size - records->start;
        if (!left) break;
        const char *at = records->ahead.data + records->start++;
        lines -= at[0] == '\n' || (at[0] == '\r' && (left == 1 || at[1] != '\n'));
    }
    return PV_OK;
}

static bool is_drained(const pv_records *records) {
    return records->decoder.ended && records->start == records->ahead.size;
}

// Appends about `size` bytes: those read ahead, then new ones straight from the decoder.
static pv_status extend_run(pv_records *records, size_t size, pv_buffer *run, pv_error *err) {
    size_t held = records->ahead.size - records->start;
    if (held > size) held = size;
    pv_buffer_add(run, pv_buffer_string(&records->ahead) + records->start, held);
    records->start += held;
    if (run->failed) return pv_fail_memory(err);
    if (held == size || records->decoder.ended) return PV_OK;
    return read_more(records, size - held, run, err);
}

// Moves the unfinished record at the end of the run back to `ahead`.
static pv_status hand_back(pv_records *records, size_t size, pv_buffer *run, pv_error *err) {
    run->size -= size;
    if (records->start < records->ahead.size) {
        records->start -= size;
        return PV_OK;
    }
    records->start = 0;
    pv_buffer_clear(&records->ahead);
    pv_buffer_add(&records->ahead, run->data + run->size, size);
    return records->ahead.failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status fail_long_row(const pv_records *records, pv_buffer *run, pv_error *err) {
    bool unclosed = records->quoted && count_byte(pv_run_text(run), '"') % 2;
    run->size = PV_PADDING;
    return pv_fail(err, PV_ERROR_LIMIT, "this row is longer than the limit of %d MB%s",
                   PV_MOST_ROW_BYTES / PV_MEGABYTE,
                   unclosed ? "; a quotation mark in it seems never to be closed" : "");
}

pv_status pv_records_take(pv_records *records, size_t size, pv_buffer *run, pv_error *err) {
    pv_run_begin(run);
    for (;;) {
        PV_TRY(extend_run(records, size, run, err));
        if (is_drained(records)) break;
        pv_text text = pv_run_text(run);
        size_t whole = whole_records(records, text);
        if (whole) {
            PV_TRY(hand_back(records, text.size - whole, run, err));
            break;
        }
        if (text.size > PV_MOST_ROW_BYTES) return fail_long_row(records, run, err);
        size_t allowed = PV_MOST_ROW_BYTES + 1 - text.size;
        size = text.size + LEAST_READ < allowed ? text.size + LEAST_READ : allowed;
    }
    return close_run(run, err);
}

pv_status pv_records_peek(const pv_records *records, size_t size, pv_buffer *run, pv_error *err) {
    pv_text text = {pv_buffer_string(&records->ahead) + records->start,
                    records->ahead.size - records->start};
    if (text.size > size || !records->decoder.ended)
        text.size =
            whole_records(records, (pv_text){text.data, text.size < size ? text.size : size});
    pv_run_begin(run);
    pv_buffer_add(run, text.data, text.size);
    return close_run(run, err);
}

void pv_records_free(pv_records *records) {
    pv_decoder_free(&records->decoder);
    pv_buffer_free(&records->filter.waiting);
    pv_buffer_free(&records->ahead);
}
