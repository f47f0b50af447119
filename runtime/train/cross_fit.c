// Limits that hold on new rows. One that is just met on the fitted rows is missed on new ones half
// the time, and always if the model memorises. So each limit gets two allowances:
//   for chance     1.645 standard errors, measured on the model that meets it as written
//   for optimism   how much better the value is on fitted rows than on others
// Optimism is measured by cross-fitting: each fold of the rows is scored by a fit to the other
// folds, and the limit must hold on those scores. If it does not, the folds are fitted again with a
// tighter one, for as long as that helps. The model is then fitted on all rows with both
// allowances. A limit that is not shown is left as written, so that the closest model is not bent
// to no purpose.
#include "runtime/train/search.h"

enum { FOLDS = 3, MOST_PASSES = 4 };
enum { SPARE_ROUNDS = 6 }; // that a fold gets beyond those that all the rows took
// Of the folds' optimism, what is left with all the rows. It would be 2/3 if optimism fell as 1 /
// rows, and it falls more slowly where the weights are many.
#define OPTIMISM_LEFT 0.8

// A check's value under the folds' models: the mean on their own rows, and on the others.
typedef struct reading {
    double fitted, unseen;
} reading;

typedef struct check_state {
    reading plain, now;
    double allowance; // for chance
    double tightening, optimism;
    double added, excess; // the last tightening, and how far the unseen bound was then outside
    bool helped;          // Some plain model broke it, or some fit has a multiplier for it.
    bool reached;         // Every fold came at least half of the way to its tightened limit.
    bool as_written;      // It gets no allowances.
} check_state;

typedef struct cross_fit {
    pv_limit_search *search, folds[FOLDS];
    pv_study *study;
    pv_training quiet; // so that what the learner says is said once
    pv_job quiet_job;
    double *errors; // by cell
    check_state *checks;
} cross_fit;

// Aims a search at the checks' allowances, and runs it.
static pv_status run(const cross_fit *self, pv_limit_search *search, pv_error *err) {
    for (size_t i = 0; i < self->study->check_count; i++) {
        pv_demand *demand = &search->primal.lagrangian.demands[i];
        demand->errors = self->checks[i].as_written ? NULL : self->errors;
        demand->tightening = self->checks[i].as_written ? 0 : self->checks[i].tightening;
    }
    return pv_search_run(search, err);
}

static bool was_helped(const pv_limit_search *search, size_t check) {
    double inside =
        -pv_constraint_excess(&search->study->checks[check], search->rounds[0].values[check]);
    return pv_search_multiplier(search, check) > 0 ||
           !(inside >= pv_lagrangian_tightening(&search->primal.lagrangian, check));
}

// Leaves the study with the tallies of all rows, each scored by the fit that did not see it.
static pv_status measure_unseen(const cross_fit *self, pv_error *err) {
    pv_study *study = self->study;
    pv_tally *unseen = PV_NEW(&study->arena, pv_tally, study->cell_count);
    if (!unseen) return pv_fail_memory(err);
    for (const pv_limit_search *fold = self->folds; fold < self->folds + FOLDS; fold++) {
        pv_study_select_fold(study, fold->primal.lagrangian.held_out);
        PV_TRY(pv_search_measure_best(fold, err));
        for (size_t cell = 0; cell < study->cell_count; cell++)
            pv_tally_add(&unseen[cell], &study->tallies[cell]);
    }
    pv_study_select(study, PV_MARK_START, PV_MARK_END);
    memcpy(study->tallies, unseen, study->cell_count * sizeof *unseen);
    return PV_OK;
}

static pv_status start_folds(cross_fit *self, pv_error *err) {
    const pv_study *study = self->study;
    for (pv_limit_search *fold = self->folds; fold < self->folds + FOLDS; fold++) {
        PV_TRY(pv_search_start(fold, err));
        fold->most_rounds = self->search->round_count + SPARE_ROUNDS;
        fold->primal.lagrangian.sharpness = self->search->primal.lagrangian.sharpness;
        for (size_t i = 0; i < study->check_count; i++)
            self->checks[i].plain.fitted += fold->rounds[0].values[i] / FOLDS;
    }
    PV_TRY(measure_unseen(self, err));
    for (size_t i = 0; i < study->check_count; i++)
        self->checks[i].plain.unseen = pv_constraint_value(study, &study->checks[i]);
    return PV_OK;
}

