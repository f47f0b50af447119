// What a certificate is drawn from, and the steps that add its bounds.
#ifndef PV_CERTIFY_EVIDENCE_H
#define PV_CERTIFY_EVIDENCE_H

#include "runtime/base/json.h"
#include "runtime/certify/units.h"
#include "runtime/decide/decide.h"
#include "runtime/train/training.h"

typedef struct pv_evidence {
    const pv_decider *decider;
    const pv_program *program;
    const pv_job *job;
    double delta;
    pv_arena arena;
    const pv_decisions *all;
    pv_batch batch;
    bool optimal;  // whether the batch rules' labelling was proved best
    bool held_out; // The rows are not the training rows, nor do they overlap them.
    const int32_t *truth;
    const int32_t *namesakes; // as pv_truth_namesakes gives them; without, no row is `wrong`
    // A byte for each row. A row is judged if it is not bad and has a recorded outcome.
    uint8_t *judged, *wrong, *wrong_unrepaired, *wrong_unverified, *determined, *contradicted;
    pv_units units;
    json_t *expectations, *bounds, *not_given;
} pv_evidence;

// Each adds to `bounds` what applies, and to `not_given` why the rest does not.
void pv_bounds_of_rows(pv_evidence *evidence);         // margin, determined, inference
void pv_bounds_of_expectations(pv_evidence *evidence); // pacc
pv_status pv_bounds_of_tuples(pv_evidence *evidence,
                              pv_error *err); // tuple_inference, tuple_margin

// Under costs: sets `cost`, `rows_unpriced`, `cost_upper` and `cost_range_assumed`, as pv_json_set
// does.
pv_status pv_certificate_add_cost(pv_evidence *evidence, json_t **certificate, pv_error *err);

// ---- For the bounds.

typedef struct pv_figure {
    const char *name;
    double value;
} pv_figure;

typedef struct pv_bound {
    const char *name, *source, *formula, *covers;
    double value;
    double trivial;                 // what is true of any model, so that no more than it is vacuous
    bool needs_new_rows;            // It is measured on the rows certified, and not in training.
    const pv_figure *figures;       // ending with a NULL name
    const char *const *assumptions; // ending with NULL
} pv_bound;

// Returns the new entry, borrowed, or NULL when it is withheld or memory runs out.
json_t *pv_bound_add(pv_evidence *evidence, const pv_bound *bound);
void pv_bound_withhold(pv_evidence *evidence, const char *name, const char *why);

// What limits a linear model's Rademacher complexity: R_m is at most `d` over the root of m.
typedef struct pv_capacity {
    double weight_norm, weight_bound, feature_norm, d;
    double cells; // in the grid of margins and weight bounds, over which delta is divided
    const char *feature_assumption;
    const char *unknown; // why there is no such limit, or NULL
} pv_capacity;

pv_capacity pv_capacity_of(const pv_evidence *evidence);
// Why no bound of the theory's covers these outputs, or NULL.
const char *pv_theory_lacks(const pv_evidence *evidence);

#define PV_CAPACITY_FIGURES(capacity)                                                              \
    {"weight_norm", (capacity).weight_norm}, {"weight_bound", (capacity).weight_bound},            \
        {"feature_norm", (capacity).feature_norm}, {"D", (capacity).d}, {                          \
        "grid_cells", (capacity).cells                                                             \
    }

#endif
