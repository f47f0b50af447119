// Makes masks a tile at a time: loads the inputs, runs each part of the plan, and finds bad rows.
#include "runtime/rules/machine/machine.h"

static void load_codes(pv_scratch *self, uint32_t input, size_t first, size_t count, int32_t *out) {
    const pv_column *column = &self->columns[input];
    if (pv_column_is_text(column)) {
        for (size_t i = 0; i < count; i++) out[i] = pv_fetch_code(self, input, first + i);
        return;
    }
    double numbers[PV_TILE];
    pv_fetch_numbers(column, first, count, numbers);
    for (size_t i = 0; i < count; i++) out[i] = pv_code_of_number(numbers[i]);
}

PV_SHARED void pv_tile_bind(pv_scratch *self) {
    self->converts = false;
    for (uint32_t i = 0; i < self->plan->input_count; i++) {
        const pv_input *input = &self->plan->inputs[i];
        const pv_column *column = &self->columns[i];
        pv_feed *feed = &self->feeds[i];
        *feed = (pv_feed){.start = (const char *)(self->converted + (size_t)i * PV_TILE)};
        if (pv_input_is_text(input) || pv_input_is_vector(input) ||
            input->flags & PV_INPUT_TRAINING_ONLY)
            continue;
        bool coded = pv_input_is_coded(input);
        feed->converts = column->validity || column->dictionary || !column->values ||
                         pv_input_mark_count(input) ||
                         column->storage != (coded ? PV_INT32 : PV_FLOAT64);
        self->converts |= feed->converts;
        if (feed->converts) continue;
        feed->stride = coded ? sizeof(int32_t) : sizeof(double);
        feed->start = (const char *)column->values + column->offset * feed->stride;
    }
}

static inline void point_at_rows(pv_scratch *self, size_t first) {
    const pv_feed *feeds = self->feeds;
    const void **inputs = self->inputs;
    for (size_t i = 0, count = self->plan->input_count; i < count; i++)
        inputs[i] = feeds[i].start + first * feeds[i].stride;
}

PV_SHARED void pv_tile_load(pv_scratch *self, size_t first, size_t count) {
    const pv_feed *feeds = self->feeds;
    const void **inputs = self->inputs;
    size_t input_count = self->plan->input_count;
    point_at_rows(self, first);
    // Steps read numbers in fours, which could pass the end of a column.
    bool pads = PV_WITH_STEPS && count % 4;
    for (uint32_t i = 0; (self->converts || pads) && i < input_count; i++) {
        if (!feeds[i].converts && !(pads && feeds[i].stride == sizeof(double))) continue;
        void *room = self->converted + (size_t)i * PV_TILE;
        inputs[i] = room;
        if (PV_WITH_CODES && pv_input_is_coded(&self->plan->inputs[i]))
            load_codes(self, i, first, count, room);
        else
            pv_fetch_values(&self->plan->inputs[i], &self->columns[i], first, count, room);
    }
}

static uint64_t bad_numbers(const pv_input *input, const double *numbers, size_t count) {
    double low, high;
    pv_input_limits(input, &low, &high);
    bool required = !(input->flags & PV_INPUT_OPTIONAL);
    bool whole = pv_input_is_whole(input);
    if (!whole && pv_doubles_within(numbers, count, low, high)) return 0;
    uint64_t bad = 0;
    for (size_t i = 0; i < count; i++) {
        double x = numbers[i];
        bool wrong = x >= low && x <= high ? whole && pv_has_fraction(x) : required || x == x;
        if (wrong) bad |= UINT64_C(1) << i;
    }
    return bad;
}

static uint64_t bad_codes(const pv_input *input, const int32_t *codes, size_t count) {
    uint32_t limit = pv_input_code_count(input);
    bool required = !(input->flags & PV_INPUT_OPTIONAL);
    uint64_t bad = 0;
    for (size_t i = 0; i < count; i++)
        if ((uint32_t)codes[i] >= limit && (required || codes[i] >= 0)) bad |= UINT64_C(1) << i;
    return bad;
}

static uint64_t bad_vectors(const pv_input *input, const pv_column *column, size_t first,
                            size_t count) {
    uint64_t bad = 0;
    double numbers[PV_TILE];
    for (size_t row = 0; row < count; row++) {
        if (pv_rows_are_plain(input, column, first + row, 1)) continue;
        for (size_t at = 0; at < input->width; at += PV_TILE) {
            size_t size = input->width - at < PV_TILE ? input->width - at : PV_TILE;
            pv_fetch_values(input, column, (first + row) * input->width + at, size, numbers);
            if (bad_numbers(input, numbers, size)) bad |= UINT64_C(1) << row;
        }
    }
    return bad;
}

