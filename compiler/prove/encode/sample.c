// Guesses a text that a pattern matches. It reads the common part of PCRE2's syntax and passes
// over the rest: a wrong guess costs only another try, since PCRE2 judges each.
#include <ctype.h>

#include "compiler/prove/encode/encoder.h"
#include "runtime/base/text.h"

enum { MOST_BYTES = 4000, MOST_DEPTH = 64 };

typedef struct sampler {
    const char *at, *end;
    pv_random *random;
    pv_buffer *out;
    size_t depth;
} sampler;

static bool take(sampler *self, char wanted) {
    bool found = self->at < self->end && *self->at == wanted;
    self->at += found;
    return found;
}

static void skip_past(sampler *self, const char *ends) {
    while (self->at < self->end && !strchr(ends, *self->at++)) continue;
}

static pv_text take_character(sampler *self) {
    const char *start = self->at;
    if (self->at < self->end) self->at++;
    while (self->at < self->end && (*self->at & 0xC0) == 0x80) self->at++;
    return (pv_text){start, (size_t)(self->at - start)};
}

static pv_text any_of(sampler *self, const char *characters) {
    return (pv_text){characters + pv_random_below(self->random, (uint32_t)strlen(characters)), 1};
}

static pv_text take_property(sampler *self) {
    bool braced = take(self, '{');
    bool capital = self->end - self->at > 1 && memcmp(self->at, "Lu", 2) == 0;
    pv_text kind = take_character(self);
    if (braced) skip_past(self, "}");
    switch (kind.size ? kind.data[0] : 0) {
    case 'N': return pv_text_of("1");
    case 'P': return pv_text_of("!");
    case 'S': return pv_text_of("+");
    case 'Z': return pv_text_of(" ");
    default: return pv_text_of(capital ? "A" : "a");
    }
}

// After a backslash.
static pv_text take_escape(sampler *self) {
    pv_text escaped = take_character(self);
    if (escaped.size != 1 || !isalnum((unsigned char)escaped.data[0])) return escaped;
    switch (escaped.data[0]) {
    case 'd': return any_of(self, "0123456789");
    case 'w':
    case 'D':
    case 'S': return any_of(self, "abcxA");
    case 's':
    case 'h': return pv_text_of(" ");
    case 'W': return pv_text_of("-");
    case 't': return pv_text_of("\t");
    case 'n': return pv_text_of("\n");
    case 'p':
    case 'P': return take_property(self);
    default: return pv_text_of("");
    }
}

// class: "[" ["^"] member... "]"
static pv_text take_class(sampler *self) {
    bool negated = take(self, '^');
    pv_text chosen = pv_text_of("");
    for (uint32_t count = 1; self->at < self->end && (count == 1 || !take(self, ']')); count++) {
        bool named = self->end - self->at > 1 && memcmp(self->at, "[:", 2) == 0;
        if (named) skip_past(self, "]");
        pv_text member = named              ? any_of(self, "aA1! ")
                         : take(self, '\\') ? take_escape(self)
                                            : take_character(self);
        if (self->end - self->at > 1 && self->at[1] != ']') take(self, '-');
        if (pv_random_below(self->random, count) == 0) chosen = member;
    }
    return negated ? any_of(self, "axA1-!") : chosen;
}

static void sample_choice(sampler *self);

static void cut(pv_buffer *out, size_t size) {
    if (size < out->size) out->data[out->size = size] = '\0';
}

// group: "(" ["?" kind] choice ")"
static void sample_group(sampler *self) {
    size_t start = self->out->size;
    bool silent = false;
    if (take(self, '?')) {
        bool behind = take(self, '<');
        silent = take(self, '!') || (!behind && take(self, '='));
        if (!silent && !take(self, '=')) skip_past(self, ":>)");
        if (self->at[-1] == ')') return;
    }
    if (self->depth++ < MOST_DEPTH) sample_choice(self);
    self->depth--;
    take(self, ')');
    if (silent) cut(self->out, start);
}

static void sample_atom(sampler *self) {
    if (take(self, '(')) {
        sample_group(self);
        return;
    }
    if (take(self, '^') || take(self, '$')) return;
    pv_text text = take(self, '[')    ? take_class(self)
                   : take(self, '\\') ? take_escape(self)
                   : take(self, '.')  ? any_of(self, "xxa1")
                                      : take_character(self);
    pv_buffer_add(self->out, text.data, text.size);
}

static size_t take_repeats(sampler *self) {
    size_t count = 0;
    if (take(self, '?') || take(self, '*')) {
        count = pv_random_below(self->random, 3) == 0;
    } else if (take(self, '+')) {
        count = 1 + (pv_random_below(self->random, 4) == 0);
    } else if (self->end - self->at > 1 && isdigit((unsigned char)self->at[1]) && take(self, '{')) {
        while (self->at < self->end && isdigit((unsigned char)*self->at))
            count = (10 * count + (size_t)(*self->at++ - '0')) % 100000;
        skip_past(self, "}");
    } else {
        return 1;
    }
    if (!take(self, '?')) take(self, '+');
    return count;
}

static void repeat(pv_buffer *out, size_t start, size_t count) {
    size_t size = out->size - start;
    if (count == 0) cut(out, start);
    for (size_t i = 1; i < count && size && out->size < MOST_BYTES; i++) {
        if (pv_buffer_room(out, size)) pv_buffer_add(out, out->data + start, size);
    }
}

// choice: (atom [repeats])... {"|" (atom [repeats])...}
static void sample_choice(sampler *self) {
    pv_buffer *out = self->out;
    size_t start = out->size;
    uint32_t count = 0;
    do {
        bool chosen = pv_random_below(self->random, ++count) == 0;
        if (chosen) cut(out, start);
        size_t kept = out->size;
        while (self->at < self->end && *self->at != '|' && *self->at != ')') {
            size_t atom = out->size;
            sample_atom(self);
            repeat(out, atom, take_repeats(self));
        }
        if (!chosen) cut(out, kept);
    } while (take(self, '|'));
}

void pv_sample_pattern(pv_text pattern, pv_random *random, pv_buffer *out) {
    sample_choice(&(sampler){pattern.data, pattern.data + pattern.size, random, out, 0});
}
