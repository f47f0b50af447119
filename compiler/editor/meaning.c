// What a word stands for. This goes by the tokens around it and not by the tree, because the line
// that is being typed seldom parses.
#include "compiler/editor/document.h"

#include "grammar/parser.h"

// How far back a declaration or a list of values is followed.
enum { MOST_TOKENS = 20000 };

// The token so many places back; the end of the file stands in where there is none.
static const pv_token *back(const pv_document *document, const pv_token *token, size_t places) {
    const pv_syntax *syntax = &document->compiler.units[0].syntax;
    bool exists = token->kind != PV_TOKEN_END && (size_t)(token - syntax->tokens) >= places;
    return exists ? token - places : &syntax->tokens[syntax->token_count - 1];
}

const pv_token *pv_token_at(const pv_document *document, size_t offset, const pv_token **before) {
    const pv_compiler *c = &document->compiler;
    *before = NULL;
    if (!c->unit_count || !c->labels) return NULL;
    for (const pv_token *token = c->units[0].syntax.tokens; token->kind != PV_TOKEN_END; token++) {
        bool spelt = token->kind < PV_TOKEN_EQUAL;
        if (token->place.offset + !spelt > offset) break;
        if (spelt && offset <= token->place.offset + token->place.size) return token;
        *before = token;
    }
    return NULL;
}

static bool starts_declaration(const pv_token *token) {
    return token->kind < PV_TOKEN_FORBID && pv_starts_item(token);
}

static bool names_rows(const pv_token *token) {
    return token->kind >= PV_TOKEN_ROWS && token->kind <= PV_TOKEN_LAST;
}

// Whether the call that holds this token goes on to a colon of its own.
static bool reaches_colon(const pv_token *token) {
    for (size_t depth = 0, i = 0; i < MOST_TOKENS && token->kind != PV_TOKEN_END; i++, token++) {
        if (!depth && (token->kind == PV_TOKEN_COLON || token->kind == PV_TOKEN_CLOSE)) break;
        depth += token->kind == PV_TOKEN_OPEN;
        depth -= token->kind == PV_TOKEN_CLOSE;
    }
    return token->kind == PV_TOKEN_COLON;
}

static bool is_binder(const pv_document *document, const pv_token *token) {
    if (!pv_is_word(token)) return false;
    int before = back(document, token, 1)->kind;
    if (before == PV_TOKEN_ANY || before == PV_TOKEN_ALL || before == PV_TOKEN_FOR)
        return token[1].kind == PV_TOKEN_IN;
    if (before == PV_TOKEN_OPEN && token[1].kind == PV_TOKEN_IN &&
        strcmp(back(document, token, 2)->text.data, "count") == 0)
        return reaches_colon(token);
    for (size_t i = 0; i < PV_MAX_NESTING && back(document, token, 1)->kind == PV_TOKEN_COMMA; i++)
        token = back(document, token, 2);
    if (names_rows(back(document, token, 1))) return back(document, token, 2)->kind == PV_TOKEN_FOR;
    return back(document, token, 1)->kind == PV_TOKEN_OPEN &&
           back(document, token, 3)->kind == PV_TOKEN_LET;
}

const pv_token *pv_binder_before(const pv_document *document, const pv_token *token) {
    const pv_token *first = document->compiler.units[0].syntax.tokens;
    for (size_t i = 0; i < MOST_TOKENS && token > first && !starts_declaration(token); i++) {
        if (is_binder(document, --token)) return token;
    }
    return NULL;
}

static const pv_token *binder_of(const pv_document *document, const pv_token *token) {
    const pv_token *binder = is_binder(document, token) ? token : pv_binder_before(document, token);
    while (binder && !pv_text_equal(binder->text, token->text))
        binder = pv_binder_before(document, binder);
    return binder;
}

static const pv_symbol *symbol_of(const pv_document *document, const pv_token *token) {
    pv_expr name = {.place = token->place, .text = token->text};
    bool called = token[1].kind == PV_TOKEN_OPEN;
    return called ? pv_find_function(&document->compiler, &name)
                  : pv_find_symbol(&document->compiler, &name);
}

static const pv_attribute *attribute_of(pv_document *document, const pv_declared_table *table,
                                        const pv_token *token) {
    uint32_t twin,
        field = table ? pv_find_field(&document->compiler, table, token->text, &twin) : PV_NONE;
    return field == PV_NONE ? NULL : &table->fields[field];
}

