// A quota can undo what a correction did, as when a short queue sends rows back to be approved. So
// where that is quick, and means the same on any number of rows, each trial of a correction is
// measured on the outputs that the batch rules then give.
#include "runtime/train/correction/prices.h"

static bool scales(const pv_statement *quota, const pv_train_options *options) {
    // Few groups would leave a bound next to no independent rows.
    if (quota->per_count && options->confidence > 0) return false;
    return quota->limit->terms->measure == PV_MEASURE_SHARE ||
           (options->batch_size && !quota->per_count);
}

static pv_status deliver(void *context, pv_error *err) {
    return pv_study_repair(context, err);
}

pv_status pv_quotas_start(pv_study_batch *self, pv_experiment *experiment,
                          const pv_train_options *options, pv_error *err) {
    pv_study *study = &experiment->study;
    const pv_program *program = study->program;
    pv_sample *sample = study->samples[0];
    bool fits = pv_program_has_batch_rules(program) && !sample->candidates;
    for (size_t i = 0; fits && i < program->statement_count; i++) {
        const pv_statement *each = &program->statements[i];
        fits = !pv_statement_is_batch(each) ||
               (pv_statement_is_quota(program, each) && scales(each, options));
    }
    if (!fits) return PV_OK;
    *self = (pv_study_batch){study, options->batch_size,
                             .outputs = PV_NEW(&study->arena, int32_t, sample->data.table->rows)};
    if (!self->outputs) return pv_fail_memory(err);
    pv_study_select_fitted(study, (pv_row_fold){0});
    pv_status status = pv_study_repair(self, err);
    if (status != PV_OK || !self->was_easy) return status == PV_ERROR_LIMIT ? PV_OK : status;
    sample->data.outputs = self->outputs;
    if (options->confidence > 0)
        sample->data.dependence =
            (pv_dependence){options->batch_size ? options->batch_size : sample->rows, true};
    experiment->deliver = deliver;
    experiment->deliverer = self;
    return PV_OK;
}
