#include "runtime/data/workbook/sheet_parser.h"

#include "runtime/base/memory.h"
#include "runtime/data/limits.h"

static void add_area(pv_sheet_parser *self, pv_areas *areas, pv_area area) {
    pv_area *added = PV_PUSH(&self->arena, areas->items, areas->count);
    if (!added)
        pv_xml_fail(&self->part, PV_ERROR_MEMORY, "out of memory");
    else if (areas->count > PV_MOST_SHEET_ROWS)
        pv_xml_fail(&self->part, PV_ERROR_LIMIT,
                    "the sheet has more merged or hidden ranges than the limit of %s",
                    pv_show_count(PV_MOST_SHEET_ROWS).text);
    else
        *added = area;
}

static void refuse_place(pv_sheet_parser *self) {
    pv_xml_fail(&self->part, PV_ERROR_DATA,
                "the sheet is damaged: what follows cell %s is out of order, or past the limit of "
                "%s and %s",
                pv_show_cell(self->row + !self->row, self->column + !self->column).text,
                pv_show_counted(PV_MOST_SHEET_ROWS, "row").text,
                pv_show_counted(PV_MOST_SHEET_COLUMNS, "column").text);
}

static void enter_row(pv_sheet_parser *self, const char **attributes) {
    const char *number = pv_xml_attribute(attributes, "r");
    uint32_t row = *number ? pv_xml_number(number) : self->row + 1;
    if (row <= self->row || row > PV_MOST_SHEET_ROWS) refuse_place(self);
    self->row = row;
    self->column = 0;
    if (!pv_xml_is_true(pv_xml_attribute(attributes, "hidden"))) return;
    pv_area *last = self->hidden.count ? &self->hidden.items[self->hidden.count - 1] : NULL;
    if (last && last->bottom + 1 == row)
        last->bottom = row;
    else
        add_area(self, &self->hidden, (pv_area){row, 1, row, PV_MOST_SHEET_COLUMNS});
}

static pv_stored_as read_type(const char *type) {
    switch (*type) {
    case 's': return type[1] ? PV_STORED_STRING : PV_STORED_SHARED_STRING;
    case 'i': return PV_STORED_STRING;
    case 'b': return PV_STORED_TRUTH;
    case 'e': return PV_STORED_ERROR;
    case 'd': return PV_STORED_ISO_DATE;
    default: return PV_STORED_NUMBER;
    }
}

static void enter_cell(pv_sheet_parser *self, const char **attributes) {
    uint32_t row = self->row, column = self->column + 1, style = 0;
    self->type = PV_STORED_NUMBER;
    for (; *attributes; attributes += 2) {
        const char *name = attributes[0], *value = attributes[1];
        if (name[1]) continue;
        if (*name == 'r' && !pv_cell_name_read(value, &row, &column)) row = 0;
        if (*name == 's') style = pv_xml_number(value);
        if (*name == 't') self->type = read_type(value);
    }
    // A row with no number takes that of its first cell.
    bool in_order = row == self->row ? column > self->column : row > self->row && !self->column;
    if (!in_order || !row || column > PV_MOST_SHEET_COLUMNS) refuse_place(self);
    self->row = row;
    self->column = column;
    self->style = style < self->book->style_count ? self->book->styles[style] : (pv_cell_style){0};
    self->in_cell = true;
    self->has_formula = self->has_value = false;
    self->value.size = 0;
    self->inline_text = (pv_rich_text){.out = &self->value};
}

static bool is_named(const char *element, char letter) {
    return element[0] == letter && !element[1];
}

static void enter(void *context, const char *element, const char **attributes) {
    pv_sheet_parser *self = context;
    pv_area area = {1, 0, PV_MOST_SHEET_ROWS, 0};
    if (self->in_cell && is_named(element, 'v')) {
        self->has_value = true;
        self->part.text = &self->value;
        self->part.text_limit = PV_MOST_CELL_BYTES;
    } else if (self->in_cell) {
        self->has_formula |= is_named(element, 'f');
        pv_rich_text_enter(&self->inline_text, &self->part, element, attributes);
    } else if (self->part.depth == 4 && is_named(element, 'c')) {
        enter_cell(self, attributes);
    } else if (self->part.depth != 3) {
        return; // Controls and drawings have a <row> and a <col> too, further down.
    } else if (!strcmp(element, "row")) {
        enter_row(self, attributes);
    } else if (!strcmp(element, "mergeCell")) {
        if (pv_area_read(pv_xml_attribute(attributes, "ref"), &area))
            add_area(self, &self->merged, area);
    } else if (!strcmp(element, "col") && pv_xml_is_true(pv_xml_attribute(attributes, "hidden"))) {
        area.left = pv_xml_number(pv_xml_attribute(attributes, "min"));
        area.right = pv_xml_number(pv_xml_attribute(attributes, "max"));
        add_area(self, &self->hidden, area);
    }
}

