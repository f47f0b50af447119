// Reads dates, and any time after them: 2026-03-01, 20260301, 1/3/2026, 1.3.2026, 1 Mar 2026,
// Sunday, March 1st, 2026.
#include <math.h>

#include "runtime/base/calendar.h"
#include "runtime/base/error.h"
#include "runtime/base/unicode.h"
#include "runtime/data/cells/spelling.h"

static const char months[][10] = {"january",   "february", "march",    "april",
                                  "may",       "june",     "july",     "august",
                                  "september", "october",  "november", "december"};
static const char weekdays[][10] = {"monday", "tuesday",  "wednesday", "thursday",
                                    "friday", "saturday", "sunday"};

typedef struct scanner {
    const char *at, *end;
} scanner;

// A date's three parts in the order written.
typedef struct date_parts {
    int values[3], digits[3]; // a month's name has no digits
} date_parts;

static bool is_letter(char byte) {
    return (byte | 32) >= 'a' && (byte | 32) <= 'z';
}

static bool take(scanner *text, char byte) {
    bool found = text->at < text->end && *text->at == byte;
    text->at += found;
    return found;
}

static bool skip_any(scanner *text, const char *bytes) {
    const char *start = text->at;
    while (text->at < text->end) {
        size_t size =
            pv_space_size((const unsigned char *)text->at, (size_t)(text->end - text->at));
        if (!size && (!*text->at || !strchr(bytes, *text->at))) break;
        text->at += size ? size : 1;
    }
    return text->at > start;
}

// Returns how many digits it took.
static int take_number(scanner *text, int *value) {
    int count = 0;
    for (*value = 0; text->at < text->end && pv_is_digit(*text->at) && count < 9; count++)
        *value = *value * 10 + (*text->at++ - '0');
    return count;
}

static pv_text next_word(scanner text) {
    const char *start = text.at;
    while (text.at < text.end && is_letter(*text.at)) text.at++;
    return (pv_text){start, (size_t)(text.at - start)};
}

// Takes one of the names, or its first three or more letters. Returns its position from 1, or 0.
static int take_name(scanner *text, const char (*names)[10], int count) {
    pv_text word = next_word(*text);
    for (int i = 0; word.size >= 3 && word.size < 10 && i < count; i++) {
        size_t same = 0;
        while (same < word.size && (word.data[same] | 32) == names[i][same]) same++;
        if (same < word.size) continue;
        text->at += word.size;
        return i + 1;
    }
    return 0;
}

static bool take_word(scanner *text, const char *const *words) {
    pv_text word = next_word(*text);
    while (*words && !pv_text_is_word(word, *words)) words++;
    if (*words) text->at += word.size;
    return *words;
}

// [zone] [+hour [[:]minute]]
static bool take_zone(scanner *text, pv_time *out) {
    bool universal = take_word(text, (const char *const[]){"z", "utc", "gmt", "ut", NULL});
    pv_text name = next_word(*text);
    text->at += name.size;
    bool behind = take(text, '-'), shifted = behind || take(text, '+');
    int hours = 0, minutes = 0, digits = shifted ? take_number(text, &hours) : 1;
    if (digits == 4) {
        minutes = hours % 100;
        hours /= 100;
    } else if (digits < 1 || digits > 2 ||
               (shifted && take(text, ':') && take_number(text, &minutes) != 2)) {
        return false;
    }
    out->zoned = universal || name.size || shifted;
    out->offset = name.size ? NAN : (behind ? -60e6 : 60e6) * (60 * hours + minutes);
    return name.size <= 4 && hours < 24 && minutes < 60;
}

// [T] hour [:minute [:second [.fraction]]] [am|pm] zone
static bool read_time(scanner text, pv_time *out) {
    if (!take(&text, 'T') && !skip_any(&text, ",")) return false;
    int hour, minute = 0, second = 0;
    int digits = take_number(&text, &hour);
    bool minutes = take(&text, ':');
    if (digits < 1 || digits > 2 || (minutes && take_number(&text, &minute) != 2)) return false;
    bool seconds = take(&text, ':');
    if (seconds && take_number(&text, &second) != 2) return false;
    int fraction = 0;
    if (seconds && (take(&text, '.') || take(&text, ','))) {
        for (int worth = 100000; text.at < text.end && pv_is_digit(*text.at); worth /= 10)
            fraction += worth * (*text.at++ - '0');
    }
    skip_any(&text, "");
    bool am = take_word(&text, (const char *const[]){"am", NULL});
    bool pm = !am && take_word(&text, (const char *const[]){"pm", NULL});
    if ((!am && !pm && !minutes) || hour > (am ? 12 : 24) || minute >= 60 || second > 60)
        return false;
    if (am || pm) hour = hour % 12 + 12 * pm;
    out->of_day = 1e6 * (3600 * hour + 60 * minute + second) + fraction;
    skip_any(&text, "");
    return take_zone(&text, out) && text.at == text.end;
}

