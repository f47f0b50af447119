// Reads scores from a table or an array, and finds which column is each label's.
#include <math.h>

#include "runtime/data/cells/values.h"
#include "runtime/decide/scores.h"

static const pv_score_kind probabilities = PV_SCORES_PROBABILITIES;

static const char *column_name(pv_arena *arena, const char *prefix, pv_text label) {
    const char *name = pv_arena_printf(arena, "%s%.*s", prefix, (int)label.size, label.data);
    return name ? name : "";
}

static void add_score_field(pv_fields *fields, const char *name, size_t width) {
    pv_input input = pv_input_plain(name, width ? PV_INPUT_VECTOR : PV_INPUT_NUMBER);
    if (width) input.width = (uint32_t)width;
    pv_fields_add(fields, &input, PV_FIELD_INFINITE);
}

// How many of a label's spellings name a column. `*name` is the last that does, or else its own.
static size_t find_spellings(const pv_source *source, const pv_input *label, size_t which,
                             const char *prefix, pv_arena *arena, const char **name) {
    const pv_text *aliases = pv_input_aliases(label);
    *name = column_name(arena, prefix, label->values[which]);
    size_t found = pv_source_find(source, *name) >= 0;
    for (size_t i = 0; i < pv_input_alias_count(label); i++) {
        if (!pv_text_equal(aliases[2 * i + 1], label->values[which])) continue;
        const char *other = column_name(arena, prefix, aliases[2 * i]);
        ptrdiff_t column = pv_source_find(source, other);
        if (column < 0 || column == pv_source_find(source, *name)) continue;
        *name = other;
        found++;
    }
    return found;
}

// One naming serves for all the labels: the one under which the table has more of them. Those that
// get a field become the request's classes.
static pv_status add_named_fields(pv_scores_request *request, const pv_source *source,
                                  pv_fields *fields, pv_error *err) {
    const pv_input *label = request->label;
    const char **classes = PV_NEW(request->arena, const char *, label->value_count);
    if (!classes) return pv_fail_memory(err);
    size_t plain = 0, prefixed = 0;
    const char *name;
    for (size_t i = 0; i < label->value_count; i++) {
        plain += find_spellings(source, label, i, "", &fields->arena, &name) > 0;
        prefixed += find_spellings(source, label, i, "p_", &fields->arena, &name) > 0;
    }
    if (request->are_truths && !plain && !prefixed)
        return pv_fail(
            err, PV_ERROR_DATA,
            "%s has no column for any value of `%s`, such as `%s`; under `truth`, scores "
            "are for those values, not for the labels",
            pv_source_name(source), pv_show_text(pv_text_of(label->header)).text,
            pv_show_text(label->values[0]).text);
    bool wanted = request->kind && *request->kind == PV_SCORES_PROBABILITIES;
    bool uses_prefix = prefixed > plain || (prefixed && prefixed == plain && wanted);
    if (uses_prefix && !request->kind) request->kind = &probabilities;
    request->classes = classes;
    for (size_t i = 0; i < label->value_count; i++) {
        size_t found =
            find_spellings(source, label, i, uses_prefix ? "p_" : "", &fields->arena, &name);
        if (found > 1)
            return pv_fail(err, PV_ERROR_DATA,
                           "%s has more than one column for `%s`, as `%s` means it too",
                           pv_source_name(source), pv_show_text(label->values[i]).text,
                           pv_show_text(pv_text_of(name)).text);
        if (!found && request->meet_costs && plain + prefixed) continue;
        add_score_field(fields, name, 0);
        classes[request->class_count++] = label->values[i].data;
    }
    return PV_OK;
}

// Every column but `row`, in the table's order. A heading must not contradict its class.
static pv_status add_class_fields(pv_scores_request *request, const pv_source *source,
                                  ptrdiff_t row_column, pv_fields *fields, pv_error *err) {
    const int32_t *classes = pv_values_match_names(request->label, request->classes,
                                                   request->class_count, request->arena);
    for (size_t i = 0; i < pv_source_column_count(source); i++) {
        if ((ptrdiff_t)i == row_column) continue;
        const char *name = pv_source_column_name(source, i);
        const int32_t *named = pv_values_match_names(
            request->label, (const char *[]){name, name + 2 * !strncmp(name, "p_", 2)}, 2,
            request->arena);
        if (!named) return pv_fail_memory(err);
        int32_t label = named[0] >= 0 ? named[0] : named[1];
        bool is_position = strcmp(name, pv_show_number((double)fields->count).text) == 0;
        if (label >= 0 && !is_position && fields->count < request->class_count &&
            label != classes[fields->count])
            return pv_fail(err, PV_ERROR_USAGE,
                           "%s names its columns, and `%s` is not where --classes has it; leave "
                           "that option out",
                           pv_source_name(source), pv_show_text(pv_text_of(name)).text);
        if (named[0] < 0 && named[1] >= 0 && !request->kind) request->kind = &probabilities;
        add_score_field(fields, name, 0);
    }
    return PV_OK;
}

pv_status pv_check_row_order(const pv_column *rows, const char *name, pv_error *err) {
    double last = -INFINITY;
    for (size_t row = 0; rows->storage == PV_FLOAT64 && row < rows->length; row++) {
        double number = pv_column_numbers(rows)[row];
        if (number <= last)
            return pv_fail(err, PV_ERROR_DATA,
                           "%s: row %zu: the `row` column is out of order; rows must be in the "
                           "order of the data",
                           name, row + 1);
        last = fmax(last, number);
    }
    return PV_OK;
}

