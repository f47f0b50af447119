// Between rounds: sets every step size from the data.
// A cut's penalty weight starts from the variance of its rows, so that no choice of units changes
// it, and grows while the model does less than it is asked. Its trust falls when the real value
// overshoots. A check's margin widens when it keeps just missing.
#include "runtime/objective/cuts.h"
#include "runtime/objective/loss.h"

#define MOST_RHO_FACTOR 1e7
#define SMOOTH_MARGIN 1e-4 // in tolerances
#define MOST_GROWTH 4      // of a multiplier in one round, as a share of itself
#define MOST_SHARPNESS 16
// A fit to some folds only shows how the others differ, so it need only come this near its limits.
#define LEEWAY 0.5 // tolerances

// Whether a row's amount jumps as the scores change.
static bool is_stepped(const pv_program *program, const pv_term *term) {
    return (pv_term_reads(program, term) & PV_READS_LABEL) || pv_term_counts(term) ||
           pv_term_given_moves(program, term);
}

static void start_demand(pv_lagrangian *self, size_t number) {
    pv_study *study = self->study;
    const pv_constraint *check = &study->checks[number];
    bool moves = false, known = !isnan(check->bound);
    // Under costs the probabilities are settled before any limit is looked at.
    unsigned movable = PV_READS_LABEL | (study->every_truth ? 0 : PV_READS_MODEL);
    bool smooth =
        check->sample->perturbation.kind != PV_PERTURB_ATTACK && check->sample->block_count == 1;
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        const pv_term *term = pv_span_term(span);
        moves |= pv_term_reads(study->program, term) & movable;
        known &= !isnan(span->factor) && (pv_span_ends(study, span).top != PV_NONE ||
                                          pv_term_given_moves(study->program, term));
        smooth &= !is_stepped(study->program, term) && span->cell_count <= PV_MANY_GROUPS;
    }
    pv_demand *demand = &self->demands[number];
    *demand = (pv_demand){.fixed = !moves || !known || !self->fitted[check->sample->index],
                          .smooth = smooth,
                          .excess = INFINITY,
                          .rho_factor = 1,
                          .rho = 1};
    if (demand->fixed || !pv_constraint_is_worst(check)) return;
    // The groups of one statement have no row in common, so they share an array.
    for (size_t i = number;
         i-- > 0 && study->checks[i].statement == check->statement && !demand->row_multipliers;)
        demand->row_multipliers = self->demands[i].row_multipliers;
    if (!demand->row_multipliers)
        demand->row_multipliers = PV_NEW(&study->arena, double, check->sample->rows);
}

// Weights are divided by their mean, so that their scale does not weigh the loss against the
// limits.
static void weigh_rows(pv_lagrangian *self, const double *weights) {
    const pv_study *study = self->study;
    const pv_sample *sample = study->samples[0];
    double total = 0;
    for (size_t place = 0; place < pv_sample_count(sample); place++) {
        size_t row = pv_sample_row(sample, place);
        const uint32_t *mask = self->through_rules ? sample->masks + row * study->words : NULL;
        double weight = weights ? weights[sample->lines[row]] : 1;
        if (sample->truth[row] >= 0) {
            self->rows++;
            total += weight;
        }
        if (pv_loss_has_gradient(mask, study->labels, sample->truth[row]))
            self->weights[row] = weight;
    }
    self->rows = fmax(self->rows, 1);
    self->mean_weight = total > 0 ? total / self->rows : 1;
    for (size_t row = 0; weights && row < sample->rows; row++)
        self->weights[row] /= self->mean_weight;
}

