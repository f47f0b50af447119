// Expressions of the IR: a graph of nodes in which equal expressions are one node and arguments
// come before their users. Operation numbers are stored in compiled rules, so add only at the end.
//
// A number is a finite double, or NaN for unknown; a result that is not finite becomes NaN. Dates
// are days, a category is its value's position, a label is its position and a bool input is 0 or 1.
// Text and lists may be unknown too. An operation on an unknown gives an unknown, unless it says
// otherwise.
//
// A condition is only true or false. Lowering turns each three-valued condition into two: "known
// to be true" and "known to be false". So every test below is false on an unknown.
#ifndef PV_RULES_IR_H
#define PV_RULES_IR_H

#include <stdint.h>

typedef uint32_t pv_node_id;

#define PV_NONE UINT32_MAX // no node, string, table or the like

enum {
    PV_NODE_FALSE = 0, // Every program starts with these two nodes.
    PV_NODE_TRUE = 1,
    PV_MAX_NODE_DEPTH = 2048, // so that passes may recurse
    PV_MAX_VARIABLES = 32,    // `any` and `all` within one another
};

typedef enum pv_type { PV_TYPE_BOOL, PV_TYPE_NUMBER, PV_TYPE_TEXT, PV_TYPE_LIST } pv_type;

// In the comments a, b and c are `args`, and names in brackets are `refs`. A slot is 0, or 1 for
// the second row of a rule over pairs.
typedef enum pv_op {
    PV_OP_FALSE,
    PV_OP_TRUE,
    PV_OP_NUMBER,      // `number`
    PV_OP_TEXT,        // [string], or unknown for PV_NONE
    PV_OP_INPUT,       // [input, slot]. Text is trimmed NFC unless exact. Not for vectors.
    PV_OP_LABEL,       // [slot] the candidate. Under `expect` it is -1 where none is allowed.
    PV_OP_ROW,         // [variable] the row number that a PV_OP_ANY_ROW is trying
    PV_OP_ITEM,        // [variable] the text, trimmed NFC, that a PV_OP_ANY_ITEM is trying
    PV_OP_TRUTH,       // the recorded label; this and the next four only under `expect`
    PV_OP_PROBABILITY, // [set] of those labels
    PV_OP_LOSS,
    PV_OP_HINGE,
    PV_OP_SHIFT,

    PV_OP_NOT,
    PV_OP_AND,
    PV_OP_OR,
    PV_OP_SELECT, // b if condition a, else c: numbers, text or lists. Only the chosen one counts.
    PV_OP_KNOWN,  // a, a number, text or list, is not unknown
    PV_OP_LESS,
    PV_OP_AT_MOST,
    PV_OP_EQUAL,
    PV_OP_UNEQUAL, // both known, and different
    PV_OP_IN_SET,  // [set] holds number a

    PV_OP_ADD,
    PV_OP_SUBTRACT,
    PV_OP_MULTIPLY,
    PV_OP_DIVIDE,
    PV_OP_MIN,
    PV_OP_MAX,
    PV_OP_NEGATE,
    PV_OP_ABS,
    PV_OP_FLOOR,
    PV_OP_CEIL,
    PV_OP_ROUND, // halves away from zero
    PV_OP_SQRT,
    PV_OP_LOG,
    PV_OP_EXP,
    PV_OP_YEAR, // The four on dates floor their days, and are unknown outside years 1 to 9999.
    PV_OP_MONTH,
    PV_OP_WEEKDAY,
    PV_OP_YEARS_BETWEEN, // whole years from a to b, negative when b is earlier

    PV_OP_CLEAN,   // text a trimmed and in NFC
    PV_OP_FOLD,    // the same, case folded. The tests on text compare bytes, so lowering folds.
    PV_OP_JOIN,    // a, then b
    PV_OP_REPLACE, // a with each b replaced by c; a itself when b is empty
    PV_OP_LENGTH,  // code points of text a, or items of list a
    PV_OP_TEXT_EQUAL,
    PV_OP_STARTS_WITH, // a starts with b
    PV_OP_ENDS_WITH,
    PV_OP_MATCHES,  // [pattern] is found in a. Reaching the work limit makes the row bad.
    PV_OP_LIST_HAS, // some item of list a, folded, is text b

    PV_OP_FIELD,    // [table, field] in row number a; unknown when the table has no such row
    PV_OP_FIND,     // [table, field] the first row whose cell is a (number or text), else -1
    PV_OP_ANY_ROW,  // [variable, table] condition a is true for some row
    PV_OP_ANY_ITEM, // [variable] condition b is true for some item of list a

    PV_OP_VECTOR_MIN, // [input, slot]. A vector with any number missing is unknown as a whole.
    PV_OP_VECTOR_MAX,
    PV_OP_VECTOR_DISTANCE, // [input, input] between two vectors of the row in slot 0
    PV_OP_ROW_DISTANCE,    // [set] of inputs, between the rows in slots 0 and 1

    PV_OP_COUNT
} pv_op;

// What a node's value depends on, through all its arguments.
enum {
    PV_READS_ROW = 1,
    PV_READS_LABEL = 2,
    PV_READS_SECOND_ROW = 4,
    PV_READS_SECOND_LABEL = 8,
    PV_READS_TRUTH = 16,
    PV_READS_MODEL = 32, // probability, loss, hinge or shift
};

typedef struct pv_node {
    uint8_t op;         // a pv_op
    uint8_t type;       // a pv_type
    uint16_t reads;     // derived
    uint32_t variables; // derived: a bit for each variable that it reads and does not bind
    uint32_t depth;     // derived: 1 for a leaf
    pv_node_id args[3]; // unused ones are 0
    uint32_t refs[2];   // likewise
    double number;
} pv_node;

typedef struct pv_op_info {
    const char *name;
    uint8_t arity;
} pv_op_info;

extern const pv_op_info pv_ops[PV_OP_COUNT];

#endif
