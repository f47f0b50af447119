// The cells of a decision table. What a value means depends on its column, so there are no tokens.
//
//   cell   = "" | "-" | tests | "not(" tests ")"
//   tests  = test ("," test)*
//   test   = "missing" | relation? value | opener? value ".." value closer?
//          | function "(" value ("," value)* ")"        under text or a list
//   value  = a number, date, truth, label or text, bare or in quotes, or a declared name
#include <math.h>

#include "compiler/semantics/tables/decision.h"
#include "runtime/base/calendar.h"
#include "runtime/base/unicode.h"
#include "runtime/data/cells/spelling.h"

typedef struct cell_reader {
    pv_compiler *c;
    pv_place cell;
    pv_text text;
    pv_value subject;
    uint8_t facts;
    size_t tests, denials; // so far, `missing` aside; those with `!=`
    double least, most;    // the constants after `>` and after `<` so far, or NaN
} cell_reader;

static pv_place place_of(const cell_reader *self, pv_text part) {
    pv_place place = self->cell;
    place.offset += (uint32_t)(part.data - self->text.data);
    place.size = (uint32_t)part.size;
    return place;
}

static pv_expr *make(const cell_reader *self, pv_expr_kind kind, pv_text part) {
    return pv_expr_new(self->c, kind, place_of(self, part), part);
}

static pv_expr *refuse(const cell_reader *self, pv_text part, const char *why, const char *advice) {
    pv_mistake(&self->c->reporter, place_of(self, part), "`%s` %s", pv_show_text(part).text, why);
    pv_advise(&self->c->reporter, "%s", advice);
    return NULL;
}

static pv_value refuse_test(const cell_reader *self, pv_text part, const char *why,
                            const char *advice) {
    refuse(self, part, why, advice);
    return pv_error_value();
}

static bool is_textual(const cell_reader *self) {
    return self->subject.kind == PV_KIND_TEXT || self->subject.kind == PV_KIND_LIST;
}

static bool is_declared(const cell_reader *self, pv_text text) {
    return self->subject.domain && pv_domain_find(self->c, self->subject.domain, text) >= 0;
}

// Within quotes, two marks stand for one.
static pv_expr *parse_quoted(const cell_reader *self, pv_text part) {
    const char *end = part.data + part.size;
    pv_expr *expr = make(self, PV_EXPR_TEXT, part);
    char *to = expr ? (char *)expr->text.data : NULL;
    for (const char *at = part.data + pv_quote_size(part.data, end); to && at < end;) {
        size_t size = pv_quote_size(at, end);
        if (size && at + size == end) {
            *to = 0;
            expr->text.size = (size_t)(to - expr->text.data);
            return expr;
        }
        if (size && !pv_quote_size(at + size, end)) break;
        at += size;
        *to++ = *at++;
    }
    return to ? refuse(self, part, "has a quotation mark out of place", "put commas between values")
              : NULL;
}

static bool is_definition(const pv_symbol *symbol) {
    return symbol->declaration->kind == PV_DECLARE_LET ||
           symbol->declaration->kind == PV_DECLARE_PARAM;
}

// `Blood thinners` for `blood_thinners`, as in a heading; or with `nearly`, a slip away from that.
static const pv_symbol *find_respelt(const cell_reader *self, pv_text part, bool nearly) {
    enum { ONE_EDIT = 2 };
    pv_compiler *c = self->c;
    if (!part.size || pv_is_digit(*part.data) || !pv_ir_spend(&c->ir, c->own.count / 4))
        return NULL;
    pv_buffer own = {0};
    pv_text key = pv_text_header_key(part, &own);
    const pv_symbol *found = NULL;
    for (size_t i = 0; !found && i < c->own.count; i++) {
        if (!is_definition(&c->own.items[i])) continue;
        pv_text name = pv_text_header_key(c->own.names.items[i], &c->scratch);
        pv_suggestion near = {.word = key};
        if (nearly) pv_suggestion_offer(&near, name);
        if (nearly ? near.best.data && near.distance <= ONE_EDIT && key.size > 4
                   : pv_text_equal(key, name))
            found = &c->own.items[i];
    }
    c->reporter.failed |= own.failed;
    pv_buffer_free(&own);
    return found;
}

static pv_expr *name_symbol(const cell_reader *self, pv_text part, const pv_symbol *symbol) {
    pv_expr *expr = symbol ? pv_expr_new(self->c, PV_EXPR_NAME, place_of(self, part),
                                         symbol->declaration->name->text)
                           : NULL;
    if (expr) expr->quoted = true;
    return expr;
}

