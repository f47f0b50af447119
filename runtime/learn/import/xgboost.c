// Reads XGBoost's JSON model. A tree is arrays with an item for each node, pruned ones too.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/base/json.h"
#include "runtime/base/order.h"
#include "runtime/learn/import/foreign.h"

typedef struct reader {
    pv_arena *arena;
    const char *wrong; // the first key that was absent or made no sense
} reader;

static const char *word_at(const json_t *object, const char *key) {
    const char *word = json_string_value(json_object_get(object, key));
    return word ? word : "";
}

// Its settings are numbers in strings. An absent one is 0.
static size_t setting(reader *self, const json_t *object, const char *key) {
    return (size_t)pv_foreign_whole(
        &self->wrong, pv_parse_double(word_at(object, key), &(char *){0}), 0, 1 << 28, key);
}

static size_t size_at(const json_t *object, const char *key) {
    return json_array_size(json_object_get(object, key));
}

// An array of `count` numbers or bools. NULL, and the key is wrong, if it is not there.
static double *numbers(reader *self, const json_t *object, const char *key, size_t count) {
    const json_t *array = json_object_get(object, key);
    double *out = json_array_size(array) == count ? PV_NEW(self->arena, double, count + 1) : NULL;
    for (size_t i = 0; out && i < count; i++) {
        const json_t *item = json_array_get(array, i);
        out[i] = json_is_true(item) ? 1 : json_number_value(item);
        if (!json_is_number(item) && !json_is_boolean(item)) out = NULL;
    }
    pv_foreign_require(&self->wrong, out, key);
    return out;
}

// The largest double that goes left, as one does whose float is below the condition.
static double cut_below(double condition) {
    float at = pv_foreign_float(condition), before = nextafterf(at, -INFINITY);
    if (isinf(at) || isinf(before)) return at > 0 ? FLT_MAX : -INFINITY;
    double middle = ((double)at + before) / 2;
    return (float)middle < at ? middle : nextafter(middle, -INFINITY);
}

static void read_sets(reader *self, const json_t *json, pv_foreign *model, pv_foreign_tree *tree) {
    size_t sets = size_at(json, "categories_nodes"), count = size_at(json, "categories"), next = 0;
    const double *places = numbers(self, json, "categories_nodes", sets);
    const double *starts = numbers(self, json, "categories_segments", sets);
    const double *sizes = numbers(self, json, "categories_sizes", sets);
    const double *codes = numbers(self, json, "categories", count);
    for (size_t i = 0; i < sets && !self->wrong; i++) {
        pv_foreign_node *node = &tree->nodes[pv_foreign_whole(
            &self->wrong, places[i], 0, (double)tree->count - 1, "categories_nodes")];
        pv_foreign_require(&self->wrong, starts[i] == (double)next, "categories_segments");
        node->code_count = (size_t)pv_foreign_whole(&self->wrong, sizes[i], 0,
                                                    (double)(count - next), "categories_sizes");
        if (!(node->codes = PV_NEW(self->arena, uint32_t, node->code_count + 1))) return;
        for (size_t j = 0; j < node->code_count; j++)
            node->codes[j] =
                (uint32_t)pv_foreign_whole(&self->wrong, codes[next++], 0, 1 << 20, "categories");
        qsort(node->codes, node->code_count, sizeof *node->codes, pv_compare_u32);
        node->lists = true;
        if (node->left >= 0 && (size_t)node->feature < model->feature_count)
            model->features[node->feature].is_category = true;
    }
}

static void read_tree(reader *self, const json_t *json, pv_foreign *model, pv_foreign_tree *tree) {
    size_t count = size_at(json, "left_children");
    size_t width = setting(self, json_object_get(json, "tree_param"), "size_leaf_vector");
    const double *left = numbers(self, json, "left_children", count);
    const double *right = numbers(self, json, "right_children", count);
    const double *feature = numbers(self, json, "split_indices", count);
    const double *condition = numbers(self, json, "split_conditions", count);
    const double *default_left = numbers(self, json, "default_left", count);
    // Older trees with vector leaves lack these two, and keep a vector for every node.
    const double *cover =
        size_at(json, "sum_hessian") ? numbers(self, json, "sum_hessian", count) : NULL;
    const double *gain =
        size_at(json, "loss_changes") ? numbers(self, json, "loss_changes", count) : NULL;
    bool by_leaf = size_at(json, "leaf_weights");
    const char *key = by_leaf ? "leaf_weights" : "base_weights";
    const double *vectors = width > 1 ? numbers(self, json, key, size_at(json, key)) : NULL;
    pv_foreign_require(&self->wrong, count, "left_children");
    pv_foreign_require(&self->wrong,
                       width <= 1 || (width == model->scores && size_at(json, key) >= width), key);
    if (self->wrong || !(tree->nodes = PV_NEW(self->arena, pv_foreign_node, count))) return;
    tree->count = count;
    if (vectors) tree->score = -1;
    for (size_t i = 0; i < count; i++) {
        pv_foreign_node *node = &tree->nodes[i];
        *node = (pv_foreign_node){
            pv_foreign_whole(&self->wrong, left[i], -1, INT32_MAX, "left_children"),
            pv_foreign_whole(&self->wrong, right[i], -1, INT32_MAX, "right_children"),
            pv_foreign_whole(&self->wrong, feature[i], 0, UINT32_MAX, "split_indices"),
            .cut = cut_below(condition[i]),
            .gap_goes_right = !default_left[i],
            .values = &condition[i],
            .cover = cover ? cover[i] : 1,
            .gain = gain ? gain[i] : 0};
        if (!vectors || node->left >= 0) continue;
        size_t last = size_at(json, key) / width - 1;
        node->values =
            vectors + width * (size_t)pv_foreign_whole(&self->wrong, by_leaf ? right[i] : (double)i,
                                                       0, (double)last, key);
    }
    read_sets(self, json, model, tree);
}

