// Dates, which are days, and moments, which are microseconds.
#include <math.h>

#include "compiler/semantics/compiler.h"
#include "runtime/base/calendar.h"

static pv_value time_value(pv_kind kind, pv_node_id node) {
    return (pv_value){.kind = kind, .node = node};
}

static pv_node_id by_constant(pv_compiler *c, pv_op op, pv_node_id node, double constant) {
    return pv_ir_binary(&c->ir, op, node, pv_ir_number(&c->ir, constant));
}

// `if_whole` where the number is whole, and else `otherwise`.
static pv_node_id when_whole(pv_compiler *c, pv_node_id number, pv_node_id if_whole,
                             double otherwise) {
    pv_builder *ir = &c->ir;
    if (pv_is_whole(c, number)) return if_whole;
    pv_node_id down = pv_round_amount(c, PV_OP_FLOOR, number);
    pv_node_id whole = pv_ir_binary(ir, PV_OP_EQUAL, down, pv_round_amount(c, PV_OP_CEIL, number));
    return pv_ir_select(ir, whole, if_whole, pv_ir_number(ir, otherwise));
}

static pv_node_id microseconds(pv_compiler *c, pv_node_id days) {
    pv_node_id product = by_constant(c, PV_OP_MULTIPLY, days, PV_DAY);
    return pv_is_whole(c, days) ? product : pv_ir_unary(&c->ir, PV_OP_ROUND, product);
}

static pv_node_id day_of(pv_compiler *c, pv_node_id moment) {
    return pv_ir_unary(&c->ir, PV_OP_FLOOR, by_constant(c, PV_OP_DIVIDE, moment, PV_DAY));
}

void pv_need_whole_days(pv_compiler *c, pv_node_id date) {
    pv_builder *ir = &c->ir;
    pv_node node = pv_ir_node(ir, date);
    pv_question question = {PV_ASK_WHOLE_DAYS, {date}};
    if (c->only_checks || !node.reads || pv_ir_recall(ir, question) != PV_NONE || pv_ir_failed(ir))
        return;
    pv_ir_remember(ir, question, true);
    if (node.op == PV_OP_INPUT) pv_flag_input(c, node.refs[0], PV_INPUT_DATE, PV_INPUT_WHOLE_DAYS);
    // This stops at `date(x)` and `year(x)`, which drop the time on purpose.
    bool passes = node.op == PV_OP_SELECT || node.op == PV_OP_ADD_MONTHS ||
                  pv_ops[node.op].traits & PV_KEEPS_WHOLE;
    for (size_t i = 0; passes && i < pv_ops[node.op].arity; i++)
        pv_need_whole_days(c, node.args[i]);
}

void pv_hold_dates_together(pv_compiler *c, pv_node_id a, pv_node_id b) {
    unsigned rows = PV_READS_ROW | PV_READS_SECOND_ROW;
    if (!(pv_ir_node(&c->ir, a).reads & rows) || !(pv_ir_node(&c->ir, b).reads & rows)) return;
    pv_need_whole_days(c, a);
    pv_need_whole_days(c, b);
}

pv_value pv_need_date(pv_compiler *c, pv_value value) {
    value = pv_plain(c, value);
    if (value.kind == PV_KIND_MOMENT)
        return (pv_value){
            .kind = PV_KIND_DATE, .node = day_of(c, value.node), .origin = value.origin};
    if (value.kind == PV_KIND_DATE || value.kind == PV_KIND_ERROR) return value;
    pv_wrong_kind(c, value, "a date");
    if (value.literal) pv_advise(&c->reporter, "a date is written 2026-03-01, with no quotes");
    return pv_error_value();
}

pv_value pv_need_moment(pv_compiler *c, pv_value value) {
    value = pv_plain(c, value);
    if (value.kind == PV_KIND_MOMENT) return value;
    value = pv_need_date(c, value);
    if (value.kind == PV_KIND_ERROR) return value;
    pv_need_whole_days(c, value.node);
    return (pv_value){
        .kind = PV_KIND_MOMENT, .node = microseconds(c, value.node), .origin = value.origin};
}

