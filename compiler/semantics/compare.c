// Comparisons. Each gives two conditions: that it is known to be true, and known to be false.
#include <math.h>
#include <strings.h>

#include "compiler/semantics/slips/slips.h"
#include "runtime/base/unicode.h"

// A position that is no value's. It is not -1, which is the fallback's.
enum { STRANGER = -2 };

static bool orders(pv_expr_kind how) {
    return how != PV_EXPR_EQUAL;
}

static pv_node_interval bounds_of(pv_compiler *c, pv_node_id number) {
    return pv_holds_uncertain_count(c, number) ? pv_interval_of(c, number)
                                               : (pv_node_interval){number, number};
}

// A count that unknowns leave open is still compared where both its bounds give one answer.
static pv_value less(pv_compiler *c, pv_node_id a, pv_node_id b) {
    pv_node_interval left = bounds_of(c, a), right = bounds_of(c, b);
    pv_value surely = pv_less(c, left.high, right.low);
    if (left.low == left.high && right.low == right.high) return surely;
    return pv_condition(surely.node, pv_less(c, left.low, right.high).no);
}

// From here on, `how` is never UNEQUAL.
static pv_value compare_numbers(pv_compiler *c, pv_expr_kind how, pv_node_id a, pv_node_id b) {
    if (how == PV_EXPR_GREATER) return compare_numbers(c, PV_EXPR_LESS, b, a);
    if (how == PV_EXPR_AT_LEAST) return compare_numbers(c, PV_EXPR_AT_MOST, b, a);
    if (how == PV_EXPR_AT_MOST) return pv_not(c, less(c, b, a));
    if (how == PV_EXPR_LESS) return less(c, a, b);
    pv_builder *ir = &c->ir;
    if (pv_is_rounded(c, a) || pv_is_rounded(c, b) || pv_holds_uncertain_count(c, a) ||
        pv_holds_uncertain_count(c, b)) {
        pv_value below = less(c, a, b);
        return pv_not(c, pv_either(c, NULL, below, less(c, b, a)));
    }
    double constant;
    pv_note_identity(c, a, pv_ir_is_number(ir, b, &constant) ? constant : NAN);
    pv_note_identity(c, b, pv_ir_is_number(ir, a, &constant) ? constant : NAN);
    pv_node_id yes = pv_ir_binary(ir, PV_OP_EQUAL, a, b);
    return pv_condition(yes, pv_ir_binary(ir, PV_OP_UNEQUAL, b, a));
}

static bool check_listed(pv_compiler *c, pv_value closed, pv_value other) {
    if (!closed.domain || !other.literal ||
        pv_domain_find(c, closed.domain, other.literal->text) >= 0)
        return true;
    pv_report_stranger(c, closed.domain, other.literal->text, other.literal->place);
    return false;
}

// `starts with "Dr "` asks for the space, though folding trims it.
static pv_node_id with_inner_space(pv_compiler *c, pv_op op, pv_text written, pv_node_id folded) {
    pv_text trimmed = pv_unicode_trim(written);
    bool starts = op == PV_OP_STARTS_WITH;
    bool spaced = starts ? trimmed.data + trimmed.size < written.data + written.size
                         : trimmed.data > written.data;
    if (!spaced || !trimmed.size || !pv_program_levels(c->program)) return folded;
    pv_node_id space = pv_ir_text(&c->ir, pv_text_of(" "));
    return pv_ir_binary(&c->ir, PV_OP_JOIN, starts ? folded : space, starts ? space : folded);
}

