#include "runtime/decide/tile.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/base/text.h"
#include "runtime/objective/loss.h"

pv_status pv_tile_tools_bind(pv_tile_tools *tools, const pv_tile_plan *plan, const pv_table *table,
                             pv_error *err) {
    const pv_decider *decider = plan->decider;
    if (!tools->masker) PV_TRY(pv_masker_new(decider->rules, &tools->masker, err));
    pv_masker_trust_vectors(tools->masker);
    PV_TRY(pv_masker_bind(tools->masker, table->columns, err));
    if (plan->compares_former) {
        PV_TRY(pv_former_bind(&tools->former, decider->former_rules,
                              table->columns + plan->former_fields, err));
    }
    if (!decider->model) return PV_OK;
    if (!tools->scorer) PV_TRY(pv_scorer_new(decider->model, plan->binding, &tools->scorer, err));
    return pv_scorer_bind(tools->scorer, table, err);
}

void pv_tile_tools_free(pv_tile_tools *tools) {
    pv_masker_free(tools->masker);
    pv_scorer_free(tools->scorer);
    pv_former_free(&tools->former);
}

pv_decisions pv_decisions_new(const pv_tile_plan *plan, size_t rows, pv_arena *arena) {
    pv_decisions made = {.binding = plan->binding};
    made.masks = PV_NEW(arena, uint32_t, rows * plan->words);
    made.bad = PV_NEW(arena, uint8_t, rows);
    if (!pv_decider_has_scores(plan->decider)) return made;
    made.labels = PV_NEW(arena, int32_t, rows);
    made.unrepaired = plan->repairs ? PV_NEW(arena, int32_t, rows) : made.labels;
    if (plan->wants & PV_WANT_PREFERRED) made.preferred = PV_NEW(arena, int32_t, rows);
    if (plan->wants & PV_WANT_SCORES) made.scores = PV_NEW(arena, double, rows * plan->labels);
    return made;
}

pv_decisions pv_decisions_slice(const pv_tile_plan *plan, const pv_decisions *all, size_t first,
                                size_t count) {
    pv_decisions slice = *all;
    slice.first = first;
    slice.count = count;
    slice.masks += first * plan->words;
    slice.bad += first;
    if (slice.labels) slice.labels += first;
    if (slice.unrepaired) slice.unrepaired += first;
    if (slice.preferred) slice.preferred += first;
    if (slice.scores) slice.scores += first * plan->labels;
    return slice;
}

static uint64_t row_number(const pv_decisions *tile, size_t row) {
    return tile->table->first_row + tile->first + row + 1;
}

static void mark_bad(const pv_tile_plan *plan, pv_decisions *tile, size_t row) {
    tile->bad[row] = 1;
    memset(tile->masks + row * plan->words, 0, plan->words * sizeof *tile->masks);
}

static pv_status make_masks(const pv_tile_plan *plan, pv_decisions *tile, pv_error *err) {
    pv_masker_run(tile->masker, tile->first, tile->count, tile->masks, tile->bad);
    // The reader has already stopped at any cell that it could not read.
    const uint8_t *stopped = plan->skip_bad_rows ? NULL : memchr(tile->bad, 1, tile->count);
    if (stopped) {
        return pv_fail(err, PV_ERROR_DATA,
                       "%s: row %" PRIu64 ": the rules could not be judged, because a pattern "
                       "reached its work limit or a text is too long; --bad-rows skip goes on "
                       "without such rows",
                       plan->data_name, row_number(tile, (size_t)(stopped - tile->bad)));
    }
    for (size_t row = 0; row < tile->count && tile->table->bad_count; row++)
        if (tile->table->bad[tile->first + row]) mark_bad(plan, tile, row);
    return PV_OK;
}

// On the scale that is summed and maximised. NaN for a probability that is none.
static double comparable(double score, pv_score_kind kind) {
    if (kind == PV_SCORES_PROBABILITIES) return score > 1 + 1e-6 ? NAN : log(score);
    return kind == PV_SCORES_COSTS ? -score : score;
}

