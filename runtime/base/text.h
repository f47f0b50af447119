// Text as people write and read it: normal forms, near misses, and figures for messages.
#ifndef PV_BASE_TEXT_H
#define PV_BASE_TEXT_H

#include <proviso/show.h>
#include <string.h>

#include "runtime/base/buffer.h"

static inline pv_text pv_text_of(const char *string) {
    return (pv_text){string, strlen(string)};
}

static inline bool pv_text_equal(pv_text a, pv_text b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool pv_text_is(pv_text text, const char *string) {
    return pv_text_equal(text, pv_text_of(string));
}

static inline bool pv_text_starts_with(pv_text text, const char *start) {
    return text.size >= strlen(start) && pv_text_is((pv_text){text.data, strlen(start)}, start);
}

static inline bool pv_is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

// For qsort, on pv_texts: by their bytes, which for UTF-8 is by code point.
int pv_compare_bytes(const void *left, const void *right);

// The code point at the front of `rest`, which then moves past it. Negative for a stray byte.
int32_t pv_text_next_point(pv_text *rest);
size_t pv_text_points(pv_text text);
// Appends the text with each `old`, unless that is empty, made `with`.
void pv_text_replace(pv_text text, pv_text old, pv_text with, pv_buffer *out);

// Each replaces what `out` holds and returns it as text. Check `out->failed`. Text that is not
// valid UTF-8 is only trimmed.
pv_text pv_text_clean(pv_text text, pv_buffer *out); // trimmed, NFC, with plain spaces
pv_text pv_text_fold(pv_text text, pv_buffer *out);  // that, and case folded
// Either of those. Without `level`, each kind of space within the text equals only itself.
pv_text pv_text_normalise(pv_text text, bool fold, bool level, pv_buffer *out);
// Folded, with each run of space, `-`, `.` and `_` as one `_`: headers match names in this form.
pv_text pv_text_header_key(pv_text text, pv_buffer *out);

// Finds the "did you mean" for `word`: offer each candidate, then read `best`, whose data is NULL
// when none is near. Starts as `{.word = word}`.
typedef struct pv_suggestion {
    pv_text word, best;
    size_t distance;
} pv_suggestion;
void pv_suggestion_offer(pv_suggestion *suggestion, pv_text candidate);

pv_shown pv_show_moment(double moment); // 2026-03-01 08:00:00, and any fraction of a second

// strtod, whatever the host's locale.
double pv_parse_double(const char *string, char **end);

#endif
