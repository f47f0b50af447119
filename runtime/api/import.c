// The public call that makes a model of another library's trees.
#include "runtime/learn/import/import.h"

#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/rules/order.h"

static const size_t MOST_BYTES = (size_t)1 << 30;

static pv_status import(pv_call *call, const pv_rules *rules, const char *path, pv_text text,
                        pv_buffer *file, pv_model **out, pv_error *err) {
    const pv_options *options = call->options;
    const pv_program *program = pv_rules_program(rules);
    PV_TRY(pv_order_refuse(program, "cannot be promised of an imported model", err));
    const pv_feature *feature = pv_first_derived_feature(program);
    if (feature)
        return pv_fail(
            err, PV_ERROR_USAGE,
            "imported trees cannot use the `feature` `%s`; take that line out, or use `train`",
            pv_show_text(pv_text_of(feature->input.name)).text);
    if (!text.data) pv_call_reads_data(call, &(pv_data){.paths = &path, .path_count = 1});
    pv_call_reads_program(call, program);
    PV_TRY(pv_call_open_output(call, options->output, ".pvm", err));
    PV_TRY(pv_rules_vouch(rules, &call->job, err));
    if (!text.data) {
        PV_TRY(pv_file_read(path, MOST_BYTES, file, err));
        text = (pv_text){file->data, file->size};
    }
    pv_import_options own = {options->classes, options->train.features, options->class_count,
                             options->train.feature_count, options->train.fit.rounds};
    PV_TRY(pv_import(program, path, text, &own, &call->job, out, err));
    if (pv_program_has_expectations(program))
        pv_job_remark(&call->job, PV_LEVEL_WARNING,
                      "the trees were not trained for the `expect` rules: `eval` and `certify` "
                      "measure those, and `predict` needs --allow-unmet");
    call->report = json_deep_copy(pv_model_record(*out));
    if (!options->output) return PV_OK;
    call->report = pv_json_set(call->report, "output", pv_json_string(options->output));
    return pv_model_encode(*out, &call->result->bytes, err);
}

pv_status pv_model_import(const pv_rules *rules, const char *path, pv_text text,
                          const pv_options *options, pv_model **out, pv_result **report,
                          pv_error *err) {
    pv_call call;
    pv_buffer file = {0};
    *out = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = import(&call, rules, path, text, &file, out, err);
    pv_buffer_free(&file);
    status = pv_call_end(&call, status, report, err);
    if (status == PV_OK) return PV_OK;
    pv_model_free(*out);
    *out = NULL;
    return status;
}
