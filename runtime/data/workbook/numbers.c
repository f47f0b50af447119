// Prints a stored number as what its style makes it: a number, a percentage, a date or a time.
#include <math.h>

#include "runtime/data/cells/spelling.h"
#include "runtime/data/workbook/book.h"

enum { DAY_MILLISECONDS = 86400000 };

static void print_clock(int64_t milliseconds, pv_buffer *out) {
    int64_t seconds = milliseconds / 1000;
    pv_buffer_printf(out, "%02d:%02d:%02d", (int)(seconds / 3600), (int)(seconds / 60 % 60),
                     (int)(seconds % 60));
    if (milliseconds % 1000) pv_buffer_printf(out, ".%03d", (int)(milliseconds % 1000));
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
    pv_print_day((int)day, out);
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
