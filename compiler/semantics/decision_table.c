// `decide`: each row of a table becomes a rule.
#include "compiler/semantics/compiler.h"

void pv_lower_decision_table(pv_compiler *c, const pv_declaration *decide) {
    pv_mistake(&c->reporter, decide->place, "this version cannot read a table after `decide`");
}
