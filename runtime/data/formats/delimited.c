// Groups the places that the kernels find into records, and takes quotation marks off cells.
#include "runtime/data/formats/csv.h"

#include "runtime/base/memory.h"
#include "runtime/base/unicode.h"

pv_status pv_record_walk_start(const pv_reader_kernels *kernels, pv_dialect dialect,
                               pv_piece *piece, pv_record_walk *out, pv_error *err) {
    enum { STRETCH = 1 << 16 };
    pv_structure found = {.count = 1, .unquoted = dialect.unquoted};
    size_t size = piece->run.size, start = PV_PADDING;
    do {
        size_t end = size - start > STRETCH ? start + STRETCH : size;
        if (!PV_RESERVE(piece->places, piece->place_capacity, found.count + (end - start) + 128))
            return pv_fail_memory(err);
        found.places = piece->places;
        kernels->find_structure(piece->run.data, start, end, dialect.delimiter, &found);
        start = end;
    } while (start < size);
    piece->places[0] = PV_PADDING - 1;
    *out = (pv_record_walk){.text = piece->run.data,
                            .next = piece->places,
                            .last = piece->places + found.count - 1,
                            .breaks = found.breaks,
                            .quotes = found.quotes,
                            .unclosed = found.inside != 0};
    return PV_OK;
}

bool pv_record_walk_next(pv_record_walk *walk, pv_record *out) {
    const uint32_t *end = walk->next + 1;
    while (end <= walk->last && !pv_is_line_break(walk->text[*end])) end++;
    if (end > walk->last) return false;
    *out = (pv_record){walk->text, walk->next, (size_t)(end - walk->next)};
    // Python's csv module ends lines with \r\r\n on Windows when its file is opened carelessly.
    const char *ending = walk->text + *end;
    size_t returns = ending[0] != '\r' ? 0 : ending[1] != '\r' ? 1 : 2;
    walk->next = end + (ending[returns] == '\n' ? returns : 0);
    return true;
}

bool pv_cell_is_blank(pv_text cell) {
    if (cell.size && cell.data[0] > '"' && cell.data[0] < 0x7F) return false;
    if (cell.size && *cell.data == *PV_DROPPED_LINE) return true;
    cell = pv_unicode_trim(cell);
    if (cell.size < 2 || cell.data[0] != '"' || cell.data[cell.size - 1] != '"') return !cell.size;
    return !pv_unicode_trim((pv_text){cell.data + 1, cell.size - 2}).size;
}

size_t pv_record_reach(const pv_record *record) {
    size_t reach = record->width;
    while (reach && pv_cell_is_blank(pv_record_cell(record, reach - 1))) reach--;
    return reach;
}

bool pv_cell_unquote(pv_text cell, pv_buffer *out) {
    if (!memchr(cell.data, '"', cell.size)) {
        pv_buffer_add(out, cell.data, cell.size);
        return true;
    }
    if (cell.data[0] != '"' || cell.data[cell.size - 1] != '"') cell = pv_unicode_trim(cell);
    // A spreadsheet keeps leading zeros when a program writes ="007".
    if (cell.data[0] == '=') cell = (pv_text){cell.data + 1, cell.size - 1};
    if (cell.size < 2 || cell.data[0] != '"' || cell.data[cell.size - 1] != '"') return false;
    char *to = pv_buffer_room(out, cell.size);
    if (!to) return true;
    const char *end = cell.data + cell.size - 1;
    for (const char *at = cell.data + 1; at < end; at++) {
        if (*at == '"' && (++at == end || *at != '"')) return false;
        *to++ = *at;
    }
    *to = 0;
    out->size = (size_t)(to - out->data);
    return true;
}
