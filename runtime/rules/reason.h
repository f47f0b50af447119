// A rule's reason as a sentence about one row.
#ifndef PV_RULES_REASON_H
#define PV_RULES_REASON_H

#include "runtime/rules/evaluate.h"

// Appends the reason, with the value of each `{name}` for the row and label in slot 0 of `at`.
void pv_reason_write(const pv_program *program, const pv_rule *rule, pv_evaluator *evaluator,
                     const pv_point *at, pv_buffer *out);

// Appends a number, date, moment or bool in full, as a reason shows it.
void pv_reason_write_number(double number, pv_input_type shown_as, pv_buffer *out);

#endif