// The table's first `count` columns, row by row. NULL when memory runs out.
static double *gather(const pv_table *table, size_t count, size_t width, pv_arena *arena) {
    double *values = PV_NEW(arena, double, table->rows *width), *to = values;
    for (size_t row = 0; values && row < table->rows; row++)
        for (const pv_column *column = table->columns; column < table->columns + count; column++)
            for (size_t i = 0; i < column->width; i++) *to++ = pv_column_element(column, row, i);
    return values;
}

// Tells the source what its header will name, so that a title above it is passed over.
static pv_status expect_labels(pv_source *source, const pv_input *label, pv_error *err) {
    pv_fields names = {0};
    bool prefixed = false;
    for (const pv_text *each = label->values; each < label->values + label->value_count; each++) {
        pv_input column = pv_input_plain(column_name(&names.arena, "p_", *each), PV_INPUT_NUMBER);
        pv_fields_add(&names, &column, PV_FIELD_IF_PRESENT);
        prefixed |= pv_source_find(source, column.header) >= 0;
    }
    // Where labels are numbers, a row of scores such as `0,1` would pass for their names.
    for (size_t i = 0; !prefixed && i < label->value_count; i++)
        add_score_field(&names, label->values[i].data, 0);
    pv_status status =
        names.arena.failed ? pv_fail_memory(err) : pv_source_expect(source, &names, err);
    pv_fields_free(&names);
    return status;
}

// Where nothing shows that a value was left out on purpose, another column may be its own,
// misnamed.
static pv_status refuse_stray_column(const pv_scores_request *request, const pv_source *source,
                                     const pv_fields *fields, pv_error *err) {
    const pv_text *absent = request->label->values;
    for (size_t i = 0; i < request->class_count && request->classes[i] == absent->data; i++)
        absent++;
    bool *used = PV_NEW(request->arena, bool, pv_source_column_count(source));
    if (!used) return pv_fail_memory(err);
    for (size_t i = 0; i < fields->count; i++)
        pv_source_mark_columns(source, &fields->items[i].input, used);
    for (size_t i = 0; i < pv_source_column_count(source); i++) {
        const char *name = pv_source_column_name(source, i);
        if (used[i] || !*name) continue;
        return pv_fail(
            err, PV_ERROR_DATA,
            "%s has no column for `%s`, and has `%s`, which is no %s; rename that column, "
            "or take it out",
            pv_source_name(source), pv_show_text(*absent).text, pv_show_text(pv_text_of(name)).text,
            pv_scores_noun(request));
    }
    return PV_OK;
}

static pv_status read_table(pv_scores_request request, pv_source *source, pv_fields *fields,
                            pv_table **table, pv_scores *out, pv_error *err) {
    const pv_input *label = request.label;
    if (!request.class_count) PV_TRY(expect_labels(source, label, err));
    const char *name = pv_arena_string(request.arena, pv_source_name(source));
    const int32_t *row_label =
        pv_values_match_names(label, (const char *[]){"row"}, 1, request.arena);
    if (!row_label) return pv_fail_memory(err);
    ptrdiff_t row_column = *row_label < 0 ? pv_source_find(source, "row") : -1;
    bool is_array = pv_source_column_count(source) == 1 && (pv_source_column_width(source, 0) > 1 ||
                                                            pv_source_find(source, "scores") == 0);
    bool by_name = !is_array && !request.class_count;
    if (is_array) {
        add_score_field(fields, pv_source_column_name(source, 0),
                        pv_source_column_width(source, 0));
    } else if (request.class_count) {
        PV_TRY(add_class_fields(&request, source, row_column, fields, err));
    } else {
        PV_TRY(add_named_fields(&request, source, fields, err));
    }
    size_t count = fields->count, width = is_array ? pv_source_column_width(source, 0) : count;
    pv_input numbers = pv_input_plain("row", PV_INPUT_NUMBER);
    if (row_column >= 0) pv_fields_add(fields, &numbers, PV_FIELD_INFER);
    if (fields->arena.failed || request.arena->failed) return pv_fail_memory(err);

    PV_TRY(pv_source_load(source, fields, request.job, table, err));
    if (row_column >= 0) PV_TRY(pv_check_row_order(&(*table)->columns[count], name, err));
    size_t rows = (*table)->rows;
    const double *values = gather(*table, count, width, request.arena);
    if (!values) return pv_fail_memory(err);
    if (by_name && width < label->value_count && !pv_scores_are_probabilities(values, rows, width))
        PV_TRY(refuse_stray_column(&request, source, fields, err));
    PV_TRY(pv_scores_take(&request, name, values, rows, width, out, err));
    for (size_t row = 0; !is_array && row < rows; row++)
        out->empty_rows +=
            pv_scores_are_empty(out->values + row * label->value_count, label->value_count);
    return PV_OK;
}

pv_status pv_scores_read(const pv_scores_request *request, pv_source *source, pv_scores *out,
                         pv_error *err) {
    pv_fields fields = {0};
    pv_table *table = NULL;
    pv_status status = read_table(*request, source, &fields, &table, out, err);
    pv_table_free(table);
    pv_fields_free(&fields);
    return status;
}
