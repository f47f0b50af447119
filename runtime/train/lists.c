// Holds the training rows' allowed labels as lists, where there are very many and each row allows
// few, so that training's time and memory follow those few.
#include "runtime/base/memory.h"
#include "runtime/learn/grouping.h"
#include "runtime/rules/lister.h"
#include "runtime/train/training.h"

enum {
    TILE_ROWS = 16,
    LABELS_PER_LISTED = 16, // With more of them allowed, the learner is as quick on masks.
};

typedef struct listing {
    pv_masker *masker;
    pv_lister *lister;
    uint32_t *masks; // a tile's, where the lister cannot help
    pv_label_lists lists;
    size_t capacity;
} listing;

static pv_status list_tile(listing *self, size_t labels, size_t first, size_t count, uint8_t *bad,
                           pv_error *err) {
    const pv_label_lists *found = NULL;
    size_t words = pv_mask_words(labels), *starts = self->lists.starts + first;
    if (self->lister) PV_TRY(pv_lister_run(self->lister, first, count, bad, &found, err));
    if (!found) pv_masker_run(self->masker, first, count, self->masks, bad);
    for (size_t row = 0; row < count; row++) {
        if (!PV_RESERVE(self->lists.labels, self->capacity, starts[row] + labels))
            return pv_fail_memory(err);
        uint32_t *out = self->lists.labels + starts[row];
        size_t size = found ? pv_listed_count(found, row)
                            : pv_mask_list(self->masks + row * words, labels, out);
        if (found) memcpy(out, pv_listed_labels(found, row), size * sizeof *out);
        starts[row + 1] = starts[row] + size;
    }
    return PV_OK;
}

static pv_status list_rows(listing *self, pv_training *training, uint8_t *bad, pv_error *err) {
    size_t labels = pv_label_count(training->program), rows = training->table.rows;
    self->masks = pv_alloc(TILE_ROWS * pv_mask_words(labels), sizeof *self->masks);
    self->lists.starts = PV_NEW(&training->arena, size_t, rows + 1);
    if (!self->masks || !self->lists.starts) return pv_fail_memory(err);
    PV_TRY(pv_lister_new(training->rules, &self->lister, err));
    if (self->lister) PV_TRY(pv_lister_bind(self->lister, training->table.columns, err));
    for (size_t first = 0, count; first < rows; first += count) {
        count = rows - first < TILE_ROWS ? rows - first : TILE_ROWS;
        PV_TRY(list_tile(self, labels, first, count, bad + first, err));
        // The first few hundred rows are too few to go by.
        if (self->lists.starts[first + count] > (first + 256) * (labels / LABELS_PER_LISTED))
            return PV_OK;
        PV_TRY(
            pv_job_progress(training->job, err, "masking", (double)first / (double)rows, "%s", ""));
    }
    pv_label_lists kept = {self->lists.starts,
                           pv_arena_copy(&training->arena, self->lists.labels,
                                         self->lists.starts[rows] * sizeof *self->lists.labels)};
    training->lists = pv_arena_copy(&training->arena, &kept, sizeof kept);
    return training->arena.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_training_list(pv_training *training, pv_masker *masker, uint8_t *bad, pv_error *err) {
    if (!training->may_list || !training->table.rows ||
        pv_label_count(training->program) < PV_LEAST_LISTED_LABELS)
        return PV_OK;
    listing self = {.masker = masker};
    pv_status status = list_rows(&self, training, bad, err);
    pv_lister_free(self.lister);
    free(self.masks);
    free(self.lists.labels);
    return status;
}

static int by_list(const void *left, const void *right, void *lists) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const uint32_t *own = pv_listed_labels(lists, a), *other = pv_listed_labels(lists, b);
    size_t count = pv_listed_count(lists, a), other_count = pv_listed_count(lists, b);
    for (size_t i = 0; i < count && i < other_count; i++)
        if (own[i] != other[i]) return own[i] < other[i] ? -1 : 1;
    if (count != other_count) return count < other_count ? -1 : 1;
    return (a > b) - (a < b);
}

const pv_label_lists *pv_training_group_lists(const pv_training *training, uint32_t *rows,
                                              size_t count, pv_arena *arena) {
    const pv_label_lists *all = training->lists;
    qsort_r(rows, count, sizeof *rows, by_list, (void *)all);
    pv_label_lists own = {PV_NEW(arena, size_t, count + 1),
                          PV_NEW(arena, uint32_t, all->starts[training->table.rows] + 1)};
    for (size_t i = 0; i < count && !arena->failed; i++) {
        size_t size = pv_listed_count(all, rows[i]);
        memcpy(own.labels + own.starts[i], pv_listed_labels(all, rows[i]),
               size * sizeof *own.labels);
        own.starts[i + 1] = own.starts[i] + size;
    }
    return pv_arena_copy(arena, &own, sizeof own);
}
