// Tells the file's format, binds its classes to the labels, and puts its trees in a forest.
#include "runtime/learn/import/import.h"

#include <float.h>

#include "runtime/base/json.h"
#include "runtime/base/mask.h"
#include "runtime/base/order.h"
#include "runtime/data/cells/values.h"
#include "runtime/learn/import/columns.h"
#include "runtime/learn/model/parts.h"
#include "runtime/learn/trees/forest.h"

enum { MOST_SET_WORDS = 1 << 24 };
// The score of a label that is none of the classes: it is output only where the rules force it.
static const float NEVER = -1e4F;

pv_status pv_foreign_fail_json(const json_error_t *why, const char *what, pv_error *err) {
    if (!why->text[0] || json_error_code(why) == json_error_out_of_memory)
        return pv_fail_memory(err);
    return pv_fail(err, PV_ERROR_FORMAT, "%s cannot be read at byte %d: %s", what, why->position,
                   pv_show_text(pv_text_of(why->text)).text);
}

static pv_status read_foreign(pv_text bytes, pv_arena *arena, pv_foreign *out, pv_error *err) {
    if (pv_text_starts_with(bytes, "\xEF\xBB\xBF"))
        bytes = (pv_text){bytes.data + 3, bytes.size - 3};
    if (pv_text_starts_with(bytes, "tree\n") || pv_text_starts_with(bytes, "tree\r\n"))
        return pv_foreign_read_lightgbm(bytes, arena, out, err);
    // In UBJSON the type of a key's length follows the brace.
    if (pv_text_starts_with(bytes, "{L") || pv_text_starts_with(bytes, "{i") ||
        pv_text_starts_with(bytes, "{U") || pv_text_starts_with(bytes, "binf"))
        return pv_fail(err, PV_ERROR_USAGE,
                       "is in a binary format of XGBoost's, such as UBJSON; load it there, and "
                       "save_model(\"model.json\")");
    if (pv_text_starts_with(bytes, "{") || pv_text_starts_with(bytes, "["))
        return pv_foreign_read_xgboost(bytes, arena, out, err);
    return pv_fail(err, PV_ERROR_USAGE,
                   "is %s; write the model with LightGBM's save_model(\"model.txt\") or XGBoost's "
                   "save_model(\"model.json\")",
                   !bytes.size                          ? "empty"
                   : pv_text_starts_with(bytes, "\x80") ? "a pickle, which is never loaded"
                                                        : "no file of trees that can be imported");
}

static pv_status choose_rounds(pv_foreign *model, size_t asked, const char *name, const pv_job *job,
                               pv_error *err) {
    size_t all = model->rounds, best = model->best_rounds < all ? model->best_rounds : 0;
    if (asked > all)
        return pv_fail(err, PV_ERROR_USAGE, "has only %s, fewer than --rounds",
                       pv_show_counted(all, "round").text);
    model->rounds = asked ? asked : best && model->uses_best ? best : all;
    if (best && !asked)
        pv_job_remark(job, PV_LEVEL_NOTE,
                      "%s was best after %zu of its %zu rounds; %zu are taken, as in the `predict` "
                      "of the %s that saved it, unless --rounds says otherwise",
                      name, best, all, model->rounds,
                      model->uses_best ? "XGBClassifier" : "Booster");
    while (model->tree_count && model->trees[model->tree_count - 1].round >= model->rounds)
        model->tree_count--;
    return PV_OK;
}

// Keeps the nodes that the root reaches, level by level, so that siblings are side by side.
static bool keep_reached(pv_foreign_tree *tree, size_t features, pv_arena *arena) {
    pv_foreign_node *nodes = PV_NEW(arena, pv_foreign_node, tree->count);
    bool *reached = PV_NEW(arena, bool, tree->count);
    if (arena->failed) return false;
    size_t count = 1;
    nodes[0] = tree->nodes[0];
    reached[0] = true;
    for (pv_foreign_node *node = nodes; node < nodes + count; node++) {
        if (node->left < 0) continue;
        if ((size_t)node->feature >= features) return false;
        size_t children[] = {(size_t)node->left, (size_t)node->right};
        node->left = (int64_t)count;
        for (size_t side = 0; side < 2; side++) {
            if (children[side] >= tree->count || reached[children[side]]) return false;
            reached[children[side]] = true;
            nodes[count++] = tree->nodes[children[side]];
        }
    }
    tree->nodes = nodes;
    tree->count = count;
    return true;
}

