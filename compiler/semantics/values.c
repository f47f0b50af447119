// Makes values, and turns each into the kind that an operation needs, or says why it cannot.
#include <math.h>

#include "compiler/semantics/compiler.h"

const char *pv_kind_name(const pv_compiler *c, pv_value value) {
    static const char *const names[] = {
        [PV_KIND_ERROR] = "a mistake",
        [PV_KIND_CONDITION] = "a condition",
        [PV_KIND_NUMBER] = "a number",
        [PV_KIND_DATE] = "a date",
        [PV_KIND_MOMENT] = "a datetime",
        [PV_KIND_MEMBER] = "a category",
        [PV_KIND_TEXT] = "text",
        [PV_KIND_LIST] = "a list",
        [PV_KIND_VECTOR] = "a vector",
        [PV_KIND_WORD] = "a word",
        [PV_KIND_CHOICE] = "an `if`",
        [PV_KIND_SET] = "a set",
        [PV_KIND_SET_SUM] = "a set",
        [PV_KIND_RANGE] = "a range",
        [PV_KIND_DOMAIN] = "a set",
        [PV_KIND_TABLE] = "a table",
        [PV_KIND_COLUMN] = "a whole column",
        [PV_KIND_RECORD] = "a row of a table",
        [PV_KIND_ROW] = "a row",
        [PV_KIND_AGGREGATE] = "an aggregate",
        [PV_KIND_LIMITS] = "a limit on an aggregate",
    };
    if (value.kind != PV_KIND_MEMBER) return names[value.kind];
    if (value.domain == c->labels) return "a label";
    return pv_ir_node(&c->ir, value.node).op == PV_OP_NUMBER ? "a value of a category"
                                                             : names[value.kind];
}

pv_shown pv_show_value(pv_compiler *c, pv_value member) {
    double number = 0;
    pv_text text;
    if (member.literal) return pv_show_text(member.literal->text);
    if (member.kind == PV_KIND_TEXT && pv_ir_is_text(&c->ir, member.node, &text))
        return pv_show_text(text);
    bool constant = pv_is_numeric(member.kind) && pv_ir_is_number(&c->ir, member.node, &number);
    if (!constant) return pv_quote(c, member.origin->place);
    if (member.kind == PV_KIND_MEMBER) return pv_show_text(member.domain->values[(size_t)number]);
    if (member.kind == PV_KIND_MOMENT) return pv_show_moment(number);
    return member.kind == PV_KIND_DATE ? pv_show_date(number) : pv_show_number(number);
}

pv_value pv_refuse(pv_compiler *c, pv_place place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pv_report(&c->reporter, PV_LEVEL_ERROR, place, format, arguments);
    va_end(arguments);
    return pv_error_value();
}

pv_value pv_wrong_kind(pv_compiler *c, pv_value value, const char *wanted) {
    if (value.kind == PV_KIND_ERROR) return value;
    if (value.kind == PV_KIND_MEMBER && value.domain->broken && c->reporter.mistakes)
        return pv_error_value();
    pv_mistake(&c->reporter, value.origin->place, "`%s` is %s, but %s is needed here",
               pv_quote(c, value.origin->place).text, pv_kind_name(c, value), wanted);
    if (value.kind == PV_KIND_AGGREGATE || value.kind == PV_KIND_LIMITS)
        pv_advise(
            &c->reporter,
            "aggregates can only be added, scaled and compared, as in `require count(...) <= 40`");
    if (value.kind == PV_KIND_COLUMN || value.kind == PV_KIND_TABLE)
        pv_advise(&c->reporter, "go through a table's rows with `any row in TABLE: ...`");
    else if (pv_is_collection(value.kind))
        pv_advise(&c->reporter, "go through its members with `any x in SET: ...`");
    if (value.kind == PV_KIND_LIST)
        pv_advise(&c->reporter, "go through its items with `any item in LIST: ...`");
    return pv_error_value();
}

