// Chooses a sheet, and reads it: in turn, in cuttings that other threads parse, or whole.
#include "runtime/data/workbook/worksheet.h"

#include "runtime/base/memory.h"
#include "runtime/data/limits.h"
#include "runtime/data/workbook/sheet_parser.h"

typedef struct pv_sheet_reader {
    pv_book book;
    pv_sheet_parser parser;
    pv_buffer others;
} pv_sheet_reader;

static pv_status start_parser(pv_sheet_parser *self, const pv_book *book, size_t sheet,
                              pv_error *err) {
    pv_sheet_parser_start(self, book);
    return pv_xml_open(&self->part, book->package, book->sheets[sheet].part, err);
}

static pv_status check_held(size_t cells, size_t text, pv_error *err) {
    if (cells * sizeof(pv_sheet_cell) + text <= PV_MOST_HELD_BYTES) return PV_OK;
    return pv_fail(err, PV_ERROR_LIMIT, "the sheet's cells pass the limit of %d MB; save it as CSV",
                   PV_MOST_HELD_BYTES / PV_MEGABYTE);
}

// The size of the XML up to the end of its last row, or 0.
static size_t whole_rows(pv_text xml) {
    static const char end[] = "</row>";
    for (size_t size = xml.size; size >= strlen(end); size--) {
        if (!memcmp(xml.data + size - strlen(end), end, strlen(end))) return size;
    }
    return 0;
}

static void drop_xml(pv_sheet_parser *self, size_t size) {
    self->xml.size -= size;
    memmove(self->xml.data, self->xml.data + size, self->xml.size + 1);
}

static pv_status unpack_rows(pv_sheet_parser *self, size_t *size, pv_error *err) {
    if (!whole_rows(pv_buffer_view(&self->xml)))
        PV_TRY(pv_xml_unpack(&self->part, &self->xml, err));
    *size = whole_rows(pv_buffer_view(&self->xml));
    return PV_OK;
}

// It stops after a row where it can, so that those that follow can be cut out.
static pv_status parse_past(pv_sheet_parser *self, size_t count, pv_error *err) {
    while (self->whole <= count && !self->part.ended) {
        size_t size;
        PV_TRY(unpack_rows(self, &size, err));
        if (!size || self->part.unpacked) size = self->xml.size;
        PV_TRY(
            pv_xml_parse(&self->part, (pv_text){self->xml.data, size}, self->part.unpacked, err));
        drop_xml(self, size);
        PV_TRY(check_held(self->count, self->text.size, err));
        if (self->shared_bytes > PV_MOST_HELD_BYTES &&
            self->shared_bytes / PV_MOST_WORKBOOK_RATIO > self->part.parsed)
            return pv_fail(err, PV_ERROR_LIMIT,
                           "its cells repeat over %d MB of text, at over %d times their own size, "
                           "which is the limit; save it as CSV",
                           PV_MOST_HELD_BYTES / PV_MEGABYTE, PV_MOST_WORKBOOK_RATIO);
    }
    return PV_OK;
}

// The first sheet from `*index` on that holds something, or one past the last.
static pv_status find_filled(const pv_book *book, size_t *index, pv_error *err) {
    for (; *index < book->sheet_count; ++*index) {
        pv_sheet_parser probe;
        pv_status status = start_parser(&probe, book, *index, err);
        if (status == PV_OK) status = parse_past(&probe, 0, err);
        bool filled = probe.whole;
        pv_sheet_parser_free(&probe);
        if (status != PV_OK || filled) return status;
    }
    return PV_OK;
}

static const char *list_sheets(pv_sheet_reader *reader, size_t except) {
    enum { MOST_LISTED = 8 };
    const pv_book *book = &reader->book;
    for (size_t i = 0, listed = 0; i < book->sheet_count && listed <= MOST_LISTED; i++) {
        if (i == except) continue;
        if (listed) pv_buffer_puts(&reader->others, ", ");
        if (listed++ == MOST_LISTED)
            pv_buffer_puts(&reader->others, "...");
        else
            pv_buffer_printf(&reader->others, "`%s`",
                             pv_show_text(pv_text_of(book->sheets[i].name)).text);
    }
    return pv_buffer_string(&reader->others);
}

