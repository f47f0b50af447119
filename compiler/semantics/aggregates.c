// Aggregates over rows, and sums of them.
#include <math.h>

#include "compiler/semantics/compiler.h"
#include "runtime/limits/limits.h"

static pv_value total_of(pv_compiler *c, size_t count, pv_node_id offset) {
    pv_total *total = PV_NEW(&c->arena, pv_total, 1);
    pv_term *terms = pv_ir_spend(&c->ir, 2 * count) ? PV_NEW(&c->arena, pv_term, count) : NULL;
    if (!total || !terms) return pv_error_value();
    *total = (pv_total){terms, count};
    return (pv_value){.kind = PV_KIND_AGGREGATE, .node = offset, .total = total};
}

static pv_value single(pv_compiler *c, pv_term term) {
    pv_value value = total_of(c, 1, pv_ir_number(&c->ir, 0));
    if (value.kind != PV_KIND_ERROR) value.total->terms[0] = term;
    return value;
}

static pv_node_interval counted(pv_builder *ir, pv_value condition) {
    pv_node_id zero = pv_ir_number(ir, 0), one = pv_ir_number(ir, 1);
    pv_node_id low = pv_ir_select(ir, condition.node, one, zero);
    return (pv_node_interval){low, pv_ir_select(ir, pv_ir_not(ir, condition.no), one, zero)};
}

// A fallback has no attributes, so it adds nothing to a total of them.
static pv_node_interval summed(pv_compiler *c, pv_node_id amount) {
    pv_builder *ir = &c->ir;
    pv_node_interval range = pv_interval_of(c, amount);
    if (!ir->label_may_be_absent || !(pv_ir_node(ir, amount).reads & PV_READS_LABEL)) return range;
    pv_node_id zero = pv_ir_number(ir, 0);
    pv_node_id absent = pv_ir_binary(ir, PV_OP_LESS, pv_ir_leaf(ir, PV_OP_LABEL, 0, 0), zero);
    absent = pv_ir_and(ir, absent, pv_ir_not(ir, pv_ir_known(ir, amount)));
    range.low = pv_ir_select(ir, absent, zero, range.low);
    range.high = pv_ir_select(ir, absent, zero, range.high);
    return range;
}

static bool check_place(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_place place = c->at.use ? c->at.use->place : call->place;
    if (c->at.view == PV_VIEW_PAIR || c->at.view == PV_VIEW_SECOND) {
        pv_mistake(&c->reporter, place,
                   "a rule over named rows cannot hold an aggregate such as `%s`", self->name);
        pv_advise(&c->reporter, "give the aggregate a rule of its own");
        return false;
    }
    if (self->operation != PV_MEASURE_WORST || c->at.view == PV_VIEW_AVERAGE) return true;
    pv_mistake(&c->reporter, place, "only `expect` can use `worst`");
    pv_advise(&c->reporter, "a plain `require` already holds on every row");
    return false;
}

// `count(medicines)` or `count(m in medicines)`, where the items were meant and not the rows.
static bool counts_items(pv_compiler *c, const pv_expr *call) {
    const pv_expr *inner = call->args.items[1],
                  *name = inner->kind == PV_EXPR_IN ? inner->args.items[0] : inner;
    if (name->kind != PV_EXPR_NAME || pv_lower_name(c, name).literal != name) return false;
    const pv_symbol *symbol = pv_find_symbol(c, name);
    bool is_list = symbol && symbol->ready && symbol->input != PV_NONE &&
                   c->program->inputs[symbol->input].type == PV_INPUT_LIST;
    // A longer unknown name is more likely a misspelt input.
    bool is_variable = !symbol && name->text.size <= 2 && !pv_domain_holding(c, name->text);
    if (name == inner ? !is_list : !is_variable) return false;
    pv_mistake(&c->reporter, call->place, "as it is written, this counts rows and not items");
    pv_advise(&c->reporter, "write `length(LIST)`, or `count(x in LIST: CONDITION)`");
    return true;
}

pv_value pv_lower_measure(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_builder *ir = &c->ir;
    if ((self->operation == PV_MEASURE_COUNT && counts_items(c, call)) ||
        !check_place(c, self, call))
        return pv_error_value();
    pv_term term = {.factor = pv_ir_number(ir, 1), .measure = self->operation, .given = PV_NONE};
    pv_value amount = pv_plain(c, pv_lower(c, call->args.items[1]));
    if (amount.kind == PV_KIND_CONDITION && term.measure == PV_MEASURE_SUM)
        term.measure = PV_MEASURE_COUNT;
    if (amount.kind == PV_KIND_CONDITION && term.measure == PV_MEASURE_MEAN)
        term.measure = PV_MEASURE_SHARE;
    bool counts = pv_term_counts(&term);
    amount = counts ? pv_need_condition(c, amount) : pv_need_number(c, amount);

    const pv_expr *given = pv_call_part(call, PV_EXPR_GIVEN);
    pv_value among = given ? pv_need_condition(c, pv_lower(c, given->args.items[0])) : amount;
    if (amount.kind == PV_KIND_ERROR || among.kind == PV_KIND_ERROR) return pv_error_value();
    if (given) term.given = pv_flag_of_condition(c, among);
    pv_node_interval range = counts ? counted(ir, amount) : summed(c, amount.node);
    term.low = range.low;
    term.high = range.high;
    return single(c, term);
}

