// The text of a decision table's cell: cutting it up, and telling where its author may have meant
// something other than what it would be read as.
#include "compiler/semantics/tables/decision.h"
#include "runtime/base/unicode.h"
#include "runtime/data/cells/spelling.h"

bool pv_strip_start(pv_text *text, const char *start) {
    size_t size = strlen(start);
    if (text->size < size || !pv_text_is_word((pv_text){text->data, size}, start)) return false;
    *text = pv_unicode_trim((pv_text){text->data + size, text->size - size});
    return true;
}

bool pv_strip_end(pv_text *text, const char *end) {
    size_t size = strlen(end);
    if (text->size < size || memcmp(text->data + text->size - size, end, size) != 0) return false;
    *text = pv_unicode_trim((pv_text){text->data, text->size - size});
    return true;
}

size_t pv_quote_size(const char *at, const char *end) {
    if (at < end && *at == '"') return 1;
    return end - at >= 3 && (!memcmp(at, "“", 3) || !memcmp(at, "”", 3) || !memcmp(at, "„", 3)) ? 3
                                                                                                : 0;
}

// Where the word first stands outside quotes, or NULL.
static const char *find_unquoted(pv_text text, const char *word) {
    const char *end = text.data + text.size;
    bool quoted = false;
    for (const char *at = text.data; at + strlen(word) <= end; at++) {
        quoted ^= pv_quote_size(at, end) != 0;
        if (!quoted && !memcmp(at, word, strlen(word))) return at;
    }
    return NULL;
}

pv_text pv_cut_at(pv_text text, const char *word, pv_text *rest) {
    const char *at = find_unquoted(text, word), *next = at ? at + strlen(word) : NULL;
    *rest = at ? pv_unicode_trim((pv_text){next, (size_t)(text.data + text.size - next)})
               : (pv_text){0};
    return pv_unicode_trim((pv_text){text.data, at ? (size_t)(at - text.data) : text.size});
}

bool pv_is_any_cell(pv_text cell) {
    return !cell.size || pv_text_is_word(cell, "-") || pv_text_is_word(cell, "–") ||
           pv_text_is_word(cell, "—");
}

static bool is_among(pv_text part, const char *const *words) {
    while (*words && !pv_text_is_word(part, *words)) words++;
    return *words;
}

static bool starts_among(pv_text part, const char *const *starts) {
    while (*starts && !pv_strip_start(&part, *starts)) starts++;
    return *starts;
}

static bool is_letter(char byte) {
    return byte & 0x80 || ((byte | 32) >= 'a' && (byte | 32) <= 'z');
}

// `a + b`, `a & b` or `a/b`, but not `ER+` or `500/125`.
static bool joins_words(pv_text part) {
    for (size_t at = 1; at + 1 < part.size; at++) {
        if (!strchr("+&/", part.data[at])) continue;
        pv_text before = pv_unicode_trim((pv_text){part.data, at});
        pv_text after = pv_unicode_trim((pv_text){part.data + at + 1, part.size - at - 1});
        if (before.size && after.size && is_letter(*after.data) &&
            (before.size < at || is_letter(before.data[before.size - 1]) ||
             is_letter(*before.data)))
            return true;
    }
    return false;
}

const char *pv_doubt_text(pv_text part, bool listed) {
    static const char *const wildcards[] = {"any", "all", "anything", "else", "otherwise", NULL};
    static const char *const empties[] = {"none", "nothing", "empty", "nil", "[]", "{}", NULL};
    static const char *const denials[] = {"not ",        "not(", "except ", "excluding ",
                                          "other than ", "!",    NULL};
    static const char *const lacks[] = {"no ", "without ", NULL};
    static const char *const searches[] = {
        "contains ", "includes ", "starts with ", "ends with ", "has ", "like ", NULL};
    bool spelt = false;
    for (size_t at = 0; at < part.size; at++)
        spelt |= is_letter(part.data[at]) || pv_is_digit(part.data[at]);
    if (listed && is_among(part, empties))
        return "for an empty list, head a column with `let NAME = length(LIST) == 0`";
    if (!spelt || pv_is_missing_marker(part) || is_among(part, wildcards))
        return "write - for anything, and `missing` for no value";
    if (starts_among(part, denials) || (listed && starts_among(part, lacks)))
        return "write not(...) around the whole cell";
    if (starts_among(part, searches) || memchr(part.data, '*', part.size))
        return listed ? "write the item alone, or has_word(...) for part of one"
                      : "for part of a text, head a column with a `let` that uses `matches`";
    if (starts_among(part, (const char *const[]){"'", "‘", "[", "{", NULL}))
        return "write values with only commas between";
    if (find_unquoted(part, ";") || find_unquoted(part, "|") || find_unquoted(part, " or ") ||
        (listed && (find_unquoted(part, " and ") || joins_words(part))))
        return "put commas between alternatives, and give two things that must both hold a column "
               "each";
    return NULL;
}

bool pv_has_comma_in_a_number(pv_text tests, bool whole) {
    size_t commas = 0, others = 0;
    bool between = false, groups = false;
    for (size_t at = 0; at < tests.size; at++) {
        others += tests.data[at] != ',' && !pv_is_digit(tests.data[at]);
        if (tests.data[at] != ',' || !at || !pv_is_digit(tests.data[at - 1])) continue;
        size_t digits = 0;
        while (at + 1 + digits < tests.size && pv_is_digit(tests.data[at + 1 + digits])) digits++;
        commas++;
        between |= digits > 0;
        groups |= digits == 3;
    }
    bool could_be_decimal = !whole && (commas == 1 || others);
    return groups || (between && could_be_decimal);
}
