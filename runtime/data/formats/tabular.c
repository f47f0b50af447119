#include "runtime/data/formats/tabular.h"

#include <stdio.h>
#include <strings.h>

#include "runtime/base/text.h"
#include "runtime/data/limits.h"

// How far the table reaches: the second furthest, so that one stray note does not count.
static size_t table_reach(const pv_outline *records, size_t count, size_t width) {
    size_t furthest = 0, second = 0;
    for (size_t i = 0; i < count; i++) {
        size_t reach = records[i].reach;
        if (records[i].width != width) continue;
        if (reach > second) second = reach > furthest ? furthest : reach;
        if (reach > furthest) furthest = reach;
    }
    return second ? second : furthest;
}

// Another record follows it.
static bool may_be_title(const pv_outline *record, size_t reach, size_t width) {
    if (record->reach < reach) return true;
    bool stands_apart = record->is_comment || record[1].number > record->number + 1;
    return record->reach > width && stands_apart && record[1].width != record->width;
}

size_t pv_tabular_find_header(const pv_outline *records, size_t count, size_t width) {
    size_t reach = table_reach(records, count, width), header = 0;
    while (header + 1 < count && may_be_title(&records[header], reach, width)) header++;
    if (!records[header].has_numbers) return header;
    // That looks like a row, so the header is above it, and short of a name or two.
    for (size_t above = header; above--;) {
        if (records[above].filled > 1 && !records[above].is_comment) return above;
    }
    return header;
}

pv_status pv_tabular_wanted_names(const pv_fields *fields, pv_header *names, pv_error *err) {
    static const char endings[][3] = {"", "0", "1", "_0", "_1"};
    for (const pv_field *field = fields->items; field < fields->items + fields->count; field++) {
        for (size_t i = 0; i < (pv_input_is_vector(&field->input) ? PV_COUNT(endings) : 1) &&
                           names->count < PV_MOST_COLUMNS;
             i++) {
            const char *name =
                pv_arena_printf(&names->arena, "%s%s", field->input.header, endings[i]);
            PV_TRY(name ? pv_header_add(names, pv_text_of(name), 0, 1, err) : pv_fail_memory(err));
        }
    }
    return PV_OK;
}

size_t pv_tabular_count_needed(const pv_source *source, const pv_fields *fields, size_t *found) {
    size_t needed = *found = 0;
    for (const pv_field *field = fields->items; field < fields->items + fields->count; field++) {
        if (field->flags & (PV_FIELD_SKIP | PV_FIELD_IF_PRESENT)) continue;
        needed++;
        *found += pv_source_find(source, field->input.header) >= 0;
    }
    return needed;
}

pv_status pv_tabular_add_given_names(pv_source *source, size_t position, pv_error *err) {
    source->width = position;
    for (const char *at = source->options.columns;; at++) {
        pv_text name = {at, strcspn(at, ",")};
        PV_TRY(pv_header_add(&source->header, name, source->width++, 1, err));
        at += name.size;
        if (!*at) return PV_OK;
    }
}

pv_status pv_tabular_explain_header(pv_source *source, pv_error *err) {
    bool has_numbers = false;
    for (size_t i = 0; i < source->header.count; i++) {
        double value;
        has_numbers |=
            pv_number_read_plain(pv_text_of(source->header.columns[i].name), '.', &value);
    }
    source->missing_column_hint = NULL;
    if (!source->other_sheets && (source->options.bare || source->options.columns)) return PV_OK;
    if (source->other_sheets)
        source->missing_column_hint =
            pv_arena_printf(&source->arena, "that is the sheet `%s`, and %s names another: %s",
                            pv_show_text(pv_text_of(source->sheet)).text,
                            source->options.bare ? "FILE:SHEET" : "--sheet", source->other_sheets);
    else if (has_numbers)
        source->missing_column_hint = "if the file has no header, name its columns with --columns";
    else if (source->title_lines)
        source->missing_column_hint = pv_arena_printf(
            &source->arena, "line %zu was taken for the header; --header-line names another",
            source->lines_before_rows);
    else if (source->header.count == 1 && source->delimited && !source->delimiter)
        source->missing_column_hint = "if that is several columns, give --delimiter";
    return source->arena.failed ? pv_fail_memory(err) : PV_OK;
}

