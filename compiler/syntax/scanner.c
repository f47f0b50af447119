// Turns the lexer's matches into tokens, and reports the slips that show in a single word.
#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

#include "grammar/parser.h"
#include "runtime/base/calendar.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

static const char byte_order_mark[] = "\xEF\xBB\xBF";

static bool is_joiner(int32_t point) {
    return point == 0x200C || point == 0x200D;
}

static bool is_name_point(int32_t point) {
    utf8proc_category_t category = utf8proc_category(point);
    return point == '_' || is_joiner(point) ||
           (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL);
}

int pv_keyword_kind(pv_text word) {
    for (int kind = PV_TOKEN_LABEL; kind <= PV_TOKEN_WITH && word.size; kind++) {
        const char *spelling = pv_token_spelling(kind);
        if (spelling[0] == word.data[0] && pv_text_is(word, spelling)) return kind;
    }
    return PV_TOKEN_NAME;
}

bool pv_is_plain_word(pv_text text) {
    int kind = pv_keyword_kind(text);
    if (kind >= PV_TOKEN_LABEL && kind <= PV_TOKEN_MATCHES) return false;
    if (text.size == 0 || (pv_is_digit(text.data[0]))) return false;
    for (bool first = true; text.size; first = false) {
        int32_t point = pv_text_next_point(&text);
        if (!is_name_point(point) || (first && is_joiner(point))) return false;
    }
    return true;
}

void pv_write_word(pv_text word, bool is_value, bool quoted, pv_buffer *out) {
    size_t sign = word.size && word.data[0] == '-';
    bool number =
        is_value && word.size > sign && strspn(word.data + sign, "0123456789") == word.size - sign;
    const char *quote = !quoted && (number || pv_is_plain_word(word)) ? "" : is_value ? "\"" : "`";
    pv_buffer_puts(out, quote);
    for (const char *at = word.data; at < word.data + word.size; at++) {
        if (is_value && *at && strchr("\"\\\n\t", *at))
            pv_buffer_printf(out, "\\%c", *at == '\n' ? 'n' : *at == '\t' ? 't' : *at);
        else
            pv_buffer_add(out, at, 1);
    }
    pv_buffer_puts(out, quote);
}

void pv_scan_advance(pv_scanner *scanner, size_t size) {
    pv_place *place = &scanner->place;
    pv_text passed = scanner->match;
    bool mark = pv_text_is(passed, byte_order_mark);
    for (size_t i = 0; i < passed.size && !mark; i++) {
        char byte = passed.data[i];
        bool pair = byte == '\r' && i + 1 < passed.size && passed.data[i + 1] == '\n';
        if (byte == '\n' || (byte == '\r' && !pair)) {
            place->line++;
            place->column = 1;
        } else if ((byte & 0xC0) != 0x80) {
            place->column++;
        }
    }
    place->offset += place->size;
    place->size = (uint32_t)size;
    scanner->match = (pv_text){scanner->source.data + place->offset, size};
}

bool pv_scan_follows(const pv_scanner *scanner, int kind) {
    const pv_syntax *syntax = scanner->syntax;
    return syntax->token_count && syntax->tokens[syntax->token_count - 1].kind == kind;
}

static void add_token(pv_scanner *scanner, pv_token token) {
    pv_syntax *syntax = scanner->syntax;
    if (scanner->reporter->stopped && token.kind != PV_TOKEN_END) return;
    if (!PV_RESERVE(syntax->tokens, syntax->token_capacity, syntax->token_count + 1)) {
        syntax->arena.failed = true;
        return;
    }
    token.place = scanner->place;
    token.starts_line = scanner->token_line != token.place.line;
    if (token.text.size) token.text = pv_arena_text(&syntax->arena, token.text);
    if (!token.text.size || !token.text.data) token.text = pv_text_of("");
    scanner->token_line = token.place.line;
    syntax->tokens[syntax->token_count++] = token;
}

static void add_faulty(pv_scanner *scanner, int kind, pv_text text) {
    add_token(scanner, (pv_token){.kind = (uint8_t)kind, .faulty = true, .text = text});
}

static pv_text inside(pv_text text) {
    return (pv_text){text.data + 1, text.size - 2};
}

void pv_scan_comment(pv_scanner *scanner) {
    pv_syntax *syntax = scanner->syntax;
    pv_place *comment = PV_PUSH(&syntax->arena, syntax->comments, syntax->comment_count);
    if (comment) *comment = scanner->place;
}