// XlsxWriter saves 0 for each formula, and asks that the workbook be worked out on opening.
static bool lacks_result(const pv_sheet_parser *self, pv_text value) {
    if (!self->has_formula) return false;
    if (!value.size) return !self->has_value || self->type != PV_STORED_STRING;
    return self->book->uncalculated && self->type == PV_STORED_NUMBER && !strcmp(value.data, "0");
}

static pv_cell_kind print_value(pv_sheet_parser *self, pv_text value) {
    pv_buffer *out = &self->text;
    size_t start = out->size;
    if (self->type == PV_STORED_NUMBER)
        return pv_book_print_number(self->book, value, self->style, out);
    if (self->type == PV_STORED_TRUTH)
        value = pv_text_of(pv_xml_is_true(value.data) ? "true" : "false");
    if (self->type == PV_STORED_ISO_DATE && value.size > 10 &&
        !strcmp(value.data + 10, "T00:00:00"))
        value.size = 10;
    pv_buffer_add(out, value.data, value.size);
    if (self->type == PV_STORED_STRING) pv_unescape_cell(out, start);
    if (self->type == PV_STORED_ISO_DATE && value.size >= 10 && value.data[4] == '-')
        return PV_CELL_DATE;
    return self->type == PV_STORED_ERROR ? PV_CELL_ERROR : PV_CELL_TEXT;
}

static void leave_cell(pv_sheet_parser *self) {
    const pv_book *book = self->book;
    pv_text value = {self->value.size ? self->value.data : "", self->value.size};
    pv_sheet_cell cell = {self->row, self->column, (uint32_t)self->text.size, .kind = PV_CELL_TEXT};
    bool struck = self->style.struck || self->inline_text.struck;
    self->in_cell = false;
    if (lacks_result(self, value)) {
        // LibreOffice keeps a false 0 through any lesser recalculation.
        pv_buffer_puts(&self->text, "a formula with no saved value (press Ctrl+Shift+F9 in "
                                    "LibreOffice or Ctrl+Alt+F9 in Excel, and save)");
        cell.kind = PV_CELL_UNREADABLE;
    } else if (value.size && self->type == PV_STORED_SHARED_STRING) {
        uint32_t index = pv_xml_number(value.data);
        if (index >= book->string_count) {
            pv_xml_fail(&self->part, PV_ERROR_DATA,
                        "the workbook is damaged: it lacks the text of cell %s",
                        pv_show_cell(cell.row, cell.column).text);
            return;
        }
        cell.start = index ? book->strings[index - 1].end : 0;
        cell.size = book->strings[index].end - cell.start;
        cell.marks = PV_CELL_SHARED;
        self->shared_bytes += cell.size;
        struck |= book->strings[index].struck;
    } else if (value.size) {
        cell.kind = print_value(self, value);
    }
    if (!cell.marks) cell.size = (uint32_t)self->text.size - cell.start;
    if (struck) cell.marks |= PV_CELL_STRUCK;
    if (self->text.failed || (self->count == self->capacity &&
                              !PV_RESERVE(self->cells, self->capacity, self->count + 1)))
        pv_xml_fail(&self->part, PV_ERROR_MEMORY, "out of memory");
    else if (cell.size)
        self->cells[self->count++] = cell;
}

static void leave(void *context, const char *element) {
    pv_sheet_parser *self = context;
    if (self->in_cell && self->part.depth == 3)
        leave_cell(self);
    else if (self->in_cell && !is_named(element, 'v'))
        pv_rich_text_leave(&self->inline_text, element);
    else if (self->part.depth == 2)
        self->whole = self->count;
}

void pv_sheet_parser_start(pv_sheet_parser *self, const pv_book *book) {
    *self =
        (pv_sheet_parser){.part = {.enter = enter, .leave = leave, .context = self}, .book = book};
}

void pv_sheet_parser_free(pv_sheet_parser *self) {
    pv_xml_close(&self->part);
    pv_arena_free(&self->arena);
    pv_buffer_free(&self->text);
    pv_buffer_free(&self->value);
    pv_buffer_free(&self->xml);
    free(self->cells);
}
