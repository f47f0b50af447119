#include "runtime/decide/scores.h"

#include <math.h>

#include "runtime/base/text.h"
#include "runtime/data/cells/values.h"

static const pv_score_kind probabilities = PV_SCORES_PROBABILITIES;

// Numbers sort as numbers, and any other labels by their code points.
static bool is_sorted(const pv_input *label) {
    bool numeric = true, by_number = true, by_text = true;
    double last = -INFINITY;
    for (const pv_text *each = label->values; each < label->values + label->value_count; each++) {
        char *end;
        double number = pv_parse_double(each->data, &end);
        numeric &= each->size && end == each->data + each->size && isfinite(number);
        by_number &= number > last;
        by_text &= each == label->values || strcmp(each[-1].data, each->data) < 0;
        last = number;
    }
    return numeric ? by_number : by_text;
}

static const char *noun_of(const pv_scores_request *request) {
    return request->are_truths ? "`truth` value" : "label";
}

// The position among the labels of each name, or -1. NULL when memory runs out.
static int32_t *find_labels(const pv_scores_request *request, const char *const *names,
                            size_t count) {
    return pv_values_match_names(request->label, names, count, request->arena);
}

// How the rows that have scores compare with shares of `whole`, as far as rounding allows.
typedef struct shares {
    size_t rows, in_range, adding_up;
    size_t first_odd; // from 1, or 0
} shares;

static shares find_shares(const double *values, size_t rows, size_t width, double whole) {
    double tolerance = fmin(0.05, 0.005 * (double)width) + 1e-9;
    shares found = {0};
    for (size_t row = 0; row < rows; row++) {
        double sum = 0;
        bool in_range = true;
        for (const double *cell = values + row * width; cell < values + (row + 1) * width; cell++) {
            in_range &= !(*cell < 0 || *cell > whole * (1 + 1e-6));
            sum += *cell / whole;
        }
        // Zeros are what a row with no allowed label was given.
        if (in_range && !(sum > 0)) continue;
        bool adds_up = in_range && fabs(sum - 1) <= tolerance;
        found.rows++;
        found.in_range += in_range;
        found.adding_up += adds_up;
        if (!adds_up && !found.first_odd) found.first_odd = row + 1;
    }
    return found;
}

static bool are_probabilities(const double *values, size_t rows, size_t width) {
    shares found = find_shares(values, rows, width, 1);
    return found.rows && !found.first_odd;
}

static bool mostly_add_up(shares found) {
    return found.adding_up >= 9 && 10 * found.adding_up >= 9 * found.rows;
}

// Logits are what is left when scores are no probabilities. Where more than their order counts,
// that is no safe guess for scores that nearly are such.
static pv_status find_kind(const pv_scores_request *request, size_t width, pv_scores *scores,
                           pv_error *err) {
    shares ones = find_shares(scores->values, scores->rows, width, 1);
    if (ones.rows && !ones.first_odd) scores->kind = PV_SCORES_PROBABILITIES;
    if (!ones.first_odd || !request->sizes_matter) return PV_OK;
    if (mostly_add_up(ones) || (request->meet_costs && ones.in_range == ones.rows))
        return pv_fail(
            err, PV_ERROR_DATA,
            "%s looks like probabilities, but those of row %zu are not in 0..1 with a sum "
            "of 1; mend them, or say what they are with --scores-are",
            scores->name, ones.first_odd);
    shares hundreds = find_shares(scores->values, scores->rows, width, 100);
    if (mostly_add_up(hundreds) || (request->meet_costs && !hundreds.first_odd))
        return pv_fail(err, PV_ERROR_DATA,
                       "%s looks like percentages; divide them by 100, or say what they are with "
                       "--scores-are",
                       scores->name);
    return PV_OK;
}

static bool is_empty(const double *row, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (!isnan(row[i])) return false;
    return true;
}

