// Matches patterns with PCRE2, within a limit on work.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "runtime/rules/machine/machine.h"

// A few milliseconds of backtracking.
enum { MATCH_LIMIT = 1000000, STACK_BYTES = 8 << 20 };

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
    pcre2_set_match_limit(matcher->context, MATCH_LIMIT);
    pcre2_set_heap_limit(matcher->context, 8 * STACK_BYTES / 1024);
    // Where the system forbids JIT code these fail, and PCRE2 interprets.
    matcher->stack = pcre2_jit_stack_create(32 << 10, STACK_BYTES, NULL);
    if (matcher->stack) pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
    for (size_t i = 0; i < plan->patterns.count; i++) {
        const pv_pattern_plan *pattern = &plan->patterns.at[i];
        uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C |
                           (pattern->ignore_case ? PCRE2_CASELESS : 0);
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

PV_SHARED bool pv_matches(pv_scratch *self, uint32_t pattern, pv_text text, size_t start) {
    if (self->gave_up) return false; // The row is lost, so spend no more on it.
    struct pv_matcher *matcher = self->matcher;
    int found = pcre2_match(matcher->codes[pattern], (PCRE2_SPTR)text.data, text.size, start, 0,
                            matcher->match, matcher->context);
    if (found < 0 && found != PCRE2_ERROR_NOMATCH) self->gave_up = true;
    return found >= 0;
}

PV_SHARED bool pv_earliest_start(pv_scratch *self, uint32_t pattern, pv_text text, size_t *start) {
    struct pv_matcher *matcher = self->matcher;
    int found = pcre2_match(matcher->codes[pattern], (PCRE2_SPTR)text.data, text.size, 0,
                            PCRE2_PARTIAL_HARD, matcher->match, matcher->context);
    bool begun = found >= 0 || found == PCRE2_ERROR_PARTIAL;
    *start = begun ? pcre2_get_startchar(matcher->match) : text.size;
    return begun || found == PCRE2_ERROR_NOMATCH;
}
