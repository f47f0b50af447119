// The page's confusion matrix: a table for a few labels, and for many a map with the commonest
// mistakes in words.
#include <math.h>

#include "runtime/certify/page/html.h"

enum { MOST_IN_TABLE = 8, MOST_NAMED_COLUMNS = 3, MAP = 600, MARGIN = 44 };

#define RIGHT_COLOUR "#5b9bdc"
#define WRONG_COLOUR "#e2574c"

typedef struct matrix {
    const json_t *certificate, *counts;
    size_t labels, sides; // The side after the labels is "no label", if any row has that.
} matrix;

static uint64_t count_at(const matrix *self, size_t truth, size_t output) {
    return (uint64_t)json_integer_value(
        json_array_get(json_array_get(self->counts, truth), output));
}

static const char *name_at(const matrix *self, size_t side) {
    if (side < self->labels)
        return json_string_value(
            json_array_get(json_object_get(self->certificate, "labels"), side));
    const char *fallback = pv_html_word(self->certificate, "fallback");
    return *fallback ? fallback : "(no label)";
}

static uint64_t total_of(const matrix *self, size_t truth) {
    uint64_t total = 0;
    for (size_t output = 0; output < self->sides; output++) total += count_at(self, truth, output);
    return total;
}

// A colour whose strength is the count's share of its line. The root keeps small shares visible.
static void add_colour(bool right, uint64_t count, uint64_t total, pv_buffer *out) {
    pv_buffer_printf(out, "%s%02x", right ? RIGHT_COLOUR : WRONG_COLOUR,
                     count ? (int)(255 * sqrt((double)count / (double)total)) : 0);
}

static void add_table(const matrix *self, pv_buffer *out) {
    bool numbered = self->sides > MOST_NAMED_COLUMNS;
    pv_html(out, "<table class=\"matrix\"><thead><tr><th>recorded &darr; output &rarr;</th>");
    for (size_t side = 0; side < self->sides; side++)
        pv_html(out, "<th>$</th>", numbered ? pv_show_count(side + 1).text : name_at(self, side));
    pv_html(out, "</tr></thead>\n");
    for (size_t truth = 0; truth < self->sides; truth++) {
        pv_html(out, "<tr><th>$$$</th>", numbered ? pv_show_count(truth + 1).text : "",
                numbered ? ". " : "", name_at(self, truth));
        for (size_t output = 0; output < self->sides; output++) {
            pv_html(out, "<td style=\"background:");
            add_colour(truth == output, count_at(self, truth, output), total_of(self, truth), out);
            pv_html(out, "\">$</td>", pv_show_count(count_at(self, truth, output)).text);
        }
        pv_html(out, "</tr>\n");
    }
    pv_html(out, "</table>\n");
}

static void add_map(const matrix *self, pv_buffer *out) {
    size_t step = self->sides <= 12 ? 1 : self->sides <= 50 ? 5 : (self->sides + 99) / 100 * 10;
    pv_buffer_printf(out,
                     "<svg role=\"img\" aria-label=\"confusion matrix\" width=\"%d\" viewBox=\"0 0 "
                     "%d %d\" font-size=\"18\" fill=\"#566070\">",
                     MAP + MARGIN, MAP + 2 * MARGIN, MAP + MARGIN + 10);
    for (size_t number = step; number <= self->sides; number += step) {
        size_t at = MARGIN + (2 * number - 1) * MAP / (2 * self->sides);
        pv_buffer_printf(out,
                         "<text x=\"%zu\" y=\"%d\" text-anchor=\"middle\">%zu</text><text x=\"%d\" "
                         "y=\"%zu\" text-anchor=\"end\">%zu</text>",
                         at, MARGIN - 8, number, MARGIN - 6, at + 6, number);
    }
    pv_buffer_printf(out,
                     "\n<svg x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %zu %zu\" "
                     "shape-rendering=\"crispEdges\">"
                     "<rect width=\"100%%\" height=\"100%%\" fill=\"#f4f6f8\"/>\n",
                     MARGIN, MARGIN, MAP, MAP, self->sides, self->sides);
    for (size_t truth = 0; truth < self->sides; truth++) {
        uint64_t total = total_of(self, truth);
        for (size_t output = 0; output < self->sides; output++) {
            uint64_t count = count_at(self, truth, output);
            if (!count) continue;
            pv_buffer_printf(out, "<rect x=\"%zu\" y=\"%zu\" width=\"1\" height=\"1\" fill=\"",
                             output, truth);
            add_colour(truth == output, count, total, out);
            pv_html(out, "\"><title>$ &rarr; $: $</title></rect>\n", name_at(self, truth),
                    name_at(self, output), pv_show_count(count).text);
        }
    }
    pv_html(out, "</svg></svg>\n");
}

