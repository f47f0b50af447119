// The state of a search: its plain model, the figures of each round, and the best model so far.
#include "runtime/train/rounds.h"

enum { MOST_TOLD = 3 };
enum { PROBED_ROWS = 2000 }; // for a quick estimate under attack

pv_status pv_search_measure(pv_limit_search *search, bool roughly, bool *rough, pv_error *err) {
    pv_study *study = search->study;
    *rough = false;
    pv_study_select_fitted(study, search->primal.lagrangian.held_out);
    for (size_t i = 0; roughly && i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        if (sample->perturbation.kind != PV_PERTURB_ATTACK) continue;
        bool plain = true; // Groups, or the worst row, could lie among the other rows.
        for (size_t j = 0; j < sample->aggregate_count; j++) {
            const pv_term *term = sample->aggregates[j]->amount.term;
            plain &= !sample->aggregates[j]->cells && term->given == PV_NONE &&
                     term->measure != PV_MEASURE_WORST;
        }
        if (!plain || pv_sample_count(sample) <= PROBED_ROWS) continue;
        sample->end = pv_sample_row(sample, PROBED_ROWS - 1) + 1;
        *rough = true;
    }
    return pv_experiment_measure(search->primal.experiment, search->primal.weights, err);
}

// Shows the checks that are missed or have a multiplier.
static pv_status show_progress(const pv_limit_search *search, pv_error *err) {
    const pv_study *study = search->study;
    size_t number = search->round_count - 1, pressing = 0;
    const pv_round *round = &search->rounds[number];
    pv_buffer text = {0};
    pv_buffer_printf(&text, "round %zu", number);
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_constraint *check = &study->checks[i];
        bool share = pv_constraint_is_share(check);
        if (round->multipliers[i] == 0 && pv_constraint_admits(check, round->values[i])) continue;
        if (pressing++ >= MOST_TOLD) continue;
        pv_buffer_printf(&text, "%s %s %s (limit %s, multiplier %.3g)", pressing > 1 ? ";" : ":",
                         pv_show_constraint(study, check).text,
                         pv_show_figure(round->values[i], share).text,
                         pv_show_limit(check, check->bound).text, round->multipliers[i]);
    }
    if (pressing > MOST_TOLD) pv_buffer_printf(&text, "; and %zu more", pressing - MOST_TOLD);
    pv_status status = text.failed ? pv_fail_memory(err)
                                   : pv_job_progress(study->job, err, "meeting the rules", -1, "%s",
                                                     pv_buffer_string(&text));
    pv_buffer_free(&text);
    return status;
}

pv_status pv_search_add_round(pv_limit_search *search, pv_error *err) {
    const pv_study *study = search->study;
    pv_round own = {PV_NEW(&search->primal.arena, double, study->check_count),
                    PV_NEW(&search->primal.arena, double, study->check_count)};
    pv_round *round = PV_PUSH(&search->primal.arena, search->rounds, search->round_count);
    if (search->primal.arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < study->check_count; i++) {
        own.values[i] = pv_constraint_value(study, &study->checks[i]);
        own.multipliers[i] = pv_lagrangian_multiplier(&search->primal.lagrangian, i);
    }
    *round = own;
    return show_progress(search, err);
}

static void offer_row(pv_hard_row *list, pv_hard_row own) {
    for (size_t i = PV_HARDEST_ROWS; i-- > 0 && own.multiplier > list[i].multiplier;) {
        if (i + 1 < PV_HARDEST_ROWS) list[i + 1] = list[i];
        list[i] = own;
    }
}

// A row's swapped copies count together.
static void keep_hardest(pv_limit_search *search, const pv_aggregate *aggregate) {
    const pv_sample *sample = aggregate->amount.sample;
    const pv_lagrangian *lagrangian = &search->primal.lagrangian;
    for (size_t row = 0;
         aggregate->amount.term->measure == PV_MEASURE_WORST && row < sample->rows;) {
        pv_hard_row own = {sample->lines[row], 0};
        size_t cell = pv_cell_of(aggregate, row), check = search->study->cells[cell].check;
        const double *multipliers = lagrangian->demands[check].row_multipliers;
        for (; row < sample->rows && sample->lines[row] == own.line &&
               pv_cell_of(aggregate, row) == cell;
             row++)
            own.multiplier += multipliers ? multipliers[row] / lagrangian->rows : 0;
        offer_row(search->hardest[check], own);
    }
}

pv_status pv_search_keep(pv_limit_search *search, pv_standing standing, pv_error *err) {
    const pv_study *study = search->study;
    search->best = standing;
    search->best_round = search->round_count - 1;
    memcpy(search->best_tallies, study->tallies, study->cell_count * sizeof *study->tallies);
    memset(search->hardest, 0, study->check_count * sizeof *search->hardest);
    for (size_t i = 0; i < study->sample_count; i++)
        for (size_t j = 0; j < study->samples[i]->aggregate_count; j++)
            keep_hardest(search, study->samples[i]->aggregates[j]);
    pv_buffer_clear(&search->best_weights);
    search->primal.experiment->learner->encode(search->primal.weights, &search->best_weights);
    return search->best_weights.failed ? pv_fail_memory(err) : PV_OK;
}

