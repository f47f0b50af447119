// A public call's threads, remarks and result.
#include "runtime/api/call.h"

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

static void keep_remark(void *context, pv_level level, const char *message) {
    pv_call *call = context;
    json_t *remark = pv_json_set(json_object(), "level", json_string(pv_level_name(level)));
    remark = pv_json_set(remark, "message", pv_json_string(message));
    call->remarks = pv_json_append(call->remarks, remark);
}

pv_status pv_call_begin(pv_call *call, const pv_data *data, const pv_options *options,
                        pv_error *err) {
    *call = (pv_call){.options = pv_options_or_defaults(options),
                      .job = {.progress = tell_progress, .remark = keep_remark, .context = call},
                      .result = pv_alloc(1, sizeof(pv_result)),
                      .remarks = json_array()};
    if (!call->result) return pv_fail_memory(err);
    if (call->options->cancelled) return pv_fail(err, PV_ERROR_CANCELLED, "cancelled");
    if (!data) return PV_OK;
    pv_read_options read = call->options->read;
    read.skip_bad_rows = call->options->bad_rows;
    PV_TRY(pv_pool_new(call->options->threads, &call->job.pool, err));
    return pv_data_open(data, &read, &call->source, err);
}

static int add_json(const char *bytes, size_t size, void *buffer) {
    pv_buffer_add(buffer, bytes, size);
    return 0;
}

static pv_status complete(pv_call *call, pv_error *err) {
    pv_result *result = call->result;
    call->report = pv_json_set(call->report, "remarks", json_incref(call->remarks));
    if (!call->report || json_dump_callback(call->report, add_json, &result->json, 0) != 0 ||
        result->json.failed || result->bytes.failed)
        return pv_fail_memory(err);
    return PV_OK;
}

pv_status pv_call_end(pv_call *call, pv_status status, pv_result **out, pv_error *err) {
    if (status == PV_OK) status = complete(call, err);
    *out = status == PV_OK ? call->result : NULL;
    if (status != PV_OK) pv_result_free(call->result);
    json_decref(call->report);
    json_decref(call->remarks);
    pv_source_free(call->source);
    pv_pool_free(call->job.pool);
    return status;
}

pv_decider pv_call_decider(const pv_call *call, const pv_predictor *predictor) {
    return (pv_decider){.rules = predictor->rules,
                        .model = predictor->model,
                        .former_rules = predictor->former_rules,
                        .repair = (pv_repair)call->options->repair,
                        .batch_size = call->options->train.batch_size,
                        .time_limit = call->options->train.time_limit,
                        .fixed = call->options->fixed};
}

const char *pv_result_json(const pv_result *result) {
    return result->json.data;
}

bool pv_result_met(const pv_result *result) {
    return !result->unmet;
}

size_t pv_result_rows(const pv_result *result) {
    return result->rows;
}

const uint32_t *pv_result_masks(const pv_result *result) {
    return (const void *)result->masks.data;
}

const int32_t *pv_result_labels(const pv_result *result) {
    return (const void *)result->labels.data;
}

const int32_t *pv_result_preferred(const pv_result *result) {
    return (const void *)result->preferred.data;
}

const double *pv_result_probabilities(const pv_result *result) {
    return (const void *)result->probabilities.data;
}

pv_text pv_result_bytes(const pv_result *result) {
    return (pv_text){pv_buffer_string(&result->bytes), result->bytes.size};
}

void pv_result_free(pv_result *result) {
    if (!result) return;
    pv_buffer_free(&result->masks);
    pv_buffer_free(&result->labels);
    pv_buffer_free(&result->preferred);
    pv_buffer_free(&result->probabilities);
    pv_buffer_free(&result->bytes);
    pv_buffer_free(&result->json);
    free(result);
}
