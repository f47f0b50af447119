// Scores a table's rows a tile at a time. Only rows that need a score are encoded, and with many
// labels those that share a mask are put together, so that they share their labels' weights.
#include <math.h>

#include "runtime/base/mask.h"
#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/learn/encoding/encoder.h"
#include "runtime/learn/grouping.h"
#include "runtime/learn/model/parts.h"

enum {
    SPAN_ROWS = 16384, // rows that are listed, and grouped, at once
    MOST_TILE_ROWS = 256,
    TILE_NUMBERS = 32768, // features and scores in a tile, so that it stays in cache
    USUAL_SCORES = 256,   // that a row touches; with more labels, most are forbidden
    MOST_SCORES = 1 << 20,
    LEAST_RUN = 12,         // rows with one mask that are worth a tile of their own
    TILE_ENTRIES = 1 << 16, // likewise for sparse entries, unless one row has more
};

struct pv_scorer {
    const pv_model *model;
    const pv_learner *learner;
    const void *weights;
    const uint32_t *label_order;
    double *moments;
    const pv_kernels *kernels;
    pv_encoder *encoder;
    size_t labels, words, dense, sparse;
    size_t most_tile_rows, tile_rows; // the second suits the bound table
    size_t index_capacity, value_capacity;
    pv_features tile;
    uint32_t *masks;
    int32_t *chosen;
    float *scores;
    void *scratch;
    double *beliefs; // of a tile; this and the next only with a correction
    void *correction_scratch;
    uint32_t *rows;             // of a span
    pv_mask_grouping *grouping; // this and the next two only with many labels
    uint32_t *ungrouped;
    uint16_t *groups;
    pv_arena arena;
};

static void make_room(pv_scorer *scorer) {
    pv_arena *arena = &scorer->arena;
    size_t scored = scorer->labels < USUAL_SCORES ? scorer->labels : USUAL_SCORES;
    size_t rows = TILE_NUMBERS / (scorer->dense + scored);
    if (rows * scorer->labels > MOST_SCORES) rows = MOST_SCORES / scorer->labels;
    rows = scorer->most_tile_rows = rows > MOST_TILE_ROWS ? MOST_TILE_ROWS : rows < 8 ? 8 : rows;
    scorer->tile.dense = PV_NEW(arena, float, rows * scorer->dense);
    scorer->tile.starts = PV_NEW(arena, size_t, rows + 1);
    scorer->masks = PV_NEW(arena, uint32_t, rows * scorer->words);
    scorer->chosen = PV_NEW(arena, int32_t, rows);
    scorer->scores = PV_NEW(arena, float, rows * scorer->labels + PV_SCORE_SLACK);
    if (!pv_model_needs_scores(scorer->model))
        scorer->scratch = PV_NEW(arena, char, scorer->learner->scratch_size(scorer->weights, rows));
    const pv_correction *correction = scorer->model->correction;
    if (correction) {
        scorer->beliefs = PV_NEW(arena, double, rows * scorer->labels);
        scorer->correction_scratch =
            PV_NEW(arena, char, pv_correction_scratch_size(correction, rows));
    }
    scorer->rows = PV_NEW(arena, uint32_t, SPAN_ROWS);
    if (scorer->words == 1) return;
    scorer->grouping = PV_NEW(arena, pv_mask_grouping, 1);
    scorer->ungrouped = PV_NEW(arena, uint32_t, SPAN_ROWS);
    scorer->groups = PV_NEW(arena, uint16_t, SPAN_ROWS);
}

pv_status pv_scorer_new(const pv_model *model, const pv_binding *binding, pv_scorer **out,
                        pv_error *err) {
    const pv_feature_shape *shape = &model->encoding.shape;
    pv_scorer *scorer = pv_alloc(1, sizeof *scorer);
    *out = NULL;
    if (!scorer) return pv_fail_memory(err);
    *scorer = (pv_scorer){.model = model,
                          .learner = model->learner,
                          .weights = model->weights,
                          .label_order = model->label_order,
                          .kernels = pv_kernels_best(),
                          .labels = shape->labels,
                          .words = pv_mask_words(shape->labels),
                          .dense = shape->dense,
                          .sparse = shape->sparse};
    make_room(scorer);
    pv_status status = scorer->arena.failed
                           ? pv_fail_memory(err)
                           : pv_encoder_new(&model->encoding, binding, &scorer->encoder, err);
    if (status == PV_OK)
        *out = scorer;
    else
        pv_scorer_free(scorer);
    return status;
}

