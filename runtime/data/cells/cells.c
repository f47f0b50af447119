// Writes cells end to end, padded like a run of records, and prints stored numbers as cells.
#include "runtime/data/cells/cells.h"

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/data/bytes/bytes.h"

bool pv_cell_writer_begin(pv_cell_writer *writer, size_t cells) {
    pv_run_begin(&writer->text);
    pv_buffer_clear(&writer->kinds);
    writer->count = 0;
    if (!PV_RESERVE(writer->places, writer->capacity, cells + 1)) return false;
    writer->places[0] = PV_PADDING - 1;
    return !writer->text.failed;
}

void pv_cell_writer_put(pv_cell_writer *writer, pv_text text) {
    pv_buffer *buffer = &writer->text;
    if (buffer->capacity - buffer->size <= text.size + 1 && !pv_buffer_room(buffer, text.size + 1))
        return;
    if (text.size) memcpy(buffer->data + buffer->size, text.data, text.size);
    buffer->size += text.size;
    writer->places[++writer->count] = (uint32_t)buffer->size;
    buffer->data[buffer->size++] = '\n';
}

void pv_cell_writer_mark(pv_cell_writer *writer, pv_cell_kind kind) {
    pv_cell_writer_put(writer, (pv_text){0});
    pv_buffer *kinds = &writer->kinds;
    if (kinds->size + 1 < kinds->capacity || pv_buffer_room(kinds, 1))
        kinds->data[kinds->size++] = (char)kind;
}

bool pv_cell_writer_end(pv_cell_writer *writer, size_t stride, pv_cells *out) {
    if (!pv_run_end(&writer->text) || writer->kinds.failed || writer->text.size > UINT32_MAX)
        return false;
    *out = (pv_cells){
        writer->text.data,      writer->places,
        writer->places + 1,     stride,
        writer->count / stride, writer->kinds.size ? (const uint8_t *)writer->kinds.data : NULL};
    return true;
}

void pv_cell_writer_free(pv_cell_writer *writer) {
    pv_buffer_free(&writer->text);
    pv_buffer_free(&writer->kinds);
    free(writer->places);
}

size_t pv_storage_size(pv_storage storage) {
    static const uint8_t sizes[PV_LARGE_LIST + 1] = {
        [PV_FLOAT64] = 8, [PV_FLOAT32] = 4, [PV_INT8] = 1,   [PV_INT16] = 2,  [PV_INT32] = 4,
        [PV_INT64] = 8,   [PV_UINT8] = 1,   [PV_UINT16] = 2, [PV_UINT32] = 4, [PV_UINT64] = 8};
    return sizes[storage];
}

double pv_half_decimal(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double sign = half >> 15 ? -1 : 1;
    if (exponent == 31) return fraction ? NAN : sign * INFINITY;
    double step = ldexp(1, (exponent ? exponent : 1) - 25);
    double size = (fraction + (exponent ? 1024 : 0)) * step;
    double step_below = fraction || exponent < 2 ? step : step / 2;
    for (int places = -4;; places++) {
        double ten = pow(10, abs(places));
        double rounded = places < 0 ? rint(size / ten) * ten : rint(size * ten) / ten;
        double off = rounded < size ? (size - rounded) / step_below : (rounded - size) / step;
        if (off < 0.5 || (off == 0.5 && fraction % 2 == 0)) return sign * rounded;
    }
}

static void print_whole(uint64_t size, bool negative, pv_buffer *out) {
    char digits[24], *at = digits + sizeof digits;
    do *--at = (char)('0' + size % 10);
    while (size /= 10);
    if (negative) *--at = '-';
    pv_buffer_add(out, at, (size_t)(digits + sizeof digits - at));
}

void pv_print_number(double number, pv_buffer *out) {
    if (fabs(number) < 0x1p63 && number == (double)(int64_t)number)
        print_whole((uint64_t)fabs(number), number < 0, out);
    else if (!isnan(number))
        pv_buffer_puts(out, pv_show_number(number).text);
}

void pv_print_digits(const char *pattern, int64_t digits, pv_buffer *out) {
    size_t size = strlen(pattern);
    pv_buffer_add(out, pattern, size);
    for (size_t at = 1; !out->failed && at <= size; at++) {
        if (pattern[size - at] != '#') continue;
        out->data[out->size - at] = (char)('0' + digits % 10);
        digits /= 10;
    }
}

void pv_print_day(int days, pv_buffer *out) {
    pv_date date = pv_date_from_days(days);
    pv_print_digits("####-##-##", date.year * 10000 + date.month * 100 + date.day, out);
}

pv_cell_kind pv_stored_print(const pv_column *column, size_t index, pv_buffer *out) {
    if (column->storage == PV_BITS) {
        pv_buffer_puts(out, pv_bit_at(column->values, index) ? "true" : "false");
        return PV_CELL_TEXT;
    }
    if (column->storage == PV_INT64 || column->storage == PV_UINT64) {
        uint64_t bits = pv_load_word((const char *)column->values + index * sizeof bits);
        bool negative = column->storage == PV_INT64 && bits >> 63;
        print_whole(negative ? 0 - bits : bits, negative, out);
        return PV_CELL_NUMBER;
    }
    double number;
    pv_column_widen(column, index, 1, &number);
    pv_print_number(number, out);
    return isnan(number) ? PV_CELL_NULL : PV_CELL_NUMBER;
}

void pv_drop_zeros(pv_buffer *out, size_t start) {
    if (out->size == start || !memchr(out->data + start, '.', out->size - start)) return;
    while (out->data[out->size - 1] == '0') out->size--;
    out->size -= out->data[out->size - 1] == '.';
}

void pv_print_list(pv_text list, pv_buffer *out) {
    const char *separator = "";
    pv_buffer_puts(out, "[");
    for (pv_text item; pv_list_next(&list, &item);) {
        if (*item.data == *PV_ITEM_OPEN || *item.data == *PV_ITEM_CLOSE) continue;
        if (*item.data == *PV_ITEM_NULL) item = pv_text_of("null");
        pv_buffer_puts(out, separator);
        pv_buffer_add(out, item.data, item.size);
        separator = ";";
    }
    pv_buffer_puts(out, "]");
}

bool pv_stored_to_cells(const pv_column *column, pv_cell_writer *writer, pv_cells *out) {
    if (!pv_cell_writer_begin(writer, column->length)) return false;
    for (size_t row = 0; row < column->length; row++) {
        pv_cell_kind kind = PV_CELL_NULL;
        for (size_t i = 0; !pv_is_null(column, row) && i < column->width; i++) {
            if (column->width > 1) pv_buffer_puts(&writer->text, PV_ITEM_START);
            kind =
                pv_stored_print(column, (column->offset + row) * column->width + i, &writer->text);
            if (column->width == 1) break;
            if (kind == PV_CELL_NULL) pv_buffer_puts(&writer->text, PV_ITEM_NULL);
            kind = PV_CELL_LIST;
        }
        pv_cell_writer_mark(writer, kind);
    }
    return pv_cell_writer_end(writer, 1, out);
}
