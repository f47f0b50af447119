// Draws charts as SVG. Coordinates are whole numbers of tenths, so the locale cannot change them.
#include "runtime/report/plot.h"

#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

#include "runtime/base/text.h"

enum {
    WIDTH = 6400,
    LEFT = 800,
    RIGHT = WIDTH - 300,
    TITLE_HEIGHT = 440,
    FRAME_HEIGHT = 2400,
    AXIS_HEIGHT = 580,
    LEGEND_LINE = 200,
    LETTER_WIDTH = 72, // generous, for text of size 120
    MOST_LETTERS = 68,
    MOST_AXIS_LETTERS = 38,
};

// Okabe and Ito's colours, which readers with colour blindness can tell apart.
static const char *const palette[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#555555"};

typedef struct scale {
    double low, high, step;
    int from, to; // where `low` and `high` are drawn
} scale;

void pv_markup_text(pv_buffer *out, pv_text text, size_t most) {
    for (size_t at = 0, letters = 0; at < text.size; letters++) {
        if (letters == most) {
            pv_buffer_puts(out, "\u2026");
            return;
        }
        utf8proc_int32_t letter;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.data + at,
                                                 (utf8proc_ssize_t)(text.size - at), &letter);
        if (size < 1 || letter == 0xfffe || letter == 0xffff ||
            (letter < ' ' && letter != '\n' && letter != '\t'))
            pv_buffer_puts(out, "\ufffd");
        else if (letter < 128 && strchr("<>&\"'", letter))
            pv_buffer_printf(out, "&#%d;", letter);
        else
            pv_buffer_add(out, text.data + at, (size_t)size);
        at += size < 1 ? 1 : (size_t)size;
    }
}

static void draw_text(pv_buffer *out, int x, int y, const char *attributes, const char *text,
                      size_t most) {
    if (!text) return;
    pv_buffer_printf(out, "<text x=\"%d\" y=\"%d\" %s>", x, y, attributes);
    pv_markup_text(out, pv_text_of(text), most);
    pv_buffer_puts(out, "</text>\n");
}

static void cover(scale *axis, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(values[i]) < 1e300)) continue;
        axis->low = fmin(axis->low, values[i]);
        axis->high = fmax(axis->high, values[i]);
    }
}

// Widens the range to ticks of 1, 2 or 5 times a power of ten.
static void round_out(scale *axis, const pv_axis *style) {
    if (style->from_zero || axis->low > axis->high) cover(axis, &(double){0}, 1);
    if (axis->high - axis->low <= 1e-5 * fabs(axis->high) + 1e-300) {
        double room = fabs(axis->high) > 1e-300 ? fabs(axis->high) / 100 : 1;
        axis->low -= axis->low != 0 ? room : 0;
        axis->high += room;
    }
    double least = (axis->high - axis->low) / 6, power = pow(10, floor(log10(least)));
    axis->step = power * (least > 5 * power ? 10 : least > 2 * power ? 5 : least > power ? 2 : 1);
    if (style->whole) axis->step = fmax(axis->step, 1);
    axis->low = floor(axis->low / axis->step + 1e-9) * axis->step;
    axis->high = ceil(axis->high / axis->step - 1e-9) * axis->step;
}

static int place(const scale *axis, double value) {
    double share = fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
    return axis->from + (int)lround(share * (axis->to - axis->from));
}

static void draw_ticks(pv_buffer *out, const scale *axis, const scale *other, const pv_axis *style,
                       bool upright) {
    long first = lround(axis->low / axis->step), last = lround(axis->high / axis->step);
    for (long tick = first; tick <= last; tick++) {
        double value = (double)tick * axis->step;
        int at = place(axis, value);
        char text[40];
        snprintf(text, sizeof text, "%.7g%s", style->percent ? 100 * value : value,
                 style->percent ? "%" : "");
        pv_buffer_printf(out, "<path d=\"M%d %d%c%d\" stroke=\"%s\" stroke-width=\"10\"/>\n",
                         upright ? other->from : at, upright ? at : other->from,
                         upright ? 'H' : 'V', other->to, tick == first ? "#888" : "#e6e6e6");
        if (upright)
            draw_text(out, other->from - 80, at + 40, "text-anchor=\"end\"", text, SIZE_MAX);
        else
            draw_text(out, at, other->from + 200, "text-anchor=\"middle\"", text, SIZE_MAX);
    }
}

static const char *colour_of(const pv_series *series) {
    return palette[series->colour % PV_COUNT(palette)];
}

static void open_stroke(pv_buffer *out, const pv_series *series, bool dashed) {
    pv_buffer_printf(out,
                     "<path fill=\"none\" stroke=\"%s\" stroke-width=\"20\" "
                     "stroke-linejoin=\"round\"%s d=\"",
                     colour_of(series), dashed ? " stroke-dasharray=\"70 50\"" : "");
}

