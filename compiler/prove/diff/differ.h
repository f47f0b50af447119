// What the parts of `diff` share. Side 0 is the old rules and side 1 the new.
#ifndef PV_PROVE_DIFF_DIFFER_H
#define PV_PROVE_DIFF_DIFFER_H

#include "compiler/prove/prover.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"

enum { PV_DIFF_FIRST_ROWS = 10 };

// What changes on the rows of some data.
typedef struct pv_diff_counts {
    uint64_t rows, bad, changed;
    uint64_t first[PV_DIFF_FIRST_ROWS]; // changed rows, from 1
    uint64_t *only[2];                  // by side and its label: rows where only it allows that
} pv_diff_counts;

typedef struct pv_differ {
    pv_prover prover;
    const pv_rules *rules[2];
    const pv_program *programs[2];
    const int32_t *partners[2]; // by side and its label: the other side's, or -1
    pv_diff_counts *counts;     // NULL without data
    json_t *changes;            // NULL once memory has run out
    bool differ;
} pv_differ;

// Appends a change and returns it, borrowed, or NULL.
json_t *pv_differ_say(pv_differ *differ, const char *kind, const char *format, ...) PV_PRINTF(3, 4);

// screen.c. Each part of `open` asks for a label that only one side allows. This drops some that no
// row can meet, and puts first those on which a changed row of a table bears.
void pv_diff_screen(pv_differ *differ, pv_goal *open);
// Whether the labels are too many, and the rules for each too long, to ask about all at once.
bool pv_diff_is_long_by_label(const pv_differ *differ);

// Everything but what the row rules allow: labels, fallback, inputs, `hide`, batch and statistical
// rules.
void pv_diff_declarations(pv_differ *differ);
// `equivalent` says whether the row rules were proved so.
void pv_diff_remarks(pv_differ *differ, bool equivalent);
pv_status pv_diff_count(const pv_differ *differ, pv_source *source, const pv_job *job,
                        pv_error *err);

#endif
