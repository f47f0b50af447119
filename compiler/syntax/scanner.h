// What grammar/lexer.l calls to turn each match into a token.
#ifndef PV_SYNTAX_SCANNER_H
#define PV_SYNTAX_SCANNER_H

#include <stdalign.h>

#include "compiler/syntax/ast.h"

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

#endif