// A declared name, or a table's column. NULL if it is neither.
static pv_expr *parse_name(const cell_reader *self, pv_text part) {
    pv_text field, owner = pv_cut_at(part, ".", &field);
    pv_expr name = {.kind = PV_EXPR_NAME, .place = self->cell, .text = owner};
    const pv_symbol *symbol = pv_find_symbol(self->c, &name);
    if (!symbol) return name_symbol(self, part, find_respelt(self, part, false));
    pv_declaration_kind kind = symbol->declaration->kind;
    if (kind == PV_DECLARE_FUNCTION || (kind == PV_DECLARE_TABLE) != (field.size != 0)) return NULL;
    pv_expr *expr = name_symbol(self, owner, symbol);
    if (!field.size) return expr;
    expr = pv_expr_add(self->c, make(self, PV_EXPR_FIELD, part), expr);
    return pv_expr_add(self->c, expr, make(self, PV_EXPR_NAME, field));
}

static pv_expr *parse_number(const cell_reader *self, pv_text part) {
    double number;
    pv_flaw flaw = pv_number_read(part, PV_MARK_POINT, &number);
    if (flaw || isinf(number))
        return refuse(self, part, "is not a number",
                      "write tests such as 18, < 18, >= 18 or 18..65, with no unit");
    // Nobody pads a decimal to 25.000, or holds a whole number against 25.125.
    bool doubtful =
        self->facts & PV_MAY_HAVE_THOUSANDS ||
        pv_strip_end(&(pv_text){part.data, part.size},
                     self->facts & PV_IN_A_SHEET ? "0" : ".000") ||
        (self->subject.kind == PV_KIND_NUMBER && pv_is_whole(self->c, self->subject.node));
    if (doubtful && pv_number_read(part, PV_MARK_UNKNOWN, &(double){0}) == PV_FLAW_AMBIGUOUS)
        return refuse(self, part, "could have a decimal point or thousands",
                      "write it with no thousands separator, or with fewer or more decimals");
    pv_expr *expr = make(self, PV_EXPR_NUMBER, part);
    if (expr) expr->number = number;
    return expr;
}

static pv_value lower_expr(const cell_reader *self, const pv_expr *expr) {
    return expr ? pv_lower(self->c, expr) : pv_error_value();
}

// Under text, a word is a name only if that stands for texts.
static bool names_texts(const cell_reader *self, const pv_expr *name) {
    const pv_symbol *symbol = name->kind == PV_EXPR_NAME ? pv_find_symbol(self->c, name) : NULL;
    if (symbol && symbol->declaration->kind == PV_DECLARE_INPUT) return false;
    pv_kind kind = pv_resolve(self->c, lower_expr(self, name)).kind;
    return kind == PV_KIND_TEXT || pv_is_collection(kind);
}

// Any text would pass in silence, so one that could be meant otherwise needs quotes.
static pv_expr *parse_text(const cell_reader *self, pv_text part) {
    pv_reporter *reporter = &self->c->reporter;
    const char *mend = pv_doubt_text(part, self->subject.kind == PV_KIND_LIST);
    const pv_expr *near = mend ? NULL : name_symbol(self, part, find_respelt(self, part, true));
    if (!mend && !(near && names_texts(self, near))) return make(self, PV_EXPR_TEXT, part);
    pv_mistake(reporter, place_of(self, part), "`%s` would be compared as one text",
               pv_show_text(part).text);
    if (mend)
        pv_advise(reporter, "%s; if it is that text, put it in double quotes", mend);
    else
        pv_advise(reporter, "did you mean `%s`? If it is that text, put it in double quotes",
                  pv_show_text(near->text).text);
    return NULL;
}

static pv_value lower_time(const cell_reader *self, pv_text part) {
    pv_time time;
    double days;
    pv_flaw flaw = pv_date_read(part, (pv_notation){0}, &days, &time);
    if (flaw || isnan(time.offset))
        return refuse_test(self, part,
                           flaw == PV_FLAW_AMBIGUOUS ? "could be two dates" : "is not a date",
                           "write it as in 2026-03-01");
    pv_expr *expr = make(self, PV_EXPR_DATE, part);
    if (expr) expr->number = days;
    if (!expr || (!time.of_day && !time.zoned)) return lower_expr(self, expr);
    pv_node_id moment = pv_ir_number(&self->c->ir, days * PV_DAY + (time.of_day - time.offset));
    return (pv_value){.kind = PV_KIND_MOMENT, .node = moment, .origin = expr};
}

