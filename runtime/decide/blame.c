#include "runtime/decide/blame.h"

#include <string.h>

#include "runtime/decide/tile.h"

typedef struct blaming {
    pv_blame *blame;
    const pv_program *program;
    const pv_decisions *tile;
    const int32_t *outcomes; // NULL for any label
    bool avoids;
} blaming;

static bool restricts(const blaming *self, const uint32_t *mask, size_t row) {
    size_t labels = pv_label_count(self->program), words = pv_mask_words(labels);
    if (self->outcomes)
        return self->outcomes[row] >= 0 && !pv_mask_has(mask, (size_t)self->outcomes[row]);
    if (!self->avoids) return pv_mask_count(mask, words) < labels;
    for (size_t word = 0; word < words; word++)
        if (self->tile->masks[row * words + word] & ~mask[word]) return true;
    return false;
}

static void blame_part(void *context, const pv_part_masks *found) {
    const blaming *self = context;
    size_t words = pv_mask_words(pv_label_count(self->program));
    size_t rule = self->avoids ? self->program->statements[found->part].rule : found->part;
    for (uint64_t rows = found->rows; rows; rows &= rows - 1) {
        size_t own = (size_t)__builtin_ctzll(rows), row = found->first - self->tile->first + own;
        if (!self->tile->bad[row] && restricts(self, found->masks + own * words, row))
            pv_mask_set(pv_blame_row(self->blame, row), rule);
    }
}

static pv_status clear(const blaming *self, pv_error *err) {
    pv_blame *blame = self->blame;
    if (blame->capacity < self->tile->count) {
        blame->capacity = self->tile->count;
        blame->words = pv_mask_words(self->program->rule_count);
        pv_arena_free(&blame->arena);
        blame->rules = PV_NEW(&blame->arena, uint32_t, blame->capacity * blame->words);
    }
    if (!blame->rules) return pv_fail_memory(err);
    memset(blame->rules, 0, self->tile->count * blame->words * sizeof *blame->rules);
    return PV_OK;
}

static pv_status add_avoids(blaming self, pv_error *err) {
    const pv_decisions *tile = self.tile;
    self.avoids = true;
    if (!tile->tools->avoider) return PV_OK;
    return pv_masker_run_apart(pv_avoider_masker(tile->tools->avoider), tile->first, tile->count,
                               blame_part, &self, err);
}

pv_status pv_blame_for_outcomes(pv_blame *blame, const pv_program *program,
                                const pv_decisions *tile, const int32_t *outcomes, pv_error *err) {
    blaming self = {blame, program, tile, outcomes, .avoids = false};
    size_t words = pv_mask_words(pv_label_count(program)), first = 0;
    PV_TRY(clear(&self, err));
    // Most tiles breach nothing.
    while (first < tile->count && !restricts(&self, tile->masks + first * words, first)) first++;
    if (first == tile->count) return PV_OK;
    return pv_masker_run_apart(tile->tools->masker, tile->first + first, tile->count - first,
                               blame_part, &self, err);
}

pv_status pv_blame_for_avoids(pv_blame *blame, const pv_program *program, const pv_decisions *tile,
                              const int32_t *outcomes, pv_error *err) {
    blaming self = {blame, program, tile, outcomes, .avoids = true};
    PV_TRY(clear(&self, err));
    return add_avoids(self, err);
}

pv_status pv_blame_for_any_label(pv_blame *blame, const pv_program *program,
                                 const pv_decisions *tile, pv_error *err) {
    PV_TRY(pv_blame_for_outcomes(blame, program, tile, NULL, err));
    for (size_t i = 0; i < tile->move_count; i++)
        pv_mask_set(pv_blame_row(blame, tile->moves[i].row - tile->first), tile->moves[i].rule);
    return add_avoids((blaming){blame, program, tile, .outcomes = NULL}, err);
}

void pv_blame_free(pv_blame *blame) {
    pv_arena_free(&blame->arena);
    *blame = (pv_blame){0};
}
