// The fraction that an author meant by a double: 29/100 for 29%, and a third for 1/3.
#ifndef PV_BATCH_FRACTION_H
#define PV_BATCH_FRACTION_H

#include <stdint.h>

typedef struct pv_fraction {
    int64_t top, bottom; // `bottom` is positive, or 0 where there is no such fraction
} pv_fraction;

// The simplest fraction within a few rounding errors of the number.
pv_fraction pv_fraction_of(double number);

#endif
