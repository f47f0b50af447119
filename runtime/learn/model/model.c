// Making a model, and asking things of one.
#include <inttypes.h>
#include <stdio.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/learn/model/parts.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/loaded.h"

pv_status pv_model_attach(pv_model *model, pv_error *err) {
    pv_program *program = model->program;
    if (program->feature_count) {
        model->program = NULL;
        PV_TRY(pv_rules_new(program, &model->deriving, err));
        model->program = program;
    }
    return pv_encoding_attach(&model->encoding, model->deriving, &model->arena, err);
}

// By way of their stored form, so that a new model holds just what a loaded one would.
static pv_status copy_parts(pv_model *model, const pv_program *program, const pv_encoding *encoding,
                            pv_buffer *bytes, pv_error *err) {
    PV_TRY(pv_program_copy(program, &model->program, err));
    pv_texts_write(pv_truth(program)->values, pv_truth_count(program), bytes);
    pv_encoding_write(encoding, bytes);
    if (bytes->failed) return pv_fail_memory(err);
    pv_cursor cursor = {bytes->data, bytes->size, false};
    size_t labels;
    model->labels = pv_texts_read(&cursor, &model->arena, &labels);
    model->record = json_object();
    if (!model->record) return pv_fail_memory(err);
    PV_TRY(pv_encoding_read(&cursor, labels, &model->arena, &model->encoding, err));
    return pv_model_attach(model, err);
}

pv_status pv_model_new(const pv_program *program, const pv_encoding *encoding,
                       const pv_learner *learner, pv_model **out, pv_error *err) {
    pv_model *model = pv_alloc(1, sizeof *model);
    *out = NULL;
    if (!model) return pv_fail_memory(err);
    model->learner = learner;
    pv_buffer bytes = {0};
    pv_status status = copy_parts(model, program, encoding, &bytes, err);
    pv_buffer_free(&bytes);
    if (status == PV_OK)
        *out = model;
    else
        pv_model_free(model);
    return status;
}

void pv_model_free(pv_model *model) {
    if (!model) return;
    if (!model->original) {
        json_decref(model->record);
        if (!model->deriving) pv_program_free(model->program);
        pv_rules_free(model->deriving);
        pv_program_free(model->newer);
    }
    pv_arena_free(&model->arena);
    free(model);
}

const pv_program *pv_model_program(const pv_model *model) {
    return model->newer ? model->newer : model->program;
}

const pv_program *pv_model_former_program(const pv_model *model) {
    return model->newer ? model->program : NULL;
}

const pv_model *pv_model_original(const pv_model *model) {
    return model->original ? model->original : model;
}

const uint32_t *pv_model_label_order(const pv_model *model) {
    return model->label_order;
}

pv_status pv_model_rules(const pv_model *model, pv_rules **out, pv_error *err) {
    *out = NULL;
    if (!pv_program_is_lowered(model->program)) {
        return pv_fail(err, PV_ERROR_USAGE,
                       "a model of format 1 holds only the source of its rules; pass the rules "
                       "that pv_rules_of_model or `proviso compile MODEL` makes of it");
    }
    pv_program *program;
    PV_TRY(pv_program_copy(pv_model_program(model), &program, err));
    return pv_rules_interpret(program, out, err);
}

const pv_encoding *pv_model_encoding(const pv_model *model) {
    return &model->encoding;
}

const json_t *pv_model_record(const pv_model *model) {
    return model->record;
}

bool pv_model_learnt_through_rules(const pv_model *model) {
    return model->through_rules;
}

bool pv_model_needs_scores(const pv_model *model) {
    return pv_model_original(model)->learner == &pv_learner_outside;
}

bool pv_model_has_correction(const pv_model *model) {
    return model->correction != NULL;
}

pv_status pv_model_check_labels(const pv_model *model, const pv_program *program, pv_error *err) {
    size_t own = model->encoding.shape.labels, other = pv_truth_count(program);
    const pv_text *values = pv_truth(program)->values;
    for (size_t label = 0; label < own && label < other; label++) {
        if (pv_text_equal(model->labels[label], values[label])) continue;
        return pv_fail(err, PV_ERROR_USAGE,
                       "the rules must have the model's labels, in the same order: label %zu is "
                       "`%s` in the model and `%s` in the rules",
                       label + 1, pv_show_text(model->labels[label]).text,
                       pv_show_text(values[label]).text);
    }
    if (own == other) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE,
                   "the rules must have the model's labels: the model has %s and the rules have "
                   "%zu; `%s` is in only one of them",
                   pv_show_counted(own, "label").text, other,
                   pv_show_text(own > other ? model->labels[other] : values[own]).text);
}

pv_shown pv_show_digest(uint64_t digest) {
    pv_shown shown;
    snprintf(shown.text, sizeof shown.text, "%016" PRIx64, digest);
    return shown;
}

bool pv_model_was_trained_on(const pv_model *model, uint64_t digest) {
    const char *stored = json_string_value(json_object_get(model->record, "data_fingerprint"));
    return stored && strcmp(stored, pv_show_digest(digest).text) == 0;
}

pv_status pv_model_bind(const pv_model *model, pv_fields *fields, const pv_binding **out,
                        pv_error *err) {
    return pv_encoding_bind(&model->encoding, fields, out, err);
}
