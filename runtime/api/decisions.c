// The public calls that decide or explain rows.
#include "runtime/api/gather.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/decide/explain.h"
#include "runtime/decide/lines.h"
#include "runtime/rules/order.h"

static const char outside_scores[] =
    "cannot be promised of another model's scores; `train` makes a model that keeps it";

pv_prediction_columns pv_call_columns(const pv_call *call) {
    const pv_options *options = call->options;
    return (pv_prediction_columns){options->proba,
                                   options->why,
                                   options->reasons,
                                   options->against,
                                   options->keep,
                                   options->keep_count,
                                   .total_score = options->json};
}

static pv_status deliver(pv_call *call, const pv_decider *decider, pv_decide_report *report,
                         pv_error *err) {
    pv_prediction_columns columns = pv_call_columns(call);
    if (!call->options->output && !call->options->json)
        return pv_call_gather(call, decider, &columns, report, err);
    if (!pv_decider_gives_labels(decider)) {
        PV_TRY(pv_call_open_rows(call, PV_ROWS_OF_MASKS, err));
        return pv_masks_write(decider->rules, call->source, call->listing, &call->job, report, err);
    }
    PV_TRY(pv_call_open_rows(call, PV_ROWS_OF_PREDICTIONS, err));
    return pv_predictions_write(decider, call->source, &columns, call->listing, &call->job, report,
                                err);
}

void pv_call_tell_unlabelled(pv_call *call, const pv_decide_report *report) {
    uint64_t unmet = report->none + report->infeasible + report->open;
    call->result->rows = report->rows;
    call->result->unmet |= unmet || report->conflicts;
    if (report->bad)
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "skipped %s",
                      pv_show_counted(report->bad, "bad row").text);
    if (!unmet) return;
    pv_job_remark(&call->job, PV_LEVEL_ERROR, "%s got no label (the first is row %s): %s%s%s%s%s",
                  pv_show_counted(unmet, "row").text, pv_show_count(report->first_unmet).text,
                  report->none ? "the rules allow none, and there is no `fallback`" : "",
                  report->none && report->infeasible ? "; or " : "",
                  report->infeasible ? "no labelling obeys the rules" : "",
                  report->open && report->open < unmet ? "; or " : "",
                  report->open ? "the rules leave several open, and there is no model to choose"
                               : "");
}

static void tell_what_masks_lack(pv_call *call, const pv_program *program) {
    if (pv_program_has_batch_rules(program) || pv_program_has_expectations(program))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks hold only the row rules, not the file's batch or statistical ones");
    if (pv_program_has_costs(program) || pv_program_has(program, PV_STATEMENT_AVOID))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks say what is allowed, and nothing of what is avoided or what it costs");
    if (pv_order_find(program, PV_NONE))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks alone do not keep the label's order; only a trained model does");
}

pv_status pv_call_open_ledger(pv_call *call, pv_decider *decider, pv_ledger *ledger,
                              pv_error *err) {
    *ledger = (pv_ledger){call->options->ledger, .id = call->options->id};
    if (!ledger->path && !ledger->id) return PV_OK;
    if (!ledger->path || !ledger->id)
        return pv_fail(err, PV_ERROR_USAGE,
                       "--ledger FILE goes with --id COLUMN, the column that tells rows apart");
    if (decider->batch_size)
        return pv_fail(err, PV_ERROR_USAGE,
                       "with --ledger all rows are one batch, so it takes no --batch-size");
    if (decider->by_rules)
        return pv_fail(err, PV_ERROR_USAGE, "--ledger needs a model, or --scores FILE");
    pv_call_reads_file(call, ledger->path);
    decider->ledger = ledger;
    return pv_ledger_prepare(ledger, decider->rules, &call->job, err);
}

static pv_status decide(pv_call *call, pv_decider given, pv_error *err) {
    pv_decider *decider = &given;
    pv_ledger ledger;
    bool labels = pv_decider_gives_labels(decider);
    pv_decide_report report;
    PV_TRY(pv_rules_vouch(decider->rules, &call->job, err));
    if (labels) PV_TRY(pv_call_open_ledger(call, decider, &ledger, err));
    PV_TRY(deliver(call, decider, &report, err));
    if (!labels) tell_what_masks_lack(call, pv_rules_program(decider->rules));
    pv_call_tell_unlabelled(call, &report);
    call->report =
        labels ? pv_decide_report_json(&report) : pv_masks_report_json(decider->rules, &report);
    return PV_OK;
}

