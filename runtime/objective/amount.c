// A row's part in one aggregate. Smoothed, it is an average over the labels by the answer's choice.

#include <string.h>

#include "runtime/base/names.h"
#include "runtime/objective/outcome.h"
#include "runtime/objective/study.h"

static void evaluate_leaves(const pv_amount *amount, size_t row, double *leaves) {
    const pv_tape *tape = &amount->tape;
    pv_evaluator *evaluator = amount->sample->evaluator;
    pv_point at = {.rows = {row, row}, .truth = amount->sample->truth[row]};
    for (size_t choice = 0; choice < amount->choices; choice++) {
        at.labels[0] = choice + 1 < amount->choices ? (int32_t)choice : PV_NO_LABEL;
        for (size_t i = 0; i < tape->leaf_count; i++) {
            pv_node_id id = tape->leaves[i];
            double value = tape->program->nodes[id].type == PV_TYPE_BOOL
                               ? pv_evaluate_condition(evaluator, id, &at)
                               : pv_evaluate_number(evaluator, id, &at);
            *leaves++ = pv_evaluator_gave_up(evaluator) ? NAN : value;
        }
    }
}

static bool is_never_given(const pv_amount *amount, const double *leaves) {
    if (amount->given >= amount->tape.leaf_count) return false;
    for (size_t choice = 0; choice < amount->choices; choice++)
        if (leaves[choice * amount->tape.leaf_count + amount->given] != 0) return false;
    return true;
}

// Returns false when memory runs out.
static bool sort_rows(pv_amount *amount, pv_names *kinds, pv_arena *arena) {
    const pv_sample *sample = amount->sample;
    unsigned reads = amount->reads;
    size_t size = amount->choices * amount->tape.leaf_count;
    double *leaves = PV_NEW(arena, double, size);
    // One more than the first row with each truth, the fallback first.
    uint32_t *alike = PV_NEW(arena, uint32_t, pv_truth_count(amount->tape.program) + 1);
    amount->kinds = PV_NEW(arena, uint32_t, sample->rows);
    for (size_t row = 0; row < sample->rows && !arena->failed; row++) {
        amount->kinds[row] = PV_NONE;
        if ((reads & PV_READS_TRUTH) && sample->truth[row] == PV_NOT_RECORDED) continue;
        uint32_t *earlier = &alike[reads & PV_READS_TRUTH ? sample->truth[row] + 1 : 0];
        if (*earlier && !(reads & PV_READS_ROW)) {
            amount->kinds[row] = amount->kinds[*earlier - 1];
            continue;
        }
        *earlier = (uint32_t)row + 1;
        evaluate_leaves(amount, row, leaves);
        if (is_never_given(amount, leaves)) continue;
        int32_t kind = pv_names_add(kinds, leaves, size * sizeof *leaves);
        if (kind < 0) return false;
        amount->kinds[row] = (uint32_t)kind;
    }
    amount->kind_count = kinds->count;
    amount->leaves = PV_NEW(arena, double, size * kinds->count);
    for (size_t kind = 0; amount->leaves && kind < kinds->count; kind++)
        memcpy(amount->leaves + kind * size, kinds->items[kind].data, size * sizeof *leaves);
    return !arena->failed;
}

pv_status pv_amount_prepare(const pv_program *program, const pv_term *term, const pv_sample *sample,
                            pv_arena *arena, pv_amount *out, pv_error *err) {
    pv_node_id roots[] = {term->low, term->high,
                          term->given == PV_NONE ? PV_NODE_TRUE : term->given};
    uint32_t slots[PV_COUNT(roots)];
    pv_tape tape;
    PV_TRY(pv_tape_record(program, roots, PV_COUNT(roots), arena, &tape, slots, err));
    unsigned reads = pv_term_reads(program, term);
    *out = (pv_amount){.term = term,
                       .sample = sample,
                       .tape = tape,
                       .low = slots[0],
                       .high = slots[1],
                       .given = slots[2],
                       .choices = reads & PV_READS_LABEL ? pv_label_count(program) + 1 : 1,
                       .reads = reads,
                       .needs = tape.needs | (reads & PV_READS_LABEL ? PV_NEEDS_CHOICE : 0)};
    pv_names kinds = {0};
    bool sorted = sort_rows(out, &kinds, arena);
    pv_names_free(&kinds);
    return sorted ? PV_OK : pv_fail_memory(err);
}

