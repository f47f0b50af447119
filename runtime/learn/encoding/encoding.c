// An encoding's layout, its description, and the fields that it reads.
#include "runtime/learn/encoding/encoding.h"

#include <math.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/rules/describe.h"

enum { MOST_FEATURES = 1 << 28 };

pv_feature_kind pv_feature_kind_of(const pv_input *input) {
    switch (input->type) {
    case PV_INPUT_BOOL:
    case PV_INPUT_CATEGORY: return PV_FEATURE_ONE_HOT;
    case PV_INPUT_TEXT:
    case PV_INPUT_LIST: return PV_FEATURE_TOKENS;
    case PV_INPUT_NUMBER:
    case PV_INPUT_INTEGER:
    case PV_INPUT_DATE:
    case PV_INPUT_DATETIME:
    case PV_INPUT_VECTOR:
    case PV_INPUT_IMAGE: break;
    }
    return PV_FEATURE_NUMBERS;
}

static size_t count_features(const pv_feature_column *column) {
    if (column->kind == PV_FEATURE_NUMBERS) return column->input.width;
    if (column->kind == PV_FEATURE_TOKENS) return column->vocabulary.count;
    return column->input.type == PV_INPUT_BOOL ? 2 : column->input.value_count;
}

bool pv_encoding_lay_out(pv_encoding *encoding) {
    pv_feature_shape *shape = &encoding->shape;
    *shape = (pv_feature_shape){.labels = shape->labels};
    for (size_t i = 0; i < encoding->column_count; i++) {
        pv_feature_column *column = &encoding->columns[i];
        column->kind = pv_feature_kind_of(&column->input);
        size_t *total = column->kind == PV_FEATURE_NUMBERS ? &shape->dense : &shape->sparse;
        column->first = (uint32_t)*total;
        column->count = (uint32_t)count_features(column);
        *total += count_features(column);
        column->gap = (uint32_t)shape->sparse;
        shape->sparse += column->has_gaps;
        if (shape->dense + shape->sparse > MOST_FEATURES) return false;
    }
    if (encoding->column_count && encoding->columns->input.type == PV_INPUT_IMAGE)
        memcpy(shape->image, encoding->columns->input.shape, sizeof shape->image);
    return true;
}

pv_status pv_encoding_attach(pv_encoding *encoding, const pv_rules *rules, pv_arena *arena,
                             pv_error *err) {
    const pv_program *program = rules ? pv_rules_program(rules) : NULL;
    for (size_t i = 0; i < encoding->column_count; i++) {
        pv_feature_column *column = &encoding->columns[i];
        if (!column->derived) continue;
        bool exists = program && column->derived <= program->feature_count;
        const pv_feature *feature = exists ? &program->features[column->derived - 1] : NULL;
        if (!feature || feature->node == PV_NONE || feature->input.type != column->input.type ||
            feature->input.value_count != column->input.value_count)
            return pv_fail(err, PV_ERROR_FORMAT, "its features are not those of its rules");
        column->runs = feature->runs;
        encoding->rules = rules;
    }
    if (!encoding->rules) return PV_OK;
    bool *read = PV_NEW(arena, bool, program->input_count);
    encoding->sources = PV_NEW(arena, pv_input, program->input_count);
    if (arena->failed || !pv_features_mark_inputs(program, read)) return pv_fail_memory(err);
    for (size_t i = 0; i < program->input_count; i++)
        if (read[i]) encoding->sources[i] = program->inputs[i];
    return PV_OK;
}

float pv_encoding_number(const pv_encoding *encoding, const pv_feature_column *column, size_t item,
                         double number) {
    size_t at = column->first + item;
    float feature = pv_scale(&encoding->scaling, at, number);
    if (column->clips) {
        feature = fmaxf(feature, pv_scale(&encoding->scaling, at, column->clips[2 * item]));
        feature = fminf(feature, pv_scale(&encoding->scaling, at, column->clips[2 * item + 1]));
    }
    const pv_cuts *cuts = column->cuts ? &column->cuts[item] : NULL;
    bool mends = cuts && cuts->count && pv_cuts_may_mend(cuts, feature);
    return mends ? pv_cuts_mend(cuts, number, feature) : feature;
}

static double square_bound(const pv_encoding *encoding, const pv_feature_column *column) {
    if (column->kind == PV_FEATURE_ONE_HOT) return 1;
    if (column->kind == PV_FEATURE_TOKENS) return INFINITY;
    double sum = column->has_gaps;
    for (size_t j = column->first; j < column->first + column->count; j++) {
        double centre = encoding->scaling.centres[j];
        double reach = fmax(fabs(column->input.low - centre), fabs(column->input.high - centre));
        reach = fmax(reach * encoding->scaling.factors[j], fabs(encoding->scaling.fills[j]));
        sum += reach * reach;
    }
    return sum;
}

