// Meets each `gap` and `ratio` by dropping more rows from a labelling, which no pair or ceiling
// minds. Each time it drops, from the highest group or the lowest, the row that brings the two
// nearest.
#include "runtime/batch/capacity.h"

typedef struct tally {
    double total, rows;
} tally;

typedef struct trimmer {
    const pv_layout *layout;
    const pv_request *request;
    int32_t *labels;
    double *amounts; // by row; NaN where it is not given
    tally *tallies;  // by group after `by`
} trimmer;

static double measure(const pv_term *term, tally at) {
    return pv_term_averages(term) ? at.total / at.rows : at.total;
}

// The statement has one term, and these are the rows of one of its groups.
static void trim_group(trimmer *t, size_t index, const uint32_t *rows, size_t count) {
    const pv_layout *layout = t->layout;
    const pv_limit *limit = layout->program->statements[index].limit;
    const pv_term *term = limit->terms;
    const uint32_t *group_of = layout->scopes[index].by[0]->group_of;
    pv_point at = {.rows = {rows[0], rows[0]}};
    if (!pv_evaluate_condition(layout->evaluator, layout->program->statements[index].condition,
                               &at))
        return;
    double bound = pv_evaluate_number(layout->evaluator, limit->bound, &at);
    double factor = pv_evaluate_number(layout->evaluator, term->factor, &at);
    for (size_t i = 0; i < count; i++) t->tallies[group_of[rows[i]]] = (tally){0};
    for (const uint32_t *row = rows; row < rows + count; row++) {
        at = (pv_point){.rows = {*row, *row}, .labels = {t->labels[*row], t->labels[*row]}};
        t->amounts[*row] = NAN;
        if (t->labels[*row] < 0 ||
            (term->given != PV_NONE && !pv_evaluate_condition(layout->evaluator, term->given, &at)))
            continue;
        t->tallies[group_of[*row]].total += t->amounts[*row] =
            pv_evaluate_number(layout->evaluator, term->low, &at);
        t->tallies[group_of[*row]].rows++;
    }
    for (;;) {
        double high = -INFINITY, low = INFINITY, best = 0;
        for (size_t i = 0; i < count; i++) {
            if (t->labels[rows[i]] < 0) continue;
            high = fmax(high, measure(term, t->tallies[group_of[rows[i]]]));
            low = fmin(low, measure(term, t->tallies[group_of[rows[i]]]));
        }
        pv_quantity spread =
            pv_term_spread(term, (pv_quantity){high, fabs(high)}, (pv_quantity){low, fabs(low)});
        if (high <= low ||
            pv_limit_admits(limit, (pv_quantity){factor * spread.value, spread.size}, bound))
            return;
        uint32_t chosen = PV_NONE;
        for (const uint32_t *row = rows; row < rows + count; row++) {
            if (isnan(t->amounts[*row]) || pv_request_fixes(t->request, *row)) continue;
            tally now = t->tallies[group_of[*row]];
            double before = measure(term, now),
                   after = measure(term, (tally){now.total - t->amounts[*row], now.rows - 1});
            if (before != high && before != low) continue;
            // A group that can come no nearer loses any row, and is gone when it has none.
            double gain = fmax(1e-9 * (high - low) / now.rows,
                               before == high ? before - after : after - before);
            const double *scores = t->request->scores;
            if (gain < best || (gain == best && chosen != PV_NONE &&
                                scores[*row * layout->labels + (size_t)t->labels[*row]] >=
                                    scores[chosen * layout->labels + (size_t)t->labels[chosen]]))
                continue;
            best = gain;
            chosen = *row;
        }
        if (chosen == PV_NONE) return;
        t->tallies[group_of[chosen]].total -= t->amounts[chosen];
        t->tallies[group_of[chosen]].rows--;
        t->labels[chosen] = PV_NO_LABEL;
        t->amounts[chosen] = NAN;
    }
}

static size_t count_labelled(const trimmer *t) {
    size_t count = 0;
    for (size_t i = 0; i < t->request->count; i++) count += t->labels[t->request->rows[i]] >= 0;
    return count;
}

bool pv_trim_rows(const pv_catalog *catalog, const pv_request *request, int32_t *labels,
                  pv_arena *arena) {
    const pv_layout *layout = catalog->layout;
    trimmer t = {layout, request, labels, PV_NEW(arena, double, layout->rows),
                 PV_NEW(arena, tally, layout->rows)};
    bool *seen = PV_NEW(arena, bool, layout->rows);
    if (arena->failed) return false;
    // Meeting one may break another.
    for (size_t before = SIZE_MAX; count_labelled(&t) < before;) {
        before = count_labelled(&t);
        for (size_t i = 0; i < catalog->statement_count; i++) {
            const pv_limit *limit = layout->program->statements[catalog->statements[i]].limit;
            const pv_grouping *per = layout->scopes[catalog->statements[i]].per;
            if (!limit || limit->term_count > 1 || limit->terms->spread == PV_SPREAD_NONE) continue;
            for (size_t at = 0; at < request->count; at++)
                seen[per->group_of[request->rows[at]]] = false;
            for (size_t at = 0; at < request->count; at++) {
                uint32_t group = per->group_of[request->rows[at]];
                if (!seen[group])
                    trim_group(&t, catalog->statements[i], pv_bucket_items(&per->groups, group),
                               pv_bucket_size(&per->groups, group));
                seen[group] = true;
            }
        }
    }
    return true;
}
