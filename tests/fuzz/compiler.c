// The compiler, the formatter and the editor's questions. What follows a NUL in the input is the
// table "t.csv", and what follows a second is a --set. No file is read.
#include "compiler/editor/document.h"
#include "compiler/editor/editor.h"
#include "runtime/rules/codec.h"

static void require(bool holds) {
    if (!holds) __builtin_trap();
}

static pv_text take_part(pv_text *rest) {
    const char *end = memchr(rest->data, 0, rest->size);
    pv_text part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t taken = part.size + (end != NULL);
    *rest = (pv_text){rest->data + taken, rest->size - taken};
    return part;
}

static pv_text text_of(const pv_buffer *buffer) {
    return (pv_text){pv_buffer_string(buffer), buffer->size};
}

// NULL if the rules have mistakes, each of which must then be reported.
static pv_program *compile(const pv_sources *sources) {
    pv_diagnostics diagnostics = {0};
    pv_buffer shown = {0};
    pv_program *program;
    pv_error err;
    pv_status status =
        pv_compile_stored(&(pv_program){.sources = *sources}, NULL, &diagnostics, &program, &err);
    require(status == (diagnostics.error_count ? PV_ERROR_RULES : PV_OK));
    require(!program || pv_program_validate(program));
    pv_diagnostics_render(&diagnostics, false, &shown);
    pv_buffer_free(&shown);
    pv_diagnostics_free(&diagnostics);
    return program;
}

static void check_formatting(pv_sources *sources, const pv_program *before) {
    pv_diagnostics diagnostics = {0};
    pv_buffer once = {0}, twice = {0};
    pv_error err;
    pv_status status = pv_format_rules("f", sources->files->content, &diagnostics, &once, &err);
    require(status == PV_OK || (status == PV_ERROR_RULES && !before));
    if (status == PV_OK) {
        require(pv_format_rules("f", text_of(&once), &diagnostics, &twice, &err) == PV_OK);
        require(pv_text_equal(text_of(&once), text_of(&twice)));
    }
    if (before) {
        sources->files->content = text_of(&once);
        pv_program *after = compile(sources);
        require(after && after->node_count == before->node_count &&
                after->statement_count == before->statement_count);
        pv_program_free(after);
    }
    pv_buffer_free(&once);
    pv_buffer_free(&twice);
    pv_diagnostics_free(&diagnostics);
}

static void ask_questions(const pv_sources *sources) {
    pv_text text = sources->files->content;
    pv_document document = {.compiled = true};
    pv_buffer_add(&document.text, text.data, text.size);
    require(pv_document_name(&document, "file:///f") &&
            pv_compiler_start(&document.compiler, "f", text, &document.diagnostics));
    pv_program stored = {.sources = *sources};
    document.compiler.stored = &stored;
    pv_compiler_run(&document.compiler);
    size_t offset = pv_hash(text.data, text.size) % (text.size + 1);
    json_t *answers[] = {pv_document_complete(&document, offset),
                         pv_document_hover(&document, offset),
                         pv_document_definition(&document, offset),
                         pv_document_diagnostics(&document, &document.diagnostics),
                         pv_document_outline(&document, offset)};
    for (size_t i = 0; i < PV_COUNT(answers); i++) {
        require(answers[i] != NULL);
        json_decref(answers[i]);
    }
    pv_document_free(&document);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pv_text rest = {(const char *)data, size};
    pv_sources sources = {.verbatim = true};
    require(pv_sources_add_file(&sources, PV_SOURCE_RULES, "f", take_part(&rest)));
    require(pv_sources_add_file(&sources, PV_SOURCE_TABLE, "t.csv", take_part(&rest)));
    if (rest.size)
        require(pv_sources_add_setting(&sources, pv_arena_text(&sources.arena, rest).data));
    pv_program *program = compile(&sources);
    if (size % 4 == 0) ask_questions(&sources);
    if (size % 4 == 1) check_formatting(&sources, program);
    pv_program_free(program);
    pv_sources_free(&sources);
    return 0;
}
