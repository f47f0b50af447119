// The fitted and steering rows forecast the bound that the verdict's rows will give, and each limit
// is tightened until that forecast meets it with room for chance. Only then are those rows read.
//
// If they fail the model, there is one more try, with more room. How it is made is settled
// beforehand and reads nothing of theirs, and the two tries share the risk, so the chance that a
// model passes while it breaks a limit stays within 1 - confidence. All limits must pass together,
// so they need not share it as well.
//
// A correction is so quick to fit that it gets many tries, from the most cautious on, and the last
// to pass before one fails is kept. Tests in a fixed order share no risk: for a model that breaks a
// limit to be kept, the first such model in the order must pass.
#include "runtime/train/search.h"

enum { MOST_STAGES = 4 };
// A correction's tries, by the room that each leaves.
enum { FIRST_RUNG = 12, LAST_RUNG = -6, RUNGS_IN_AN_ERROR = 3 };
#define DEAR 0.1 // of the plain loss, for one standard error of tightening

static const struct {
    double risk; // its share
    double room; // in standard errors of the verdict's value about the forecast
} tries[] = {{0.75, 1.0}, {0.25, 3.0}};

// A model's value of one check, on the fitted and on the steering rows.
typedef struct reading {
    double fitted, steered, noise;
} reading;

// How far beyond the fitted rows' value the verdict's bound should lie, and its standard error.
typedef struct forecast {
    double bound, chance;
} forecast;

typedef struct check_state {
    forecast as_written; // for a correction
    reading plain, now;
    double wanted, most; // tightenings
} check_state;

typedef struct plan {
    pv_limit_search *search;
    pv_study *study;
    double delta, room;
    check_state *checks; // by check
} plan;

static pv_status measure_best(const plan *self, pv_row_mark end, pv_error *err) {
    pv_study_select(self->study, PV_MARK_START, end);
    return pv_search_measure_best(self->search, err);
}

// For rows that the best model has just been measured on. Copies in blocks keep no scores.
static pv_status tally(const plan *self, pv_row_mark from, pv_row_mark to, pv_error *err) {
    pv_study *study = self->study;
    pv_study_select(study, from, to);
    for (size_t i = 0; i < study->sample_count; i++)
        if (study->samples[i]->block_count > 1) return pv_search_measure_best(self->search, err);
    pv_study_tally(study);
    return PV_OK;
}

// The verdict's rows, for each of the others.
static double verdict_growth(const pv_constraint *check) {
    const size_t *marks = check->sample->marks;
    return (double)(marks[PV_MARK_END] - marks[PV_MARK_STEERING]) / (double)marks[PV_MARK_STEERING];
}

// The study holds the fitted and steering rows together, and those give the forecast unless the
// model flatters the fitted ones.
static forecast make_forecast(const plan *self, size_t number) {
    const pv_constraint *check = &self->study->checks[number];
    reading now = self->checks[number].now;
    double growth = verdict_growth(check);
    double value = pv_constraint_value(self->study, check),
           error = pv_constraint_error(self->study, check);
    double width =
        check->sign * (pv_constraint_bound(self->study, check, self->delta, growth) - value);
    double chance = error * sqrt(1 + 1 / growth);
    if (check->sign * (now.steered - now.fitted) > 2.5 * now.noise) {
        value = now.steered;
        chance = hypot(now.noise, error / sqrt(growth));
    }
    return (forecast){check->sign * (value - now.fitted) + width, chance};
}

// How far inside its limit the fitted rows' value should be.
static double wanted_tightening(const plan *self, size_t number, forecast by) {
    const pv_constraint *check = &self->study->checks[number];
    double wanted = by.bound + self->room * by.chance;
    double most = fmin(pv_constraint_usable_room(check), self->checks[number].most);
    if (!isfinite(wanted) || pv_constraint_is_equality(check)) return 0;
    return fmax(fmin(wanted, most), 0);
}

static pv_status read_best(const plan *self, pv_error *err) {
    pv_study *study = self->study;
    PV_TRY(measure_best(self, PV_MARK_STEERING, err));
    PV_TRY(tally(self, PV_MARK_START, PV_MARK_FITTED, err));
    for (size_t i = 0; i < study->check_count; i++)
        self->checks[i].now.fitted = pv_constraint_value(study, &study->checks[i]);
    PV_TRY(tally(self, PV_MARK_FITTED, PV_MARK_STEERING, err));
    for (size_t i = 0; i < study->check_count; i++) {
        self->checks[i].now.steered = pv_constraint_value(study, &study->checks[i]);
        self->checks[i].now.noise = pv_constraint_error(study, &study->checks[i]);
    }
    return tally(self, PV_MARK_START, PV_MARK_STEERING, err);
}

