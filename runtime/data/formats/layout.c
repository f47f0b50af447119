// The delimiter is the one that cuts the most records into the same number of cells. The header is
// the first record that spans the table; those above it are a title.
#include "runtime/data/formats/csv.h"

#include "runtime/base/unicode.h"

enum { MOST_SURVEYED = 200 };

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
                             size_t named, survey *self, pv_error *err) {
    pv_record_walk walk;
    PV_TRY(pv_record_walk_start(kernels, dialect, sample, &walk, err));
    self->count = self->agreeing = 0;
    self->misquoted = walk.unclosed;
    pv_record record;
    for (size_t number = 0; self->count < MOST_SURVEYED && pv_record_walk_next(&walk, &record);
         number++) {
        outline found = outline_of(&record, number, &sample->scratch);
        if (found.reach) self->records[self->count++] = found;
        self->misquoted |= found.misquoted;
    }
    if (sample->scratch.failed) return pv_fail_memory(err);
    self->layout = (pv_csv_layout){dialect, 0, usual_width(self)};
    if (!self->count) return PV_OK;
    size_t header = named ? find_first_row(self, named) : find_header(self);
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
                               size_t named, survey *out, pv_error *err) {
    PV_TRY(take_survey(kernels, sample, (pv_dialect){delimiter, false}, named, out, err));
    if (delimiter != '\t' || !out->misquoted) return PV_OK;
    return take_survey(kernels, sample, (pv_dialect){delimiter, true}, named, out, err);
}

pv_status pv_layout_detect(const pv_reader_kernels *kernels, pv_piece *sample, char delimiter,
                           size_t named, pv_csv_layout *out, pv_error *err) {
    static const struct {
        char byte;
        const char *name;
    } choices[] = {{',', "comma"}, {';', "semicolon"}, {'\t', "tab"}, {'|', "pipe"}};
    survey trial;
    PV_TRY(try_delimiter(kernels, sample, delimiter ? delimiter : ',', named, &trial, err));
    *out = trial.layout;
    pv_text text = pv_run_text(&sample->run);
    size_t best = 0, rival = 0, most = trial.agreeing;
    for (size_t i = 1; !delimiter && i < PV_COUNT(choices); i++) {
        if (!memchr(text.data, choices[i].byte, text.size)) continue;
        PV_TRY(try_delimiter(kernels, sample, choices[i].byte, named, &trial, err));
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