pv_status pv_lagrangian_start(pv_lagrangian *self, const double *weights, pv_error *err) {
    pv_study *study = self->study;
    pv_arena *arena = &study->arena;
    self->sharpness = 1;
    self->weights = PV_NEW(arena, double, study->samples[0]->rows);
    self->fitted = PV_NEW(arena, size_t, study->sample_count);
    self->demands = PV_NEW(arena, pv_demand, study->check_count);
    self->cells = PV_NEW(arena, pv_relaxed, study->cell_count);
    self->sums =
        PV_NEW(arena, pv_addend, (PV_OBJECTIVE_PARTS + 1) * (study->cell_count + PV_SUMS_PADDING));
    if (arena->failed) return pv_fail_memory(err);
    weigh_rows(self, weights);
    for (size_t i = 0; i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        self->fitted[i] = sample->marks[PV_MARK_FITTED] - (sample->fold_end - sample->fold_first);
        if (!sample->gradient)
            sample->gradient = PV_NEW(arena, double, sample->rows * study->labels);
    }
    for (size_t i = 0; i < study->check_count; i++) start_demand(self, i);
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}

double pv_lagrangian_tightening(const pv_lagrangian *self, size_t check) {
    const pv_demand *demand = &self->demands[check];
    return demand->tightening +
           pv_constraint_allowance(self->study, &self->study->checks[check], demand->errors);
}

bool pv_lagrangian_is_met(const pv_lagrangian *self, size_t check) {
    const pv_demand *demand = &self->demands[check];
    double leeway =
        self->held_out.count && !demand->row_multipliers ? LEEWAY * demand->tolerance : 0;
    return pv_constraint_is_met(self->study, &self->study->checks[check],
                                pv_lagrangian_tightening(self, check) - leeway);
}

static void linearise(const pv_study *study, const pv_constraint *check, pv_cut *cut) {
    cut->entry_count = 0;
    for (size_t i = 0; i < check->span_count; i++) {
        pv_ends ends = cut->ends[i];
        pv_spread spread = check->spans[i].aggregate->amount.term->spread;
        double by_top = cut->sign * check->spans[i].factor, by_bottom = -by_top;
        if (spread == PV_SPREAD_RATIO) {
            double bottom = fmax(pv_cell_value(study, ends.bottom), 0);
            double top = fmax(fmax(pv_cell_value(study, ends.top), bottom / 2),
                              pv_cell_error(study, ends.top));
            by_bottom = top > 0 ? by_top / top : by_top;
            by_top = -by_bottom * (top > 0 ? bottom / top : 1);
        }
        cut->entries[cut->entry_count++] = (pv_cut_entry){ends.top, by_top};
        if (spread != PV_SPREAD_NONE)
            cut->entries[cut->entry_count++] = (pv_cut_entry){ends.bottom, by_bottom};
    }
}

// The variance of the cut's value, times the rows. Where rows hardly differ, the limit gives a
// scale.
static double cut_variance(const pv_lagrangian *self, const pv_constraint *check,
                           const pv_cut *cut) {
    if (!cut->ends) return 0.1;
    const pv_sample *sample = check->sample;
    double sum = 0, seen = (double)pv_sample_count(sample) / (double)self->fitted[sample->index];
    for (size_t i = 0; i < cut->entry_count; i++) {
        double error = cut->entries[i].factor * pv_cell_error(self->study, cut->entries[i].cell);
        if (isfinite(error)) sum += error * error * seen * self->rows;
    }
    double least = 0.2 * (pv_constraint_is_share(check) ? 1 : fabs(check->bound));
    if (least == 0) least = 1e-4 * pv_constraint_scale(check);
    return fmax(sum, least * least);
}

static double cut_excess(const pv_lagrangian *self, size_t number, const pv_cut *cut) {
    double excess = pv_lagrangian_excess(self, number, cut);
    return isfinite(excess) ? excess : isnan(excess) ? 0 : -1;
}