bool pv_lower_key(pv_compiler *c, pv_value value, pv_key *key) {
    pv_builder *ir = &c->ir;
    value = pv_plain(c, value);
    if (!pv_is_single(value.kind)) value = pv_wrong_kind(c, value, "one value for each row");
    if (value.kind == PV_KIND_ERROR) return false;
    pv_shown name = pv_quote(c, value.origin->place);
    unsigned reads = pv_ir_node(ir, value.node).reads | pv_ir_node(ir, value.no).reads;
    if (reads != PV_READS_ROW) {
        pv_mistake(&c->reporter, value.origin->place,
                   "`%s` %s, so it cannot group or order the rows", name.text,
                   reads ? "is not known from the inputs alone" : "is the same on every row");
        if (reads & PV_READS_LABEL)
            pv_advise(&c->reporter, "for a limit on each label, write `for x in labels`");
        return false;
    }
    const char *spelt = value.origin->kind == PV_EXPR_NAME ? value.origin->text.data : name.text;
    *key = (pv_key){pv_arena_string(&c->program->arena, spelt), value.node, PV_INPUT_NUMBER,
                    pv_input_of(c, value)};
    if (value.kind == PV_KIND_MEMBER && key->input == PV_NONE) key->input = value.domain->input;
    if (value.kind == PV_KIND_MEMBER && key->input == PV_NONE) value = pv_need_text(c, value);
    if (value.kind == PV_KIND_DATE) key->shown_as = PV_INPUT_DATE;
    if (value.kind == PV_KIND_MOMENT) key->shown_as = PV_INPUT_DATETIME;
    if (value.kind == PV_KIND_NUMBER) pv_note_identity(c, value.node, NAN);
    if (value.kind == PV_KIND_TEXT) {
        key->shown_as = PV_INPUT_TEXT;
        key->node = value.exact ? value.node : pv_text_key(c, value.node);
    }
    if (value.kind == PV_KIND_CONDITION) {
        key->shown_as = PV_INPUT_BOOL;
        key->node =
            key->input == PV_NONE ? pv_flag_of_condition(c, value) : pv_ir_input(ir, key->input, 0);
    }
    if (key->input != PV_NONE) key->shown_as = c->program->inputs[key->input].type;
    return true;
}

static bool check_spread(pv_compiler *c, const pv_builtin *self, pv_value inner, double *factor) {
    if (inner.kind != PV_KIND_AGGREGATE) {
        pv_wrong_kind(c, inner, "an aggregate such as `share(...)`");
        return false;
    }
    const pv_term *term = inner.total->terms;
    double offset;
    bool one = inner.total->count == 1 && term->spread == PV_SPREAD_NONE &&
               term->measure != PV_MEASURE_WORST && pv_ir_is_number(&c->ir, term->factor, factor) &&
               pv_ir_is_number(&c->ir, inner.node, &offset);
    if (one && (self->operation == PV_SPREAD_GAP || (offset == 0 && *factor > 0))) return true;
    return pv_mistake(&c->reporter, inner.origin->place,
                      "`%s` takes one `count`, `share`, `sum` or `mean`", self->name);
}

pv_value pv_lower_spread(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_exprs columns = pv_call_part(call, PV_EXPR_BY)->args;
    pv_value inner = pv_plain(c, pv_lower(c, call->args.items[1]));
    pv_key *keys = PV_NEW(&c->arena, pv_key, columns.count);
    double factor = 1;
    bool sound = keys && check_spread(c, self, inner, &factor);
    for (size_t i = 0; keys && i < columns.count; i++)
        sound &= pv_lower_key(c, pv_lower(c, columns.items[i]), &keys[i]);
    if (!sound) return pv_error_value();
    pv_term term = inner.total->terms[0];
    term.factor = pv_ir_number(&c->ir, self->operation == PV_SPREAD_GAP ? fabs(factor) : 1);
    term.spread = self->operation;
    term.by = keys;
    term.by_count = columns.count;
    return single(c, term);
}

// Leaves out an operation that changes nothing, so that a limit's bound is the node written.
static pv_node_id apply(pv_compiler *c, pv_op op, pv_node_id a, pv_node_id b) {
    pv_builder *ir = &c->ir;
    pv_node_id zero = pv_ir_number(ir, 0),
               neutral = op == PV_OP_ADD || op == PV_OP_SUBTRACT ? zero : pv_ir_number(ir, 1);
    if (b == neutral || (a == zero && neutral != zero)) return a;
    if (a == neutral && (op == PV_OP_ADD || op == PV_OP_MULTIPLY)) return b;
    return pv_arithmetic(c, op, a, b);
}

static size_t count_terms(pv_value value) {
    return value.kind == PV_KIND_AGGREGATE ? value.total->count : 0;
}

pv_value pv_combine_totals(pv_compiler *c, const pv_expr *where, pv_op op, pv_value a, pv_value b) {
    pv_builder *ir = &c->ir;
    if (op == PV_OP_MULTIPLY && !count_terms(a)) return pv_combine_totals(c, where, op, b, a);
    bool scales = op == PV_OP_MULTIPLY || op == PV_OP_DIVIDE;
    if (scales && count_terms(b)) {
        pv_mistake(&c->reporter, where->place,
                   op == PV_OP_DIVIDE ? "nothing can be divided by an aggregate"
                                      : "an aggregate can be multiplied only by a constant");
        if (op == PV_OP_DIVIDE)
            pv_advise(&c->reporter, "write `share(C given D)`, or multiply the other side by it");
        return pv_error_value();
    }
    size_t first = count_terms(a), count = first + count_terms(b);
    pv_value result = total_of(c, count, apply(c, op, a.node, b.node));
    for (size_t i = 0; result.kind != PV_KIND_ERROR && i < count; i++) {
        pv_term *terms = result.total->terms;
        terms[i] = i < first ? a.total->terms[i] : b.total->terms[i - first];
        if (scales) terms[i].factor = apply(c, op, terms[i].factor, b.node);
        if (op == PV_OP_SUBTRACT && i >= first)
            terms[i].factor = pv_ir_unary(ir, PV_OP_NEGATE, terms[i].factor);
    }
    return result;
}
