// The least and most that an amount can be on a row, when inputs that are missing may take any
// value in their declared ranges. Both ends are nodes: the amount itself where it is known, and
// unknown where nothing bounds it.
#include <math.h>

#include "compiler/semantics/compiler.h"

static pv_node_interval fixed(pv_builder *ir, double low, double high) {
    pv_node_id first = pv_ir_number(ir, low);
    return (pv_node_interval){first, pv_ir_number(ir, high)};
}

static pv_node_interval hull(pv_builder *ir, pv_node_interval a, pv_node_interval b) {
    pv_node_id low = pv_ir_binary(ir, PV_OP_MIN, a.low, b.low);
    return (pv_node_interval){low, pv_ir_binary(ir, PV_OP_MAX, a.high, b.high)};
}

static pv_node_interval pick(pv_builder *ir, pv_node_id condition, pv_node_interval yes,
                             pv_node_interval no) {
    pv_node_id low = pv_ir_select(ir, condition, yes.low, no.low);
    return (pv_node_interval){low, pv_ir_select(ir, condition, yes.high, no.high)};
}

static pv_node_interval of_field(pv_compiler *c, pv_node node) {
    for (const pv_declared_table *table = c->tables; table; table = table->next) {
        if (table->lookup == node.refs[0] && node.refs[1] < table->field_count)
            return fixed(&c->ir, table->fields[node.refs[1]].low, table->fields[node.refs[1]].high);
    }
    return fixed(&c->ir, NAN, NAN);
}

// A product or quotient is extreme at a corner.
static pv_node_interval of_corners(pv_builder *ir, pv_op op, pv_node_interval a,
                                   pv_node_interval b) {
    pv_node_interval range = {0};
    for (unsigned i = 0; i < 4; i++) {
        pv_node_id corner = pv_ir_binary(ir, op, i & 1 ? a.high : a.low, i & 2 ? b.high : b.low);
        range = i ? hull(ir, range, (pv_node_interval){corner, corner})
                  : (pv_node_interval){corner, corner};
    }
    if (op == PV_OP_MULTIPLY) return range;
    pv_node_id zero = pv_ir_number(ir, 0), positive = pv_ir_binary(ir, PV_OP_LESS, zero, b.low);
    pv_node_id avoids_zero = pv_ir_or(ir, positive, pv_ir_binary(ir, PV_OP_LESS, b.high, zero));
    return pick(ir, avoids_zero, range, fixed(ir, NAN, NAN));
}

static pv_node_interval of_absolute(pv_builder *ir, pv_node_interval a) {
    pv_node_id nearest = pv_ir_binary(ir, PV_OP_MAX, a.low, pv_ir_unary(ir, PV_OP_NEGATE, a.high));
    pv_node_id low = pv_ir_binary(ir, PV_OP_MAX, nearest, pv_ir_number(ir, 0));
    return (pv_node_interval){
        low, pv_ir_binary(ir, PV_OP_MAX, a.high, pv_ir_unary(ir, PV_OP_NEGATE, a.low))};
}

static pv_node_interval of_select(pv_compiler *c, pv_node_id id, pv_node node) {
    pv_builder *ir = &c->ir;
    pv_node_id otherwise = pv_ir_recall(ir, (pv_question){PV_ASK_UNDECIDED, {id}});
    pv_node_interval yes = pv_interval_of(c, node.args[1]);
    pv_node_interval no = pv_interval_of(c, otherwise == PV_NONE ? node.args[2] : otherwise);
    // An `if` whose condition is unknown may take either branch.
    if (otherwise != PV_NONE)
        no = pick(ir, pv_ir_node(ir, node.args[2]).args[0], no, hull(ir, yes, no));
    return pick(ir, node.args[0], yes, no);
}

static pv_node_interval of_operation(pv_builder *ir, pv_op op, pv_node_interval a,
                                     pv_node_interval b) {
    if (op == PV_OP_MULTIPLY || op == PV_OP_DIVIDE) return of_corners(ir, op, a, b);
    if (op == PV_OP_ABS) return of_absolute(ir, a);
    if (op == PV_OP_NEGATE) a = (pv_node_interval){a.high, a.low};
    if (op == PV_OP_SUBTRACT) b = (pv_node_interval){b.high, b.low};
    bool unary = pv_ops[op].arity == 1;
    pv_node_id low = unary ? pv_ir_unary(ir, op, a.low) : pv_ir_binary(ir, op, a.low, b.low);
    return (pv_node_interval){low, unary ? pv_ir_unary(ir, op, a.high)
                                         : pv_ir_binary(ir, op, a.high, b.high)};
}

static pv_node_interval work_out(pv_compiler *c, pv_node_id id) {
    pv_builder *ir = &c->ir;
    pv_node node = pv_ir_node(ir, id);
    pv_node_interval itself = {id, id};
    if (node.op == PV_OP_SELECT) return of_select(c, id, node);
    if (pv_ops[node.op].traits & (PV_RISES | PV_TURNS) && !pv_op_reads_dates(node.op)) {
        pv_node_interval a = pv_interval_of(c, node.args[0]);
        pv_node_interval b =
            pv_ops[node.op].arity == 2 ? pv_interval_of(c, node.args[1]) : (pv_node_interval){0};
        bool unchanged =
            a.low == node.args[0] && a.high == a.low && b.low == node.args[1] && b.high == b.low;
        return unchanged ? itself : of_operation(ir, node.op, a, b);
    }
    pv_node_interval declared;
    if (node.op == PV_OP_FIELD)
        declared = of_field(c, node);
    else if (node.op == PV_OP_INPUT || node.op == PV_OP_VECTOR_MIN || node.op == PV_OP_VECTOR_MAX)
        declared =
            fixed(ir, c->program->inputs[node.refs[0]].low, c->program->inputs[node.refs[0]].high);
    else
        return itself;
    double ignored;
    return pv_ir_is_number(ir, declared.low, &ignored)
               ? pick(ir, pv_ir_known(ir, id), itself, declared)
               : itself;
}

pv_node_interval pv_interval_of(pv_compiler *c, pv_node_id number) {
    pv_builder *ir = &c->ir;
    if (pv_ir_failed(ir) || pv_ir_is_sure(ir, number)) return (pv_node_interval){number, number};
    pv_question low = {PV_ASK_LOW, {number, ir->label_may_be_absent}}, high = low;
    high.topic = PV_ASK_HIGH;
    if (pv_ir_recall(ir, low) != PV_NONE)
        return (pv_node_interval){pv_ir_recall(ir, low), pv_ir_recall(ir, high)};
    pv_node_interval range = work_out(c, number);
    pv_ir_remember(ir, low, range.low);
    pv_ir_remember(ir, high, range.high);
    return range;
}

void pv_set_interval(pv_compiler *c, pv_node_id number, pv_node_interval range) {
    for (uint32_t absent = 0; absent < 2; absent++) {
        pv_ir_remember(&c->ir, (pv_question){PV_ASK_LOW, {number, absent}}, range.low);
        pv_ir_remember(&c->ir, (pv_question){PV_ASK_HIGH, {number, absent}}, range.high);
    }
}
