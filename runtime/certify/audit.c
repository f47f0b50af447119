// Bounds the share of outputs that break the true requirement: section 7 of the concurrent
// verifier paper.
#include "runtime/certify/audit.h"

#include <math.h>

#include "runtime/base/text.h"
#include "runtime/certify/units.h"
#include "runtime/data/cells/values.h"
#include "runtime/rules/order.h"

uint64_t pv_audit_size(double bound, double delta) {
    return (uint64_t)ceil(log(delta) / log1p(-bound));
}

typedef struct auditor {
    const pv_decider *decider;
    const pv_rules *trusted;
    const char *name;
    double delta;
    pv_arena *arena;
    size_t first_field; // of the trusted rules' inputs
    int32_t *positions; // each of the model's labels among the trusted ones
    pv_masker *masker;
    uint8_t *breached;
    pv_audit *out;
} auditor;

static pv_status match_labels(auditor *self, pv_error *err) {
    const pv_input *own = &pv_rules_program(self->decider->rules)->label;
    const pv_program *trusted = pv_rules_program(self->trusted);
    self->positions = pv_values_match(&trusted->label, own->values, own->value_count, self->arena);
    if (!self->positions) return pv_fail_memory(err);
    for (size_t i = 0; i < own->value_count; i++)
        if (self->positions[i] < 0)
            return pv_fail(err, PV_ERROR_USAGE, "%s does not have the model's label `%s`",
                           trusted->sources.files[0].name, pv_show_text(own->values[i]).text);
    return PV_OK;
}

static pv_status mark_breach(void *context, uint32_t rule, size_t row, const char *detail,
                             pv_error *err) {
    (void)rule, (void)detail, (void)err;
    ((uint8_t *)context)[row] = 1;
    return PV_OK;
}

// A broken batch rule counts against every row that is labelled together with its group.
static pv_status judge_batches(auditor *self, const pv_batch *batch, int32_t *labels,
                               const pv_units *units, pv_error *err) {
    uint8_t *rows = PV_NEW(self->arena, uint8_t, units->rows),
            *broken = PV_NEW(self->arena, uint8_t, units->count);
    if (self->arena->failed) return pv_fail_memory(err);
    PV_TRY(pv_batch_screen(batch, NULL, false, labels, err));
    PV_TRY(pv_batch_check(batch, labels, mark_breach, rows, err));
    for (size_t row = 0; row < units->rows; row++)
        if (units->of[row] != PV_NONE) broken[units->of[row]] |= rows[row];
    for (size_t row = 0; row < units->rows; row++)
        if (units->of[row] != PV_NONE) self->breached[row] |= broken[units->of[row]];
    return PV_OK;
}

static pv_status judge(void *context, const pv_decisions *all, pv_error *err) {
    auditor *self = context;
    const pv_program *trusted = pv_rules_program(self->trusted);
    pv_table view = *all->table;
    view.columns += self->first_field;
    view.column_count -= self->first_field;
    uint32_t *mask = PV_NEW(self->arena, uint32_t, pv_mask_words(pv_label_count(trusted)));
    int32_t *labels = PV_NEW(self->arena, int32_t, all->count);
    uint8_t *counted = PV_NEW(self->arena, uint8_t, all->count), unjudged;
    self->breached = PV_NEW(self->arena, uint8_t, all->count);
    if (self->arena->failed) return pv_fail_memory(err);
    PV_TRY(pv_masker_bind(self->masker, view.columns, err));
    for (size_t row = 0; row < all->count; row++) {
        int32_t own = all->labels[row];
        counted[row] = pv_outcome_text(pv_rules_program(self->decider->rules), own).data != NULL;
        if ((labels[row] = own < 0 ? own : self->positions[own]) < 0) continue;
        pv_masker_run(self->masker, row, 1, mask, &unjudged); // Such a row's mask is empty.
        self->breached[row] = !pv_mask_has(mask, (size_t)labels[row]);
    }
    pv_batch batches[] = {{self->decider->rules, all->table, self->decider->batch_size},
                          {self->trusted, &view, self->decider->batch_size}};
    pv_units units;
    PV_TRY(pv_units_find(batches, PV_COUNT(batches), counted, all->bad, self->arena, &units, err));
    if (!units.count)
        return pv_fail(err, PV_ERROR_DATA, "%s: no row got an output to judge", self->name);
    if (pv_program_has_batch_rules(trusted))
        PV_TRY(judge_batches(self, &batches[1], labels, &units, err));
    pv_share share = pv_units_share(&units, self->breached, self->delta);
    *self->out = (pv_audit){pv_units_share(&units, counted, self->delta).hits, share.hits,
                            units.count, share.upper};
    return PV_OK;
}

pv_status pv_audit_against(const pv_decider *decider, const pv_rules *trusted, pv_source *source,
                           double delta, const pv_job *job, pv_audit *out, pv_error *err) {
    const pv_program *program = pv_rules_program(trusted);
    pv_fields fields = pv_decide_fields(pv_rules_program(decider->rules));
    auditor self = {decider,      trusted,   pv_source_name(source), delta, &fields.arena,
                    fields.count, .out = out};
    pv_fields_add_inputs(&fields, program->inputs, program->input_count, PV_FIELD_SKIP);
    pv_sink sink = {PV_WANT_WHOLE, .whole = judge, .context = &self};
    pv_decide_report report;
    if (pv_program_has_expectations(program))
        pv_job_remark(job, PV_LEVEL_NOTE, "`audit` does not judge `expect`; `certify` does");
    const pv_statement *order = pv_order_find(program, PV_NONE);
    const char *unjudged = order ? pv_order_name(program, order, &fields.arena) : NULL;
    if (unjudged)
        pv_job_remark(job, PV_LEVEL_WARNING,
                      "%s, which is about a model, so `audit` does not judge it", unjudged);
    pv_status status = match_labels(&self, err);
    if (status == PV_OK) status = pv_masker_new(trusted, &self.masker, err);
    if (status == PV_OK) status = pv_decide(decider, source, &fields, &sink, job, &report, err);
    pv_masker_free(self.masker);
    pv_fields_free(&fields);
    return status;
}
