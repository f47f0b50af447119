// `not`, `and` and `or`. On conditions they follow three-valued logic. A claim that holds
// aggregates is kept as two lists of demands, one that makes it true and one that makes it false,
// so that `forbid when count(C) > 4` and `require count(C) <= 4` come to the same.
#include "compiler/semantics/compiler.h"

static pv_value with_demands(pv_compiler *c, const pv_expr *where, pv_demands holds,
                             pv_demands fails) {
    pv_demands *both = PV_NEW(&c->arena, pv_demands, 2);
    if (!both || !pv_ir_spend(&c->ir, 4)) return pv_error_value();
    both[0] = holds;
    both[1] = fails;
    return (pv_value){.kind = PV_KIND_LIMITS, .origin = where, .demands = both};
}

pv_value pv_not(pv_compiler *c, pv_value claim) {
    if (claim.kind == PV_KIND_LIMITS)
        return with_demands(c, claim.origin, claim.demands[1], claim.demands[0]);
    return (pv_value){
        .kind = claim.kind, .node = claim.no, .no = claim.node, .origin = claim.origin};
}

static pv_demands demands_of(pv_value claim, bool fails) {
    if (claim.kind == PV_KIND_LIMITS) return claim.demands[fails];
    return (pv_demands){.plain = fails ? claim.no : claim.node};
}

static pv_demands concatenate(pv_compiler *c, pv_demands a, pv_demands b) {
    pv_demands both = {.either = a.either ? a.either : b.either};
    size_t count = a.count + b.count;
    both.clauses = pv_ir_spend(&c->ir, 2 * count) ? PV_NEW(&c->arena, pv_clause, count) : NULL;
    for (; both.clauses && both.count < count; both.count++)
        both.clauses[both.count] =
            both.count < a.count ? a.clauses[both.count] : b.clauses[both.count - a.count];
    return both;
}

static pv_demands demand_both(pv_compiler *c, pv_demands a, pv_demands b) {
    pv_demands both = concatenate(c, a, b);
    both.plain = pv_ir_and(&c->ir, a.plain, b.plain);
    return both;
}

// A limit on one side applies only where the other side is not known to hold.
static pv_demands demand_either(pv_compiler *c, const pv_expr *where, pv_demands a, pv_demands b) {
    pv_demands either = concatenate(c, a, b);
    if (a.count && b.count) either.either = where;
    either.plain = pv_ir_or(&c->ir, a.plain, b.plain);
    pv_node_id needed = pv_ir_not(&c->ir, a.count ? b.plain : a.plain);
    for (size_t i = 0; i < either.count; i++)
        either.clauses[i].applies = pv_ir_and(&c->ir, either.clauses[i].applies, needed);
    return either;
}

pv_value pv_either(pv_compiler *c, const pv_expr *where, pv_value a, pv_value b) {
    if (a.kind == PV_KIND_ERROR || b.kind == PV_KIND_ERROR) return pv_error_value();
    if (a.kind == PV_KIND_LIMITS || b.kind == PV_KIND_LIMITS) {
        pv_demands holds = demand_either(c, where, demands_of(a, false), demands_of(b, false));
        return with_demands(c, where, holds,
                            demand_both(c, demands_of(a, true), demands_of(b, true)));
    }
    pv_value either = pv_condition(pv_ir_or(&c->ir, a.node, b.node), PV_NODE_FALSE);
    either.no = pv_ir_and(&c->ir, a.no, b.no);
    either.origin = where;
    return either;
}

pv_value pv_both(pv_compiler *c, const pv_expr *where, pv_value a, pv_value b) {
    return pv_not(c, pv_either(c, where, pv_not(c, a), pv_not(c, b)));
}

void pv_offer_alternative(pv_compiler *c, pv_alternatives *alternatives, const pv_expr *where,
                          pv_value claim) {
    if (claim.kind == PV_KIND_CONDITION) {
        pv_chain_add(&c->ir, &alternatives->yes, claim.node);
        pv_chain_add(&c->ir, &alternatives->no, claim.no);
        return;
    }
    bool first = alternatives->limits.kind != PV_KIND_LIMITS;
    alternatives->limits = first ? claim : pv_either(c, where, alternatives->limits, claim);
    alternatives->faulty |= alternatives->limits.kind == PV_KIND_ERROR;
}

pv_value pv_any_offered(pv_compiler *c, const pv_alternatives *alternatives, const pv_expr *where) {
    if (alternatives->faulty) return pv_error_value();
    pv_value any = pv_condition(pv_chain_end(&c->ir, &alternatives->yes), PV_NODE_FALSE);
    any.no = pv_chain_end(&c->ir, &alternatives->no);
    any.origin = where;
    return alternatives->limits.kind == PV_KIND_LIMITS
               ? pv_either(c, where, any, alternatives->limits)
               : any;
}

static pv_demands demand_limit(pv_compiler *c, const pv_expr *where, pv_limit limit,
                               pv_relation relation) {
    pv_clause *clause = PV_NEW(&c->arena, pv_clause, 1);
    limit.relation = relation;
    if (clause) *clause = (pv_clause){PV_NODE_TRUE, limit, where};
    return (pv_demands){.plain = PV_NODE_TRUE, .clauses = clause, .count = clause != NULL};
}

pv_value pv_compare_totals(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value left,
                           pv_value right) {
    left = pv_need_amount(c, left);
    right = pv_need_amount(c, right);
    if (left.kind == PV_KIND_ERROR || right.kind == PV_KIND_ERROR) return pv_error_value();
    // The aggregates go on the left, in the order written, and the constants on the right.
    bool flip = left.kind != PV_KIND_AGGREGATE;
    pv_value near = flip ? right : left, far = flip ? left : right;
    pv_node_id zero = pv_ir_number(&c->ir, 0);
    pv_limit limit = {.bound = near.node == zero
                                   ? far.node
                                   : pv_arithmetic(c, PV_OP_SUBTRACT, far.node, near.node)};
    if (far.kind == PV_KIND_AGGREGATE)
        near = pv_combine_totals(c, where, PV_OP_SUBTRACT, near, far);
    if (near.kind == PV_KIND_ERROR) return near;
    limit.terms = near.total->terms;
    limit.term_count = near.total->count;
    if (how == PV_EXPR_EQUAL) {
        pv_demands holds = demand_limit(c, where, limit, PV_EXACTLY), fails = holds;
        fails.either = where;
        return with_demands(c, where, holds, fails);
    }
    bool strict = how == PV_EXPR_LESS || how == PV_EXPR_GREATER;
    bool above = flip != (how == PV_EXPR_GREATER || how == PV_EXPR_AT_LEAST);
    pv_relation holds =
        above ? (strict ? PV_ABOVE : PV_AT_LEAST) : (strict ? PV_BELOW : PV_AT_MOST);
    pv_relation fails =
        above ? (strict ? PV_AT_MOST : PV_BELOW) : (strict ? PV_AT_LEAST : PV_ABOVE);
    return with_demands(c, where, demand_limit(c, where, limit, holds),
                        demand_limit(c, where, limit, fails));
}
