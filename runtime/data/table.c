// Lists of fields, and cells as messages quote them.
#include "runtime/data/table.h"

#include <math.h>

#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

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
        pv_fields_add(fields, &inputs[i], training ? training_flags : 0);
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

static void describe_number(const pv_input *input, double number, pv_buffer *out) {
    pv_shown shown = input->type == PV_INPUT_DATE ? pv_show_date(number) : pv_show_number(number);
    pv_buffer_puts(out, isnan(number) ? "missing" : shown.text);
}

static void describe_vector(const pv_column *column, size_t row, pv_buffer *out) {
    enum { MOST_SHOWN = 6 };
    for (size_t i = 0; i < column->width && i < MOST_SHOWN; i++) {
        double number = pv_column_element(column, row, i);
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
    if (!text.size && input->type == PV_INPUT_LIST)
        pv_buffer_puts(out, "empty");
    else if (exact ? code < 0 && input->flags & PV_INPUT_OPTIONAL : pv_is_missing_marker(text))
        pv_buffer_puts(out, "missing");
    else
        pv_buffer_printf(out, "\"%s\"", pv_show_text(text).text);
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
    else if (pv_reads_vector(input))
        describe_vector(column, row, out);
    else if (column->dictionary)
        describe_text(input, column, pv_column_codes(column)[row], out);
    else if (column->storage == PV_INT32)
        describe_code(input, pv_column_codes(column)[row], out);
    else
        describe_number(input, pv_column_numbers(column)[row], out);
}