pv_value pv_number_value(pv_node_id node) {
    return (pv_value){.kind = PV_KIND_NUMBER, .node = node};
}

pv_value pv_member_value(pv_domain *domain, pv_node_id node) {
    return (pv_value){.kind = PV_KIND_MEMBER, .node = node, .domain = domain};
}

pv_value pv_cell(pv_compiler *c, const pv_declared_table *table, uint32_t field, pv_node_id row) {
    const pv_attribute *attribute = &table->fields[field];
    pv_node_id node = pv_ir_field(&c->ir, table->lookup, field, row);
    if (attribute->kind == PV_KIND_CONDITION) return pv_condition_of_flag(c, node);
    return (pv_value){.kind = attribute->kind,
                      .exact = attribute->exact,
                      .raw = true,
                      .binary = attribute->binary,
                      .node = node,
                      .domain = attribute->domain};
}

pv_value pv_is_known(pv_compiler *c, pv_value cell) {
    pv_builder *ir = &c->ir;
    pv_node_id known = cell.kind == PV_KIND_CONDITION ? pv_ir_or(ir, cell.node, cell.no)
                                                      : pv_ir_known(ir, cell.node);
    return pv_condition(known, pv_ir_not(ir, known));
}

pv_value pv_condition_of_flag(pv_compiler *c, pv_node_id flag) {
    pv_node_id one = pv_ir_number(&c->ir, 1), yes = pv_ir_binary(&c->ir, PV_OP_EQUAL, flag, one);
    return pv_condition(yes, pv_ir_binary(&c->ir, PV_OP_UNEQUAL, flag, one));
}

pv_node_id pv_flag_of_condition(pv_compiler *c, pv_value condition) {
    pv_builder *ir = &c->ir;
    pv_node_id zero = pv_ir_number(ir, 0), one = pv_ir_number(ir, 1),
               unknown = pv_ir_number(ir, NAN);
    bool decided = pv_ir_not(ir, condition.node) == condition.no;
    return pv_ir_select(ir, condition.node, one,
                        decided ? zero : pv_ir_select(ir, condition.no, zero, unknown));
}

pv_value pv_condition_of_test(pv_compiler *c, pv_node_id test, pv_node_id known) {
    return pv_condition(test, pv_ir_and(&c->ir, known, pv_ir_not(&c->ir, test)));
}

static pv_value from(pv_value source, pv_value result) {
    result.origin = source.origin;
    return result;
}

pv_value pv_need_claim(pv_compiler *c, pv_value value) {
    value = pv_plain(c, value);
    if (value.kind == PV_KIND_CONDITION || value.kind == PV_KIND_LIMITS ||
        value.kind == PV_KIND_ERROR)
        return value;
    if (value.binary) return from(value, pv_condition_of_flag(c, value.node));
    pv_wrong_kind(c, value, "a condition");
    if (value.kind == PV_KIND_MEMBER && !pv_ir_node(&c->ir, value.node).reads)
        pv_advise(&c->reporter, "write `%s == %s`",
                  value.domain == c->labels ? "label" : value.domain->name,
                  pv_quote(c, value.origin->place).text);
    else if (value.kind != PV_KIND_COLUMN && value.kind != PV_KIND_TABLE)
        pv_advise(&c->reporter, "compare it with something, using `==`, `<` or `in`");
    return pv_error_value();
}

pv_value pv_need_condition(pv_compiler *c, pv_value value) {
    value = pv_need_claim(c, value);
    return value.kind == PV_KIND_LIMITS ? pv_wrong_kind(c, value, "a condition on one row") : value;
}

