// The certificate's page: the verdicts first, then the plots, then the theory and the fingerprints.
#include <math.h>

#include "runtime/certify/certify.h"
#include "runtime/certify/page/html.h"

typedef enum verdict {
    BROKEN,
    NOT_SHOWN,
    BEFORE_BATCHES,
    WITH_CONFIDENCE,
    PROVED,
    WITHIN_BATCHES,
    BY_CONSTRUCTION,
    VERDICTS
} verdict;

static const struct {
    const char *of_rule, *of_test, *shown, *style, *meaning;
} verdicts[VERDICTS] = {
    {"broken", "refuted", "broken", "broken",
     "the data, or a row that the checker found, shows that it fails"},
    {"not shown", "not proved", "not shown", "open",
     "it may hold, but the evidence does not settle it"},
    {"holds before the batch rules", "", "holds before batch rules", "open",
     "the model's own labels keep the order, but a batch rule may then move one and break it"},
    {"holds with confidence", "", "holds with", "likely",
     "it holds on average, on new data of the same kind"},
    {"", "proved", "proved", "sure", "the rules imply it for every possible row"},
    {"holds by construction", "", "holds within each batch", "sure",
     "no rows that are decided together break it; rows of different calls or batches are not "
     "compared"},
    {"holds by construction", "", "holds by construction", "sure",
     "an output that breaks it is never given, whatever the data"},
};

static pv_shown confidence_of(const json_t *certificate) {
    return pv_show_number(100 - 100 * pv_json_real(certificate, "delta"));
}

static void add_badge(const json_t *certificate, verdict which, pv_buffer *out) {
    pv_html(out, "<span class=\"verdict $\">$", verdicts[which].style, verdicts[which].shown);
    if (which == WITH_CONFIDENCE) pv_html(out, " $% confidence", confidence_of(certificate).text);
    pv_html(out, "</span>");
}

// With VERDICTS for `which`, it has no badge.
static void add_rule(const json_t *certificate, const json_t *rule, verdict which, pv_buffer *out) {
    const char *name = pv_html_word(rule, "rule"), *reason = pv_html_word(rule, "reason");
    const json_t *statements = json_object_get(rule, "statements");
    pv_html(out, "<div class=\"rule\"><div>");
    if (which < VERDICTS) add_badge(certificate, which, out);
    pv_html(out, "</div><div><b>$</b> <small>$</small>",
            statements ? *reason ? reason : name : pv_html_word(rule, "title"),
            statements ? *reason ? name : "" : "test");
    for (size_t i = 0; i < json_array_size(statements); i++)
        pv_html(out, "<code>$</code>", json_string_value(json_array_get(statements, i)));
    if (!statements) pv_html(out, "<code>$</code>", pv_html_word(rule, "text"));
    if (*pv_html_word(rule, "why"))
        pv_html(out, "<small>Not shown, as $.</small>", pv_html_word(rule, "why"));
    pv_html(out, "</div></div>\n");
}

// Writes those with this verdict, unless `out` is NULL, and returns how many there are.
static size_t add_rules(const json_t *certificate, verdict which, pv_buffer *out) {
    size_t count = 0, index;
    json_t *entry;
    for (int tests = 0; tests < 2; tests++) {
        json_array_foreach (json_object_get(certificate, tests ? "tests" : "rules"), index, entry) {
            const char *found = pv_html_word(entry, tests ? "status" : "verdict");
            if (strcmp(found, tests ? verdicts[which].of_test : verdicts[which].of_rule) != 0)
                continue;
            if (which >= WITHIN_BATCHES &&
                json_is_true(json_object_get(entry, "within_each_batch")) !=
                    (which == WITHIN_BATCHES))
                continue;
            if (out) add_rule(certificate, entry, which, out);
            count++;
        }
    }
    return count;
}

static void add_cost(const json_t *certificate, pv_buffer *out) {
    double cost = pv_json_real(certificate, "cost"),
           upper = pv_json_real(certificate, "cost_upper");
    if (isnan(cost)) return;
    pv_html(out, "The outputs cost $ a row, on $ rows. ", pv_show_figure(cost, false).text,
            pv_html_count(certificate, "rows").text);
    if (pv_json_real(certificate, "rows_unpriced") > 0)
        pv_html(out, "<b>Of those, $ got no label and count as costing nothing.</b> ",
                pv_html_count(certificate, "rows_unpriced").text);
    if (isnan(upper)) return;
    pv_html(out,
            "With $% confidence, new rows of the same kind cost <b>at most $</b> on average$. ",
            confidence_of(certificate).text, pv_show_figure(upper, false).text,
            json_is_true(json_object_get(certificate, "cost_range_assumed"))
                ? ", if none costs more than the dearest of these"
                : "");
}

