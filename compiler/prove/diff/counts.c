// Runs both rule files over data, and counts the rows whose allowed labels change.
#include "compiler/prove/diff/differ.h"
#include "runtime/rules/near_miss.h"

enum { TILE_ROWS = 256 };

typedef struct worker {
    pv_masker *maskers[2];
    uint32_t *masks[2];
    uint8_t bad[2][TILE_ROWS];
    pv_diff_counts counts; // `only` runs on; the rest is of the chunk in hand
} worker;

typedef struct counter {
    const pv_differ *differ;
    pv_source *source;
    worker *workers;
    size_t words[2];
} counter;

static void count_changed(pv_diff_counts *counts, uint64_t row) {
    if (counts->changed < PV_DIFF_FIRST_ROWS) counts->first[counts->changed] = row;
    counts->changed++;
}

static bool compare_masks(const counter *self, worker *own, size_t row) {
    bool changed = false;
    for (size_t side = 0; side < 2; side++) {
        const uint32_t *other = own->masks[!side] + row * self->words[!side];
        PV_EACH_LABEL (label, own->masks[side] + row * self->words[side], self->words[side]) {
            int32_t partner = self->differ->partners[side][label];
            if (partner >= 0 && pv_mask_has(other, (size_t)partner)) continue;
            own->counts.only[side][label]++;
            changed = true;
        }
    }
    return changed;
}

static pv_status count_chunk(void *context, size_t index, pv_table *chunk, pv_error *err) {
    const counter *self = context;
    worker *own = &self->workers[index];
    own->counts.bad = own->counts.changed = 0;
    PV_TRY(pv_masker_bind(own->maskers[0], chunk->columns, err));
    PV_TRY(pv_masker_bind(own->maskers[1], chunk->columns + self->differ->programs[0]->input_count,
                          err));
    for (size_t first = 0; first < chunk->rows; first += TILE_ROWS) {
        size_t count = chunk->rows - first < TILE_ROWS ? chunk->rows - first : TILE_ROWS;
        for (size_t side = 0; side < 2; side++)
            pv_masker_run(own->maskers[side], first, count, own->masks[side], own->bad[side]);
        for (size_t row = 0; row < count; row++) {
            uint64_t number = chunk->first_row + first + row + 1;
            bool bad = chunk->bad[first + row] || own->bad[0][row] || own->bad[1][row];
            if (bad && !pv_source_options(self->source)->skip_bad_rows) {
                return pv_masker_fail_row(own->maskers[!own->bad[0][row]], first + row,
                                          pv_source_name(self->source), number, err);
            }
            own->counts.bad += bad;
            if (!bad && compare_masks(self, own, row)) count_changed(&own->counts, number);
        }
    }
    return PV_OK;
}

static pv_status commit_chunk(void *context, size_t index, pv_table *chunk, pv_error *err) {
    (void)err;
    const counter *self = context;
    const pv_diff_counts *own = &self->workers[index].counts;
    pv_diff_counts *all = self->differ->counts;
    all->rows += chunk->rows;
    all->bad += own->bad;
    for (size_t i = 0; i < own->changed; i++)
        count_changed(all, i < PV_DIFF_FIRST_ROWS ? own->first[i] : 0);
    return PV_OK;
}

static pv_status scan(counter *self, size_t worker_count, pv_fields *fields, const pv_job *job,
                      pv_error *err) {
    const pv_differ *differ = self->differ;
    for (size_t side = 0; side < 2; side++) {
        const pv_program *program = differ->programs[side];
        self->words[side] = pv_mask_words(pv_label_count(program));
        pv_fields_add_inputs(fields, program->inputs, program->input_count, PV_FIELD_SKIP);
        for (worker *own = self->workers; own < self->workers + worker_count; own++) {
            own->masks[side] = PV_NEW(&fields->arena, uint32_t, TILE_ROWS * self->words[side]);
            own->counts.only[side] = PV_NEW(&fields->arena, uint64_t, pv_label_count(program));
            PV_TRY(pv_masker_new(differ->rules[side], &own->maskers[side], err));
        }
    }
    if (fields->arena.failed) return pv_fail_memory(err);
    PV_TRY(pv_source_scan(self->source, fields, &(pv_scan){count_chunk, commit_chunk, self}, job,
                          err));
    for (size_t i = 0; i < 2 * worker_count; i++) {
        for (size_t label = 0; label < pv_label_count(differ->programs[i % 2]); label++)
            differ->counts->only[i % 2][label] += self->workers[i / 2].counts.only[i % 2][label];
    }
    return PV_OK;
}

pv_status pv_diff_count(const pv_differ *differ, pv_source *source, const pv_job *job,
                        pv_error *err) {
    pv_fields fields = {0};
    size_t worker_count = pv_pool_size(job ? job->pool : NULL);
    counter self = {differ, source, PV_NEW(&fields.arena, worker, worker_count), {0}};
    pv_status status =
        self.workers ? scan(&self, worker_count, &fields, job, err) : pv_fail_memory(err);
    for (size_t i = 0; self.workers && i < 2 * worker_count; i++)
        pv_masker_free(self.workers[i / 2].maskers[i % 2]);
    pv_fields_free(&fields);
    return status;
}
