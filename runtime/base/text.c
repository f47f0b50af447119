#include "runtime/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/calendar.h"
#include "runtime/base/unicode.h"

int pv_compare_bytes(const void *left, const void *right) {
    const pv_text *a = left, *b = right;
    size_t shared = a->size < b->size ? a->size : b->size;
    int order = shared ? memcmp(a->data, b->data, shared) : 0;
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

int32_t pv_text_next_point(pv_text *rest) {
    utf8proc_int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)rest->data,
                                             (utf8proc_ssize_t)rest->size, &point);
    if (size < 1) size = 1;
    *rest = (pv_text){rest->data + size, rest->size - (size_t)size};
    return point;
}

size_t pv_text_points(pv_text text) {
    size_t points = 0;
    for (size_t i = 0; i < text.size; i++) points += (text.data[i] & 0xC0) != 0x80;
    return points;
}

void pv_text_replace(pv_text text, pv_text old, pv_text with, pv_buffer *out) {
    for (const char *at; old.size && (at = memmem(text.data, text.size, old.data, old.size));) {
        size_t before = (size_t)(at - text.data);
        pv_buffer_add(out, text.data, before);
        pv_buffer_add(out, with.data, with.size);
        text = (pv_text){at + old.size, text.size - before - old.size};
    }
    pv_buffer_add(out, text.data, text.size);
}

pv_text pv_text_normalise(pv_text text, bool fold, bool level, pv_buffer *out) {
    pv_buffer_clear(out);
    size_t most = pv_unicode_is_ascii(text) ? text.size : pv_unicode_room(text.size);
    char *room = pv_buffer_room(out, most);
    if (!room) return (pv_text){"", 0};
    ptrdiff_t size = pv_unicode_normalise(text, fold, room);
    if (size >= 0) {
        out->size = level ? pv_unicode_level(room, (size_t)size, fold) : (size_t)size;
    } else {
        text = pv_unicode_trim(text);
        pv_buffer_add(out, text.data, text.size);
    }
    return pv_buffer_view(out);
}

pv_text pv_text_clean(pv_text text, pv_buffer *out) {
    return pv_text_normalise(text, false, true, out);
}

pv_text pv_text_fold(pv_text text, pv_buffer *out) {
    return pv_text_normalise(text, true, true, out);
}

pv_text pv_text_header_key(pv_text text, pv_buffer *out) {
    text = pv_text_normalise(text, true, false, out);
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        char byte = text.data[at];
        size_t gap = byte == '-' || byte == '.' || byte == '_'
                         ? 1
                         : pv_space_size((const unsigned char *)text.data + at, text.size - at);
        if (!gap)
            out->data[size++] = byte;
        else if (size == 0 || out->data[size - 1] != '_')
            out->data[size++] = '_';
        at += gap ? gap : 1;
    }
    out->size = size;
    return pv_buffer_view(out);
}

enum { LONGEST_SUGGESTED = 64 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, changes and swaps of neighbours, whatever the case.
static size_t edit_distance(pv_text a, pv_text b) {
    uint8_t cost[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];
    for (size_t i = 0; i <= a.size; i++) cost[i][0] = (uint8_t)i;
    for (size_t j = 0; j <= b.size; j++) cost[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= a.size; i++) {
        for (size_t j = 1; j <= b.size; j++) {
            int best = cost[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]);
            if (cost[i - 1][j] + 1 < best) best = cost[i - 1][j] + 1;
            if (cost[i][j - 1] + 1 < best) best = cost[i][j - 1] + 1;
            bool swapped = i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                           same_letter(a.data[i - 2], b.data[j - 1]);
            if (swapped && cost[i - 2][j - 2] + 1 < best) best = cost[i - 2][j - 2] + 1;
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a.size][b.size];
}

// Whether the word is the candidate's first or last, as `amount` is of `credit_amount`.
static bool is_part_of(pv_text word, pv_text candidate) {
    if (word.size < 3 || candidate.size <= word.size + 1) return false;
    const char *last = candidate.data + candidate.size - word.size;
    return (candidate.data[word.size] == '_' &&
            memcmp(candidate.data, word.data, word.size) == 0) ||
           (last[-1] == '_' && memcmp(last, word.data, word.size) == 0);
}

void pv_suggestion_offer(pv_suggestion *suggestion, pv_text candidate) {
    pv_text word = suggestion->word;
    if (word.size > LONGEST_SUGGESTED || candidate.size > LONGEST_SUGGESTED) return;
    size_t most = word.size < 2 ? 0 : word.size < 6 ? 1 : word.size < 12 ? 2 : 3;
    bool near = candidate.size <= word.size + most && word.size <= candidate.size + most;
    // In half edits, so that a part of a name ranks between one slip and two.
    size_t distance = near ? 2 * edit_distance(word, candidate) : SIZE_MAX;
    if (distance > 2 && is_part_of(word, candidate))
        distance = 3;
    else if (distance > 2 * most)
        return;
    if (suggestion->best.data && distance >= suggestion->distance) return;
    suggestion->best = candidate;
    suggestion->distance = distance;
}

pv_shown pv_show_count(uint64_t count) {
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    pv_shown shown = {0};
    for (int i = 0, at = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0) shown.text[at++] = ',';
        shown.text[at++] = digits[i];
    }
    return shown;
}