static pv_status take_scores(const pv_tile_plan *plan, pv_decisions *tile, pv_error *err) {
    const pv_scores *given = &plan->scores;
    size_t start = row_number(tile, 0) - 1;
    if (start + tile->count > given->rows) {
        return pv_fail(err, PV_ERROR_DATA, "%s has %s of scores, and %s has more", given->name,
                       pv_show_counted(given->rows, "row").text, plan->data_name);
    }
    for (size_t row = 0; row < tile->count; row++) {
        const double *from = given->values + (start + row) * plan->labels;
        double *scores = tile->scores + row * plan->labels;
        for (size_t label = 0; label < plan->labels; label++) {
            scores[label] = comparable(from[label], given->kind);
            if (!isnan(scores[label]) || tile->bad[row]) continue;
            if (plan->decider->fixed &&
                pv_outcome_at(plan->program, &tile->table->columns[plan->fixed_field],
                              tile->first + row) != PV_NOT_RECORDED) {
                scores[label] = 0; // A fixed row needs no scores.
                continue;
            }
            mark_bad(plan, tile, row);
            if (plan->skip_bad_rows) continue;
            return pv_fail(
                err, PV_ERROR_DATA, "%s: row %zu: the score of `%s` is %s", given->name,
                start + row + 1, pv_show_text(plan->program->label.values[label]).text,
                isnan(from[label])
                    ? "missing or not a number (NaN)"
                    : "not a probability between 0 and 1; --scores-are says what else they may be");
        }
    }
    return PV_OK;
}

static pv_status choose(const pv_tile_plan *plan, pv_tile_tools *tools, pv_decisions *tile,
                        pv_error *err) {
    if (!tile->scores) {
        pv_scorer_choose(tools->scorer, tile->first, tile->count, tile->masks, tile->labels);
        return PV_OK;
    }
    if (tools->scorer) {
        pv_scorer_score(tools->scorer, tile->first, tile->count,
                        tile->preferred ? NULL : tile->masks, tile->scores);
    } else {
        PV_TRY(take_scores(plan, tile, err));
    }
    for (size_t row = 0; row < tile->count; row++) {
        const double *scores = tile->scores + row * plan->labels;
        tile->labels[row] = pv_choose_label(scores, tile->masks + row * plan->words, plan->labels);
        if (tile->preferred)
            tile->preferred[row] =
                tile->bad[row] ? PV_BAD_ROW : pv_choose_label(scores, NULL, plan->labels);
    }
    return PV_OK;
}

static void keep_fixed_rows(const pv_tile_plan *plan, pv_decisions *tile) {
    const pv_column *column = &tile->table->columns[plan->fixed_field];
    for (size_t row = 0; row < tile->count; row++) {
        int32_t fixed = pv_outcome_at(plan->program, column, tile->first + row);
        if (fixed == PV_NOT_RECORDED) continue;
        bool allowed = fixed < 0 || pv_mask_has(tile->masks + row * plan->words, (size_t)fixed);
        tile->labels[row] = allowed || plan->repairs ? fixed : PV_INFEASIBLE;
    }
}

pv_status pv_tile_decide(const pv_tile_plan *plan, pv_tile_tools *tools, pv_decisions *tile,
                         pv_error *err) {
    tile->masker = tools->masker;
    PV_TRY(make_masks(plan, tile, err));
    if (plan->compares_former)
        PV_TRY(pv_former_compare(&tools->former, plan->decider, tile, plan->data_name, err));
    if (!tile->labels) return PV_OK;
    PV_TRY(choose(plan, tools, tile, err));
    if (plan->decider->fixed) keep_fixed_rows(plan, tile);
    if (!memchr(tile->bad, 1, tile->count)) return PV_OK;
    for (size_t row = 0; row < tile->count; row++)
        if (tile->bad[row]) tile->labels[row] = PV_BAD_ROW;
    return PV_OK;
}

static void count_unlabelled(const pv_tile_plan *plan, const pv_decisions *tile, size_t row,
                             int32_t outcome, pv_decide_report *report) {
    if (outcome == PV_BAD_ROW) {
        report->bad++;
    } else if (outcome == PV_NO_LABEL && plan->program->fallback.data) {
        report->fallback++;
    } else {
        report->none += outcome == PV_NO_LABEL;
        report->infeasible += outcome != PV_NO_LABEL;
        if (!report->first_unmet) report->first_unmet = row_number(tile, row);
    }
}

pv_status pv_tile_count(const pv_tile_plan *plan, const pv_decisions *tile,
                        pv_decide_report *report, pv_error *err) {
    report->rows += tile->count;
    for (size_t row = 0; row < tile->count; row++) {
        const uint32_t *mask = tile->masks + row * plan->words;
        int32_t label = tile->labels     ? tile->labels[row]
                        : tile->bad[row] ? PV_BAD_ROW
                                         : pv_mask_next(mask, plan->words, 0);
        if (label < 0) {
            count_unlabelled(plan, tile, row, label, report);
        } else if ((size_t)label >= plan->labels || !pv_mask_has(mask, (size_t)label)) {
            return pv_fail(err, PV_ERROR_INTERNAL,
                           "%s: row %" PRIu64 ": a forbidden label was chosen, so it was withheld; "
                           "this is a fault in Proviso",
                           plan->data_name, row_number(tile, row));
        } else if (tile->scores) {
            report->total_score += tile->scores[row * plan->labels + (size_t)label];
            report->repaired += label != tile->unrepaired[row];
        }
    }
    return PV_OK;
}
