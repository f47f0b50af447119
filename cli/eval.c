// The command that measures a model on labelled rows.
#include <math.h>

#include "cli/cli.h"

// A wider matrix than this does not fit a terminal.
enum { MOST_MATRIX_LABELS = 12 };

static pv_status eval(cli_call *call) {
    CLI_TRY(cli_open_measured(call));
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