static pv_expr *parse_value(const cell_reader *self, pv_text part) {
    pv_kind kind = self->subject.kind;
    bool textual = is_textual(self);
    if (!part.size)
        return refuse(self, self->text, "lacks a value, or a closing bracket",
                      "write tests such as a, b or 18..65 or >= 18");
    if (is_declared(self, part)) return make(self, PV_EXPR_TEXT, part);
    if (pv_quote_size(part.data, part.data + part.size)) return parse_quoted(self, part);
    int truth = kind == PV_KIND_CONDITION ? pv_bool_read(part) : -1;
    if (truth >= 0)
        return pv_expr_new(self->c, PV_EXPR_BOOL, place_of(self, part),
                           pv_text_of(truth ? "true" : "false"));
    pv_expr *name = parse_name(self, part);
    if (name && (!textual || names_texts(self, name))) return name;
    if (kind == PV_KIND_CONDITION)
        return refuse(self, part, "is neither yes nor no", "write yes, no, or - for either");
    if (kind == PV_KIND_NUMBER || (kind == PV_KIND_MEMBER && self->subject.domain->numbers))
        return parse_number(self, part);
    // A workbook stores a typed `true` as a truth, and that is `yes` in data too.
    truth = kind == PV_KIND_MEMBER && self->subject.domain->count == 2 ? pv_bool_read(part) : -1;
    for (size_t i = 0; truth >= 0 && i < 2; i++) {
        pv_text value = self->subject.domain->values[i];
        if (pv_bool_read(value) == truth)
            return pv_expr_new(self->c, PV_EXPR_TEXT, place_of(self, part), value);
    }
    return textual && !self->subject.domain ? parse_text(self, part)
                                            : make(self, PV_EXPR_TEXT, part);
}

static pv_value lower_value(const cell_reader *self, pv_text part) {
    if (pv_is_time(self->subject.kind) && part.size && !parse_name(self, part))
        return lower_time(self, part);
    return lower_expr(self, parse_value(self, part));
}

static pv_value lower_holding(const cell_reader *self, const pv_expr *where, pv_value value) {
    pv_compiler *c = self->c;
    value = pv_resolve(c, value);
    if (value.kind == PV_KIND_ERROR) return value;
    bool several = pv_is_collection(value.kind);
    if (self->subject.kind != PV_KIND_LIST)
        return several ? pv_membership(c, where, self->subject, value)
                       : pv_compare_values(c, where, PV_EXPR_EQUAL, self->subject, value);
    if (!several) return pv_membership(c, where, value, self->subject);
    pv_parts members;
    if (!pv_list_members(c, value, NULL, &members)) return pv_error_value();
    pv_alternatives any = PV_ALTERNATIVES;
    for (size_t i = 0; i < members.count; i++)
        pv_offer_alternative(c, &any, where,
                             pv_membership(c, where, members.items[i], self->subject));
    return pv_any_offered(c, &any, where);
}

static pv_value lower_range(const cell_reader *self, const pv_expr *where, pv_text from,
                            pv_text to) {
    pv_compiler *c = self->c;
    bool opens = pv_strip_start(&from, "(") || pv_strip_start(&from, "]");
    bool ends_open = pv_strip_end(&to, ")") || pv_strip_end(&to, "[");
    if ((opens || pv_strip_start(&from, "[")) != (ends_open || pv_strip_end(&to, "]")))
        return refuse_test(self, where->text, "has a bracket at one end only",
                           "[18..65) holds 18 but not 65, and 18..65 holds both");
    pv_value low = lower_value(self, from), high = lower_value(self, to);
    pv_value above =
        pv_compare_values(c, where, opens ? PV_EXPR_GREATER : PV_EXPR_AT_LEAST, self->subject, low);
    pv_value below = pv_compare_values(c, where, ends_open ? PV_EXPR_LESS : PV_EXPR_AT_MOST,
                                       self->subject, high);
    if (above.kind == PV_KIND_ERROR || below.kind == PV_KIND_ERROR) return pv_error_value();
    if (self->subject.kind == PV_KIND_MEMBER && !self->subject.domain->rising)
        low = pv_settle(c, low, self->subject.domain);
    pv_value range = {.kind = PV_KIND_RANGE, .origin = where};
    return pv_check_range(c, range, low, high) ? pv_both(c, where, above, below) : pv_error_value();
}

