// What grammar/lexer.l and grammar/parser.y share with the code that makes their tokens and tree.
#ifndef PV_SYNTAX_PARSER_H
#define PV_SYNTAX_PARSER_H

#include <stdalign.h>

#include "compiler/syntax/ast.h"

enum { PV_TOKEN_END = 0, PV_TOKEN_KINDS = 112 };

typedef struct pv_scanner {
    pv_syntax *syntax;
    pv_reporter *reporter;
    pv_text source;
    pv_text match;
    pv_place place; // of the match
    uint32_t token_line, odd_space_line;
    bool bracket_open; // a `[` has been reported, so its `]` need not be
    pv_buffer scratch;
    // Flex cannot survive a failed allocation, so its few small ones come from here.
    alignas(16) char pool[1024];
    size_t pool_used;
} pv_scanner;

// Scans `size` bytes, after which stand two NULs.
void pv_scanner_run(pv_scanner *scanner, char *bytes, size_t size);

// Moves on to the next match, of this many bytes.
void pv_scan_advance(pv_scanner *scanner, size_t size);
// Whether the latest token is of this kind.
bool pv_scan_follows(const pv_scanner *scanner, int kind);
void pv_scan_comment(pv_scanner *scanner);
void pv_scan_symbol(pv_scanner *scanner, int kind);
void pv_scan_word(pv_scanner *scanner);
void pv_scan_quoted_name(pv_scanner *scanner);
void pv_scan_number(pv_scanner *scanner);
void pv_scan_date(pv_scanner *scanner);
void pv_scan_text(pv_scanner *scanner);
void pv_scan_pattern(pv_scanner *scanner);

// Slips. Each is reported, and leaves the token that was most likely meant.
void pv_scan_foreign_symbol(pv_scanner *scanner, int kind);
void pv_scan_foreign_comment(pv_scanner *scanner);
void pv_scan_foreign_quotes(pv_scanner *scanner);
void pv_scan_odd_space(pv_scanner *scanner);
void pv_scan_unclosed(pv_scanner *scanner, const char *what);
void pv_scan_foreign_date(pv_scanner *scanner);
void pv_scan_bare_point(pv_scanner *scanner);
void pv_scan_digit_word(pv_scanner *scanner);
void pv_scan_stray(pv_scanner *scanner);

// A keyword or symbol as it is written; NULL for the other kinds.
const char *pv_token_spelling(int kind);
// The keyword with this spelling, or PV_TOKEN_NAME.
int pv_keyword_kind(pv_text word);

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
// `count(x in S: C)`, from the call's name and what stands on either side of the colon.
pv_expr *pv_ast_count(pv_parser *parser, pv_place place, pv_expr *name, pv_expr *range,
                      pv_expr *condition);
pv_exprs pv_ast_append(pv_parser *parser, pv_exprs list, pv_expr *item);
pv_columns_syntax pv_ast_add_column(pv_parser *parser, pv_columns_syntax columns, pv_expr *name,
                                    pv_column_syntax type);
pv_columns_syntax pv_ast_add_value(pv_parser *parser, pv_columns_syntax columns, pv_expr *value);
pv_columns_syntax pv_ast_modify(pv_parser *parser, pv_place place, pv_columns_syntax columns,
                                pv_column_syntax modifier);
// Adds to a declaration the `sheet`, `range` or `encoding` that `option` has.
pv_declaration pv_ast_add_option(pv_parser *parser, pv_place place, pv_declaration file,
                                 pv_declaration option);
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

// parse.c. A word is a name or a keyword.
bool pv_is_word(const pv_token *token);
// Whether the token looks like the start of a declaration or statement.
bool pv_starts_item(const pv_token *token);

#endif
