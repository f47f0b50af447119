// Expressions of the IR: a graph of nodes in which equal expressions are one node and arguments
// come before their users. The operations are in ops.h.
//
// A number is a finite double, or NaN for unknown; a result that is not finite becomes NaN. Dates
// are days, moments microseconds, a category is its value's position, a label is its position and a
// bool input is 0 or 1. Text and lists may be unknown too. An operation on an unknown gives an
// unknown, unless it says otherwise.
//
// A condition is only true or false. Lowering turns each three-valued condition into two: "known
// to be true" and "known to be false". So every test is false on an unknown.
#ifndef PV_RULES_IR_H
#define PV_RULES_IR_H

#include "runtime/rules/ops.h"

typedef uint32_t pv_node_id;

#define PV_NONE UINT32_MAX // no node, string, table or the like

enum {
    PV_NODE_FALSE = 0, // Every program starts with these two nodes.
    PV_NODE_TRUE = 1,
    PV_MAX_NODE_DEPTH = 2048, // so that passes may recurse
    PV_MAX_LABELS = 1 << 20,
    PV_MAX_VARIABLES = 32, // `any` and `all` within one another
};

typedef enum pv_type { PV_TYPE_BOOL, PV_TYPE_NUMBER, PV_TYPE_TEXT, PV_TYPE_LIST } pv_type;

// How a pattern is read.
enum {
    PV_PATTERN_ANY_CASE = 1,
    // `.` crosses line breaks, CR ends a line as LF does, and any case means what it does to `==`.
    PV_PATTERN_WHOLE_CELL = 2,
    PV_PATTERN_CONTINUES = 4, // only in a plan: PV_WAY_CONTINUE uses it
};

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

#endif
