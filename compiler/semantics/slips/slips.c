// Runs the searches for slips, and finds the definitions that nothing uses.
#include "compiler/semantics/slips/slips.h"

#include <stdlib.h>

static int place_against_test(const void *key, const void *item) {
    const pv_place *place = key, *test = &((const pv_claim *)item)->place;
    if (place->file != test->file) return place->file < test->file ? -1 : 1;
    return place->offset < test->offset ? -1 : place->offset - test->offset >= test->size;
}

// The claims stand in the order of their places.
bool pv_is_in_test(const pv_program *program, pv_place place) {
    return program->claim_count && bsearch(&place, program->claims, program->claim_count,
                                           sizeof(pv_claim), place_against_test);
}

// How often each of the author's names is written, its declaration included.
static uint32_t *count_mentions(pv_compiler *c) {
    uint32_t *counts = PV_NEW(&c->arena, uint32_t, c->own.count);
    for (size_t u = 0; counts && u < c->unit_count; u++) {
        const pv_syntax *syntax = &c->units[u].syntax;
        for (size_t i = 0; i < syntax->token_count; i++) {
            const pv_token *token = &syntax->tokens[i];
            if (pv_in_library(c, token->place)) break;
            char first = *pv_place_text(c->program, token->place).data;
            if (first == '"' || first == '/') continue;
            int32_t symbol = pv_names_find(&c->own.names, token->text.data, token->text.size);
            if (symbol >= 0) counts[symbol]++;
        }
    }
    return counts;
}

// An input that is written only where it is declared and in this expression.
static const pv_expr *find_lone_input(pv_compiler *c, const pv_expr *expr, const uint32_t *counts) {
    if (expr->kind == PV_EXPR_NAME) {
        int32_t at = pv_names_find(&c->own.names, expr->text.data, expr->text.size);
        return at >= 0 && c->own.items[at].input != PV_NONE && counts[at] == 2 ? expr : NULL;
    }
    const pv_expr *found = NULL;
    for (size_t i = 0; i < expr->args.count && !found; i++)
        found = find_lone_input(c, expr->args.items[i], counts);
    return found;
}

// A file that others `use` may well define more than each of them needs.
static void find_unused(pv_compiler *c) {
    const uint32_t *counts = count_mentions(c);
    for (size_t i = 0; counts && i < c->own.count; i++) {
        const pv_symbol *symbol = &c->own.items[i];
        const pv_declaration *declaration = symbol->declaration;
        bool table = declaration->kind == PV_DECLARE_TABLE;
        if (declaration->kind == PV_DECLARE_INPUT || declaration->place.file != 0 ||
            counts[i] > 1 || (symbol->used && !table))
            continue;
        const pv_expr *input = table ? NULL : find_lone_input(c, symbol->definition, counts);
        pv_shown name = pv_show_text(declaration->name->text);
        if (input)
            pv_warn(&c->reporter, declaration->name->place,
                    "`%s` is never used, so no rule reads `%s`", name.text,
                    pv_show_text(input->text).text);
        else
            pv_warn(&c->reporter, declaration->name->place, "`%s` is never used", name.text);
        pv_advise(&c->reporter, "use it in the rule that it was meant for, or delete it");
    }
}

void pv_find_slips(pv_compiler *c) {
    if (c->reporter.mistakes || c->program->sources.former & PV_FORMER_CHECKS) return;
    if (c->program->rule_count) find_unused(c);
    pv_find_slips_in_wording(c);
    pv_find_slips_in_bounds(c);
    pv_find_slips_in_vocabulary(c);
}
