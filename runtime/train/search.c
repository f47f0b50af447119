// Runs the rounds, keeps the best model, and decides when to stop.
#include "runtime/train/search.h"

#include "runtime/objective/outcome.h"
#include "runtime/objective/stakes.h"

enum {
    MOST_ROUNDS = 60,
    PATIENCE = 9,
    MOST_LOOSE_ROUNDS = 4,
    MOST_TOLD = 3,
    MOST_RAISED = 8,
    THRESHOLD_STEPS = 14
};
enum { PROBED_ROWS = 2000 }; // for a quick estimate under attack

#define FAR 2.0       // tolerances
#define OVERSHOOT 6.0 // likewise

static double find_miss(const pv_limit_search *search) {
    const pv_study *study = search->study;
    double miss = 0;
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_constraint *check = &study->checks[i];
        const pv_lagrangian *lagrangian = &search->primal.lagrangian;
        if (lagrangian->demands[i].fixed || pv_lagrangian_is_met(lagrangian, i)) continue;
        double value = pv_constraint_value(study, check) +
                       check->sign * pv_lagrangian_tightening(lagrangian, i);
        double unit = pv_constraint_is_share(check) ? 1 : pv_constraint_scale(check);
        miss += isnan(value) ? 1 : fmax(pv_constraint_excess(check, value) / unit, 1e-12);
    }
    return miss;
}

pv_status pv_standing_find(const pv_study *study, pv_standing *out, pv_error *err) {
    const pv_sample *sample = study->samples[0];
    pv_arena arena = {0};
    size_t *outputs = PV_NEW(&arena, size_t, study->labels), judged = 0;
    const int32_t *namesakes = pv_truth_namesakes(study->program, &arena);
    bool failed = arena.failed;
    *out = (pv_standing){0};
    for (size_t place = 0; !failed && place < pv_sample_count(sample); place++) {
        size_t row = pv_sample_row(sample, place);
        int32_t label = pv_scored_label(pv_scored_row(study, sample, row), study->labels);
        int32_t truth = sample->truth[row];
        if (sample->data.outputs) label = sample->data.outputs[sample->lines[row]];
        if (label < 0) label = PV_NO_LABEL;
        if (truth != PV_NOT_RECORDED) {
            judged++;
            out->errors += namesakes && label != pv_right_outcome(namesakes, truth);
            if (sample->stakes) out->loss += pv_stakes_cost(sample->stakes, row, label, truth);
        }
        if (label < 0 || pv_mask_count(sample->masks + row * study->words, study->words) < 2)
            continue;
        out->free_rows++;
        if (++outputs[label] > outputs[out->commonest]) out->commonest = label;
    }
    if (!failed) out->other_rows = out->free_rows - outputs[out->commonest];
    out->loss /= (double)judged;
    out->accuracy = namesakes ? (double)(judged - out->errors) / (double)judged : NAN;
    pv_arena_free(&arena);
    return failed ? pv_fail_memory(err) : PV_OK;
}

// Outside scores may give the recorded label no chance at all.
static double row_loss(const pv_limit_search *search, size_t row) {
    const pv_study *study = search->study;
    const pv_lagrangian *lagrangian = &search->primal.lagrangian;
    pv_scored own = pv_scored_row(study, study->samples[0], row);
    pv_row_answer *answer = study->answers[0];
    if (!search->follower->direct || lagrangian->weights[row] == 0)
        return pv_lagrangian_loss(lagrangian, row, own.scores, answer->rivals);
    pv_answer_read(answer, PV_NEEDS_PROBABILITIES, PV_EXACT, own, own,
                   study->samples[0]->truth[row]);
    return answer->loss;
}

static pv_status find_standing(pv_limit_search *search, pv_standing *out, pv_error *err) {
    const pv_sample *sample = search->study->samples[0];
    PV_TRY(pv_standing_find(search->study, out, err));
    out->miss = find_miss(search);
    out->objective = out->loss;
    if (sample->stakes) return PV_OK;
    double loss = 0;
    for (size_t place = 0; place < pv_sample_count(sample); place++)
        loss += row_loss(search, pv_sample_row(sample, place));
    out->objective = search->primal.c * loss;
    if (search->follower->regulariser)
        out->objective += search->follower->regulariser(&search->primal);
    out->loss = loss / search->primal.lagrangian.rows;
    return PV_OK;
}

static pv_status measure(pv_limit_search *search, pv_error *err) {
    pv_study_select_fitted(search->study, search->primal.lagrangian.held_out);
    return pv_experiment_measure(search->primal.experiment, search->primal.weights, err);
}

