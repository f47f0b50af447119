// Charts as SVG: lines and points over two numeric axes. The output stands alone as a
// file or inside an HTML page, and any text in it stays text.
#ifndef PV_REPORT_PLOT_H
#define PV_REPORT_PLOT_H

#include <jansson.h>

#include "runtime/base/buffer.h"

typedef struct pv_axis {
    const char *title;
    bool percent;   // write 0.05 as 5%
    bool from_zero; // show 0 even if no point is near it
    bool whole;     // no ticks between whole numbers
} pv_axis;

enum {
    PV_SERIES_LINE = 1,
    PV_SERIES_DOTS = 2,
    PV_SERIES_CROSSES = 4,
    PV_SERIES_DASHED = 8,
};

// Points that are not finite are left out, and break the line.
typedef struct pv_series {
    const char *name; // NULL keeps it out of the legend
    const double *x, *y;
    size_t count;
    unsigned style;
    size_t colour; // its place in the palette, which repeats
} pv_series;

typedef struct pv_plot {
    const char *title;
    pv_axis x, y;
    const pv_series *series;
    size_t series_count;
} pv_plot;

// Appends one <svg> element with the plots one under another.
void pv_plot_svg(const pv_plot *plots, size_t count, pv_buffer *out);

// Appends the chart of a sweep, from the `points` of its report.
void pv_plot_sweep(const char *param, const json_t *points, pv_buffer *out);

// Appends text so that it is safe in XML or HTML, between tags or quotes. Past `most` code points
// it is cut short with an ellipsis.
void pv_markup_text(pv_buffer *out, pv_text text, size_t most);

#endif
