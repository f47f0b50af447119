#include "tests/unit/table_text.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "runtime/base/list.h"
#include "runtime/base/text.h"

static void add_values(char *list, pv_input *input, pv_arena *arena) {
    pv_text *values = NULL;
    for (char *value; (value = strsep(&list, ","));)
        *PV_PUSH(arena, values, input->value_count) = pv_text_of(value);
    input->values = values;
    if (input->type == PV_INPUT_LIST) input->flags |= PV_INPUT_LISTED;
}

void table_text_fields(const char *fields, pv_fields *out) {
    static const char letters[] = "nibdctlv.m";
    char *rest = pv_arena_string(&out->arena, fields);
    for (char *word; (word = strsep(&rest, " "));) {
        char *name = strsep(&word, ":"), *type = strsep(&word, "=");
        const char *letter = strchr(letters, type[0]);
        pv_input input = pv_input_plain(name, letter           ? (pv_input_type)(letter - letters)
                                              : type[0] == 'x' ? PV_INPUT_TEXT
                                                               : PV_INPUT_NUMBER);
        if (!strpbrk(type, "?*")) input.flags = 0;
        if (type[0] == 'x') input.flags |= PV_INPUT_EXACT;
        if (type[0] == 'v') input.width = 3;
        if (type[0] == 'p') {
            input.type = PV_INPUT_IMAGE;
            input.width = 6;
            memcpy(input.shape, (uint32_t[]){1, 3, 2}, sizeof input.shape);
        }
        if (strchr(type, '%')) input.low = 0, input.high = 100;
        if (word && !*word)
            input.flags |= type[0] == 'd' ? PV_INPUT_WHOLE_DAYS : PV_INPUT_IDENTIFIES;
        if (word && *word) add_values(word, &input, &out->arena);
        pv_fields_add(out, &input, type[0] == '*' ? PV_FIELD_INFER : PV_FIELD_DECLARED);
    }
}

static void write_table(const pv_table *table, const pv_fields *fields, pv_buffer *out) {
    for (size_t row = 0; row < table->rows; row++) {
        pv_buffer_puts(out, row ? " / " : "");
        if (table->bad[row]) pv_buffer_puts(out, "bad");
        for (size_t i = 0; !table->bad[row] && i < fields->count; i++) {
            pv_input input = fields->items[i].input;
            const pv_column *column = &table->columns[i];
            input.type = table->inferred[i].type;
            pv_buffer_puts(out, i ? "|" : "");
            if (input.type == PV_INPUT_LIST && pv_column_codes(column)[row] >= 0) {
                pv_column items =
                    pv_column_items(column->dictionary, (size_t)pv_column_codes(column)[row]);
                if (!items.length) pv_buffer_puts(out, "empty");
                for (size_t at = 0; at < items.length; at++) {
                    pv_text item = pv_item_unmarked(pv_column_text(&items, at));
                    pv_buffer_printf(out, "<%.*s>", (int)item.size, item.data);
                }
            } else if (column->dictionary && pv_column_codes(column)[row] >= 0) {
                pv_text text = pv_column_entry(column, pv_column_codes(column)[row]);
                pv_buffer_printf(out, "<%.*s>", (int)text.size, text.data);
            } else {
                pv_cell_describe(&input, column, row, out);
            }
        }
    }
}

char *table_text_read(pv_source *source, const char *fields, size_t threads) {
    pv_fields wanted = {0};
    pv_job job = {0};
    pv_table *table;
    pv_error err;
    pv_buffer text = {0};
    table_text_fields(fields, &wanted);
    cr_assert_eq(pv_pool_new(threads, &job.pool, &err), PV_OK);
    pv_buffer_puts(&text,
                   pv_source_load(source, &wanted, &job, &table, &err) == PV_OK ? "" : err.message);
    if (table) write_table(table, &wanted, &text);
    pv_table_free(table);
    pv_pool_free(job.pool);
    pv_fields_free(&wanted);
    pv_source_free(source);
    return text.data;
}

char *table_text_of_bytes(pv_text bytes, const char *fields, const pv_read_options *options,
                          size_t threads) {
    pv_source *source;
    pv_error err;
    if (pv_source_open_bytes("f", bytes, options, &source, &err) != PV_OK)
        return strdup(err.message);
    return table_text_read(source, fields, threads);
}

void table_text_expect(char *text, const char *expected, const char *about) {
    bool fits = expected[0] == '!' ? strstr(text, expected + 1) != NULL : !strcmp(text, expected);
    cr_expect(fits, "%.200s\n  expected: %.400s\n       got: %.400s", about, expected, text);
    free(text);
}
