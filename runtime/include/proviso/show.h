// Figures and text as Proviso's messages write them, for a host that shows results to people.
#ifndef PROVISO_SHOW_H
#define PROVISO_SHOW_H

#include <proviso/column.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// A short string by value, to pass straight to printf: `pv_show_count(n).text`.
typedef struct pv_shown {
    char text[120];
} pv_shown;

pv_shown pv_show_count(uint64_t count); // 565,892
pv_shown pv_show_number(double number); // the fewest digits that read back the same
pv_shown pv_show_date(double days);     // 2026-03-01
pv_shown pv_show_text(pv_text text);    // control bytes escaped, and cut short with "..."
pv_shown pv_show_ceiling(double share); // an upper bound as a percentage, never rounded down
// A figure for people: "4.98%" for a share, or else four digits.
pv_shown pv_show_figure(double value, bool share);
// "1 row", "2,000 rows": for nouns whose plural adds an s.
pv_shown pv_show_counted(uint64_t count, const char *noun);

#ifdef __cplusplus
}
#endif

#endif
