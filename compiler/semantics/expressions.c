// Lowers each kind of expression, and foresees the slips that show only once names are known.
#include "compiler/semantics/compiler.h"

pv_expr *pv_expr_new(pv_compiler *c, pv_expr_kind kind, pv_place place, pv_text text) {
    pv_expr *expr = PV_NEW(&c->arena, pv_expr, 1);
    if (expr)
        *expr = (pv_expr){.kind = kind, .place = place, .text = pv_arena_text(&c->arena, text)};
    return c->arena.failed ? NULL : expr;
}

pv_expr *pv_expr_add(pv_compiler *c, pv_expr *whole, pv_expr *part) {
    pv_expr **slot =
        whole && part ? PV_PUSH(&c->arena, whole->args.items, whole->args.count) : NULL;
    if (slot) *slot = part;
    return slot ? whole : NULL;
}

static pv_value lower_part(pv_compiler *c, const pv_expr *expr, size_t index) {
    return pv_lower(c, expr->args.items[index]);
}

static pv_value lower_literal(pv_compiler *c, const pv_expr *expr) {
    pv_value value = {.kind = expr->kind == PV_EXPR_DATE ? PV_KIND_DATE : PV_KIND_NUMBER,
                      .literal = expr};
    if (expr->kind == PV_EXPR_BOOL) {
        value.kind = PV_KIND_CONDITION;
        value.node = expr->text.data[0] == 't';
        value.no = !value.node;
    } else if (expr->kind == PV_EXPR_TEXT) {
        value.kind = PV_KIND_TEXT;
        value.node = pv_ir_text(&c->ir, expr->text);
    } else {
        value.node = pv_ir_number(&c->ir, expr->number);
    }
    return value;
}

static pv_value lower_parts(pv_compiler *c, const pv_expr *expr, pv_kind kind) {
    pv_value whole = pv_compound(c, kind, expr->args.count);
    size_t moving_reads = c->moving_reads;
    for (size_t i = 0; whole.kind == kind && i < expr->args.count; i++)
        whole.parts->items[i] = lower_part(c, expr, i);
    whole.may_cross = c->moving_reads > moving_reads;
    return whole;
}

// `x == a or b`
static bool refuse_bare_alternative(pv_compiler *c, const pv_expr *chain, size_t index,
                                    pv_value value) {
    size_t at = index;
    while (at && chain->args.items[at]->kind <= PV_EXPR_NAME) at--;
    const pv_expr *comparison = chain->args.items[at];
    if (comparison->kind == PV_EXPR_AND)
        comparison = comparison->args.items[comparison->args.count - 1];
    bool equates = comparison->kind == PV_EXPR_EQUAL || comparison->kind == PV_EXPR_UNEQUAL;
    bool bare = value.literal && value.kind != PV_KIND_CONDITION && !value.indirect;
    if (!equates || at == index || !bare) return false;
    if (value.kind == PV_KIND_WORD && !pv_domain_holding(c, value.literal->text)) return false;
    pv_shown other = pv_quote(c, chain->args.items[at + 1]->place);
    pv_mistake(&c->reporter, chain->args.items[at + 1]->place, "`%s` is not a condition by itself",
               other.text);
    pv_advise(&c->reporter, "write `%s %s {%s, %s}`",
              pv_quote(c, comparison->args.items[0]->place).text,
              comparison->kind == PV_EXPR_EQUAL ? "in" : "not in",
              pv_quote(c, comparison->args.items[1]->place).text, other.text);
    return true;
}

// An `and` is the negation of an `or` of negations.
static pv_value lower_connective(pv_compiler *c, const pv_expr *chain) {
    bool negated = chain->kind == PV_EXPR_AND;
    pv_alternatives alternatives = PV_ALTERNATIVES;
    for (size_t i = 0; i < chain->args.count; i++) {
        pv_value link = pv_resolve(c, lower_part(c, chain, i));
        bool slipped = link.kind != PV_KIND_CONDITION && refuse_bare_alternative(c, chain, i, link);
        link = slipped ? pv_error_value() : pv_need_claim(c, link);
        pv_offer_alternative(c, &alternatives, chain, negated ? pv_not(c, link) : link);
    }
    pv_value any = pv_any_offered(c, &alternatives, chain);
    return negated ? pv_not(c, any) : any;
}

