// A tile from rows to labels: masks, avoids, scores, costs, any correction, and the choice.
#include "runtime/decide/tile.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/decide/precedent.h"
#include "runtime/objective/loss.h"
#include "runtime/rules/near_miss.h"

void pv_decide_probabilities(const pv_program *program, const pv_decisions *tile, size_t row,
                             double *out) {
    size_t count = pv_truth_count(program);
    if (tile->bad[row])
        memset(out, 0, count * sizeof *out);
    else if (tile->probabilities)
        memcpy(out, tile->probabilities + row * count, count * sizeof *out);
    else
        pv_choose_probabilities(tile->scores + row * count,
                                tile->masks + row * pv_mask_words(count), count, out);
}

int32_t pv_tile_fixed(const pv_decisions *tile, size_t row) {
    const pv_tile_plan *plan = tile->tools->plan;
    if (!plan->decider->fixed) return PV_NOT_RECORDED;
    return pv_outcome_at(plan->program, &tile->table->columns[plan->fixed_field],
                         tile->first + row);
}

static uint64_t row_number(const pv_decisions *tile, size_t row) {
    return tile->table->first_row + tile->first + row + 1;
}

static void mark_bad(const pv_tile_plan *plan, pv_decisions *tile, size_t row) {
    tile->bad[row] = 1;
    memset(tile->masks + row * plan->words, 0, plan->words * sizeof *tile->masks);
}

// Whether a bad row's cause is wanted: it ends the call, or it is the first to be skipped.
static bool comes_first(const pv_decisions *tile, size_t row) {
    return !tile->tools->first_skipped || row_number(tile, row) < tile->tools->first_skipped;
}

// For a row that could be read, and is bad for what `err` says.
static pv_status skip_or_stop(pv_tile_tools *tools, pv_decisions *tile, size_t row, pv_error *err) {
    if (!tools->plan->skip_bad_rows || err->status != PV_ERROR_DATA) return err->status;
    if (comes_first(tile, row)) {
        tools->first_skipped = row_number(tile, row);
        tools->why_skipped = *err;
    }
    mark_bad(tools->plan, tile, row);
    return PV_OK;
}

// The same where `err` has only the cause, which is in `file`. A fixed row needs no scores.
static pv_status lack_scores(pv_tile_tools *tools, pv_decisions *tile, size_t row, const char *file,
                             pv_error *err) {
    if (tile->preferred) tile->preferred[row] = PV_OPEN;
    if (tile->bad[row] || pv_tile_fixed(tile, row) != PV_NOT_RECORDED) return PV_OK;
    pv_error cause = *err;
    if (file)
        pv_error_set(err, cause.status,
                     "%s: row %" PRIu64 ": %s; --bad-rows skip goes on without such rows", file,
                     row_number(tile, row), cause.message);
    return skip_or_stop(tools, tile, row, err);
}

// A worker's tiles share one array of masks, so from lists only the bits that differ are written.
static pv_status find_allowed(pv_tile_tools *tools, pv_decisions *tile, pv_error *err) {
    const pv_tile_plan *plan = tools->plan;
    const pv_label_lists *earlier = tile->lists;
    for (size_t row = 0; earlier && row < tools->listed_rows; row++)
        for (size_t at = earlier->starts[row]; at < earlier->starts[row + 1]; at++)
            pv_mask_clear(tile->masks + row * plan->words, earlier->labels[at]);
    if (tools->lister)
        PV_TRY(
            pv_lister_run(tools->lister, tile->first, tile->count, tile->bad, &tile->lists, err));
    if (!tile->lists) {
        pv_masker_run(tools->masker, tile->first, tile->count, tile->masks, tile->bad);
        return PV_OK;
    }
    if (!earlier) memset(tile->masks, 0, plan->tile_rows * plan->words * sizeof *tile->masks);
    tools->listed_rows = tile->count;
    for (size_t row = 0; row < tile->count; row++)
        for (size_t at = tile->lists->starts[row]; at < tile->lists->starts[row + 1]; at++)
            pv_mask_set(tile->masks + row * plan->words, tile->lists->labels[at]);
    return PV_OK;
}

static pv_status make_masks(pv_tile_tools *tools, pv_decisions *tile, pv_error *err) {
    const pv_tile_plan *plan = tools->plan;
    PV_TRY(find_allowed(tools, tile, err));
    if (tile->avoided)
        PV_TRY(pv_avoider_count(tools->avoider, tile->first, tile->count, tile->masks,
                                tile->avoided, tile->bad, err));
    if (!tile->table->bad_count && !memchr(tile->bad, 1, tile->count)) return PV_OK;
    for (size_t row = 0; row < tile->count; row++) {
        if (tile->bad[row] && !tile->table->bad[tile->first + row] && comes_first(tile, row)) {
            pv_masker_fail_row(tools->masker, tile->first + row, plan->data_name,
                               row_number(tile, row), err);
            PV_TRY(skip_or_stop(tools, tile, row, err));
        }
        if (tile->bad[row] || tile->table->bad[tile->first + row]) mark_bad(plan, tile, row);
    }
    return PV_OK;
}

