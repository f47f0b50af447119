#include "cli/decider.h"

#include <stdlib.h>

#include "cli/expectations.h"
#include "runtime/data/scores.h"
#include "runtime/decide/predictions.h"

static pv_status read_batch_options(cli_call *call, pv_decider *out, pv_error *err) {
    *out = (pv_decider){.repair = (pv_repair)cli_choice(call, "--repair"),
                        .fixed = cli_text(call, "--fixed")};
    PV_TRY(cli_count(call, "--batch-size", 1, SIZE_MAX, &out->batch_size, err));
    return cli_number(call, "--time-limit", 0.001, 1e15, &out->time_limit, err);
}

pv_status cli_decider_of_model(cli_call *call, const char *path, pv_decider *out, pv_error *err) {
    const char *other = cli_text(call, "--rules");
    PV_TRY(read_batch_options(call, out, err));
    PV_TRY(cli_read_model(call, path, &out->model, err));
    cli_warn_of_unmet_model(call, out->model);
    if (other)
        PV_TRY(cli_open_rules(call, other, &out->rules, err));
    else
        PV_TRY(cli_open_model_rules(call, out->model, false, &out->rules, err));
    if (!other && !cli_flag(call, "--set")) return PV_OK;
    return cli_open_model_rules(call, out->model, true, &out->former_rules, err);
}

pv_status cli_decider_of_rules(cli_call *call, const char *path, pv_decider *out, pv_error *err) {
    PV_TRY(read_batch_options(call, out, err));
    PV_TRY(cli_open_rules(call, path, &out->rules, err));
    pv_scores *scores = &out->scores;
    scores->name = cli_text(call, "--scores");
    scores->kind = (pv_score_kind)cli_choice(call, "--scores-are");
    if (!scores->name) return PV_OK;
    pv_read_options options = cli_side_file_options(call);
    double *values;
    PV_TRY(pv_scores_read(scores->name, &pv_rules_program(out->rules)->label,
                          scores->kind == PV_SCORES_PROBABILITIES, &options, &call->job, &values,
                          &scores->rows, err));
    scores->values = values;
    return cli_defer(call, free, values, err);
}

void cli_report_unlabelled(cli_call *call, const pv_decide_report *report) {
    if (report->bad) {
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "skipped %s",
                      pv_show_counted(report->bad, "bad row").text);
    }
    if (!report->none && !report->infeasible) return;
    call->unmet = true;
    pv_job_remark(&call->job, PV_LEVEL_ERROR, "%s got no label (the first is row %s): %s%s%s",
                  pv_show_counted(report->none + report->infeasible, "row").text,
                  pv_show_count(report->first_unmet).text,
                  report->none ? "the rules allow none, and there is no `fallback`" : "",
                  report->none && report->infeasible ? "; or " : "",
                  report->infeasible ? "no labelling obeys the rules" : "");
}

static void summarise(const cli_call *call, const pv_decide_report *report) {
    if (!report->optimal) {
        pv_job_remark(&call->job, PV_LEVEL_WARNING,
                      "the labels obey every rule, but were not proved the best that do: the total "
                      "score is within %.3g%% of the best",
                      100 * report->gap);
    }
    if (call->json || !cli_text(call, "-o")) return;
    char fallback[160] = "", repaired[160] = "";
    if (report->fallback)
        snprintf(fallback, sizeof fallback, ", %s with the fallback",
                 pv_show_count(report->fallback).text);
    if (report->repaired)
        snprintf(repaired, sizeof repaired, ", %s moved by batch rules",
                 pv_show_count(report->repaired).text);
    cli_say(call, "Wrote %s: %s%s%s.", cli_text(call, "-o"),
            pv_show_counted(report->rows, "row").text, fallback, repaired);
}

pv_status cli_write_predictions(cli_call *call, const pv_decider *decider, pv_error *err) {
    pv_prediction_columns columns = {.probabilities = cli_flag(call, "--proba"),
                                     .why = cli_flag(call, "--why"),
                                     .total_score = call->json};
    const char **keep;
    pv_source *source;
    pv_output *output;
    pv_decide_report report;
    PV_TRY(cli_list(call, "--keep", true, &keep, &columns.keep_count, err));
    columns.keep = keep;
    PV_TRY(cli_open_data(call, 1, &source, err));
    PV_TRY(cli_open_output(call, &output, err));
    PV_TRY(pv_predictions_write(decider, source, &columns, output, &call->job, &report, err));
    if (output) PV_TRY(pv_output_commit(output, err));
    summarise(call, &report);
    cli_report_unlabelled(call, &report);
    return call->json ? cli_print_json(pv_decide_report_json(&report), err) : PV_OK;
}