static pv_status run_folds(cross_fit *self, pv_error *err) {
    const pv_study *study = self->study;
    for (check_state *own = self->checks; own < self->checks + study->check_count; own++) {
        own->now.fitted = 0;
        own->reached = true;
    }
    for (pv_limit_search *fold = self->folds; fold < self->folds + FOLDS; fold++) {
        const pv_lagrangian *lagrangian = &fold->primal.lagrangian;
        PV_TRY(run(self, fold, err));
        pv_search_recall(fold);
        for (size_t i = 0; i < study->check_count; i++) {
            check_state *own = &self->checks[i];
            own->now.fitted += pv_constraint_value(study, &study->checks[i]) / FOLDS;
            own->helped |= was_helped(fold, i);
            own->reached &= pv_lagrangian_is_met(lagrangian, i) ||
                            pv_constraint_is_met(study, &study->checks[i],
                                                 pv_lagrangian_tightening(lagrangian, i) / 2);
        }
    }
    return measure_unseen(self, err);
}

static bool is_gap_or_ratio(const pv_constraint *check) {
    const pv_limit *limit = check->statement->limit;
    return limit->term_count == 1 && limit->terms->spread != PV_SPREAD_NONE;
}

// Says which limit the rows do support, and how many the one asked for needs. Both allowances are
// taken to shrink with the square root of the rows.
static void advise(const pv_constraint *check, const check_state *own, pv_held_out *verdict) {
    double room = pv_constraint_room(check), inside = -pv_constraint_excess(check, own->now.fitted);
    double wanted = own->allowance + own->optimism;
    double most = pv_constraint_usable_room(check);
    double usable = own->reached && wanted > most ? most : inside;
    // A looser limit is fitted afresh, and both allowances may grow with it.
    verdict->supported = verdict->bound + check->sign * wanted / 2;
    // A gap can be closed altogether, so it needs only room for the allowances.
    if (own->reached && is_gap_or_ratio(check))
        verdict->supported =
            check->bound + check->sign * fmin(pv_constraint_excess(check, verdict->supported),
                                              fmax(1.5 * wanted - room, own->allowance / 2));
    bool helps = usable > 0 && wanted > usable && !pv_constraint_is_equality(check) &&
                 !pv_constraint_is_worst(check);
    verdict->rows_needed = helps ? 1.5 * (double)verdict->rows * pow(wanted / usable, 2) : NAN;
}

// Judges a check on the unseen rows. Returns whether it is worth another pass.
static bool judge(cross_fit *self, size_t number, pv_held_out *verdict) {
    const pv_study *study = self->study;
    const pv_constraint *check = &study->checks[number];
    check_state *own = &self->checks[number];
    double value = own->now.unseen = pv_constraint_value(study, check), before = own->excess;
    own->allowance = pv_constraint_allowance(study, check, self->errors);
    own->optimism =
        pv_constraint_always_holds(check) ? 0 : fmax(check->sign * (value - own->now.fitted), 0);
    *verdict = (pv_held_out){.value = value,
                             .bound = value + check->sign * own->allowance,
                             .rows = check->sample->base->rows};
    own->excess = pv_constraint_excess(check, verdict->bound);
    double most = pv_constraint_usable_room(check) - own->allowance;
    // Where unseen rows have followed the fitted ones so far, they are trusted to go the last bit
    // too.
    double moved = check->sign * (own->plain.fitted - own->now.fitted);
    bool follows =
        moved > own->allowance / 2 && check->sign * (own->plain.unseen - value) > moved / 2;
    // A gap that starts near its limit moves too little to tell, but any gap can be narrowed.
    bool narrows = own->helped && is_gap_or_ratio(check);
    bool pliant = (follows || narrows) && OPTIMISM_LEFT * own->optimism <= most;
    verdict->shown = !pv_constraint_is_equality(check) &&
                     pv_constraint_is_met(study, check, pliant ? 0 : own->allowance);
    if (verdict->shown) return false;
    advise(check, own, verdict);

    // Tightening that only the fitted rows feel is memorising.
    bool stalled = own->added > own->allowance && !(before - own->excess > own->added / 5);
    double inside = -pv_constraint_excess(check, own->now.fitted) - own->allowance;
    double from = fmax(own->tightening, inside);
    double to = fmin(from + 1.25 * own->excess + own->allowance / 3, most); // so as to land inside
    if (own->as_written) return false;
    if (!own->reached) return follows && before == 0; // It may only need more rounds.
    if (stalled || !(to >= from + own->excess / 2)) return false;
    own->added = to - from;
    own->tightening = to;
    return true;
}

