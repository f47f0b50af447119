// `x in S`. It means a chain of `or`, but constants are gathered into one look-up.
#include <math.h>

#include "compiler/semantics/compiler.h"

// Fewer texts than this are compared one by one.
enum { LEAST_INDEXED_TEXTS = 9 };

// A set's items, sorted for an item of one kind into constants and the rest.
typedef struct pv_sorted_set {
    pv_kind kind;
    const pv_domain *domain;
    bool exact, indirect, gathered;
    uint32_t constants; // a set of numbers, or a lookup of texts; PV_NONE if there are none
    pv_parts rest;
} pv_sorted_set;

static pv_value inside(pv_compiler *c, const pv_expr *where, pv_value item, pv_value set);

// A part of a set: a set itself, or one value.
static pv_value inside_part(pv_compiler *c, const pv_expr *where, pv_value item, pv_value part) {
    pv_value meaning = part;
    if (part.kind == PV_KIND_WORD && item.kind == PV_KIND_MEMBER)
        part = meaning = pv_settle(c, part, item.domain);
    else if (part.kind == PV_KIND_WORD && pv_names_a_value(c, part))
        meaning = pv_resolve(c, part);
    if (meaning.kind == PV_KIND_ERROR) return meaning;
    if (pv_is_collection(meaning.kind) || meaning.kind == PV_KIND_LIST ||
        meaning.kind == PV_KIND_CHOICE)
        return inside(c, where, item, meaning);
    return pv_compare_values(c, part.origin, PV_EXPR_EQUAL, item, part);
}

// Whether the part is a constant of the item's kind. If so, `*code` is its number or its string.
static bool is_constant(pv_compiler *c, pv_value item, pv_value *part, double *code) {
    pv_text text;
    if (item.kind == PV_KIND_MEMBER && part->kind != PV_KIND_CHOICE &&
        (part->literal || part->kind == PV_KIND_NUMBER))
        *part = pv_settle(c, *part, item.domain);
    if (part->kind != item.kind || part->domain != item.domain) return false;
    if (item.kind != PV_KIND_TEXT)
        return pv_is_numeric(item.kind) && pv_ir_is_number(&c->ir, part->node, code);
    if (part->exact > item.exact || !pv_ir_is_text(&c->ir, part->node, &text)) return false;
    *code = pv_ir_node(&c->ir, item.exact ? part->node : pv_text_key(c, part->node)).refs[0];
    return true;
}

static uint32_t store_texts(pv_builder *ir, const double *codes, size_t count) {
    uint32_t lookup = pv_ir_add_lookup(ir, NULL, count);
    pv_lookup_field *cells = pv_ir_add_field(ir, lookup, NULL, PV_TYPE_TEXT);
    for (size_t i = 0; cells && i < count; i++) cells->strings[i] = (uint32_t)codes[i];
    return lookup;
}

static const pv_sorted_set *sort_items(pv_compiler *c, pv_value item, pv_value set) {
    pv_sorted_set *sorted = set.parts->sorted;
    bool gathers = item.kind == PV_KIND_TEXT
                       ? set.parts->count >= LEAST_INDEXED_TEXTS
                       : !pv_is_numeric(item.kind) || !pv_is_rounded(c, item.node);
    if (sorted && sorted->kind == item.kind && sorted->domain == item.domain &&
        sorted->exact == item.exact && sorted->indirect == set.indirect &&
        sorted->gathered == gathers)
        return sorted;
    size_t total = set.parts->count, count = 0;
    sorted = PV_NEW(&c->arena, pv_sorted_set, 1);
    double *codes = PV_NEW(&c->arena, double, total);
    if (!sorted || !codes || !pv_ir_spend(&c->ir, 4 + total)) return NULL;
    *sorted = (pv_sorted_set){item.kind,    item.domain, item.exact,
                              set.indirect, gathers,     .constants = PV_NONE};
    for (size_t i = 0; i < total; i++) {
        pv_value part = pv_value_part(set, i);
        if (gathers && is_constant(c, item, &part, &codes[count]))
            count++;
        else if (PV_PUSH(&c->arena, sorted->rest.items, sorted->rest.count))
            sorted->rest.items[sorted->rest.count - 1] = part;
    }
    if (count)
        sorted->constants = item.kind == PV_KIND_TEXT ? store_texts(&c->ir, codes, count)
                                                      : pv_ir_set(&c->ir, codes, count);
    return set.parts->sorted = sorted;
}

