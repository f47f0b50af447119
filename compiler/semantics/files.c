// Finds and reads the files that rules name: other rules, modules of the library, and tables.
#include <errno.h>
#include <sys/stat.h>

#include "compiler/semantics/tables/tables.h"
#include "runtime/base/embed.h"
#include "runtime/base/file.h"
#include "runtime/data/workbook/worksheet.h"

enum { MOST_TABLE_BYTES = 1 << 30, MOST_FILES = 10000 };

PV_EMBED(pv_stdlib_fairness, "stdlib/fairness.req");
PV_EMBED(pv_stdlib_lists, "stdlib/lists.req");
PV_EMBED(pv_stdlib_quality, "stdlib/quality.req");
PV_EMBED(pv_stdlib_text, "stdlib/text.req");
PV_EMBED(pv_stdlib_units, "stdlib/units.req");

const pv_module pv_modules[] = {
    {"fairness", pv_stdlib_fairness}, {"lists", pv_stdlib_lists}, {"quality", pv_stdlib_quality},
    {"text", pv_stdlib_text},         {"units", pv_stdlib_units}, {NULL, NULL},
};

bool pv_in_library(const pv_compiler *c, pv_place place) {
    return c->program->sources.files[place.file].kind == PV_SOURCE_MODULE;
}

const char *pv_module_defining(pv_text name) {
    for (const pv_module *module = pv_modules; module->name; module++) {
        for (const char *at = module->text; (at = strstr(at, "\nlet "));) {
            at += strlen("\nlet ");
            if (pv_text_equal((pv_text){at, strcspn(at, "( ")}, name)) return module->name;
        }
    }
    return NULL;
}

const char *pv_path_of(const pv_compiler *c, const pv_expr *path, pv_arena *arena) {
    const char *name = path->text.data, *owner = c->program->sources.files[path->place.file].name;
    const char *slash = path->place.file && name[0] != '/' ? strrchr(owner, '/') : NULL;
    while (name[0] == '.' && name[1] == '/') name += 1 + strspn(name + 1, "/");
    return pv_arena_printf(arena, "%.*s%s", slash ? (int)(slash - owner) + 1 : 0, owner, name);
}

static pv_text source_key(pv_compiler *c, pv_source_kind kind, const char *name) {
    pv_buffer_clear(&c->scratch);
    // One file may hold several decision tables, and none is ever looked for by its name.
    size_t serial = kind == PV_SOURCE_DECISIONS ? c->program->sources.file_count : 0;
    pv_buffer_printf(&c->scratch, "%d %zu %s", (int)kind, serial, name);
    return pv_text_of(pv_buffer_string(&c->scratch));
}

static uint32_t find_source(pv_compiler *c, pv_source_kind kind, const char *name) {
    pv_text key = source_key(c, kind, name);
    int32_t found = pv_names_find(&c->paths, key.data, key.size);
    return found < 0 ? PV_NONE : (uint32_t)found + 1;
}

static uint32_t add_source(pv_compiler *c, pv_source_kind kind, const char *name, pv_text content) {
    pv_sources *sources = &c->program->sources;
    pv_text key = source_key(c, kind, name);
    c->reporter.failed |= !pv_sources_add_file(sources, kind, name, content) ||
                          pv_names_add(&c->paths, key.data, key.size) < 0;
    return pv_out_of_memory(c) ? PV_NONE : (uint32_t)sources->file_count - 1;
}

static void refuse_size(pv_compiler *c, pv_place place) {
    pv_mistake(&c->reporter, place,
               "the rules are longer than 16 MB, which is the limit on source");
    pv_advise(&c->reporter, "long lists belong in a `table`");
    c->reporter.stopped = true;
}

static bool is_read_already(const pv_compiler *c, const struct stat *about) {
    for (size_t i = 0; i < c->unit_count; i++) {
        if (c->units[i].inode == about->st_ino && c->units[i].device == about->st_dev) return true;
    }
    return false;
}

