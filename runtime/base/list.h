// Lists of texts, and the one way that a cell of text becomes one. Compiled rules carry a copy of
// this file, so it allocates nothing.
//
// A list in hand is packed: each item follows a byte that UTF-8 never holds, so an item may hold
// any character. A program's own lists may also be plain items with `;`, `|` or `,` between them.
#ifndef PV_BASE_LIST_H
#define PV_BASE_LIST_H

#include "runtime/base/unicode.h"

#define PV_ITEM_START "\xFF"
// Ends an item that was cut from text at a comma, which may have been part of a name. It is white
// space, so whatever trims an item drops it.
#define PV_CUT_AT_COMMA '\v'

static inline bool pv_is_among_bytes(char byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

static inline bool pv_is_visible_ascii(char byte) {
    return byte > ' ' && byte < 0x7F;
}

// Most items need no trimming, which this sees at once.
static inline pv_text pv_item_between(const char *start, const char *end) {
    pv_text item = {start, (size_t)(end - start)};
    bool trimmed = item.size && pv_is_visible_ascii(*start) && pv_is_visible_ascii(end[-1]);
    return trimmed ? item : pv_unicode_trim(item);
}

// Takes the next item off the front of a list, trimmed. Empty items are passed over.
static inline bool pv_list_next(pv_text *rest, pv_text *item) {
    while (rest->size) {
        const char *start = rest->data, *end = start + rest->size, *at;
        if (*start == *PV_ITEM_START) {
            at = memchr(++start, *PV_ITEM_START, rest->size - 1);
            if (!at) at = end;
            *rest = (pv_text){at, (size_t)(end - at)};
        } else {
            for (at = start; at < end && *at != ';' && *at != '|' && *at != ',';) at++;
            *rest = (pv_text){at + (at < end), (size_t)(end - at) - (at < end)};
        }
        *item = pv_item_between(start, at);
        if (item->size) return true;
    }
    return false;
}

static inline bool pv_item_was_cut(pv_text item) {
    return item.size && item.data[item.size - 1] == PV_CUT_AT_COMMA;
}

static inline pv_text pv_item_unmarked(pv_text item) {
    return (pv_text){item.data, item.size - pv_item_was_cut(item)};
}

// As pv_list_next, but the item keeps any PV_CUT_AT_COMMA.
static inline bool pv_list_next_marked(pv_text *rest, pv_text *item) {
    if (!pv_list_next(rest, item)) return false;
    item->size += item->data + item->size < rest->data && item->data[item->size] == PV_CUT_AT_COMMA;
    return true;
}

// The value of so many hexadecimal digits, or -1.
static inline int64_t pv_hex_value(const char *at, const char *end, int digits) {
    int64_t value = end - at < digits ? -1 : 0;
    for (int i = 0; value >= 0 && i < digits; i++) {
        const char *all = "0123456789abcdef", *digit = strchr(all, at[i] | 32);
        value = digit && at[i] >= '0' ? value * 16 + (digit - all) : -1;
    }
    return value;
}

// Reads a backslash escape of JSON or Python at `*at`, and writes its character as UTF-8, which is
// never longer. Returns the bytes written, or 0 and takes nothing if it stands for no character.
static inline size_t pv_unescape(const char **at, const char *end, char *out) {
    static const char written[] = "\"'\\/bfnrt", meant[] = "\"'\\/\b\f\n\r\t";
    if (end - *at < 2) return 0;
    char letter = (*at)[1];
    const char *next = *at + 2;
    int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    int64_t point = digits ? pv_hex_value(next, end, digits) : -1;
    if (pv_is_among_bytes(letter, written))
        point = (unsigned char)meant[strchr(written, letter) - written];
    if (point < 0) return 0;
    next += digits;
    if (point >= 0xD800 && point < 0xDC00 && end - next >= 6 && !memcmp(next, "\\u", 2)) {
        int64_t low = pv_hex_value(next + 2, end, 4) - 0xDC00;
        if (low >= 0 && low < 0x400) point = 0x10000 + (point - 0xD800) * 0x400 + low;
        next += 6;
    }
    if (point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return 0;
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i; i--, point >>= 6) out[i] = (char)(0x80 | (point & 0x3F));
    out[0] = (char)(size == 1 ? point : (0xF00 >> size & 0xFF) | point);
    *at = next;
    return size;
}

static inline bool pv_separates_items(char byte) {
    static const bool separates[256] = {
        [';'] = 1, ['|'] = 1, [','] = 1, ['\n'] = 1, ['\r'] = 1, ['\v'] = 1};
    return separates[(unsigned char)byte];
}

// The same, with the wide commas and semicolon of Chinese and Japanese. 0 for any other character.
static inline size_t pv_separator_size(const char *at, const char *end) {
    if ((unsigned char)*at < 0xE3) return pv_separates_items(*at);
    bool wide = end - at >= 3 &&
                (!memcmp(at, "\u3001", 3) || !memcmp(at, "\uFF0C", 3) || !memcmp(at, "\uFF1B", 3));
    return wide ? 3 : 0;
}

// In brackets, NumPy puts only spaces between numbers, and 4021. or 4021.0 is 4021. If the item is
// such numbers, this gives the first and moves `*next` past it.
static inline pv_text pv_first_number(pv_text item, const char **next) {
    size_t size = item.size;
    for (size_t at = item.size; at--;) {
        if (!pv_is_among_bytes(item.data[at], "0123456789.- ")) return item;
        if (item.data[at] == ' ') size = at;
    }
    if (size < item.size) *next = item.data + size;
    const char *point = memchr(item.data, '.', size);
    size_t whole = point ? (size_t)(point - item.data) : 0;
    bool zero = whole && (size == whole + 1 || (size == whole + 2 && point[1] == '0'));
    return (pv_text){item.data, zero ? whole : size};
}

// Copies the item in quotation marks at `*at`, if the mark that closes it also ends the item.
static inline bool pv_list_unquote(const char **at, const char *end, bool bracketed, char **out) {
    char quote = **at, *to = *out;
    for (const char *from = *at + 1; from < end;) {
        size_t escaped = bracketed && *from == '\\' ? pv_unescape(&from, end, to) : 0;
        to += escaped;
        if (escaped) continue;
        if (*from == quote) {
            const char *next = ++from;
            while (next < end && (*next == ' ' || *next == '\t')) next++;
            // NumPy puts only a space between items.
            if (next == end || pv_separates_items(*next) ||
                (bracketed && next > from && pv_is_among_bytes(*next, "\"'."))) {
                *at = next;
                *out = to;
                return true;
            }
            from += *from == quote; // CSV and SQL double a mark that is part of the text.
            *to++ = quote;
        } else {
            *to++ = *from++;
        }
    }
    return false;
}

// Packs a cell such as a;b, "a","b", ['a', 'b'], {a,b}, ('a',) or c("a") into `room`, which is a
// byte longer than the cell. The result has no data if brackets hold a null, a list or an object.
// With `marks` it writes PV_CUT_AT_COMMA, and needs twice that room.
static inline pv_text pv_list_cut(pv_text cell, char *room, bool marks) {
    static const char brackets[][2][4] = {{"[", "]"},   {"{", "}"},  {"('", ")"},
                                          {"(\"", ")"}, {"c(", ")"}, {"(", ")"}};
    static const char nulls[][5] = {"null", "NULL", "None", "nan", "NaN", "<NA>"};
    cell = pv_item_between(cell.data, cell.data + cell.size);
    const char *at = cell.data, *end = at + cell.size;
    bool bracketed = false, closes = true;
    bool enclosed = cell.size && (end[-1] == ']' || end[-1] == '}' || end[-1] == ')');
    for (size_t i = 0; enclosed && !bracketed && i < sizeof brackets / sizeof *brackets; i++) {
        size_t size = strlen(brackets[i][0]);
        bracketed =
            cell.size > size && end[-1] == *brackets[i][1] && !memcmp(at, brackets[i][0], size);
        // Other round brackets make a list only as in (a, b), and not in (a) or (a) and (b).
        if (bracketed && size == 1 && *at == '(')
            bracketed = memchr(at, ',', cell.size) && !memchr(at, ')', cell.size - 1);
        at += bracketed ? strcspn(brackets[i][0], "'\"") : 0;
        end -= bracketed;
    }
    char *to = room;
    while (at < end) {
        size_t gap = pv_separator_size(at, end);
        if (!gap) gap = pv_space_size((const unsigned char *)at, (size_t)(end - at));
        at += gap;
        if (gap) continue;
        *to++ = *PV_ITEM_START;
        // After one mark that is never closed, seeking more would take quadratic time.
        if ((*at == '"' || *at == '\'') && closes &&
            (closes = pv_list_unquote(&at, end, bracketed, &to)))
            continue;
        const char *start = at;
        while (at < end && !pv_separator_size(at, end)) at++;
        pv_text item = pv_item_between(start, at);
        if (bracketed && item.size < 1024) item = pv_first_number(item, &at);
        bool unfit = bracketed && pv_is_among_bytes(*start, "[{\"'");
        unfit |= bracketed && item.size >= 1024; // Taking so many numbers one by one would be slow.
        // NumPy cuts a long array short with ..., and shows its own scalars as np.str_('a').
        unfit |=
            bracketed && item.size >= 3 && (!memcmp(start, "...", 3) || !memcmp(start, "np.", 3));
        for (size_t i = 0; bracketed && i < sizeof nulls / sizeof *nulls; i++)
            unfit |= item.size == strlen(nulls[i]) && !memcmp(start, nulls[i], item.size);
        if (unfit) return (pv_text){NULL, 0};
        memcpy(to, item.data, item.size);
        to += item.size;
        if (marks && at < end && (*at == ',' || (end - at >= 3 && !memcmp(at, "\uFF0C", 3))))
            *to++ = PV_CUT_AT_COMMA;
    }
    return (pv_text){room, (size_t)(to - room)};
}

static inline pv_text pv_list_split(pv_text cell, char *room) {
    return pv_list_cut(cell, room, false);
}

struct pv_buffer;
// Not in compiled rules. Appends the cell that splits into this list: `a; b` where that is enough,
// else `["a, b", "c"]`.
void pv_list_spell(pv_text list, struct pv_buffer *out);

#endif