static pv_value lower_relation(cell_reader *self, const pv_expr *where, pv_expr_kind how,
                               pv_text part) {
    pv_compiler *c = self->c;
    pv_value value = pv_resolve(c, lower_value(self, part));
    if (how == PV_EXPR_EQUAL) return lower_holding(self, where, value);
    self->denials += how == PV_EXPR_UNEQUAL;
    if (how == PV_EXPR_UNEQUAL) return pv_not(c, lower_holding(self, where, value));
    double number;
    if (pv_is_numeric(value.kind) && pv_ir_is_number(&c->ir, value.node, &number)) {
        if (how == PV_EXPR_LESS || how == PV_EXPR_AT_MOST)
            self->most = number;
        else
            self->least = number;
    }
    if (self->least < self->most)
        return refuse_test(self, self->text, "holds for every value, since a comma means `or`",
                           "for both, write a range such as [18..65)");
    return pv_compare_values(c, where, how, self->subject, value);
}

// Under text, a comma in parentheses parts nothing. Elsewhere a range may leave one open.
static pv_text cut_test(const cell_reader *self, pv_text text, pv_text *rest) {
    size_t depth = 0, at = 0;
    bool quoted = false;
    for (; at < text.size && (quoted || depth || text.data[at] != ','); at++) {
        quoted ^= pv_quote_size(text.data + at, text.data + text.size) != 0;
        if (quoted || !is_textual(self)) continue;
        depth += text.data[at] == '(';
        depth -= depth && text.data[at] == ')';
    }
    *rest = at < text.size ? (pv_text){text.data + at + 1, text.size - at - 1} : (pv_text){0};
    return pv_unicode_trim((pv_text){text.data, depth ? 0 : at});
}

// `has_word(a, b)` is `has_word(COLUMN, a) or has_word(COLUMN, b)`, and likewise over a set.
static pv_value lower_calls(const cell_reader *self, pv_text test, pv_expr *function,
                            pv_text values) {
    pv_compiler *c = self->c;
    pv_expr *column = pv_expr_new(c, PV_EXPR_NAME, function->place, self->subject.origin->text);
    pv_expr *variable = pv_expr_new(c, PV_EXPR_NAME, place_of(self, values), pv_text_of(""));
    pv_expr *call = pv_expr_add(
        self->c, pv_expr_add(self->c, make(self, PV_EXPR_CALL, test), function), column);
    if (!pv_expr_add(self->c, call, variable)) return pv_error_value();
    pv_alternatives any = PV_ALTERNATIVES;
    for (pv_text rest = values; rest.data && pv_ir_spend(&c->ir, 8);) {
        pv_text part = cut_test(self, rest, &rest);
        if (rest.data && pv_text_equal(part, column->text)) continue; // written as in a rule
        pv_value value = pv_resolve(c, lower_value(self, part));
        pv_parts members = {.items = &value, .count = 1};
        if (pv_is_collection(value.kind) && !pv_list_members(c, value, NULL, &members))
            return pv_error_value();
        for (size_t i = 0; i < members.count; i++) {
            c->at.locals = &(pv_local){variable, members.items[i], NULL, false};
            pv_offer_alternative(c, &any, call, pv_need_condition(c, pv_lower(c, call)));
            c->at.locals = NULL;
        }
    }
    return pv_any_offered(c, &any, call);
}

static pv_value lower_test(cell_reader *self, pv_text test) {
    static const struct {
        const char *sign;
        pv_expr_kind how;
    } relations[] = {{"<=", PV_EXPR_AT_MOST}, {"≤", PV_EXPR_AT_MOST},  {">=", PV_EXPR_AT_LEAST},
                     {"≥", PV_EXPR_AT_LEAST}, {"<>", PV_EXPR_UNEQUAL}, {"!=", PV_EXPR_UNEQUAL},
                     {"≠", PV_EXPR_UNEQUAL},  {"<", PV_EXPR_LESS},     {">", PV_EXPR_GREATER},
                     {"==", PV_EXPR_EQUAL},   {"=", PV_EXPR_EQUAL}};
    const pv_expr *where = make(self, PV_EXPR_EQUAL, test);
    if (!where) return pv_error_value();
    bool declared = is_declared(self, test);
    if (pv_text_is_word(test, "missing")) {
        pv_value missing = pv_not(self->c, pv_is_known(self->c, self->subject));
        if (!declared) return missing;
        if (missing.node != PV_NODE_FALSE)
            return refuse_test(self, test, "could mean the value of that name, or no value",
                               "write the value in quotes, or rename it");
    }
    self->tests++;
    for (size_t i = 0; !declared && i < PV_COUNT(relations); i++) {
        if (pv_strip_start(&test, relations[i].sign))
            return lower_relation(self, where, relations[i].how, test);
    }
    pv_text values;
    pv_expr *function = make(self, PV_EXPR_NAME, pv_cut_at(test, "(", &values));
    if (function && !declared && is_textual(self) && values.data && pv_strip_end(&values, ")") &&
        (pv_find_function(self->c, function) || pv_module_defining(function->text)))
        return lower_calls(self, test, function, values);
    pv_text to, from = pv_cut_at(test, "..", &to);
    if (to.data && !declared) return lower_range(self, where, from, to);
    return lower_holding(self, where, lower_value(self, test));
}

