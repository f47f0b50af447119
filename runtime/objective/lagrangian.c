// The penalty and its slopes, from smoothed outputs.
#include "runtime/objective/lagrangian.h"

#define FEWEST_ROWS 1e-9

static double penalty_of(double pull, double multiplier, double stiffness) {
    return (pull - multiplier) * (pull + multiplier) / (2 * stiffness);
}

// A row's excess over a ceiling on `worst` is its addend times this.
static pv_addend row_slope(const pv_lagrangian *self, const pv_cell *cell) {
    const pv_check *check = &self->study->checks[cell->check];
    const pv_demand *demand = &self->demands[cell->check];
    return (pv_addend){check->sign * check->spans->factor,
                       demand->tightening + demand->margin - check->sign * check->bound};
}

static double row_pull(const pv_lagrangian *self, const pv_cell *cell, size_t row, pv_addend own) {
    pv_addend slope = row_slope(self, cell);
    double excess = slope.sum * own.sum + slope.rows * own.rows;
    double pull =
        cell->aggregate->row_multipliers[row] + self->demands[cell->check].stiffness * excess;
    double most = self->demands[cell->check].most_pull;
    return pull > most ? most : pull > 0 ? pull : 0;
}

double pv_lagrangian_add_row(const pv_lagrangian *self, const pv_sample *sample, size_t row,
                             pv_answer *answer, double weight, pv_addend *sums) {
    double penalty = 0;
    for (size_t i = 0; i < sample->aggregate_count; i++) {
        const pv_aggregate *aggregate = sample->aggregates[i];
        if (!pv_amount_counts(&aggregate->amount, row)) continue;
        size_t number = pv_cell_of(aggregate, row);
        const pv_cell *cell = &self->study->cells[number];
        const pv_demand *demand = &self->demands[cell->check];
        if (demand->fixed) continue;
        pv_addend own = pv_amount_smooth(&aggregate->amount, row, cell->side, answer);
        if (demand->pointwise) {
            penalty += penalty_of(row_pull(self, cell, row, own), aggregate->row_multipliers[row],
                                  demand->stiffness);
        }
        sums[number].sum += weight * own.sum;
        sums[number].rows += weight * own.rows;
    }
    return penalty;
}

void pv_lagrangian_pull_row(const pv_lagrangian *self, const pv_sample *sample, size_t row,
                            pv_answer *answer, double weight) {
    for (size_t i = 0; i < sample->aggregate_count; i++) {
        const pv_amount *amount = &sample->aggregates[i]->amount;
        if (!pv_amount_counts(amount, row)) continue;
        size_t number = pv_cell_of(sample->aggregates[i], row);
        const pv_cell *cell = &self->study->cells[number];
        const pv_demand *demand = &self->demands[cell->check];
        pv_addend slope = self->cells[number].slope;
        double factor = weight * self->rows;
        if (demand->fixed) continue;
        if (demand->pointwise) {
            slope = row_slope(self, cell);
            factor = weight *
                     row_pull(self, cell, row, pv_amount_smooth(amount, row, cell->side, answer));
        }
        if (factor == 0 || (slope.sum == 0 && slope.rows == 0)) continue;
        pv_amount_pull(amount, row, cell->side,
                       (pv_addend){factor * slope.sum, factor * slope.rows}, answer);
    }
}

// A cell's smoothed value, and its slopes on the sums.
static double relax(const pv_lagrangian *self, size_t cell, pv_addend sums, pv_addend *slope) {
    const pv_amount *amount = &self->study->cells[cell].aggregate->amount;
    if (pv_term_is_total(amount->term)) {
        double growth =
            (double)amount->sample->rows / (double)amount->sample->marks[PV_MARK_FITTED];
        *slope = (pv_addend){growth, 0};
        return growth * sums.sum;
    }
    double rows = fmax(sums.rows, FEWEST_ROWS), value = sums.sum / rows;
    *slope = (pv_addend){1 / rows, -value / rows};
    return value;
}

void pv_lagrangian_anchor(pv_lagrangian *self, const pv_addend *sums) {
    for (size_t cell = 0; cell < self->study->cell_count; cell++) {
        pv_addend slope;
        self->cells[cell].anchor = relax(self, cell, sums[cell], &slope);
        self->cells[cell].anchor_rows = sums[cell].rows;
    }
}

static double entry_change(const pv_lagrangian *self, const pv_cut *cut, size_t cell,
                           const pv_addend *sums, pv_addend *slope) {
    if (cut->ends) return relax(self, cell, sums[cell], slope) - self->cells[cell].anchor;
    *slope = (pv_addend){0, 1};
    return sums[cell].rows - self->cells[cell].anchor_rows;
}