// The number that a label or value such as `7` spells.
static pv_node_id spelt_number(pv_compiler *c, pv_value member) {
    pv_builder *ir = &c->ir;
    uint32_t lookup = pv_domain_lookup(c, member.domain);
    pv_question question = {PV_ASK_POSITIONS, {lookup, PV_NONE, PV_NONE}};
    uint32_t field = pv_ir_recall(ir, question);
    if (field == PV_NONE) {
        pv_lookup_field *cells = pv_ir_add_field(ir, lookup, NULL, PV_TYPE_NUMBER);
        if (!cells) return PV_NODE_FALSE;
        memcpy(cells->numbers, member.domain->numbers, member.domain->count * sizeof(double));
        field = pv_ir_remember(ir, question, pv_ir_last_field(ir, lookup));
    }
    return pv_ir_field(ir, lookup, field, member.node);
}

pv_value pv_need_amount(pv_compiler *c, pv_value value) {
    value = pv_plain(c, value);
    if (value.kind == PV_KIND_NUMBER || value.kind == PV_KIND_AGGREGATE) return value;
    if (value.kind == PV_KIND_MEMBER && value.domain->numbers)
        return from(value, pv_number_value(spelt_number(c, value)));
    pv_wrong_kind(c, value, "a number");
    if (value.kind == PV_KIND_CONDITION) pv_advise(&c->reporter, "write `(if ... then 1 else 0)`");
    return pv_error_value();
}

pv_value pv_need_number(pv_compiler *c, pv_value value) {
    value = pv_need_amount(c, value);
    return value.kind == PV_KIND_AGGREGATE ? pv_wrong_kind(c, value, "a plain number") : value;
}

pv_value pv_need_text(pv_compiler *c, pv_value value) {
    value = pv_resolve(c, value);
    if (value.kind == PV_KIND_WORD && !value.indirect &&
        pv_domain_holding(c, value.literal->text)) {
        pv_mistake(&c->reporter, value.origin->place, "text needs quotes");
        pv_advise(&c->reporter, "write \"%s\"", pv_show_text(value.literal->text).text);
        return pv_error_value();
    }
    value = pv_plain(c, value);
    if (value.kind == PV_KIND_TEXT || value.kind == PV_KIND_ERROR) return value;
    if (value.kind == PV_KIND_MEMBER) {
        pv_node_id name = pv_ir_field(&c->ir, pv_domain_lookup(c, value.domain), 0, value.node);
        return from(value,
                    (pv_value){.kind = PV_KIND_TEXT, .exact = value.domain->exact, .node = name});
    }
    pv_wrong_kind(c, value, "text");
    if (value.literal)
        pv_advise(&c->reporter, "write \"%s\"", pv_show_text(value.literal->text).text);
    return pv_error_value();
}

bool pv_need_constant(pv_compiler *c, pv_value value, double *number) {
    if (value.kind == PV_KIND_ERROR) return false;
    if (pv_ir_is_number(&c->ir, value.node, number)) return true;
    bool missing = pv_ir_node(&c->ir, value.node).op == PV_OP_NUMBER;
    return pv_mistake(&c->reporter, value.origin->place, "`%s` %s, but a constant is needed here",
                      pv_quote(c, value.origin->place).text,
                      missing ? "has no value" : "depends on the row");
}

pv_text pv_clean(pv_compiler *c, pv_text text) {
    return pv_text_normalise(text, false, pv_program_levels(c->program), &c->scratch);
}

pv_text pv_fold(pv_compiler *c, pv_text text) {
    return pv_text_normalise(text, true, pv_program_levels(c->program), &c->scratch);
}

pv_text pv_clean_within(pv_compiler *c, pv_text text) {
    pv_buffer fenced = {0};
    pv_buffer_printf(&fenced, "|%.*s|", (int)text.size, text.data);
    pv_text clean = pv_clean(c, pv_buffer_view(&fenced));
    c->reporter.failed |= fenced.failed;
    pv_buffer_free(&fenced);
    return clean.size < 2 ? text : (pv_text){clean.data + 1, clean.size - 2};
}

pv_value pv_compound(pv_compiler *c, pv_kind kind, size_t count) {
    pv_parts *parts = PV_NEW(&c->arena, pv_parts, 1);
    pv_value *items = PV_NEW(&c->arena, pv_value, count);
    pv_ir_spend(&c->ir, 2 + 2 * count);
    if (!parts || !items) return pv_error_value();
    *parts = (pv_parts){.items = items, .count = count};
    return (pv_value){.kind = kind, .parts = parts};
}

