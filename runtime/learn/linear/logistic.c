// Multinomial logistic regression through the masks.
//   minimise  |W|^2 / 2 + C * sum over i of weight[i] * loss[i]
//   loss[i] = log(sum over allowed k of exp h(x[i], k)) - h(x[i], y[i]),  intercepts unpenalised
// Preconditioned L-BFGS. An iteration takes O(entries * allowed labels).
#include "runtime/learn/linear/descent.h"
#include "runtime/learn/linear/objective.h"

static double evaluate(void *objective, const double *matrix, double *gradient) {
    return pv_objective_evaluate(objective, matrix, gradient);
}

static pv_status solve(const pv_examples *examples, const pv_fit_options *options,
                       const pv_job *job, pv_arena *scratch, double **matrix, pv_fit_result *result,
                       pv_error *err) {
    double c = options->c > 0 ? options->c : 1;
    pv_pool *pool = job ? job->pool : NULL;
    pv_objective *objective = pv_objective_new(examples, c, pool, scratch);
    pv_descent *descent = pv_descent_new(examples, c, pool, scratch);
    *matrix = PV_NEW(scratch, double, pv_linear_height(&examples->shape) * examples->shape.labels);
    if (scratch->failed) return pv_fail_memory(err);
    pv_descent_expect_logistic(descent);
    PV_TRY(pv_descent_run(descent, evaluate, objective, *matrix, 0, 0, job, result, err));
    if (result->converged) return PV_OK;
    pv_job_remark(job, PV_LEVEL_WARNING,
                  "logistic stopped short of its optimum; a lower --c, or scaled features, make "
                  "the problem easier");
    return PV_OK;
}

static pv_status fit(const pv_examples *examples, const pv_fit_options *options, const pv_job *job,
                     pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err) {
    pv_arena scratch = {0};
    double *matrix;
    pv_status status = solve(examples, options, job, &scratch, &matrix, result, err);
    if (status == PV_OK) status = pv_linear_new(&examples->shape, matrix, arena, weights, err);
    pv_arena_free(&scratch);
    return status;
}

const pv_learner pv_learner_logistic = {
    .name = "logistic", .options = "c=1", .fit = fit, PV_LINEAR_METHODS};