// A network takes epochs to withstand an attack, however hard it is pulled. A multiplier that
// summed the excess all that while would never come down again, so it moves by bounded ratios.
static double pull_by_ratio(const pv_cut *cut, double excess) {
    const double least = 0.05, gain = 1.5, most_excess = 0.5;
    double ratio = exp(gain * fmax(fmin(excess / cut->scale, most_excess), -most_excess));
    return fmin((cut->multiplier + least) * ratio - least, cut->most_pull);
}

static double price_cut(pv_lagrangian *self, pv_cut *cut, const pv_addend *sums) {
    const pv_cut_entry *end = cut->entries + cut->entry_count;
    double excess = cut->trust * cut->excess;
    pv_addend slope;
    for (const pv_cut_entry *entry = cut->entries; entry < end; entry++)
        excess += entry->factor * entry_change(self, cut, entry->cell, sums, &slope);
    cut->pull = fmax(
        cut->scale > 0 ? pull_by_ratio(cut, excess) : cut->multiplier + cut->stiffness * excess, 0);
    for (const pv_cut_entry *entry = cut->entries; entry < end && cut->pull > 0; entry++) {
        entry_change(self, cut, entry->cell, sums, &slope);
        self->cells[entry->cell].slope.sum += cut->pull * entry->factor * slope.sum;
        self->cells[entry->cell].slope.rows += cut->pull * entry->factor * slope.rows;
    }
    return penalty_of(cut->pull, cut->multiplier, cut->stiffness);
}

double pv_lagrangian_price(pv_lagrangian *self, const pv_addend *sums) {
    double penalty = 0;
    for (size_t cell = 0; cell < self->study->cell_count; cell++)
        self->cells[cell].slope = (pv_addend){0, 0};
    for (size_t check = 0; check < self->study->check_count; check++) {
        pv_demand *demand = &self->demands[check];
        for (size_t i = 0; i < demand->cut_count; i++)
            penalty += price_cut(self, &demand->cuts[i], sums);
    }
    return penalty;
}

void pv_lagrangian_commit(pv_lagrangian *self, double share) {
    for (size_t check = 0; check < self->study->check_count; check++) {
        pv_demand *demand = &self->demands[check];
        for (pv_cut *cut = demand->cuts; cut && cut < demand->cuts + demand->cut_count; cut++) {
            cut->shortfall = (cut->pull - cut->multiplier) / cut->stiffness;
            cut->multiplier += share * (cut->pull - cut->multiplier);
        }
    }
}

static void commit_aggregate(pv_lagrangian *self, const pv_aggregate *aggregate) {
    const pv_study *study = self->study;
    const pv_sample *sample = aggregate->amount.sample;
    for (size_t row = sample->first; row < sample->end; row++) {
        if (!pv_amount_counts(&aggregate->amount, row)) continue;
        const pv_cell *cell = &study->cells[pv_cell_of(aggregate, row)];
        pv_demand *demand = &self->demands[cell->check];
        if (!demand->pointwise) continue;
        pv_study_read(study, sample, row, self->sharpness, study->answers[0]);
        double pull =
            row_pull(self, cell, row,
                     pv_amount_smooth(&aggregate->amount, row, cell->side, study->answers[0]));
        double moved = fabs(pull - aggregate->row_multipliers[row]) / demand->stiffness;
        demand->shortfall = fmax(demand->shortfall, moved);
        aggregate->row_multipliers[row] = pull;
        demand->row_total += pull;
    }
}

void pv_lagrangian_commit_rows(pv_lagrangian *self) {
    const pv_study *study = self->study;
    for (size_t check = 0; check < study->check_count; check++)
        self->demands[check].shortfall = self->demands[check].row_total = 0;
    for (size_t i = 0; i < study->sample_count; i++) {
        const pv_sample *sample = study->samples[i];
        for (size_t j = 0; j < sample->aggregate_count; j++)
            if (sample->aggregates[j]->row_multipliers)
                commit_aggregate(self, sample->aggregates[j]);
    }
}

double pv_lagrangian_multiplier(const pv_lagrangian *self, size_t check) {
    const pv_demand *demand = &self->demands[check];
    double sum = demand->row_total / self->rows;
    for (size_t i = 0; i < demand->cut_count; i++)
        if (demand->cuts[i].ends) sum += demand->cuts[i].sign * demand->cuts[i].multiplier;
    return fabs(sum);
}
