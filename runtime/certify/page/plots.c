// The page's bars, intervals and multipliers. Bars are HTML, so their words wrap on a phone.
#include <math.h>

#include "runtime/certify/page/html.h"
#include "runtime/report/plot.h"

enum { MOST_LINES = 8 };

static void add_bar(const char *name, double share, const char *count, pv_buffer *out) {
    pv_html(out,
            "<div class=\"bar\"><span>$</span><div class=\"track\"><i class=\"fill\" "
            "style=\"width:$\"></i></div>"
            "<span><small>$</small>&ensp;$</span></div>\n",
            name, pv_html_width(share).text, count, pv_html_width(share).text);
}

void pv_page_firings(const json_t *certificate, pv_buffer *out) {
    double rows = pv_json_real(certificate, "rows") + pv_json_real(certificate, "rows_left_out");
    const json_t *rules = json_object_get(certificate, "rules");
    const json_t *preferences = json_object_get(certificate, "preferences");
    size_t count = json_array_size(rules), shown = 0;
    for (size_t i = 0; i < count + json_array_size(preferences); i++) {
        const json_t *rule =
            i < count ? json_array_get(rules, i) : json_array_get(preferences, i - count);
        if (isnan(pv_json_real(rule, "fired"))) continue;
        if (!shown++)
            pv_html(out,
                    "<h2>How often each rule acts</h2><p>The rows on which it forbade or avoided a "
                    "label, or "
                    "changed the output. "
                    "Together the rules leave just one label on $ of rows.</p>\n",
                    pv_html_width(pv_json_real(certificate, "p0")).text);
        add_bar(pv_html_word(rule, "rule"), pv_json_real(rule, "fired") / rows,
                pv_show_counted((uint64_t)pv_json_real(rule, "fired"), "row").text, out);
    }
}

void pv_page_accuracy(const json_t *certificate, pv_buffer *out) {
    if (isnan(pv_json_real(certificate, "accuracy"))) return;
    pv_html(out, "<h2>How often the model is right</h2>\n");
    add_bar("with its rules", pv_json_real(certificate, "accuracy"), "", out);
    add_bar("with the rules taken away", pv_json_real(certificate, "accuracy_without_rules"), "",
            out);
    if (json_is_true(json_object_get(certificate, "trained_through_rules")))
        pv_html(out, "<p class=\"quiet\">This model was trained through its rules, and never "
                     "learnt what they decide. "
                     "The second bar is not what a model trained with no rules would reach.</p>\n");
}

// The strip shows the interval and the limit, with a margin on each side.
static void add_strip(const json_t *entry, pv_buffer *out) {
    double value = pv_json_real(entry, "value"), limit = pv_json_real(entry, "limit");
    double lower = pv_json_real(entry, "lower"), upper = pv_json_real(entry, "upper");
    double least = fmin(fmin(lower, value), limit), most = fmax(fmax(upper, value), limit);
    double width = most > least ? (most - least) * 1.5 : 1, start = (least + most - width) / 2;
    double from = isnan(lower) ? 0 : (lower - start) / width,
           to = isnan(upper) ? 1 : (upper - start) / width;
    double line = (limit - start) / width;
    char op = pv_html_word(entry, "op")[0];
    pv_html(out,
            "<div class=\"track\"><i class=\"within\" style=\"left:$;right:$\"></i><i "
            "class=\"span\" style=\"left:$;right:$\"></i>"
            "<i class=\"limit\" style=\"left:$\"></i><i class=\"dot\" style=\"left:$\"></i></div>",
            pv_html_width(op == '<' ? 0 : line).text, pv_html_width(op == '>' ? 0 : 1 - line).text,
            pv_html_width(from).text, pv_html_width(1 - to).text, pv_html_width(line).text,
            pv_html_width((value - start) / width).text);
}

