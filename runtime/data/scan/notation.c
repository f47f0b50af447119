// Detects each column's decimal mark and date order from the first rows. A column's own cells
// decide; failing that, the other columns do if they agree. Every later cell is held to the result.
#include "runtime/base/unicode.h"
#include "runtime/data/limits.h"
#include "runtime/data/scan/scan.h"

enum { FIRST_SAMPLE = 1 << 16, LARGEST_SAMPLE = 4 * PV_MEGABYTE, ENOUGH_VOTES = 64 };

typedef struct evidence {
    const pv_input *input;               // of a field that reads it, for its marks
    bool as_numbers, as_dates, as_other; // how fields read the column
    bool declared;
    bool ruled;         // rules read it as numbers
    bool has_fractions; // among numbers that the source has already typed
    pv_votes marks, orders;
} evidence;

static void note_uses(const pv_read_plan *plan, evidence *columns) {
    for (size_t i = 0; i < plan->count; i++) {
        const pv_field_plan *field = &plan->fields[i];
        const pv_input *input = &field->wanted.input;
        bool infer = field->wanted.flags & PV_FIELD_INFER;
        bool numbers = infer || input->type == PV_INPUT_NUMBER || input->type == PV_INPUT_INTEGER ||
                       (pv_input_is_vector(input) && field->column_count == input->width);
        for (size_t j = 0; j < field->column_count; j++) {
            evidence *column = &columns[field->columns[j]];
            column->input = input;
            column->ruled |= numbers && field->wanted.flags & PV_FIELD_DECLARED;
            column->as_numbers |= numbers;
            column->as_dates |= infer || pv_input_is_timed(input);
            column->as_other |= !numbers;
            column->declared |= !infer;
        }
    }
}

static bool is_open(const pv_votes *votes, bool declared) {
    return votes->first + votes->second < ENOUGH_VOTES && (declared || !votes->invalid);
}

static void vote(const pv_cells *cells, evidence *column, bool on_marks) {
    column->marks = column->orders = (pv_votes){0};
    on_marks &= column->as_numbers || !column->as_other;
    for (size_t row = 0; row < cells->rows; row++) {
        bool marks = on_marks && is_open(&column->marks, column->declared);
        bool orders = column->as_dates && is_open(&column->orders, column->declared);
        if (!marks && !orders) return;
        pv_text cell = pv_cell_at(cells, row);
        pv_cell_kind kind = pv_cell_kind_at(cells, row);
        column->has_fractions |= kind == PV_CELL_NUMBER && memchr(cell.data, '.', cell.size);
        if (kind != PV_CELL_TEXT) continue;
        size_t digits = 0;
        while (digits < cell.size && pv_is_digit(cell.data[digits])) digits++;
        if (digits == cell.size || pv_is_missing_text(column->input, cell = pv_unicode_trim(cell)))
            continue;
        if (marks) pv_number_vote(cell, &column->marks);
        if (orders) pv_date_vote(cell, &column->orders);
    }
}

static void add_votes(pv_votes *total, const pv_votes *votes, bool declared) {
    if (votes->invalid && !declared) return;
    total->first += votes->first;
    total->second += votes->second;
}

// What most cells voted for, or `otherwise` if none did.
static pv_mark voted_mark(const pv_votes *votes, pv_mark otherwise) {
    if (!votes->first && !votes->second) return otherwise;
    return votes->first >= votes->second ? PV_MARK_POINT : PV_MARK_COMMA;
}

static pv_order voted_order(const pv_votes *votes, pv_order otherwise) {
    if (!votes->first && !votes->second) return otherwise;
    return votes->first >= votes->second ? PV_ORDER_DMY : PV_ORDER_MDY;
}

static bool is_split(const pv_votes *votes) {
    return votes->first && votes->second;
}

static pv_mark shared_mark(const pv_source *source, const pv_votes *file) {
    // Where a point is to be expected, commas elsewhere raise a doubt but do not settle it.
    if (source->usual_mark == PV_MARK_LIKELY_POINT && file->second)
        return file->first ? PV_MARK_LIKELY_POINT : PV_MARK_UNKNOWN;
    return is_split(file) ? PV_MARK_UNKNOWN : voted_mark(file, source->usual_mark);
}

