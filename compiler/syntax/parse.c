// Runs the parser, and starts it again after each mistake. Line breaks mean nothing to the grammar,
// but they are the best guide to where a broken declaration or statement ends.
#include "grammar/parser.h"

#include "runtime/base/memory.h"

static bool is_verb(int kind) {
    return kind >= PV_TOKEN_FORBID && kind <= PV_TOKEN_EXPECT;
}

bool pv_is_word(const pv_token *token) {
    return token->kind == PV_TOKEN_NAME ||
           (token->kind >= PV_TOKEN_LABEL && token->kind <= PV_TOKEN_WITH);
}

bool pv_starts_item(const pv_token *token) {
    int kind = token->kind;
    bool keyword =
        kind == PV_TOKEN_LABELS || (kind >= PV_TOKEN_FALLBACK && kind <= PV_TOKEN_EXPECT);
    if (!keyword || !token->starts_line) return false;
    // A column called `test` may open a continued line, but an operator then follows it.
    int next = token[1].kind;
    bool opens_value = next == PV_TOKEN_OPEN || next == PV_TOKEN_OPEN_SET || next == PV_TOKEN_MINUS;
    if (next >= PV_TOKEN_EQUAL) return is_verb(kind) && opens_value;
    return next != PV_TOKEN_IN && next != PV_TOKEN_MATCHES &&
           (next < PV_TOKEN_THEN || next > PV_TOKEN_IS);
}

static bool parse_until(pv_parser *parser, size_t end) {
    parser->next = parser->item;
    parser->end = end;
    return pv_bison_parse(parser) == 0;
}

static pv_declaration_kind kind_declared_by(int keyword) {
    switch (keyword) {
    case PV_TOKEN_LABELS: return PV_DECLARE_LABELS;
    case PV_TOKEN_FALLBACK: return PV_DECLARE_FALLBACK;
    case PV_TOKEN_INPUT: return PV_DECLARE_INPUT;
    case PV_TOKEN_HIDE: return PV_DECLARE_HIDE;
    case PV_TOKEN_FEATURE: return PV_DECLARE_FEATURE;
    case PV_TOKEN_LET: return PV_DECLARE_LET;
    case PV_TOKEN_PARAM: return PV_DECLARE_PARAM;
    case PV_TOKEN_TABLE: return PV_DECLARE_TABLE;
    case PV_TOKEN_USE: return PV_DECLARE_USE;
    case PV_TOKEN_TEST: return PV_DECLARE_TEST;
    case PV_TOKEN_TRUTH: return PV_DECLARE_TRUTH;
    case PV_TOKEN_ALIAS: return PV_DECLARE_ALIAS;
    case PV_TOKEN_ABOUT: return PV_DECLARE_ABOUT;
    case PV_TOKEN_DECIDE: return PV_DECLARE_DECIDE;
    default: return PV_DECLARE_RULE;
    }
}

// Keeps the name of what could not be read, so that its uses are not reported as well.
static void skip_item(pv_parser *parser, size_t mistake) {
    pv_token *tokens = parser->syntax->tokens, *first = &tokens[parser->item];
    size_t end = parser->item + 1, last = parser->syntax->token_count - 1;
    while (end < last && (end + 1 < mistake || !pv_starts_item(&tokens[end]))) end++;
    bool declares = first->kind == PV_TOKEN_LABELS ||
                    (first->kind >= PV_TOKEN_FALLBACK && first->kind <= PV_TOKEN_TEST);
    bool in_rule =
        parser->syntax->declaration_count &&
        parser->syntax->declarations[parser->syntax->declaration_count - 1].kind == PV_DECLARE_RULE;
    parser->rule_has_body |= !declares;
    if (declares || !in_rule) {
        pv_declaration broken = {.kind = kind_declared_by(first->kind), .broken = true};
        if (declares && pv_is_word(first + 1)) broken.name = pv_ast_name(parser, &first[1]);
        pv_ast_declare(parser, pv_place_join(first->place, tokens[end - 1].place), broken);
    }
    parser->item = end;
}

static void recover(pv_parser *parser) {
    size_t mistake = parser->latest;
    // What stands before a mistake at the start of a line may be whole, and worth checking.
    bool whole = mistake > parser->item && parser->expected[PV_TOKEN_END] &&
                 parser->syntax->tokens[mistake].starts_line;
    if (pv_explain_syntax(parser)) return;
    if (whole) parse_until(parser, mistake);
    skip_item(parser, mistake);
}

void pv_syntax_parse(pv_syntax *syntax, pv_text text, uint32_t file, pv_reporter *reporter) {
    pv_syntax_scan(syntax, text, file, reporter);
    if (reporter->failed) return;
    pv_parser parser = {.syntax = syntax, .reporter = reporter, .source = text};
    size_t last = syntax->token_count - 1;
    while (!reporter->stopped && parser.item < last && !parse_until(&parser, last)) {
        if (syntax->arena.failed || reporter->failed) break;
        if (!reporter->stopped) recover(&parser);
    }
    if (!syntax->arena.failed) pv_ast_close_rule(&parser);
    reporter->failed |= syntax->arena.failed;
}

void pv_syntax_free(pv_syntax *syntax) {
    free(syntax->tokens);
    pv_arena_free(&syntax->arena);
    *syntax = (pv_syntax){0};
}
