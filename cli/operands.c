// Opens what a command's operands name, and its output.
#include <unistd.h>

#include "cli/cli.h"

pv_status cli_open_data(cli_call *call, size_t first) {
    if (call->operand_count <= first) return PV_OK;
    return pv_data_from_files(call->operands + first, call->operand_count - first, &call->data,
                              call->err);
}

pv_status cli_open_rules(cli_call *call) {
    CLI_TRY(pv_rules_open(call->operands[0], call->options, &call->rules, NULL, call->err));
    return cli_open_data(call, 1);
}

pv_status cli_prefer_interpreter(cli_call *call) {
    if (cli_given(call, "engine")) return PV_OK;
    return pv_options_set(call->options, "engine", "interpret", call->err);
}

pv_status cli_inspect_rules(cli_call *call, const char *path, pv_rules **out) {
    CLI_TRY(cli_prefer_interpreter(call));
    return pv_rules_open(path, call->options, out, NULL, call->err);
}

pv_status cli_open_predictor(cli_call *call) {
    CLI_TRY(pv_predictor_open(call->operands[0], call->options, &call->predictor, NULL, call->err));
    return cli_open_data(call, 1);
}

pv_status cli_open_decider(cli_call *call) {
    const char *path = call->operands[0];
    bool runs_model = pv_path_is_model(path);
    if (runs_model && cli_given(call, "scores")) {
        CLI_TRY(pv_model_read(path, &call->model, call->err));
        runs_model = pv_model_needs_scores(call->model);
    }
    if (runs_model) return cli_open_predictor(call);
    if (cli_given(call, "rules"))
        return cli_fail(
            call->err, PV_ERROR_USAGE,
            "--rules goes with a model, and with --scores only if the model needs them");
    CLI_TRY(cli_open_rules(call));
    return pv_predictor_new(NULL, call->rules, &call->predictor, call->err);
}

pv_status cli_open_measured(cli_call *call) {
    bool scored_rules = cli_given(call, "scores") && !pv_path_is_model(call->operands[0]);
    return scored_rules ? cli_open_decider(call) : cli_open_predictor(call);
}

pv_status cli_stream(cli_call *call) {
    if (call->json || cli_given(call, "output")) return PV_OK;
    if (isatty(STDOUT_FILENO)) pv_options_on_progress(call->options, NULL, NULL);
    return pv_options_set(call->options, "output", "-", call->err);
}
