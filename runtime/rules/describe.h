// What a program holds, for `info` and for hosts.
#ifndef PV_RULES_DESCRIBE_H
#define PV_RULES_DESCRIBE_H

#include <jansson.h>

#include "runtime/rules/program.h"

// The type as a rule file writes it, without its values or size: "integer", "one of".
const char *pv_input_type_name(pv_input_type type);

// Each is a new object, or NULL when memory runs out. The first has the text of each `about`, and
// the second the declarations, the rules, their `source` and their `fingerprint`.
json_t *pv_about_json(const pv_program *program);
json_t *pv_program_json(const pv_program *program);

#endif