pv_decider pv_call_decider(pv_call *call, const pv_predictor *predictor) {
    pv_call_reads_program(call, pv_rules_program(predictor->rules));
    if (predictor->model) pv_call_reads_program(call, pv_model_program(predictor->model));
    return (pv_decider){.rules = predictor->rules,
                        .model = predictor->model,
                        .former_rules = predictor->former_rules,
                        .allow_looser = call->options->allow_looser,
                        .repair = (pv_repair)call->options->repair,
                        .batch_size = call->options->train.batch_size,
                        .time_limit = call->options->train.time_limit,
                        .started = call->options->started ? call->options->started : pv_now(),
                        .fixed = call->options->fixed};
}

static pv_scores_request scores_request(pv_call *call, const pv_decider *decider) {
    static const pv_score_kind costs = PV_SCORES_COSTS;
    const pv_program *program = pv_rules_program(decider->rules);
    const pv_options *options = call->options;
    bool corrects_costs =
        decider->model &&
        strcmp(pv_json_shown(pv_model_record(decider->model), "scores_are").text, "costs") == 0;
    return (pv_scores_request){.label = pv_truth(program),
                               .are_truths = pv_truth(program) != &program->label,
                               .meet_costs = pv_program_has_costs(program),
                               .classes = options->classes,
                               .class_count = options->class_count,
                               .kind = pv_options_given(options, "scores-are")
                                           ? &options->scores_are
                                       : corrects_costs ? &costs
                                                        : NULL,
                               .job = &call->job,
                               .arena = &call->arena};
}

// Whether what was taken for its names is a first row of scores: numbers, not all of them whole.
static bool lacks_header(const pv_source *source) {
    bool fractional = false;
    for (size_t i = 0; i < pv_source_column_count(source); i++) {
        const char *name = pv_source_column_name(source, i);
        char *end;
        pv_parse_double(name, &end);
        if (*end) return false;
        fractional |= strpbrk(name, ".eE") != NULL;
    }
    return fractional;
}

// The options that describe the data do not apply to the scores.
static pv_status read_scores(pv_call *call, const pv_data *data, pv_decider *decider,
                             pv_error *err) {
    pv_read_options read = {.skip_bad_rows = call->options->read.skip_bad_rows, .bare = true};
    pv_scores_request request = scores_request(call, decider);
    pv_source *source;
    PV_TRY(data->path_count == 1 ? pv_source_open_as(data->paths[0], "scores", &read, &source, err)
                                 : pv_data_open(data, "the score table", &read, &source, err));
    if (request.class_count && data->path_count && pv_data_can_be_reread(data) &&
        lacks_header(source)) {
        pv_source_free(source);
        read.columns = "0";
        for (size_t i = 1; read.columns && i < request.class_count; i++)
            read.columns = pv_arena_printf(&call->arena, "%s,%zu", read.columns, i);
        if (!read.columns) return pv_fail_memory(err);
        PV_TRY(pv_data_open(data, NULL, &read, &source, err));
    }
    pv_status status = pv_scores_read(&request, source, &decider->scores, err);
    if (status == PV_OK) status = pv_call_check_pairing(call, data, source, err);
    pv_source_free(source);
    return status;
}

pv_status pv_call_read_scores(pv_call *call, pv_decider *decider, pv_error *err) {
    const pv_data *data = pv_call_data(call, &call->options->scores);
    bool needed = decider->model && pv_model_needs_scores(decider->model);
    if (call->arena.failed) return pv_fail_memory(err);
    if (!data && needed)
        return pv_fail(
            err, PV_ERROR_USAGE,
            "this model only corrects another model's scores, so it needs them: --scores FILE");
    if (!data) return PV_OK;
    if (decider->model && !needed)
        return pv_fail(err, PV_ERROR_USAGE,
                       "this model makes its own scores, so it takes no --scores; give those with "
                       "the rules alone");
    PV_TRY(pv_order_refuse(pv_rules_program(decider->rules), outside_scores, err));
    return read_scores(call, data, decider, err);
}

