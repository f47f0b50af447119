// A column that the rules and the model read in different ways, as when each has its own list of
// values. The host gives it once, in the rules' terms, and a table made here turns that into the
// cell that a reader would make of the same text.
#include <stdlib.h>

#include "compiler/export/exporter.h"
#include "runtime/base/memory.h"
#include "runtime/base/missing.h"
#include "runtime/data/cells/values.h"
#include "runtime/rules/order.h"

// In place of a cell: the row is bad.
#define BAD_CELL INFINITY

static double missing_cell(const pv_field *field) {
    return field->input.flags & PV_INPUT_OPTIONAL ? NAN : BAD_CELL;
}

static double unlisted_cell(const pv_exporter *self, const pv_field *field) {
    if (!(field->flags & PV_FIELD_LEARNT)) return BAD_CELL;
    if (self->request->unseen_is_missing) return missing_cell(field);
    if (field->flags & PV_FIELD_CLOSED) return BAD_CELL;
    return field->input.type == PV_INPUT_BOOL ? 2 : (double)field->input.value_count;
}

static double number_cell(const pv_field *field, pv_text text) {
    const pv_input *input = &field->input;
    double number, low, high;
    if (pv_is_missing_text(input, text)) return missing_cell(field);
    if (pv_number_read(text, PV_MARK_LIKELY_POINT, &number) != PV_FLAW_NONE) return BAD_CELL;
    pv_input_limits(input, &low, &high);
    bool fits = number >= low && number <= high;
    return fits && (!pv_input_is_whole(input) || number == floor(number)) ? number : BAD_CELL;
}

static double coded_cell(const pv_exporter *self, const pv_field *field, const pv_values *values,
                         pv_text text, pv_buffer *scratch) {
    int32_t code = pv_values_find(values, text, scratch);
    if (code >= 0) return code;
    if (pv_is_missing_text(&field->input, text)) return missing_cell(field);
    code = field->input.type == PV_INPUT_BOOL
               ? pv_bool_read(text)
               : pv_values_find_respelt(values, text, PV_MARK_LIKELY_POINT);
    if (code < 0 && field->flags & PV_FIELD_LEARNT)
        code = pv_values_find_disguised(values, text, scratch);
    return code < 0 ? unlisted_cell(self, field) : code;
}

// The field's cell where the column is missing, and then for each text. NULL when memory runs out.
static double *read_texts(pv_exporter *self, const pv_field *field, const pv_text *texts,
                          size_t count) {
    double *cells = PV_NEW(&self->arena, double, count + 1);
    if (!cells) return NULL;
    pv_values values = {0};
    pv_buffer scratch = {0};
    pv_values_build(&values, &field->input, &scratch);
    cells[0] = missing_cell(field);
    for (size_t i = 0; i < count && !scratch.failed; i++)
        cells[i + 1] = pv_input_is_coded(&field->input)
                           ? coded_cell(self, field, &values, texts[i], &scratch)
                           : number_cell(field, texts[i]);
    self->arena.failed |= scratch.failed;
    pv_values_free(&values);
    pv_buffer_free(&scratch);
    return self->arena.failed ? NULL : cells;
}

// For each of a category's values, the number or bool that it spells and then its position, in
// rising order. NULL unless each spells one of its own.
static double *key_values(pv_exporter *self, const pv_input *category, bool as_bools) {
    double *pairs = PV_NEW(&self->arena, double, 2 * category->value_count + 1);
    if (!pairs || category->flags & PV_INPUT_EXACT) return NULL;
    for (size_t i = 0; i < category->value_count; i++) {
        double *pair = pairs + 2 * i;
        pair[0] = pv_bool_read(category->values[i]);
        pair[1] = (double)i;
        if (as_bools
                ? pair[0] < 0 || category->value_count != 2
                : pv_number_read(category->values[i], PV_MARK_LIKELY_POINT, pair) != PV_FLAW_NONE)
            return NULL;
    }
    qsort(pairs, category->value_count, 2 * sizeof *pairs, pv_compare_doubles);
    for (size_t i = 1; i < category->value_count; i++)
        if (pairs[2 * i] == pairs[2 * i - 2]) return NULL;
    return pairs;
}

static bool is_dated(const pv_input *input) {
    return input->type == PV_INPUT_DATE || input->type == PV_INPUT_DATETIME;
}

bool pv_export_can_convert(pv_exporter *self, const pv_field *from, const pv_input *to) {
    const pv_input *given = &from->input;
    if (given->width != to->width) return false;
    if (is_dated(given) || is_dated(to)) return given->type == to->type;
    if (given->type == PV_INPUT_CATEGORY) // An open one has lost the texts of its new values.
        return from->flags & PV_FIELD_LEARNT
                   ? to->type == PV_INPUT_CATEGORY && pv_inputs_share_values(given, to)
                   : !pv_input_is_vector(to);
    if (to->type != PV_INPUT_CATEGORY) return pv_input_is_coded(given) == pv_input_is_coded(to);
    return !pv_input_is_vector(given) && !pv_input_alias_count(to) &&
           key_values(self, to, given->type == PV_INPUT_BOOL);
}

