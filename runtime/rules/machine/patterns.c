// Matches patterns with PCRE2, within a limit on work.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <time.h>

#include "runtime/rules/machine/machine.h"

// MATCH_LIMIT is a few milliseconds of backtracking. PCRE2 counts afresh at each place where a
// match may start, so a long text is first tried with a share of it, and then a window at a time.
enum { MATCH_LIMIT = 1000000, WINDOW = 256, STACK_BYTES = 8 << 20 };

struct pv_matcher {
    pcre2_match_context *context;
    pcre2_match_data *match;
    pcre2_jit_stack *stack;
    pcre2_code *codes[];
};

PV_SHARED pv_status pv_matcher_new(pv_scratch *self, pv_error *err) {
    const pv_plan *plan = self->plan;
    if (!plan->patterns.count) return PV_OK;
    struct pv_matcher *matcher = self->matcher =
        pv_alloc(1, sizeof *matcher + plan->patterns.count * sizeof(pcre2_code *));
    if (!matcher || !(matcher->context = pcre2_match_context_create(NULL)) ||
        !(matcher->match = pcre2_match_data_create(1, NULL)) || !pv_endings_new(self))
        return pv_machine_fail(err, PV_ERROR_MEMORY, "out of memory");
    pcre2_set_heap_limit(matcher->context, 8 * STACK_BYTES / 1024);
    // Where the system forbids JIT code these fail, and PCRE2 interprets.
    matcher->stack = pcre2_jit_stack_create(32 << 10, STACK_BYTES, NULL);
    if (matcher->stack) pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
    for (size_t i = 0; i < plan->patterns.count; i++) {
        const pv_pattern_plan *pattern = &plan->patterns.at[i];
        uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C |
                           PCRE2_USE_OFFSET_LIMIT | (pattern->ignore_case ? PCRE2_CASELESS : 0);
        int problem;
        PCRE2_SIZE offset;
        matcher->codes[i] = pcre2_compile((PCRE2_SPTR)plan->bytes.at + pattern->source.at,
                                          pattern->source.count, options, &problem, &offset, NULL);
        if (!matcher->codes[i]) {
            PCRE2_UCHAR cause[200];
            pcre2_get_error_message(problem, cause, sizeof cause);
            return pv_machine_fail(err, PV_ERROR_RULES, "cannot use the pattern /%.*s/: %s",
                                   (int)pattern->source.count, plan->bytes.at + pattern->source.at,
                                   (const char *)cause);
        }
        pcre2_jit_compile(matcher->codes[i],
                          PCRE2_JIT_COMPLETE | (pattern->continues ? PCRE2_JIT_PARTIAL_HARD : 0));
    }
    return PV_OK;
}

PV_SHARED void pv_matcher_free(pv_scratch *self) {
    struct pv_matcher *matcher = self->matcher;
    if (!matcher) return;
    for (size_t i = 0; i < self->plan->patterns.count; i++) pcre2_code_free(matcher->codes[i]);
    pcre2_jit_stack_free(matcher->stack);
    pcre2_match_data_free(matcher->match);
    pcre2_match_context_free(matcher->context);
    free(matcher);
}

// Looks for a match that starts from `first` to `last`.
static int match_between(const pv_scratch *self, uint32_t pattern, pv_text text, size_t first,
                         size_t last, uint32_t options) {
    struct pv_matcher *matcher = self->matcher;
    size_t limit =
        last - first <= WINDOW ? MATCH_LIMIT : (size_t)MATCH_LIMIT * WINDOW / (last - first) + 1;
    pcre2_set_match_limit(matcher->context, (uint32_t)limit);
    pcre2_set_offset_limit(matcher->context, last < text.size ? last : PCRE2_UNSET);
    return pcre2_match(matcher->codes[pattern], (PCRE2_SPTR)text.data, text.size, first, options,
                       matcher->match, matcher->context);
}

// `\G` and verbs such as `(*COMMIT)` would mean something else in each window.
static bool suits_windows(const pv_plan *plan, uint32_t pattern) {
    const char *source = plan->bytes.at + plan->patterns.at[pattern].source.at;
    for (size_t i = 1; i < plan->patterns.at[pattern].source.count; i++)
        if (memcmp(source + i - 1, "\\G", 2) == 0 || memcmp(source + i - 1, "(*", 2) == 0)
            return false;
    return true;
}

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int match_by_windows(const pv_scratch *self, uint32_t pattern, pv_text text, size_t first) {
    for (double deadline = thread_seconds() + 1; thread_seconds() < deadline;) {
        size_t last = text.size - first > WINDOW ? first + WINDOW : text.size;
        while (last < text.size && (text.data[last] & 0xc0) == 0x80) last--;
        int found = match_between(self, pattern, text, first, last, PCRE2_NO_UTF_CHECK);
        if (found != PCRE2_ERROR_NOMATCH || last == text.size) return found;
        first = last;
    }
    return PCRE2_ERROR_MATCHLIMIT;
}

PV_SHARED bool pv_matches(pv_scratch *self, uint32_t pattern, pv_text text, size_t start) {
    if (self->gave_up) return false; // The row is lost, so spend no more on it.
    int found = match_between(self, pattern, text, start, text.size, 0);
    if (found == PCRE2_ERROR_MATCHLIMIT && text.size - start > WINDOW &&
        suits_windows(self->plan, pattern))
        found = match_by_windows(self, pattern, text, start);
    if (found < 0 && found != PCRE2_ERROR_NOMATCH) self->gave_up = true;
    return found >= 0;
}

PV_SHARED bool pv_earliest_start(pv_scratch *self, uint32_t pattern, pv_text text, size_t *start) {
    struct pv_matcher *matcher = self->matcher;
    int found = match_between(self, pattern, text, 0, text.size, PCRE2_PARTIAL_HARD);
    bool begun = found >= 0 || found == PCRE2_ERROR_PARTIAL;
    *start = begun ? pcre2_get_startchar(matcher->match) : text.size;
    return begun || found == PCRE2_ERROR_NOMATCH;
}
