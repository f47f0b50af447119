// The public calls that need the prover.
#include "compiler/api/files.h"
#include "compiler/backend/backend.h"
#include "compiler/prove/prove.h"
#include "compiler/rulebook/rulebook.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/certify/certify.h"

static void show_findings(pv_call *call, const pv_diagnostics *found) {
    for (size_t i = 0; i < found->count; i++) {
        if (call->options->quiet && found->items[i].level == PV_LEVEL_NOTE) continue;
        pv_diagnostics_render(&(pv_diagnostics){.items = &found->items[i], .count = 1},
                              call->options->audience == PV_FOR_TERMINAL, &call->result->bytes);
    }
}

// The result's bytes are the findings, so the page goes straight to its file.
static pv_status write_rulebook(pv_call *call, const pv_program *program,
                                const pv_diagnostics *found, pv_error *err) {
    pv_buffer page = {0};
    call->streams = true;
    pv_status status = pv_rulebook_page(program, call->report, found, &page, err);
    if (status == PV_OK) status = pv_output_write(call->listing.output, page.data, page.size, err);
    pv_buffer_free(&page);
    return status;
}

// `found` may already hold the compiler's findings.
static pv_status check(pv_call *call, const pv_rules *rules, pv_diagnostics *found, double spent,
                       pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_prove_options options = {
        .time_limit = call->options->train.time_limit, .spent = spent, .data = call->source};
    pv_call_reads_program(call, program);
    PV_TRY(pv_call_open_output(call, call->options->report, ".html .htm", err));
    pv_check_report report;
    pv_status status = pv_check(rules, &options, &call->job, found, &report, err);
    if (status == PV_OK) {
        json_t *out = pv_check_json(program, found, &report);
        out = pv_json_set(out, "rule_count", pv_json_count(program->rule_count));
        out = pv_json_set(out, "label_count", pv_json_count(pv_label_count(program)));
        call->report = pv_json_set(out, "fallback", pv_json_text(program->fallback));
        call->result->unmet =
            found->error_count || (call->options->strict && pv_check_left_open(program, &report));
        show_findings(call, found);
        if (call->options->report) status = write_rulebook(call, program, found, err);
    }
    pv_check_report_free(&report);
    return status;
}

pv_status pv_rules_check(const pv_rules *rules, const pv_data *data, const pv_options *options,
                         pv_result **out, pv_error *err) {
    pv_call call;
    pv_diagnostics found = {0};
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = check(&call, rules, &found, 0, err);
    pv_diagnostics_free(&found);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_path_check(const char *path, const pv_data *data, const pv_options *options,
                        pv_result **out, pv_error *err) {
    pv_call call;
    pv_diagnostics found = {0};
    pv_program *program;
    pv_rules *rules = NULL;
    double start = pv_now();
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = pv_call_read_program(&call, path, &found, &program, err);
    if (status == PV_ERROR_RULES) {
        call.report = pv_check_json(NULL, &found, NULL);
        show_findings(&call, &found);
        pv_diagnostics_free(&found);
        return pv_call_end_with_mistakes(&call, status, out, err);
    }
    // Proofs replay only a few rows, so unless there is data the C compiler is not worth starting.
    pv_engine engine = data || pv_options_given(call.options, "engine") ? pv_call_engine(&call)
                                                                        : PV_ENGINE_INTERPRET;
    if (status == PV_OK) status = pv_backend_open(program, engine, &call.job, &rules, err);
    if (status == PV_OK) status = check(&call, rules, &found, pv_now() - start, err);
    pv_rules_free(rules);
    pv_diagnostics_free(&found);
    return pv_call_end(&call, status, out, err);
}

static pv_shown count_at(const json_t *object, const char *key) {
    return pv_show_count((uint64_t)json_integer_value(json_object_get(object, key)));
}

static void show_change(const json_t *change, pv_buffer *out) {
    pv_buffer_puts(out, pv_json_says(change, "kind", "allowed")                   ? "+ "
                        : pv_json_says(change, "kind", "forbidden")               ? "- "
                        : pv_change_is_remark(pv_json_shown(change, "kind").text) ? "note: "
                                                                                  : "~ ");
    const char *message = json_string_value(json_object_get(change, "message"));
    for (const char *at = message; *at; at++) { // on one line, and with no control bytes
        if ((unsigned char)*at > ' ')
            pv_buffer_add(out, at, 1);
        else if (at == message || (unsigned char)at[-1] > ' ')
            pv_buffer_puts(out, " ");
    }
    pv_buffer_puts(out, "\n");
    json_t *example = json_object_get(change, "example");
    if (example) pv_diagnostics_render_example(example, out);
    if (json_object_get(change, "rows"))
        pv_buffer_printf(out, "      = rows of the data: %s\n", count_at(change, "rows").text);
}

static void show_first_rows(const json_t *rows, pv_buffer *out) {
    size_t index;
    const json_t *row;
    json_array_foreach (rows, index, row)
        pv_buffer_printf(out, "%s%lld", index ? ", " : ", starting with ",
                         (long long)json_integer_value(row));
}

static void show_diff(const json_t *diff, pv_buffer *out) {
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(diff, "changes"), index, item) show_change(item, out);
    if (pv_json_says(diff, "equivalent", "refuted"))
        pv_buffer_puts(out, "The row rules differ.\n");
    else if (pv_json_says(diff, "equivalent", "not proved"))
        pv_buffer_puts(out, "Not proved: no row was found on which the row rules differ, but there "
                            "may be one.\n");
    else
        pv_buffer_printf(
            out, "Proved: the row rules are equivalent%s.\n",
            json_is_true(json_object_get(diff, "differ")) ? " on the rows that both accept" : "");
    if (!json_object_get(diff, "rows")) return;
    pv_buffer_printf(out, "%s of %s rows change", count_at(diff, "rows_changed").text,
                     count_at(diff, "rows").text);
    show_first_rows(json_object_get(diff, "first_changed"), out);
    if (json_integer_value(json_object_get(diff, "rows_bad")))
        pv_buffer_printf(out, "; %s bad rows were skipped", count_at(diff, "rows_bad").text);
    pv_buffer_puts(out, ".\n");
    if (!json_object_get(diff, "decisions_changed")) return;
    pv_buffer_printf(out, "The models decide %s of them differently",
                     count_at(diff, "decisions_changed").text);
    show_first_rows(json_object_get(diff, "first_decisions_changed"), out);
    pv_buffer_puts(out, ".\n");
}