void pv_scan_symbol(pv_scanner *scanner, int kind) {
    add_token(scanner, (pv_token){.kind = (uint8_t)kind});
}

void pv_scan_word(pv_scanner *scanner) {
    for (pv_text rest = scanner->match; rest.size;) {
        int32_t point = pv_text_next_point(&rest);
        if (is_name_point(point)) continue;
        pv_mistake(scanner->reporter, scanner->place, "a name cannot hold the character U+%04X",
                   (unsigned)point);
        pv_advise(scanner->reporter, "put the name in backticks, or text in \"quotes\"");
        add_faulty(scanner, PV_TOKEN_FAULTY, scanner->match);
        return;
    }
    int kind = pv_keyword_kind(scanner->match);
    if (kind != PV_TOKEN_MATCHES && pv_scan_follows(scanner, PV_TOKEN_DOT)) kind = PV_TOKEN_NAME;
    pv_text text = pv_text_normalise(scanner->match, false, false, &scanner->scratch);
    add_token(scanner, (pv_token){.kind = (uint8_t)kind, .text = text});
}

void pv_scan_quoted_name(pv_scanner *scanner) {
    pv_text text = inside(scanner->match);
    if (text.size == 0) pv_mistake(scanner->reporter, scanner->place, "this name is empty");
    add_token(scanner, (pv_token){.kind = PV_TOKEN_NAME, .quoted = true, .text = text});
}

// Moves the exponent instead of dividing, so that 29% is the same double as 0.29.
static double percent_value(pv_buffer *digits) {
    size_t mantissa = strcspn(digits->data, "eE%");
    long exponent =
        digits->data[mantissa] == '%' ? 0 : strtol(digits->data + mantissa + 1, NULL, 10);
    pv_buffer scaled = {0};
    pv_buffer_add(&scaled, digits->data, mantissa);
    pv_buffer_printf(&scaled, "e%ld", exponent < -PV_MAX_SOURCE_BYTES ? exponent : exponent - 2);
    double value = pv_parse_double(pv_buffer_string(&scaled), NULL);
    digits->failed |= scaled.failed;
    pv_buffer_free(&scaled);
    return value;
}

void pv_scan_number(pv_scanner *scanner) {
    pv_buffer *digits = &scanner->scratch;
    pv_text match = scanner->match;
    pv_buffer_clear(digits);
    for (size_t i = 0; i < match.size; i++) {
        if (match.data[i] != '_') pv_buffer_add(digits, &match.data[i], 1);
    }
    if (digits->failed) return;
    bool percent = match.data[match.size - 1] == '%';
    double value = percent ? percent_value(digits) : pv_parse_double(digits->data, NULL);
    if (isfinite(value)) {
        pv_text text = pv_buffer_view(&scanner->scratch);
        add_token(scanner, (pv_token){.kind = PV_TOKEN_NUMBER, .text = text, .number = value});
    } else {
        pv_mistake(scanner->reporter, scanner->place, "this number is too large");
        add_faulty(scanner, PV_TOKEN_FAULTY, match);
    }
}

void pv_scan_date(pv_scanner *scanner) {
    pv_shown written = pv_show_text(scanner->match);
    long parts[3];
    char *at = written.text;
    for (size_t i = 0; i < 3; i++) {
        long part = strtol(at, &at, 10);
        parts[i] = part > 9999 ? 0 : part;
        at += *at == '-';
    }
    pv_date date = {(int)parts[0], (int)parts[1], (int)parts[2]};
    bool valid = pv_date_is_valid(date);
    if (valid && scanner->match.size == 10 && written.text[7] == '-') {
        double days = pv_date_to_days(date);
        add_token(scanner,
                  (pv_token){.kind = PV_TOKEN_DATE, .text = scanner->match, .number = days});
        return;
    }
    pv_mistake(scanner->reporter, scanner->place, "`%s` is not a date", written.text);
    if (valid)
        pv_advise(scanner->reporter, "write `%s`", pv_show_date(pv_date_to_days(date)).text);
    else
        pv_advise(scanner->reporter, "a date is a real year, month and day, such as 2026-03-01");
    add_faulty(scanner, PV_TOKEN_FAULTY, scanner->match);
}