static void add_mistakes(const matrix *self, pv_buffer *out) {
    const json_t *mistakes = json_object_get(self->certificate, "commonest_mistakes"), *mistake;
    size_t index;
    if (!json_array_size(mistakes)) return;
    pv_html(out, "<h3>The commonest mistakes</h3><table><tr><th>recorded</th><th>output</th><th "
                 "class=\"figure\">rows</th></tr>\n");
    json_array_foreach (mistakes, index, mistake)
        pv_html(out, "<tr><td>$</td><td>$</td><td class=\"figure\">$</td></tr>\n",
                name_at(self, (size_t)pv_json_real(mistake, "recorded")),
                name_at(self, (size_t)pv_json_real(mistake, "output")),
                pv_html_count(mistake, "rows").text);
    pv_html(out, "</table>\n");
}

// Where the data records a truth that is no label, no output is right or wrong.
static void add_outcomes(const matrix *self, const json_t *truths, pv_buffer *out) {
    pv_html(out, "<h2>What was decided, by what was true</h2><table class=\"matrix\"><thead><tr>"
                 "<th>true &darr; output &rarr;</th>");
    for (size_t side = 0; side < self->sides; side++)
        pv_html(out, "<th>$</th>", name_at(self, side));
    pv_html(out, "</tr></thead>\n");
    for (size_t truth = 0; truth < json_array_size(truths); truth++) {
        pv_html(out, "<tr><th>$</th>", json_string_value(json_array_get(truths, truth)));
        for (size_t output = 0; output < self->sides; output++)
            pv_html(out, "<td>$</td>", pv_show_count(count_at(self, truth, output)).text);
        pv_html(out, "</tr>\n");
    }
    pv_html(out, "</table>\n");
}

void pv_page_confusion(const json_t *certificate, pv_buffer *out) {
    matrix self = {certificate, json_object_get(certificate, "confusion"),
                   json_array_size(json_object_get(certificate, "labels")), 0};
    if (!json_is_array(self.counts)) return;
    self.sides = self.labels;
    const json_t *truths = json_object_get(certificate, "truths");
    for (size_t side = 0; side < json_array_size(self.counts); side++)
        if (count_at(&self, side, self.labels) || (!truths && count_at(&self, self.labels, side)))
            self.sides = self.labels + 1;
    if (truths) {
        if (self.sides <= MOST_IN_TABLE) add_outcomes(&self, truths, out);
        return;
    }
    pv_html(out, "<h2>What it mistakes for what</h2><p>Each line is a recorded label, and each "
                 "column an output. "
                 "Blue is right and red is wrong.</p>\n");
    if (self.sides <= MOST_IN_TABLE) {
        add_table(&self, out);
        return;
    }
    add_map(&self, out);
    add_mistakes(&self, out);
    pv_html(out, "<h3>The labels, by number</h3><ol class=\"key quiet\">");
    for (size_t side = 0; side < self.sides; side++)
        pv_html(out, "<li>$</li>", name_at(&self, side));
    pv_html(out, "</ol>\n");
}
