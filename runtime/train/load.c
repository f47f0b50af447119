// Chooses the columns to learn from, reads the data and learns its encoding.
#include "runtime/learn/encoding/deriver.h"
#include "runtime/objective/outcome.h"
#include "runtime/rules/order.h"
#include "runtime/train/training.h"

typedef enum role { ROLE_FREE, ROLE_LABEL, ROLE_WEIGHT, ROLE_HIDDEN, ROLE_TAKEN } role;

// What to read. `roles`, `wanted`, `named` and `marks` go by the source's columns.
typedef struct plan {
    pv_training *training;
    const pv_summary *earlier;
    pv_fields fields;
    size_t column_count;
    role *roles;
    bool *wanted, *named, *marks;
    pv_deriver *deriver;
    size_t *features; // fields
    size_t feature_count, truth_field, weight_field;
} plan;

static void mark_input(plan *self, const pv_input *input) {
    memset(self->marks, 0, self->column_count * sizeof *self->marks);
    pv_source_mark_columns(self->training->source, input, self->marks);
}

static pv_status mark_column(plan *self, const char *name, const char *by, pv_error *err) {
    const pv_program *program = self->training->program;
    const pv_source *source = self->training->source;
    for (size_t i = 0; i < program->input_count; i++) {
        if (strcmp(program->inputs[i].header, name) != 0) continue;
        mark_input(self, &program->inputs[i]);
        return PV_OK;
    }
    memset(self->marks, 0, self->column_count * sizeof *self->marks);
    ptrdiff_t column = pv_source_find(source, name);
    if (column >= 0) {
        pv_input named = pv_input_plain(name, PV_INPUT_TEXT);
        mark_input(self, &named);
        return PV_OK;
    }
    pv_suggestion near = {.word = pv_text_of(name)};
    for (size_t i = 0; i < self->column_count; i++)
        pv_suggestion_offer(&near, pv_text_of(pv_source_column_name(source, i)));
    return pv_fail(err, PV_ERROR_DATA, "%s has no column `%s`, which %s names%s%s%s",
                   pv_source_name(source), pv_show_text(near.word).text, by,
                   near.best.data ? "; did you mean `" : "",
                   near.best.data ? pv_show_text(near.best).text : "", near.best.data ? "`?" : "");
}

// Marks the columns of the input with this name, or else the column of that name.
static pv_status mark_named(plan *self, const char *name, const char *by, pv_error *err) {
    const pv_program *program = self->training->program;
    for (size_t i = 0; i < program->input_count; i++) {
        if (strcmp(program->inputs[i].name, name) != 0) continue;
        mark_input(self, &program->inputs[i]);
        return PV_OK;
    }
    return mark_column(self, name, by, err);
}

static void give_role(plan *self, role given) {
    for (size_t i = 0; i < self->column_count; i++)
        if (self->marks[i] && self->roles[i] == ROLE_FREE) self->roles[i] = given;
}

static pv_status set_columns_aside(plan *self, pv_error *err) {
    const pv_program *program = self->training->program;
    mark_input(self, &program->label);
    give_role(self, ROLE_LABEL);
    mark_input(self, pv_truth(program));
    give_role(self, ROLE_LABEL);
    if (self->training->options->weight) {
        PV_TRY(mark_named(self, self->training->options->weight, "--weight", err));
        give_role(self, ROLE_WEIGHT);
    }
    for (size_t i = 0; i < program->hidden_count; i++) {
        PV_TRY(mark_named(self, program->hidden[i], "`hide`", err));
        give_role(self, ROLE_HIDDEN);
    }
    for (size_t i = 0; i < program->input_count; i++) {
        if (!(program->inputs[i].flags & PV_INPUT_HIDDEN)) continue;
        mark_input(self, &program->inputs[i]);
        give_role(self, ROLE_HIDDEN);
    }
    return PV_OK;
}

// For the marked columns.
static pv_status check_free(const plan *self, const char *name, pv_error *err) {
    static const char *const reasons[] = {
        [ROLE_LABEL] = "it is the label",
        [ROLE_WEIGHT] = "it holds the rows' weights",
        [ROLE_HIDDEN] = "the rules hide it",
    };
    for (size_t i = 0; i < self->column_count; i++)
        if (self->marks[i] && self->roles[i] != ROLE_FREE)
            return pv_fail(err, PV_ERROR_USAGE, "`%s` cannot be a feature: %s",
                           pv_show_text(pv_text_of(name)).text, reasons[self->roles[i]]);
    return PV_OK;
}

