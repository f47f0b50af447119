// Networks against a plain one in doubles, which reads the stored weights and shares no code with
// them: the same scores, and gradients equal to its finite differences under masks.
#include <criterion/criterion.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"
#include "runtime/learn/network/network.h"
#include "tests/unit/drawn_examples.h"

enum { ROWS = 15, MOST_VALUES = 2048, PROBES = 40 };

typedef struct plain {
    const pv_examples *examples;
    const pv_fit_options *sizes;
    double *weights, *dense;
    size_t weight_count;
} plain;

typedef struct image {
    int height, width, depth;
    double values[MOST_VALUES];
} image;

static pv_arena arena;

static void free_arena(void) {
    pv_arena_free(&arena);
}

TestSuite(network, .fini = free_arena);

static double filter_at(const image *in, int y, int x, const double *weights, size_t step) {
    double sum = *weights;
    for (int v = y - 1; v <= y + 1; v++)
        for (int u = x - 1; u <= x + 1; u++)
            for (int part = 0; part < in->depth; part++) {
                weights += step;
                if (v >= 0 && v < in->height && u >= 0 && u < in->width)
                    sum += *weights * in->values[(v * in->width + u) * in->depth + part];
            }
    return sum;
}

// Returns the next layer's weights.
static const double *convolve_and_pool(image *picture, int channels, const double *weights) {
    image out = {(picture->height + 1) / 2, (picture->width + 1) / 2, channels, {0}};
    for (int y = 0; y < 2 * out.height; y++)
        for (int x = 0; x < 2 * out.width; x++)
            for (int channel = 0; channel < channels; channel++) {
                double *cell = &out.values[(y / 2 * out.width + x / 2) * channels + channel];
                *cell = fmax(*cell, filter_at(picture, y, x, weights + channel, channels));
            }
    weights += (1 + 9 * picture->depth) * channels;
    *picture = out;
    return weights;
}

static void plain_scores(const plain *net, size_t row, double *scores) {
    pv_feature_shape shape = net->examples->shape;
    const pv_features *features = &net->examples->features;
    const double *weights = net->weights, *dense = net->dense + row * shape.dense;
    image now = {(int)shape.image[0], (int)shape.image[1], (int)shape.image[2], {0}};
    size_t pixels = (size_t)now.height * now.width * now.depth;
    memcpy(now.values, dense, pixels * sizeof *dense);
    for (size_t at = 0; at < net->sizes->channel_count; at++)
        weights = convolve_and_pool(&now, (int)net->sizes->channels[at], weights);
    size_t count = (size_t)now.height * now.width * now.depth;
    for (size_t at = pixels; at < shape.dense; at++) now.values[count++] = dense[at];
    for (size_t entry = features->starts[row]; entry < features->starts[row + 1]; entry++)
        now.values[count + features->indexes[entry]] += features->values[entry];
    count += shape.sparse;
    for (size_t layer = 0; layer <= net->sizes->hidden_count; layer++) {
        size_t units = layer < net->sizes->hidden_count ? net->sizes->hidden[layer] : shape.labels;
        for (size_t unit = 0; unit < units; unit++) {
            scores[unit] = weights[unit];
            for (size_t at = 0; at < count; at++)
                scores[unit] += now.values[at] * weights[(1 + at) * units + unit];
        }
        weights += (1 + count) * units;
        for (count = 0; count < units; count++) now.values[count] = fmax(scores[count], 0);
    }
}

static double plain_loss(const plain *net, size_t row) {
    size_t words = pv_mask_words(net->examples->shape.labels);
    double scores[MOST_VALUES], sum = 0;
    plain_scores(net, row, scores);
    PV_EACH_LABEL (label, net->examples->masks + row * words, words) {
        sum += exp(scores[label]);
    }
    return log(sum) - scores[net->examples->truth[row]];
}

// Of the loss on rows `first` to `end` - 1.
static double finite_difference(const plain *net, double *number, size_t first, size_t end) {
    double held = *number, step = 1e-7, rise = 0;
    for (int side = -1; side <= 1; side += 2) {
        *number = held + side * step;
        for (size_t row = first; row < end; row++) rise += side * plain_loss(net, row);
    }
    *number = held;
    return rise / (2 * step);
}