// A category's values are numbers, or the bytes of texts with their offsets. Up to release 3.2.0
// the offsets count characters, and the bytes are cut off at that count.
static void read_values(reader *self, const json_t *json, bool miscounts, pv_foreign *model,
                        pv_foreign_feature *feature) {
    size_t count = size_at(json, "offsets"), size = size_at(json, "values");
    if (!count) {
        if (size) feature->values = json_object_get(json, "values");
        return;
    }
    const double *offsets = numbers(self, json, "offsets", count);
    const double *values = numbers(self, json, "values", size);
    char *bytes = PV_NEW(self->arena, char, size + 1);
    if (self->wrong || !bytes) return;
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (char)pv_foreign_whole(&self->wrong, values[i], INT8_MIN, UINT8_MAX, "values");
        if (miscounts && bytes[i] & 0x80) feature->lost_values = count - 1;
    }
    if (feature->lost_values) return;
    json_t *texts = json_array();
    for (size_t i = 1; i < count; i++) {
        size_t end = (size_t)pv_foreign_whole(&self->wrong, offsets[i], 0, (double)size, "offsets");
        size_t start =
            (size_t)pv_foreign_whole(&self->wrong, offsets[i - 1], 0, (double)end, "offsets");
        if (self->wrong) break;
        texts = pv_json_append(texts, pv_json_text((pv_text){bytes + start, end - start}));
    }
    if (count > 1) feature->values = texts;
    self->arena->failed |= json_array_append_new(model->json, texts) != 0;
}

static void read_features(reader *self, const json_t *root, const json_t *trees,
                          pv_foreign *model) {
    const json_t *learner = json_object_get(root, "learner");
    const json_t *names = json_object_get(learner, "feature_names");
    const json_t *types = json_object_get(learner, "feature_types");
    const json_t *lists = json_object_get(json_object_get(trees, "cats"), "enc");
    size_t count = setting(self, json_object_get(learner, "learner_model_param"), "num_feature");
    const double *version = numbers(self, root, "version", 3);
    pv_foreign_require(&self->wrong, count && count <= 1 << 20, "num_feature");
    pv_foreign_require(&self->wrong, !json_array_size(names) || json_array_size(names) == count,
                       "feature_names");
    if (self->wrong || !(model->features = PV_NEW(self->arena, pv_foreign_feature, count))) return;
    model->feature_count = count;
    for (size_t i = 0; i < count; i++) {
        const char *type = json_string_value(json_array_get(types, i));
        model->features[i] = (pv_foreign_feature){json_string_value(json_array_get(names, i)),
                                                  .is_category = type && strcmp(type, "c") == 0,
                                                  .is_bool = type && strcmp(type, "i") == 0};
        read_values(self, json_array_get(lists, i), version[0] == 3 && version[1] <= 2, model,
                    &model->features[i]);
    }
}

// `base_score` is one number, or from release 3.1 a list of them in brackets.
static pv_status read_objective(reader *self, const json_t *learner, pv_foreign *model,
                                pv_error *err) {
    const json_t *settings = json_object_get(learner, "learner_model_param");
    const char *name = word_at(json_object_get(learner, "objective"), "name");
    bool logistic = !strcmp(name, "binary:logistic") || !strcmp(name, "reg:logistic");
    bool several = !strcmp(name, "multi:softprob") || !strcmp(name, "multi:softmax");
    if (!logistic && !several && strcmp(name, "binary:logitraw") != 0)
        return pv_fail(err, PV_ERROR_USAGE,
                       "has the objective `%s`, which gives no probabilities of classes; train it "
                       "with `binary:logistic` or `multi:softprob`",
                       pv_show_text(pv_text_of(name)).text);
    if (setting(self, settings, "num_target") > 1)
        return pv_fail(err, PV_ERROR_USAGE, "has several targets; train a model for each");
    model->scores = several ? setting(self, settings, "num_class") : 1;
    pv_foreign_require(&self->wrong, !several || (model->scores > 1 && model->scores <= 1 << 20),
                       "num_class");
    if (self->wrong || !(model->base = PV_NEW(self->arena, double, model->scores))) return PV_OK;
    char *at = (char *)word_at(settings, "base_score"), *end;
    size_t count = 0;
    for (at += *at == '['; count < model->scores && *at && *at != ']'; at = end + (*end == ',')) {
        double base = pv_foreign_float(pv_parse_double(at, &end));
        model->base[count++] = logistic ? log(base / (1 - base)) : base;
        pv_foreign_require(&self->wrong, end != at && isfinite(model->base[count - 1]),
                           "base_score");
    }
    pv_foreign_require(&self->wrong, count == 1 || count == model->scores, "base_score");
    for (; count < model->scores; count++) model->base[count] = model->base[0];
    return PV_OK;
}