// The rules can be compared on data that the models cannot decide, so that is only a warning.
static pv_status compare_decisions(pv_call *call, const pv_predictor *const predictors[2],
                                   pv_error *err) {
    pv_decider deciders[2];
    pv_source *sources[2] = {0};
    pv_status status = pv_data_can_be_reread(call->data)
                           ? PV_OK
                           : pv_fail(err, PV_ERROR_USAGE, "the data can be read only once");
    for (size_t side = 0; side < 2 && status == PV_OK; side++) {
        deciders[side] = pv_call_decider(call, predictors[side]);
        status = pv_data_open(call->data, pv_source_name(call->source),
                              pv_source_options(call->source), &sources[side], err);
    }
    pv_job quiet = call->job; // The first reading has made its remarks.
    quiet.remark = NULL;
    if (status == PV_OK) status = pv_diff_decisions(deciders, sources, &quiet, call->report, err);
    pv_source_free(sources[0]);
    pv_source_free(sources[1]);
    if (status != PV_ERROR_USAGE && status != PV_ERROR_DATA) return status;
    pv_job_remark(&call->job, PV_LEVEL_WARNING, "the models' decisions were not compared: %s",
                  err->message);
    return PV_OK;
}

pv_status pv_predictor_diff(const pv_predictor *before, const pv_predictor *after,
                            const pv_data *data, const pv_options *options, pv_result **out,
                            pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_prove_options proving = {.time_limit = call.options->train.time_limit, .data = call.source};
    if (status == PV_OK)
        status = pv_diff(before->rules, after->rules, &proving, &call.job, &call.report, err);
    if (status == PV_OK && data && before->model && after->model)
        status = compare_decisions(&call, (const pv_predictor *[]){before, after}, err);
    if (status == PV_OK) {
        call.result->unmet =
            json_is_true(json_object_get(call.report, "differ")) ||
            (call.options->strict && pv_json_says(call.report, "equivalent", "not proved"));
        show_diff(call.report, &call.result->bytes);
    }
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_diff(const pv_rules *before, const pv_rules *after, const pv_data *data,
                        const pv_options *options, pv_result **out, pv_error *err) {
    return pv_predictor_diff(&(pv_predictor){.rules = before}, &(pv_predictor){.rules = after},
                             data, options, out, err);
}

// A certificate is met only where it shows that everything holds.
static void tell_shortfalls(pv_call *call, const json_t *certificate,
                            const pv_decide_report *decisions) {
    size_t index;
    const json_t *entry;
    pv_call_tell_unlabelled(call, decisions);
    call->result->unmet = decisions->none || decisions->infeasible ||
                          json_is_false(json_object_get(certificate, "held_out"));
    json_array_foreach (json_object_get(certificate, "rules"), index, entry) {
        pv_shown verdict = pv_json_shown(entry, "verdict");
        if (strncmp(verdict.text, "holds", strlen("holds")) == 0) continue;
        const char *why = json_string_value(json_object_get(entry, "why"));
        call->result->unmet = true;
        pv_job_remark(&call->job, PV_LEVEL_ERROR, "rule `%s` is %s%s%s",
                      pv_json_shown(entry, "rule").text, verdict.text, why ? " to hold: " : "",
                      why ? why : "");
    }
    json_array_foreach (json_object_get(certificate, "tests"), index, entry) {
        if (pv_json_says(entry, "status", "proved")) continue;
        call->result->unmet = true;
        pv_job_remark(&call->job, PV_LEVEL_ERROR, "the test \"%s\" is %s",
                      pv_json_shown(entry, "title").text, pv_json_shown(entry, "status").text);
    }
}

static pv_status certify(pv_call *call, const pv_predictor *predictor, pv_error *err) {
    pv_decider decider;
    pv_decide_report decisions;
    PV_TRY(pv_call_decider_to_measure(call, predictor, &decider, err));
    PV_TRY(pv_call_open_output(call, call->options->report, ".html .htm", err));
    PV_TRY(pv_certify(&decider, call->source, call->options->delta, &call->job, &call->report,
                      &decisions, err));
    PV_TRY(pv_certificate_add_proofs(call->report, decider.rules, decider.time_limit, &call->job,
                                     err));
    tell_shortfalls(call, call->report, &decisions);
    pv_certificate_page(call->report, &call->result->bytes);
    return PV_OK;
}

pv_status pv_predictor_certify(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = certify(&call, predictor, err);
    return pv_call_end(&call, status, out, err);
}
