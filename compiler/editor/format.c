// The formatter. It sets spaces and indents, starts each declaration on a line of its own, breaks
// long lines and aligns comments. The author's own line breaks and blank lines stay.
#include "compiler/editor/editor.h"

#include <utf8proc.h>

#include "grammar/parser.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

enum { WIDTH = 100, INDENT = 2, DEEPEST_INDENT = 40, NO_BREAK = 0xFFFF };

// A token or a comment, and how it is set.
typedef struct piece {
    pv_text text;
    size_t width;
    uint32_t line;       // in the source
    uint16_t indent;     // if it starts a line
    size_t statement;    // the piece that starts the statement that it continues, or 0
    uint16_t reluctance; // to start a line with it; NO_BREAK if that is never done
    bool comment, spaced, starts_line, after_blank;
    size_t padding; // before a comment that ends a line of code
} piece;

typedef struct layout {
    pv_text source;
    const pv_syntax *syntax;
    piece *pieces;
    size_t count;
} layout;

static pv_text text_at(pv_text source, pv_place place) {
    return (pv_text){source.data + place.offset, place.size};
}

static piece *add_piece(layout *l, pv_place place) {
    piece *added = &l->pieces[l->count];
    uint32_t previous = l->count++ ? added[-1].line : 0;
    *added = (piece){.text = text_at(l->source, place), .line = place.line, .reluctance = NO_BREAK};
    for (pv_text rest = added->text; rest.size;)
        added->width += (size_t)utf8proc_charwidth(pv_text_next_point(&rest));
    added->starts_line = place.line != previous;
    added->after_blank = previous && place.line > previous + 1;
    return added;
}

// A comment on a line of its own is indented like what follows it. One that is indented in the
// source may belong to the statements above it instead.
static void add_comment(layout *l, pv_place place, piece next, bool ends_rule) {
    piece *comment = add_piece(l, place);
    comment->text = pv_unicode_trim(comment->text);
    comment->comment = true;
    comment->indent = ends_rule && place.column > 1 ? INDENT : next.indent;
    comment->statement = next.statement;
}

static bool ends_operand(const pv_token *token) {
    int kind = token->kind;
    return token->is_name || kind <= PV_TOKEN_LABELS || kind == PV_TOKEN_TRUE ||
           kind == PV_TOKEN_FALSE || kind == PV_TOKEN_CLOSE || kind == PV_TOKEN_CLOSE_SET;
}

static bool opens(const pv_token *token) {
    return token->kind == PV_TOKEN_OPEN || token->kind == PV_TOKEN_OPEN_SET;
}

static bool closes(const pv_token *token) {
    return token->kind == PV_TOKEN_CLOSE || token->kind == PV_TOKEN_CLOSE_SET;
}

// For a token that is not the first of its declaration or statement.
static bool is_spaced(const pv_token *token) {
    const pv_token *before = token - 1;
    int kind = token->kind;
    if (kind == PV_TOKEN_DOT || before->kind == PV_TOKEN_DOT)
        return before->kind == PV_TOKEN_NUMBER;
    if (kind == PV_TOKEN_DOTS || before->kind == PV_TOKEN_DOTS) return false;
    if (kind == PV_TOKEN_COMMA || kind == PV_TOKEN_COLON || closes(token) || opens(before))
        return false;
    // `1,200` may be meant as one number, and a space would hide that slip from `check`.
    if (before->kind == PV_TOKEN_COMMA && kind == PV_TOKEN_NUMBER && before[-1].kind == kind)
        return strspn(token->text.data, "0123456789") != 3 ||
               before[-1].place.offset + before[-1].place.size + 1 != token->place.offset;
    if (before->kind == PV_TOKEN_MINUS) return ends_operand(before - 1);
    return kind != PV_TOKEN_OPEN || !(before->is_name || before->kind == PV_TOKEN_NAME);
}

