// Reads LightGBM's text model: a head and then each tree, as lines of `key=value value ...`.
#include <math.h>

#include "runtime/learn/import/foreign.h"

// The bits of `decision_type`.
enum { BY_CATEGORY = 1, DEFAULT_LEFT = 2, MISSING_SHIFT = 2 };
enum { MISSING_NONE, MISSING_ZERO, MISSING_NAN };
// It reads any number up to this size as 0.
static const double ZERO = 1e-35F;

typedef struct reader {
    pv_arena *arena;
    char **lines; // of the part that is being read
    size_t line_count;
    const char *wrong; // the first key that was absent or made no sense
} reader;

static char *after(char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

static char *find(const reader *self, const char *start) {
    for (size_t i = 0; i < self->line_count; i++)
        if (after(self->lines[i], start)) return after(self->lines[i], start);
    return NULL;
}

// Splits it in place.
static char **split(reader *self, char *text, const char *separators, size_t *count) {
    char **parts = NULL, *rest;
    *count = 0;
    for (char *at = text ? strtok_r(text, separators, &rest) : NULL; at;
         at = strtok_r(NULL, separators, &rest)) {
        if (!PV_PUSH(self->arena, parts, *count)) break;
        parts[*count - 1] = at;
    }
    return parts;
}

// The `count` numbers after the key. NULL, and the key is wrong, if they are not there.
static double *numbers(reader *self, const char *key, size_t count) {
    char *at = find(self, key), *end;
    double *out = at && count <= strlen(at) ? PV_NEW(self->arena, double, count + 1) : NULL;
    for (size_t i = 0; out && i < count; i++, at = end) {
        out[i] = pv_parse_double(at, &end);
        if (end == at || isnan(out[i])) out = NULL;
    }
    pv_foreign_require(&self->wrong, out && !at[strspn(at, " ")], key);
    return out;
}

static size_t count_at(reader *self, const char *key, double least) {
    const double *number = numbers(self, key, 1);
    return (size_t)pv_foreign_whole(&self->wrong, number ? *number : NAN, least, 1 << 28, key);
}

// The set bits of a split's words.
static void read_codes(reader *self, const double *words, size_t count, pv_foreign_node *node) {
    for (size_t word = 0; word < count; word++) {
        uint32_t bits =
            (uint32_t)pv_foreign_whole(&self->wrong, words[word], 0, UINT32_MAX, "cat_threshold=");
        for (; bits && PV_PUSH(self->arena, node->codes, node->code_count); bits &= bits - 1)
            node->codes[node->code_count - 1] =
                (uint32_t)(32 * word) + (uint32_t)__builtin_ctz(bits);
    }
}

// Its splits come first, and a child below 0 is the leaf of that number's complement.
static void read_splits(reader *self, pv_foreign *model, pv_foreign_node *nodes, size_t splits) {
    const double *feature = numbers(self, "split_feature=", splits);
    const double *gain = numbers(self, "split_gain=", splits);
    const double *threshold = numbers(self, "threshold=", splits);
    const double *type = numbers(self, "decision_type=", splits);
    const double *children[] = {numbers(self, "left_child=", splits),
                                numbers(self, "right_child=", splits)};
    const double *cover = numbers(self, "internal_count=", splits);
    size_t sets = count_at(self, "num_cat=", 0), next_set = 0;
    const double *starts = sets ? numbers(self, "cat_boundaries=", sets + 1) : NULL, *words = NULL;
    size_t word_count =
        starts ? (size_t)pv_foreign_whole(&self->wrong, starts[sets], 0, 1 << 26, "cat_boundaries=")
               : 0;
    if (sets) words = numbers(self, "cat_threshold=", word_count);
    for (size_t i = 0; i < splits && !self->wrong; i++) {
        pv_foreign_node *node = &nodes[i];
        int64_t places[2], bits = pv_foreign_whole(&self->wrong, type[i], 0, 11, "decision_type=");
        for (size_t side = 0; side < 2; side++) {
            int64_t child =
                pv_foreign_whole(&self->wrong, children[side][i], -(double)splits - 1,
                                 (double)splits - 1, side ? "right_child=" : "left_child=");
            places[side] = child < 0 ? (int64_t)splits + ~child : child;
        }
        *node =
            (pv_foreign_node){places[0],
                              places[1],
                              pv_foreign_whole(&self->wrong, feature[i], 0,
                                               (double)model->feature_count - 1, "split_feature="),
                              .cut = threshold[i],
                              .cover = cover[i],
                              .gain = gain[i]};
        if (bits & BY_CATEGORY) {
            // Each split has a set of its own, in their order.
            pv_foreign_require(&self->wrong, next_set < sets && threshold[i] == (double)next_set,
                               "threshold=");
            if (self->wrong) return;
            size_t end = (size_t)pv_foreign_whole(&self->wrong, starts[++next_set], 0,
                                                  (double)word_count, "cat_boundaries=");
            size_t start = (size_t)pv_foreign_whole(&self->wrong, starts[next_set - 1], 0,
                                                    (double)end, "cat_boundaries=");
            read_codes(self, words + start, end - start, node);
            node->lists = node->gap_goes_right = model->features[node->feature].is_category = true;
            continue;
        }
        if (node->cut >= -ZERO && node->cut < ZERO)
            node->cut = node->cut < 0 ? nextafter(-ZERO, -1) : ZERO;
        int64_t missing = bits >> MISSING_SHIFT;
        node->gap_goes_right = missing == MISSING_NONE ? 0 > node->cut : !(bits & DEFAULT_LEFT);
        model->features[node->feature].zero_is_missing |= missing == MISSING_ZERO;
    }
}

static void read_tree(reader *self, pv_foreign *model, double weight) {
    size_t leaves = count_at(self, "num_leaves=", 1), splits = leaves - 1;
    const double *values = numbers(self, "leaf_value=", leaves);
    const double *cover = splits ? numbers(self, "leaf_count=", leaves) : &(double){1};
    if (self->wrong) return;
    size_t place = model->tree_count;
    pv_foreign_node *nodes = PV_NEW(self->arena, pv_foreign_node, splits + leaves);
    pv_foreign_tree *tree = PV_PUSH(self->arena, model->trees, model->tree_count);
    if (self->arena->failed) return;
    *tree = (pv_foreign_tree){nodes, splits + leaves, (int64_t)(place % model->scores),
                              place / model->scores, weight};
    for (size_t i = 0; i < leaves; i++)
        nodes[splits + i] = (pv_foreign_node){.left = -1, .values = values + i, .cover = cover[i]};
    if (splits) read_splits(self, model, nodes, splits);
}

// A feature's range is `[low:high]`, the codes that it had as `a:b:c`, or `none`.
static void read_features(reader *self, pv_foreign *model) {
    size_t count = count_at(self, "max_feature_idx=", 0) + 1, name_count, range_count;
    char **names = split(self, find(self, "feature_names="), " ", &name_count);
    char **ranges = split(self, find(self, "feature_infos="), " ", &range_count);
    pv_foreign_require(&self->wrong, name_count == count, "feature_names=");
    pv_foreign_require(&self->wrong, range_count == count, "feature_infos=");
    if (self->wrong || !(model->features = PV_NEW(self->arena, pv_foreign_feature, count))) return;
    model->feature_count = count;
    for (size_t i = 0; i < count; i++) {
        pv_foreign_feature *feature = &model->features[i];
        feature->name = names[i];
        feature->is_category = *ranges[i] != '[' && strcmp(ranges[i], "none") != 0;
        size_t code_count;
        char **codes = split(self, feature->is_category ? ranges[i] : NULL, ":", &code_count);
        for (size_t j = 0; j < code_count; j++) {
            int64_t code = pv_foreign_whole(&self->wrong, pv_parse_double(codes[j], &(char *){0}),
                                            -1, PV_FOREIGN_MOST_CODE, "feature_infos=");
            if (code >= 0 && PV_PUSH(self->arena, feature->codes, feature->code_count))
                feature->codes[feature->code_count - 1] = (uint32_t)code;
        }
    }
}

// What multiplies its scores to make them logits.
static pv_status read_objective(reader *self, double *weight, pv_error *err) {
    char *objective = find(self, "objective="), *scale;
    *weight = 1;
    if (!objective || after(objective, "custom") || after(objective, "multiclass ") ||
        strcmp(objective, "cross_entropy") == 0)
        return PV_OK;
    if ((scale = after(objective, "binary sigmoid:"))) {
        *weight = pv_parse_double(scale, &(char *){0});
        pv_foreign_require(&self->wrong, *weight > 0, "objective=");
        return PV_OK;
    }
    return pv_fail(err, PV_ERROR_USAGE,
                   "has the objective `%s`, %s; train it with `binary` or `multiclass`",
                   pv_show_text((pv_text){objective, strcspn(objective, " ")}).text,
                   after(objective, "multiclassova") ? "whose probabilities do not add up to 1"
                                                     : "so it is no classifier");
}

// The options that it was trained with, and what Python adds.
static pv_status read_tail(reader *self, pv_foreign *model, pv_error *err) {
    size_t count;
    char **places = split(self, find(self, "[categorical_feature: "), ",]", &count), *end;
    for (size_t i = 0; i < count; i++) {
        double place = pv_parse_double(places[i], &end);
        if (!*end && place >= 0 && place < (double)model->feature_count)
            model->features[(size_t)place].is_category = true;
    }
    const char *lists = find(self, "pandas_categorical:");
    if (!lists && strcmp(self->lines[self->line_count - 1], "end of parameters") != 0)
        return pv_fail(err, PV_ERROR_FORMAT, "it is cut off after its trees");
    json_error_t why = {0};
    if (lists && !(model->json = json_loads(lists, JSON_DECODE_ANY, &why)))
        return pv_foreign_fail_json(&why, "its line `pandas_categorical`", err);
    model->unplaced_values = model->json;
    return PV_OK;
}

// Moves on to the lines up to the next tree, or the end of the trees.
static void next_part(reader *self, char **end) {
    self->lines += self->line_count;
    self->line_count = 1;
    for (char **at = self->lines + 1;
         at < end && !after(*at, "Tree=") && !after(*at, "end of trees"); at++)
        self->line_count++;
}

pv_status pv_foreign_read_lightgbm(pv_text bytes, pv_arena *arena, pv_foreign *out, pv_error *err) {
    reader self = {.arena = arena};
    size_t line_count;
    double weight;
    *out = (pv_foreign){.library = "LightGBM"};
    self.lines = split(&self, pv_arena_copy(arena, bytes.data, bytes.size), "\r\n", &line_count);
    if (arena->failed) return pv_fail_memory(err);
    char **end = self.lines + line_count;
    next_part(&self, end);
    const char *version = find(&self, "version=v");
    if (version && (*version < '2' || *version > '4' || version[1]))
        return pv_fail(err, PV_ERROR_USAGE, "is in LightGBM's format v%s; v2 to v4 can be read",
                       pv_show_text(pv_text_of(version)).text);
    pv_foreign_require(&self.wrong, version, "version=");
    PV_TRY(read_objective(&self, &weight, err));
    out->scores = count_at(&self, "num_tree_per_iteration=", 1);
    out->averages = find(&self, "average_output");
    read_features(&self, out);
    size_t listed;
    split(&self, find(&self, "tree_sizes="), " ", &listed);
    bool in_head = true;
    while (!self.wrong && !arena->failed && self.lines + self.line_count < end) {
        next_part(&self, end);
        if (!after(*self.lines, "Tree=")) break;
        in_head = false;
        if (find(&self, "is_linear=1"))
            return pv_fail(err, PV_ERROR_USAGE,
                           "has linear leaves; train it without `linear_tree`");
        read_tree(&self, out, weight);
    }
    if (arena->failed) return pv_fail_memory(err);
    if (self.wrong)
        return pv_fail(err, PV_ERROR_FORMAT, "`%.*s` is missing or wrong in %s",
                       (int)strlen(self.wrong) - 1, self.wrong,
                       in_head ? "its head" : pv_show_text(pv_text_of(*self.lines)).text);
    if (!after(*self.lines, "end of trees"))
        return pv_fail(err, PV_ERROR_FORMAT, "it is cut off before `end of trees`");
    if (!out->tree_count || out->tree_count % out->scores || (listed && listed != out->tree_count))
        return pv_fail(err, PV_ERROR_FORMAT, "some of its trees are missing");
    out->rounds = out->tree_count / out->scores;
    out->base = PV_NEW(arena, double, out->scores);
    self.line_count = (size_t)(end - self.lines);
    return read_tail(&self, out, err);
}
