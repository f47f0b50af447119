// Matches patterns with PCRE2, within a limit on work. The compiler and the prover use it too.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <time.h>

#include "runtime/rules/machine/machine.h"

// MATCH_LIMIT is a few milliseconds of backtracking. PCRE2 counts afresh at each place where a
// match may start, and counts no plain scanning at all. So a long text is tried a window of such
// places at a time, against the clock. A window could scan at most about SCAN_LIMIT bytes.
enum { MATCH_LIMIT = 1000000, SCAN_LIMIT = 1 << 28, LEAST_WINDOW = 256, STACK_BYTES = 8 << 20 };

typedef struct pv_regex {
    pcre2_code *code;
    bool spells_out; // It ignores case as `==` does, so that ß is ss.
    bool anchored;
    bool whole; // `\G` and verbs such as `(*COMMIT)` would mean something else in each window.
} pv_regex;

struct pv_matcher {
    pcre2_match_context *context;
    pcre2_match_data *match;
    pcre2_jit_stack *stack; // NULL where PCRE2 interprets
    char *room;             // for a text that is spelt out
    size_t room_size;
    size_t count;
    pv_regex regexes[];
};

PV_SHARED void pv_matcher_close(pv_matcher *matcher) {
    if (!matcher) return;
    for (size_t i = 0; i < matcher->count; i++) pcre2_code_free(matcher->regexes[i].code);
    free(matcher->room);
    pcre2_jit_stack_free(matcher->stack);
    pcre2_match_data_free(matcher->match);
    pcre2_match_context_free(matcher->context);
    free(matcher);
}

PV_SHARED pv_matcher *pv_matcher_open(size_t count, bool jit) {
    pv_matcher *matcher = pv_alloc(1, sizeof *matcher + count * sizeof(pv_regex));
    if (!matcher || !(matcher->context = pcre2_match_context_create(NULL)) ||
        !(matcher->match = pcre2_match_data_create(1, NULL))) {
        pv_matcher_close(matcher);
        return NULL;
    }
    matcher->count = count;
    pcre2_set_heap_limit(matcher->context, 8 * STACK_BYTES / 1024);
    // Where the system forbids JIT code this fails.
    if (jit) matcher->stack = pcre2_jit_stack_create(32 << 10, STACK_BYTES, NULL);
    if (matcher->stack) pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
    return matcher;
}

PV_SHARED bool pv_matcher_compile(pv_matcher *matcher, size_t which, pv_text source,
                                  unsigned options, char cause[PV_CAUSE_SIZE]) {
    bool any_case = options & PV_PATTERN_ANY_CASE, whole_cell = options & PV_PATTERN_WHOLE_CELL;
    uint32_t flags = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_USE_OFFSET_LIMIT |
                     (any_case ? PCRE2_CASELESS : 0) | (whole_cell ? PCRE2_DOTALL : 0);
    pv_regex *regex = &matcher->regexes[which];
    int problem = PCRE2_ERROR_NOMEMORY;
    PCRE2_SIZE offset;
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (context) {
        pcre2_set_newline(context, whole_cell ? PCRE2_NEWLINE_ANYCRLF : PCRE2_NEWLINE_LF);
        regex->code =
            pcre2_compile((PCRE2_SPTR)source.data, source.size, flags, &problem, &offset, context);
    }
    pcre2_compile_context_free(context);
    if (!regex->code) {
        pcre2_get_error_message(problem, (PCRE2_UCHAR *)cause, PV_CAUSE_SIZE);
        return false;
    }
    pcre2_pattern_info(regex->code, PCRE2_INFO_ALLOPTIONS, &flags);
    regex->spells_out = any_case && whole_cell;
    regex->anchored = flags & PCRE2_ANCHORED;
    regex->whole =
        memmem(source.data, source.size, "\\G", 2) || memmem(source.data, source.size, "(*", 2);
    if (matcher->stack)
        pcre2_jit_compile(regex->code,
                          PCRE2_JIT_COMPLETE |
                              (options & PV_PATTERN_CONTINUES ? PCRE2_JIT_PARTIAL_HARD : 0));
    return true;
}

PV_SHARED bool pv_matcher_reserve(pv_matcher *matcher, size_t longest) {
    size_t size = 0;
    for (size_t i = 0; i < matcher->count; i++)
        if (matcher->regexes[i].spells_out) size = 3 * longest + 1; // ΐ grows the most.
    if (size <= matcher->room_size) return true;
    free(matcher->room);
    matcher->room = pv_alloc(size, 1);
    matcher->room_size = matcher->room ? size : 0;
    return matcher->room;
}