// Lines break at the loosest joint, outside as many brackets as can be.
static uint16_t reluctance_of(const pv_token *token, size_t depth) {
    enum { RANKS = 8 };
    int kind = token->is_name ? PV_TOKEN_NAME : token->kind, before = token[-1].kind;
    size_t rank;
    if (kind == PV_TOKEN_WHEN || kind == PV_TOKEN_UNLESS || kind == PV_TOKEN_UNDER ||
        kind == PV_TOKEN_ON)
        rank = 1;
    else if (kind == PV_TOKEN_PER || kind == PV_TOKEN_FOR || kind == PV_TOKEN_GIVEN ||
             kind == PV_TOKEN_BY || kind == PV_TOKEN_ELSE)
        rank = 2;
    else if (kind == PV_TOKEN_OR)
        rank = 3;
    else if (kind == PV_TOKEN_AND || kind == PV_TOKEN_THEN)
        rank = 4;
    else if (before == PV_TOKEN_COMMA && !closes(token))
        rank = 5;
    else if ((kind == PV_TOKEN_PLUS || kind == PV_TOKEN_MINUS) && ends_operand(token - 1))
        rank = 6;
    else
        return NO_BREAK;
    return (uint16_t)(depth * RANKS + rank);
}

// Where the tokens have got to in the tree.
typedef struct cursor {
    size_t declarations, statements; // begun so far; the statements are the latest declaration's
    size_t statement;                // the piece that starts the latest
    size_t depth;                    // of brackets
    bool in_rule;
} cursor;

static void set_token(const layout *l, cursor *at, const pv_token *token, piece *set) {
    const pv_declaration *next = &l->syntax->declarations[at->declarations];
    if (at->declarations < l->syntax->declaration_count &&
        next->place.offset == token->place.offset) {
        *at = (cursor){.declarations = at->declarations + 1,
                       .in_rule = next->kind == PV_DECLARE_RULE};
        set->starts_line = true;
        return;
    }
    const pv_declaration *owner = next - 1;
    if (at->in_rule && at->statements < owner->statement_count &&
        owner->statements[at->statements].place.offset == token->place.offset) {
        at->statements++;
        at->statement = 0;
        *set = (piece){.indent = INDENT, .spaced = true, .starts_line = owner->statement_count > 1};
        return;
    }
    at->depth -= closes(token);
    // A continued line hangs one level, or one for each bracket that is open.
    size_t levels = closes(token) ? at->depth : at->depth + (at->depth == 0);
    levels += at->in_rule && at->statements == 0;
    set->statement = at->statement;
    set->indent = (uint16_t)(levels * INDENT < DEEPEST_INDENT ? levels * INDENT : DEEPEST_INDENT);
    set->spaced = is_spaced(token);
    set->reluctance = set->spaced ? reluctance_of(token, at->depth) : NO_BREAK;
    at->depth += opens(token);
}

static void collect_pieces(layout *l) {
    const pv_syntax *syntax = l->syntax;
    cursor at = {0};
    size_t comments = 0;
    for (const pv_token *token = syntax->tokens;; token++) {
        bool ended = token->kind == PV_TOKEN_END, in_rule = at.in_rule;
        piece set = {.reluctance = NO_BREAK};
        if (!ended) set_token(l, &at, token, &set);
        piece above = set;
        above.indent += closes(token) ? INDENT : 0;
        for (; comments < syntax->comment_count &&
               syntax->comments[comments].offset < token->place.offset;
             comments++)
            add_comment(l, syntax->comments[comments], above, in_rule && above.indent == 0);
        if (ended) return;
        piece *added = add_piece(l, token->place);
        if (at.statements && !at.statement) at.statement = l->count - 1;
        added->statement = set.statement;
        added->indent = set.indent;
        added->spaced = set.spaced;
        added->reluctance = set.reluctance;
        added->starts_line |= set.starts_line;
    }
}

// A statement that has a line of its own is indented, and so is what continues it.
static size_t indent_of(const layout *l, const piece *p) {
    return p->indent + (p->statement && l->pieces[p->statement].starts_line ? INDENT : 0);
}

static bool continues_line(const layout *l, size_t index) {
    return index < l->count && !l->pieces[index].starts_line && !l->pieces[index].comment;
}

// Breaks the line that starts at `first` if it is too long. Returns the width of what stays on it,
// and sets `*end` to the piece after that.
static size_t fit_line(layout *l, size_t first, size_t *end) {
    piece *pieces = l->pieces;
    size_t width = indent_of(l, &pieces[first]) + pieces[first].width, best = 0, best_width = 0;
    for (*end = first + 1; continues_line(l, *end); ++*end) {
        uint16_t reluctance = pieces[*end].reluctance;
        if (reluctance != NO_BREAK && (!best || reluctance <= pieces[best].reluctance)) {
            best = *end;
            best_width = width;
        }
        width += pieces[*end].spaced + pieces[*end].width;
        if (width <= WIDTH || !best) continue;
        pieces[best].starts_line = true;
        *end = best;
        return best_width;
    }
    return width;
}

