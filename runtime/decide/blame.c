#include "runtime/decide/blame.h"

#include <string.h>

static bool restricts(const pv_program *program, const uint32_t *masks, const int32_t *outcomes,
                      size_t row) {
    size_t words = pv_mask_words(pv_label_count(program));
    const uint32_t *mask = masks + row * words;
    if (!outcomes) return pv_mask_count(mask, words) < pv_label_count(program);
    return outcomes[row] >= 0 && !pv_mask_has(mask, (size_t)outcomes[row]);
}

static pv_status clear(pv_blame *blame, const pv_program *program, size_t rows, pv_error *err) {
    if (!blame->masks) {
        size_t most = pv_decide_tile_rows(program);
        blame->words = pv_mask_words(program->rule_count);
        blame->rules = PV_NEW(&blame->arena, uint32_t, most * blame->words);
        blame->masks =
            PV_NEW(&blame->arena, uint32_t, most * pv_mask_words(pv_label_count(program)));
    }
    if (blame->arena.failed) return pv_fail_memory(err);
    memset(blame->rules, 0, rows * blame->words * sizeof *blame->rules);
    return PV_OK;
}

pv_status pv_blame_for_outcomes(pv_blame *blame, const pv_program *program,
                                const pv_decisions *tile, const int32_t *outcomes, pv_error *err) {
    PV_TRY(clear(blame, program, tile->count, err));
    // Running each rule apart is slow, and most tiles breach nothing.
    size_t first = 0;
    while (first < tile->count && !restricts(program, tile->masks, outcomes, first)) first++;
    for (size_t rule = 0; rule < program->rule_count && first < tile->count; rule++) {
        if (!pv_rule_has(program, rule, PV_STATEMENT_ROW)) continue;
        PV_TRY(pv_masker_run_rule(tile->masker, rule, tile->first, tile->count, blame->masks, err));
        for (size_t row = first; row < tile->count; row++)
            if (!tile->bad[row] && restricts(program, blame->masks, outcomes, row))
                pv_mask_set(pv_blame_row(blame, row), rule);
    }
    return PV_OK;
}

pv_status pv_blame_for_any_label(pv_blame *blame, const pv_program *program,
                                 const pv_decisions *tile, pv_error *err) {
    PV_TRY(pv_blame_for_outcomes(blame, program, tile, NULL, err));
    for (size_t i = 0; i < tile->move_count; i++)
        pv_mask_set(pv_blame_row(blame, tile->moves[i].row - tile->first), tile->moves[i].rule);
    return PV_OK;
}

void pv_blame_free(pv_blame *blame) {
    pv_arena_free(&blame->arena);
    *blame = (pv_blame){0};
}
