// The chart of a sweep: accuracy, and then each rule's value, against the param.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/json.h"
#include "runtime/report/plot.h"

enum { MOST_SERIES = 3 };

typedef struct placed {
    double x;
    const json_t *point;
} placed;

typedef struct chart {
    pv_arena arena;
    placed *points; // from left to right
    double *x;
    size_t count;
    pv_plot *plots;
    pv_series *series; // MOST_SERIES for each plot
} chart;

static int compare_places(const void *a, const void *b) {
    double left = ((const placed *)a)->x, right = ((const placed *)b)->x;
    return (left > right) - (left < right);
}

static pv_axis place_points(chart *self, const char *param, const json_t *points) {
    bool numeric = true;
    pv_axis across = {.title = param};
    for (size_t i = 0; i < self->count; i++) {
        const json_t *point = json_array_get(points, i);
        self->points[i] = (placed){pv_json_real(point, "value"), point};
        numeric &= !isnan(self->points[i].x);
        across.percent |= strchr(pv_json_shown(point, "setting").text, '%') != NULL;
    }
    for (size_t i = 0; !numeric && i < self->count; i++) self->points[i].x = (double)i + 1;
    qsort(self->points, self->count, sizeof *self->points, compare_places);
    for (size_t i = 0; i < self->count; i++) self->x[i] = self->points[i].x;
    if (numeric) return across;
    return (pv_axis){pv_arena_printf(&self->arena, "%s: its values in the order given", param),
                     .whole = true};
}

// Adds `key` of each point, or of the plot's entry in the point's `list`.
static double *add_series(chart *self, size_t plot, pv_series series, const char *key,
                          const char *list) {
    double *y = PV_NEW(&self->arena, double, self->count);
    for (size_t i = 0; y && i < self->count; i++) {
        const json_t *point = self->points[i].point;
        y[i] = pv_json_real(list ? json_array_get(json_object_get(point, list), plot - 1) : point,
                            key);
    }
    series.x = self->x;
    series.y = y;
    series.count = self->count;
    self->plots[plot].series = &self->series[plot * MOST_SERIES];
    self->series[plot * MOST_SERIES + self->plots[plot].series_count++] = series;
    return y;
}

static void add_plots(chart *self, const char *param, const json_t *points) {
    const unsigned dotted_line = PV_SERIES_LINE | PV_SERIES_DOTS;
    const pv_series training = {"training rows", .style = dotted_line, .colour = 0};
    const pv_series test = {"test rows", .style = dotted_line, .colour = 4};
    const pv_series limit = {"limit", .style = PV_SERIES_DASHED, .colour = 6};
    const pv_series unmet = {"a rule is not met", .style = PV_SERIES_CROSSES, .colour = 1};
    const json_t *first = json_array_get(points, 0), *rule;
    bool tested = json_object_get(first, "test_accuracy");
    pv_axis across = place_points(self, param, points);
    bool costs = json_object_get(first, "cost");
    const char *merit = costs ? "cost" : "accuracy";
    self->plots[0] = (pv_plot){pv_arena_printf(&self->arena, "%s at each value of \u201c%s\u201d",
                                               costs ? "Mean cost" : "Accuracy", param),
                               across, .y = {merit, .percent = !costs}};
    add_series(self, 0, training, merit, NULL);
    if (tested) add_series(self, 0, test, costs ? "test_cost" : "test_accuracy", NULL);
    double *marks = add_series(self, 0, unmet, merit, NULL);
    size_t met = 0, index;
    for (size_t i = 0; marks && i < self->count; i++) {
        if (!json_is_true(json_object_get(self->points[i].point, "met"))) continue;
        marks[i] = NAN;
        met++;
    }
    if (met == self->count) self->plots[0].series_count--;

    json_array_foreach (json_object_get(first, "nearest"), index, rule) {
        const char *title = pv_arena_printf(
            &self->arena, "Rule %s%s", pv_json_shown(rule, "rule").text,
            json_is_string(json_object_get(rule, "group")) ? ", in its worst group" : "");
        self->plots[index + 1] = (pv_plot){
            title, across,
            .y = {.title = "value", .percent = json_is_true(json_object_get(rule, "share"))}};
        add_series(self, index + 1, training, "value", "nearest");
        if (tested) add_series(self, index + 1, test, "value", "test_nearest");
        add_series(self, index + 1, limit, "limit", "nearest");
    }
}

void pv_plot_sweep(const char *param, const json_t *points, pv_buffer *out) {
    size_t plots = 1 + json_array_size(json_object_get(json_array_get(points, 0), "nearest"));
    chart self = {.count = json_array_size(points)};
    self.points = PV_NEW(&self.arena, placed, self.count);
    self.x = PV_NEW(&self.arena, double, self.count);
    self.plots = PV_NEW(&self.arena, pv_plot, plots);
    self.series = PV_NEW(&self.arena, pv_series, plots * MOST_SERIES);
    if (!self.arena.failed) add_plots(&self, param, points);
    if (!self.arena.failed) pv_plot_svg(self.plots, plots, out);
    out->failed |= self.arena.failed;
    pv_arena_free(&self.arena);
}
