// Confidence bounds. The binomial terms use Loader's saddle-point form, since a difference of
// log-factorials loses half its digits at a hundred million rows.
#include "runtime/objective/bounds.h"

#include <math.h>
#include <stdbool.h>

#define LOG_TWO_PI 1.8378770664093453

// log(n!) less Stirling's formula for it.
static double stirling_error(double n) {
    if (n < 30) {
        int sign;
        return lgamma_r(n + 1, &sign) - (n + 0.5) * log(n) + n - LOG_TWO_PI / 2;
    }
    double square = n * n;
    return (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - 1.0 / 1680 / square) / square) / square) / n;
}

static double deviance(double seen, double expected) {
    double excess = seen - expected;
    return seen * (fabs(excess) < seen / 2 ? log1p(excess / expected) : log(seen / expected)) -
           excess;
}

double pv_binomial_log(uint64_t hits, uint64_t rows, double chance) {
    double k = (double)hits, n = (double)rows;
    if (hits == 0) return rows ? n * log1p(-chance) : 0;
    if (hits == rows) return n * log(chance);
    if (chance <= 0 || chance >= 1) return -INFINITY;
    return stirling_error(n) - stirling_error(k) - stirling_error(n - k) - deviance(k, n * chance) -
           deviance(n - k, n * (1 - chance)) - (LOG_TWO_PI + log(k * (n - k) / n)) / 2;
}

// The chance of `hits` or more if `upward`, else of `hits` or fewer. It sums away from the mean,
// where the terms fall, and so takes O(sqrt(rows)) steps.
static double tail(uint64_t hits, uint64_t rows, double chance, bool upward) {
    double k = (double)hits, n = (double)rows, odds = chance / (1 - chance), sum = 1, term = 1;
    if (hits == (upward ? 0 : rows)) return 1;
    if (upward ? k < n * chance - 1 : k > n * chance + 1)
        return 1 - tail(upward ? hits - 1 : hits + 1, rows, chance, !upward);
    while (term > 1e-17 * sum) {
        term *= upward ? (n - k) / (k + 1) * odds : k / (n - k + 1) / odds;
        sum += term;
        k += upward ? 1 : -1;
    }
    return exp(pv_binomial_log(hits, rows, chance)) * sum;
}

// Halves until no double lies between the ends, and returns the cautious one.
static double invert(uint64_t hits, uint64_t rows, double delta, bool upward) {
    double low = 0, high = 1, middle = 0.5;
    while (middle > low && middle < high) {
        if ((tail(hits, rows, middle, upward) > delta) == upward)
            high = middle;
        else
            low = middle;
        middle = low + (high - low) / 2;
    }
    return upward ? low : high;
}

double pv_share_upper(uint64_t hits, uint64_t rows, double delta) {
    return hits >= rows ? 1 : invert(hits, rows, delta, false);
}

double pv_share_lower(uint64_t hits, uint64_t rows, double delta) {
    return hits == 0 ? 0 : invert(hits, rows, delta, true);
}

double pv_mean_reach(double variance, double width, double rows, double delta) {
    if (rows < 2) return INFINITY;
    double surprise = log(2 / delta);
    return sqrt(2 * variance * surprise / rows) + 7 * width * surprise / (3 * (rows - 1));
}
