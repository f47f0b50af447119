// The bounds on one row's error: Theorems 4.1, 4.2 and 6.1 of the concurrent verifier paper.
#include <math.h>

#include "runtime/certify/evaluation.h"
#include "runtime/certify/evidence.h"
#include "runtime/objective/bounds.h"

#define INDEPENDENT_ROWS                                                                           \
    "Training rows and future rows are independent draws from one distribution."
#define ONLY_LABELS "Rows whose right outcome is the fallback are not covered."

// The sum over k below m of Binomial(k; m, p0) ((m - k) / m) / sqrt(m - k).
static double binomial_average(uint64_t m, double p0) {
    if (p0 <= 0) return 1 / sqrt((double)m);
    // Terms further than this from the mean are below e^-300 together.
    double mean = (double)m * p0, reach = 40 * sqrt(mean * (1 - p0)) + 400, sum = 0;
    for (uint64_t k = (uint64_t)fmax(0, mean - reach); k < m && (double)k <= mean + reach; k++)
        sum += exp(pv_binomial_log(k, m, p0)) * sqrt((double)(m - k));
    return sum / (double)m;
}

typedef struct margin {
    double rho, loss;
} margin;

// The margin in the recorded grid with the least L + slope / rho.
static margin best_margin(const json_t *record, double slope) {
    const json_t *grid = json_object_get(record, "margins");
    margin best = {NAN, NAN};
    for (size_t i = 0; i < PV_MARGIN_COUNT; i++) {
        const json_t *loss = json_array_get(json_object_get(grid, "loss"), i);
        margin each = {json_number_value(json_array_get(json_object_get(grid, "rho"), i)),
                       json_number_value(loss)};
        if (json_is_number(loss) && each.rho > 0 &&
            !(best.loss + slope / best.rho <= each.loss + slope / each.rho))
            best = each;
    }
    return best;
}

static void add_margin_bound(pv_evidence *evidence, pv_capacity capacity, double m,
                             double determined) {
    bool refined = !isnan(determined);
    double labels = (double)pv_label_count(evidence->program);
    double delta = evidence->delta / (capacity.cells + refined);
    double p0 = refined ? pv_share_lower((uint64_t)determined, (uint64_t)m, delta) : 0;
    double complexity = capacity.d * binomial_average((uint64_t)m, p0);
    margin at = best_margin(pv_model_record(evidence->decider->model), 4 * labels * complexity);
    const pv_figure figures[] = {{"L", at.loss},
                                 {"rho", at.rho},
                                 {"K", labels},
                                 {"m", m},
                                 {"R", complexity},
                                 PV_CAPACITY_FIGURES(capacity),
                                 {"delta_each", delta},
                                 {refined ? "rows_determined" : NULL, determined},
                                 {"p0", p0},
                                 {0}};
    pv_bound_add(
        evidence,
        &(pv_bound){
            .name = refined ? "determined" : "margin",
            .source =
                refined ? "concurrent verifier, Theorem 6.1" : "concurrent verifier, Theorem 4.2",
            .formula =
                refined
                    ? "L + 4 K R / rho + sqrt(ln(1 / delta_each) / (2 m)), where R is the sum over "
                      "k < m of "
                      "Binomial(k; m, p0) (m - k) / m * D / sqrt(m - k)"
                    : "L + 4 K R / rho + sqrt(ln(1 / delta_each) / (2 m)), where R = D / sqrt(m)",
            .covers = "the error",
            .value = at.loss + 4 * labels * complexity / at.rho + sqrt(-log(delta) / (2 * m)),
            .trivial = 1,
            .figures = figures,
            .assumptions = (const char *[]){INDEPENDENT_ROWS, capacity.feature_assumption,
                                            ONLY_LABELS, NULL}});
}

static void add_inference_bound(pv_evidence *evidence) {
    double delta = evidence->delta / 2;
    pv_share epsilon = pv_units_share(&evidence->units, evidence->wrong_unverified, delta);
    pv_share r = pv_units_share(&evidence->units, evidence->contradicted, delta);
    const pv_figure figures[] = {{"r", r.upper},
                                 {"epsilon", epsilon.upper},
                                 {"m", (double)evidence->units.count},
                                 {"r_seen", r.mean},
                                 {"epsilon_seen", epsilon.mean},
                                 {"delta_each", delta},
                                 {0}};
    bool through = pv_decider_learnt_through_rules(evidence->decider);
    pv_bound_add(
        evidence,
        &(pv_bound){
            .name = "inference",
            .source = "concurrent verifier, Theorem 4.1",
            .formula = "r + epsilon: upper bounds on the share of contradicted rows, and on the "
                       "error with the rules taken away",
            .covers = "the error",
            .value = r.upper + epsilon.upper,
            .trivial = 1,
            .needs_new_rows = true,
            .figures = figures,
            .assumptions = (const char *[]){
                "The held-out rows and future rows are independent draws from one distribution.",
                through ? "The model was trained through its rules and never learnt what they "
                          "decide, so this bound is loose."
                        : NULL,
                NULL}});
}

void pv_bounds_of_rows(pv_evidence *evidence) {
    const char *none = pv_program_has_batch_rules(evidence->program)
                           ? "it does not count the errors that batch rules add"
                           : pv_theory_lacks(evidence);
    if (none) {
        static const char *const names[] = {"margin", "determined", "inference"};
        for (size_t i = 0; i < PV_COUNT(names); i++) pv_bound_withhold(evidence, names[i], none);
        return;
    }
    const pv_model *model = evidence->decider->model;
    const json_t *record = model ? pv_model_record(model) : NULL;
    double m = pv_json_real(record, "rows_labelled");
    double determined = pv_json_real(record, "rows_determined");
    pv_capacity capacity = pv_capacity_of(evidence);
    const char *why = capacity.unknown;
    if (!why && !(m >= 1 && m < 1e12 && determined >= 0 && determined <= m))
        why = "the model's record lacks its row counts";
    if (evidence->decider->former_rules)
        why = "the margins were measured under the rules that the model was trained with";
    if (why) {
        pv_bound_withhold(evidence, "margin", why);
        pv_bound_withhold(evidence, "determined", why);
    } else {
        add_margin_bound(evidence, capacity, m, NAN);
        add_margin_bound(evidence, capacity, m, determined);
    }
    add_inference_bound(evidence);
}
