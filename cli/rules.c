// The commands on rule files: init, check, diff, compile, fmt and lsp.
#include <math.h>

#include "cli/cli.h"

static pv_status init(cli_call *call) {
    CLI_TRY(cli_open_data(call, 0));
    CLI_TRY(cli_stream(call));
    return pv_data_init(call->data, call->options, &call->result, call->err);
}

const cli_command cli_init = {
    .name = "init",
    .usage = "DATA --label COLUMN",
    .summary = "Print a starter rule file for a data set",
    .details = "The file lists the labels, and has an `input` line for each column with its type "
               "and values. It accepts every row of the data, and has no rules yet.",
    .example = "proviso init patients.csv --label drug > therapy.req",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = init,
};

static pv_status check(cli_call *call) {
    CLI_TRY(cli_open_data(call, 1));
    return pv_path_check(call->operands[0], call->data, call->options, &call->result, call->err);
}

static pv_status show_firings(const json_t *report, pv_error *err) {
    uint64_t rows = cli_count(report, "rows"), good = rows - cli_count(report, "rows_bad");
    bool labelled = cli_count(report, "rows_unlabelled") < good;
    printf("\n%s: %s with no allowed label, %s bad, %s with none recorded.\n",
           pv_show_counted(rows, "row").text,
           pv_show_count(cli_count(report, "rows_no_label")).text, pv_show_count(rows - good).text,
           pv_show_count(cli_count(report, "rows_unlabelled")).text);
    cli_grid grid = {0};
    cli_grid_add(&grid, "rule\tfires\tshare\t%s\n", labelled ? "contradicts" : "");
    size_t index;
    const json_t *rule;
    json_array_foreach (json_object_get(report, "rules"), index, rule) {
        double fires = cli_number(rule, "fires");
        cli_grid_add(&grid, "%s\t", cli_text(rule, "rule").text);
        if (isnan(fires))
            cli_grid_add(&grid, "\t\t");
        else
            cli_grid_add(&grid, "%s\t%.1f%%\t", pv_show_count((uint64_t)fires).text,
                         good ? 100 * fires / (double)good : 0);
        cli_grid_add(&grid, "%s\n",
                     labelled ? pv_show_count(cli_count(rule, "contradicts")).text : "");
    }
    return cli_grid_print(&grid, stdout, err);
}

static pv_status show_check(cli_call *call, const json_t *report) {
    fputs(pv_result_bytes(call->result).data, stderr);
    if (!json_object_get(report, "rule_count")) return PV_OK; // The rules do not compile.
    pv_shown total = cli_text(report, "total");
    bool falls_back =
        strcmp(total.text, "refuted") == 0 && json_is_string(json_object_get(report, "fallback"));
    printf("%-10s  every row has an allowed label%s\n", falls_back ? "proved" : total.text,
           falls_back ? ", or gets the fallback" : "");
    size_t index, errors = 0, warnings = 0, notes = 0;
    const json_t *item;
    json_array_foreach (json_object_get(report, "tests"), index, item)
        printf("%-10s  %s\n", cli_text(item, "status").text, cli_text(item, "title").text);
    json_array_foreach (json_object_get(report, "orders"), index, item)
        printf("%-10s  the row rules keep that the label %s with %s\n",
               cli_text(item, "status").text, cli_text(item, "direction").text,
               cli_text(item, "input").text);
    json_array_foreach (json_object_get(report, "tables"), index, item) {
        printf("%-10s  some row of %s always matches\n", cli_text(item, "complete").text,
               cli_text(item, "name").text);
        if (json_object_get(item, "unique"))
            printf("%-10s  no two rows of %s ever match together\n", cli_text(item, "unique").text,
                   cli_text(item, "name").text);
    }
    json_array_foreach (json_object_get(report, "diagnostics"), index, item) {
        errors += strcmp(cli_text(item, "level").text, "error") == 0;
        warnings += strcmp(cli_text(item, "level").text, "warning") == 0;
        notes += strcmp(cli_text(item, "level").text, "note") == 0;
    }
    printf("%s, %s: %s, %s, %s.\n", pv_show_counted(cli_count(report, "rule_count"), "rule").text,
           pv_show_counted(cli_count(report, "label_count"), "label").text,
           pv_show_counted(errors, "error").text, pv_show_counted(warnings, "warning").text,
           pv_show_counted(notes, "note").text);
    return call->data ? show_firings(report, call->err) : PV_OK;
}

const cli_command cli_check = {
    .name = "check",
    .usage = "RULES [DATA]",
    .summary = "Find the mistakes in a rule file, and prove its tests",
    .details = "Reasons about every possible row: rules that collide, tests that fail, limits that "
               "contradict each other and rules that do nothing. With data, it also counts how "
               "often each rule fires and how many recorded labels it contradicts.",
    .example = "proviso check therapy.req patients.csv",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = check,
    .show = show_check,
};

static pv_status diff_models(cli_call *call) {
    pv_predictor *after = NULL;
    CLI_TRY(pv_predictor_open(call->operands[0], call->options, &call->predictor, NULL, call->err));
    CLI_TRY(cli_open_data(call, 2));
    CLI_TRY(pv_predictor_open(call->operands[1], call->options, &after, NULL, call->err));
    pv_status status = pv_predictor_diff(call->predictor, after, call->data, call->options,
                                         &call->result, call->err);
    pv_predictor_free(after);
    return status;
}

