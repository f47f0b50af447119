#include "runtime/decide/listing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <zlib.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

// Semicolons and tabs too, because some spreadsheets split on them whatever the delimiter is.
static bool needs_quotes(char byte) {
    return byte == ',' || byte == '"' || byte == '\n' || byte == '\r' || byte == ';' ||
           byte == '\t';
}

void pv_csv_close_cell(pv_buffer *out, size_t start) {
    size_t quotes = 0;
    bool quoted = false;
    for (size_t at = start; at < out->size; at++) {
        quoted |= needs_quotes(out->data[at]);
        quotes += out->data[at] == '"';
    }
    if (!quoted || !pv_buffer_room(out, quotes + 2)) return;
    size_t from = out->size;
    out->size += quotes + 2;
    char *to = out->data + out->size;
    *to = '\0';
    *--to = '"';
    while (from > start) {
        char byte = *--to = out->data[--from];
        if (byte == '"') *--to = '"';
    }
    *--to = '"';
}

void pv_csv_cell(pv_buffer *out, pv_text text) {
    size_t start = out->size;
    pv_buffer_add(out, text.data, text.size);
    pv_csv_close_cell(out, start);
}

static size_t skip_any(pv_text text, size_t at, const char *bytes) {
    while (at < text.size && text.data[at] && strchr(bytes, text.data[at])) at++;
    return at;
}

static bool is_signed_number(pv_text text) {
    if (text.data[0] != '-' && text.data[0] != '+') return false;
    size_t at = skip_any(text, 1, "0123456789.,");
    if (at > 1 && at + 1 < text.size && (text.data[at] == 'e' || text.data[at] == 'E')) {
        bool has_sign = text.data[at + 1] == '-' || text.data[at + 1] == '+';
        at = skip_any(text, at + 1 + has_sign, "0123456789");
    }
    return skip_any(text, at, "%") == text.size;
}

static bool could_run(pv_text text) {
    if (skip_any(text, 0, "\t\r")) return true;
    text = pv_unicode_trim(text);
    return skip_any(text, 0, "=+-@") && !is_signed_number(text);
}

void pv_csv_inert_cell(pv_buffer *out, pv_text text) {
    size_t start = out->size;
    if (text.size && could_run(text)) pv_buffer_puts(out, "'");
    pv_buffer_add(out, text.data, text.size);
    pv_csv_close_cell(out, start);
}

// By hand, because printf takes several times as long as scoring the row did.
void pv_csv_probability(pv_buffer *out, double probability) {
    enum { DIGITS = 12, MOST_ZEROS = 10 };
    static const double tens[] = {1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (probability == 0 || probability >= 1 - 5e-13) {
        pv_buffer_add(out, probability == 0 ? "0" : "1", 1);
        return;
    }
    size_t zeros = 0;
    while (zeros <= MOST_ZEROS && probability * tens[zeros] < 1e11 - 0.05) zeros++;
    if (zeros > MOST_ZEROS) {
        pv_buffer_puts(out, pv_show_number(probability).text);
        return;
    }
    char text[2 + MOST_ZEROS + DIGITS] = "0.";
    size_t size = 2 + zeros + DIGITS;
    uint64_t digits = (uint64_t)llrint(probability * tens[zeros]);
    for (size_t at = size; at > 2; digits /= 10) text[--at] = (char)('0' + digits % 10);
    while (text[size - 1] == '0') size--;
    pv_buffer_add(out, text, size);
}

// A gzip file may be any number of members, so each piece is one of its own.
static pv_status write_gzip(pv_output *output, const pv_buffer *text, pv_error *err) {
    enum { GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8, MOST_BYTES = 1 << 30 };
    pv_status status = PV_OK;
    for (size_t done = 0; status == PV_OK && done < text->size; done += MOST_BYTES) {
        z_stream stream = {.next_in = (Bytef *)text->data + done,
                           .avail_in =
                               text->size - done < MOST_BYTES ? text->size - done : MOST_BYTES};
        if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                         Z_DEFAULT_STRATEGY) != Z_OK)
            return pv_fail_memory(err);
        stream.avail_out = deflateBound(&stream, stream.avail_in);
        Bytef *packed = stream.next_out = pv_alloc(stream.avail_out, 1);
        status = packed && deflate(&stream, Z_FINISH) == Z_STREAM_END
                     ? pv_output_write(output, packed, stream.total_out, err)
                     : pv_fail_memory(err);
        deflateEnd(&stream);
        free(packed);
    }
    return status;
}

pv_status pv_listing_write(const pv_listing *listing, pv_buffer *text, pv_error *err) {
    if (text->failed) return pv_fail_memory(err);
    bool quoted = false;
    for (size_t at = 0; listing->tabs && at < text->size; at++) {
        quoted ^= text->data[at] == '"';
        if (!quoted && text->data[at] == ',') text->data[at] = '\t';
    }
    if (listing->output && listing->gzip) PV_TRY(write_gzip(listing->output, text, err));
    if (listing->output && !listing->gzip)
        PV_TRY(pv_output_write(listing->output, text->data, text->size, err));
    pv_buffer_clear(text);
    return PV_OK;
}

pv_row_counter pv_row_counter_at(uint64_t row) {
    pv_row_counter counter = {0};
    counter.size = (size_t)sprintf(counter.text, "%" PRIu64 ",", row);
    return counter;
}
