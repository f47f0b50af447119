#include <stdlib.h>

#include "cli/decider.h"
#include "cli/show.h"
#include "runtime/decide/verify.h"

static pv_status read_predictions(cli_call *call, const pv_program *program,
                                  pv_verify_options *options, pv_error *err) {
    options->predictions_name = cli_text(call, "--predictions");
    if (!options->predictions_name) return PV_OK;
    pv_read_options read = {0}; // A prediction that is no label must never pass as skipped.
    int32_t *predictions;
    PV_TRY(pv_outcomes_read(options->predictions_name, program, &read, &call->job, &predictions,
                            &options->prediction_count, err));
    options->predictions = predictions;
    return cli_defer(call, free, predictions, err);
}

static pv_status summarise(const cli_call *call, const pv_program *program,
                           const pv_verify_report *report, pv_error *err) {
    pv_shown rows = pv_show_counted(report->decisions.rows, "row");
    if (!report->breaches) {
        cli_say(call, "No breaches in %s.", rows.text);
        return PV_OK;
    }
    cli_say(call, "%s breach%s in %s.", pv_show_count(report->breaches).text,
            report->breaches == 1 ? "" : "es", rows.text);
    cli_grid grid = {.columns = 3};
    cli_grid_add(&grid, "rule");
    cli_grid_add(&grid, "breaches");
    cli_grid_add(&grid, "reason");
    for (size_t rule = 0; rule < program->rule_count; rule++) {
        if (!report->by_rule[rule]) continue;
        cli_grid_add(&grid, "%s", pv_show_text(pv_text_of(program->rules[rule].name)).text);
        cli_grid_add(&grid, "%s", pv_show_count(report->by_rule[rule]).text);
        cli_grid_add(&grid, "%s", pv_show_text(program->rules[rule].reason).text);
    }
    return cli_grid_print(&grid, stderr, err);
}

static pv_status tell(cli_call *call, const pv_program *program, const pv_verify_report *report,
                      pv_error *err) {
    call->unmet = report->breaches > 0;
    cli_report_unlabelled(call, &(pv_decide_report){.bad = report->decisions.bad});
    if (report->unlabelled) {
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "%s had no label to judge",
                      pv_show_counted(report->unlabelled, "row").text);
    }
    if (pv_program_has_expectations(program))
        pv_job_remark(&call->job, PV_LEVEL_NOTE, "`verify` does not judge `expect`; `eval` does");
    if (call->json) return cli_print_json(pv_verify_report_json(program, report), err);
    return call->quiet ? PV_OK : summarise(call, program, report, err);
}

static pv_status run(cli_call *call, pv_error *err) {
    const pv_rules *rules;
    pv_source *source;
    pv_verify_options options = {0};
    PV_TRY(cli_count(call, "--batch-size", 1, SIZE_MAX, &options.batch_size, err));
    PV_TRY(cli_open_rules(call, call->operands[0], &rules, err));
    const pv_program *program = pv_rules_program(rules);
    PV_TRY(read_predictions(call, program, &options, err));
    PV_TRY(cli_open_data(call, 1, &source, err));
    PV_TRY(cli_open_output(call, &options.listing, err));
    pv_verify_report report;
    pv_status status = pv_verify(rules, source, &options, &call->job, &report, err);
    if (status == PV_OK && options.listing) status = pv_output_commit(options.listing, err);
    if (status == PV_OK) status = tell(call, program, &report, err);
    pv_arena_free(&report.arena);
    return status;
}

const cli_command cli_verify = {
    .name = "verify",
    .rank = 90,
    .usage = "RULES DATA [--predictions FILE]",
    .summary = "Check recorded labels, or anyone's predictions, against the rules",
    .details = "Writes `row,label,rule,reason,detail` for each breach, and ends with status 1 if "
               "there is any.",
    .example = "proviso verify therapy.req patients.csv --predictions vendor.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_WRITES_ROWS,
    .options =
        (const cli_option[]){
            {"--predictions", "FILE", "a CSV with a `prediction` column, in the order of the data"},
            {"--batch-size", "N", "each N rows are a batch with limits of its own"},
            {0}},
    .run = run,
};