static pv_status read_model(reader *self, const json_t *root, pv_foreign *model, pv_error *err) {
    const json_t *learner = json_object_get(root, "learner");
    const json_t *booster = json_object_get(learner, "gradient_booster");
    if (strcmp(word_at(booster, "name"), "gblinear") == 0)
        return pv_fail(err, PV_ERROR_USAGE,
                       "is a `gblinear` model, which has no trees; `train` fits a linear one");
    const json_t *inner = json_object_get(booster, "gbtree"); // that of `dart`
    const json_t *trees = json_object_get(inner ? inner : booster, "model");
    if (!trees)
        return pv_fail(err, PV_ERROR_USAGE,
                       "is JSON, but no model; write it with XGBoost's save_model(\"model.json\") "
                       "or LightGBM's save_model(\"model.txt\"), and not as a dump");
    PV_TRY(read_objective(self, learner, model, err));
    read_features(self, root, trees, model);
    const json_t *settings = json_object_get(trees, "gbtree_model_param");
    size_t count = size_at(trees, "trees"), parallel = setting(self, settings, "num_parallel_tree");
    const double *scores = numbers(self, trees, "tree_info", count);
    const double *weights =
        size_at(booster, "weight_drop") ? numbers(self, booster, "weight_drop", count) : NULL;
    pv_foreign_require(&self->wrong, count && count == setting(self, settings, "num_trees"),
                       "num_trees");
    if (self->wrong || !(model->trees = PV_NEW(self->arena, pv_foreign_tree, count))) return PV_OK;
    for (size_t i = 0; i < count && !self->wrong && !self->arena->failed; i++) {
        pv_foreign_tree *tree = &model->trees[model->tree_count++];
        tree->score =
            pv_foreign_whole(&self->wrong, scores[i], 0, (double)model->scores - 1, "tree_info");
        tree->weight = weights ? weights[i] : 1;
        read_tree(self, json_array_get(json_object_get(trees, "trees"), i), model, tree);
        tree->round = i / (parallel ? parallel : 1) / (tree->score < 0 ? 1 : model->scores);
        model->rounds = tree->round + 1;
    }
    const json_t *attributes = json_object_get(learner, "attributes");
    if (*word_at(attributes, "best_iteration"))
        model->best_rounds = setting(self, attributes, "best_iteration") + 1;
    model->uses_best = json_object_get(attributes, "scikit_learn");
    return PV_OK;
}

// XGBoost writes these words, which are no JSON. A NaN stands only where no number is read.
static void respell_infinities(char *at) {
    for (bool quoted = false; *at; at++) {
        if (*at == '"') quoted = !quoted;
        if (*at == '\\' && at[1]) at++;
        if (quoted) continue;
        if (strncmp(at, "NaN", 3) == 0) memcpy(at, "0  ", 3);
        if (strncmp(at, "Infinity", 8) == 0) memcpy(at, "1e300   ", 8);
    }
}

pv_status pv_foreign_read_xgboost(pv_text bytes, pv_arena *arena, pv_foreign *out, pv_error *err) {
    *out = (pv_foreign){.library = "XGBoost", .narrow = true, .listed_go_right = true};
    char *text = pv_arena_copy(arena, bytes.data, bytes.size);
    if (!text) return pv_fail_memory(err);
    respell_infinities(text);
    json_error_t why = {0};
    json_t *root = json_loadb(text, bytes.size, 0, &why);
    if (!root) return pv_foreign_fail_json(&why, "its JSON", err);
    if (!(out->json = pv_json_append(json_array(), root))) return pv_fail_memory(err);
    reader self = {.arena = arena};
    pv_status status = read_model(&self, root, out, err);
    if (arena->failed) return pv_fail_memory(err);
    if (status != PV_OK || !self.wrong) return status;
    if (!out->tree_count)
        return pv_fail(err, PV_ERROR_FORMAT, "`%s` is missing or wrong", self.wrong);
    return pv_fail(err, PV_ERROR_FORMAT, "`%s` is missing or wrong in tree %zu", self.wrong,
                   out->tree_count - 1);
}
