// Writes a program as one C file: the machine, the rules as code, the plan, and the descriptor.
#include "compiler/backend/emitter.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/machine/machine.h"
#include "runtime/rules/object.h"

#define HEADING(title) "\n// ==== " title " ====\n\n"

static bool has_foreign_value(const pv_input *input) {
    for (size_t i = 0; i < input->value_count + 2 * pv_input_alias_count(input); i++)
        if (!pv_unicode_is_ascii(input->values[i])) return true;
    return false;
}

static pv_needs find_needs(const pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    pv_needs needs = {.steps = self->tabled_count,
                      .rows = plan->tests.count || plan->measures.count || plan->residuals.count};
    for (size_t i = 0; i < plan->input_count; i++) {
        const pv_input *input = &plan->inputs[i];
        if (input->flags & PV_INPUT_TRAINING_ONLY) continue;
        needs.codes |= pv_input_is_coded(input);
        needs.marks |= pv_input_mark_count(input) != 0;
        needs.vectors |= pv_input_is_vector(input);
        needs.rows |= pv_input_is_text(input);
        needs.utf8proc |= pv_input_is_text(input) || has_foreign_value(input);
    }
    for (size_t i = 0; needs.rows && i < plan->nodes.count; i++) {
        const pv_node *node = &plan->nodes.at[i];
        needs.utf8proc |= node->op == PV_OP_CLEAN || node->op == PV_OP_FOLD ||
                          node->op == PV_OP_HAS_WORD || node->type == PV_TYPE_LIST;
    }
    needs.patterns = needs.rows && plan->patterns.count;
    needs.utf8proc |= needs.patterns;
    needs.kernel_alone =
        !needs.steps && !needs.rows && self->checks_all && plan->mask_words <= PV_KERNEL_WORDS;
    return needs;
}

// Adds to `unpacking` the call that fills the array, if it needs one.
static void emit_values(pv_emitter *self, const char *name, const pv_input *input,
                        pv_buffer *unpacking) {
    size_t count = pv_input_text_count(input);
    if (name && count && pv_emit_texts(self, name, input->values, count))
        pv_buffer_printf(unpacking, "    pv_unpack(%s, %zu, %s_packed);\n", name, count, name);
}

static void emit_input(pv_emitter *self, size_t which) {
    static const char *const types[] = {"NUMBER", "INTEGER", "BOOL",   "DATE",  "CATEGORY",
                                        "TEXT",   "LIST",    "VECTOR", "IMAGE", "DATETIME"};
    const pv_input *input = &self->program->inputs[which];
    pv_emitf(self, "    {%s, %s, PV_INPUT_%s, %u, %s, %s, %u, {%u, %u, %u}, ",
             pv_c_string(&self->arena, pv_text_of(input->name)),
             pv_c_string(&self->arena, pv_text_of(input->header)), types[input->type], input->flags,
             pv_c_number(input->low).text, pv_c_number(input->high).text, input->width,
             input->shape[0], input->shape[1], input->shape[2]);
    if (pv_input_text_count(input))
        pv_emitf(self, "values%zu, %zu},\n", which, input->value_count);
    else
        pv_emitf(self, "NULL, 0},\n");
}

static unsigned kind_for_hosts(const pv_statement *statement) {
    if (statement->kind == PV_STATEMENT_ROW) return PV_RULE_ROW;
    if (statement->kind == PV_STATEMENT_EXPECT) return PV_RULE_STATISTICAL;
    if (statement->kind == PV_STATEMENT_AVOID) return PV_RULE_AVOID | PV_RULE_BATCH;
    if (statement->kind == PV_STATEMENT_COST) return PV_RULE_COST | PV_RULE_BATCH;
    return pv_statement_is_order(statement) ? PV_RULE_ORDER | PV_RULE_BATCH : PV_RULE_BATCH;
}

static void emit_declarations(pv_emitter *self) {
    const pv_program *program = self->program;
    pv_buffer unpacking = {0};
    emit_values(self, "declared_labels", &program->label, &unpacking);
    for (size_t i = 0; i < program->input_count; i++)
        emit_values(self, pv_arena_printf(&self->arena, "values%zu", i), &program->inputs[i],
                    &unpacking);
    pv_emitf(self, "static void unpack_texts(void) {\n%s}\n", pv_buffer_string(&unpacking));
    self->out->failed |= unpacking.failed;
    pv_buffer_free(&unpacking);
    pv_emitf(self, "static const pv_input declared_inputs[] = {\n");
    for (size_t i = 0; i < program->input_count; i++) emit_input(self, i);
    pv_emitf(self, "    {0},\n};\nstatic const pv_rule_summary declared_rules[] = {\n");
    for (size_t r = 0; r < program->rule_count; r++) {
        const pv_rule *rule = &program->rules[r];
        unsigned kinds = 0;
        for (size_t i = 0; i < rule->statement_count; i++)
            kinds |= kind_for_hosts(&program->statements[rule->first_statement + i]);
        pv_text reason = rule->reason.size ? rule->reason : pv_text_of("");
        pv_emitf(self, "    {%s, {%s, %zu}, %u, %u},\n",
                 pv_c_string(&self->arena, pv_text_of(rule->name)),
                 pv_c_string(&self->arena, reason), reason.size, kinds, rule->place.line);
    }
    pv_emitf(self, "    {0},\n};\n");
}

