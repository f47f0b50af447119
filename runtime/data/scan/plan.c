// Matches fields to columns, and refuses a match that is missing or in doubt.
#include "runtime/data/scan/scan.h"

#include "runtime/base/text.h"

static pv_shown show(const char *name) {
    return pv_show_text(pv_text_of(name));
}

static pv_status fail_absent(const pv_source *source, const pv_input *input, pv_error *err) {
    enum { MOST_LISTED = 12 };
    const pv_header *header = &source->header;
    pv_suggestion near = {.word = pv_text_of(input->header)};
    for (size_t i = 0; i < header->count; i++)
        pv_suggestion_offer(&near, pv_text_of(header->columns[i].name));
    pv_buffer rest = {0};
    if (pv_input_is_vector(input))
        pv_buffer_printf(&rest, ", nor `%s0` or `%s1` and so on", show(input->header).text,
                         show(input->header).text);
    if (near.best.data)
        pv_buffer_printf(&rest, "; did you mean `%s`?", pv_show_text(near.best).text);
    for (size_t i = 0; !near.best.data && i < header->count && i <= MOST_LISTED; i++) {
        pv_buffer_puts(&rest, i ? ", " : "; it has ");
        if (i == MOST_LISTED)
            pv_buffer_printf(&rest, "and %zu more", header->count - i);
        else
            pv_buffer_printf(&rest, "`%s`", show(header->columns[i].name).text);
    }
    if (source->missing_column_hint && !near.best.data)
        pv_buffer_printf(&rest, "; %s", source->missing_column_hint);
    pv_status status = rest.failed ? pv_fail_memory(err)
                                   : pv_fail(err, PV_ERROR_DATA, "there is no column `%s`%s",
                                             show(input->header).text, pv_buffer_string(&rest));
    pv_buffer_free(&rest);
    return status;
}

static pv_status fail_twins(const pv_header *header, ptrdiff_t first, const char *name,
                            pv_error *err) {
    const pv_heading *one = &header->columns[first], *other = &header->columns[one->twin];
    return pv_fail(err, PV_ERROR_DATA,
                   "column %zu (`%s`) and column %zu (`%s`) both match `%s`; rename or remove one",
                   one->position + 1, show(one->name).text, other->position + 1,
                   show(other->name).text, show(name).text);
}

// Of columns whose names differ only in case or spacing, the exact spelling decides where that is
// plainly meant: the input says `from`, or each of the columns has a field that spells it.
static pv_status choose_twin(const pv_header *header, const bool *spelt, const pv_input *input,
                             ptrdiff_t *column, pv_error *err) {
    ptrdiff_t first = *column;
    if (header->columns[first].twin < 0) return PV_OK;
    bool all_spelt = true;
    for (ptrdiff_t twin = first; twin >= 0; twin = header->columns[twin].twin)
        all_spelt &= spelt[twin];
    *column = pv_header_find_exactly(header, first, input->header);
    if (*column >= 0 && (all_spelt || strcmp(input->name, input->header) != 0)) return PV_OK;
    return fail_twins(header, first, input->header, err);
}

static pv_status check_shape(const pv_heading *heading, const pv_input *input, pv_error *err) {
    size_t wanted = pv_input_is_vector(input) ? input->width : 1;
    if (heading->width != 1 && input->type != PV_INPUT_LIST && heading->width != wanted)
        return pv_fail(err, PV_ERROR_DATA, "`%s` has %s a row, but is read as %s",
                       show(heading->name).text, pv_show_counted(heading->width, "number").text,
                       pv_show_count(wanted).text);
    if (input->type != PV_INPUT_IMAGE || !heading->shape[0]) return PV_OK;
    const uint32_t *has = heading->shape, *wants = input->shape;
    bool one_channel_first = has[0] == 1 && has[1] == wants[0] && has[2] == wants[1];
    if (one_channel_first || (has[0] == wants[0] && has[1] == wants[1])) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA,
                   "each row of `%s` is %u by %u by %u, but the image is declared with height %u "
                   "and width %u, and its channels come last",
                   show(heading->name).text, has[0], has[1], has[2], wants[0], wants[1]);
}

static pv_status bind_elements(pv_read_plan *plan, pv_field_plan *field, pv_error *err) {
    pv_header *header = &plan->source->header;
    const pv_input *input = &field->wanted.input;
    pv_numbering numbering;
    size_t ways = pv_header_find_numbering(header, input->header, &numbering, &header->scratch);
    if (!ways) return PV_OK;
    pv_shown stem = show(input->header);
    if (ways > 1)
        return pv_fail(err, PV_ERROR_DATA,
                       "both `%s1` and `%s_1` could be part of `%s`; rename one set", stem.text,
                       stem.text, stem.text);
    size_t count = 0;
    for (ptrdiff_t column;
         (column = pv_header_find_element(header, numbering, count, &header->scratch)) >= 0;
         count++) {
        const pv_heading *heading = &header->columns[column];
        if (heading->twin >= 0) return fail_twins(header, column, heading->name, err);
        if (heading->width != 1) break;
        size_t *slot = PV_PUSH(&plan->arena, field->columns, field->column_count);
        if (!slot) return pv_fail_memory(err);
        *slot = (size_t)column;
    }
    if (count == input->width) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA,
                   "`%s` is declared with %s, but its columns run from `%s%s%zu` to `%s%s%zu`",
                   stem.text, pv_show_counted(input->width, "number").text, stem.text,
                   numbering.joint, numbering.first, stem.text, numbering.joint,
                   numbering.first + count - (count > 0));
}