double pv_encoding_norm_bound(const pv_encoding *encoding) {
    double sum = 1;
    for (size_t i = 0; i < encoding->column_count; i++)
        sum += square_bound(encoding, &encoding->columns[i]);
    return sqrt(sum) * (1 + 0x1p-23); // Features are rounded to single precision.
}

json_t *pv_encoding_json(const pv_encoding *encoding) {
    static const char *const kinds[] = {"numbers", "one-hot", "hashed"};
    json_t *list = json_array();
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        pv_input_type type = column->input.type;
        json_t *entry = pv_json_set(json_object(), "name", pv_json_string(column->input.header));
        entry = pv_json_set(
            entry, "type",
            json_string(type == PV_INPUT_CATEGORY ? "category" : pv_input_type_name(type)));
        entry = pv_json_set(entry, "encoding", json_string(kinds[column->kind]));
        entry = pv_json_set(entry, "features", pv_json_count(column->count + column->has_gaps));
        entry = pv_json_set(entry, "gaps", json_boolean(column->has_gaps));
        entry = pv_json_set(entry, "declared", json_boolean(column->declared));
        list = pv_json_append(list, entry);
    }
    return list;
}

bool pv_encoding_reads(const pv_encoding *encoding, const char *header) {
    for (size_t i = 0; i < encoding->column_count; i++)
        if (strcmp(header, encoding->columns[i].input.header) == 0) return true;
    return false;
}

static bool reads_the_same(const pv_field *field, const pv_input *input, uint32_t flags) {
    const pv_input *other = &field->input;
    const uint32_t meaningful =
        PV_INPUT_OPTIONAL | PV_INPUT_EXACT | PV_INPUT_LISTED | UINT32_MAX << PV_INPUT_MARKS_SHIFT;
    if ((field->flags ^ flags) & ~(uint32_t)PV_FIELD_AS_TRAINED || other->type != input->type ||
        other->width != input->width || ((other->flags ^ input->flags) & meaningful) ||
        other->low != input->low || other->high != input->high ||
        other->value_count != input->value_count ||
        pv_input_alias_count(other) != pv_input_alias_count(input) ||
        strcmp(other->header, input->header) != 0)
        return false;
    for (size_t i = 0; i < pv_input_text_count(input); i++)
        if (!pv_text_equal(other->values[i], input->values[i])) return false;
    return true;
}

static size_t *bind_sources(const pv_encoding *encoding, pv_fields *fields) {
    const uint32_t flags = PV_FIELD_DECLARED | PV_FIELD_AS_TRAINED;
    size_t *places = PV_NEW(&fields->arena, size_t, pv_encoding_source_count(encoding));
    for (size_t i = 0; i < pv_encoding_source_count(encoding) && !fields->arena.failed; i++) {
        const pv_input *input = &encoding->sources[i];
        size_t at = input->header ? 0 : SIZE_MAX;
        while (at < fields->count && !reads_the_same(&fields->items[at], input, flags)) at++;
        places[i] = at == fields->count ? pv_fields_add(fields, input, flags) : at;
    }
    return places;
}

pv_status pv_encoding_bind(const pv_encoding *encoding, pv_fields *fields, const pv_binding **out,
                           pv_error *err) {
    pv_binding *binding = PV_NEW(&fields->arena, pv_binding, 1);
    size_t *places = PV_NEW(&fields->arena, size_t, encoding->column_count);
    size_t earlier = fields->count;
    for (size_t i = 0; i < encoding->column_count && !fields->arena.failed; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        places[i] = SIZE_MAX;
        if (column->derived) continue;
        bool open = column->kind == PV_FEATURE_ONE_HOT;
        uint32_t flags = column->declared ? PV_FIELD_DECLARED | PV_FIELD_AS_TRAINED
                         : open           ? PV_FIELD_OPEN | PV_FIELD_LEARNT
                                          : 0;
        if (open && column->closed) flags |= PV_FIELD_CLOSED;
        size_t at = 0;
        while (at < earlier && !reads_the_same(&fields->items[at], &column->input, flags)) at++;
        places[i] = at < earlier ? at : pv_fields_add(fields, &column->input, flags);
        if (open && !fields->arena.failed) fields->items[places[i]].most_new = column->most_new;
    }
    size_t *sources = bind_sources(encoding, fields);
    if (fields->arena.failed) return pv_fail_memory(err);
    *binding = (pv_binding){places, sources};
    *out = binding;
    return PV_OK;
}
