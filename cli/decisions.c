// The commands that decide rows, or check decisions: mask, predict, enforce and verify.
#include "cli/cli.h"

static pv_status mask(cli_call *call) {
    CLI_TRY(cli_open_rules(call));
    CLI_TRY(cli_stream(call));
    return pv_rules_mask(call->rules, call->data, call->options, &call->result, call->err);
}

const cli_command cli_mask = {
    .name = "mask",
    .usage = "RULES DATA [-o FILE]",
    .summary = "List the labels that the row rules allow for each row",
    .details = "Writes `row,allowed`, with the labels joined by `|`. With -o FILE.npy it writes a "
               "NumPy bool array, rows by labels.",
    .example = "proviso mask therapy.req patients.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = mask,
};

static pv_status predict(cli_call *call) {
    bool is_model = pv_path_is_model(call->operands[0]);
    CLI_TRY(is_model ? cli_open_predictor(call) : cli_open_decider(call));
    CLI_TRY(cli_stream(call));
    return pv_predictor_predict(call->predictor, call->data, call->options, &call->result,
                                call->err);
}

static pv_status show_predictions(cli_call *call, const json_t *report) {
    if (call->quiet) return PV_OK;
    CLI_TRY(cli_print_expectations(json_object_get(report, "expectations"), stderr, call->err));
    if (!cli_given(call, "output")) return PV_OK;
    uint64_t fallback = cli_count(report, "rows_fallback"),
             moved = cli_count(report, "rows_repaired"),
             avoided = cli_count(report, "rows_against_avoid");
    fprintf(stderr, "Wrote %s: %s", cli_given(call, "output"),
            pv_show_counted(cli_count(report, "rows"), "row").text);
    if (fallback) fprintf(stderr, ", %s with the fallback", pv_show_count(fallback).text);
    if (moved) fprintf(stderr, ", %s moved by batch rules", pv_show_count(moved).text);
    if (avoided) fprintf(stderr, ", %s against an `avoid`", pv_show_count(avoided).text);
    fputs(".\n", stderr);
    return PV_OK;
}

const cli_command cli_predict = {
    .name = "predict",
    .usage = "MODEL|RULES DATA [-o FILE]",
    .summary = "Label rows with a model, obeying its row and batch rules",
    .details = "Writes `row,prediction`, one line for each row of the data, in order. With no "
               "model, a row gets a label only where the rules leave just one.",
    .example = "proviso predict therapy.pvm patients.csv --why -o suggestions.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = predict,
    .show = show_predictions,
};

static pv_status enforce(cli_call *call) {
    CLI_TRY(cli_given(call, "scores") ? cli_open_decider(call) : cli_open_rules(call));
    CLI_TRY(cli_stream(call));
    if (call->predictor)
        return pv_predictor_predict(call->predictor, call->data, call->options, &call->result,
                                    call->err);
    return pv_rules_enforce(call->rules, call->data, NULL, 0, 0, call->options, &call->result,
                            call->err);
}

const cli_command cli_enforce = {
    .name = "enforce",
    .usage = "RULES DATA --scores FILE [-o FILE]",
    .summary = "Label rows from any outside model's scores, obeying the rules",
    .details = "The scores have a row for each row of the data, in the same order. Writes "
               "`row,prediction`.",
    .example =
        "proviso enforce therapy.req patients.csv --scores xgboost.csv --scores-are probabilities",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = enforce,
    .show = show_predictions,
};

static pv_status verify(cli_call *call) {
    CLI_TRY(cli_open_rules(call));
    CLI_TRY(cli_stream(call));
    return pv_rules_verify(call->rules, call->data, NULL, 0, call->options, &call->result,
                           call->err);
}

static pv_status print_counted_rules(const json_t *rules, const char *key, pv_error *err) {
    if (!json_array_size(rules)) return PV_OK;
    cli_grid grid = {0};
    cli_grid_add(&grid, "rule\t%s\treason\n", key);
    size_t index;
    const json_t *rule;
    json_array_foreach (rules, index, rule)
        cli_grid_add(&grid, "%s\t%s\t%s\n", cli_text(rule, "rule").text,
                     pv_show_count(cli_count(rule, key)).text, cli_text(rule, "reason").text);
    return cli_grid_print(&grid, stderr, err);
}

static pv_status show_breaches(cli_call *call, const json_t *report) {
    pv_shown rows = pv_show_counted(cli_count(report, "rows"), "row");
    uint64_t breaches = cli_count(report, "breaches");
    uint64_t blank = cli_count(report, "rows_unlabelled");
    cli_say(call, "%s breach%s in %s%s%s%s.", breaches ? pv_show_count(breaches).text : "No",
            breaches == 1 ? "" : "es", rows.text, blank ? ", of which " : "",
            blank ? pv_show_count(blank).text : "", blank ? " could not be judged" : "");
    if (call->quiet) return PV_OK;
    CLI_TRY(cli_print_expectations(json_object_get(report, "expectations"), stderr, call->err));
    CLI_TRY(print_counted_rules(json_object_get(report, "breached"), "breaches", call->err));
    const json_t *avoids = json_object_get(report, "went_against");
    if (json_array_size(avoids)) fputs("Labels against an `avoid`, which is no breach:\n", stderr);
    return print_counted_rules(avoids, "rows", call->err);
}

const cli_command cli_verify = {
    .name = "verify",
    .usage = "RULES DATA [--predictions FILE]",
    .summary = "Check recorded labels, or anyone's predictions, against the rules",
    .details =
        "Writes `row,label,rule,reason,detail` for each breach, and ends with status 1 if "
        "there is any, if a prediction is blank, or if an `expect` is missed by more than chance.",
    .example = "proviso verify therapy.req patients.csv --predictions vendor.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = verify,
    .show = show_breaches,
};