static void align_comments(layout *l, size_t first, size_t end, size_t column) {
    for (piece *comment = l->pieces + first; comment < l->pieces + end; comment++) {
        if (comment->comment && !comment->starts_line) comment->padding = column - comment->padding;
    }
}

// The comments that end a run of lines start in one column.
static void fit_lines(layout *l) {
    size_t run = 0, column = 0;
    for (size_t first = 0, end; first < l->count; first = end) {
        size_t width = fit_line(l, first, &end);
        bool commented = end < l->count && !l->pieces[end].starts_line;
        if (!commented || l->pieces[first].after_blank) {
            align_comments(l, run, first, column);
            run = first;
            column = 0;
        }
        if (!commented) continue;
        l->pieces[end++].padding = width; // until the column is known
        if (width + 2 > column) column = width + 2;
    }
    align_comments(l, run, l->count, column);
}

static void write_pieces(const layout *l, pv_buffer *out) {
    const char *first_end = memchr(l->source.data, '\n', l->source.size);
    const char *line_end =
        first_end && first_end > l->source.data && first_end[-1] == '\r' ? "\r\n" : "\n";
    for (const piece *p = l->pieces; p < l->pieces + l->count; p++) {
        if (p > l->pieces && p->starts_line) pv_buffer_puts(out, line_end);
        if (p->after_blank) pv_buffer_puts(out, line_end);
        size_t spaces = p->starts_line ? indent_of(l, p) : p->comment ? p->padding : p->spaced;
        pv_buffer_printf(out, "%*s", (int)spaces, "");
        pv_buffer_add(out, p->text.data, p->text.size);
    }
    if (l->count) pv_buffer_puts(out, line_end);
}

// The words decide the meaning, so the result is read back and must have the same ones.
static bool has_same_words(const layout *l, pv_text formatted, pv_reporter *reporter) {
    pv_syntax after = {0};
    pv_syntax_scan(&after, formatted, 0, reporter);
    bool same = !reporter->failed && after.token_count == l->syntax->token_count &&
                after.comment_count == l->syntax->comment_count;
    for (size_t i = 0; same && i < after.token_count; i++)
        same = pv_text_equal(text_at(formatted, after.tokens[i].place),
                             text_at(l->source, l->syntax->tokens[i].place));
    pv_syntax_free(&after);
    return same;
}

static pv_status format(const char *path, pv_syntax *syntax, pv_text text, pv_reporter *reporter,
                        pv_buffer *out, pv_error *err) {
    pv_syntax_parse(syntax, text, 0, reporter);
    if (reporter->failed) return pv_fail_memory(err);
    if (reporter->mistakes)
        return pv_fail(err, PV_ERROR_RULES, "%s has mistakes, so it was not formatted", path);
    layout l = {text, syntax,
                PV_NEW(&syntax->arena, piece, syntax->token_count + syntax->comment_count), 0};
    if (!l.pieces) return pv_fail_memory(err);
    size_t start = out->size;
    collect_pieces(&l);
    fit_lines(&l);
    write_pieces(&l, out);
    if (out->failed) return pv_fail_memory(err);
    if (has_same_words(&l, (pv_text){pv_buffer_string(out) + start, out->size - start}, reporter))
        return PV_OK;
    if (reporter->failed) return pv_fail_memory(err);
    return pv_fail(err, PV_ERROR_INTERNAL,
                   "formatting would change the words of %s, so it was left alone", path);
}

pv_status pv_format_rules(const char *path, pv_text text, pv_diagnostics *diagnostics,
                          pv_buffer *out, pv_error *err) {
    if (text.size > PV_MAX_SOURCE_BYTES)
        return pv_fail(err, PV_ERROR_LIMIT, "%s is longer than 16 MB, which is the limit on source",
                       path);
    pv_source_file file = {.kind = PV_SOURCE_RULES, .name = path, .content = text};
    pv_sources sources = {.files = &file, .file_count = 1};
    pv_reporter reporter = {.diagnostics = diagnostics, .sources = &sources};
    pv_syntax syntax = {0};
    pv_status status = format(path, &syntax, text, &reporter, out, err);
    pv_syntax_free(&syntax);
    pv_names_free(&reporter.places);
    return status;
}
