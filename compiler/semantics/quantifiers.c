// `any` and `all`. Tables and lists are searched when the rules run; small sets are written out.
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
pv_value pv_close_search(pv_compiler *c, uint32_t lookup, pv_value body) {
    pv_builder *ir = &c->ir;
    uint32_t variable = --c->at.variables;
    body = pv_need_condition(c, body);
    if (body.kind == PV_KIND_ERROR) return body;
    pv_node_id yes = pv_ir_any_row(ir, variable, lookup, body.node);
    return pv_condition(yes,
                        pv_ir_not(ir, pv_ir_any_row(ir, variable, lookup, pv_ir_not(ir, body.no))));
}

// An `all` is the negation of an `any` of the negation.
static pv_value lower_body(pv_compiler *c, const pv_expr *expr, pv_value member) {
    pv_local local = {expr->args.items[0], member, c->at.locals, member.kind != PV_KIND_RECORD};
    c->at.locals = &local;
    pv_value body = pv_need_claim(c, pv_lower(c, expr->args.items[2]));
    c->at.locals = local.outer;
    return expr->kind == PV_EXPR_ALL ? pv_not(c, body) : body;
}

static pv_value search_rows(pv_compiler *c, const pv_expr *expr, pv_value subject) {
    pv_node_id row = pv_ir_leaf(&c->ir, PV_OP_ROW, c->at.variables, 0);
    if (!pv_open_search(c, expr)) return pv_error_value();
    pv_value member = {.kind = PV_KIND_RECORD, .node = row, .sheet = subject.sheet};
    if (subject.kind == PV_KIND_COLUMN) member = pv_cell(c, subject.sheet, subject.index, row);
    if (subject.kind == PV_KIND_DOMAIN) member = pv_member_value(subject.domain, row);
    member.origin = subject.origin;
    uint32_t lookup = subject.kind == PV_KIND_DOMAIN ? pv_domain_lookup(c, subject.domain)
                                                     : subject.sheet->lookup;
    return pv_close_search(c, lookup, lower_body(c, expr, member));
}

static pv_value search_items(pv_compiler *c, const pv_expr *expr, pv_value list) {
    pv_builder *ir = &c->ir;
    uint32_t variable = c->at.variables;
    if (!pv_open_search(c, expr)) return pv_error_value();
    pv_value item = {.kind = PV_KIND_TEXT, .origin = list.origin, .domain = list.domain};
    item.node = pv_ir_leaf(ir, PV_OP_ITEM, variable, 0);
    pv_value body = pv_need_condition(c, lower_body(c, expr, item));
    c->at.variables--;
    if (body.kind == PV_KIND_ERROR) return body;
    pv_node_id yes = pv_ir_any_item(ir, variable, list.node, body.node);
    pv_node_id none =
        pv_ir_not(ir, pv_ir_any_item(ir, variable, list.node, pv_ir_not(ir, body.no)));
    return pv_condition(yes, pv_ir_and(ir, pv_ir_known(ir, list.node), none));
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
    pv_value subject = pv_lower_subject(c, expr->args.items[1]), any;
    if (subject.kind == PV_KIND_CHOICE) subject = pv_plain(c, subject);
    bool has_rows = subject.kind == PV_KIND_TABLE || subject.kind == PV_KIND_COLUMN ||
                    (subject.kind == PV_KIND_DOMAIN && subject.domain->count > MOST_WRITTEN_OUT);
    if (has_rows)
        any = search_rows(c, expr, subject);
    else if (subject.kind == PV_KIND_LIST)
        any = search_items(c, expr, subject);
    else
        any = write_out(c, expr, subject);
    return expr->kind == PV_EXPR_ALL ? pv_not(c, any) : any;
}
