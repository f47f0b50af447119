// The operations of the IR, one row each. Stored programs hold a row's position, so add only at the
// end, and never change what one means: a new meaning is a new row.
//
// A signature is the result and then the arguments: `c` a condition, `n` a number, `d` a number
// that is a date, `t` text, `l` a list, `?` anything but a condition. In the comments a, b and c
// are a node's `args`, and names in brackets its `refs`. A slot is 0, or 1 for the second row of a
// rule over pairs.
#ifndef PV_RULES_OPS_H
#define PV_RULES_OPS_H

#include <stdbool.h>
#include <stdint.h>

// An OP row is (ID, name, signature, class, traits), and each pass says what it does.
//
// A FUNCTION row is all that any pass needs for a function of one or two numbers:
//   (ID, name, signature, traits, its value from `a` and `b`, its slope by a, its slope by b,
//    how a rule calls it, what an editor says of it)
// The value is NaN if an argument is, or if it would be infinite. A slope may read `value` too.
// An OPERATOR row lacks the last two, since lowering has its own way to it.
// clang-format off
#define PV_OPERATIONS(OP, OPERATOR, FUNCTION)                                                      \
    OP(FALSE, "false", "c", CONSTANT, 0)                                                           \
    OP(TRUE, "true", "c", CONSTANT, 0)                                                             \
    OP(NUMBER, "number", "n", CONSTANT, 0) /* `number` */                                          \
    OP(TEXT, "text", "?", CONSTANT, 0)     /* [string], or unknown for PV_NONE */                  \
    /* [input, slot], not a vector. Text is trimmed NFC unless exact. */                           \
    OP(INPUT, "input", "?", LEAF, 0)                                                               \
    /* [slot] the candidate. Under `expect` it is -1 where none is allowed. */                     \
    OP(LABEL, "label", "n", LEAF, PV_TOTAL | PV_WHOLE)                                             \
    OP(ROW, "row", "n", LEAF, PV_TOTAL | PV_WHOLE) /* [variable] the row that an ANY_ROW tries */  \
    OP(ITEM, "item", "t", LEAF, PV_TOTAL) /* [variable] an ANY_ITEM's text, trimmed NFC */         \
    OP(TRUTH, "truth", "n", LEAF, PV_TOTAL | PV_WHOLE) /* the recorded label, under `expect` */    \
    OP(PROBABILITY, "probability", "n", MODEL, PV_TOTAL) /* [set] of those labels */               \
    OP(LOSS, "loss", "n", MODEL, PV_TOTAL)                                                         \
    OP(HINGE, "hinge", "n", MODEL, PV_TOTAL)                                                       \
    OP(SHIFT, "shift", "n", MODEL, PV_TOTAL)                                                       \
                                                                                                   \
    OP(NOT, "not", "cc", LOGIC, 0)                                                                 \
    OP(AND, "and", "ccc", LOGIC, 0)                                                                \
    OP(OR, "or", "ccc", LOGIC, 0)                                                                  \
    OP(SELECT, "select", "?c??", BRANCH, 0) /* b if a, else c. Only the chosen one counts. */      \
    OP(KNOWN, "known", "c?", BRANCH, 0)                                                            \
    OP(LESS, "less", "cnn", COMPARISON, 0)                                                         \
    OP(AT_MOST, "at_most", "cnn", COMPARISON, 0)                                                   \
    OP(EQUAL, "equal", "cnn", COMPARISON, 0)                                                       \
    OP(UNEQUAL, "unequal", "cnn", COMPARISON, 0) /* both known, and different */                   \
    OP(IN_SET, "in_set", "cn", BRANCH, 0)        /* [set] holds a */                               \
                                                                                                   \
    OPERATOR(ADD, "add", "nnn", PV_RISES | PV_KEEPS_WHOLE, pv_finite(a + b), 1, 1)                 \
    OPERATOR(SUBTRACT, "subtract", "nnn", PV_TURNS | PV_KEEPS_WHOLE, pv_finite(a - b), 1, -1)      \
    OPERATOR(MULTIPLY, "multiply", "nnn", PV_TURNS | PV_KEEPS_WHOLE, pv_finite(a * b), b, a)       \
    OPERATOR(DIVIDE, "divide", "nnn", PV_TURNS, pv_finite(a / b), 1 / b, -value / b)               \
    OPERATOR(MIN, "min", "nnn", PV_RISES | PV_KEEPS_WHOLE | PV_TOTAL, pv_min(a, b),                \
             value != b, value == b)                                                               \
    OPERATOR(MAX, "max", "nnn", PV_RISES | PV_KEEPS_WHOLE | PV_TOTAL, pv_max(a, b),                \
             value != b, value == b)                                                               \
    OPERATOR(NEGATE, "negate", "nn", PV_TURNS | PV_KEEPS_WHOLE | PV_TOTAL, -a, -1, 0)              \
    FUNCTION(ABS, "abs", "nn", PV_TURNS | PV_KEEPS_WHOLE | PV_TOTAL, fabs(a), a < 0 ? -1 : 1, 0,   \
             "abs(x)", "The number without its sign.")                                             \
    FUNCTION(FLOOR, "floor", "nn", PV_RISES | PV_WHOLE | PV_TOTAL, floor(a), 1, 0,                 \
             "floor(x)", "The whole number at or below x.")                                        \
    FUNCTION(CEIL, "ceil", "nn", PV_RISES | PV_WHOLE | PV_TOTAL, ceil(a), 1, 0,                    \
             "ceil(x)", "The whole number at or above x.")                                         \
    OPERATOR(ROUND, "round", "nn", PV_RISES | PV_WHOLE | PV_TOTAL, round(a), 1, 0)                 \
    FUNCTION(SQRT, "sqrt", "nn", PV_RISES, sqrt(a), 0.5 / value, 0, "sqrt(x)", "The square root.") \
    FUNCTION(LOG, "log", "nn", PV_RISES, pv_finite(log(a)), 1 / a, 0,                              \
             "log(x)", "The natural logarithm.")                                                   \
    FUNCTION(EXP, "exp", "nn", PV_RISES, pv_finite(exp(a)), value, 0,                              \
             "exp(x)", "e to the power x.")                                                        \
    /* These four floor their days, and are unknown outside the years 1 to 9999. */                \
    FUNCTION(YEAR, "year", "nd", PV_RISES | PV_WHOLE, pv_year(a), 0, 0,                            \
             "year(date)", "The date's year.")                                                     \
    FUNCTION(MONTH, "month", "nd", PV_WHOLE, pv_month(a), 0, 0,                                    \
             "month(date)", "The date's month, 1 to 12.")                                          \
    FUNCTION(WEEKDAY, "weekday", "nd", PV_WHOLE, pv_weekday(a), 0, 0,                              \
             "weekday(date)", "The day of the week; Monday is 1.")                                 \
    FUNCTION(YEARS_BETWEEN, "years_between", "ndd", PV_TURNS | PV_WHOLE, pv_years_between(a, b),   \
             0, 0, "years_between(earlier, later)", "Whole years between two dates.")              \
                                                                                                   \
    OP(CLEAN, "clean", "tt", TEXT, PV_TOTAL) /* a trimmed, in NFC, and see pv_unicode_level */     \
    /* The same, case folded. The tests on text compare bytes, so lowering folds. */               \
    OP(FOLD, "fold", "tt", TEXT, PV_TOTAL)                                                         \
    OP(JOIN, "join", "ttt", TEXT, PV_TOTAL)                                                        \
    OP(REPLACE, "replace", "tttt", TEXT, PV_TOTAL) /* a with each b, unless empty, made c */       \
    OP(LENGTH, "length", "n?", TEXT, PV_TOTAL | PV_WHOLE) /* code points, or a list's items */     \
    OP(TEXT_EQUAL, "text_equal", "ctt", TEXT, 0)                                                   \
    OP(STARTS_WITH, "starts_with", "ctt", TEXT, 0) /* a starts with b */                           \
    OP(ENDS_WITH, "ends_with", "ctt", TEXT, 0)                                                     \
    /* [pattern] is found in a. Reaching the work limit makes the row bad. */                      \
    OP(MATCHES, "matches", "ct", TEXT, 0)                                                          \
    OP(LIST_HAS, "list_has", "clt", SEARCH, 0) /* some item of a, folded, is b */                  \
                                                                                                   \
    OP(FIELD, "field", "?n", SEARCH, 0) /* [table, field] in row a; unknown if there is none */    \
    /* [table, field] the first row with a, else -1 */                                             \
    OP(FIND, "find", "n?", SEARCH, PV_TOTAL | PV_WHOLE)                                            \
    OP(ANY_ROW, "any_row", "cc", SEARCH, 0)    /* [variable, table] a is true for some row */      \
    OP(ANY_ITEM, "any_item", "clc", SEARCH, 0) /* [variable] b is true for some item of a */       \
                                                                                                   \
    /* [input, slot]. A vector with any number missing is unknown as a whole. */                   \
    OP(VECTOR_MIN, "vector_min", "n", VECTOR, 0)                                                   \
    OP(VECTOR_MAX, "vector_max", "n", VECTOR, 0)                                                   \
    OP(VECTOR_DISTANCE, "vector_distance", "n", VECTOR, 0) /* [input, input] in slot 0 */          \
    OP(ROW_DISTANCE, "row_distance", "n", VECTOR, 0) /* [set] of inputs, between the two slots */ \
                                                                                                   \
    /* Floors both, stops at the month's end, and is unknown outside the years 1 to 9999. */       \
    OPERATOR(ADD_MONTHS, "add_months", "ddn", PV_RISES | PV_WHOLE, pv_add_months(a, b), 1, 0)     \
    OP(PREFIX, "prefix", "tt", TEXT, PV_TOTAL) /* [count] the first code points of a, or all */    \
    OP(SUFFIX, "suffix", "tt", TEXT, PV_TOTAL) /* [count] likewise the last */                        \
    OP(HAS_WORD, "has_word", "ctt", TEXT, 0) /* b stands in a: see pv_unicode_has_word */          \
    /* As ANY_ROW and ANY_ITEM, but for how many it is true. */                                    \
    OP(COUNT_ROWS, "count_rows", "nc", SEARCH, PV_WHOLE)                                           \
    OP(COUNT_ITEMS, "count_items", "nlc", SEARCH, PV_WHOLE)