void pv_scan_text(pv_scanner *scanner) {
    static const char escapes[] = "\"\\nt", meanings[] = "\"\\\n\t";
    pv_text body = inside(scanner->match);
    bool faulty = false;
    pv_buffer_clear(&scanner->scratch);
    for (size_t i = 0; i < body.size; i++) {
        const char *byte = &body.data[i];
        const char *escape = *byte == '\\' ? strchr(escapes, byte[1]) : NULL;
        faulty |= *byte == '\\' && !escape;
        pv_buffer_add(&scanner->scratch, escape ? &meanings[escape - escapes] : byte, 1);
        i += escape != NULL;
    }
    if (faulty) {
        pv_mistake(scanner->reporter, scanner->place,
                   "in text, a backslash begins only \\\", \\\\, \\n or \\t");
        pv_advise(scanner->reporter, "write \\\\ for a backslash, or / in a path");
    }
    add_token(scanner, (pv_token){.kind = PV_TOKEN_TEXT,
                                  .faulty = faulty,
                                  .text = pv_buffer_view(&scanner->scratch)});
}

void pv_scan_pattern(pv_scanner *scanner) {
    const char *at = scanner->match.data + 1, *end = scanner->match.data + scanner->match.size;
    pv_buffer_clear(&scanner->scratch);
    while (*at != '/') {
        size_t size = *at == '\\' ? 2 : 1;
        size_t skipped = size == 2 && at[1] == '/';
        pv_buffer_add(&scanner->scratch, at + skipped, size - skipped);
        at += size;
    }
    pv_text flags = {at + 1, (size_t)(end - at - 1)};
    bool ignore_case = pv_text_is(flags, "i");
    if (flags.size && !ignore_case) {
        pv_mistake(scanner->reporter, scanner->place, "a pattern has no flag `%s`",
                   pv_show_text(flags).text);
        pv_advise(scanner->reporter,
                  "the only flag is `i`; inside a pattern, write \\/ for a slash");
    }
    pv_text text = pv_buffer_view(&scanner->scratch);
    add_token(scanner,
              (pv_token){.kind = PV_TOKEN_PATTERN, .ignore_case = ignore_case, .text = text});
}

void pv_scan_foreign_symbol(pv_scanner *scanner, int kind) {
    pv_mistake(scanner->reporter, scanner->place, "`%s` is written `%s` here",
               pv_show_text(scanner->match).text, pv_token_spelling(kind));
    if (scanner->match.data[0] & 0x80)
        pv_advise(scanner->reporter, "a word processor may have changed it");
    add_faulty(scanner, kind, pv_text_of(pv_token_spelling(kind)));
}

void pv_scan_foreign_comment(pv_scanner *scanner) {
    pv_place opening = scanner->place;
    opening.size = 2;
    pv_mistake(scanner->reporter, opening, "a comment starts with `#`, not `%.2s`",
               scanner->match.data);
}

static bool is_quote(int32_t point) {
    return point == '"' || point == '\'' || point == 0xAB || point == 0xBB ||
           (point >= 0x2018 && point <= 0x201F);
}

void pv_scan_foreign_quotes(pv_scanner *scanner) {
    pv_text body = scanner->match;
    bool curly = pv_text_next_point(&body) != '\'';
    for (pv_text rest = body; rest.size;) {
        size_t before = body.size - rest.size;
        if (is_quote(pv_text_next_point(&rest)) && rest.size == 0) body.size = before;
    }
    pv_mistake(scanner->reporter, scanner->place, "text goes in straight double quotes, not %s",
               curly ? "the curly quotes of a word processor" : "single quotes");
    pv_advise(scanner->reporter, "write \"%s\"", pv_show_text(body).text);
    add_faulty(scanner, PV_TOKEN_TEXT, body);
}

void pv_scan_odd_space(pv_scanner *scanner) {
    if (scanner->odd_space_line == scanner->place.line) return;
    scanner->odd_space_line = scanner->place.line;
    pv_text match = scanner->match;
    int32_t point = pv_text_next_point(&match);
    const char *what =
        point == 0xA0 || point == 0x202F ? "a no-break space" : "an invisible character";
    pv_mistake(scanner->reporter, scanner->place, "this is %s (U+%04X), as word processors leave",
               what, (unsigned)point);
    pv_advise(scanner->reporter, "replace each on this line with an ordinary space");
}

void pv_scan_unclosed(pv_scanner *scanner, const char *what) {
    pv_text match = scanner->match;
    pv_mistake(scanner->reporter, scanner->place, "this %s is not closed", what);
    if (memmem(match.data, match.size, "\u201D", strlen("\u201D")))
        pv_advise(scanner->reporter, "a curly quote does not close it; use a straight one");
    else
        pv_advise(scanner->reporter, "it needs another %c before the end of the line",
                  match.data[0]);
    add_faulty(scanner, PV_TOKEN_FAULTY, match);
}

