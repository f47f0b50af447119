// `init` on any table: what it writes must compile, and accept that table.
#include "compiler/starter.h"
#include "compiler/compile.h"
#include "tests/fuzz/reading.h"

#include <stdio.h>

static void require_of(const pv_buffer *rules, pv_status status, const pv_error *err) {
    if (status != PV_OK) fprintf(stderr, "%s\n%s\n", rules->data, err->message);
    require(status == PV_OK);
}

static void check(const pv_buffer *rules, pv_text file) {
    pv_diagnostics diagnostics = {0};
    pv_program *program;
    pv_source *source;
    pv_table *table;
    pv_fields fields = {0};
    pv_error err;
    pv_text text = {rules->data, rules->size};
    require_of(
        rules,
        pv_compile_text("f.req", text, &(pv_compile_options){0}, &diagnostics, &program, &err),
        &err);
    pv_fields_add_inputs(&fields, program->inputs, program->input_count, 0);
    pv_input label = program->label;
    label.flags |= PV_INPUT_OPTIONAL;
    pv_fields_add(&fields, &label, 0);
    require(pv_source_open_bytes("f", file, NULL, &source, &err) == PV_OK);
    require_of(rules, pv_source_load(source, &fields, NULL, &table, &err), &err);
    pv_table_free(table);
    pv_source_free(source);
    pv_fields_free(&fields);
    pv_program_free(program);
    pv_diagnostics_free(&diagnostics);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pv_text file = {(const char *)data, size};
    pv_source *source;
    pv_buffer rules = {0};
    pv_error err;
    if (pv_source_open_bytes("f", file, NULL, &source, &err) != PV_OK) return 0;
    size_t columns = pv_source_column_count(source);
    if (columns && pv_starter_write(source, pv_source_column_name(source, columns - 1),
                                    &(pv_job){0}, &rules, &err) == PV_OK)
        check(&rules, file);
    pv_buffer_free(&rules);
    pv_source_free(source);
    return 0;
}
