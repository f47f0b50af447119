// Reports each mistake in a rule file once, however often its text is read or expanded.
#ifndef PV_SYNTAX_REPORT_H
#define PV_SYNTAX_REPORT_H

#include "compiler/diagnostics.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"

enum { PV_MAX_MISTAKES = 500 };

typedef struct pv_reporter {
    pv_diagnostics *diagnostics;
    const pv_sources *sources;
    // Mistakes inside the standard library are shown here, at the author's call, unless line is 0.
    pv_place call;
    size_t mistakes; // counts repeats too, so callers can tell whether a step failed
    size_t shown;
    bool stopped; // a limit was reached, so nothing more is worth saying
    bool failed;  // memory ran out
    pv_diagnostic *latest;
    pv_names places;
} pv_reporter;

// Returns false, for a check to return in turn.
bool pv_mistake(pv_reporter *reporter, pv_place place, const char *format, ...) PV_PRINTF(3, 4);
void pv_warn(pv_reporter *reporter, pv_place place, const char *format, ...) PV_PRINTF(3, 4);
// Says how to mend the mistake or warning just reported.
void pv_advise(pv_reporter *reporter, const char *format, ...) PV_PRINTF(2, 3);

// Advises the nearest name, if there is one.
void pv_suggest(pv_reporter *reporter, pv_suggestion suggestion);

// From the start of `first` to the end of `last`.
static inline pv_place pv_place_join(pv_place first, pv_place last) {
    first.size = last.offset + last.size - first.offset;
    return first;
}

// Takes the arguments of pv_mistake as a list.
PV_PRINTF(4, 0)
void pv_report(pv_reporter *reporter, pv_level level, pv_place place, const char *format,
               va_list arguments);

#endif