static pv_status want(plan *self, const char *name, pv_error *err) {
    for (size_t i = 0; i < self->column_count; i++) {
        self->wanted[i] |= self->marks[i];
        self->named[i] |= self->marks[i];
    }
    return check_free(self, name, err);
}

static pv_status find_wanted(plan *self, pv_error *err) {
    const pv_train_options *options = self->training->options;
    const pv_program *program = self->training->program;
    memset(self->wanted, !options->feature_count, self->column_count * sizeof *self->wanted);
    for (size_t i = 0; i < options->feature_count; i++) {
        PV_TRY(mark_named(self, options->features[i], "--features", err));
        PV_TRY(want(self, options->features[i], err));
    }
    for (size_t i = 0; i < program->feature_count; i++) {
        const char *header = program->features[i].input.header;
        if (program->features[i].node != PV_NONE) continue;
        PV_TRY(mark_column(self, header, "`feature`", err));
        PV_TRY(want(self, header, err));
    }
    bool *read = PV_NEW(&self->fields.arena, bool, program->input_count);
    if (!read || !pv_features_mark_inputs(program, read)) return pv_fail_memory(err);
    for (size_t i = 0; i < program->input_count; i++) {
        if (!read[i]) continue;
        mark_input(self, &program->inputs[i]);
        PV_TRY(check_free(self, program->inputs[i].name, err));
    }
    return PV_OK;
}

static void add_feature(plan *self, size_t field) {
    size_t *added = PV_PUSH(&self->fields.arena, self->features, self->feature_count);
    if (added) *added = field;
}

// Of two inputs that read one column, the first is the feature.
static void offer_input(plan *self, size_t input) {
    bool wanted = false;
    mark_input(self, &self->training->program->inputs[input]);
    for (size_t i = 0; i < self->column_count; i++) {
        if (self->marks[i] && self->roles[i] != ROLE_FREE) return;
        wanted |= self->marks[i] && self->wanted[i];
    }
    if (!wanted) return;
    give_role(self, ROLE_TAKEN);
    add_feature(self, input);
}

static bool was_text(const pv_summary *earlier, size_t place) {
    return earlier && place < earlier->column_count &&
           pv_feature_kind_of(&earlier->columns[place].column.input) != PV_FEATURE_NUMBERS;
}

static void offer_column(plan *self, size_t column) {
    const pv_source *source = self->training->source;
    const char *header = pv_source_column_name(source, column);
    if (self->roles[column] != ROLE_FREE || !self->wanted[column]) return;
    size_t width = pv_source_column_width(source, column);
    pv_input input = pv_input_plain(header, width > 1 ? PV_INPUT_VECTOR : PV_INPUT_TEXT);
    input.width = (uint32_t)width;
    bool settled = width > 1 || was_text(self->earlier, self->feature_count);
    add_feature(self, pv_fields_add(&self->fields, &input, settled ? 0 : PV_FIELD_INFER));
}

static void add_weight_field(plan *self) {
    const pv_program *program = self->training->program;
    pv_input input = pv_input_plain(self->training->options->weight, PV_INPUT_NUMBER);
    for (size_t i = 0; i < program->input_count; i++)
        if (strcmp(program->inputs[i].name, input.name) == 0)
            input.header = program->inputs[i].header;
    input.flags &= ~(uint32_t)PV_INPUT_OPTIONAL;
    input.low = 0;
    input.high = 1e15;
    self->weight_field = pv_fields_add(&self->fields, &input, 0);
}

static void add_common_fields(plan *self) {
    const pv_program *program = self->training->program;
    pv_fields_add_inputs(&self->fields, program->inputs, program->input_count, 0);
    // A correction needs no labels unless a limit does.
    self->truth_field = pv_truth_add_field(
        &self->fields, program, self->training->options->scores ? PV_FIELD_IF_PRESENT : 0);
    if (self->training->options->weight) add_weight_field(self);
}

