// The work that goes row by row: leaves and residuals. What reads a single text input is done once
// for each distinct text.
#include "runtime/rules/machine/machine.h"

static bool is_utf8(pv_text text) {
    if (pv_is_printable(text)) return true;
#ifndef PV_WITHOUT_UTF8PROC
    utf8proc_int32_t point;
    for (utf8proc_ssize_t size; text.size; text.data += size, text.size -= (size_t)size) {
        size = utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, &point);
        if (size <= 0) break;
    }
#endif
    return !text.size || pv_unicode_is_ascii(text);
}

static bool are_good_items(pv_column items) {
    int64_t start = pv_column_start(&items, 0), end = pv_column_start(&items, items.length);
    if (!items.validity &&
        (end == start ||
         pv_is_printable((pv_text){(const char *)items.values + start, (size_t)(end - start)})))
        return true;
    for (size_t i = 0; i < items.length; i++)
        if (pv_is_null(&items, i) || !is_utf8(pv_column_text(&items, i))) return false;
    return true;
}

static bool is_good_text(pv_scratch *self, uint32_t input, size_t row) {
    uint32_t flags = self->plan->inputs[input].flags;
    bool watched = self->plan->sources.at[input].named != PV_NONE;
    const pv_column *cells = &self->columns[input];
    size_t at = row;
    pv_text cell = pv_fetch_text(&cells, &at);
    if (cell.data && pv_stores_lists(cells)) {
        pv_column items = pv_column_items(cells, at);
        if (items.length && !are_good_items(items)) return false;
        if (!(flags & PV_INPUT_LISTED) && !watched) return true;
    } else if (cell.data && !is_utf8(cell)) {
        return false;
    }
    pv_text rest = pv_cell_text(self, input, row, self->list_room), item;
    if (!rest.data) return !rest.size && flags & PV_INPUT_OPTIONAL;
    if (watched) return !pv_next_near_miss(self, input, &rest, &(pv_item_miss){0});
    while (flags & PV_INPUT_LISTED && pv_list_next(&rest, &item))
        if (!pv_is_listed(self, input, item)) return false;
    return true;
}

// After the record come the source's measures, then a bit for each of its tests.
static void fill_record(pv_scratch *self, uint32_t input, size_t row, pv_recalled *record) {
    const pv_plan *plan = self->plan;
    const pv_source_plan *source = &plan->sources.at[input];
    double *measures = (double *)(record + 1);
    uint64_t *tests = (uint64_t *)(measures + source->measures.count);
    record->code = PV_CODE_INVALID;
    if (!is_good_text(self, input, row)) return;
    pv_set_rows(self, row, row);
    for (size_t i = 0; i < source->measures.count; i++)
        measures[i] =
            pv_number_of(self, plan->measures.at[plan->words.at[source->measures.at + i]]);
    for (size_t i = 0; i < source->tests.count; i++) {
        uint64_t bit =
            pv_number_of(self, plan->tests.at[plan->words.at[source->tests.at + i]]) != 0;
        tests[i / 64] = (i % 64 ? tests[i / 64] : 0) | bit << i % 64;
    }
    if (!self->gave_up) record->code = 0;
}

static uint64_t run_text_leaves(pv_scratch *self, uint32_t input, size_t first, size_t count) {
    const pv_source_plan *source = &self->plan->sources.at[input];
    const uint32_t *words = self->plan->words.at;
    uint64_t bad = 0;
    for (size_t row = 0; row < count; row++) {
        bool fresh;
        pv_recalled *record = pv_recall(self, &self->caches[input], input, first + row, &fresh);
        if (fresh) fill_record(self, input, first + row, record);
        if (record->code == PV_CODE_INVALID) {
            bad |= UINT64_C(1) << row;
            continue;
        }
        const double *measures = (const double *)(record + 1);
        const uint64_t *tests = (const uint64_t *)(measures + source->measures.count);
        for (size_t i = 0; i < source->measures.count; i++)
            self->measures[(size_t)words[source->measures.at + i] * PV_TILE + row] = measures[i];
        for (size_t i = 0; i < source->tests.count; i += 64)
            for (uint64_t left = tests[i / 64]; left;)
                self->tests[words[source->tests.at + i + pv_take_bit(&left)]] |= UINT64_C(1) << row;
    }
    return bad;
}

PV_SHARED uint64_t pv_leaves_run(pv_scratch *self, size_t first, size_t count) {
    const pv_plan *plan = self->plan;
    uint64_t bad = 0;
    memset(self->tests, 0, plan->tests.count * sizeof *self->tests);
    for (uint32_t i = 0; i < plan->input_count; i++)
        if (pv_input_is_text(&plan->inputs[i]) && !(plan->inputs[i].flags & PV_INPUT_TRAINING_ONLY))
            bad |= run_text_leaves(self, i, first, count);
    const pv_source_plan *rest = &plan->sources.at[plan->input_count];
    if (!rest->tests.count && !rest->measures.count) return bad;
    for (uint64_t rows = pv_first_rows(count) & ~bad; rows;) {
        size_t row = pv_take_bit(&rows);
        pv_set_rows(self, first + row, first + row);
        for (size_t i = 0; i < rest->measures.count; i++) {
            size_t leaf = plan->words.at[rest->measures.at + i];
            self->measures[leaf * PV_TILE + row] = pv_number_of(self, plan->measures.at[leaf]);
        }
        for (size_t i = 0; i < rest->tests.count; i++) {
            size_t leaf = plan->words.at[rest->tests.at + i];
            self->tests[leaf] |= (uint64_t)(pv_number_of(self, plan->tests.at[leaf]) != 0) << row;
        }
        bad |= (uint64_t)self->gave_up << row;
    }
    return bad;
}

// After the record come the labels that the residual forbids. Returns false if the row is bad.
static bool apply_remembered(pv_scratch *self, uint32_t which, size_t row, uint32_t *mask) {
    const pv_plan *plan = self->plan;
    const pv_residual *residual = &plan->residuals.at[which];
    bool fresh;
    pv_recalled *record =
        pv_recall(self, &self->caches[plan->input_count + which], residual->input, row, &fresh);
    uint32_t *struck = (uint32_t *)(record + 1);
    if (fresh) {
        uint32_t *left = self->spare_mask;
        self->spare_mask += plan->mask_words;
        memcpy(left, plan->words.at + PV_ALL_LABELS, plan->mask_words * sizeof *left);
        memcpy(struck, left, plan->mask_words * sizeof *left);
        pv_strike_among(self, residual->labels, residual->literals, left);
        pv_mask_remove(struck, left, plan->mask_words);
        self->spare_mask = left;
        if (self->gave_up) record->code = PV_CODE_INVALID;
    }
    pv_mask_remove(mask, struck, plan->mask_words);
    return record->code != PV_CODE_INVALID;
}

PV_SHARED uint64_t pv_residual_run(pv_scratch *self, uint32_t residual, size_t first, uint64_t rows,
                                   uint32_t *masks) {
    const pv_residual *about = &self->plan->residuals.at[residual];
    uint64_t bad = 0;
    while (rows) {
        size_t row = pv_take_bit(&rows);
        uint32_t *mask = masks + row * self->plan->mask_words;
        pv_set_rows(self, first + row, first + row);
        if (about->input == PV_NONE)
            pv_strike_among(self, about->labels, about->literals, mask);
        else if (!apply_remembered(self, residual, first + row, mask))
            self->gave_up = true;
        bad |= (uint64_t)self->gave_up << row;
    }
    return bad;
}
