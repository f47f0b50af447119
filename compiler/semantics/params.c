// Checks each `param`, and replaces its value with the one that --set gives.
#include "compiler/semantics/compiler.h"

static bool is_literal(const pv_expr *expr) {
    if (expr->kind == PV_EXPR_NEGATE) return expr->args.items[0]->kind == PV_EXPR_NUMBER;
    if (expr->kind == PV_EXPR_NAME) return true;
    if (expr->kind != PV_EXPR_SET && expr->kind != PV_EXPR_RANGE)
        return expr->kind <= PV_EXPR_BOOL || expr->kind == PV_EXPR_FAULTY;
    for (size_t i = 0; i < expr->args.count; i++) {
        if (!is_literal(expr->args.items[i])) return false;
    }
    return true;
}

static pv_expr_kind literal_kind(const pv_expr *expr) {
    return expr->kind == PV_EXPR_NEGATE ? PV_EXPR_NUMBER : expr->kind;
}

static const char *kind_in_words(pv_expr_kind kind) {
    switch (kind) {
    case PV_EXPR_NUMBER: return "a number";
    case PV_EXPR_DATE: return "a date such as 2026-03-01";
    case PV_EXPR_BOOL: return "`true` or `false`";
    case PV_EXPR_RANGE: return "a range such as 1..5";
    default: return "a set such as {a, b}";
    }
}

// A copy in the compiler's arena, which messages place at `place`.
static pv_expr *transplant(pv_compiler *c, const pv_expr *expr, pv_place place) {
    pv_expr *copy = PV_NEW(&c->arena, pv_expr, 1);
    pv_expr **args = PV_NEW(&c->arena, pv_expr *, expr->args.count);
    if (!copy || !args) return NULL;
    *copy = *expr;
    copy->place = place;
    copy->args.items = args;
    if (expr->text.data) copy->text = pv_arena_text(&c->arena, expr->text);
    for (size_t i = 0; i < expr->args.count; i++)
        args[i] = transplant(c, expr->args.items[i], place);
    return copy;
}

// The literal that `value` spells, or NULL.
static const pv_expr *parse_literal(pv_compiler *c, const char *value, pv_place place) {
    const char *line = pv_arena_printf(&c->arena, "param p = %s", value);
    if (!line) return NULL;
    pv_diagnostics ignored = {0};
    pv_sources none = {0};
    pv_reporter reporter = {.diagnostics = &ignored, .sources = &none};
    pv_syntax syntax = {0};
    pv_syntax_parse(&syntax, pv_text_of(line), 0, &reporter);
    c->reporter.failed |= reporter.failed;
    bool whole = !reporter.failed && !reporter.mistakes && syntax.declaration_count == 1 &&
                 !syntax.comment_count && is_literal(syntax.declarations->value);
    const pv_expr *literal = whole ? transplant(c, syntax.declarations->value, place) : NULL;
    pv_syntax_free(&syntax);
    pv_names_free(&reporter.places);
    pv_diagnostics_free(&ignored);
    return pv_out_of_memory(c) ? NULL : literal;
}

static void replace_value(pv_compiler *c, pv_symbol *param, const char *setting,
                          const char *value) {
    const pv_expr *old = param->declaration->value;
    pv_expr_kind kind = literal_kind(old);
    const pv_expr *given = parse_literal(c, value, old->place);
    bool worded = kind == PV_EXPR_TEXT || kind == PV_EXPR_NAME;
    // A shell takes the quotes off, so text needs none.
    if (worded && (!given || (given->kind != PV_EXPR_TEXT && given->kind != kind)))
        given = pv_expr_new(c, PV_EXPR_TEXT, old->place, pv_text_of(value));
    if (given && (worded || literal_kind(given) == kind)) {
        param->definition = given;
        return;
    }
    pv_mistake(&c->reporter, old->place, "--set %s: `%s` must be %s",
               pv_show_text(pv_text_of(setting)).text,
               pv_show_text(param->declaration->name->text).text, kind_in_words(kind));
}

static void report_no_param(pv_compiler *c, const char *setting, pv_text name,
                            const pv_symbol *other) {
    pv_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < c->own.count; i++) {
        const pv_declaration *declaration = c->own.items[i].declaration;
        if (declaration->kind == PV_DECLARE_PARAM)
            pv_suggestion_offer(&suggestion, declaration->name->text);
    }
    pv_mistake(&c->reporter, (pv_place){0}, "--set %s: the rules have no `param %s`",
               pv_show_text(pv_text_of(setting)).text, pv_show_text(name).text);
    if (other && other->declaration->kind == PV_DECLARE_LET)
        pv_advise(&c->reporter, "declare it with `param` in place of `let`");
    else
        pv_suggest(&c->reporter, suggestion);
}

static void apply_setting(pv_compiler *c, const char *setting) {
    pv_expr name = {.text = {setting, strcspn(setting, "=")}};
    if (!setting[name.text.size]) {
        pv_mistake(&c->reporter, (pv_place){0}, "--set takes NAME=VALUE, not `%s`",
                   pv_show_text(name.text).text);
        return;
    }
    pv_symbol *symbol = pv_find_symbol(c, &name);
    if (!symbol || symbol->declaration->kind != PV_DECLARE_PARAM)
        report_no_param(c, setting, name.text, symbol);
    else if (!symbol->declaration->broken && is_literal(symbol->declaration->value))
        replace_value(c, symbol, setting, setting + name.text.size + 1);
}

void pv_apply_settings(pv_compiler *c) {
    for (size_t i = 0; i < c->own.count; i++) {
        const pv_declaration *param = c->own.items[i].declaration;
        if (param->kind != PV_DECLARE_PARAM || param->broken || is_literal(param->value)) continue;
        pv_mistake(&c->reporter, param->value->place,
                   "a `param` is a plain value, such as 30 or \"north\"");
        pv_advise(&c->reporter, "use `let` for what is worked out");
    }
    const pv_sources *sources = &c->program->sources;
    for (size_t i = 0; i < sources->setting_count; i++) apply_setting(c, sources->settings[i]);
}
