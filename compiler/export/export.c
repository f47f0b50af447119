// The exported function takes the path of runtime/decide for one row: its checks, the rules, the
// scores, the costs, a correction, and the best allowed label that is least avoided.
#include "compiler/export/exporter.h"
#include "runtime/base/json.h"
#include "runtime/data/cells/values.h"
#include "runtime/decide/whole.h"
#include "runtime/learn/linear/weights.h"
#include "runtime/learn/model/parts.h"
#include "runtime/learn/network/network.h"
#include "runtime/objective/stakes.h"

// Its arrays by label are on the stack.
enum { MOST_LABELS = 1 << 16 };

static pv_status refuse_unfit(const pv_exporter *self) {
    const pv_program *program = self->program;
    const pv_model *model = pv_model_original(self->request->model);
    PV_TRY(pv_refuse_batch_rules(
        program, "an exported file cannot obey, since it sees one row at a time", self->err));
    if (pv_model_needs_scores(model))
        return pv_fail(self->err, PV_ERROR_USAGE,
                       "this model only corrects another model's scores, which an exported file "
                       "would not have");
    if (model->learner == &pv_learner_cnn)
        return pv_fail(
            self->err, PV_ERROR_USAGE,
            "a `cnn` cannot be exported; every other learner can, and `mlp` takes images too");
    if (pv_label_count(program) > MOST_LABELS || pv_truth_count(program) > MOST_LABELS)
        return pv_fail(self->err, PV_ERROR_LIMIT, "an exported file has at most 65,536 labels");
    return PV_OK;
}

static pv_status choose_prefix(pv_exporter *self) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const char *stem = self->request->stem;
    char *prefix = pv_arena_printf(&self->arena, "%s_", stem);
    char *capitals = pv_arena_printf(&self->arena, "%s_", stem);
    if (!prefix || !capitals) return pv_fail_memory(self->err);
    bool sound = strspn(stem, letters) > 0;
    for (size_t at = 0; stem[at]; at++) {
        bool is_letter = strchr(letters, stem[at]) != NULL;
        sound &= is_letter || strchr("0123456789_-.", stem[at]);
        if (strchr("-.", stem[at])) prefix[at] = '_';
        capitals[at] = (char)(is_letter ? stem[at] & ~32 : prefix[at]);
    }
    if (!sound || strcmp(capitals, "PV_") == 0)
        return pv_fail(self->err, PV_ERROR_USAGE,
                       "the names in C start with the file's, so it cannot be `%s`; start with a "
                       "letter, use only ASCII letters, digits, `_`, `-` and `.`, and avoid `pv`",
                       pv_show_text(pv_text_of(stem)).text);
    self->prefix = prefix, self->capitals = capitals;
    static const char *const own[] = {"row", "predict", "labels", "truths", "fallback"};
    static const char *const constants[] = {"H_INCLUDED", "NO_LABEL", "BAD_ROW",
                                            "MISSING",    "UNSEEN",   "UNREADABLE"};
    for (size_t i = 0; i < PV_COUNT(own); i++)
        pv_export_name(self, &self->names, prefix, pv_text_of(own[i]), false);
    for (size_t i = 0; i < PV_COUNT(constants); i++)
        pv_export_name(self, &self->names, capitals, pv_text_of(constants[i]), true);
    pv_export_name(self, &self->member_names, capitals, pv_text_of(constants[0]), true); // a macro
    return PV_OK;
}

