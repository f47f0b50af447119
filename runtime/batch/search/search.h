// Labelling a part of any shape: its pieces go to the exact methods, and those that suit none are
// searched. The search finds an obeying labelling first, and then narrows the gap from both sides.
#ifndef PV_BATCH_SEARCH_SEARCH_H
#define PV_BATCH_SEARCH_SEARCH_H

#include "runtime/batch/search/contest.h"

// `answer` comes in with labels that are the best under fewer rules, such as each unit's own best.
// Only the pieces that they break are labelled anew. PV_ERROR_LIMIT when time runs out with no
// labelling. Below PV_EFFORT_FULL the finding may be PV_UNSUITED instead.
pv_status pv_solve_pieces(const pv_part *whole, pv_solving *search, pv_solution *answer);
// The same from each unit's own best, on behalf of a search: it counts no parts and gives no
// reason.
pv_status pv_solve_within(const pv_contest *contest, const pv_part *part, pv_effort effort,
                          pv_solution *answer);

// For one piece. With PV_EFFORT_ANY it starts from the labels in `answer`.
pv_part_solver pv_solve_by_search;

// What one unit of each form's total is worth: positive where a ceiling binds, and negative where
// it is the least of a spread.
typedef struct pv_pricing {
    double *prices;  // by form; NULL if none were found
    int32_t *labels; // the best at those prices
} pv_pricing;

// Each of these offers the contest the labellings and bounds that it finds.

// Puts prices on the caps that join pieces which are easy alone.
pv_status pv_search_prices(pv_contest *contest, pv_arena *arena, pv_pricing *pricing);
// Changes these labels one unit at a time until they obey, and then while that gains.
// `prices` may be NULL. Its first, greedy passes are made however late it is.
pv_status pv_search_moves(pv_contest *contest, int32_t *labels, const double *prices);
// Looks around the links that these labels break for a few units that have no labelling.
pv_status pv_search_knots(pv_contest *contest, const int32_t *labels, pv_arena *arena);
// For a part with no caps: bounds it by passing messages, and solves neighbourhoods by elimination.
pv_status pv_search_beliefs(pv_contest *contest, pv_arena *arena);
// For a part with no caps, from its best labelling.
pv_status pv_search_annealing(pv_contest *contest, pv_arena *arena);
// If the links keep an order, starts single moves from labels that rise along it: as many of each
// as in the example, which may be NULL, or else as many of one as of another.
pv_status pv_search_quantiles(pv_contest *contest, const int32_t *example, pv_arena *arena);
// Branches on where the values of a `gap` or `ratio` over many or small groups lie.
bool pv_windows_suit(const pv_part *part);
pv_status pv_search_windows(pv_contest *contest);

#endif