static pv_value choose_condition(pv_builder *ir, pv_value on, pv_value yes, pv_value no) {
    pv_node_id first = pv_ir_and(ir, on.node, yes.node);
    pv_node_id holds = pv_ir_or(ir, first, pv_ir_and(ir, on.no, no.node));
    first = pv_ir_and(ir, on.node, yes.no);
    return pv_condition(holds, pv_ir_or(ir, first, pv_ir_and(ir, on.no, no.no)));
}

static pv_node_id choose_node(pv_builder *ir, pv_value on, pv_value yes, pv_value no) {
    if (pv_ir_not(ir, on.node) == on.no) return pv_ir_select(ir, on.node, yes.node, no.node);
    pv_node_id unknown =
        yes.kind == PV_KIND_TEXT ? pv_ir_stored_text(ir, PV_NONE) : pv_ir_number(ir, NAN);
    if (yes.kind == PV_KIND_LIST) {
        uint32_t empty = pv_ir_add_lookup(ir, NULL, 0);
        pv_ir_add_field(ir, empty, NULL, PV_TYPE_LIST);
        unknown = pv_ir_field(ir, empty, 0, unknown);
    }
    pv_node_id node =
        pv_ir_select(ir, on.node, yes.node, pv_ir_select(ir, on.no, no.node, unknown));
    if (on.node > PV_NODE_TRUE && on.no > PV_NODE_TRUE && no.node != unknown &&
        pv_ir_node(ir, node).args[0] == on.node)
        pv_ir_remember(ir, (pv_question){PV_ASK_UNDECIDED, {node}}, no.node);
    return node;
}

pv_value pv_choose(pv_compiler *c, pv_value condition, pv_value yes, pv_value no) {
    if (yes.kind == PV_KIND_ERROR || no.kind == PV_KIND_ERROR) return pv_error_value();
    if (pv_is_collection(yes.kind) || pv_is_collection(no.kind) || yes.kind == PV_KIND_CHOICE ||
        no.kind == PV_KIND_CHOICE)
        return condition;
    if (!pv_is_cell(yes.kind) || !pv_is_cell(no.kind))
        return pv_wrong_kind(c, pv_is_cell(yes.kind) ? no : yes, "a plain value");
    bool alike =
        yes.kind == no.kind && (yes.kind != PV_KIND_MEMBER || yes.domain->id == no.domain->id);
    if (!alike && (yes.kind == PV_KIND_MEMBER || no.kind == PV_KIND_MEMBER)) {
        bool counts = yes.kind == PV_KIND_NUMBER || no.kind == PV_KIND_NUMBER;
        yes = counts ? pv_need_number(c, yes) : pv_need_text(c, yes);
        return pv_choose(c, condition, yes, counts ? pv_need_number(c, no) : pv_need_text(c, no));
    }
    if (!alike && pv_is_time(yes.kind) && pv_is_time(no.kind)) {
        yes = pv_need_moment(c, yes);
        return pv_choose(c, condition, yes, pv_need_moment(c, no));
    }
    if (!alike)
        return pv_refuse(c, no.origin->place,
                         "this `if` gives %s after `then`, but %s after `else`",
                         pv_kind_name(c, yes), pv_kind_name(c, no));
    if (yes.kind == PV_KIND_CONDITION)
        return from(condition, choose_condition(&c->ir, condition, yes, no));
    return (pv_value){.kind = yes.kind,
                      .exact = yes.exact || no.exact,
                      .raw = yes.raw || no.raw,
                      .node = choose_node(&c->ir, condition, yes, no),
                      .origin = condition.origin,
                      .domain = yes.kind == PV_KIND_MEMBER || yes.domain == no.domain ? yes.domain
                                                                                      : NULL};
}
