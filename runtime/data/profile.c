// Loads a data set with nothing declared, and chooses the narrowest fitting type for each column.
#include "runtime/data/profile.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/format.h"

enum {
    FEW_VALUES = 10,     // a category, however few the rows
    MOST_VALUES = 60,    // a category, if values repeat
    LONGEST_VALUE = 48,  // bytes in a category's value or a list's item
    LEAST_NUMBERED = 32, // columns v0, v1, ... that are taken for a vector
};

typedef struct profiler {
    pv_profile *profile;
    pv_source *source;
    pv_fields fields;
    pv_table *table;
    pv_names keys;
    pv_buffer scratch;
} profiler;

static void profile_numbers(const pv_table *table, const pv_column *column,
                            pv_column_profile *out) {
    pv_input *input = &out->input;
    bool whole = true, gaps = false;
    double low = INFINITY, high = -INFINITY;
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t i = 0; !table->bad[row] && i < column->width; i++) {
            double number = pv_column_element(column, row, i);
            gaps |= isnan(number);
            if (isnan(number)) continue;
            out->known++;
            whole &= fabs(number) < 0x1p53 && number == floor(number);
            low = fmin(low, number);
            high = fmax(high, number);
        }
    }
    input->low = low;
    input->high = high;
    input->flags = gaps ? PV_INPUT_OPTIONAL : 0;
    out->is_bytes = column->storage == PV_UINT8;
    if (input->type == PV_INPUT_NUMBER && whole) input->type = PV_INPUT_INTEGER;
    if (!out->known && input->width == 1) *input = pv_input_plain(input->header, PV_INPUT_TEXT);
}

typedef struct ranked {
    double number; // NaN for text, which comes after the numbers
    pv_text key, text;
} ranked;

static int compare_ranked(const void *one, const void *other) {
    const ranked *a = one, *b = other;
    if (isnan(a->number) != isnan(b->number)) return isnan(a->number) ? 1 : -1;
    if (a->number < b->number || a->number > b->number) return a->number < b->number ? -1 : 1;
    return pv_compare_bytes(&a->key, &b->key);
}

bool pv_is_plainly_whole(pv_text text) {
    size_t sign = text.size && text.data[0] == '-', end = sign;
    while (end < text.size && pv_is_digit(text.data[end])) end++;
    return end == text.size && end > sign && end < 15 && (text.data[sign] != '0' || end == 1);
}

// 3.0 and 3 are one value, but 3.000 may be three thousand.
static pv_text drop_needless_zeros(pv_text text) {
    size_t whole = text.data[0] == '-';
    while (whole < text.size && pv_is_digit(text.data[whole])) whole++;
    size_t end = whole + 1;
    while (end < text.size && text.data[end] == '0') end++;
    size_t digits = whole - (text.data[0] == '-');
    bool needless = digits && digits < 15 && end == text.size && text.data[whole] == '.' &&
                    (end - whole != 4 || text.data[0] == '0');
    return needless ? (pv_text){text.data, whole} : text;
}

// Beside a code such as 03, the cell 3.0 would not find the value 3.
static bool all_plainly_whole(const pv_column *column) {
    for (size_t i = 0; i < column->dictionary->length; i++) {
        pv_text text = pv_unicode_trim(pv_column_entry(column, (int32_t)i));
        if (!pv_is_missing_marker(text) && !pv_is_plainly_whole(drop_needless_zeros(text)))
            return false;
    }
    return true;
}

// Gives the input the column's different values, in order. False when memory runs out.
static bool collect_values(profiler *self, const pv_column *column, bool merge_numbers,
                           pv_input *input) {
    pv_arena *arena = &self->profile->arena;
    size_t entries = column->dictionary->length, count = 0;
    ranked *found = PV_NEW(arena, ranked, entries);
    pv_text *values = PV_NEW(arena, pv_text, entries);
    if (arena->failed) return false;
    pv_names_free(&self->keys);
    for (size_t i = 0; i < entries; i++) {
        pv_text text = pv_unicode_trim(pv_column_entry(column, (int32_t)i));
        if (pv_is_missing_marker(text)) continue;
        if (merge_numbers) text = drop_needless_zeros(text);
        pv_text key = pv_text_fold(text, &self->scratch);
        int32_t number = pv_names_add(&self->keys, key.data, key.size);
        if (number < 0 || self->scratch.failed) return false;
        if ((size_t)number < count) continue;
        found[count] = (ranked){NAN, self->keys.items[number], pv_arena_text(arena, text)};
        if (!pv_number_read_plain(text, '.', &found[count].number)) found[count].number = NAN;
        count++;
    }
    qsort(found, count, sizeof *found, compare_ranked);
    for (size_t i = 0; i < count; i++) values[i] = found[i].text;
    input->values = values;
    input->value_count = count;
    return !arena->failed;
}