// Adds the source, and leaves its bytes in `content`. Only rules keep a copy.
static uint32_t read_from_disk(pv_compiler *c, const pv_expr *path, pv_source_kind kind,
                               const char *name, struct stat *about, pv_buffer *content) {
    pv_sources *sources = &c->program->sources;
    if (sources->file_count >= MOST_FILES) {
        pv_mistake(&c->reporter, path->place,
                   "the rules name more than %s files, which is the limit",
                   pv_show_count(MOST_FILES).text);
        c->reporter.stopped = true;
        return PV_NONE;
    }
    const char *full = pv_sources_path(sources, name, &sources->arena);
    if (!full) return PV_NONE;
    bool found = stat(full, about) == 0;
    if (!found || !S_ISREG(about->st_mode)) {
        const char *why = found ? "it is not an ordinary file" : strerror(errno);
        pv_mistake(&c->reporter, path->place, "cannot read %s: %s",
                   pv_show_text(pv_text_of(full)).text, why);
        if (!found)
            pv_advise(&c->reporter, "a path starts from the folder of the file that names it");
        return PV_NONE;
    }
    // A second path to the same rules is an empty file.
    bool table = kind == PV_SOURCE_TABLE;
    if (!table && is_read_already(c, about)) return add_source(c, kind, name, pv_text_of(""));

    pv_error err;
    size_t limit = table ? MOST_TABLE_BYTES : PV_MAX_SOURCE_BYTES;
    pv_status status = pv_file_read(strcmp(full, "-") ? full : "./-", limit, content, &err);
    if (status == PV_ERROR_MEMORY)
        c->reporter.failed = true;
    else if (status == PV_ERROR_LIMIT && !table)
        refuse_size(c, path->place);
    else if (status != PV_OK)
        pv_mistake(&c->reporter, path->place, "%s", err.message);
    if (status != PV_OK) return PV_NONE;
    uint32_t file = find_source(c, kind, name);
    if (file == PV_NONE)
        file = add_source(c, kind, name,
                          (pv_text){pv_buffer_string(content), table ? 0 : content->size});
    if (file == PV_NONE) return PV_NONE;
    sources->files[file].path = full;
    // A workbook's size changes with each save and with its other sheets, and a fingerprint may
    // not.
    if (table && !pv_may_be_workbook(pv_buffer_view(content)))
        sources->files[file].size = content->size;
    return file;
}

static uint32_t read_rule_file(pv_compiler *c, const pv_expr *path, struct stat *about) {
    const char *name = pv_path_of(c, path, &c->arena);
    if (!name) return PV_NONE;
    pv_buffer content = {0};
    uint32_t file = find_source(c, PV_SOURCE_RULES, name);
    if (file == PV_NONE) file = read_from_disk(c, path, PV_SOURCE_RULES, name, about, &content);
    pv_buffer_free(&content);
    return file;
}

bool pv_read_table_file(pv_compiler *c, const pv_expr *path, pv_buffer *bytes) {
    const char *name = pv_path_of(c, path, &c->arena);
    struct stat about;
    if (!name) return false;
    if (!c->stored) return read_from_disk(c, path, PV_SOURCE_TABLE, name, &about, bytes) != PV_NONE;
    const pv_sources *stored = &c->stored->sources;
    for (const pv_source_file *file = stored->files; file < stored->files + stored->file_count;
         file++) {
        if (file->kind != PV_SOURCE_TABLE || strcmp(file->name, name) != 0) continue;
        pv_buffer_add(bytes, file->content.data, file->content.size);
        c->reporter.failed |= bytes->failed;
        return !bytes->failed;
    }
    pv_mistake(&c->reporter, path->place, "%s was not stored with these rules",
               pv_show_text(path->text).text);
    return false;
}

bool pv_table_options(pv_compiler *c, const pv_declaration *declaration, pv_read_options *out) {
    const pv_expr *range = declaration->range;
    *out = (pv_read_options){.encoding =
                                 declaration->encoding ? declaration->encoding->text.data : NULL,
                             .sheet = declaration->sheet ? declaration->sheet->text.data : NULL,
                             .lookup = true,
                             .format1 = c->program->sources.former & PV_FORMER_TABLES};
    if (!range || pv_area_read(range->text.data, &out->range)) return true;
    pv_mistake(&c->reporter, range->place, "`%s` is no range of cells",
               pv_show_text(range->text).text);
    pv_advise(&c->reporter, "give the top left cell and the bottom right one, as in \"B4:H20\"");
    return false;
}

