// Which cells are missing, for a given input. Compiled rules carry a copy of this file.
#ifndef PV_BASE_MISSING_H
#define PV_BASE_MISSING_H

#include <math.h>

#include "runtime/base/calendar.h"
#include "runtime/base/unicode.h"

// A null is otherwise missing, as a blank is.
static inline bool pv_null_is_empty(const pv_input *input) {
    if (input->type == PV_INPUT_LIST) return input->flags & PV_INPUT_NULL_IS_EMPTY;
    return input->flags & PV_INPUT_EXACT && !(input->flags & PV_INPUT_OPTIONAL);
}

// A file has no null, so where a list may be missing, a blank is how it says so.
static inline bool pv_blank_is_empty(const pv_input *list) {
    return list->flags & PV_INPUT_NULL_IS_EMPTY || !(list->flags & PV_INPUT_OPTIONAL);
}

// The number that text such as -999.0 spells, or for a date the day of 1900-01-01. Else NaN.
static inline double pv_mark_value(const pv_input *input, pv_text text) {
    bool dated = input->type == PV_INPUT_DATE || input->type == PV_INPUT_DATETIME;
    if (dated && (text.size != 10 || text.data[4] != '-' || text.data[7] != '-')) return NAN;
    bool negative = text.size && text.data[0] == '-', fraction = false;
    double digits = 0, scale = 1;
    size_t count = 0;
    for (size_t at = negative; at < text.size; at++) {
        char byte = text.data[at];
        if (byte >= '0' && byte <= '9') {
            digits = 10 * digits + (byte - '0');
            scale *= fraction ? 10 : 1;
            count++;
        } else if (dated ? at != 4 && at != 7 : byte != '.' || fraction) {
            return NAN;
        } else {
            fraction = !dated;
        }
    }
    if (!count || digits >= 0x1p53) return NAN;
    if (!dated) return (negative ? -digits : digits) / scale;
    pv_date date = {(int)digits / 10000, (int)digits / 100 % 100, (int)digits % 100};
    if (!pv_date_is_valid(date)) return NAN;
    return pv_date_to_days(date) * (input->type == PV_INPUT_DATE ? 1 : PV_DAY);
}

static inline bool pv_is_marked_number(const pv_input *input, double number) {
    for (size_t i = 0; i < pv_input_mark_count(input); i++)
        if (pv_mark_value(input, pv_input_marks(input)[i]) == number) return true;
    return false;
}

// Unless the input is exact, the text is trimmed, and the case of ASCII letters does not count.
static inline bool pv_is_marked_text(const pv_input *input, pv_text text) {
    bool exact = input->flags & PV_INPUT_EXACT;
    for (size_t i = 0; i < pv_input_mark_count(input); i++) {
        pv_text mark = pv_input_marks(input)[i];
        bool same = mark.size == text.size;
        for (size_t at = 0; same && at < text.size; at++) {
            char letter = (char)(text.data[at] | 32);
            bool folds = !exact && letter >= 'a' && letter <= 'z';
            same = folds ? letter == (mark.data[at] | 32) : text.data[at] == mark.data[at];
        }
        if (same) return true;
    }
    return !exact && pv_input_mark_count(input) &&
           pv_is_marked_number(input, pv_mark_value(input, text));
}

// Whether a cell of text is missing, unless it is one of the input's declared values.
static inline bool pv_is_missing_text(const pv_input *input, pv_text cell) {
    if (input->flags & PV_INPUT_EXACT) return !cell.size || pv_is_marked_text(input, cell);
    cell = pv_unicode_trim(cell);
    return pv_is_missing_marker(cell) ||
           (pv_input_mark_count(input) && pv_is_marked_text(input, cell));
}

#endif
