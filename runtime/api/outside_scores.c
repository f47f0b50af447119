// Gives a call another model's scores, from the option "scores" or from an array.
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/rules/order.h"

static pv_scores_request scores_request(pv_call *call, const pv_decider *decider) {
    static const pv_score_kind costs = PV_SCORES_COSTS;
    const pv_program *program = pv_rules_program(decider->rules);
    const pv_options *options = call->options;
    bool corrects_costs =
        decider->model && pv_json_says(pv_model_record(decider->model), "scores_are", "costs");
    return (pv_scores_request){
        .label = pv_truth(program),
        .are_truths = pv_truth(program) != &program->label,
        .meet_costs = pv_program_has_costs(program),
        .sizes_matter = options->proba || pv_program_has_costs(program) ||
                        pv_program_has_batch_rules(program) || pv_program_has_expectations(program),
        .classes = options->classes,
        .class_count = options->class_count,
        .kind = pv_options_given(options, "scores-are") ? &options->scores_are
                : corrects_costs                        ? &costs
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

static pv_status refuse_order(const pv_decider *decider, pv_error *err) {
    return pv_order_refuse(
        pv_rules_program(decider->rules),
        "cannot be promised of another model's scores; `train` makes a model that keeps it", err);
}

pv_status pv_call_take_scores(pv_call *call, const double *scores, size_t rows, size_t width,
                              pv_decider *decider, pv_error *err) {
    static const double none[1];
    PV_TRY(refuse_order(decider, err));
    pv_scores_request request = scores_request(call, decider);
    return pv_scores_take(&request, "the score array", scores ? scores : none, scores ? rows : 0,
                          width, &decider->scores, err);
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
    PV_TRY(refuse_order(decider, err));
    return read_scores(call, data, decider, err);
}
