// Another library's trees as its file has them, before they meet the rules. All is in one arena.
#ifndef PV_IMPORT_FOREIGN_H
#define PV_IMPORT_FOREIGN_H

#include <jansson.h>
#include <math.h>

#include "runtime/base/arena.h"
#include "runtime/base/text.h"

enum { PV_FOREIGN_MOST_CODE = INT32_MAX - 1 };

typedef struct pv_foreign_feature {
    const char *name; // NULL if it has none
    bool is_category, is_bool, zero_is_missing;
    const json_t *values; // a category's, in the order of their codes, if the file has them
    size_t lost_values;   // how many it had, if the file has damaged them
    uint32_t *codes;      // those that training saw, if the file has them
    size_t code_count;
} pv_foreign_feature;

typedef struct pv_foreign_node {
    int64_t left, right; // places in its tree, unchecked; `left` is negative in a leaf
    int64_t feature;     // unchecked
    double cut;          // numbers above it go right
    bool gap_goes_right;
    bool lists; // It splits by `codes`, which rise, and not by `cut`.
    uint32_t *codes;
    size_t code_count;
    const double *values; // in a leaf: one, or one for each score
    double cover, gain;
} pv_foreign_node;

typedef struct pv_foreign_tree {
    pv_foreign_node *nodes; // the root first
    size_t count;
    int64_t score; // that it adds to, unchecked; -1 for all
    size_t round;
    double weight; // multiplies its leaves
} pv_foreign_tree;

typedef struct pv_foreign {
    const char *library;
    // Logits: one for each class, or a single one for the second of two.
    size_t scores;
    double *base; // by score
    pv_foreign_feature *features;
    pv_foreign_tree *trees;
    size_t feature_count, tree_count;
    size_t rounds;
    size_t best_rounds;   // where training stopped early and later rounds were kept; else 0
    bool uses_best;       // Its library then predicts with only those.
    bool averages;        // The rounds' mean counts, and not their sum.
    bool narrow;          // It reads numbers in single precision.
    bool listed_go_right; // at a split by codes
    // LightGBM's lists of values, one for each pandas column that had them. It does not say which.
    const json_t *unplaced_values;
    json_t *json; // owns what is borrowed above; the caller releases it, also after a failure
} pv_foreign;

// Each gives PV_ERROR_FORMAT for damage and PV_ERROR_USAGE for a model that cannot be imported,
// with a message that follows the file's name.
pv_status pv_foreign_read_lightgbm(pv_text bytes, pv_arena *arena, pv_foreign *out, pv_error *err);
pv_status pv_foreign_read_xgboost(pv_text bytes, pv_arena *arena, pv_foreign *out, pv_error *err);

// ---- For the readers

// Sets `*wrong` to the first key that is absent or makes no sense.
static inline void pv_foreign_require(const char **wrong, bool holds, const char *key) {
    if (!holds && !*wrong) *wrong = key;
}

// The number, which is required to be whole and in the range; or else `least`.
static inline int64_t pv_foreign_whole(const char **wrong, double number, double least, double most,
                                       const char *key) {
    bool fits = number >= least && number <= most && number == floor(number);
    pv_foreign_require(wrong, fits, key);
    return (int64_t)(fits ? number : least);
}

// The nearest float. Past their range it is infinite, which a forest refuses.
static inline float pv_foreign_float(double number) {
    return fabs(number) < 0x1.ffffffp127 ? (float)number : number < 0 ? -INFINITY : INFINITY;
}

// When Jansson has given NULL.
pv_status pv_foreign_fail_json(const json_error_t *why, const char *what, pv_error *err);

#endif