static void review_cut(pv_lagrangian *self, size_t number, pv_cut *cut) {
    const pv_constraint *check = &self->study->checks[number];
    const pv_demand *demand = &self->demands[number];
    double before = cut->excess, asked = cut->trust * before;
    cut->excess = cut_excess(self, number, cut);
    if (self->tuning.exact && cut->multiplier > 0) {
        bool undone = fabs(cut->residual) > 0.25 * fabs(asked);
        if (undone && fabs(cut->excess) > demand->margin)
            cut->rho_factor = fmin(4 * cut->rho_factor, MOST_RHO_FACTOR);
        double left = before != 0 ? cut->excess / before : 0;
        if (!demand->smooth && left < -0.5) cut->trust = fmax(cut->trust * 0.6, 0.1);
        if (!demand->smooth && left > 0.5 && !undone) cut->trust = fmin(cut->trust * 1.4, 3);
    }
    if (cut->ends) linearise(self->study, check, cut);
    cut->rho =
        self->tuning.rho * cut->rho_factor * demand->rho_factor / cut_variance(self, check, cut);
    // A multiplier that leapt would only make the next round's minimum hard to find.
    if (self->tuning.exact && cut->multiplier > 0 && cut->excess > 0) {
        double most = MOST_GROWTH * cut->multiplier / (cut->trust * cut->excess);
        cut->rho = fmin(cut->rho, fmax(most, cut->rho / cut->rho_factor));
    }
    if (self->tuning.exact || !cut->ends || !pv_sample_moves(check->sample)) return;
    cut->scale = pv_constraint_is_share(check) ? 0.5 : fmax(fabs(check->bound), demand->tolerance);
    cut->most_estimate = 4 * demand->rho_factor / cut->scale;
}

// A standard error of the value; or for `worst`, which has none, its limit.
static double find_tolerance(const pv_study *study, const pv_constraint *check, bool pointwise) {
    if (pointwise)
        return check->bound != 0 ? fabs(check->bound) : 0.01 * pv_constraint_scale(check);
    double error = pv_constraint_error(study, check);
    return error > 0 ? error : (check->bound != 0 ? 1e-3 : 1e-9) * pv_constraint_scale(check);
}

// The margin that a check starts with, and the most that it may grow to.
typedef struct margins {
    double first, most;
} margins;

static margins find_margins(const pv_lagrangian *self, size_t number) {
    const pv_constraint *check = &self->study->checks[number];
    const pv_demand *demand = &self->demands[number];
    margins tolerances = {self->tuning.margin, 2};
    if (demand->row_multipliers) {
        // Every row can have a shift of 0 at once, which is not so of a loss.
        bool shifts = check->spans->aggregate->amount.needs & PV_NEEDS_SHIFT;
        tolerances = shifts && !self->tuning.exact ? (margins){0.5, 0.5} : (margins){0.02, 0.1};
    }
    if (self->tuning.exact && demand->smooth)
        tolerances.first = demand->row_multipliers ? SMOOTH_MARGIN / 10 : SMOOTH_MARGIN;

    // An aim past the best possible value would never be reached. A share that must be at its very
    // best needs a little push all the same, or its multiplier would stop short.
    const pv_limit *limit = check->statement->limit;
    double room = pv_constraint_room(check) - pv_lagrangian_tightening(self, number);
    double most = fmin(tolerances.most * demand->tolerance, room / 2);
    if (room <= 0) most = limit->terms->spread == PV_SPREAD_NONE ? demand->tolerance / 10 : 0;
    if (pv_constraint_is_equality(check)) most = 0;
    return (margins){tolerances.first * demand->tolerance, most};
}

// For a check that has missed again, when it should have settled.
static double wider_margin(const pv_lagrangian *self, const pv_demand *demand, double before) {
    double excess = fmax(demand->excess, 0), margin = demand->margin;
    if (!self->tuning.exact) return margin + fmin(excess, demand->tolerance);
    if (!(excess > before / 2)) return margin; // It is closing in by itself.
    if (demand->smooth) return excess < 30 * margin ? 1.5 * margin : margin;
    return excess < demand->tolerance ? 1.5 * margin + 0.2 * excess : margin;
}

// One minibatch must not be able to wreck a network, so there a row's estimate has a cap.
static void set_row_steps(const pv_lagrangian *self, pv_demand *demand) {
    demand->most_estimate = self->tuning.exact ? INFINITY : 2 * demand->rho_factor;
    demand->rho = self->tuning.exact ? demand->rho_factor / (demand->tolerance * demand->tolerance)
                                     : demand->most_estimate / demand->tolerance;
}

