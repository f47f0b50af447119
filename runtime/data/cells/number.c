// Reads numbers and truth values. Every number gets the nearest double, as strtod would give it.
#include <math.h>
#include <stdio.h>

#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/cells/cells.h"
#include "runtime/data/cells/spelling.h"

// 767 digits decide the rounding of any double.
enum { MOST_DIGITS = 800, MOST_QUICK_DIGITS = 19, MOST_QUICK_POWER = 27 };

// digits * 10^power, rounded once, for the powers at which that is cheap.
static bool scale_exactly(uint64_t digits, long power, double *out) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits <= 1ULL << 53 && power >= -22 && power <= 22) {
        *out = power < 0 ? (double)digits / tens[-power] : (double)digits * tens[power];
        return true;
    }
    if (!digits || power > 0 || power < -MOST_QUICK_POWER) return false;
    // Divide by 5^-power to at least 62 bits, and let the last bit stand for any remainder.
    int half = (int)(-power / 2);
    uint64_t root = (uint64_t)tens[half] >> half, divisor = root * root * (power % 2 ? 5 : 1);
    int shift = __builtin_clzll(digits) + 63 - __builtin_clzll(divisor);
    __extension__ unsigned __int128 dividend = (unsigned __int128)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    quotient |= (uint64_t)dividend != quotient * divisor;
    uint64_t scale_bits = (uint64_t)(1023 + power - shift) << 52;
    double scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    *out = (double)quotient * scale;
    return true;
}

// Reads all of `e-12` or the like.
static bool read_exponent(const char *at, const char *end, long *out) {
    if (end - at < 2 || (*at != 'e' && *at != 'E')) return false;
    bool negative = *++at == '-';
    at += negative || *at == '+';
    if (at == end || end - at > 6) return false;
    long exponent = 0;
    for (; at < end && pv_is_digit(*at); at++) exponent = exponent * 10 + (*at - '0');
    *out = negative ? -exponent : exponent;
    return at == end;
}

