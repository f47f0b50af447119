// The labels and the values of categories: declaring them, and finding words among them.
#include <math.h>

#include "compiler/semantics/compiler.h"

pv_domain *pv_domain_new(pv_compiler *c, const char *name, bool exact) {
    pv_domain *domain = PV_NEW(&c->arena, pv_domain, 1);
    if (!domain) return NULL;
    *domain = (pv_domain){.name = name, .exact = exact, .lookup = PV_NONE, .input = PV_NONE};
    domain->id = PV_NONE;
    domain->next = c->domains;
    return c->domains = domain;
}

static pv_text key_of(pv_compiler *c, const pv_domain *domain, pv_text value) {
    pv_text key = domain->exact ? value : pv_fold(c, value);
    return key.size ? key : pv_text_of("");
}

int32_t pv_domain_find(pv_compiler *c, const pv_domain *domain, pv_text value) {
    pv_text key = key_of(c, domain, value);
    int32_t position = pv_names_find(&domain->keys, key.data, key.size);
    if ((size_t)position < domain->count) return position;
    int32_t alias = pv_names_find(&domain->alias_keys, key.data, key.size);
    return alias < 0 ? -1 : domain->alias_positions[alias];
}

int32_t pv_domain_add(pv_compiler *c, pv_domain *domain, pv_text value, pv_place place) {
    pv_text key = key_of(c, domain, value);
    int32_t position = pv_out_of_memory(c) ? -1 : pv_names_add(&domain->keys, key.data, key.size);
    c->reporter.failed |= position < 0;
    if (position < (int32_t)domain->count) return position;

    pv_arena *arena = &c->program->arena;
    pv_text kept = pv_arena_text(arena, domain->exact ? value : pv_clean(c, value));
    size_t place_count = domain->count;
    if (arena->failed || !PV_PUSH(&c->arena, domain->places, place_count) ||
        !PV_PUSH(arena, domain->values, domain->count))
        return -1;
    domain->places[position] = place;
    domain->values[position] = kept;
    return -1;
}

static bool has_room(pv_compiler *c, pv_domain *domain, double more, pv_place place) {
    if ((double)domain->count + more <= PV_MAX_LABELS) return true;
    pv_mistake(&c->reporter, place, "this makes more than %s %s, which is the limit",
               pv_show_count(PV_MAX_LABELS).text, domain == c->labels ? "labels" : "values");
    domain->broken = c->reporter.stopped = true;
    return false;
}

static void declare_value(pv_compiler *c, pv_domain *domain, pv_text value, pv_place place) {
    const char *noun = domain == c->labels ? "label" : "value";
    if (!domain->exact && key_of(c, domain, value).size == 0) {
        pv_mistake(&c->reporter, place, "a %s cannot be empty", noun);
        if (domain != c->labels)
            pv_advise(&c->reporter, "an `optional` input may have empty cells");
        return;
    }
    int32_t twin = pv_domain_add(c, domain, value, place);
    if (twin < 0) return;
    if (pv_text_equal(value, domain->values[twin])) {
        pv_mistake(&c->reporter, place, "the %s `%s` is listed twice", noun,
                   pv_show_text(value).text);
        return;
    }
    pv_mistake(&c->reporter, place,
               "`%s` and `%s` are the same %s, since case and outer spaces do not count",
               pv_show_text(domain->values[twin]).text, pv_show_text(value).text, noun);
    if (domain == c->labels) pv_advise(&c->reporter, "`labels COLUMN exact: ...` tells them apart");
}

static void declare_run(pv_compiler *c, pv_domain *domain, const pv_expr *range) {
    double low = range->args.items[0]->number, high = range->args.items[1]->number;
    if (low != floor(low) || high != floor(high) || low > high || fmax(-low, high) > 1e15) {
        pv_mistake(&c->reporter, range->place, "this must run from a whole number up to another");
        domain->broken = true;
    } else if (has_room(c, domain, high - low + 1, range->place)) {
        for (long long number = (long long)low; number <= (long long)high; number++) {
            const char *digits = pv_arena_printf(&c->arena, "%lld", number);
            if (digits) declare_value(c, domain, pv_text_of(digits), range->place);
        }
    }
}

void pv_domain_declare(pv_compiler *c, pv_domain *domain, pv_exprs values) {
    for (size_t i = 0; i < values.count; i++) {
        const pv_expr *value = values.items[i];
        size_t before = domain->count;
        if (pv_halted(c, value->place)) return;
        if (value->kind == PV_EXPR_FAULTY)
            domain->broken = true;
        else if (value->kind == PV_EXPR_RANGE)
            declare_run(c, domain, value);
        else if (has_room(c, domain, 1, value->place))
            declare_value(c, domain, value->text, value->place);
        pv_ir_spend(&c->ir, 8 * (domain->count - before));
    }
}

static bool spells_number(pv_text text, double *number) {
    char *end;
    if (text.size == 0 || strspn(text.data, "0123456789+-.eE") != text.size) return false;
    *number = pv_parse_double(text.data, &end);
    return end == text.data + text.size && isfinite(*number);
}