// Looks for a match that starts from `first` to `last`, which share the limit.
static int match_between(pv_matcher *matcher, const pv_regex *regex, pv_text text, size_t first,
                         size_t last, uint32_t options) {
    size_t places = regex->anchored ? 1 : last - first;
    size_t limit =
        places <= LEAST_WINDOW ? MATCH_LIMIT : (size_t)MATCH_LIMIT * LEAST_WINDOW / places + 1;
    pcre2_set_match_limit(matcher->context, (uint32_t)limit);
    pcre2_set_offset_limit(matcher->context, last < text.size ? last : PCRE2_UNSET);
    return pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.size, first, options,
                       matcher->match, matcher->context);
}

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int match_from(pv_matcher *matcher, const pv_regex *regex, pv_text text, size_t first) {
    if (text.size <= LEAST_WINDOW || regex->anchored || regex->whole)
        return match_between(matcher, regex, text, first, text.size, 0);
    size_t window = SCAN_LIMIT / text.size > LEAST_WINDOW ? SCAN_LIMIT / text.size : LEAST_WINDOW;
    double deadline = 0;
    for (uint32_t options = 0;; options = PCRE2_NO_UTF_CHECK) {
        size_t last = text.size - first > window ? first + window : text.size;
        while (last < text.size && (text.data[last] & 0xC0) == 0x80 && last > first + 1) last--;
        int found = match_between(matcher, regex, text, first, last, options);
        if (found == PCRE2_ERROR_MATCHLIMIT && window > LEAST_WINDOW)
            window = LEAST_WINDOW;
        else if (found == PCRE2_ERROR_NOMATCH && last < text.size)
            first = last;
        else
            return found;
        double now = thread_seconds();
        if (!deadline) deadline = now + 1;
        if (now > deadline) return PCRE2_ERROR_MATCHLIMIT;
    }
}

// Writes valid UTF-8 with each character such as ß as its letters, and returns how many there were.
// `out` may be NULL. `*place` is an offset, which moves with its character.
static size_t spell_out(pv_text text, char *out, size_t *size, size_t *place) {
    size_t count = 0, wanted = *place;
    *size = 0;
    for (size_t at = 0; at < text.size;) {
        int32_t point = (unsigned char)text.data[at];
        ptrdiff_t read = point < 0x80 ? 1
                                      : utf8proc_iterate((const uint8_t *)text.data + at,
                                                         (ptrdiff_t)(text.size - at), &point);
        if (read < 1) return 0;
        char letters[PV_MOST_LETTERS];
        size_t spelt = pv_unicode_letters(point, letters), length = spelt ? spelt : (size_t)read;
        if (out) memcpy(out + *size, spelt ? letters : text.data + at, length);
        count += spelt != 0;
        *size += length;
        at += (size_t)read;
        if (at == wanted) *place = *size;
    }
    return count;
}

// Tries again on the text spelt out, if that differs. With `options`, it makes a single attempt.
static int match_spelt_out(pv_matcher *matcher, const pv_regex *regex, pv_text text, size_t start,
                           uint32_t options) {
    size_t size, unmoved = 0;
    if (!regex->spells_out || pv_unicode_is_ascii(text) || !spell_out(text, NULL, &size, &unmoved))
        return PCRE2_ERROR_NOMATCH;
    if (size > matcher->room_size && !pv_matcher_reserve(matcher, text.size))
        return PCRE2_ERROR_NOMEMORY;
    spell_out(text, matcher->room, &size, &start);
    text = (pv_text){matcher->room, size};
    return options ? match_between(matcher, regex, text, start, size, options)
                   : match_from(matcher, regex, text, start);
}

PV_SHARED int pv_matcher_find(pv_matcher *matcher, size_t which, pv_text text, size_t start) {
    const pv_regex *regex = &matcher->regexes[which];
    int found = match_from(matcher, regex, text, start);
    if (found == PCRE2_ERROR_NOMATCH) found = match_spelt_out(matcher, regex, text, start, 0);
    return found >= 0 ? 1 : found == PCRE2_ERROR_NOMATCH ? 0 : -1;
}

PV_SHARED pv_status pv_matcher_new(pv_scratch *self, pv_error *err) {
    const pv_plan *plan = self->plan;
    if (!plan->patterns.count) return PV_OK;
    if (!(self->matcher = pv_matcher_open(plan->patterns.count, true)) || !pv_endings_new(self))
        return pv_machine_fail(err, PV_ERROR_MEMORY, "out of memory");
    for (size_t i = 0; i < plan->patterns.count; i++) {
        const pv_pattern_plan *pattern = &plan->patterns.at[i];
        pv_text source = {plan->bytes.at + pattern->source.at, pattern->source.count};
        char cause[PV_CAUSE_SIZE];
        if (!pv_matcher_compile(self->matcher, i, source, pattern->options, cause))
            return pv_machine_fail(err, PV_ERROR_RULES, "cannot use the pattern /%.*s/: %s",
                                   (int)source.size, source.data, cause);
    }
    return PV_OK;
}

PV_SHARED bool pv_matches(pv_scratch *self, uint32_t pattern, pv_text text, size_t start) {
    if (self->gave_up) return false; // The row is lost, so spend no more on it.
    int found = pv_matcher_find(self->matcher, pattern, text, start);
    if (found < 0) self->gave_up = true;
    return found > 0;
}

PV_SHARED bool pv_earliest_start(pv_scratch *self, uint32_t pattern, pv_text text, size_t *start) {
    pv_matcher *matcher = self->matcher;
    const pv_regex *regex = &matcher->regexes[pattern];
    int found = match_between(matcher, regex, text, 0, text.size, PCRE2_PARTIAL_HARD);
    bool begun = found >= 0 || found == PCRE2_ERROR_PARTIAL;
    *start = begun ? pcre2_get_startchar(matcher->match) : text.size;
    if (!begun && found != PCRE2_ERROR_NOMATCH) return false;
    // Spelt out, the text may begin a match sooner. Then that must lie in the same ending.
    size_t size, moved = *start;
    found = match_spelt_out(matcher, regex, text, 0, PCRE2_PARTIAL_HARD);
    if (found < 0 && found != PCRE2_ERROR_PARTIAL) return found == PCRE2_ERROR_NOMATCH;
    spell_out(text, NULL, &size, &moved);
    return pcre2_get_startchar(matcher->match) >= moved;
}