static void add_error(const json_t *certificate, pv_buffer *out) {
    double accuracy = pv_json_real(certificate, "accuracy");
    double upper = pv_json_real(certificate, "error_upper");
    if (isnan(accuracy)) return;
    pv_html(out, "The model was wrong on $ of $ rows ($). ",
            pv_html_count(certificate, "errors").text, pv_html_count(certificate, "rows").text,
            pv_show_figure(1 - accuracy, true).text);
    if (isnan(upper)) return;
    pv_html(out,
            "With $% confidence, it is wrong on <b>at most $</b> of new rows of the same kind. ",
            confidence_of(certificate).text, pv_show_ceiling(upper).text);
}

static void add_unlabelled(uint64_t rows, const char *why, pv_buffer *out) {
    if (rows) pv_html(out, "$ got no label: $. ", pv_show_counted(rows, "row").text, why);
}

// It names each kind of shortfall that makes the certificate unmet.
static void add_headline(const json_t *certificate, pv_buffer *out) {
    size_t total = 0, broken = add_rules(certificate, BROKEN, NULL),
           open = add_rules(certificate, NOT_SHOWN, NULL);
    for (verdict which = 0; which < VERDICTS; which++) total += add_rules(certificate, which, NULL);
    bool held_out = !json_is_false(json_object_get(certificate, "held_out"));
    uint64_t none = (uint64_t)pv_json_real(certificate, "rows_none"),
             infeasible = (uint64_t)pv_json_real(certificate, "rows_infeasible");
    bool alarm = broken || !held_out || none || infeasible;
    pv_html(out, "<div class=\"$\"><p><b>", alarm ? "alarm" : "lead");
    if (!held_out) pv_html(out, "This data shows nothing of new rows. ");
    add_unlabelled(none, "the rules allow none, and there is no fallback", out);
    add_unlabelled(infeasible, "no labelling obeys the rules", out);
    if (broken || open)
        pv_html(out, "Requirements: $ met, $ not shown, $ broken.",
                pv_show_count(total - broken - open).text, pv_show_count(open).text,
                pv_show_count(broken).text);
    else if (!alarm && add_rules(certificate, BEFORE_BATCHES, NULL))
        pv_html(out, "Every requirement holds, but an order only before the batch rules.");
    else if (!alarm)
        pv_html(out, total ? "Every requirement holds." : "The rule file states no requirement.");
    pv_html(out, "</b></p>");
}

static void add_summary(const json_t *certificate, pv_buffer *out) {
    add_headline(certificate, out);
    pv_html(out, "<p>");
    add_cost(certificate, out);
    add_error(certificate, out);
    if (json_is_true(json_object_get(certificate, "copied")))
        pv_html(out, "<b>Many of these rows are copies, so they guarantee nothing.</b>");
    else if (json_is_false(json_object_get(certificate, "held_out")))
        pv_html(out, "<b>It was trained on these rows, or on many of them, so they guarantee "
                     "nothing of new ones.</b>");
    else if (json_is_null(json_object_get(certificate, "held_out")))
        pv_html(out, "<b>All of this assumes that the model which made the scores never saw these "
                     "rows. Proviso cannot check that.</b>");
    if (pv_json_real(certificate, "largest_unit") > 1)
        pv_html(
            out,
            " Batch rules tie rows together, so that rests on the number of independent groups: $.",
            pv_html_count(certificate, "independent_units").text);
    double alone = pv_json_real(json_object_get(certificate, "before_batch_rules"), "error_upper");
    if (!isnan(alone))
        pv_html(out,
                " For one row before the batch rules, which may change its label, the bound is $.",
                pv_show_ceiling(alone).text);
    alone = pv_json_real(json_object_get(certificate, "before_batch_rules"), "cost_upper");
    if (!isnan(alone))
        pv_html(out, " Before the batch rules, the bound on the mean cost is $.",
                pv_show_figure(alone, false).text);
    if (pv_json_real(certificate, "rows_left_out") > 0)
        pv_html(out, " Rows left out as bad or unlabelled: $.",
                pv_html_count(certificate, "rows_left_out").text);
    pv_html(out, "</p></div>\n");
}

static void add_verdicts(const json_t *certificate, pv_buffer *out) {
    bool present[VERDICTS];
    pv_html(out, "<h2>Verdicts</h2>\n");
    for (verdict which = 0; which < VERDICTS; which++)
        present[which] = add_rules(certificate, which, out);
    pv_html(out, "<ul class=\"quiet\">");
    for (verdict which = 0; which < VERDICTS; which++)
        if (present[which])
            pv_html(out, "<li><b>$$</b>: $.</li>", verdicts[which].shown,
                    which == WITH_CONFIDENCE ? " confidence" : "", verdicts[which].meaning);
    pv_html(out, "<li>The rules are taken as their author wrote them. Whether they are the right "
                 "rules is for an audit to say.</li></ul>\n");
}

static void add_preferences(const json_t *certificate, pv_buffer *out) {
    const json_t *rules = json_object_get(certificate, "preferences");
    if (json_array_size(rules))
        pv_html(out, "<h2>Costs and second choices</h2><p>These guide the choice among the allowed "
                     "labels. They promise nothing, so they have no verdict.</p>\n");
    for (size_t i = 0; i < json_array_size(rules); i++)
        add_rule(certificate, json_array_get(rules, i), VERDICTS, out);
}

