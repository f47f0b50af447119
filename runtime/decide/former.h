// A model knows only the rules that it was trained under. When newer rules stand in for them, these
// find what it never learnt: labels that were forbidden, and statistical rules that were not there.
#ifndef PV_DECIDE_FORMER_H
#define PV_DECIDE_FORMER_H

#include "runtime/decide/decide.h"

// The former row rules, made to judge any row: the newer ones say which rows are bad. Inputs that
// they do not read are ignored. The caller frees `*out`.
pv_status pv_former_rules_new(const pv_program *trained, pv_rules **out, pv_error *err);

typedef struct pv_untrained {
    bool
        moves_outputs; // The row or batch rules differ, so what training measured no longer counts.
    const pv_rule
        *rule; // the first with an `expect` that training does not show to be met, or NULL
} pv_untrained;

pv_status pv_former_find_untrained(const pv_program *trained, const pv_program *newer,
                                   pv_untrained *out, pv_error *err);

// Whether two expressions say the same, with the same params and tables.
pv_status pv_former_compare_nodes(const pv_program *trained, pv_node_id before,
                                  const pv_program *newer, pv_node_id after, bool *same,
                                  pv_error *err);

// Whether the decider's rules could allow what its model was trained never to consider.
bool pv_former_may_loosen(const pv_decider *decider);
// Adds a field for each input of the former rules.
void pv_former_add_fields(const pv_rules *former, pv_fields *fields);
// The first input of the former rules that the data lacks, or NULL. Check the arena.
const pv_input *pv_former_find_absent(const pv_rules *former, const pv_source *source,
                                      pv_arena *arena);
pv_status pv_former_fail_absent(const pv_input *absent, const char *data_name, pv_error *err);

// One worker's. Starts as {0}.
typedef struct pv_former {
    pv_masker *masker;
    pv_arena arena;
    uint32_t *masks, *full;
    uint8_t *bad;
    uint64_t loosened, first_loosened; // rows that allow more, and the first, from 1
} pv_former;

// `columns` are those fields'.
pv_status pv_former_bind(pv_former *former, const pv_rules *rules, const pv_column *columns,
                         pv_error *err);
// Fails at the first row that allows more than it did, or with `allow_looser` counts such rows.
pv_status pv_former_compare(pv_former *former, const pv_decider *decider, const pv_decisions *tile,
                            const char *data_name, pv_error *err);
void pv_former_free(pv_former *former);

#endif