// As in a spreadsheet, case does not count. Nor does a space at either end, which no tab shows.
static pv_status find_named(pv_sheet_reader *reader, const char *name, size_t *out, pv_error *err) {
    const pv_book *book = &reader->book;
    pv_buffer wanted = {0}, offered = {0};
    pv_text key = pv_text_fold(pv_text_of(name), &wanted);
    *out = SIZE_MAX;
    for (size_t i = 0; i < book->sheet_count; i++) {
        bool alike = pv_text_equal(key, pv_text_fold(pv_text_of(book->sheets[i].name), &offered));
        if (!strcmp(name, book->sheets[i].name) || (alike && *out == SIZE_MAX)) *out = i;
    }
    bool failed = wanted.failed || offered.failed;
    pv_buffer_free(&wanted);
    pv_buffer_free(&offered);
    if (failed) return pv_fail_memory(err);
    if (*out != SIZE_MAX) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA, "there is no sheet `%s`; the workbook has %s",
                   pv_show_text(pv_text_of(name)).text, list_sheets(reader, SIZE_MAX));
}

static pv_status find_first(pv_worksheet *sheet, const char *naming, size_t *out, pv_error *err) {
    const pv_book *book = &sheet->reader->book;
    *out = 0;
    if (book->sheet_count == 1) return PV_OK;
    PV_TRY(find_filled(book, out, err));
    if (*out == book->sheet_count) return pv_fail(err, PV_ERROR_DATA, "every sheet is empty");
    size_t next = *out + 1;
    PV_TRY(find_filled(book, &next, err));
    if (next == book->sheet_count) return PV_OK;
    sheet->others = list_sheets(sheet->reader, *out);
    if (sheet->reader->others.failed) return pv_fail_memory(err);
    if (!book->sheets[*out].hidden) return PV_OK;
    return pv_fail(
        err, PV_ERROR_DATA,
        "the first sheet, `%s`, is hidden, and there is also %s; say which is meant with %s",
        pv_show_text(pv_text_of(book->sheets[*out].name)).text, sheet->others, naming);
}

static bool is_compound_file(pv_text head) {
    return pv_text_starts_with(head, "\xD0\xCF\x11\xE0");
}

bool pv_may_be_workbook(pv_text head) {
    return is_compound_file(head) || (pv_text_starts_with(head, "PK\3\4"));
}

// A password wraps the workbook in the container that .xls files have.
static pv_status refuse_compound_file(pv_stream *stream, pv_error *err) {
    static const char encrypted[] = "E\0n\0c\0r\0y\0p\0t\0e\0d\0P\0a\0c\0k\0a\0g\0e";
    pv_text bytes;
    PV_TRY(pv_stream_whole(stream, &bytes, err));
    if (memmem(bytes.data, bytes.size, encrypted, sizeof encrypted))
        return pv_fail(err, PV_ERROR_DATA,
                       "this workbook is protected by a password; save a copy without one");
    return pv_fail(err, PV_ERROR_DATA,
                   "this is in Excel's old binary format (.xls); save it as an Excel workbook "
                   "(.xlsx), or the sheet as CSV");
}

pv_status pv_worksheet_open(pv_worksheet *sheet, pv_stream *stream, const char *name,
                            const char *naming, pv_error *err) {
    if (is_compound_file(pv_stream_head(stream))) return refuse_compound_file(stream, err);
    pv_sheet_reader *reader = sheet->reader = pv_alloc(1, sizeof *reader);
    if (!reader) return pv_fail_memory(err);
    PV_TRY(pv_book_open(&reader->book, stream, err));
    size_t index;
    PV_TRY(name ? find_named(reader, name, &index, err) : find_first(sheet, naming, &index, err));
    sheet->name = reader->book.sheets[index].name;
    return start_parser(&reader->parser, &reader->book, index, err);
}

static void publish(pv_worksheet *sheet) {
    const pv_sheet_parser *self = &sheet->reader->parser;
    sheet->cells = self->cells;
    sheet->count = self->whole;
    sheet->ended = self->part.ended;
    sheet->done = (double)self->part.taken / ((double)self->part.size + 1);
    sheet->merged = self->merged;
    sheet->hidden = self->hidden;
}

