// A model as newer rules see it: its labels in their order, and its columns as they declare them.
// The weights stay where they are, behind a learner that only reorders.
#include "runtime/base/mask.h"
#include "runtime/base/memory.h"
#include "runtime/data/cells/values.h"
#include "runtime/learn/encoding/headers.h"
#include "runtime/learn/model/parts.h"

// The weights of that learner.
typedef struct reordering {
    const pv_model *model;
    const uint32_t *order; // for each label of the rules, its position in the model
    size_t labels;
} reordering;

// Scratch is the model's masks, then one row of scores, then the model's own.
static size_t own_scratch(const reordering *self, size_t rows) {
    return (4 * (rows * pv_mask_words(self->labels) + self->labels) + 63) / 64 * 64;
}

static size_t scratch_size(const void *weights, size_t rows) {
    const reordering *self = weights;
    const pv_model *model = self->model;
    return own_scratch(self, rows) + model->learner->scratch_size(model->weights, rows) + 256;
}

static void score(const void *weights, const pv_features *features, const uint32_t *masks,
                  void *scratch, float *scores) {
    const reordering *self = weights;
    size_t labels = self->labels, words = pv_mask_words(labels), rows = features->rows;
    uint32_t *own_masks = scratch;
    float *own_row = (float *)(own_masks + rows * words);
    memset(own_masks, 0, rows * words * sizeof *own_masks);
    for (size_t row = 0; masks && row < rows; row++)
        for (size_t label = 0; label < labels; label++)
            if (pv_mask_has(masks + row * words, label))
                pv_mask_set(own_masks + row * words, self->order[label]);
    self->model->learner->score(self->model->weights, features, masks ? own_masks : NULL,
                                (char *)scratch + own_scratch(self, rows), scores);
    for (float *row = scores; row < scores + rows * labels; row += labels) {
        memcpy(own_row, row, labels * sizeof *row);
        for (size_t label = 0; label < labels; label++) row[label] = own_row[self->order[label]];
    }
}

typedef struct reordered_target {
    const reordering *by;
    pv_target inner;
    double *scores;
    float *slopes;
} reordered_target;

static void forward(void *context, const pv_minibatch *rows, double *scores) {
    const reordered_target *self = context;
    size_t labels = self->by->labels;
    self->inner.forward(self->inner.context, rows, self->scores);
    for (size_t at = 0; at < rows->count * labels; at += labels)
        for (size_t label = 0; label < labels; label++)
            scores[at + label] = self->scores[at + self->by->order[label]];
}

static void backward(void *context, size_t rows, const float *slopes, float *gradient) {
    const reordered_target *self = context;
    size_t labels = self->by->labels;
    for (size_t at = 0; at < rows * labels; at += labels)
        for (size_t label = 0; label < labels; label++)
            self->slopes[at + self->by->order[label]] = slopes[at + label];
    self->inner.backward(self->inner.context, rows, self->slopes, gradient);
}

static pv_target target(const void *weights, size_t rows, pv_pool *pool, pv_arena *arena) {
    const reordering *by = weights;
    reordered_target made = {by, by->model->learner->target(by->model->weights, rows, pool, arena),
                             PV_NEW(arena, double, rows * by->labels),
                             PV_NEW(arena, float, rows * by->labels)};
    return (pv_target){pv_arena_copy(arena, &made, sizeof made), forward, backward};
}

static double weight_norm(const void *weights) {
    const pv_model *model = ((const reordering *)weights)->model;
    return model->learner->weight_norm(model->weights);
}

static pv_status fail_unmatched(const pv_program *program, pv_text label, const char *only_in,
                                pv_error *err) {
    return pv_fail(err, PV_ERROR_USAGE,
                   "the rules must have the model's %s, and `%s` is only in the %s",
                   pv_truth(program) == &program->label ? "labels" : "values as their `truth`",
                   pv_show_text(label).text, only_in);
}

// An `alias` may give a label's former name.
static pv_status match_labels(const pv_model *model, const pv_program *program, uint32_t *order,
                              pv_arena *arena, pv_error *err) {
    const pv_input *wanted = pv_truth(program);
    size_t count = model->encoding.shape.labels;
    const int32_t *labels = pv_values_match(wanted, model->labels, count, arena);
    if (!labels) return pv_fail_memory(err);
    memset(order, 0xFF, wanted->value_count * sizeof *order);
    for (uint32_t own = 0; own < count; own++) {
        if (labels[own] < 0 || order[labels[own]] != PV_NONE)
            return fail_unmatched(program, model->labels[own], "model", err);
        order[labels[own]] = own;
    }
    for (size_t label = 0; label < wanted->value_count; label++)
        if (order[label] == PV_NONE)
            return fail_unmatched(program, wanted->values[label], "rules", err);
    return PV_OK;
}

