// Gathers a scan's chunks into one table, and settles the types of undeclared columns.
#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/cells/cells.h"
#include "runtime/data/scan/scan.h"

typedef struct store {
    pv_buffer values;
    pv_names entries;
    // For an undeclared column, as in pv_reading:
    bool blank, timed;
    pv_buffer spellings;
    pv_error *doubt;
    pv_mark mark;
} store;

typedef struct pv_table_memory {
    store *stores;
    pv_inferred *inferred;
    pv_buffer bad;
    pv_arena dictionaries;
} pv_table_memory;

typedef struct loader {
    const pv_source *source;
    pv_table *table;
    pv_buffer scratch;
} loader;

static bool append_texts(store *into, const pv_reading *reading, pv_buffer *scratch) {
    const pv_column *column = reading->column;
    size_t entries = reading->entries.count;
    pv_buffer_clear(scratch);
    int32_t *renumbered = (int32_t *)pv_buffer_room(scratch, entries * sizeof *renumbered);
    int32_t *out = (int32_t *)pv_buffer_room(&into->values, column->length * sizeof *out);
    if (!renumbered || !out) return false;
    for (size_t i = 0; i < entries; i++) {
        pv_text entry = reading->entries.items[i];
        renumbered[i] = pv_names_add(&into->entries, entry.data, entry.size);
        if (renumbered[i] < 0) return false;
    }
    const int32_t *codes = pv_column_codes(column);
    for (size_t row = 0; row < column->length; row++)
        out[row] = codes[row] < 0 ? codes[row] : renumbered[codes[row]];
    into->values.size += column->length * sizeof *out;
    return true;
}

// Appends, as text, cells that had been read as numbers or dates.
static bool append_spellings(store *into, const double *numbers, size_t rows, const char *spelling,
                             pv_buffer *scratch) {
    for (size_t row = 0; row < rows; row++) {
        pv_text cell = pv_text_of(spelling);
        spelling += cell.size + 1;
        if (!cell.size) {
            pv_buffer_clear(scratch);
            pv_print_number(numbers[row], scratch);
            cell = (pv_text){scratch->data, scratch->size};
        }
        int32_t code =
            cell.size ? pv_names_add(&into->entries, cell.data, cell.size) : PV_CODE_MISSING;
        if (cell.size && code < 0) return false;
        pv_buffer_add(&into->values, &code, sizeof code);
    }
    return !scratch->failed && !into->values.failed;
}

static bool turn_to_text(store *self, pv_buffer *scratch) {
    pv_buffer numbers = self->values;
    self->values = (pv_buffer){0};
    bool fine = append_spellings(self, (const double *)numbers.data, numbers.size / sizeof(double),
                                 self->spellings.data, scratch);
    pv_buffer_free(&numbers);
    pv_buffer_free(&self->spellings);
    return fine;
}

static bool append_values(store *into, const pv_column *column) {
    pv_buffer_add(&into->values, column->values,
                  column->length * column->width * pv_storage_size(column->storage));
    return !into->values.failed;
}

static bool append_inferred(loader *self, size_t field, const pv_chunk *chunk) {
    store *into = &self->table->memory->stores[field];
    pv_inferred *found = &self->table->memory->inferred[field];
    pv_input_type *type = &found->type;
    const pv_reading *reading = &chunk->readings[field];
    found->codes |= reading->found.codes;
    found->lists |= reading->found.lists;
    found->items_blurred |= reading->found.items_blurred;
    found->nested |= reading->found.nested;
    into->timed |= reading->timed;
    const pv_column *column = reading->column;
    into->mark = reading->notation.mark;
    if (!reading->blank && *type != PV_INPUT_TEXT) {
        *type = into->blank || *type == reading->found.type ? reading->found.type : PV_INPUT_TEXT;
        into->blank = false;
        if (*type == PV_INPUT_TEXT && !turn_to_text(into, &self->scratch)) return false;
    }
    if (column->dictionary) return append_texts(into, reading, &self->scratch);
    if (*type == PV_INPUT_TEXT)
        return append_spellings(into, column->values, column->length, reading->spellings.data,
                                &self->scratch);
    if (!into->doubt && reading->doubt && reading->doubt->status != PV_OK) {
        if (!(into->doubt = pv_alloc(1, sizeof *into->doubt))) return false;
        pv_chunk_report(chunk, self->source, reading->doubt, into->doubt);
    }
    pv_buffer_add(&into->spellings, pv_buffer_string(&reading->spellings), reading->spellings.size);
    return !into->spellings.failed && append_values(into, column);
}

static pv_status append_chunk(void *context, size_t worker, pv_table *rows, pv_error *err) {
    (void)worker;
    loader *self = context;
    const pv_chunk *chunk = (const pv_chunk *)rows;
    pv_table *table = self->table;
    for (size_t i = 0; i < table->column_count; i++) {
        const pv_column *column = &rows->columns[i];
        store *into = &table->memory->stores[i];
        if (!column->length) continue;
        bool fine = chunk->readings[i].flags & PV_FIELD_INFER ? append_inferred(self, i, chunk)
                    : column->dictionary ? append_texts(into, &chunk->readings[i], &self->scratch)
                                         : append_values(into, column);
        if (!fine) return pv_fail_memory(err);
        table->columns[i].storage = column->storage;
        table->columns[i].length += column->length;
    }
    pv_buffer_add(&table->memory->bad, rows->bad, rows->rows);
    table->rows += rows->rows;
    table->bad_count += rows->bad_count;
    return table->memory->bad.failed ? pv_fail_memory(err) : PV_OK;
}

