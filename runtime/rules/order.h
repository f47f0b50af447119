// `require label rises with` and `falls with`. A learner keeps the order in its scores, and the
// prover shows that the row rules do not undo it. Whatever has neither must refuse it.
#ifndef PV_RULES_ORDER_H
#define PV_RULES_ORDER_H

#include "runtime/base/column.h"
#include "runtime/rules/rules.h"

static inline bool pv_input_has_order(const pv_input *input) {
    return !pv_input_is_text(input) && !pv_input_is_vector(input);
}

// Whether they declare the same values, in the same order.
bool pv_inputs_share_values(const pv_input *a, const pv_input *b);

// The first statement that orders the label by the input, or with PV_NONE by any; or NULL.
const pv_statement *pv_order_find(const pv_program *program, uint32_t input);

// "rule `merit` makes the label rise with `income`".
const char *pv_order_name(const pv_program *program, const pv_statement *order, pv_arena *arena);

// Fails if the program has an order: its name, ", which ", then `why`.
pv_status pv_order_refuse(const pv_program *program, const char *why, pv_error *err);

// Whether a row rule or an `avoid` reads the order's input. If none does, there is nothing to
// prove.
bool pv_order_meets_row_rules(const pv_program *program, const pv_statement *order);

// Fails unless the row rules are proved to keep every order.
pv_status pv_order_vouch(const pv_rules *rules, const pv_job *job, pv_error *err);

// Fails unless a model that keeps the orders of `trained` keeps those of `newer`.
pv_status pv_order_inherit(const pv_program *trained, const pv_rules *newer, pv_error *err);

#endif
