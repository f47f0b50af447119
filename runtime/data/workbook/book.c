// Follows a package's relationships to the workbook, and from there to its sheets.
#include "runtime/data/workbook/book.h"

#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/data/limits.h"

// The relationships of one part.
typedef struct links {
    pv_xml_part part;
    pv_arena *arena;
    pv_text folder; // of the part that they belong to, with its last slash
    const char *document, *strings, *styles;
    pv_names sheet_ids;
    const char **sheet_parts; // by id
    size_t sheet_count;
} links;

// A target is absolute, or starts from the folder.
static const char *resolve(pv_arena *arena, pv_text folder, const char *target) {
    if (*target == '/') return pv_arena_string(arena, target + 1);
    while (!strncmp(target, "./", 2) || !strncmp(target, "../", 3)) {
        if (target[1] == '.' && folder.size) {
            const char *slash = memrchr(folder.data, '/', folder.size - 1);
            folder.size = slash ? (size_t)(slash - folder.data) + 1 : 0;
        }
        target = strchr(target, '/') + 1;
    }
    return pv_arena_printf(arena, "%.*s%s", (int)folder.size, folder.data, target);
}

static void add_sheet_link(links *self, const char *id, const char *part) {
    int32_t number = pv_names_add(&self->sheet_ids, id, strlen(id));
    self->arena->failed |= number < 0;
    if ((size_t)number != self->sheet_count) return;
    const char **added = PV_PUSH(self->arena, self->sheet_parts, self->sheet_count);
    if (added) *added = part;
}

static void enter_link(void *context, const char *element, const char **attributes) {
    links *self = context;
    const char *type = strrchr(pv_xml_attribute(attributes, "Type"), '/');
    if (strcmp(element, "Relationship") != 0 || !type) return;
    const char *part = resolve(self->arena, self->folder, pv_xml_attribute(attributes, "Target"));
    if (!strcmp(type, "/officeDocument")) self->document = part;
    if (!strcmp(type, "/sharedStrings")) self->strings = part;
    if (!strcmp(type, "/styles")) self->styles = part;
    if (!strcmp(type, "/worksheet")) add_sheet_link(self, pv_xml_attribute(attributes, "Id"), part);
    if (self->arena->failed) pv_xml_fail(&self->part, PV_ERROR_MEMORY, "out of memory");
}

// `owner` is "" for those of the package itself.
static pv_status read_links(pv_book *book, const char *owner, links *out, pv_error *err) {
    enum { LONGEST_NAME = 1024 };
    if (strlen(owner) > LONGEST_NAME)
        return pv_fail(err, PV_ERROR_DATA, "the workbook is damaged: a part's name is too long");
    const char *slash = strrchr(owner, '/'), *file = slash ? slash + 1 : owner;
    out->part = (pv_xml_part){.enter = enter_link, .context = out};
    out->arena = &book->arena;
    out->folder = (pv_text){owner, (size_t)(file - owner)};
    const char *name =
        pv_arena_printf(&book->arena, "%.*s_rels/%s.rels", (int)out->folder.size, owner, file);
    if (!name) return pv_fail_memory(err);
    return pv_package_has(book->package, name) ? pv_xml_read(&out->part, book->package, name, err)
                                               : PV_OK;
}

typedef struct contents {
    pv_xml_part part;
    pv_book *book;
    const links *links;
} contents;

static void add_sheet(contents *self, const char **attributes) {
    pv_book *book = self->book;
    const char *id = pv_xml_attribute(attributes, "id");
    const char *state = pv_xml_attribute(attributes, "state");
    int32_t link = pv_names_find(&self->links->sheet_ids, id, strlen(id));
    if (link < 0) return; // a chart
    pv_buffer name = {0};
    pv_buffer_puts(&name, pv_xml_attribute(attributes, "name"));
    pv_unescape_cell(&name, 0);
    pv_book_sheet sheet = {.name = pv_arena_text(&book->arena, pv_buffer_view(&name)).data,
                           .part = self->links->sheet_parts[link],
                           .hidden = *state && strcmp(state, "visible") != 0};
    pv_book_sheet *added = PV_PUSH(&book->arena, book->sheets, book->sheet_count);
    if (added) *added = sheet;
    if (name.failed || book->arena.failed)
        pv_xml_fail(&self->part, PV_ERROR_MEMORY, "out of memory");
    if (book->sheet_count > PV_MOST_SHEETS)
        pv_xml_fail(&self->part, PV_ERROR_LIMIT, "the workbook has more than the limit of %s",
                    pv_show_counted(PV_MOST_SHEETS, "sheet").text);
    pv_buffer_free(&name);
}

// An extension may hold a second <workbookPr>, which says nothing of dates.
static void enter_contents(void *context, const char *element, const char **attributes) {
    contents *self = context;
    if (!strcmp(element, "sheet")) add_sheet(self, attributes);
    if (!strcmp(element, "workbookPr"))
        self->book->from_1904 |= pv_xml_is_true(pv_xml_attribute(attributes, "date1904"));
    if (!strcmp(element, "calcPr"))
        self->book->uncalculated |= pv_xml_is_true(pv_xml_attribute(attributes, "fullCalcOnLoad"));
}

static pv_status refuse_archive(const pv_book *book, const char *document, pv_error *err) {
    static const char resave[] = "save it as an Excel workbook (.xlsx), or the sheet as CSV";
    const char *ending = document ? strrchr(document, '.') : NULL;
    if (ending && !strcmp(ending, ".bin"))
        return pv_fail(err, PV_ERROR_DATA, "this is a binary workbook (.xlsb); %s", resave);
    if (pv_package_has(book->package, "content.xml"))
        return pv_fail(err, PV_ERROR_DATA, "this is an OpenDocument file, such as .ods; %s",
                       resave);
    if (document)
        return pv_fail(err, PV_ERROR_DATA, "this is an Office document with no worksheet in it");
    return pv_fail(err, PV_ERROR_DATA, "this is a zip archive, but no workbook (.xlsx); unpack it");
}

static pv_status read_book(pv_book *book, links *top, links *own, pv_error *err) {
    PV_TRY(read_links(book, "", top, err));
    const char *document = top->document;
    if (document) PV_TRY(read_links(book, document, own, err));
    if (!own->sheet_count || strstr(document, ".bin")) return refuse_archive(book, document, err);
    contents listed = {{.enter = enter_contents, .context = &listed}, book, own};
    PV_TRY(pv_xml_read(&listed.part, book->package, document, err));
    if (!book->sheet_count) return refuse_archive(book, document, err);
    // Some writers link to parts that they leave out.
    if (own->styles && pv_package_has(book->package, own->styles))
        PV_TRY(pv_book_read_styles(book, own->styles, err));
    if (own->strings && pv_package_has(book->package, own->strings))
        PV_TRY(pv_book_read_strings(book, own->strings, err));
    return PV_OK;
}

pv_status pv_book_open(pv_book *book, pv_stream *stream, pv_error *err) {
    PV_TRY(pv_package_open(stream, &book->package, err));
    links top = {0}, own = {0};
    pv_status status = read_book(book, &top, &own, err);
    pv_names_free(&top.sheet_ids);
    pv_names_free(&own.sheet_ids);
    return status;
}

void pv_book_free(pv_book *book) {
    pv_package_free(book->package);
    pv_buffer_free(&book->string_text);
    free(book->strings);
    pv_arena_free(&book->arena);
}
