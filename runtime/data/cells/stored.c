// Widens stored numbers to doubles, and prints them.
#include "runtime/data/cells/stored.h"

#include <math.h>

#include "runtime/base/text.h"

size_t pv_storage_size(pv_storage storage) {
    static const uint8_t sizes[PV_LARGE_UTF8 + 1] = {
        [PV_FLOAT64] = 8, [PV_FLOAT32] = 4, [PV_INT8] = 1,   [PV_INT16] = 2,  [PV_INT32] = 4,
        [PV_INT64] = 8,   [PV_UINT8] = 1,   [PV_UINT16] = 2, [PV_UINT32] = 4, [PV_UINT64] = 8};
    return sizes[storage];
}

// Hosts' buffers need not be aligned.
#define WIDEN(type)                                                                                \
    for (size_t i = 0; i < count; i++) {                                                           \
        type number;                                                                               \
        memcpy(&number, (const char *)column->values + (first + i) * sizeof number,                \
               sizeof number);                                                                     \
        out[i] = (double)number;                                                                   \
    }                                                                                              \
    break

void pv_stored_widen(const pv_column *column, size_t first, size_t count, double *out) {
    switch (column->storage) {
    case PV_FLOAT64: WIDEN(double);
    case PV_FLOAT32: WIDEN(float);
    case PV_INT8: WIDEN(int8_t);
    case PV_INT16: WIDEN(int16_t);
    case PV_INT32: WIDEN(int32_t);
    case PV_INT64: WIDEN(int64_t);
    case PV_UINT8: WIDEN(uint8_t);
    case PV_UINT16: WIDEN(uint16_t);
    case PV_UINT32: WIDEN(uint32_t);
    case PV_UINT64: WIDEN(uint64_t);
    default:
        for (size_t i = 0; i < count; i++) out[i] = pv_bit_at(column->values, first + i);
    }
}

double pv_half_to_double(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                 : ldexp(fraction, -24);
    return half >> 15 ? -size : size;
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

// The decimal with the fewest digits that rounds to this float, so that 0.1f is the value `0.1`.
static double shorten(float number) {
    for (double scale = 1; scale <= 1e12; scale *= 10) {
        double rounded = round(number * scale) / scale;
        if ((float)rounded == number) return rounded;
    }
    return number;
}

void pv_stored_print(const pv_column *column, size_t index, pv_buffer *out) {
    if (column->storage == PV_INT64 || column->storage == PV_UINT64) {
        uint64_t bits = pv_load_word((const char *)column->values + index * sizeof bits);
        bool negative = column->storage == PV_INT64 && bits >> 63;
        print_whole(negative ? 0 - bits : bits, negative, out);
        return;
    }
    double number;
    pv_stored_widen(column, index, 1, &number);
    if (column->storage == PV_BITS)
        pv_buffer_puts(out, number ? "true" : "false");
    else
        pv_print_number(column->storage == PV_FLOAT32 ? shorten((float)number) : number, out);
}

bool pv_stored_to_cells(const pv_column *column, pv_cell_writer *writer, pv_cells *out) {
    if (!pv_cell_writer_begin(writer, column->length)) return false;
    for (size_t row = column->offset; row < column->offset + column->length; row++) {
        if (!column->validity || pv_bit_at(column->validity, row))
            pv_stored_print(column, row, &writer->text);
        pv_cell_writer_put(writer, (pv_text){0});
    }
    return pv_cell_writer_end(writer, 1, out);
}
