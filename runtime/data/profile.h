// What each column of a data set holds, as a declaration would put it.
#ifndef PV_DATA_PROFILE_H
#define PV_DATA_PROFILE_H

#include "runtime/data/source.h"

typedef struct pv_column_profile {
    // A declaration that accepts every row. Its range is that of the values seen, and its `name`
    // is NULL.
    pv_input input;
    bool is_repeated;       // another column has the very same name, so neither can be read
    bool is_nested;         // it holds objects, or lists of more than texts, which no input takes
    bool has_twin;          // another column's name differs only in case or spacing
    bool is_bytes;          // an array of bytes, which may hold 0 to 255
    bool came_as_lists;     // then each of its `values` is written [a;b], and no item is quoted
    bool items_blurred;     // and yet they do not show where each item ends
    size_t known, distinct; // cells that are not missing; different texts among them
    // In a column of text that is mostly numbers, the first cell that is not, and its row.
    pv_text stray;
    size_t stray_row;
    pv_text marker; // in a column of text, one that was read as missing
} pv_column_profile;

// Starts as {0}.
typedef struct pv_profile {
    pv_arena arena;
    size_t rows;
    pv_input label;             // a category, in numeric or else alphabetical order
    pv_column_profile *columns; // the others; a vector's many columns are one
    size_t count;
} pv_profile;

// Reads all of the source. The caller frees the profile, whatever the status.
pv_status pv_profile_make(pv_profile *profile, pv_source *source, const char *label,
                          const pv_job *job, pv_error *err);
void pv_profile_free(pv_profile *profile);

// Whether the text is a whole number that a rule file would spell the same way: 7, but not 007.
bool pv_is_plainly_whole(pv_text text);

#endif
