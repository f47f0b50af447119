// Minimises over prices p >= 0 a convex function that is known by its cuts, each a line below it:
//   f(p) >= value - p . excess
// This is the proximal bundle method. The next prices minimise the highest cut plus a penalty on
// their distance from the centre, which is the last point that gained enough.
#ifndef PV_BATCH_SEARCH_BUNDLE_H
#define PV_BATCH_SEARCH_BUNDLE_H

#include <stddef.h>

// One coordinate.
typedef struct pv_price {
    double price, centre;
    double scale;       // about how far it should move for each unit of excess
    double subgradient; // of the mixture of cuts
} pv_price;

typedef struct pv_plane {
    double value, *excess; // by coordinate
    double weight;         // in the mixture that gave the last prices; these add up to 1
} pv_plane;

// The caller owns the arrays, and may add coordinates and cuts between steps. Starts as {0}.
typedef struct pv_bundle {
    pv_price *prices;
    size_t price_count;
    pv_plane *cuts;
    size_t cut_count;

    double at_centre;      // the function's value there
    double predicted_fall; // how much less the cuts predict at the prices
    double step_size;      // times each scale
    size_t null_steps;     // steps in a row that did not move the centre
} pv_bundle;

// Takes the function's value at the present prices, whose cut is in the bundle, and moves them.
void pv_bundle_step(pv_bundle *bundle, double found);

#endif