pv_shown pv_show_counted(uint64_t count, const char *noun) {
    pv_shown shown = pv_show_count(count);
    size_t size = strlen(shown.text);
    snprintf(shown.text + size, sizeof shown.text - size, " %s%s", noun, count == 1 ? "" : "s");
    return shown;
}

// glibc and musl answer this from static storage, so it is cheap and cannot fail.
static locale_t plain_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double pv_parse_double(const char *string, char **end) {
    locale_t plain = plain_locale();
    double number = strtod_l(string, end, plain);
    freelocale(plain);
    return number;
}

pv_shown pv_show_number(double number) {
    pv_shown shown;
    locale_t plain = plain_locale(), host = uselocale(plain);
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(shown.text, sizeof shown.text, "%.*g", digits, number);
        if (!isfinite(number) || strtod(shown.text, NULL) == number) break;
    }
    uselocale(host);
    freelocale(plain);
    return shown;
}

pv_shown pv_show_date(double days) {
    if (!(days >= PV_FIRST_DAY && days < PV_LAST_DAY + 1)) return pv_show_number(days);
    pv_date date = pv_date_from_days((int)floor(days));
    pv_shown shown;
    snprintf(shown.text, sizeof shown.text, "%04d-%02d-%02d", date.year, date.month, date.day);
    return shown;
}

pv_shown pv_show_moment(double moment) {
    if (!(moment >= PV_FIRST_MOMENT && moment <= PV_LAST_MOMENT)) return pv_show_number(moment);
    int64_t day = (int64_t)PV_DAY, since = (int64_t)moment - PV_FIRST_DAY * day;
    int64_t days = since / day + PV_FIRST_DAY;
    int seconds = (int)(since % day / 1000000), fraction = (int)(since % 1000000);
    pv_shown shown = pv_show_date((double)days);
    char *end = shown.text + strlen(shown.text);
    end += sprintf(end, " %02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (fraction) sprintf(end, ".%06d", fraction);
    return shown;
}

pv_shown pv_show_text(pv_text text) {
    pv_shown shown = {0};
    char *out = shown.text;
    while (text.size && out < shown.text + sizeof shown.text - 12) {
        const char *start = text.data;
        int32_t point = pv_text_next_point(&text);
        const char *name = point == '\n' ? "n" : point == '\t' ? "t" : point == '\r' ? "r" : NULL;
        if (point >= ' ' && (point < 0x7F || point >= 0xA0))
            out = mempcpy(out, start, (size_t)(text.data - start));
        else if (name)
            out += sprintf(out, "\\%s", name);
        else
            for (; start < text.data; start++)
                out += sprintf(out, "\\x%02X", (unsigned char)*start);
    }
    if (text.size) memcpy(out, "...", sizeof "...");
    return shown;
}

pv_shown pv_show_ceiling(double share) {
    pv_shown shown;
    double scale = share > 0 ? pow(10, 2 - floor(log10(share))) : 1; // to three digits
    snprintf(shown.text, sizeof shown.text, "%.3g%%", 100 * ceil(share * scale) / scale);
    return shown;
}

pv_shown pv_show_figure(double value, bool share) {
    pv_shown shown = {"no value"};
    if (!isfinite(value)) return shown;
    double figure = (share ? 100 * value : value) + 0.0;
    snprintf(shown.text, sizeof shown.text, "%.*g%s", fabs(figure) < 1e4 ? 4 : 9, figure,
             share ? "%" : "");
    return shown;
}