// A count that is 2 or 3 is known to be in {2, 3}, though it is not known to equal either.
static pv_value inside_runs(pv_compiler *c, const pv_expr *where, pv_node_id count, pv_set set) {
    pv_alternatives any = PV_ALTERNATIVES;
    pv_value item = pv_number_value(count);
    bool whole = pv_is_whole(c, count);
    for (size_t first = 0, last = 0; first < set.count && pv_ir_spend(&c->ir, 1); first = ++last) {
        while (whole && last + 1 < set.count && set.members[last] == floor(set.members[last]) &&
               set.members[last + 1] == set.members[last] + 1)
            last++;
        pv_value low = pv_number_value(pv_ir_number(&c->ir, set.members[first]));
        pv_value high = pv_number_value(pv_ir_number(&c->ir, set.members[last]));
        pv_value above = pv_compare_values(c, where, PV_EXPR_AT_LEAST, item, low);
        pv_value below = pv_compare_values(c, where, PV_EXPR_AT_MOST, item, high);
        pv_offer_alternative(c, &any, where, pv_both(c, where, above, below));
    }
    return pv_any_offered(c, &any, where);
}

static pv_value inside_numbers(pv_compiler *c, const pv_expr *where, pv_node_id number,
                               uint32_t set) {
    if (pv_holds_uncertain_count(c, number) && !pv_ir_failed(&c->ir))
        return inside_runs(c, where, number, c->program->sets[set]);
    pv_node_id test = pv_ir_in_set(&c->ir, number, set);
    pv_node node = pv_ir_node(&c->ir, test);
    const pv_set *members = pv_ir_failed(&c->ir) ? NULL : &c->program->sets[set];
    if (members && members->count)
        pv_note_identity(c, number,
                         fmax(-members->members[0], members->members[members->count - 1]));
    if (node.op == PV_OP_EQUAL)
        return pv_condition(test, pv_ir_binary(&c->ir, PV_OP_UNEQUAL, node.args[0], node.args[1]));
    return pv_condition_of_test(c, test, pv_ir_known(&c->ir, number));
}

static pv_value inside_texts(pv_compiler *c, pv_node_id text, uint32_t lookup, uint32_t field) {
    pv_node_id found = pv_ir_find(&c->ir, lookup, field, text);
    pv_node_id test = pv_ir_binary(&c->ir, PV_OP_AT_MOST, pv_ir_number(&c->ir, 0), found);
    return pv_condition_of_test(c, test, pv_ir_known(&c->ir, text));
}

static pv_value inside_set(pv_compiler *c, const pv_expr *where, pv_value item, pv_value set) {
    const pv_sorted_set *sorted = sort_items(c, item, set);
    if (!sorted) return pv_error_value();
    pv_alternatives any = PV_ALTERNATIVES;
    if (sorted->constants != PV_NONE && item.kind == PV_KIND_TEXT) {
        pv_node_id text = item.exact ? item.node : pv_text_key(c, item.node);
        pv_offer_alternative(c, &any, where, inside_texts(c, text, sorted->constants, 0));
    } else if (sorted->constants != PV_NONE) {
        pv_offer_alternative(c, &any, where,
                             inside_numbers(c, where, item.node, sorted->constants));
    }
    for (size_t i = 0; i < sorted->rest.count && pv_ir_spend(&c->ir, 1); i++)
        pv_offer_alternative(c, &any, where, inside_part(c, where, item, sorted->rest.items[i]));
    return pv_any_offered(c, &any, where);
}

static pv_value inside_sum(pv_compiler *c, const pv_expr *where, pv_value item, pv_value sum) {
    pv_value result = pv_condition(PV_NODE_FALSE, PV_NODE_TRUE);
    for (size_t i = 0; i < sum.parts->count && pv_ir_spend(&c->ir, 1); i++) {
        pv_value part = inside_part(c, where, item, pv_value_part(sum, i));
        result = sum.parts->items[i].inverse ? pv_both(c, where, result, pv_not(c, part))
                                             : pv_either(c, where, result, part);
    }
    return result;
}

static bool check_table_ranges(pv_compiler *c, pv_place place, pv_node low, pv_node high) {
    if (low.op != PV_OP_FIELD || high.op != PV_OP_FIELD || low.refs[0] != high.refs[0] ||
        low.args[0] != high.args[0])
        return true;
    pv_question question = {PV_ASK_ORDERED, {low.refs[0], low.refs[1], high.refs[1]}};
    if (pv_ir_recall(&c->ir, question) != PV_NONE) return true;
    const pv_lookup *table = &c->program->lookups[low.refs[0]];
    const pv_lookup_field *from = &table->fields[low.refs[1]], *to = &table->fields[high.refs[1]];
    for (size_t row = 0;
         from->name && to->name && from->numbers && to->numbers && row < table->rows; row++) {
        if (!(from->numbers[row] > to->numbers[row])) continue;
        pv_mistake(
            &c->reporter, place, "this range is empty in row %s of `%s`, where `%s` is above `%s`",
            pv_show_count(row + 1).text, pv_show_text(pv_text_of(table->name)).text,
            pv_show_text(pv_text_of(from->name)).text, pv_show_text(pv_text_of(to->name)).text);
        pv_advise(&c->reporter, "the lower end comes first");
        return false;
    }
    return pv_ir_remember(&c->ir, question, true);
}

