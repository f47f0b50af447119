#include "runtime/data/workbook/package.h"

#include <expat.h>
#include <stdio.h>
#include <strings.h>
#include <zip.h>

#include "runtime/base/library.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/data/limits.h"

// clang-format off
#define ZIP_FUNCTIONS(X) \
    X(zip_source_file_create) X(zip_source_buffer_create) X(zip_source_free) \
    X(zip_open_from_source) X(zip_discard) X(zip_name_locate) X(zip_stat_index) \
    X(zip_fopen_index) X(zip_fread) X(zip_fclose) X(zip_get_error) X(zip_file_get_error) \
    X(zip_error_init) X(zip_error_fini) X(zip_error_code_zip) X(zip_error_strerror)
#define XML_FUNCTIONS(X) \
    X(XML_ParserCreate) X(XML_ParserFree) X(XML_SetUserData) X(XML_SetElementHandler) \
    X(XML_SetCharacterDataHandler) X(XML_SetStartDoctypeDeclHandler) X(XML_SetXmlDeclHandler) \
    X(XML_Parse) X(XML_StopParser) X(XML_GetErrorCode) X(XML_ErrorString) \
    X(XML_GetCurrentByteIndex)
// clang-format on
#define MEMBER(name) __typeof__(name) *(name);
#define SYMBOL(name) {#name, offsetof(pv_package, name)},

// Newer Expats deprecate XML_GetCurrentByteIndex for a function that older ones lack.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

struct pv_package {
    ZIP_FUNCTIONS(MEMBER)
    XML_FUNCTIONS(MEMBER)
    zip_t *archive;
    uint64_t packed, unpacked; // bytes: of the file, and of all that has been parsed
};

static pv_status load_libraries(pv_package *package, pv_error *err) {
    static const pv_imported zip_symbols[] = {ZIP_FUNCTIONS(SYMBOL)};
    static const pv_imported xml_symbols[] = {XML_FUNCTIONS(SYMBOL)};
    static const char *const zip_files[] = {"libzip.so.4", "libzip.so.5", "libzip.so", NULL};
    static const char *const xml_files[] = {"libexpat.so.1", "libexpat.so", NULL};
    static const pv_library libraries[] = {
        {"reading a workbook", "libzip4", zip_files, zip_symbols, PV_COUNT(zip_symbols)},
        {"reading a workbook", "libexpat1", xml_files, xml_symbols, PV_COUNT(xml_symbols)}};
    PV_TRY(pv_library_load(&libraries[0], package, err));
    return pv_library_load(&libraries[1], package, err);
}

static pv_status fail_zip(const pv_package *package, zip_error_t *cause, pv_error *err) {
    if (package->zip_error_code_zip(cause) == ZIP_ER_MEMORY) return pv_fail_memory(err);
    return pv_fail(err, PV_ERROR_DATA, "the workbook is damaged or cut short (%s)",
                   package->zip_error_strerror(cause));
}

pv_status pv_package_open(pv_stream *stream, pv_package **out, pv_error *err) {
    pv_package *package = *out = pv_alloc(1, sizeof *package);
    if (!package) return pv_fail_memory(err);
    PV_TRY(load_libraries(package, err));
    // A zip archive lists its parts at its end, so one that comes down a pipe is held in memory.
    pv_text bytes = {0};
    const char *path = pv_stream_plain_file(stream, &package->packed);
    if (!path) {
        PV_TRY(pv_stream_whole(stream, &bytes, err));
        package->packed = bytes.size;
    }
    zip_error_t cause;
    package->zip_error_init(&cause);
    zip_source_t *source =
        path ? package->zip_source_file_create(path, 0, -1, &cause)
             : package->zip_source_buffer_create(bytes.data, bytes.size, 0, &cause);
    if (source) package->archive = package->zip_open_from_source(source, ZIP_RDONLY, &cause);
    if (source && !package->archive) package->zip_source_free(source);
    pv_status status = package->archive ? PV_OK : fail_zip(package, &cause, err);
    package->zip_error_fini(&cause);
    return status;
}

// Case does not count in a part's name, but only the exact name is found without a search.
static zip_int64_t locate(const pv_package *package, const char *name) {
    zip_int64_t index = package->zip_name_locate(package->archive, name, 0);
    return index >= 0 ? index : package->zip_name_locate(package->archive, name, ZIP_FL_NOCASE);
}

