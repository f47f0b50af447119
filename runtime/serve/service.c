// Decides the records of a request as `predict --why` would: one plain record through a pv_row, and
// all else by the general path, which also words every refusal.
#include <semaphore.h>

#include "runtime/api/row.h"
#include "runtime/base/memory.h"
#include "runtime/decide/lines.h"
#include "runtime/serve/serve.h"

enum { LONGEST_QUICK_TEXT = 4096 };

// What one request at a time may use. Both are NULL where rows cannot be decided alone.
typedef struct slot {
    atomic_flag taken;
    pv_row *row;
    pv_record_reader *reader;
} slot;

struct pv_service {
    pv_options options; // a copy, which borrows the caller's strings
    pv_decider decider;
    pv_ledger ledger;
    pv_prediction_columns columns;
    pv_fields fields; // Its arena holds the slots.
    pv_metrics *metrics;
    slot *slots;
    size_t slot_count;
    sem_t free_slots;
};

static void warn_of_batch_rules(const pv_call *call, const pv_program *program) {
    for (size_t i = 0; i < program->statement_count; i++) {
        if (!pv_statement_is_batch(&program->statements[i])) continue;
        pv_job_remark(&call->job, PV_LEVEL_WARNING,
                      "batch rules such as `%s` will hold within each request only; to keep a "
                      "limit across requests, give --ledger FILE and --id COLUMN",
                      program->rules[program->statements[i].rule].name);
        return;
    }
}

// Also finds any mistake in the options that say which columns to answer with.
static pv_status list_fields(pv_service *self, pv_error *err) {
    const pv_binding *binding;
    pv_lines *lines = NULL;
    self->fields = pv_decide_fields(pv_rules_program(self->decider.rules));
    if (self->decider.model)
        PV_TRY(pv_model_bind(self->decider.model, &self->fields, &binding, err));
    if (self->decider.ledger) pv_ledger_add_id(&self->ledger, &self->fields);
    pv_status status =
        pv_lines_new(&self->decider, &self->columns, true, 1, &self->fields, &lines, err);
    pv_lines_free(lines);
    return status;
}

static pv_status add_slots(pv_service *self, const pv_predictor *predictor, pv_error *err) {
    const pv_options *options = &self->options;
    const pv_read_options *read = &options->read;
    size_t count = options->threads ? options->threads : pv_usable_cores();
    self->slots = PV_NEW(&self->fields.arena, slot, count);
    if (self->fields.arena.failed) return pv_fail_memory(err);
    sem_init(&self->free_slots, 0, (unsigned)(self->slot_count = count));
    if (options->ledger || options->keep_count || read->missing_count || read->dates ||
        pv_program_has_batch_rules(pv_rules_program(predictor->rules)))
        return PV_OK;
    for (slot *each = self->slots; each < self->slots + count; each++) {
        // Where one row alone is refused, the general path does it, or says why it cannot.
        pv_status status = pv_row_new_with(predictor, options, LONGEST_QUICK_TEXT, &each->row, err);
        if (status != PV_OK) return status == PV_ERROR_MEMORY ? status : PV_OK;
        size_t cells;
        const pv_input *inputs = pv_row_inputs(each->row, &cells);
        if (!(each->reader = pv_record_reader_new(inputs, cells))) return pv_fail_memory(err);
    }
    return PV_OK;
}

pv_status pv_service_new(pv_call *call, const pv_predictor *predictor, pv_metrics *metrics,
                         pv_service **out, pv_error *err) {
    pv_service *self = *out = pv_alloc(1, sizeof *self);
    if (!self) return pv_fail_memory(err);
    self->metrics = metrics;
    self->options = *call->options;
    self->options.why = true;
    self->options.remark = NULL;
    self->columns = pv_call_columns(call);
    self->columns.why = true;
    self->columns.total_score = false;
    if (predictor->model && pv_model_needs_scores(predictor->model))
        return pv_fail(err, PV_ERROR_USAGE,
                       "this model only corrects another model's scores, which a request does not "
                       "have; `import` that model, or train one, to serve it");
    if (pv_options_given(call->options, "scores"))
        return pv_fail(err, PV_ERROR_USAGE, "a server takes no --scores");
    PV_TRY(pv_call_prepare(call, predictor, PV_TO_DECIDE, &self->decider, err));
    PV_TRY(pv_call_open_ledger(call, PV_TO_DECIDE, &self->decider, &self->ledger, err));
    self->decider.fixed = NULL;
    if (!self->decider.ledger) warn_of_batch_rules(call, pv_rules_program(predictor->rules));
    PV_TRY(list_fields(self, err));
    return add_slots(self, predictor, err);
}

