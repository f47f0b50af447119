// The normal forms in which text is compared. Compiled rules carry a copy of this file, so it
// allocates nothing and needs only libc and utf8proc.
#ifndef PV_BASE_UNICODE_H
#define PV_BASE_UNICODE_H

#include <proviso/column.h>
#include <stdbool.h>
#include <string.h>
#ifndef PV_WITHOUT_UTF8PROC
#include <utf8proc.h>
#endif

// Bytes of white space at the start of `at`: ASCII's, the no-break and typographic spaces, and
// the invisible ones that spreadsheets leave behind.
static inline size_t pv_space_size(const unsigned char *at, size_t left) {
    if (at[0] == ' ' || (at[0] >= '\t' && at[0] <= '\r')) return 1;
    if (left >= 2 && at[0] == 0xC2 && (at[1] == 0xA0 || at[1] == 0x85)) return 2;
    if (left < 3 || (at[0] & 0xF0) != 0xE0) return 0;
    unsigned point = (at[0] & 0x0FU) << 12 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU);
    bool space = (point >= 0x2000 && point <= 0x200B) || point == 0x2028 || point == 0x2029 ||
                 point == 0x202F || point == 0x205F || point == 0x2060 || point == 0x1680 ||
                 point == 0x3000 || point == 0xFEFF;
    return space ? 3 : 0;
}

// The first or last `count` code points, or the whole text if it has no more.
static inline pv_text pv_unicode_end(pv_text text, size_t count, bool last) {
    size_t size = 0;
    if (last) {
        while (count && size < text.size) count -= (text.data[text.size - ++size] & 0xC0) != 0x80;
        return (pv_text){text.data + (text.size - size), size};
    }
    while (size < text.size && ((text.data[size] & 0xC0) == 0x80 || count--)) size++;
    return (pv_text){text.data, size};
}

static inline pv_text pv_unicode_trim(pv_text text) {
    const unsigned char *at = (const unsigned char *)text.data;
    size_t left = text.size;
    for (size_t size; left && (size = pv_space_size(at, left)); left -= size) at += size;
    while (left) {
        size_t size = 1;
        while (size < 3 && size < left && (at[left - size] & 0xC0) == 0x80) size++;
        if (pv_space_size(at + left - size, size) != size) break;
        left -= size;
    }
    return (pv_text){(const char *)at, left};
}

static inline bool pv_unicode_is_ascii(pv_text text) {
    unsigned char seen = 0;
    for (size_t i = 0; i < text.size; i++) seen |= (unsigned char)text.data[i];
    return seen < 0x80;
}

// Bytes of room that pv_unicode_normalise needs. Decomposing and folding give at most two code
// points for each byte, and utf8proc holds each in four.
static inline size_t pv_unicode_room(size_t size) {
    return 8 * size + 8;
}

// Bytes of a character that shows as nothing: the soft hyphen, spaces and joiners of no width, and
// the marks of direction that come along when text is copied.
static inline size_t pv_unseen_size(const unsigned char *at, size_t left) {
    if (left >= 2 && at[0] == 0xC2 && at[1] == 0xAD) return 2;
    if (left < 3 || (at[0] & 0xF0) != 0xE0) return 0;
    unsigned point = (at[0] & 0x0FU) << 12 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU);
    bool unseen = (point >= 0x200B && point <= 0x200F) || (point >= 0x202A && point <= 0x202E) ||
                  (point >= 0x2060 && point <= 0x2069) || point == 0xFEFF;
    return unseen ? 3 : 0;
}

// The plain apostrophe, quote or hyphen for a typographic one, or 0. Sets `*size` to its bytes.
static inline char pv_plain_mark(const unsigned char *at, size_t left, size_t *size) {
    *size = 2;
    if (left >= 2 && ((at[0] == 0xC2 && at[1] == 0xB4) || (at[0] == 0xCA && at[1] == 0xBC)))
        return '\'';
    *size = 3;
    if (left < 3 || at[0] != 0xE2) return 0;
    unsigned point = 0x2000 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU);
    if ((point >= 0x2010 && point <= 0x2015) || point == 0x2212) return '-';
    if (point < 0x2018 || point > 0x201F) return 0;
    return point < 0x201C ? '\'' : '"';
}

// Writes the text with its apostrophes, quotes and dashes plain, perhaps in place. Returns the new
// size, or 0 if it has none of them, plain or not.
static inline size_t pv_unicode_plain_marks(pv_text text, char *out) {
    size_t size = 0;
    bool marked = false;
    for (size_t at = 0, taken; at < text.size; at += taken) {
        char mark = pv_plain_mark((const unsigned char *)text.data + at, text.size - at, &taken);
        if (!mark) taken = 1;
        char byte = out[size++] = (char)(mark ? mark : text.data[at]);
        marked |= byte == '\'' || byte == '"' || byte == '-';
    }
    return marked ? size : 0;
}