// A column with no name matters to whoever takes every column, or reads the one on its left, whose
// heading may have been merged across both. The first may be an index, as pandas and R save.
static pv_status find_unnamed(pv_source *source, const pv_fields *fields, pv_error *err) {
    const pv_header *header = &source->header;
    if (header->count == source->width || source->options.columns) return PV_OK;
    bool *used = PV_NEW(&source->arena, bool, header->count), takes_all = false;
    for (size_t i = 0; used && i < fields->count; i++) {
        takes_all |= fields->items[i].flags & PV_FIELD_INFER && !source->options.lookup;
        if (!(fields->items[i].flags & PV_FIELD_SKIP))
            pv_source_mark_columns(source, &fields->items[i].input, used);
    }
    for (size_t i = 0, position = 1; used && i < header->count;
         position = header->columns[i++].position + 1) {
        for (; (takes_all || (i && used[i - 1])) && position < header->columns[i].position;
             position++) {
            size_t *added = PV_PUSH(&source->arena, source->unnamed, source->unnamed_count);
            if (added) *added = position;
        }
    }
    return source->arena.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_tabular_prepare(pv_source *source, const pv_fields *fields, pv_error *err) {
    // A row of empty cells is a spreadsheet's padding, unless it could be a real row.
    source->keeps_empty_rows = !source->options.lookup && !source->drops_empty_rows;
    for (size_t i = 0; i < fields->count; i++) {
        const pv_field *field = &fields->items[i];
        bool may_be_empty =
            field->input.flags & PV_INPUT_OPTIONAL || field->input.type == PV_INPUT_LIST;
        bool absent =
            field->flags & PV_FIELD_IF_PRESENT && pv_source_find(source, field->input.header) < 0;
        if (!may_be_empty && !absent && !(field->flags & PV_FIELD_SKIP))
            source->keeps_empty_rows = false;
    }
    if (source->options.format1) return PV_OK;
    size_t first = source->options.first_data_line;
    if (first && !source->options.columns && first <= source->lines_before_rows)
        return pv_fail(err, PV_ERROR_USAGE,
                       "line %zu is the header, so --first-data-line must be past it; "
                       "--header-line names another",
                       source->lines_before_rows);
    return find_unnamed(source, fields, err);
}

// A cell of a piece that has been split, trimmed.
static pv_text cell_at(const pv_piece *piece, size_t row, size_t position) {
    const pv_cells *cells = &piece->cells;
    size_t at = row * cells->stride + position;
    return pv_unicode_trim(
        (pv_text){cells->text + cells->before[at] + 1, cells->after[at] - cells->before[at] - 1});
}

static bool is_value(pv_text cell) {
    double value;
    return pv_number_read(cell, PV_MARK_UNKNOWN, &value) != PV_FLAW_UNREADABLE ||
           pv_date_read(cell, (pv_notation){0}, &value, NULL) != PV_FLAW_UNREADABLE;
}

// Whether no cell of a row is like those from row `body` on, and several could not be among them:
// words above numbers, a long question above a few answers that repeat, or the column's own name.
static bool is_heading(const pv_source *source, const pv_piece *sample, size_t row, size_t body) {
    enum { ENOUGH_ANSWERS = 8 };
    size_t odd = 0;
    for (size_t column = 0; column < source->header.count; column++) {
        const pv_heading *heading = &source->header.columns[column];
        pv_text cell = cell_at(sample, row, heading->position), first = {0};
        if (pv_is_missing_marker(cell)) continue;
        if (is_value(cell)) return false;
        size_t known = 0, values = 0, repeats = 0, longest = 0, letters = 0;
        for (size_t at = body; at < sample->rows && at < PV_MOST_SURVEYED; at++) {
            pv_text below = cell_at(sample, at, heading->position);
            if (pv_is_missing_marker(below)) continue;
            if (pv_text_equal(below, cell)) return false;
            repeats += pv_text_equal(below, first);
            if (!known++) first = below;
            values += is_value(below);
            if (below.size > longest) longest = below.size;
        }
        for (size_t at = 0; at < cell.size; at++) letters += (unsigned char)cell.data[at] >= 'A';
        bool named =
            strlen(heading->name) == cell.size && !strncasecmp(heading->name, cell.data, cell.size);
        bool unlike = named || (letters && known > 1 && values == known) ||
                      (known >= ENOUGH_ANSWERS && repeats && cell.size > 2 * longest);
        odd += unlike ? 1 + (!column && *cell.data == '#') : 0;
    }
    return odd >= 2;
}

static pv_status check_sample(pv_source *source, pv_piece *sample, pv_error *err) {
    enum { SAMPLE_SIZE = 1 << 16, MOST_EXTRA = 5 };
    PV_TRY(source->format->peek(source, SAMPLE_SIZE, sample, err));
    PV_TRY(pv_source_split(source, sample, err));
    size_t extra = sample->fault.status != PV_OK || sample->rows < 3 ? 0 : sample->rows - 2;
    for (extra = extra < MOST_EXTRA ? extra : MOST_EXTRA; extra; extra--) {
        size_t row = 0;
        while (row < extra && is_heading(source, sample, row, extra)) row++;
        if (row == extra) break;
    }
    if (!extra) return PV_OK;
    size_t first = source->lines_before_rows + pv_piece_lines_before(sample, 0) + 1;
    size_t next = source->lines_before_rows + pv_piece_lines_before(sample, extra) + 1;
    char lines[64];
    snprintf(lines, sizeof lines, first + 1 == next ? "line %zu looks" : "lines %zu to %zu look",
             first, next - 1);
    if (source->options.bare)
        return pv_fail(err, PV_ERROR_DATA,
                       "%s like more of the header, not like data; leave the table one header row",
                       lines);
    return pv_fail(err, PV_ERROR_DATA,
                   "%s like more of the header, not like data; give --first-data-line %zu%s, or "
                   "--first-data-line %zu if the data does begin there",
                   lines, next,
                   *pv_cell_at(&sample->cells, 0).data == '#'
                       ? " (and --comment '#' if the header is not the line that starts so)"
                       : "",
                   first);
}

pv_status pv_tabular_check_first_rows(pv_source *source, pv_error *err) {
    pv_piece sample = {0};
    pv_status status = source->options.format1 ? PV_OK : check_sample(source, &sample, err);
    pv_piece_free(&sample);
    return status;
}

void pv_tabular_check_piece(const pv_source *source, pv_piece *piece) {
    for (size_t i = 0; i < source->unnamed_count; i++) {
        size_t row = 0;
        while (row < piece->rows && !cell_at(piece, row, source->unnamed[i]).size) row++;
        if (row == piece->rows) continue;
        pv_problem *problem = pv_piece_halt(piece, row, PV_ERROR_DATA);
        if (problem) problem->column = source->unnamed[i] + 1;
        pv_problem_say(problem, ": column %zu holds `%s`, but has no name; name it in the header",
                       source->unnamed[i] + 1,
                       pv_show_text(cell_at(piece, row, source->unnamed[i])).text);
        pv_problem_say(pv_offer(source, problem),
                       ", or name every column with --columns and give --header-line");
    }
    // Notes under a table fill only its first column, and a row of the wrong width reads as empty.
    size_t first = source->sheet && source->header.count ? source->header.columns->position : 0;
    for (size_t row = piece->rows; piece->last && source->width > first + 1 && row;
         piece->notes_from = --row) {
        size_t position = first + 1;
        while (position < source->width && !cell_at(piece, row - 1, position).size) position++;
        if (position < source->width) break;
    }
}

pv_status pv_tabular_view(const pv_source *source, pv_piece *piece, size_t column,
                          pv_cell_view *out, pv_error *err) {
    (void)err;
    size_t position = piece->rows ? source->header.columns[column].position : 0;
    *out = (pv_cell_view){.cells = piece->cells};
    out->cells.before += position;
    out->cells.after += position;
    if (out->cells.kinds) out->cells.kinds += position;
    return PV_OK;
}