// The same, but with `roughly` attacks are tried on the first rows alone. `*rough` says whether
// that left any out.
static pv_status probe(pv_limit_search *search, bool roughly, bool *rough, pv_error *err) {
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

static pv_status add_round(pv_limit_search *search, pv_error *err) {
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
    return PV_OK;
}

// Tells of the checks that have a multiplier: on the progress line, and now and then for good.
static pv_status tell(const pv_limit_search *search, pv_error *err) {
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
    if (pressing && !search->primal.lagrangian.held_out.count && (number & (number - 1)) == 0)
        pv_job_remark(study->job, PV_LEVEL_NOTE, "%s", pv_buffer_string(&text));
    pv_status status = text.failed ? pv_fail_memory(err)
                                   : pv_job_progress(study->job, err, "meeting the rules", -1, "%s",
                                                     pv_buffer_string(&text));
    pv_buffer_free(&text);
    return status;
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

static pv_status keep(pv_limit_search *search, pv_standing standing, pv_error *err) {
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

// Whether one model beats another by more than that share of its miss, or of its objective.
static bool beats(pv_standing own, pv_standing other, double by_miss, double by_objective) {
    if (own.miss != other.miss) return own.miss < other.miss * (1 - by_miss);
    return own.objective < other.objective * (1 - by_objective);
}

// It overwrites the first sample's scores.
static pv_status measure_blind(pv_limit_search *search, pv_error *err) {
    const pv_study *study = search->study;
    const pv_sample *sample = study->samples[0];
    double *prior = search->prior = PV_NEW(&search->primal.arena, double, study->width);
    if (!prior) return pv_fail_memory(err);
    for (size_t row = 0; row < sample->rows; row++)
        if (sample->truth[row] >= 0)
            prior[sample->truth[row]] += search->primal.lagrangian.weights[row];
    for (size_t k = 0; k < study->width; k++)
        prior[k] = log((prior[k] + 0.5) / search->primal.lagrangian.rows);
    for (size_t row = 0; row < sample->rows; row++)
        memcpy(sample->scores + row * study->width, prior, study->width * sizeof *prior);
    return find_standing(search, &search->blind, err);
}

pv_limit_search pv_search_of(const pv_training *training, const pv_fitting *fitting,
                             pv_experiment *experiment, pv_row_fold held_out) {
    const pv_follower *follower = experiment->learner->follower;
    bool masked =
        fitting->model->through_rules || (follower->direct && !experiment->study.every_truth);
    pv_lagrangian lagrangian = {&experiment->study, follower->tuning, masked, .held_out = held_out};
    return (pv_limit_search){training, follower, &experiment->study, .most_rounds = MOST_ROUNDS,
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

    bool rough;
    PV_TRY(probe(search, search->follower->plan, &rough, err));
    PV_TRY(pv_lagrangian_start(&primal->lagrangian, training->weights, err));
    primal->c = pv_fit_c(primal->options) * primal->lagrangian.mean_weight;
    if (search->follower->start) PV_TRY(search->follower->start(primal, err));
    PV_TRY(find_standing(search, &search->plain, err));
    if (!search->follower->direct) PV_TRY(measure_blind(search, err));
    PV_TRY(add_round(search, err));
    PV_TRY(keep(search, search->plain, err));
    return tell(search, err);
}

// Measures the weights that a run starts from, and keeps them unless that was only done roughly.
static pv_status open_run(pv_limit_search *search, pv_error *err) {
    bool rough;
    pv_standing standing;
    PV_TRY(probe(search, search->follower->plan, &rough, err));
    if (rough && find_miss(search) == 0) PV_TRY(probe(search, false, &rough, err));
    PV_TRY(find_standing(search, &standing, err));
    if (rough) standing.miss = INFINITY;
    // Weights that were gone back to are not the last round's, and need a round of their own.
    if (standing.objective != search->best.objective) PV_TRY(add_round(search, err));
    return keep(search, standing, err);
}

pv_status pv_search_go_back(pv_limit_search *search, pv_error *err) {
    pv_lagrangian_reset(&search->primal.lagrangian);
    search->primal.weights = search->plain_weights;
    return measure(search, err);
}

// Runs one round, and keeps its model if that is the best so far.
static pv_status run_round(pv_limit_search *search, size_t round, size_t planned, pv_standing *now,
                           pv_error *err) {
    bool rough;
    PV_TRY(pv_lagrangian_review(&search->primal.lagrangian, round >= (planned ? planned : 2), err));
    PV_TRY(search->follower->advance(&search->primal, round, err));
    PV_TRY(probe(search, round + 1 < planned, &rough, err));
    if (!search->follower->tuning.exact) pv_lagrangian_commit_rows(&search->primal.lagrangian);
    PV_TRY(find_standing(search, now, err));
    PV_TRY(add_round(search, err));
    // A direct round ends at the least prices that do, whether or not chance favours others.
    bool solved = search->follower->direct && now->miss == 0;
    if (solved || (!rough && beats(*now, search->best, 1e-3, 0))) PV_TRY(keep(search, *now, err));
    return tell(search, err);
}

// Runs rounds until the multipliers settle or progress stops.
static pv_status run_rounds(pv_limit_search *search, pv_error *err) {
    const pv_lagrangian *lagrangian = &search->primal.lagrangian;
    size_t planned = search->follower->plan ? search->follower->plan(&search->primal) : 0, idle = 0,
           loose = 0;
    size_t most = planned + search->most_rounds;
    for (size_t i = 0; i < search->study->check_count; i++)
        if (lagrangian->demands[i].row_multipliers)
            most = planned + MOST_ROUNDS; // They start slowly.
    pv_standing mark = {.miss = INFINITY}, now;
    for (size_t round = 0; round < most && idle < PATIENCE; round++) {
        PV_TRY(run_round(search, round, planned, &now, err));
        if (round + 1 < planned) continue;
        // The first direct round only finds the values at which the next takes its slopes.
        if (now.miss == 0 &&
            (search->follower->direct ? round > 0 : pv_lagrangian_is_settled(lagrangian)))
            break;
        if (now.miss == 0 && planned && ++loose == MOST_LOOSE_ROUNDS) break;
        // Using up the slack is not worth more full attacks, whose values swing between rounds.
        if (now.miss == 0 && planned && pv_study_has_attack(search->study)) break;
        // Near a limit, chance decides a round. Far from one, no progress means none to be had.
        bool far = mark.miss > 0 && pv_lagrangian_distance(lagrangian) > FAR;
        size_t patience = far && search->follower->patience ? search->follower->patience : PATIENCE;
        idle += (PATIENCE + patience - 1) / patience;
        if (beats(now, mark, 0.05, 1e-4)) mark = now, idle = 0;
    }
    return PV_OK;
}

// Accuracy is not what is minimised, so it must be worse by more than chance.
static bool is_less_accurate(const pv_limit_search *search, pv_standing own, pv_standing other) {
    return own.accuracy < other.accuracy - 1 / sqrt(search->primal.lagrangian.rows);
}

// Whether the limits are met by giving up nearly all that the plain model knew.
static bool has_collapsed(const pv_limit_search *search) {
    const pv_standing *best = &search->best, *blind = &search->blind;
    if (best->miss > 0 || search->plain.other_rows == 0) return false;
    return pv_search_is_constant(search) || is_less_accurate(search, *best, *blind) ||
           blind->loss - best->loss < 0.15 * (blind->loss - search->plain.loss);
}

// Whether the best model is far inside every limit that has a multiplier.
static bool has_overshot(const pv_limit_search *search) {
    const pv_round *round = &search->rounds[search->best_round];
    bool pressed = false;
    for (size_t i = 0; i < search->study->check_count && search->best.miss == 0; i++) {
        const pv_demand *demand = &search->primal.lagrangian.demands[i];
        if (round->multipliers[i] == 0) continue;
        double inside = -pv_constraint_excess(&search->study->checks[i], round->values[i]);
        if (inside < demand->tightening + OVERSHOOT * demand->tolerance) return false;
        pressed = true;
    }
    return pressed;
}

// Measures a model with its scores changed, and keeps it if it meets the limits better.
static pv_status try_rescored(pv_limit_search *search, const void *weights, double scale,
                              const double *offsets, bool *met, pv_error *err) {
    pv_primal *primal = &search->primal;
    const void *last = primal->weights;
    pv_arena arena = {0};
    pv_standing own = {.miss = INFINITY};
    primal->weights = search->follower->rescore(primal, weights, scale, offsets, &arena);
    pv_status status = primal->weights ? measure(search, err) : pv_fail_memory(err);
    if (status == PV_OK) status = find_standing(search, &own, err);
    *met = own.miss == 0;
    bool better =
        is_less_accurate(search, search->best, own) ||
        (own.objective < search->best.objective && !is_less_accurate(search, own, search->best));
    // A limit that was missed is not worth meeting with a model of no use.
    if (search->best.miss > 0)
        better = own.accuracy - search->blind.accuracy >
                 (search->plain.accuracy - search->blind.accuracy) / 10;
    if (status == PV_OK && *met && better) status = add_round(search, err);
    if (status == PV_OK && *met && better) status = keep(search, own, err);
    primal->weights = last;
    pv_arena_free(&arena);
    return status;
}

// For each of the commonest labels: the constant model that always gives it, and the plain model
// with that label's score raised just until the limits are met.
static pv_status try_thresholds(pv_limit_search *search, pv_error *err) {
    size_t width = search->study->width;
    double *offsets = PV_NEW(&search->primal.arena, double, width);
    uint32_t *untried = PV_NEW(&search->primal.arena, uint32_t, pv_mask_words(width));
    if (search->primal.arena.failed) return pv_fail_memory(err);
    pv_mask_fill(untried, width);
    double top = search->prior[pv_choose_label(search->prior, NULL, width)];
    for (size_t i = 0; i < width && i < MOST_RAISED; i++) {
        size_t label = (size_t)pv_choose_label(search->prior, untried, width);
        untried[label / 32] &= ~(1U << label % 32);
        bool met;
        memcpy(offsets, search->prior, width * sizeof *offsets);
        offsets[label] = top + 0.01;
        PV_TRY(try_rescored(search, search->plain_weights, 0, offsets, &met, err));
        if (pv_study_has_attack(search->study)) continue; // Each try would cost a full attack.

        double low = 0, high = INFINITY; // The offset doubles, and then the interval halves.
        memset(offsets, 0, width * sizeof *offsets);
        for (size_t step = 0; step < THRESHOLD_STEPS; step++) {
            offsets[label] = isinf(high) ? fmax(2 * low, 0.25) : (low + high) / 2;
            PV_TRY(try_rescored(search, search->plain_weights, 1, offsets, &met, err));
            if (met)
                high = offsets[label];
            else
                low = offsets[label];
        }
    }
    return PV_OK;
}

// A gap in probabilities, or a shift, vanishes as the scores shrink towards the labels' shares.
// This shrinks the closest model just until the limits are met.
static pv_status try_shrinking(pv_limit_search *search, pv_error *err) {
    const pv_study *study = search->study;
    bool helps = false;
    for (size_t i = 0; i < study->check_count; i++)
        helps |= pv_limit_reads(study->program, study->checks[i].statement->limit) & PV_READS_MODEL;
    if (!helps || pv_study_has_attack(study)) return PV_OK;
    double *offsets = PV_NEW(&search->primal.arena, double, study->width), low = 0, high = 1;
    void *closest;
    if (!offsets) return pv_fail_memory(err);
    PV_TRY(pv_search_best(search, &search->primal.arena, &closest, err));
    for (size_t step = 0; step < THRESHOLD_STEPS; step++) {
        double scale = (low + high) / 2;
        for (size_t k = 0; k < study->width; k++) offsets[k] = (1 - scale) * search->prior[k];
        bool met;
        PV_TRY(try_rescored(search, closest, scale, offsets, &met, err));
        if (met)
            low = scale;
        else
            high = scale;
    }
    return PV_OK;
}

pv_status pv_search_run(pv_limit_search *search, pv_error *err) {
    PV_TRY(open_run(search, err));
    if (search->best.miss == 0 &&
        (search->follower->plan || pv_lagrangian_is_settled(&search->primal.lagrangian)))
        return PV_OK;
    PV_TRY(run_rounds(search, err));
    if (search->follower->direct) return PV_OK;
    if (search->best.miss > 0 && search->follower->rescore) PV_TRY(try_shrinking(search, err));
    if (search->primal.lagrangian.held_out.count) // A fold has its sharpness from all the rows.
        return search->best.miss > 0 && search->follower->rescore ? try_thresholds(search, err)
                                                                  : PV_OK;
    for (double before = INFINITY; search->best.miss > 0 && search->best.miss < 0.7 * before;) {
        before = search->best.miss;
        if (!pv_lagrangian_sharpen(&search->primal.lagrangian, false)) break;
        PV_TRY(pv_search_go_back(search, err));
        PV_TRY(run_rounds(search, err));
    }
    bool collapsed = has_collapsed(search);
    if (!collapsed && search->best.miss == 0 && !has_overshot(search)) return PV_OK;
    // Shrinking all the scores moves a smoothed value and not the real one, until the outputs flip
    // all at once. The sharper the smoothing, the less that gains, and the more local optima there
    // are.
    while (collapsed && pv_lagrangian_sharpen(&search->primal.lagrangian, true)) {
        PV_TRY(pv_search_go_back(search, err));
        PV_TRY(run_rounds(search, err));
    }
    return search->follower->rescore ? try_thresholds(search, err) : PV_OK;
}

pv_status pv_search_best(const pv_limit_search *search, pv_arena *arena, void **weights,
                         pv_error *err) {
    pv_cursor cursor = {search->best_weights.data, search->best_weights.size, false};
    return search->primal.experiment->learner->decode(
        &cursor, &search->primal.experiment->encoding->shape, arena, weights, err);
}

bool pv_search_is_constant(const pv_limit_search *search) {
    const pv_standing *best = &search->best;
    bool nearly = 100 * best->other_rows < best->free_rows &&
                  20 * best->other_rows < search->plain.other_rows;
    return best->free_rows >= 2 && (best->other_rows == 0 || nearly);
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
