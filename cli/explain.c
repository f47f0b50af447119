// The command that explains one row.
#include "cli/cli.h"

enum { MOST_LABELS_SHOWN = 20 };

static pv_status explain(cli_call *call) {
    CLI_TRY(cli_open_decider(call));
    return pv_predictor_explain(call->predictor, call->data, 0, call->options, &call->result,
                                call->err);
}

static void print_rule(const json_t *rule) {
    printf("rule %s", cli_text(rule, "rule").text);
    const json_t *reason = json_object_get(rule, "reason");
    if (json_string_length(reason) == 0) return;
    fputs(" \"", stdout);
    cli_print_flowed(reason);
    putchar('"');
}

static void print_cause(const json_t *cause) {
    fputs("  ", stdout);
    cli_print_list(json_object_get(cause, "labels"), MOST_LABELS_SHOWN);
    fputs("\n    by ", stdout);
    print_rule(cause);
    if (json_is_string(json_object_get(cause, "binding")))
        printf(", for %s", cli_text(cause, "binding").text);
    printf("\n    %s:%lld: ", cli_text(cause, "file").text,
           json_integer_value(json_object_get(cause, "line")));
    cli_print_flowed(json_object_get(cause, "statement"));
    const char *name, *lead = "\n    because ";
    json_t *value;
    json_object_foreach (json_object_get(cause, "values"), name, value) {
        printf("%s%s is ", lead, pv_show_text((pv_text){name, strlen(name)}).text);
        cli_print_flowed(value);
        lead = ", ";
    }
    size_t index;
    json_array_foreach (json_object_get(cause, "table_rows"), index, value) {
        fputs("\n    matching ", stdout);
        cli_print_flowed(value);
    }
    putchar('\n');
}

static void print_figures(const char *title, const json_t *figures, bool shares) {
    const char *name;
    const json_t *figure;
    size_t count = 0;
    json_object_foreach ((json_t *)figures, name, figure) {
        if (count++ < MOST_LABELS_SHOWN)
            printf("%s%s %s", count > 1 ? ", " : title,
                   pv_show_text((pv_text){name, strlen(name)}).text,
                   pv_show_figure(json_number_value(figure), shares).text);
    }
    if (count) puts(count > MOST_LABELS_SHOWN ? ", ..." : "");
}

static void print_earlier(const json_t *earlier) {
    if (!json_is_object(earlier)) return;
    const char *state = json_string_value(json_object_get(earlier, "state"));
    if (strcmp(state, "unanswered") == 0) {
        printf("Row %s has the same id, and got no label\n",
               pv_show_count(cli_count(earlier, "row")).text);
        return;
    }
    printf("An earlier decision %s: %s, ", strcmp(state, "stands") == 0 ? "stands" : "cannot stand",
           cli_text(earlier, "prediction").text);
    if (json_object_get(earlier, "column"))
        printf("fixed in column `%s`\n", cli_text(earlier, "column").text);
    else if (json_object_get(earlier, "decided"))
        printf("in the ledger since %s UTC\n", cli_text(earlier, "decided").text);
    else
        printf("given to row %s, which has the same id\n",
               pv_show_count(cli_count(earlier, "row")).text);
}

static const char *why_nothing(const json_t *story) {
    const json_t *earlier = json_object_get(story, "earlier");
    if (!json_is_object(earlier))
        return strcmp(cli_text(story, "status").text, "none") == 0 ? "there is no `fallback`"
                                                                   : "no labelling obeys";
    const char *state = json_string_value(json_object_get(earlier, "state"));
    if (strcmp(state, "forbidden") == 0) return "the row rules now forbid that decision";
    return strcmp(state, "contradicted") == 0 ? "the row is fixed to another"
                                              : "rows with one id get one answer";
}

