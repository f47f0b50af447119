// The portable kernels, which work on eight bytes in a word, and the choice of a set.
#include "runtime/data/cells/kernels.h"

#include <math.h>

#define EACH_BYTE(byte) (0x0101010101010101U * (unsigned char)(byte))

// Bit i says whether byte i of the word is `byte`.
static uint64_t match_bytes(uint64_t word, char byte) {
    word ^= EACH_BYTE(byte);
    uint64_t zeros = ~(((word & EACH_BYTE(0x7F)) + EACH_BYTE(0x7F)) | word) & EACH_BYTE(0x80);
    return (zeros * 0x0002040810204081U) >> 56;
}

static void find_structure(const char *text, size_t start, size_t end, char delimiter,
                           pv_structure *out) {
    for (size_t at = start; at < end; at += 64) {
        uint64_t delimiters = 0, breaks = 0, quotes = 0;
        for (size_t byte = 0; byte < 64; byte += 8) {
            uint64_t word = pv_load_word(text + at + byte);
            delimiters |= match_bytes(word, delimiter) << byte;
            breaks |= (match_bytes(word, '\n') | match_bytes(word, '\r')) << byte;
            quotes |= match_bytes(word, '"') << byte;
        }
        pv_structure_add(out, (uint32_t)at, delimiters, breaks, quotes);
    }
}

static double read_integer(pv_text cell) {
    if (cell.size > 8 || cell.size == 0) return NAN;
    bool negative = cell.data[0] == '-';
    size_t count = cell.size - negative;
    if (!count) return NAN;
    uint64_t digits = (pv_load_word(cell.data + negative) ^ EACH_BYTE('0')) << (64 - 8 * count);
    if (((digits + EACH_BYTE(0x76)) | digits) & EACH_BYTE(0x80)) return NAN;
    // Neighbours join into pairs, then fours, then all eight.
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FFU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFFU;
    double value = (uint32_t)(digits * 10000 + (digits >> 32));
    return negative ? -value : value;
}

static bool read_integers(const pv_cells *cells, double low, double high, double *out) {
    bool all = true;
    for (size_t row = 0; row < cells->rows; row++) {
        double value = read_integer(pv_cell_at(cells, row));
        bool fits = value >= low && value <= high;
        out[row] = fits ? value : NAN;
        all &= fits;
    }
    return all;
}

const pv_reader_kernels pv_reader_portable = {find_structure, read_integers};

const pv_reader_kernels *pv_reader_kernels_best(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return &pv_reader_avx2;
#endif
    return &pv_reader_portable;
}
