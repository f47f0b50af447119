// The portable kernels, which work on eight bytes in a word, and the choice of a set.
#include "runtime/data/cells/kernels.h"

#include <math.h>

#include "runtime/base/cpu.h"

// Bit i says whether byte i of the word is `byte`.
static uint64_t match_bytes(uint64_t word, char byte) {
    word ^= PV_EACH_BYTE(byte);
    uint64_t zeros =
        ~(((word & PV_EACH_BYTE(0x7F)) + PV_EACH_BYTE(0x7F)) | word) & PV_EACH_BYTE(0x80);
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
        for (uint64_t bits = pv_structure_count(out, delimiters, breaks, quotes); bits;
             bits &= bits - 1)
            out->places[out->count++] = (uint32_t)at + (uint32_t)__builtin_ctzll(bits);
    }
}

static double read_short_number(pv_text cell, char mark) {
    static const double tens[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1};
    if (cell.size > 8 || cell.size == 0) return NAN;
    bool negative = cell.data[0] == '-';
    size_t count = cell.size - negative;
    if (!count) return NAN;
    uint64_t digits = (pv_load_word(cell.data + negative) ^ PV_EACH_BYTE('0')) << (64 - 8 * count);
    uint64_t marks = mark ? match_bytes(digits, (char)(mark ^ '0')) : 0;
    int place = marks ? __builtin_ctzll(marks) : 7;
    if (marks) {
        if (count == 1) return NAN;
        uint64_t before = (1ULL << 8 * place) - 1;
        digits = (digits & before) << 8 | (digits & ~before << 8);
    }
    if (!pv_join_digits(digits, &digits)) return NAN;
    double value = (uint32_t)digits;
    if (marks) value /= tens[place];
    return negative ? -value : value;
}

static bool read_short_numbers(const pv_cells *cells, char mark, double low, double high,
                               double *out) {
    bool all = true;
    for (size_t row = 0; row < cells->rows; row++) {
        double value = read_short_number(pv_cell_at(cells, row), mark);
        bool fits = value >= low && value <= high;
        out[row] = fits ? value : NAN;
        all &= fits;
    }
    return all;
}

const pv_reader_kernels pv_reader_portable = {find_structure, read_short_numbers};

const pv_reader_kernels *pv_reader_kernels_best(void) {
#if defined(__x86_64__)
    if (pv_cpu_best() >= PV_CPU_AVX2) return &pv_reader_avx2;
#endif
    return &pv_reader_portable;
}
