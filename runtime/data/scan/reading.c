// Sends each field to the code for its type.
#include "runtime/data/scan/reading.h"

#include "runtime/base/memory.h"
#include "runtime/data/cells/stored.h"

pv_column pv_field_empty_column(const pv_field *field) {
    static const int64_t nothing[1];
    static const pv_column no_entries = {
        .storage = PV_LARGE_UTF8, .width = 1, .values = nothing, .offsets = nothing};
    uint32_t type = field->flags & PV_FIELD_INFER ? PV_INPUT_NUMBER : field->input.type;
    bool text = type == PV_INPUT_TEXT || type == PV_INPUT_LIST;
    bool coded = text || type == PV_INPUT_BOOL || type == PV_INPUT_CATEGORY;
    return (pv_column){.storage = coded ? PV_INT32 : PV_FLOAT64,
                       .width = pv_reads_vector(&field->input) ? field->input.width : 1,
                       .values = nothing,
                       .dictionary = text ? &no_entries : NULL};
}

void *pv_reading_room(pv_reading *reading, pv_storage storage) {
    pv_column *column = reading->column;
    void *room =
        pv_buffer_room(&reading->values, column->length * column->width * pv_storage_size(storage));
    column->storage = storage;
    column->values = room;
    return room;
}

pv_status pv_reading_view(pv_reading *reading, const pv_read_plan *plan, size_t index, pv_view *out,
                          pv_error *err) {
    reading->heading = reading->binding->columns[index];
    PV_TRY(
        reading->source->format->view(reading->source, reading->piece, reading->heading, out, err));
    reading->notation = plan->notations[reading->heading];
    if (out->printed || out->numbers.values) reading->notation.mark = PV_MARK_POINT;
    return PV_OK;
}

static bool takes_numbers(const pv_reading *reading, const pv_view *view) {
    uint32_t type = reading->input->type;
    if (reading->binding->field->flags & PV_FIELD_INFER) return view->numbers.storage != PV_BITS;
    return type == PV_INPUT_NUMBER || type == PV_INPUT_INTEGER ||
           (type == PV_INPUT_DATE && view->days);
}

static bool read_view(pv_reading *reading, pv_view *view) {
    if (view->numbers.values && !takes_numbers(reading, view)) {
        if (!pv_stored_to_cells(&view->numbers, &reading->piece->rendered, &view->cells))
            return false;
        view->numbers.values = NULL;
    }
    if (reading->binding->field->flags & PV_FIELD_INFER)
        return pv_reading_fill_inferred(reading, view);
    if (reading->column->dictionary) return pv_reading_fill_texts(reading, &view->cells);
    if (reading->column->storage == PV_INT32) return pv_reading_fill_codes(reading, &view->cells);
    if (pv_reading_borrow_numbers(reading, view)) return true;
    double *numbers = pv_reading_room(reading, PV_FLOAT64);
    if (numbers) pv_reading_fill_numbers(reading, view, numbers);
    return numbers;
}

pv_status pv_reading_run(pv_reading *reading, const pv_read_plan *plan, pv_error *err) {
    *reading->column = pv_field_empty_column(reading->binding->field);
    if (!reading->binding->column_count || !reading->piece->rows) return PV_OK;
    reading->column->length = reading->piece->rows;
    if (pv_reads_vector(reading->input)) return pv_reading_fill_vectors(reading, plan, err);
    pv_view view;
    PV_TRY(pv_reading_view(reading, plan, 0, &view, err));
    bool fine = read_view(reading, &view);
    return fine && !reading->piece->scratch.failed ? PV_OK : pv_fail_memory(err);
}

void pv_reading_free(pv_reading *reading) {
    pv_buffer_free(&reading->values);
    pv_buffer_free(&reading->spellings);
    pv_dictionary_free(&reading->dictionary);
    free(reading->cache);
    free(reading->doubt);
}