static bool name_sheet(pv_compiler *c, uint32_t file, const char *sheet) {
    pv_sources *sources = &c->program->sources;
    if (file != PV_NONE && sheet)
        sources->files[file].sheet = pv_arena_string(&sources->arena, sheet);
    return !pv_out_of_memory(c);
}

bool pv_add_decision_source(pv_compiler *c, const pv_expr *path, const char *sheet,
                            pv_text content) {
    const char *name = pv_path_of(c, path, &c->arena);
    return name && name_sheet(c, add_source(c, PV_SOURCE_DECISIONS, name, content), sheet);
}

static uint32_t read_module(pv_compiler *c, const pv_expr *name) {
    uint32_t file = find_source(c, PV_SOURCE_MODULE, name->text.data);
    if (file != PV_NONE) return file;
    pv_suggestion suggestion = {.word = name->text};
    for (const pv_module *module = pv_modules; module->name; module++) {
        if (strcmp(module->name, name->text.data) == 0)
            return add_source(c, PV_SOURCE_MODULE, module->name, pv_text_of(module->text));
        pv_suggestion_offer(&suggestion, pv_text_of(module->name));
    }
    pv_mistake(&c->reporter, name->place, "the standard library has no module `%s`",
               pv_show_text(name->text).text);
    if (suggestion.best.data)
        pv_advise(&c->reporter, "did you mean `%s`?", suggestion.best.data);
    else
        pv_advise(&c->reporter,
                  "it has fairness, lists, quality, text and units; a file's name goes in quotes");
    return PV_NONE;
}

static void add_unit(pv_compiler *c, uint32_t file, const struct stat *about, pv_place named_at) {
    pv_text content = c->program->sources.files[file].content;
    c->source_bytes += content.size;
    if (c->source_bytes > PV_MAX_SOURCE_BYTES) {
        refuse_size(c, named_at);
        return;
    }
    pv_rule_file *unit = PV_PUSH(&c->arena, c->units, c->unit_count);
    if (!unit) return;
    *unit = (pv_rule_file){.file = file, .device = about->st_dev, .inode = about->st_ino};
    pv_syntax_parse(&unit->syntax, content, file, &c->reporter);
}

static void follow_use(pv_compiler *c, const pv_expr *target) {
    size_t known = c->program->sources.file_count;
    struct stat about = {0};
    uint32_t file =
        target->kind == PV_EXPR_NAME ? read_module(c, target) : read_rule_file(c, target, &about);
    if (file == PV_NONE)
        c->incomplete = true;
    else if (file >= known)
        add_unit(c, file, &about, target->place);
}

// Stored rules bring every file that they use, even the library's, so no path is followed.
static void add_stored_files(pv_compiler *c) {
    const pv_sources *stored = &c->stored->sources;
    for (size_t i = 1; i < stored->file_count && !pv_halted(c, (pv_place){0}); i++) {
        const pv_source_file *from = &stored->files[i];
        bool table = from->kind == PV_SOURCE_TABLE;
        uint32_t file =
            add_source(c, from->kind, from->name, table ? pv_text_of("") : from->content);
        if (file == PV_NONE) return;
        c->program->sources.files[file].size = from->size;
        if (from->kind == PV_SOURCE_DECISIONS)
            name_sheet(c, file, from->sheet);
        else if (!table)
            add_unit(c, file, &(struct stat){0}, (pv_place){0});
    }
}

void pv_read_units(pv_compiler *c) {
    struct stat about;
    if (c->stored || stat(c->program->sources.files[0].name, &about) != 0) about = (struct stat){0};
    add_unit(c, 0, &about, (pv_place){0});
    if (c->stored) add_stored_files(c);
    for (size_t u = 0; u < c->unit_count; u++) {
        pv_syntax syntax = c->units[u].syntax;
        for (size_t i = 0; i < syntax.declaration_count && !pv_halted(c, (pv_place){0}); i++) {
            const pv_declaration *declaration = &syntax.declarations[i];
            if (declaration->kind != PV_DECLARE_USE) continue;
            if (declaration->broken)
                c->incomplete = true;
            else if (!c->stored || declaration->value->kind == PV_EXPR_NAME)
                follow_use(c, declaration->value);
        }
    }
}
