// The two loops in which reading a table spends its time, for each instruction set.
#ifndef PV_DATA_KERNELS_H
#define PV_DATA_KERNELS_H

#include <stdbool.h>

#include "runtime/data/cells/cells.h"

// The delimiters and line breaks outside quotation marks.
typedef struct pv_structure {
    uint32_t *places; // room for one for each byte, and 64 more
    size_t count, breaks, quotes;
    bool unquoted;   // quotation marks enclose nothing
    uint64_t inside; // all ones while a quotation is open
} pv_structure;

typedef struct pv_reader_kernels {
    // Adds those from text[start] to text[end - 1]. Zeros must follow, up to a multiple of 64.
    void (*find_structure)(const char *text, size_t start, size_t end, char delimiter,
                           pv_structure *out);
    // Reads each cell of up to eight bytes that is a number from `low` to `high`: digits, with
    // perhaps a minus sign and the decimal `mark`, unless that is 0. Gives NaN for the other cells,
    // and returns whether there were none.
    bool (*read_short_numbers)(const pv_cells *cells, char mark, double low, double high,
                               double *out);
} pv_reader_kernels;

extern const pv_reader_kernels pv_reader_portable, pv_reader_avx2;

// The fastest set that the CPU supports.
const pv_reader_kernels *pv_reader_kernels_best(void);

// Counts a block of 64 bytes, given a bit for each byte of each kind. Returns the bits of the
// places to add.
static inline uint64_t pv_structure_count(pv_structure *out, uint64_t delimiters, uint64_t breaks,
                                          uint64_t quotes) {
    uint64_t inside = out->inside;
    if (quotes) {
        out->quotes += (size_t)__builtin_popcountll(quotes);
        if (out->unquoted) quotes = 0;
        for (int shift = 1; shift < 64; shift *= 2) quotes ^= quotes << shift;
        inside ^= quotes;
        out->inside = 0 - (inside >> 63);
    }
    out->breaks += (size_t)__builtin_popcountll(breaks & ~inside);
    return (delimiters | breaks) & ~inside;
}

#endif
