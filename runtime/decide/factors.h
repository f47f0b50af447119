// The columns that drove a model's choice on one row.
#ifndef PV_DECIDE_FACTORS_H
#define PV_DECIDE_FACTORS_H

#include "runtime/decide/decide.h"

// Adds a field for each of the model's columns, by which its cell is shown. Returns the first.
size_t pv_factors_add_fields(const pv_model *model, pv_fields *fields);

typedef struct pv_factor {
    size_t column; // of the model's encoding
    double contribution;
} pv_factor;

// One worker's. Starts as {0}. Its owner frees the arena.
typedef struct pv_factors {
    pv_arena arena;
    pv_factor *items; // largest in size first
    size_t count;
    double margin, base; // the contrast's score, and what the items leave of it
    double *by_column, *by_truth;
} pv_factors;

// The tile must have been decided with PV_WANT_PREFERRED and PV_WANT_FACTORS, by a model that has
// factors.
pv_status pv_factors_find(pv_factors *factors, const pv_decisions *tile, size_t row,
                          pv_contrast contrast, pv_error *err);
// The cells of a column. `text_fields` is what pv_factors_add_fields returned.
pv_column pv_factors_cells(const pv_decisions *tile, size_t text_fields, size_t column);

// Adds `against`, `margin`, `base` and `factors` to the story of one of the tile's rows. `factors`
// is null, and stands alone, if the row has no label or the learner cannot say.
pv_status pv_factors_tell(const pv_decisions *tile, size_t row, size_t text_fields, json_t **story,
                          pv_error *err);

#endif
