// A workbook stores dates and times as numbers of days, and only a cell's style tells them apart.
#include <math.h>

#include "runtime/base/calendar.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/data/cells/spelling.h"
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

enum { DAY_MILLISECONDS = 86400000 };

static void print_clock(int64_t milliseconds, pv_buffer *out) {
    int64_t seconds = milliseconds / 1000;
    pv_buffer_printf(out, "%02d:%02d:%02d", (int)(seconds / 3600), (int)(seconds / 60 % 60),
                     (int)(seconds % 60));
    if (milliseconds % 1000) pv_buffer_printf(out, ".%03d", (int)(milliseconds % 1000));
}

// Without printf, which would take as long as all the rest of the cell.
static void print_date(pv_date date, pv_buffer *out) {
    char text[] = "0000-00-00";
    int digits = (date.year * 100 + date.month) * 100 + date.day;
    for (char *at = text + sizeof text - 2; digits; at--) {
        if (*at == '-') continue;
        *at = (char)('0' + digits % 10);
        digits /= 10;
    }
    pv_buffer_add(out, text, sizeof text - 1);
}

// Times are rounded to the millisecond, since 10:10:10 has no exact fraction of a day.
static pv_cell_kind print_days(const pv_book *book, double days, bool is_duration, pv_buffer *out) {
    // Counted from 1900, day 60 is a 29 February that never was.
    enum { LEAP_DAY = 60, EPOCH_FROM_1900 = 25569, EPOCH_FROM_1904 = 24107 };
    bool fits = fabs(days) < PV_LAST_DAY + EPOCH_FROM_1900 + 1;
    int64_t milliseconds = fits ? llround(fabs(days) * DAY_MILLISECONDS) : 0;
    int64_t day = milliseconds / DAY_MILLISECONDS;
    if (fits && (is_duration || (days >= 0 && !day))) {
        if (days < 0) pv_buffer_puts(out, "-");
        print_clock(milliseconds, out);
        return PV_CELL_TEXT;
    }
    fits &= days >= 0 && (book->from_1904 || day != LEAP_DAY);
    day -= book->from_1904 ? EPOCH_FROM_1904 : EPOCH_FROM_1900 - (day < LEAP_DAY);
    if (!fits || day > PV_LAST_DAY) {
        pv_buffer_printf(out, "the number %s, formatted as a date that does not exist,",
                         pv_show_number(days).text);
        return PV_CELL_UNREADABLE;
    }
    print_date(pv_date_from_days((int)day), out);
    if (milliseconds % DAY_MILLISECONDS) {
        pv_buffer_puts(out, "T");
        print_clock(milliseconds % DAY_MILLISECONDS, out);
    }
    return PV_CELL_DATE;
}

// Most numbers are: up to 15 digits, perhaps with a point, and no needless zero.
static bool is_shortest(pv_text stored) {
    size_t points = 0;
    if (stored.size > 15 || !pv_is_digit(stored.data[0]) ||
        (stored.data[0] == '0' && stored.size > 1 && stored.data[1] != '.'))
        return false;
    for (size_t at = 1; at < stored.size; at++) {
        if (!pv_is_digit(stored.data[at]) && (stored.data[at] != '.' || points++)) return false;
    }
    return !points || stored.data[stored.size - 1] > '0';
}

pv_cell_kind pv_book_print_number(const pv_book *book, pv_text stored, pv_cell_style style,
                                  pv_buffer *out) {
    if (style.format == PV_FORMAT_PLAIN && style.digits < 2 && is_shortest(stored)) {
        pv_buffer_add(out, stored.data, stored.size);
        return PV_CELL_NUMBER;
    }
    double number;
    if (!pv_number_read_plain(stored, '.', &number) &&
        pv_number_read(stored, PV_MARK_POINT, &number) != PV_FLAW_NONE) {
        pv_buffer_printf(out, "the damaged number `%s`", pv_show_text(stored).text);
        return PV_CELL_UNREADABLE;
    }
    if (style.format == PV_FORMAT_DATE || style.format == PV_FORMAT_DURATION)
        return print_days(book, number, style.format == PV_FORMAT_DURATION, out);
    if (style.digits > 1 && number >= 0 && number == floor(number))
        pv_buffer_printf(out, "%0*.0f", style.digits, number);
    else
        pv_print_shortened(stored, number, out);
    return style.format == PV_FORMAT_PERCENT ? PV_CELL_PERCENT : PV_CELL_NUMBER;
}
