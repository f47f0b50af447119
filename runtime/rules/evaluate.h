// The value of any node on one row, or one pair of rows. Batch rules, statistical rules and
// explanations read the IR through this.
#ifndef PV_RULES_EVALUATE_H
#define PV_RULES_EVALUATE_H

#include "runtime/rules/rules.h"

// Where to evaluate. Only the members that the node reads need be set.
typedef struct pv_point {
    size_t rows[2];    // by slot
    int32_t labels[2]; // by slot
    int32_t truth;
    const double *probabilities; // one for each label
    double loss, hinge, shift;
} pv_point;

// For one thread. It borrows the rules.
typedef struct pv_evaluator pv_evaluator;

pv_status pv_evaluator_new(const pv_rules *rules, pv_evaluator **out, pv_error *err);
// As pv_masker_bind. An input whose column has no rows is unknown.
pv_status pv_evaluator_bind(pv_evaluator *evaluator, const pv_column *columns, pv_error *err);

bool pv_evaluate_condition(pv_evaluator *evaluator, pv_node_id node, const pv_point *at);
double pv_evaluate_number(pv_evaluator *evaluator, pv_node_id node, const pv_point *at);
// `data` is NULL for an unknown. The bytes last until the evaluator's next call.
pv_text pv_evaluate_text(pv_evaluator *evaluator, pv_node_id node, const pv_point *at);
// The most bytes that the text can have, on inputs no longer than those bound so far.
size_t pv_evaluator_longest(const pv_evaluator *evaluator, pv_node_id node);
// The first table row that makes a PV_OP_ANY_ROW with no free variables true, or PV_NONE.
uint32_t pv_evaluate_witness(pv_evaluator *evaluator, pv_node_id node, const pv_point *at);

// Whether an evaluation gave up, as at a pattern's work limit, since the last call of this. Its
// value then means nothing, and its row is bad.
bool pv_evaluator_gave_up(pv_evaluator *evaluator);
void pv_evaluator_free(pv_evaluator *evaluator);

#endif