static const double *leaves_of(const pv_amount *amount, size_t row, size_t choice) {
    return amount->leaves +
           (amount->kinds[row] * amount->choices + choice) * amount->tape.leaf_count;
}

pv_addend pv_amount_exact(const pv_amount *amount, size_t row, pv_side side,
                          const pv_row_answer *answer) {
    double low, high, given;
    if (amount->tape.step_count == 0) {
        bool labelled = amount->choices > 1 && answer->label >= 0;
        const double *leaves =
            leaves_of(amount, row, labelled ? (size_t)answer->label : amount->choices - 1);
        low = leaves[amount->low];
        high = leaves[amount->high];
        given = leaves[amount->given];
    } else {
        const pv_term *term = amount->term;
        pv_evaluator *evaluator = amount->sample->evaluator;
        pv_point at = {.rows = {row, row},
                       .labels = {answer->label, answer->label},
                       .truth = amount->sample->truth[row],
                       .probabilities = answer->own.probabilities,
                       .loss = answer->loss,
                       .hinge = answer->hinge,
                       .shift = answer->shift};
        given = term->given == PV_NONE ? 1 : pv_evaluate_number(evaluator, term->given, &at);
        low = pv_evaluate_number(evaluator, term->low, &at);
        high = term->high == term->low ? low : pv_evaluate_number(evaluator, term->high, &at);
        if (pv_evaluator_gave_up(evaluator)) given = NAN;
    }
    if (given == 0) return (pv_addend){0, 0};
    if (side == PV_SIDE_NEITHER && low != high) return (pv_addend){NAN, 1};
    return (pv_addend){given * (side == PV_SIDE_LOW ? low : high), 1};
}

static const double *values_of(const pv_amount *amount, size_t row, size_t choice,
                               const pv_row_answer *answer) {
    if (amount->tape.step_count == 0) return leaves_of(amount, row, choice);
    pv_tape_run(&amount->tape, leaves_of(amount, row, choice), answer, answer->scratch);
    return answer->scratch;
}

pv_addend pv_amount_smooth(const pv_amount *amount, size_t row, pv_side side,
                           pv_row_answer *answer) {
    uint32_t slot = side == PV_SIDE_LOW ? amount->low : amount->high;
    pv_addend total = {0, 0};
    for (size_t choice = 0; choice < amount->choices; choice++) {
        double weight = amount->choices > 1 ? answer->choice[choice] : 1;
        if (weight == 0) continue;
        const double *values = values_of(amount, row, choice, answer);
        double rows = weight * values[amount->given], sum = rows * values[slot];
        if (!isnan(sum)) total = (pv_addend){total.sum + sum, total.rows + rows};
    }
    return total;
}

void pv_amount_backward(const pv_amount *amount, size_t row, pv_side side, pv_addend slope,
                        pv_row_answer *answer) {
    uint32_t slot = side == PV_SIDE_LOW ? amount->low : amount->high;
    size_t size = pv_tape_size(&amount->tape);
    for (size_t choice = 0; choice < amount->choices; choice++) {
        double weight = amount->choices > 1 ? answer->choice[choice] : 1;
        if (weight == 0) continue;
        const double *values = values_of(amount, row, choice, answer);
        double by_given = slope.sum * values[slot] + slope.rows, given = values[amount->given];
        if (isnan(by_given * given)) continue;
        if (amount->choices > 1) answer->by_choice[choice] += by_given * given;
        if (amount->tape.step_count == 0) continue;
        double *slopes = memset(answer->scratch + size, 0, size * sizeof *slopes);
        slopes[slot] += weight * slope.sum * given;
        slopes[amount->given] += weight * by_given;
        pv_tape_unwind(&amount->tape, values, slopes, answer);
    }
}
