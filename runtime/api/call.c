// A public call's threads, remarks, output and result.
#include "runtime/api/call.h"

#include <stdio.h>

#include "runtime/base/json.h"
#include "runtime/base/memory.h"

const char *pv_version(void) {
    return PV_VERSION;
}

static bool tell_progress(void *context, const char *stage, double done, const char *detail) {
    const pv_options *options = ((pv_call *)context)->options;
    if (options->progress) options->progress(options->progress_context, stage, done, detail);
    return !options->cancelled;
}

void pv_call_remark(pv_call *call, pv_level level, const char *message, const char *shown) {
    const pv_options *options = call->options;
    char spelt[4096];
    snprintf(spelt, sizeof spelt, "%s", message);
    pv_options_respell(options->audience, spelt, sizeof spelt);
    if (options->remark)
        options->remark(options->remark_context, pv_level_name(level), spelt, shown);
    call->remarks =
        pv_json_append(call->remarks, json_pack("{s:s, s:o}", "level", pv_level_name(level),
                                                "message", pv_json_string(spelt)));
}

static void keep_remark(void *context, pv_level level, const char *message) {
    pv_call_remark(context, level, message, NULL);
}

pv_status pv_call_begin(pv_call *call, const pv_data *data, const pv_options *options,
                        pv_error *err) {
    *call = (pv_call){.options = options ? options : &call->defaults,
                      .job = {.progress = tell_progress, .remark = keep_remark, .context = call},
                      .result = pv_alloc(1, sizeof(pv_result)),
                      .remarks = json_array()};
    if (!options) pv_options_start(&call->defaults);
    if (!call->result) return pv_fail_memory(err);
    if (call->options->cancelled) return pv_fail(err, PV_ERROR_CANCELLED, "cancelled");
    if (!data) return PV_OK;
    pv_call_reads_data(call, call->data = data);
    PV_TRY(pv_pool_new(call->options->threads, &call->job.pool, err));
    return pv_data_open(data, "the data", &call->options->read, &call->source, err);
}

static pv_status complete(pv_call *call, pv_error *err) {
    pv_result *result = call->result;
    result->unmet |= call->measurement.missed;
    if (call->measurement.expectations)
        call->report =
            pv_json_set(call->report, "expectations", json_incref(call->measurement.expectations));
    call->report = pv_json_set(call->report, "remarks", json_incref(call->remarks));
    if (!pv_json_write(json_incref(call->report), &result->json) || result->bytes.failed ||
        call->arena.failed)
        return pv_fail_memory(err);
    if (call->parquet) return pv_call_write_parquet(call, err);
    if (!call->listing.output) return PV_OK;
    if (!call->streams)
        PV_TRY(pv_output_write(call->listing.output, result->bytes.data, result->bytes.size, err));
    return pv_output_commit(call->listing.output, err);
}

pv_status pv_call_end(pv_call *call, pv_status status, pv_result **out, pv_error *err) {
    if (status == PV_OK) status = complete(call, err);
    if (status != PV_OK)
        pv_options_respell(call->options->audience, err->message, sizeof err->message);
    if (out) *out = status == PV_OK ? call->result : NULL;
    if (status != PV_OK || !out) pv_result_free(call->result);
    json_decref(call->report);
    json_decref(call->remarks);
    json_decref(call->measurement.expectations);
    json_decref(call->settings);
    pv_output_free(call->listing.output);
    pv_output_free(call->parquet);
    pv_source_free(call->source);
    pv_pool_free(call->job.pool);
    pv_arena_free(&call->arena);
    return status;
}
