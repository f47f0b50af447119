// Numbers, dates and truth values as people and spreadsheets write them.
#ifndef PV_DATA_SPELLING_H
#define PV_DATA_SPELLING_H

#include "runtime/base/text.h"

// Why a cell makes its row bad.
typedef enum pv_flaw {
    PV_FLAW_NONE,
    PV_FLAW_MISSING,
    PV_FLAW_UNREADABLE, // not of the column's type
    PV_FLAW_OTHER_NOTATION,
    PV_FLAW_FRACTION,
    PV_FLAW_INFINITE,
    PV_FLAW_TOO_LARGE,
    PV_FLAW_ROUNDED, // a float that is read as text, and has lost digits
    PV_FLAW_RANGE,
    PV_FLAW_PERCENTAGE, // where rules expect a plain figure
    PV_FLAW_WIDTH,      // a vector of another length
    PV_FLAW_SHAPE,      // an image with its sides in another order
    PV_FLAW_STRUCTURE,  // a list or an object where one value belongs
    PV_FLAW_UNCONVERTED,
    PV_FLAW_ERROR_VALUE,
    PV_FLAW_STRAY_DATE,  // a workbook's date where none belongs
    PV_FLAW_LONG_NUMBER, // a workbook's number that is read as text, and has lost digits
    PV_FLAW_TIME_OF_DAY, // in a date that is held against another
    PV_FLAW_ZONE,        // one whose offset is not known
    // These are the file's fault and not the row's, so they are never skipped.
    PV_FLAW_AMBIGUOUS,
    PV_FLAW_NO_CENTURY,
    PV_FLAW_MAYBE_LIST, // 1,2 where other columns have a decimal point
} pv_flaw;

typedef enum pv_mark {
    PV_MARK_UNKNOWN,
    PV_MARK_POINT,
    PV_MARK_COMMA,
    PV_MARK_LIKELY_POINT, // as in a comma-separated file: 1.234 is clear, but 1,234 is not
} pv_mark;

typedef enum pv_order { PV_ORDER_UNKNOWN, PV_ORDER_DMY, PV_ORDER_MDY, PV_ORDER_YMD } pv_order;

// What settles a cell that could be read two ways.
typedef struct pv_notation {
    pv_mark mark;
    pv_order order;
    int first_year;  // of the hundred that two digits can mean; 0 when unknown
    bool lone_comma; // this column alone has commas, and nothing declares it a number
} pv_notation;

// What may follow a date.
typedef struct pv_time {
    double of_day, offset; // in microseconds; the offset is ahead of UTC, and NaN for such as EST
    bool zoned;
} pv_time;

// These take trimmed text.

// Infinities are numbers here. `2%` is 0.02.
pv_flaw pv_number_read(pv_text text, pv_mark mark, double *out);
// Whether a number is a percentage. Sets `*currency` to 0, or to a code for its sign.
bool pv_number_units(pv_text text, int *currency);
// Days since 1970-01-01, as written. `time` may be NULL.
pv_flaw pv_date_read(pv_text text, pv_notation notation, double *out, pv_time *time);
// 1, 0, or -1 for neither.
int pv_bool_read(pv_text text);

// The quick way for digits with an optional minus sign, decimal mark and exponent. False means
// only that pv_number_read must decide. A `mark` of 0 admits none.
bool pv_number_read_plain(pv_text text, char mark, double *out);

static inline char pv_mark_byte(pv_mark mark) {
    return mark == PV_MARK_UNKNOWN ? '\0' : mark == PV_MARK_COMMA ? ',' : '.';
}

// What a column's cells show of its notation. Starts as {0}.
typedef struct pv_votes {
    size_t first, second;   // cells that fit only a point or day first; only a comma or month first
    size_t either, invalid; // cells that could be read both ways; neither way
} pv_votes;

void pv_number_vote(pv_text text, pv_votes *votes);
void pv_date_vote(pv_text text, pv_votes *votes);

// Whether the text is `word`, which is in lower case, whatever its ASCII letters' case.
static inline bool pv_text_is_word(pv_text text, const char *word) {
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        if (!word[i] || word[i] != (letter >= 'A' && letter <= 'Z' ? letter + 32 : letter))
            return false;
    }
    return !word[text.size];
}

#endif
