// The compiler's entry points: settings go in, and a program or the first mistake comes out.
#include "compiler/compile.h"

#include "compiler/semantics/compiler.h"
#include "runtime/base/file.h"
#include "runtime/rules/codec.h"

static bool is_set_again(const char *setting, const char *const *later, size_t count) {
    size_t size = strcspn(setting, "=") + 1;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(setting, later[i], size) == 0) return true;
    }
    return false;
}

// Of the settings with one name, the last is kept.
static bool add_settings(pv_compiler *c, const pv_compile_options *options) {
    const char *const *given = options ? options->settings : NULL;
    size_t count = options ? options->setting_count : 0;
    pv_sources *sources = &c->program->sources;
    for (size_t i = 0; c->stored && i < c->stored->sources.setting_count; i++) {
        const char *setting = c->stored->sources.settings[i];
        if (!is_set_again(setting, given, count) && !pv_sources_add_setting(sources, setting))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_set_again(given[i], given + i + 1, count - i - 1) &&
            !pv_sources_add_setting(sources, given[i]))
            return false;
    }
    return true;
}

static int by_place(const void *left, const void *right) {
    const pv_diagnostic *a = left, *b = right;
    if (a->place.file != b->place.file) return a->place.file < b->place.file ? -1 : 1;
    if (a->place.offset != b->place.offset) return a->place.offset < b->place.offset ? -1 : 1;
    return strcmp(a->message, b->message);
}

static pv_status fail_with_first(const pv_diagnostic *entry, pv_error *err) {
    while (entry->level != PV_LEVEL_ERROR) entry++;
    pv_error_set(err, PV_ERROR_RULES, "%s%s%s", entry->message, entry->hint ? "; " : "",
                 entry->hint ? entry->hint : "");
    if (entry->line)
        pv_error_prefix(err, "%s:%u:%u: ", entry->file, entry->line, entry->column);
    else
        pv_error_prefix(err, "%s: ", entry->file);
    return PV_ERROR_RULES;
}

static pv_status run(pv_compiler *c, pv_program **out, pv_error *err) {
    pv_diagnostics *diagnostics = c->reporter.diagnostics;
    size_t first = diagnostics->count, errors = diagnostics->error_count;
    pv_compiler_run(c);
    if (!pv_out_of_memory(c) && !c->reporter.mistakes) pv_trim_program(c);
    if (pv_out_of_memory(c)) { // The mistakes that it then found may be none.
        diagnostics->count = first;
        diagnostics->error_count = errors;
        return pv_fail_memory(err);
    }
    // A message that the compiler has given up stays last.
    size_t found = diagnostics->count - first, sorted = found - (found && c->reporter.stopped);
    if (sorted) qsort(diagnostics->items + first, sorted, sizeof(pv_diagnostic), by_place);
    if (c->reporter.mistakes) return fail_with_first(diagnostics->items + first, err);
    c->program->untested = pv_program_needs_testing(c->program);
    *out = c->program;
    c->program = NULL;
    return PV_OK;
}

static bool have_same_settings(const pv_sources *a, const pv_sources *b) {
    bool same = a->setting_count == b->setting_count;
    for (size_t i = 0; same && i < a->setting_count; i++)
        same = strcmp(a->settings[i], b->settings[i]) == 0;
    return same;
}

static pv_status run_on_stored(pv_compiler *c, pv_program **out, pv_error *err) {
    const pv_sources *stored = &c->stored->sources;
    pv_sources *sources = &c->program->sources;
    if (have_same_settings(stored, sources)) {
        if (!stored->verbatim && !c->queries) return pv_program_copy(c->stored, out, err);
        sources->inherited = stored->inherited;
    }
    sources->former = stored->former;
    PV_TRY(pv_program_set_home(c->program, stored->home, err));
    PV_TRY(run(c, out, err));
    // A forged file may pass off any rules as the library's, which lowering trusts.
    if (pv_program_validate(*out)) return PV_OK;
    pv_program_free(*out);
    *out = NULL;
    return pv_fail(err, PV_ERROR_FORMAT, "the stored source of %s is damaged",
                   pv_show_text(pv_text_of(stored->files->name)).text);
}

static pv_status compile(const pv_source_file *first, const pv_program *stored,
                         const pv_compile_options *options, struct pv_queries *queries,
                         pv_diagnostics *diagnostics, pv_program **out, pv_error *err) {
    pv_diagnostics unwanted = {0};
    pv_compiler c;
    pv_status status;
    *out = NULL;
    bool started =
        pv_compiler_start(&c, first->name, first->content, diagnostics ? diagnostics : &unwanted);
    c.stored = stored;
    c.queries = queries;
    if (started && add_settings(&c, options)) {
        if (first->path) c.program->sources.files->path = c.program->sources.files->name;
        status = stored ? run_on_stored(&c, out, err) : run(&c, out, err);
    } else {
        status = pv_fail_memory(err);
    }
    pv_compiler_free(&c);
    pv_diagnostics_free(&unwanted);
    return status;
}

pv_status pv_compile_text(const char *path, pv_text text, const pv_compile_options *options,
                          pv_diagnostics *diagnostics, pv_program **out, pv_error *err) {
    pv_source_file first = {.name = path, .content = text};
    return compile(&first, NULL, options, NULL, diagnostics, out, err);
}

pv_status pv_compile_file(const char *path, const pv_compile_options *options,
                          pv_diagnostics *diagnostics, pv_program **out, pv_error *err) {
    pv_buffer content = {0};
    *out = NULL;
    pv_status status = pv_file_read(path, PV_MAX_SOURCE_BYTES, &content, err);
    if (status == PV_ERROR_LIMIT)
        status = pv_fail(err, PV_ERROR_LIMIT,
                         "%s is longer than 16 MB, which is the limit on source", path);
    pv_source_file first = {
        .name = path, .path = path, .content = {pv_buffer_string(&content), content.size}};
    if (status == PV_OK) status = compile(&first, NULL, options, NULL, diagnostics, out, err);
    pv_buffer_free(&content);
    return status;
}

pv_status pv_compile_stored(const pv_program *stored, const pv_compile_options *options,
                            pv_diagnostics *diagnostics, pv_program **out, pv_error *err) {
    return compile(stored->sources.files, stored, options, NULL, diagnostics, out, err);
}

pv_status pv_compile_queries(const pv_program *stored, struct pv_queries *queries,
                             pv_diagnostics *diagnostics, pv_program **out, pv_error *err) {
    return compile(stored->sources.files, stored, NULL, queries, diagnostics, out, err);
}
