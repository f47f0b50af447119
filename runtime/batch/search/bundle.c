// Each step solves the dual of its quadratic program, by moving weight between two cuts at a time.
// The penalty follows Kiwiel, "Proximity control in bundle methods".
#include "runtime/batch/search/bundle.h"

#include <math.h>

static double height_of(const pv_bundle *bundle, const pv_plane *cut) {
    double height = cut->value;
    for (size_t i = 0; i < bundle->price_count; i++)
        height -= bundle->prices[i].price * cut->excess[i];
    return height;
}

static void place(const pv_bundle *bundle, pv_price *at) {
    at->price = fmax(0, at->centre + bundle->step_size * at->scale * at->subgradient);
}

static void move_centre(pv_bundle *bundle, double found) {
    double share = bundle->step_size ? (bundle->at_centre - found) / bundle->predicted_fall : 1;
    // Where a parabola through the two values would have its lowest point.
    double fitting = share < 1 ? 0.5 / (1 - share) : INFINITY;
    if (bundle->step_size == 0) {
        bundle->step_size = 1;
    } else if (share < 0.1) {
        if (++bundle->null_steps > bundle->price_count || share < -4)
            bundle->step_size *= fmax(fitting, 0.4);
        return;
    } else if (share > 0.5) {
        bundle->step_size *= fmin(fitting, 8);
    }
    bundle->null_steps = 0;
    bundle->at_centre = found;
    for (size_t i = 0; i < bundle->price_count; i++)
        bundle->prices[i].centre = bundle->prices[i].price;
}

void pv_bundle_step(pv_bundle *bundle, double found) {
    enum { MOST_SHIFTS = 300, MOST_WORK = 2000000 };
    pv_plane *const cuts = bundle->cuts, *const end = cuts + bundle->cut_count;
    pv_price *prices = bundle->prices;
    size_t count = bundle->price_count;
    move_centre(bundle, found);
    double weight = 0;
    for (const pv_plane *cut = cuts; cut < end; cut++) weight += cut->weight;
    for (pv_plane *cut = cuts; cut < end; cut++)
        cut->weight = weight > 0 ? cut->weight / weight : cut == cuts;
    for (size_t i = 0; i < count; i++) {
        prices[i].subgradient = 0;
        for (const pv_plane *cut = cuts; cut < end; cut++)
            prices[i].subgradient += cut->weight * cut->excess[i];
        place(bundle, &prices[i]);
    }
    for (size_t shifts = 0;; shifts++) {
        pv_plane *to = cuts, *from = cuts;
        double highest = -INFINITY, lowest = INFINITY, mixed = 0;
        for (pv_plane *cut = cuts; cut < end; cut++) {
            double height = height_of(bundle, cut);
            if (height > highest) to = cut, highest = height;
            if (height < lowest && cut->weight > 0) from = cut, lowest = height;
            mixed += cut->weight * height;
        }
        bundle->predicted_fall = bundle->at_centre - mixed;
        if (highest - mixed <= 0.01 * bundle->predicted_fall || to == from ||
            shifts == MOST_SHIFTS || shifts * count * bundle->cut_count > MOST_WORK)
            return;
        // Only the prices that are above 0 at some point of the shift bend the dual.
        double shift = from->weight;
        for (size_t guess = 0; guess < 2; guess++) {
            double curvature = 0;
            for (size_t i = 0; i < count; i++) {
                pv_price moved = prices[i];
                double change = to->excess[i] - from->excess[i];
                moved.subgradient += guess ? shift * change : 0;
                place(bundle, &moved);
                if (prices[i].price > 0 || moved.price > 0)
                    curvature += bundle->step_size * prices[i].scale * change * change;
            }
            shift = fmin(shift, (highest - lowest) / curvature);
        }
        from->weight -= shift;
        to->weight += shift;
        for (size_t i = 0; i < count; i++) {
            prices[i].subgradient += shift * (to->excess[i] - from->excess[i]);
            place(bundle, &prices[i]);
        }
    }
}
