// Finds a decision table among a sheet's titles and notes, refuses whatever would make it differ
// from what its readers see, and writes it out as a source with a line for each row.
#include "compiler/semantics/tables/decision.h"
#include "runtime/base/memory.h"
#include "runtime/data/grid.h"
#include "runtime/data/limits.h"

typedef struct column {
    uint32_t number;
    pv_heading_role role;
    pv_place heading;
} column;

// The cells of one row that lie in the range.
typedef struct line {
    uint32_t number; // 0 past the last
    const pv_grid_cell *first, *end;
} line;

typedef struct finder {
    pv_compiler *c;
    const pv_declaration *decide;
    pv_grid grid;
    pv_area area;
    uint32_t file;
    pv_buffer content;
    column *columns; // with the notes
    size_t column_count;
    line header;
    pv_decision_table *table;
    pv_place *cells;
    uint8_t *facts;
    size_t cell_count, fact_count;
} finder;

// There is no source to point into yet, so a mistake stands at the file's name. A column of 0 is
// the whole row, and a row of 0 the whole sheet.
PV_PRINTF(4, 5)
static bool refuse(finder *self, size_t row, size_t column_number, const char *format, ...) {
    pv_buffer said = {0};
    pv_buffer_puts(&said, pv_show_text(self->decide->value->text).text);
    if (self->grid.sheet.name)
        pv_buffer_printf(&said, ", sheet `%s`",
                         pv_show_text(pv_text_of(self->grid.sheet.name)).text);
    if (row)
        pv_buffer_printf(&said, ", %s %s", column_number ? "cell" : "row",
                         pv_show_cell(row, column_number).text);
    pv_buffer_puts(&said, ": ");
    va_list arguments;
    va_start(arguments, format);
    pv_buffer_vprintf(&said, format, arguments);
    va_end(arguments);
    pv_mistake(&self->c->reporter, self->decide->value->place, "%s", pv_buffer_string(&said));
    self->c->reporter.failed |= said.failed;
    pv_buffer_free(&said);
    return false;
}

static line line_from(const finder *self, const pv_grid_cell *cell) {
    const pv_grid_cell *end = self->grid.cells + self->grid.count;
    while (cell < end && !pv_area_holds(self->area, cell->row, cell->column)) cell++;
    line found = {cell < end ? cell->row : 0, cell, cell};
    while (found.end < end && found.end->row == found.number &&
           found.end->column <= self->area.right)
        found.end++;
    return found;
}

static pv_heading_role role_of(finder *self, const pv_grid_cell *cell) {
    enum { LONGEST_HEADING = 1024 };
    pv_symbol *symbol;
    if (cell->text.size > LONGEST_HEADING && *cell->text.data != '#') return PV_HEADS_NOTHING;
    return pv_read_heading(self->c, cell->text, &symbol);
}

// 0 if the row heads no labels. A title or a band over the header may name them too, so a row in
// which every heading is known, and one is a test, outranks any other.
static int rank_as_header(finder *self, line row) {
    bool labels = false, tests = false, strange = false;
    for (const pv_grid_cell *cell = row.first; cell < row.end; cell++) {
        pv_heading_role role = role_of(self, cell);
        labels |= pv_heads_labels(role);
        tests |= role == PV_HEADS_TESTS;
        strange |= role == PV_HEADS_NOTHING;
    }
    return labels ? 1 + 2 * tests + !strange : 0;
}

static bool find_header(finder *self) {
    int best = 0;
    for (line row = line_from(self, self->grid.cells); row.number && best < 3;
         row = line_from(self, row.end)) {
        int rank = rank_as_header(self, row);
        if (pv_halted(self->c, self->decide->place)) return false;
        // Only what stands above a header is passed over, and not a table with a slip in it.
        line next = line_from(self, row.end);
        bool heads_rows = next.number == row.number + 1 && row.end - row.first > 1 &&
                          !(row.end[-1].marks & PV_CELL_MERGED) && !rank_as_header(self, next);
        if (rank > best) self->header = row;
        if (rank > best) best = heads_rows ? 3 : rank;
    }
    if (best) return true;
    refuse(self, 0, 0, "no row%s is a header", self->decide->range ? " in that range" : "");
    pv_advise(&self->c->reporter,
              "one of its headings must be `%s`, `allow only`, `forbid` or `avoid`",
              pv_show_text(pv_text_of(self->c->labels->name)).text);
    return false;
}