static bool is_bracketed(pv_text text) {
    return text.size >= 2 && text.data[0] == '[' && text.data[text.size - 1] == ']';
}

// Counts the numbers in [1, 2, 3]; 0 if it holds anything else.
static size_t count_elements(pv_text text) {
    size_t count = 0;
    double number;
    if (!is_bracketed(text)) return 0;
    pv_text rest = {text.data + 1, text.size - 2};
    for (pv_text item; pv_list_next(&rest, &item); count++) {
        if (!pv_number_read_plain(item, '.', &number)) return 0;
    }
    return memchr(text.data, '|', text.size) ? 0 : count;
}

// How the different cells of a text column look.
typedef struct looks {
    size_t truths, lists, long_items, unwritable, unsplittable;
    size_t elements; // in every cell, or 0
} looks;

static looks look_at(const pv_input *input, pv_buffer *scratch) {
    looks seen = {.elements = count_elements(input->values[0])};
    for (size_t i = 0; i < input->value_count; i++) {
        pv_text text = input->values[i], item;
        seen.truths += pv_text_is_word(text, "true") || pv_text_is_word(text, "false") ||
                       pv_text_is_word(text, "yes") || pv_text_is_word(text, "no");
        seen.lists += is_bracketed(text) || memchr(text.data, ';', text.size) ||
                      memchr(text.data, '|', text.size);
        if (count_elements(text) != seen.elements) seen.elements = 0;
        bool controls = false;
        for (size_t at = 0; at < text.size; at++) controls |= (unsigned char)text.data[at] < ' ';
        bool invisible = !pv_text_fold(text, scratch).size;
        seen.unwritable += controls || invisible || text.size > LONGEST_VALUE;
        char *room = pv_buffer_room(scratch, text.size + 1);
        text = room ? pv_list_split(text, room) : (pv_text){0};
        seen.unsplittable += !text.data;
        while (pv_list_next(&text, &item)) seen.long_items += item.size > LONGEST_VALUE;
    }
    return seen;
}

static pv_input_type choose_text_type(pv_column_profile *out, const pv_inferred *inferred,
                                      pv_buffer *scratch) {
    size_t distinct = out->distinct;
    if (!distinct || out->stray_row) return PV_INPUT_TEXT;
    looks seen = look_at(&out->input, scratch);
    if (seen.elements > 1 && distinct > 1) {
        out->input.width = (uint32_t)seen.elements;
        return PV_INPUT_VECTOR;
    }
    if (seen.truths == distinct) return PV_INPUT_BOOL;
    out->is_nested = inferred->nested;
    out->came_as_lists = inferred->lists;
    out->items_blurred = inferred->lists && inferred->items_blurred;
    if (inferred->lists || (5 * seen.lists >= distinct && !seen.long_items && !seen.unsplittable))
        return PV_INPUT_LIST;
    bool repeats = distinct <= MOST_VALUES && 2 * distinct <= out->known;
    return !seen.unwritable && ((distinct <= FEW_VALUES && !inferred->codes) || repeats)
               ? PV_INPUT_CATEGORY
               : PV_INPUT_TEXT;
}

static bool profile_texts(profiler *self, const pv_column *column, const pv_inferred *inferred,
                          pv_column_profile *out) {
    const int32_t *codes = pv_column_codes(column);
    size_t empty = 0, marked = 0;
    for (size_t row = 0; row < column->length; row++) {
        if (self->table->bad[row]) continue;
        pv_text text = codes[row] < 0 ? (pv_text){"", 0}
                                      : pv_unicode_trim(pv_column_entry(column, codes[row]));
        if (text.size && !marked && pv_is_missing_marker(text))
            out->marker = pv_arena_text(&self->profile->arena, text);
        empty += !text.size;
        marked += text.size && pv_is_missing_marker(text);
        out->known += !pv_is_missing_marker(text);
    }
    if (!collect_values(self, column, false, &out->input)) return false;
    out->distinct = out->input.value_count;
    size_t words = 0; // different ones
    for (size_t i = 0; i < out->distinct; i++) {
        double number;
        words +=
            pv_number_read(out->input.values[i], PV_MARK_UNKNOWN, &number) == PV_FLAW_UNREADABLE;
    }
    bool mostly = 10 * inferred->numbers >= 9 * out->known ||
                  (words == 1 && 2 * inferred->numbers >= out->known);
    if (inferred->first_text && mostly && out->distinct > FEW_VALUES) {
        out->stray_row = inferred->first_text;
        out->stray = pv_arena_text(&self->profile->arena,
                                   pv_column_entry(column, codes[out->stray_row - 1]));
    }
    out->input.type = choose_text_type(out, inferred, &self->scratch);
    // In a file of text a blank list is an empty one, but elsewhere it may be a null.
    bool blank_fits = out->input.type == PV_INPUT_LIST && pv_source_is_tabular(self->source) &&
                      !self->source->options.missing_count;
    bool gaps = marked || (empty && !blank_fits) || !out->known;
    out->input.flags = gaps ? PV_INPUT_OPTIONAL : 0;
    return true;
}