// Its prices go by position, and are in the units of the scores that it was fitted to.
static pv_status check_correction(const pv_model *model, const pv_program *program,
                                  bool same_truths, pv_error *err) {
    const pv_program *trained = model->program;
    bool fits = same_truths && pv_label_count(program) == pv_label_count(trained) &&
                pv_program_has_costs(program) == pv_program_has_costs(trained);
    for (size_t i = 0; fits && pv_truth(program) != &program->label && i < pv_label_count(program);
         i++)
        fits = pv_text_equal(program->label.values[i], trained->label.values[i]);
    if (fits) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE,
                   "this model corrects scores, so new rules must keep its labels and truths in "
                   "their order, and neither gain nor lose `cost`; train it again under them");
}

static pv_status follow_labels(pv_model *view, const pv_model *model, const pv_program *program,
                               pv_error *err) {
    size_t labels = pv_truth_count(program);
    uint32_t *order = PV_NEW(&view->arena, uint32_t, labels);
    if (!order) return pv_fail_memory(err);
    PV_TRY(match_labels(model, program, order, &view->arena, err));
    bool same = true;
    for (size_t label = 0; label < labels; label++) same &= order[label] == label;
    view->labels = pv_truth(program)->values;
    if (model->correction || pv_model_needs_scores(model))
        return check_correction(model, program, same, err);
    if (same) return PV_OK;
    if (model->recorded) view->recorded = PV_NEW(&view->arena, uint32_t, pv_mask_words(labels));
    for (size_t label = 0; view->recorded && label < labels; label++)
        if (pv_mask_has(model->recorded, order[label])) pv_mask_set(view->recorded, label);
    const pv_learner *own = model->learner;
    pv_learner learner = {.name = own->name,
                          .scratch_size = scratch_size,
                          .score = score,
                          .target = own->target ? target : NULL,
                          .weight_norm = own->weight_norm ? weight_norm : NULL};
    view->learner = pv_arena_copy(&view->arena, &learner, sizeof learner);
    view->weights =
        pv_arena_copy(&view->arena, &(reordering){model, order, labels}, sizeof(reordering));
    view->label_order = order;
    return PV_OK;
}

// Which cells are missing or out of range is for the rules to say. The values stay the model's,
// since each has its weights.
static void follow_input(pv_input *column, const pv_input *declared, pv_arena *arena) {
    const uint32_t of_missing_cells =
        PV_INPUT_OPTIONAL | PV_INPUT_NULL_IS_EMPTY | UINT32_MAX << PV_INPUT_MARKS_SHIFT;
    size_t extra = pv_input_text_count(declared) - declared->value_count,
           count = column->value_count;
    pv_text *values = PV_NEW(arena, pv_text, count + extra);
    for (size_t i = 0; values && i < count + extra; i++)
        values[i] = i < count ? column->values[i] : pv_input_aliases(declared)[i - count];
    column->values = values;
    if (column->type != PV_INPUT_IMAGE) column->shape[0] = declared->shape[0]; // its aliases
    column->flags = (column->flags & ~of_missing_cells) | (declared->flags & of_missing_cells);
    column->low = declared->low;
    column->high = declared->high;
}

static void follow_column(pv_input *column, const pv_program *program, pv_arena *arena) {
    for (const pv_input *input = program->inputs; input < program->inputs + program->input_count;
         input++) {
        if (input->type == column->type && input->width == column->width &&
            pv_header_matches(column->header, input->header, arena))
            follow_input(column, input, arena);
    }
}

static void follow_inputs(pv_model *view, const pv_program *program) {
    pv_encoding *encoding = &view->encoding;
    size_t sources = pv_encoding_source_count(encoding);
    encoding->columns = pv_arena_copy(&view->arena, encoding->columns,
                                      encoding->column_count * sizeof *encoding->columns);
    for (size_t i = 0; encoding->columns && i < encoding->column_count; i++)
        if (encoding->columns[i].declared && !encoding->columns[i].derived)
            follow_column(&encoding->columns[i].input, program, &view->arena);
    if (sources)
        encoding->sources =
            pv_arena_copy(&view->arena, encoding->sources, sources * sizeof(pv_input));
    for (size_t i = 0; encoding->sources && i < sources; i++)
        if (encoding->sources[i].header)
            follow_column(&encoding->sources[i], program, &view->arena);
}

pv_status pv_model_view(const pv_model *model, const pv_program *program, pv_model **out,
                        pv_error *err) {
    pv_model *view = pv_alloc(1, sizeof *view);
    *out = NULL;
    if (!view) return pv_fail_memory(err);
    *view = *model;
    view->arena = (pv_arena){0};
    view->original = model;
    follow_inputs(view, program);
    pv_status status = follow_labels(view, model, program, err);
    if (status == PV_OK && view->arena.failed) status = pv_fail_memory(err);
    if (status == PV_OK)
        *out = view;
    else
        pv_model_free(view);
    return status;
}
