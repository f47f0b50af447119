// The commands that make models: train, import and sweep.
#include "cli/cli.h"

enum { MOST_COLUMNS_SHOWN = 60 };

static pv_status train(cli_call *call) {
    if (!cli_given(call, "output") && !cli_given(call, "compare"))
        return cli_fail(call->err, PV_ERROR_USAGE, "`train` needs -o MODEL: the file to write");
    CLI_TRY(cli_open_rules(call));
    return pv_model_train(call->rules, call->data, call->options, &call->model, &call->result,
                          call->err);
}

// An import sees no data, so it knows nothing of gaps, and the features are the other library's.
static pv_status list_features(const cli_call *call, const json_t *columns, bool imported) {
    uint64_t total = 0;
    size_t count = json_array_size(columns), index;
    const json_t *column;
    cli_grid grid = {0};
    cli_grid_add(&grid, "  column\tread as%s\n", imported ? "" : "\tfeatures");
    json_array_foreach (columns, index, column) {
        total += cli_count(column, "features");
        if (index >= MOST_COLUMNS_SHOWN) continue;
        cli_grid_add(&grid, "  %s\t%s", cli_text(column, "name").text,
                     cli_text(column, "type").text);
        if (!imported)
            cli_grid_add(&grid, "\t%s\t%s", pv_show_count(cli_count(column, "features")).text,
                         cli_flag(column, "gaps") ? "has gaps" : "");
        cli_grid_add(&grid, "\n");
    }
    if (imported)
        cli_say(call, "The model reads %s:", pv_show_counted(count, "column").text);
    else
        cli_say(call, "Took %s from %s:", pv_show_counted(total, "feature").text,
                pv_show_counted(count, "column").text);
    CLI_TRY(cli_grid_print(&grid, stderr, call->err));
    if (count > MOST_COLUMNS_SHOWN)
        cli_say(call, "  and %s more; --json lists all",
                pv_show_count(count - MOST_COLUMNS_SHOWN).text);
    return PV_OK;
}

static pv_status summarise(const cli_call *call, const json_t *record) {
    const json_t *columns = json_object_get(record, "features");
    uint64_t rows = cli_count(record, "rows_labelled");
    if (json_array_size(columns)) CLI_TRY(list_features(call, columns, false));
    double seconds = cli_number(json_object_get(record, "seconds"), "fit");
    const char *before = cli_flag(record, "batch_rules_follow") ? ", before the batch rules" : "";
    if (cli_flag(record, "needs_scores")) {
        cli_say(call, "%s on %s in %.2f s. The model needs --scores wherever it is used.",
                cli_flag(record, "corrected") ? "Fitted a correction" : "Found nothing to correct",
                pv_show_counted(cli_count(record, "rows"), "row").text, seconds);
    } else if (json_object_get(record, "cost")) {
        cli_say(call, "Trained %s on %s in %.2f s. Its outputs cost %s a row on those%s.",
                cli_text(record, "learner").text, pv_show_counted(rows, "row").text, seconds,
                pv_show_figure(cli_number(record, "cost"), false).text, before);
    } else {
        cli_say(call, "Trained %s on %s in %.2f s: %s determined by the rules, %s contradicted.",
                cli_text(record, "learner").text, pv_show_counted(rows, "row").text, seconds,
                pv_show_count(cli_count(record, "rows_determined")).text,
                pv_show_count(cli_count(record, "rows_contradicted")).text);
        cli_say(call, "Objective %.7g after %s; %s right on those rows%s.",
                cli_number(record, "objective"),
                pv_show_counted(cli_count(record, "iterations"), "iteration").text,
                cli_percent(1 - cli_number(record, "errors") / (double)rows).text, before);
    }
    CLI_TRY(cli_print_costs(record, call->err));
    if (json_object_get(record, "output")) cli_say(call, "Wrote %s.", cli_given(call, "output"));
    return PV_OK;
}

static pv_status show_training(cli_call *call, const json_t *report) {
    static const char *const titles[] = {"no rules", "rules at inference", "rules in learning"};
    const json_t *comparison = json_object_get(report, "comparison");
    if (!call->quiet) CLI_TRY(summarise(call, report));
    if (!comparison) return PV_OK;
    cli_grid grid = {0};
    cli_grid_add(
        &grid, "%s\taccuracy\tbreaches\ttime to fit\n",
        pv_show_counted(cli_count(json_array_get(comparison, 0), "rows"), "test row").text);
    for (size_t i = 0; i < CLI_COUNT(titles); i++) {
        const json_t *entry = json_array_get(comparison, i);
        cli_grid_add(&grid, "%s\t%s\t%s\t%.3f s\n", titles[i],
                     cli_percent(cli_number(entry, "accuracy")).text,
                     pv_show_count(cli_count(entry, "breaches")).text,
                     cli_number(entry, "fit_seconds"));
    }
    return cli_grid_print(&grid, stdout, call->err);
}

