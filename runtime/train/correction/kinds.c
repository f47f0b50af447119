// A row's part in an aggregate hangs on its cell, on the label and the truth, and on some traits:
// the largest expressions in the amount that read nothing but the row. Rows are of one kind if they
// share the cell and those traits, a trait with many values being cut at its quantiles.
#include <stdlib.h>
#include <string.h>

#include "runtime/base/names.h"
#include "runtime/train/correction/prices.h"

enum { MOST_LEVELS = 16, MOST_FINE_KINDS = 64, FINE_KIND_ROWS = 50 };
enum { MOST_ROUNDS = 200, LEAVES = 16, FEWEST_LEAVES = 4, LEAF_ROWS = 500, HELD_PART = 5 };
#define RATE 0.2

// A row's place among a trait's values.
typedef struct rank {
    uint32_t values_below, rows_below;
} rank;

typedef struct trait {
    rank *ranks; // by place
    size_t values;
} trait;

typedef struct placed {
    double value;
    size_t place;
} placed;

static int by_value(const void *left, const void *right) {
    double a = ((const placed *)left)->value, b = ((const placed *)right)->value;
    return (a > b) - (a < b);
}

static trait rank_rows(const pv_program *program, const pv_sample *sample, pv_node_id id,
                       placed *sorted, pv_arena *arena) {
    size_t rows = pv_sample_count(sample);
    trait made = {PV_NEW(arena, rank, rows), 0};
    if (!made.ranks) return made;
    for (size_t place = 0; place < rows; place++) {
        size_t row = pv_sample_row(sample, place);
        pv_point at = {.rows = {row, row}};
        double value = program->nodes[id].type == PV_TYPE_BOOL
                           ? pv_evaluate_condition(sample->evaluator, id, &at)
                           : pv_evaluate_number(sample->evaluator, id, &at);
        sorted[place] = (placed){isnan(value) ? INFINITY : value, place};
    }
    pv_evaluator_gave_up(sample->evaluator); // Such a row is left out of the amount anyway.
    qsort(sorted, rows, sizeof *sorted, by_value);
    rank now = {0};
    for (size_t i = 0; i < rows; i++) {
        if (i == 0 || sorted[i].value != sorted[i - 1].value)
            now = (rank){(uint32_t)made.values++, (uint32_t)i};
        made.ranks[sorted[i].place] = now;
    }
    return made;
}

// Check the arena.
static trait *find_traits(const pv_program *program, const pv_amount *amount, size_t *count,
                          pv_arena *arena) {
    const pv_term *term = amount->term;
    bool *reached = PV_NEW(arena, bool, program->node_count);
    placed *sorted = PV_NEW(arena, placed, pv_sample_count(amount->sample));
    trait *traits = NULL;
    if (arena->failed) return NULL;
    reached[term->low] = reached[term->high] = true;
    if (term->given != PV_NONE) reached[term->given] = true;
    for (size_t id = program->node_count; id-- > 0 && !arena->failed;) {
        const pv_node *node = &program->nodes[id];
        if (!reached[id] || !(node->reads & PV_READS_ROW)) continue;
        if (node->reads == PV_READS_ROW && !node->variables && node->type <= PV_TYPE_NUMBER) {
            trait *added = PV_PUSH(arena, traits, *count);
            if (added) *added = rank_rows(program, amount->sample, (pv_node_id)id, sorted, arena);
            continue;
        }
        for (size_t i = 0; i < pv_ops[node->op].arity; i++) reached[node->args[i]] = true;
    }
    return traits;
}

// With each trait cut into at most this many levels. False when memory runs out.
static bool number_kinds(const pv_aggregate *aggregate, const trait *traits, size_t trait_count,
                         size_t levels, uint32_t *key, int32_t *kinds, size_t *count) {
    const pv_sample *sample = aggregate->amount.sample;
    size_t rows = pv_sample_count(sample);
    pv_names names = {0};
    bool fine = true;
    for (size_t place = 0; fine && place < rows; place++) {
        key[trait_count] = (uint32_t)pv_cell_of(aggregate, pv_sample_row(sample, place));
        for (size_t i = 0; i < trait_count; i++) {
            rank own = traits[i].ranks[place];
            key[i] = traits[i].values <= levels ? own.values_below
                                                : (uint32_t)(own.rows_below * levels / rows);
        }
        kinds[place] = pv_names_add(&names, key, (trait_count + 1) * sizeof *key);
        fine = kinds[place] >= 0;
    }
    *count = names.count;
    pv_names_free(&names);
    return fine;
}