static pv_status bind(pv_read_plan *plan, const bool *spelt, pv_field_plan *field, pv_error *err) {
    pv_header *header = &plan->source->header;
    const pv_input *input = &field->wanted.input;
    ptrdiff_t column = pv_header_find(header, pv_text_of(input->header), &header->scratch);
    if (column >= 0) {
        PV_TRY(choose_twin(header, spelt, input, &column, err));
        PV_TRY(check_shape(&header->columns[column], input, err));
        size_t *slot = PV_PUSH(&plan->arena, field->columns, field->column_count);
        if (!slot) return pv_fail_memory(err);
        *slot = (size_t)column;
    } else if (pv_input_is_vector(input)) {
        PV_TRY(bind_elements(plan, field, err));
    }
    if (!field->column_count)
        return field->wanted.flags & PV_FIELD_IF_PRESENT ? PV_OK
                                                         : fail_absent(plan->source, input, err);
    if (input->type == PV_INPUT_CATEGORY || input->flags & PV_INPUT_LISTED)
        pv_values_build(&field->values, input, &header->scratch);
    return PV_OK;
}

// Exact text takes no marks but its own.
static void add_marks(pv_read_plan *plan, pv_input *input) {
    const pv_read_options *options = &plan->source->options;
    if (!options->missing_count || input->flags & PV_INPUT_EXACT) return;
    size_t own = pv_input_text_count(input);
    pv_text *values = PV_NEW(&plan->arena, pv_text, own + options->missing_count);
    if (!values) return;
    for (size_t i = 0; i < own + options->missing_count; i++)
        values[i] =
            i < own ? input->values[i] : pv_unicode_trim(pv_text_of(options->missing[i - own]));
    input->values = values;
    input->flags += (uint32_t)options->missing_count << PV_INPUT_MARKS_SHIFT;
}

static pv_status bind_all(pv_read_plan *plan, const pv_fields *fields, pv_error *err) {
    const pv_source *source = plan->source;
    plan->fields = PV_NEW(&plan->arena, pv_field_plan, fields->count);
    plan->notations = PV_NEW(&plan->arena, pv_notation, source->header.count);
    bool *spelt = PV_NEW(&plan->arena, bool, source->header.count);
    if (plan->arena.failed) return pv_fail_memory(err);
    plan->count = fields->count;
    for (size_t i = 0; i < fields->count; i++) {
        const char *name = fields->items[i].input.header;
        ptrdiff_t column = pv_source_find(source, name);
        if (column >= 0 && !strcmp(source->header.columns[column].name, name)) spelt[column] = true;
        plan->fields[i].wanted = fields->items[i];
        add_marks(plan, &plan->fields[i].wanted.input);
        if (plan->arena.failed) return pv_fail_memory(err);
    }
    for (size_t i = 0; i < fields->count; i++) {
        if (!(fields->items[i].flags & PV_FIELD_SKIP))
            PV_TRY(bind(plan, spelt, &plan->fields[i], err));
    }
    return PV_OK;
}

static pv_status refuse_idle_options(const pv_source *source, pv_error *err) {
    const pv_read_options *options = &source->options;
    bool tabular = pv_source_is_tabular(source), has_lines = tabular || source->stream;
    bool ruled = options->lookup;
    const struct {
        bool idle;
        const char *name, *why;
    } checks[] = {
        {options->header_line && !tabular, "--header-line", "not a CSV or TSV file"},
        {options->short_rows && !tabular, "--short-rows", "not a CSV or TSV file"},
        {options->first_data_line && !has_lines, "--first-data-line", "not a CSV or TSV file"},
        {options->last_data_line && !has_lines, "--last-data-line", "not a CSV or TSV file"},
        {options->comment && !has_lines, "--comment", "not a CSV or TSV file"},
        {options->sheet && !source->sheet, ruled ? "`sheet`" : "--sheet", "not a workbook"},
        {options->range.top && !source->sheet, "`range`", "not a workbook"},
        {options->delimiter && source->sheet, "--delimiter", "a workbook"},
        {options->encoding && source->sheet, ruled ? "`encoding`" : "--encoding", "a workbook"},
    };
    for (size_t i = 0; i < PV_COUNT(checks); i++) {
        if (checks[i].idle)
            return pv_fail(err, PV_ERROR_USAGE, "%s does not apply to %s, which is %s",
                           checks[i].name, source->name, checks[i].why);
    }
    return PV_OK;
}

pv_status pv_read_plan_make(pv_read_plan *plan, pv_source *source, const pv_fields *fields,
                            pv_error *err) {
    plan->source = source;
    if (fields->arena.failed) return pv_fail_memory(err);
    if (source->scanned)
        return pv_fail(err, PV_ERROR_USAGE, "%s has already been read", source->name);
    source->scanned = true;
    PV_TRY(refuse_idle_options(source, err));
    PV_TRY(pv_source_expect(source, fields, err));
    pv_status status =
        source->format->prepare ? source->format->prepare(source, fields, err) : PV_OK;
    if (status == PV_OK) status = bind_all(plan, fields, err);
    if (source->header.scratch.failed) return pv_fail_memory(err);
    if (status == PV_OK) status = pv_read_plan_detect_notation(plan, err);
    return pv_fail_in(source->name, status, err);
}

void pv_read_plan_free(pv_read_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) pv_values_free(&plan->fields[i].values);
    pv_arena_free(&plan->arena);
}
