#include "runtime/rules/describe.h"

#include "runtime/base/json.h"

const char *pv_input_type_name(pv_input_type type) {
    static const char *const names[] = {"number", "integer", "bool",   "date",  "one of",
                                        "text",   "list",    "vector", "image", "datetime"};
    return names[type];
}

static json_t *input_json(const pv_input *input) {
    json_t *out = pv_json_set(json_object(), "name", pv_json_string(input->name));
    out = pv_json_set(out, "column", pv_json_string(input->header));
    out = pv_json_set(out, "type", json_string(pv_input_type_name(input->type)));
    out = pv_json_set(out, "optional", json_boolean(input->flags & PV_INPUT_OPTIONAL));
    out = pv_json_set(out, "exact", json_boolean(input->flags & PV_INPUT_EXACT));
    out = pv_json_set(out, "hidden", json_boolean(input->flags & PV_INPUT_HIDDEN));
    out = pv_json_set(out, "low", pv_json_number(input->low));
    out = pv_json_set(out, "high", pv_json_number(input->high));
    out = pv_json_set(out, "width", pv_json_count(input->width));
    if (input->type == PV_INPUT_IMAGE)
        out =
            pv_json_set(out, "shape",
                        json_pack("[i, i, i]", input->shape[0], input->shape[1], input->shape[2]));
    out = pv_json_set(out, "missing",
                      pv_json_texts(pv_input_marks(input), pv_input_mark_count(input)));
    return pv_json_set(out, "values", pv_json_texts(input->values, input->value_count));
}

static json_t *rule_json(const pv_program *program, const pv_rule *rule) {
    bool row = false, batch = false, statistical = false;
    for (size_t i = 0; i < rule->statement_count; i++) {
        const pv_statement *statement = &program->statements[rule->first_statement + i];
        row |= statement->kind == PV_STATEMENT_ROW;
        batch |= pv_statement_is_batch(statement);
        statistical |= statement->kind == PV_STATEMENT_EXPECT;
    }
    json_t *kinds = json_array();
    if (row) kinds = pv_json_append(kinds, json_string("row"));
    if (batch) kinds = pv_json_append(kinds, json_string("batch"));
    if (statistical) kinds = pv_json_append(kinds, json_string("statistical"));
    json_t *out = pv_json_set(json_object(), "name", pv_json_string(rule->name));
    out = pv_json_set(out, "reason", pv_json_text(rule->reason));
    return pv_json_set(out, "kinds", kinds);
}

static json_t *file_json(const pv_source_file *file) {
    static const char *const kinds[] = {"rules", "module", "table"};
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
    out = pv_json_set(out, "fallback", pv_json_text(program->fallback));
    out = pv_json_set(out, "inputs", inputs);
    out = pv_json_set(out, "hidden", strings_json(program->hidden, program->hidden_count));
    out = pv_json_set(out, "rules", rules);
    out = pv_json_set(out, "settings", strings_json(sources->settings, sources->setting_count));
    out = pv_json_set(out, "files", files);
    out = pv_json_set(out, "source",
                      pv_json_text(sources->file_count ? sources->files[0].content : (pv_text){0}));
    return pv_json_set(out, "fingerprint", json_string(pv_program_fingerprint(program).text));
}