// Numbers laid out as the network's weights are, in the order in which they are stored.
static double *stored(pv_network network, const float *numbers, size_t *count) {
    pv_buffer bytes = {0};
    network.weights = (float *)numbers;
    pv_network_encode(&network, &bytes);
    size_t head = 3 + network.design.channel_count + network.design.hidden_count;
    *count = bytes.size / sizeof(float) - head;
    double *values = PV_NEW(&arena, double, *count);
    for (size_t at = 0; at < *count; at++) values[at] = ((const float *)bytes.data)[head + at];
    pv_buffer_free(&bytes);
    return values;
}

static void expect_near(double ours, double theirs, const char *what, size_t at) {
    if (!(fabs(ours - theirs) <= 2e-5 + 1e-4 * fabs(theirs)))
        cr_assert_fail("%s %zu: %g, not %g", what, at, ours, theirs);
}

typedef struct outputs {
    double *gradient;
    float *scores, *input_gradient;
} outputs;

static outputs run(pv_network *network, const pv_examples *examples) {
    size_t labels = examples->shape.labels, count;
    pv_pass *pass = pv_pass_new(network, ROWS, NULL, &arena);
    pv_adam *adam = pv_adam_new(network, ROWS, NULL, &arena);
    outputs out = {.scores = pv_arena_alloc(&arena, ROWS, labels * sizeof(float)),
                   .input_gradient =
                       pv_arena_alloc(&arena, ROWS, examples->shape.dense * sizeof(float))};
    pv_pass_forward(pass, &(pv_minibatch){.features = &examples->features, .count = ROWS},
                    out.scores);
    float *slopes = pv_arena_copy(&arena, out.scores, ROWS * labels * sizeof(float));
    double scratch[MOST_VALUES];
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t k = 0; k < labels; k++) scratch[k] = slopes[row * labels + k];
        pv_loss_cross_entropy(scratch, examples->masks + row * pv_mask_words(labels), labels,
                              (size_t)examples->truth[row]);
        for (size_t k = 0; k < labels; k++) slopes[row * labels + k] = (float)scratch[k];
    }
    pv_pass_input_gradient(pass, slopes, out.input_gradient);
    pv_adam_add(adam, pass, slopes);
    out.gradient = stored(*network, pv_adam_gradient(adam), &count);
    return out;
}

static void check_rows(const plain *net, const outputs *runs, size_t run_count) {
    pv_feature_shape shape = net->examples->shape;
    double scores[MOST_VALUES];
    for (size_t row = 0; row < ROWS; row++) {
        plain_scores(net, row, scores);
        for (size_t at = 0; at < run_count * shape.labels; at++)
            expect_near(runs[at / shape.labels].scores[row * shape.labels + at % shape.labels],
                        scores[at % shape.labels], "a score of row", row);
    }
    for (size_t feature = 0; feature < shape.dense; feature++) {
        size_t row = feature % ROWS, place = row * shape.dense + feature;
        double slope = finite_difference(net, &net->dense[place], row, row + 1);
        for (size_t at = 0; at < run_count; at++)
            expect_near(runs[at].input_gradient[place], slope, "the slope of input", feature);
    }
}

static void check_against_plain(pv_feature_shape shape, pv_fit_options options) {
    const pv_learner *learner = options.channel_count ? &pv_learner_cnn : &pv_learner_mlp;
    pv_examples examples = draw_examples(shape, ROWS, 11, &arena);
    options.epochs = 3; // so that the biases are not 0
    pv_fit_result result;
    pv_network *network = fit_examples(learner, &examples, options, 1, &arena, &result);
    plain net = {&examples, &options,
                 .dense = pv_arena_alloc(&arena, ROWS, shape.dense * sizeof(double))};
    net.weights = stored(*network, network->weights, &net.weight_count);
    for (size_t at = 0; at < ROWS * shape.dense; at++) net.dense[at] = examples.features.dense[at];
    double objective = 0;
    for (size_t row = 0; row < ROWS; row++)
        objective += examples.weights[row] * plain_loss(&net, row);
    cr_expect_float_eq(result.objective, objective, 1e-5 * objective);

    outputs runs[PV_CPU_AVX512 + 1];
    size_t run_count = pv_cpu_best() + 1;
    for (size_t cpu = 0; cpu < run_count; cpu++) {
        network->kernels = pv_network_kernels_for((pv_cpu)cpu);
        pv_network_transpose(network);
        runs[cpu] = run(network, &examples);
    }
    check_rows(&net, runs, run_count);
    // The first layers are small, so the probes start close together and spread out.
    for (size_t place = 0; place < net.weight_count; place += 1 + place / PROBES * 3) {
        double slope = finite_difference(&net, &net.weights[place], 0, ROWS);
        for (size_t at = 0; at < run_count; at++)
            expect_near(runs[at].gradient[place], slope, "the slope of weight", place);
    }
}