// clang-format on

typedef enum pv_op_class {
    PV_CLASS_CONSTANT,
    PV_CLASS_LEAF,  // read from the row, the label or a variable
    PV_CLASS_MODEL, // read from the scores, only under `expect`
    PV_CLASS_LOGIC,
    PV_CLASS_BRANCH,
    PV_CLASS_COMPARISON,
    PV_CLASS_FUNCTION,
    PV_CLASS_TEXT,
    PV_CLASS_SEARCH, // in a table or a list
    PV_CLASS_VECTOR,
} pv_op_class;

// What the passes may assume. Leaving a trait out is always safe: less is then proved.
enum {
    PV_TOTAL = 1, // known whenever its arguments are
    // Never falls as an argument grows, and is unknown only at the far ends or at and below zero.
    PV_RISES = 2,
    // Monotone in each argument on either side of zero. The prover and the intervals know each such
    // operation by name, and say which way.
    PV_TURNS = 4,
    PV_WHOLE = 8,
    PV_KEEPS_WHOLE = 16, // whole if its arguments are
};

#define PV_OP_ID(id, ...) PV_OP_##id,
typedef enum pv_op { PV_OPERATIONS(PV_OP_ID, PV_OP_ID, PV_OP_ID) PV_OP_COUNT } pv_op;

