// The delimiter is the one that cuts the most records into the same number of cells. The header is
// the first record that names what is wanted, or failing that the first that spans the table.
#include "runtime/data/formats/csv.h"

#include <strings.h>

#include "runtime/base/text.h"

enum { MOST_SURVEYED = 200, MOST_SOUGHT = 1000 };

static const struct {
    char byte;
    const char *name;
} choices[] = {{',', "comma"}, {';', "semicolon"}, {'\t', "tab"}, {'|', "pipe"}};

// A record that is not blank.
typedef struct outline {
    size_t number, width, reach, filled;
    bool has_numbers, is_comment, misquoted;
} outline;

typedef struct survey {
    pv_csv_layout layout;
    outline records[MOST_SURVEYED];
    size_t count;
    size_t agreeing; // records from the header on that have the usual width
    bool misquoted;
} survey;

static outline outline_of(const pv_record *record, size_t number, pv_buffer *scratch) {
    outline result = {.number = number, .width = record->width, .reach = pv_record_reach(record)};
    result.is_comment = record->text[record->places[0] + 1] == '#';
    for (size_t i = 0; i < result.reach; i++) {
        pv_text cell = pv_record_cell(record, i);
        result.filled += !pv_cell_is_blank(cell);
        pv_buffer_clear(scratch);
        result.misquoted |= !pv_cell_unquote(cell, scratch);
        cell = pv_unicode_trim((pv_text){pv_buffer_string(scratch), scratch->size});
        double value;
        result.has_numbers = result.has_numbers || pv_number_read_plain(cell, '.', &value) ||
                             pv_number_read_plain(cell, ',', &value);
    }
    return result;
}

// Of widths that are as common as each other, the greater wins.
static size_t usual_width(const survey *self) {
    size_t best = 1, best_count = 0;
    for (size_t i = 0; i < self->count; i++) {
        size_t width = self->records[i].width, count = 0;
        if (i && width == best) continue;
        for (size_t j = 0; j < self->count; j++) count += self->records[j].width == width;
        if (count < best_count || (count == best_count && width < best)) continue;
        best = width;
        best_count = count;
    }
    return best;
}

// How far the table reaches: the second furthest, so that one stray note does not count.
static size_t table_reach(const survey *self) {
    size_t furthest = 0, second = 0;
    for (size_t i = 0; i < self->count; i++) {
        size_t reach = self->records[i].reach;
        if (self->records[i].width != self->layout.width) continue;
        if (reach > second) second = reach > furthest ? furthest : reach;
        if (reach > furthest) furthest = reach;
    }
    return second ? second : furthest;
}

static bool may_be_title(const survey *self, size_t index, size_t reach) {
    const outline *record = &self->records[index];
    if (index + 1 == self->count) return false;
    if (record->reach < reach) return true;
    bool stands_apart = record->is_comment || record[1].number > record->number + 1;
    return record->reach > self->layout.width && stands_apart && record[1].width != record->width;
}

static size_t find_header(const survey *self) {
    size_t reach = table_reach(self), header = 0;
    while (may_be_title(self, header, reach)) header++;
    if (!self->records[header].has_numbers) return header;
    // That looks like a row, so the header is above it, and short of a name or two.
    for (size_t above = header; above--;) {
        if (self->records[above].filled > 1 && !self->records[above].is_comment) return above;
    }
    return header;
}

static size_t find_first_row(const survey *self, size_t named) {
    size_t first = 0;
    while (named > 1 && first + 1 < self->count && self->records[first].width == 1) first++;
    return first;
}

static pv_status take_survey(const pv_reader_kernels *kernels, pv_piece *sample, pv_dialect dialect,
                             pv_csv_hints hints, size_t from, survey *self, pv_error *err) {
    pv_record_walk walk;
    PV_TRY(pv_record_walk_start(kernels, dialect, sample, &walk, err));
    self->count = self->agreeing = 0;
    self->misquoted = walk.unclosed;
    pv_record record;
    for (size_t number = 0; self->count < MOST_SURVEYED && pv_record_walk_next(&walk, &record);
         number++) {
        if (number < from) continue;
        outline found = outline_of(&record, number, &sample->scratch);
        if (found.reach) self->records[self->count++] = found;
        self->misquoted |= found.misquoted;
    }
    if (sample->scratch.failed) return pv_fail_memory(err);
    self->layout = (pv_csv_layout){dialect, 0, usual_width(self)};
    if (!self->count) return PV_OK;
    size_t named = hints.named;
    size_t header = hints.untitled ? 0 : named ? find_first_row(self, named) : find_header(self);
    self->layout.header = self->records[header].number;
    size_t wanted = named ? named : self->records[header].reach;
    if (wanted < 2 && self->records[header].width < 2) return PV_OK;
    for (size_t i = header; i < self->count; i++) {
        const outline *row = &self->records[i];
        bool fits = row->width >= wanted && row->reach <= wanted;
        self->agreeing += fits && (dialect.unquoted || !row->misquoted);
    }
    return PV_OK;
}

