// Which rules acted on each row of a tile.
#ifndef PV_DECIDE_BLAME_H
#define PV_DECIDE_BLAME_H

#include "runtime/decide/decide.h"

// One worker's. Starts as {0}. After any call, each row has a bit for each rule, laid out as a
// mask is. Bad rows have none.
typedef struct pv_blame {
    pv_arena arena;
    uint32_t *rules;
    size_t words, capacity;
} pv_blame;

// The rules that forbade any label, avoided an allowed one, or moved the row.
pv_status pv_blame_for_any_label(pv_blame *blame, const pv_program *program,
                                 const pv_decisions *tile, pv_error *err);
// The row rules that forbid the given outcome of each row.
pv_status pv_blame_for_outcomes(pv_blame *blame, const pv_program *program,
                                const pv_decisions *tile, const int32_t *outcomes, pv_error *err);
// Those with an `avoid` that it goes against.
pv_status pv_blame_for_avoids(pv_blame *blame, const pv_program *program, const pv_decisions *tile,
                              const int32_t *outcomes, pv_error *err);
void pv_blame_free(pv_blame *blame);

static inline uint32_t *pv_blame_row(const pv_blame *blame, size_t row) {
    return blame->rules + row * blame->words;
}

#endif