static void read_numbers(pv_compiler *c, pv_domain *domain) {
    double *numbers = PV_NEW(&c->arena, double, domain->count);
    bool rising = true;
    for (size_t i = 0; numbers && i < domain->count; i++) {
        if (!spells_number(domain->values[i], &numbers[i])) return;
        rising &= i == 0 || numbers[i - 1] < numbers[i];
    }
    domain->numbers = domain->count ? numbers : NULL;
    domain->rising = domain->numbers && rising;
}

void pv_domain_close(pv_compiler *c, pv_domain *domain) {
    if (pv_out_of_memory(c)) return;
    read_numbers(c, domain);
    pv_alias_domain(c, domain);
    pv_buffer_clear(&c->scratch);
    pv_buffer_u32(&c->scratch, domain->exact);
    for (size_t i = 0; i < domain->count; i++) pv_buffer_text(&c->scratch, domain->keys.items[i]);
    int32_t id =
        c->scratch.failed ? -1 : pv_names_add(&c->domain_shapes, c->scratch.data, c->scratch.size);
    c->reporter.failed |= id < 0;
    domain->id = (uint32_t)id;
}

int32_t pv_domain_find_number(pv_compiler *c, const pv_domain *domain, double number) {
    int32_t position = pv_domain_find(c, domain, pv_text_of(pv_show_number(number).text));
    if (position >= 0 || !pv_ir_spend(&c->ir, domain->count / 8)) return position;
    for (size_t i = 0; i < domain->count; i++) {
        double value = domain->numbers ? domain->numbers[i] : NAN;
        if ((domain->numbers || spells_number(domain->values[i], &value)) && value == number)
            return (int32_t)i;
    }
    return -1;
}

pv_domain *pv_domain_holding(pv_compiler *c, pv_text value) {
    pv_domain *earliest = NULL;
    for (pv_domain *domain = c->domains; domain && pv_ir_spend(&c->ir, 1); domain = domain->next) {
        if (pv_domain_find(c, domain, value) >= 0) earliest = domain;
    }
    return earliest;
}

uint32_t pv_domain_lookup(pv_compiler *c, pv_domain *domain) {
    if (domain->lookup != PV_NONE) return domain->lookup;
    domain->lookup = pv_ir_add_lookup(&c->ir, NULL, domain->count);
    pv_lookup_field *names = pv_ir_add_field(&c->ir, domain->lookup, "name", PV_TYPE_TEXT);
    for (size_t i = 0; names && i < domain->count; i++)
        names->strings[i] = pv_ir_string(&c->ir, domain->values[i]);
    return domain->lookup;
}

static void hint_values(pv_compiler *c, const pv_domain *domain) {
    enum { MOST_SHOWN = 8 };
    pv_buffer list = {0};
    for (size_t i = 0; i < domain->count && i < MOST_SHOWN; i++) {
        const char *quote = pv_is_plain_word(domain->values[i]) || domain->numbers ? "" : "\"";
        pv_buffer_printf(&list, "%s%s%s%s", i ? ", " : "", quote,
                         pv_show_text(domain->values[i]).text, quote);
    }
    pv_advise(&c->reporter, "%s %s%s", domain == c->labels ? "the labels are" : "its values are",
              pv_buffer_string(&list), domain->count > MOST_SHOWN ? ", ..." : "");
    c->reporter.failed |= list.failed;
    pv_buffer_free(&list);
}

static void hint_fallback(pv_compiler *c) {
    if (c->at.view != PV_VIEW_COST) {
        pv_advise(&c->reporter,
                  "it is the fallback, which is output where the rules allow no label");
        return;
    }
    pv_advise(
        &c->reporter,
        "it is the fallback: to price it, rule out every label, as in `label != A and label != B`; "
        "for the model to choose it by its cost, list it under `labels` instead");
}

void pv_report_stranger(pv_compiler *c, const pv_domain *domain, pv_text value, pv_place place) {
    if (domain->broken && c->reporter.mistakes) return;
    pv_shown shown = pv_show_text(value);
    if (domain == c->labels)
        pv_mistake(&c->reporter, place, "`%s` is not a label", shown.text);
    else
        pv_mistake(&c->reporter, place, "`%s` is not a value of `%s`", shown.text,
                   pv_show_text(pv_text_of(domain->name)).text);
    if (!c->reporter.latest) return;

    pv_suggestion suggestion = {.word = value};
    for (size_t i = 0; i < domain->count && !domain->numbers; i++)
        pv_suggestion_offer(&suggestion, domain->values[i]);
    for (size_t i = 0; i < c->own.count; i++)
        pv_suggestion_offer(&suggestion, c->own.items[i].declaration->name->text);
    if (domain == c->labels && c->program->fallback.data &&
        pv_text_equal(value, c->program->fallback))
        hint_fallback(c);
    else if (suggestion.best.data && !pv_text_equal(suggestion.best, value))
        pv_advise(&c->reporter,
                  pv_is_plain_word(suggestion.best) ? "did you mean `%s`?" : "did you mean \"%s\"?",
                  pv_show_text(suggestion.best).text);
    else if (domain->count)
        hint_values(c, domain);
}
