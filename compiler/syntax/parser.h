// What grammar/parser.y shares with the code that drives it and builds its tree.
#ifndef PV_SYNTAX_PARSER_H
#define PV_SYNTAX_PARSER_H

#include "compiler/syntax/scanner.h"

enum { PV_TOKEN_END = 0, PV_TOKEN_KINDS = 96 };

// Tokens are given by their position in `syntax->tokens`.
typedef struct pv_parser {
    pv_syntax *syntax;
    pv_reporter *reporter;
    pv_text source;
    size_t item;      // the first token that no finished declaration or statement holds
    size_t next, end; // the parser reads these as if the file ended at `end`
    size_t latest;    // the last that it read
    bool expected[PV_TOKEN_KINDS]; // after a mistake, what could have stood at `latest`
    bool rule_has_body;            // a statement of the latest rule was begun, if not finished
    pv_expr spare;                 // stands in for any node once memory has run out
} pv_parser;

// ast.c: the grammar's actions.
pv_expr *pv_ast_leaf(pv_parser *parser, pv_expr_kind kind, const pv_token *token);
pv_expr *pv_ast_name(pv_parser *parser, pv_token *token);
pv_expr *pv_ast_negative(pv_parser *parser, pv_place place, const pv_token *number);
// `args` ends with NULL.
pv_expr *pv_ast_node(pv_parser *parser, pv_expr_kind kind, pv_place place, pv_expr **args);
pv_expr *pv_ast_list(pv_parser *parser, pv_expr_kind kind, pv_place place, pv_exprs args);
pv_expr *pv_ast_chain(pv_parser *parser, pv_expr_kind kind, pv_expr *chain, pv_expr *link,
                      bool inverse);
pv_exprs pv_ast_append(pv_parser *parser, pv_exprs list, pv_expr *item);
pv_columns_syntax pv_ast_add_column(pv_parser *parser, pv_columns_syntax columns, pv_expr *name,
                                    pv_column_syntax type);
pv_columns_syntax pv_ast_add_value(pv_parser *parser, pv_columns_syntax columns, pv_expr *value);
pv_columns_syntax pv_ast_modify(pv_parser *parser, pv_place place, pv_columns_syntax columns,
                                pv_column_syntax modifier);
pv_scopes_syntax pv_ast_add_scope(pv_parser *parser, pv_place place, pv_scopes_syntax scopes,
                                  pv_scope_syntax scope);
void pv_ast_add_statement(pv_parser *parser, pv_declaration *owner, pv_place place,
                          pv_statement_syntax statement);
void pv_ast_declare(pv_parser *parser, pv_place place, pv_declaration declaration);
void pv_ast_state(pv_parser *parser, pv_place place, pv_statement_syntax statement);
// Reports the latest declaration if it is a rule that says nothing.
void pv_ast_close_rule(pv_parser *parser);
void pv_refuse_nesting(pv_reporter *reporter, pv_place place);

// mistakes.c: reports why the parser stopped at `latest`. True if it also mended that token, so
// that the item is worth reading again.
bool pv_explain_syntax(pv_parser *parser);
// Whether the token looks like the start of a declaration or statement.
bool pv_starts_item(const pv_token *token);

#endif