static bool take_parts(scanner *text, date_parts *parts) {
    const char *separators[2];
    for (int i = 0; i < 3; i++) {
        if (i) separators[i - 1] = text->at;
        if (i && !skip_any(text, "-/.,")) return false;
        parts->digits[i] = take_number(text, &parts->values[i]);
        int first = parts->values[0];
        if (i == 0 && parts->digits[0] == 8) {
            *parts = (date_parts){{first / 10000, first / 100 % 100, first % 100}, {4, 2, 2}};
            return true;
        }
        if (parts->digits[i])
            take_word(text, (const char *const[]){"st", "nd", "rd", "th", NULL});
        else if (i == 2 || !(parts->values[i] = take_name(text, months, 12)))
            return false;
    }
    if (!parts->digits[0] || !parts->digits[1]) return parts->digits[0] || parts->digits[1];
    return *separators[0] == *separators[1] && *separators[0] != ',';
}

static bool split_date(pv_text cell, date_parts *parts, pv_time *time) {
    if (!cell.size) return false;
    scanner text = {cell.data, cell.data + cell.size};
    if (take_name(&text, weekdays, 7)) skip_any(&text, ".,");
    return take_parts(&text, parts) && (text.at == text.end || read_time(text, time));
}

static bool read_in_order(const date_parts *parts, pv_order order, int first_year, double *out) {
    static const struct {
        int year, month, day;
    } places[] = {
        [PV_ORDER_DMY] = {2, 1, 0}, [PV_ORDER_MDY] = {2, 0, 1}, [PV_ORDER_YMD] = {0, 1, 2}};
    int year = places[order].year, month = places[order].month, day = places[order].day;
    if (parts->digits[day] < 1 || parts->digits[day] > 2 || parts->digits[month] > 2) return false;
    if (parts->digits[year] != 4 && parts->digits[year] != 2) return false;
    pv_date date = {parts->values[year], parts->values[month], parts->values[day]};
    if (parts->digits[year] == 2)
        date.year = first_year + (date.year + 100 - first_year % 100) % 100;
    if (!pv_date_is_valid(date)) return false;
    *out = pv_date_to_days(date);
    return true;
}

static pv_flaw read_short_year(const date_parts *parts, pv_notation notation, double *out) {
    if (notation.first_year && read_in_order(parts, notation.order, notation.first_year, out))
        return PV_FLAW_NONE;
    for (pv_order order = PV_ORDER_DMY; order <= PV_ORDER_YMD; order++) {
        if (read_in_order(parts, order, 2000, out))
            return notation.first_year ? PV_FLAW_OTHER_NOTATION : PV_FLAW_NO_CENTURY;
    }
    return PV_FLAW_UNREADABLE;
}

static pv_flaw read_parts(const date_parts *parts, pv_notation notation, double *out) {
    if (parts->digits[0] == 4)
        return read_in_order(parts, PV_ORDER_YMD, 0, out) ? PV_FLAW_NONE : PV_FLAW_UNREADABLE;
    if (parts->digits[2] != 4) return read_short_year(parts, notation, out);
    double day_first = 0, month_first = 0;
    bool dmy = read_in_order(parts, PV_ORDER_DMY, 0, &day_first);
    bool mdy = read_in_order(parts, PV_ORDER_MDY, 0, &month_first);
    if (!dmy && !mdy) return PV_FLAW_UNREADABLE;
    bool named = !parts->digits[0] || !parts->digits[1];
    if (named || (notation.order != PV_ORDER_DMY && notation.order != PV_ORDER_MDY)) {
        *out = dmy ? day_first : month_first;
        return dmy && mdy && day_first != month_first ? PV_FLAW_AMBIGUOUS : PV_FLAW_NONE;
    }
    *out = notation.order == PV_ORDER_DMY ? day_first : month_first;
    return (notation.order == PV_ORDER_DMY ? dmy : mdy) ? PV_FLAW_NONE : PV_FLAW_OTHER_NOTATION;
}

// The quick way for 2026-03-01.
static bool read_iso(pv_text text, double *out) {
    if (text.size != 10 || text.data[4] != '-') return false;
    scanner rest = {text.data, text.data + text.size};
    pv_date date;
    if (take_number(&rest, &date.year) != 4 || !take(&rest, '-') ||
        take_number(&rest, &date.month) != 2 || !take(&rest, '-') ||
        take_number(&rest, &date.day) != 2 || !pv_date_is_valid(date))
        return false;
    *out = pv_date_to_days(date);
    return true;
}

pv_flaw pv_date_read(pv_text text, pv_notation notation, double *out, pv_time *time) {
    pv_time unused;
    if (!time) time = &unused;
    *time = (pv_time){0};
    if (read_iso(text, out)) return PV_FLAW_NONE;
    date_parts parts;
    return split_date(text, &parts, time) ? read_parts(&parts, notation, out) : PV_FLAW_UNREADABLE;
}

void pv_date_vote(pv_text text, pv_votes *votes) {
    double days;
    pv_flaw dmy = pv_date_read(text, (pv_notation){.order = PV_ORDER_DMY}, &days, NULL);
    if (dmy == PV_FLAW_UNREADABLE)
        votes->invalid++;
    else if (dmy == PV_FLAW_OTHER_NOTATION)
        votes->second++;
    else if (pv_date_read(text, (pv_notation){0}, &days, NULL) == PV_FLAW_AMBIGUOUS)
        votes->either++;
    else if (pv_date_read(text, (pv_notation){.order = PV_ORDER_MDY}, &days, NULL) != dmy)
        votes->first++;
}
