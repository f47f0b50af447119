// Sets up a machine's memory, and binds columns to it. Nothing else in the machine allocates.
#include <stdarg.h>
#include <stdio.h>

#include "runtime/rules/machine/machine.h"

enum { CACHE_BYTES = 8 << 20, LEAST_TEXT_ROOM = 1024 };

PV_SHARED pv_status pv_machine_fail(pv_error *err, pv_status status, const char *format, ...) {
    if (!err) return status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return err->status = status;
}

static void *carve(char *block, size_t *used, size_t count, size_t size) {
    size_t at = *used;
    *used += (count * size + 63) / 64 * 64;
    return block ? block + at : NULL;
}

// Returns the bytes needed. With a NULL block it only measures.
static size_t lay_out(pv_scratch *self, char *block) {
    const pv_plan *plan = self->plan;
    size_t used = 0, tile = PV_TILE * sizeof(double), steps = plan->steps.count;
    self->cache_count = plan->input_count + plan->residuals.count;
    self->caches = carve(block, &used, self->cache_count, sizeof(pv_cache));
    self->feeds = carve(block, &used, plan->input_count, sizeof(pv_feed));
    self->inputs = carve(block, &used, plan->input_count, sizeof(void *));
    self->converted = carve(block, &used, plan->input_count, tile);
    self->tests = carve(block, &used, plan->tests.count, sizeof(uint64_t));
    self->guards = carve(block, &used, plan->residuals.count, sizeof(uint64_t));
    self->bits = carve(block, &used, steps, sizeof(uint64_t));
    self->measures = carve(block, &used, plan->measures.count, tile);
    self->registers = carve(block, &used, plan->registers, tile);
    self->numbers = carve(block, &used, steps, sizeof(double *));
    self->memos = carve(block, &used, plan->nodes.count, sizeof(pv_memo));
    self->spans = carve(block, &used, PV_MAX_SPANS + plan->deepest, sizeof(pv_span));
    self->met = carve(block, &used, plan->met_words, sizeof(uint32_t));
    self->spare_mask =
        carve(block, &used, 2 * plan->deepest + 3, plan->mask_words * sizeof(uint32_t));
    return used;
}

PV_SHARED pv_status pv_machine_new(const pv_plan *plan, pv_scratch **out, pv_error *err) {
    *out = NULL;
    pv_scratch *self = pv_alloc(1, sizeof *self);
    if (!self) return pv_machine_fail(err, PV_ERROR_MEMORY, "out of memory");
    self->plan = plan;
    pv_set_rows(self, 0, 0);
    self->block = pv_alloc(lay_out(self, NULL) + 64, 1);
    if (self->block) lay_out(self, (char *)self->block + (-(uintptr_t)self->block & 63));
    pv_status status = self->block ? PV_OK : pv_machine_fail(err, PV_ERROR_MEMORY, "out of memory");
#if PV_WITH_STEPS
    self->compare = pv_best_comparer();
#endif
#if PV_WITH_PATTERNS
    if (status == PV_OK) status = pv_matcher_new(self, err);
#endif
    if (status == PV_OK && !pv_machine_reserve(self, plan->longest_string))
        status = pv_machine_fail(err, PV_ERROR_MEMORY, "out of memory");
    if (status == PV_OK)
        *out = self;
    else
        pv_machine_free(self);
    return status;
}

PV_SHARED void pv_machine_free(pv_scratch *self) {
    if (!self) return;
#if PV_WITH_PATTERNS
    pv_matcher_close(self->matcher);
#endif
    for (size_t i = 0; self->block && i < self->cache_count; i++) free(self->caches[i].records);
    free(self->endings);
    free(self->text_room);
    free(self->block);
    free(self);
}

PV_SHARED bool pv_machine_reserve(pv_scratch *self, size_t longest) {
    if (self->text_room && longest <= self->longest) return true;
    size_t size = LEAST_TEXT_ROOM, rooms = 0;
    while (size < longest) size *= 2;
    size_t largest = size;
#if PV_WITH_ROWS
    rooms = pv_text_rooms(self, size, &largest);
#endif
#if PV_WITH_PATTERNS
    if (self->matcher && !pv_matcher_reserve(self->matcher, largest)) return false;
#endif
    free(self->text_room);
    self->work = self->text_room = pv_alloc(pv_unicode_room(largest) + rooms + 2 * size + 2, 1);
    if (!self->text_room) return false;
    self->longest = size;
    char *next = self->work + pv_unicode_room(largest);
    for (size_t i = 0; i < self->plan->nodes.count; i++) {
        self->memos[i].room = next;
        next += self->memos[i].room_size;
    }
    self->list_room = next;
    return true;
}