#define PV_OP_SKIP(...)
#define PV_FUNCTIONS(X) PV_OPERATIONS(PV_OP_SKIP, X, X)

// `case PV_ANY_FUNCTION:` lets a switch with no default name all its cases, so that the compiler
// finds each pass that lacks a new OP row.
#define PV_OP_CASE(id, ...) PV_OP_##id : case
#define PV_ANY_FUNCTION PV_FUNCTIONS(PV_OP_CASE) PV_OP_COUNT

typedef struct pv_op_info {
    const char *name, *signature;
    uint8_t arity, traits;
    pv_op_class class;
} pv_op_info;

extern const pv_op_info pv_ops[PV_OP_COUNT];

// False for a plan's own steps, which are numbered after the operations.
static inline bool pv_op_is(unsigned op, pv_op_class class) {
    return op < PV_OP_COUNT && pv_ops[op].class == class;
}

// These bind variable `refs[0]` in their last argument.
static inline bool pv_op_searches_rows(unsigned op) {
    return op == PV_OP_ANY_ROW || op == PV_OP_COUNT_ROWS;
}

static inline bool pv_op_binds(unsigned op) {
    return pv_op_searches_rows(op) || op == PV_OP_ANY_ITEM || op == PV_OP_COUNT_ITEMS;
}

static inline bool pv_op_reads_dates(pv_op op) {
    return pv_ops[op].signature[1] == 'd';
}

#endif