// A workbook's CSV holds its errors as text.
static bool is_error_value(const pv_grid_cell *cell) {
    static const char *const codes[] = {"#N/A",  "#REF!",  "#VALUE!", "#DIV/0!",
                                        "#NUM!", "#NAME?", "#NULL!",  "#SPILL!"};
    for (size_t i = 0; i < PV_COUNT(codes); i++) {
        if (pv_text_is(cell->text, codes[i])) return true;
    }
    return cell->kind == PV_CELL_ERROR;
}

static bool check_cell(finder *self, const pv_grid_cell *cell) {
    pv_shown shown = pv_show_text(cell->text);
    if (cell->kind == PV_CELL_UNREADABLE)
        return refuse(self, cell->row, cell->column, "%s cannot be read", shown.text);
    if (is_error_value(cell))
        return refuse(self, cell->row, cell->column, "`%s` is an error value", shown.text);
    if (!(cell->marks & PV_CELL_STRUCK)) return true;
    refuse(self, cell->row, cell->column, "`%s` has text that is struck out", shown.text);
    pv_advise(&self->c->reporter, "delete it if it no longer holds, or take the line off it");
    return false;
}

static bool refuse_heading(finder *self, const pv_grid_cell *cell) {
    pv_compiler *c = self->c;
    if (c->incomplete && c->reporter.mistakes) return false;
    refuse(self, cell->row, cell->column, "the heading `%s` names no input and no `let`",
           pv_show_text(cell->text).text);
    pv_suggestion near = {.word = cell->text};
    for (size_t i = 0; i < c->own.count; i++) pv_suggestion_offer(&near, c->own.names.items[i]);
    for (size_t i = 0; i < PV_COUNT(pv_heading_words); i++)
        pv_suggestion_offer(&near, pv_text_of(pv_heading_words[i].word));
    pv_advise(&c->reporter, "declare it, or put `#` before it if the column holds notes");
    if (!pv_text_equal(near.best, cell->text)) pv_suggest(&c->reporter, near);
    return false;
}

// A cell takes one line. In a test or among labels, a line break stands between two values.
static void write_text(pv_buffer *out, pv_text text, bool listed) {
    for (size_t at = 0; at < text.size; at++) {
        char byte = text.data[at];
        if (byte != '\n' && byte != '\r') {
            pv_buffer_add(out, byte == '\t' ? " " : &byte, 1);
            continue;
        }
        while (at + 1 < text.size && strchr(" \t\r\n", text.data[at + 1])) at++;
        while (out->size && out->data[out->size - 1] == ' ') out->size--;
        bool joined = !out->size || strchr(",(", out->data[out->size - 1]) ||
                      (at + 1 < text.size && strchr(",)", text.data[at + 1]));
        pv_buffer_puts(out, listed && !joined ? ", " : " ");
    }
}

static pv_place write_cell(finder *self, const pv_grid_cell *cell, bool listed) {
    pv_place place = {self->file, cell->row, cell->column, (uint32_t)self->content.size, 0};
    write_text(&self->content, cell->text, listed);
    place.size = (uint32_t)self->content.size - place.offset;
    return place;
}

static bool add_places(finder *self, size_t count) {
    pv_compiler *c = self->c;
    if (self->content.size > PV_MOST_GRID_BYTES || self->cell_count > PV_MOST_GRID_CELLS)
        return refuse(self, 0, 0, "the table passes the limit of %s, or %d MB",
                      pv_show_counted(PV_MOST_GRID_CELLS, "cell").text,
                      PV_MOST_GRID_BYTES / PV_MEGABYTE);
    for (size_t i = 0; i < count; i++) {
        PV_PUSH(&c->arena, self->cells, self->cell_count);
        PV_PUSH(&c->arena, self->facts, self->fact_count);
    }
    return !c->arena.failed;
}