static void add_params(const json_t *certificate, pv_buffer *out) {
    json_t *params = json_object_get(certificate, "params"), *value;
    const char *name;
    if (!json_object_size(params)) return;
    pv_html(out, "<h2>The values of the params</h2><p>The rules above use these, whatever their "
                 "reasons say.</p>\n");
    json_object_foreach (params, name, value)
        pv_html(out, "<p><code>$ = $</code></p>\n", name, json_string_value(value));
}

static void add_bound(json_t *bound, pv_buffer *out) {
    bool vacuous = json_is_true(json_object_get(bound, "vacuous"));
    const json_t *assumptions = json_object_get(bound, "assumptions");
    const char *key;
    json_t *value;
    pv_html(out, "<div class=\"bound\"><h3>$ <small>$ $</small> &le; $ $</h3>",
            pv_html_word(bound, "name"), pv_html_word(bound, "rule"), pv_html_word(bound, "group"),
            pv_show_figure(pv_json_real(bound, "value"), false).text, vacuous ? "(vacuous)" : "");
    pv_html(out,
            "<p>It bounds $. <small>Source: $.</small></p><p><code>$</code></p><p class=\"terms "
            "quiet\">",
            pv_html_word(bound, "covers"), pv_html_word(bound, "source"),
            pv_html_word(bound, "formula"));
    json_object_foreach (bound, key, value) {
        if (!json_is_number(value) || strcmp(key, "value") == 0) continue;
        pv_shown shown = json_is_integer(value) ? pv_html_count(bound, key)
                                                : pv_show_figure(json_number_value(value), false);
        pv_html(out, "<span>$ = $</span>", key, shown.text);
    }
    pv_html(out, "</p><ul class=\"quiet\">");
    for (size_t i = 0; i < json_array_size(assumptions); i++)
        pv_html(out, "<li>$</li>", json_string_value(json_array_get(assumptions, i)));
    pv_html(out, "</ul></div>\n");
}

static void add_theory(const json_t *certificate, pv_buffer *out) {
    size_t index;
    json_t *entry;
    pv_html(out,
            "<h2>What learning theory adds</h2><p>The figure at the top is measured, and is the "
            "one to rely on. "
            "These bounds are for specialists. Each holds with $% confidence, and is usually far "
            "looser. "
            "A <i>vacuous</i> one is so large that it is true of any model.</p>\n",
            confidence_of(certificate).text);
    json_array_foreach (json_object_get(certificate, "bounds"), index, entry) add_bound(entry, out);
    pv_html(out, "<h3>Not given</h3><ul class=\"quiet\">");
    json_array_foreach (json_object_get(certificate, "bounds_not_given"), index, entry)
        pv_html(out, "<li><b>$</b>: $.</li>", pv_html_word(entry, "name"),
                pv_html_word(entry, "why"));
    pv_html(out, "</ul>\n");
}

static void add_fingerprints(const json_t *certificate, pv_buffer *out) {
    const json_t *prints = json_object_get(certificate, "fingerprints"),
                 *training = json_object_get(certificate, "training");
    const char *data = pv_html_word(certificate, "data_file"), *slash = strrchr(data, '/');
    const char *line = "<div class=\"rule\"><b>$</b><div>$<code>$</code></div></div>\n";
    pv_html(out, "<h2>What this page is about</h2>\n");
    pv_html(out, line, "Rules", pv_html_word(certificate, "rules_file"),
            pv_html_word(prints, "rules"));
    bool outside = json_object_get(prints, "scores"), trained = json_is_object(training);
    if (outside) pv_html(out, line, "Scores", "another model's", pv_html_word(prints, "scores"));
    if (trained)
        pv_html(out, line, "Model", outside ? "a correction" : pv_html_word(training, "learner"),
                pv_html_word(prints, "model"));
    pv_html(out, line, "Data certified on", slash ? slash + 1 : data, pv_html_word(prints, "data"));
    if (trained)
        pv_html(out,
                "<div class=\"rule\"><b>Data trained on</b><div>$ rows<code>$</code></div></div>\n",
                pv_html_count(training, "rows").text, pv_html_word(training, "data_fingerprint"));
    pv_html(out, "<p class=\"quiet\">A change to any of them changes its fingerprint. Made by "
                 "Proviso " PV_VERSION ".</p>\n");
}

void pv_certificate_page(const json_t *certificate, pv_buffer *out) {
    const char *rules = pv_html_word(certificate, "rules_file"), *slash = strrchr(rules, '/');
    pv_html_begin(out, "Certificate", slash ? slash + 1 : rules, "");
    add_summary(certificate, out);
    add_verdicts(certificate, out);
    add_preferences(certificate, out);
    add_params(certificate, out);
    pv_page_firings(certificate, out);
    pv_page_accuracy(certificate, out);
    pv_page_confusion(certificate, out);
    pv_page_intervals(certificate, out);
    pv_page_multipliers(certificate, out);
    add_theory(certificate, out);
    add_fingerprints(certificate, out);
    pv_html(out, "</body></html>\n");
}