void pv_scorer_free(pv_scorer *scorer) {
    if (!scorer) return;
    pv_encoder_free(scorer->encoder);
    free(scorer->tile.indexes);
    free(scorer->tile.values);
    pv_arena_free(&scorer->arena);
    free(scorer);
}

pv_status pv_scorer_bind(pv_scorer *scorer, const pv_table *table, pv_error *err) {
    PV_TRY(pv_encoder_bind(scorer->encoder, table, err));
    size_t most = pv_encoder_most_entries(scorer->encoder) + 1;
    size_t entries = most * scorer->most_tile_rows;
    scorer->tile_rows = scorer->most_tile_rows;
    if (entries > TILE_ENTRIES) {
        scorer->tile_rows = most > TILE_ENTRIES ? 1 : TILE_ENTRIES / most;
        entries = most * scorer->tile_rows;
    }
    bool has_values = pv_encoder_has_values(scorer->encoder);
    if (has_values && entries < TILE_ENTRIES) entries = TILE_ENTRIES; // so longer text fits too
    if (!PV_RESERVE(scorer->tile.indexes, scorer->index_capacity, entries) ||
        (has_values && !PV_RESERVE(scorer->tile.values, scorer->value_capacity, entries)))
        return pv_fail_memory(err);
    return PV_OK;
}

static size_t at_most(size_t count, size_t most) {
    return count < most ? count : most;
}

static bool allows_several(const uint32_t *mask, size_t words) {
    uint32_t seen = 0;
    for (size_t word = 0; word < words; word++) {
        if ((mask[word] & (mask[word] - 1)) | ((seen != 0) & (mask[word] != 0))) return true;
        seen |= mask[word];
    }
    return false;
}

// Lists a span's rows that need scores, and returns their number. With `labels`, it settles the
// rows that have no choice to make, and lists only the others.
static size_t list_rows(pv_scorer *scorer, size_t count, const uint32_t *masks, int32_t *labels) {
    size_t words = scorer->words, listed = 0;
    uint32_t *rows = masks && scorer->grouping ? scorer->ungrouped : scorer->rows;
    for (size_t row = 0; row < count; row++) {
        rows[listed] = (uint32_t)row;
        if (!masks) {
            listed++;
        } else if (labels && words == 1) {
            labels[row] = __builtin_ffs((int)masks[row]) - 1;
            listed += (masks[row] & (masks[row] - 1)) != 0;
        } else {
            int32_t first = pv_mask_next(masks + row * words, words, 0);
            if (labels) labels[row] = first;
            listed += labels ? allows_several(masks + row * words, words) : first >= 0;
        }
    }
    if (rows != scorer->rows)
        pv_group_by_mask(scorer->grouping, masks, words, rows, listed, scorer->groups,
                         scorer->rows);
    return listed;
}

// A tile ends with a run of one mask if it can, so that the run's weights are fetched only once.
static size_t fit_tile(const pv_scorer *scorer, const uint32_t *rows, size_t left,
                       const uint32_t *masks) {
    size_t count = at_most(left, scorer->tile_rows), words = scorer->words;
    for (size_t i = LEAST_RUN; masks && scorer->grouping && i < count; i++)
        if (memcmp(masks + rows[i] * words, masks + rows[i - 1] * words, words * sizeof *masks) !=
            0)
            return i;
    return count;
}

// Encodes as many of these rows as fit a tile, and returns their masks.
static const uint32_t *load_tile(pv_scorer *scorer, size_t first, const uint32_t *rows, size_t left,
                                 const uint32_t *masks) {
    size_t count = scorer->tile.rows = fit_tile(scorer, rows, left, masks), words = scorer->words;
    pv_encoder_fill(scorer->encoder, first, rows, &scorer->tile);
    if (!masks) return NULL;
    for (size_t i = 0; words == 1 && i < count; i++) scorer->masks[i] = masks[rows[i]];
    for (size_t i = 0; words > 1 && i < count; i++)
        memcpy(scorer->masks + i * words, masks + rows[i] * words, words * sizeof *masks);
    return scorer->masks;
}

