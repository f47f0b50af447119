// The public call that writes a model and its rules as C.
#include "compiler/export/export.h"

#include <proviso/compiler.h>
#include <stdio.h>

#include "compiler/prove/prove.h"
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/learn/encoding/headers.h"
#include "runtime/rules/codec.h"

// The caller never named the header, so only an exported one is replaced.
static pv_status check_header(const char *path, pv_error *err) {
    char start[sizeof PV_EXPORT_BANNER] = "";
    FILE *file = fopen(path, "rbe");
    if (!file) return PV_OK;
    size_t size = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    if (!size || strcmp(start, PV_EXPORT_BANNER) == 0) return PV_OK;
    return pv_fail(
        err, PV_ERROR_USAGE,
        "cannot write %s: it would replace a file that was not exported; choose another name",
        path);
}

// The proof is about rows that both files accept, so a change in how one is read leaves it open.
static const char *why_not_as_tight(const json_t *diff) {
    size_t index;
    const json_t *change;
    json_array_foreach (json_object_get(diff, "changes"), index, change)
        if (pv_json_says(change, "kind", "allowed") || pv_json_says(change, "kind", "input"))
            return json_string_value(json_object_get(change, "message"));
    return pv_json_says(diff, "equivalent", "proved") ? NULL : "the prover could not decide";
}

// The proof takes `K` and `k` for one column, though the training data may have had both.
static const char *find_swapped_column(const pv_predictor *predictor, pv_arena *arena) {
    const pv_program *old = predictor->trained, *now = pv_rules_program(predictor->rules);
    for (const pv_input *input = now->inputs; input < now->inputs + now->input_count; input++) {
        if (!pv_encoding_reads(pv_model_encoding(predictor->model), input->header)) continue;
        bool kept = false, resembles = false;
        for (size_t i = 0; i < old->input_count && !kept; i++)
            kept = strcmp(old->inputs[i].header, input->header) == 0;
        for (size_t i = 0; i < old->input_count && !kept && !resembles; i++)
            resembles = pv_header_matches(old->inputs[i].header, input->header, arena);
        if (resembles)
            return pv_arena_printf(arena, "they read `%s`, and its own read a column named like it",
                                   pv_show_text(pv_text_of(input->header)).text);
    }
    return NULL;
}

// An exported file cannot compare newer rules with the model's own on each row, as `predict` does.
static pv_status prove_as_tight(pv_call *call, const pv_predictor *predictor, pv_error *err) {
    pv_program *program;
    pv_rules *trained;
    json_t *diff;
    PV_TRY(pv_program_copy(predictor->trained, &program, err));
    PV_TRY(pv_rules_interpret(program, &trained, err));
    pv_status status = pv_diff(trained, predictor->rules, &(pv_prove_options){.looser_only = true},
                               &call->job, &diff, err);
    pv_rules_free(trained);
    const char *why = status == PV_OK ? why_not_as_tight(diff) : NULL;
    if (status == PV_OK && !why) why = find_swapped_column(predictor, &call->arena);
    if (status == PV_OK && call->arena.failed) status = pv_fail_memory(err);
    if (status == PV_OK && why)
        status = pv_fail(err, PV_ERROR_USAGE,
                         "the new rules were not shown to be as tight as the model's own (%s); "
                         "train it again, or go on with --allow-looser",
                         why);
    json_decref(diff);
    return status;
}

static pv_status export(pv_call *call, const pv_predictor *predictor, pv_buffer *header,
                        pv_output **output, pv_error *err) {
    const char *path = call->options->output;
    size_t size = path ? strlen(path) : 0;
    if (size < 2 || strcmp(path + size - 2, ".c") != 0)
        return pv_fail(err, PV_ERROR_USAGE,
                       "`export` needs --output NAME.c, and writes NAME.h beside it");
    PV_TRY(pv_call_admit(call, predictor, PV_TO_DECIDE, err));
    pv_decider decider = pv_call_decider(call, predictor);
    if (!decider.allow_looser && pv_former_may_loosen(&decider))
        PV_TRY(prove_as_tight(call, predictor, err));
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    pv_export_request request = {predictor->rules, predictor->model,
                                 pv_arena_printf(&call->arena, "%.*s", (int)strlen(name) - 2, name),
                                 call->options->read.unseen_is_missing, &call->job};
    const char *header_path = pv_arena_printf(&call->arena, "%.*sh", (int)size - 1, path);
    PV_TRY(pv_call_open_output(call, path, ".c", err));
    PV_TRY(check_header(header_path, err));
    PV_TRY(pv_export(&request, &call->result->bytes, header, &call->report, err));
    call->report = pv_json_set(call->report, "output", pv_json_string(path));
    call->report = pv_json_set(call->report, "header", pv_json_string(header_path));
    PV_TRY(pv_output_open(header_path, output, err));
    return pv_output_write(*output, header->data, header->size, err);
}

pv_status pv_predictor_export(const pv_predictor *predictor, const pv_options *options,
                              pv_result **out, pv_error *err) {
    pv_call call;
    pv_buffer header = {0};
    pv_output *output = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = export(&call, predictor, &header, &output, err);
    // The header goes last, so that a failure to write the far larger source leaves both as they
    // were.
    status = pv_call_end(&call, status, out, err);
    if (status == PV_OK && (status = pv_output_commit(output, err)) != PV_OK) {
        pv_result_free(*out);
        *out = NULL;
    }
    pv_output_free(output);
    pv_buffer_free(&header);
    return status;
}
