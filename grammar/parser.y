/* The grammar of the requirement language. Actions only build the tree.
 *
 * Rule heads and statements are items of the file like any declaration, so that after a mistake
 * compiler/syntax/parse.c can start again at any of them. */
%require "3.8"
%expect 0
%define api.pure full
%define api.prefix {pv_bison_}
%define api.token.prefix {PV_TOKEN_}
%define api.token.raw
%define api.value.type union
%define api.location.type {pv_place}
%define parse.error custom
%define parse.lac full
%locations
%param {pv_parser *parser}

%code requires {
#include "compiler/syntax/parser.h"
}

%code {
/* The stack never grows, so the parser never allocates. It holds the deepest nesting allowed. */
#define YYINITDEPTH (16 * PV_MAX_NESTING)
#define YYMAXDEPTH YYINITDEPTH
#define YYLLOC_DEFAULT(result, parts, count)                                                       \
    ((result) = (count) ? pv_place_join(YYRHSLOC(parts, 1), YYRHSLOC(parts, count))                \
                        : YYRHSLOC(parts, 0))

#define LEAF(kind, token) pv_ast_leaf(parser, PV_EXPR_##kind, token)
#define NODE(kind, place, ...)                                                                     \
    pv_ast_node(parser, PV_EXPR_##kind, place, (pv_expr *[]){__VA_ARGS__, NULL})
#define LIST(kind, place, list) pv_ast_list(parser, PV_EXPR_##kind, place, list)
#define CHAIN(kind, chain, link, inverse) pv_ast_chain(parser, PV_EXPR_##kind, chain, link, inverse)
#define APPEND(list, item) pv_ast_append(parser, list, item)
#define NONE ((pv_exprs){0})
#define DECLARATION(which, ...) ((pv_declaration){.kind = PV_DECLARE_##which, __VA_ARGS__})
#define SCOPE(which, ...) ((pv_scope_syntax){.kind = PV_SCOPE_##which, __VA_ARGS__})

static int yylex(YYSTYPE *value, pv_place *place, pv_parser *parser);
static void yyerror(const pv_place *place, pv_parser *parser, const char *message);
}

/* FAULTY is a word that the scanner has reported. */
%token <pv_token *> NAME NUMBER DATE TEXT PATTERN FAULTY

/* Reserved words. */
%token <pv_token *>
    LABEL "label" LABELS "labels" WHEN "when" IN "in" IF "if" NOT "not" ANY "any" ALL "all"
    TRUE "true" FALSE "false" MATCHES "matches"

/* Keywords only where the grammar expects them: see `word`. */
%token <pv_token *>
    FALLBACK "fallback" INPUT "input" HIDE "hide" LET "let" PARAM "param" TABLE "table" USE "use"
    FEATURE "feature" TRUTH "truth" ALIAS "alias" ABOUT "about" DECIDE "decide" RULE "rule"
    TEST "test"
    FORBID "forbid" ALLOW "allow" REQUIRE "require" AVOID "avoid" COST "cost" EXPECT "expect"
    FROM "from" EXACT "exact" OPTIONAL "optional" ONE "one" OF "of" NEVER "never" ALWAYS "always"
    ONLY "only" SAME "same" DISTINCT "distinct" UNLESS "unless" UNDER "under" ON "on" FOR "for"
    PER "per" ROWS "rows" NEIGHBOURS "neighbours" NEIGHBORS "neighbors" FIRST "first" LAST "last"
    BY "by" GIVEN "given" THEN "then" ELSE "else" OR "or" AND "and" IS "is" MISSING "missing"
    KNOWN "known" ENCODING "encoding" RISES "rises" FALLS "falls" SHEET "sheet" RANGE "range"
    UNIQUE "unique" WHOLE "whole"
    STARTS "starts" ENDS "ends" WITH "with"

%token
    EQUAL "==" UNEQUAL "!=" LESS "<" AT_MOST "<=" GREATER ">" AT_LEAST ">=" PLUS "+" MINUS "-"
    TIMES "*" SLASH "/" DOTS ".." DOT "." DEFINE "=" COMMA "," COLON ":" OPEN "(" CLOSE ")"
    OPEN_SET "{" CLOSE_SET "}"

%type <pv_token *> word reserved
%type <pv_expr *> mark name text number value value_or_range column_name field_name label_list
%type <pv_expr *> reason when unless under on order
%type <pv_expr *> expr disjunction conjunction negation comparison range sum product unary
%type <pv_expr *> postfix primary call
%type <pv_exprs> marks values column_names parameters names exprs arguments given_arguments keys
%type <pv_expr_kind> comparator
%type <bool> exactness
%type <pv_column_syntax> type modifier
%type <pv_columns_syntax> input fields field_list
%type <pv_scope_syntax> scope
%type <pv_scopes_syntax> scopes
%type <pv_statement_syntax> statement action claim
%type <pv_hit_policy> policy
%type <pv_declaration> declaration outcomes path path_option

%%

file:
  %empty
| file declaration      { pv_ast_declare(parser, @2, $2); }
| file statement        { pv_ast_state(parser, @2, $2); }
;

declaration:
  "labels" outcomes
    { $$ = $2; $$.kind = PV_DECLARE_LABELS; }
| "truth" outcomes
    { $$ = $2; $$.kind = PV_DECLARE_TRUTH; }
| "alias" value ":" marks
    { $$ = DECLARATION(ALIAS, .name = $2, .list = $4); }
| "about" column_name ":" text
    { $$ = DECLARATION(ABOUT, .name = $2, .value = $4); }
| "fallback" value
    { $$ = DECLARATION(FALLBACK, .value = $2); }
| "input" input
    { $$ = DECLARATION(INPUT, .name = $2.count ? $2.items->name : NULL, .columns = $2); }
| "hide" column_names
    { $$ = DECLARATION(HIDE, .list = $2); }
| "feature" exprs
    { $$ = DECLARATION(FEATURE, .list = $2); }
| "let" name "=" expr
    { $$ = DECLARATION(LET, .name = $2, .value = $4); }
| "let" name "(" parameters ")" "=" expr
    { $$ = DECLARATION(FUNCTION, .name = $2, .list = $4, .value = $7); }
| "param" name "=" expr
    { $$ = DECLARATION(PARAM, .name = $2, .value = $4); }
| "table" name path fields
    { $$ = $3; $$.kind = PV_DECLARE_TABLE; $$.name = $2; $$.columns = $4; }
| "decide" name path policy
    { $$ = $3; $$.kind = PV_DECLARE_DECIDE; $$.name = $2; $$.policy = $4; }
| "use" text
    { $$ = DECLARATION(USE, .value = $2); }
| "use" name
    { $$ = DECLARATION(USE, .value = $2); }
| "rule" name reason scopes ":"
    { $$ = DECLARATION(RULE, .name = $2, .value = $3, .scopes = $4); }
| "test" text ":" claim when unless
    {
        $$ = DECLARATION(TEST, .name = $2);
        $4.when = $5;
        $4.unless = $6;
        pv_ast_add_statement(parser, &$$, @$, $4);
    }
;

outcomes:
  column_name exactness ":" values      { $$ = (pv_declaration){.name = $1, .exact = $2, .list = $4}; }
| column_name exactness path fields     { $$ = $3; $$.name = $1; $$.exact = $2; $$.columns = $4; }
;

path:
  "from" text                   { $$ = (pv_declaration){.value = $2}; }
| path path_option              { $$ = pv_ast_add_option(parser, @2, $1, $2); }
;

path_option:
  "sheet" text                  { $$ = (pv_declaration){.sheet = $2}; }
| "range" text                  { $$ = (pv_declaration){.range = $2}; }
| "encoding" text               { $$ = (pv_declaration){.encoding = $2}; }
;

policy:
  %empty                        { $$ = PV_HIT_EVERY; }
| "first"                       { $$ = PV_HIT_FIRST; }
| "unique"                      { $$ = PV_HIT_UNIQUE; }
;

exactness: %empty { $$ = false; } | "exact" { $$ = true; };
reason: %empty { $$ = NULL; } | text;
parameters: %empty { $$ = NONE; } | names;

names:
  name                          { $$ = APPEND(NONE, $1); }
| names "," name                { $$ = APPEND($1, $3); }
;

column_name: name | text | "label" { $$ = LEAF(NAME, $1); } | "labels" { $$ = LEAF(NAME, $1); };

column_names:
  column_name                   { $$ = APPEND(NONE, $1); }
| column_names "," column_name  { $$ = APPEND($1, $3); }
;

values:
  value_or_range                { $$ = APPEND(NONE, $1); }
| values "," value_or_range     { $$ = APPEND($1, $3); }
;

value_or_range: value | number ".." number { $$ = NODE(RANGE, @$, $1, $3); };

value:
  name
| text
| number
| "true"                        { $$ = LEAF(BOOL, $1); }
| "false"                       { $$ = LEAF(BOOL, $1); }
| FAULTY                        { $$ = LEAF(FAULTY, $1); }
;

number:
  NUMBER                        { $$ = LEAF(NUMBER, $1); }
| "-" NUMBER                    { $$ = pv_ast_negative(parser, @$, $2); }
;

/* After a comma, only the next word tells one more value of a category from one more field. So
 * values and modifiers are read one by one, and each goes to the latest column. */
input:
  name ":" type                 { $$ = pv_ast_add_column(parser, (pv_columns_syntax){0}, $1, $3); }
| input "," value_or_range      { $$ = pv_ast_add_value(parser, $1, $3); }
| input modifier                { $$ = pv_ast_modify(parser, @2, $1, $2); }
;

fields:
  %empty                        { $$ = (pv_columns_syntax){0}; }
| "(" field_list ")"            { $$ = $2; }
| "(" field_list "," ")"        { $$ = $2; }
;

field_list:
  field_name ":" type           { $$ = pv_ast_add_column(parser, (pv_columns_syntax){0}, $1, $3); }
| field_list "," field_name ":" type    { $$ = pv_ast_add_column(parser, $1, $3, $5); }
| field_list "," value_or_range { $$ = pv_ast_add_value(parser, $1, $3); }
| field_list modifier           { $$ = pv_ast_modify(parser, @2, $1, $2); }
;

field_name: name | reserved { $$ = pv_ast_name(parser, $1); };

type:
  NAME                          { $$ = (pv_column_syntax){.type = LEAF(NAME, $1)}; }
| "label"                       { $$ = (pv_column_syntax){.type = LEAF(NAME, $1)}; }
| "exact" NAME                  { $$ = (pv_column_syntax){.type = LEAF(NAME, $2), .exact = true}; }
| NAME "(" exprs ")"            { $$ = (pv_column_syntax){.type = LEAF(NAME, $1), .shape = $3}; }
| NAME "of" sum                 { $$ = (pv_column_syntax){.type = LEAF(NAME, $1), .items = $3}; }
| "one" "of" value_or_range     { $$ = (pv_column_syntax){.values = APPEND(NONE, $3)}; }
;

modifier:
  "in" sum ".." sum     { $$ = (pv_column_syntax){.range = NODE(RANGE, pv_place_join(@2, @4), $2, $4)}; }
| "optional"            { $$ = (pv_column_syntax){.optional = true}; }
| "whole"               { $$ = (pv_column_syntax){.whole = true}; }
| "from" text           { $$ = (pv_column_syntax){.header = $2}; }
| "missing" "{" marks "}"       { $$ = (pv_column_syntax){.marks = $3}; }
| "missing" "{" marks "," "}"   { $$ = (pv_column_syntax){.marks = $3}; }
;

marks:
  mark                          { $$ = APPEND(NONE, $1); }
| marks "," mark                { $$ = APPEND($1, $3); }
;

mark: value | DATE { $$ = LEAF(DATE, $1); };

scopes:
  %empty                        { $$ = (pv_scopes_syntax){0}; }
| scopes scope                  { $$ = pv_ast_add_scope(parser, @2, $1, $2); }
;

scope:
  "for" name "in" range                 { $$ = SCOPE(EACH, .names = {$2}, .subject = $4); }
| "per" keys                            { $$ = SCOPE(PER, .columns = $2); }
| "for" "rows" name "," name            { $$ = SCOPE(PAIRS, .names = {$3, $5}); }
| "for" neighbours name "," name order  { $$ = SCOPE(NEIGHBOURS, .names = {$3, $5}, .subject = $6); }
| "for" "first" name order              { $$ = SCOPE(FIRST, .names = {$3}, .subject = $4); }
| "for" "last" name order               { $$ = SCOPE(LAST, .names = {$3}, .subject = $4); }
;

neighbours: "neighbours" | "neighbors";
order: %empty { $$ = NULL; } | "by" unary { $$ = $2; };

keys:
  postfix                       { $$ = APPEND(NONE, $1); }
| keys "," postfix              { $$ = APPEND($1, $3); }
;

statement:
  action when unless            { $$ = $1; $$.when = $2; $$.unless = $3; }
| "forbid" "when" expr unless
    { $$ = (pv_statement_syntax){.verb = PV_VERB_FORBID, .when = $3, .unless = $4}; }
| "avoid" "when" expr unless
    { $$ = (pv_statement_syntax){.verb = PV_VERB_AVOID, .when = $3, .unless = $4}; }
| "expect" expr under on
    { $$ = (pv_statement_syntax){.verb = PV_VERB_EXPECT, .subject = $2, .under = $3, .on = $4}; }
;

action:
  "forbid" label_list           { $$ = (pv_statement_syntax){.verb = PV_VERB_FORBID, .subject = $2}; }
| "allow" "only" label_list     { $$ = (pv_statement_syntax){.verb = PV_VERB_ALLOW_ONLY, .subject = $3}; }
| "avoid" label_list            { $$ = (pv_statement_syntax){.verb = PV_VERB_AVOID, .subject = $2}; }
| "cost" expr                   { $$ = (pv_statement_syntax){.verb = PV_VERB_COST, .subject = $2}; }
| "require" expr                { $$ = (pv_statement_syntax){.verb = PV_VERB_REQUIRE, .subject = $2}; }
| "require" "same" "label"      { $$ = (pv_statement_syntax){.verb = PV_VERB_SAME}; }
| "require" "distinct" "label"  { $$ = (pv_statement_syntax){.verb = PV_VERB_DISTINCT}; }
| "require" "label" "rises" "with" label_list
    { $$ = (pv_statement_syntax){.verb = PV_VERB_RISES, .subject = $5}; }
| "require" "label" "falls" "with" label_list
    { $$ = (pv_statement_syntax){.verb = PV_VERB_FALLS, .subject = $5}; }
;

claim:
  "never" label_list            { $$ = (pv_statement_syntax){.verb = PV_VERB_NEVER, .subject = $2}; }
| "always" label_list           { $$ = (pv_statement_syntax){.verb = PV_VERB_ALWAYS, .subject = $2}; }
;

label_list: exprs { $$ = LIST(SET, @$, $1); };
when: %empty { $$ = NULL; } | "when" expr { $$ = $2; };
unless: %empty { $$ = NULL; } | "unless" expr { $$ = $2; };
under: %empty { $$ = NULL; } | "under" call { $$ = $2; };
on: %empty { $$ = NULL; } | "on" text { $$ = $2; };

exprs:
  expr                          { $$ = APPEND(NONE, $1); }
| exprs "," expr                { $$ = APPEND($1, $3); }
;

expr:
  "if" expr "then" expr "else" expr     { $$ = NODE(IF, @$, $2, $4, $6); }
| "any" name "in" range ":" expr        { $$ = NODE(ANY, @$, $2, $4, $6); }
| "all" name "in" range ":" expr        { $$ = NODE(ALL, @$, $2, $4, $6); }
| disjunction
;

disjunction: conjunction | disjunction "or" conjunction { $$ = CHAIN(OR, $1, $3, false); };
conjunction: negation | conjunction "and" negation { $$ = CHAIN(AND, $1, $3, false); };
negation: comparison | "not" negation { $$ = NODE(NOT, @$, $2); };

comparison:
  range
| range comparator range        { $$ = pv_ast_node(parser, $2, @$, (pv_expr *[]){$1, $3, NULL}); }
| range "matches" PATTERN       { $$ = NODE(MATCHES, @$, $1, LEAF(PATTERN, $3)); }
| range "is" "missing"          { $$ = NODE(IS_MISSING, @$, $1); }
| range "is" "known"            { $$ = NODE(IS_KNOWN, @$, $1); }
;

comparator:
  "=="                          { $$ = PV_EXPR_EQUAL; }
| "!="                          { $$ = PV_EXPR_UNEQUAL; }
| "<"                           { $$ = PV_EXPR_LESS; }
| "<="                          { $$ = PV_EXPR_AT_MOST; }
| ">"                           { $$ = PV_EXPR_GREATER; }
| ">="                          { $$ = PV_EXPR_AT_LEAST; }
| "in"                          { $$ = PV_EXPR_IN; }
| "not" "in"                    { $$ = PV_EXPR_NOT_IN; }
| "starts" "with"               { $$ = PV_EXPR_STARTS_WITH; }
| "ends" "with"                 { $$ = PV_EXPR_ENDS_WITH; }
;

range: sum | sum ".." sum { $$ = NODE(RANGE, @$, $1, $3); };

sum:
  product
| sum "+" product               { $$ = CHAIN(SUM, $1, $3, false); }
| sum "-" product               { $$ = CHAIN(SUM, $1, $3, true); }
;

product:
  unary
| product "*" unary             { $$ = CHAIN(PRODUCT, $1, $3, false); }
| product "/" unary             { $$ = CHAIN(PRODUCT, $1, $3, true); }
;

unary: postfix | "-" unary { $$ = NODE(NEGATE, @$, $2); };

/* The scanner makes a NAME of any word but `matches` after a dot. */
postfix: primary | postfix "." NAME { $$ = NODE(FIELD, @$, $1, pv_ast_name(parser, $3)); };

primary:
  name
| text
| call
| NUMBER                        { $$ = LEAF(NUMBER, $1); }
| DATE                          { $$ = LEAF(DATE, $1); }
| FAULTY                        { $$ = LEAF(FAULTY, $1); }
| "true"                        { $$ = LEAF(BOOL, $1); }
| "false"                       { $$ = LEAF(BOOL, $1); }
| "label"                       { $$ = LEAF(LABEL, $1); }
| "labels"                      { $$ = LEAF(LABELS, $1); }
| "(" expr ")"                  { $$ = NODE(GROUP, @$, $2); }
| "{" "}"                       { $$ = LIST(SET, @$, NONE); }
| "{" exprs "}"                 { $$ = LIST(SET, @$, $2); }
| "{" exprs "," "}"             { $$ = LIST(SET, @$, $2); }
;

call:
  name "(" ")"                  { $$ = LIST(CALL, @$, APPEND(NONE, $1)); }
| name "(" expr ":" expr ")"    { $$ = pv_ast_count(parser, @$, $1, $3, $5); }
| given_arguments ")"           { $$ = LIST(CALL, @$, $1); }
| given_arguments "by" keys ")" { $$ = LIST(CALL, @$, APPEND($1, LIST(BY, pv_place_join(@2, @3), $3))); }
;

given_arguments:
  arguments
| arguments "given" expr        { $$ = APPEND($1, NODE(GIVEN, pv_place_join(@2, @3), $3)); }
;

arguments:
  name "(" expr                 { $$ = APPEND(APPEND(NONE, $1), $3); }
| arguments "," expr            { $$ = APPEND($1, $3); }
;

text: TEXT { $$ = LEAF(TEXT, $1); };
name: word { $$ = pv_ast_name(parser, $1); };

word:
  NAME | "fallback" | "input" | "hide" | "let" | "param" | "table" | "use" | "rule" | "test"
| "forbid" | "allow" | "require" | "expect" | "from" | "exact" | "optional" | "one" | "of" | "never"
| "always" | "only" | "same" | "distinct" | "unless" | "under" | "on" | "for" | "per" | "rows"
| "neighbours" | "neighbors" | "first" | "last" | "by" | "given" | "then" | "else" | "or" | "and"
| "is" | "missing" | "known" | "encoding" | "rises" | "falls" | "starts" | "ends" | "with"
| "feature" | "truth" | "alias" | "about" | "decide" | "avoid" | "cost" | "sheet" | "range"
| "unique" | "whole"
;

reserved: "label" | "labels" | "when" | "in" | "if" | "not" | "any" | "all" | "true" | "false";

%%

static int yylex(YYSTYPE *value, pv_place *place, pv_parser *parser) {
    bool ended = parser->next >= parser->end || parser->syntax->arena.failed;
    parser->latest = ended ? parser->end : parser->next++;
    pv_token *token = &parser->syntax->tokens[parser->latest];
    value->PV_TOKEN_NAME = token;
    *place = token->place;
    return ended ? PV_TOKEN_END : token->kind;
}

/* Bison calls this only when its stack is full. */
static void yyerror(const pv_place *place, pv_parser *parser, const char *message) {
    (void)message;
    pv_refuse_nesting(parser->reporter, *place);
}

static int yyreport_syntax_error(const yypcontext_t *context, pv_parser *parser) {
    _Static_assert(YYNTOKENS <= PV_TOKEN_KINDS, "`expected` has room for every token");
    yysymbol_kind_t expected[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, expected, YYNTOKENS);
    for (int kind = 0; kind < YYNTOKENS; kind++) parser->expected[kind] = false;
    for (int i = 0; i < count; i++) parser->expected[expected[i]] = true;
    return 0;
}

const char *pv_token_spelling(int kind) {
    bool spelt = kind >= PV_TOKEN_LABEL && kind < YYNTOKENS;
    return spelt ? yysymbol_name((yysymbol_kind_t)kind) : NULL;
}