static pv_status refuse_without_scores(const pv_program *program, pv_error *err) {
    for (size_t i = 0; i < program->statement_count; i++) {
        if (!pv_statement_is_batch(&program->statements[i])) continue;
        return pv_fail(
            err, PV_ERROR_USAGE,
            "rule `%s` is a batch rule, which needs scores to say which rows give way; "
            "give a model, or --scores FILE",
            pv_show_text(pv_text_of(program->rules[program->statements[i].rule].name)).text);
    }
    return pv_order_refuse(program, "only a trained model keeps", err);
}

pv_status pv_call_prepare_predicting(pv_call *call, const pv_predictor *predictor, pv_decider *out,
                                     pv_error *err) {
    *out = pv_call_decider(call, predictor);
    PV_TRY(pv_call_admit(call, predictor, PV_TO_DECIDE, err));
    PV_TRY(pv_call_read_scores(call, out, err));
    if (!out->model) out->measurement = &call->measurement;
    out->by_rules = !pv_decider_has_scores(out);
    return out->by_rules ? refuse_without_scores(pv_rules_program(out->rules), err) : PV_OK;
}

pv_status pv_predictor_predict(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider;
    if (status == PV_OK) status = pv_call_prepare_predicting(&call, predictor, &decider, err);
    if (status == PV_OK) status = decide(&call, decider, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_predict(const pv_rules *rules, const pv_data *data, const pv_options *options,
                           pv_result **out, pv_error *err) {
    return pv_predictor_predict(&(pv_predictor){.rules = rules}, data, options, out, err);
}

pv_status pv_rules_mask(const pv_rules *rules, const pv_data *data, const pv_options *options,
                        pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_call_reads_program(&call, pv_rules_program(rules));
    if (status == PV_OK) status = decide(&call, (pv_decider){.rules = rules}, err);
    return pv_call_end(&call, status, out, err);
}

static pv_status enforce(pv_call *call, const pv_rules *rules, const double *scores, size_t rows,
                         size_t labels, pv_error *err) {
    static const double no_scores[1];
    PV_TRY(pv_order_refuse(pv_rules_program(rules), outside_scores, err));
    pv_decider decider = pv_call_decider(call, &(pv_predictor){.rules = rules});
    decider.measurement = &call->measurement;
    if (!scores && pv_options_given(call->options, "scores")) {
        PV_TRY(pv_call_read_scores(call, &decider, err));
    } else if (!scores && !labels) {
        return pv_fail(err, PV_ERROR_USAGE, "`enforce` needs the model's scores: --scores FILE");
    } else {
        pv_scores_request request = scores_request(call, &decider);
        PV_TRY(pv_scores_take(&request, "the score array", scores ? scores : no_scores,
                              scores ? rows : 0, labels, &decider.scores, err));
    }
    return decide(call, decider, err);
}

pv_status pv_rules_enforce(const pv_rules *rules, const pv_data *data, const double *scores,
                           size_t rows, size_t labels, const pv_options *options, pv_result **out,
                           pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = enforce(&call, rules, scores, rows, labels, err);
    return pv_call_end(&call, status, out, err);
}

static pv_status explain(pv_call *call, const pv_predictor *predictor, uint64_t row,
                         pv_error *err) {
    pv_decider decider = pv_call_decider(call, predictor);
    PV_TRY(pv_call_admit(call, predictor, PV_TO_EXPLAIN, err));
    if (!row) row = call->options->row;
    if (!row)
        return pv_fail(err, PV_ERROR_USAGE, "say which row to explain: --row N; rows count from 1");
    PV_TRY(pv_call_read_scores(call, &decider, err));
    PV_TRY(pv_explain(&decider, call->source, row, &call->job, &call->report, err));
    if (!pv_decider_has_scores(&decider) &&
        pv_program_has_batch_rules(pv_rules_program(decider.rules)))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "what batch rules do depends on scores: give a model, or --scores FILE");
    pv_shown status = pv_json_shown(call->report, "status");
    bool crowded_out = !strcmp(status.text, "fallback") &&
                       json_array_size(json_object_get(call->report, "moved_by"));
    call->result->unmet =
        crowded_out || !strcmp(status.text, "none") || !strcmp(status.text, "infeasible");
    return PV_OK;
}

pv_status pv_predictor_explain(const pv_predictor *predictor, const pv_data *data, uint64_t row,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = explain(&call, predictor, row, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_explain(const pv_rules *rules, const pv_data *data, uint64_t row,
                           const pv_options *options, pv_result **out, pv_error *err) {
    return pv_predictor_explain(&(pv_predictor){.rules = rules}, data, row, options, out, err);
}
