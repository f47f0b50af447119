// What a sample shows of a share or a mean. Each bound is one-sided, and wrong with probability at
// most `delta`, which lies between 0 and 1.
#ifndef PV_OBJECTIVE_BOUNDS_H
#define PV_OBJECTIVE_BOUNDS_H

#include <stdint.h>

// Clopper and Pearson's exact bounds on a chance that came up `hits` times in `rows`.
double pv_share_upper(uint64_t hits, uint64_t rows, double delta);
double pv_share_lower(uint64_t hits, uint64_t rows, double delta);

// The logarithm of the chance of exactly `hits`, accurate at any number of rows.
double pv_binomial_log(uint64_t hits, uint64_t rows, double chance);

// Maurer and Pontil's empirical Bernstein bound: how far to one side of a sample's mean the true
// mean may be. `variance` is the unbiased one, and the values lie in a range `width` wide.
double pv_mean_reach(double variance, double width, double rows, double delta);

#endif
