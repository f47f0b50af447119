// What a user should hear about the training data before trusting a model of it.
#include <math.h>

#include "runtime/train/training.h"

enum { MOST_RULES_SHOWN = 10, MOST_LABELS_SHOWN = 5, LEAST_ROWS_TO_SUSPECT = 30 };

static void warn_of_skipped_rows(const pv_training *training) {
    const pv_row_counts *counts = &training->counts;
    if (counts->bad) {
        pv_job_remark(training->job, PV_LEVEL_WARNING, "skipped %s",
                      pv_show_counted(counts->bad, "bad row").text);
    }
    if (counts->unlabelled && !training->options->scores) {
        pv_job_remark(training->job, PV_LEVEL_WARNING, "skipped %s with no recorded label",
                      pv_show_counted(counts->unlabelled, "row").text);
    }
    if (counts->fallback) {
        pv_job_remark(training->job, PV_LEVEL_NOTE,
                      "skipped %s recorded as `%s`: the fallback is no label to learn",
                      pv_show_counted(counts->fallback, "row").text,
                      pv_show_text(training->program->fallback).text);
    }
}

static void warn_of_contradictions(const pv_training *training, pv_buffer *text) {
    const pv_row_counts *counts = &training->counts;
    size_t rules = 0;
    if (!counts->contradicted) return;
    for (size_t i = 0; i < training->program->rule_count; i++) {
        const pv_rule *rule = &training->program->rules[i];
        if (!counts->contradicted_by[i] || ++rules > MOST_RULES_SHOWN) continue;
        pv_buffer_printf(text, "\n  %s", pv_show_text(pv_text_of(rule->name)).text);
        if (rule->reason.size) pv_buffer_printf(text, " \"%s\"", pv_show_text(rule->reason).text);
        pv_buffer_printf(text, ": %s", pv_show_counted(counts->contradicted_by[i], "row").text);
        if (!counts->first_contradicted_by) continue;
        pv_buffer_printf(text, " (the first is row %s)",
                         pv_show_count(counts->first_contradicted_by[i]).text);
    }
    if (rules > MOST_RULES_SHOWN)
        pv_buffer_printf(text, "\n  and %s",
                         pv_show_counted(rules - MOST_RULES_SHOWN, "more rule").text);
    pv_job_remark(training->job, PV_LEVEL_WARNING,
                  "the recorded label is contradicted on %s, so a rule or a record is wrong; "
                  "`proviso verify` lists them%s",
                  pv_show_counted(counts->contradicted, "row").text, pv_buffer_string(text));
}

// Among the rows that have a gradient, since only they move an intercept.
static void warn_of_unrecorded_labels(const pv_training *training, pv_arena *arena,
                                      pv_buffer *text) {
    size_t labels = training->encoding.shape.labels, words = pv_mask_words(labels), count = 0;
    bool through = training->options->verifier == PV_VERIFIER_LEARNING;
    uint32_t *allowed = PV_NEW(arena, uint32_t, words), *recorded = PV_NEW(arena, uint32_t, words);
    if (arena->failed) return;
    if (!through) pv_mask_fill(allowed, labels);
    for (size_t row = 0; row < training->table.rows; row++) {
        if (!pv_training_has_gradient(training, through, row)) continue;
        pv_mask_set(recorded, (size_t)training->truth[row]);
        for (size_t i = 0; training->lists && i < pv_listed_count(training->lists, row); i++)
            pv_mask_set(allowed, pv_listed_labels(training->lists, row)[i]);
        for (size_t word = 0; !training->lists && word < words; word++)
            allowed[word] |= training->masks[row * words + word];
    }
    if (!pv_mask_count(recorded, words)) {
        pv_job_remark(training->job, PV_LEVEL_WARNING,
                      "there is nothing to learn: no row leaves a choice between its recorded "
                      "label and another, so the rules alone decide");
        return;
    }
    PV_EACH_LABEL (label, allowed, words) {
        if (pv_mask_has(recorded, (size_t)label) || ++count > MOST_LABELS_SHOWN) continue;
        pv_buffer_printf(text, "%s`%s`", count > 1 ? ", " : "",
                         pv_show_text(training->program->label.values[label]).text);
    }
    if (count > MOST_LABELS_SHOWN)
        pv_buffer_printf(text, " and %s more", pv_show_count(count - MOST_LABELS_SHOWN).text);
    if (!count) return;
    pv_job_remark(training->job, PV_LEVEL_WARNING,
                  "%s %s %s allowed but never recorded where there is a choice, so the model "
                  "learns never to choose %s",
                  count > 1 ? "labels" : "label", pv_buffer_string(text), count > 1 ? "are" : "is",
                  count > 1 ? "them" : "it");
}

typedef struct vote {
    int32_t label;
    size_t lead;
} vote;