// The vector whose first column this is, or an input of width 1.
static pv_input find_vector(profiler *self, size_t column, ptrdiff_t label) {
    pv_header *header = &self->source->header;
    const char *name = header->columns[column].name;
    pv_input single = pv_input_plain(name, PV_INPUT_NUMBER);
    size_t size = strlen(name) - 1;
    if (!size || (name[size] != '0' && name[size] != '1') || pv_is_digit(name[size - 1]))
        return single;
    if (size > 1 && strchr("_ -.", name[size - 1])) size--;
    const char *stem = pv_arena_text(&self->profile->arena, (pv_text){name, size}).data;
    pv_numbering numbering;
    if (!stem || pv_source_find(self->source, stem) >= 0 ||
        pv_header_find_numbering(header, stem, &numbering, &header->scratch) != 1)
        return single;
    size_t width = 0;
    for (ptrdiff_t at;
         (at = pv_header_find_element(header, numbering, width, &header->scratch)) >= 0; width++) {
        const pv_heading *heading = &header->columns[at];
        if (at != (ptrdiff_t)(column + width) || at == label || heading->twin >= 0 ||
            heading->width > 1 || self->table->inferred[at].type != PV_INPUT_NUMBER)
            return single;
    }
    if (width < LEAST_NUMBERED) return single;
    pv_input vector = pv_input_plain(stem, PV_INPUT_VECTOR);
    vector.width = (uint32_t)width;
    return vector;
}

static void profile_elements(const profiler *self, size_t first, pv_column_profile *out) {
    pv_input *input = &out->input;
    input->low = INFINITY;
    input->high = -INFINITY;
    input->flags = 0;
    for (size_t i = 0; i < input->width; i++) {
        pv_column_profile element = {.input = pv_input_plain("", PV_INPUT_NUMBER)};
        profile_numbers(self->table, &self->table->columns[first + i], &element);
        input->flags |= element.input.flags;
        out->known += element.known;
        if (!element.known) continue;
        input->low = fmin(input->low, element.input.low);
        input->high = fmax(input->high, element.input.high);
    }
}

static bool has_twin(const pv_source *source, size_t column, bool *repeated) {
    const pv_header *header = &source->header;
    const char *name = header->columns[column].name;
    ptrdiff_t first = pv_header_find(header, pv_text_of(name), (pv_buffer *)&header->scratch);
    *repeated = first >= 0 && pv_header_find_exactly(header, first, name) < 0;
    return first >= 0 && header->columns[first].twin >= 0;
}

// Returns how many of the source's columns it covered, or 0 when memory runs out.
static size_t profile_column(profiler *self, size_t column, ptrdiff_t label) {
    pv_profile *profile = self->profile;
    const pv_inferred *inferred = &self->table->inferred[column];
    pv_input input = self->fields.items[column].input;
    if (input.width == 1) input = find_vector(self, column, label);
    input.name = NULL;
    input.header = pv_arena_string(&profile->arena, input.header);
    pv_column_profile *out = PV_PUSH(&profile->arena, profile->columns, profile->count);
    if (profile->arena.failed) return 0;
    out->input = input;
    out->has_twin = has_twin(self->source, column, &out->is_repeated);
    if (out->is_repeated) return 1;
    if (input.width > self->fields.items[column].input.width) {
        profile_elements(self, column, out);
        return input.width;
    }
    out->input.type = inferred->type;
    if (inferred->type == PV_INPUT_TEXT)
        return profile_texts(self, &self->table->columns[column], inferred, out);
    profile_numbers(self->table, &self->table->columns[column], out);
    return 1;
}

