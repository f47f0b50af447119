// Multinomial logistic regression through the masks.
//   minimise  |W|^2 / 2 + C * sum over i of weight[i] * loss[i]
//   loss[i] = log(sum over allowed k of exp h(x[i], k)) - h(x[i], y[i]),  intercepts unpenalised
// Preconditioned L-BFGS. An iteration takes O(entries * allowed labels).
#include "runtime/learn/linear/logistic.h"

// The best intercept of a label that is never recorded is minus infinity. Very many labels include
// many such, and the slow way there would take most of the iterations.
static void start_intercepts(const pv_examples *examples, double *matrix) {
    const double never = -30;
    double *intercepts = matrix + pv_linear_size(&examples->shape) - examples->shape.labels;
    for (size_t label = 0; label < examples->shape.labels; label++) intercepts[label] = never;
    for (size_t row = 0; row < examples->features.rows; row++) intercepts[examples->truth[row]] = 0;
}

static pv_status minimise(const pv_examples *examples, const pv_fit_options *options,
                          pv_lbfgs_function kind, pv_smooth_function *function, void *context,
                          const pv_job *job, pv_arena *arena, void **weights, pv_fit_result *result,
                          pv_error *err) {
    pv_arena scratch = {0};
    pv_ordering *order = pv_ordering_new(options, &scratch);
    pv_lbfgs *lbfgs = pv_lbfgs_new(examples, pv_fit_c(options), order ? PV_LBFGS_SIMILAR : kind,
                                   job->pool, &scratch);
    double *matrix = PV_NEW(&scratch, double, pv_linear_size(&examples->shape));
    if (matrix && examples->lists) start_intercepts(examples, matrix);
    pv_status status = scratch.failed ? pv_fail_memory(err)
                                      : pv_ordering_minimise(order, lbfgs, function, context,
                                                             matrix, 0, 0, job, result, err);
    if (status == PV_OK)
        status = (order ? pv_linear_new_ordered : pv_linear_new)(&examples->shape, matrix, arena,
                                                                 weights, err);
    pv_arena_free(&scratch);
    if (status != PV_OK || result->converged) return status;
    pv_job_remark(job, PV_LEVEL_WARNING,
                  "logistic stopped short of its optimum; a lower --c, or scaled features, make "
                  "the problem easier");
    return PV_OK;
}

static double evaluate(void *objective, const double *matrix, double *gradient) {
    return pv_logistic_evaluate(objective, matrix, gradient);
}

static pv_status fit(const pv_examples *examples, const pv_fit_options *options, const pv_job *job,
                     pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err) {
    pv_arena scratch = {0};
    pv_logistic *objective = pv_logistic_new(examples, pv_fit_c(options), job->pool, &scratch);
    pv_status status = objective ? minimise(examples, options, PV_LBFGS_LOGISTIC, evaluate,
                                            objective, job, arena, weights, result, err)
                                 : pv_fail_memory(err);
    pv_arena_free(&scratch);
    return status;
}

// Adds `sign` times |W|^2 / 2 to a gradient, and returns that.
static double regularise(const pv_feature_shape *shape, const double *matrix, double sign,
                         double *gradient) {
    const pv_kernels *kernels = pv_kernels_best();
    size_t penalised = pv_linear_size(shape) - shape->labels;
    kernels->add(sign, matrix, penalised, gradient);
    return sign * kernels->dot(matrix, matrix, penalised) / 2;
}

static double shard_loss(const pv_examples *examples, const pv_fit_options *options,
                         const double *matrix, double *gradient, pv_pool *pool, pv_arena *arena) {
    pv_logistic *objective = pv_logistic_new(examples, pv_fit_c(options), pool, arena);
    if (!objective) return 0;
    double value = pv_logistic_evaluate(objective, matrix, gradient);
    return value + regularise(&examples->shape, matrix, -1, gradient);
}

typedef struct summed {
    const pv_feature_shape *shape;
    pv_smooth_function *loss;
    void *context;
} summed;

static double evaluate_summed(void *context, const double *matrix, double *gradient) {
    const summed *self = context;
    double loss = self->loss(self->context, matrix, gradient);
    return loss + regularise(self->shape, matrix, 1, gradient);
}

static pv_status fit_summed(const pv_examples *sample, const pv_fit_options *options,
                            pv_smooth_function *loss, void *context, const pv_job *job,
                            pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err) {
    return minimise(sample, options, PV_LBFGS_SAMPLED, evaluate_summed,
                    &(summed){&sample->shape, loss, context}, job, arena, weights, result, err);
}

static const pv_sharding sharding = {pv_linear_size, pv_linear_new, pv_curvature_shares, shard_loss,
                                     fit_summed};

const pv_learner pv_learner_logistic = {.name = "logistic",
                                        .options = "c=1",
                                        .fit = fit,
                                        PV_LINEAR_METHODS,
                                        .follower = &pv_logistic_follower,
                                        .sharding = &sharding,
                                        .fits_lists = true,
                                        .keeps_order = true};
