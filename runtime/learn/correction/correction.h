// A correction to base scores, which are another model's or minus the expected costs. Each limit
// puts a price on a label, and the correction takes off the price that a row can expect to pay:
//
//   score(x, k) = base(x, k) - sum over tables, kinds r and truths t of
//                              P(r | x) P(t | x) price(r, t, k)
//
// A kind is a set of rows that a limit treats alike, such as a group. Trees tell P(r | x) from the
// features, so a hidden group stays hidden. P(t | x) is the base model's, calibrated.
#ifndef PV_LEARN_CORRECTION_H
#define PV_LEARN_CORRECTION_H

#include "runtime/learn/learner.h"

enum { PV_MOST_KINDS = 256 };

// A score further below its row's best is calibrated as if this far. It may be minus infinity.
#define PV_FURTHEST_SCORE 40.0

// Turns scores into the logits `scale` * score + `offsets`.
typedef struct pv_calibration {
    double scale, *offsets;
} pv_calibration;

// Fits those logits to the rows whose truth is not negative. The scores stay as they are unless
// that takes more than the share `worthwhile` off the loss, and more than chance would. False when
// memory runs out.
bool pv_calibration_fit(const double *scores, const int32_t *truth, size_t rows, size_t truths,
                        double worthwhile, pv_arena *arena, pv_calibration *out);
// One row's probabilities.
void pv_calibration_apply(const pv_calibration *calibration, const double *scores, size_t truths,
                          double *probabilities);

typedef struct pv_price_table {
    size_t kinds;
    size_t truths;     // 1 if the prices are the same for every truth
    const void *trees; // weights of the learner `trees`, with a score for each kind; NULL for one
    double *prices;    // kinds by truths by labels
} pv_price_table;

// With no tables it changes nothing.
typedef struct pv_correction {
    size_t labels, truths;
    pv_calibration calibration;
    pv_price_table *tables;
    size_t table_count;
} pv_correction;

// Bytes that the next two need for up to this many rows.
size_t pv_correction_scratch_size(const pv_correction *correction, size_t rows);
// `beliefs` are the base model's scores, rows by truths. `scores` come in as the base, and may be
// that same array.
void pv_correction_apply(const pv_correction *correction, const pv_features *features,
                         const double *beliefs, void *scratch, double *scores);

// Its two steps, for a caller who tries many prices on the same rows. The first fills rows by
// kinds with P(r | x). The second takes one row's expected price off its scores.
void pv_price_table_chances(const pv_price_table *table, const pv_features *features, void *scratch,
                            float *chances);
void pv_price_table_charge(const pv_price_table *table, size_t labels, const float *chances,
                           const double *probabilities, double *scores);

void pv_correction_encode(const pv_correction *correction, pv_buffer *out);
// The bytes are not trusted. The shape's labels are the truths.
pv_status pv_correction_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                               pv_correction **out, pv_error *err);

#endif
