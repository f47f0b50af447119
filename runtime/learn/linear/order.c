// A linear model whose label rises or falls with some columns. With g[k] = h(x, k) - h(x, k - 1),
// the best label never falls if every g[k] rises (Topkis). So for each such number j, and for each
// two neighbouring values u and v of such a category,
//   subject to  w[k][j] >= w[k - 1][j],   w[k][v] - w[k - 1][v] >= w[k][u] - w[k - 1][u]
// The method of multipliers meets these, with L-BFGS inside. The weights are then put on a grid on
// which they hold exactly, in single precision too.
#include <assert.h>
#include <math.h>
#include <string.h>

#include "runtime/learn/encoding/encoding.h"
#include "runtime/learn/linear/logistic.h"

enum { MOST_ROUNDS = 60 };
#define RHO 5 // times the curvature along a constraint
// Past this, L-BFGS cannot get along the constraints, and stalls short of the optimum.
#define MOST_STIFFNESS 64

// The constraints between two rows of the matrix, one for each label but the first.
typedef struct link {
    size_t upper, lower; // where the rows start; for a number, `lower` is SIZE_MAX
    double direction;
} link;

struct pv_ordering {
    const pv_feature_shape *shape;
    link *links; // those of one column together, and in order
    size_t link_count;
    double *multipliers, *rho; // by link and label; `rho` is 0 until the curvature is known
    double stiffness;          // times every `rho`; it grows while the rounds are slow
    double *scratch;           // a matrix
    pv_smooth_function *function;
    void *context;
};

pv_ordering *pv_ordering_new(const pv_fit_options *options, pv_arena *arena) {
    pv_ordering *self = options->directions ? PV_NEW(arena, pv_ordering, 1) : NULL;
    if (!self) return NULL;
    const pv_encoding *encoding = options->encoding;
    size_t labels = encoding->shape.labels;
    self->shape = &encoding->shape;
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        bool is_number = column->kind == PV_FEATURE_NUMBERS;
        assert(!options->directions[i] || column->kind != PV_FEATURE_TOKENS);
        for (size_t at = !is_number; options->directions[i] && at < column->count; at++) {
            size_t row = (is_number ? 0 : encoding->shape.dense) + column->first + at;
            link *added = PV_PUSH(arena, self->links, self->link_count);
            if (added)
                *added = (link){row * labels, is_number ? SIZE_MAX : (row - 1) * labels,
                                options->directions[i]};
        }
    }
    self->multipliers = PV_NEW(arena, double, self->link_count *labels);
    self->rho = PV_NEW(arena, double, self->link_count *labels);
    self->scratch = PV_NEW(arena, double, pv_linear_size(self->shape));
    return arena->failed ? NULL : self;
}

static double step_at(const double *matrix, size_t row, size_t label) {
    return row == SIZE_MAX ? 0 : matrix[row + label] - matrix[row + label - 1];
}

// How far a constraint is from being broken.
static double slack(const link *own, size_t label, const double *matrix) {
    return own->direction *
           (step_at(matrix, own->upper, label) - step_at(matrix, own->lower, label));
}

// Adds `amount` times the gradient of that.
static void add_slope(const link *own, size_t label, double amount, double *matrix) {
    amount *= own->direction;
    matrix[own->upper + label] += amount;
    matrix[own->upper + label - 1] -= amount;
    if (own->lower == SIZE_MAX) return;
    matrix[own->lower + label] -= amount;
    matrix[own->lower + label - 1] += amount;
}

static double augmented(void *context, const double *matrix, double *gradient) {
    const pv_ordering *self = context;
    size_t labels = self->shape->labels;
    double value = self->function(self->context, matrix, gradient);
    for (size_t i = 0; i < self->link_count; i++) {
        for (size_t k = 1; k < labels; k++) {
            double multiplier = self->multipliers[i * labels + k],
                   rho = self->stiffness * self->rho[i * labels + k];
            if (rho == 0) continue;
            double estimate = fmax(multiplier - rho * slack(&self->links[i], k, matrix), 0);
            value += (estimate - multiplier) * (estimate + multiplier) / (2 * rho);
            add_slope(&self->links[i], k, -estimate, gradient);
        }
    }
    return value;
}