// Some limits, such as one on errors, can be tightened only by memorising the fitted rows: it costs
// dearly, and the steering rows gain little. Such a limit is asked no more than the plain model
// gives. Returns whether there was one.
static bool stop_memorising(const plan *self) {
    bool found = false;
    for (size_t i = 0; i < self->study->check_count; i++) {
        const pv_constraint *check = &self->study->checks[i];
        const pv_demand *demand = &self->search->primal.lagrangian.demands[i];
        check_state *own = &self->checks[i];
        double most =
            fmax(-pv_constraint_excess(check, own->plain.fitted) - 2 * demand->tolerance, 0);
        double fitted_gain = check->sign * (own->plain.fitted - own->now.fitted);
        double steered_gain = check->sign * (own->plain.steered - own->now.steered);
        bool dear = pv_search_multiplier(self->search, i) * demand->tolerance >
                    DEAR * self->search->plain.loss;
        if (!dear || demand->tightening <= most ||
            steered_gain > fmax(fitted_gain, own->now.noise) / 2)
            continue;
        own->most = most;
        found = true;
    }
    return found;
}

// Finds the wanted tightenings, and says whether the best model is too far from them to stand.
static bool steer(const plan *self) {
    bool again = false;
    for (size_t i = 0; i < self->study->check_count; i++) {
        const pv_demand *demand = &self->search->primal.lagrangian.demands[i];
        if (demand->fixed) continue;
        double wanted = self->checks[i].wanted = wanted_tightening(self, i, make_forecast(self, i));
        double inside = -pv_constraint_excess(&self->study->checks[i], self->checks[i].now.fitted);
        again |= inside < 0.9 * wanted && demand->tightening < 0.9 * wanted;
        again |= pv_search_multiplier(self->search, i) > 0 && demand->tightening > 1.25 * wanted;
    }
    return again;
}

static pv_status judge(const plan *self, pv_held_out *verdicts, bool *passes, pv_error *err) {
    pv_study *study = self->study;
    *passes = true;
    PV_TRY(measure_best(self, PV_MARK_END, err));
    PV_TRY(tally(self, PV_MARK_STEERING, PV_MARK_END, err));
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_constraint *check = &study->checks[i];
        const pv_sample *base = check->sample->base;
        double value = pv_constraint_value(study, check);
        double bound = isnan(value) ? NAN : pv_constraint_bound(study, check, self->delta, 1);
        bool shown = !pv_constraint_is_equality(check) && !pv_constraint_assumes_range(check) &&
                     pv_constraint_admits(check, bound);
        verdicts[i] = (pv_held_out){value, bound, base->end - base->first, shown, NAN, NAN};
        *passes &= shown;
    }
    return tally(self, PV_MARK_START, PV_MARK_END, err);
}

// It starts and ends with the best model read.
static pv_status train(const plan *self, pv_error *err) {
    pv_limit_search *search = self->search;
    for (size_t stage = 0; stage < MOST_STAGES; stage++) {
        bool memorised = stop_memorising(self), again = steer(self);
        if (stage && !memorised && (!again || search->best.miss > 0)) break;
        for (size_t i = 0; i < self->study->check_count; i++)
            search->primal.lagrangian.demands[i].tightening = self->checks[i].wanted;
        if (memorised) PV_TRY(pv_search_go_back(search, err));
        PV_TRY(pv_search_run(search, err));
        PV_TRY(read_best(self, err));
    }
    return PV_OK;
}

// A model that has passed, with all that the record says of it.
typedef struct passed {
    pv_standing standing;
    size_t round;
    pv_buffer weights;
    pv_held_out *verdicts;
    double *tightenings;
} passed;

static void remember(const plan *self, const pv_held_out *verdicts, passed *kept) {
    const pv_limit_search *search = self->search;
    kept->standing = search->best;
    kept->round = search->best_round;
    pv_buffer_clear(&kept->weights);
    pv_buffer_add(&kept->weights, search->best_weights.data, search->best_weights.size);
    for (size_t i = 0; i < self->study->check_count; i++) {
        kept->verdicts[i] = verdicts[i];
        kept->tightenings[i] = search->primal.lagrangian.demands[i].tightening;
    }
}

