// Splits a piece of a delimited file into rows. Where every line is a row of the usual width, and
// no quotation mark is doubled, the cells are read where they lie. Any other piece is rewritten.
#include "runtime/base/text.h"
#include "runtime/data/formats/csv.h"
#include "runtime/data/limits.h"

static bool is_plain_row(const pv_source *source, const pv_record *record, size_t endings) {
    const pv_csv *csv = source->state;
    const uint32_t *end = record->places + record->width;
    const char *ending = record->text + *end;
    if (endings == 2 ? ending[0] != '\r' || ending[1] != '\n' : ending[0] != '\n') return false;
    if (*end - record->places[source->width] != record->width - source->width) return false;
    char first = record->text[record->places[0] + 1];
    return (first > '"' && first < 0x7F && first != csv->dialect.delimiter) ||
           pv_record_reach(record);
}

// Moves the places of each quoted cell inside its quotation marks. False if there are any other
// marks, or a row takes more than a line.
static bool step_inside_quotes(const pv_record_walk *walk, pv_piece *piece) {
    size_t count = (size_t)(walk->last - walk->next), quoted = 0;
    uint32_t *before = piece->rewritten.places, *after = before + count;
    for (size_t i = 0; i < count; i++) {
        uint32_t start = walk->next[i], end = walk->next[i + 1];
        uint32_t wrapped =
            walk->text[start + 1] == '"' && walk->text[end - 1] == '"' && end - start > 2;
        before[i] = start + wrapped;
        after[i] = end - wrapped;
        quoted += wrapped;
    }
    piece->cells.before = before;
    piece->cells.after = after;
    return 2 * quoted == walk->quotes && pv_count_lines(pv_run_text(&piece->run)) == piece->rows;
}

static bool read_in_place(const pv_source *source, const pv_record_walk *walk, pv_piece *piece) {
    const pv_csv *csv = source->state;
    if (!walk->breaks) return false;
    size_t endings = walk->text[*walk->last - 1] == '\r' ? 2 : 1;
    size_t rows = walk->breaks / endings, stride = csv->usual_width + endings - 1;
    if (walk->breaks % endings || rows * stride != (size_t)(walk->last - walk->next)) return false;
    pv_record record = {walk->text, walk->next, csv->usual_width};
    for (size_t row = 0; row < rows; row++, record.places += stride) {
        if (!is_plain_row(source, &record, endings)) return false;
    }
    piece->rows = piece->lines = rows;
    piece->cells = (pv_cells){walk->text, walk->next, walk->next + 1, stride, rows, NULL};
    return !walk->quotes || step_inside_quotes(walk, piece);
}

static void say_column(const pv_source *source, size_t position, pv_problem *problem) {
    for (size_t i = 0; problem && i < source->header.count; i++) {
        const pv_heading *heading = &source->header.columns[i];
        if (heading->position == position)
            pv_problem_say(problem, ", column `%s`", pv_show_text(pv_text_of(heading->name)).text);
    }
}

// Much TSV is not quoted, and there two stray marks would make one cell of the row between them.
static bool swallows_a_row(const pv_source *source, pv_text cell) {
    const pv_csv *csv = source->state;
    if (csv->dialect.delimiter != '\t' || source->width < 2 || source->options.format1 ||
        !pv_count_lines(cell))
        return false;
    size_t tabs = 0;
    for (size_t at = 0; at < cell.size; at++) tabs += cell.data[at] == '\t';
    return tabs + 1 >= source->width;
}

// Adds a cell's text to the writer. False if reading must end here.
static bool add_cell(const pv_source *source, pv_piece *piece, pv_text cell, size_t position) {
    const pv_csv *csv = source->state;
    pv_buffer *text = &piece->rewritten.text;
    size_t start = text->size;
    bool sound = pv_cell_unquote(cell, text);
    if (!sound && csv->dialect.unquoted) {
        pv_buffer_add(text, cell.data, cell.size);
        sound = true;
    }
    if (swallows_a_row(source, cell)) {
        pv_problem_say(pv_piece_halt(piece, piece->rows, PV_ERROR_DATA),
                       ": quotation marks enclose a line break and a whole row's tabs, so this "
                       "could be one row or more; remove the marks, or save the file as CSV");
        return false;
    }
    if (sound && text->size - start <= PV_MOST_CELL_BYTES) return true;
    pv_problem *problem = pv_piece_halt(piece, piece->rows, sound ? PV_ERROR_LIMIT : PV_ERROR_DATA);
    say_column(source, position, problem);
    if (sound)
        pv_problem_say(problem, ": this cell is longer than the limit of %d MB",
                       PV_MOST_CELL_BYTES / PV_MEGABYTE);
    else
        pv_problem_say(problem,
                       ": a quotation mark is out of place in `%s`; put the whole cell in "
                       "quotation marks, and double each one inside it",
                       pv_show_text(cell).text);
    return false;
}

