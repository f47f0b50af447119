// The inside of an .xlsx file: a zip archive whose parts are XML, each parsed as it is unpacked.
// libzip and Expat are loaded on first use.
#ifndef PV_DATA_WORKBOOK_PACKAGE_H
#define PV_DATA_WORKBOOK_PACKAGE_H

#include "runtime/data/bytes/bytes.h"

typedef struct pv_package pv_package;

// The stream must outlive the package, which the caller frees whatever the status.
pv_status pv_package_open(pv_stream *stream, pv_package **out, pv_error *err);
bool pv_package_has(const pv_package *package, const char *name);
void pv_package_free(pv_package *package);

// The caller sets the first three members, and leaves the rest 0. Names of elements come without
// their prefixes, which vary with the writer, as namespaces do between Strict files and the others.
typedef struct pv_xml_part {
    void (*enter)(void *context, const char *element, const char **attributes);
    void (*leave)(void *context, const char *element); // may be NULL
    void *context;

    pv_buffer *text;                       // where a handler wants character data appended, or NULL
    size_t text_limit;                     // the size that it may not pass
    pv_error failure;                      // the first that a handler reported
    bool unpacked, ended;                  // all of it has been unpacked; parsed
    bool other_encoding;                   // than UTF-8
    uint64_t size, taken, parsed, reached; // bytes; the last are those of whole tags

    pv_package *package;
    const char *name;
    struct zip_file *file;
    struct XML_ParserStruct *parser;
    size_t depth;
} pv_xml_part;

// The part may not move until it is closed, which the caller does whatever the status.
pv_status pv_xml_open(pv_xml_part *part, pv_package *package, const char *name, pv_error *err);
// For XML that the caller has cut from a part, so that another thread can parse it.
pv_status pv_xml_open_cutting(pv_xml_part *cutting, pv_package *package, const char *name,
                              pv_error *err);
// Appends the next block.
pv_status pv_xml_unpack(pv_xml_part *part, pv_buffer *out, pv_error *err);
pv_status pv_xml_parse(pv_xml_part *part, pv_text xml, bool last, pv_error *err);
// Whether the parser is between two tags.
bool pv_xml_is_at_rest(const pv_xml_part *part);
void pv_xml_close(pv_xml_part *part);
// Opens, parses to the end, and closes.
pv_status pv_xml_read(pv_xml_part *part, pv_package *package, const char *name, pv_error *err);

// For handlers:

// Ends the parsing.
void pv_xml_fail(pv_xml_part *part, pv_status status, const char *format, ...) PV_PRINTF(3, 4);
// Its value, whatever its prefix, or "".
const char *pv_xml_attribute(const char **attributes, const char *name);
bool pv_xml_is_true(const char *value);
// UINT32_MAX unless it is a whole number below that.
uint32_t pv_xml_number(const char *value);

#endif