static inline const char *gather_digits(const char *at, const char *end, uint64_t *digits) {
    for (uint64_t eight;
         end - at >= 8 && pv_join_digits(pv_load_word(at) ^ PV_EACH_BYTE('0'), &eight); at += 8)
        *digits = *digits * 100000000 + eight;
    for (; at < end && pv_is_digit(*at); at++) *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

bool pv_number_read_plain(pv_text text, char mark, double *out) {
    if (!text.size) return false;
    bool negative = text.data[0] == '-';
    const char *start = text.data + negative, *end = text.data + text.size;
    uint64_t digits = 0;
    const char *at = gather_digits(start, end, &digits);
    if (at == start) return false;
    long count = digits ? at - start : 0, power = 0, exponent = 0;
    if (at - start > MOST_QUICK_DIGITS) return false;
    if (mark && at < end && *at == mark) {
        const char *fraction = ++at;
        while (!digits && at < end && *at == '0') at++;
        start = at;
        at = gather_digits(at, end, &digits);
        count += at - start;
        power = fraction - at;
    }
    if (count > MOST_QUICK_DIGITS || (at < end && !read_exponent(at, end, &exponent))) return false;
    if (!scale_exactly(digits, power + exponent, out)) return false;
    *out *= 1 - 2 * negative; // Signs come in no order, so a branch would be slow.
    return true;
}

// digits * 10^power, where the power is not above 0.
static void print_decimal(uint64_t digits, long power, pv_buffer *out) {
    char text[MOST_QUICK_POWER + MOST_QUICK_DIGITS], *end = text + sizeof text, *at = end;
    for (; power < 0 && digits % 10 == 0; power++) digits /= 10;
    for (; digits || power <= 0; power++, digits /= 10) {
        if (!power && at < end) *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    pv_buffer_add(out, at, (size_t)(end - at));
}

static bool reads_back(uint64_t digits, long power, double number) {
    double value;
    return digits && scale_exactly(digits, power, &value) && value == fabs(number);
}

void pv_print_shortened(pv_text written, double number, pv_buffer *out) {
    static const uint64_t past_15_digits = 1000000000000000;
    const char *at = written.data + (number < 0), *end = written.data + written.size;
    uint64_t digits = 0;
    long power = 0, exponent = 0;
    at = gather_digits(at, end, &digits);
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = gather_digits(fraction, end, &digits);
        power = fraction - at;
    }
    if (at < end && read_exponent(at, end, &exponent)) power += exponent;
    uint64_t dropped = 1;
    for (; digits / dropped >= past_15_digits; power++) dropped *= 10;
    // Each rounding is read back, so whatever was misread above only leads to the slow way.
    for (; dropped && power < 0 && power >= -MOST_QUICK_POWER; dropped /= 10, power--) {
        // What was written is itself rounded, so a last 5 could go either way.
        uint64_t rounded = (digits + dropped / 2) / dropped;
        if (!reads_back(rounded, power, number)) rounded = digits / dropped;
        if (!reads_back(rounded, power, number)) continue;
        if (number < 0) pv_buffer_puts(out, "-");
        print_decimal(rounded, power, out);
        return;
    }
    pv_print_number(number, out);
}

static bool strip_prefix(pv_text *text, const char *prefix) {
    size_t size = strlen(prefix);
    if (!pv_text_starts_with(*text, prefix)) return false;
    *text = pv_unicode_trim((pv_text){text->data + size, text->size - size});
    return true;
}

static bool strip_suffix(pv_text *text, const char *suffix) {
    size_t size = strlen(suffix);
    if (text->size < size || memcmp(text->data + text->size - size, suffix, size) != 0)
        return false;
    *text = pv_unicode_trim((pv_text){text->data, text->size - size});
    return true;
}

// Returns a code for the currency, or 0.
static int strip_currency(pv_text *text) {
    static const char signs[][3][5] = {{"R$"},       {"US$", "$", "USD"},
                                       {"€", "EUR"}, {"£", "GBP"},
                                       {"¥"},        {"₹"},
                                       {"₩"},        {"₽"},
                                       {"₺"},        {"₪"},
                                       {"CHF"},      {"zł"},
                                       {"kr"}};
    if (!text->size || (pv_is_digit(text->data[0]) && pv_is_digit(text->data[text->size - 1])))
        return 0;
    for (size_t i = 0; i < PV_COUNT(signs); i++) {
        for (size_t way = 0; way < PV_COUNT(signs[i]) && *signs[i][way]; way++)
            if (strip_prefix(text, signs[i][way]) || strip_suffix(text, signs[i][way]))
                return (int)i + 1;
    }
    return 0;
}

// -1, 1, or 0 for no sign. Accountants put a negative amount in brackets, or its sign last.
static int strip_sign(pv_text *text) {
    if (strip_prefix(text, "-") || strip_prefix(text, "−") || strip_prefix(text, "–")) return -1;
    if (strip_prefix(text, "+")) return 1;
    if (strip_suffix(text, "-")) return -1;
    pv_text inner = *text;
    if (!strip_prefix(&inner, "(") || !strip_suffix(&inner, ")")) return 0;
    *text = inner;
    return -1;
}

// A number without its sign, currency and percent sign.
typedef struct bare_number {
    pv_text text;
    bool negative, percent;
    int currency;
} bare_number;

static bare_number strip_symbols(pv_text text) {
    int sign = strip_sign(&text);
    int money = strip_currency(&text);
    if (money && !sign) sign = strip_sign(&text);
    bool percent = !money && strip_suffix(&text, "%");
    return (bare_number){text, sign < 0, percent, money};
}

bool pv_number_units(pv_text text, int *currency) {
    bare_number number = strip_symbols(text);
    *currency = number.currency;
    return number.percent;
}

// The size of the thousands separator at `at`, or 0.
static size_t separator_size(const char *at, const char *end, char mark) {
    if (*at == (mark == '.' ? ',' : '.') || *at == '\'' || *at == ' ') return 1;
    if (end - at >= 3 && memcmp(at, "’", 3) == 0) return 3;
    return *at & 0x80 ? pv_space_size((const unsigned char *)at, (size_t)(end - at)) : 0;
}

typedef struct digit_string {
    char text[MOST_DIGITS + 16];
    size_t size;
} digit_string;

static size_t copy_digits(const char **at, const char *end, digit_string *digits) {
    size_t before = digits->size;
    for (; *at < end && pv_is_digit(**at); ++*at) digits->text[digits->size++] = **at;
    return digits->size - before;
}

// Copies the digits before the mark. Groups are of three, or as in India: 12,34,567.
static bool copy_whole_part(const char **at, const char *end, char mark, digit_string *digits) {
    size_t first = copy_digits(at, end, digits);
    const char *separator = *at;
    size_t size = *at < end ? separator_size(*at, end, mark) : 0;
    if (!size) return true;
    if (first < 1 || first > 3 || digits->text[0] == '0') return false;
    size_t group = 0;
    while ((size_t)(end - *at) >= size && memcmp(*at, separator, size) == 0) {
        *at += size;
        bool may_be_pair = *separator == ',' && first < 3 && group != 3;
        group = copy_digits(at, end, digits);
        if (group != 3 && !(group == 2 && may_be_pair)) return false;
    }
    return group == 3;
}

static bool read_with_mark(bare_number number, char mark, double *out) {
    pv_text text = number.text;
    if (!text.size || text.size > MOST_DIGITS) return false;
    const char *at = text.data, *end = at + text.size;
    digit_string digits;
    digits.size = 0;
    if (!copy_whole_part(&at, end, mark, &digits)) return false;
    bool grouped = (size_t)(at - text.data) != digits.size;
    long power = number.percent ? -2 : 0, exponent = 0;
    if (at < end && *at == mark) {
        at++;
        power -= (long)copy_digits(&at, end, &digits);
    }
    if (!digits.size || (at < end && (grouped || !read_exponent(at, end, &exponent)))) return false;
    uint64_t whole = 0;
    gather_digits(digits.text, digits.text + digits.size, &whole);
    if (digits.size > MOST_QUICK_DIGITS || !scale_exactly(whole, power + exponent, out)) {
        snprintf(digits.text + digits.size, 16, "e%d", (int)(power + exponent));
        *out = pv_parse_double(digits.text, NULL);
    }
    *out = number.negative ? -*out : *out;
    return true;
}

static bool read_infinity(bare_number number, double *out) {
    *out = number.negative ? -INFINITY : INFINITY;
    return pv_text_is_word(number.text, "inf") || pv_text_is_word(number.text, "infinity");
}

pv_flaw pv_number_read(pv_text text, pv_mark mark, double *out) {
    bare_number number = strip_symbols(text);
    if (read_infinity(number, out)) return PV_FLAW_NONE;
    double other;
    bool fits = read_with_mark(number, mark == PV_MARK_COMMA ? ',' : '.', out);
    bool doubtful = mark == PV_MARK_UNKNOWN ||
                    (mark == PV_MARK_LIKELY_POINT && memchr(text.data, ',', text.size));
    if (fits && !doubtful) return PV_FLAW_NONE;
    bool other_fits = read_with_mark(number, mark == PV_MARK_COMMA ? '.' : ',', &other);
    if (fits) return other_fits && other != *out ? PV_FLAW_AMBIGUOUS : PV_FLAW_NONE;
    if (!other_fits) return PV_FLAW_UNREADABLE;
    *out = other;
    return mark == PV_MARK_UNKNOWN ? PV_FLAW_NONE : PV_FLAW_OTHER_NOTATION;
}

void pv_number_vote(pv_text text, pv_votes *votes) {
    bare_number number = strip_symbols(text);
    double with_point, with_comma;
    bool point = read_with_mark(number, '.', &with_point);
    bool comma = read_with_mark(number, ',', &with_comma);
    votes->either += point && comma && with_point != with_comma;
    votes->first += point && !comma;
    votes->second += comma && !point;
    votes->invalid += !point && !comma && !read_infinity(number, &with_point);
}

int pv_bool_read(pv_text text) {
    // The last few are how spreadsheets in other languages save TRUE and FALSE.
    static const char words[][2][11] = {
        {"false", "true"}, {"no", "yes"},          {"0", "1"},         {"n", "y"},
        {"f", "t"},        {"0.0", "1.0"},         {"0,0", "1,0"},     {"0.00", "1.00"},
        {"off", "on"},     {"falsch", "wahr"},     {"faux", "vrai"},   {"falso", "vero"},
        {"nein", "ja"},    {"falso", "verdadero"}, {"onwaar", "waar"}, {"non", "oui"}};
    for (size_t i = 0; i < PV_COUNT(words); i++) {
        if (pv_text_is_word(text, words[i][0])) return 0;
        if (pv_text_is_word(text, words[i][1])) return 1;
    }
    return -1;
}