// Fills a score for each of the truth's values.
static pv_status take_scores(pv_tile_tools *tools, pv_decisions *tile, double *out, pv_error *err) {
    const pv_tile_plan *plan = tools->plan;
    const pv_scores *given = &plan->scores;
    size_t start = row_number(tile, 0) - 1, width = plan->truths;
    if (start + tile->count > given->rows) {
        return pv_fail(err, PV_ERROR_DATA, "%s has %s of scores, and %s has more", given->name,
                       pv_show_counted(given->rows, "row").text, plan->data_name);
    }
    for (size_t row = 0; row < tile->count; row++) {
        double *scores = out + row * width;
        if (pv_scores_row(given, plan->program, start + row, scores, err) == PV_OK) continue;
        memset(scores, 0, width * sizeof *scores);
        PV_TRY(lack_scores(tools, tile, row, given->name, err));
    }
    return PV_OK;
}

// From the truth's scores, which lie where its probabilities go, to the labels'.
static pv_status weigh_costs(pv_tile_tools *tools, pv_decisions *tile, pv_error *err) {
    const pv_tile_plan *plan = tools->plan;
    for (size_t row = 0; row < tile->count; row++) {
        double *probabilities = tile->probabilities + row * plan->truths;
        double *costs = tile->costs + row * plan->labels,
               *scores = tile->scores + row * plan->labels;
        pv_choose_probabilities(probabilities, NULL, plan->truths, probabilities);
        if (!tile->bad[row] && pv_stakes_weigh(tools->stakes, tile->first + row, probabilities,
                                               costs, scores, err) == PV_OK)
            continue;
        memset(costs, 0, plan->labels * sizeof *costs);
        memset(scores, 0, plan->labels * sizeof *scores);
        PV_TRY(lack_scores(tools, tile, row, plan->data_name, err));
    }
    return PV_OK;
}

static pv_status make_scores(pv_tile_tools *tools, pv_decisions *tile, pv_error *err) {
    const pv_tile_plan *plan = tools->plan;
    pv_scorer *scorer = tools->scorer;
    bool corrects = scorer && pv_model_has_correction(plan->decider->model);
    bool masked = !plan->has_costs && !corrects && !tile->preferred;
    double *own = plan->has_costs ? tile->probabilities : tile->scores;
    if (plan->scores.values)
        PV_TRY(take_scores(tools, tile, own, err));
    else
        pv_scorer_score(scorer, tile->first, tile->count, masked ? tile->masks : NULL, own);
    if (plan->has_costs) PV_TRY(weigh_costs(tools, tile, err));
    if (corrects)
        pv_scorer_correct(scorer, tile->first, tile->count, tile->probabilities, tile->scores);
    return PV_OK;
}

// The masks of the labels that scores choose among.
static const uint32_t *find_choices(const pv_tile_plan *plan, const pv_decisions *tile) {
    if (!tile->avoided) return tile->masks;
    uint32_t *choices = tile->tools->choices;
    memcpy(choices, tile->masks, tile->count * plan->words * sizeof *choices);
    for (size_t row = 0; row < tile->count; row++)
        pv_mask_keep_least(choices + row * plan->words, plan->words,
                           tile->avoided + row * plan->labels);
    return choices;
}

static int32_t only_label(const uint32_t *mask, size_t words) {
    return pv_mask_count(mask, words) > 1 ? PV_OPEN : pv_mask_next(mask, words, 0);
}

// Does what `choose` would without a look at any forbidden label, and says whether it could.
static bool choose_from_lists(pv_tile_tools *tools, pv_decisions *tile) {
    const pv_tile_plan *plan = tools->plan;
    const pv_label_lists *lists = tile->lists;
    if (!lists || !tools->scorer || tile->preferred || tile->costs || tile->avoided ||
        pv_model_has_correction(plan->decider->model) || plan->scores.values ||
        !PV_RESERVE(tools->listed_scores, tools->listed_capacity, lists->starts[tile->count] + 1) ||
        !pv_scorer_score_listed(tools->scorer, tile->first, tile->count, lists,
                                tools->listed_scores))
        return false;
    for (size_t row = 0; row < tile->count; row++) {
        const uint32_t *labels = pv_listed_labels(lists, row);
        const double *scores = tools->listed_scores + lists->starts[row];
        size_t count = pv_listed_count(lists, row);
        tile->labels[row] =
            count ? (int32_t)labels[pv_choose_label(scores, NULL, count)] : PV_NO_LABEL;
        for (size_t i = 0; tile->scores && i < count; i++)
            tile->scores[row * plan->labels + labels[i]] = scores[i];
    }
    return true;
}

