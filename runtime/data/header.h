// A source's named columns, and how names find them. Starts as {0}.
#ifndef PV_DATA_HEADER_H
#define PV_DATA_HEADER_H

#include "runtime/base/buffer.h"
#include "runtime/base/names.h"

typedef struct pv_heading {
    const char *name;
    size_t position; // among the format's own columns, which include the unnamed ones
    size_t width;
    uint32_t shape[3]; // of an array's row, where it has two or three dimensions
    ptrdiff_t twin;    // the next column whose name matches the same names, or -1
    size_t last_twin;  // in the first of such columns
    size_t counted_in; // for pv_header_count_once
} pv_heading;

typedef struct pv_header {
    pv_arena arena;
    pv_heading *columns;
    size_t count;
    pv_names keys;
    size_t *first_with_key;
    size_t key_count;
    pv_buffer scratch;
} pv_header;

// A blank name, or the one that pandas gives a saved index, adds no column.
pv_status pv_header_add(pv_header *header, pv_text name, size_t position, size_t width,
                        pv_error *err);
// The first column that matches, or -1. `scratch` says whether memory ran out.
ptrdiff_t pv_header_find(const pv_header *header, pv_text name, pv_buffer *scratch);
// Whether a column matches that has not yet done so in this `round`, which counts from 1.
bool pv_header_count_once(const pv_header *header, pv_text name, size_t round, pv_buffer *scratch);
// Of that column and its twins, the only one spelt exactly so; else -1.
ptrdiff_t pv_header_find_exactly(const pv_header *header, ptrdiff_t first, const char *name);

// How a table names a vector's columns: v0, v1, ... or v_1, v_2, ...
typedef struct pv_numbering {
    const char *stem, *joint;
    size_t first;
} pv_numbering;

// Returns how many numberings the header begins, of which `*out` is the first.
size_t pv_header_find_numbering(const pv_header *header, const char *stem, pv_numbering *out,
                                pv_buffer *scratch);
ptrdiff_t pv_header_find_element(const pv_header *header, pv_numbering numbering, size_t index,
                                 pv_buffer *scratch);

// Forgets the columns. Their names stay valid until the header is freed.
void pv_header_clear(pv_header *header);
void pv_header_free(pv_header *header);

#endif