pv_status pv_row_kinds_find(const pv_study *study, const pv_aggregate *aggregate, int32_t *kinds,
                            size_t *count, pv_error *err) {
    pv_arena arena = {0};
    size_t trait_count = 0, rows = pv_sample_count(aggregate->amount.sample);
    const trait *traits = find_traits(study->program, &aggregate->amount, &trait_count, &arena);
    uint32_t *key = PV_NEW(&arena, uint32_t, trait_count + 1);
    bool fine = !arena.failed;
    for (size_t levels = trait_count ? MOST_LEVELS : 1; fine && levels > 0; levels /= 2) {
        fine = number_kinds(aggregate, traits, trait_count, levels, key, kinds, count);
        if (levels > 2 ? *count <= MOST_FINE_KINDS && *count * FINE_KIND_ROWS <= rows
                       : *count <= PV_MOST_KINDS)
            break;
    }
    pv_arena_free(&arena);
    if (!fine) return pv_fail_memory(err);
    if (*count <= PV_MOST_KINDS) return PV_OK;
    const pv_constraint *check = &study->checks[study->cells[aggregate->first_cell].check];
    return pv_fail(err, PV_ERROR_LIMIT,
                   "rule `%s` has %s, and a correction to scores or costs tells at most %d apart",
                   study->program->rules[check->statement->rule].name,
                   pv_show_counted(*count, "group").text, PV_MOST_KINDS);
}

// The rows from one place to another, as examples of their kinds. Check the arena.
static pv_examples gather(const pv_experiment *experiment, const pv_sample *sample,
                          const int32_t *kinds, size_t kind_count, size_t first, size_t end,
                          pv_arena *arena) {
    const pv_features *from = &experiment->features[sample->index];
    size_t rows = end - first, dense = experiment->encoding->shape.dense, entries = 0;
    for (size_t place = first; place < end; place++) {
        size_t row = pv_sample_row(sample, place);
        entries += from->starts[row + 1] - from->starts[row];
    }
    size_t words = pv_mask_words(kind_count);
    uint32_t *masks = PV_NEW(arena, uint32_t, rows * words);
    pv_features out = {0, PV_NEW(arena, float, rows *dense), PV_NEW(arena, size_t, rows + 1),
                       PV_NEW(arena, uint32_t, entries),
                       from->values ? PV_NEW(arena, float, entries) : NULL};
    for (size_t i = 0; i < rows && !arena->failed; i++) {
        pv_features_append(&out, from, dense, pv_sample_row(sample, first + i));
        pv_mask_fill(masks + i * words, kind_count);
    }
    pv_examples made = {experiment->encoding->shape, out, masks, .truth = kinds + first};
    made.shape.labels = kind_count;
    return made;
}

// The rows are shuffled already, and the last of them say when to stop.
pv_status pv_row_kinds_learn(const pv_experiment *experiment, const pv_sample *sample,
                             const int32_t *kinds, size_t count, uint64_t seed, pv_arena *arena,
                             const void **trees, pv_error *err) {
    size_t rows = pv_sample_count(sample), split = rows - rows / HELD_PART;
    size_t leaves = rows / LEAF_ROWS < LEAVES ? rows / LEAF_ROWS + FEWEST_LEAVES : LEAVES;
    pv_arena scratch = {0};
    pv_examples learnt = gather(experiment, sample, kinds, count, 0, split, &scratch);
    pv_examples held = gather(experiment, sample, kinds, count, split, rows, &scratch);
    pv_fit_options options = {.rate = RATE,
                              .rounds = MOST_ROUNDS,
                              .leaves = leaves > count ? leaves : count,
                              .seed = seed,
                              .encoding = experiment->encoding,
                              .validation = split < rows ? &held : &learnt};
    pv_job quiet = *experiment->study.job;
    quiet.remark = NULL;
    void *weights = NULL;
    pv_status status = scratch.failed ? pv_fail_memory(err)
                                      : pv_learner_trees.fit(&learnt, &options, &quiet, arena,
                                                             &weights, &(pv_fit_result){0}, err);
    *trees = weights;
    pv_arena_free(&scratch);
    return status;
}