pv_value pv_compare_texts(pv_compiler *c, pv_op op, pv_value left, pv_value right) {
    pv_builder *ir = &c->ir;
    if (left.kind == PV_KIND_ERROR || right.kind == PV_KIND_ERROR) return pv_error_value();
    bool equates = op == PV_OP_TEXT_EQUAL || op == PV_OP_LIST_HAS;
    if (equates && !(check_listed(c, left, right) && check_listed(c, right, left)))
        return pv_error_value();
    pv_warn_of_texts(c, op, left, right);
    if (op == PV_OP_TEXT_EQUAL) pv_warn_of_texts(c, op, right, left);
    bool exact = op != PV_OP_LIST_HAS && (left.exact || right.exact);
    pv_node_id a = left.node, b = right.node, test;
    if (exact) {
        test = pv_ir_binary(ir, op, a, b);
    } else if (equates || op == PV_OP_HAS_WORD) {
        test = pv_test_texts(c, op, a, b);
    } else {
        pv_node_id text = pv_ir_unary(ir, PV_OP_FOLD, a), affix = pv_ir_unary(ir, PV_OP_FOLD, b);
        if (right.literal) affix = with_inner_space(c, op, right.literal->text, affix);
        test = pv_ir_binary(ir, op, text, affix);
    }
    pv_node_id known = pv_ir_known(ir, b);
    if (op == PV_OP_LIST_HAS && known != PV_NODE_TRUE) {
        // Nothing is in an empty list, not even an unknown.
        pv_node_id length = pv_ir_unary(ir, PV_OP_LENGTH, a);
        known = pv_ir_or(ir, known, pv_ir_binary(ir, PV_OP_EQUAL, length, pv_ir_number(ir, 0)));
    }
    return pv_condition_of_test(c, test, pv_ir_and(ir, known, pv_ir_known(ir, a)));
}

static double position_or_stranger(pv_compiler *c, const pv_domain *domain, pv_text text) {
    int32_t position = pv_domain_find(c, domain, text);
    return position < 0 ? STRANGER : position;
}

uint32_t pv_positions_field(pv_compiler *c, uint32_t lookup, uint32_t field, pv_domain *domain) {
    pv_builder *ir = &c->ir;
    pv_question question = {PV_ASK_POSITIONS, {lookup, field, domain->id}};
    uint32_t answer = pv_ir_recall(ir, question);
    if (answer != PV_NONE) return answer;
    pv_lookup_field *positions = pv_ir_add_field(ir, lookup, NULL, PV_TYPE_NUMBER);
    if (!positions) return PV_NONE;
    const pv_lookup *owner = &c->program->lookups[lookup];
    const uint32_t *cells = owner->fields[field].strings;
    for (size_t row = 0; row < owner->rows; row++) {
        positions->numbers[row] =
            cells[row] == PV_NONE ? NAN
                                  : position_or_stranger(c, domain, ir->strings.items[cells[row]]);
    }
    return pv_ir_remember(ir, question, pv_ir_last_field(ir, lookup));
}

pv_node_id pv_position_of(pv_compiler *c, pv_node_id text, pv_domain *domain) {
    pv_builder *ir = &c->ir;
    pv_node node = pv_ir_node(ir, text);
    pv_text constant;
    if (pv_ir_is_text(ir, text, &constant))
        return pv_ir_number(ir, position_or_stranger(c, domain, constant));
    if (node.op == PV_OP_FIELD)
        return pv_ir_field(ir, node.refs[0],
                           pv_positions_field(c, node.refs[0], node.refs[1], domain), node.args[0]);

    uint32_t lookup = pv_domain_lookup(c, domain);
    uint32_t field = domain->exact ? 0 : pv_ir_normal_field(ir, PV_OP_FOLD, lookup, 0);
    pv_node_id key = domain->exact ? text : pv_ir_unary(ir, PV_OP_FOLD, text);
    pv_node_id found = pv_aliased_position(c, domain, key, pv_ir_find(ir, lookup, field, key));
    if (ir->label_may_be_absent) {
        pv_node_id absent = pv_ir_binary(ir, PV_OP_LESS, found, pv_ir_number(ir, 0));
        found = pv_ir_select(ir, absent, pv_ir_number(ir, STRANGER), found);
    }
    pv_node_id known = pv_ir_known(ir, text);
    return pv_ir_select(ir, known, found, pv_ir_number(ir, NAN));
}

