// A rule file as it was written: its words and its tree. Nothing here knows of names or types.
#ifndef PV_SYNTAX_AST_H
#define PV_SYNTAX_AST_H

#include "compiler/syntax/report.h"

enum { PV_MAX_SOURCE_BYTES = 16 << 20, PV_MAX_NESTING = 200 };

typedef struct pv_token {
    uint8_t kind;     // a PV_TOKEN_ of grammar/parser.h
    bool starts_line; // no other token stands before it on its line
    bool quoted;      // a name in backticks
    bool ignore_case; // a pattern's flag
    bool faulty;      // already reported, and only a guess at what was meant
    bool is_name;     // the parser read it as a name, though it may be spelt like a keyword
    pv_place place;
    pv_text text;  // without quotes or escapes, and with a NUL after it
    double number; // a number's value, or a date's days
} pv_token;

typedef enum pv_expr_kind {
    PV_EXPR_NUMBER,
    PV_EXPR_DATE,
    PV_EXPR_TEXT,
    PV_EXPR_BOOL,
    PV_EXPR_PATTERN,
    PV_EXPR_NAME,
    PV_EXPR_LABEL,
    PV_EXPR_LABELS,
    PV_EXPR_FAULTY, // stands for a word that has been reported

    // These count as a level of nesting.
    PV_EXPR_GROUP, // (a)
    PV_EXPR_SET,
    PV_EXPR_CALL,  // the name, then arguments, then perhaps a GIVEN and a BY
    PV_EXPR_FIELD, // a.name
    PV_EXPR_NEGATE,
    PV_EXPR_NOT,
    PV_EXPR_IF,
    PV_EXPR_COUNT, // the variable, the set, the condition
    PV_EXPR_ANY,
    PV_EXPR_ALL,

    // Chains of any length.
    PV_EXPR_OR,
    PV_EXPR_AND,
    PV_EXPR_SUM,
    PV_EXPR_PRODUCT,

    PV_EXPR_RANGE,
    PV_EXPR_EQUAL,
    PV_EXPR_UNEQUAL,
    PV_EXPR_LESS,
    PV_EXPR_AT_MOST,
    PV_EXPR_GREATER,
    PV_EXPR_AT_LEAST,
    PV_EXPR_IN,
    PV_EXPR_NOT_IN,
    PV_EXPR_MATCHES,
    PV_EXPR_STARTS_WITH,
    PV_EXPR_ENDS_WITH,
    PV_EXPR_IS_MISSING,
    PV_EXPR_IS_KNOWN,
    PV_EXPR_GIVEN,
    PV_EXPR_BY,
} pv_expr_kind;

typedef struct pv_expr pv_expr;

typedef struct pv_exprs {
    pv_expr **items;
    size_t count;
} pv_exprs;

struct pv_expr {
    pv_expr_kind kind;
    bool quoted, ignore_case; // as in its token
    bool inverse;             // a link of a SUM that is subtracted, or of a PRODUCT that divides
    uint32_t nesting;
    pv_place place;
    pv_text text;
    double number;
    pv_exprs args;
};

static inline bool pv_expr_nests(pv_expr_kind kind) {
    return kind >= PV_EXPR_GROUP && kind <= PV_EXPR_ALL;
}

// What follows `input`, or one of a table's fields.
typedef struct pv_column_syntax {
    pv_expr *name;
    pv_expr *type;   // its word; NULL for `one of`
    pv_exprs values; // after `one of`
    pv_exprs shape;  // of a vector or image
    pv_expr *items;  // after `list of`
    pv_exprs marks;  // after `missing`
    pv_expr *range, *header;
    bool exact, optional, whole;
} pv_column_syntax;

typedef struct pv_columns_syntax {
    pv_column_syntax *items;
    size_t count;
} pv_columns_syntax;

