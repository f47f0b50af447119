// Names a foreign model's features, and gives each a type, its values and its cuts.
#include "runtime/learn/import/columns.h"

#include <math.h>
#include <stdio.h>

#include "runtime/base/memory.h"
#include "runtime/base/order.h"
#include "runtime/data/cells/values.h"
#include "runtime/learn/encoding/headers.h"

// XGBoost tells a code that no split lists from a gap, so this many more are values too.
enum { SPARE_CODES = 256 };

// What the trees ask of one feature.
typedef struct use {
    bool read;
    double *cuts;
    uint32_t *codes;
    size_t cut_count, code_count;
} use;

typedef struct planner {
    const pv_program *program;
    pv_foreign *model;
    pv_arena *arena;
    use *uses;
} planner;

static void gather_uses(planner *self) {
    const pv_foreign *model = self->model;
    for (const pv_foreign_tree *tree = model->trees; tree < model->trees + model->tree_count;
         tree++) {
        for (const pv_foreign_node *node = tree->nodes; node < tree->nodes + tree->count; node++) {
            if (node->left < 0) continue;
            use *own = &self->uses[node->feature];
            own->read = true;
            if (!node->lists && PV_PUSH(self->arena, own->cuts, own->cut_count))
                own->cuts[own->cut_count - 1] = node->cut;
            for (size_t i = 0; i < node->code_count; i++)
                if (PV_PUSH(self->arena, own->codes, own->code_count))
                    own->codes[own->code_count - 1] = node->codes[i];
        }
    }
}

static const pv_input *declared_as(planner *self, const char *header) {
    for (size_t i = 0; i < self->program->input_count; i++)
        if (pv_header_matches(header, self->program->inputs[i].header, self->arena))
            return &self->program->inputs[i];
    return NULL;
}

static bool is_withheld(planner *self, const char *header) {
    const pv_program *program = self->program;
    for (size_t i = 0; i < program->hidden_count; i++)
        if (pv_header_matches(header, program->hidden[i], self->arena)) return true;
    for (const pv_input *input = program->inputs; input < program->inputs + program->input_count;
         input++)
        if (input->flags & PV_INPUT_HIDDEN &&
            (pv_header_matches(header, input->header, self->arena) ||
             pv_header_is_item_of(header, input, self->arena)))
            return true;
    return pv_header_matches(header, program->label.header, self->arena) ||
           pv_header_matches(header, pv_truth(program)->header, self->arena);
}

// Each feature gets its column's header. The features of a vector all get the vector's.
static pv_status name_features(planner *self, const pv_import_options *options, pv_error *err) {
    pv_foreign *model = self->model;
    size_t count = 0;
    for (size_t i = 0; i < options->feature_count; i++) {
        const char *header = options->features[i];
        for (size_t j = 0; j < self->program->input_count; j++)
            if (strcmp(header, self->program->inputs[j].name) == 0)
                header = self->program->inputs[j].header;
        const pv_input *input = declared_as(self, header);
        for (size_t item = 0; item < (input ? input->width : 1); item++, count++)
            if (count < model->feature_count) model->features[count].name = header;
    }
    if (options->feature_count && count != model->feature_count)
        return pv_fail(err, PV_ERROR_USAGE, "has %s, but --features makes %zu",
                       pv_show_counted(model->feature_count, "feature").text, count);
    for (size_t i = 0; i < model->feature_count; i++)
        if (!model->features[i].name)
            model->features[i].name = pv_arena_printf(self->arena, "f%zu", i);
    return self->arena->failed ? pv_fail_memory(err) : PV_OK;
}