void pv_scan_foreign_date(pv_scanner *scanner) {
    pv_mistake(scanner->reporter, scanner->place, "`%s` is neither a number nor a date",
               pv_show_text(scanner->match).text);
    pv_advise(scanner->reporter,
              "a date is written 2026-03-01, and a million 1000000 or 1_000_000");
    add_faulty(scanner, PV_TOKEN_FAULTY, scanner->match);
}

void pv_scan_bare_point(pv_scanner *scanner) {
    bool leading = scanner->match.data[0] == '.';
    pv_mistake(scanner->reporter, scanner->place, "a decimal point needs digits on both sides");
    pv_advise(scanner->reporter, "write `%s%s%s`", leading ? "0" : "",
              pv_show_text(scanner->match).text, leading ? "" : "0");
    add_faulty(scanner, PV_TOKEN_FAULTY, scanner->match);
}

void pv_scan_digit_word(pv_scanner *scanner) {
    pv_shown word = pv_show_text(scanner->match);
    pv_mistake(scanner->reporter, scanner->place, "`%s` is neither a number nor a name", word.text);
    pv_advise(scanner->reporter,
              "a number has no unit; write a value as \"%s\", a name in backticks", word.text);
    add_faulty(scanner, PV_TOKEN_FAULTY, scanner->match);
}

void pv_scan_stray(pv_scanner *scanner) {
    static const struct {
        const char *symbol, *hint;
    } advice[] = {
        {"[", "a set is written {a, b}, and a range 1..5"},
        {";", "statements need nothing between them"},
        {"%", "a percentage has no space before its sign, as in 2%; there is no remainder"},
        {"^", "there are no powers: write x * x, or use `sqrt`, `exp` and `log`"},
        {"**", "there are no powers: write x * x, or use `sqrt`, `exp` and `log`"},
        {"$", "write the number alone"},
        {"?", "write `if C then A else B`, or put a value that holds it in \"quotes\""},
    };
    pv_text match = scanner->match;
    bool repeated = pv_scan_follows(scanner, PV_TOKEN_PV_BISON_UNDEF) ||
                    (match.data[0] == ']' && scanner->bracket_open);
    if (match.data[0] == '[' || match.data[0] == ']') scanner->bracket_open = match.data[0] == '[';
    if (!repeated) {
        pv_mistake(scanner->reporter, scanner->place, "`%s` has no meaning here",
                   pv_show_text(match).text);
        for (size_t i = 0; i < PV_COUNT(advice); i++) {
            if (pv_text_is(match, advice[i].symbol))
                pv_advise(scanner->reporter, "%s", advice[i].hint);
        }
    }
    if (match.data[0] != ';') add_faulty(scanner, PV_TOKEN_PV_BISON_UNDEF, match);
}

// Reports the first byte that is not part of UTF-8 text.
static bool check_encoding(pv_scanner *scanner) {
    for (pv_text rest = scanner->source; rest.size;) {
        size_t offset = scanner->source.size - rest.size;
        if (pv_text_next_point(&rest) > 0) continue;
        pv_scan_advance(scanner, offset);
        pv_scan_advance(scanner, 1);
        pv_mistake(scanner->reporter, scanner->place, "this file is not UTF-8 text");
        pv_advise(scanner->reporter, "save it as plain text, with the encoding UTF-8");
        scanner->reporter->stopped = true;
        return false;
    }
    return true;
}

void pv_syntax_scan(pv_syntax *syntax, pv_text text, uint32_t file, pv_reporter *reporter) {
    pv_scanner scanner = {.syntax = syntax,
                          .reporter = reporter,
                          .source = text,
                          .place = {.file = file, .line = 1, .column = 1}};
    char *bytes = pv_alloc(text.size + 2, 1);
    if (bytes && text.size && check_encoding(&scanner)) {
        memcpy(bytes, text.data, text.size);
        pv_scanner_run(&scanner, bytes, text.size);
        pv_scan_advance(&scanner, 0);
    }
    pv_scan_symbol(&scanner, PV_TOKEN_END);
    reporter->failed |= !bytes || scanner.scratch.failed || syntax->arena.failed;
    pv_buffer_free(&scanner.scratch);
    free(bytes);
}