bool pv_check_range(pv_compiler *c, pv_value range, pv_value low, pv_value high) {
    if (range.may_cross || c->program->sources.former & PV_FORMER_CHECKS) return true;
    pv_place place = range.origin->place;
    if (low.kind == high.kind && pv_is_numeric(low.kind) &&
        !check_table_ranges(c, place, pv_ir_node(&c->ir, low.node), pv_ir_node(&c->ir, high.node)))
        return false;
    // Comparing the ends here must ask nothing of their inputs.
    bool only_checks = c->only_checks;
    c->only_checks = true;
    bool comparable = low.kind == high.kind || low.kind == PV_KIND_MEMBER ||
                      low.kind == PV_KIND_WORD || high.kind == PV_KIND_WORD;
    bool crossed =
        comparable &&
        pv_compare_values(c, range.origin, PV_EXPR_GREATER, low, high).node == PV_NODE_TRUE;
    c->only_checks = only_checks;
    if (!crossed) return true;
    low = pv_plain(c, low);
    high = pv_plain(c, high);
    pv_mistake(&c->reporter, place, "this range is empty: it runs from %s down to %s",
               pv_show_value(c, low).text, pv_show_value(c, high).text);
    pv_advise(&c->reporter, "the lower end comes first");
    return false;
}

static pv_value inside_range(pv_compiler *c, const pv_expr *where, pv_value item, pv_value range) {
    pv_value low = pv_value_part(range, 0), high = pv_value_part(range, 1);
    pv_value above = pv_compare_values(c, where, PV_EXPR_AT_LEAST, item, low);
    pv_value below = pv_compare_values(c, where, PV_EXPR_AT_MOST, item, high);
    if (above.kind == PV_KIND_ERROR || below.kind == PV_KIND_ERROR) return pv_error_value();
    if (item.kind == PV_KIND_MEMBER && !item.domain->rising) low = pv_settle(c, low, item.domain);
    return pv_check_range(c, range, low, high) ? pv_both(c, where, above, below) : pv_error_value();
}

static pv_value inside_domain(pv_compiler *c, const pv_expr *where, pv_value item, pv_value set) {
    pv_builder *ir = &c->ir;
    item = pv_settle(c, item, set.domain);
    bool native = item.kind == PV_KIND_MEMBER && item.domain->id == set.domain->id;
    if (native && pv_ir_is_sure(ir, item.node) && !ir->label_may_be_absent)
        return pv_condition(PV_NODE_TRUE, PV_NODE_FALSE);
    if (!native) item = pv_need_text(c, item);
    if (item.kind == PV_KIND_ERROR) return item;
    if (!native && item.exact > set.domain->exact)
        return inside_texts(c, item.node, pv_domain_lookup(c, set.domain), 0);
    pv_value position =
        pv_number_value(native ? item.node : pv_position_of(c, item.node, set.domain));
    return pv_compare_values(c, where, PV_EXPR_AT_LEAST, position,
                             pv_number_value(pv_ir_number(ir, 0)));
}

static uint32_t column_set(pv_compiler *c, uint32_t lookup, uint32_t field) {
    pv_question question = {PV_ASK_COLUMN_SET, {lookup, field}};
    uint32_t set = pv_ir_recall(&c->ir, question);
    if (set != PV_NONE || pv_ir_failed(&c->ir)) return set;
    const pv_lookup *owner = &c->program->lookups[lookup];
    double *cells =
        pv_arena_copy(&c->arena, owner->fields[field].numbers, owner->rows * sizeof *cells);
    return cells ? pv_ir_remember(&c->ir, question, pv_ir_set(&c->ir, cells, owner->rows))
                 : PV_NONE;
}

static pv_value search_column(pv_compiler *c, const pv_expr *where, pv_value item,
                              pv_value column) {
    pv_builder *ir = &c->ir;
    uint32_t lookup = column.table->lookup, field = column.index, variable = c->at.variables;
    const pv_attribute *attribute = &column.table->fields[field];
    bool texts = attribute->kind == PV_KIND_TEXT, exact = item.exact || attribute->exact;
    if (item.kind == PV_KIND_TEXT && texts) {
        if (exact) return inside_texts(c, item.node, lookup, field);
        field = pv_text_key_field(c, lookup, field);
        return inside_texts(c, pv_text_key(c, item.node), lookup, field);
    }
    bool translates = item.kind == PV_KIND_MEMBER && texts && exact <= item.domain->exact;
    if (translates) {
        pv_warn_of_slips(c, where, lookup, field, item.domain);
        field = pv_positions_field(c, lookup, field, item.domain);
    }
    if (translates || (item.kind == attribute->kind && pv_is_numeric(item.kind) &&
                       item.domain == attribute->domain && !pv_is_rounded(c, item.node))) {
        uint32_t set = column_set(c, lookup, field);
        return set == PV_NONE ? pv_error_value() : inside_numbers(c, where, item.node, set);
    }
    if (!pv_open_search(c, where)) return pv_error_value();
    pv_value cell = pv_cell(c, column.table, field, pv_ir_leaf(ir, PV_OP_ROW, variable, 0));
    cell.origin = column.origin;
    return pv_close_search(c, lookup, pv_compare_values(c, where, PV_EXPR_EQUAL, item, cell));
}