static bool is_undeclared(pv_compiler *c, const pv_expr *expr) {
    return expr->kind == PV_EXPR_NAME && !pv_find_symbol(c, expr) &&
           pv_lower_name(c, expr).literal == expr;
}

// `50/min`
static bool refuse_rate(pv_compiler *c, const pv_expr *chain) {
    const pv_expr *number = chain->args.items[0], *unit = chain->args.items[1];
    bool tight = number->place.offset + number->place.size + 1 == unit->place.offset;
    if (chain->kind != PV_EXPR_PRODUCT || number->kind != PV_EXPR_NUMBER || !unit->inverse ||
        !tight || !is_undeclared(c, unit) || c->incomplete || c->at.view == PV_VIEW_AVERAGE)
        return false;
    pv_mistake(&c->reporter, unit->place, "unknown name `%s`, and a number has no unit",
               pv_show_text(unit->text).text);
    pv_advise(&c->reporter, "write `%s` alone, in the unit that the data has", number->text.data);
    return true;
}

// `B-PER`, `n/a` or `10-19`, where that is a label or a value.
static bool refuse_unquoted(pv_compiler *c, const pv_expr *chain) {
    bool undeclared = false;
    for (size_t i = 0; i < chain->args.count; i++) {
        const pv_expr *link = chain->args.items[i];
        if (link->kind != PV_EXPR_NAME && link->kind != PV_EXPR_NUMBER) return false;
        undeclared |= is_undeclared(c, link);
    }
    pv_text written = pv_place_text(c->program, chain->place);
    if (!undeclared || !pv_domain_holding(c, written)) return false;
    pv_mistake(&c->reporter, chain->place, "`%s` needs quotes", pv_show_text(written).text);
    pv_advise(&c->reporter, "write \"%s\"", pv_show_text(written).text);
    return true;
}

static pv_value calculate(pv_compiler *c, const pv_expr *where, pv_op op, pv_value a, pv_value b) {
    a = pv_plain(c, a);
    b = pv_plain(c, b);
    if (a.kind == PV_KIND_ERROR || b.kind == PV_KIND_ERROR) return pv_error_value();
    bool adds = op == PV_OP_ADD || op == PV_OP_SUBTRACT;
    if (adds && (pv_is_time(a.kind) || pv_is_time(b.kind))) return pv_add_times(c, op, a, b);
    if (op == PV_OP_ADD && a.kind == PV_KIND_TEXT && b.kind == PV_KIND_TEXT) {
        pv_mistake(&c->reporter, where->place, "`+` does not join text");
        pv_advise(&c->reporter, "write `join(a, b)`");
        return pv_error_value();
    }
    a = pv_need_amount(c, a);
    if (a.kind != PV_KIND_ERROR) b = pv_need_amount(c, b);
    if (a.kind == PV_KIND_ERROR || b.kind == PV_KIND_ERROR) return pv_error_value();
    if (a.kind == PV_KIND_AGGREGATE || b.kind == PV_KIND_AGGREGATE)
        return pv_combine_totals(c, where, op, a, b);
    return pv_number_value(pv_arithmetic(c, op, a.node, b.node));
}

// The links before `done` are `first` and `second`.
static pv_value lower_set_sum(pv_compiler *c, const pv_expr *chain, size_t done, pv_value first,
                              pv_value second) {
    pv_value sum = pv_compound(c, PV_KIND_SET_SUM, 2 + chain->args.count - done);
    for (size_t i = 0; sum.kind == PV_KIND_SET_SUM && i < sum.parts->count; i++) {
        pv_value part = i == 0 ? first : i == 1 ? second : lower_part(c, chain, done + i - 2);
        part.inverse = i && chain->args.items[done + i - 2]->inverse;
        sum.parts->items[i] = part;
    }
    return sum;
}