static pv_status name_sheet(const pv_worksheet *sheet, pv_status status, pv_error *err) {
    if (status != PV_OK && status != PV_ERROR_MEMORY)
        pv_error_prefix(err, "sheet `%s`: ", pv_show_text(pv_text_of(sheet->name)).text);
    return status;
}

pv_status pv_worksheet_read_past(pv_worksheet *sheet, size_t count, pv_error *err) {
    pv_status status = parse_past(&sheet->reader->parser, count, err);
    publish(sheet);
    return name_sheet(sheet, status, err);
}

// Whether a `<` stands before this rare byte, which is found much sooner than the pair.
static bool opens_with(pv_text xml, char byte) {
    const char *end = xml.data + xml.size;
    for (const char *at = xml.data + 1; (at = memchr(at, byte, (size_t)(end - at))); at++) {
        if (at[-1] == '<') return true;
    }
    return false;
}

// The number of the last of these whole rows, or 0 if it has none or holds no value. It is 0 too
// where a comment or the like could make markup of what is not, or the rows end among them.
static uint32_t last_row_of(pv_text xml) {
    static const char start[] = "<row r=\"";
    const char *end = xml.data + xml.size, *last = end - strlen("</row>");
    while (last > xml.data && strncmp(last, "<row", strlen("<row")) != 0) last--;
    size_t size = (size_t)(end - last);
    if (strncmp(last, start, strlen(start)) != 0 ||
        !(memmem(last, size, "</v>", 4) || memmem(last, size, "</t>", 4)) || opens_with(xml, '!') ||
        opens_with(xml, '?') || memmem(xml.data, xml.size, "sheetData>", strlen("sheetData>")))
        return 0;
    unsigned long row = strtoul(last + strlen(start), NULL, 10);
    return row <= PV_MOST_SHEET_ROWS ? (uint32_t)row : 0;
}