// The values of `label` or `truth`. NULL for any other token.
static const pv_domain *outcomes_of(const pv_document *document, const pv_token *token) {
    if (token->kind == PV_TOKEN_TRUTH) return document->compiler.truths;
    bool is_label = !token->quoted && pv_is_word(token) && strcmp(token->text.data, "label") == 0;
    return is_label ? document->compiler.labels : NULL;
}

const pv_declared_table *pv_table_of(pv_document *document, const pv_token *token) {
    const pv_declared_table *labels = document->compiler.labels->table;
    if (outcomes_of(document, token)) return outcomes_of(document, token)->table;
    if (token->kind == PV_TOKEN_LABELS) return labels;
    if (!pv_is_word(token)) return NULL;
    const pv_token *binder = binder_of(document, token);
    if (binder && (binder[1].kind != PV_TOKEN_IN || binder[2].kind == PV_TOKEN_END)) return NULL;
    const pv_symbol *symbol = symbol_of(document, binder ? binder + 2 : token);
    if (symbol && symbol->declaration->kind == PV_DECLARE_TABLE) return symbol->table;
    return labels;
}

static const pv_domain *domain_of(pv_document *document, const pv_token *token) {
    if (outcomes_of(document, token)) return outcomes_of(document, token);
    if (!pv_is_word(token)) return NULL;
    if (back(document, token, 1)->kind == PV_TOKEN_DOT) {
        const pv_attribute *attribute =
            attribute_of(document, pv_table_of(document, back(document, token, 2)), token);
        if (attribute) return attribute->domain;
    }
    const pv_token *binder = binder_of(document, token);
    if (binder && (binder[1].kind != PV_TOKEN_IN || binder[2].kind == PV_TOKEN_END)) return NULL;
    if (binder && binder[2].kind == PV_TOKEN_LABELS) return document->compiler.labels;
    const pv_symbol *symbol = symbol_of(document, binder ? binder + 2 : token);
    return symbol ? symbol->domain : NULL;
}

const pv_domain *pv_domain_after(pv_document *document, const pv_token *token) {
    for (size_t i = 0; i < MOST_TOKENS && token->kind == PV_TOKEN_COMMA; i++)
        token = back(document, token, 2);
    if (token->kind == PV_TOKEN_OPEN_SET) token = back(document, token, 1);
    int kind = token->kind;
    if (kind == PV_TOKEN_FORBID || kind == PV_TOKEN_ONLY || kind == PV_TOKEN_NEVER ||
        kind == PV_TOKEN_ALWAYS || kind == PV_TOKEN_AVOID)
        return document->compiler.labels;
    if (kind != PV_TOKEN_IN && (kind < PV_TOKEN_EQUAL || kind > PV_TOKEN_AT_LEAST)) return NULL;
    token = back(document, token, 1);
    return domain_of(document, token->kind == PV_TOKEN_NOT ? back(document, token, 1) : token);
}

static pv_meaning value_in(pv_document *document, const pv_domain *domain, const pv_token *token) {
    int32_t position = domain ? pv_domain_find(&document->compiler, domain, token->text) : -1;
    return (pv_meaning){.domain = position < 0 ? NULL : domain, .position = position};
}

pv_meaning pv_meaning_of(pv_document *document, const pv_token *token) {
    const pv_token *before = back(document, token, 1);
    if (before->kind == PV_TOKEN_DOT) {
        pv_meaning field = {.table = pv_table_of(document, back(document, token, 2))};
        field.attribute = attribute_of(document, field.table, token);
        return field.attribute ? field : (pv_meaning){.symbol = symbol_of(document, token)};
    }
    bool named = token->kind == PV_TOKEN_NAME || token->is_name;
    const pv_token *binder = named ? binder_of(document, token) : NULL;
    if (binder) return (pv_meaning){.binder = binder};
    pv_meaning value = value_in(document, pv_domain_after(document, before), token);
    if (value.domain || !named) return value;
    const pv_symbol *symbol = symbol_of(document, token);
    if (symbol) return (pv_meaning){.symbol = symbol};
    const pv_builtin *builtin =
        token[1].kind == PV_TOKEN_OPEN ? pv_find_builtin(token->text) : NULL;
    if (builtin) return (pv_meaning){.builtin = builtin};
    return value_in(document, pv_domain_holding(&document->compiler, token->text), token);
}
