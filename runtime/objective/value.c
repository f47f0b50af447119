// Tallies real outputs, and adds the tallies up into the values that limits bound.
#include "runtime/objective/study.h"

#include <stdio.h>

void pv_tally_add(pv_tally *total, const pv_tally *part) {
    total->unknown += part->unknown;
    if (part->rows == 0) return;
    if (total->rows == 0 || part->least < total->least) total->least = part->least;
    if (total->rows == 0 || part->most > total->most) {
        total->most = part->most;
        total->worst_row = part->worst_row;
    }
    total->lines += part->lines;
    total->rows += part->rows;
    total->sum += part->sum;
    total->size += part->size;
    total->clipped_sum += part->clipped_sum;
    total->clipped_squares += part->clipped_squares;
}

static void add_row(const pv_aggregate *aggregate, size_t row, double amount, pv_tally *tally) {
    uint32_t line = aggregate->amount.sample->lines[row];
    double clipped = aggregate->clipped && amount > aggregate->most ? aggregate->most : amount;
    pv_tally_add(tally, &(pv_tally){.rows = 1,
                                    .sum = amount,
                                    .size = fabs(amount),
                                    .lines = tally->rows == 0 || line != tally->last_line,
                                    .clipped_sum = clipped,
                                    .clipped_squares = clipped * clipped,
                                    .least = amount,
                                    .most = amount,
                                    .worst_row = (uint32_t)row});
    tally->last_line = line;
}

void pv_study_tally_sample(pv_study *study, const pv_sample *sample) {
    for (size_t cell = 0; cell < study->cell_count; cell++)
        if (study->cells[cell].aggregate->amount.sample == sample)
            study->tallies[cell] = (pv_tally){0};
    pv_row_answer *answer = study->answers[0];
    for (size_t place = 0; sample->aggregate_count && place < pv_sample_count(sample); place++) {
        size_t row = pv_sample_row(sample, place);
        if (sample->block && !pv_sample_is_copy(study, sample, row)) continue;
        pv_study_read(study, sample, row, PV_EXACT, answer);
        if (sample->data.outputs) {
            int32_t output = sample->data.outputs[sample->lines[row]];
            answer->label = output < 0 ? PV_NO_LABEL : output;
        }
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

static pv_quantity read_cell(const pv_study *study, size_t cell) {
    const pv_amount *amount = &study->cells[cell].aggregate->amount;
    const pv_tally *tally = &study->tallies[cell];
    pv_quantity own =
        pv_term_measure(amount->term, tally->rows, tally->sum, tally->size, tally->most);
    if (!pv_term_is_total(amount->term)) return own;
    double growth = (double)amount->sample->rows / (double)pv_sample_count(amount->sample);
    return (pv_quantity){own.value * growth, own.size * growth};
}

double pv_cell_value(const pv_study *study, size_t cell) {
    return read_cell(study, cell).value;
}

pv_ends pv_span_ends(const pv_study *study, const pv_term_span *span) {
    pv_ends ends = {PV_NONE, PV_NONE};
    double top = -INFINITY, bottom = INFINITY;
    for (uint32_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
        double value = pv_cell_value(study, cell);
        if (!isfinite(value)) continue;
        if (value > top) {
            top = value;
            ends.top = cell;
        }
        if (value <= bottom) {
            bottom = value;
            ends.bottom = cell;
        }
    }
    return ends;
}

double pv_span_value(const pv_term_span *span, double top, double bottom) {
    pv_quantity ends[] = {{top, fabs(top)}, {bottom, fabs(bottom)}};
    return pv_term_spread(pv_span_term(span), ends[0], ends[1]).value;
}

static pv_quantity read_check(const pv_study *study, const pv_constraint *check) {
    pv_quantity sum = {0, 0};
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        pv_ends ends = pv_span_ends(study, span);
        if (ends.top == PV_NONE) return (pv_quantity){NAN, 0};
        pv_quantity own = pv_term_spread(pv_span_term(span), read_cell(study, ends.top),
                                         read_cell(study, ends.bottom));
        sum.value += span->factor * own.value;
        sum.size += fabs(span->factor) * own.size;
    }
    return isfinite(sum.value) ? sum : (pv_quantity){NAN, 0};
}

double pv_constraint_value(const pv_study *study, const pv_constraint *check) {
    return read_check(study, check).value;
}

bool pv_constraint_is_met(const pv_study *study, const pv_constraint *check, double tightening) {
    pv_quantity own = read_check(study, check);
    own.value += check->sign * tightening;
    return pv_limit_admits(check->statement->limit, own, check->bound);
}

bool pv_constraint_admits(const pv_constraint *check, double value) {
    return pv_limit_admits(check->statement->limit, (pv_quantity){value, fabs(value)},
                           check->bound);
}

double pv_constraint_room(const pv_constraint *check) {
    double best = 0;
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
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

bool pv_constraint_always_holds(const pv_constraint *check) {
    double worst = 0;
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        const pv_aggregate *own = span->aggregate;
        const pv_term *term = own->amount.term;
        if (own->assumed || own->clipped || pv_term_is_total(term)) return false;
        if (term->spread != PV_SPREAD_NONE)
            worst += span->factor * pv_span_value(span, own->most, own->least);
        else
            worst += span->factor * (check->sign * span->factor > 0 ? own->most : own->least);
    }
    return !pv_constraint_is_equality(check) && pv_constraint_admits(check, worst);
}

double pv_constraint_scale(const pv_constraint *check) {
    double scale = fabs(check->bound);
    for (const pv_term_span *span = check->spans;
         check->bound == 0 && span < check->spans + check->span_count; span++) {
        double size = fmax(fabs(span->aggregate->least), fabs(span->aggregate->most));
        if (isfinite(size) && !span->aggregate->clipped)
            scale = fmax(scale, fabs(span->factor) * size);
    }
    return scale > 0 ? scale : 1;
}

bool pv_constraint_is_share(const pv_constraint *check) {
    const pv_limit *limit = check->statement->limit;
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++)
        if (!pv_term_is_fraction(term)) return false;
    return true;
}

pv_shown pv_show_limit(const pv_constraint *check, double bound) {
    pv_shown out;
    snprintf(out.text, sizeof out.text, "%s %.40s", pv_limit_symbol(check->statement->limit),
             pv_show_figure(bound, pv_constraint_is_share(check)).text);
    return out;
}

pv_shown pv_show_constraint(const pv_study *study, const pv_constraint *check) {
    char text[2 * sizeof(pv_shown)];
    const char *name = study->program->rules[check->statement->rule].name;
    if (!check->group) return pv_show_text(pv_text_of(name));
    snprintf(text, sizeof text, "%s (%s)", name, check->group);
    return pv_show_text(pv_text_of(text));
}
