// Tallies real outputs, and adds the tallies up into the values that limits bound.
#include "runtime/objective/value.h"

#include <stdio.h>

// Rounding in a difference of shares must not decide a limit that is met exactly.
#define ROUNDING 1e-13

static void add_row(const pv_aggregate *aggregate, size_t row, double amount, pv_tally *tally) {
    uint32_t line = aggregate->amount.sample->lines[row];
    double clipped = aggregate->clipped && amount > aggregate->most ? aggregate->most : amount;
    tally->lines += tally->rows == 0 || line != tally->last_line;
    tally->last_line = line;
    if (tally->rows == 0 || amount < tally->least) tally->least = amount;
    if (tally->rows == 0 || amount > tally->most) {
        tally->most = amount;
        tally->worst_row = (uint32_t)row;
    }
    tally->rows++;
    tally->sum += amount;
    tally->clipped_sum += clipped;
    tally->clipped_squares += clipped * clipped;
}

void pv_study_tally_sample(pv_study *study, const pv_sample *sample) {
    for (size_t cell = 0; cell < study->cell_count; cell++)
        if (study->cells[cell].aggregate->amount.sample == sample)
            study->tallies[cell] = (pv_tally){0};
    pv_answer *answer = study->answers[0];
    for (size_t row = sample->first; sample->aggregate_count && row < sample->end; row++) {
        pv_study_read(study, sample, row, PV_EXACT, answer);
        for (size_t i = 0; i < sample->aggregate_count; i++) {
            const pv_aggregate *aggregate = sample->aggregates[i];
            if (!pv_amount_counts(&aggregate->amount, row)) continue;
            size_t cell = pv_cell_of(aggregate, row);
            pv_addend own =
                pv_amount_exact(&aggregate->amount, row, study->cells[cell].side, answer);
            if (isnan(own.sum))
                study->tallies[cell].unknown++;
            else if (own.rows != 0)
                add_row(aggregate, row, own.sum, &study->tallies[cell]);
        }
    }
}

void pv_study_tally(pv_study *study) {
    for (size_t i = 0; i < study->sample_count; i++)
        pv_study_tally_sample(study, study->samples[i]);
}

double pv_sample_growth(const pv_sample *sample) {
    return (double)sample->rows / (double)(sample->end - sample->first);
}

double pv_cell_value(const pv_study *study, size_t cell) {
    const pv_amount *amount = &study->cells[cell].aggregate->amount;
    const pv_tally *tally = &study->tallies[cell];
    if (pv_term_is_total(amount->term)) return tally->sum * pv_sample_growth(amount->sample);
    if (tally->rows == 0) return NAN;
    return amount->term->measure == PV_MEASURE_WORST ? tally->most : tally->sum / tally->rows;
}

pv_ends pv_span_ends(const pv_study *study, const pv_span *span) {
    pv_ends ends = {PV_NONE, PV_NONE};
    double top = -INFINITY, bottom = INFINITY;
    for (uint32_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
        double value = pv_cell_value(study, cell);
        if (!isfinite(value)) continue;
        if (value > top) top = value, ends.top = cell;
        if (value <= bottom) bottom = value, ends.bottom = cell;
    }
    return ends;
}

double pv_span_value(const pv_span *span, double top, double bottom) {
    switch (span->aggregate->amount.term->spread) {
    case PV_SPREAD_GAP: return top - bottom;
    case PV_SPREAD_RATIO: return top == bottom ? 1 : bottom / top;
    default: return top;
    }
}

double pv_check_value(const pv_study *study, const pv_check *check) {
    double sum = 0;
    for (const pv_span *span = check->spans; span < check->spans + check->span_count; span++) {
        pv_ends ends = pv_span_ends(study, span);
        if (ends.top == PV_NONE) return NAN;
        sum += span->factor * pv_span_value(span, pv_cell_value(study, ends.top),
                                            pv_cell_value(study, ends.bottom));
    }
    return isfinite(sum) ? sum : NAN;
}

double pv_check_excess(const pv_check *check, double value) {
    double excess = check->sign * (value - check->bound);
    return check->statement->limit->relation == PV_EXACTLY ? fabs(excess) : excess;
}

bool pv_check_admits(const pv_check *check, double value) {
    pv_relation relation = check->statement->limit->relation;
    double excess = pv_check_excess(check, value), slack = ROUNDING * fabs(check->bound);
    return relation == PV_BELOW || relation == PV_ABOVE ? excess < -slack : excess <= slack;
}

double pv_check_room(const pv_check *check) {
    double best = 0;
    for (const pv_span *span = check->spans; span < check->spans + check->span_count; span++) {
        const pv_aggregate *aggregate = span->aggregate;
        const pv_term *term = aggregate->amount.term;
        bool falls = check->sign * span->factor > 0;
        if (term->spread != PV_SPREAD_NONE)
            best += term->spread == PV_SPREAD_RATIO ? span->factor : 0;
        else if (aggregate->assumed || pv_term_is_total(term) || (aggregate->clipped && !falls))
            return INFINITY;
        else
            best += span->factor * (falls ? aggregate->least : aggregate->most);
    }
    return check->sign * (check->bound - best);
}

bool pv_check_is_share(const pv_check *check) {
    const pv_limit *limit = check->statement->limit;
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++)
        if (term->measure != PV_MEASURE_SHARE && term->spread != PV_SPREAD_RATIO) return false;
    return true;
}

const char *pv_check_op(const pv_check *check) {
    static const char *const ops[] = {"<=", "<", ">=", ">", "=="};
    return ops[check->statement->limit->relation];
}

pv_shown pv_show_check(const pv_study *study, const pv_check *check) {
    char text[2 * sizeof(pv_shown)];
    const char *name = study->program->rules[check->statement->rule].name;
    if (!check->group) return pv_show_text(pv_text_of(name));
    snprintf(text, sizeof text, "%s (%s)", name, check->group);
    return pv_show_text(pv_text_of(text));
}
