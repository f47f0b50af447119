// The rows on which statistical rules are measured: a data set, or a perturbed copy of one.
#ifndef PV_OBJECTIVE_SAMPLE_H
#define PV_OBJECTIVE_SAMPLE_H

#include "runtime/learn/encoding/encoder.h"
#include "runtime/rules/evaluate.h"

// Labelled data in memory. Its table starts with the program's inputs, training-only ones included.
typedef struct pv_labelled {
    const char *name;
    const pv_table *table;
    const pv_binding *binding;
    const int32_t *truth; // for each row: a label, PV_NO_LABEL, PV_NOT_RECORDED or PV_BAD_ROW
} pv_labelled;

// Places in a sample's rows. Training learns from those before PV_MARK_FITTED, of which the first
// few give quick estimates. Under --confidence the next steer it, and the last give the verdict.
typedef enum pv_row_mark {
    PV_MARK_START,
    PV_MARK_PROBED,
    PV_MARK_FITTED,
    PV_MARK_STEERING,
    PV_MARK_END,
} pv_row_mark;

typedef struct pv_split {
    bool shuffled;
    uint64_t seed;
    double steering, verdict; // the shares of rows that are set aside
} pv_split;

typedef struct pv_sample {
    const char *name;
    const char *path;       // as written after `on`, or NULL
    struct pv_sample *base; // the data as recorded, which may be this
    pv_perturbation perturbation;
    size_t rows, marks[PV_MARK_END + 1];
    size_t first, end; // the rows now under study

    // Under attack or noise these are the base's own, and rows are moved as they are scored.
    pv_table table;
    const pv_binding *binding;
    pv_evaluator *evaluator; // bound to the table
    pv_features features;
    uint32_t *lines; // each row's place in its file, from 0
    int32_t *truth;

    // Under swap: each row's row in the base, and where each base row's copies start.
    uint32_t *origins, *copies;
    size_t most_copies;

    uint32_t *masks;
    double *scores; // rows by labels, with no mask
    unsigned needs; // what rules read of its answers: PV_NEEDS_CHOICE and the like
    struct pv_aggregate **aggregates;
    size_t aggregate_count;
} pv_sample;

// What samples are made with. They live in its arena, and are released with pv_sample_release
// whether or not they were made.
typedef struct pv_sampler {
    const pv_rules *rules;
    const pv_encoding *encoding;
    pv_pool *pool;
    pv_arena *arena;
} pv_sampler;

// The rows that are not bad. It borrows the binding and the table's dictionaries.
pv_status pv_sample_take(const pv_sampler *sampler, const pv_labelled *data, const pv_split *split,
                         pv_sample *out, pv_error *err);
pv_status pv_sample_perturb(const pv_sampler *sampler, pv_sample *base,
                            pv_perturbation perturbation, pv_sample *out, pv_error *err);
void pv_sample_release(pv_sample *sample);

static inline size_t pv_sample_origin(const pv_sample *sample, size_t row) {
    return sample->origins ? sample->origins[row] : row;
}

static inline bool pv_sample_moves(const pv_sample *sample) {
    return sample->perturbation.kind == PV_PERTURB_ATTACK ||
           sample->perturbation.kind == PV_PERTURB_NOISE;
}

// Copies the listed rows into the arena, sharing dictionaries. False when memory runs out.
bool pv_table_gather(const pv_table *table, const uint32_t *rows, size_t count, pv_arena *arena,
                     pv_table *out);

// The features that an input feeds, or NULL if the model does not see it.
const pv_feature_column *pv_encoding_column_of(const pv_encoding *encoding, const pv_input *input);

#endif