static pv_status return_to(const plan *self, passed *kept, pv_held_out *verdicts, pv_error *err) {
    pv_limit_search *search = self->search;
    pv_buffer later = search->best_weights;
    search->best = kept->standing;
    search->best_round = kept->round;
    search->best_weights = kept->weights;
    kept->weights = later;
    for (size_t i = 0; i < self->study->check_count; i++) {
        verdicts[i] = kept->verdicts[i];
        search->primal.lagrangian.demands[i].tightening = kept->tightenings[i];
    }
    return search->best_weights.failed ? pv_fail_memory(err) : measure_best(self, PV_MARK_END, err);
}

// Whether the fitted rows forecast that the verdict's will pass the best model. One that is too
// cautious may leave a limit too few rows to be shown on.
static bool should_pass(const plan *self) {
    for (size_t i = 0; i < self->study->check_count; i++) {
        const pv_constraint *check = &self->study->checks[i];
        double growth = verdict_growth(check);
        double bound = pv_constraint_bound(self->study, check, self->delta, growth);
        if (!pv_constraint_admits(check, bound)) return false;
    }
    return self->search->best.miss == 0;
}

// Every try goes by the model that meets the limits as written. A limit on the rows that get some
// label, as on those that are decided, loses its rows as it tightens, so it keeps half of its room.
static pv_status plan_descent(const plan *self, pv_error *err) {
    PV_TRY(pv_search_run(self->search, err));
    PV_TRY(read_best(self, err));
    for (size_t i = 0; i < self->study->check_count; i++) {
        const pv_constraint *check = &self->study->checks[i];
        forecast own = self->checks[i].as_written = make_forecast(self, i);
        if (pv_term_given_moves(self->study->program, check->statement->limit->terms))
            self->checks[i].most = fmax(pv_constraint_room(check) / 2, own.bound + own.chance);
    }
    return PV_OK;
}

static pv_status descend(plan *self, pv_held_out *verdicts, passed *kept, pv_error *err) {
    pv_limit_search *search = self->search;
    bool any = false;
    PV_TRY(plan_descent(self, err));
    for (int rung = FIRST_RUNG; rung >= LAST_RUNG; rung--) {
        self->room = (double)rung / RUNGS_IN_AN_ERROR;
        for (size_t i = 0; i < self->study->check_count; i++) {
            pv_demand *demand = &search->primal.lagrangian.demands[i];
            if (!demand->fixed)
                demand->tightening = wanted_tightening(self, i, self->checks[i].as_written);
        }
        PV_TRY(pv_search_run(search, err));
        if (search->best.miss > 0) PV_TRY(pv_search_go_back(search, err));
        PV_TRY(read_best(self, err));
        if (!any && rung > 0 && !should_pass(self)) {
            rung -= RUNGS_IN_AN_ERROR - 1;
            continue;
        }
        bool passes;
        PV_TRY(judge(self, verdicts, &passes, err));
        if (!passes) return any ? return_to(self, kept, verdicts, err) : PV_OK;
        remember(self, verdicts, kept);
        any = true;
        bool binds = false;
        for (size_t i = 0; i < self->study->check_count; i++)
            binds |= pv_search_multiplier(self->search, i) > 0;
        if (!binds || rung == LAST_RUNG) break;
        PV_TRY(read_best(self, err));
    }
    return PV_OK;
}

pv_status pv_search_confidently(pv_limit_search *search, double confidence, pv_held_out *verdicts,
                                pv_error *err) {
    size_t count = search->study->check_count;
    plan self = {search, search->study,
                 .checks = PV_NEW(&search->primal.arena, check_state, count)};
    if (!self.checks) return pv_fail_memory(err);
    PV_TRY(read_best(&self, err));
    for (check_state *own = self.checks; own < self.checks + count; own++) {
        own->plain = own->now;
        own->most = INFINITY;
    }
    if (search->follower->direct) {
        passed kept = {.verdicts = PV_NEW(&search->primal.arena, pv_held_out, count),
                       .tightenings = PV_NEW(&search->primal.arena, double, count)};
        self.delta = 1 - confidence;
        pv_status status = search->primal.arena.failed ? pv_fail_memory(err)
                                                       : descend(&self, verdicts, &kept, err);
        pv_buffer_free(&kept.weights);
        return status;
    }
    for (size_t try = 0; try < PV_COUNT(tries); try++) {
        self.delta = tries[try].risk * (1 - confidence);
        self.room = tries[try].room;
        if (try) PV_TRY(read_best(&self, err));
        PV_TRY(train(&self, err));
        bool passes;
        PV_TRY(judge(&self, verdicts, &passes, err));
        if (passes || search->best.miss > 0) break;
    }
    return PV_OK;
}