pv_status pv_worksheet_cut(pv_worksheet *sheet, size_t most_row, pv_buffer *xml, pv_cutting *out,
                           pv_error *err) {
    enum { LONGEST_STRING = 4096 }; // A few thousand cells may each stand for one.
    pv_sheet_parser *self = &sheet->reader->parser;
    size_t size;
    *out = (pv_cutting){0};
    if (self->part.depth != 2 || self->part.other_encoding || !pv_xml_is_at_rest(&self->part) ||
        self->book->longest_string > LONGEST_STRING)
        return PV_OK;
    PV_TRY(name_sheet(sheet, unpack_rows(self, &size, err), err));
    uint32_t last = size ? last_row_of((pv_text){self->xml.data, size}) : 0;
    if (last <= self->row || last > most_row) return PV_OK;
    pv_buffer_clear(xml);
    pv_buffer_puts(xml, "<worksheet><sheetData>");
    pv_buffer_add(xml, self->xml.data, size);
    pv_buffer_puts(xml, "</sheetData></worksheet>");
    drop_xml(self, size);
    *out = (pv_cutting){self->row, last};
    self->row = last;
    publish(sheet);
    return xml->failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_worksheet_parse_cutting(const pv_worksheet *sheet, pv_text xml, pv_cutting rows,
                                     pv_worksheet *out, pv_error *err) {
    const pv_sheet_reader *whole = sheet->reader;
    if (!(out->reader = pv_alloc(1, sizeof *out->reader))) return pv_fail_memory(err);
    pv_sheet_parser *self = &out->reader->parser;
    pv_sheet_parser_start(self, &whole->book);
    self->row = rows.after;
    PV_TRY(pv_xml_open_cutting(&self->part, whole->book.package, whole->parser.part.name, err));
    pv_status status = pv_xml_parse(&self->part, xml, true, err);
    if (status == PV_OK && self->row != rows.last)
        status = pv_fail(err, PV_ERROR_DATA,
                         "the sheet is damaged: the cells of row %u are another's", rows.last);
    publish(out);
    return name_sheet(sheet, status, err);
}

static int by_place(const void *left, const void *right) {
    const pv_sheet_cell *a = left, *b = right;
    if (a->row != b->row) return a->row < b->row ? -1 : 1;
    return (a->column > b->column) - (a->column < b->column);
}

// Among cells of one place, a copy comes first.
static int copies_first(const void *left, const void *right) {
    const pv_sheet_cell *a = left, *b = right;
    int order = by_place(a, b);
    return order ? order : (b->marks & PV_CELL_MERGED) - (a->marks & PV_CELL_MERGED);
}

// A covered cell may still hold a value from before the merge. Nobody sees it, so it is replaced.
static pv_status spread_merged(pv_sheet_parser *self, pv_error *err) {
    size_t own = self->count = self->whole, most = own;
    for (size_t i = 0; i < self->merged.count; i++) {
        pv_area area = self->merged.items[i];
        most += (size_t)(area.bottom - area.top + 1) * (area.right - area.left + 1);
    }
    PV_TRY(check_held(most, self->text.size, err));
    if (!PV_RESERVE(self->cells, self->capacity, most)) return pv_fail_memory(err);
    for (size_t i = 0; i < self->merged.count; i++) {
        pv_area area = self->merged.items[i];
        pv_sheet_cell copy = {.row = area.top, .column = area.left};
        const pv_sheet_cell *first = bsearch(&copy, self->cells, own, sizeof copy, by_place);
        if (first) copy = *first;
        copy.marks |= PV_CELL_MERGED;
        for (copy.row = area.top; copy.row <= area.bottom; copy.row++) {
            for (copy.column = area.left + (copy.row == area.top); copy.column <= area.right;
                 copy.column++)
                self->cells[self->count++] = copy;
        }
    }
    qsort(self->cells, self->count, sizeof *self->cells, copies_first);
    pv_sheet_cell previous = {0};
    self->whole = 0;
    for (size_t i = 0; i < self->count; i++) {
        pv_sheet_cell cell = self->cells[i];
        if (cell.size && by_place(&cell, &previous)) self->cells[self->whole++] = cell;
        previous = cell;
    }
    self->count = self->whole;
    return PV_OK;
}

pv_status pv_worksheet_load(pv_worksheet *sheet, pv_stream *stream, const char *name,
                            pv_error *err) {
    static const char naming[] = "`sheet \"NAME\"` after the file's name";
    PV_TRY(pv_worksheet_open(sheet, stream, name, naming, err));
    if (sheet->others)
        return pv_fail(err, PV_ERROR_DATA,
                       "the workbook has the sheets `%s`, %s; say which with %s",
                       pv_show_text(pv_text_of(sheet->name)).text, sheet->others, naming);
    PV_TRY(pv_worksheet_read_past(sheet, SIZE_MAX, err));
    pv_status status = sheet->merged.count ? spread_merged(&sheet->reader->parser, err) : PV_OK;
    publish(sheet);
    return status;
}

void pv_worksheet_forget(pv_worksheet *sheet, size_t count) {
    pv_sheet_parser *self = &sheet->reader->parser;
    if (!count) return;
    self->count -= count;
    self->whole -= count;
    memmove(self->cells, self->cells + count, self->count * sizeof *self->cells);
    size_t unused = self->text.size;
    for (const pv_sheet_cell *cell = self->cells; cell < self->cells + self->count; cell++) {
        if (!(cell->marks & PV_CELL_SHARED) && cell->start < unused) unused = cell->start;
    }
    for (pv_sheet_cell *cell = self->cells; cell < self->cells + self->count; cell++) {
        if (!(cell->marks & PV_CELL_SHARED)) cell->start -= (uint32_t)unused;
    }
    self->text.size -= unused;
    if (unused) memmove(self->text.data, self->text.data + unused, self->text.size);
    publish(sheet);
}

pv_text pv_worksheet_text(const pv_worksheet *sheet, const pv_sheet_cell *cell) {
    const pv_sheet_parser *self = &sheet->reader->parser;
    const pv_buffer *text = cell->marks & PV_CELL_SHARED ? &self->book->string_text : &self->text;
    return (pv_text){text->data + cell->start, cell->size};
}

void pv_worksheet_free(pv_worksheet *sheet) {
    if (!sheet->reader) return;
    pv_sheet_parser_free(&sheet->reader->parser);
    pv_book_free(&sheet->reader->book);
    pv_buffer_free(&sheet->reader->others);
    free(sheet->reader);
}
