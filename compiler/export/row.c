// The row that a host fills in: its struct, and the checks on it.
#include "compiler/export/exporter.h"
#include "runtime/base/missing.h"
#include "runtime/learn/encoding/headers.h"
#include "runtime/rules/describe.h"

static pv_status refuse_text(const pv_feature_column *column, pv_error *err) {
    pv_shown name = pv_show_text(pv_text_of(column->input.name));
    if (column->derived)
        return pv_fail(err, PV_ERROR_USAGE,
                       "the model learns from the feature `%s`, which is text, and an exported "
                       "file reads no text; remove that `feature`, or make it a condition with "
                       "`==` or `matches`, and train again",
                       name.text);
    return pv_fail(err, PV_ERROR_USAGE,
                   "the model learns from `%s`, which is %s, and an exported file reads neither "
                   "text nor lists; declare it as `one of` or `hide` it, and train again",
                   name.text, column->input.type == PV_INPUT_LIST ? "a list" : "text");
}

// `K` and `k` are one column, unless the model or the rules tell them apart.
static bool is_same_column(pv_exporter *self, const char *given, const char *wanted) {
    if (strcmp(given, wanted) == 0) return true;
    if (!pv_header_matches(given, wanted, &self->arena)) return false;
    for (size_t i = 0; i < self->program->input_count; i++)
        if (strcmp(self->program->inputs[i].header, wanted) == 0) return false;
    return !pv_encoding_reads(self->encoding, given);
}

// The model and the rules have a field each for a column that they read in different ways.
static pv_status find_twin(pv_exporter *self, const pv_input *input, const pv_row_member **out) {
    *out = NULL;
    for (size_t i = 0; i < self->member_count && !*out; i++) {
        const pv_field *other = self->members[i].field;
        if (!is_same_column(self, other->input.header, input->header)) continue;
        bool converts = pv_export_can_convert(self, other, input);
        if (self->arena.failed) return pv_fail_memory(self->err);
        if (!converts)
            return pv_fail(
                self->err, PV_ERROR_USAGE,
                "the model reads `%s` as `%s`, which an exported file cannot work out from what "
                "the rules declare; declare it as it was in training, or train again",
                pv_show_text(pv_text_of(input->header)).text, pv_input_type_name(input->type));
        *out = &self->members[i];
    }
    return PV_OK;
}

static pv_status list_members(pv_exporter *self) {
    for (size_t i = 0; i < self->fields.count; i++) {
        const pv_field *field = &self->fields.items[i];
        self->field_cells[i] = SIZE_MAX;
        if (field->flags & PV_FIELD_SKIP || pv_input_is_text(&field->input)) continue;
        const pv_row_member *twin = NULL;
        if (i >= self->program->input_count) PV_TRY(find_twin(self, &field->input, &twin));
        const char *name = twin ? NULL
                                : pv_export_name(self, &self->member_names, "",
                                                 pv_text_of(field->input.name), false);
        pv_row_member *member = &self->members[self->member_count++];
        *member = (pv_row_member){field, twin ? twin->name : name, self->cell_count,
                                  twin ? twin : member, field->input};
        self->field_cells[i] = self->cell_count;
        self->cell_count += field->input.width;
    }
    for (size_t i = 0; i < self->member_count; i++) pv_export_widen(self, &self->members[i]);
    return self->arena.failed ? pv_fail_memory(self->err) : PV_OK;
}

pv_status pv_export_lay_out(pv_exporter *self) {
    const pv_encoding *encoding = self->encoding;
    pv_arena *arena = &self->arena;
    pv_fields_add_inputs(&self->fields, self->program->inputs, self->program->input_count,
                         PV_FIELD_SKIP);
    PV_TRY(pv_model_bind(self->request->model, &self->fields, &self->binding, self->err));
    self->members = PV_NEW(arena, pv_row_member, self->fields.count);
    self->field_cells = PV_NEW(arena, size_t, self->fields.count);
    self->column_cells = PV_NEW(arena, size_t, encoding->column_count);
    self->gap_cells = PV_NEW(arena, size_t, encoding->column_count);
    if (arena->failed) return pv_fail_memory(self->err);
    PV_TRY(list_members(self));
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        if (column->kind == PV_FEATURE_TOKENS) return refuse_text(column, self->err);
        self->column_cells[i] =
            column->derived ? self->cell_count++ : self->field_cells[self->binding->fields[i]];
        self->gap_cells[i] = column->has_gaps && column->input.width > 1 ? self->cell_count++
                                                                         : self->column_cells[i];
    }
    return PV_OK;
}

static const char *describe(pv_exporter *self, const pv_input *input) {
    static const char *const kinds[] = {[PV_INPUT_NUMBER] = "a number",
                                        [PV_INPUT_INTEGER] = "a whole number",
                                        [PV_INPUT_BOOL] = "0 or 1",
                                        [PV_INPUT_DATE] = "days since 1970-01-01",
                                        [PV_INPUT_CATEGORY] = "a category",
                                        [PV_INPUT_VECTOR] = "numbers",
                                        [PV_INPUT_IMAGE] = "pixels, line by line",
                                        [PV_INPUT_DATETIME] = "microseconds since 1970-01-01"};
    bool ranged = !pv_input_is_coded(input) && (isfinite(input->low) || isfinite(input->high));
    return pv_export_text(self, "%s%s%s", kinds[input->type],
                          ranged ? pv_export_text(self, ", from %s to %s",
                                                  pv_show_number(input->low).text,
                                                  pv_show_number(input->high).text)
                                 : "",
                          input->flags & PV_INPUT_OPTIONAL ? "; may be missing" : "");
}