// It overwrites the first sample's scores.
static pv_status measure_blind(pv_limit_search *search, pv_error *err) {
    const pv_study *study = search->study;
    const pv_sample *sample = study->samples[0];
    double *prior = search->prior = PV_NEW(&search->primal.arena, double, study->labels);
    if (!prior) return pv_fail_memory(err);
    for (size_t row = 0; row < sample->rows; row++)
        if (sample->truth[row] >= 0)
            prior[sample->truth[row]] += search->primal.lagrangian.weights[row];
    for (size_t k = 0; k < study->labels; k++)
        prior[k] = log((prior[k] + 0.5) / search->primal.lagrangian.rows);
    for (size_t row = 0; row < sample->rows; row++)
        memcpy(sample->scores + row * study->labels, prior, study->labels * sizeof *prior);
    return pv_search_standing(search, &search->blind, err);
}

pv_limit_search pv_search_of(const pv_training *training, const pv_fitting *fitting,
                             pv_experiment *experiment, pv_row_fold held_out) {
    const pv_follower *follower = experiment->learner->follower;
    bool masked =
        fitting->model->through_rules || (follower->direct && !experiment->study.every_truth);
    pv_lagrangian lagrangian = {&experiment->study, follower->tuning, masked, .held_out = held_out};
    return (pv_limit_search){training, follower, &experiment->study,
                             .most_rounds = PV_MOST_SEARCH_ROUNDS,
                             .primal = {experiment, lagrangian, .options = &fitting->options}};
}

pv_status pv_study_examples(const pv_study *study, const pv_training *training, bool through_rules,
                            pv_arena *arena, pv_examples *out, pv_error *err) {
    const pv_sample *sample = study->samples[0];
    uint8_t *wanted = PV_NEW(arena, uint8_t, training->table.rows);
    if (!wanted) return pv_fail_memory(err);
    for (size_t place = 0; place < pv_sample_count(sample); place++)
        wanted[sample->lines[pv_sample_row(sample, place)]] = 1;
    return pv_training_examples(training, through_rules, wanted, arena, out, err);
}

static pv_status fit_plain(pv_limit_search *search, pv_error *err) {
    const pv_study *study = search->study;
    pv_primal *primal = &search->primal;
    pv_arena *arena = &primal->arena;
    if (primal->experiment->bases) {
        pv_correction none = {study->labels, study->truths, .table_count = 0};
        search->plain_weights = pv_arena_copy(arena, &none, sizeof none);
        return search->plain_weights ? PV_OK : pv_fail_memory(err);
    }
    pv_examples *examples = PV_NEW(arena, pv_examples, 1);
    if (!(primal->examples = examples)) return pv_fail_memory(err);
    void *weights;
    PV_TRY(pv_study_examples(study, search->training, primal->lagrangian.through_rules, arena,
                             examples, err));
    PV_TRY(primal->experiment->learner->fit(examples, primal->options, search->training->job, arena,
                                            &weights, &search->plain_result, err));
    search->plain_weights = weights;
    return PV_OK;
}

pv_status pv_search_start(pv_limit_search *search, pv_error *err) {
    const pv_training *training = search->training;
    pv_study *study = search->study;
    pv_primal *primal = &search->primal;
    search->best_tallies = PV_NEW(&primal->arena, pv_tally, study->cell_count);
    search->hardest = pv_arena_alloc(&primal->arena, study->check_count, sizeof *search->hardest);
    if (primal->arena.failed) return pv_fail_memory(err);
    pv_study_select_fitted(study, primal->lagrangian.held_out);
    PV_TRY(fit_plain(search, err));
    primal->weights = search->plain_weights;

    PV_TRY(pv_search_measure(search, search->follower->plan, &(bool){0}, err));
    PV_TRY(pv_lagrangian_start(&primal->lagrangian, training->weights, err));
    primal->c = pv_fit_c(primal->options) * primal->lagrangian.mean_weight;
    if (search->follower->start) PV_TRY(search->follower->start(primal, err));
    PV_TRY(pv_search_standing(search, &search->plain, err));
    if (!search->follower->direct) PV_TRY(measure_blind(search, err));
    PV_TRY(pv_search_add_round(search, err));
    return pv_search_keep(search, search->plain, err);
}

pv_status pv_search_go_back(pv_limit_search *search, pv_error *err) {
    pv_lagrangian_reset(&search->primal.lagrangian);
    search->primal.weights = search->plain_weights;
    return pv_search_measure(search, false, &(bool){0}, err);
}

pv_status pv_search_best(const pv_limit_search *search, pv_arena *arena, void **weights,
                         pv_error *err) {
    pv_cursor cursor = {search->best_weights.data, search->best_weights.size, false};
    return search->primal.experiment->learner->decode(
        &cursor, &search->primal.experiment->encoding->shape, arena, weights, err);
}

void pv_search_recall(const pv_limit_search *search) {
    pv_study *study = search->study;
    pv_study_select_fitted(study, search->primal.lagrangian.held_out);
    memcpy(study->tallies, search->best_tallies, study->cell_count * sizeof *study->tallies);
}

pv_status pv_search_measure_best(const pv_limit_search *search, pv_error *err) {
    pv_arena arena = {0};
    void *weights;
    pv_status status = pv_search_best(search, &arena, &weights, err);
    if (status == PV_OK) status = pv_experiment_measure(search->primal.experiment, weights, err);
    pv_arena_free(&arena);
    return status;
}

void pv_search_free(pv_limit_search *search) {
    if (search->primal.state && search->follower->release)
        search->follower->release(search->primal.state);
    pv_buffer_free(&search->best_weights);
    pv_arena_free(&search->primal.arena);
}