// A row of the wrong width is bad, and reads as empty cells.
static void put_misshapen_row(const pv_source *source, pv_piece *piece, const pv_record *record) {
    const pv_csv *csv = source->state;
    for (size_t i = 0; i < record->width; i++) {
        size_t size = piece->rewritten.text.size;
        if (!add_cell(source, piece, pv_record_cell(record, i), i)) return;
        piece->rewritten.text.size = size;
    }
    pv_problem *problem = pv_piece_spoil(piece, piece->rows);
    pv_problem_say(problem, ": this row has %s, but %s %s",
                   pv_show_counted(record->width, "cell").text,
                   source->options.columns ? "--columns names" : "the header has",
                   pv_show_counted(source->width, "column").text);
    if (*pv_record_cell(record, 0).data == '#')
        pv_problem_say(pv_offer(source, problem), "; if the line is a comment, give --comment '#'");
    else if (record->width < source->width && (record->width > 1 || source->width == 2))
        pv_problem_say(pv_offer(source, problem),
                       "; if cells left off the end are empty, give --short-rows");
    else if (record->width > source->width && record->width <= csv->most_width)
        pv_problem_say(problem, "; if that is a column with no name, name it in the header");
    else if (record->width > source->width)
        pv_problem_say(problem, "; a cell that holds `%s` needs quotation marks",
                       pv_show_text((pv_text){&csv->dialect.delimiter, 1}).text);
    for (size_t i = 0; i < source->width; i++) pv_cell_writer_put(&piece->rewritten, (pv_text){0});
}

static void put_row(const pv_source *source, pv_piece *piece, const pv_record *record) {
    for (size_t i = 0; i < source->width; i++) {
        pv_text cell = i < record->width ? pv_record_cell(record, i) : (pv_text){0};
        bool as_it_is = cell.size <= 16;
        for (size_t at = 0; as_it_is && at < cell.size; at++) as_it_is = cell.data[at] != '"';
        if (!as_it_is && !add_cell(source, piece, cell, i)) return;
        pv_cell_writer_put(&piece->rewritten, as_it_is ? cell : (pv_text){0});
    }
}

// `tail` is where the blank lines at the end of the file begin.
static bool is_padding(const pv_source *source, const pv_record *record, size_t tail) {
    const pv_csv *csv = source->state;
    if (record->width > csv->most_width || *pv_record_cell(record, 0).data == *PV_DROPPED_LINE)
        return true;
    if (source->keeps_empty_rows) return record->width < source->width;
    // In a lone column, a blank line is how many programs write a missing value.
    return csv->usual_width > 1 || source->options.lookup || record->places[0] >= tail;
}

static size_t find_tail(const pv_piece *piece) {
    size_t tail = piece->run.size;
    while (piece->last && tail >= PV_PADDING && strchr(PV_BLANK_LINES, piece->run.data[tail - 1]))
        tail--;
    return tail;
}

// Finds the next record that is a row, and how far its cells reach.
static bool next_row(const pv_source *source, pv_record_walk *walk, size_t tail, pv_piece *piece,
                     pv_record *out, size_t *reach) {
    for (const uint32_t *start = walk->next;;) {
        while (source->width > 1 && walk->next < walk->last &&
               pv_is_line_break(walk->text[*walk->next + 1]))
            walk->next++;
        if (source->options.lookup && walk->next != start) pv_piece_note_gap(piece);
        if (!pv_record_walk_next(walk, out)) return false;
        *reach = pv_record_reach(out);
        if (*reach || !is_padding(source, out, tail)) return true;
        piece->empty_rows += out->width > 1;
    }
}

static void put_rows(const pv_source *source, pv_record_walk *walk, size_t most_rows,
                     pv_piece *piece) {
    const pv_csv *csv = source->state;
    size_t tail = find_tail(piece), reach;
    for (pv_record record; next_row(source, walk, tail, piece, &record, &reach); piece->rows++) {
        piece->starts[piece->rows] = record.places[0] + 1;
        if (piece->rows == most_rows)
            pv_problem_say(pv_piece_halt(piece, piece->rows, PV_ERROR_LIMIT),
                           ": too many rows up to here are far shorter than the header");
        else if ((record.width < source->width && !source->options.short_rows) ||
                 record.width > csv->most_width || reach > source->width)
            put_misshapen_row(source, piece, &record);
        else
            put_row(source, piece, &record);
        if (piece->fault.status != PV_OK) return;
    }
}

static pv_status split_rows(const pv_source *source, pv_piece *piece, pv_error *err) {
    const pv_csv *csv = source->state;
    pv_record_walk walk;
    PV_TRY(pv_record_walk_start(source->kernels, csv->dialect, piece, &walk, err));
    PV_TRY(pv_piece_begin(piece, walk.breaks, err));
    bool small = piece->run.size <= PV_MOST_CELL_BYTES; // so no cell can be past the limit
    if (small && walk.quotes &&
        !pv_cell_writer_begin(&piece->rewritten, 2 * (size_t)(walk.last - walk.next)))
        return pv_fail_memory(err);
    if (small && read_in_place(source, &walk, piece)) return PV_OK;

    size_t most_rows = PV_MOST_CHUNK_CELLS / source->width;
    if (walk.breaks < most_rows) most_rows = walk.breaks;
    PV_TRY(pv_piece_reserve_starts(piece, most_rows, err));
    if (!pv_cell_writer_begin(&piece->rewritten, most_rows * source->width))
        return pv_fail_memory(err);
    piece->rows = 0;
    piece->lines = pv_count_lines(pv_run_text(&piece->run));
    put_rows(source, &walk, most_rows, piece);
    if (walk.unclosed && piece->fault.status == PV_OK) {
        piece->starts[piece->rows] = *walk.next + 1;
        pv_problem_say(pv_piece_halt(piece, piece->rows, PV_ERROR_DATA),
                       ": a quotation mark in this row is never closed; a cell that holds one "
                       "must be in quotation marks, with that one doubled");
    }
    return pv_cell_writer_end(&piece->rewritten, source->width, &piece->cells)
               ? PV_OK
               : pv_fail_memory(err);
}

pv_status pv_csv_split(const pv_source *source, pv_piece *piece, pv_error *err) {
    PV_TRY(split_rows(source, piece, err));
    pv_tabular_check_piece(source, piece);
    return PV_OK;
}
