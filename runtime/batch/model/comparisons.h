// Reads a `for rows` condition as tests of the two labels, which apply where some comparisons of
// the two rows all go one way. All else that it asks of one row alone, such as whether a value is
// known, divides the rows into classes.
#ifndef PV_BATCH_MODEL_COMPARISONS_H
#define PV_BATCH_MODEL_COMPARISONS_H

#include "runtime/batch/model/catalog.h"
#include "runtime/batch/model/part.h"

enum {
    PV_MOST_COMPARISONS = 6,
    PV_MOST_CLAUSES = 8,
    PV_MOST_LABEL_TESTS = 8,
    PV_MOST_CLASSES = 12
};

typedef struct pv_row_class {
    const uint32_t *rows; // in rising order
    size_t count;
} pv_row_class;

typedef struct pv_row_classes {
    pv_row_class items[PV_MOST_CLASSES];
    size_t count;
} pv_row_classes;

// Rows that the request excuses are apart too. False if the condition has another form, there are
// too many classes, or memory runs out.
bool pv_row_classes_find(const pv_part *part, pv_node_id condition, const uint32_t *rows,
                         size_t count, pv_arena *arena, pv_row_classes *classes);

// It binds a pair where its test is false: where the keys are equal, or else where they are high.
typedef struct pv_comparison {
    pv_test test;
    pv_node_id keys[2]; // by slot
    double signs[2];    // which way is high
    bool is_equality;
} pv_comparison;

typedef struct pv_pair_clause {
    pv_comparison comparisons[PV_MOST_COMPARISONS]; // the equalities first
    size_t count;
} pv_pair_clause;

// A pair that all the comparisons of some clause bind must pass one of the label tests.
typedef struct pv_reduction {
    pv_pair_clause clauses[PV_MOST_CLAUSES];
    size_t clause_count;
    pv_test label_tests[PV_MOST_LABEL_TESTS];
    size_t label_test_count;
} pv_reduction;

// For all pairs from the classes of these two rows. False if the condition has another form.
bool pv_condition_reduce(const pv_layout *layout, pv_node_id condition, uint32_t a, uint32_t b,
                         pv_reduction *reduced);

// Fills `places` for the rows of the first class as `a`, and then those of the second as `b`. A
// pair is bound where they are equal, for an equality, or else where b's is lower. False when
// memory runs out.
bool pv_comparison_place(const pv_layout *layout, const pv_comparison *comparison,
                         const pv_row_class classes[2], uint32_t *places, pv_arena *arena);

#endif
