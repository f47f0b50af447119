// `matches`. A pattern is put in the form of the text that it will see, and then tried out.
#include "compiler/semantics/compiler.h"
#include "runtime/rules/machine/machine.h"

static void skip(pv_text *rest, size_t size) {
    *rest = (pv_text){rest->data + size, rest->size - size};
}

// Takes a character, an escape, a class or a \Q...\E off the front of a pattern.
static pv_text next_piece(pv_text *rest) {
    const char *start = rest->data;
    if (pv_text_starts_with(*rest, "\\Q")) {
        const char *end = memmem(start, rest->size, "\\E", 2);
        skip(rest, end ? (size_t)(end + 2 - start) : rest->size);
    } else if (*start == '[') {
        skip(rest, pv_text_starts_with(*rest, "[^]")  ? 3
                   : pv_text_starts_with(*rest, "[]") ? 2
                                                      : 1);
        while (rest->size && *rest->data != ']') {
            bool nested = *rest->data == '\\' || pv_text_starts_with(*rest, "[:");
            if (nested)
                next_piece(rest);
            else
                skip(rest, 1);
        }
        skip(rest, rest->size != 0);
    } else if (pv_text_next_point(rest) == '\\' && rest->size) {
        pv_text_next_point(rest);
    }
    return (pv_text){start, (size_t)(rest->data - start)};
}

// `(?=.*a)(?=.*b)` matches at the start if it matches anywhere. Trying it everywhere would take
// time that grows with the square of the text.
static bool looks_ahead_only(pv_text rest) {
    if (!rest.size || memmem(rest.data, rest.size, "(*", 2)) return false;
    while (pv_text_starts_with(rest, "(?=.*") && !pv_text_starts_with(rest, "(?=.*+")) {
        size_t depth = 0;
        do {
            char first = *next_piece(&rest).data;
            if (first == '|' && depth == 1) return false;
            depth = depth + (first == '(') - (first == ')');
        } while (depth && rest.size);
    }
    return !rest.size || pv_text_is(rest, ".*");
}

// PCRE2 folds only one character to one, so `ß` is written `(?:ß|ss)`.
static void spell_out(pv_text rest, pv_buffer *out) {
    while (rest.size) {
        pv_text piece = next_piece(&rest), point = piece;
        char letters[PV_MOST_LETTERS];
        size_t size = pv_unicode_letters(pv_text_next_point(&point), letters);
        if (size)
            pv_buffer_printf(out, "(?:%.*s|%.*s)", (int)piece.size, piece.data, (int)size, letters);
        else
            pv_buffer_add(out, piece.data, piece.size);
    }
}

// Whether PCRE2 takes it. If not, `why` says why.
static bool is_readable(pv_compiler *c, pv_pattern pattern, char why[PV_CAUSE_SIZE]) {
    pv_matcher *matcher = pv_matcher_open(1, false);
    c->reporter.failed |= !matcher;
    why[0] = '\0';
    bool readable = matcher && pv_matcher_compile(matcher, 0, pattern.source, pattern.options, why);
    pv_matcher_close(matcher);
    pv_ir_spend(&c->ir, 16 + pattern.source.size);
    return readable;
}

// PV_NONE if it has a mistake.
static uint32_t store_pattern(pv_compiler *c, const pv_expr *written, bool exact) {
    bool former = c->program->sources.former & PV_FORMER_PATTERNS;
    pv_pattern pattern = {written->text, written->ignore_case ? PV_PATTERN_ANY_CASE : 0};
    if (!former)
        pattern.options |= PV_PATTERN_WHOLE_CELL |
                           (pv_text_starts_with(pattern.source, "(?i)") ? PV_PATTERN_ANY_CASE : 0);
    pv_question question = {PV_ASK_WRITTEN_PATTERN,
                            {pv_ir_string(&c->ir, pattern.source), pattern.options, exact}};
    uint32_t id = pv_ir_recall(&c->ir, question);
    if (id != PV_NONE) return id;

    if (!former && !exact) pattern.source = pv_clean_within(c, pattern.source);
    char why[PV_CAUSE_SIZE];
    if (!is_readable(c, pattern, why)) {
        pv_mistake(&c->reporter, written->place, "this pattern cannot be read: %s", why);
        pv_advise(&c->reporter, "to match one of ( ) [ ] { } * + ? . itself, put \\ before it");
        return PV_NONE;
    }
    pv_buffer rewritten = {0};
    if (!former && looks_ahead_only(pattern.source)) pv_buffer_puts(&rewritten, "\\A");
    if (!former && pattern.options & PV_PATTERN_ANY_CASE)
        spell_out(pattern.source, &rewritten);
    else
        pv_buffer_add(&rewritten, pattern.source.data, pattern.source.size);
    // A look behind cannot hold choices of different lengths.
    pv_pattern better = {pv_buffer_view(&rewritten), pattern.options};
    if (rewritten.size > pattern.source.size && is_readable(c, better, why)) pattern = better;
    id = pv_ir_pattern(&c->ir, pattern);
    c->reporter.failed |= rewritten.failed;
    pv_buffer_free(&rewritten);
    return pv_ir_remember(&c->ir, question, id);
}

pv_value pv_lower_match(pv_compiler *c, const pv_expr *expr) {
    pv_value text = pv_need_text(c, pv_lower(c, expr->args.items[0]));
    uint32_t pattern = store_pattern(c, expr->args.items[1], text.exact);
    if (pattern == PV_NONE || text.kind == PV_KIND_ERROR) return pv_error_value();
    pv_node_id subject = text.exact ? text.node : pv_ir_unary(&c->ir, PV_OP_CLEAN, text.node);
    pv_node_id test = pv_ir_matches(&c->ir, subject, pattern);
    return pv_condition_of_test(c, test, pv_ir_known(&c->ir, subject));
}
