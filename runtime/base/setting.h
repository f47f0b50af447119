// Reads the value of an option. A wrong one is PV_ERROR_USAGE, and leaves `*out` alone.
#ifndef PV_BASE_SETTING_H
#define PV_BASE_SETTING_H

#include <stdbool.h>

#include "runtime/base/error.h"

pv_status pv_setting_number(const char *name, const char *text, double least, double most,
                            bool whole, double *out, pv_error *err);
// The word's position among `choices`, which is written "a|b".
pv_status pv_setting_choice(const char *name, const char *word, const char *choices, unsigned *out,
                            pv_error *err);

#endif