static bool count_numbers(const pv_column *column, pv_mark mark, pv_inferred *inferred) {
    enum { TEXT, NUMBER, MISSING };
    uint8_t *kinds = pv_alloc(column->dictionary->length, 1);
    if (!kinds) return false;
    for (size_t i = 0; i < column->dictionary->length; i++) {
        pv_text text = pv_unicode_trim(pv_column_entry(column, (int32_t)i));
        double number;
        if (pv_is_missing_marker(text))
            kinds[i] = MISSING;
        else if (pv_number_read(text, mark, &number) != PV_FLAW_UNREADABLE)
            kinds[i] = NUMBER;
    }
    for (size_t row = column->length; row; row--) {
        int32_t code = pv_column_codes(column)[row - 1];
        if (code < 0 || kinds[code] == MISSING) continue;
        inferred->numbers += kinds[code] == NUMBER;
        if (kinds[code] == NUMBER)
            inferred->first_number = row;
        else
            inferred->first_text = row;
    }
    free(kinds);
    return true;
}

static pv_status finish_column(pv_table *table, size_t index, const pv_field *field,
                               pv_error *err) {
    store *held = &table->memory->stores[index];
    pv_inferred *inferred = &table->memory->inferred[index];
    pv_column *column = &table->columns[index];
    bool became_text = field->flags & PV_FIELD_INFER && inferred->type == PV_INPUT_TEXT;
    if (held->doubt && !became_text) return (*err = *held->doubt).status;
    pv_buffer_free(&held->spellings);
    if (column->length) column->values = held->values.data;
    if (field->flags & PV_FIELD_INFER && inferred->type == PV_INPUT_DATE) {
        if (held->timed) inferred->type = PV_INPUT_DATETIME;
        for (size_t row = 0; !held->timed && row < column->length; row++)
            ((double *)held->values.data)[row] /= PV_DAY;
    }
    if (!column->dictionary && !became_text) return PV_OK;
    column->storage = PV_INT32;
    column->dictionary = pv_dictionary_make(&held->entries, inferred->type == PV_INPUT_LIST,
                                            &table->memory->dictionaries);
    pv_names_free(&held->entries);
    if (!column->dictionary) return pv_fail_memory(err);
    return !became_text || inferred->codes || count_numbers(column, held->mark, inferred)
               ? PV_OK
               : pv_fail_memory(err);
}

static pv_status start_table(pv_table *table, const pv_fields *fields, pv_error *err) {
    pv_table_memory *memory = table->memory = pv_alloc(1, sizeof *memory);
    if (!memory) return pv_fail_memory(err);
    table->columns = pv_alloc(fields->count, sizeof(pv_column));
    table->inferred = memory->inferred = pv_alloc(fields->count, sizeof(pv_inferred));
    memory->stores = pv_alloc(fields->count, sizeof(store));
    if (!table->columns || !memory->inferred || !memory->stores || !pv_buffer_room(&memory->bad, 1))
        return pv_fail_memory(err);
    table->column_count = fields->count;
    for (size_t i = 0; i < fields->count; i++) {
        const pv_field *field = &fields->items[i];
        table->columns[i] = pv_field_empty_column(field);
        memory->inferred[i].type =
            field->flags & PV_FIELD_INFER ? PV_INPUT_NUMBER : field->input.type;
        memory->stores[i].blank = true;
    }
    return PV_OK;
}

pv_status pv_source_load(pv_source *source, const pv_fields *fields, const pv_job *job,
                         pv_table **out, pv_error *err) {
    pv_table *table = pv_alloc(1, sizeof *table);
    loader self = {.source = source, .table = table};
    pv_scan scan = {.commit = append_chunk, .context = &self};
    pv_status status = table ? start_table(table, fields, err) : pv_fail_memory(err);
    if (status == PV_OK) status = pv_source_scan(source, fields, &scan, job, err);
    for (size_t i = 0; status == PV_OK && i < fields->count; i++)
        status = finish_column(table, i, &fields->items[i], err);
    pv_buffer_free(&self.scratch);
    if (status == PV_OK)
        table->bad = (uint8_t *)table->memory->bad.data;
    else
        pv_table_free(table);
    *out = status == PV_OK ? table : NULL;
    return status;
}

void pv_table_free(pv_table *table) {
    if (!table) return;
    pv_table_memory *memory = table->memory;
    for (size_t i = 0; i < table->column_count; i++) {
        pv_buffer_free(&memory->stores[i].values);
        pv_buffer_free(&memory->stores[i].spellings);
        pv_names_free(&memory->stores[i].entries);
        free(memory->stores[i].doubt);
    }
    if (memory) {
        free(memory->stores);
        free(memory->inferred);
        pv_buffer_free(&memory->bad);
        pv_arena_free(&memory->dictionaries);
    }
    free(memory);
    free(table->columns);
    free(table);
}
