// The bounds on the error under batch rules: Theorems 8.1 and 8.2 of the concurrent verifier paper.
// Training sees no batches, so both are measured on the held-out ones.
#include <math.h>

#include "runtime/certify/evidence.h"

#define INDEPENDENT_BATCHES                                                                        \
    "The held-out batches and future ones are independent draws from one distribution."
#define COVERS "the mean share of a batch's rows that are wrong"

static pv_batch_problem problem_of(const pv_evidence *evidence, const double *scores) {
    return (pv_batch_problem){.batch = evidence->batch,
                              .masks = evidence->all->masks,
                              .scores = scores,
                              .time_limit = evidence->decider->time_limit};
}

// Marks the rows on which the obeying labelling nearest to the recorded one differs from it.
static pv_status find_changes(pv_evidence *evidence, uint8_t *changed, pv_error *err) {
    size_t rows = evidence->all->count, labels = pv_label_count(evidence->program);
    double *scores = PV_NEW(&evidence->arena, double, rows *labels);
    int32_t *nearest = PV_NEW(&evidence->arena, int32_t, rows);
    if (evidence->arena.failed) return pv_fail_memory(err);
    for (size_t row = 0; row < rows; row++) {
        int32_t truth = evidence->truth[row], own = evidence->all->unrepaired[row];
        bool keeps = own >= 0 && truth >= 0 && !evidence->contradicted[row];
        nearest[row] = keeps ? truth : own;
        if (own >= 0) scores[row * labels + (size_t)nearest[row]] = keeps;
    }
    pv_batch_problem problem = problem_of(evidence, scores);
    pv_batch_result result = {0};
    pv_status status = pv_batch_solve(&problem, evidence->job, nearest, &result, err);
    pv_arena_free(&result.arena);
    for (size_t row = 0; row < rows; row++) changed[row] = nearest[row] != evidence->truth[row];
    return status;
}

static pv_status add_inference_bound(pv_evidence *evidence, pv_error *err) {
    uint8_t *changed = PV_NEW(&evidence->arena, uint8_t, evidence->all->count);
    PV_TRY(find_changes(evidence, changed, err));
    double delta = evidence->delta / 2, n = (double)evidence->units.largest;
    pv_share r = pv_units_share(&evidence->units, changed, delta);
    pv_share epsilon = pv_units_share(&evidence->units, evidence->wrong_unrepaired, delta);
    const pv_figure figures[] = {{"r", r.upper},
                                 {"epsilon", epsilon.upper},
                                 {"n", n},
                                 {"m", (double)evidence->units.count},
                                 {"r_seen", r.mean},
                                 {"epsilon_seen", epsilon.mean},
                                 {"delta_each", delta},
                                 {0}};
    pv_bound_add(
        evidence,
        &(pv_bound){.name = "tuple_inference",
                    .source = "concurrent verifier, Theorem 8.1, with min(n, 2) for n",
                    .formula =
                        "r + min(n, 2) epsilon: upper bounds on the share of recorded labels that "
                        "must change to obey, and on the error before batch rules",
                    .covers = COVERS,
                    .value = r.upper + fmin(n, 2) * epsilon.upper,
                    .trivial = 1,
                    .needs_new_rows = true,
                    .figures = figures,
                    .assumptions = (const char *[]){INDEPENDENT_BATCHES, NULL}});
    return PV_OK;
}

typedef struct margins {
    const pv_units *units;
    double *of; // for each unit: by how much the recorded labelling's total score leads
} margins;

static pv_status lose_unit(void *context, uint32_t rule, size_t row, const char *detail,
                           pv_error *err) {
    (void)rule, (void)detail, (void)err;
    const margins *found = context;
    if (found->units->of[row] != PV_NONE) found->of[found->units->of[row]] = 0;
    return PV_OK;
}

// A unit may hold several of the solver's tuples. Its best other labelling changes only one.
static pv_status find_margins(pv_evidence *evidence, margins *found, pv_error *err) {
    const pv_decisions *all = evidence->all;
    size_t rows = all->count, labels = pv_label_count(evidence->program), tuple_count;
    int32_t *given = PV_NEW(&evidence->arena, int32_t, rows),
            *other = PV_NEW(&evidence->arena, int32_t, rows);
    uint32_t *tuples = PV_NEW(&evidence->arena, uint32_t, rows);
    double *leads = PV_NEW(&evidence->arena, double, rows);
    if (evidence->arena.failed) return pv_fail_memory(err);
    for (size_t unit = 0; unit < found->units->count; unit++) found->of[unit] = INFINITY;
    for (size_t row = 0; row < rows; row++) {
        int32_t truth = evidence->truth[row], own = all->unrepaired[row];
        given[row] = own >= 0 && truth >= 0 && !evidence->contradicted[row] ? truth : own;
        if (given[row] != truth) lose_unit(found, 0, row, NULL, err);
    }
    pv_batch_problem problem = problem_of(evidence, all->scores);
    PV_TRY(pv_batch_check(&evidence->batch, given, lose_unit, found, err));
    PV_TRY(pv_batch_tuples(&evidence->batch, given, tuples, &tuple_count, err));
    PV_TRY(pv_batch_runner_up(&problem, evidence->job, given, other, err));
    for (size_t row = 0; row < rows; row++) {
        const double *scores = all->scores + row * labels;
        if (given[row] >= 0 && other[row] != given[row])
            leads[tuples[row]] +=
                other[row] < 0 ? INFINITY : scores[given[row]] - scores[other[row]];
    }
    for (size_t row = 0; row < rows; row++) {
        uint32_t unit = found->units->of[row];
        if (given[row] >= 0 && unit != PV_NONE && !(leads[tuples[row]] >= found->of[unit]))
            found->of[unit] = fmax(0, leads[tuples[row]]);
    }
    return PV_OK;
}