// `*out` gets the label of each class, or under `truth` its value of that.
static pv_status bind_classes(const pv_program *program, const pv_import_options *options,
                              size_t count, pv_arena *arena, const int32_t **out, float *base,
                              pv_error *err) {
    if (options->class_count != count)
        return pv_fail(err, PV_ERROR_USAGE,
                       "has %zu classes with no names; list the label of each with --classes, in "
                       "the order of its `classes_`",
                       count);
    const int32_t *labels = *out =
        pv_values_match_names(pv_truth(program), options->classes, count, arena);
    if (!labels) return pv_fail_memory(err);
    for (size_t i = 0; i < pv_truth_count(program); i++) base[i] = NEVER;
    for (size_t i = 0; i < count; i++) {
        if (labels[i] < 0 || base[labels[i]] != NEVER)
            return pv_fail(err, PV_ERROR_USAGE, "cannot have the class `%s`: %s",
                           pv_show_text(pv_text_of(options->classes[i])).text,
                           labels[i] >= 0               ? "--classes has it twice"
                           : program->truth.value_count ? "that is no value of the `truth`"
                                                        : "that is no label");
        base[labels[i]] = 0;
    }
    return PV_OK;
}

typedef struct converter {
    const pv_foreign *model;
    const pv_import_place *places;
    const int32_t *labels; // by score
    pv_forest *forest;
    pv_arena *arena;
} converter;

static bool code_goes_right(const converter *self, const pv_foreign_node *node, uint32_t code) {
    if (!node->lists && !code && self->model->features[node->feature].zero_is_missing)
        return node->gap_goes_right;
    if (!node->lists) return code > node->cut;
    bool listed = node->code_count &&
                  bsearch(&code, node->codes, node->code_count, sizeof code, pv_compare_u32);
    return listed == self->model->listed_go_right;
}

static void convert_split(const converter *self, const pv_foreign_node *from,
                          pv_forest_node *node) {
    pv_forest *forest = self->forest;
    const pv_import_place *place = &self->places[from->feature];
    const pv_feature_column *column = place->column;
    node->left = (uint32_t)from->left;
    node->gap_goes_right = from->gap_goes_right;
    node->gain = fminf(pv_foreign_float(from->gain), FLT_MAX);
    if (column->kind == PV_FEATURE_NUMBERS) {
        node->column = column->first + place->item;
        bool is_kept = column->cuts && column->cuts[place->item].count && isfinite(from->cut);
        node->threshold = is_kept ? pv_cuts_threshold(&column->cuts[place->item], from->cut)
                                  : pv_foreign_float(from->cut);
        return;
    }
    node->column = (uint32_t)forest->shape.dense;
    while (forest->columns[node->column].gap != (int32_t)column->gap) node->column++;
    node->at = pv_forest_add_words(forest, pv_mask_words(column->count), self->arena);
    for (uint32_t value = 0; value < column->count && !self->arena->failed; value++)
        if (code_goes_right(self, from, place->codes[value]))
            pv_mask_set(forest->words + node->at, value);
}

