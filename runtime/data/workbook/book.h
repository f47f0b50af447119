// What the sheets of a workbook share: its strings, its styles and its calendar.
#ifndef PV_DATA_WORKBOOK_BOOK_H
#define PV_DATA_WORKBOOK_BOOK_H

#include "runtime/data/cells/cells.h"
#include "runtime/data/workbook/package.h"

typedef enum pv_number_format {
    PV_FORMAT_PLAIN,
    PV_FORMAT_PERCENT,
    PV_FORMAT_DATE, // or a moment, or a time of day
    PV_FORMAT_DURATION,
} pv_number_format;

typedef struct pv_cell_style {
    uint8_t format; // a pv_number_format
    uint8_t digits; // to which zeros pad a whole number, as in a postcode
    bool struck;
} pv_cell_style;

// A string ends where the next begins.
typedef struct pv_shared_string {
    uint32_t end;
    bool struck;
} pv_shared_string;

typedef struct pv_book_sheet {
    const char *name, *part;
    bool hidden;
} pv_book_sheet;

// Starts as {0}.
typedef struct pv_book {
    pv_arena arena;
    pv_package *package;
    pv_book_sheet *sheets; // in the order of their tabs, and without charts
    size_t sheet_count;
    bool from_1904;
    bool uncalculated; // its writer left the formulas for a spreadsheet to work out

    pv_cell_style *styles;
    size_t style_count;
    pv_buffer string_text;
    pv_shared_string *strings;
    size_t string_count, string_capacity, longest_string;
} pv_book;

// book.c. The stream must outlive the book, which the caller frees whatever the status.
pv_status pv_book_open(pv_book *book, pv_stream *stream, pv_error *err);
void pv_book_free(pv_book *book);

// strings.c
pv_status pv_book_read_strings(pv_book *book, const char *part, pv_error *err);

// Gathers a string from the elements within its own, leaving out phonetic runs.
typedef struct pv_rich_text {
    pv_buffer *out;
    size_t start;
    bool phonetic, run_struck, struck;
} pv_rich_text;

void pv_rich_text_enter(pv_rich_text *text, pv_xml_part *part, const char *element,
                        const char **attributes);
void pv_rich_text_leave(pv_rich_text *text, const char *element);
// Turns each escape such as _x000D_ into its character, in what `text` holds from `start` on.
void pv_unescape_cell(pv_buffer *text, size_t start);
// For a <strike> element.
bool pv_strikes(const char **attributes);

// styles.c
pv_status pv_book_read_styles(pv_book *book, const char *part, pv_error *err);

// numbers.c. Appends what a stored number stands for, and returns its kind.
pv_cell_kind pv_book_print_number(const pv_book *book, pv_text stored, pv_cell_style style,
                                  pv_buffer *out);

#endif
