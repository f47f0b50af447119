// Makes a call's decider of a predictor and the options, and refuses one that may not be used so.
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/decide/whole.h"
#include "runtime/rules/order.h"

// Appends nothing if the model met every statistical rule in training.
static void tell_unmet(const pv_model *model, pv_buffer *out) {
    if (json_is_true(json_object_get(pv_model_record(model), "diverged"))) {
        pv_buffer_puts(out, "this model is marked as unmet: its fit diverged");
        return;
    }
    size_t index, unmet = 0;
    const json_t *entry, *first = NULL;
    json_array_foreach (json_object_get(pv_model_record(model), "expectations"), index, entry) {
        const json_t *met = json_object_get(entry, "met");
        if (json_is_true(met)) continue;
        if (!first || (json_is_false(met) && !json_is_false(json_object_get(first, "met"))))
            first = entry;
        unmet++;
    }
    if (!first) return;
    const json_t *held = json_object_get(first, "held_out");
    bool bounded = held && !json_is_true(json_object_get(held, "shown"));
    bool share = json_is_true(json_object_get(first, "share"));
    pv_shown group = pv_json_shown(first, "group");
    pv_buffer_printf(
        out,
        "this model is marked as unmet: in training, rule `%s%s%s%s` was not met, with a %s of %s "
        "against a limit of %s %s%s",
        pv_json_shown(first, "rule").text, *group.text ? " (" : "", group.text,
        *group.text ? ")" : "", bounded ? "bound" : "value",
        pv_show_figure(bounded ? pv_json_real(held, "bound") : pv_json_real(first, "value"), share)
            .text,
        pv_json_shown(first, "op").text, pv_show_figure(pv_json_real(first, "limit"), share).text,
        unmet > 1 ? " (`info` lists the others)" : "");
}

// Appends nothing if the model was trained for every statistical rule that it now stands under.
static void tell_untrained(const pv_predictor *predictor, pv_buffer *out) {
    const pv_untrained *untrained = &predictor->untrained;
    if (untrained->rule) {
        pv_buffer_printf(out,
                         "the model was never trained for the `expect` in rule `%s` %s (`eval` "
                         "measures it)",
                         pv_show_text(pv_text_of(untrained->rule->name)).text,
                         untrained->moves_outputs
                             ? "under these row and batch rules, which may undo it"
                             : "of the new rules");
        return;
    }
    if (!json_object_get(pv_model_record(predictor->model), "imported_from")) return;
    const pv_program *program = pv_rules_program(predictor->rules);
    for (size_t i = 0; i < program->rule_count; i++) {
        if (!pv_rule_has(program, i, PV_STATEMENT_EXPECT)) continue;
        pv_buffer_printf(out,
                         "the model was imported, and never trained for the `expect` in rule `%s` "
                         "(`eval` measures it)",
                         pv_show_text(pv_text_of(program->rules[i].name)).text);
        return;
    }
}

pv_status pv_call_admit(pv_call *call, const pv_predictor *predictor, pv_use use, pv_error *err) {
    if (use != PV_TO_EXPLAIN) PV_TRY(pv_rules_vouch(predictor->rules, &call->job, err));
    if (!predictor->model) return PV_OK;
    pv_buffer why = {0};
    tell_unmet(predictor->model, &why);
    if (!why.size && use == PV_TO_DECIDE) tell_untrained(predictor, &why);
    pv_status status = PV_OK;
    if (why.failed)
        status = pv_fail_memory(err);
    else if (why.size && call->options->allow_unmet)
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "%s", why.data);
    else if (why.size)
        status = pv_fail(err, PV_ERROR_UNMET, "%s; train it again, or use it with --allow-unmet",
                         why.data);
    pv_buffer_free(&why);
    return status;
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

pv_status pv_call_prepare(pv_call *call, const pv_predictor *predictor, pv_use use, pv_decider *out,
                          pv_error *err) {
    *out = pv_call_decider(call, predictor);
    PV_TRY(pv_call_admit(call, predictor, use, err));
    PV_TRY(pv_call_read_scores(call, out, err));
    if (use != PV_TO_DECIDE || pv_decider_has_scores(out)) return PV_OK;
    const pv_program *program = pv_rules_program(out->rules);
    out->by_rules = true;
    PV_TRY(pv_refuse_batch_rules(
        program, "needs scores to say which rows give way; give a model, or --scores FILE", err));
    return pv_order_refuse(program, "only a trained model keeps", err);
}

pv_status pv_call_decider_to_measure(pv_call *call, const pv_predictor *predictor, pv_decider *out,
                                     pv_error *err) {
    PV_TRY(pv_call_prepare(call, predictor, PV_TO_MEASURE, out, err));
    if (pv_decider_has_scores(out)) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE,
                   "rules alone make no predictions to measure; give a model, or another model's "
                   "scores: --scores FILE");
}

pv_status pv_call_open_ledger(pv_call *call, pv_use use, pv_decider *decider, pv_ledger *ledger,
                              pv_error *err) {
    *ledger = (pv_ledger){call->options->ledger, .id = call->options->id,
                          .read_only = use != PV_TO_DECIDE};
    if (!ledger->path && !ledger->id) return PV_OK;
    if (!ledger->path || !ledger->id)
        return pv_fail(err, PV_ERROR_USAGE,
                       "--ledger FILE goes with --id COLUMN, the column that tells rows apart");
    if (decider->batch_size)
        return pv_fail(err, PV_ERROR_USAGE,
                       "with --ledger all rows are one batch, so it takes no --batch-size");
    if (!pv_decider_has_scores(decider))
        return pv_fail(err, PV_ERROR_USAGE, "--ledger needs a model, or --scores FILE");
    pv_call_reads_file(call, ledger->path);
    decider->ledger = ledger;
    return pv_ledger_prepare(ledger, decider->rules, &call->job, err);
}