static uint64_t bad_rows(const pv_scratch *self, size_t first, size_t count) {
    uint64_t bad = 0;
    for (size_t i = 0; i < self->plan->input_count; i++) {
        const pv_input *input = &self->plan->inputs[i];
        if (input->flags & PV_INPUT_TRAINING_ONLY || pv_input_is_text(input)) continue;
        if (PV_WITH_VECTORS && pv_input_is_vector(input))
            bad |= self->trusts_vectors ? 0 : bad_vectors(input, &self->columns[i], first, count);
        else if (PV_WITH_CODES && pv_input_is_coded(input))
            bad |= bad_codes(input, self->inputs[i], count);
        else
            bad |= bad_numbers(input, self->inputs[i], count);
    }
    return bad;
}

static void open_masks(const pv_plan *plan, size_t count, uint32_t *masks) {
    const uint32_t *open = plan->words.at + plan->open_labels;
    if (plan->mask_words == 1)
        for (size_t row = 0; row < count; row++) masks[row] = *open;
    else
        for (size_t row = 0; row < count; row++)
            memcpy(masks + row * plan->mask_words, open, plan->mask_words * sizeof *open);
}

// Returns the bad rows.
static uint64_t mask_tile(pv_scratch *self, size_t first, size_t count, uint32_t *masks) {
    const pv_plan *plan = self->plan;
    uint64_t bad = 0;
    pv_tile_load(self, first, count);
#if PV_WITH_ROWS
    bad = pv_leaves_run(self, first, count);
#endif
    pv_kernel *kernel = count == PV_TILE ? self->whole_tile : self->part_tile;
    if (!kernel || plan->mask_words > PV_KERNEL_WORDS) open_masks(plan, count, masks);
    if (!kernel || kernel(self->inputs, self->tests, self->measures, count, masks))
        bad |= bad_rows(self, first, count);
#if PV_WITH_STEPS
    pv_steps_run(self, plan->order.at, plan->order.count, count, masks);
#endif
#if PV_WITH_ROWS
    for (uint32_t i = 0; i < plan->residuals.count; i++)
        bad |= pv_residual_run(self, i, first, self->guards[i] & ~bad, masks);
#endif
    return bad;
}

// Not inlined, so that a call that needs only the kernel pays for no large frame.
__attribute__((noinline)) static void mask_tiles(pv_scratch *self, size_t first, size_t count,
                                                 uint32_t *masks, uint8_t *bad) {
    size_t words = self->plan->mask_words;
    for (size_t done = 0; done < count; done += PV_TILE) {
        size_t size = count - done < PV_TILE ? count - done : PV_TILE;
        for (uint64_t rows = mask_tile(self, first + done, size, masks + done * words); rows;) {
            size_t row = done + pv_take_bit(&rows);
            bad[row] = 1;
            memset(masks + row * words, 0, words * sizeof *masks);
        }
    }
}

// Where the kernel is all that there is to run, on columns as they lie, it needs no tiles. False if
// that is not so, or if a row might be bad.
static inline bool mask_at_once(pv_scratch *self, size_t first, size_t count, uint32_t *masks) {
    if (!PV_KERNEL_ALONE || self->converts) return false;
    point_at_rows(self, first);
    pv_kernel *kernel = count < PV_TILE ? self->part_tile : self->whole_tile;
    return !kernel(self->inputs, NULL, NULL, count, masks);
}

PV_SHARED void pv_machine_trust_vectors(pv_scratch *self) {
    self->trusts_vectors = true;
}

PV_SHARED pv_status pv_machine_mask(pv_scratch *self, size_t first, size_t count, uint32_t *masks,
                                    size_t words, uint8_t *bad, pv_error *err) {
    if (words != self->plan->mask_words) {
        return pv_machine_fail(err, PV_ERROR_USAGE, "a mask of %u labels has %u words, not %zu",
                               self->plan->label_count, self->plan->mask_words, words);
    }
    if (first > self->row_count || count > self->row_count - first) {
        return pv_machine_fail(err, PV_ERROR_USAGE,
                               "asked for %zu rows from %zu, but %zu are bound", count, first,
                               self->row_count);
    }
    if (count == 1) { // as a server asks
        *bad = 0;
        if (!mask_at_once(self, first, 1, masks)) mask_tiles(self, first, 1, masks, bad);
        return PV_OK;
    }
    // A span is whole tiles, or the rest. It is short, since one bad row has it all done again.
    enum { SPAN = 8 * PV_TILE };
    for (size_t end = first + count, size; first < end; first += size) {
        size = end - first < SPAN ? end - first : SPAN;
        if (size > PV_TILE) size -= size % PV_TILE;
        memset(bad, 0, size);
        if (!mask_at_once(self, first, size, masks)) mask_tiles(self, first, size, masks, bad);
        masks += size * words;
        bad += size;
    }
    return PV_OK;
}
