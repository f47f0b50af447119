// The fitted and steering rows forecast the bound that the verdict's rows will give, and each limit
// is tightened until that forecast meets it with room for chance. Only then are those rows read.
//
// If they fail the model, there is one more try, with more room. How it is made is settled
// beforehand and reads nothing of theirs, and the two tries share the risk, so the chance that a
// model passes while it breaks a limit stays within 1 - confidence. All limits must pass together,
// so they need not share it as well.
#include "runtime/expect/confidence.h"

#include "runtime/expect/interval.h"

enum { MOST_STAGES = 4 };

static const struct {
    double risk; // its share
    double room; // in standard errors of the verdict's value about the forecast
} tries[] = {{0.75, 1.0}, {0.25, 3.0}};

typedef struct plan {
    pv_search *search;
    pv_study *study;
    double delta, room;
    double *fitted, *steered, *noise, *wanted; // by check
} plan;

static pv_status measure_best(const plan *self, pv_row_mark end, pv_error *err) {
    pv_arena arena = {0};
    void *weights;
    pv_study_select(self->study, PV_MARK_START, end);
    pv_status status = pv_search_best(self->search, &arena, &weights, err);
    if (status == PV_OK)
        status = pv_study_measure(self->study, self->search->fitting->model->learner, weights, err);
    pv_arena_free(&arena);
    return status;
}

static void tally(pv_study *study, pv_row_mark from, pv_row_mark to) {
    pv_study_select(study, from, to);
    pv_study_tally(study);
}

// How far inside its limit the fitted rows' value should be. The study holds the fitted and
// steering rows together, and those give the forecast unless the model flatters the fitted ones.
static double wanted_tightening(const plan *self, size_t number) {
    const pv_check *check = &self->study->checks[number];
    const size_t *marks = check->sample->marks;
    double known = (double)marks[PV_MARK_STEERING],
           growth = ((double)marks[PV_MARK_END] - known) / known;
    double value = pv_check_value(self->study, check), error = pv_check_error(self->study, check);
    double width = check->sign * (pv_check_bound(self->study, check, self->delta, growth) - value);
    double chance = error * sqrt(1 + 1 / growth);
    if (check->sign * (self->steered[number] - self->fitted[number]) > 2.5 * self->noise[number]) {
        value = self->steered[number];
        chance = hypot(self->noise[number], error / sqrt(growth));
    }
    double wanted = check->sign * (value - self->fitted[number]) + width + self->room * chance;
    double most = 0.9 * pv_check_room(check);
    if (!isfinite(wanted) || check->statement->limit->relation == PV_EXACTLY) return 0;
    return fmax(fmin(wanted, most), 0);
}

// Finds the wanted tightenings from the best model, and says whether it is too far from them to
// stand.
static pv_status steer(const plan *self, bool *again, pv_error *err) {
    pv_study *study = self->study;
    PV_TRY(measure_best(self, PV_MARK_STEERING, err));
    tally(study, PV_MARK_START, PV_MARK_FITTED);
    for (size_t i = 0; i < study->check_count; i++)
        self->fitted[i] = pv_check_value(study, &study->checks[i]);
    tally(study, PV_MARK_FITTED, PV_MARK_STEERING);
    for (size_t i = 0; i < study->check_count; i++) {
        self->steered[i] = pv_check_value(study, &study->checks[i]);
        self->noise[i] = pv_check_error(study, &study->checks[i]);
    }
    tally(study, PV_MARK_START, PV_MARK_STEERING);
    *again = false;
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_demand *demand = &self->search->lagrangian.demands[i];
        double wanted = wanted_tightening(self, i), before = demand->tightening;
        double inside = -pv_check_excess(&study->checks[i], self->fitted[i]);
        bool binds = self->search->rounds[self->search->best_round].multipliers[i] > 0;
        if (demand->fixed) continue;
        self->wanted[i] = wanted;
        *again |=
            (inside < 0.9 * wanted && before < 0.9 * wanted) || (binds && before > 1.25 * wanted);
    }
    return PV_OK;
}

static bool judge(const plan *self, pv_verdict *verdicts) {
    pv_study *study = self->study;
    bool all = true;
    tally(study, PV_MARK_STEERING, PV_MARK_END);
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_check *check = &study->checks[i];
        const pv_sample *base = check->sample->base;
        double value = pv_check_value(study, check);
        double bound = isnan(value) ? NAN : pv_check_bound(study, check, self->delta, 1);
        bool exact = check->statement->limit->relation == PV_EXACTLY; // which no sample can show
        verdicts[i] = (pv_verdict){value, bound, base->end - base->first,
                                   !exact && pv_check_admits(check, bound)};
        all &= verdicts[i].shown;
    }
    tally(study, PV_MARK_START, PV_MARK_END);
    return all;
}

static pv_status train(const plan *self, pv_error *err) {
    for (size_t stage = 0; stage < MOST_STAGES; stage++) {
        bool again;
        PV_TRY(steer(self, &again, err));
        if (stage && !again) break;
        for (size_t i = 0; i < self->study->check_count; i++)
            self->search->lagrangian.demands[i].tightening = self->wanted[i];
        PV_TRY(pv_search_run(self->search, err));
        if (self->search->best.miss > 0) break;
    }
    return PV_OK;
}

pv_status pv_search_confidently(pv_search *search, double confidence, pv_verdict *verdicts,
                                pv_error *err) {
    size_t checks = search->study->check_count;
    plan self = {search,
                 search->study,
                 .fitted = PV_NEW(&search->arena, double, checks),
                 .steered = PV_NEW(&search->arena, double, checks),
                 .noise = PV_NEW(&search->arena, double, checks),
                 .wanted = PV_NEW(&search->arena, double, checks)};
    if (search->arena.failed) return pv_fail_memory(err);
    for (size_t try = 0; try < PV_COUNT(tries); try++) {
        self.delta = tries[try].risk * (1 - confidence);
        self.room = tries[try].room;
        PV_TRY(train(&self, err));
        PV_TRY(measure_best(&self, PV_MARK_END, err));
        if (judge(&self, verdicts) || search->best.miss > 0) break;
    }
    return PV_OK;
}