static void write_header(pv_exporter *self) {
    const pv_program *program = self->program;
    const char *prefix = self->prefix, *capitals = self->capitals;
    bool has_truth = program->truth.value_count;
    pv_buffer_printf(
        self->header,
        PV_EXPORT_BANNER PV_VERSION
        ". Export again in place of editing it.\n"
        "// The rules' fingerprint is %s.\n"
        "#ifndef %sH_INCLUDED\n#define %sH_INCLUDED\n\n"
        "#include <math.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
        "// In place of a label: the rules allow none, or the row breaks a declaration.\n"
        "enum { %sNO_LABEL = %d, %sBAD_ROW = %d };\n"
        "// In place of a category's value: there is none; training never saw it; or its\n"
        "// text was not understood, which makes the row bad.\n"
        "enum { %sMISSING = %d, %sUNSEEN = %d, %sUNREADABLE = %d };\n\n",
        pv_program_fingerprint(program).text, capitals, capitals, capitals, PV_NO_LABEL, capitals,
        PV_BAD_ROW, capitals, PV_CODE_MISSING, capitals, PV_CODE_UNSEEN, capitals,
        PV_CODE_UNSEEN - 1);
    pv_export_values(self, &program->label, "label", pv_export_text(self, "%slabels", prefix));
    pv_buffer_printf(self->header,
                     "extern const char *const %sfallback; // what %sNO_LABEL means, or NULL\n\n",
                     prefix, capitals);
    pv_export_define(self, "const char *const %sfallback = %s;\n\n", prefix,
                     pv_c_string(&self->arena, program->fallback));
    if (has_truth) {
        pv_export_values(self, &program->truth, "truth", pv_export_text(self, "%struths", prefix));
        pv_buffer_puts(self->header, "\n");
    }
    pv_export_declare_row(self);
    pv_buffer_printf(
        self->header,
        "// Returns a position in %slabels, or a negative number. Unless `probabilities` is NULL,\n"
        "// it gets %s%s_COUNT numbers. Any number of threads may call it at once.\n"
        "int32_t %spredict(const %srow *row, double *probabilities);\n\n"
        "#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
        prefix, capitals, has_truth ? "TRUTH" : "LABEL", prefix, prefix);
}

// A loop over the labels, in which each statement of one kind acts on its label's entry.
static pv_status write_statements(pv_exporter *self, pv_node_writer *nodes,
                                  pv_statement_kind kind) {
    const pv_program *program = self->program;
    const pv_statement *end = program->statements + program->statement_count;
    for (int looping = 0; looping < 2; looping++) {
        if (looping) pv_node_writer_loop(nodes, PV_READS_LABEL);
        if (looping && kind == PV_STATEMENT_ROW) pv_export_line(self, "allowed[label] = true;");
        for (const pv_statement *own = program->statements; own != end; own++) {
            if (own->kind != kind) continue;
            const char *rule = program->rules[own->rule].name, *value;
            pv_node_id node = kind == PV_STATEMENT_COST ? own->amount : own->condition;
            PV_TRY(pv_node_writer_hoist(
                nodes, node, PV_READS_TRUTH | (looping ? 0 : PV_READS_LABEL), "rule", rule));
            if (!looping) continue;
            bool by_truth = program->nodes[node].reads & PV_READS_TRUTH;
            if (by_truth) pv_node_writer_loop(nodes, PV_READS_TRUTH);
            PV_TRY(pv_node_writer_value(nodes, node, "rule", rule, &value));
            if (kind == PV_STATEMENT_ROW)
                pv_export_line(self, "allowed[label] &= %s; // line %u of the rules", value,
                               own->place.line);
            else if (kind == PV_STATEMENT_AVOID)
                pv_export_line(self, "avoided[label] += !%s;", value);
            else
                pv_export_line(self, "scores[label] += %s%s;", by_truth ? "beliefs[truth] * " : "",
                               value);
            if (by_truth) pv_node_writer_end_loop(nodes);
        }
    }
    pv_node_writer_end_loop(nodes);
    return PV_OK;
}

static pv_status derive_features(pv_exporter *self) {
    const pv_encoding *encoding = self->encoding;
    if (!encoding->rules) return PV_OK;
    pv_node_writer *nodes = pv_node_writer_new(self, encoding->rules, self->binding->sources);
    if (!nodes) return pv_fail_memory(self->err);
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        if (!column->derived) continue;
        const pv_feature *feature =
            &pv_rules_program(encoding->rules)->features[column->derived - 1];
        const char *value;
        PV_TRY(
            pv_node_writer_value(nodes, feature->node, "the feature", feature->input.name, &value));
        if (column->kind == PV_FEATURE_ONE_HOT)
            value = pv_export_text(self, "%s >= 0 && %s < %u ? %s : NAN", value, value,
                                   column->count, value);
        pv_export_line(self, "x[%zu] = %s;", self->column_cells[i], value);
    }
    return PV_OK;
}