static void choose_in_tile(pv_scorer *scorer, const uint32_t *masks, int32_t *chosen) {
    const pv_learner *learner = scorer->learner;
    if (learner->choose) {
        learner->choose(scorer->weights, &scorer->tile, masks, scorer->scratch, chosen);
        return;
    }
    learner->score(scorer->weights, &scorer->tile, masks, scorer->scratch, scorer->scores);
    scorer->kernels->choose(scorer->scores, scorer->tile.rows, scorer->labels, scorer->labels,
                            masks, chosen);
}

static void choose_one(pv_scorer *scorer, size_t row, const uint32_t *mask, int32_t *label) {
    static const uint32_t first_row = 0;
    if (!allows_several(mask, scorer->words)) {
        *label = pv_mask_next(mask, scorer->words, 0);
        return;
    }
    scorer->tile.rows = 1;
    pv_encoder_fill(scorer->encoder, row, &first_row, &scorer->tile);
    choose_in_tile(scorer, mask, label);
}

void pv_scorer_choose(pv_scorer *scorer, size_t first, size_t count, const uint32_t *masks,
                      int32_t *labels) {
    if (count == 1) {
        choose_one(scorer, first, masks, labels);
        return;
    }
    for (size_t done = 0; done < count; done += SPAN_ROWS) {
        const uint32_t *span = masks + done * scorer->words;
        size_t listed = list_rows(scorer, at_most(count - done, SPAN_ROWS), span, labels + done);
        for (size_t at = 0; at < listed; at += scorer->tile.rows) {
            const uint32_t *rows = scorer->rows + at;
            choose_in_tile(scorer, load_tile(scorer, first + done, rows, listed - at, span),
                           scorer->chosen);
            for (size_t i = 0; i < scorer->tile.rows; i++)
                labels[done + rows[i]] = scorer->chosen[i];
        }
    }
}

static void copy_scores(const pv_scorer *scorer, size_t row, const uint32_t *masks, double *to) {
    const float *from = scorer->scores + row * scorer->labels;
    if (!masks) scorer->kernels->widen(from, scorer->labels, to);
    if (!masks) pv_scores_mask(to, scorer->model->recorded, scorer->labels);
    for (size_t word = 0; masks && word < scorer->words; word++) {
        for (uint32_t bits = masks[row * scorer->words + word]; bits; bits &= bits - 1) {
            size_t label = 32 * word + (size_t)__builtin_ctz(bits);
            to[label] = from[label];
        }
    }
}

void pv_scorer_score(pv_scorer *scorer, size_t first, size_t count, const uint32_t *masks,
                     double *scores) {
    size_t labels = scorer->labels;
    for (size_t i = 0; masks && i < count * labels; i++) scores[i] = -INFINITY;
    for (size_t done = 0; done < count; done += SPAN_ROWS) {
        const uint32_t *span = masks ? masks + done * scorer->words : NULL;
        size_t listed = list_rows(scorer, at_most(count - done, SPAN_ROWS), span, NULL);
        for (size_t at = 0; at < listed; at += scorer->tile.rows) {
            const uint32_t *rows = scorer->rows + at;
            const uint32_t *own = load_tile(scorer, first + done, rows, listed - at, span);
            scorer->learner->score(scorer->weights, &scorer->tile, own, scorer->scratch,
                                   scorer->scores);
            for (size_t i = 0; i < scorer->tile.rows; i++)
                copy_scores(scorer, i, own, scores + (done + rows[i]) * labels);
        }
    }
}

void pv_scorer_correct(pv_scorer *scorer, size_t first, size_t count, const double *probabilities,
                       double *scores) {
    const pv_correction *correction = scorer->model->correction;
    for (size_t done = 0; correction && done < count; done += scorer->tile.rows) {
        size_t listed = list_rows(scorer, at_most(count - done, scorer->tile_rows), NULL, NULL);
        load_tile(scorer, first + done, scorer->rows, listed, NULL);
        double *own = scores + done * correction->labels;
        for (size_t i = 0; probabilities && i < listed * scorer->labels; i++)
            scorer->beliefs[i] = log(probabilities[done * scorer->labels + i]);
        pv_correction_apply(correction, &scorer->tile, probabilities ? scorer->beliefs : own,
                            scorer->correction_scratch, own);
    }
}

