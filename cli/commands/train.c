#include "cli/compare.h"
#include "cli/expectations.h"
#include "cli/open.h"
#include "cli/show.h"
#include "cli/training.h"

enum { MOST_COLUMNS_SHOWN = 60 };

static pv_status read_options(cli_call *call, pv_train_options *out, pv_error *err) {
    PV_TRY(cli_train_options(call, out, err));
    out->also_plain = cli_flag(call, "--compare");
    if (!cli_flag(call, "-o") && !out->also_plain)
        return pv_fail(err, PV_ERROR_USAGE, "`train` needs -o MODEL: the file to write");
    if (out->also_plain && out->verifier == PV_VERIFIER_INFERENCE)
        return pv_fail(err, PV_ERROR_USAGE, "--compare trains both ways, so leave out --verifier");
    return PV_OK;
}

static uint64_t count_at(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static pv_status list_features(const cli_call *call, const json_t *columns, pv_error *err) {
    uint64_t total = 0;
    size_t count = json_array_size(columns);
    cli_grid grid = {.columns = 4};
    cli_grid_add(&grid, "  column");
    cli_grid_add(&grid, "read as");
    cli_grid_add(&grid, "features");
    cli_grid_add(&grid, "%s", "");
    for (size_t i = 0; i < count; i++) {
        const json_t *column = json_array_get(columns, i);
        total += count_at(column, "features");
        if (i >= MOST_COLUMNS_SHOWN) continue;
        cli_grid_add(&grid, "  %s", cli_json_text(json_object_get(column, "name")).text);
        cli_grid_add(&grid, "%s", cli_json_text(json_object_get(column, "type")).text);
        cli_grid_add(&grid, "%s", pv_show_count(count_at(column, "features")).text);
        cli_grid_add(&grid, "%s", json_is_true(json_object_get(column, "gaps")) ? "has gaps" : "");
    }
    cli_say(call, "Took %s from %s:", pv_show_counted(total, "feature").text,
            pv_show_counted(count, "column").text);
    PV_TRY(cli_grid_print(&grid, stderr, err));
    if (count > MOST_COLUMNS_SHOWN)
        cli_say(call, "  and %s more; --json lists all",
                pv_show_count(count - MOST_COLUMNS_SHOWN).text);
    return PV_OK;
}

static pv_status summarise(const cli_call *call, const pv_trained *trained, pv_error *err) {
    const json_t *record = pv_model_record(trained->model);
    const json_t *columns = json_object_get(record, "features");
    uint64_t rows = count_at(record, "rows_labelled");
    if (json_array_size(columns)) PV_TRY(list_features(call, columns, err));
    cli_say(call, "Trained %s on %s in %.2f s: %s determined by the rules, %s contradicted.",
            cli_json_text(json_object_get(record, "learner")).text,
            pv_show_counted(rows, "row").text, trained->fit_seconds,
            pv_show_count(count_at(record, "rows_determined")).text,
            pv_show_count(count_at(record, "rows_contradicted")).text);
    cli_say(call, "Objective %.7g after %s; %.2f%% right on those rows.",
            json_number_value(json_object_get(record, "objective")),
            pv_show_counted(count_at(record, "iterations"), "iteration").text,
            100 - 100.0 * (double)count_at(record, "errors") / (double)rows);
    PV_TRY(cli_expectations_account(record, err));
    if (cli_flag(call, "-o")) cli_say(call, "Wrote %s.", cli_text(call, "-o"));
    return PV_OK;
}

static pv_status save(const pv_model *model, pv_output *output, pv_error *err) {
    pv_buffer bytes = {0};
    pv_status status = pv_model_encode(model, &bytes, err);
    if (status == PV_OK) status = pv_output_write(output, bytes.data, bytes.size, err);
    pv_buffer_free(&bytes);
    return status == PV_OK ? pv_output_commit(output, err) : status;
}

typedef struct outcome {
    pv_trained trained;
    json_t *report;
} outcome;

static pv_status train(cli_call *call, outcome *made, pv_error *err) {
    pv_train_options options;
    const pv_rules *rules;
    pv_source *source;
    pv_output *output = NULL;
    cli_comparison comparison;
    PV_TRY(read_options(call, &options, err));
    PV_TRY(cli_open_rules(call, call->operands[0], &rules, err));
    PV_TRY(cli_open_data(call, 1, &source, err));
    if (options.also_plain) PV_TRY(cli_comparison_open(call, &comparison, err));
    if (cli_flag(call, "-o")) PV_TRY(cli_open_output(call, &output, err));
    PV_TRY(pv_train(rules, source, &options, &call->job, &made->trained, err));
    call->unmet = made->trained.unmet;
    made->report = pv_trained_json(&made->trained);
    if (!made->report) return pv_fail_memory(err);
    if (options.also_plain) {
        PV_TRY(cli_comparison_run(call, &comparison, rules, &options, &made->trained, &made->report,
                                  err));
    }
    if (output) PV_TRY(save(made->trained.model, output, err));
    if (call->json) return cli_print_json(json_incref(made->report), err);
    if (!call->quiet) PV_TRY(summarise(call, &made->trained, err));
    return options.also_plain ? cli_comparison_print(made->report, err) : PV_OK;
}

static pv_status run(cli_call *call, pv_error *err) {
    outcome made = {0};
    pv_status status = train(call, &made, err);
    json_decref(made.report);
    pv_model_free(made.trained.model);
    pv_model_free(made.trained.plain);
    return status;
}

const cli_command cli_train = {
    .name = "train",
    .rank = 60,
    .usage = "RULES DATA -o MODEL",
    .summary = "Train a model under the rules",
    .details = "Every column that is neither the label nor hidden is a feature. The model file "
               "holds the rules too.",
    .example = "proviso train therapy.req train.csv -o therapy.pvm --compare test.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_SOLVES_BATCH,
    .options =
        (const cli_option[]){
            {"-o", "MODEL", "the model file to write"},
            {"--compare", "TEST",
             "measure no rules, rules at inference and rules in learning on this data"},
            CLI_TRAIN_OPTIONS,
            {0}},
    .run = run,
};