static bool read_header(finder *self) {
    bool taken[PV_HEADS_REASONS + 1] = {0};
    self->columns =
        PV_NEW(&self->c->arena, column, (size_t)(self->header.end - self->header.first));
    for (const pv_grid_cell *cell = self->header.first; cell < self->header.end; cell++) {
        pv_heading_role role = role_of(self, cell);
        if (!self->columns) return false;
        column *added = &self->columns[self->column_count++];
        *added = (column){.number = cell->column, .role = role};
        if (role == PV_HEADS_NOTES && !is_error_value(cell)) continue;
        if (!check_cell(self, cell)) return false;
        if (role == PV_HEADS_NOTHING) return refuse_heading(self, cell);
        if (pv_grid_hides(&self->grid, cell->row, cell->column))
            return refuse(self, cell->row, cell->column,
                          "the heading `%s` is hidden; show it, or delete its column",
                          pv_show_text(cell->text).text);
        if (role != PV_HEADS_TESTS && taken[role]) {
            refuse(self, cell->row, cell->column, "a table has only one column such as `%s`",
                   pv_show_text(cell->text).text);
            pv_advise(
                &self->c->reporter,
                "if two tables stand side by side, say which is meant with `range \"B4:H20\"`");
            return false;
        }
        taken[role] = true;
        if (!add_places(self, 1)) return false;
        if (self->table->width) pv_buffer_puts(&self->content, "; ");
        added->heading = self->cells[self->table->width++] = write_cell(self, cell, false);
    }
    pv_buffer_puts(&self->content, "\n");
    return !self->content.failed;
}

// The row's cell in each column, or NULL.
static bool sort_into_columns(finder *self, line row, const pv_grid_cell **cells) {
    const pv_grid_cell *cell = row.first;
    for (size_t i = 0; i < self->column_count; i++)
        cells[i] = cell < row.end && cell->column == self->columns[i].number ? cell++ : NULL;
    if (cell == row.end) return true;
    refuse(self, cell->row, cell->column, "`%s` is in a column with no heading",
           pv_show_text(cell->text).text);
    if (self->grid.delimiter == ',')
        pv_advise(&self->c->reporter, "a cell that holds a comma needs quotation marks");
    else
        pv_advise(&self->c->reporter,
                  "give the column a heading, with `#` first if it holds notes");
    return false;
}

// A note alone is no rule, nor is the lower half of a row that is merged throughout.
static bool is_rule(const finder *self, const pv_grid_cell *const *cells) {
    bool own = false, lone = false, any = false;
    for (size_t i = 0; i < self->column_count; i++) {
        if (self->columns[i].role == PV_HEADS_NOTES) continue;
        any |= cells[i] != NULL;
        own |= cells[i] && !(cells[i]->marks & PV_CELL_MERGED);
        // An empty cell under a test widens the row above, so that is a rule of its own.
        const pv_place *above = &self->cells[self->cell_count - self->table->width];
        for (size_t j = 0; !cells[i] && j < self->table->width; j++)
            lone |= above[j].column == self->columns[i].number && above[j].size;
    }
    return own || (any && lone);
}

static bool check_row(finder *self, line row, const pv_grid_cell *const *cells) {
    const pv_grid *grid = &self->grid;
    if (pv_grid_hides(grid, row.number, self->cells->column)) {
        refuse(self, row.number, 0, "this row is hidden");
        pv_advise(&self->c->reporter, "show it, by clearing any filter, or delete it");
        return false;
    }
    for (size_t i = 0; i < self->column_count; i++) {
        pv_heading_role role = self->columns[i].role;
        if (role == PV_HEADS_NOTES) continue;
        if (cells[i] && !check_cell(self, cells[i])) return false;
        if (grid->widths && grid->widths[row.number - 1] < self->columns[i].number &&
            role < PV_HEADS_NAMES)
            return refuse(self, row.number, 0, "this row has %s, but the header has %s",
                          pv_show_counted(grid->widths[row.number - 1], "cell").text,
                          pv_show_count(grid->widths[self->header.number - 1]).text);
    }
    return true;
}

