// A source over plain columns with names.
#include "runtime/base/text.h"
#include "runtime/data/cells/stored.h"
#include "runtime/data/formats/held.h"
#include "runtime/data/hosted.h"

typedef struct plain {
    pv_held held;
    const pv_column *columns;
} plain;

static bool is_text(const pv_column *column) {
    return column->storage == PV_UTF8 || column->storage == PV_LARGE_UTF8;
}

static bool print_cell(const void *context, size_t row, pv_buffer *out) {
    const pv_column *column = context;
    size_t index = column->offset + row;
    if (column->validity && !pv_bit_at(column->validity, index)) return true;
    if (is_text(column)) return pv_held_print_text(column, index, out);
    double code;
    pv_stored_widen(column, index, 1, &code);
    return code < 0 || (code < (double)column->dictionary->length &&
                        print_cell(column->dictionary, (size_t)code, out));
}

static pv_status view(const pv_source *source, pv_piece *piece, size_t column, pv_view *out,
                      pv_error *err) {
    const pv_heading *heading = &source->header.columns[column];
    const pv_column *given = &((const plain *)source->state)->columns[heading->position];
    *out = (pv_view){.days = true, .complete = !given->validity};
    if (is_text(given) || given->dictionary)
        return pv_held_print(source, piece, column, print_cell, given, out, err);
    out->numbers = *given;
    out->numbers.width = (uint32_t)heading->width;
    out->numbers.offset += piece->first;
    out->numbers.length = piece->rows;
    return PV_OK;
}

// What is wrong with the column, or NULL.
static const char *find_fault(const pv_column *column) {
    if (column->storage > PV_LARGE_UTF8) return "its storage is not known";
    if (column->length && !(is_text(column) ? column->offsets : column->values))
        return "it has no values";
    if (column->width > 1 && (is_text(column) || column->dictionary)) return "text has no width";
    if (!column->dictionary) return NULL;
    if (column->storage < PV_INT8 || column->storage > PV_UINT64)
        return "its codes are not integers";
    return is_text(column->dictionary) ? find_fault(column->dictionary)
                                       : "its dictionary is not text";
}

static pv_status add_columns(pv_source *source, const char *const *names, const pv_column *columns,
                             size_t count, pv_error *err) {
    static const pv_format format = {
        .take = pv_held_take, .peek = pv_held_peek, .split = pv_held_split, .view = view};
    plain *state = source->state = PV_NEW(&source->arena, plain, 1);
    if (!state) return pv_fail_memory(err);
    source->format = &format;
    size_t rows = count ? columns[0].length : 0;
    *state = (plain){{.lengths = &state->held.rows, .batch_count = 1, .rows = rows}, columns};
    for (size_t i = 0; i < count; i++) {
        if (!names[i]) return pv_fail(err, PV_ERROR_USAGE, "column %zu has no name", i + 1);
        pv_text name = pv_text_of(names[i]);
        const char *fault = find_fault(&columns[i]);
        if (fault)
            return pv_fail(err, PV_ERROR_USAGE, "column `%s`: %s", pv_show_text(name).text, fault);
        if (columns[i].length != rows)
            return pv_fail(err, PV_ERROR_USAGE, "column `%s` has %s, but the first has %s",
                           pv_show_text(name).text, pv_show_counted(columns[i].length, "row").text,
                           pv_show_count(rows).text);
        PV_TRY(
            pv_header_add(&source->header, name, i, columns[i].width ? columns[i].width : 1, err));
    }
    return PV_OK;
}

pv_status pv_source_open_columns(const char *name, const char *const *names,
                                 const pv_column *columns, size_t count,
                                 const pv_read_options *options, pv_source **out, pv_error *err) {
    pv_status status = pv_source_new(name, options, out, err);
    if (status == PV_OK) status = add_columns(*out, names, columns, count, err);
    return pv_source_opened(status, out, err);
}
