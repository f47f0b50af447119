// Models that the rounds cannot reach, but that scaling and shifting a model's scores can.
#include "runtime/train/rounds.h"

enum { MOST_RAISED = 8, BISECTIONS = 14 };

// Measures a model with its scores changed, and keeps it if it meets the limits better.
static pv_status try_rescored(pv_limit_search *search, const void *weights, double scale,
                              const double *offsets, bool *met, pv_error *err) {
    pv_primal *primal = &search->primal;
    const void *last = primal->weights;
    pv_arena arena = {0};
    pv_standing own = {.miss = INFINITY};
    primal->weights = primal->experiment->learner->rescale(
        weights, scale, offsets, primal->options->directions != NULL, &arena);
    pv_status status =
        primal->weights ? pv_search_measure(search, false, &(bool){0}, err) : pv_fail_memory(err);
    if (status == PV_OK) status = pv_search_standing(search, &own, err);
    *met = own.miss == 0;
    bool better = pv_search_is_less_accurate(search, search->best, own) ||
                  (own.objective < search->best.objective &&
                   !pv_search_is_less_accurate(search, own, search->best));
    // A limit that was missed is not worth meeting with a model of no use.
    if (search->best.miss > 0)
        better = own.accuracy - search->blind.accuracy >
                 (search->plain.accuracy - search->blind.accuracy) / 10;
    if (status == PV_OK && *met && better) status = pv_search_add_round(search, err);
    if (status == PV_OK && *met && better) status = pv_search_keep(search, own, err);
    primal->weights = last;
    pv_arena_free(&arena);
    return status;
}

pv_status pv_search_try_thresholds(pv_limit_search *search, pv_error *err) {
    size_t labels = search->study->labels;
    double *offsets = PV_NEW(&search->primal.arena, double, labels);
    uint32_t *untried = PV_NEW(&search->primal.arena, uint32_t, pv_mask_words(labels));
    if (search->primal.arena.failed) return pv_fail_memory(err);
    pv_mask_fill(untried, labels);
    double top = search->prior[pv_choose_label(search->prior, NULL, labels)];
    for (size_t i = 0; i < labels && i < MOST_RAISED; i++) {
        size_t label = (size_t)pv_choose_label(search->prior, untried, labels);
        pv_mask_clear(untried, label);
        bool met;
        memcpy(offsets, search->prior, labels * sizeof *offsets);
        offsets[label] = top + 0.01;
        PV_TRY(try_rescored(search, search->plain_weights, 0, offsets, &met, err));
        if (pv_study_has_attack(search->study)) continue; // Each try would cost a full attack.

        double low = 0, high = INFINITY; // The offset doubles, and then the interval halves.
        memset(offsets, 0, labels * sizeof *offsets);
        for (size_t step = 0; step < BISECTIONS; step++) {
            offsets[label] = isinf(high) ? fmax(2 * low, 0.25) : (low + high) / 2;
            PV_TRY(try_rescored(search, search->plain_weights, 1, offsets, &met, err));
            if (met)
                high = offsets[label];
            else
                low = offsets[label];
        }
    }
    return PV_OK;
}

pv_status pv_search_try_shrinking(pv_limit_search *search, pv_error *err) {
    const pv_study *study = search->study;
    bool helps = false;
    for (size_t i = 0; i < study->check_count; i++)
        helps |= pv_limit_reads(study->program, study->checks[i].statement->limit) & PV_READS_MODEL;
    if (!helps || pv_study_has_attack(study)) return PV_OK;
    double *offsets = PV_NEW(&search->primal.arena, double, study->labels), low = 0, high = 1;
    void *closest;
    if (!offsets) return pv_fail_memory(err);
    PV_TRY(pv_search_best(search, &search->primal.arena, &closest, err));
    for (size_t step = 0; step < BISECTIONS; step++) {
        double scale = (low + high) / 2;
        for (size_t k = 0; k < study->labels; k++) offsets[k] = (1 - scale) * search->prior[k];
        bool met;
        PV_TRY(try_rescored(search, closest, scale, offsets, &met, err));
        if (met)
            low = scale;
        else
            high = scale;
    }
    return PV_OK;
}
