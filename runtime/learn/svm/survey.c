// Scores every row on threads, and finds the shares that could move.
#include <math.h>

#include "runtime/base/mask.h"
#include "runtime/base/memory.h"
#include "runtime/learn/svm/solver.h"

enum { MOST_NEWCOMERS = 4 };

// Lists the labels that hold a share, then the highest of those that would gain one. `gains` is
// g(row, k), masked, and is used up.
static size_t survey_row(const pv_svm *s, size_t row, double *gains, const pv_svm_share *old,
                         pv_svm_share *listed, pv_svm_part *sums) {
    double own = gains[s->examples->truth[row]], least = INFINITY, top = -INFINITY, held = 0;
    size_t count = 0;
    for (size_t i = 0; i < s->counts[row]; i++) {
        if (old[i].amount == 0) continue;
        double gain = gains[old[i].label];
        gains[old[i].label] = -INFINITY;
        least = gain < least ? gain : least;
        top = gain > top ? gain : top;
        held += old[i].amount * (gain - own);
        listed[count++] = old[i];
    }
    for (size_t added = 0; added < MOST_NEWCOMERS; added++) {
        size_t best = s->labels;
        double gain = least;
        for (size_t k = 0; k < s->labels; k++)
            if (gains[k] > gain) gain = gains[best = k];
        if (best == s->labels) break;
        gains[best] = -INFINITY;
        top = gain > top ? gain : top;
        listed[count++] = (pv_svm_share){0, (uint32_t)best};
    }
    double loss = pv_svm_budget(s, row) * (top - own);
    sums->loss += loss;
    sums->gap += loss - held;
    return count;
}

static void survey_part(void *context, size_t task, size_t worker) {
    pv_svm *s = context;
    const pv_examples *examples = s->examples;
    const pv_svm_workspace *space = &s->workspaces[worker];
    pv_svm_part *own = &s->parts[task];
    size_t first = pv_svm_part_start(s, task), end = pv_svm_part_start(s, task + 1);
    size_t words = pv_mask_words(s->labels), read = 0;
    pv_svm_share_list *fresh = &own->spare;
    own->loss = own->gap = 0;
    own->failed = !PV_RESERVE(fresh->items, fresh->capacity,
                              own->shares.count + MOST_NEWCOMERS * (end - first) + 1);
    fresh->count = 0;
    for (size_t count; first < end && !own->failed; first += count) {
        count = end - first < s->tile_rows ? end - first : s->tile_rows;
        pv_tile tile = pv_linear_tile(s->kernels, &examples->shape, &examples->features, first,
                                      count, space->numbers);
        s->kernels->forward(&tile, s->by_feature, s->stride, space->scores);
        for (size_t row = first; row < first + count; row++) {
            double *gains = space->scores + (row - first) * s->stride;
            pv_scores_mask(gains, examples->masks + row * words, s->labels);
            gains[examples->truth[row]] -= 1; // Only differences between gains matter.
            size_t listed = survey_row(s, row, gains, own->shares.items + read,
                                       fresh->items + fresh->count, own);
            read += s->counts[row];
            fresh->count += s->counts[row] = (uint32_t)listed;
        }
    }
    pv_svm_share_list old = own->shares;
    own->shares = *fresh;
    own->spare = old;
}

static void list_movers(pv_svm *s) {
    const pv_examples *examples = s->examples;
    s->mover_count = 0;
    for (size_t number = 0; number < PV_SVM_PARTS; number++) {
        pv_svm_share *shares = s->parts[number].shares.items;
        for (size_t row = pv_svm_part_start(s, number); row < pv_svm_part_start(s, number + 1);
             row++) {
            if (s->counts[row] > 1) {
                double square =
                    pv_features_square_norm(&examples->features, examples->shape.dense, row);
                s->movers[s->mover_count++] =
                    (pv_svm_mover){shares, (uint32_t)row, s->counts[row], (1 + s->pull) / square};
            }
            shares += s->counts[row];
        }
    }
}

bool pv_svm_survey(pv_svm *s, double *objective, double *gap) {
    for (size_t k = 0; k < s->labels; k++)
        for (size_t j = 0; j < s->height; j++)
            s->by_feature[j * s->stride + k] = s->by_label[k * s->height + j];
    pv_pool_run(s->pool, PV_SVM_PARTS, survey_part, s);
    *objective = s->kernels->dot(s->by_label, s->by_label, s->labels * s->height) / 2;
    *gap = 0;
    for (const pv_svm_part *each = s->parts; each < s->parts + PV_SVM_PARTS; each++) {
        if (each->failed) return false;
        *objective += each->loss;
        *gap += each->gap;
    }
    list_movers(s);
    return true;
}
