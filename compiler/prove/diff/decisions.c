// Runs two models over the same data, and counts the rows whose output changes.
#include "compiler/prove/diff/differ.h"

typedef struct recorder {
    pv_buffer *outcomes;
    pv_buffer *pending; // by worker
} recorder;

static pv_status record(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    pv_buffer *own = &((recorder *)context)->pending[worker];
    pv_buffer_add(own, tile->labels, tile->count * sizeof *tile->labels);
    return own->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status commit(void *context, size_t worker, pv_error *err) {
    const recorder *self = context;
    pv_buffer *own = &self->pending[worker];
    if (own->size) pv_buffer_add(self->outcomes, own->data, own->size);
    pv_buffer_clear(own);
    return self->outcomes->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status decide_all(const pv_decider *decider, pv_source *source, const pv_job *job,
                            pv_buffer *outcomes, pv_error *err) {
    size_t workers = pv_pool_size(job->pool);
    pv_fields fields = pv_decide_fields(pv_rules_program(decider->rules));
    recorder self = {outcomes, PV_NEW(&fields.arena, pv_buffer, workers)};
    pv_sink sink = {.work = record, .commit = commit, .context = &self};
    pv_decide_report report;
    pv_status status = self.pending ? pv_decide(decider, source, &fields, &sink, job, &report, err)
                                    : pv_fail_memory(err);
    for (size_t i = 0; self.pending && i < workers; i++) pv_buffer_free(&self.pending[i]);
    pv_fields_free(&fields);
    return status;
}

static bool is_same_outcome(const pv_program *const programs[2], const int32_t *partners,
                            int32_t before, int32_t after) {
    if (before >= 0) return after >= 0 && partners[before] == after;
    if (before != after) return false;
    return before != PV_NO_LABEL || pv_text_equal(programs[0]->fallback, programs[1]->fallback);
}

pv_status pv_diff_decisions(const pv_decider deciders[2], pv_source *const sources[2],
                            const pv_job *job, json_t *diff, pv_error *err) {
    const pv_program *programs[] = {pv_rules_program(deciders[0].rules),
                                    pv_rules_program(deciders[1].rules)};
    pv_buffer outcomes[2] = {0};
    pv_arena arena = {0};
    const int32_t *partners = pv_match_values(&programs[0]->label, &programs[1]->label, &arena);
    pv_status status = partners ? PV_OK : pv_fail_memory(err);
    for (size_t side = 0; side < 2 && status == PV_OK; side++)
        status = decide_all(&deciders[side], sources[side], job, &outcomes[side], err);
    if (status == PV_OK && outcomes[0].size != outcomes[1].size)
        status = pv_fail(err, PV_ERROR_DATA, "the two models find different rows in %s",
                         pv_source_name(sources[0]));
    if (status == PV_OK) {
        const int32_t *before = (void *)outcomes[0].data, *after = (void *)outcomes[1].data;
        json_t *first = json_array();
        uint64_t changed = 0;
        for (size_t row = 0; row < outcomes[0].size / sizeof *before; row++) {
            if (is_same_outcome(programs, partners, before[row], after[row])) continue;
            if (changed++ < PV_DIFF_FIRST_ROWS)
                first = pv_json_append(first, pv_json_count(row + 1));
        }
        if (json_object_set_new(diff, "first_decisions_changed", first) != 0 ||
            json_object_set_new(diff, "decisions_changed", pv_json_count(changed)) != 0)
            status = pv_fail_memory(err);
    }
    pv_buffer_free(&outcomes[0]);
    pv_buffer_free(&outcomes[1]);
    pv_arena_free(&arena);
    return status;
}
