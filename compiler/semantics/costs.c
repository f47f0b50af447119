// Lowers `cost`, and checks what must and must not stand beside it.
#include "compiler/semantics/compiler.h"
#include "runtime/rules/order.h"

void pv_lower_cost(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax,
                   pv_value guard) {
    pv_value amount = pv_plain(c, pv_lower(c, syntax->subject));
    bool names_label = amount.kind == PV_KIND_MEMBER && !amount.domain->numbers;
    amount = pv_need_number(c, amount);
    if (names_label) pv_advise(&c->reporter, "write `cost AMOUNT when label == LABEL`");
    if (amount.kind == PV_KIND_ERROR || guard.kind == PV_KIND_ERROR) return;
    amount = pv_choose(c, guard, amount, pv_number_value(pv_ir_number(&c->ir, 0)));
    pv_statement *statement =
        pv_emit_statement(c, frame, syntax, PV_STATEMENT_COST, pv_ir_not(&c->ir, guard.no));
    if (statement) statement->amount = amount.node;
}

void pv_check_costs(pv_compiler *c) {
    const pv_program *program = c->program;
    bool has_costs = pv_program_has_costs(program);
    const pv_statement *order = has_costs ? pv_order_find(program, PV_NONE) : NULL;
    if (order) {
        pv_mistake(&c->reporter, order->place,
                   "rules with a `cost` cannot promise an order, since the cheapest label need "
                   "not follow it");
        pv_advise(&c->reporter, "keep the order or the costs");
    }
    if (program->truth_place.line && !has_costs && !c->reporter.mistakes) {
        pv_mistake(&c->reporter, program->truth_place,
                   "`truth` needs a `cost`, to say which label each of its values calls for");
        pv_advise(&c->reporter,
                  "add a rule such as `cost 1 when label == LABEL and truth == VALUE`");
    }
}
