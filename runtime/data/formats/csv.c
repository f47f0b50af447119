// Opens a delimited file: a sep= line, a title, and the header or the names given for it.
#include "runtime/data/formats/csv.h"

#include <strings.h>

#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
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

static pv_status read_name(const pv_csv *csv, const pv_record *record, size_t index,
                           pv_buffer *scratch, pv_text *out, pv_error *err) {
    *out = pv_record_cell(record, index);
    if (out->size > PV_MOST_CELL_BYTES)
        return pv_fail(err, PV_ERROR_LIMIT, "the header has a cell longer than the limit of %d MB",
                       PV_MOST_CELL_BYTES / PV_MEGABYTE);
    pv_buffer_clear(scratch);
    if (pv_cell_unquote(*out, scratch))
        *out = pv_buffer_view(scratch);
    else if (!csv->dialect.unquoted)
        return pv_fail(err, PV_ERROR_DATA, "the header has a quotation mark out of place in `%s`",
                       pv_show_text(*out).text);
    return scratch->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status add_names(pv_source *source, pv_csv *csv, const pv_record *record, size_t first,
                           pv_buffer *scratch, pv_error *err) {
    if (record->width > PV_MOST_COLUMNS)
        return pv_fail(err, PV_ERROR_LIMIT, "the header has more columns than the limit of %s",
                       pv_show_count(PV_MOST_COLUMNS).text);
    size_t reach = pv_record_reach(record);
    source->width = first + reach;
    csv->most_width = first + record->width;
    for (size_t i = 0; i < reach; i++) {
        pv_text name;
        PV_TRY(read_name(csv, record, i, scratch, &name, err));
        PV_TRY(pv_header_add(&source->header, name, first + i, 1, err));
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

// R writes a name before each row, and nothing above them. They are in quotation marks, or else
// count from 1; with commas that could as well be a decimal.
static bool has_row_names(const pv_csv *csv, const pv_record *header, pv_record_walk rows) {
    size_t count = 0;
    bool reached = false, quoted = *pv_record_cell(header, 0).data == '"';
    for (pv_record row; pv_record_walk_next(&rows, &row);) {
        if (!pv_record_reach(&row)) continue;
        pv_text name = pv_record_cell(&row, 0);
        double number;
        bool counts = csv->dialect.delimiter != ',' && pv_number_read_plain(name, 0, &number) &&
                      number == (double)(count + 1);
        if (row.width != header->width + 1 || !(quoted ? *name.data == '"' : counts)) return false;
        reached |= pv_record_reach(&row) == row.width;
        count++;
    }
    return reached;
}

static pv_status read_header(pv_source *source, pv_csv *csv, pv_piece *sample, pv_error *err) {
    pv_record_walk walk;
    pv_record record;
    PV_TRY(pv_record_walk_start(source->kernels, csv->dialect, sample, &walk, err));
    source->row_size = pv_run_text(&sample->run).size / (walk.breaks + 1) + 1;
    source->title_lines = 0;
    for (size_t i = 0; i < csv->layout.header && pv_record_walk_next(&walk, &record); i++)
        source->title_lines += pv_record_reach(&record) > 0;
    const uint32_t *end = walk.next;
    bool found = pv_record_walk_next(&walk, &record) && pv_record_reach(&record);
    if (source->options.columns) {
        if (found &&
            (source->options.header_line || repeats_names(source, &record, &sample->scratch)))
            end = walk.next;
        csv->most_width = source->width;
    } else if (found) {
        PV_TRY(add_names(source, csv, &record,
                         !source->options.format1 && has_row_names(csv, &record, walk),
                         &sample->scratch, err));
        end = walk.next;
    } else {
        return pv_fail(err, PV_ERROR_DATA, "%s",
                       walk.unclosed ? "a quotation mark in the header is never closed"
                       : source->options.header_line
                           ? "the file ends before the line that --header-line names"
                           : "the file is empty: it has no header");
    }
    pv_text passed = text_before(sample, end);
    pv_records *records = &source->records;
    size_t left = records->ahead.size - records->start;
    records->start += passed.size < left ? passed.size : left;
    source->lines_before_rows += pv_count_lines(passed);
    return PV_OK;
}

// Wide rows must not leave the sample with too few to show the layout.
static pv_status take_sample(pv_source *source, pv_piece *sample, pv_error *err) {
    enum { ENOUGH_LINES = 8 };
    for (size_t size = SAMPLE_SIZE;; size *= 4) {
        PV_TRY(pv_text_file_peek_record(source, size, sample, err));
        if (sample->last || size >= 4 * (size_t)PV_MEGABYTE ||
            pv_count_lines(pv_run_text(&sample->run)) >= ENOUGH_LINES)
            return PV_OK;
    }
}

static pv_status adopt_layout(pv_source *source, pv_csv *csv, pv_piece *sample, pv_error *err) {
    csv->dialect = csv->layout.dialect;
    source->records.quoted = !csv->dialect.unquoted;
    source->usual_mark = csv->dialect.delimiter == ',' ? PV_MARK_LIKELY_POINT : PV_MARK_UNKNOWN;
    PV_TRY(read_header(source, csv, sample, err));
    csv->usual_width = csv->layout.width > source->width ? csv->layout.width : source->width;
    if (csv->usual_width > csv->most_width) csv->most_width = csv->usual_width;
    return pv_tabular_explain_header(source, err);
}

static pv_status open_with(pv_source *source, pv_csv *csv, pv_piece *sample, pv_error *err) {
    csv->given_delimiter = take_sep_line(source);
    if (source->delimiter) csv->given_delimiter = source->delimiter;
    csv->start = source->records.start;
    csv->lines = source->lines_before_rows;
    if (source->options.columns) PV_TRY(pv_tabular_add_given_names(source, 0, err));
    PV_TRY(take_sample(source, sample, err));
    pv_csv_hints hints = {csv->given_delimiter, source->width, source->records.filter.first};
    PV_TRY(pv_csv_layout_detect(source->kernels, sample, hints, &csv->layout, err));
    return adopt_layout(source, csv, sample, err);
}

static pv_status seek_with(pv_source *source, const pv_fields *fields, pv_header *names,
                           pv_piece *sample, pv_error *err) {
    pv_csv *csv = source->state;
    size_t found, needed = pv_tabular_count_needed(source, fields, &found);
    // A title that names the one thing wanted still has too few cells for the rows under it.
    if (found == needed && csv->usual_width == source->width) return PV_OK;
    PV_TRY(pv_tabular_wanted_names(fields, names, err));
    source->records.start = csv->start;
    source->records.quoted = false;
    source->lines_before_rows = csv->lines;
    PV_TRY(take_sample(source, sample, err));
    PV_TRY(pv_csv_layout_seek(source->kernels, sample, csv->given_delimiter, names, needed / 2 + 1,
                              &csv->layout, err));
    pv_header_clear(&source->header);
    return adopt_layout(source, csv, sample, err);
}

static pv_status seek_header(pv_source *source, const pv_fields *fields, pv_error *err) {
    pv_header names = {0};
    pv_piece sample = {0};
    pv_status status = seek_with(source, fields, &names, &sample, err);
    pv_piece_free(&sample);
    pv_header_free(&names);
    return status;
}

static pv_status prepare(pv_source *source, const pv_fields *fields, pv_error *err) {
    PV_TRY(pv_tabular_prepare(source, fields, err));
    size_t first = source->options.first_data_line, before = source->lines_before_rows;
    if (!first) return pv_tabular_check_first_rows(source, err);
    if (first <= before) return PV_OK;
    source->lines_before_rows = first - 1;
    return pv_records_skip(&source->records, first - 1 - before, err);
}

pv_status pv_csv_open(pv_source *source, pv_error *err) {
    static const pv_format format = {.prepare = prepare,
                                     .take = pv_text_file_take,
                                     .peek = pv_text_file_peek,
                                     .split = pv_csv_split,
                                     .view = pv_tabular_view,
                                     .seek_header = seek_header};
    pv_csv *csv = source->state = PV_NEW(&source->arena, pv_csv, 1);
    if (!csv) return pv_fail_memory(err);
    source->format = &format;
    source->delimited = true;
    pv_piece sample = {0};
    pv_status status = open_with(source, csv, &sample, err);
    pv_piece_free(&sample);
    return status;
}
