// The values of cells and checks, from a study's tallies. A value over no rows is NaN.
#ifndef PV_OBJECTIVE_VALUE_H
#define PV_OBJECTIVE_VALUE_H

#include "runtime/base/text.h"
#include "runtime/objective/study.h"

static inline const pv_term *pv_cell_term(const pv_cell *cell) {
    return cell->aggregate->amount.term;
}

static inline bool pv_term_is_total(const pv_term *term) {
    return term->measure == PV_MEASURE_COUNT || term->measure == PV_MEASURE_SUM;
}

// Whether the model decides which rows are given.
static inline bool pv_term_given_moves(const pv_program *program, const pv_term *term) {
    return term->given != PV_NONE && !pv_term_is_total(term) &&
           (program->nodes[term->given].reads & (PV_READS_LABEL | PV_READS_MODEL));
}

// What a count or sum over the rows under study is multiplied by, to stand for them all.
double pv_sample_growth(const pv_sample *sample);

double pv_cell_value(const pv_study *study, size_t cell);

// A span's cells with the largest and the smallest value, or PV_NONE when none has one.
typedef struct pv_ends {
    uint32_t top, bottom;
} pv_ends;
pv_ends pv_span_ends(const pv_study *study, const pv_span *span);

// A span's value, without its factor, if those were the values of its ends.
double pv_span_value(const pv_span *span, double top, double bottom);

double pv_check_value(const pv_study *study, const pv_check *check);
// Whether a value meets the check's limit.
bool pv_check_admits(const pv_check *check, double value);
// How far a value is on the wrong side of the limit; negative on the right side.
double pv_check_excess(const pv_check *check, double value);

// How far its limit is from the best value that any model could have; infinite if that is unknown.
double pv_check_room(const pv_check *check);

// Whether it is made of shares, and so is written as a percentage.
bool pv_check_is_share(const pv_check *check);

// "<=" and the like.
const char *pv_check_op(const pv_check *check);
// The rule's name, and the group if it has one.
pv_shown pv_show_check(const pv_study *study, const pv_check *check);

#endif
