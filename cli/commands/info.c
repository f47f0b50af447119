#include <math.h>

#include "cli/expectations.h"
#include "cli/open.h"
#include "cli/show.h"
#include "runtime/base/json.h"
#include "runtime/rules/describe.h"

enum { MOST_SHOWN = 40 };

static void print_input(const pv_input *input, const json_t *described) {
    printf("  %s: %s%s", pv_show_text(pv_text_of(input->name)).text,
           input->flags & PV_INPUT_EXACT ? "exact " : "", pv_input_type_name(input->type));
    if (input->type == PV_INPUT_CATEGORY) {
        putchar(' ');
        cli_print_list(json_object_get(described, "values"), MOST_SHOWN);
    }
    if (input->type == PV_INPUT_VECTOR) printf("(%u)", input->width);
    if (input->type == PV_INPUT_IMAGE)
        printf("(%u, %u, %u)", input->shape[0], input->shape[1], input->shape[2]);
    pv_shown (*show)(double) = input->type == PV_INPUT_DATE ? pv_show_date : pv_show_number;
    if (isfinite(input->low)) printf(" in %s..%s", show(input->low).text, show(input->high).text);
    puts(input->flags & PV_INPUT_OPTIONAL ? " optional" : "");
}

static void print_named_list(const char *title, const json_t *strings) {
    if (json_array_size(strings) == 0) return;
    printf("%s: ", title);
    cli_print_list(strings, MOST_SHOWN);
    putchar('\n');
}

// The record's figures and words. Its tables are for --json.
static void print_training(json_t *record) {
    puts("Training:");
    const char *key;
    json_t *value;
    json_object_foreach (record, key, value) {
        pv_shown name = pv_show_text(pv_text_of(key));
        for (char *at = name.text; (at = strchr(at, '_'));) *at = ' ';
        if (json_is_string(value)) printf("  %s: %s\n", name.text, cli_json_text(value).text);
        if (json_is_boolean(value))
            printf("  %s: %s\n", name.text, json_is_true(value) ? "yes" : "no");
        if (json_is_number(value)) printf("  %s: %.10g\n", name.text, json_number_value(value));
    }
}

static void print_file(const pv_source_file *file) {
    pv_shown name = pv_show_text(pv_text_of(file->name));
    if (file->kind != PV_SOURCE_RULES) {
        printf(
            "\n--- %s (%s, %s)\n", name.text, file->kind == PV_SOURCE_TABLE ? "table" : "module",
            pv_show_counted(file->kind == PV_SOURCE_TABLE ? file->size : file->content.size, "byte")
                .text);
        return;
    }
    printf("\n--- %s\n", name.text);
    // A stored file may come from anyone, so it does not get to drive the terminal.
    for (const char *at = file->content.data; at < file->content.data + file->content.size; at++)
        if ((unsigned char)*at >= ' ' || *at == '\n' || *at == '\t') putchar(*at);
    if (file->content.size && file->content.data[file->content.size - 1] != '\n') putchar('\n');
}

static pv_status print_info(const pv_program *program, const json_t *info, pv_error *err) {
    printf("Fingerprint: %s\n", json_string_value(json_object_get(info, "fingerprint")));
    printf("Label column: %s\n", cli_json_text(json_object_get(info, "label_column")).text);
    print_named_list("Labels", json_object_get(info, "labels"));
    if (program->fallback.data) printf("Fallback: %s\n", pv_show_text(program->fallback).text);
    if (program->input_count) puts("Inputs:");
    for (size_t i = 0; i < program->input_count; i++)
        print_input(&program->inputs[i], json_array_get(json_object_get(info, "inputs"), i));
    print_named_list("Hidden", json_object_get(info, "hidden"));
    print_named_list("Set", json_object_get(info, "settings"));
    printf("Rules: %s\n", pv_show_count(program->rule_count).text);
    if (json_object_get(info, "training")) print_training(json_object_get(info, "training"));
    PV_TRY(cli_expectations_print(
        json_object_get(json_object_get(info, "training"), "expectations"), stdout, err));
    for (size_t i = 0; i < program->sources.file_count; i++) print_file(&program->sources.files[i]);
    return PV_OK;
}

static pv_status run(cli_call *call, pv_error *err) {
    const char *path = call->operands[0];
    const pv_model *model = NULL;
    pv_program *program;
    if (cli_is_model(path)) PV_TRY(cli_read_model(call, path, &model, err));
    PV_TRY(cli_read_program(call, path, NULL, &program, err));
    json_t *info = pv_program_json(program);
    if (model) info = pv_json_set(info, "training", json_deep_copy(pv_model_record(model)));
    pv_status status = PV_OK;
    if (call->json || !info) {
        status = cli_print_json(info, err);
    } else {
        status = print_info(program, info, err);
        json_decref(info);
    }
    pv_program_free(program);
    return status;
}

const cli_command cli_info = {
    .name = "info",
    .rank = 140,
    .usage = "MODEL|FILE.so",
    .summary = "Show what a model or a compiled rule file holds",
    .details = "It never runs the shared object's code.",
    .example = "proviso info therapy.pvm",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