// The rows that are wrong if each value stands for its majority label, by Boyer and Moore's vote.
// With NULL codes, all rows have one value.
static size_t count_minority(const pv_training *training, const int32_t *codes, size_t values,
                             pv_arena *arena) {
    vote *votes = PV_NEW(arena, vote, values + 1);
    size_t wrong = 0;
    if (!votes) return SIZE_MAX;
    for (int counting = 0; counting <= 1; counting++) {
        for (size_t row = 0; row < training->table.rows; row++) {
            int32_t truth = training->truth[row];
            vote *own = &votes[codes && codes[row] >= 0 ? (size_t)codes[row] : values];
            if (truth < 0) continue;
            if (!counting && !own->lead) own->label = truth;
            if (!counting) own->lead = own->label == truth ? own->lead + 1 : own->lead - 1;
            wrong += counting && own->label != truth;
        }
    }
    return wrong;
}

typedef struct range {
    double least, most;
} range;

static int lowest_first(const void *left, const void *right) {
    const range *a = left, *b = right;
    return (a->least > b->least) - (a->least < b->least);
}

// Whether each label has a stretch of the number line to itself.
static bool ranges_are_apart(const pv_training *training, const double *numbers, range *ranges) {
    size_t labels = training->encoding.shape.labels, count = 0;
    for (size_t label = 0; label < labels; label++) ranges[label] = (range){INFINITY, -INFINITY};
    for (size_t row = 0; row < training->table.rows; row++) {
        if (training->truth[row] < 0) continue;
        range *own = &ranges[training->truth[row]];
        own->least = numbers[row] < own->least ? numbers[row] : own->least;
        own->most = numbers[row] > own->most ? numbers[row] : own->most;
    }
    qsort(ranges, labels, sizeof *ranges, lowest_first);
    for (; count < labels && ranges[count].least < INFINITY; count++)
        if (count && ranges[count].least <= ranges[count - 1].most) return false;
    return count > 1;
}

// With no `truth` line, a label that is never recorded is one more thing to do.
static void warn_of_unrecorded_truths(const pv_training *training) {
    const pv_input *truth = &training->program->truth;
    for (size_t i = 0, told = 0; i < truth->value_count && told < MOST_LABELS_SHOWN; i++) {
        if (pv_mask_has(training->recorded, i)) continue;
        told++;
        pv_job_remark(training->job, PV_LEVEL_WARNING,
                      "the truth `%s` is never recorded, so the model gives it no chance and its "
                      "costs count for nothing",
                      pv_show_text(truth->values[i]).text);
    }
}

static void warn_of_features(const pv_training *training, pv_arena *arena) {
    size_t rows = training->counts.labelled;
    range *ranges = PV_NEW(arena, range, training->encoding.shape.labels);
    size_t by_chance = count_minority(training, NULL, 0, arena);
    if (!training->encoding.column_count) {
        pv_job_remark(training->job, PV_LEVEL_WARNING,
                      "no column is left as a feature, so the model learns only how common each "
                      "label is");
    }
    if (rows < LEAST_ROWS_TO_SUSPECT) return;
    for (size_t i = 0; i < training->encoding.column_count && !arena->failed; i++) {
        const pv_feature_column *column = &training->encoding.columns[i];
        const pv_column *cells = pv_encoder_cells(training->encoder, i);
        pv_shown name = pv_show_text(pv_text_of(column->input.header));
        bool tells = false;
        if (column->kind == PV_FEATURE_ONE_HOT && 5 * (size_t)column->count <= rows)
            tells =
                count_minority(training, cells->values, column->count, arena) <= by_chance / 100;
        if (column->kind == PV_FEATURE_NUMBERS && !pv_input_is_vector(&column->input))
            tells = ranges_are_apart(training, cells->values, ranges);
        if (!tells || by_chance < 10) continue;
        pv_job_remark(training->job, PV_LEVEL_WARNING,
                      "feature `%s` gives the label away; unless it is known before the decision "
                      "is made, `hide` it in the rules",
                      name.text);
    }
}

pv_status pv_training_warn_of_rows(const pv_training *training, pv_error *err) {
    pv_buffer text = {0};
    warn_of_skipped_rows(training);
    warn_of_contradictions(training, &text);
    bool failed = text.failed;
    pv_buffer_free(&text);
    return failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_training_warn(const pv_training *training, pv_error *err) {
    PV_TRY(pv_training_warn_of_rows(training, err));
    if (training->options->scores) return PV_OK;
    pv_arena arena = {0};
    pv_buffer text = {0};
    if (training->recorded)
        warn_of_unrecorded_truths(training);
    else
        warn_of_unrecorded_labels(training, &arena, &text);
    warn_of_features(training, &arena);
    bool failed = arena.failed || text.failed;
    pv_arena_free(&arena);
    pv_buffer_free(&text);
    return failed ? pv_fail_memory(err) : PV_OK;
}
