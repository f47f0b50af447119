// Values as C constants. Users' text reaches any generated C only through these.
#ifndef PV_BACKEND_LITERALS_H
#define PV_BACKEND_LITERALS_H

#include "runtime/base/arena.h"
#include "runtime/base/text.h"

// Each lives in the arena, and is empty if memory runs out. A text with no data is NULL.
const char *pv_c_string(pv_arena *arena, pv_text text);
const char *pv_c_string_in_macro(pv_arena *arena, pv_text text);

pv_shown pv_c_number(double number);

#endif
