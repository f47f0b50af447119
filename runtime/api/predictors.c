// The public calls that make and describe models and predictors, and the pairs of a model and rules
// that are refused.
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/decide/former.h"
#include "runtime/rules/order.h"

// The rules that the model was trained under, lowered.
static const pv_program *trained_program(const pv_predictor *predictor) {
    return predictor->trained ? predictor->trained : pv_rules_program(predictor->rules);
}

// Whether the header is the column's, or that of one of a vector's numbers.
static bool names_column(const char *header, const pv_input *column, pv_buffer *keys) {
    pv_text key = pv_text_header_key(pv_text_of(header), &keys[0]);
    pv_text stem = pv_text_header_key(pv_text_of(column->header), &keys[1]);
    if (key.size < stem.size || memcmp(key.data, stem.data, stem.size) != 0) return false;
    size_t at = stem.size;
    if (pv_input_is_vector(column) && at + 1 < key.size && key.data[at] == '_') at++;
    while (pv_input_is_vector(column) && at < key.size && pv_is_digit(key.data[at])) at++;
    return at == key.size;
}

// The first of the model's columns that the program hides, or NULL. `keys` is scratch.
static const pv_input *find_hidden(const pv_encoding *encoding, const pv_program *program,
                                   pv_buffer *keys) {
    size_t count = encoding->column_count;
    for (size_t i = 0; i < count + pv_encoding_source_count(encoding); i++) {
        const pv_input *column =
            i < count ? &encoding->columns[i].input : &encoding->sources[i - count];
        if (i < count ? encoding->columns[i].derived != 0 : !column->header) continue;
        for (size_t j = 0; j < program->hidden_count; j++)
            if (names_column(program->hidden[j], column, keys)) return column;
        for (size_t j = 0; j < program->input_count; j++) {
            const pv_input *input = &program->inputs[j];
            if (input->flags & PV_INPUT_HIDDEN && (names_column(input->header, column, keys) ||
                                                   names_column(column->header, input, keys)))
                return column;
        }
    }
    return NULL;
}

static pv_status refuse_hidden_features(const pv_model *model, const pv_program *program,
                                        pv_error *err) {
    pv_buffer keys[2] = {{0}};
    const pv_input *hidden = find_hidden(pv_model_encoding(model), program, keys);
    bool failed = keys[0].failed || keys[1].failed;
    pv_buffer_free(&keys[0]);
    pv_buffer_free(&keys[1]);
    if (failed) return pv_fail_memory(err);
    if (!hidden) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE,
                   "the new rules hide `%s`, but the model learnt from that column; train it again "
                   "under them",
                   pv_show_text(pv_text_of(hidden->header)).text);
}

static bool same_but_for_spaces(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " \t\r\n");
        b += strspn(b, " \t\r\n");
        if (*a != *b || !*a) return *a == *b;
    }
}

static const pv_feature *find_written_alike(const pv_program *program, const pv_feature *feature) {
    for (size_t i = 0; i < program->feature_count; i++)
        if (same_but_for_spaces(feature->input.name, program->features[i].input.name))
            return &program->features[i];
    return NULL;
}

// A model works its features out as it did in training, so the newer rules may not say otherwise.
static pv_status refuse_new_features(const pv_model *model, const pv_program *program,
                                     const pv_program *trained, pv_error *err) {
    for (size_t i = 0; i < program->feature_count; i++) {
        const pv_feature *feature = &program->features[i];
        if (feature->node == PV_NONE &&
            pv_encoding_reads(pv_model_encoding(model), feature->input.header))
            continue;
        const pv_feature *former = find_written_alike(trained, feature);
        pv_shown name = pv_show_text(pv_text_of(feature->input.name));
        if (!former)
            return pv_fail(err, PV_ERROR_USAGE,
                           "the new rules have the `feature` `%s`, which the model never learnt "
                           "from; train it again under them",
                           name.text);
        bool same;
        PV_TRY(pv_former_compare_nodes(trained, former->node, program, feature->node, &same, err));
        if (!same)
            return pv_fail(err, PV_ERROR_USAGE,
                           "the new rules change what the `feature` `%s` reads, as by a param or a "
                           "table, and the model learnt it as it was; train it again under them",
                           name.text);
    }
    return PV_OK;
}

// Costs weigh the chance of every truth, and a model that was trained through row rules never
// learnt those that they forbade.
static pv_status refuse_new_costs(const pv_model *model, const pv_program *trained,
                                  const pv_program *program, pv_error *err) {
    if (!pv_program_has_costs(program) || !pv_model_learnt_through_rules(model) ||
        !pv_program_has(trained, PV_STATEMENT_ROW))
        return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE,
                   "the new rules have a `cost`, but the model was trained through its rules and "
                   "does not know how likely a forbidden label is; train it again under them");
}

// Fits the model to rules that are not those that it was trained under.
static pv_status stand_in(pv_predictor *self, pv_error *err) {
    const pv_program *program = pv_rules_program(self->rules);
    PV_TRY(refuse_new_costs(self->model, self->trained, program, err));
    PV_TRY(pv_model_view(self->model, program, &self->view, err));
    self->model = self->view;
    PV_TRY(refuse_hidden_features(self->model, program, err));
    PV_TRY(refuse_new_features(self->model, program, self->trained, err));
    PV_TRY(pv_former_find_untrained(self->trained, program, &self->untrained, err));
    return pv_former_rules_new(self->trained, &self->former_rules, err);
}

