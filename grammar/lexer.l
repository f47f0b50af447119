/* The words of the requirement language. compiler/syntax/scanner.c makes the tokens. */
%top{
#include "grammar/parser.h"

/* Scanning a buffer in memory, with the scanner's own pool, cannot fail. */
#define YY_FATAL_ERROR(message) __builtin_trap()
#define YY_USER_ACTION pv_scan_advance(yyextra, (size_t)yyleng);
#define YY_BREAK BEGIN(pv_scan_follows(yyextra, PV_TOKEN_MATCHES) ? AFTER_MATCHES : INITIAL); break;
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wsign-compare"
}

%option reentrant prefix="pv_flex_" extra-type="pv_scanner *"
%option 8bit batch never-interactive nodefault warn
%option noyywrap noinput nounput noyyalloc noyyrealloc noyyfree

%s AFTER_MATCHES

TAIL        [\x80-\xBF]
WIDE        [\xC2-\xF4]{TAIL}+
/* Every script, without the blocks of spaces, quotes and signs. pv_scan_word checks the rest. */
SCRIPT_2    \xC2[\xAA\xB5\xBA]|\xC3[\x80-\x96\x98-\xB6\xB8-\xBF]|[\xC4-\xDF]{TAIL}
SCRIPT_3    ([\xE0\xE1\xE4-\xEE]{TAIL}|\xE2[\x84\xB0-\xB7]|\xE3[\x81-\xBF]|\xEF[\x80-\xBA\xBC-\xBF]){TAIL}
/* The letters and marks that lie among the signs. */
STRAY_1     \xE2\x81[\xB1\xBF]|\xE2\x82[\x90-\x9C]|\xE2\x83[\x90-\xB0]|\xE2\x85[\x85-\x89\x8E\xA0-\xBF]
STRAY_2     \xE2\x86[\x80-\x88]|\xE2\xB8[\xAF]|\xE3\x80[\xA1-\xAF\xB1-\xB5\xB8-\xBC]
SCRIPT      {SCRIPT_2}|{SCRIPT_3}|{STRAY_1}|{STRAY_2}|\xE3\x80[\x85-\x87]|\xEF\xBB[\x80-\xBC]|[\xF0-\xF4]{TAIL}{3}
LETTER      [A-Za-z_]|{SCRIPT}
JOINER      \xE2\x80[\x8C\x8D]
WORD        {LETTER}({LETTER}|[0-9]|{JOINER})*
DIGITS      [0-9]+(_[0-9]+)*
NUMBER      {DIGITS}("."{DIGITS})?([eE][-+]?[0-9]+)?
ODD_SPACE   \xC2[\xA0\x85\xAD]|\xE2\x80[\x80-\x8F\xA8-\xAF]|\xE2\x81[\x9F\xA0]|\xE3\x80\x80
CURLY_2     \xE2\x80[\x9C-\x9F]|\xC2[\xAB\xBB]
CURLY_1     \xE2\x80[\x98-\x9B]
UNCURLED    [^\"\r\n\xE2\xC2]|\xE2[^\x80]|\xE2\x80[^\x9C-\x9F]|\xC2[^\xAB\xBB]
UNCURLED_1  [^\r\n\xE2]|\xE2[^\x80]|\xE2\x80[^\x98-\x9B]
DASH        \xE2\x80[\x90-\x95]|\xE2\x88\x92
IN_TEXT     [^\"\\\r\n]|\\[^\r\n]
IN_PATTERN  [^/\\\r\n]|\\[^\r\n]

%%

[ \t\f\v\r\n]+|\xEF\xBB\xBF     ;
"#"[^\r\n]*                     pv_scan_comment(yyextra);
{ODD_SPACE}                     pv_scan_odd_space(yyextra);

<AFTER_MATCHES>"/"{IN_PATTERN}*"/"[A-Za-z]*     pv_scan_pattern(yyextra);
<AFTER_MATCHES>"/"{IN_PATTERN}*\\?              pv_scan_unclosed(yyextra, "pattern");

{WORD}                          pv_scan_word(yyextra);
`[^`\r\n]*`                     pv_scan_quoted_name(yyextra);
[0-9]{4}-[0-9]+-[0-9]+          pv_scan_date(yyextra);
{NUMBER}%?                      pv_scan_number(yyextra);
\"{IN_TEXT}*\"                  pv_scan_text(yyextra);

"=="                            pv_scan_symbol(yyextra, PV_TOKEN_EQUAL);
"!="                            pv_scan_symbol(yyextra, PV_TOKEN_UNEQUAL);
"<"                             pv_scan_symbol(yyextra, PV_TOKEN_LESS);
"<="                            pv_scan_symbol(yyextra, PV_TOKEN_AT_MOST);
">"                             pv_scan_symbol(yyextra, PV_TOKEN_GREATER);
">="                            pv_scan_symbol(yyextra, PV_TOKEN_AT_LEAST);
"+"                             pv_scan_symbol(yyextra, PV_TOKEN_PLUS);
"-"                             pv_scan_symbol(yyextra, PV_TOKEN_MINUS);
"*"                             pv_scan_symbol(yyextra, PV_TOKEN_TIMES);
"/"                             pv_scan_symbol(yyextra, PV_TOKEN_SLASH);
".."                            pv_scan_symbol(yyextra, PV_TOKEN_DOTS);
"."                             pv_scan_symbol(yyextra, PV_TOKEN_DOT);
"="                             pv_scan_symbol(yyextra, PV_TOKEN_DEFINE);
","                             pv_scan_symbol(yyextra, PV_TOKEN_COMMA);
":"                             pv_scan_symbol(yyextra, PV_TOKEN_COLON);
"("                             pv_scan_symbol(yyextra, PV_TOKEN_OPEN);
")"                             pv_scan_symbol(yyextra, PV_TOKEN_CLOSE);
"{"                             pv_scan_symbol(yyextra, PV_TOKEN_OPEN_SET);
"}"                             pv_scan_symbol(yyextra, PV_TOKEN_CLOSE_SET);

    /* Habits from other languages, and from word processors. */
"&&"|"&"                        pv_scan_foreign_symbol(yyextra, PV_TOKEN_AND);
"||"|"|"                        pv_scan_foreign_symbol(yyextra, PV_TOKEN_OR);
"!"|"~"                         pv_scan_foreign_symbol(yyextra, PV_TOKEN_NOT);
"==="                           pv_scan_foreign_symbol(yyextra, PV_TOKEN_EQUAL);
"<>"|"!=="|"~="|\xE2\x89\xA0    pv_scan_foreign_symbol(yyextra, PV_TOKEN_UNEQUAL);
"=<"|\xE2\x89\xA4               pv_scan_foreign_symbol(yyextra, PV_TOKEN_AT_MOST);
"=>"|\xE2\x89\xA5               pv_scan_foreign_symbol(yyextra, PV_TOKEN_AT_LEAST);
":="                            pv_scan_foreign_symbol(yyextra, PV_TOKEN_DEFINE);
"..."|\xE2\x80\xA6              pv_scan_foreign_symbol(yyextra, PV_TOKEN_DOTS);
{DASH}                          pv_scan_foreign_symbol(yyextra, PV_TOKEN_MINUS);
\xC3\x97                        pv_scan_foreign_symbol(yyextra, PV_TOKEN_TIMES);
\xC3\xB7                        pv_scan_foreign_symbol(yyextra, PV_TOKEN_SLASH);
<INITIAL>"//"[^\r\n]*           pv_scan_foreign_comment(yyextra);
<INITIAL>"/*"([^*]|"*"+[^*/])*("*"+"/"?)?   pv_scan_foreign_comment(yyextra);
'[^'\r\n]*'                     pv_scan_foreign_quotes(yyextra);
{CURLY_2}{UNCURLED}*({CURLY_2}|\")?         pv_scan_foreign_quotes(yyextra);
{CURLY_1}{UNCURLED_1}*{CURLY_1}?            pv_scan_foreign_quotes(yyextra);
\"{IN_TEXT}*\\?                 pv_scan_unclosed(yyextra, "text");
`[^`\r\n]*                      pv_scan_unclosed(yyextra, "name");
"."[0-9]+%?                     pv_scan_bare_point(yyextra);
[0-9]+"."/[^.0-9]               pv_scan_bare_point(yyextra);
[0-9]+"."[0-9]+"."[0-9]+        pv_scan_foreign_date(yyextra);
{NUMBER}{WORD}                  pv_scan_digit_word(yyextra);
"**"|{WIDE}|.                   pv_scan_stray(yyextra);

%%

void *yyalloc(yy_size_t size, yyscan_t flex) {
    pv_scanner *scanner = yyget_extra(flex);
    void *block = scanner->pool + scanner->pool_used;
    scanner->pool_used += (size + 15) / 16 * 16;
    return scanner->pool_used <= sizeof scanner->pool ? block : NULL;
}

/* Only reading from a stream would grow a block. */
void *yyrealloc(void *block, yy_size_t size, yyscan_t flex) {
    return NULL;
}

void yyfree(void *block, yyscan_t flex) {}

void pv_scanner_run(pv_scanner *scanner, char *bytes, size_t size) {
    yyscan_t flex;
    yylex_init_extra(scanner, &flex);
    yy_scan_buffer(bytes, size + 2, flex);
    yylex(flex);
}