// Writes `heading: cell; ...`, with the tests first, then the labels, the name and the reason.
static bool write_row(finder *self, line row, const pv_grid_cell *const *cells) {
    pv_buffer *out = &self->content;
    size_t first = self->cell_count, start = out->size;
    if (!add_places(self, self->table->width)) return false;
    self->table->rows++;
    for (pv_heading_role role = PV_HEADS_TESTS; role <= PV_HEADS_REASONS; role++) {
        for (size_t i = 0, at = first; i < self->column_count; i++) {
            const column *own = &self->columns[i];
            at += own->role != PV_HEADS_NOTES;
            if (own->role != role) continue;
            pv_place *place = &self->cells[at - 1];
            *place = (pv_place){self->file, row.number, own->number, (uint32_t)start, 0};
            if (!cells[i] || out->size > PV_MOST_GRID_BYTES) continue;
            if (out->size > start) pv_buffer_puts(out, "; ");
            if (!pv_buffer_room(out, own->heading.size)) return false;
            pv_buffer_add(out, out->data + own->heading.offset, own->heading.size);
            pv_buffer_puts(out, ": ");
            *place = write_cell(self, cells[i], role < PV_HEADS_NAMES);
            self->facts[at - 1] = (cells[i]->kind == PV_CELL_DATE ? PV_WAS_DATE : 0) |
                                  (self->grid.delimiter == ';' ? PV_MAY_HAVE_THOUSANDS : 0) |
                                  (self->grid.sheet.name ? PV_IN_A_SHEET : 0);
            if (role != PV_HEADS_NAMES || !(cells[i]->marks & PV_CELL_MERGED)) continue;
            pv_buffer_printf(out, "_%zu", self->table->rows); // No two rules share a name.
            place->size = (uint32_t)out->size - place->offset;
        }
    }
    pv_buffer_puts(out, "\n");
    return add_places(self, 0);
}

static bool refuse_more_rows(finder *self, line row, uint32_t last) {
    refuse(self, row.number, row.first->column,
           "the table ends at the empty row %u, but `%s` follows", last + 1,
           pv_show_text(row.first->text).text);
    pv_advise(&self->c->reporter,
              "delete the empty row, or say which cells are meant with `range \"%s:%s\"`",
              pv_show_cell(self->header.number, self->header.first->column).text,
              pv_show_cell(last, self->header.end[-1].column).text);
    return false;
}

static bool read_rows(finder *self) {
    const pv_grid_cell **cells = PV_NEW(&self->c->arena, const pv_grid_cell *, self->column_count);
    uint32_t last = self->header.number;
    for (line row = line_from(self, self->header.end); cells && row.number;
         row = line_from(self, row.end)) {
        size_t work = self->column_count * self->column_count + self->grid.sheet.hidden.count;
        if (!pv_ir_spend(&self->c->ir, 1 + work / 64)) return false;
        if (row.number > last + 1 && !self->decide->range) return refuse_more_rows(self, row, last);
        last = row.number;
        if (!sort_into_columns(self, row, cells)) return false;
        if (is_rule(self, cells) && !(check_row(self, row, cells) && write_row(self, row, cells)))
            return false;
    }
    if (cells && !self->table->rows)
        return refuse(self, self->header.number, 0, "this header has no rows under it");
    return cells;
}

static bool starts_with_a_label(finder *self, const pv_grid_cell *cell) {
    const char *comma = memchr(cell->text.data, ',', cell->text.size);
    pv_text first = {cell->text.data, comma ? (size_t)(comma - cell->text.data) : cell->text.size};
    return !(cell->marks & PV_CELL_MERGED) && pv_ir_spend(&self->c->ir, 1 + first.size / 64) &&
           pv_domain_find(self->c, self->c->labels, first) >= 0;
}

static bool is_under_labels(const finder *self, const pv_grid_cell *cell) {
    for (size_t i = 0; i < self->column_count; i++) {
        if (self->columns[i].number == cell->column) return pv_heads_labels(self->columns[i].role);
    }
    return false;
}

// What is passed over as a title must be no rule, nor a table whose header has a slip.
static bool check_above(finder *self) {
    uint32_t headed = 0; // the last row that heads tests, or goes on from one that does
    for (line row = line_from(self, self->grid.cells); row.number < self->header.number;
         row = line_from(self, row.end)) {
        bool goes_on = headed && headed + 1 == row.number, heads = false;
        for (const pv_grid_cell *cell = row.first; cell < row.end; cell++) {
            heads |= row.end - row.first > 1 && role_of(self, cell) == PV_HEADS_TESTS;
            if (!starts_with_a_label(self, cell) || !(goes_on || is_under_labels(self, cell)))
                continue;
            refuse(self, cell->row, cell->column,
                   "`%s` looks like part of a rule, but the header is below it, in row %u",
                   pv_show_text(cell->text).text, self->header.number);
            pv_advise(&self->c->reporter, "move it under the header, mend its own headings, or say "
                                          "which cells are meant with `range`");
            return false;
        }
        if (goes_on || heads) headed = row.number;
    }
    return true;
}

