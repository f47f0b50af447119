// Lays cells end to end with a byte between them, padded like a run of records.
#include "runtime/data/cells/writer.h"

#include "runtime/base/memory.h"
#include "runtime/data/bytes/records.h"

bool pv_cell_writer_begin(pv_cell_writer *writer, size_t cells) {
    pv_run_begin(&writer->text);
    writer->count = 0;
    if (!PV_RESERVE(writer->places, writer->capacity, cells + 1)) return false;
    writer->places[0] = PV_PADDING - 1;
    return !writer->text.failed;
}

void pv_cell_writer_put(pv_cell_writer *writer, pv_text text) {
    pv_buffer *buffer = &writer->text;
    if (buffer->capacity - buffer->size <= text.size + 1 && !pv_buffer_room(buffer, text.size + 1))
        return;
    if (text.size) memcpy(buffer->data + buffer->size, text.data, text.size);
    buffer->size += text.size;
    writer->places[++writer->count] = (uint32_t)buffer->size;
    buffer->data[buffer->size++] = '\n';
}

bool pv_cell_writer_end(pv_cell_writer *writer, size_t stride, pv_cells *out) {
    if (!pv_run_end(&writer->text) || writer->text.size > UINT32_MAX) return false;
    *out = (pv_cells){writer->text.data, writer->places, writer->places + 1, stride,
                      writer->count / stride};
    return true;
}

void pv_cell_writer_free(pv_cell_writer *writer) {
    pv_buffer_free(&writer->text);
    free(writer->places);
}