// LightGBM has a list for each pandas category, in the order of the columns. It splits an ordered
// one as a number, and may have categories that were never pandas'. The rules tell those.
static pv_status place_values(planner *self, pv_error *err) {
    pv_foreign *model = self->model;
    size_t lists = json_array_size(model->unplaced_values);
    for (int ask_rules = 0; lists && ask_rules < 2; ask_rules++) {
        size_t count = 0;
        for (pv_foreign_feature *each = model->features;
             each < model->features + model->feature_count; each++) {
            const pv_input *input = ask_rules ? declared_as(self, each->name) : NULL;
            bool has_list = input ? input->type == PV_INPUT_CATEGORY || input->type == PV_INPUT_TEXT
                                  : each->is_category;
            each->values = has_list ? json_array_get(model->unplaced_values, count++) : NULL;
        }
        if (count == lists) return PV_OK;
    }
    if (!lists) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE,
                   "lists the values of %s but not their names; declare each that was an ordered "
                   "pandas category as `one of`, and each that held only codes as `integer`",
                   pv_show_counted(lists, "column").text);
}

static pv_text value_text(const json_t *value, pv_arena *arena) {
    if (json_is_string(value))
        return (pv_text){json_string_value(value), json_string_length(value)};
    if (json_is_boolean(value)) return pv_text_of(json_is_true(value) ? "true" : "false");
    pv_shown shown = pv_show_number(json_number_value(value));
    if (json_is_integer(value))
        snprintf(shown.text, sizeof shown.text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return pv_arena_text(arena, pv_text_of(shown.text));
}

static bool is_sorted(const pv_input *input) {
    for (size_t i = 1; i < input->value_count; i++)
        if (strcmp(input->values[i - 1].data, input->values[i].data) >= 0) return false;
    return true;
}

static bool has_words(const pv_input *input) {
    char *end = "";
    for (size_t i = 0; i < input->value_count && !*end; i++)
        pv_parse_double(input->values[i].data, &end);
    return *end || input->type == PV_INPUT_TEXT;
}

// The codes that training saw or a split lists, rising.
static size_t list_codes(planner *self, const pv_foreign_feature *feature, use *own) {
    for (size_t i = 0; i < feature->code_count; i++)
        if (PV_PUSH(self->arena, own->codes, own->code_count))
            own->codes[own->code_count - 1] = feature->codes[i];
    if (own->code_count) qsort(own->codes, own->code_count, sizeof *own->codes, pv_compare_u32);
    size_t count = 0;
    for (size_t i = 0; i < own->code_count; i++)
        if (!count || own->codes[i] != own->codes[count - 1]) own->codes[count++] = own->codes[i];
    return count;
}

// A category's values are those in the file; or else the declared words, coded as pandas does, in
// sorted order; or else the codes themselves.
static pv_status plan_category(planner *self, size_t index, const pv_input *declared,
                               pv_import_place *place, pv_error *err) {
    const pv_foreign_feature *feature = &self->model->features[index];
    use *own = &self->uses[index];
    size_t listed = list_codes(self, feature, own), span = listed ? own->codes[listed - 1] + 1 : 0;
    bool by_words = !feature->values && (feature->lost_values || (declared && has_words(declared)));
    bool by_list = !feature->values && !by_words && !self->model->listed_go_right;
    size_t count = feature->values ? json_array_size(feature->values)
                   : by_words      ? (declared ? declared->value_count : 0)
                   : by_list       ? listed
                                   : span + SPARE_CODES;
    pv_shown name = pv_show_text(pv_text_of(feature->name));
    if (by_words && (!count || count < span || !is_sorted(declared) ||
                     (feature->lost_values && count != feature->lost_values)))
        return pv_fail(err, PV_ERROR_USAGE,
                       "%s of `%s`; declare it as `one of` all those that training had, in sorted "
                       "order, as pandas numbers them",
                       feature->lost_values ? "was written by an XGBoost that damages texts which "
                                              "are not ASCII, such as the values"
                                            : "has only codes for the values",
                       name.text);
    if (feature->values && count < span)
        return pv_fail(err, PV_ERROR_FORMAT, "`%s` has more codes than values", name.text);
    size_t marks = declared ? pv_input_mark_count(declared) : 0;
    size_t aliases = declared ? pv_input_alias_count(declared) : 0, extra = 2 * aliases + marks;
    pv_text *values = PV_NEW(self->arena, pv_text, count + extra + 1);
    place->codes = PV_NEW(self->arena, uint32_t, count + 1);
    for (uint32_t i = 0; i < count && !self->arena->failed; i++) {
        place->codes[i] = by_list ? own->codes[i] : i;
        values[i] = feature->values ? value_text(json_array_get(feature->values, i), self->arena)
                    : by_words      ? declared->values[i]
                                    : pv_arena_text(self->arena,
                                                    pv_text_of(pv_show_number(place->codes[i]).text));
    }
    if (self->arena->failed) return pv_fail_memory(err);
    if (extra) memcpy(values + count, pv_input_aliases(declared), extra * sizeof *values);
    pv_feature_column *column = place->column;
    column->input.type = PV_INPUT_CATEGORY;
    column->input.values = values;
    column->input.value_count = count;
    column->input.shape[0] = (uint32_t)aliases;
    column->input.flags |= (uint32_t)marks << PV_INPUT_MARKS_SHIFT;
    column->closed = !feature->values && !by_words && !by_list;
    column->most_new = 0.5; // Most rows being new means that the column is spelt another way.
    // Values that differ only in case or spaces are told apart, as their library does.
    const int32_t *places = pv_values_match(&column->input, values, count, self->arena);
    for (size_t i = 0; places && i < count; i++)
        if (places[i] != (int32_t)i) column->input.flags |= PV_INPUT_EXACT;
    return PV_OK;
}

// Cuts are kept where rounding a cell to single precision could change its side.
static void plan_cuts(planner *self, size_t index, pv_import_place *place) {
    use *own = &self->uses[index];
    size_t count = 0;
    bool wanted = !self->model->narrow;
    if (own->cut_count) qsort(own->cuts, own->cut_count, sizeof *own->cuts, pv_compare_doubles);
    for (size_t i = 0; i < own->cut_count; i++) {
        if (isinf(own->cuts[i]) || (count && own->cuts[i] == own->cuts[count - 1])) continue;
        wanted |= fabs(own->cuts[count++] = own->cuts[i]) > PV_FEATURE_LIMIT / 2;
    }
    pv_feature_column *column = place->column;
    if (!wanted || !count) return;
    if (!column->cuts) column->cuts = PV_NEW(self->arena, pv_cuts, column->input.width);
    if (!column->cuts) return;
    column->cuts[place->item] = (pv_cuts){own->cuts, .count = count};
    pv_cuts_index(&column->cuts[place->item], self->arena);
}

static pv_status plan_number(planner *self, size_t index, const pv_input *declared,
                             pv_import_place *place, pv_error *err) {
    const pv_foreign_feature *feature = &self->model->features[index];
    pv_feature_column *column = place->column;
    pv_input *input = &column->input;
    if (declared && declared->type != PV_INPUT_CATEGORY) {
        *input = *declared;
        column->declared = true;
    } else if (feature->is_bool) {
        input->type = PV_INPUT_BOOL;
    }
    if (pv_input_is_vector(input)) { // One marker could not say which of its numbers is missing.
        input->flags &= ~(uint32_t)PV_INPUT_OPTIONAL;
        column->has_gaps = false;
    }
    if (input->type == PV_INPUT_BOOL) {
        place->codes = pv_arena_copy(self->arena, (uint32_t[]){0, 1}, 2 * sizeof(uint32_t));
        return PV_OK;
    }
    plan_cuts(self, index, place);
    if (!feature->zero_is_missing) return PV_OK;
    if (pv_input_is_vector(input))
        return pv_fail(err, PV_ERROR_USAGE,
                       "takes 0 for missing, so its features cannot be a vector");
    size_t marks = pv_input_mark_count(input);
    pv_text *with_zero = PV_NEW(self->arena, pv_text, marks + 1);
    if (!with_zero) return pv_fail_memory(err);
    if (marks) memcpy(with_zero, pv_input_marks(input), marks * sizeof *with_zero);
    with_zero[marks] = pv_text_of("0");
    input->values = with_zero;
    input->flags = (input->flags | PV_INPUT_OPTIONAL) + (1U << PV_INPUT_MARKS_SHIFT);
    column->declared = false; // Newer rules would put their marks in place of these.
    return PV_OK;
}

static pv_status plan_features(planner *self, pv_encoding *encoding, pv_import_place *places,
                               pv_error *err) {
    for (size_t i = 0; i < self->model->feature_count; i++) {
        const pv_foreign_feature *feature = &self->model->features[i];
        const pv_input *declared = declared_as(self, feature->name);
        pv_shown name = pv_show_text(pv_text_of(feature->name));
        if (is_withheld(self, feature->name)) {
            if (!self->uses[i].read) continue;
            return pv_fail(err, PV_ERROR_USAGE,
                           "reads `%s`, which the rules keep from every model; train it again "
                           "without that column",
                           name.text);
        }
        const pv_import_place *before = i ? &places[i - 1] : NULL;
        if (before && before->column && before->item + 1 < before->column->input.width) {
            places[i] = (pv_import_place){before->column, .item = before->item + 1};
        } else {
            places[i].column = &encoding->columns[encoding->column_count++];
            *places[i].column = (pv_feature_column){
                pv_input_plain(declared ? declared->header : feature->name, PV_INPUT_NUMBER),
                .has_gaps = true};
        }
        bool is_category = feature->is_category || feature->values;
        bool is_vector = declared && pv_input_is_vector(declared);
        // Only --features can name a vector, and then all its features have the one name.
        size_t last = i - places[i].item + (declared ? declared->width : 1) - 1;
        bool whole =
            last < self->model->feature_count && self->model->features[last].name == feature->name;
        if (declared && (!whole || declared->type == PV_INPUT_LIST ||
                         (is_category ? is_vector : has_words(declared))))
            return pv_fail(err, PV_ERROR_USAGE,
                           "takes `%s` for a %s, which the rules say it is not", name.text,
                           is_category ? "category" : "number");
        PV_TRY(is_category ? plan_category(self, i, declared, &places[i], err)
                           : plan_number(self, i, declared, &places[i], err));
    }
    return PV_OK;
}

pv_status pv_import_columns(const pv_program *program, pv_foreign *model,
                            const pv_import_options *options, pv_arena *arena,
                            pv_encoding *encoding, pv_import_place **places, pv_error *err) {
    planner self = {program, model, arena, PV_NEW(arena, use, model->feature_count)};
    *encoding = (pv_encoding){.shape.labels = pv_truth_count(program),
                              .columns = PV_NEW(arena, pv_feature_column, model->feature_count)};
    *places = PV_NEW(arena, pv_import_place, model->feature_count);
    if (arena->failed) return pv_fail_memory(err);
    gather_uses(&self);
    pv_status status = name_features(&self, options, err);
    if (status == PV_OK) status = place_values(&self, err);
    if (status == PV_OK) status = plan_features(&self, encoding, *places, err);
    if (arena->failed) return pv_fail_memory(err); // Any other failure may only follow from that.
    PV_TRY(status);
    if (!pv_encoding_lay_out(encoding))
        return pv_fail(err, PV_ERROR_LIMIT, "has too many features");
    size_t dense = encoding->shape.dense;
    encoding->scaling = (pv_scaling){PV_NEW(arena, double, dense), PV_NEW(arena, double, dense),
                                     PV_NEW(arena, double, dense)};
    if (arena->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < dense; i++) encoding->scaling.factors[i] = 1;
    return PV_OK;
}
