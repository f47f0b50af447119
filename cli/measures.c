// The commands that measure a model: eval, certify and audit.
#include <math.h>

#include "cli/cli.h"

// A wider matrix than this does not fit a terminal.
enum { MOST_MATRIX_LABELS = 12 };

// A model, or rules that go with another model's scores.
static pv_status open_measured(cli_call *call) {
    if (!cli_given(call, "scores") || pv_path_is_model(call->operands[0]))
        return cli_open_predictor(call);
    CLI_TRY(cli_open_decider(call));
    return pv_predictor_new(NULL, call->rules, &call->predictor, call->err);
}

static pv_status eval(cli_call *call) {
    CLI_TRY(open_measured(call));
    return pv_predictor_eval(call->predictor, call->data, call->options, &call->result, call->err);
}

// Adds the members of those two names that are numbers, each after a tab.
static void add_merits(cli_grid *grid, const json_t *report, const char *accuracy,
                       const char *cost) {
    if (!isnan(cli_number(report, accuracy)))
        cli_grid_add(grid, "\t%s", cli_percent(cli_number(report, accuracy)).text);
    if (!isnan(cli_number(report, cost)))
        cli_grid_add(grid, "\t%s", pv_show_figure(cli_number(report, cost), false).text);
}

static pv_status print_accuracy(const json_t *report, pv_error *err) {
    bool through = cli_flag(report, "trained_through_rules");
    uint64_t judged = cli_count(report, "rows_judged");
    // Statistical rules are in the weights, so they cannot be taken away.
    bool only_statistical = json_array_size(json_object_get(report, "expectations")) &&
                            !json_object_size(json_object_get(report, "by_rule_without_rules"));
    cli_grid grid = {0};
    cli_grid_add(&grid, "%s%s%s\tbreaches\nwith the rules",
                 pv_show_counted(judged ? judged : cli_count(report, "rows"), "row").text,
                 isnan(cli_number(report, "accuracy")) ? "" : "\taccuracy",
                 isnan(cli_number(report, "cost")) ? "" : "\tmean cost");
    add_merits(&grid, report, "accuracy", "cost");
    cli_grid_add(&grid, "\t%s\n", pv_show_count(cli_count(report, "breaches")).text);
    if (!only_statistical) {
        cli_grid_add(&grid, through ? "with the rules taken away*" : "without the rules");
        add_merits(&grid, report, "accuracy_without_rules", "cost_without_rules");
        cli_grid_add(&grid, "\t%s\n",
                     pv_show_count(cli_count(report, "breaches_without_rules")).text);
    }
    CLI_TRY(cli_grid_print(&grid, stdout, err));
    if (through && !only_statistical)
        puts("* This model was trained through its rules, so it never learnt what they decide. "
             "This is not\n  what a model trained with no rules would do: `train --compare` shows "
             "that.");
    return PV_OK;
}

// The side after the labels is "no label".
static pv_shown side_name(const json_t *report, size_t side) {
    const json_t *name = json_array_get(json_object_get(report, "labels"), side);
    if (!name) name = json_object_get(report, "fallback");
    return json_is_string(name) ? cli_string(name) : (pv_shown){"(none)"};
}

static uint64_t confused(const json_t *report, size_t recorded, size_t output) {
    const json_t *line = json_array_get(json_object_get(report, "confusion"), recorded);
    return (uint64_t)json_integer_value(json_array_get(line, output));
}

static void add_matrix(cli_grid *grid, const json_t *report, size_t labels) {
    const json_t *truths = json_object_get(report, "truths");
    size_t last = truths ? json_array_size(truths) : labels, rows = last, columns = labels;
    for (size_t side = 0; side <= labels || side <= last; side++) {
        if (confused(report, last, side)) rows = last + 1;
        if (confused(report, side, labels)) columns = labels + 1;
    }
    // Names are too wide for headings, so the columns carry the rows' numbers if they can.
    cli_grid_add(grid, "\trecorded \\ predicted");
    for (size_t column = 0; column < labels; column++) {
        if (truths)
            cli_grid_add(grid, "\t%s", side_name(report, column).text);
        else
            cli_grid_add(grid, "\t(%zu)", column + 1);
    }
    cli_grid_add(grid, "\t%s\n", columns > labels ? side_name(report, labels).text : "");
    for (size_t row = 0; row < rows; row++) {
        if (!truths && row < labels) cli_grid_add(grid, "(%zu)", row + 1);
        cli_grid_add(
            grid, "\t%s",
            (truths ? cli_string(json_array_get(truths, row)) : side_name(report, row)).text);
        for (size_t column = 0; column < columns; column++)
            cli_grid_add(grid, "\t%s", pv_show_count(confused(report, row, column)).text);
        cli_grid_add(grid, "\n");
    }
}