static void draw_mark(pv_buffer *out, const pv_series *series, int x, int y) {
    if (series->style & PV_SERIES_DOTS) {
        pv_buffer_printf(out, "<circle cx=\"%d\" cy=\"%d\" r=\"36\" fill=\"%s\"/>\n", x, y,
                         colour_of(series));
    } else if (series->style & PV_SERIES_CROSSES) {
        open_stroke(out, series, false);
        pv_buffer_printf(out, "M%d %dl120 120m0 -120l-120 120\"/>\n", x - 60, y - 60);
    }
}

static void draw_series(pv_buffer *out, const pv_series *series, const scale *x, const scale *y) {
    if (series->style & (PV_SERIES_LINE | PV_SERIES_DASHED)) {
        open_stroke(out, series, series->style & PV_SERIES_DASHED);
        bool joined = false;
        for (size_t i = 0; i < series->count; i++) {
            bool finite = isfinite(series->x[i]) && isfinite(series->y[i]);
            if (finite)
                pv_buffer_printf(out, "%c%d %d", joined ? 'L' : 'M', place(x, series->x[i]),
                                 place(y, series->y[i]));
            joined = finite;
        }
        pv_buffer_puts(out, "\"/>\n");
    }
    for (size_t i = 0; i < series->count; i++) {
        if (!isfinite(series->x[i]) || !isfinite(series->y[i])) continue;
        draw_mark(out, series, place(x, series->x[i]), place(y, series->y[i]));
    }
}

// Returns the height that it took.
static int draw_legend(pv_buffer *out, const pv_plot *plot, int top) {
    int x = LEFT, y = top, height = 0;
    for (const pv_series *each = plot->series; each < plot->series + plot->series_count; each++) {
        if (!each->name) continue;
        int width = 480 + LETTER_WIDTH * (int)strnlen(each->name, MOST_LETTERS);
        if (x > LEFT && x + width > WIDTH) {
            x = LEFT;
            y += LEGEND_LINE;
        }
        if (each->style & (PV_SERIES_LINE | PV_SERIES_DASHED)) {
            open_stroke(out, each, each->style & PV_SERIES_DASHED);
            pv_buffer_printf(out, "M%d %dh240\"/>\n", x, y + 60);
        }
        draw_mark(out, each, x + 120, y + 60);
        draw_text(out, x + 310, y + 100, "", each->name, MOST_LETTERS);
        x += width;
        height = y - top + LEGEND_LINE + 60;
    }
    return height;
}

// Returns where it ends.
static int draw_plot(pv_buffer *out, const pv_plot *plot, int top) {
    int bottom = top + TITLE_HEIGHT + FRAME_HEIGHT;
    scale x = {INFINITY, -INFINITY, 0, LEFT, RIGHT};
    scale y = {INFINITY, -INFINITY, 0, bottom, top + TITLE_HEIGHT};
    for (const pv_series *each = plot->series; each < plot->series + plot->series_count; each++) {
        cover(&x, each->x, each->count);
        cover(&y, each->y, each->count);
    }
    round_out(&x, &plot->x);
    round_out(&y, &plot->y);
    draw_text(out, LEFT, top + 280, "font-size=\"140\" font-weight=\"bold\"", plot->title,
              MOST_LETTERS - 8);
    draw_ticks(out, &y, &x, &plot->y, true);
    draw_ticks(out, &x, &y, &plot->x, false);
    draw_text(out, (LEFT + RIGHT) / 2, bottom + 420, "text-anchor=\"middle\"", plot->x.title,
              MOST_LETTERS);
    draw_text(out, FRAME_HEIGHT / 2 - bottom, 180,
              "text-anchor=\"middle\" transform=\"rotate(-90)\"", plot->y.title, MOST_AXIS_LETTERS);
    for (size_t i = 0; i < plot->series_count; i++) draw_series(out, &plot->series[i], &x, &y);
    return bottom + AXIS_HEIGHT + draw_legend(out, plot, bottom + AXIS_HEIGHT);
}

void pv_plot_svg(const pv_plot *plots, size_t count, pv_buffer *out) {
    pv_buffer body = {0};
    int height = 0;
    for (size_t i = 0; i < count; i++) height = draw_plot(&body, &plots[i], height);
    pv_buffer_printf(out,
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%d\" "
                     "height=\"%d\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" "
                     "font-size=\"120\" fill=\"#222\">\n<title>",
                     WIDTH / 10, height / 10, WIDTH, height);
    if (count && plots->title) pv_markup_text(out, pv_text_of(plots->title), SIZE_MAX);
    pv_buffer_printf(out, "</title>\n<rect width=\"%d\" height=\"%d\" fill=\"#fff\"/>\n%s</svg>\n",
                     WIDTH, height, pv_buffer_string(&body));
    out->failed |= body.failed;
    pv_buffer_free(&body);
}
