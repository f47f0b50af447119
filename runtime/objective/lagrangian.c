// The loss, the penalty and their slopes, from smoothed outputs. The penalty is a function of sums
// over all rows, so it takes two passes: one for the sums, and one for the gradient.
#include "runtime/objective/lagrangian.h"

#include <string.h>

#include "runtime/objective/loss.h"

#define FEWEST_ROWS 1e-9

double pv_lagrangian_loss(const pv_lagrangian *self, size_t row, const double *scores,
                          double *slopes) {
    const pv_study *study = self->study;
    double weight = self->weights[row];
    for (size_t k = 0; k < study->labels; k++) slopes[k] = weight != 0 ? scores[k] : 0;
    if (weight == 0) return 0;
    const pv_sample *sample = study->samples[0];
    const uint32_t *mask = self->through_rules ? sample->masks + row * study->words : NULL;
    double loss = pv_loss_cross_entropy(slopes, mask, study->labels, (size_t)sample->truth[row]);
    for (size_t k = 0; k < study->labels; k++) slopes[k] *= weight;
    return weight * loss;
}

static double penalty_of(double estimate, double multiplier, double rho) {
    return (estimate - multiplier) * (estimate + multiplier) / (2 * rho);
}

// A row's excess over a ceiling on `worst` is its addend times this.
static pv_addend row_slope(const pv_lagrangian *self, const pv_group_cell *cell) {
    const pv_constraint *check = &self->study->checks[cell->check];
    const pv_demand *demand = &self->demands[cell->check];
    return (pv_addend){check->sign * check->spans->factor,
                       demand->tightening + demand->margin - check->sign * check->bound};
}

static double row_excess(const pv_lagrangian *self, const pv_group_cell *cell, pv_addend own) {
    pv_addend slope = row_slope(self, cell);
    return slope.sum * own.sum + slope.rows * own.rows;
}

static double row_estimate(const pv_lagrangian *self, const pv_group_cell *cell, size_t row,
                           pv_addend own) {
    const pv_demand *demand = &self->demands[cell->check];
    double estimate = demand->row_multipliers[row] + demand->rho * row_excess(self, cell, own);
    return estimate > 0 ? fmin(estimate, demand->most_estimate) : 0;
}

double pv_lagrangian_add_row(const pv_lagrangian *self, const pv_sample *sample, size_t row,
                             pv_row_answer *answer, double weight, pv_addend *sums) {
    double penalty = 0;
    for (size_t i = 0; i < sample->aggregate_count; i++) {
        const pv_aggregate *aggregate = sample->aggregates[i];
        if (!pv_amount_counts(&aggregate->amount, row)) continue;
        size_t number = pv_cell_of(aggregate, row);
        const pv_group_cell *cell = &self->study->cells[number];
        const pv_demand *demand = &self->demands[cell->check];
        if (demand->fixed) continue;
        pv_addend own = pv_amount_smooth(&aggregate->amount, row, cell->side, answer);
        if (demand->row_multipliers) {
            double multiplier = demand->row_multipliers[row],
                   estimate = row_estimate(self, cell, row, own);
            penalty += penalty_of(estimate, multiplier, demand->rho);
            if (estimate == demand->most_estimate) // Past the cap it goes on in a straight line.
                penalty += estimate *
                           (row_excess(self, cell, own) - (estimate - multiplier) / demand->rho);
        }
        sums[number].sum += weight * own.sum;
        sums[number].rows += weight * own.rows;
    }
    return penalty;
}

void pv_lagrangian_backward_row(const pv_lagrangian *self, const pv_sample *sample, size_t row,
                                pv_row_answer *answer, double weight) {
    for (size_t i = 0; i < sample->aggregate_count; i++) {
        const pv_amount *amount = &sample->aggregates[i]->amount;
        if (!pv_amount_counts(amount, row)) continue;
        size_t number = pv_cell_of(sample->aggregates[i], row);
        const pv_group_cell *cell = &self->study->cells[number];
        const pv_demand *demand = &self->demands[cell->check];
        pv_addend slope = self->cells[number].slope;
        double factor = weight * self->rows;
        if (demand->fixed) continue;
        if (demand->row_multipliers) {
            slope = row_slope(self, cell);
            factor = weight * row_estimate(self, cell, row,
                                           pv_amount_smooth(amount, row, cell->side, answer));
        }
        if (factor == 0 || (slope.sum == 0 && slope.rows == 0)) continue;
        pv_amount_backward(amount, row, cell->side,
                           (pv_addend){factor * slope.sum, factor * slope.rows}, answer);
    }
}

