// The grammar's actions: each builds a piece of the tree in the arena.
#include "compiler/syntax/parser.h"

#include "runtime/base/text.h"

void pv_refuse_nesting(pv_reporter *reporter, pv_place place) {
    pv_mistake(reporter, place, "this is nested more than %d deep, which is the limit on nesting",
               PV_MAX_NESTING);
    reporter->stopped = true;
}

pv_expr *pv_ast_list(pv_parser *parser, pv_expr_kind kind, pv_place place, pv_exprs args) {
    pv_expr *expr = PV_NEW(&parser->syntax->arena, pv_expr, 1);
    if (!expr) return &parser->spare;
    *expr = (pv_expr){.kind = kind, .place = place, .args = args};
    for (size_t i = 0; i < args.count; i++) {
        if (args.items[i]->nesting > expr->nesting) expr->nesting = args.items[i]->nesting;
    }
    expr->nesting += pv_expr_nests(kind);
    if (expr->nesting > PV_MAX_NESTING) pv_refuse_nesting(parser->reporter, place);
    return expr;
}

pv_expr *pv_ast_node(pv_parser *parser, pv_expr_kind kind, pv_place place, pv_expr **args) {
    pv_exprs list = {0};
    for (; *args; args++) list = pv_ast_append(parser, list, *args);
    return pv_ast_list(parser, kind, place, list);
}

pv_expr *pv_ast_leaf(pv_parser *parser, pv_expr_kind kind, const pv_token *token) {
    pv_expr *leaf = pv_ast_list(parser, kind, token->place, (pv_exprs){0});
    leaf->quoted = token->quoted;
    leaf->ignore_case = token->ignore_case;
    leaf->text = token->text;
    leaf->number = token->number;
    return leaf;
}

pv_expr *pv_ast_name(pv_parser *parser, pv_token *token) {
    token->is_name = true;
    return pv_ast_leaf(parser, PV_EXPR_NAME, token);
}

pv_expr *pv_ast_negative(pv_parser *parser, pv_place place, const pv_token *number) {
    pv_expr *leaf = pv_ast_list(parser, PV_EXPR_NUMBER, place, (pv_exprs){0});
    const char *text = pv_arena_printf(&parser->syntax->arena, "-%s", number->text.data);
    leaf->text = pv_text_of(text ? text : "");
    leaf->number = -number->number;
    return leaf;
}

pv_expr *pv_ast_count(pv_parser *parser, pv_place place, pv_expr *name, pv_expr *range,
                      pv_expr *condition) {
    pv_exprs sides = range->args;
    bool binds =
        range->kind == PV_EXPR_IN && sides.count == 2 && sides.items[0]->kind == PV_EXPR_NAME;
    if (binds && pv_text_is(name->text, "count"))
        return pv_ast_node(parser, PV_EXPR_COUNT, place,
                           (pv_expr *[]){sides.items[0], sides.items[1], condition, NULL});
    pv_mistake(parser->reporter, pv_place_join(name->place, range->place),
               "a `:` stands in a call only as in `count(x in SET: CONDITION)`");
    if (pv_text_is(name->text, "sum"))
        pv_advise(parser->reporter, "`sum` adds over the rows of a batch, not over a set");
    return pv_ast_list(parser, PV_EXPR_FAULTY, place, (pv_exprs){0});
}

pv_exprs pv_ast_append(pv_parser *parser, pv_exprs list, pv_expr *item) {
    pv_expr **slot = PV_PUSH(&parser->syntax->arena, list.items, list.count);
    if (slot) *slot = item;
    return list;
}

pv_expr *pv_ast_chain(pv_parser *parser, pv_expr_kind kind, pv_expr *chain, pv_expr *link,
                      bool inverse) {
    if (chain->kind != kind)
        chain = pv_ast_node(parser, kind, chain->place, (pv_expr *[]){chain, NULL});
    link->inverse = inverse;
    chain->args = pv_ast_append(parser, chain->args, link);
    chain->place = pv_place_join(chain->place, link->place);
    if (link->nesting > chain->nesting) chain->nesting = link->nesting;
    return chain;
}

pv_columns_syntax pv_ast_add_column(pv_parser *parser, pv_columns_syntax columns, pv_expr *name,
                                    pv_column_syntax type) {
    pv_column_syntax *column = PV_PUSH(&parser->syntax->arena, columns.items, columns.count);
    type.name = name;
    if (column) *column = type;
    return columns;
}