Test(network, mlp_matches_finite_differences) {
    check_against_plain((pv_feature_shape){.labels = 35, .dense = 51, .sparse = 11},
                        (pv_fit_options){.hidden = {100, 7}, .hidden_count = 2});
    check_against_plain((pv_feature_shape){.labels = 2, .sparse = 9},
                        (pv_fit_options){.hidden = {5}, .hidden_count = 1});
}

Test(network, cnn_matches_finite_differences) {
    check_against_plain(
        (pv_feature_shape){.labels = 4, .dense = 64, .image = {8, 8, 1}},
        (pv_fit_options){
            .channels = {4, 18}, .channel_count = 2, .hidden = {9}, .hidden_count = 1});
}

Test(network, cnn_matches_them_with_odd_sides_colours_and_other_features) {
    check_against_plain(
        (pv_feature_shape){.labels = 3, .dense = 48, .sparse = 5, .image = {3, 5, 3}},
        (pv_fit_options){
            .channels = {17, 3, 66}, .channel_count = 3, .hidden = {6}, .hidden_count = 1});
}

Test(network, steps_follow_adam) {
    pv_feature_shape shape = {.labels = 3, .dense = 20, .sparse = 2};
    pv_examples examples = draw_examples(shape, ROWS, 12, &arena);
    pv_fit_options options = {.hidden = {20}, .hidden_count = 1, .epochs = 1};
    float scores[ROWS * 3];
    for (size_t cpu = 0; cpu <= pv_cpu_best(); cpu++) {
        pv_network *network = fit_examples(&pv_learner_mlp, &examples, options, 1, &arena, NULL);
        network->kernels = pv_network_kernels_for((pv_cpu)cpu);
        pv_pass *pass = pv_pass_new(network, ROWS, NULL, &arena);
        pv_adam *adam = pv_adam_new(network, ROWS, NULL, &arena);
        size_t count;
        double *weights = stored(*network, network->weights, &count);
        double *mean = PV_NEW(&arena, double, count), *square = PV_NEW(&arena, double, count);
        for (int step = 1; step <= 4; step++) {
            pv_pass_forward(pass, &(pv_minibatch){.features = &examples.features, .count = ROWS},
                            scores);
            pv_adam_add(adam, pass, scores); // the gradient of half their squares
            double *slopes = stored(*network, pv_adam_gradient(adam), &count);
            pv_adam_step(adam, 0.01, 0);
            double *moved = stored(*network, network->weights, &count);
            for (size_t at = 0; at < count; at++) {
                mean[at] = 0.9 * mean[at] + 0.1 * slopes[at];
                square[at] = 0.999 * square[at] + 0.001 * slopes[at] * slopes[at];
                weights[at] -= 0.01 * mean[at] / (1 - pow(0.9, step)) /
                               (sqrt(square[at] / (1 - pow(0.999, step))) + 1e-8);
                expect_near(moved[at], weights[at], "weight", at);
            }
        }
    }
}

Test(network, stops_before_it_has_memorised_noise) {
    pv_feature_shape shape = {.labels = 3, .dense = 30};
    pv_examples train = draw_examples(shape, 600, 14, &arena);
    pv_examples test = draw_examples(shape, 2000, 15, &arena);
    pv_fit_options options = {.hidden = {48}, .hidden_count = 1, .minibatch = 30};
    pv_fit_result stopped, exhausted;
    void *early = fit_examples(&pv_learner_mlp, &train, options, 1, &arena, &stopped);
    options.epochs = 150;
    void *late = fit_examples(&pv_learner_mlp, &train, options, 1, &arena, &exhausted);
    cr_expect(stopped.converged && stopped.objective > 5 * exhausted.objective);
    cr_expect_gt(share_right(&test, score_examples(&pv_learner_mlp, early, &test, &arena)),
                 share_right(&test, score_examples(&pv_learner_mlp, late, &test, &arena)));
}