static double margin_loss(const margins *found, double rho) {
    double sum = 0;
    for (size_t unit = 0; unit < found->units->count; unit++)
        sum += fmax(0, 1 - found->of[unit] / found->units->sizes[unit] / rho);
    return sum / (double)found->units->count;
}

static pv_status add_margin_bound(pv_evidence *evidence, pv_capacity capacity, pv_error *err) {
    margins found = {&evidence->units, PV_NEW(&evidence->arena, double, evidence->units.count)};
    PV_TRY(find_margins(evidence, &found, err));
    double m = (double)evidence->units.count, n = (double)evidence->units.largest;
    double labels = (double)pv_label_count(evidence->program),
           delta = evidence->delta / capacity.cells;
    double complexity = capacity.d / sqrt(m * n), slope = 4 * labels * sqrt(2 * n) * complexity;
    double rho = NAN, loss = NAN;
    for (size_t step = 0; step < PV_MARGIN_COUNT; step++) {
        double each = pv_margin_at(step), each_loss = margin_loss(&found, each);
        if (loss + slope / rho <= each_loss + slope / each) continue;
        rho = each;
        loss = each_loss;
    }
    const pv_figure figures[] = {{"L", loss},
                                 {"rho", rho},
                                 {"K", labels},
                                 {"m", m},
                                 {"n", n},
                                 {"R", complexity},
                                 PV_CAPACITY_FIGURES(capacity),
                                 {"delta_each", delta},
                                 {0}};
    pv_bound_add(evidence,
                 &(pv_bound){.name = "tuple_margin",
                             .source = "concurrent verifier, Theorem 8.2",
                             .formula = "L + 4 K sqrt(2 n) R / rho + sqrt(ln(1 / delta_each) / (2 "
                                        "m)), where R = D / sqrt(m n)",
                             .covers = COVERS,
                             .value = loss + slope / rho + sqrt(-log(delta) / (2 * m)),
                             .trivial = 1,
                             .needs_new_rows = true,
                             .figures = figures,
                             .assumptions = (const char *[]){
                                 INDEPENDENT_BATCHES, "The rows of a batch are independent too.",
                                 capacity.feature_assumption, NULL}});
    return PV_OK;
}

static const char *why_neither(const pv_evidence *evidence) {
    if (!pv_program_has_batch_rules(evidence->program)) return "there are no batch rules";
    if (pv_theory_lacks(evidence)) return pv_theory_lacks(evidence);
    if (!evidence->optimal)
        return "the time limit was reached before the labelling was proved best";
    for (size_t row = 0; row < evidence->all->count; row++)
        if (!evidence->judged[row] && !evidence->all->bad[row])
            return "some rows have no recorded label";
    return NULL;
}

pv_status pv_bounds_of_tuples(pv_evidence *evidence, pv_error *err) {
    const char *neither = why_neither(evidence);
    bool by_score = evidence->decider->repair == PV_REPAIR_SCORE;
    const char *name = by_score ? "tuple_margin" : "tuple_inference";
    pv_capacity capacity = pv_capacity_of(evidence);
    const char *why = neither ? neither : by_score ? capacity.unknown : NULL;
    if (!why && evidence->units.count == 1)
        why = "the data is one batch; --batch-size N makes many";
    pv_status status = why        ? PV_OK
                       : by_score ? add_margin_bound(evidence, capacity, err)
                                  : add_inference_bound(evidence, err);
    if (status == PV_ERROR_LIMIT) why = "the time limit was reached";
    if (why) pv_bound_withhold(evidence, name, why);
    pv_bound_withhold(evidence, by_score ? "tuple_inference" : "tuple_margin",
                      neither    ? neither
                      : by_score ? "it needs --repair changes"
                                 : "it needs --repair score");
    return status == PV_ERROR_LIMIT ? PV_OK : status;
}
