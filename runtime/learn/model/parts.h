// The inside of a model, for the code that trains, stores and measures one.
#ifndef PV_LEARN_MODEL_PARTS_H
#define PV_LEARN_MODEL_PARTS_H

#include "runtime/base/text.h"
#include "runtime/learn/learner.h"
#include "runtime/learn/model.h"
#include "runtime/learn/model/sketch.h"

struct pv_model {
    pv_arena arena;              // holds the labels, the encoding and the weights
    uint32_t format;             // of the file that it was read from, or 0
    pv_program *program;         // that it was trained under
    pv_program *newer;           // that it was saved under, or NULL
    const pv_model *original;    // of a view, which owns only its arena
    const uint32_t *label_order; // likewise
    const pv_text *labels;       // as many as the encoding's shape says
    pv_encoding encoding;
    const pv_learner *learner;
    void *weights;
    bool through_rules;
    json_t *record;
    pv_sketch sketch; // of the training rows; empty in a file of format 1
};

// A model with copies of these, an empty record and no weights yet.
pv_status pv_model_new(const pv_program *program, const pv_encoding *encoding,
                       const pv_learner *learner, pv_model **out, pv_error *err);

// A data fingerprint as the record holds it.
pv_shown pv_show_digest(uint64_t digest);

#endif