static pv_value refuse_pair(pv_compiler *c, const pv_expr *where, pv_value a, pv_value b) {
    pv_mistake(&c->reporter, where->place, "`%s` is %s and `%s` is %s, so they cannot be compared",
               pv_quote(c, a.origin->place).text, pv_kind_name(c, a),
               pv_quote(c, b.origin->place).text, pv_kind_name(c, b));
    for (size_t side = 0; side < 2; side++) {
        pv_value one = side ? b : a, other = side ? a : b;
        pv_shown shown = pv_quote(c, one.origin->place);
        pv_shown other_shown = pv_quote(c, other.origin->place);
        if (one.kind == PV_KIND_COLUMN)
            pv_advise(&c->reporter,
                      "write `%s in %s`, or go through the rows with `any row in TABLE: ...`",
                      other_shown.text, shown.text);
        else if (one.kind == PV_KIND_LIST || pv_is_collection(one.kind))
            pv_advise(&c->reporter, "write `%s in %s`", other_shown.text, shown.text);
        else if (pv_is_time(other.kind) && (one.literal || one.origin->kind == PV_EXPR_PRODUCT))
            pv_advise(&c->reporter, "a date is written 2026-03-01, with no quotes");
        else if (one.literal && other.kind == PV_KIND_TEXT)
            pv_advise(&c->reporter, "write \"%s\"", shown.text);
        else if (one.literal && other.kind == PV_KIND_NUMBER && one.kind == PV_KIND_TEXT)
            pv_advise(&c->reporter, "a number has no quotes");
        else if (one.literal && other.kind == PV_KIND_CONDITION)
            pv_advise(&c->reporter, "write `%s` or `not %s`", other_shown.text, other_shown.text);
    }
    return pv_error_value();
}

static pv_value refuse_order(pv_compiler *c, const pv_expr *where, pv_value value) {
    pv_mistake(&c->reporter, where->place, "`%s` is %s, which has no order",
               pv_quote(c, value.origin->place).text, pv_kind_name(c, value));
    if (value.kind == PV_KIND_TEXT)
        pv_advise(&c->reporter, "the values of a `one of` are ordered as listed");
    return pv_error_value();
}

// Under `expect`, a fallback is neither above, below nor equal to anything.
static pv_value unless_fallback(pv_compiler *c, pv_value result, pv_value side) {
    bool may_fall_back = c->ir.label_may_be_absent && side.kind == PV_KIND_MEMBER &&
                         pv_ir_node(&c->ir, side.node).reads & PV_READS_LABEL;
    if (!may_fall_back) return result;
    pv_value present = compare_numbers(c, PV_EXPR_AT_MOST, pv_ir_number(&c->ir, 0), side.node);
    return pv_both(c, side.origin, result, present);
}

static pv_value compare_positions(pv_compiler *c, pv_expr_kind how, pv_value a, pv_value b) {
    pv_value result = compare_numbers(c, how, a.node, b.node);
    return orders(how) ? unless_fallback(c, unless_fallback(c, result, a), b) : result;
}

static bool share_a_value(pv_compiler *c, const pv_domain *a, const pv_domain *b) {
    for (size_t i = 0; i < a->count && pv_ir_spend(&c->ir, 1); i++) {
        if (pv_domain_find(c, b, a->values[i]) >= 0) return true;
    }
    return a->broken || b->broken;
}

