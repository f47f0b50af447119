// Bare words. One that nothing declares takes its meaning from the labels or category that it
// meets.
#include <strings.h>

#include "compiler/semantics/compiler.h"

// Whether a declaration that may have listed values could not be read.
static bool are_values_lost(const pv_compiler *c) {
    for (size_t i = 0; i < c->own.count; i++) {
        const pv_symbol *symbol = &c->own.items[i];
        if (symbol->input != PV_NONE && !symbol->ready) return true;
    }
    for (const pv_domain *domain = c->domains; domain; domain = domain->next) {
        if (domain->broken) return true;
    }
    return false;
}

static bool hint_habit(pv_compiler *c, const pv_expr *name) {
    static const char *const absences[] = {"missing", "null", "none",   "nil",
                                           "na",      "nan",  "unknown"};
    const char *word = name->text.data, *module = pv_module_defining(name->text);
    for (size_t i = 0; i < PV_COUNT(absences); i++) {
        if (strcasecmp(word, absences[i]) != 0) continue;
        pv_advise(&c->reporter,
                  "to test for a missing value, write `x is missing` or `x is known`");
        return true;
    }
    if (strcasecmp(word, "today") == 0 || strcasecmp(word, "now") == 0)
        pv_advise(&c->reporter,
                  "rules give the same answer on any day, so add `input %s: date` for a column "
                  "that holds it, or `param %s = 2026-03-01` and change that with --set",
                  word, word);
    else if (module)
        pv_advise(&c->reporter, "add the line `use %s`", module);
    else if (c->truths != c->labels && strcmp(word, c->truths->name) == 0)
        pv_advise(&c->reporter, "under `cost` and `expect`, what it records is called `truth`");
    else if (strcmp(word, c->labels->name) == 0)
        pv_advise(&c->reporter,
                  "the output is called `label`, and under `expect` the recorded one is `truth`");
    else
        return false;
    return true;
}

void pv_report_unknown(pv_compiler *c, const pv_expr *name) {
    if (c->incomplete && c->reporter.mistakes) return;
    pv_mistake(&c->reporter, name->place, "unknown name `%s`", pv_show_text(name->text).text);
    if (!c->reporter.latest || hint_habit(c, name)) return;
    static const char *const keywords[] = {"label", "labels", "true", "false", "truth", "loss"};
    pv_suggestion suggestion = {.word = name->text};
    for (const pv_local *local = c->at.locals; local; local = local->outer)
        pv_suggestion_offer(&suggestion, local->name->text);
    for (size_t i = 0; i < c->own.count; i++)
        pv_suggestion_offer(&suggestion, c->own.names.items[i]);
    for (size_t i = 0; i < c->library.count; i++)
        pv_suggestion_offer(&suggestion, c->library.names.items[i]);
    for (size_t i = 0; i < PV_COUNT(keywords); i++)
        pv_suggestion_offer(&suggestion, pv_text_of(keywords[i]));
    for (const pv_domain *domain = c->domains; domain; domain = domain->next) {
        for (size_t i = 0; i < domain->count && !domain->numbers; i++)
            pv_suggestion_offer(&suggestion, domain->values[i]);
    }
    if (suggestion.best.data && !pv_text_equal(suggestion.best, name->text))
        pv_suggest(&c->reporter, suggestion);
    else
        pv_advise(&c->reporter, "a column needs an `input` line, and text needs \"quotes\"");
}

static pv_value refuse_two_meanings(pv_compiler *c, pv_value word, const pv_domain *domain) {
    const pv_symbol *symbol = pv_find_symbol(c, word.literal);
    pv_shown name = pv_show_text(word.literal->text);
    const char *declared = !symbol                    ? "the recorded label"
                           : symbol->input == PV_NONE ? "the definition"
                                                      : "the input";
    const char *other = domain == c->labels ? "the label" : "the value";
    pv_mistake(&c->reporter, word.literal->place, "`%s` could mean %s or %s of that name",
               name.text, declared, other);
    pv_advise(&c->reporter, "write \"%s\" in quotes for %s, or `%s` in backticks for %s", name.text,
              other, name.text, declared);
    return pv_error_value();
}

static pv_value constant_member(pv_compiler *c, pv_value from, pv_domain *domain,
                                int32_t position) {
    pv_value member = pv_member_value(domain, pv_ir_number(&c->ir, position));
    member.origin = from.origin;
    const pv_expr *word = from.literal ? from.literal : from.origin;
    if (position >= 0) // It is not if memory ran out.
        pv_note_mention(c, (pv_mention){word->place, domain->places[position], PV_MENTIONS_VALUE});
    return member;
}

