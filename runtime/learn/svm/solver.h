// The state of the svm's solver, and its two steps. svm.c states the problem and the method.
#ifndef PV_LEARN_SVM_SOLVER_H
#define PV_LEARN_SVM_SOLVER_H

#include "runtime/base/random.h"
#include "runtime/learn/linear/weights.h"

enum { PV_SVM_PARTS = 16 };

typedef struct pv_svm_share {
    double amount;
    uint32_t label;
} pv_svm_share;

typedef struct pv_svm_share_list {
    pv_svm_share *items;
    size_t count, capacity;
} pv_svm_share_list;

// Some rows in a run. Their shares stand row after row.
typedef struct pv_svm_part {
    _Alignas(64) pv_svm_share_list shares;
    pv_svm_share_list spare;
    double loss, gap;
    bool failed;
} pv_svm_part;

// A row whose first `count` shares are still moving.
typedef struct pv_svm_mover {
    pv_svm_share *shares;
    uint32_t row, count;
    double reach; // (1 + kappa) / |x|^2
} pv_svm_mover;

typedef struct pv_svm_workspace {
    double *numbers, *scores;
} pv_svm_workspace;

typedef struct pv_svm {
    const pv_examples *examples;
    const pv_kernels *kernels;
    pv_pool *pool;
    double c;
    size_t rows, labels, height, stride, tile_rows;
    double *by_label;        // the weights, a row for each label
    double *by_feature;      // a padded transpose, for surveys
    double *anchor, *former; // laid out likewise: Y, and the weights of the round before
    double pull, give;       // kappa, and 1 / (1 + kappa)
    double *best;            // the matrix with the lowest objective so far
    uint32_t *counts;        // of each row's shares
    pv_svm_part parts[PV_SVM_PARTS];
    pv_svm_workspace *workspaces;
    pv_svm_mover *movers;
    size_t mover_count;
    double *targets;
    pv_random random;
} pv_svm;

static inline double pv_svm_budget(const pv_svm *s, size_t row) {
    return s->examples->weights ? s->c * s->examples->weights[row] : s->c;
}

static inline size_t pv_svm_part_start(const pv_svm *s, size_t number) {
    return s->rows * number / PV_SVM_PARTS;
}

// Lists the movers, and sets the objective and the sum of the rows' gaps. False when memory runs
// out.
bool pv_svm_survey(pv_svm *s, double *objective, double *gap);
// One pass over the movers, in a new random order. Returns the sum of their gaps.
double pv_svm_ascend(pv_svm *s);

// The learner's `fit_groups`.
pv_status pv_svm_fit_groups(const pv_grouped_examples *problem, const pv_fit_options *options,
                            const pv_job *job, pv_arena *arena, void **weights,
                            pv_fit_result *result, pv_error *err);

#endif
