// Holds the rules against what some data really contains, to find those that miss their mark.
#ifndef PV_PROVE_SURVEY_H
#define PV_PROVE_SURVEY_H

#include <pthread.h>

#include "compiler/diagnostics.h"
#include "compiler/semantics/slips/queries.h"
#include "runtime/base/names.h"
#include "runtime/decide/decide.h"
#include "runtime/rules/evaluate.h"
#include "runtime/rules/matches.h"
#include "runtime/rules/near_miss.h"

typedef struct pv_occurrence {
    uint64_t rows, first_row; // counted from 1
} pv_occurrence;

// The different texts, or items, of one input, as they were written.
typedef struct pv_census {
    bool taken; // The rules test the input's text.
    bool cut_short;
    pv_names texts;
    pv_occurrence *occurrences;
    size_t capacity;
    uint64_t empty_lists;
} pv_census;

// A measure's values, but for zeros.
typedef struct pv_sizes {
    uint64_t count, negative, above_one, fractional;
    double low, high;   // the least and greatest
    double least, most; // likewise, without their signs
} pv_sizes;

typedef struct pv_miss_count {
    pv_near_miss first;
    pv_occurrence occurrence;
} pv_miss_count;

typedef struct pv_data_survey {
    pv_arena arena;
    const pv_program *program;
    const char *data_name;
    pv_matches_found matches;
    const pv_queries *queries;
    const pv_program *queried;
    pv_diagnostics *diagnostics;

    pthread_mutex_t lock; // over all below
    uint64_t rows;
    pv_census *censuses; // by input
    pv_evaluator *evaluator;
    pv_sizes *sizes; // by query
    pv_names missed; // each an input and a name
    pv_miss_count *misses;
    size_t miss_count;
    pv_occurrence near_misses, unjudged; // the bad rows, by their cause
} pv_data_survey;

// `queried` are the rules that hold the queries, or NULL. Close it whatever comes back.
pv_status pv_survey_open(pv_data_survey *survey, const pv_program *program, const pv_rules *queried,
                         const pv_queries *queries, pv_error *err);
// For pv_verify_options. Many threads may call it at once.
pv_status pv_survey_observe(void *survey, const pv_decisions *tile, pv_error *err);
// Adds the findings. Unless bad rows are to be skipped, those that only the rules refuse are an
// error.
pv_status pv_survey_report(pv_data_survey *survey, const pv_source *source,
                           pv_diagnostics *diagnostics, pv_error *err);
void pv_survey_close(pv_data_survey *survey);

// For the files that report. Failures stick in the arena.
void pv_survey_warn(pv_data_survey *survey, pv_place place, const char *mend, const char *format,
                    ...) PV_PRINTF(4, 5);
// "row 3" or "40 rows, from row 3 on"
pv_shown pv_show_occurrence(pv_occurrence occurrence);
void pv_occur(pv_occurrence *occurrence, pv_occurrence more);

// texts.c: for one input, and all its matches.
void pv_survey_texts(pv_data_survey *survey, const pv_match *first, const pv_match *end);
// sizes.c
void pv_survey_sizes(pv_data_survey *survey);

#endif