// Fills `beliefs` with a score for each of the truth's values, in the rules' order.
static void write_model(pv_exporter *self) {
    const pv_model *view = self->request->model, *model = pv_model_original(view);
    size_t truths = self->encoding->shape.labels;
    const uint32_t *order = pv_model_label_order(view);
    pv_export_line(self, "float raw[%zu];", truths);
    if (model->learner->score == pv_forest_score)
        pv_export_forest(self, model->weights, "raw");
    else if (model->learner->score == pv_linear_score)
        pv_export_linear(self, model->weights, "raw");
    else
        pv_export_network(self, model->weights, "raw");
    pv_export_line(self, "double beliefs[%zu];", truths);
    pv_export_line(self, "for (size_t t = 0; t < %zu; t++) beliefs[t] = raw[%s];", truths,
                   order ? pv_export_text(self, "%s[t]",
                                          pv_export_array(self, "order", PV_C_INDEX, order, truths))
                         : "t");
    for (size_t t = 0; view->recorded && t < truths; t++)
        if (!pv_mask_has(view->recorded, t))
            pv_export_line(self, "beliefs[%zu] = -INFINITY; // It was never recorded.", t);
}

static pv_status write_costs(pv_exporter *self, pv_node_writer *nodes) {
    const pv_program *program = self->program;
    size_t labels = pv_label_count(program);
    double *namesakes = PV_NEW(&self->arena, double, labels);
    const int32_t *truths =
        pv_values_match(pv_truth(program), program->label.values, labels, &self->arena);
    if (self->arena.failed) return pv_fail_memory(self->err);
    for (size_t label = 0; label < labels; label++) namesakes[label] = truths[label] + 1;
    pv_export_line(self, "pv_probabilities_of(beliefs, NULL, %zu, beliefs);",
                   pv_truth_count(program));
    PV_TRY(write_statements(self, nodes, PV_STATEMENT_COST));
    pv_export_line(self, "if (!pv_score_costs(scores, %zu, %s, beliefs, %s)) return %sBAD_ROW;",
                   labels, pv_export_array(self, "namesakes", PV_C_DOUBLE, namesakes, labels),
                   pv_c_number(PV_TIE_SHARE).text, self->capitals);
    return PV_OK;
}

static void write_prices(pv_exporter *self, const pv_price_table *table, size_t labels) {
    size_t kinds = table->kinds;
    pv_export_line(self, "{");
    pv_export_line(self, "float kinds[%zu] = {0};", kinds);
    if (table->trees) pv_export_forest(self, table->trees, "kinds");
    pv_export_line(self, "double chances[%zu];", kinds);
    pv_export_line(self, "for (size_t r = 0; r < %zu; r++) chances[r] = kinds[r];", kinds);
    pv_export_line(self, "pv_probabilities_of(chances, NULL, %zu, chances);", kinds);
    pv_export_line(self, "for (size_t i = 0; i < %zu; i++) {", kinds * table->truths);
    pv_export_line(
        self, "const double chance = pv_narrowed(chances[i / %zu])%s;", table->truths,
        table->truths > 1 ? pv_export_text(self, " * calibrated[i %% %zu]", table->truths) : "");
    pv_export_line(
        self, "for (size_t k = 0; k < %zu; k++) scores[k] -= chance * %s[i * %zu + k];", labels,
        pv_export_array(self, "prices", PV_C_DOUBLE, table->prices, kinds * table->truths * labels),
        labels);
    pv_export_line(self, "}");
    pv_export_line(self, "}");
}

static void write_correction(pv_exporter *self, const pv_correction *correction) {
    size_t truths = correction->truths;
    pv_export_line(self, "double calibrated[%zu];", truths);
    pv_export_line(self, "for (size_t t = 0; t < %zu; t++) calibrated[t] = %s;", truths,
                   pv_program_has_costs(self->program) ? "log(beliefs[t])" : "beliefs[t]");
    pv_export_line(
        self, "pv_calibrate(calibrated, %zu, %s, %s, %s);", truths,
        pv_c_number(correction->calibration.scale).text,
        pv_export_array(self, "offsets", PV_C_DOUBLE, correction->calibration.offsets, truths),
        pv_c_number(PV_FURTHEST_SCORE).text);
    for (size_t i = 0; i < correction->table_count; i++)
        write_prices(self, &correction->tables[i], correction->labels);
}