pv_columns_syntax pv_ast_add_value(pv_parser *parser, pv_columns_syntax columns, pv_expr *value) {
    if (parser->syntax->arena.failed) return columns;
    pv_column_syntax *column = &columns.items[columns.count - 1];
    if (!column->type) {
        column->values = pv_ast_append(parser, column->values, value);
    } else {
        pv_mistake(parser->reporter, value->place, "`%s` has no type",
                   pv_show_text(value->text).text);
        pv_advise(parser->reporter,
                  "a column is written `name: type`, and a category `one of a, b`");
    }
    return columns;
}

pv_columns_syntax pv_ast_modify(pv_parser *parser, pv_place place, pv_columns_syntax columns,
                                pv_column_syntax modifier) {
    if (parser->syntax->arena.failed) return columns;
    pv_column_syntax *column = &columns.items[columns.count - 1];
    if ((modifier.range && column->range) || (modifier.header && column->header))
        pv_mistake(parser->reporter, place, "this column already has a %s",
                   modifier.range ? "range" : "header");
    if (modifier.range) column->range = modifier.range;
    if (modifier.header) column->header = modifier.header;
    for (size_t i = 0; i < modifier.marks.count; i++)
        column->marks = pv_ast_append(parser, column->marks, modifier.marks.items[i]);
    column->optional |= modifier.optional;
    column->whole |= modifier.whole;
    return columns;
}

pv_declaration pv_ast_add_option(pv_parser *parser, pv_place place, pv_declaration file,
                                 pv_declaration option) {
    if ((option.sheet && file.sheet) || (option.range && file.range) ||
        (option.encoding && file.encoding))
        pv_mistake(parser->reporter, place, "this file already has its `%s`",
                   option.sheet   ? "sheet"
                   : option.range ? "range"
                                  : "encoding");
    if (option.sheet) file.sheet = option.sheet;
    if (option.range) file.range = option.range;
    if (option.encoding) file.encoding = option.encoding;
    return file;
}

pv_scopes_syntax pv_ast_add_scope(pv_parser *parser, pv_place place, pv_scopes_syntax scopes,
                                  pv_scope_syntax scope) {
    pv_scope_syntax *slot = PV_PUSH(&parser->syntax->arena, scopes.items, scopes.count);
    scope.place = place;
    if (slot) *slot = scope;
    if (scopes.count > PV_MAX_NESTING) pv_refuse_nesting(parser->reporter, place);
    return scopes;
}

void pv_ast_add_statement(pv_parser *parser, pv_declaration *owner, pv_place place,
                          pv_statement_syntax statement) {
    pv_statement_syntax *slot =
        PV_PUSH(&parser->syntax->arena, owner->statements, owner->statement_count);
    statement.place = place;
    if (slot) *slot = statement;
}

static pv_declaration *open_rule(const pv_parser *parser) {
    const pv_syntax *syntax = parser->syntax;
    if (syntax->declaration_count == 0) return NULL;
    pv_declaration *latest = &syntax->declarations[syntax->declaration_count - 1];
    return latest->kind == PV_DECLARE_RULE ? latest : NULL;
}

void pv_ast_close_rule(pv_parser *parser) {
    const pv_declaration *rule = open_rule(parser);
    if (rule && !rule->broken && !parser->rule_has_body) {
        pv_mistake(parser->reporter, rule->name->place, "rule `%s` says nothing",
                   pv_show_text(rule->name->text).text);
        pv_advise(parser->reporter,
                  "follow it with `forbid`, `allow only`, `require`, `avoid`, `cost` or `expect`");
    }
    parser->rule_has_body = false;
}

static void finish_item(pv_parser *parser, pv_place place) {
    const pv_token *tokens = parser->syntax->tokens;
    while (parser->item < parser->end &&
           tokens[parser->item].place.offset < place.offset + place.size)
        parser->item++;
}

void pv_ast_declare(pv_parser *parser, pv_place place, pv_declaration declaration) {
    pv_syntax *syntax = parser->syntax;
    if (syntax->arena.failed) return;
    pv_ast_close_rule(parser);
    pv_declaration *slot = PV_PUSH(&syntax->arena, syntax->declarations, syntax->declaration_count);
    declaration.place = place;
    if (slot) *slot = declaration;
    finish_item(parser, place);
}

void pv_ast_state(pv_parser *parser, pv_place place, pv_statement_syntax statement) {
    if (!open_rule(parser)) {
        pv_mistake(parser->reporter, parser->syntax->tokens[parser->item].place,
                   "this statement belongs to no rule");
        pv_advise(parser->reporter, "put a line such as `rule my_rule:` above it");
        pv_ast_declare(parser, place, (pv_declaration){.kind = PV_DECLARE_RULE, .broken = true});
    }
    pv_declaration *rule = open_rule(parser);
    if (rule) pv_ast_add_statement(parser, rule, place, statement);
    parser->rule_has_body = true;
    finish_item(parser, place);
}