static pv_status try_delimiter(const pv_reader_kernels *kernels, pv_piece *sample, char delimiter,
                               pv_csv_hints hints, survey *out, pv_error *err) {
    PV_TRY(take_survey(kernels, sample, (pv_dialect){delimiter, false}, hints, 0, out, err));
    if (delimiter != '\t' || !out->misquoted) return PV_OK;
    return take_survey(kernels, sample, (pv_dialect){delimiter, true}, hints, 0, out, err);
}

pv_status pv_layout_detect(const pv_reader_kernels *kernels, pv_piece *sample, pv_csv_hints hints,
                           pv_csv_layout *out, pv_error *err) {
    char delimiter = hints.delimiter;
    survey trial;
    PV_TRY(try_delimiter(kernels, sample, delimiter ? delimiter : ',', hints, &trial, err));
    *out = trial.layout;
    pv_text text = pv_run_text(&sample->run);
    size_t best = 0, rival = 0, most = trial.agreeing;
    for (size_t i = 1; !delimiter && i < PV_COUNT(choices); i++) {
        if (!memchr(text.data, choices[i].byte, text.size)) continue;
        PV_TRY(try_delimiter(kernels, sample, choices[i].byte, hints, &trial, err));
        if (!trial.agreeing || trial.agreeing < most) continue;
        bool level = trial.agreeing == most;
        if (level && trial.layout.header > out->header) continue;
        // Nobody puts a tab in a column's name.
        rival = level && trial.layout.header == out->header && choices[i].byte != '\t' ? i : 0;
        if (rival) continue;
        *out = trial.layout;
        best = i;
        most = trial.agreeing;
    }
    if (!rival) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA,
                   "the delimiter could be a %s or a %s; say which with --delimiter %s or "
                   "--delimiter %s",
                   choices[best].name, choices[rival].name, choices[best].name,
                   choices[rival].name);
}

// Twice the names that the record has, and one more if the row below fits under it.
static size_t rank_header(const pv_record *record, pv_record_walk below, const pv_header *names,
                          pv_piece *sample) {
    size_t reach = pv_record_reach(record), found = 0;
    for (size_t i = 0; i < reach; i++) {
        pv_buffer *cell = &sample->scratch;
        pv_buffer_clear(cell);
        found += pv_cell_unquote(pv_record_cell(record, i), cell) &&
                 pv_header_find(names, (pv_text){pv_buffer_string(cell), cell->size},
                                &sample->rendered.text) >= 0;
    }
    size_t next = 0;
    for (pv_record row; found && !next && pv_record_walk_next(&below, &row);)
        next = pv_record_reach(&row);
    return 2 * found + (found && next <= reach);
}

pv_status pv_layout_seek(const pv_reader_kernels *kernels, pv_piece *sample, char delimiter,
                         const pv_header *names, size_t least, pv_csv_layout *layout,
                         pv_error *err) {
    pv_csv_layout best = *layout;
    size_t best_rank = 2 * least - 1;
    survey trial;
    pv_text text = pv_run_text(&sample->run);
    for (size_t i = 0; i < (delimiter ? 1 : PV_COUNT(choices)); i++) {
        char byte = (char)(delimiter ? delimiter : choices[i].byte);
        if (i && !memchr(text.data, byte, text.size)) continue;
        PV_TRY(try_delimiter(kernels, sample, byte, (pv_csv_hints){0}, &trial, err));
        pv_record_walk walk;
        pv_record record;
        PV_TRY(pv_record_walk_start(kernels, trial.layout.dialect, sample, &walk, err));
        for (size_t number = 0; number < MOST_SOUGHT && pv_record_walk_next(&walk, &record);
             number++) {
            size_t rank = rank_header(&record, walk, names, sample);
            bool incumbent = byte == layout->dialect.delimiter && number == layout->header;
            if (rank + (incumbent && rank >= 2 * least) <= best_rank) continue;
            best = (pv_csv_layout){trial.layout.dialect, number, 0};
            best_rank = rank;
        }
    }
    if (sample->scratch.failed || sample->rendered.text.failed) return pv_fail_memory(err);
    if (best.header == layout->header && best.dialect.delimiter == layout->dialect.delimiter)
        return PV_OK;
    PV_TRY(take_survey(kernels, sample, best.dialect, (pv_csv_hints){.untitled = true}, best.header,
                       &trial, err));
    *layout = trial.layout;
    return PV_OK;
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
        pv_text cell = pv_piece_cell(sample, row, heading->position), first = {0};
        if (pv_is_missing_marker(cell)) continue;
        if (is_value(cell)) return false;
        size_t known = 0, values = 0, repeats = 0, longest = 0, letters = 0;
        for (size_t at = body; at < sample->rows && at < MOST_SURVEYED; at++) {
            pv_text below = pv_piece_cell(sample, at, heading->position);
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

pv_status pv_layout_check_first_rows(pv_source *source, pv_piece *sample, pv_error *err) {
    enum { MOST_EXTRA = 5 };
    PV_TRY(pv_csv_split(source, sample, err));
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
