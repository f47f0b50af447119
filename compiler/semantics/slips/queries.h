// Parts of the rules that `check` asks about singly. Lowering merges and drops such parts, so the
// rules are compiled once more, into a program that has only a claim for each query.
#ifndef PV_SLIPS_QUERIES_H
#define PV_SLIPS_QUERIES_H

#include "runtime/rules/program.h"

typedef enum pv_query_kind {
    PV_QUERY_WHOLE,       // a condition, asked only so that its parts are not blamed for it
    PV_QUERY_ALTERNATIVE, // one side of an `or`, with all that must hold beside it
    PV_QUERY_EXEMPTION,   // what follows `unless`, likewise
    PV_QUERY_DENIAL,      // that an `or` is false
    PV_QUERY_MEASURE,     // the claim's first argument is a number that rules hold against figures
} pv_query_kind;

typedef struct pv_rule_query {
    pv_query_kind kind;
    uint32_t parent; // an earlier query that this one implies, or PV_NONE
    // The rest is for a measure, whose claim has its name for a title. Figures are sizes, and not
    // 0.
    double least, most;
    bool percent, positive; // some figure is a percentage; none is negative
} pv_rule_query;

// Starts as {0}. Query i is claim i.
typedef struct pv_queries {
    pv_rule_query *items; // in the program's arena
    size_t count;
} pv_queries;

#endif