static bool is_set(pv_compiler *c, pv_value value) {
    if (value.kind == PV_KIND_WORD && pv_names_a_value(c, value)) value = pv_resolve(c, value);
    while (value.kind == PV_KIND_CHOICE) value = pv_value_part(value, 0);
    return pv_is_collection(value.kind);
}

static pv_value lower_arithmetic(pv_compiler *c, const pv_expr *chain) {
    if (refuse_unquoted(c, chain) || refuse_rate(c, chain)) return pv_error_value();
    pv_value result = lower_part(c, chain, 0);
    for (size_t i = 1; i < chain->args.count && !pv_halted(c, chain->place); i++) {
        bool inverse = chain->args.items[i]->inverse;
        pv_value link = lower_part(c, chain, i);
        if (chain->kind == PV_EXPR_SUM && (is_set(c, result) || is_set(c, link)))
            return lower_set_sum(c, chain, i + 1, result, link);
        pv_op op = chain->kind == PV_EXPR_SUM ? PV_OP_ADD : PV_OP_MULTIPLY;
        if (inverse) op = chain->kind == PV_EXPR_SUM ? PV_OP_SUBTRACT : PV_OP_DIVIDE;
        result = calculate(c, chain, op, result, link);
        result.origin = chain;
    }
    return result;
}

static pv_value lower_negation(pv_compiler *c, const pv_expr *expr) {
    const pv_expr *inner = expr->args.items[0];
    pv_value value = pv_need_amount(c, pv_lower(c, inner));
    if (value.kind == PV_KIND_ERROR) return value;
    if (value.kind == PV_KIND_AGGREGATE)
        return pv_combine_totals(c, expr, PV_OP_MULTIPLY, value,
                                 pv_number_value(pv_ir_number(&c->ir, -1)));
    value = pv_number_value(pv_ir_unary(&c->ir, PV_OP_NEGATE, value.node));
    // -1 may be a label, and is then checked like any other.
    if (inner->kind != PV_EXPR_NUMBER || !pv_ir_spend(&c->ir, 4)) return value;
    const char *text = pv_arena_printf(&c->arena, "-%s", inner->text.data);
    if (text) value.literal = pv_expr_new(c, PV_EXPR_NUMBER, expr->place, pv_text_of(text));
    return value;
}

static pv_value lower_if(pv_compiler *c, const pv_expr *expr) {
    pv_value on = pv_need_condition(c, lower_part(c, expr, 0));
    pv_value yes = lower_part(c, expr, 1), no = lower_part(c, expr, 2);
    if (on.kind == PV_KIND_ERROR) {
        pv_check_words(c, yes);
        pv_check_words(c, no);
        return on;
    }
    pv_value choice = pv_compound(c, PV_KIND_CHOICE, 2);
    if (choice.kind == PV_KIND_ERROR) return choice;
    choice.node = on.node;
    choice.no = on.no;
    choice.origin = expr;
    choice.parts->items[0] = yes;
    choice.parts->items[1] = no;
    bool settled = (yes.kind == PV_KIND_CONDITION && !yes.literal) ||
                   (no.kind == PV_KIND_CONDITION && !no.literal);
    return settled ? pv_plain(c, choice) : choice;
}

static pv_value lower_affix(pv_compiler *c, const pv_expr *expr) {
    pv_value text = pv_need_text(c, lower_part(c, expr, 0)),
             affix = pv_need_text(c, lower_part(c, expr, 1));
    return pv_compare_texts(
        c, expr->kind == PV_EXPR_STARTS_WITH ? PV_OP_STARTS_WITH : PV_OP_ENDS_WITH, text, affix);
}

