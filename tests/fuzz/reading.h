// What the readers' targets share: read every column as some type, and check what comes out.
#ifndef TESTS_FUZZ_READING_H
#define TESTS_FUZZ_READING_H

#include <math.h>
#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/data/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition) {
    if (!condition) abort();
}

// The first letter of a column's name chooses how it is read, so the fuzzer can steer that too.
static inline void add_fuzzed_field(pv_fields *fields, const char *name, size_t width) {
    static const pv_text values[] = {{"yes", 3}, {"3", 1}, {"north", 5}, {"é", 2}};
    unsigned choice = (unsigned char)name[0];
    pv_input input =
        pv_input_plain(name, width > 1 ? PV_INPUT_VECTOR : (pv_input_type)(choice % 8));
    input.flags = (choice & 32 ? PV_INPUT_OPTIONAL : 0) | (choice % 5 ? 0 : PV_INPUT_EXACT);
    if (input.type == PV_INPUT_DATE && choice & 8) input.type = PV_INPUT_DATETIME;
    if (input.type == PV_INPUT_LIST && choice & 16) input.flags |= PV_INPUT_LISTED;
    if (input.type == PV_INPUT_VECTOR) input.width = width > 1 ? (uint32_t)width : 2;
    if (choice & 16) input.low = 0, input.high = 200;
    input.values = values;
    input.value_count = PV_COUNT(values);
    pv_fields_add(fields, &input, choice % 3 ? PV_FIELD_DECLARED : 0);
    input = pv_input_plain(name, PV_INPUT_NUMBER);
    if (width == 1 && choice & 8) pv_fields_add(fields, &input, PV_FIELD_INFER);
}

// Holds a cell of a good row to its declaration, and returns a digest of it.
static inline uint64_t check_cell(const pv_input *input, const pv_column *column, size_t row) {
    bool optional = input->flags & PV_INPUT_OPTIONAL;
    uint64_t digest = 0;
    if (column->storage == PV_INT32) {
        int32_t code = pv_column_codes(column)[row];
        size_t count = column->dictionary ? column->dictionary->length : input->value_count;
        require(code >= PV_CODE_MISSING && code < (int32_t)count);
        require(code >= 0 || optional || column->dictionary);
        if (!column->dictionary || code < 0) return (uint64_t)code;
        bool list = pv_stores_lists(column->dictionary);
        pv_column texts =
            list ? pv_column_items(column->dictionary, (size_t)code) : *column->dictionary;
        for (size_t i = list ? 0 : (size_t)code; i < (list ? texts.length : (size_t)code + 1);
             i++) {
            pv_text text = pv_column_text(&texts, i);
            require(pv_utf8_prefix(text) == text.size);
            digest = 31 * digest + pv_hash(text.data, text.size);
        }
        return digest;
    }
    for (size_t i = 0; i < column->width; i++) {
        double number = pv_column_element(column, row, i);
        require(isnan(number) ? optional
                              : isfinite(number) && number >= input->low && number <= input->high);
        require(isnan(number) || input->type != PV_INPUT_INTEGER || number == floor(number));
        if (!isnan(number)) digest = 31 * digest + pv_hash(&number, sizeof number);
    }
    return digest;
}

// Frees the source. Returns a digest of its table, or of the error.
static inline uint64_t read_fuzzed(pv_source *source) {
    pv_fields fields = {0};
    pv_table *table;
    pv_error err;
    for (size_t i = 0; i < pv_source_column_count(source) && i < 64; i++)
        add_fuzzed_field(&fields, pv_source_column_name(source, i),
                         pv_source_column_width(source, i));
    uint64_t digest = 0;
    if (pv_source_load(source, &fields, NULL, &table, &err) != PV_OK)
        digest = pv_hash(err.message, strlen(err.message));
    for (size_t i = 0; table && i < fields.count; i++) {
        require(table->columns[i].length == table->rows);
        for (size_t row = 0; row < table->rows; row++) {
            if (!table->bad[row])
                digest = 31 * digest + check_cell(&fields.items[i].input, &table->columns[i], row);
        }
    }
    pv_table_free(table);
    pv_fields_free(&fields);
    pv_source_free(source);
    return digest;
}

#endif
