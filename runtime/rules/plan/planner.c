// The planner's small tools: growing the plan, storing things once, and taking conditions apart.
#include "runtime/rules/plan/planner.h"

uint32_t pv_plan_add(pv_planner *self, void *array_at, size_t *count, size_t *capacity,
                     const void *items, size_t added, size_t size) {
    if (added >= UINT32_MAX - *count) self->failed = self->too_large = true;
    // One spare, so that an empty array still has an address.
    if (self->failed || !pv_reserve(array_at, capacity, *count + added + 1, size)) {
        self->failed = true;
        return 0;
    }
    char *array;
    memcpy(&array, array_at, sizeof array);
    if (items)
        memcpy(array + *count * size, items, added * size);
    else
        memset(array + *count * size, 0, added * size);
    *count += added;
    return (uint32_t)(*count - added);
}

void *pv_plan_alloc(pv_planner *self, size_t count, size_t size) {
    void *block = self->failed ? NULL : pv_alloc(count, size);
    if (!block) self->failed = true;
    return block;
}

uint32_t *pv_plan_note(pv_planner *self, pv_notes *notes, const void *key, size_t size) {
    size_t known = notes->keys.count;
    int32_t at = -1;
    if (!self->failed && PV_RESERVE(notes->values, notes->capacity, known + 1))
        at = pv_names_add(&notes->keys, key, size);
    if (at < 0) {
        self->failed = true;
        return NULL;
    }
    if ((size_t)at == known) notes->values[at] = PV_NONE;
    return &notes->values[at];
}

void pv_notes_free(pv_notes *notes) {
    pv_names_free(&notes->keys);
    free(notes->values);
}

pv_slice pv_plan_words(pv_planner *self, const uint32_t *words, size_t count) {
    uint32_t *at = pv_plan_note(self, &self->word_runs, words, count * sizeof *words);
    if (at && *at == PV_NONE) *at = PV_PLAN_ADD(self, words, words, count);
    return self->failed ? (pv_slice){0} : (pv_slice){*at, (uint32_t)count};
}

pv_label_set pv_plan_label_set(pv_planner *self, const uint32_t *mask) {
    size_t words = self->plan->mask_words, pairs = 0;
    for (uint32_t word = 0; word < words; word++) {
        if (!mask[word]) continue;
        // A whole mask is cleared by vector code, so pairs pay only when they are few.
        if (8 * (pairs + 1) > words) return pv_plan_words(self, mask, words);
        self->encoded[2 * pairs] = word;
        self->encoded[2 * pairs++ + 1] = mask[word];
    }
    return (pv_label_set){pv_plan_words(self, self->encoded, 2 * pairs).at, (uint32_t)pairs};
}

uint32_t *pv_plan_full_mask(pv_planner *self) {
    uint32_t *mask = pv_plan_alloc(self, self->plan->mask_words, sizeof *mask);
    if (mask) pv_mask_fill(mask, self->plan->label_count);
    return mask;
}

void pv_plan_invert(const pv_planner *self, uint32_t *mask) {
    const uint32_t *all = self->plan->words.at + PV_ALL_LABELS;
    for (size_t word = 0; word < self->plan->mask_words; word++) mask[word] ^= all[word];
}

void pv_plan_split(const pv_planner *self, pv_literal literal, bool conjunction, pv_literals *out) {
    size_t at = out->count;
    out->items[out->count++] = literal;
    while (at < out->count) {
        const pv_node *node = &self->program->nodes[out->items[at] / 2];
        unsigned value = out->items[at] % 2;
        // What ignores the label and every variable is best left whole.
        bool splits = node->op == (value == conjunction ? PV_OP_AND : PV_OP_OR) &&
                      (node->variables || node->reads & PV_READS_LABEL);
        if (node->op == PV_OP_NOT) {
            out->items[at] = 2 * node->args[0] + !value;
        } else if (splits && out->count < PV_MOST_LITERALS) {
            out->items[at] = 2 * node->args[0] + value;
            out->items[out->count++] = 2 * node->args[1] + value;
        } else {
            at++;
        }
    }
}
