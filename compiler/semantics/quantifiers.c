// `any`, `all` and `count(x in S: C)`. Tables and lists are searched when the rules run; small sets
// are written out.
#include <math.h>

#include "compiler/semantics/compiler.h"

// More labels or values than this are searched like a table.
enum { MOST_WRITTEN_OUT = 64 };

bool pv_open_search(pv_compiler *c, const pv_expr *where) {
    if (c->at.variables < PV_MAX_VARIABLES) {
        c->at.variables++;
        return true;
    }
    return pv_mistake(
        &c->reporter, where->place,
        "more than %d of `any` and `all` stand inside one another, which is the limit",
        PV_MAX_VARIABLES);
}

// It is known to be false only where no row may make it true.
static pv_value any_row(pv_compiler *c, uint32_t lookup, pv_value body) {
    pv_builder *ir = &c->ir;
    if (body.kind == PV_KIND_ERROR) return body;
    pv_node_id yes = pv_ir_any_row(ir, c->at.variables, lookup, body.node);
    pv_node_id maybe = pv_ir_any_row(ir, c->at.variables, lookup, pv_ir_not(ir, body.no));
    return pv_condition(yes, pv_ir_not(ir, maybe));
}

pv_value pv_close_search(pv_compiler *c, uint32_t lookup, pv_value body) {
    c->at.variables--;
    return any_row(c, lookup, pv_need_condition(c, body));
}

// An `all` is the negation of an `any` of the negation.
static pv_value lower_body(pv_compiler *c, const pv_expr *expr, pv_value member) {
    pv_local local = {expr->args.items[0], member, c->at.locals, member.kind != PV_KIND_RECORD};
    c->at.locals = &local;
    pv_value body = pv_need_claim(c, pv_lower(c, expr->args.items[2]));
    c->at.locals = local.outer;
    return expr->kind == PV_EXPR_ALL ? pv_not(c, body) : body;
}

static pv_value lower_subject(pv_compiler *c, const pv_expr *expr) {
    pv_value subject = pv_lower_subject(c, expr->args.items[1]);
    if (subject.kind == PV_KIND_CHOICE) subject = pv_plain(c, subject);
    if (subject.kind != PV_KIND_TEXT) return subject;
    pv_wrong_kind(c, subject, "a list, a set or a table");
    pv_advise(&c->reporter,
              "to look inside a text, write `mentions(text, \"word\")` or `starts with`");
    return pv_error_value();
}

static bool is_searched(pv_value subject) {
    return subject.kind == PV_KIND_LIST || subject.kind == PV_KIND_TABLE ||
           subject.kind == PV_KIND_COLUMN ||
           (subject.kind == PV_KIND_DOMAIN && subject.domain->count > MOST_WRITTEN_OUT);
}

static uint32_t lookup_of(pv_compiler *c, pv_value subject) {
    return subject.kind == PV_KIND_DOMAIN ? pv_domain_lookup(c, subject.domain)
                                          : subject.table->lookup;
}

// The condition, on the row or item that is variable `c->at.variables`.
static pv_value lower_searched(pv_compiler *c, const pv_expr *expr, pv_value subject) {
    bool is_list = subject.kind == PV_KIND_LIST;
    pv_node_id at = pv_ir_leaf(&c->ir, is_list ? PV_OP_ITEM : PV_OP_ROW, c->at.variables, 0);
    if (!pv_open_search(c, expr)) return pv_error_value();
    pv_value member = {.kind = PV_KIND_RECORD, .node = at, .table = subject.table};
    if (is_list)
        member = (pv_value){PV_KIND_TEXT, .node = pv_meant_item(c, at), .domain = subject.domain};
    if (subject.kind == PV_KIND_COLUMN) member = pv_cell(c, subject.table, subject.index, at);
    if (subject.kind == PV_KIND_DOMAIN) member = pv_member_value(subject.domain, at);
    member.origin = subject.origin;
    pv_value body = pv_need_condition(c, lower_body(c, expr, member));
    c->at.variables--;
    return body;
}

static pv_value search(pv_compiler *c, const pv_expr *expr, pv_value subject) {
    pv_builder *ir = &c->ir;
    pv_value body = lower_searched(c, expr, subject);
    if (subject.kind != PV_KIND_LIST) return any_row(c, lookup_of(c, subject), body);
    if (body.kind == PV_KIND_ERROR) return body;
    pv_node_id yes = pv_ir_any_item(ir, c->at.variables, subject.node, body.node);
    pv_node_id none =
        pv_ir_not(ir, pv_ir_any_item(ir, c->at.variables, subject.node, pv_ir_not(ir, body.no)));
    return pv_condition(yes, pv_ir_and(ir, pv_ir_known(ir, subject.node), none));
}

static pv_value write_out(pv_compiler *c, const pv_expr *expr, pv_value set) {
    pv_parts members;
    pv_alternatives any = PV_ALTERNATIVES;
    any.faulty = !pv_list_members(c, set, NULL, &members);
    if (members.count == 0) lower_body(c, expr, pv_error_value());
    for (size_t i = 0; i < members.count && !any.faulty; i++)
        pv_offer_alternative(c, &any, expr, lower_body(c, expr, members.items[i]));
    return pv_any_offered(c, &any, expr);
}

pv_value pv_lower_quantifier(pv_compiler *c, const pv_expr *expr) {
    pv_value subject = lower_subject(c, expr);
    pv_value any = is_searched(subject) ? search(c, expr, subject) : write_out(c, expr, subject);
    return expr->kind == PV_EXPR_ALL ? pv_not(c, any) : any;
}

