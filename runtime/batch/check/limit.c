// Checks a limit on aggregates in one group. Counts and shares are compared as exact fractions, and
// sums and means with a slack for rounding. Unknown amounts take their least favourable value.
#include <math.h>

#include "runtime/base/text.h"
#include "runtime/batch/check/check.h"
#include "runtime/limits/limits.h"

// A number, and the same as top / bottom for as long as that fits; `bottom` is 0 after that.
typedef struct figure {
    long double value;
    __int128 top, bottom;
} figure;

static figure figure_of(double number) {
    pv_fraction fraction = pv_fraction_of(number);
    return (figure){number, fraction.top, fraction.bottom};
}

static figure plus(figure a, figure b) {
    figure sum = {.value = a.value + b.value};
    __int128 left, right;
    if (__builtin_mul_overflow(a.top, b.bottom, &left) ||
        __builtin_mul_overflow(b.top, a.bottom, &right) ||
        __builtin_add_overflow(left, right, &sum.top) ||
        __builtin_mul_overflow(a.bottom, b.bottom, &sum.bottom))
        sum.top = sum.bottom = 0;
    // Cancelling keeps a long sum of shares small.
    __int128 divisor = sum.bottom, rest = sum.top < 0 ? -sum.top : sum.top;
    while (rest) {
        __int128 next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return sum.bottom ? (figure){sum.value, sum.top / divisor, sum.bottom / divisor} : sum;
}

static figure times(figure a, figure b) {
    figure product = {.value = a.value * b.value};
    if (__builtin_mul_overflow(a.top, b.top, &product.top) ||
        __builtin_mul_overflow(a.bottom, b.bottom, &product.bottom))
        product.top = product.bottom = 0;
    return product;
}

static figure minus(figure a, figure b) {
    return plus(a, (figure){-b.value, -b.top, b.bottom});
}

// `b` is positive.
static figure over(figure a, figure b) {
    return times(a, (figure){1 / b.value, b.bottom, b.bottom ? b.top : 0});
}

// Amounts are trusted to 12 digits, and a cent always counts.
static long double rounding(long double size) {
    return fminl(1e-12L * size, 0.004L);
}

static int compare(figure a, figure b, long double slack) {
    figure difference = minus(a, b);
    if (difference.bottom) return (difference.top > 0) - (difference.top < 0);
    return (difference.value > slack) - (difference.value < -slack);
}

// What one aggregate adds up over some rows.
typedef struct total {
    long double low, high, size; // `size` adds up magnitudes, and so measures rounding
    size_t given;
    bool occurs;
} total;

typedef struct amount {
    double low, high, given;
    bool ready;
} amount;

struct pv_limit_checker {
    amount **by_label;     // for each term that reads no row, or else NULL
    uint32_t *label_rows;  // how many of the group's rows have each label; all 0 between uses
    total *totals;         // by `by` group; all empty between uses
    uint32_t *groups_seen; // the `by` groups that occur
};

// The least and most that the left side of the limit can be.
typedef struct verdict {
    figure low, high;
    long double size;
    bool over_no_rows;
    const char *no_value; // why it has none, or NULL
} verdict;

pv_limit_checker *pv_limit_checker_new(const pv_trial *trial) {
    const pv_limit *limit = trial->statement->limit;
    const pv_node *nodes = trial->layout->program->nodes;
    pv_limit_checker *checker = PV_NEW(trial->arena, pv_limit_checker, 1);
    amount **by_label = PV_NEW(trial->arena, amount *, limit->term_count);
    if (!checker || !by_label) return NULL;
    size_t groups = 0;
    for (size_t index = 0; index < limit->term_count; index++) {
        const pv_term *term = &limit->terms[index];
        const pv_grouping *by = trial->scope->by[index];
        if (by && groups < by->groups.count) groups = by->groups.count;
        unsigned reads = nodes[term->low].reads | nodes[term->high].reads |
                         (term->given == PV_NONE ? 0 : nodes[term->given].reads);
        if (!(reads & PV_READS_ROW))
            by_label[index] = PV_NEW(trial->arena, amount, trial->layout->labels);
    }
    *checker = (pv_limit_checker){by_label, PV_NEW(trial->arena, uint32_t, trial->layout->labels),
                                  PV_NEW(trial->arena, total, groups),
                                  PV_NEW(trial->arena, uint32_t, groups)};
    return trial->arena->failed ? NULL : checker;
}

static amount evaluate_amount(const pv_trial *trial, const pv_term *term, pv_point at) {
    pv_evaluator *evaluator = trial->layout->evaluator;
    amount found = {.given = 1, .ready = true};
    if (term->given != PV_NONE) found.given = pv_evaluate_number(evaluator, term->given, &at);
    if (found.given == 0) return found;
    found.low = found.high = pv_evaluate_number(evaluator, term->low, &at);
    if (term->high != term->low) found.high = pv_evaluate_number(evaluator, term->high, &at);
    if (isnan(found.given) || (term->spread != PV_SPREAD_NONE && found.low != found.high))
        found.low = NAN;
    return found;
}

static amount label_amount(const pv_trial *trial, const pv_term *term, amount *by_label,
                           int32_t label) {
    if (!by_label[label].ready)
        by_label[label] = evaluate_amount(trial, term, (pv_point){.labels = {label, label}});
    return by_label[label];
}

static amount row_amount(const pv_trial *trial, const pv_term *term, amount *by_label,
                         uint32_t row) {
    return by_label ? label_amount(trial, term, by_label, trial->labels[row])
                    : evaluate_amount(trial, term, pv_trial_point(trial, row, row));
}

static void add_amount(total *sum, amount each, size_t rows) {
    sum->occurs = true;
    if (each.given == 0) return;
    sum->given += rows;
    sum->low += (long double)each.low * rows;
    sum->high += (long double)each.high * rows;
    sum->size += ((long double)fabs(each.low) + fabs(each.high)) / 2 * rows;
}

static total add_up(pv_limit_checker *checker, const pv_trial *trial, size_t index) {
    const pv_term *term = &trial->statement->limit->terms[index];
    amount *by_label = checker->by_label[index];
    total sum = {0};
    if (!by_label || trial->count < trial->layout->labels) {
        for (size_t i = 0; i < trial->count; i++)
            add_amount(&sum, row_amount(trial, term, by_label, trial->rows[i]), 1);
        return sum;
    }
    uint32_t *rows = checker->label_rows;
    for (size_t i = 0; i < trial->count; i++) rows[trial->labels[trial->rows[i]]]++;
    for (int32_t label = 0; (size_t)label < trial->layout->labels; label++) {
        if (rows[label]) add_amount(&sum, label_amount(trial, term, by_label, label), rows[label]);
        rows[label] = 0;
    }
    return sum;
}

static verdict measure(const pv_term *term, total sum) {
    if (isnan(sum.size)) return (verdict){.no_value = "an amount is unknown"};
    bool averages = term->measure == PV_MEASURE_SHARE || term->measure == PV_MEASURE_MEAN;
    if (averages && sum.given == 0) return (verdict){.over_no_rows = true};
    size_t rows = averages ? sum.given : 1;
    verdict found = {
        .low.value = sum.low / rows, .high.value = sum.high / rows, .size = sum.size / rows};
    bool counts = term->measure == PV_MEASURE_COUNT || term->measure == PV_MEASURE_SHARE;
    if (counts && sum.size < 0x1p61) { // A forged program may count anything.
        found.low.top = (int64_t)sum.low;
        found.high.top = (int64_t)sum.high;
        found.low.bottom = found.high.bottom = rows;
    }
    return found;
}

// The smallest and largest value over the `by` groups.
static verdict extremes(pv_limit_checker *checker, const pv_trial *trial, size_t index) {
    const pv_term *term = &trial->statement->limit->terms[index];
    size_t seen = 0;
    for (size_t i = 0; i < trial->count; i++) {
        uint32_t row = trial->rows[i], group = trial->scope->by[index]->group_of[row];
        if (!checker->totals[group].occurs) checker->groups_seen[seen++] = group;
        add_amount(&checker->totals[group], row_amount(trial, term, checker->by_label[index], row),
                   1);
    }
    verdict ends = {.over_no_rows = true};
    for (size_t i = 0; i < seen; i++) {
        verdict one = measure(term, checker->totals[checker->groups_seen[i]]);
        checker->totals[checker->groups_seen[i]] = (total){0};
        if (one.no_value) ends.no_value = one.no_value;
        if (one.over_no_rows || one.no_value) continue;
        if (ends.over_no_rows || compare(one.low, ends.low, 0) < 0) ends.low = one.low;
        if (ends.over_no_rows || compare(one.low, ends.high, 0) > 0) ends.high = one.low;
        ends.size = fmaxl(ends.size, one.size);
        ends.over_no_rows = false;
    }
    return ends;
}

static verdict judge_term(pv_limit_checker *checker, const pv_trial *trial, size_t index) {
    const pv_term *term = &trial->statement->limit->terms[index];
    if (term->spread == PV_SPREAD_NONE) return measure(term, add_up(checker, trial, index));
    verdict ends = extremes(checker, trial, index);
    if (ends.no_value) return ends;
    if (ends.over_no_rows) ends.low = ends.high = figure_of(0);
    figure spread = figure_of(1);
    if (term->spread == PV_SPREAD_GAP) {
        spread = minus(ends.high, ends.low);
    } else if (ends.high.value > rounding(2 * ends.size)) {
        spread = over(ends.low, ends.high);
        ends.size /= ends.high.value;
    } else if (ends.low.value < -rounding(2 * ends.size)) {
        return (verdict){.no_value = "no group is above 0, so there is no ratio"};
    }
    return (verdict){.low = spread, .high = spread, .size = 2 * ends.size};
}

static verdict judge_terms(pv_limit_checker *checker, const pv_trial *trial, const pv_point *at) {
    const pv_limit *limit = trial->statement->limit;
    verdict sum = {.low = figure_of(0), .high = figure_of(0)};
    for (size_t index = 0; index < limit->term_count; index++) {
        double factor =
            pv_evaluate_number(trial->layout->evaluator, limit->terms[index].factor, at);
        if (isnan(factor)) return (verdict){.no_value = "a factor is unknown"};
        verdict term = judge_term(checker, trial, index);
        if (term.no_value) return term;
        sum.over_no_rows |= term.over_no_rows;
        sum.low = plus(sum.low, times(figure_of(factor), factor < 0 ? term.high : term.low));
        sum.high = plus(sum.high, times(figure_of(factor), factor < 0 ? term.low : term.high));
        sum.size += fabs(factor) * term.size;
    }
    return sum;
}

static void tell_value(const pv_trial *trial, const verdict *sum, figure value, double bound) {
    static const char *const measures[] = {"count", "share", "sum", "mean", "worst"};
    static const char *const spreads[] = {NULL, "gap", "ratio"};
    static const char *const relations[] = {"at most", "below", "at least", "above", "exactly"};
    const pv_limit *limit = trial->statement->limit;
    const char *name = "total";
    if (limit->term_count == 1) {
        const pv_term *term = limit->terms;
        name = term->spread != PV_SPREAD_NONE ? spreads[term->spread] : measures[term->measure];
    }
    bool known = sum->low.value == sum->high.value;
    bool percent = limit->term_count == 1 && pv_term_is_fraction(limit->terms);
    double scale = percent ? 100 : 1;
    // Few digits will do, where they still tell the value from the bound.
    int digits = percent && fabsl(value.value - bound) > 1e-3 * fabsl(value.value) ? 4 : 15;
    pv_buffer_printf(trial->why, "the %s %s %.*Lg%s%s and must be %s %.15g%s", name,
                     known ? "is" : "may be", digits, scale * value.value, percent ? "%" : "",
                     known ? "" : ", as values are missing,", relations[limit->relation],
                     scale * bound, percent ? "%" : "");
}

static bool adds_nothing(pv_limit_checker *checker, pv_trial trial, const pv_point *at) {
    const pv_limit *limit = trial.statement->limit;
    if (!trial.added) return false;
    for (size_t index = 0; index < limit->term_count; index++)
        if (limit->terms[index].spread != PV_SPREAD_NONE) return false;
    trial.rows = trial.added;
    trial.count = trial.added_count;
    verdict sum = judge_terms(checker, &trial, at);
    return !sum.no_value && sum.high.value <= rounding(sum.size);
}

void pv_limit_check(pv_limit_checker *checker, const pv_trial *trial) {
    const pv_limit *limit = trial->statement->limit;
    pv_evaluator *evaluator = trial->layout->evaluator;
    pv_point at = {.rows = {trial->count ? trial->rows[0] : 0}};
    if (!pv_evaluate_condition(evaluator, trial->statement->condition, &at)) return;
    double bound = pv_evaluate_number(evaluator, limit->bound, &at);
    verdict sum = isnan(bound) ? (verdict){.no_value = "the limit is unknown"}
                               : judge_terms(checker, trial, &at);
    if (sum.no_value) pv_buffer_puts(trial->why, sum.no_value);
    if (sum.no_value || sum.over_no_rows) return;

    pv_quantity earlier = pv_layout_earlier(trial->layout, trial->statement, at.rows[0])->total;
    sum.low = plus(sum.low, figure_of(earlier.value));
    sum.high = plus(sum.high, figure_of(earlier.value));
    long double slack = rounding(sum.size + earlier.size + fabs(bound));
    int high = compare(sum.high, figure_of(bound), slack);
    int low = compare(sum.low, figure_of(bound), slack);
    pv_relation relation = limit->relation;
    if ((relation == PV_BELOW && high >= 0) ||
        ((relation == PV_AT_MOST || relation == PV_EXACTLY) && high > 0)) {
        if (!adds_nothing(checker, *trial, &at)) tell_value(trial, &sum, sum.high, bound);
    } else if ((relation == PV_ABOVE && low <= 0) ||
               ((relation == PV_AT_LEAST || relation == PV_EXACTLY) && low < 0)) {
        tell_value(trial, &sum, sum.low, bound);
    }
}