// Only a column that rules also take for numbers settles the mark for one that they read: in any
// other, 14.30 may be a time and 1,2 a list. Those can still raise a doubt.
static pv_mark ruled_mark(const pv_source *source, const pv_votes *ruled, const pv_votes *file) {
    if (ruled->first || ruled->second) return shared_mark(source, ruled);
    return file->second && !file->first ? PV_MARK_UNKNOWN : source->usual_mark;
}

// Returns whether some cell is still in doubt.
static bool decide(pv_read_plan *plan, const evidence *columns) {
    const pv_source *source = plan->source;
    pv_votes marks = {0}, ruled = {0}, orders = {0};
    bool fractions = false;
    for (size_t i = 0; i < source->header.count; i++) {
        fractions |= columns[i].has_fractions;
        add_votes(&marks, &columns[i].marks, columns[i].declared);
        if (columns[i].ruled) add_votes(&ruled, &columns[i].marks, true);
        add_votes(&orders, &columns[i].orders, columns[i].declared);
    }
    pv_order order = is_split(&orders) ? PV_ORDER_UNKNOWN : voted_order(&orders, PV_ORDER_UNKNOWN);
    bool doubt = false;
    for (size_t i = 0; i < source->header.count; i++) {
        const evidence *column = &columns[i];
        pv_notation *notation = &plan->notations[i];
        *notation = source->notation;
        if (!notation->mark)
            notation->mark =
                voted_mark(&column->marks, column->ruled ? ruled_mark(source, &ruled, &marks)
                                                         : shared_mark(source, &marks));
        if (!notation->order) notation->order = voted_order(&column->orders, order);
        notation->lone_comma = !column->declared && column->marks.second && !column->marks.first &&
                               (marks.first || fractions) && !source->options.format1;
        // Skipping the cells that disagree must not leave the rest to be guessed.
        if (source->options.skip_bad_rows && is_split(&column->marks) && column->marks.either)
            notation->mark = source->notation.mark;
        if (source->options.skip_bad_rows && is_split(&column->orders) && column->orders.either)
            notation->order = source->notation.order;
        bool unsure = !notation->mark || notation->mark == PV_MARK_LIKELY_POINT;
        doubt |= column->as_numbers && column->marks.either && unsure;
        doubt |= column->orders.either && !notation->order;
    }
    return doubt;
}

static pv_status gather(pv_read_plan *plan, size_t size, pv_piece *sample, evidence *columns,
                        pv_error *err) {
    pv_source *source = plan->source;
    PV_TRY(source->format->peek(source, size, sample, err));
    PV_TRY(pv_source_split(source, sample, err));
    bool on_marks = !source->notation.mark;
    for (size_t i = 0; sample->rows && i < source->header.count; i++) {
        evidence *column = &columns[i];
        // Only in a delimited file do columns that nobody reads share the others' notation.
        if (!column->as_numbers && !column->as_dates &&
            (!source->delimited || !on_marks || column->as_other))
            continue;
        pv_cell_view view;
        PV_TRY(source->format->view(source, sample, i, &view, err));
        if (!view.numbers.values) vote(&view.cells, column, on_marks);
        for (size_t row = 0; view.numbers.values && row < sample->rows && row < ENOUGH_VOTES;
             row++) {
            double number;
            pv_column_widen(&view.numbers, (view.numbers.offset + row) * view.numbers.width, 1,
                            &number);
            column->has_fractions |= number > floor(number) && !pv_is_null(&view.numbers, row);
        }
    }
    return PV_OK;
}

pv_status pv_read_plan_detect_notation(pv_read_plan *plan, pv_error *err) {
    evidence *columns = PV_NEW(&plan->arena, evidence, plan->source->header.count);
    if (!columns) return pv_fail_memory(err);
    pv_input unread = pv_input_plain("", PV_INPUT_NUMBER);
    for (size_t i = 0; i < plan->source->header.count; i++) columns[i].input = &unread;
    note_uses(plan, columns);
    decide(plan, columns);
    if (!plan->source->format->peek) return PV_OK;
    pv_piece sample = {0};
    pv_status status = gather(plan, FIRST_SAMPLE, &sample, columns, err);
    if (status == PV_OK && (decide(plan, columns) || !sample.rows) && !sample.last) {
        status = gather(plan, LARGEST_SAMPLE, &sample, columns, err);
        decide(plan, columns);
    }
    pv_piece_free(&sample);
    return status;
}