// Each of these gives how many are known to meet the condition, and how many may. False if there
// is a mistake.

static bool count_searched(pv_compiler *c, const pv_expr *expr, pv_value subject,
                           pv_node_interval *out) {
    pv_builder *ir = &c->ir;
    pv_value body = lower_searched(c, expr, subject);
    if (body.kind == PV_KIND_ERROR) return false;
    uint32_t variable = c->at.variables;
    if (subject.kind != PV_KIND_LIST) {
        out->low = pv_ir_count_rows(ir, variable, lookup_of(c, subject), body.node);
        out->high = pv_ir_count_rows(ir, variable, lookup_of(c, subject), pv_ir_not(ir, body.no));
        return true;
    }
    pv_node_id low = pv_ir_count_items(ir, variable, subject.node, body.node);
    out->low = pv_ir_select(ir, pv_ir_known(ir, subject.node), low, pv_ir_number(ir, 0));
    out->high = pv_ir_count_items(ir, variable, subject.node, pv_ir_not(ir, body.no));
    return true;
}

// The halves are added, so that a long set makes no deep sum.
static bool count_members(pv_compiler *c, const pv_expr *expr, const pv_value *members,
                          size_t count, pv_node_interval *out) {
    pv_builder *ir = &c->ir;
    if (count > 1) {
        pv_node_interval rest;
        if (!count_members(c, expr, members, count / 2, out) ||
            !count_members(c, expr, members + count / 2, count - count / 2, &rest))
            return false;
        out->low = pv_ir_binary(ir, PV_OP_ADD, out->low, rest.low);
        out->high = pv_ir_binary(ir, PV_OP_ADD, out->high, rest.high);
        return true;
    }
    pv_value body = pv_need_condition(c, lower_body(c, expr, count ? *members : pv_error_value()));
    pv_node_id zero = pv_ir_number(ir, 0), one = pv_ir_number(ir, (double)count);
    out->low = pv_ir_select(ir, body.node, one, zero);
    out->high = pv_ir_select(ir, pv_ir_not(ir, body.no), one, zero);
    return !count || body.kind != PV_KIND_ERROR;
}

// In `count(c in {smoker, r.diabetic}: c)` each member counts. Values that are written twice are
// one, but these must not merge where they happen to be equal, in one row of a table or under some
// params.
static bool list_counted(pv_compiler *c, pv_value set, pv_parts *out) {
    bool single = set.kind == PV_KIND_SET, worked_out = false;
    for (size_t i = 0; single && i < set.parts->count; i++) {
        pv_value part = pv_value_part(set, i);
        if (part.kind == PV_KIND_WORD && !pv_domain_holding(c, part.literal->text))
            part = pv_resolve(c, part);
        single = pv_is_cell(part.kind) || part.kind == PV_KIND_WORD;
        worked_out |= pv_is_cell(part.kind) && (!part.literal || part.origin->kind == PV_EXPR_NAME);
    }
    if (!single || !worked_out) return pv_list_members(c, set, NULL, out);
    *out = (pv_parts){.items = PV_NEW(&c->arena, pv_value, set.parts->count),
                      .count = set.parts->count};
    for (size_t i = 0; out->items && i < out->count; i++) out->items[i] = pv_value_part(set, i);
    return out->items && pv_ir_spend(&c->ir, 6 * out->count);
}

pv_value pv_lower_count(pv_compiler *c, const pv_expr *expr) {
    pv_builder *ir = &c->ir;
    pv_value subject = lower_subject(c, expr);
    pv_node_interval range;
    pv_parts members;
    bool sound = is_searched(subject)
                     ? count_searched(c, expr, subject, &range)
                     : list_counted(c, subject, &members) &&
                           count_members(c, expr, members.items, members.count, &range);
    if (!sound) return pv_error_value();
    if (range.low == range.high) return pv_number_value(range.low);
    pv_node_id certain = pv_ir_binary(ir, PV_OP_EQUAL, range.low, range.high);
    // Not pv_ir_select, since a bare unknown could not be told from others.
    pv_node_id count =
        pv_ir_intern(ir, (pv_node){.op = PV_OP_SELECT,
                                   .type = PV_TYPE_NUMBER,
                                   .args = {certain, range.low, pv_ir_number(ir, NAN)}});
    pv_set_interval(c, count, range);
    pv_ir_remember(ir, (pv_question){PV_ASK_UNCERTAIN_COUNT, {count}}, true);
    c->has_uncertain_counts = true;
    return pv_number_value(count);
}

bool pv_holds_uncertain_count(pv_compiler *c, pv_node_id number) {
    pv_node node = pv_ir_node(&c->ir, number);
    if (!c->has_uncertain_counts || pv_ir_failed(&c->ir) ||
        (node.op != PV_OP_SELECT && !pv_op_is(node.op, PV_CLASS_FUNCTION)))
        return false;
    pv_question question = {PV_ASK_UNCERTAIN_COUNT, {number}};
    uint32_t holds = pv_ir_recall(&c->ir, question);
    if (holds != PV_NONE) return holds;
    holds = false;
    for (size_t i = node.op == PV_OP_SELECT; !holds && i < pv_ops[node.op].arity; i++)
        holds = pv_holds_uncertain_count(c, node.args[i]);
    return pv_ir_remember(&c->ir, question, holds);
}
