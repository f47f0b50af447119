#include "runtime/decide/scores.h"

#include <math.h>

#include "runtime/base/text.h"
#include "runtime/data/cells/values.h"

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

const char *pv_scores_noun(const pv_scores_request *request) {
    return request->are_truths ? "`truth` value" : "label";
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

bool pv_scores_are_probabilities(const double *values, size_t rows, size_t width) {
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

bool pv_scores_are_empty(const double *row, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (!isnan(row[i])) return false;
    return true;
}

// Puts the columns, which are those of the classes, in the order of the labels.
static pv_status arrange(const pv_scores_request *request, pv_scores *scores, pv_error *err) {
    size_t labels = request->label->value_count, width = request->class_count;
    const int32_t *places =
        pv_values_match_names(request->label, request->classes, width, request->arena);
    bool *taken = PV_NEW(request->arena, bool, labels), in_order = width == labels;
    if (request->arena->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < width; i++) {
        if (places[i] < 0 || taken[places[i]])
            return pv_fail(err, PV_ERROR_USAGE, "--classes has `%s`%s%s",
                           pv_show_text(pv_text_of(request->classes[i])).text,
                           places[i] < 0 ? ", which is no " : " twice",
                           places[i] < 0 ? pv_scores_noun(request) : "");
        taken[places[i]] = true;
        in_order &= (size_t)places[i] == i;
    }
    if (in_order) return PV_OK;
    const bool *absent = request->meet_costs ? memchr(taken, false, labels) : NULL;
    if (absent && scores->kind == PV_SCORES_PROBABILITIES && scores->rows &&
        !pv_scores_are_probabilities(scores->values, scores->rows, width))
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
        double rest = pv_scores_are_empty(scores->values + row * width, width) ? NAN : worst;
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
                       pv_show_counted(label->value_count, pv_scores_noun(request)).text,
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
            name, pv_scores_noun(request), pv_scores_noun(request));
    if (request->meet_costs && request->kind && *request->kind == PV_SCORES_COSTS)
        return pv_fail(err, PV_ERROR_USAGE,
                       "the rules have a `cost`, which needs probabilities or logits, so the "
                       "scores cannot be costs themselves");
    if (width == 1 && label->value_count > 1 && rows &&
        !pv_scores_are_probabilities(values, rows, width))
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

void pv_scores_drop_padding(pv_scores *scores, size_t labels, size_t rows, pv_arena *arena) {
    if (!scores->empty_rows || scores->rows <= rows) return;
    if (pv_scores_are_empty(scores->values + rows * labels, (scores->rows - rows) * labels))
        scores->rows = rows;
    if (scores->rows - rows != scores->empty_rows) return;
    double *kept = PV_NEW(arena, double, rows *labels), *to = kept;
    if (!kept) return;
    for (const double *row = scores->values; row < scores->values + scores->rows * labels;
         row += labels)
        if (!pv_scores_are_empty(row, labels)) to = mempcpy(to, row, labels * sizeof *row);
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