const cli_command cli_train = {
    .name = "train",
    .usage = "RULES DATA -o MODEL",
    .summary = "Train a model under the rules",
    .details = "Every column that is neither the label nor hidden is a feature. The model file "
               "holds the rules too.",
    .example = "proviso train therapy.req train.csv -o therapy.pvm --compare test.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = train,
    .show = show_training,
};

static pv_status import(cli_call *call) {
    if (!cli_given(call, "output"))
        return cli_fail(call->err, PV_ERROR_USAGE, "`import` needs -o MODEL: the file to write");
    CLI_TRY(cli_inspect_rules(call, call->operands[0], &call->rules));
    return pv_model_import(call->rules, call->operands[1], (pv_text){0}, call->options,
                           &call->model, &call->result, call->err);
}

static pv_status show_import(cli_call *call, const json_t *report) {
    if (!call->quiet) CLI_TRY(list_features(call, json_object_get(report, "features"), true));
    cli_say(call, "Wrote %s, with %s from %s.", cli_given(call, "output"),
            pv_show_counted(cli_count(report, "trees"), "tree").text,
            cli_text(report, "imported_from").text);
    return PV_OK;
}

const cli_command cli_import = {
    .name = "import",
    .usage = "RULES FILE --classes LABEL,... -o MODEL",
    .summary = "Make a model of LightGBM's or XGBoost's trees",
    .details = "FILE is LightGBM's text model or XGBoost's JSON one. The model then predicts "
               "through the rules, with neither library.",
    .example = "proviso import loans.req lightgbm.txt --classes approve,refuse -o loans.pvm",
    .least_operands = 2,
    .most_operands = 2,
    .run = import,
    .show = show_import,
};

static pv_status sweep(cli_call *call) {
    CLI_TRY(cli_inspect_rules(call, call->operands[0], &call->rules));
    CLI_TRY(cli_open_data(call, 1));
    return pv_rules_sweep(call->rules, call->data, call->options, &call->result, call->err);
}

static pv_shown merit(const json_t *point, const char *accuracy, const char *cost) {
    return json_object_get(point, cost) ? pv_show_figure(cli_number(point, cost), false)
                                        : cli_percent(cli_number(point, accuracy));
}

static pv_status show_sweep(cli_call *call, const json_t *report) {
    const char *output = cli_given(call, "output");
    if (output && strcmp(output, "-") == 0) return PV_OK;
    const json_t *points = json_object_get(report, "points"), *point, *rule;
    const char *on_test = cli_given(call, "test") ? "on test\t" : "";
    size_t index, place;
    cli_grid grid = {0};
    const json_t *first = json_array_get(points, 0);
    cli_grid_add(&grid, "%s\t%s%s\t%s", cli_text(report, "param").text,
                 json_object_get(first, "cost") ? "cost" : "accuracy",
                 cli_flag(first, "batch_rules_follow") ? " before batch rules" : "", on_test);
    json_array_foreach (json_object_get(first, "nearest"), place, rule)
        cli_grid_add(&grid, "%s\t%s", cli_text(rule, "rule").text, on_test);
    cli_grid_add(&grid, "\n");
    json_array_foreach (points, index, point) {
        cli_grid_add(&grid, "%s\t%s\t", cli_text(point, "setting").text,
                     merit(point, "accuracy", "cost").text);
        if (*on_test) cli_grid_add(&grid, "%s\t", merit(point, "test_accuracy", "test_cost").text);
        json_array_foreach (json_object_get(point, "nearest"), place, rule) {
            const json_t *test = json_array_get(json_object_get(point, "test_nearest"), place);
            cli_grid_add(&grid, "%s\t", cli_figure(rule, rule, "value").text);
            if (*on_test) cli_grid_add(&grid, "%s\t", cli_figure(test, test, "value").text);
        }
        cli_grid_add(&grid, "%s\n", cli_flag(point, "met") ? "" : "NOT MET");
    }
    return cli_grid_print(&grid, stdout, call->err);
}

const cli_command cli_sweep = {
    .name = "sweep",
    .usage = "RULES DATA --param NAME=VALUES",
    .summary = "Train once for each value of a param, and show accuracy against it",
    .details =
        "Shows what a limit costs before you settle on one. No model is kept. The status is 1 "
        "if a statistical rule is not met at some value.",
    .example = "proviso sweep fair.req train.csv --param gap=1%..16% --test test.csv -o gap.svg",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = sweep,
    .show = show_sweep,
};
