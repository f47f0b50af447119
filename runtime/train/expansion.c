// Opens the files after `on`, and encodes every sample for a model.
#include "runtime/train/expansion.h"

#include "runtime/learn/encoding/encoder.h"
#include "runtime/objective/outcome.h"

typedef struct pv_side_file {
    pv_source *source;
    pv_fields fields;
    pv_table *table;
    const pv_binding *binding;
} side_file;

// `out` comes in with its name and path.
static pv_status read_file(pv_expanded *self, const pv_program *program, side_file *file,
                           const pv_job *job, pv_dataset *out, pv_error *err) {
    pv_fields_add_inputs(&file->fields, program->inputs, program->input_count, 0);
    size_t recorded = pv_truth_add_field(&file->fields, program, 0);
    PV_TRY(pv_encoding_bind(self->encoding, &file->fields, &file->binding, err));
    if (file->fields.arena.failed) return pv_fail_memory(err);
    PV_TRY(pv_source_load(file->source, &file->fields, job, &file->table, err));
    const pv_table *table = out->table = file->table;
    out->truth =
        pv_truth_read(program, &table->columns[recorded], table->bad, table->rows, &self->arena);
    return out->truth ? PV_OK : pv_fail_memory(err);
}

static pv_status open_file(pv_expanded *self, const pv_program *program, const char *path,
                           const pv_job *job, pv_dataset *sets, pv_error *err) {
    for (size_t i = 1; i < self->file_count; i++)
        if (strcmp(sets[i].path, path) == 0) return PV_OK;
    side_file *file = &self->files[self->file_count];
    pv_dataset *out = &sets[self->file_count++];
    *out =
        (pv_dataset){.name = pv_sources_path(&program->sources, path, &self->arena), .path = path};
    if (!out->name) return pv_fail_memory(err);
    // The data's options say how cells are written here too, but not where the table is.
    pv_read_options read = *self->read;
    read.columns = read.sheet = NULL;
    read.range = (pv_area){0};
    read.header_line = read.first_data_line = read.last_data_line = 0;
    pv_status status = pv_source_open(&out->name, 1, &read, &file->source, err);
    if (status == PV_OK) return read_file(self, program, file, job, out, err);
    if (status != PV_ERROR_IO || !self->judges) return status;
    pv_job_remark(job, PV_LEVEL_WARNING, "%s; the rules on it cannot be measured", err->message);
    pv_table *empty = PV_NEW(&self->arena, pv_table, 1);
    out->table = empty;
    file->binding = self->files->binding;
    return empty && pv_table_gather(sets->table, NULL, 0, &self->arena, empty)
               ? PV_OK
               : pv_fail_memory(err);
}

static pv_status encode(pv_expanded *self, const pv_sample *sample, pv_error *err) {
    pv_experiment *experiment = &self->experiment;
    const pv_program *program = experiment->study.program;
    const pv_binding *binding = self->files[sample->base->index].binding;
    pv_features *out = &experiment->features[sample->index];
    PV_TRY(pv_perturbation_check(self->encoding, binding, program, sample->perturbation, err));
    if (pv_sample_moves(sample)) {
        *out = experiment->features[sample->base->index];
        return PV_OK;
    }
    uint32_t *rows = PV_NEW(&self->arena, uint32_t, sample->rows);
    if (!rows) return pv_fail_memory(err);
    for (size_t row = 0; row < sample->rows; row++) rows[row] = (uint32_t)row;
    pv_encoder *encoder;
    PV_TRY(pv_encoder_new(self->encoding, binding, &encoder, err));
    pv_status status = pv_encoder_bind(encoder, &sample->table, err);
    if (status == PV_OK)
        status = pv_encoder_features(encoder, rows, sample->rows, pv_study_pool(&experiment->study),
                                     &self->arena, out, err);
    if (sample->block_count > 1)
        experiment->encoders[sample->index] = encoder;
    else
        pv_encoder_free(encoder);
    return status;
}

pv_status pv_expanded_prepare(pv_expanded *self, const pv_rules *rules, const pv_labelled *data,
                              const pv_job *job, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_experiment *experiment = &self->experiment;
    pv_dataset *sets = PV_NEW(&self->arena, pv_dataset, program->statement_count + 1);
    self->files = PV_NEW(&self->arena, side_file, program->statement_count + 1);
    if (self->arena.failed) return pv_fail_memory(err);
    sets[0] = data->set;
    self->files[self->file_count++].binding = data->binding;
    const char **unjudged =
        self->judges ? pv_limits_find_unjudged(program, sets, PV_BY_MODEL, &self->arena) : NULL;
    if (self->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind != PV_STATEMENT_EXPECT || !statement->limit->data) continue;
        pv_status status = open_file(self, program, statement->limit->data, job, sets, err);
        if (status != PV_OK && status != PV_ERROR_MEMORY)
            pv_error_prefix(err, "rule `%s`: ", program->rules[statement->rule].name);
        PV_TRY(status);
    }
    pv_study *study = &experiment->study;
    PV_TRY(pv_study_prepare(study, rules, sets, self->file_count, self->split, unjudged, job, err));
    experiment->encoding = self->encoding;
    experiment->learner = self->learner;
    experiment->features = PV_NEW(&self->arena, pv_features, study->sample_count);
    experiment->encoders = PV_NEW(&self->arena, pv_encoder *, study->sample_count);
    if (self->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < study->sample_count; i++) PV_TRY(encode(self, study->samples[i], err));
    return PV_OK;
}

void pv_expanded_free(pv_expanded *self) {
    for (size_t i = 0; self->experiment.encoders && i < self->experiment.study.sample_count; i++)
        pv_encoder_free(self->experiment.encoders[i]);
    pv_study_free(&self->experiment.study);
    for (size_t i = 0; i < self->file_count; i++) {
        pv_table_free(self->files[i].table);
        pv_fields_free(&self->files[i].fields);
        pv_source_free(self->files[i].source);
    }
    pv_arena_free(&self->arena);
}