pv_status pv_scorer_factors(pv_scorer *scorer, size_t row, pv_factor_query query, double *by_column,
                            double *base, pv_error *err) {
    const pv_encoding *encoding = &scorer->model->encoding;
    pv_arena arena = {0};
    double *by_feature = PV_NEW(&arena, double, scorer->dense + scorer->sparse);
    load_tile(scorer, row, &(uint32_t){0}, 1, NULL);
    if (by_feature)
        *base = pv_model_split_margin(scorer->model, &scorer->tile, query, by_feature, &arena);
    for (size_t i = 0; by_feature && i < encoding->column_count; i++)
        by_column[i] = pv_encoding_column_total(encoding, i, by_feature);
    bool failed = arena.failed;
    pv_arena_free(&arena);
    return failed ? pv_fail_memory(err) : PV_OK;
}

bool pv_scorer_score_listed(pv_scorer *scorer, size_t first, size_t count,
                            const pv_label_lists *lists, double *scores) {
    if (!scorer->learner->score_listed) return false;
    for (size_t done = 0; done < count; done += scorer->tile.rows) {
        size_t rows = list_rows(scorer, at_most(count - done, scorer->tile_rows), NULL, NULL);
        pv_label_lists own = pv_lists_from(lists, done);
        load_tile(scorer, first + done, scorer->rows, rows, NULL);
        scorer->learner->score_listed(scorer->weights, &scorer->tile, &own, scorer->scratch,
                                      scorer->scores);
        size_t size = own.starts[rows] - own.starts[0];
        scorer->kernels->widen(scorer->scores, size, scores);
        scores += size;
    }
    return true;
}

static uint64_t digest_row(const pv_scorer *scorer, size_t row, int32_t truth,
                           uint64_t *unlabelled) {
    const pv_features *tile = &scorer->tile;
    if (scorer->label_order) truth = (int32_t)scorer->label_order[truth];
    size_t start = tile->starts[row], entries = tile->starts[row + 1] - start;
    uint64_t parts[] = {
        pv_hash(tile->dense + row * scorer->dense, scorer->dense * sizeof *tile->dense),
        pv_hash(tile->indexes + start, entries * sizeof *tile->indexes), (uint64_t)truth};
    *unlabelled = pv_hash(parts, 2 * sizeof *parts);
    return pv_hash(parts, sizeof parts);
}

void pv_scorer_add_moments_to(pv_scorer *scorer, double *moments) {
    scorer->moments = moments;
}

static void add_moments(const pv_scorer *scorer, size_t row) {
    const pv_features *tile = &scorer->tile;
    size_t dense = scorer->dense;
    double *restrict sums = scorer->moments, *restrict squares = sums + dense + scorer->sparse;
    for (size_t i = 0; i < dense; i++) {
        double value = tile->dense[row * dense + i];
        sums[i] += value;
        squares[i] += value * value;
    }
    for (size_t entry = tile->starts[row]; entry < tile->starts[row + 1]; entry++) {
        double value = pv_features_value(tile, entry);
        sums[dense + tile->indexes[entry]] += value;
        squares[dense + tile->indexes[entry]] += value * value;
    }
}

uint64_t pv_scorer_digest(pv_scorer *scorer, size_t first, size_t count, const int32_t *truth,
                          uint64_t *hashes, double *largest_norm) {
    uint64_t sum = 0;
    double largest = 0;
    for (size_t done = 0; done < count; done += scorer->tile.rows) {
        size_t listed = list_rows(scorer, at_most(count - done, scorer->tile_rows), NULL, NULL);
        load_tile(scorer, first + done, scorer->rows, listed, NULL);
        for (size_t row = 0; row < listed; row++) {
            if (truth[done + row] < 0) continue;
            sum += digest_row(scorer, row, truth[done + row], &hashes[done + row]);
            if (scorer->moments) add_moments(scorer, row);
            double square = pv_features_square_norm(&scorer->tile, scorer->dense, row);
            largest = square > largest ? square : largest;
        }
    }
    *largest_norm = fmax(*largest_norm, sqrt(largest));
    return sum;
}
