// Gathers what the data holds as it goes by, and then has each kind of finding reported.
#include "compiler/prove/survey/survey.h"

#include <math.h>
#include <stdio.h>

#include "runtime/base/list.h"
#include "runtime/base/memory.h"
#include "runtime/base/missing.h"
#include "runtime/decide/tile.h"

enum {
    MOST_TEXTS = 1 << 19, // of one input
    LONGEST_TEXT = 200,
    MEASURED_ROWS = 10000,
    MOST_MISSES = 1000,
    MISSES_A_ROW = 32,
};

pv_status pv_survey_open(pv_data_survey *survey, const pv_program *program, const pv_rules *queried,
                         const pv_queries *queries, pv_error *err) {
    *survey =
        (pv_data_survey){.program = program, .queries = queries, .lock = PTHREAD_MUTEX_INITIALIZER};
    survey->censuses = PV_NEW(&survey->arena, pv_census, program->input_count);
    survey->sizes = PV_NEW(&survey->arena, pv_sizes, queries->count);
    pv_find_matches(program, &survey->matches);
    if (survey->arena.failed || survey->matches.arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < survey->matches.count; i++) {
        pv_origin subject = survey->matches.items[i].subject;
        if (subject.kind == PV_FROM_INPUT) survey->censuses[subject.index].taken = true;
    }
    if (!queries->count || queries->items->kind != PV_QUERY_MEASURE) return PV_OK;
    survey->queried = pv_rules_program(queried);
    return pv_evaluator_new(queried, &survey->evaluator, err);
}

void pv_survey_close(pv_data_survey *survey) {
    for (size_t i = 0; survey->censuses && i < survey->program->input_count; i++) {
        pv_names_free(&survey->censuses[i].texts);
        free(survey->censuses[i].occurrences);
    }
    pv_evaluator_free(survey->evaluator);
    pv_names_free(&survey->missed);
    pv_arena_free(&survey->matches.arena);
    pv_arena_free(&survey->arena);
}

void pv_occur(pv_occurrence *occurrence, pv_occurrence more) {
    if (!occurrence->rows || more.first_row < occurrence->first_row)
        occurrence->first_row = more.first_row;
    occurrence->rows += more.rows;
}

static void count_text(pv_data_survey *self, pv_census *census, pv_text text, uint64_t row) {
    if (text.size > LONGEST_TEXT || !text.size) return;
    int32_t number = pv_names_find(&census->texts, text.data, text.size);
    census->cut_short |= number < 0 && census->texts.count == MOST_TEXTS;
    if (number < 0 && !census->cut_short) {
        if (PV_RESERVE(census->occurrences, census->capacity, census->texts.count + 1))
            number = pv_names_add(&census->texts, text.data, text.size);
        self->arena.failed |= number < 0;
        if (number >= 0) census->occurrences[number] = (pv_occurrence){0};
    }
    if (number >= 0) pv_occur(&census->occurrences[number], (pv_occurrence){1, row});
}

static void count_cell(pv_data_survey *self, size_t input, const pv_table *table, size_t row) {
    const pv_column *column = &table->columns[input];
    pv_census *census = &self->censuses[input];
    int32_t code = row < column->length ? pv_column_codes(column)[row] : -1;
    uint64_t number = table->first_row + row + 1;
    if (code < 0) return;
    if (self->program->inputs[input].type != PV_INPUT_LIST) {
        pv_text text = pv_column_entry(column, code);
        if (!pv_is_missing_text(&self->program->inputs[input], text))
            count_text(self, census, text, number);
        return;
    }
    pv_column items = pv_column_items(column->dictionary, (size_t)code);
    census->empty_lists += !items.length;
    for (size_t i = 0; i < items.length; i++)
        count_text(self, census, pv_unicode_trim(pv_column_text(&items, i)), number);
}

static void measure(pv_data_survey *self, size_t row) {
    for (size_t i = 0; i < self->queries->count; i++) {
        if (self->queries->items[i].kind != PV_QUERY_MEASURE) break;
        pv_node_id node = self->queried->nodes[self->queried->claims[i].condition].args[0];
        double value = pv_evaluate_number(self->evaluator, node, &(pv_point){.rows = {row}});
        pv_sizes *sizes = &self->sizes[i];
        if (isnan(value) || value == 0) continue;
        if (!sizes->count++) *sizes = (pv_sizes){1, .low = value, .high = value, .least = INFINITY};
        sizes->negative += value < 0;
        sizes->above_one += fabs(value) > 1;
        sizes->fractional += value != floor(value);
        sizes->low = fmin(sizes->low, value);
        sizes->high = fmax(sizes->high, value);
        sizes->least = fmin(sizes->least, fabs(value));
        sizes->most = fmax(sizes->most, fabs(value));
    }
}