static void print_decision(const json_t *story) {
    const json_t *preferred = json_object_get(story, "preferred");
    const json_t *best = json_object_get(story, "best_allowed");
    const json_t *probability = json_object_get(story, "probability");
    const json_t *costs = json_object_get(story, "expected_costs");
    print_figures("Probabilities: ", json_object_get(story, "probabilities"), true);
    print_figures("Expected costs: ", costs, false);
    if (json_is_string(preferred)) printf("The model preferred: %s\n", cli_string(preferred).text);
    if (!json_equal(preferred, best) && cli_flag(story, "trained_through_rules")) {
        puts("  It was trained through its rules, so its scores for forbidden labels mean little:\n"
             "  this is not what a model trained with no rules would say.");
    }
    print_earlier(json_object_get(story, "earlier"));
    size_t index;
    json_t *mover;
    json_array_foreach (json_object_get(story, "moved_by"), index, mover) {
        printf("Moved from %s by ", cli_string(best).text);
        print_rule(mover);
        putchar('\n');
    }
    if (json_is_number(probability)) {
        printf("Output: %s (probability %.1f%% among the allowed)\n",
               cli_text(story, "prediction").text, 100 * json_number_value(probability));
    } else if (strcmp(cli_text(story, "status").text, "ok") == 0) {
        printf("Output: %s\n", cli_text(story, "prediction").text);
    }
    json_array_foreach (json_object_get(story, "went_against"), index, mover) {
        fputs("  It goes against ", stdout);
        print_rule(mover);
        puts(", which is no breach");
    }
}

static pv_status print_factors(const json_t *story, pv_error *err) {
    enum { MOST_SHOWN = 8 };
    const json_t *factors = json_object_get(story, "factors");
    if (!json_array_size(factors)) return PV_OK;
    printf("Its score against %s is %+.3f: %+.3f %s\n", cli_text(story, "against").text,
           cli_number(story, "margin"), cli_number(story, "base"),
           cli_flag(story, "base_from_scores")
               ? "from the outside scores, corrected as for a usual row, and"
               : "for a usual row, and");
    cli_grid grid = {0};
    double rest = 0;
    for (size_t i = 0; i < json_array_size(factors); i++) {
        const json_t *factor = json_array_get(factors, i),
                     *value = json_object_get(factor, "value");
        double contribution = cli_number(factor, "contribution");
        if (i >= MOST_SHOWN) {
            rest += contribution;
            continue;
        }
        cli_grid_add(&grid, "%+.3f\t%s is %s\n", contribution, cli_text(factor, "column").text,
                     json_is_number(value)    ? pv_show_number(json_number_value(value)).text
                     : json_is_boolean(value) ? (json_is_true(value) ? "true" : "false")
                     : json_is_null(value)    ? "missing"
                                              : cli_string(value).text);
    }
    if (json_array_size(factors) > MOST_SHOWN)
        cli_grid_add(&grid, "%+.3f\t%s\n", rest,
                     pv_show_counted(json_array_size(factors) - MOST_SHOWN, "other column").text);
    return cli_grid_print(&grid, stdout, err);
}

static pv_status show_story(cli_call *call, const json_t *story) {
    const char *status = json_string_value(json_object_get(story, "status"));
    printf("Row %s\n", pv_show_count(cli_count(story, "row")).text);
    if (strcmp(status, "bad") == 0) {
        puts("The row is bad, so it gets no label and no fallback.");
        return PV_OK;
    }
    const json_t *causes = json_object_get(story, "forbidden");
    const json_t *allowed = json_object_get(story, "allowed");
    puts(json_array_size(causes) ? "Forbidden:" : "Forbidden: nothing");
    for (size_t i = 0; i < json_array_size(causes); i++) print_cause(json_array_get(causes, i));
    fputs(json_array_size(allowed) ? "Allowed: " : "Allowed: nothing", stdout);
    cli_print_list(allowed, MOST_LABELS_SHOWN);
    putchar('\n');
    const json_t *avoided = json_object_get(story, "avoided");
    if (json_array_size(avoided)) puts("Avoided, unless nothing else is left:");
    for (size_t i = 0; i < json_array_size(avoided); i++) print_cause(json_array_get(avoided, i));
    if (json_object_get(story, "preferred"))
        print_decision(story);
    else
        print_earlier(json_object_get(story, "earlier"));
    if (strcmp(status, "fallback") == 0)
        printf("Output: %s (the fallback)\n", cli_text(story, "fallback").text);
    if (strcmp(status, "none") == 0 || strcmp(status, "infeasible") == 0)
        printf("Output: nothing, because %s\n", why_nothing(story));
    return print_factors(story, call->err);
}

const cli_command cli_explain = {
    .name = "explain",
    .usage = "RULES|MODEL DATA --row N",
    .summary = "Show which rules forbade which labels on one row, and what came out",
    .example = "proviso explain therapy.pvm patients.csv --row 17",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = explain,
    .show = show_story,
};