const pv_fields *pv_service_fields(const pv_service *service) {
    return &service->fields;
}

static bool answer_quickly(pv_service *self, slot *own, const char *line, pv_buffer *out) {
    const pv_row_cell *cells = own->reader ? pv_record_read(own->reader, line) : NULL;
    if (!cells) return false;
    size_t count, start = out->size;
    int32_t outcome;
    pv_error err;
    pv_row_inputs(own->row, &count);
    if (pv_row_write_line(own->row, cells, count, &outcome, out, &err) != PV_OK) {
        out->size = start;
        return false;
    }
    pv_metrics *counts = self->metrics;
    if (outcome >= 0)
        counts->ok++;
    else if (outcome == PV_OPEN)
        counts->open++;
    else if (pv_rules_program(self->decider.rules)->fallback.data)
        counts->fallback++;
    else
        counts->none++;
    return true;
}

static pv_status answer_in_full(pv_service *self, pv_text lines, const pv_job *job, pv_buffer *out,
                                pv_error *err) {
    pv_decider decider = self->decider;
    decider.started = pv_now();
    pv_source *source = NULL;
    pv_listing listing = {.json = true};
    pv_decide_report report;
    pv_status status =
        pv_source_open_bytes("the request", lines, &self->options.read, &source, err);
    if (status == PV_OK) status = pv_output_open_memory(out, &listing.output, err);
    if (status == PV_OK)
        status = pv_predictions_write(&decider, source, &self->columns, listing, job, &report, err);
    pv_output_free(listing.output);
    pv_source_free(source);
    if (status != PV_OK) return status;
    pv_metrics *counts = self->metrics;
    counts->ok +=
        report.rows - report.fallback - report.none - report.infeasible - report.open - report.bad;
    counts->fallback += report.fallback;
    counts->none += report.none;
    counts->infeasible += report.infeasible;
    counts->open += report.open;
    counts->bad += report.bad;
    return PV_OK;
}

static pv_status answer_lines(pv_service *self, pv_text lines, size_t rows, const pv_job *job,
                              pv_buffer *out, pv_error *err) {
    while (sem_wait(&self->free_slots) != 0) continue;
    size_t at = 0;
    while (atomic_flag_test_and_set(&self->slots[at].taken)) at = (at + 1) % self->slot_count;
    pv_status status = rows == 1 && answer_quickly(self, &self->slots[at], lines.data, out)
                           ? PV_OK
                           : answer_in_full(self, lines, job, out, err);
    atomic_flag_clear(&self->slots[at].taken);
    sem_post(&self->free_slots);
    return status;
}

pv_status pv_service_answer(pv_service *service, pv_text lines, bool as_array, size_t rows,
                            const pv_job *job, pv_buffer *out, pv_error *err) {
    if (as_array) pv_buffer_puts(out, "[");
    if (rows) PV_TRY(answer_lines(service, lines, rows, job, out, err));
    if (as_array && !out->failed) {
        if (rows) out->size--;
        for (size_t at = 0; at < out->size; at++)
            if (out->data[at] == '\n') out->data[at] = ',';
        pv_buffer_puts(out, "]\n");
    }
    return out->failed ? pv_fail_memory(err) : PV_OK;
}

void pv_service_free(pv_service *service) {
    if (!service) return;
    for (size_t i = 0; i < service->slot_count; i++) {
        pv_record_reader_free(service->slots[i].reader);
        pv_row_free(service->slots[i].row);
    }
    if (service->slot_count) sem_destroy(&service->free_slots);
    pv_fields_free(&service->fields);
    free(service);
}