static void count_miss(pv_data_survey *self, const pv_near_miss *miss, uint64_t row) {
    char key[sizeof miss->name + 32];
    int size =
        snprintf(key, sizeof key, "%td %s", miss->input - self->program->inputs, miss->name.text);
    int32_t number = pv_names_find(&self->missed, key, (size_t)size);
    if (number < 0 && self->miss_count < MOST_MISSES && !self->arena.failed) {
        number = pv_names_add(&self->missed, key, (size_t)size);
        self->arena.failed |= number < 0 || !PV_PUSH(&self->arena, self->misses, self->miss_count);
    }
    if (number < 0 || self->arena.failed) return;
    pv_miss_count *own = &self->misses[number];
    if (!own->occurrence.rows || row < own->occurrence.first_row) own->first = *miss;
    pv_occur(&own->occurrence, (pv_occurrence){1, row});
}

static pv_status count_bad_row(pv_data_survey *self, const pv_decisions *tile, size_t row,
                               pv_error *err) {
    pv_near_miss misses[MISSES_A_ROW];
    size_t count;
    uint64_t number = tile->table->first_row + row + 1;
    PV_TRY(pv_masker_near_misses(tile->tools->masker, row, misses, PV_COUNT(misses), &count, err));
    pv_occur(count ? &self->near_misses : &self->unjudged, (pv_occurrence){1, number});
    for (size_t i = 0; i < count; i++) {
        bool repeated = false;
        for (size_t j = 0; j < i; j++)
            repeated |= misses[j].input == misses[i].input &&
                        strcmp(misses[j].name.text, misses[i].name.text) == 0;
        if (!repeated) count_miss(self, &misses[i], number);
    }
    return PV_OK;
}

static pv_status observe(pv_data_survey *self, const pv_decisions *tile, pv_error *err) {
    const pv_table *table = tile->table;
    bool measures = self->evaluator && table->first_row + tile->first < MEASURED_ROWS;
    if (measures) PV_TRY(pv_evaluator_bind(self->evaluator, table->columns, err));
    for (size_t row = tile->first; row < tile->first + tile->count; row++) {
        if (table->bad[row]) continue;
        self->rows++;
        if (tile->bad[row - tile->first]) PV_TRY(count_bad_row(self, tile, row, err));
        if (measures && table->first_row + row < MEASURED_ROWS) measure(self, row);
    }
    for (size_t input = 0; input < self->program->input_count; input++) {
        for (size_t row = 0; self->censuses[input].taken && row < tile->count; row++)
            if (!table->bad[tile->first + row]) count_cell(self, input, table, tile->first + row);
    }
    return self->arena.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_survey_observe(void *survey, const pv_decisions *tile, pv_error *err) {
    pv_data_survey *self = survey;
    pthread_mutex_lock(&self->lock);
    pv_status status = observe(self, tile, err);
    pthread_mutex_unlock(&self->lock);
    return status;
}

pv_shown pv_show_occurrence(pv_occurrence occurrence) {
    pv_shown shown;
    if (occurrence.rows == 1)
        snprintf(shown.text, sizeof shown.text, "row %.30s",
                 pv_show_count(occurrence.first_row).text);
    else
        snprintf(shown.text, sizeof shown.text, "%.30s rows, from row %.30s on",
                 pv_show_count(occurrence.rows).text, pv_show_count(occurrence.first_row).text);
    return shown;
}

void pv_survey_warn(pv_data_survey *survey, pv_place place, const char *mend, const char *format,
                    ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = pv_arena_vprintf(&survey->arena, format, arguments);
    va_end(arguments);
    if (survey->arena.failed) return;
    pv_diagnostics *all = survey->diagnostics;
    pv_diagnostic *entry =
        pv_diagnostics_add(all, PV_LEVEL_WARNING, &survey->program->sources, place, "%s", message);
    if (entry) entry->hint = pv_arena_string(&all->arena, mend);
}

static void refuse_rows(pv_data_survey *self, pv_occurrence rows, const char *cause) {
    if (!rows.rows) return;
    pv_diagnostics_add(self->diagnostics, PV_LEVEL_ERROR, &self->program->sources, (pv_place){0},
                       "every other command refuses %s (%s), where %s", self->data_name,
                       pv_show_occurrence(rows).text, cause);
}

pv_status pv_survey_report(pv_data_survey *survey, const pv_source *source,
                           pv_diagnostics *diagnostics, pv_error *err) {
    const pv_matches_found *matches = &survey->matches;
    survey->diagnostics = diagnostics;
    survey->data_name = pv_source_name(source);
    for (size_t at = 0; at < matches->count && matches->items[at].subject.kind == PV_FROM_INPUT;) {
        const pv_match *first = &matches->items[at],
                       *end = pv_matches_after_subject(matches, first);
        pv_survey_texts(survey, first, end);
        at += (size_t)(end - first);
    }
    pv_survey_sizes(survey);
    if (!pv_source_options(source)->skip_bad_rows) {
        refuse_rows(survey, survey->near_misses, "an item nearly is one that the rules look for");
        refuse_rows(survey, survey->unjudged,
                    "a pattern reaches its work limit or a text is too long");
    }
    return survey->arena.failed || diagnostics->arena.failed ? pv_fail_memory(err) : PV_OK;
}
