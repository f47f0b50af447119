// Rules ready to run, from a shared object or on the interpreter, and masks from them.
#ifndef PV_RULES_RULES_H
#define PV_RULES_RULES_H

#include <proviso/proviso.h>

#include "runtime/base/job.h"
#include "runtime/base/mask.h"
#include "runtime/rules/program.h"

// Takes the program, also on failure.
pv_status pv_rules_interpret(pv_program *program, pv_rules **out, pv_error *err);
// Reads the program out of a shared object without running any of it.
pv_status pv_rules_inspect(const char *path, pv_program **out, pv_error *err);

// Fails if one of the rules' tests is refuted. All that gives masks or labels, or stores the rules
// for that, calls it first. Once they pass, it costs nothing.
pv_status pv_rules_vouch(const pv_rules *rules, const pv_job *job, pv_error *err);

const pv_program *pv_rules_program(const pv_rules *rules);
// "interpreter", or the vector code that the shared object chose, such as "avx2".
const char *pv_rules_engine(const pv_rules *rules);

// One thread's scratch space for making masks. It borrows the rules.
typedef struct pv_masker pv_masker;

pv_status pv_masker_new(const pv_rules *rules, pv_masker **out, pv_error *err);
// For a caller whose own marks say which rows have a bad vector, as a table's do.
void pv_masker_trust_vectors(pv_masker *masker);
// Takes a column for each input, in declared order, and borrows them until the next bind. Numbers,
// codes and validity bits may change in place between runs, but text may not. Binding allocates
// only for longer or more text than before. Columns of training-only inputs are not looked at.
pv_status pv_masker_bind(pv_masker *masker, const pv_column *columns, pv_error *err);
// Fills a mask and a `bad` byte for each of `count` rows from `first`. A bad row's mask is empty.
// Allocates nothing.
void pv_masker_run(pv_masker *masker, size_t first, size_t count, uint32_t *masks, uint8_t *bad);
// The same under one rule's row statements alone, to say who forbade what. The masks of bad rows
// mean nothing.
pv_status pv_masker_run_rule(pv_masker *masker, size_t rule, size_t first, size_t count,
                             uint32_t *masks, pv_error *err);

// What one rule forbids on up to 64 rows from `first`.
typedef struct pv_part_masks {
    size_t part, first;
    const uint32_t *masks;
    uint64_t rows;     // a bit for each row on which it may forbid anything
    uint64_t unjudged; // and for each on which it gave up, as at a pattern's work limit
} pv_part_masks;

typedef void pv_part_visitor(void *context, const pv_part_masks *found);

// As pv_masker_run_rule for every rule, at about the cost of one run of them all. Only its first
// call allocates.
pv_status pv_masker_run_apart(pv_masker *masker, size_t first, size_t count, pv_part_visitor *visit,
                              void *context, pv_error *err);
// A masker that takes each `avoid` for `forbid`, and knows no other rule. Its parts are the
// program's statements, not its rules.
pv_status pv_masker_new_for_avoids(const pv_rules *rules, pv_masker **out, pv_error *err);
void pv_masker_free(pv_masker *masker);

#endif