// Takes what `parts` owns, also on failure.
static pv_status make_predictor(pv_predictor parts, pv_predictor **out, pv_error *err) {
    pv_predictor *self = pv_alloc(1, sizeof *self);
    if (!self) {
        pv_rules_free(parts.own_rules);
        return pv_fail_memory(err);
    }
    *self = parts;
    pv_status status = PV_OK;
    if (self->trained)
        status = stand_in(self, err);
    else if (self->model)
        status = pv_model_check_labels(self->model, pv_rules_program(self->rules), err);
    if (status == PV_OK)
        *out = self;
    else
        pv_predictor_free(self);
    return status;
}

pv_status pv_predictor_new(const pv_model *model, const pv_rules *rules, pv_predictor **out,
                           pv_error *err) {
    *out = NULL;
    if (!model && !rules) return pv_fail(err, PV_ERROR_USAGE, "a predictor needs a model or rules");
    if (!model) return make_predictor((pv_predictor){.rules = rules}, out, err);
    pv_predictor parts = {model, rules, .trained = pv_model_former_program(model)};
    if (!rules) {
        PV_TRY(pv_model_rules(model, &parts.own_rules, err));
        parts.rules = parts.own_rules;
        return make_predictor(parts, out, err);
    }
    pv_fingerprint wanted = pv_program_fingerprint(pv_model_program(model));
    pv_fingerprint given = pv_program_fingerprint(pv_rules_program(rules));
    if (strcmp(wanted.text, given.text) == 0) return make_predictor(parts, out, err);
    return pv_fail(err, PV_ERROR_USAGE,
                   "the model holds rules with fingerprint %.12s, but these have %.12s; `proviso "
                   "compile MODEL` writes its own",
                   wanted.text, given.text);
}

pv_status pv_predictor_with_rules(const pv_predictor *predictor, const pv_rules *newer,
                                  pv_predictor **out, pv_error *err) {
    if (!predictor->model) return pv_predictor_new(NULL, newer, out, err);
    const pv_program *trained = trained_program(predictor);
    bool same = strcmp(pv_program_fingerprint(trained).text,
                       pv_program_fingerprint(pv_rules_program(newer)).text) == 0;
    pv_predictor parts = {pv_model_original(predictor->model), newer,
                          .trained = same ? NULL : trained};
    *out = NULL;
    if (!same) PV_TRY(pv_order_inherit(trained, newer, err));
    return make_predictor(parts, out, err);
}

const pv_rules *pv_predictor_rules(const pv_predictor *predictor) {
    return predictor->rules;
}

json_t *pv_record_under(const pv_model *model, const pv_program *program,
                        const pv_program *trained) {
    pv_untrained found = {0};
    pv_error err;
    if (trained && pv_former_find_untrained(trained, program, &found, &err) != PV_OK) return NULL;
    json_t *record = json_deep_copy(pv_model_record(model)), *entry;
    size_t index;
    json_array_foreach (json_object_get(record, "expectations"), index, entry)
        if (found.moves_outputs && json_is_true(json_object_get(entry, "met")))
            json_object_set_new(entry, "met", json_null()); // It allocates nothing.
    return record;
}

pv_status pv_model_from_bytes(const void *bytes, size_t size, pv_model **out, pv_error *err) {
    return pv_model_decode("the model", (pv_text){bytes, size}, out, err);
}

pv_status pv_model_info(const pv_model *model, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, NULL, err);
    if (status == PV_OK) status = pv_model_encode(model, &call.result->bytes, err);
    call.report =
        pv_json_set(pv_record_under(model, pv_model_program(model), pv_model_former_program(model)),
                    "importances", pv_model_importances(model));
    return pv_call_end(&call, status, out, err);
}

static pv_status describe(pv_call *call, const pv_predictor *predictor, pv_error *err) {
    if (!predictor->model) return pv_fail(err, PV_ERROR_USAGE, "this predictor has no model");
    const pv_model *model = pv_model_original(predictor->model);
    const pv_program *program = pv_rules_program(predictor->rules);
    PV_TRY(pv_rules_vouch(predictor->rules, &call->job, err));
    call->report = pv_json_set(pv_record_under(model, program, predictor->trained), "importances",
                               pv_model_importances(model));
    return pv_model_encode_under(model, program, predictor->trained, &call->result->bytes, err);
}

pv_status pv_predictor_info(const pv_predictor *predictor, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, NULL, err);
    if (status == PV_OK) status = describe(&call, predictor, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_predictor_write(const pv_predictor *predictor, const char *path, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, NULL, err);
    // It may replace its own file.
    if (!pv_model_is_at(path)) pv_call_reads_program(&call, pv_rules_program(predictor->rules));
    if (status == PV_OK) status = pv_call_open_output(&call, path, ".pvm", err);
    if (status == PV_OK) status = describe(&call, predictor, err);
    return pv_call_end(&call, status, NULL, err);
}

void pv_predictor_free(pv_predictor *predictor) {
    if (!predictor) return;
    pv_rules_free(predictor->former_rules);
    pv_model_free(predictor->view);
    pv_rules_free(predictor->own_newer_rules);
    pv_rules_free(predictor->own_rules);
    pv_model_free(predictor->own_model);
    free(predictor);
}