// Follows pv_unicode_normalise, in place, and returns the new size. Each odd space becomes a plain
// one, or goes if it has no width, and so does the dot that folding İ leaves on an i. With `fold`,
// tabs and line breaks are spaces too, and a run of spaces is one.
// Rules of format 1 and hashed words do without this.
static inline size_t pv_unicode_level(char *text, size_t size, bool fold) {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t kept = 0;
    bool uncovered = false; // What goes may have hidden a space at either end.
    while (kept < size && bytes[kept] > ' ' && bytes[kept] < 0x80) kept++;
    for (size_t at = kept; at < size;) {
        const unsigned char *next = bytes + at;
        if (*next > ' ' && *next < 0x80) {
            text[kept++] = text[at++];
            continue;
        }
        size_t left = size - at, space = pv_space_size(next, left);
        bool dot = left >= 2 && next[0] == 0xCC && next[1] == 0x87 && kept &&
                   text[kept - 1] == 'i' &&
                   (left == 2 || (next[2] | 1) != 0xCD); // No accent follows.
        size_t unseen = pv_unseen_size(next, left);
        bool repeat = fold && space && kept && text[kept - 1] == ' ';
        if (!dot && !unseen && !repeat)
            text[kept++] = (char)(space > 1 || (space && fold) ? ' ' : next[0]);
        at += dot ? 2 : unseen ? unseen : space ? space : 1;
        uncovered |= unseen != 0;
    }
    if (!uncovered) return kept;
    pv_text trimmed = pv_unicode_trim((pv_text){text, kept});
    memmove(text, trimmed.data, trimmed.size);
    return trimmed.size;
}

#ifndef PV_WITHOUT_UTF8PROC
enum { PV_MOST_LETTERS = 12 }; // bytes

// Writes the letters that a character such as ß, ﬁ or İ folds to, and returns their size. It is 0
// for one that only changes its case.
static inline size_t pv_unicode_letters(int32_t point, char letters[PV_MOST_LETTERS]) {
    utf8proc_int32_t points[3];
    int bound = 0;
    utf8proc_ssize_t count =
        point < 0xDF ? 1 : utf8proc_decompose_char(point, points, 3, UTF8PROC_CASEFOLD, &bound);
    if (count < 2 || count > 3) return 0;
    size_t size = 0;
    for (utf8proc_ssize_t i = 0; i < count; i++)
        size += (size_t)utf8proc_encode_char(points[i], (utf8proc_uint8_t *)letters + size);
    return pv_unicode_level(letters, size, false);
}

// Writes the text trimmed and in NFC, case folded too if `fold`, to `room`, which is aligned for
// int32_t. Returns the size, or -1 if the text is not valid UTF-8.
static inline ptrdiff_t pv_unicode_normalise(pv_text text, bool fold, void *room) {
    text = pv_unicode_trim(text);
    if (pv_unicode_is_ascii(text)) {
        char *out = room;
        for (size_t i = 0; i < text.size; i++) {
            char letter = text.data[i];
            out[i] = (char)(fold && letter >= 'A' && letter <= 'Z' ? letter + 32 : letter);
        }
        return (ptrdiff_t)text.size;
    }
    utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | (fold ? UTF8PROC_CASEFOLD : 0);
    utf8proc_ssize_t most = (utf8proc_ssize_t)(2 * text.size + 1);
    utf8proc_ssize_t points = utf8proc_decompose((const utf8proc_uint8_t *)text.data,
                                                 (utf8proc_ssize_t)text.size, room, most, options);
    if (points < 0 || points > most) return -1;
    utf8proc_ssize_t size = utf8proc_reencode(room, points, options);
    return size < 0 ? -1 : size;
}

// 1 for a letter or an accent, 2 for a digit, and 0 for anything else. The letters of scripts that
// put no space between words are 0 too: Thai to Khmer, and those of China and Japan.
static inline int pv_unicode_word_class(const char *at, const char *end) {
    if (!(*at & 0x80))
        return (uint8_t)((*at | 32) - 'a') < 26 ? 1 : 2 * ((uint8_t)(*at - '0') < 10);
    utf8proc_int32_t point;
    if (utf8proc_iterate((const utf8proc_uint8_t *)at, end - at, &point) <= 0) return 0;
    if ((point >= 0xE00 && point < 0x10A0) || (point >= 0x1780 && point < 0x1800) ||
        (point >= 0x2E80 && point < 0xA000) || point >= 0x20000)
        return 0;
    utf8proc_category_t category = utf8proc_category(point);
    if (category == UTF8PROC_CATEGORY_ND) return 2;
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME;
}

// Whether a word may start or end at this byte: anywhere but between two letters or two digits.
static inline bool pv_unicode_is_word_edge(pv_text text, size_t at) {
    if (at == 0 || at == text.size) return true;
    if ((text.data[at] & 0xC0) == 0x80) return false;
    const char *before = text.data + at - 1, *end = text.data + text.size;
    while (before > text.data && (*before & 0xC0) == 0x80) before--;
    int after = pv_unicode_word_class(text.data + at, end);
    return !after || after != pv_unicode_word_class(before, end);
}

// Whether `word`, which may be several, stands whole in the text. Bytes are compared as they are.
static inline bool pv_unicode_has_word(pv_text text, pv_text word) {
    for (size_t at = 0; word.size && at + word.size <= text.size; at++) {
        if (text.data[at] == *word.data && !memcmp(text.data + at, word.data, word.size) &&
            pv_unicode_is_word_edge(text, at) && pv_unicode_is_word_edge(text, at + word.size))
            return true;
    }
    return false;
}
#endif

// Whether trimmed text is empty or one of the usual ways to write a missing value. Case counts
// only for NA, since `Na` and `na` are a chemical and a word.
static inline bool pv_is_missing_marker(pv_text text) {
    static const char markers[][5] = {"",    "?",   "NA",   "N/A",  "n/a",  "NaN",
                                      "nan", "NAN", "null", "NULL", "Null", "#N/A"};
    if (text.size == 0) return true;
    if (text.size > 4) return false;
    for (size_t i = 0; i < sizeof markers / sizeof markers[0]; i++) {
        if (strlen(markers[i]) == text.size && memcmp(markers[i], text.data, text.size) == 0)
            return true;
    }
    return false;
}

#endif