// Gives the cache a slot for each of the column's texts, within its share of the memory.
static bool reserve_cache(pv_scratch *self, size_t which, const pv_column *column, size_t payload) {
    pv_cache *cache = &self->caches[which];
    size_t texts = column->dictionary ? column->dictionary->length : column->length;
    size_t record_size = sizeof(pv_recalled) + (payload + 7) / 8 * 8, slots = 1;
    size_t share = CACHE_BYTES / self->cache_count;
    while (slots < texts && 2 * slots * record_size <= share) slots *= 2;
    if (slots <= cache->slots) return true;
    char *records = pv_alloc(slots, record_size);
    if (!records) return false;
    free(cache->records);
    *cache = (pv_cache){records, slots, record_size};
    return true;
}

static bool is_read(const pv_scratch *self, const pv_column *columns, size_t input) {
    return self->reads_training ? columns[input].length != 0
                                : !(self->plan->inputs[input].flags & PV_INPUT_TRAINING_ONLY);
}

static bool reserve_caches(pv_scratch *self, const pv_column *columns) {
    const pv_plan *plan = self->plan;
    for (size_t i = 0; i < plan->input_count; i++) {
        const pv_source_plan *source = &plan->sources.at[i];
        size_t payload =
            ((source->tests.count + 63) / 64 + source->measures.count) * sizeof(double);
        if (is_read(self, columns, i) && pv_column_is_text(&columns[i]) &&
            !reserve_cache(self, i, &columns[i], payload))
            return false;
    }
    for (size_t i = 0; i < plan->residuals.count; i++) {
        uint32_t input = plan->residuals.at[i].input;
        if (input != PV_NONE && !reserve_cache(self, plan->input_count + i, &columns[input],
                                               plan->mask_words * sizeof(uint32_t)))
            return false;
    }
    return true;
}

// Checks the offsets of texts or lists, and raises `*longest` to the bytes in the largest cell.
static const char *measure_cells(const pv_column *column, size_t *longest) {
    const pv_column *items = pv_stores_lists(column) ? column->values : NULL;
    const char *fault = items ? measure_cells(items, longest) : NULL;
    for (size_t row = 0; !fault && row < column->length; row++) {
        int64_t start = pv_column_start(column, row), end = pv_column_start(column, row + 1);
        if (start < 0 || end < start) return "has offsets that do not rise";
        if (end == start) continue;
        if (!column->values) return "has no values";
        if (items && (size_t)end > items->length) return "has offsets past its items";
        int64_t size = end - start;
        if (items)
            size += pv_column_start(items, (size_t)end) - pv_column_start(items, (size_t)start);
        if ((size_t)size > *longest) *longest = (size_t)size;
    }
    return fault;
}

// What is wrong with the column, or NULL.
static const char *check_column(const pv_input *input, const pv_column *column, size_t *longest) {
    if ((column->width ? column->width : 1) != (pv_input_is_vector(input) ? input->width : 1))
        return "has the wrong count of numbers in each row";
    const char *fault = pv_column_fault(column);
    if (fault) return fault;
    if (!pv_column_is_text(column))
        return pv_input_is_text(input) && column->length ? "holds numbers, not text" : NULL;
    if (column->dictionary) column = column->dictionary;
    if (pv_stores_lists(column) && input->type != PV_INPUT_LIST) return "holds lists";
    if (!pv_input_is_text(input) && input->type != PV_INPUT_CATEGORY)
        return "holds text, not numbers";
    return measure_cells(column, longest);
}

PV_SHARED pv_status pv_machine_bind(pv_scratch *self, const pv_column *columns, size_t count,
                                    pv_error *err) {
    const pv_plan *plan = self->plan;
    self->row_count = 0;
    if (count != plan->input_count) {
        return pv_machine_fail(err, PV_ERROR_USAGE, "the rules take %u columns, not %zu",
                               plan->input_count, count);
    }
    size_t rows = SIZE_MAX, longest = 0;
    bool has_text = false;
    for (size_t i = 0; i < count; i++) {
        const pv_input *input = &plan->inputs[i];
        if (!is_read(self, columns, i)) continue;
        const char *problem = check_column(input, &columns[i], &longest);
        if (rows != SIZE_MAX && rows != columns[i].length) problem = "is not as long as the others";
        if (problem)
            return pv_machine_fail(err, PV_ERROR_DATA, "the column for `%s` %s", input->name,
                                   problem);
        rows = columns[i].length;
        has_text |= pv_column_is_text(&columns[i]);
    }
    if (has_text && !(pv_machine_reserve(self, longest) && reserve_caches(self, columns)))
        return pv_machine_fail(err, PV_ERROR_MEMORY, "out of memory");
    self->columns = columns;
    self->row_count = rows;
    self->binding++;
    pv_tile_bind(self);
    pv_set_rows(self, 0, 0);
    return PV_OK;
}
