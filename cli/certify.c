// The command that says what is guaranteed of a model.
#include <math.h>

#include "cli/cli.h"

static pv_status certify(cli_call *call) {
    CLI_TRY(cli_open_measured(call));
    return pv_predictor_certify(call->predictor, call->data, call->options, &call->result,
                                call->err);
}

static void print_error_bound(const json_t *certificate) {
    double confidence = 100 * (1 - cli_number(certificate, "delta"));
    bool has_errors = !isnan(cli_number(certificate, "errors"));
    bool has_cost = json_object_get(certificate, "cost");
    pv_shown rows = pv_show_counted(cli_count(certificate, "rows"), "row");
    if (has_cost)
        printf("The mean cost on %s is %s.\n", rows.text,
               pv_show_figure(cli_number(certificate, "cost"), false).text);
    if (has_errors)
        printf("Wrong on %s of %s (%s).\n", pv_show_count(cli_count(certificate, "errors")).text,
               rows.text, pv_show_figure(1 - cli_number(certificate, "accuracy"), true).text);
    if (json_is_false(json_object_get(certificate, "held_out"))) {
        printf("These are %s rows, so they guarantee nothing of new ones.\n",
               cli_flag(certificate, "copied") ? "copied" : "training");
        return;
    }
    if (has_cost)
        printf("With %g%% confidence, the mean cost on new data of the same kind is at most %s.\n",
               confidence, pv_show_figure(cli_number(certificate, "cost_upper"), false).text);
    if (has_errors)
        printf("With %g%% confidence, the error on new data of the same kind is at most %s.\n",
               confidence, pv_show_ceiling(cli_number(certificate, "error_upper")).text);
    if (cli_number(certificate, "largest_unit") > 1)
        printf(
            "Batch rules tie rows together, so that rests on %s.\n",
            pv_show_counted(cli_count(certificate, "independent_units"), "independent group").text);
    double alone = cli_number(json_object_get(certificate, "before_batch_rules"), "error_upper");
    if (!isnan(alone))
        printf("For one row before the batch rules, it is at most %s.\n",
               pv_show_ceiling(alone).text);
    alone = cli_number(json_object_get(certificate, "before_batch_rules"), "cost_upper");
    if (!isnan(alone))
        printf("Before the batch rules, the mean cost is at most %s.\n",
               pv_show_figure(alone, false).text);
}

static pv_status print_verdicts(const json_t *certificate, pv_error *err) {
    cli_grid grid = {0};
    size_t index;
    const json_t *entry;
    cli_grid_add(&grid, "rule\tverdict\n");
    json_array_foreach (json_object_get(certificate, "rules"), index, entry)
        cli_grid_add(&grid, "%s\t%s%s\n", cli_text(entry, "rule").text,
                     cli_text(entry, "verdict").text,
                     cli_flag(entry, "within_each_batch") ? ", within each batch" : "");
    json_array_foreach (json_object_get(certificate, "tests"), index, entry)
        cli_grid_add(&grid, "test \"%s\"\t%s\n", cli_text(entry, "title").text,
                     cli_text(entry, "status").text);
    putchar('\n');
    return cli_grid_print(&grid, stdout, err);
}

static pv_status print_intervals(const json_t *expectations, pv_error *err) {
    static const char *const figures[] = {"value", "lower", "upper"};
    if (!json_array_size(expectations)) return PV_OK;
    cli_grid grid = {0};
    size_t index;
    const json_t *entry;
    cli_grid_add(&grid, "statistical rule\tvalue\tfrom\tto\tlimit\tmet\n");
    json_array_foreach (expectations, index, entry) {
        const json_t *met = json_object_get(entry, "met");
        pv_shown group = cli_text(entry, "group");
        cli_grid_add(&grid, "%s%s%s\t", cli_text(entry, "rule").text, *group.text ? ", " : "",
                     group.text);
        for (size_t i = 0; i < CLI_COUNT(figures); i++)
            cli_grid_add(&grid, "%s\t",
                         isnan(cli_number(entry, figures[i]))
                             ? "-"
                             : cli_figure(entry, entry, figures[i]).text);
        cli_grid_add(&grid, "%s %s\t%s\n", cli_text(entry, "op").text,
                     cli_figure(entry, entry, "limit").text,
                     json_is_true(met)    ? "yes"
                     : json_is_false(met) ? "no"
                                          : "not shown");
    }
    putchar('\n');
    return cli_grid_print(&grid, stdout, err);
}

static pv_status show_certificate(cli_call *call, const json_t *certificate) {
    if (cli_given(call, "report")) cli_say(call, "Wrote %s.", cli_given(call, "report"));
    print_error_bound(certificate);
    CLI_TRY(print_verdicts(certificate, call->err));
    CLI_TRY(print_intervals(json_object_get(certificate, "expectations"), call->err));
    cli_grid grid = {0};
    size_t index;
    const json_t *entry;
    cli_grid_add(&grid, "theory's bound\tat most\tnote\n");
    json_array_foreach (json_object_get(certificate, "bounds"), index, entry)
        cli_grid_add(&grid, "%s %s\t%.4g\t%s\n", cli_text(entry, "name").text,
                     cli_text(entry, "rule").text, cli_number(entry, "value"),
                     cli_flag(entry, "vacuous") ? "vacuous: true of any model"
                                                : cli_text(entry, "covers").text);
    json_array_foreach (json_object_get(certificate, "bounds_not_given"), index, entry)
        cli_grid_add(&grid, "%s\t-\t%s\n", cli_text(entry, "name").text,
                     cli_text(entry, "why").text);
    putchar('\n');
    CLI_TRY(cli_grid_print(&grid, stdout, call->err));
    puts("These assume independent rows and bounded features. --report and --json give each one's "
         "terms.");
    return PV_OK;
}

const cli_command cli_certify = {
    .name = "certify",
    .usage = "MODEL DATA | RULES DATA --scores FILE [--report FILE.html]",
    .summary = "Say what is guaranteed of a model, from labelled rows that it never saw",
    .details = "Gives a bound on the error, a verdict for each rule, and the theory's bounds. Ends "
               "with status 1 unless the rows are new and every rule and test is shown to hold.",
    .example = "proviso certify therapy.pvm held_out.csv --report certificate.html",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = certify,
    .show = show_certificate,
};