// Puts the columns, which are those of the classes, in the order of the labels.
static pv_status arrange(const pv_scores_request *request, pv_scores *scores, pv_error *err) {
    size_t labels = request->label->value_count, width = request->class_count;
    const int32_t *places = find_labels(request, request->classes, width);
    bool *taken = PV_NEW(request->arena, bool, labels), in_order = width == labels;
    if (request->arena->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < width; i++) {
        if (places[i] < 0 || taken[places[i]])
            return pv_fail(err, PV_ERROR_USAGE, "--classes has `%s`%s%s",
                           pv_show_text(pv_text_of(request->classes[i])).text,
                           places[i] < 0 ? ", which is no " : " twice",
                           places[i] < 0 ? noun_of(request) : "");
        taken[places[i]] = true;
        in_order &= (size_t)places[i] == i;
    }
    if (in_order) return PV_OK;
    const bool *absent = request->meet_costs ? memchr(taken, false, labels) : NULL;
    if (absent && scores->kind == PV_SCORES_PROBABILITIES && scores->rows &&
        !are_probabilities(scores->values, scores->rows, width))
        return pv_fail(err, PV_ERROR_USAGE,
                       "%s has no column for `%s`, and its other probabilities do not add up to 1",
                       scores->name, pv_show_text(request->label->values[absent - taken]).text);
    if (absent && scores->kind == PV_SCORES_LOGITS && request->are_truths)
        pv_job_remark(request->job, PV_LEVEL_WARNING,
                      "%s has no column for `%s`, so its probability is taken to be 0",
                      scores->name, pv_show_text(request->label->values[absent - taken]).text);
    double *values = PV_NEW(request->arena, double, scores->rows *labels);
    if (!values) return pv_fail_memory(err);
    double worst = scores->kind == PV_SCORES_PROBABILITIES ? 0
                   : scores->kind == PV_SCORES_COSTS       ? INFINITY
                                                           : -INFINITY;
    for (size_t row = 0; row < scores->rows; row++) {
        double rest = is_empty(scores->values + row * width, width) ? NAN : worst;
        for (size_t label = 0; label < labels; label++) values[row * labels + label] = rest;
        for (size_t i = 0; i < width; i++)
            values[row * labels + (size_t)places[i]] = scores->values[row * width + i];
    }
    scores->values = values;
    return PV_OK;
}

pv_status pv_scores_take(const pv_scores_request *request, const char *name, const double *values,
                         size_t rows, size_t width, pv_scores *out, pv_error *err) {
    const pv_input *label = request->label;
    if (request->class_count && width != request->class_count)
        return pv_fail(err, PV_ERROR_USAGE, "%s has %s a row, but --classes has %s", name,
                       pv_show_counted(width, "score").text,
                       pv_show_counted(request->class_count, "name").text);
    if (!request->class_count && width != label->value_count)
        return pv_fail(err, PV_ERROR_USAGE, "%s has %s a row, but the rules have %s%s", name,
                       pv_show_counted(width, "score").text,
                       pv_show_counted(label->value_count, noun_of(request)).text,
                       rows == label->value_count
                           ? "; it must be rows by classes, not classes by rows"
                       : width == 1 ? "; give a column for each class, such as 1 - p and p"
                       : width < label->value_count ? "; --classes says which of them it has"
                                                    : "");
    if (!request->class_count && !is_sorted(label))
        return pv_fail(
            err, PV_ERROR_USAGE,
            "%s has no names for its columns, and the %ss are not declared in the sorted "
            "order that libraries use; list the %s of each column with --classes",
            name, noun_of(request), noun_of(request));
    if (request->meet_costs && request->kind && *request->kind == PV_SCORES_COSTS)
        return pv_fail(err, PV_ERROR_USAGE,
                       "the rules have a `cost`, which needs probabilities or logits, so the "
                       "scores cannot be costs themselves");
    if (width == 1 && label->value_count > 1 && rows && !are_probabilities(values, rows, width))
        return pv_fail(err, PV_ERROR_USAGE,
                       "%s has one score a row, with nothing to weigh it against; give a column "
                       "for each class, such as 1 - p and p",
                       name);
    *out = (pv_scores){values, rows, .name = name};
    if (request->kind)
        out->kind = *request->kind;
    else
        PV_TRY(find_kind(request, width, out, err));
    return request->class_count ? arrange(request, out, err) : PV_OK;
}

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
    const int32_t *classes = find_labels(request, request->classes, request->class_count);
    for (size_t i = 0; i < pv_source_column_count(source); i++) {
        if ((ptrdiff_t)i == row_column) continue;
        const char *name = pv_source_column_name(source, i);
        const int32_t *named =
            find_labels(request, (const char *[]){name, name + 2 * !strncmp(name, "p_", 2)}, 2);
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
            noun_of(request));
    }
    return PV_OK;
}

