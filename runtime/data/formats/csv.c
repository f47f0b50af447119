// Opens a delimited file: a sep= line, a title, and the header or the names given for it.
#include "runtime/data/formats/csv.h"

#include <strings.h>

#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/formats/csv.h"
#include "runtime/data/limits.h"

enum { SAMPLE_SIZE = 1 << 16 };

// Excel's way to name the delimiter: sep=; on the first line, perhaps in quotation marks.
static char take_sep_line(pv_source *source) {
    const char *start = source->records.ahead.data + source->records.start;
    bool quoted = *start == '"';
    const char *at = start + quoted;
    if (strncasecmp(at, "sep=", 4) != 0 || at[4] & 0x80 || strchr("\"\r\n", at[4])) return 0;
    char delimiter = at[4];
    at += 5;
    at += quoted && *at == '"';
    while (*at == delimiter) at++;
    if (!pv_is_line_break(*at)) return 0;
    at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    source->records.start += (size_t)(at - start);
    source->lines_before_rows = 1;
    return delimiter;
}

static pv_status add_given_names(pv_source *source, pv_csv *csv, pv_error *err) {
    for (const char *at = source->options.columns;; at++) {
        pv_text name = {at, strcspn(at, ",")};
        PV_TRY(pv_header_add(&source->header, name, csv->width++, 1, err));
        at += name.size;
        if (!*at) return PV_OK;
    }
}