static pv_status show_evaluation(cli_call *call, const json_t *report) {
    const json_t *expectations = json_object_get(report, "expectations"), *mistake;
    size_t labels = json_array_size(json_object_get(report, "labels")), index;
    CLI_TRY(print_accuracy(report, call->err));
    if (json_array_size(expectations)) putchar('\n');
    CLI_TRY(cli_print_expectations(expectations, stdout, call->err));
    bool too_wide = labels > MOST_MATRIX_LABELS && json_object_get(report, "truths");
    if (!json_is_array(json_object_get(report, "confusion")) || too_wide ||
        !cli_count(report, "rows_judged"))
        return PV_OK;
    putchar('\n');
    cli_grid grid = {0};
    if (labels <= MOST_MATRIX_LABELS) {
        add_matrix(&grid, report, labels);
        return cli_grid_print(&grid, stdout, call->err);
    }
    puts("The commonest mistakes (--json has the whole confusion matrix):");
    cli_grid_add(&grid, "recorded\tpredicted\trows\n");
    json_array_foreach (json_object_get(report, "commonest_mistakes"), index, mistake)
        cli_grid_add(&grid, "%s\t%s\t%s\n", side_name(report, cli_count(mistake, "recorded")).text,
                     side_name(report, cli_count(mistake, "output")).text,
                     pv_show_count(cli_count(mistake, "rows")).text);
    return cli_grid_print(&grid, stdout, call->err);
}

const cli_command cli_eval = {
    .name = "eval",
    .usage = "MODEL DATA | RULES DATA --scores FILE",
    .summary = "Measure a model on labelled data, with its rules and without",
    .details =
        "Shows accuracy, cost, breaches, the confusion matrix and each statistical rule's value.",
    .example = "proviso eval therapy.pvm test.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = eval,
    .show = show_evaluation,
};

static pv_status certify(cli_call *call) {
    CLI_TRY(open_measured(call));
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
               "with status 1 "
               "unless the rows are new and every rule and test is shown to hold.",
    .example = "proviso certify therapy.pvm held_out.csv --report certificate.html",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = certify,
    .show = show_certificate,
};

static pv_status audit(cli_call *call) {
    const char *reviewed = cli_given(call, "reviewed"), *against = cli_given(call, "against");
    bool draws = cli_given(call, "sample") || cli_given(call, "bound");
    if (draws + !!reviewed + !!against != 1 ||
        (reviewed ? call->operand_count > 0 : call->operand_count < 2))
        return cli_fail(
            call->err, PV_ERROR_USAGE,
            "`audit` has three forms:\n  proviso audit MODEL DATA --sample N -o FILE\n"
            "  proviso audit --reviewed FILE\n  proviso audit MODEL DATA --against RULES");
    if (!draws && cli_given(call, "output"))
        return cli_fail(call->err, PV_ERROR_USAGE, "-o is for the sample that --sample draws");
    if (reviewed) {
        CLI_TRY(pv_data_from_file(reviewed, &call->data, call->err));
        return pv_data_audit(call->data, call->options, &call->result, call->err);
    }
    CLI_TRY(open_measured(call));
    CLI_TRY(draws ? cli_stream(call)
                  : pv_rules_open(against, call->options, &call->other_rules, NULL, call->err));
    return pv_predictor_audit(call->predictor, call->other_rules, call->data, call->options,
                              &call->result, call->err);
}

static pv_status show_audit(cli_call *call, const json_t *report) {
    pv_shown outputs = pv_show_counted(cli_count(report, "rows"), "output");
    double confidence = 100 * (1 - cli_number(report, "delta"));
    if (json_object_get(report, "rows_needed")) {
        cli_say(call,
                "Drew %s. Put yes or no under `ok`, then run `proviso audit --reviewed FILE`.\n"
                "If every answer is yes, the bound will be %s at %g%% confidence. A bound of %g%% "
                "needs at least %s.",
                outputs.text, pv_show_ceiling(cli_number(report, "breach_upper_at_best")).text,
                confidence, 100 * cli_number(report, "bound"),
                pv_show_count(cli_count(report, "rows_needed")).text);
        return PV_OK;
    }
    printf("%s of %s broke the true requirement.\n",
           pv_show_count(cli_count(report, "breaches")).text, outputs.text);
    printf("With %g%% confidence, at most %s of outputs on such data do.\n", confidence,
           pv_show_ceiling(cli_number(report, "breach_upper")).text);
    if (cli_count(report, "independent_units") < cli_count(report, "rows"))
        printf("Batch rules tie rows together, so that rests on %s.\n",
               pv_show_counted(cli_count(report, "independent_units"), "independent group").text);
    return PV_OK;
}

const cli_command cli_audit = {
    .name = "audit",
    .usage = "[MODEL DATA] --sample N | --reviewed FILE | --against RULES",
    .summary = "Bound how often outputs break the true requirement, if the rules may be wrong",
    .details = "Draw outputs with --sample, have a reviewer fill in the `ok` column, and read the "
               "file back with "
               "--reviewed. Or have a trusted rule file judge every output, with --against.",
    .example = "proviso audit therapy.pvm patients.csv --sample 300 -o review.csv",
    .most_operands = SIZE_MAX,
    .run = audit,
    .show = show_audit,
};