// A cell's smoothed value, and its slopes on the sums.
static double relax(const pv_lagrangian *self, size_t cell, pv_addend sums, pv_addend *slope) {
    const pv_amount *amount = &self->study->cells[cell].aggregate->amount;
    if (pv_term_is_total(amount->term)) {
        double growth = amount->sample->copies_each * (double)amount->sample->rows /
                        (double)self->fitted[amount->sample->index];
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
static double estimate_by_ratio(const pv_cut *cut, double excess) {
    const double least = 0.05, gain = 1.5, most_excess = 0.5;
    double ratio = exp(gain * fmax(fmin(excess / cut->scale, most_excess), -most_excess));
    return fmin((cut->multiplier + least) * ratio - least, cut->most_estimate);
}

static double price_cut(pv_lagrangian *self, pv_cut *cut, const pv_addend *sums) {
    const pv_cut_entry *end = cut->entries + cut->entry_count;
    double excess = cut->trust * cut->excess;
    pv_addend slope;
    for (const pv_cut_entry *entry = cut->entries; entry < end; entry++)
        excess += entry->factor * entry_change(self, cut, entry->cell, sums, &slope);
    cut->estimate = fmax(
        cut->scale > 0 ? estimate_by_ratio(cut, excess) : cut->multiplier + cut->rho * excess, 0);
    for (const pv_cut_entry *entry = cut->entries; entry < end && cut->estimate > 0; entry++) {
        entry_change(self, cut, entry->cell, sums, &slope);
        self->cells[entry->cell].slope.sum += cut->estimate * entry->factor * slope.sum;
        self->cells[entry->cell].slope.rows += cut->estimate * entry->factor * slope.rows;
    }
    return penalty_of(cut->estimate, cut->multiplier, cut->rho);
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

size_t pv_lagrangian_part(const pv_sample *sample, size_t part) {
    size_t place = pv_sample_count(sample->base) * part / PV_OBJECTIVE_PARTS;
    size_t row = pv_sample_copy(sample, pv_sample_row(sample->base, place));
    return row < sample->fold_end ? row : row - (sample->fold_end - sample->fold_first);
}

typedef struct pass {
    pv_lagrangian *self;
    double totals[PV_OBJECTIVE_PARTS], losses[PV_OBJECTIVE_PARTS];
    bool hessians;
} pass;

static pv_addend *part_sums(const pv_lagrangian *self, size_t part) {
    return self->sums + (part + 1) * (self->study->cell_count + PV_SUMS_PADDING);
}

static void forward_part(void *context, size_t part, size_t worker) {
    pass *work = context;
    const pv_lagrangian *self = work->self;
    const pv_study *study = self->study;
    pv_addend *sums = memset(part_sums(self, part), 0, study->cell_count * sizeof *sums);
    double total = 0, loss = 0;
    for (size_t i = 0; i < study->sample_count; i++) {
        const pv_sample *sample = study->samples[i];
        size_t end = pv_lagrangian_part(sample, part + 1);
        for (size_t place = pv_lagrangian_part(sample, part); place < end; place++) {
            size_t row = pv_sample_row(sample, place), at = row * study->labels;
            if (i == 0) {
                double own =
                    pv_lagrangian_loss(self, row, sample->scores + at, sample->gradient + at);
                loss += own;
                total += own;
            } else {
                memset(sample->gradient + at, 0, study->labels * sizeof *sample->gradient);
            }
            if (!sample->aggregate_count) continue;
            pv_study_read(study, sample, row, self->sharpness, study->answers[worker]);
            total += pv_lagrangian_add_row(self, sample, row, study->answers[worker], 1, sums);
        }
    }
    work->totals[part] = total;
    work->losses[part] = loss;
}

double pv_lagrangian_evaluate(pv_lagrangian *self) {
    pass work = {.self = self};
    size_t cells = self->study->cell_count;
    pv_pool_run(pv_study_pool(self->study), PV_OBJECTIVE_PARTS, forward_part, &work);
    memset(self->sums, 0, cells * sizeof *self->sums);
    double total = self->loss = 0;
    for (size_t part = 0; part < PV_OBJECTIVE_PARTS; part++) {
        const pv_addend *own = part_sums(self, part);
        total += work.totals[part];
        self->loss += work.losses[part];
        for (size_t cell = 0; cell < cells; cell++) {
            self->sums[cell].sum += own[cell].sum;
            self->sums[cell].rows += own[cell].rows;
        }
    }
    return total + self->rows * pv_lagrangian_price(self, self->sums);
}

// The Hessian of a cross-entropy is at most twice its diagonal, p (1 - p). The size of the gradient
// is p, or for the truth 1 - p, so the softmax need not be taken again.
static void bound_loss(double weight, const double *gradient, size_t labels, double *diagonal) {
    for (size_t k = 0; k < labels; k++) {
        double size = fabs(gradient[k]);
        diagonal[k] = size == 0 ? 0 : 2 * size * (1 - size / weight);
    }
}

static void backward_part(void *context, size_t part, size_t worker) {
    const pass *work = context;
    const pv_lagrangian *self = work->self;
    const pv_study *study = self->study;
    pv_row_answer *answer = study->answers[worker];
    for (size_t i = 0; work->hessians && i < study->sample_count; i++) {
        const pv_sample *sample = study->samples[i];
        size_t end = pv_lagrangian_part(sample, part + 1);
        for (size_t place = pv_lagrangian_part(sample, part); place < end; place++) {
            size_t row = pv_sample_row(sample, place), at = row * study->labels;
            bound_loss(i == 0 ? self->weights[row] : 0, sample->gradient + at, study->labels,
                       sample->hessian + at);
        }
    }
    for (size_t i = study->sample_count; i-- > 0;) {
        const pv_sample *sample = study->samples[i];
        if (!sample->aggregate_count) continue;
        size_t end = pv_lagrangian_part(sample, part + 1);
        for (size_t place = pv_lagrangian_part(sample, part); place < end; place++) {
            size_t row = pv_sample_row(sample, place), at = row * study->labels;
            size_t clean = pv_sample_origin(sample, row) * study->labels;
            pv_study_read(study, sample, row, self->sharpness, answer);
            pv_lagrangian_backward_row(self, sample, row, answer, 1);
            pv_answer_add_slopes(answer, sample->gradient + at,
                                 sample->base == sample ? NULL : sample->base->gradient + clean);
            if (work->hessians)
                pv_answer_add_curvature(answer, sample->hessian + at,
                                        sample->base->hessian + clean);
        }
    }
}

void pv_lagrangian_differentiate(pv_lagrangian *self, bool hessians) {
    pass work = {.self = self, .hessians = hessians};
    pv_pool_run(pv_study_pool(self->study), PV_OBJECTIVE_PARTS, backward_part, &work);
}

void pv_lagrangian_commit(pv_lagrangian *self, double share) {
    for (size_t check = 0; check < self->study->check_count; check++) {
        pv_demand *demand = &self->demands[check];
        for (pv_cut *cut = demand->cuts; cut && cut < demand->cuts + demand->cut_count; cut++) {
            cut->residual = (cut->estimate - cut->multiplier) / cut->rho;
            cut->multiplier += share * (cut->estimate - cut->multiplier);
        }
    }
}

static void commit_aggregate(pv_lagrangian *self, const pv_aggregate *aggregate) {
    const pv_study *study = self->study;
    const pv_sample *sample = aggregate->amount.sample;
    for (size_t place = 0; place < pv_sample_count(sample); place++) {
        size_t row = pv_sample_row(sample, place);
        if (!pv_amount_counts(&aggregate->amount, row)) continue;
        const pv_group_cell *cell = &study->cells[pv_cell_of(aggregate, row)];
        pv_demand *demand = &self->demands[cell->check];
        if (!demand->row_multipliers) continue;
        pv_study_read(study, sample, row, self->sharpness, study->answers[0]);
        double estimate =
            row_estimate(self, cell, row,
                         pv_amount_smooth(&aggregate->amount, row, cell->side, study->answers[0]));
        double moved = fabs(estimate - demand->row_multipliers[row]) / demand->rho;
        demand->residual = fmax(demand->residual, moved);
        demand->row_multipliers[row] = estimate;
        demand->row_total += estimate;
    }
}

void pv_lagrangian_commit_rows(pv_lagrangian *self) {
    const pv_study *study = self->study;
    for (size_t check = 0; check < study->check_count; check++)
        self->demands[check].residual = self->demands[check].row_total = 0;
    for (size_t i = 0; i < study->sample_count; i++) {
        const pv_sample *sample = study->samples[i];
        for (size_t j = 0; j < sample->aggregate_count; j++)
            if (sample->aggregates[j]->amount.term->measure == PV_MEASURE_WORST)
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
