// A workbook stores dates and times as numbers of days, and only a cell's style tells them apart.
#include "runtime/base/names.h"
#include "runtime/data/workbook/book.h"

static pv_number_format built_in_format(uint32_t id) {
    if (id == 9 || id == 10) return PV_FORMAT_PERCENT;
    if (id == 46 || id == 79) return PV_FORMAT_DURATION;
    bool dated = (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 45 && id <= 47) ||
                 (id >= 50 && id <= 58) || (id >= 71 && id <= 81);
    return dated ? PV_FORMAT_DATE : PV_FORMAT_PLAIN;
}

// Reads the first section of a code, without what is quoted, escaped or in brackets.
static pv_cell_style read_format_code(const char *code) {
    enum { MOST_PADDED = 32 };
    size_t zeros = strspn(code, "0");
    if (!code[zeros] && zeros <= MOST_PADDED) return (pv_cell_style){.digits = (uint8_t)zeros};
    bool dated = false, digits = false, percent = false;
    for (const char *at = code; *at && *at != ';'; at++) {
        if (*at == '[' && at[1] != ']' && at[1 + strspn(at + 1, "hHmMsS")] == ']')
            return (pv_cell_style){.format = PV_FORMAT_DURATION};
        if (*at == '[' || *at == '"')
            at = strchrnul(at + 1, *at == '[' ? ']' : '"');
        else if (strchr("\\_*", *at))
            at++;
        else if (strchr("dDmMyYhHsS", *at))
            dated = true;
        else if (strchr("0#?", *at))
            digits |= !dated; // After the seconds they are a fraction; before, `m` is a unit.
        else
            percent |= *at == '%';
        if (!*at) break;
    }
    return (pv_cell_style){.format = dated && !digits ? PV_FORMAT_DATE
                                     : percent        ? PV_FORMAT_PERCENT
                                                      : PV_FORMAT_PLAIN};
}

typedef struct style_list {
    pv_xml_part part;
    pv_book *book;
    enum { ELSEWHERE, IN_FORMATS, IN_FONTS, IN_STYLES } section;
    pv_names format_ids;
    pv_cell_style *formats; // by id
    size_t format_count;
    bool *struck_fonts;
    size_t font_count;
} style_list;

static void add_format(style_list *self, const char **attributes) {
    uint32_t id = pv_xml_number(pv_xml_attribute(attributes, "numFmtId"));
    int32_t number = pv_names_add(&self->format_ids, &id, sizeof id);
    self->book->arena.failed |= number < 0;
    if ((size_t)number != self->format_count) return;
    pv_cell_style *added = PV_PUSH(&self->book->arena, self->formats, self->format_count);
    if (added) *added = read_format_code(pv_xml_attribute(attributes, "formatCode"));
}

static void add_style(style_list *self, const char **attributes) {
    pv_book *book = self->book;
    uint32_t id = pv_xml_number(pv_xml_attribute(attributes, "numFmtId"));
    uint32_t font = pv_xml_number(pv_xml_attribute(attributes, "fontId"));
    int32_t custom = pv_names_find(&self->format_ids, &id, sizeof id);
    pv_cell_style *added = PV_PUSH(&book->arena, book->styles, book->style_count);
    if (!added) return;
    *added = custom >= 0 ? self->formats[custom] : (pv_cell_style){.format = built_in_format(id)};
    added->struck = font < self->font_count && self->struck_fonts[font];
}

// Named styles and conditional formats have elements of the same names, so the section counts.
static void enter(void *context, const char *element, const char **attributes) {
    style_list *self = context;
    if (self->part.depth == 2)
        self->section = !strcmp(element, "numFmts")   ? IN_FORMATS
                        : !strcmp(element, "fonts")   ? IN_FONTS
                        : !strcmp(element, "cellXfs") ? IN_STYLES
                                                      : ELSEWHERE;
    else if (self->section == IN_FORMATS && !strcmp(element, "numFmt"))
        add_format(self, attributes);
    else if (self->section == IN_STYLES && !strcmp(element, "xf"))
        add_style(self, attributes);
    else if (self->section == IN_FONTS && !strcmp(element, "font"))
        PV_PUSH(&self->book->arena, self->struck_fonts, self->font_count);
    else if (self->section == IN_FONTS && self->font_count && !strcmp(element, "strike"))
        self->struck_fonts[self->font_count - 1] = pv_strikes(attributes);
    if (self->book->arena.failed) pv_xml_fail(&self->part, PV_ERROR_MEMORY, "out of memory");
}

pv_status pv_book_read_styles(pv_book *book, const char *part, pv_error *err) {
    style_list list = {.part = {.enter = enter, .context = &list}, .book = book};
    pv_status status = pv_xml_read(&list.part, book->package, part, err);
    pv_names_free(&list.format_ids);
    return status;
}