static pv_value time_between(pv_compiler *c, pv_value from, pv_value to, double unit) {
    from = pv_need_moment(c, from);
    to = pv_need_moment(c, to);
    if (from.kind == PV_KIND_ERROR || to.kind == PV_KIND_ERROR) return pv_error_value();
    pv_node_id passed = pv_ir_binary(&c->ir, PV_OP_SUBTRACT, to.node, from.node);
    return pv_number_value(by_constant(c, PV_OP_DIVIDE, passed, unit));
}

pv_value pv_add_times(pv_compiler *c, pv_op op, pv_value a, pv_value b) {
    if (op == PV_OP_SUBTRACT && pv_is_time(b.kind)) {
        if (a.kind != PV_KIND_DATE || b.kind != PV_KIND_DATE) return time_between(c, b, a, PV_DAY);
        pv_hold_dates_together(c, a.node, b.node);
        return pv_number_value(pv_arithmetic(c, op, a.node, b.node));
    }
    pv_value time = pv_is_time(a.kind) ? a : b,
             days = pv_need_number(c, pv_is_time(a.kind) ? b : a);
    if (days.kind == PV_KIND_ERROR) return days;
    pv_node_id step = time.kind == PV_KIND_MOMENT ? microseconds(c, days.node) : days.node;
    return time_value(time.kind, pv_arithmetic(c, op, time.node, step));
}

pv_value pv_compare_with_day(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value a,
                             pv_value b) {
    bool first = a.kind == PV_KIND_MOMENT;
    pv_value date = first ? b : a;
    pv_node_id moment = first ? a.node : b.node, start = pv_need_moment(c, date).node;
    // `due + 0.5` is no day, but noon.
    pv_node_id length = when_whole(c, date.node, pv_ir_number(&c->ir, PV_DAY), 1);
    pv_value before = pv_less(c, moment, start);
    pv_value by_then = pv_less(c, moment, pv_ir_binary(&c->ir, PV_OP_ADD, start, length));
    if (how == PV_EXPR_EQUAL) return pv_both(c, where, pv_not(c, before), by_then);
    bool strict = how == PV_EXPR_LESS || how == PV_EXPR_GREATER;
    bool earlier = first == (how == PV_EXPR_LESS || how == PV_EXPR_AT_MOST);
    return earlier ? (strict ? before : by_then) : pv_not(c, strict ? by_then : before);
}

pv_value pv_lower_hours(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    (void)self;
    pv_value from = pv_lower_argument(c, call, 0);
    return time_between(c, from, pv_lower_argument(c, call, 1), PV_DAY / 24);
}

pv_value pv_lower_date(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_value date = pv_need_date(c, pv_lower_argument(c, call, 0));
    if (date.kind == PV_KIND_ERROR) return date;
    bool floored = pv_ir_node(&c->ir, date.node).op == self->operation;
    return time_value(PV_KIND_DATE,
                      floored ? date.node : pv_round_amount(c, self->operation, date.node));
}

pv_value pv_lower_add_months(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_builder *ir = &c->ir;
    pv_value time = pv_plain(c, pv_lower_argument(c, call, 0)), date = pv_need_date(c, time);
    pv_value months = pv_need_number(c, pv_lower_argument(c, call, 1));
    double constant;
    if (date.kind == PV_KIND_ERROR || months.kind == PV_KIND_ERROR) return pv_error_value();
    if (pv_ir_is_number(ir, months.node, &constant) && constant != floor(constant))
        return pv_refuse(c, months.origin->place, "`add_months` takes a whole number of months");
    pv_node_id count =
        pv_is_whole(c, months.node) ? months.node : pv_round_amount(c, PV_OP_FLOOR, months.node);
    pv_node_id later =
        when_whole(c, months.node, pv_ir_binary(ir, self->operation, date.node, count), NAN);
    if (time.kind == PV_KIND_DATE) return time_value(PV_KIND_DATE, later);
    pv_node_id step = microseconds(c, pv_ir_binary(ir, PV_OP_SUBTRACT, later, date.node));
    return time_value(PV_KIND_MOMENT, pv_ir_binary(ir, PV_OP_ADD, time.node, step));
}