static pv_value settle_word(pv_compiler *c, pv_value word, pv_domain *domain) {
    const pv_expr *name = word.literal;
    int32_t position = pv_domain_find(c, domain, name->text);
    if (position >= 0 && !pv_names_a_value(c, word))
        return constant_member(c, word, domain, position);
    if (position >= 0 && !name->quoted) return refuse_two_meanings(c, word, domain);
    pv_value meaning = pv_resolve(c, word);
    if (meaning.kind != PV_KIND_WORD || meaning.literal != name)
        return pv_settle(c, meaning, domain);
    if (!c->incomplete || !c->reporter.mistakes)
        pv_report_stranger(c, domain, name->text, name->place);
    hint_habit(c, name);
    return pv_error_value();
}

static pv_value settle(pv_compiler *c, pv_value value, pv_domain *domain) {
    double number;
    if (value.kind == PV_KIND_WORD) return settle_word(c, value, domain);
    if (value.kind == PV_KIND_CHOICE) {
        pv_value yes = pv_settle(c, pv_value_part(value, 0), domain);
        return pv_choose(c, value, yes, pv_settle(c, pv_value_part(value, 1), domain));
    }
    // A row is never a value, so in `for rows a, b` a label may still be called `a`.
    bool names_row = (value.kind == PV_KIND_ROW || value.kind == PV_KIND_RECORD) &&
                     value.origin->kind == PV_EXPR_NAME;
    const pv_expr *spelt = names_row ? value.origin : value.literal;
    int32_t position = spelt ? pv_domain_find(c, domain, spelt->text) : -1;
    if (position < 0 && value.kind == PV_KIND_NUMBER &&
        pv_ir_is_number(&c->ir, value.node, &number))
        position = pv_domain_find_number(c, domain, number);
    if (position >= 0) return constant_member(c, value, domain, position);
    if (!value.literal) return value;
    pv_report_stranger(c, domain, value.literal->text, value.literal->place);
    return pv_error_value();
}

pv_value pv_settle(pv_compiler *c, pv_value value, pv_domain *domain) {
    if (value.kind == PV_KIND_ERROR || !pv_enter(c, value.origin->place)) return pv_error_value();
    value = settle(c, value, domain);
    pv_leave(c);
    return value;
}

static pv_value plain_choice(pv_compiler *c, pv_value choice) {
    if (choice.parts->chosen) return *choice.parts->chosen;
    pv_value sides[] = {pv_value_part(choice, 0), pv_value_part(choice, 1)};
    for (size_t i = 0; i < 2; i++) {
        sides[i].indirect = true;
        if (sides[i].kind == PV_KIND_WORD && pv_names_a_value(c, sides[i]))
            sides[i] = pv_resolve(c, sides[i]);
    }
    // A label on one side makes a label of a word on the other.
    for (size_t i = 0; i < 2; i++) {
        if (sides[i].kind == PV_KIND_MEMBER && sides[!i].kind == PV_KIND_WORD)
            sides[!i] = pv_settle(c, sides[!i], sides[i].domain);
    }
    pv_value yes = pv_plain(c, sides[0]), no = pv_plain(c, sides[1]);
    pv_value *chosen = PV_NEW(&c->arena, pv_value, 1);
    if (!chosen) return pv_error_value();
    *chosen = pv_choose(c, choice, yes, no);
    choice.parts->chosen = chosen;
    return *chosen;
}

static pv_value plain_word(pv_compiler *c, pv_value word) {
    const pv_expr *name = word.literal;
    pv_domain *domain = pv_domain_holding(c, name->text);
    if (domain) return constant_member(c, word, domain, pv_domain_find(c, domain, name->text));
    if (!word.indirect || !are_values_lost(c) || !c->reporter.mistakes) pv_report_unknown(c, name);
    return pv_error_value();
}

pv_value pv_plain(pv_compiler *c, pv_value value) {
    value = pv_resolve(c, value);
    if (value.kind == PV_KIND_WORD) return plain_word(c, value);
    if (value.kind != PV_KIND_CHOICE) return value;
    if (!pv_enter(c, value.origin->place)) return pv_error_value();
    pv_value chosen = plain_choice(c, value);
    chosen.origin = value.origin;
    pv_leave(c);
    return chosen;
}

void pv_check_words(pv_compiler *c, pv_value value) {
    pv_domain *domain =
        value.kind == PV_KIND_WORD ? pv_domain_holding(c, value.literal->text) : NULL;
    int32_t position = domain ? pv_domain_find(c, domain, value.literal->text) : -1;
    if (position >= 0) {
        pv_place declared = domain->places[position];
        pv_note_mention(c, (pv_mention){value.literal->place, declared, PV_MENTIONS_ANY_VALUE});
        return;
    }
    value = pv_resolve(c, value);
    value.indirect = true;
    if (value.kind == PV_KIND_WORD) plain_word(c, value);
    if (!pv_has_parts(value.kind) || !pv_enter(c, value.origin->place)) return;
    for (size_t i = 0; i < value.parts->count; i++) pv_check_words(c, pv_value_part(value, i));
    pv_leave(c);
}
