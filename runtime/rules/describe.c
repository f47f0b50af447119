#include "runtime/rules/describe.h"

#include "runtime/base/json.h"

const char *pv_input_type_name(pv_input_type type) {
    static const char *const names[] = {"number", "integer", "bool",   "date",  "one of",
                                        "text",   "list",    "vector", "image", "datetime"};
    return names[type];
}

// Each spelling, and the value that it means.
static json_t *aliases_json(const pv_input *input) {
    json_t *aliases = json_object();
    for (size_t i = 0; i < pv_input_alias_count(input); i++) {
        const pv_text *pair = pv_input_aliases(input) + 2 * i;
        aliases = pv_json_set(aliases, pair[0].data, pv_json_text(pair[1]));
    }
    return aliases;
}

static json_t *input_json(const pv_input *input) {
    json_t *shape = input->type == PV_INPUT_IMAGE
                        ? json_pack("[i, i, i]", input->shape[0], input->shape[1], input->shape[2])
                        : NULL;
    return json_pack("{s:o, s:o, s:s, s:b, s:b, s:b, s:o, s:o, s:i, s:o*, s:o, s:o, s:b, s:o}",
                     "name", pv_json_string(input->name), "column", pv_json_string(input->header),
                     "type", pv_input_type_name(input->type), "optional",
                     input->flags & PV_INPUT_OPTIONAL, "exact", input->flags & PV_INPUT_EXACT,
                     "hidden", input->flags & PV_INPUT_HIDDEN, "low", pv_json_number(input->low),
                     "high", pv_json_number(input->high), "width", input->width, "shape", shape,
                     "missing", pv_json_texts(pv_input_marks(input), pv_input_mark_count(input)),
                     "values", pv_json_texts(input->values, input->value_count), "whole",
                     input->flags & PV_INPUT_WHOLE, "aliases", aliases_json(input));
}

json_t *pv_statement_json(const pv_program *program, const pv_statement *statement) {
    pv_text source = pv_place_text(program, statement->place);
    pv_buffer text = {0};
    pv_buffer_add(&text, source.data, source.size);
    for (size_t i = 0; i < program->decision_table_count; i++) {
        const pv_decision_table *table = &program->decision_tables[i];
        if (statement->rule < table->first_rule) continue;
        size_t row = statement->rule - table->first_rule;
        if (row >= table->rule_count) continue;
        if (row == table->rows)
            pv_buffer_puts(&text, " (no label is allowed unless a row is known to match)");
        else if (row && table->policy == PV_HIT_FIRST)
            pv_buffer_printf(&text, " (unless an earlier row of %s matches)", table->name);
    }
    json_t *out = text.failed ? NULL : pv_json_text(pv_buffer_view(&text));
    pv_buffer_free(&text);
    return out;
}

static json_t *rule_json(const pv_program *program, const pv_rule *rule) {
    bool batch = false, order = false;
    for (size_t i = 0; i < rule->statement_count; i++) {
        batch |= pv_statement_is_batch(&program->statements[rule->first_statement + i]);
        order |= pv_statement_is_order(&program->statements[rule->first_statement + i]);
    }
    size_t index = (size_t)(rule - program->rules);
    return json_pack(
        "{s:o, s:o, s:[s*, s*, s*, s*, s*, s*]}", "name", pv_json_string(rule->name), "reason",
        pv_json_text(rule->reason), "kinds",
        pv_rule_has(program, index, PV_STATEMENT_ROW) ? "row" : NULL, batch ? "batch" : NULL,
        pv_rule_has(program, index, PV_STATEMENT_EXPECT) ? "statistical" : NULL,
        order ? "order" : NULL, pv_rule_has(program, index, PV_STATEMENT_AVOID) ? "avoid" : NULL,
        pv_rule_has(program, index, PV_STATEMENT_COST) ? "cost" : NULL);
}

static json_t *file_json(const pv_source_file *file) {
    static const char *const kinds[] = {"rules", "module", "table", "decisions"};
    json_t *out = pv_json_set(json_object(), "name", pv_json_string(file->name));
    out = pv_json_set(out, "kind", json_string(kinds[file->kind]));
    out =
        pv_json_set(out, "bytes",
                    pv_json_count(file->kind == PV_SOURCE_TABLE ? file->size : file->content.size));
    return file->kind == PV_SOURCE_RULES ? pv_json_set(out, "source", pv_json_text(file->content))
                                         : out;
}

static json_t *strings_json(const char *const *strings, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) array = pv_json_append(array, pv_json_string(strings[i]));
    return array;
}

static json_t *about_json(const pv_program *program) {
    json_t *about = json_object();
    for (size_t i = 0; i < program->about_count; i++)
        about = pv_json_set(about, program->abouts[i].key, pv_json_text(program->abouts[i].text));
    return about;
}

json_t *pv_program_json(const pv_program *program) {
    const pv_sources *sources = &program->sources;
    json_t *inputs = json_array(), *rules = json_array(), *files = json_array();
    for (size_t i = 0; i < program->input_count; i++)
        inputs = pv_json_append(inputs, input_json(&program->inputs[i]));
    for (size_t i = 0; i < program->rule_count; i++)
        rules = pv_json_append(rules, rule_json(program, &program->rules[i]));
    for (size_t i = 0; i < sources->file_count; i++)
        files = pv_json_append(files, file_json(&sources->files[i]));
    json_t *out = pv_json_set(json_object(), "label_column", pv_json_string(program->label.header));
    out = pv_json_set(out, "labels", pv_json_texts(program->label.values, pv_label_count(program)));
    out = pv_json_set(out, "label_aliases", aliases_json(&program->label));
    const pv_input *truth = pv_truth(program);
    out = pv_json_set(out, "truth_column", pv_json_string(truth->header));
    out = pv_json_set(out, "truths", pv_json_texts(truth->values, truth->value_count));
    out = pv_json_set(out, "about", about_json(program));
    out = pv_json_set(out, "fallback", pv_json_text(program->fallback));
    out = pv_json_set(out, "inputs", inputs);
    out = pv_json_set(out, "hidden", strings_json(program->hidden, program->hidden_count));
    json_t *features = json_array();
    for (size_t i = 0; i < program->feature_count; i++)
        features = pv_json_append(features, pv_json_string(program->features[i].input.name));
    out = pv_json_set(out, "derived", features);
    out = pv_json_set(out, "rules", rules);
    out = pv_json_set(out, "settings", strings_json(sources->settings, sources->setting_count));
    out = pv_json_set(out, "files", files);
    out = pv_json_set(out, "files_are_whole", json_boolean(sources->verbatim));
    out = pv_json_set(out, "source",
                      pv_json_text(sources->file_count ? sources->files[0].content : (pv_text){0}));
    return pv_json_set(out, "fingerprint", json_string(pv_program_fingerprint(program).text));
}
