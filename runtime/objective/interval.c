// Bounds on cells, and from them on checks.
#include "runtime/objective/study.h"

#include "runtime/objective/bounds.h"
#include "runtime/objective/range.h"

// Beyond this many groups, a one-sided bound does not try every pair.
enum { MOST_PAIRED = 256 };
#define ONE_SIDED_95 1.645

// A cell as a mean of independent draws. Under swap, a row's copies are one draw between them.
typedef struct draws {
    double count, mean, clipped_mean, variance;
    double scale; // from the mean to the cell's value
} draws;

bool pv_statement_is_quota(const pv_program *program, const pv_statement *statement) {
    const pv_limit *limit = statement->limit;
    return limit && limit->term_count == 1 && pv_term_counts(limit->terms) &&
           limit->terms->spread == PV_SPREAD_NONE && !pv_term_given_moves(program, limit->terms);
}

static draws draws_of(const pv_study *study, size_t cell) {
    const pv_amount *amount = &study->cells[cell].aggregate->amount;
    const pv_sample *sample = amount->sample;
    const pv_tally *tally = &study->tallies[cell];
    draws found = {.count = tally->lines, .scale = 1};
    double rows = tally->rows;
    if (pv_term_is_total(amount->term)) { // Every row takes part, most with 0.
        rows = (double)pv_sample_count(sample);
        found.count = ceil(rows / (double)sample->most_copies);
        rows *= sample->copies_each;
        found.scale = (double)sample->rows * sample->copies_each;
    }
    pv_dependence tied = sample->data.dependence;
    if (sample->data.outputs && tied.largest > 1) {
        // Any of the n rows may displace one of the cell's m, so the variance of the cell's mean is
        // of the order n / m^2 (Efron and Stein), and not 1 / m.
        double displaced = tied.displaces ? found.count / (2 * (double)pv_sample_count(sample)) : 0;
        found.count *= fmax(1 / (double)tied.largest, displaced);
    }
    if (sample->base->hashes) found.count /= sample->base->repeats;
    found.mean = tally->sum / rows;
    found.clipped_mean = tally->clipped_sum / rows;
    double spread =
        fmax(tally->clipped_squares / rows - found.clipped_mean * found.clipped_mean, 0);
    found.variance = spread * found.count / fmax(found.count - 1, 1);
    return found;
}

// Each end is wrong with probability at most `delta`.
static pv_confidence_interval cell_interval(const pv_study *study, size_t cell, double delta,
                                            double growth) {
    const pv_aggregate *aggregate = study->cells[cell].aggregate;
    const pv_term *term = aggregate->amount.term;
    const pv_tally *tally = &study->tallies[cell];
    if (term->measure == PV_MEASURE_WORST) return (pv_confidence_interval){tally->most, INFINITY};
    draws own = draws_of(study, cell);
    double count = fmax(round(own.count * growth), 1), hits = own.mean * count;
    if (pv_term_counts(term)) {
        return (pv_confidence_interval){
            own.scale * pv_share_lower((uint64_t)(hits + 1e-6), (uint64_t)count, delta),
            own.scale * pv_share_upper((uint64_t)ceil(hits - 1e-6), (uint64_t)count, delta)};
    }
    pv_range range = {aggregate->least, aggregate->most};
    if (aggregate->assumed) range = pv_range_hull(range, (pv_range){tally->least, tally->most});
    if (pv_term_is_total(term)) range = pv_range_hull(range, (pv_range){0, 0});
    double reach = pv_mean_reach(own.variance, range.most - range.least, count, delta);
    // Clipping hides nothing that was seen: the upper end starts from the whole mean.
    return (pv_confidence_interval){own.scale * fmax(own.clipped_mean - reach, range.least),
                                    own.scale * fmin(own.mean + reach, fmax(range.most, own.mean))};
}