static pv_status write_body(pv_exporter *self) {
    const pv_program *program = self->program;
    const pv_correction *correction = self->request->model->correction;
    size_t labels = pv_label_count(program), truths = pv_truth_count(program);
    bool has_costs = pv_program_has_costs(program),
         has_avoids = pv_program_has(program, PV_STATEMENT_AVOID);
    pv_node_writer *nodes = pv_node_writer_new(self, self->request->rules, NULL);
    if (!nodes) return pv_fail_memory(self->err);
    pv_export_line(self, "for (size_t t = 0; probabilities && t < %zu; t++) probabilities[t] = 0;",
                   truths);
    pv_export_read_row(self);
    pv_export_line(self, "bool allowed[%zu];", labels);
    PV_TRY(write_statements(self, nodes, PV_STATEMENT_ROW));
    if (!has_costs) { // An unknown cost would make the row bad.
        pv_export_line(self, "int32_t last = %sNO_LABEL, choices = 0;", self->capitals);
        pv_export_line(self,
                       "for (int32_t k = 0; k < %zu; k++) last = allowed[k] ? k : last, choices += "
                       "allowed[k];",
                       labels);
        pv_export_line(self, "if (choices < 2 && !probabilities) return last;");
    }
    PV_TRY(derive_features(self));
    write_model(self);
    pv_export_line(self, "double scores[%zu];", labels);
    pv_export_line(self, "for (size_t k = 0; k < %zu; k++) scores[k] = %s;", labels,
                   has_costs ? "0" : "beliefs[k]");
    if (has_costs) PV_TRY(write_costs(self, nodes));
    if (correction && correction->table_count) write_correction(self, correction);
    if (has_costs)
        pv_export_line(
            self,
            "for (size_t t = 0; probabilities && t < %zu; t++) probabilities[t] = beliefs[t];",
            truths);
    else
        pv_export_line(
            self, "if (probabilities) pv_probabilities_of(scores, allowed, %zu, probabilities);",
            labels);
    if (has_avoids) {
        pv_export_line(self, "uint32_t avoided[%zu] = {0};", labels);
        PV_TRY(write_statements(self, nodes, PV_STATEMENT_AVOID));
        pv_export_line(self, "pv_keep_least_avoided(allowed, avoided, %zu);", labels);
    }
    pv_export_line(self, "return pv_best(scores, allowed, %zu);", labels);
    return PV_OK;
}

static pv_status write_files(pv_exporter *self, pv_buffer *source) {
    PV_TRY(refuse_unfit(self));
    PV_TRY(choose_prefix(self));
    PV_TRY(pv_export_lay_out(self));
    write_header(self);
    PV_TRY(write_body(self));
    pv_buffer_printf(
        source,
        PV_EXPORT_BANNER PV_VERSION
        ". It is C99: link it with -lm.\n"
        "#include \"%s.h\"\n\n#include <float.h>\n#include <stdbool.h>\n\n"
        "#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)\n"
        "#error \"Missing values are NaN, so this must not be built with -ffast-math.\"\n"
        "#elif DBL_MANT_DIG != 53 || (defined(FLT_EVAL_METHOD) && FLT_EVAL_METHOD == 2)\n"
        "#error \"The rules need doubles of exactly 64 bits. On 32-bit x86, use -msse2 "
        "-mfpmath=sse.\"\n"
        "#endif\n\n",
        self->request->stem);
    pv_export_support(self, source);
    pv_buffer_puts(source, pv_buffer_string(&self->definitions));
    pv_buffer_printf(source,
                     "\nint32_t %spredict(const %srow *row, double *probabilities) {\n%s}\n",
                     self->prefix, self->prefix, pv_buffer_string(&self->body));
    bool failed = self->arena.failed || self->definitions.failed || self->body.failed ||
                  self->header->failed || source->failed;
    return failed ? pv_fail_memory(self->err) : PV_OK;
}

static json_t *describe(pv_exporter *self) {
    json_t *columns = json_array();
    for (const pv_row_member *member = self->members; member < self->members + self->member_count;
         member++)
        if (!pv_is_twin(member))
            columns = pv_json_append(columns, json_pack("{so ss}", "column",
                                                        pv_json_string(member->field->input.header),
                                                        "member", member->name));
    return json_pack("{ss# so}", "name", self->prefix, (int)strlen(self->prefix) - 1, "columns",
                     columns);
}

pv_status pv_export(const pv_export_request *request, pv_buffer *source, pv_buffer *header,
                    json_t **report, pv_error *err) {
    pv_exporter self = {request, pv_rules_program(request->rules),
                        pv_model_encoding(request->model), .err = err, .header = header};
    pv_status status = write_files(&self, source);
    *report = status == PV_OK ? describe(&self) : NULL;
    pv_names_free(&self.names);
    pv_names_free(&self.member_names);
    pv_names_free(&self.helpers);
    pv_fields_free(&self.fields);
    pv_buffer_free(&self.definitions);
    pv_buffer_free(&self.body);
    pv_arena_free(&self.arena);
    return status;
}