static void review_demand(pv_lagrangian *self, size_t number, bool late) {
    const pv_constraint *check = &self->study->checks[number];
    pv_demand *demand = &self->demands[number];
    double value = pv_constraint_value(self->study, check), before = demand->excess;
    bool missed = !pv_lagrangian_is_met(self, number);
    demand->excess = pv_constraint_excess(check, value) + pv_lagrangian_tightening(self, number);
    demand->tolerance = find_tolerance(self->study, check, demand->row_multipliers != NULL);

    margins range = find_margins(self, number);
    if (!late) demand->margin = range.first;
    if (late && missed) demand->margin = wider_margin(self, demand, before);
    demand->margin = fmin(demand->margin, range.most);

    bool slow = self->tuning.exact ? demand->row_multipliers && demand->excess > before / 4
                                   : demand->row_multipliers || late;
    if (missed && slow)
        demand->rho_factor =
            fmin((self->tuning.exact ? 5 : 1.5) * demand->rho_factor, MOST_RHO_FACTOR);
    if (demand->row_multipliers) set_row_steps(self, demand);
}

pv_status pv_lagrangian_review(pv_lagrangian *self, bool late, pv_error *err) {
    pv_study *study = self->study;
    for (size_t number = 0; number < study->check_count && !study->arena.failed; number++) {
        pv_demand *demand = &self->demands[number];
        if (demand->fixed) continue;
        review_demand(self, number, late);
        if (!demand->row_multipliers) pv_cuts_find(self, number);
        for (size_t i = 0; i < demand->cut_count; i++) review_cut(self, number, &demand->cuts[i]);
    }
    return study->arena.failed ? pv_fail_memory(err) : PV_OK;
}

bool pv_lagrangian_sharpen(pv_lagrangian *self, bool met_too) {
    bool helps = false;
    for (size_t number = 0; number < self->study->check_count; number++) {
        const pv_constraint *check = &self->study->checks[number];
        const pv_demand *demand = &self->demands[number];
        if (demand->fixed || (!met_too && demand->excess <= demand->tightening)) continue;
        for (size_t i = 0; i < check->span_count; i++)
            helps |= is_stepped(self->study->program, pv_span_term(&check->spans[i]));
    }
    if (!helps || self->sharpness >= MOST_SHARPNESS) return false;
    self->sharpness *= met_too ? 2 : 4;
    return true;
}

void pv_lagrangian_reset(pv_lagrangian *self) {
    for (size_t number = 0; number < self->study->check_count; number++) {
        pv_demand *demand = &self->demands[number];
        if (demand->row_multipliers) continue;
        demand->rho_factor = 1;
        demand->cuts = NULL;
        demand->cut_count = 0;
    }
}

double pv_lagrangian_distance(const pv_lagrangian *self) {
    double far = 0;
    for (size_t number = 0; number < self->study->check_count; number++) {
        const pv_demand *demand = &self->demands[number];
        if (!demand->fixed)
            far = fmax(far, isnan(demand->excess) ? INFINITY : demand->excess / demand->tolerance);
    }
    return far;
}

bool pv_lagrangian_is_settled(const pv_lagrangian *self) {
    for (size_t number = 0; number < self->study->check_count; number++) {
        const pv_demand *demand = &self->demands[number];
        double near = fmax(2 * demand->margin, demand->smooth ? 0 : 0.1 * demand->tolerance);
        if (self->held_out.count && !demand->row_multipliers)
            near = fmax(near, LEEWAY * demand->tolerance);
        if (!self->tuning.exact) near = demand->margin + 2 * demand->tolerance;
        if (self->tuning.exact && demand->row_multipliers && demand->residual > near) return false;
        for (size_t i = 0; i < demand->cut_count; i++) {
            const pv_cut *cut = &demand->cuts[i];
            if (cut->ends && cut->multiplier > 0 && cut_excess(self, number, cut) < -near)
                return false;
        }
    }
    return true;
}