static pv_value equate_member(pv_compiler *c, const pv_expr *where, pv_value member,
                              pv_value other) {
    pv_domain *domain = member.domain;
    if (other.kind == PV_KIND_CONDITION && pv_domain_find(c, domain, pv_text_of("true")) >= 0) {
        pv_value yes = {.kind = PV_KIND_TEXT, .node = pv_ir_text(&c->ir, pv_text_of("true"))};
        pv_value no = {.kind = PV_KIND_TEXT, .node = pv_ir_text(&c->ir, pv_text_of("false"))};
        other = pv_choose(c, other, yes, no);
    }
    if (other.kind != PV_KIND_MEMBER && other.kind != PV_KIND_TEXT)
        return refuse_pair(c, where, member, other);
    if (other.kind == PV_KIND_MEMBER && !share_a_value(c, domain, other.domain))
        return pv_refuse(c, where->place, "`%s` and `%s` have no value in common",
                         pv_quote(c, member.origin->place).text,
                         pv_quote(c, other.origin->place).text);
    other = pv_need_text(c, other);
    if (other.exact && !domain->exact)
        return pv_compare_texts(c, PV_OP_TEXT_EQUAL, pv_need_text(c, member), other);
    pv_node cell = pv_ir_node(&c->ir, other.node);
    if (other.raw && cell.op == PV_OP_FIELD)
        pv_warn_of_slips(c, where, cell.refs[0], cell.refs[1], domain);
    return compare_numbers(c, PV_EXPR_EQUAL, member.node, pv_position_of(c, other.node, domain));
}

static pv_value compare_members(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value a,
                                pv_value b) {
    bool both = a.kind == PV_KIND_MEMBER && b.kind == PV_KIND_MEMBER;
    if (both && a.domain->id == b.domain->id) return compare_positions(c, how, a, b);
    // `label` stays as it is and the other side is translated, which is what engines can index.
    bool first = a.kind == PV_KIND_MEMBER && !(both && b.domain == c->labels);
    pv_value member = first ? a : b, other = first ? b : a;
    if (member.domain->broken && c->reporter.mistakes) return pv_error_value();
    if (member.domain->numbers &&
        (other.kind == PV_KIND_NUMBER || (both && other.domain->numbers))) {
        pv_node_id left = pv_need_number(c, a).node;
        pv_value result = compare_numbers(c, how, left, pv_need_number(c, b).node);
        return unless_fallback(c, result, member);
    }
    if (!orders(how)) return equate_member(c, where, member, other);
    pv_text constant;
    if (other.kind == PV_KIND_TEXT && pv_ir_is_text(&c->ir, other.node, &constant)) {
        int32_t position = pv_domain_find(c, member.domain, constant);
        other = pv_member_value(member.domain, pv_ir_number(&c->ir, position));
        if (position >= 0) return compare_positions(c, how, first ? a : other, first ? other : b);
    }
    if (!both) return refuse_pair(c, where, a, b);
    return pv_refuse(c, where->place,
                     "`%s` and `%s` do not list the same values, so they have no order in common",
                     pv_quote(c, a.origin->place).text, pv_quote(c, b.origin->place).text);
}

// A table's yes and no are read as true and false, but authors may still write those words.
static pv_value as_truth(pv_compiler *c, pv_value value) {
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1"};
    for (size_t i = 0; value.literal && i < PV_COUNT(words); i++) {
        if (strcasecmp(value.literal->text.data, words[i]) == 0 &&
            !(value.kind == PV_KIND_WORD && pv_find_symbol(c, value.literal)))
            return (pv_value){
                .kind = PV_KIND_CONDITION, .node = i % 2, .no = !(i % 2), .origin = value.origin};
    }
    return value.binary ? pv_need_condition(c, value) : value;
}