static pv_status diff(cli_call *call) {
    if (call->operand_count > 2 && !cli_given(call, "set") && pv_path_is_model(call->operands[0]) &&
        pv_path_is_model(call->operands[1]))
        return diff_models(call);
    CLI_TRY(cli_inspect_rules(call, call->operands[0], &call->rules));
    CLI_TRY(cli_inspect_rules(call, call->operands[1], &call->other_rules));
    CLI_TRY(cli_open_data(call, 2));
    return pv_rules_diff(call->rules, call->other_rules, call->data, call->options, &call->result,
                         call->err);
}

static pv_status show_diff(cli_call *call, const json_t *report) {
    (void)report;
    fputs(pv_result_bytes(call->result).data, stdout);
    return PV_OK;
}

const cli_command cli_diff = {
    .name = "diff",
    .usage = "OLD NEW [DATA]",
    .summary = "Show what a change to the rules does",
    .details = "Proves that the row rules are equivalent, or shows a row for each label that is "
               "newly allowed or forbidden. With data, it also counts the rows that change, and "
               "for two models the decisions. Ends with status 1 if the rules differ.",
    .example = "proviso diff approved.req draft.req patients.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .run = diff,
    .show = show_diff,
};

static pv_status compile(cli_call *call) {
    const char *emit = cli_given(call, "emit");
    if (emit && strcmp(emit, "c") == 0 && !cli_given(call, "output"))
        CLI_TRY(pv_options_set(call->options, "output", "-", call->err));
    return pv_path_compile(call->operands[0], call->options, &call->result, call->err);
}

static pv_status show_compiled(cli_call *call, const json_t *report) {
    const char *path = json_string_value(json_object_get(report, "output"));
    if (strcmp(path, "-") == 0) return PV_OK;
    cli_say(call, "Wrote %s: %s over %s and %s.", path,
            pv_show_counted(cli_count(report, "rule_count"), "rule").text,
            pv_show_counted(cli_count(report, "label_count"), "label").text,
            pv_show_counted(cli_count(report, "input_count"), "input").text);
    return PV_OK;
}

const cli_command cli_compile = {
    .name = "compile",
    .usage = "RULES|MODEL [-o FILE.so]",
    .summary = "Build the rules into a shared object, or show its C source",
    .details = "Other commands compile and cache rules by themselves. Use this to ship rules to a "
               "program or a machine that has no compiler.",
    .example = "proviso compile therapy.req -o therapy.so",
    .least_operands = 1,
    .most_operands = 1,
    .run = compile,
    .show = show_compiled,
};

// Adds the file to `changed`, if it is.
static pv_status format_file(cli_call *call, const char *path, json_t *changed) {
    bool checks = cli_given(call, "check"), piped = strcmp(path, "-") == 0;
    pv_result *result;
    json_t *report;
    if (piped && call->json && !checks)
        return cli_fail(call->err, PV_ERROR_USAGE,
                        "with `-` the rules go to standard output, so --json needs --check");
    CLI_TRY(pv_path_format(path, (pv_text){0}, call->options, &result, call->err));
    call->unmet |= !pv_result_met(result);
    pv_status status = cli_parse(result, &report, call->err);
    pv_result_free(result);
    json_t *own = json_object_get(report, "changed");
    if (json_array_size(own) && checks && !call->json) puts(path);
    if (json_array_size(own) && !checks && !piped) cli_say(call, "Formatted %s", path);
    if (status == PV_OK && json_array_extend(changed, own) != 0)
        status = cli_fail_memory(call->err);
    json_decref(report);
    return status;
}

// A file with mistakes does not keep the others from being formatted.
static pv_status format(cli_call *call) {
    json_t *changed = json_array();
    pv_status status = changed ? PV_OK : cli_fail_memory(call->err);
    for (size_t i = 0; i < call->operand_count && (status == PV_OK || status == PV_ERROR_RULES);
         i++) {
        pv_status own = format_file(call, call->operands[i], changed);
        if (own != PV_OK) status = own;
    }
    if (status == PV_OK &&
        !(call->report = json_pack("{s:O, s:[]}", "changed", changed, "remarks")))
        status = cli_fail_memory(call->err);
    json_decref(changed);
    return status;
}

const cli_command cli_fmt = {
    .name = "fmt",
    .usage = "RULES...",
    .summary = "Lay rule files out in the standard way",
    .details = "Rewrites each file in place; `-` goes from standard input to standard output. Only "
               "white space changes: comments, your own line breaks and the meaning stay.",
    .example = "proviso fmt therapy.req",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = format,
};

static pv_status lsp(cli_call *call) {
    call->json = false; // Standard output is the editor's.
    return pv_editor_serve(call->options, &call->result, call->err);
}

const cli_command cli_lsp = {
    .name = "lsp",
    .usage = "",
    .summary = "Serve an editor: diagnostics, completion, hover and definitions",
    .details = "Speaks the Language Server Protocol on standard input and output. It shows "
               "mistakes as you type, and what `check` finds when you save.",
    .example = "proviso lsp",
    .run = lsp,
};