static pv_confidence_interval span_interval(const pv_study *study, const pv_term_span *span,
                                            double delta) {
    pv_confidence_interval top = {-INFINITY, -INFINITY}, bottom = {INFINITY, INFINITY};
    for (size_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
        if (isnan(pv_cell_value(study, cell))) continue;
        pv_confidence_interval own = cell_interval(study, cell, delta, 1);
        top = (pv_confidence_interval){fmax(top.lower, own.lower), fmax(top.upper, own.upper)};
        bottom =
            (pv_confidence_interval){fmin(bottom.lower, own.lower), fmin(bottom.upper, own.upper)};
    }
    switch (pv_span_term(span)->spread) {
    case PV_SPREAD_GAP:
        return (pv_confidence_interval){fmax(top.lower - bottom.upper, 0),
                                        top.upper - bottom.lower};
    case PV_SPREAD_RATIO:
        if (bottom.lower < 0) return (pv_confidence_interval){-INFINITY, INFINITY};
        return (pv_confidence_interval){pv_span_value(span, top.upper, bottom.lower),
                                        fmin(bottom.upper / top.lower, 1)};
    case PV_SPREAD_NONE: break;
    }
    return top;
}

pv_confidence_interval pv_constraint_interval(const pv_study *study, const pv_constraint *check,
                                              double delta) {
    if (isnan(pv_constraint_value(study, check)))
        return (pv_confidence_interval){-INFINITY, INFINITY};
    double ends = 0;
    for (size_t i = 0; i < check->span_count; i++) ends += 2.0 * check->spans[i].cell_count;
    pv_confidence_interval sum = {0, 0};
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        if (span->factor == 0) continue;
        pv_confidence_interval own = span_interval(study, span, delta / ends);
        sum.lower += span->factor * (span->factor > 0 ? own.lower : own.upper);
        sum.upper += span->factor * (span->factor > 0 ? own.upper : own.lower);
    }
    return sum;
}

bool pv_constraint_assumes_range(const pv_constraint *check) {
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++)
        if (span->aggregate->assumed && pv_span_term(span)->measure != PV_MEASURE_WORST)
            return true;
    return false;
}

// A cell's value, and how far below and above it the bounds lie.
typedef struct reach {
    double value, down, up;
} reach;

static reach cell_reach(const pv_study *study, size_t cell, double delta, double growth) {
    double value = pv_cell_value(study, cell);
    if (isnan(value) || pv_cell_term(&study->cells[cell])->measure == PV_MEASURE_WORST)
        return (reach){value, 0, 0};
    pv_confidence_interval own = cell_interval(study, cell, delta, growth);
    return (reach){value, value - own.lower, own.upper - value};
}

// The least r for which bottom - r * top may be 0 (Donner and Zou), found by halving.
static double least_ratio(reach top, reach bottom) {
    double low = 0, high = 1;
    for (int i = 0; i < 60; i++) {
        double ratio = (low + high) / 2;
        if (bottom.value - ratio * top.value >= hypot(bottom.down, ratio * top.up))
            low = ratio;
        else
            high = ratio;
    }
    return low;
}

// A gap is within a limit only if every pair is, so each pair may be tested at the whole of delta.
static double spread_bound(const pv_study *study, const pv_term_span *span, double delta,
                           double growth) {
    bool is_gap = pv_span_term(span)->spread == PV_SPREAD_GAP;
    reach groups[MOST_PAIRED], top = {-INFINITY, 0, 0}, bottom = {INFINITY, 0, 0};
    size_t count = 0;
    for (size_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
        reach own =
            cell_reach(study, cell, span->cell_count > MOST_PAIRED ? delta / 2 : delta, growth);
        if (isnan(own.value) && !study->cells[cell].occupied) continue;
        if (isnan(own.value)) return is_gap ? INFINITY : 0; // Nothing is known of this group.
        if (count < MOST_PAIRED) groups[count++] = own;
        top.value = fmax(top.value, own.value + own.up);
        bottom.value = fmin(bottom.value, own.value - own.down);
    }
    if (span->cell_count > MOST_PAIRED) return pv_span_value(span, top.value, bottom.value);
    double bound = is_gap ? 0 : 1;
    for (const reach *a = groups; a < groups + count; a++) {
        for (const reach *b = groups; b < groups + count; b++) {
            if (a == b) continue;
            bound = is_gap ? fmax(bound, a->value - b->value + hypot(a->up, b->down))
                           : fmin(bound, least_ratio(*a, *b));
        }
    }
    return bound;
}

double pv_constraint_bound(const pv_study *study, const pv_constraint *check, double delta,
                           double growth) {
    double sum = 0, share = delta / (double)check->span_count;
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        if (pv_span_term(span)->spread != PV_SPREAD_NONE) {
            sum += span->factor * spread_bound(study, span, share, growth);
            continue;
        }
        reach own = cell_reach(study, span->first_cell, share, growth);
        sum += span->factor *
               (check->sign * span->factor > 0 ? own.value + own.up : own.value - own.down);
    }
    return sum;
}