// Adds to `apart` each spelling that the twin reads otherwise than the value which it stands for.
static void find_told_apart(pv_exporter *self, const pv_field *first, const pv_field *twin,
                            const pv_text *texts, size_t count, pv_names *apart) {
    const double *codes = read_texts(self, first, texts, count);
    const double *spelt = read_texts(self, twin, texts, count);
    const double *plain = read_texts(self, twin, first->input.values, first->input.value_count);
    for (size_t i = 0; i < count && !self->arena.failed; i++) {
        if (!isfinite(codes[i + 1])) continue;
        double one = spelt[i + 1], other = plain[(size_t)codes[i + 1] + 1];
        if (one != other && !(isnan(one) && isnan(other)))
            self->arena.failed |= pv_names_add(apart, texts[i].data, texts[i].size) < 0;
    }
}

void pv_export_widen(pv_exporter *self, pv_row_member *member) {
    const pv_input *input = &member->field->input;
    if (input->type != PV_INPUT_CATEGORY || member->field->flags & PV_FIELD_LEARNT) return;
    pv_names apart = {0};
    for (const pv_row_member *twin = member + 1; twin < self->members + self->member_count;
         twin++) {
        if (twin->first != member) continue;
        const pv_input *own = &twin->field->input;
        size_t count;
        const pv_text *spellings = pv_export_spellings(self, input, &count);
        find_told_apart(self, member->field, twin->field, spellings, count, &apart);
        find_told_apart(self, member->field, twin->field, own->values, own->value_count, &apart);
        member->given.flags |= own->flags & PV_INPUT_EXACT;
    }
    size_t count = input->value_count, all = pv_input_text_count(input) + apart.count;
    pv_text *texts = PV_NEW(&self->arena, pv_text, all);
    for (size_t i = 0; texts && i < all; i++)
        texts[i] = i < count                 ? input->values[i]
                   : i < count + apart.count ? pv_arena_text(&self->arena, apart.items[i - count])
                                             : input->values[i - apart.count];
    member->given.values = texts;
    member->given.value_count += apart.count;
    pv_names_free(&apart);
}

static void refuse_bad_cell(pv_exporter *self, size_t cell) {
    pv_export_line(self, "if (isinf(x[%zu])) return %sBAD_ROW;", cell, self->capitals);
}

// `predict` would name such a value when it met it, which an exported file cannot.
static void warn_of_new_values(const pv_exporter *self, const pv_row_member *member,
                               const double *cells) {
    const pv_input *given = &member->first->given, *own = &member->field->input;
    size_t count = 0, first = 0;
    for (size_t i = 0; own->type == PV_INPUT_CATEGORY && i < given->value_count; i++)
        if (cells[i] >= (double)own->value_count && !count++) first = i;
    if (!count) return;
    pv_job_remark(
        self->request->job, PV_LEVEL_WARNING, "the model never saw %s of `%s`, such as `%s`; %s",
        pv_show_counted(count, "declared value").text, pv_show_text(pv_text_of(given->header)).text,
        pv_show_text(given->values[first]).text,
        isinf(cells[first]) ? "a row with one is bad, as in `predict`"
                            : "a row with one is scored as in `predict`, but an exported file "
                              "cannot refuse data in which they are common");
}

void pv_export_convert_code(pv_exporter *self, const pv_row_member *member) {
    const pv_input *given = &member->first->given;
    const double *cells = read_texts(self, member->field, given->values, given->value_count);
    if (!cells) return;
    warn_of_new_values(self, member, cells + 1);
    pv_export_line(self, "x[%zu] = %s[row->%s + 1];", member->cell,
                   pv_export_array(self, "readings", PV_C_DOUBLE, cells, given->value_count + 1),
                   member->name);
    refuse_bad_cell(self, member->cell);
}

void pv_export_convert_number(pv_exporter *self, const pv_row_member *member) {
    const pv_field *field = member->field;
    const pv_input *input = &field->input;
    bool is_bool = member->first->given.type == PV_INPUT_BOOL;
    size_t count = input->value_count, cell = member->cell;
    const double *pairs = key_values(self, input, is_bool);
    double *column = PV_NEW(&self->arena, double, count + 1);
    if (!pairs || !column) return;
    const char *arrays[2];
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++) column[i] = pairs[2 * i + side];
        arrays[side] = pv_export_array(self, side ? "codes" : "keys", PV_C_DOUBLE, column, count);
    }
    pv_export_line(self, "x[%zu] = pv_row_with(%s, %s, %zu, row->%s);", cell, arrays[0], arrays[1],
                   count, member->name);
    for (size_t i = 0; i < pv_input_mark_count(input) + is_bool; i++) {
        double mark = i < pv_input_mark_count(input)
                          ? pv_mark_value(input, pv_input_marks(input)[i])
                          : PV_CODE_MISSING;
        if (!isnan(mark))
            pv_export_line(self, "if (x[%zu] < 0 && row->%s == %s) x[%zu] = NAN;", cell,
                           member->name, pv_export_number(self, mark), cell);
    }
    pv_export_line(self, "x[%zu] = isnan(x[%zu]) ? %s : x[%zu] < 0 ? %s : x[%zu];", cell, cell,
                   pv_export_number(self, missing_cell(field)), cell,
                   pv_export_number(self, unlisted_cell(self, field)), cell);
    refuse_bad_cell(self, cell);
}
