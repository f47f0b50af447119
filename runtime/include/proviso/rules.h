// What a shared object of compiled rules exports. A host needs only this header and dlopen:
//
//   const pv_descriptor *rules = ((pv_descriptor_fn *)dlsym(library, PV_DESCRIPTOR_SYMBOL))();
//
// This is a stored format. Within a version, members are only ever added at the end of
// pv_descriptor, whose `size` says which are there.
#ifndef PROVISO_RULES_H
#define PROVISO_RULES_H

#include "column.h"
#include "status.h"

#define PV_DESCRIPTOR_SYMBOL "proviso_rules"
#define PV_DESCRIPTOR_VERSION 1

// The kinds of statement in a rule. Masks cover only the first.
// Masks alone would miss the last three, so each of them always comes with PV_RULE_BATCH.
enum {
    PV_RULE_ROW = 1,
    PV_RULE_BATCH = 2,
    PV_RULE_STATISTICAL = 4,
    PV_RULE_ORDER = 8,
    PV_RULE_AVOID = 16,
    PV_RULE_COST = 32,
};

typedef struct pv_rule_summary {
    const char *name;
    pv_text reason; // empty when it gives none
    uint32_t kinds; // PV_RULE_ROW and the like
    uint32_t line;
} pv_rule_summary;

// One thread's working memory. Any number may be in use at once.
typedef struct pv_scratch pv_scratch;

// It and all that it points to are constant, and last until the library is closed.
typedef struct pv_descriptor {
    uint32_t version;        // refuse one that you do not know
    uint32_t size;           // of this struct, in bytes
    const char *fingerprint; // SHA-256 of the program with its source and tables, in hexadecimal
    const char *vector_code; // chosen for this CPU: "avx512", "avx2", "neon", "portable"
    pv_text source;          // the rule file, without its comments

    const char *label_column;
    const pv_text *labels;
    size_t label_count;
    size_t mask_words; // (label_count + 31) / 32
    pv_text fallback;  // `data` is NULL when there is none
    const pv_input *inputs;
    size_t input_count;
    const pv_rule_summary *rules;
    size_t rule_count;

    // The whole program, with its batch and statistical rules, as libproviso reads it.
    const void *program;
    size_t program_size;

    // Wherever there is an `err`, it may be NULL. On failure `*out` is NULL.
    pv_status (*scratch_new)(pv_scratch **out, pv_error *err);
    void (*scratch_free)(pv_scratch *scratch);

    // Takes a column for each input, in declared order, and borrows them until the next bind.
    // Numbers, codes and validity bits may change in place between masks, but text may not. It
    // allocates only for longer or more text than it has met before.
    pv_status (*bind)(pv_scratch *scratch, const pv_column *columns, size_t column_count,
                      pv_error *err);

    // Fills `words` words of `masks` and a byte of `bad` for each of `count` rows from `first`.
    // Label k is allowed when bit k % 32 of word k / 32 is set. A bad row has a 1 and an empty
    // mask, and must not be given the fallback. Refuses a `words` that is not `mask_words`, and
    // rows that the columns lack. Allocates nothing.
    pv_status (*mask)(pv_scratch *scratch, size_t first, size_t count, uint32_t *masks,
                      size_t words, uint8_t *bad, pv_error *err);

    // For a host that has already checked every vector and image against its range, and keeps its
    // own mark on the rows that fail: later masks do not read them all again.
    void (*trust_vectors)(pv_scratch *scratch);
} pv_descriptor;

typedef const pv_descriptor *pv_descriptor_fn(void);

#endif
