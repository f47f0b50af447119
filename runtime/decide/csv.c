#include "runtime/decide/csv.h"

#include <math.h>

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
