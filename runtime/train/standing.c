// How a model does on the rows that are fitted: its loss, its accuracy and how far it misses.
#include "runtime/objective/outcome.h"
#include "runtime/objective/stakes.h"
#include "runtime/train/rounds.h"

double pv_search_miss(const pv_limit_search *search) {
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
    size_t *outputs = PV_NEW(&arena, size_t, study->labels);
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
            out->judged++;
            out->errors += namesakes && label != pv_right_outcome(namesakes, truth);
        }
        if (truth != PV_NOT_RECORDED && sample->stakes) {
            double cost = pv_stakes_cost(sample->stakes, row, label, truth);
            out->loss += cost;
            out->unpriced += pv_stakes_is_unpriced(label, cost);
        }
        if (label < 0 || pv_mask_count(sample->masks + row * study->words, study->words) < 2)
            continue;
        out->free_rows++;
        if (++outputs[label] > outputs[out->commonest]) out->commonest = label;
    }
    if (!failed) out->other_rows = out->free_rows - outputs[out->commonest];
    out->loss /= (double)out->judged;
    out->accuracy = namesakes ? (double)(out->judged - out->errors) / (double)out->judged : NAN;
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

pv_status pv_search_standing(pv_limit_search *search, pv_standing *out, pv_error *err) {
    const pv_sample *sample = search->study->samples[0];
    PV_TRY(pv_standing_find(search->study, out, err));
    out->miss = pv_search_miss(search);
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

bool pv_search_is_less_accurate(const pv_limit_search *search, pv_standing own, pv_standing other) {
    return own.accuracy < other.accuracy - 1 / sqrt(search->primal.lagrangian.rows);
}

bool pv_search_is_constant(const pv_limit_search *search) {
    const pv_standing *best = &search->best;
    bool nearly = 100 * best->other_rows < best->free_rows &&
                  20 * best->other_rows < search->plain.other_rows;
    return best->free_rows >= 2 && (best->other_rows == 0 || nearly);
}