// Moves the multipliers. Returns about how far the objective still is from its optimum.
static double step_multipliers(pv_ordering *self, const pv_curvature *curvature,
                               const double *matrix) {
    size_t labels = self->shape->labels;
    double distance = 0;
    for (size_t i = 0; i < self->link_count; i++) {
        for (size_t k = 1; k < labels; k++) {
            const link *own = &self->links[i];
            double *multiplier = &self->multipliers[i * labels + k],
                   *rho = &self->rho[i * labels + k];
            double room = slack(own, k, matrix);
            if (*rho > 0) {
                *multiplier = fmax(*multiplier - self->stiffness * *rho * room, 0);
                distance += *multiplier * fabs(room);
            } else if (room < 0) {
                memset(self->scratch, 0, pv_linear_size(self->shape) * sizeof *self->scratch);
                add_slope(own, k, 1, self->scratch);
                pv_curvature_solve(curvature, self->scratch);
                *rho = RHO / fmax(slack(own, k, self->scratch), 1e-300);
                distance += *rho * room * room;
            }
        }
    }
    return distance;
}

// Puts the rows of the links from `first` to `end`, which are one column's, on their grid.
static void round_column(const link *first, const link *end, size_t labels, double *matrix) {
    size_t from = first->lower == SIZE_MAX ? first->upper : first->lower,
           to = end[-1].upper + labels;
    double largest = 0x1p-60;
    for (size_t at = from; at < to; at++) largest = fmax(largest, fabs(matrix[at]));
    double unit =
        ldexp(1, ilogb(largest) - 21); // Single precision holds twice the largest, and more.
    for (size_t at = from; at < to; at++) matrix[at] = round(matrix[at] / unit) * unit;
    for (const link *own = first; own < end; own++) {
        for (size_t k = 1; k < labels; k++) {
            double lack = fmin(slack(own, k, matrix), 0);
            for (size_t later = k; lack < 0 && later < labels; later++)
                matrix[own->upper + later] -= own->direction * lack;
        }
    }
    // Only a fit that stopped far from its constraints can have grown past that.
    for (size_t at = from; at < to; at++) {
        if (fabs(matrix[at]) < 0x1p24 * unit) continue;
        round_column(first, end, labels, matrix);
        return;
    }
}

pv_status pv_ordering_minimise(pv_ordering *self, pv_lbfgs *lbfgs, pv_smooth_function *function,
                               void *context, double *matrix, double tolerance,
                               size_t most_iterations, const pv_job *job, pv_fit_result *result,
                               pv_error *err) {
    if (!self)
        return pv_lbfgs_minimise(lbfgs, function, context, matrix, tolerance, most_iterations, job,
                                 result, err);
    self->function = function;
    self->context = context;
    self->stiffness = 1;
    if (tolerance == 0) tolerance = PV_LBFGS_TOLERANCE;
    size_t iterations = 0;
    bool settled = false;
    double before = INFINITY;
    for (size_t round = 0; round < MOST_ROUNDS && !settled; round++) {
        PV_TRY(pv_lbfgs_minimise(lbfgs, augmented, self, matrix, tolerance / 100, most_iterations,
                                 job, result, err));
        iterations += result->iterations;
        double distance = step_multipliers(self, pv_lbfgs_curvature(lbfgs), matrix);
        if (distance > before / 3 && self->stiffness < MOST_STIFFNESS) self->stiffness *= 4;
        before = distance;
        settled = distance <= tolerance * fabs(result->objective);
    }
    for (const link *first = self->links, *end; first && first < self->links + self->link_count;
         first = end) {
        for (end = first + 1; end < self->links + self->link_count && end->lower == end[-1].upper;)
            end++;
        round_column(first, end, self->shape->labels, matrix);
    }
    *result = (pv_fit_result){.objective = function(context, matrix, self->scratch),
                              .iterations = iterations,
                              .converged = settled && result->converged};
    return PV_OK;
}
