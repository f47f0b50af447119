// Brings a cap to its normal form.
// Whole amounts make a limit exact, tighten its relaxation, and show when it is only a count.
#include "runtime/batch/model/part.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/limits/limits.h"

static const double rounding = 4e-15;    // of a few operations on one amount
static const double largest_whole = 1e9; // so that totals stay exact in a double

static int compare_entries(const void *left, const void *right) {
    const pv_coefficient *a = left, *b = right;
    if (a->type != b->type) return a->type < b->type ? -1 : 1;
    return (a->label > b->label) - (a->label < b->label);
}

static void combine(pv_form *form) {
    pv_coefficient *entries = form->entries;
    bool sorted = true;
    for (size_t i = 1; i < form->count; i++)
        sorted &= compare_entries(&entries[i - 1], &entries[i]) <= 0;
    if (!sorted) qsort(entries, form->count, sizeof *entries, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < form->count;) {
        pv_coefficient first = entries[i];
        long double sum = 0, size = 0;
        for (; i < form->count && compare_entries(&first, &entries[i]) == 0; i++) {
            sum += entries[i].amount;
            size += fabs(entries[i].amount);
        }
        first.amount = (double)sum;
        if (fabsl(sum) > rounding * size) entries[kept++] = first;
    }
    form->count = kept;
}

static double common_divisor(double a, double b) {
    while (b != 0) {
        double rest = fmod(a, b);
        a = b;
        b = rest;
    }
    return a;
}

// The least factor that makes every amount a whole number, or 0.
static double find_scale(const pv_cap *cap) {
    double scale = 1, largest = 0, divisor = 0;
    for (const pv_form *form = cap->forms; form < cap->forms + cap->form_count; form++) {
        for (size_t i = 0; i < form->count; i++) {
            double amount = fabs(form->entries[i].amount), scaled = amount * scale;
            if (fabs(scaled - nearbyint(scaled)) > rounding * scaled) {
                double more = (double)pv_fraction_of(scaled).bottom;
                scale *= more;
                divisor *= more;
            }
            largest = fmax(largest, amount);
            if (scale == 0 || largest * scale > largest_whole) return 0;
            if (divisor != 1) divisor = common_divisor(divisor, nearbyint(amount * scale));
        }
    }
    return divisor > 0 ? scale / divisor : 1;
}

// No total of a form can be above this, or with `sign` -1 below minus this.
static double reach(const pv_form *form, const uint32_t *type_sizes, double sign) {
    long double total = 0;
    for (size_t i = 0; i < form->count;) {
        uint32_t type = form->entries[i].type;
        double most = 0;
        for (; i < form->count && form->entries[i].type == type; i++)
            most = fmax(most, sign * form->entries[i].amount);
        total += (long double)most * type_sizes[type];
    }
    return (double)total;
}

bool pv_cap_tidy(pv_cap *cap, const uint32_t *type_sizes, bool strict, bool exact) {
    double size = fabs(cap->most) + cap->earlier.size;
    for (pv_form *form = cap->forms; form < cap->forms + cap->form_count; form++) {
        combine(form);
        if (strict) size += reach(form, type_sizes, 1) + reach(form, type_sizes, -1);
    }
    // The solvers take less than the slack, and keep further than it from a strict bound.
    double slack = (strict ? 1.75 : 0.5) * pv_rounding_slack(false, size);
    double scale = find_scale(cap);
    cap->exact = exact || strict;
    if (scale > 0) {
        for (pv_form *form = cap->forms; form < cap->forms + cap->form_count; form++)
            for (size_t i = 0; i < form->count; i++)
                form->entries[i].amount = nearbyint(form->entries[i].amount * scale);
        cap->whole = true;
        cap->most *= scale;
        cap->unit /= scale;
        slack = exact ? rounding * (fabs(cap->most) + cap->earlier.size * scale) : slack * scale;
        cap->most = strict ? ceil(cap->most - slack) - 1 : floor(cap->most + slack);
    } else if (strict) {
        cap->most = nextafter(cap->most - slack, -INFINITY);
    }
    return cap->form_count > 1 || reach(cap->forms, type_sizes, 1) > cap->most;
}