typedef enum pv_scope_kind {
    PV_SCOPE_EACH, // for x in S
    PV_SCOPE_PER,
    PV_SCOPE_PAIRS,
    PV_SCOPE_NEIGHBOURS,
    PV_SCOPE_FIRST,
    PV_SCOPE_LAST,
} pv_scope_kind;

typedef struct pv_scope_syntax {
    pv_scope_kind kind;
    pv_place place;
    pv_expr *names[2];
    pv_expr *subject; // the set after `in`, or the column after `by`
    pv_exprs columns; // after `per`
} pv_scope_syntax;

typedef struct pv_scopes_syntax {
    pv_scope_syntax *items;
    size_t count;
} pv_scopes_syntax;

typedef enum pv_verb {
    PV_VERB_FORBID,
    PV_VERB_ALLOW_ONLY,
    PV_VERB_REQUIRE,
    PV_VERB_AVOID,
    PV_VERB_COST,
    PV_VERB_SAME,
    PV_VERB_DISTINCT,
    PV_VERB_RISES,
    PV_VERB_FALLS,
    PV_VERB_EXPECT,
    PV_VERB_NEVER,
    PV_VERB_ALWAYS,
} pv_verb;

// Members that were not written are NULL.
typedef struct pv_statement_syntax {
    pv_verb verb;
    pv_place place;
    pv_expr *subject; // the claim or cost, or the labels or inputs as a SET
    pv_expr *when, *unless;
    pv_expr *under, *on;
} pv_statement_syntax;

typedef enum pv_declaration_kind {
    PV_DECLARE_LABELS,
    PV_DECLARE_FALLBACK,
    PV_DECLARE_INPUT,
    PV_DECLARE_HIDE,
    PV_DECLARE_FEATURE,
    PV_DECLARE_LET,
    PV_DECLARE_FUNCTION,
    PV_DECLARE_PARAM,
    PV_DECLARE_TABLE,
    PV_DECLARE_USE,
    PV_DECLARE_RULE,
    PV_DECLARE_TEST,
    PV_DECLARE_TRUTH,
    PV_DECLARE_ALIAS,
    PV_DECLARE_ABOUT,
    PV_DECLARE_DECIDE,
} pv_declaration_kind;

typedef struct pv_declaration {
    pv_declaration_kind kind;
    bool broken; // it could not be read: only `kind`, and perhaps `name`, are set
    bool exact;
    pv_place place;
    pv_expr *name;  // or a test's title, or the value after `alias`
    pv_expr *value; // a definition, a path, a module, the fallback, a reason or what is `about`
    pv_expr *sheet, *range, *encoding; // of the file at that path; each may be NULL
    pv_hit_policy policy;
    pv_exprs list; // labels, hidden columns, parameters or an alias's spellings
    pv_columns_syntax columns;
    pv_scopes_syntax scopes;
    pv_statement_syntax *statements; // a test has one
    size_t statement_count;
} pv_declaration;

// Starts as {0}.
typedef struct pv_syntax {
    pv_arena arena;
    pv_token *tokens; // the last is the end of the file
    size_t token_count, token_capacity;
    pv_place *comments;
    size_t comment_count;
    pv_declaration *declarations;
    size_t declaration_count;
} pv_syntax;

// Each reads `text`, which is source number `file`, and reports its mistakes. If memory runs out it
// sets `reporter->failed`, and the result must not be used.
void pv_syntax_scan(pv_syntax *syntax, pv_text text, uint32_t file, pv_reporter *reporter);
void pv_syntax_parse(pv_syntax *syntax, pv_text text, uint32_t file, pv_reporter *reporter);
void pv_syntax_free(pv_syntax *syntax);

// Whether the text can be written as a name with no backticks or quotes.
bool pv_is_plain_word(pv_text text);
// Appends a name or a value as a rule file must write it, in backticks or quotes if it needs them.
void pv_write_word(pv_text word, bool is_value, bool quoted, pv_buffer *out);

#endif
