// What a program holds, for `info` and for hosts.
#ifndef PV_RULES_DESCRIBE_H
#define PV_RULES_DESCRIBE_H

#include <jansson.h>

#include "runtime/rules/program.h"

// The type as a rule file writes it, without its values or size: "integer", "one of".
const char *pv_input_type_name(pv_input_type type);

// The declarations, the rules, their `source` and their `fingerprint`. A new object, or NULL when
// memory runs out.
json_t *pv_program_json(const pv_program *program);

// A statement as it was written, with what a decision table's policy adds to it. Show this, and
// not the text at its place, wherever it stands apart from its table.
json_t *pv_statement_json(const pv_program *program, const pv_statement *statement);

#endif
