#include "cli/sweep_report.h"

#include <math.h>
#include <stdlib.h>

#include "cli/expectations.h"
#include "runtime/report/plot.h"

enum { MOST_RULES = 3, MOST_SERIES = 4 };

// A rule to show. Of its groups and comparisons, the one nearest to breaking stands for it.
typedef struct shown_rules {
    const json_t *entries[MOST_RULES]; // of the first point
    size_t count;
} shown_rules;

double cli_sweep_number(const char *text) {
    char *end;
    double number = pv_parse_double(text, &end);
    if (end == text || !isfinite(number)) return NAN;
    return !*end ? number : strcmp(end, "%") == 0 ? number / 100 : NAN;
}

static double number_at(const json_t *object, const char *key) {
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? json_number_value(number) : NAN;
}

static bool is_same(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool is_like(const json_t *a, const json_t *b) {
    return is_same(a, b, "rule") && is_same(a, b, "text") && is_same(a, b, "op");
}

static const json_t *nearest(const json_t *point, const char *list, const json_t *like) {
    const json_t *entry, *found = NULL;
    double most = -INFINITY;
    size_t index;
    json_array_foreach (json_object_get(point, list), index, entry) {
        double excess = number_at(entry, "value") - number_at(entry, "limit");
        if (*cli_json_text(json_object_get(entry, "op")).text == '>') excess = -excess;
        if (is_like(entry, like) && (!found || excess > most)) found = entry, most = excess;
    }
    return found;
}

// Those whose limits the param moves come first.
static shown_rules choose_rules(const json_t *points) {
    shown_rules shown = {0};
    const json_t *first = json_array_get(points, 0),
                 *last = json_array_get(points, json_array_size(points) - 1), *entry;
    size_t index;
    for (int pass = 0; pass < 2; pass++) {
        json_array_foreach (json_object_get(first, "expectations"), index, entry) {
            bool wanted =
                pass ||
                !is_same(entry, json_array_get(json_object_get(last, "expectations"), index),
                         "limit");
            for (size_t i = 0; i < shown.count; i++) wanted &= !is_like(entry, shown.entries[i]);
            if (wanted && shown.count < MOST_RULES) shown.entries[shown.count++] = entry;
        }
    }
    return shown;
}

static bool has_test(const json_t *points) {
    return json_object_get(json_array_get(points, 0), "test_accuracy");
}

static void add_accuracy(cli_grid *grid, double accuracy) {
    cli_grid_add(grid, isnan(accuracy) ? "-" : "%.2f%%", 100 * accuracy);
}

static void add_value(cli_grid *grid, const json_t *entry) {
    cli_grid_add(grid, "%s", cli_expectation_figure(entry, json_object_get(entry, "value")).text);
}

pv_status cli_sweep_print(const char *param, const json_t *points, pv_error *err) {
    shown_rules shown = choose_rules(points);
    bool tested = has_test(points);
    cli_grid grid = {.columns = 2 + (1 + shown.count) * (1 + tested)};
    cli_grid_add(&grid, "%s", pv_show_text(pv_text_of(param)).text);
    for (size_t i = 0; i <= shown.count; i++) {
        cli_grid_add(&grid, "%s",
                     i ? cli_json_text(json_object_get(shown.entries[i - 1], "rule")).text
                       : "accuracy");
        if (tested) cli_grid_add(&grid, "on test");
    }
    cli_grid_add(&grid, "%s", "");
    size_t index;
    const json_t *point;
    json_array_foreach (points, index, point) {
        cli_grid_add(&grid, "%s", cli_json_text(json_object_get(point, "setting")).text);
        add_accuracy(&grid, number_at(point, "accuracy"));
        if (tested) add_accuracy(&grid, number_at(point, "test_accuracy"));
        for (size_t i = 0; i < shown.count; i++) {
            add_value(&grid, nearest(point, "expectations", shown.entries[i]));
            if (tested) add_value(&grid, nearest(point, "test_expectations", shown.entries[i]));
        }
        cli_grid_add(&grid, "%s", json_is_true(json_object_get(point, "met")) ? "" : "NOT MET");
    }
    return cli_grid_print(&grid, stdout, err);
}

typedef struct placed {
    double x;
    const json_t *point;
} placed;

typedef struct chart {
    pv_arena arena;
    placed *points; // from left to right
    double *x;
    size_t count;
    pv_axis across;
    pv_plot plots[1 + MOST_RULES];
    pv_series series[1 + MOST_RULES][MOST_SERIES];
} chart;

static int compare_places(const void *a, const void *b) {
    double left = ((const placed *)a)->x, right = ((const placed *)b)->x;
    return (left > right) - (left < right);
}

static void place_points(chart *self, const char *param, const json_t *points) {
    bool numeric = true;
    self->across.title = param;
    for (size_t i = 0; i < self->count; i++) {
        const json_t *point = json_array_get(points, i);
        self->points[i] = (placed){number_at(point, "value"), point};
        numeric &= !isnan(self->points[i].x);
        self->across.percent |=
            strchr(cli_json_text(json_object_get(point, "setting")).text, '%') != NULL;
    }
    for (size_t i = 0; !numeric && i < self->count; i++) self->points[i].x = (double)i + 1;
    if (!numeric)
        self->across =
            (pv_axis){pv_arena_printf(&self->arena, "%s: its values in the order given", param),
                      .whole = true};
    qsort(self->points, self->count, sizeof *self->points, compare_places);
    for (size_t i = 0; i < self->count; i++) self->x[i] = self->points[i].x;
}

// Adds `key` of each point, or with `like`, of that rule's entry in the point's `list`.
static double *add_series(chart *self, size_t plot, pv_series series, const char *key,
                          const char *list, const json_t *like) {
    double *y = PV_NEW(&self->arena, double, self->count);
    for (size_t i = 0; y && i < self->count; i++)
        y[i] = number_at(like ? nearest(self->points[i].point, list, like) : self->points[i].point,
                         key);
    series.x = self->x, series.y = y, series.count = self->count;
    self->series[plot][self->plots[plot].series_count++] = series;
    self->plots[plot].series = self->series[plot];
    return y;
}

static void add_plots(chart *self, const char *param, const json_t *points) {
    const pv_series training = {"training rows", .style = PV_SERIES_LINE | PV_SERIES_DOTS,
                                .colour = 0};
    const pv_series test = {"test rows", .style = PV_SERIES_LINE | PV_SERIES_DOTS, .colour = 4};
    const pv_series limit = {"limit", .style = PV_SERIES_DASHED, .colour = 6};
    const pv_series unmet = {"a rule is not met", .style = PV_SERIES_CROSSES, .colour = 1};
    self->plots[0] =
        (pv_plot){pv_arena_printf(&self->arena, "Accuracy at each value of \u201c%s\u201d", param),
                  self->across, .y = {"accuracy", .percent = true}};
    add_series(self, 0, training, "accuracy", NULL, NULL);
    if (has_test(points)) add_series(self, 0, test, "test_accuracy", NULL, NULL);
    double *marks = add_series(self, 0, unmet, "accuracy", NULL, NULL);
    size_t met = 0;
    for (size_t i = 0; marks && i < self->count; i++)
        if (json_is_true(json_object_get(self->points[i].point, "met"))) marks[i] = NAN, met++;
    if (met == self->count) self->plots[0].series_count--;

    shown_rules shown = choose_rules(points);
    for (size_t plot = 1; plot <= shown.count; plot++) {
        const json_t *like = shown.entries[plot - 1];
        const char *title = pv_arena_printf(
            &self->arena, "Rule %s%s", cli_json_text(json_object_get(like, "rule")).text,
            json_is_string(json_object_get(like, "group")) ? ", in its worst group" : "");
        self->plots[plot] = (pv_plot){title, self->across,
                                      .y = {"value", json_is_true(json_object_get(like, "share"))}};
        add_series(self, plot, training, "value", "expectations", like);
        if (has_test(points)) add_series(self, plot, test, "value", "test_expectations", like);
        add_series(self, plot, limit, "limit", "expectations", like);
    }
}

pv_status cli_sweep_draw(const char *param, const json_t *points, pv_output *output,
                         pv_error *err) {
    chart self = {.count = json_array_size(points)};
    pv_buffer svg = {0};
    self.points = PV_NEW(&self.arena, placed, self.count);
    self.x = PV_NEW(&self.arena, double, self.count);
    if (!self.arena.failed) {
        place_points(&self, param, points);
        add_plots(&self, param, points);
    }
    if (!self.arena.failed) pv_plot_svg(self.plots, 1 + choose_rules(points).count, &svg);
    pv_status status = self.arena.failed || svg.failed
                           ? pv_fail_memory(err)
                           : pv_output_write(output, svg.data, svg.size, err);
    pv_buffer_free(&svg);
    pv_arena_free(&self.arena);
    return status == PV_OK ? pv_output_commit(output, err) : status;
}