static pv_status convert_tree(const converter *self, const pv_foreign_tree *from, pv_error *err) {
    pv_forest *forest = self->forest;
    bool vectors = from->score < 0;
    double weight = from->weight / (self->model->averages ? (double)self->model->rounds : 1);
    pv_forest_node *node = pv_forest_add_tree(
        forest, from->count, vectors ? PV_FOREST_NONE : self->labels[from->score], self->arena);
    if (!node) return pv_fail_memory(err);
    for (const pv_foreign_node *each = from->nodes; each < from->nodes + from->count;
         each++, node++) {
        node->cover = pv_foreign_float(each->cover);
        if (each->left >= 0) {
            convert_split(self, each, node);
        } else {
            node->at =
                pv_forest_add_values(forest, vectors ? forest->shape.labels : 1, self->arena);
            for (size_t i = 0; i < (vectors ? self->model->scores : 1) && !self->arena->failed; i++)
                forest->values[node->at + (vectors ? self->labels[i] : 0)] =
                    pv_foreign_float(weight * each->values[i]);
        }
        if (forest->word_count > MOST_SET_WORDS)
            return pv_fail(err, PV_ERROR_LIMIT,
                           "has splits on categories that take more than 64 MB");
    }
    return self->arena->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status convert(const pv_program *program, pv_foreign *foreign,
                         const pv_import_options *options, pv_arena *arena, pv_model **out,
                         pv_error *err) {
    for (size_t i = 0; i < foreign->tree_count; i++) {
        if (keep_reached(&foreign->trees[i], foreign->feature_count, arena)) continue;
        if (arena->failed) return pv_fail_memory(err);
        return pv_fail(err, PV_ERROR_FORMAT, "the nodes of tree %zu make no tree over its features",
                       i);
    }
    pv_encoding encoding;
    pv_import_place *places;
    PV_TRY(pv_import_columns(program, foreign, options, arena, &encoding, &places, err));
    PV_TRY(pv_model_new(program, &encoding, &pv_learner_trees, out, err));
    pv_model *model = *out;
    size_t classes = foreign->scores > 1 ? foreign->scores : 2;
    pv_forest *forest = model->weights = pv_forest_new(&encoding.shape, &encoding, &model->arena);
    if (!forest) return pv_fail_memory(err);
    const int32_t *labels = NULL;
    PV_TRY(bind_classes(program, options, classes, arena, &labels, forest->base, err));
    if (pv_program_has_costs(program) && classes < encoding.shape.labels) {
        model->recorded = PV_NEW(&model->arena, uint32_t, pv_mask_words(encoding.shape.labels));
        if (!model->recorded) return pv_fail_memory(err);
        for (size_t i = 0; i < classes; i++) pv_mask_set(model->recorded, (size_t)labels[i]);
    }
    converter self = {foreign, places, labels + classes - foreign->scores, forest, &model->arena};
    for (size_t i = 0; i < foreign->scores; i++)
        forest->base[self.labels[i]] = pv_foreign_float(foreign->base[i]);
    for (size_t i = 0; i < foreign->tree_count; i++)
        PV_TRY(convert_tree(&self, &foreign->trees[i], err));
    PV_TRY(pv_forest_finish(forest, &model->arena, err));
    json_decref(model->record);
    model->record =
        json_pack("{ss ss ss so so s[] so}", "learner", model->learner->name, "imported_from",
                  foreign->library, "verifier", "inference", "rounds",
                  pv_json_count(foreign->rounds), "trees", pv_json_count(foreign->tree_count),
                  "expectations", "features", pv_encoding_json(&encoding));
    return model->record ? PV_OK : pv_fail_memory(err);
}

pv_status pv_import(const pv_program *program, const char *name, pv_text bytes,
                    const pv_import_options *options, const pv_job *job, pv_model **out,
                    pv_error *err) {
    pv_arena arena = {0};
    pv_foreign foreign = {0};
    *out = NULL;
    pv_status status = read_foreign(bytes, &arena, &foreign, err);
    if (status == PV_OK && arena.failed) status = pv_fail_memory(err);
    if (status == PV_OK) status = choose_rounds(&foreign, options->rounds, name, job, err);
    if (status == PV_OK) status = convert(program, &foreign, options, &arena, out, err);
    json_decref(foreign.json);
    pv_arena_free(&arena);
    if (status == PV_OK) return PV_OK;
    if (status != PV_ERROR_MEMORY)
        pv_error_prefix(err, status == PV_ERROR_FORMAT ? "%s is damaged: " : "%s ", name);
    pv_model_free(*out);
    *out = NULL;
    return status;
}