// A range does not grow when a row or a column is added at its edge.
static void warn_of_cut_edges(finder *self) {
    pv_area area = self->area;
    uint32_t last = self->cells[self->cell_count - 1].line, next = 0; // the first filled row below
    for (const pv_grid_cell *cell = self->grid.cells; cell < self->grid.cells + self->grid.count;
         cell++) {
        if (!next && cell->row > area.bottom && pv_area_holds(area, area.top, cell->column))
            next = cell->row;
        bool below = cell->row == next && is_under_labels(self, cell) &&
                     (starts_with_a_label(self, cell) ||
                      (next == last + 1 && !(cell->marks & PV_CELL_MERGED) &&
                       !pv_heads_labels(role_of(self, cell))));
        bool beside = cell->row == self->header.number &&
                      (cell->column + 1 == area.left || cell->column == area.right + 1) &&
                      role_of(self, cell) >= PV_HEADS_TESTS;
        if (!below && !beside) continue;
        pv_warn(&self->c->reporter, self->decide->range->place,
                "the table seems to go on past this range: cell %s holds `%s`",
                pv_show_cell(cell->row, cell->column).text, pv_show_text(cell->text).text);
        pv_advise(&self->c->reporter, "widen the range, or %s",
                  below ? "put a note such as `Withdrawn` above what is left out"
                        : "leave an empty column between");
        return;
    }
}

// All that could head a column, by which the reader tells the header from a title.
static pv_status list_headings(const pv_compiler *c, pv_header *out, pv_error *err) {
    PV_TRY(pv_header_add(out, pv_text_of(c->labels->name), 0, 1, err));
    for (size_t i = 0; i < PV_COUNT(pv_heading_words); i++)
        PV_TRY(pv_header_add(out, pv_text_of(pv_heading_words[i].word), 0, 1, err));
    for (size_t i = 0; i < c->own.count; i++)
        PV_TRY(pv_header_add(out, c->own.names.items[i], 0, 1, err));
    return PV_OK;
}

static bool read_sheet(finder *self, pv_buffer *bytes) {
    pv_compiler *c = self->c;
    pv_read_options options;
    pv_error err;
    if (!pv_table_options(c, self->decide, &options) ||
        !pv_read_table_file(c, self->decide->value, bytes))
        return false;
    pv_header headings = {0};
    pv_status status = list_headings(c, &headings, &err);
    if (status == PV_OK)
        status = pv_grid_read(&self->grid, pv_buffer_view(bytes), &options, &headings, &err);
    pv_header_free(&headings);
    c->reporter.failed |= status == PV_ERROR_MEMORY;
    if (status != PV_OK)
        return pv_mistake(&c->reporter, self->decide->value->place, "%s: %s",
                          pv_show_text(self->decide->value->text).text, err.message);
    self->area = options.range.top ? options.range : (pv_area){1, 1, UINT32_MAX, UINT32_MAX};
    self->file = (uint32_t)c->program->sources.file_count;
    if (!find_header(self) || !read_header(self) || !check_above(self) || !read_rows(self))
        return false;
    if (options.range.top) warn_of_cut_edges(self);
    self->table->cells =
        pv_arena_copy(&c->program->arena, self->cells, self->cell_count * sizeof *self->cells);
    return self->table->cells && !self->content.failed &&
           pv_add_decision_source(c, self->decide->value, self->grid.sheet.name,
                                  pv_buffer_view(&self->content));
}

bool pv_read_decision_sheet(pv_compiler *c, const pv_declaration *decide, pv_decision_table *table,
                            uint8_t **facts) {
    finder self = {.c = c, .decide = decide, .table = table};
    pv_buffer bytes = {0};
    bool sound = read_sheet(&self, &bytes);
    *facts = self.facts;
    c->reporter.failed |= self.content.failed;
    pv_grid_free(&self.grid);
    pv_buffer_free(&self.content);
    pv_buffer_free(&bytes);
    return sound;
}