static pv_value compare_plain(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value a,
                              pv_value b) {
    if (a.kind == PV_KIND_ERROR || b.kind == PV_KIND_ERROR) return pv_error_value();
    if (a.kind == PV_KIND_AGGREGATE || b.kind == PV_KIND_AGGREGATE)
        return pv_compare_totals(c, where, how, a, b);
    if (a.kind == PV_KIND_MEMBER || b.kind == PV_KIND_MEMBER)
        return compare_members(c, where, how, a, b);
    if (a.kind != b.kind && pv_is_time(a.kind) && pv_is_time(b.kind))
        return pv_compare_with_day(c, where, how, a, b);
    if (a.kind != b.kind) return refuse_pair(c, where, a, b);
    pv_note_percentage(c, a, b);
    if (a.kind == PV_KIND_DATE) pv_hold_dates_together(c, a.node, b.node);
    if (a.kind == PV_KIND_NUMBER) pv_note_bound(c, where, how, a, b);
    if (pv_is_numeric(a.kind)) return compare_numbers(c, how, a.node, b.node);
    if (!pv_is_single(a.kind)) return pv_wrong_kind(c, a, "a single value");
    if (orders(how)) return refuse_order(c, where, a);
    if (a.kind == PV_KIND_TEXT) return pv_compare_texts(c, PV_OP_TEXT_EQUAL, a, b);
    return pv_choose(c, a, b, pv_not(c, b));
}

// The side as far as it can be known by itself.
static pv_value anchor(pv_compiler *c, pv_value side) {
    if (side.kind != PV_KIND_WORD) return side;
    bool either_way = pv_find_symbol(c, side.literal) && pv_domain_holding(c, side.literal->text);
    return !either_way || pv_names_a_value(c, side) ? pv_resolve(c, side) : side;
}

// Gives a side its meaning in the light of the other's anchor.
static pv_value meet(pv_compiler *c, pv_expr_kind how, pv_value side, pv_value own,
                     pv_value other) {
    if (other.kind == PV_KIND_ERROR) {
        pv_check_words(c, own);
        return other;
    }
    if (other.kind == PV_KIND_MEMBER) {
        // With values such as 10, 20 and 30, `< 25` is clear although 25 is none of them.
        bool between = orders(how) && other.domain->rising && own.kind == PV_KIND_NUMBER;
        double number;
        if (between && !(pv_ir_is_number(&c->ir, own.node, &number) &&
                         pv_domain_find_number(c, other.domain, number) >= 0))
            return own;
        return pv_plain(c, pv_settle(c, side, other.domain));
    }
    if (other.kind == PV_KIND_CONDITION) own = as_truth(c, own);
    if (own.kind == PV_KIND_WORD && other.kind == PV_KIND_TEXT && !other.literal)
        return pv_need_text(c, own);
    return pv_plain(c, own);
}

static bool is_open(pv_value value) {
    return value.kind == PV_KIND_WORD || value.kind == PV_KIND_CHOICE;
}

static pv_value compare(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value left,
                        pv_value right) {
    pv_value a = anchor(c, left), b = anchor(c, right);
    // Two words, as in `for s in {north, south}: ... s == north`, belong wherever both are found.
    for (pv_domain *domain = c->domains; domain && a.kind == PV_KIND_WORD && b.kind == PV_KIND_WORD;
         domain = domain->next) {
        bool holds = pv_domain_find(c, domain, a.literal->text) >= 0 &&
                     pv_domain_find(c, domain, b.literal->text) >= 0;
        if (holds && (a.indirect || b.indirect)) left = a = pv_settle(c, a, domain);
    }
    if (a.kind == PV_KIND_CHOICE && (is_open(b) || b.literal)) left = a = pv_plain(c, a);
    if (b.kind == PV_KIND_CHOICE && (is_open(a) || a.literal)) right = b = pv_plain(c, b);
    if (a.kind == PV_KIND_WORD && (b.kind == PV_KIND_WORD || b.literal)) left = a = pv_plain(c, a);
    if (b.kind == PV_KIND_WORD && a.literal && a.kind != PV_KIND_CONDITION)
        right = b = pv_plain(c, b);
    pv_value first = meet(c, how, left, a, b);
    return compare_plain(c, where, how, first, meet(c, how, right, b, a));
}

pv_value pv_compare_values(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value left,
                           pv_value right) {
    if (how == PV_EXPR_UNEQUAL) return pv_not(c, compare(c, where, PV_EXPR_EQUAL, left, right));
    return compare(c, where, how, left, right);
}