static pv_value inside_column(pv_compiler *c, const pv_expr *where, pv_value item,
                              pv_value column) {
    pv_value found = search_column(c, where, item, column);
    if (found.kind != PV_KIND_CONDITION) return found;
    // A blank cell might be the item.
    if (column.table->rows == 0)
        found.no = PV_NODE_TRUE;
    else if (pv_ir_has_blanks(&c->ir, column.table->lookup, column.index))
        found.no = PV_NODE_FALSE;
    return found;
}

static pv_value dispatch(pv_compiler *c, const pv_expr *where, pv_value item, pv_value set) {
    switch (set.kind) {
    case PV_KIND_SET: return inside_set(c, where, item, set);
    case PV_KIND_SET_SUM: return inside_sum(c, where, item, set);
    case PV_KIND_RANGE: return inside_range(c, where, item, set);
    case PV_KIND_DOMAIN: return inside_domain(c, where, item, set);
    case PV_KIND_COLUMN: return inside_column(c, where, item, set);
    case PV_KIND_CHOICE: {
        pv_value yes = inside_part(c, where, item, pv_value_part(set, 0));
        return pv_choose(c, set, yes, inside_part(c, where, item, pv_value_part(set, 1)));
    }
    case PV_KIND_LIST: return pv_compare_texts(c, PV_OP_LIST_HAS, set, pv_need_text(c, item));
    default: break;
    }
    pv_wrong_kind(c, set, "a set, a range, a list or a table's column");
    if (set.kind == PV_KIND_TEXT && !set.literal)
        pv_advise(&c->reporter, "to search inside text, use `matches /.../`");
    else if (set.kind == PV_KIND_TABLE)
        pv_advise(&c->reporter, "name the column after a dot");
    else if (set.kind == PV_KIND_NUMBER)
        pv_advise(&c->reporter, "a range is written 1..5, and a set {1, 5}");
    else if (set.kind != PV_KIND_ERROR)
        pv_advise(&c->reporter, "a set is written {a, b}");
    return pv_error_value();
}

static pv_value inside(pv_compiler *c, const pv_expr *where, pv_value item, pv_value set) {
    if (!pv_enter(c, where->place)) return pv_error_value();
    pv_value result = dispatch(c, where, item, set);
    result.origin = where;
    pv_leave(c);
    return result;
}

// A word is looked for among the values of whichever category holds all the set's words too.
static pv_value place_word(pv_compiler *c, pv_value word, pv_value set) {
    for (pv_domain *domain = c->domains; domain && set.kind == PV_KIND_SET; domain = domain->next) {
        bool holds = pv_domain_find(c, domain, word.literal->text) >= 0;
        for (size_t i = 0; holds && i < set.parts->count && pv_ir_spend(&c->ir, 1); i++) {
            const pv_expr *literal = set.parts->items[i].literal;
            holds = !literal || pv_domain_find(c, domain, literal->text) >= 0;
        }
        if (holds) return pv_settle(c, word, domain);
    }
    return pv_plain(c, word);
}

pv_value pv_membership(pv_compiler *c, const pv_expr *where, pv_value item, pv_value set) {
    set = pv_resolve(c, set);
    if (set.kind == PV_KIND_WORD) set = pv_plain(c, set);
    pv_domain *domain =
        set.kind == PV_KIND_COLUMN ? set.table->fields[set.index].domain : set.domain;
    bool lists = set.kind == PV_KIND_LIST ||
                 (set.kind == PV_KIND_COLUMN && set.table->fields[set.index].kind == PV_KIND_TEXT);
    if (domain && !lists) item = pv_settle(c, item, domain);
    item = pv_resolve(c, item);
    if (item.kind == PV_KIND_WORD) item = lists ? pv_need_text(c, item) : place_word(c, item, set);
    item = pv_plain(c, item);
    if (item.kind == PV_KIND_ERROR) {
        pv_check_words(c, set);
        return item;
    }
    if (!pv_is_single(item.kind) && item.kind != PV_KIND_AGGREGATE)
        return pv_wrong_kind(c, item, "a single value");
    return inside(c, where, item, set);
}
