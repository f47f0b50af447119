// Lists of fields, dictionaries, and cells as messages quote them.
#include "runtime/data/table.h"

#include <math.h>

#include "runtime/base/list.h"
#include "runtime/base/text.h"

size_t pv_fields_add(pv_fields *fields, const pv_input *input, uint32_t flags) {
    size_t position = fields->count;
    pv_field *field = PV_PUSH(&fields->arena, fields->items, fields->count);
    if (field) *field = (pv_field){.input = *input, .flags = flags};
    return position;
}

void pv_fields_add_inputs(pv_fields *fields, const pv_input *inputs, size_t count,
                          uint32_t training_flags) {
    for (size_t i = 0; i < count; i++) {
        bool training = inputs[i].flags & PV_INPUT_TRAINING_ONLY;
        pv_fields_add(fields, &inputs[i], PV_FIELD_DECLARED | (training ? training_flags : 0));
    }
}

void pv_fields_free(pv_fields *fields) {
    pv_arena_free(&fields->arena);
    *fields = (pv_fields){0};
}

pv_input pv_input_plain(const char *header, pv_input_type type) {
    return (pv_input){.name = header,
                      .header = header,
                      .type = type,
                      .flags = PV_INPUT_OPTIONAL,
                      .low = -INFINITY,
                      .high = INFINITY,
                      .width = 1};
}

// Appends a text to a column that has room for it.
static void add_text(pv_column *column, char *bytes, int64_t *offsets, pv_text text) {
    memcpy(bytes + offsets[column->length], text.data, text.size);
    offsets[column->length + 1] = offsets[column->length] + (int64_t)text.size;
    column->length++;
}

const pv_column *pv_dictionary_make(const pv_names *entries, bool lists, pv_arena *arena) {
    size_t size = 0, count = lists ? 0 : entries->count;
    for (size_t i = 0; i < entries->count; i++) {
        pv_text entry = entries->items[i];
        size += entry.size;
        for (pv_text item; lists && pv_list_next(&entry, &item);) count++;
    }
    pv_column *texts = PV_NEW(arena, pv_column, 2);
    char *bytes = PV_NEW(arena, char, size + 1);
    int64_t *offsets = PV_NEW(arena, int64_t, count + 1);
    int64_t *starts = PV_NEW(arena, int64_t, lists ? entries->count + 1 : 0);
    if (arena->failed) return NULL;
    texts[0] = (pv_column){PV_LARGE_UTF8, 1, .values = bytes, .offsets = offsets};
    texts[1] = (pv_column){PV_LARGE_LIST, 1, entries->count, .values = texts, .offsets = starts};
    for (size_t i = 0; i < entries->count; i++) {
        pv_text entry = entries->items[i], item;
        if (lists) {
            while (pv_list_next_marked(&entry, &item)) add_text(texts, bytes, offsets, item);
            starts[i + 1] = (int64_t)texts->length;
        } else {
            add_text(texts, bytes, offsets, entry);
        }
    }
    return &texts[lists];
}

void pv_column_pack(const pv_column *column, int32_t code, pv_buffer *out) {
    pv_column items = pv_column_items(column->dictionary, (size_t)code);
    for (size_t i = 0; i < items.length; i++) {
        pv_text item = pv_item_unmarked(pv_column_text(&items, i));
        pv_buffer_puts(out, PV_ITEM_START);
        pv_buffer_add(out, item.data, item.size);
    }
}

pv_shown pv_show_typed(pv_input_type type, double value) {
    if (type == PV_INPUT_DATETIME) return pv_show_moment(value);
    return type == PV_INPUT_DATE ? pv_show_date(value) : pv_show_number(value);
}

static void describe_number(const pv_input *input, double number, pv_buffer *out) {
    pv_buffer_puts(out, isnan(number) ? "missing" : pv_show_typed(input->type, number).text);
}

static void describe_vector(const pv_column *column, size_t row, pv_buffer *out) {
    enum { MOST_SHOWN = 6 };
    for (size_t i = 0; i < column->width && i < MOST_SHOWN; i++) {
        double number;
        pv_column_widen(column, row * column->width + i, 1, &number);
        pv_buffer_printf(out, "%s%s", i ? ", " : "[",
                         isnan(number) ? "missing" : pv_show_number(number).text);
    }
    pv_buffer_puts(out, column->width > MOST_SHOWN ? ", ...]" : "]");
}

static void describe_text(const pv_input *input, const pv_column *column, int32_t code,
                          pv_buffer *out) {
    pv_text text = code < 0 ? (pv_text){"", 0} : pv_column_entry(column, code);
    bool exact = input->flags & PV_INPUT_EXACT;
    if (!exact) text = pv_unicode_trim(text);
    if (exact ? code < 0 && input->flags & PV_INPUT_OPTIONAL : pv_is_missing_marker(text))
        pv_buffer_puts(out, "missing");
    else
        pv_buffer_printf(out, "\"%s\"", pv_show_text(text).text);
}

static void describe_list(const pv_column *column, int32_t code, pv_buffer *out) {
    pv_buffer packed = {0}, spelt = {0};
    if (code >= 0) pv_column_pack(column, code, &packed);
    pv_list_spell((pv_text){packed.data, packed.size}, &spelt);
    if (!packed.size || spelt.failed)
        pv_buffer_puts(out, code < 0 ? "missing" : "empty");
    else
        pv_buffer_printf(out, *spelt.data == '[' ? "%s" : "\"%s\"",
                         pv_show_text((pv_text){spelt.data, spelt.size}).text);
    out->failed |= packed.failed || spelt.failed;
    pv_buffer_free(&packed);
    pv_buffer_free(&spelt);
}

static void describe_code(const pv_input *input, int32_t code, pv_buffer *out) {
    if (code < 0)
        pv_buffer_puts(out, code == PV_CODE_UNSEEN ? "another value" : "missing");
    else if (input->type == PV_INPUT_BOOL)
        pv_buffer_puts(out, code ? "true" : "false");
    else
        pv_buffer_puts(out, pv_show_text(input->values[code]).text);
}

void pv_cell_describe(const pv_input *input, const pv_column *column, size_t row, pv_buffer *out) {
    if (row >= column->length)
        pv_buffer_puts(out, "missing");
    else if (pv_input_is_vector(input))
        describe_vector(column, row, out);
    else if (input->type == PV_INPUT_LIST)
        describe_list(column, pv_column_codes(column)[row], out);
    else if (column->dictionary)
        describe_text(input, column, pv_column_codes(column)[row], out);
    else if (column->storage == PV_INT32)
        describe_code(input, pv_column_codes(column)[row], out);
    else
        describe_number(input, pv_column_numbers(column)[row], out);
}
