// What is said of a decision beside its label and probabilities: its status, the rules that acted,
// reasons, and copies of columns and of the label's attributes.
#ifndef PV_DECIDE_DETAILS_H
#define PV_DECIDE_DETAILS_H

#include "runtime/decide/decide.h"

// What a prediction comes with.
typedef struct pv_prediction_columns {
    bool probabilities, why;
    size_t reasons;
    const char *against;     // the label that the reasons are about, or NULL for the runner-up
    const char *const *keep; // columns of the data, or `label.ATTRIBUTE`
    size_t keep_count;
    bool total_score; // whether the report needs it, which means scoring determined rows too
} pv_prediction_columns;

typedef enum pv_detail_type {
    PV_DETAIL_WORD, // a label or a status, which must read back as it is
    PV_DETAIL_TEXT, // anyone's, which a spreadsheet must not run
    PV_DETAIL_NUMBER,
} pv_detail_type;

typedef struct pv_detail {
    const char *name;
    pv_detail_type type;
} pv_detail;

// The text's `data` is NULL, and the number NaN, where there is none. A number has both.
typedef struct pv_detail_cell {
    pv_text text;
    double number;
} pv_detail_cell;

typedef struct pv_details pv_details;

// It borrows the decider, and adds the fields that it reads.
pv_status pv_details_new(const pv_decider *decider, const pv_prediction_columns *columns,
                         size_t workers, pv_fields *fields, pv_details **out, pv_error *err);
const pv_detail *pv_details_columns(const pv_details *details, size_t *count);
// What a sink must ask for, for these columns and the probabilities.
unsigned pv_details_wants(const pv_details *details);

// Call it for each tile, before its rows.
pv_status pv_details_load(pv_details *details, size_t worker, const pv_decisions *tile,
                          pv_error *err);
// A cell for each column. They last until that worker's next call.
pv_status pv_details_of_row(pv_details *details, size_t worker, const pv_decisions *tile,
                            size_t row, const pv_detail_cell **out, pv_error *err);
void pv_details_free(pv_details *details);

#endif