static void add_interval(const json_t *entry, pv_buffer *out) {
    bool share = json_is_true(json_object_get(entry, "share"));
    double value = pv_json_real(entry, "value"), lower = pv_json_real(entry, "lower"),
           upper = pv_json_real(entry, "upper");
    pv_html(out, "<div class=\"interval\"><b>$</b> $ <small>$</small>", pv_html_word(entry, "rule"),
            pv_html_word(entry, "group"), pv_html_word(entry, "reason"));
    if (*pv_html_word(entry, "unjudged")) {
        pv_html(out, "<p class=\"quiet\">It is not judged: $.</p></div>\n",
                pv_html_word(entry, "unjudged"));
        return;
    }
    if (isnan(value)) {
        pv_html(out, "<p class=\"quiet\">There are no rows to measure it on.</p></div>\n");
        return;
    }
    add_strip(entry, out);
    pv_html(out,
            "<p class=\"quiet\">Limit $ $. Measured: <b>$</b>, on $ rows. True value: from $ to $.",
            pv_html_word(entry, "op"), pv_show_figure(pv_json_real(entry, "limit"), share).text,
            pv_show_figure(value, share).text, pv_html_count(entry, "rows").text,
            isnan(lower) ? "no known floor" : pv_show_figure(lower, share).text,
            isnan(upper) ? "no known ceiling" : pv_show_figure(upper, share).text);
    if (!isnan(pv_json_real(entry, "clipped_at")))
        pv_html(out, " For that range, losses are cut at $.",
                pv_show_figure(pv_json_real(entry, "clipped_at"), false).text);
    if (json_is_true(json_object_get(entry, "range_assumed")))
        pv_html(out, " It is not shown, since no declared range bounds the amounts.");
    if (strcmp(pv_html_word(entry, "under"), "attack") == 0)
        pv_html(out, " This is the worst attack found; a stronger one may exist.");
    const json_t *before = json_object_get(entry, "before_batch_rules");
    if (json_is_false(json_object_get(entry, "delivered")))
        pv_html(out, " <b>This is before the batch rules, which may change the outputs.</b>");
    else if (!isnan(pv_json_real(before, "lower") + pv_json_real(before, "upper")))
        pv_html(out, " For one row before the batch rules: $, from $ to $.",
                pv_show_figure(pv_json_real(before, "value"), share).text,
                pv_show_figure(pv_json_real(before, "lower"), share).text,
                pv_show_figure(pv_json_real(before, "upper"), share).text);
    if (pv_json_real(entry, "rows_unknown") > 0)
        pv_html(out, " <b>It says nothing of rows that lack a value that it needs</b>, as $ did.",
                pv_html_count(entry, "rows_unknown").text);
    if (*pv_html_word(entry, "absent"))
        pv_html(out, " <b>It is not shown, as there are no rows for $.</b>",
                pv_html_word(entry, "absent"));
    if (*pv_html_word(entry, "on"))
        pv_html(out, " It is measured on $, which training saw.", pv_html_word(entry, "on"));
    pv_html(out, "</p></div>\n");
}

void pv_page_intervals(const json_t *certificate, pv_buffer *out) {
    const json_t *entries = json_object_get(certificate, "expectations");
    if (json_array_size(entries))
        pv_html(out, "<h2>Statistical rules against their limits</h2><p>The dot is what was "
                     "measured, and the blue line is "
                     "where the true value may lie. A rule holds if the whole line is on the green "
                     "side of the black limit.</p>\n");
    for (size_t i = 0; i < json_array_size(entries); i++)
        add_interval(json_array_get(entries, i), out);
}

static pv_series multiplier_series(const json_t *entry, size_t colour, pv_arena *arena) {
    const json_t *history = json_object_get(entry, "multiplier_history");
    size_t count = json_array_size(history);
    double *x = PV_NEW(arena, double, count), *y = PV_NEW(arena, double, count);
    const char *name =
        pv_arena_printf(arena, "%s %s", pv_html_word(entry, "rule"), pv_html_word(entry, "group"));
    for (size_t i = 0; i < count && !arena->failed; i++) {
        x[i] = (double)i;
        y[i] = json_number_value(json_array_get(history, i));
    }
    return (pv_series){name,
                       x,
                       y,
                       .count = count,
                       .style = PV_SERIES_LINE | (count < 2 ? PV_SERIES_DOTS : 0),
                       .colour = colour};
}

void pv_page_multipliers(const json_t *certificate, pv_buffer *out) {
    const json_t *entries =
        json_object_get(json_object_get(certificate, "training"), "expectations");
    if (!json_array_size(entries)) return;
    pv_html(out, "<h2>How hard training had to push</h2><p>Each statistical rule has a multiplier: "
                 "the loss that one more "
                 "unit of slack would save. At zero the rule costs nothing, and the higher it "
                 "settles the more it costs.</p>\n");
    for (size_t first = 0; first < json_array_size(entries); first += MOST_LINES) {
        pv_arena arena = {0};
        pv_series series[MOST_LINES];
        pv_plot plot = {"Multipliers over training",
                        {"round", .whole = true},
                        {"multiplier", .from_zero = true},
                        series,
                        0};
        for (size_t i = first; i < json_array_size(entries) && plot.series_count < MOST_LINES; i++)
            series[plot.series_count++] =
                multiplier_series(json_array_get(entries, i), i - first, &arena);
        if (!arena.failed) pv_plot_svg(&plot, 1, out);
        out->failed |= arena.failed;
        pv_arena_free(&arena);
    }
}