static pv_value lower_is_known(pv_compiler *c, const pv_expr *expr) {
    pv_value value = pv_plain(c, lower_part(c, expr, 0));
    if (value.kind == PV_KIND_VECTOR)
        value = pv_number_value(pv_ir_leaf(&c->ir, PV_OP_VECTOR_MIN, value.index, value.node));
    return pv_is_cell(value.kind) ? pv_is_known(c, value)
                                  : pv_wrong_kind(c, value, "a single value");
}

static pv_value lower_comparison(pv_compiler *c, const pv_expr *expr) {
    pv_value left = lower_part(c, expr, 0), right = lower_part(c, expr, 1);
    if (expr->kind != PV_EXPR_IN && expr->kind != PV_EXPR_NOT_IN)
        return pv_compare_values(c, expr, expr->kind, left, right);
    pv_value inside = pv_membership(c, expr, left, right);
    return expr->kind == PV_EXPR_IN ? inside : pv_not(c, inside);
}

static pv_value lower(pv_compiler *c, const pv_expr *expr) {
    switch (expr->kind) {
    case PV_EXPR_NUMBER:
    case PV_EXPR_DATE:
    case PV_EXPR_TEXT:
    case PV_EXPR_BOOL: return lower_literal(c, expr);
    case PV_EXPR_NAME: return pv_lower_name(c, expr);
    case PV_EXPR_LABEL: return pv_lower_label(c, expr);
    case PV_EXPR_LABELS: return (pv_value){.kind = PV_KIND_DOMAIN, .domain = c->labels};
    case PV_EXPR_GROUP: return lower_part(c, expr, 0);
    case PV_EXPR_SET: return lower_parts(c, expr, PV_KIND_SET);
    case PV_EXPR_RANGE: return lower_parts(c, expr, PV_KIND_RANGE);
    case PV_EXPR_CALL: return pv_lower_call(c, expr);
    case PV_EXPR_FIELD: return pv_lower_field(c, expr);
    case PV_EXPR_NEGATE: return lower_negation(c, expr);
    case PV_EXPR_NOT: return pv_not(c, pv_need_claim(c, lower_part(c, expr, 0)));
    case PV_EXPR_IF: return lower_if(c, expr);
    case PV_EXPR_COUNT: return pv_lower_count(c, expr);
    case PV_EXPR_ANY:
    case PV_EXPR_ALL: return pv_lower_quantifier(c, expr);
    case PV_EXPR_OR:
    case PV_EXPR_AND: return lower_connective(c, expr);
    case PV_EXPR_SUM:
    case PV_EXPR_PRODUCT: return lower_arithmetic(c, expr);
    case PV_EXPR_EQUAL:
    case PV_EXPR_UNEQUAL:
    case PV_EXPR_LESS:
    case PV_EXPR_AT_MOST:
    case PV_EXPR_GREATER:
    case PV_EXPR_AT_LEAST:
    case PV_EXPR_IN:
    case PV_EXPR_NOT_IN: return lower_comparison(c, expr);
    case PV_EXPR_MATCHES: return pv_lower_match(c, expr);
    case PV_EXPR_STARTS_WITH:
    case PV_EXPR_ENDS_WITH: return lower_affix(c, expr);
    case PV_EXPR_IS_KNOWN: return lower_is_known(c, expr);
    case PV_EXPR_IS_MISSING: return pv_not(c, lower_is_known(c, expr));
    case PV_EXPR_FAULTY: return pv_error_value();
    case PV_EXPR_PATTERN:
    case PV_EXPR_GIVEN:
    case PV_EXPR_BY: break; // These stand only inside other expressions.
    }
    abort();
}

pv_value pv_lower(pv_compiler *c, const pv_expr *expr) {
    if (!pv_enter(c, expr->place)) return pv_error_value();
    pv_value value = lower(c, expr);
    pv_leave(c);
    if (expr->kind != PV_EXPR_NAME) value.origin = expr;
    return pv_halted(c, expr->place) ? pv_error_value() : value;
}