void pv_export_declare_row(pv_exporter *self) {
    const pv_row_member *end = self->members + self->member_count;
    for (const pv_row_member *member = self->members; member < end; member++)
        if (!pv_is_twin(member) && member->field->input.type == PV_INPUT_CATEGORY)
            pv_export_category(self, member);
    pv_buffer_printf(self->header,
                     "// Set every member: one left out is 0. A missing number is NAN.\n"
                     "typedef struct %srow {\n%s",
                     self->prefix, self->member_count ? "" : "    char unused;\n");
    for (const pv_row_member *member = self->members; member < end; member++) {
        const pv_input *input = &member->field->input;
        if (pv_is_twin(member)) continue;
        pv_buffer_printf(self->header, "    %s %s%s; // %s\n",
                         input->type == PV_INPUT_CATEGORY ? "int32_t" : "double", member->name,
                         pv_input_is_vector(input) ? pv_export_text(self, "[%u]", input->width)
                                                   : "",
                         describe(self, input));
    }
    pv_buffer_printf(self->header, "} %srow;\n\n", self->prefix);
}

static void read_category(pv_exporter *self, const pv_row_member *member) {
    const pv_field *field = member->field;
    bool optional = field->input.flags & PV_INPUT_OPTIONAL, learnt = field->flags & PV_FIELD_LEARNT;
    bool as_missing = learnt && self->request->unseen_is_missing;
    bool open = as_missing || (learnt && !(field->flags & PV_FIELD_CLOSED));
    const char *name = member->name;
    size_t count = member->given.value_count;
    pv_export_line(self, "if (row->%s < %d || row->%s >= %zu) return %sBAD_ROW;", name,
                   open       ? PV_CODE_UNSEEN
                   : optional ? PV_CODE_MISSING
                              : 0,
                   name, count, self->capitals);
    if (count > field->input.value_count) {
        pv_export_convert_code(self, member);
        return;
    }
    pv_export_line(self, "x[%zu] = row->%s >= 0 ? (double)row->%s : %sNAN;", member->cell, name,
                   name,
                   open && !as_missing ? pv_export_text(self, "row->%s == %sUNSEEN ? %zu : ", name,
                                                        self->capitals, count)
                                       : "");
}

static void read_numbers(pv_exporter *self, const pv_row_member *member) {
    const pv_input *input = &member->field->input;
    bool is_vector = pv_input_is_vector(input), is_bool = input->type == PV_INPUT_BOOL;
    const char *cell = pv_export_text(self, "x[%zu%s]", member->cell, is_vector ? " + i" : "");
    if (is_vector) pv_export_line(self, "for (uint32_t i = 0; i < %u; i++) {", input->width);
    pv_export_line(self, "%s = row->%s%s;", cell, member->name, is_vector ? "[i]" : "");
    if (is_bool) pv_export_line(self, "if (%s == %sMISSING) %s = NAN;", cell, self->capitals, cell);
    for (size_t i = 0; i < pv_input_mark_count(input); i++) {
        double mark = pv_mark_value(input, pv_input_marks(input)[i]);
        if (!isnan(mark))
            pv_export_line(self, "if (%s == %s) %s = NAN;", cell, pv_export_number(self, mark),
                           cell);
    }
    double low = 0, high = 1;
    if (!is_bool) pv_input_limits(input, &low, &high);
    pv_export_line(
        self, "if (!pv_fits(%s, %s, %s, %s)%s) return %sBAD_ROW;", cell, pv_c_number(low).text,
        pv_c_number(high).text, input->flags & PV_INPUT_OPTIONAL ? "true" : "false",
        is_bool || pv_input_is_whole(input) ? pv_export_text(self, " || pv_has_fraction(%s)", cell)
                                            : "",
        self->capitals);
    if (is_vector) pv_export_line(self, "}");
}

void pv_export_read_row(pv_exporter *self) {
    pv_export_line(self, "double x[%zu];", self->cell_count ? self->cell_count : 1);
    for (const pv_row_member *member = self->members; member < self->members + self->member_count;
         member++) {
        const pv_field *first = member->first->field;
        bool has_code = first->input.type == PV_INPUT_CATEGORY;
        if (has_code && pv_is_twin(member) && !(first->flags & PV_FIELD_LEARNT))
            pv_export_convert_code(self, member);
        else if (has_code)
            read_category(self, member);
        else if (member->field->input.type == PV_INPUT_CATEGORY)
            pv_export_convert_number(self, member);
        else
            read_numbers(self, member);
    }
    for (size_t i = 0; i < self->encoding->column_count; i++)
        if (self->gap_cells[i] != self->column_cells[i])
            pv_export_line(self, "x[%zu] = pv_extreme(x + %zu, %u, true);", self->gap_cells[i],
                           self->column_cells[i], self->encoding->columns[i].input.width);
    pv_export_line(self, "(void)row, (void)x;");
}