static pv_status read_table(pv_scores_request request, pv_source *source, pv_fields *fields,
                            pv_table **table, pv_scores *out, pv_error *err) {
    const pv_input *label = request.label;
    if (!request.class_count) PV_TRY(expect_labels(source, label, err));
    const char *name = pv_arena_string(request.arena, pv_source_name(source));
    const int32_t *row_label = find_labels(&request, (const char *[]){"row"}, 1);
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
    if (by_name && width < label->value_count && !are_probabilities(values, rows, width))
        PV_TRY(refuse_stray_column(&request, source, fields, err));
    PV_TRY(pv_scores_take(&request, name, values, rows, width, out, err));
    for (size_t row = 0; !is_array && row < rows; row++)
        out->empty_rows += is_empty(out->values + row * label->value_count, label->value_count);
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

void pv_scores_drop_padding(pv_scores *scores, size_t labels, size_t rows, pv_arena *arena) {
    if (!scores->empty_rows || scores->rows <= rows) return;
    if (is_empty(scores->values + rows * labels, (scores->rows - rows) * labels))
        scores->rows = rows;
    if (scores->rows - rows != scores->empty_rows) return;
    double *kept = PV_NEW(arena, double, rows *labels), *to = kept;
    if (!kept) return;
    for (const double *row = scores->values; row < scores->values + scores->rows * labels;
         row += labels)
        if (!is_empty(row, labels)) to = mempcpy(to, row, labels * sizeof *row);
    scores->values = kept;
    scores->rows = rows;
}

pv_status pv_scores_check_rows(const pv_scores *scores, uint64_t rows, const char *data_name,
                               pv_error *err) {
    if (!scores->values || scores->rows == rows) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA, "%s has %s of scores, but %s has %s", scores->name,
                   pv_show_counted(scores->rows, "row").text, data_name,
                   pv_show_counted(rows, "row").text);
}

// NaN for a probability that is none.
static double comparable(double score, pv_score_kind kind) {
    if (kind == PV_SCORES_PROBABILITIES) return score > 1 + 1e-6 ? NAN : log(score);
    return kind == PV_SCORES_COSTS ? -score : score;
}

pv_status pv_scores_row(const pv_scores *scores, const pv_program *program, size_t row, double *out,
                        pv_error *err) {
    const pv_input *truth = pv_truth(program);
    const double *from = scores->values + row * truth->value_count;
    bool possible = false;
    for (size_t i = 0; i < truth->value_count; i++) {
        out[i] = comparable(from[i], scores->kind);
        possible |= out[i] > -INFINITY;
        if (!isnan(out[i])) continue;
        return pv_fail(
            err, PV_ERROR_DATA, "the score of `%s` is %s", pv_show_text(truth->values[i]).text,
            isnan(from[i])
                ? "missing or not a number (NaN)"
                : "not a probability between 0 and 1; --scores-are says what else they may be");
    }
    if (possible || !pv_program_has_costs(program)) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA, "every probability is 0, so no cost can be weighed");
}