// A vector may span the column of an ordered input. Neither the learner nor the prover sees that.
static pv_status refuse_shared_orders(plan *self, pv_error *err) {
    const pv_program *program = self->training->program;
    if (!pv_order_find(program, PV_NONE)) return PV_OK;
    const pv_input **readers = PV_NEW(&self->fields.arena, const pv_input *, self->column_count);
    for (int ordered = 0; readers && ordered < 2; ordered++) {
        for (uint32_t index = 0; index < program->input_count; index++) {
            const pv_input *input = &program->inputs[index];
            if ((pv_order_find(program, index) != NULL) != ordered) continue;
            mark_input(self, input);
            for (size_t i = 0; i < self->column_count; i++) {
                if (self->marks[i] && ordered && readers[i])
                    return pv_fail(
                        err, PV_ERROR_USAGE,
                        "`%s` cannot order the label, since the input `%s` reads the same column",
                        input->name, readers[i]->name);
                if (self->marks[i]) readers[i] = input;
            }
        }
    }
    return PV_OK;
}

static pv_status make_plan(plan *self, pv_error *err) {
    const pv_program *program = self->training->program;
    pv_arena *arena = &self->fields.arena;
    add_common_fields(self);
    PV_TRY(pv_source_expect(self->training->source, &self->fields, err));
    self->column_count = pv_source_column_count(self->training->source);
    self->roles = PV_NEW(arena, role, self->column_count);
    self->wanted = PV_NEW(arena, bool, self->column_count);
    self->named = PV_NEW(arena, bool, self->column_count);
    self->marks = PV_NEW(arena, bool, self->column_count);
    if (arena->failed) return pv_fail_memory(err);
    PV_TRY(refuse_shared_orders(self, err));
    PV_TRY(set_columns_aside(self, err));
    PV_TRY(find_wanted(self, err));
    for (int images = 1; images >= 0; images--) {
        for (size_t i = 0; i < program->input_count; i++)
            if ((program->inputs[i].type == PV_INPUT_IMAGE) == images) offer_input(self, i);
    }
    for (size_t i = 0; i < self->column_count; i++) offer_column(self, i);
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status read_rows(plan *self, pv_error *err) {
    pv_training *training = self->training;
    PV_TRY(pv_source_load(training->source, &self->fields, training->job, &training->loaded, err));
    pv_table *table = &training->table;
    *table = *training->loaded;
    if (table->rows > INT32_MAX) {
        return pv_fail(err, PV_ERROR_LIMIT, "%s has more than %s rows, the most that train takes",
                       pv_source_name(training->source), pv_show_count(INT32_MAX).text);
    }
    table->columns = PV_NEW(&training->arena, pv_column, table->column_count);
    training->truth =
        pv_truth_read(training->program, &training->loaded->columns[self->truth_field], table->bad,
                      table->rows, &training->arena);
    if (training->arena.failed) return pv_fail_memory(err);
    memcpy(table->columns, training->loaded->columns, table->column_count * sizeof(pv_column));
    if (training->options->weight)
        training->weights = pv_column_numbers(&table->columns[self->weight_field]);
    return pv_training_mask(training, err);
}

static bool is_named(plan *self, size_t field) {
    if (self->training->options->feature_count) return true;
    if (!self->training->program->feature_count) return false;
    mark_input(self, &self->fields.items[field].input);
    for (size_t i = 0; i < self->column_count; i++)
        if (self->marks[i] && self->named[i]) return true;
    return false;
}

static pv_status summarise_derived(plan *self, const pv_table *table, pv_summary *out,
                                   pv_error *err) {
    pv_training *training = self->training;
    if (!training->program->feature_count) return PV_OK;
    PV_TRY(pv_deriver_new(training->rules, &self->deriver, err));
    PV_TRY(pv_deriver_run(self->deriver, table, NULL, err));
    for (uint32_t i = 0; i < training->program->feature_count; i++) {
        const pv_feature *feature = &training->program->features[i];
        if (feature->node == PV_NONE) continue;
        training->binding.fields[out->column_count] = SIZE_MAX;
        pv_column_summary *own = &out->columns[out->column_count++];
        *own = (pv_column_summary){
            {feature->input, .declared = true, .derived = i + 1, .runs = feature->runs},
            .vouched = true};
        pv_column cells = pv_deriver_cells(self->deriver, i);
        if (!pv_summarise_column(own, &cells, table, &training->arena)) return pv_fail_memory(err);
    }
    return PV_OK;
}

// Leaves the field of each column in the training's binding.
static pv_status summarise(plan *self, pv_summary *out, pv_error *err) {
    pv_training *training = self->training;
    PV_TRY(make_plan(self, err));
    PV_TRY(read_rows(self, err));
    pv_table counted = training->table; // A row of weight 0 changes nothing.
    if (training->weights) counted.bad = pv_arena_copy(&training->arena, counted.bad, counted.rows);
    for (size_t row = 0; training->weights && counted.bad && row < counted.rows; row++) {
        counted.bad_count += !counted.bad[row] && training->weights[row] == 0;
        counted.bad[row] |= training->weights[row] == 0;
    }
    size_t most = self->feature_count + training->program->feature_count;
    *out = (pv_summary){counted.rows - counted.bad_count,
                        PV_NEW(&training->arena, pv_column_summary, most), self->feature_count};
    training->binding.fields = PV_NEW(&training->arena, size_t, most);
    if (training->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < self->feature_count; i++) {
        size_t field = self->features[i];
        pv_feature_column *column = &out->columns[i].column;
        column->input = self->fields.items[field].input;
        column->declared = field < training->program->input_count;
        if (self->fields.items[field].flags & PV_FIELD_INFER) {
            column->input.type = training->table.inferred[field].type;
            if (column->input.type == PV_INPUT_TEXT &&
                pv_refuse_stray_cell(column->input.header, &counted.columns[field], counted.bad,
                                     err) != PV_OK) {
                pv_error_prefix(err, "%s: ", pv_source_name(training->source));
                return err->status;
            }
        }
        out->columns[i].vouched = is_named(self, field) ||
                                  pv_order_find(training->program, (uint32_t)field) ||
                                  (column->declared && pv_rules_measure(training->program, field));
        if (!pv_summarise_column(&out->columns[i], &counted.columns[field], &counted,
                                 &training->arena))
            return pv_fail_memory(err);
        training->binding.fields[i] = field;
    }
    return summarise_derived(self, &counted, out, err);
}

pv_status pv_training_summarise(pv_training *training, const pv_summary *earlier, pv_summary *out,
                                pv_error *err) {
    plan self = {.training = training, .earlier = earlier};
    pv_status status = summarise(&self, out, err);
    pv_deriver_free(self.deriver);
    pv_fields_free(&self.fields);
    return status;
}

static pv_status start_encoder(pv_training *training, pv_error *err) {
    PV_TRY(pv_encoder_new(&training->encoding, &training->binding, &training->encoder, err));
    return pv_encoder_bind(training->encoder, &training->table, err);
}

static bool has_weight(const pv_training *training) {
    for (size_t row = 0; training->weights && row < training->table.rows; row++)
        if (training->truth[row] >= 0 && training->weights[row] > 0) return true;
    return !training->weights;
}

pv_status pv_training_load(pv_training *training, pv_error *err) {
    pv_summary summary;
    PV_TRY(pv_training_summarise(training, NULL, &summary, err));
    if (!training->counts.labelled && !training->options->scores) {
        return pv_fail(err, PV_ERROR_DATA, "%s has no row with a label in `%s` to learn from",
                       pv_source_name(training->source),
                       pv_show_text(pv_text_of(pv_truth(training->program)->header)).text);
    }
    if (!has_weight(training)) {
        return pv_fail(err, PV_ERROR_DATA, "%s: every labelled row has weight 0 in `%s`",
                       pv_source_name(training->source),
                       pv_show_text(pv_text_of(training->options->weight)).text);
    }
    PV_TRY(pv_encoding_settle(&summary, pv_truth_count(training->program),
                              !training->options->no_scale, training->job, training->binding.fields,
                              &training->arena, &training->encoding, err));
    PV_TRY(pv_encoding_attach(&training->encoding, training->rules, &training->arena, err));
    return start_encoder(training, err);
}

static pv_status load_as(plan *self, pv_error *err) {
    pv_training *training = self->training;
    const pv_binding *binding;
    add_common_fields(self);
    PV_TRY(pv_encoding_bind(&training->encoding, &self->fields, &binding, err));
    training->binding.fields = pv_arena_copy(&training->arena, binding->fields,
                                             training->encoding.column_count * sizeof(size_t));
    training->binding.sources =
        pv_arena_copy(&training->arena, binding->sources,
                      pv_encoding_source_count(&training->encoding) * sizeof(size_t));
    PV_TRY(read_rows(self, err));
    return start_encoder(training, err);
}

pv_status pv_training_load_as(pv_training *training, const pv_encoding *encoding, pv_error *err) {
    plan self = {.training = training};
    training->encoding = *encoding;
    pv_status status = load_as(&self, err);
    pv_fields_free(&self.fields);
    return status;
}

void pv_training_free(pv_training *training) {
    if (training->validation) pv_training_free(training->validation);
    pv_encoder_free(training->encoder);
    pv_table_free(training->loaded);
    pv_arena_free(&training->arena);
}