static pv_value lower_tests(cell_reader *self, pv_text tests) {
    pv_compiler *c = self->c;
    const pv_expr *where = make(self, PV_EXPR_OR, tests);
    if (!where) return pv_error_value();
    if (is_declared(self, tests)) return lower_test(self, tests);
    if (self->subject.kind == PV_KIND_NUMBER &&
        pv_has_comma_in_a_number(tests, pv_is_whole(c, self->subject.node)))
        return refuse_test(self, tests, "could hold one number or two",
                           "write 1000 or 1.5 for one, and put a space after a comma between two");
    pv_alternatives any = PV_ALTERNATIVES;
    for (pv_text rest = tests; rest.data && pv_ir_spend(&c->ir, 8);)
        pv_offer_alternative(c, &any, where, lower_test(self, cut_test(self, rest, &rest)));
    if (self->denials && self->tests > 1)
        return refuse_test(self, tests, "does not rule out each of these, since a comma means `or`",
                           "for neither, write not(a, b)");
    return pv_any_offered(c, &any, where);
}

static bool check_dash(const cell_reader *self) {
    return !self->text.size || !is_declared(self, self->text) ||
           refuse(self, self->text, "could mean the value of that name, or anything",
                  "write the value in quotes, or leave the cell empty");
}

pv_value pv_lower_test_cell(pv_compiler *c, pv_place cell, pv_value subject, uint8_t facts) {
    cell_reader self = {
        c, cell, pv_place_text(c->program, cell), subject, facts, .least = NAN, .most = NAN};
    if (pv_is_any_cell(self.text))
        return check_dash(&self) ? pv_condition(PV_NODE_TRUE, PV_NODE_FALSE) : pv_error_value();
    if (facts & PV_WAS_DATE && !pv_is_time(subject.kind))
        return refuse_test(&self, self.text,
                           "is a date in the workbook, but its column is not one of dates",
                           "a spreadsheet makes dates of 1-2 and MARCH1; format the cell as "
                           "text, and type it again");
    pv_text inner = self.text;
    if (!is_declared(&self, inner) && pv_strip_start(&inner, "not") &&
        pv_strip_start(&inner, "(") && pv_strip_end(&inner, ")"))
        return pv_not(c, lower_tests(&self, inner));
    return lower_tests(&self, self.text);
}

static pv_expr *parse_labels(const cell_reader *self, pv_text part) {
    if (is_declared(self, part)) return parse_value(self, part);
    if (pv_text_is_word(part, "labels")) return make(self, PV_EXPR_LABELS, part);
    pv_text to, from = pv_cut_at(part, "..", &to);
    if (!to.data) return parse_value(self, part);
    pv_expr *range = pv_expr_add(self->c, make(self, PV_EXPR_RANGE, part), parse_value(self, from));
    return pv_expr_add(self->c, range, parse_value(self, to));
}

pv_expr *pv_parse_label_cell(pv_compiler *c, pv_place cell) {
    cell_reader self = {c, cell, pv_place_text(c->program, cell),
                        .subject = pv_member_value(c->labels, 0)};
    pv_expr *set = make(&self, PV_EXPR_SET, self.text);
    if (pv_is_any_cell(self.text)) return check_dash(&self) ? set : NULL;
    if (is_declared(&self, self.text)) return pv_expr_add(c, set, parse_value(&self, self.text));
    for (pv_text rest = self.text; set && rest.data && pv_ir_spend(&c->ir, 8);)
        set = pv_expr_add(c, set, parse_labels(&self, pv_cut_at(rest, ",", &rest)));
    return set;
}