// A field for each column, in order, and then one for the label.
static void add_fields(profiler *self, const char *label) {
    ptrdiff_t label_column = pv_source_find(self->source, label);
    for (size_t i = 0; i < self->source->header.count; i++) {
        const pv_heading *heading = &self->source->header.columns[i];
        pv_input input = pv_input_plain(heading->name, PV_INPUT_NUMBER);
        input.name = ""; // As with `from`, the header's exact spelling then decides among twins.
        if (heading->width > 1) {
            input.type = heading->shape[0] ? PV_INPUT_IMAGE : PV_INPUT_VECTOR;
            input.width = (uint32_t)heading->width;
            memcpy(input.shape, heading->shape, sizeof input.shape);
        }
        bool repeated;
        has_twin(self->source, i, &repeated);
        pv_fields_add(&self->fields, &input,
                      repeated || (ptrdiff_t)i == label_column ? PV_FIELD_SKIP
                      : input.width > 1                        ? 0
                                                               : PV_FIELD_INFER);
    }
    pv_input input = pv_input_plain(label, PV_INPUT_TEXT);
    pv_fields_add(&self->fields, &input, 0);
}

static pv_status run(profiler *self, const char *label, const pv_job *job, pv_error *err) {
    pv_profile *profile = self->profile;
    pv_source *source = self->source;
    pv_field wanted = {.input = pv_input_plain(label, PV_INPUT_TEXT)};
    PV_TRY(pv_source_expect(source, &(pv_fields){.items = &wanted, .count = 1}, err));
    ptrdiff_t label_column = pv_source_find(source, label);
    size_t columns = source->header.count;
    bool repeated;
    if (label_column >= 0 && has_twin(source, (size_t)label_column, &repeated))
        return pv_fail(err, PV_ERROR_DATA,
                       "%s: more than one column matches `%s`; rename or remove one", source->name,
                       pv_show_text(pv_text_of(label)).text);
    add_fields(self, label);
    // Only a column that is there can hold the labels, so an absent one must fail at once.
    if (label_column < 0 && !self->fields.arena.failed) self->fields.items[columns].input.flags = 0;
    source->drops_empty_rows = true;
    PV_TRY(pv_source_load(source, &self->fields, job, &self->table, err));
    if (label_column < 0)
        return pv_fail(err, PV_ERROR_DATA, "%s: the first rows have no column `%s`", source->name,
                       pv_show_text(pv_text_of(label)).text);
    profile->rows = self->table->rows - self->table->bad_count;
    profile->label =
        pv_input_plain(pv_arena_string(&profile->arena, source->header.columns[label_column].name),
                       PV_INPUT_CATEGORY);
    const pv_column *labels = &self->table->columns[columns];
    for (size_t row = 0; row < labels->length; row++) {
        int32_t code = pv_column_codes(labels)[row];
        pv_text text = code < 0 ? pv_text_of("") : pv_unicode_trim(pv_column_entry(labels, code));
        bool word = pv_text_is_word(text, "na") || pv_text_is_word(text, "n/a") ||
                    pv_text_is_word(text, "null");
        if (!word || !pv_is_missing_marker(text)) continue;
        pv_shown shown = pv_show_text(text);
        return pv_fail(
            err, PV_ERROR_DATA,
            "%s: row %zu, column `%s`: `%s` could be a label or a missing one; give --missing %s "
            "to leave it out, and if it is a label then add \"%s\" to the `labels` line",
            source->name, row + 1, pv_show_text(pv_text_of(profile->label.header)).text, shown.text,
            shown.text, shown.text);
    }
    if (!collect_values(self, labels, all_plainly_whole(labels), &profile->label))
        return pv_fail_memory(err);
    for (size_t column = 0, covered; column < columns; column += covered) {
        covered =
            (ptrdiff_t)column == label_column ? 1 : profile_column(self, column, label_column);
        if (!covered) return pv_fail_memory(err);
    }
    return profile->arena.failed || source->header.scratch.failed || self->scratch.failed
               ? pv_fail_memory(err)
               : PV_OK;
}

pv_status pv_profile_make(pv_profile *profile, pv_source *source, const char *label,
                          const pv_job *job, pv_error *err) {
    profiler self = {.profile = profile, .source = source};
    pv_status status = run(&self, label, job, err);
    pv_table_free(self.table);
    pv_fields_free(&self.fields);
    pv_names_free(&self.keys);
    pv_buffer_free(&self.scratch);
    return status;
}

void pv_profile_free(pv_profile *profile) {
    pv_arena_free(&profile->arena);
}