static pv_status meet_for_new_rows(cross_fit *self, pv_held_out *verdicts, pv_error *err) {
    pv_limit_search *search = self->search;
    pv_study *study = self->study;
    pv_study_raise_errors(study, self->errors);
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_constraint *check = &study->checks[i];
        self->checks[i].helped = was_helped(search, i);
        self->checks[i].as_written =
            search->primal.lagrangian.demands[i].fixed || pv_constraint_is_equality(check) ||
            pv_constraint_allowance(study, check, self->errors) > pv_constraint_usable_room(check);
    }
    PV_TRY(start_folds(self, err));
    bool again = true;
    for (size_t pass = 0; again && pass < MOST_PASSES; pass++) {
        PV_TRY(run_folds(self, err));
        pv_study_raise_errors(study, self->errors); // Memorised rows vary less than new ones.
        again = false;
        for (size_t i = 0; i < study->check_count; i++) again |= judge(self, i, &verdicts[i]);
    }

    bool was_constant = pv_search_is_constant(search);
    for (size_t i = 0; i < study->check_count; i++) {
        check_state *own = &self->checks[i];
        // A limit that held with no help needs none.
        own->as_written = !verdicts[i].shown || !own->helped;
        // The worst row is no mean, and more rows do not make it better.
        if (!pv_constraint_is_worst(&study->checks[i]))
            own->tightening = OPTIMISM_LEFT * own->optimism;
    }
    PV_TRY(run(self, search, err));
    pv_search_recall(search);
    bool collapsed = !was_constant && pv_search_is_constant(search), withdrawn = false;
    for (size_t i = 0; i < study->check_count; i++) {
        bool binds = pv_search_multiplier(search, i) > 0;
        if (!verdicts[i].shown ||
            (pv_lagrangian_is_met(&search->primal.lagrangian, i) && !(collapsed && binds)))
            continue;
        verdicts[i].shown = false;
        verdicts[i].supported =
            study->checks[i].bound +
            study->checks[i].sign * (self->checks[i].allowance + self->checks[i].tightening);
        verdicts[i].rows_needed = NAN;
        self->checks[i].as_written = withdrawn = true;
    }
    if (withdrawn) {
        PV_TRY(pv_search_go_back(search, err));
        PV_TRY(run(self, search, err));
        pv_search_recall(search);
    }
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_constraint *check = &study->checks[i];
        if (!self->checks[i].as_written && self->checks[i].allowance > 0)
            verdicts[i].bound =
                pv_constraint_value(study, check) +
                check->sign * pv_lagrangian_tightening(&search->primal.lagrangian, i);
        verdicts[i].shown &= pv_lagrangian_is_met(&search->primal.lagrangian, i);
        // The groups of a statement share its limit, so it must suit the worst of them.
        for (size_t j = i;
             !verdicts[i].shown && j-- > 0 && study->checks[j].statement == check->statement;) {
            if (verdicts[j].shown || study->checks[j].bound != check->bound) continue;
            double loosest = check->sign * fmax(check->sign * verdicts[i].supported,
                                                check->sign * verdicts[j].supported);
            verdicts[i].supported = verdicts[j].supported = loosest;
        }
    }
    return PV_OK;
}

pv_status pv_search_for_new_rows(pv_limit_search *search, const pv_fitting *fitting,
                                 pv_held_out *verdicts, pv_error *err) {
    pv_study *study = search->study;
    cross_fit self = {.search = search,
                      .study = study,
                      .quiet = *search->training,
                      .quiet_job = *search->training->job,
                      .errors = PV_NEW(&study->arena, double, study->cell_count),
                      .checks = PV_NEW(&study->arena, check_state, study->check_count)};
    if (study->arena.failed) return pv_fail_memory(err);
    pv_fitting settled = *fitting;
    if (search->follower->settle) search->follower->settle(&settled.options, &search->plain_result);
    self.quiet_job.remark = NULL;
    self.quiet.job = &self.quiet_job;
    for (size_t i = 0; i < FOLDS; i++)
        self.folds[i] =
            pv_search_of(&self.quiet, &settled, search->primal.experiment, (pv_row_fold){i, FOLDS});
    pv_status status = meet_for_new_rows(&self, verdicts, err);
    for (size_t i = 0; i < FOLDS; i++) pv_search_free(&self.folds[i]);
    return status;
}