static pv_status read_name(const pv_csv *csv, const pv_record *record, size_t index,
                           pv_buffer *scratch, pv_text *out, pv_error *err) {
    *out = pv_record_cell(record, index);
    if (out->size > PV_MOST_CELL_BYTES)
        return pv_fail(err, PV_ERROR_LIMIT, "the header has a cell longer than the limit of %d MB",
                       PV_MOST_CELL_BYTES / PV_MEGABYTE);
    pv_buffer_clear(scratch);
    if (pv_cell_unquote(*out, scratch))
        *out = (pv_text){pv_buffer_string(scratch), scratch->size};
    else if (!csv->dialect.unquoted)
        return pv_fail(err, PV_ERROR_DATA, "the header has a quotation mark out of place in `%s`",
                       pv_show_text(*out).text);
    return scratch->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status add_names(pv_source *source, pv_csv *csv, const pv_record *record,
                           pv_buffer *scratch, pv_error *err) {
    if (record->width > PV_MOST_COLUMNS)
        return pv_fail(err, PV_ERROR_LIMIT, "the header has more columns than the limit of %s",
                       pv_show_count(PV_MOST_COLUMNS).text);
    csv->width = pv_record_reach(record);
    csv->most_width = record->width;
    for (size_t i = 0; i < csv->width; i++) {
        pv_text name;
        PV_TRY(read_name(csv, record, i, scratch, &name, err));
        PV_TRY(pv_header_add(&source->header, name, i, 1, err));
    }
    return PV_OK;
}

// So that one --columns serves for files with and without their header.
static bool repeats_names(const pv_source *source, const pv_record *record, pv_buffer *scratch) {
    for (size_t i = 0; i < source->header.count; i++) {
        size_t position = source->header.columns[i].position;
        pv_text name;
        pv_error ignored;
        if (position >= record->width ||
            read_name(source->state, record, position, scratch, &name, &ignored) != PV_OK ||
            pv_header_find(&source->header, name, (pv_buffer *)&source->header.scratch) !=
                (ptrdiff_t)i)
            return false;
    }
    return true;
}

static pv_text text_before(const pv_piece *sample, const uint32_t *place) {
    return (pv_text){sample->run.data + PV_PADDING, *place + 1 - PV_PADDING};
}

static pv_status pass_title(pv_source *source, pv_csv *csv, const pv_csv_layout *layout,
                            pv_piece *sample, pv_record_walk *walk, pv_error *err) {
    pv_record record;
    for (size_t i = 0; i < layout->header && pv_record_walk_next(walk, &record); i++) {
        if (!pv_record_reach(&record) || source->title_lines++ || record.width > 1) continue;
        pv_buffer_clear(&sample->scratch);
        if (!pv_cell_unquote(pv_record_cell(&record, 0), &sample->scratch)) continue;
        csv->title = pv_arena_text(
            &source->arena, (pv_text){pv_buffer_string(&sample->scratch), sample->scratch.size});
        pv_text passed = text_before(sample, walk->next);
        csv->title_end = source->records.start + passed.size;
        csv->title_lines = source->lines_before_rows + pv_count_lines(passed);
    }
    return source->arena.failed || sample->scratch.failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status read_header(pv_source *source, pv_csv *csv, const pv_csv_layout *layout,
                             pv_piece *sample, pv_error *err) {
    pv_record_walk walk;
    pv_record record;
    PV_TRY(pv_record_walk_start(source->kernels, csv->dialect, sample, &walk, err));
    source->row_size = pv_run_text(&sample->run).size / (walk.breaks + 1) + 1;
    PV_TRY(pass_title(source, csv, layout, sample, &walk, err));
    const uint32_t *end = walk.next;
    bool found = pv_record_walk_next(&walk, &record) && pv_record_reach(&record);
    if (source->options.columns) {
        if (found && repeats_names(source, &record, &sample->scratch)) end = walk.next;
        csv->most_width = csv->width;
    } else if (found) {
        PV_TRY(add_names(source, csv, &record, &sample->scratch, err));
        end = walk.next;
    } else {
        return pv_fail(err, PV_ERROR_DATA, "%s",
                       walk.unclosed ? "a quotation mark in the header is never closed"
                                     : "the file is empty: it has no header");
    }
    pv_text passed = text_before(sample, end);
    pv_records *records = &source->records;
    size_t left = records->ahead.size - records->start;
    records->start += passed.size < left ? passed.size : left;
    source->lines_before_rows += pv_count_lines(passed);
    return PV_OK;
}

static pv_status explain_header(pv_source *source, pv_error *err) {
    bool has_numbers = false;
    for (size_t i = 0; i < source->header.count; i++) {
        double value;
        has_numbers |=
            pv_number_read_plain(pv_text_of(source->header.columns[i].name), '.', &value);
    }
    if (source->options.lookup || source->options.columns) return PV_OK;
    if (has_numbers)
        source->missing_column_hint = "if the file has no header, name its columns with --columns";
    else if (source->title_lines)
        source->missing_column_hint = pv_arena_printf(
            &source->arena, "line %zu was taken for the header", source->lines_before_rows);
    else if (source->header.count == 1 && !source->delimiter)
        source->missing_column_hint = "if that is several columns, give --delimiter";
    return source->arena.failed ? pv_fail_memory(err) : PV_OK;
}

// Wide rows must not leave the sample with too few to show the layout.
static pv_status take_sample(pv_source *source, pv_piece *sample, pv_error *err) {
    enum { ENOUGH_LINES = 8 };
    for (size_t size = SAMPLE_SIZE;; size *= 4) {
        PV_TRY(pv_text_peek_record(source, size, sample, err));
        if (sample->last || size >= 4 * (size_t)PV_MEGABYTE ||
            pv_count_lines(pv_run_text(&sample->run)) >= ENOUGH_LINES)
            return PV_OK;
    }
}

static pv_status open_with(pv_source *source, pv_csv *csv, pv_piece *sample, pv_error *err) {
    char delimiter = take_sep_line(source);
    if (source->delimiter) delimiter = source->delimiter;
    if (source->options.columns) PV_TRY(add_given_names(source, csv, err));
    PV_TRY(take_sample(source, sample, err));
    pv_csv_layout layout;
    PV_TRY(pv_layout_detect(source->kernels, sample, delimiter, csv->width, &layout, err));
    csv->dialect = layout.dialect;
    source->records.quoted = !csv->dialect.unquoted;
    source->usual_mark = csv->dialect.delimiter == ',' ? PV_MARK_LIKELY_POINT : PV_MARK_UNKNOWN;
    PV_TRY(read_header(source, csv, &layout, sample, err));
    csv->usual_width = layout.width > csv->width ? layout.width : csv->width;
    if (csv->usual_width > csv->most_width) csv->most_width = csv->usual_width;
    return explain_header(source, err);
}

// A lone column whose cells all hold a semicolon looks like a table under a title. Only a field
// that asks for the title by name tells them apart.
static pv_status reconsider_title(pv_source *source, pv_csv *csv, const pv_fields *fields,
                                  pv_error *err) {
    pv_header lone = {0};
    pv_status status = pv_header_add(&lone, csv->title, 0, 1, err);
    bool named = false, contradicted = false;
    for (size_t i = 0; status == PV_OK && i < fields->count; i++) {
        const char *header = fields->items[i].input.header;
        named |= pv_header_find(&lone, pv_text_of(header), &source->header.scratch) >= 0;
        contradicted |= pv_source_find(source, header) >= 0;
    }
    pv_header_free(&lone);
    if (status != PV_OK || !named || contradicted) return status;
    source->records.start = csv->title_end;
    source->lines_before_rows = csv->title_lines;
    source->title_lines = 0;
    source->usual_mark = PV_MARK_LIKELY_POINT;
    source->missing_column_hint = NULL;
    csv->dialect.delimiter = source->delimiter ? source->delimiter : ',';
    csv->width = csv->most_width = csv->usual_width = 1;
    pv_header_clear(&source->header);
    return pv_header_add(&source->header, csv->title, 0, 1, err);
}

static pv_status prepare(pv_source *source, const pv_fields *fields, pv_error *err) {
    pv_csv *csv = source->state;
    // A row of empty cells is a spreadsheet's padding, unless it could be a real row.
    csv->keeps_empty_rows = !source->options.lookup && !source->drops_empty_rows;
    for (size_t i = 0; i < fields->count; i++) {
        const pv_field *field = &fields->items[i];
        bool may_be_empty =
            field->input.flags & PV_INPUT_OPTIONAL || field->input.type == PV_INPUT_LIST;
        bool absent =
            field->flags & PV_FIELD_IF_PRESENT && pv_source_find(source, field->input.header) < 0;
        if (!may_be_empty && !absent && !(field->flags & PV_FIELD_SKIP))
            csv->keeps_empty_rows = false;
    }
    if (!csv->title.size || source->options.columns) return PV_OK;
    return reconsider_title(source, csv, fields, err);
}

static pv_status view(const pv_source *source, pv_piece *piece, size_t column, pv_cell_view *out,
                      pv_error *err) {
    (void)err;
    size_t position = piece->rows ? source->header.columns[column].position : 0;
    *out = (pv_cell_view){.cells = piece->cells};
    out->cells.before += position;
    out->cells.after += position;
    return PV_OK;
}

pv_status pv_csv_open(pv_source *source, pv_error *err) {
    static const pv_format format = {.prepare = prepare,
                                     .take = pv_text_take,
                                     .peek = pv_text_peek,
                                     .split = pv_csv_split,
                                     .view = view};
    pv_csv *csv = source->state = PV_NEW(&source->arena, pv_csv, 1);
    if (!csv) return pv_fail_memory(err);
    source->format = &format;
    source->delimited = true;
    pv_piece sample = {0};
    pv_status status = open_with(source, csv, &sample, err);
    pv_piece_free(&sample);
    return status;
}