static pv_status choose(pv_tile_tools *tools, pv_decisions *tile, pv_error *err) {
    const pv_tile_plan *plan = tools->plan;
    if (tile->preferred) memset(tile->preferred, 0, tile->count * sizeof *tile->preferred);
    if (tile->scores) PV_TRY(make_scores(tools, tile, err));
    const uint32_t *choices = find_choices(plan, tile);
    if (!tile->scores && tools->scorer) {
        pv_scorer_choose(tools->scorer, tile->first, tile->count, choices, tile->labels);
        return PV_OK;
    }
    for (size_t row = 0; row < tile->count; row++) {
        const uint32_t *mask = choices + row * plan->words;
        const double *scores = tile->scores ? tile->scores + row * plan->labels : NULL;
        tile->labels[row] =
            scores ? pv_choose_label(scores, mask, plan->labels) : only_label(mask, plan->words);
        if (tile->preferred && tile->bad[row])
            tile->preferred[row] = PV_BAD_ROW;
        else if (tile->preferred && tile->preferred[row] != PV_OPEN)
            tile->preferred[row] = pv_choose_label(scores, NULL, plan->labels);
    }
    return PV_OK;
}

static void keep_fixed_rows(const pv_tile_plan *plan, pv_decisions *tile) {
    for (size_t row = 0; row < tile->count; row++) {
        int32_t fixed = pv_tile_fixed(tile, row);
        if (fixed == PV_NOT_RECORDED) continue;
        bool allowed = fixed < 0 || pv_mask_has(tile->masks + row * plan->words, (size_t)fixed);
        tile->labels[row] = allowed || plan->repairs ? fixed : PV_INFEASIBLE;
    }
}

pv_status pv_tile_decide(pv_tile_tools *tools, pv_decisions *tile, pv_error *err) {
    const pv_tile_plan *plan = tools->plan;
    tile->tools = tools;
    PV_TRY(make_masks(tools, tile, err));
    if (plan->compares_former)
        PV_TRY(pv_former_compare(&tools->former, plan->decider, tile, plan->data_name, err));
    if (!tile->labels) return PV_OK;
    if (!choose_from_lists(tools, tile)) PV_TRY(choose(tools, tile, err));
    if (plan->decider->fixed) keep_fixed_rows(plan, tile);
    if (!memchr(tile->bad, 1, tile->count)) return PV_OK;
    for (size_t row = 0; row < tile->count; row++)
        if (tile->bad[row]) tile->labels[row] = PV_BAD_ROW;
    return PV_OK;
}

int32_t pv_tile_outcome(const pv_decisions *tile, size_t row) {
    size_t words = tile->tools->plan->words;
    if (tile->labels) return tile->labels[row];
    if (tile->bad[row]) return PV_BAD_ROW;
    if (!tile->lists) return pv_mask_next(tile->masks + row * words, words, 0);
    return pv_listed_count(tile->lists, row) ? (int32_t)*pv_listed_labels(tile->lists, row)
                                             : PV_NO_LABEL;
}

static void count_unlabelled(const pv_tile_plan *plan, const pv_decisions *tile, size_t row,
                             int32_t outcome, pv_decide_report *report) {
    if (outcome == PV_BAD_ROW) {
        report->bad++;
    } else if (outcome == PV_NO_LABEL && plan->program->fallback.data) {
        report->fallback++;
    } else {
        report->none += outcome == PV_NO_LABEL;
        report->open += outcome == PV_OPEN;
        report->infeasible += outcome == PV_INFEASIBLE;
        report->withheld += outcome == PV_INFEASIBLE && pv_precedent_of(tile, row).is_cause;
        if (!report->first_unmet) report->first_unmet = row_number(tile, row);
    }
}

// What the outputs scored, and how many were moved or go against an `avoid`.
static void count_labelled(const pv_decisions *tile, pv_decide_report *report) {
    for (size_t row = 0; row < tile->count; row++) {
        int32_t label = tile->labels[row];
        if (label < 0) continue;
        size_t cell = row * tile->tools->plan->labels + (size_t)label;
        if (tile->scores)
            report->total_score += tile->costs ? -tile->costs[cell] : tile->scores[cell];
        report->repaired += label != tile->unrepaired[row] &&
                            !(tile->repeats && pv_precedent_of(tile, row).is_cause);
        report->avoided += tile->avoided && tile->avoided[cell];
    }
}

pv_status pv_tile_count(const pv_decisions *tile, pv_decide_report *report, pv_error *err) {
    const pv_tile_plan *plan = tile->tools->plan;
    report->rows += tile->count;
    for (size_t row = 0; row < tile->count; row++) {
        int32_t label = tile->labels ? tile->labels[row] : pv_tile_outcome(tile, row);
        if (label < 0) {
            count_unlabelled(plan, tile, row, label, report);
        } else if ((size_t)label >= plan->labels ||
                   !pv_mask_has(tile->masks + row * plan->words, (size_t)label)) {
            return pv_fail(err, PV_ERROR_INTERNAL,
                           "%s: row %" PRIu64 ": a forbidden label was chosen, so it was withheld; "
                           "this is a fault in Proviso",
                           plan->data_name, row_number(tile, row));
        }
    }
    // Only rows that have scores are ever repaired.
    if (tile->scores || tile->avoided) count_labelled(tile, report);
    return PV_OK;
}