bool pv_package_has(const pv_package *package, const char *name) {
    return locate(package, name) >= 0;
}

void pv_package_free(pv_package *package) {
    if (package && package->archive) package->zip_discard(package->archive);
    free(package);
}

void pv_xml_fail(pv_xml_part *part, pv_status status, const char *format, ...) {
    if (part->failure.status != PV_OK) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(part->failure.message, sizeof part->failure.message, format, arguments);
    va_end(arguments);
    part->failure.status = status;
    part->package->XML_StopParser(part->parser, XML_FALSE);
}

static const char *local_name(const char *name) {
    for (const char *at = name; *at; at++) {
        if (*at == ':') return at + 1;
    }
    return name;
}

// Expat may still call a handler or two after it is told to stop.
static void on_start(void *context, const char *name, const char **attributes) {
    pv_xml_part *part = context;
    if (++part->depth > PV_MOST_NESTING)
        pv_xml_fail(part, PV_ERROR_LIMIT,
                    "the workbook's XML is nested deeper than the limit of %d", PV_MOST_NESTING);
    if (part->failure.status == PV_OK) part->enter(part->context, local_name(name), attributes);
}

static void on_end(void *context, const char *name) {
    pv_xml_part *part = context;
    part->depth--;
    if (part->leave && part->failure.status == PV_OK) part->leave(part->context, local_name(name));
    part->text = NULL;
}

static void on_text(void *context, const char *text, int size) {
    pv_xml_part *part = context;
    if (!part->text) return;
    pv_buffer_add(part->text, text, (size_t)size);
    if (part->text->failed) pv_xml_fail(part, PV_ERROR_MEMORY, "out of memory");
    if (part->text->size > part->text_limit)
        pv_xml_fail(part, PV_ERROR_LIMIT, "a cell is longer than the limit of %d MB",
                    PV_MOST_CELL_BYTES / PV_MEGABYTE);
}

static void on_declaration(void *context, const char *version, const char *encoding, int alone) {
    (void)version, (void)alone;
    ((pv_xml_part *)context)->other_encoding = encoding && strcasecmp(encoding, "UTF-8") != 0;
}

// No workbook has one, and its entities could multiply the text without end.
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset) {
    (void)name, (void)system, (void)public, (void)has_subset;
    pv_xml_fail(context, PV_ERROR_DATA, "the workbook's XML has a DOCTYPE, which is not allowed");
}

// The archive says how large a part is, and unpacking holds it to that, so this refuses at once.
static pv_status check_size(const pv_package *package, uint64_t size, pv_error *err) {
    uint64_t most = (uint64_t)PV_MOST_WORKBOOK_MEGABYTES * PV_MEGABYTE;
    if (size > most || package->unpacked + size > most)
        return pv_fail(
            err, PV_ERROR_LIMIT,
            "the workbook unpacks to more than the limit of %d GB; save the sheet as CSV",
            PV_MOST_WORKBOOK_MEGABYTES >> 10);
    uint64_t total = package->unpacked + size;
    if (total <= PV_FREE_WORKBOOK_BYTES || total / PV_MOST_WORKBOOK_RATIO <= package->packed)
        return PV_OK;
    return pv_fail(err, PV_ERROR_LIMIT,
                   "the workbook unpacks to more than %d MB, at over %d times its size, which is "
                   "the limit; if it is real data, save the sheet as CSV",
                   PV_FREE_WORKBOOK_BYTES / PV_MEGABYTE, PV_MOST_WORKBOOK_RATIO);
}

pv_status pv_xml_open_cutting(pv_xml_part *cutting, pv_package *package, const char *name,
                              pv_error *err) {
    cutting->package = package;
    cutting->name = name;
    if (!(cutting->parser = package->XML_ParserCreate(NULL))) return pv_fail_memory(err);
    package->XML_SetUserData(cutting->parser, cutting);
    package->XML_SetElementHandler(cutting->parser, on_start, on_end);
    package->XML_SetCharacterDataHandler(cutting->parser, on_text);
    package->XML_SetStartDoctypeDeclHandler(cutting->parser, on_doctype);
    package->XML_SetXmlDeclHandler(cutting->parser, on_declaration);
    return PV_OK;
}