// The plan reads its tables out of the stored program, so each is there once. Returns its size.
static size_t emit_program(pv_emitter *self) {
    const pv_program *program = self->program;
    size_t fields = 0;
    for (size_t i = 0; i < program->lookup_count; i++) fields += program->lookups[i].field_count;
    size_t *starts = PV_NEW(&self->arena, size_t, fields);
    pv_buffer encoded = {0};
    pv_program_encode_tables(program, &encoded, starts);
    size_t size = encoded.size;
    pv_emit_bytes(self, "encoded_program", PV_PROGRAM_SECTION, (pv_text){encoded.data, size});
    pv_emitf(self, "static const char *const table_cells[] = {\n");
    for (size_t i = 0; starts && i < fields; i++)
        pv_emitf(self, "    &encoded_program[%zu],\n", starts[i]);
    pv_emitf(self, "    NULL,\n};\n");
    self->out->failed |= encoded.failed;
    pv_buffer_free(&encoded);
    return size;
}

static void emit_descriptor(pv_emitter *self, size_t program_size) {
    const pv_program *program = self->program;
    pv_text source =
        program->sources.file_count ? program->sources.files[0].content : pv_text_of("");
    pv_emit_bytes(self, "rule_source", NULL, source);
    pv_emitf(self,
             "\nstatic pv_descriptor descriptor = {\n    .version = PV_DESCRIPTOR_VERSION,\n"
             "    .size = sizeof(pv_descriptor),\n    .fingerprint = \"%s\",\n"
             "    .source = {rule_source, %zu},\n    .label_column = %s,\n"
             "    .labels = declared_labels,\n    .label_count = %zu,\n    .mask_words = %u,\n"
             "    .fallback = {%s, %zu},\n    .inputs = declared_inputs,\n    .input_count = %zu,\n"
             "    .rules = declared_rules,\n    .rule_count = %zu,\n"
             "    .program = encoded_program,\n    .program_size = %zu,\n};\n",
             program->sources.file_count ? pv_program_fingerprint(program).text : "", source.size,
             pv_c_string(&self->arena, pv_text_of(program->label.header)), pv_label_count(program),
             self->planned->plan.mask_words, pv_c_string(&self->arena, program->fallback),
             program->fallback.size, program->input_count, program->rule_count, program_size);
}

static void emit_all(pv_emitter *self) {
    pv_emitf(self,
             "// Rules compiled by Proviso " PV_VERSION
             ". Support code comes first: search for \"The rules\".\n"
             "//\n//   cc -O2 -shared -fPIC rules.c -o rules.so%s%s -lm\n\n",
             self->needs.patterns ? " -lpcre2-8" : "", self->needs.utf8proc ? " -lutf8proc" : "");
    pv_emit_support(self);
    pv_emitf(self, HEADING("The rules: what they declare"));
    emit_declarations(self);
    pv_emitf(self, HEADING("The rules that run as code. Bit k of `forbidden0` is label k"));
    pv_emit_kernel(self);
    pv_emitf(self, HEADING("The rules that run as data: text, tables and what did not fit above"));
    size_t program_size = emit_program(self);
    pv_emit_plan(self);
    pv_emitf(self, HEADING("The descriptor"));
    emit_descriptor(self, program_size);
    pv_emit_exports(self);
}

pv_status pv_emit(const pv_program *program, const char *folder, pv_buffer *out, pv_needs *needs,
                  pv_error *err) {
    pv_planned *planned;
    PV_TRY(pv_planned_new(program, PV_PLAN_MASKS, &planned, err));
    pv_emitter self = {
        .program = program, .planned = planned, .out = out, .folder = folder, .err = err};
    pv_choose_coded_steps(&self);
    pv_list_thresholds(&self);
    *needs = self.needs = find_needs(&self);
    if (!self.arena.failed) emit_all(&self);
    if (self.arena.failed || out->failed) self.status = pv_fail_memory(err);
    pv_arena_free(&self.arena);
    pv_planned_free(planned);
    return self.status;
}
