// Which texts the statements hold against which: an input, a written text or a table's column.
#ifndef PV_RULES_MATCHES_H
#define PV_RULES_MATCHES_H

#include "runtime/rules/program.h"

typedef enum pv_origin_kind {
    PV_FROM_INPUT,   // its text, or each of its items
    PV_FROM_FIELD,   // likewise, in each row of a lookup
    PV_FROM_STRING,  // in the form in which it is compared
    PV_FROM_PATTERN, // only for PV_OP_MATCHES
} pv_origin_kind;

typedef struct pv_origin {
    pv_origin_kind kind;
    uint32_t index; // of the input, lookup, string or pattern
    uint32_t field;
} pv_origin;

typedef struct pv_match {
    // Every kind of equality is PV_OP_TEXT_EQUAL, and then `subject` is of the earlier kind.
    pv_op op;
    pv_origin subject, other;
    uint32_t statement; // the first that makes it
} pv_match;

// Starts as {0}. `arena.failed` says whether memory ran out.
typedef struct pv_matches_found {
    pv_arena arena;
    pv_match *items; // none twice, in the order of their subjects
    size_t count;
    // If texts are read through `alias`: field 0 has the spellings, and field 1 what they mean.
    const pv_lookup *aliases;
} pv_matches_found;

// Tests and features are no statements, so they make none.
void pv_find_matches(const pv_program *program, pv_matches_found *found);

// The end of the run of matches that have the subject of `first`.
const pv_match *pv_matches_after_subject(const pv_matches_found *found, const pv_match *first);

// Goes through the texts that an origin can give. An input has only its declared values.
typedef struct pv_origin_texts {
    const pv_program *program;
    pv_origin origin;
    size_t row; // counted from 1, once there is a text
    pv_text rest;
} pv_origin_texts;

bool pv_origin_next(pv_origin_texts *texts, pv_text *text);

#endif