pv_status pv_xml_open(pv_xml_part *part, pv_package *package, const char *name, pv_error *err) {
    part->package = package;
    part->name = name;
    zip_int64_t index = locate(package, name);
    zip_stat_t facts;
    if (index < 0 || package->zip_stat_index(package->archive, (zip_uint64_t)index, 0, &facts) != 0)
        return pv_fail(err, PV_ERROR_DATA, "the workbook is damaged: it lacks its part %s",
                       pv_show_text(pv_text_of(name)).text);
    part->size = facts.size;
    PV_TRY(check_size(package, part->size, err));
    part->file = package->zip_fopen_index(package->archive, (zip_uint64_t)index, 0);
    if (!part->file) return fail_zip(package, package->zip_get_error(package->archive), err);
    return pv_xml_open_cutting(part, package, name, err);
}

static pv_status fail_damaged(const pv_xml_part *part, const char *cause, pv_error *err) {
    return pv_fail(err, PV_ERROR_DATA, "the workbook is damaged, in its part %s: %s",
                   pv_show_text(pv_text_of(part->name)).text, cause);
}

pv_status pv_xml_unpack(pv_xml_part *part, pv_buffer *out, pv_error *err) {
    enum { BLOCK = 1 << 18 };
    pv_package *package = part->package;
    for (size_t left = BLOCK; left && !part->unpacked;) {
        char *room = pv_buffer_room(out, left);
        if (!room) return pv_fail_memory(err);
        zip_int64_t size = package->zip_fread(part->file, room, left);
        if (size < 0) return fail_zip(package, package->zip_file_get_error(part->file), err);
        part->unpacked = size == 0;
        left -= (size_t)size;
        out->size += (size_t)size;
        out->data[out->size] = 0;
        part->taken += (uint64_t)size;
        package->unpacked += (uint64_t)size;
    }
    return part->taken > part->size ? fail_damaged(part, "it is longer than it says", err) : PV_OK;
}

pv_status pv_xml_parse(pv_xml_part *part, pv_text xml, bool last, pv_error *err) {
    enum { LONGEST_TAG = 2 * PV_MEGABYTE };
    const pv_package *package = part->package;
    part->ended = last;
    part->parsed += xml.size;
    if (package->XML_Parse(part->parser, xml.data, (int)xml.size, last) == XML_STATUS_ERROR) {
        if (part->failure.status != PV_OK) return (*err = part->failure).status;
        enum XML_Error cause = package->XML_GetErrorCode(part->parser);
        if (cause == XML_ERROR_NO_MEMORY) return pv_fail_memory(err);
        return fail_damaged(part, package->XML_ErrorString(cause), err);
    }
    // Expat holds an unfinished tag whole. Where it puts off reading that again, it gives no index.
    XML_Index reached = package->XML_GetCurrentByteIndex(part->parser);
    if (reached >= 0) part->reached = (uint64_t)reached;
    return part->parsed - part->reached > LONGEST_TAG
               ? fail_damaged(part, "a tag does not end", err)
               : PV_OK;
}

bool pv_xml_is_at_rest(const pv_xml_part *part) {
    return part->reached == part->parsed;
}

void pv_xml_close(pv_xml_part *part) {
    if (part->parser) part->package->XML_ParserFree(part->parser);
    if (part->file) part->package->zip_fclose(part->file);
    part->parser = NULL;
    part->file = NULL;
}

pv_status pv_xml_read(pv_xml_part *part, pv_package *package, const char *name, pv_error *err) {
    pv_status status = pv_xml_open(part, package, name, err);
    pv_buffer block = {0};
    while (status == PV_OK && !part->ended) {
        pv_buffer_clear(&block);
        status = pv_xml_unpack(part, &block, err);
        if (status == PV_OK)
            status = pv_xml_parse(part, pv_buffer_view(&block), part->unpacked, err);
    }
    pv_buffer_free(&block);
    pv_xml_close(part);
    return status;
}

const char *pv_xml_attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2) {
        if (!strcmp(local_name(*attributes), name)) return attributes[1];
    }
    return "";
}

bool pv_xml_is_true(const char *value) {
    return !strcmp(value, "1") || !strcmp(value, "true");
}

uint32_t pv_xml_number(const char *value) {
    uint64_t number = 0;
    const char *at = value;
    for (; pv_is_digit(*at) && number < UINT32_MAX; at++)
        number = 10 * number + (uint64_t)(*at - '0');
    return at == value || *at || number >= UINT32_MAX ? UINT32_MAX : (uint32_t)number;
}
