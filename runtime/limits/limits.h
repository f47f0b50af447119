// What an aggregate means, and when it meets its limit: for `require`, `expect` and the prover.
// The batch checker keeps a copy of its own, so that a mistake here cannot pass it unseen.
#ifndef PV_LIMITS_LIMITS_H
#define PV_LIMITS_LIMITS_H

#include "runtime/rules/program.h"

// Each row's amount is 0 or 1.
static inline bool pv_term_counts(const pv_term *term) {
    return term->measure == PV_MEASURE_COUNT || term->measure == PV_MEASURE_SHARE;
}

// It is 0 over no rows. The other measures then have no value.
static inline bool pv_term_is_total(const pv_term *term) {
    return term->measure == PV_MEASURE_COUNT || term->measure == PV_MEASURE_SUM;
}

static inline bool pv_term_averages(const pv_term *term) {
    return term->measure == PV_MEASURE_SHARE || term->measure == PV_MEASURE_MEAN;
}

// It is not a total, and the outputs decide which rows are given.
static inline bool pv_term_given_moves(const pv_program *program, const pv_term *term) {
    return term->given != PV_NONE && !pv_term_is_total(term) &&
           (program->nodes[term->given].reads & (PV_READS_LABEL | PV_READS_MODEL));
}

// Its values are written as percentages.
static inline bool pv_term_is_fraction(const pv_term *term) {
    return term->measure == PV_MEASURE_SHARE || term->spread == PV_SPREAD_RATIO;
}

// `==` is both a ceiling and a floor.
static inline bool pv_limit_is_ceiling(const pv_limit *limit) {
    return limit->relation != PV_AT_LEAST && limit->relation != PV_ABOVE;
}

static inline bool pv_limit_is_floor(const pv_limit *limit) {
    return limit->relation != PV_AT_MOST && limit->relation != PV_BELOW;
}

static inline bool pv_limit_is_strict(const pv_limit *limit) {
    return limit->relation == PV_BELOW || limit->relation == PV_ABOVE;
}

// A limit on a share or mean of no rows holds under `require`, since no output can break it. Under
// `expect` it is not met, since nothing was shown.
static inline bool pv_limit_needs_rows(const pv_statement *statement) {
    return statement->kind == PV_STATEMENT_EXPECT;
}

// "<=" and the like.
const char *pv_limit_symbol(const pv_limit *limit);
// Whether all its terms are counts and shares.
bool pv_limit_is_exact(const pv_limit *limit);

// A value, NaN where there is none. `size` is what it would be if nothing in it cancelled, and so
// measures its rounding error. Quantities add up by `value += factor * v, size += |factor| * s`.
typedef struct pv_quantity {
    double value, size;
} pv_quantity;

// The term's measure over the `rows` given rows of one group. Their amounts add up to `sum`, their
// magnitudes to `size`, and the largest is `most`.
pv_quantity pv_term_measure(const pv_term *term, double rows, double sum, double size, double most);
// The term, without its factor, from the largest and the smallest measure among the `by` groups
// that have one. A ratio is 1 if all are 0, and otherwise has no value unless the largest is
// above 0.
pv_quantity pv_term_spread(const pv_term *term, pv_quantity top, pv_quantity bottom);

// Two sides of this joint size are equal if they differ by no more than this. It allows for binary
// rounding alone, and stays under half a cent, so that a sum of whole amounts is exact.
double pv_rounding_slack(bool exact, double size);
// How far the value is on the wrong side of the bound; negative on the right side.
double pv_limit_excess(const pv_limit *limit, double value, double bound);
// False where the quantity has no value or the bound is unknown.
bool pv_limit_admits(const pv_limit *limit, pv_quantity quantity, double bound);

typedef struct pv_fraction {
    int64_t top, bottom; // `bottom` is positive, or 0 where there is no such fraction
} pv_fraction;

// The fraction that an author meant by a double: 29/100 for 29%, and a third for 1/3. It is the
// simplest within a few rounding errors of the number.
pv_fraction pv_fraction_of(double number);

#endif
