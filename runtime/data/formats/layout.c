// The delimiter is the one that cuts the most records into the same number of cells. The header is
// the first record that names what is wanted, or failing that the first that spans the table.
#include "runtime/data/formats/csv.h"

#include "runtime/base/text.h"

static const struct {
    char byte;
    const char *name;
} choices[] = {{',', "comma"}, {';', "semicolon"}, {'\t', "tab"}, {'|', "pipe"}};

typedef struct survey {
    pv_csv_layout layout;
    pv_outline records[PV_MOST_SURVEYED];
    size_t count;
    size_t agreeing; // records from the header on that have the usual width
    bool misquoted;
} survey;

static pv_outline outline_of(const pv_record *record, size_t number, pv_buffer *scratch) {
    pv_outline result = {
        .number = number, .width = record->width, .reach = pv_record_reach(record)};
    result.is_comment = record->text[record->places[0] + 1] == '#';
    for (size_t i = 0; i < result.reach; i++) {
        pv_text cell = pv_record_cell(record, i);
        result.filled += !pv_cell_is_blank(cell);
        pv_buffer_clear(scratch);
        result.misquoted |= !pv_cell_unquote(cell, scratch);
        cell = pv_unicode_trim(pv_buffer_view(scratch));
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
    for (size_t number = 0; self->count < PV_MOST_SURVEYED && pv_record_walk_next(&walk, &record);
         number++) {
        if (number < from) continue;
        pv_outline found = outline_of(&record, number, &sample->scratch);
        if (found.reach) self->records[self->count++] = found;
        self->misquoted |= found.misquoted;
    }
    if (sample->scratch.failed) return pv_fail_memory(err);
    self->layout = (pv_csv_layout){dialect, 0, usual_width(self)};
    if (!self->count) return PV_OK;
    size_t named = hints.named;
    size_t header = hints.untitled ? 0
                    : named
                        ? find_first_row(self, named)
                        : pv_tabular_find_header(self->records, self->count, self->layout.width);
    self->layout.header = self->records[header].number;
    size_t wanted = named ? named : self->records[header].reach;
    if (wanted < 2 && self->records[header].width < 2) return PV_OK;
    for (size_t i = header; i < self->count; i++) {
        const pv_outline *row = &self->records[i];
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

pv_status pv_csv_layout_detect(const pv_reader_kernels *kernels, pv_piece *sample,
                               pv_csv_hints hints, pv_csv_layout *out, pv_error *err) {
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
                          size_t round, pv_piece *sample) {
    size_t reach = pv_record_reach(record), found = 0;
    for (size_t i = 0; i < reach; i++) {
        pv_text cell = pv_record_cell(record, i);
        pv_buffer_clear(&sample->scratch);
        if (pv_cell_unquote(cell, &sample->scratch)) cell = pv_buffer_view(&sample->scratch);
        found += pv_header_count_once(names, cell, round, &sample->rendered.text);
    }
    size_t next = 0;
    for (pv_record row; found && !next && pv_record_walk_next(&below, &row);)
        next = pv_record_reach(&row);
    return 2 * found + (found && next <= reach);
}

pv_status pv_csv_layout_seek(const pv_reader_kernels *kernels, pv_piece *sample, char delimiter,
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
        for (size_t number = 0; number < PV_MOST_SOUGHT && pv_record_walk_next(&walk, &record);
             number++) {
            size_t rank =
                rank_header(&record, walk, names, i * PV_MOST_SOUGHT + number + 1, sample);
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
