// The inside of a model, for the code that trains, stores and measures one.
#ifndef PV_LEARN_MODEL_PARTS_H
#define PV_LEARN_MODEL_PARTS_H

#include "runtime/base/text.h"
#include "runtime/learn/correction/correction.h"
#include "runtime/learn/model.h"
#include "runtime/learn/model/sketch.h"

struct pv_model {
    pv_arena arena;              // holds the labels, the encoding and the weights
    uint32_t format;             // of the file that it was read from, or 0
    pv_program *program;         // that it was trained under
    pv_rules *deriving;          // owns `program` if that has features; else NULL
    pv_program *newer;           // that it was saved under, or NULL
    const pv_model *original;    // of a view, which owns only its arena
    const uint32_t *label_order; // likewise
    const pv_text *labels;       // that it scores, as many as the shape says: the truth's values
    pv_encoding encoding;
    const pv_learner *learner;
    void *weights;
    bool through_rules;
    uint32_t *recorded;        // under costs, a mask of the truths that training saw; NULL for all
    pv_correction *correction; // NULL if none is needed
    json_t *record;
    pv_sketch sketch; // of the training rows; empty in a file of format 1
    pv_usual *usual;  // for each feature, if the learner needs it and the file has it
};

// A model with copies of these, an empty record and no weights yet.
pv_status pv_model_new(const pv_program *program, const pv_encoding *encoding,
                       const pv_learner *learner, pv_model **out, pv_error *err);

// Moments are each feature's sum over some rows, and then each one's sum of squares. There are none
// unless the learner needs to know what is usual.
size_t pv_model_moment_count(const pv_model *model);
// Has pv_scorer_digest add its rows to these, unless they are NULL.
void pv_scorer_add_moments_to(pv_scorer *scorer, double *moments);
pv_status pv_model_set_usual(pv_model *model, const double *moments, size_t rows, pv_error *err);

// What pv_scorer_factors does with a row's features. It adds to `by_feature` and returns the base.
// Check the arena.
double pv_model_split_margin(const pv_model *model, const pv_features *row, pv_factor_query query,
                             double *by_feature, pv_arena *arena);
double pv_encoding_column_total(const pv_encoding *encoding, size_t which,
                                const double *by_feature);

// Readies a model with its program and encoding to derive its features.
pv_status pv_model_attach(pv_model *model, pv_error *err);

// A data fingerprint as the record holds it.
pv_shown pv_show_digest(uint64_t digest);

#endif