double pv_cell_error(const pv_study *study, size_t cell) {
    const pv_term *term = pv_cell_term(&study->cells[cell]);
    draws own = draws_of(study, cell);
    if (term->measure == PV_MEASURE_WORST) return 0.1 * fabs(study->tallies[cell].most);
    // A share of 0 or 1 is not certain: it counts as if one row were otherwise.
    if (pv_term_counts(term)) own.variance = fmax(own.variance, 1 / own.count);
    return own.scale * sqrt(own.variance / own.count);
}

double pv_constraint_error(const pv_study *study, const pv_constraint *check) {
    double sum = 0;
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        pv_ends ends = pv_span_ends(study, span);
        if (ends.top == PV_NONE) return NAN;
        pv_spread spread = pv_span_term(span)->spread;
        double error = pv_cell_error(study, ends.top), top = fabs(pv_cell_value(study, ends.top));
        if (spread != PV_SPREAD_NONE) error = hypot(error, pv_cell_error(study, ends.bottom));
        if (spread == PV_SPREAD_RATIO) error /= fmax(top, error);
        sum = hypot(sum, span->factor * error);
    }
    return sum;
}

void pv_study_raise_errors(const pv_study *study, double *errors) {
    for (size_t cell = 0; cell < study->cell_count; cell++) {
        if (pv_cell_term(&study->cells[cell])->measure == PV_MEASURE_WORST ||
            isnan(pv_cell_value(study, cell)))
            continue;
        // Close to Student's quantile. One row shows nothing of how rows vary.
        double count = draws_of(study, cell).count, z = ONE_SIDED_95 * count / (count - 1);
        errors[cell] = fmax(errors[cell], count > 1 ? z * pv_cell_error(study, cell) : INFINITY);
    }
}

double pv_span_error(const pv_study *study, const pv_term_span *span, pv_ends ends,
                     const double *errors) {
    pv_spread spread = pv_span_term(span)->spread;
    if (!errors || ends.top == PV_NONE) return 0;
    if (spread == PV_SPREAD_NONE) return errors[ends.top];
    if (ends.top == ends.bottom) return 0;
    if (spread == PV_SPREAD_GAP) return hypot(errors[ends.top], errors[ends.bottom]);
    double top = fmax(pv_cell_value(study, ends.top), errors[ends.top]);
    if (!isfinite(top) || top <= 0) return top > 0 ? INFINITY : 0;
    double ratio = fmin(fabs(pv_cell_value(study, ends.bottom)) / top, 1);
    return hypot(errors[ends.bottom], ratio * errors[ends.top]) / top;
}

static double value_at(const pv_study *study, const pv_term_span *span, pv_ends ends) {
    return pv_span_value(span, pv_cell_value(study, ends.top), pv_cell_value(study, ends.bottom));
}

// A small group may be worse than one whose value is further out. Each end is moved in turn.
pv_ends pv_span_worst_ends(const pv_study *study, const pv_term_span *span, const double *errors) {
    pv_ends worst = pv_span_ends(study, span);
    if (!errors || worst.top == worst.bottom) return worst;
    double sign = pv_span_term(span)->spread == PV_SPREAD_GAP ? 1 : -1;
    double most = sign * value_at(study, span, worst) + pv_span_error(study, span, worst, errors);
    for (size_t turn = 0; turn < 4; turn++) {
        for (uint32_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
            pv_ends ends = turn % 2 ? (pv_ends){worst.top, cell} : (pv_ends){cell, worst.bottom};
            double own =
                sign * value_at(study, span, ends) + pv_span_error(study, span, ends, errors);
            if (own > most && !isnan(pv_cell_value(study, cell))) {
                most = own;
                worst = ends;
            }
        }
    }
    return worst;
}

double pv_constraint_allowance(const pv_study *study, const pv_constraint *check,
                               const double *errors) {
    if (!errors || pv_constraint_always_holds(check)) return 0;
    double nearer = 0, error = 0;
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        pv_ends ends = pv_span_ends(study, span), worst = pv_span_worst_ends(study, span, errors);
        if (ends.top == PV_NONE || span->factor == 0) continue;
        nearer += fabs(span->factor * (value_at(study, span, ends) - value_at(study, span, worst)));
        error = hypot(error, span->factor * pv_span_error(study, span, worst, errors));
    }
    return error - nearer;
}
