// A parser for RFC 8259 that builds no tree and keeps numbers as they were written. It also takes
// NaN and Infinity, which Python writes. An array becomes the one cell [a;b;c], however it is
// nested.
#include "runtime/data/formats/json.h"

#include <string.h>
#include <utf8proc.h>

#include "runtime/data/cells/spelling.h"
#include "runtime/data/limits.h"

static bool complain(pv_json_line *line, const char *complaint) {
    bool cut = !*line->at || *line->at == '\n' || *line->at == '\r';
    line->complaint = cut ? "the line ends before its object does" : complaint;
    return false;
}

static char peek(pv_json_line *line) {
    while (*line->at == ' ' || *line->at == '\t') line->at++;
    return *line->at;
}

static bool take(pv_json_line *line, char byte) {
    bool found = peek(line) == byte;
    line->at += found;
    return found;
}

// \uXXXX, or -1.
static int32_t take_code_unit(pv_json_line *line) {
    if (line->at[0] != '\\' || line->at[1] != 'u') return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        char digit = line->at[i], letter = (char)(digit | 32);
        if (!pv_is_digit(digit) && (letter < 'a' || letter > 'f')) return -1;
        unit = unit * 16 + (pv_is_digit(digit) ? digit - '0' : letter - 'a' + 10);
    }
    line->at += 6;
    return unit;
}

static bool read_escape(pv_json_line *line, pv_buffer *out) {
    static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    const char *simple = line->at[1] ? strchr(written, line->at[1]) : NULL;
    if (simple) {
        pv_buffer_add(out, &meant[simple - written], 1);
        line->at += 2;
        return true;
    }
    int32_t point = take_code_unit(line);
    if (point >= 0xD800 && point < 0xDC00) {
        int32_t low = take_code_unit(line);
        point = low >= 0xDC00 && low < 0xE000 ? 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00)
                                              : -1;
    }
    if (point < 0 || !utf8proc_codepoint_valid(point))
        return complain(line, "this backslash escape stands for no character");
    utf8proc_uint8_t bytes[4];
    pv_buffer_add(out, bytes, (size_t)utf8proc_encode_char(point, bytes));
    return true;
}

static bool read_string(pv_json_line *line, pv_buffer *out) {
    if (!take(line, '"'))
        return complain(line, "a name in double quotation marks should come here");
    for (;;) {
        const char *start = line->at, *at = start;
        while (*at != '"' && *at != '\\' && (unsigned char)*at >= ' ') at++;
        pv_buffer_add(out, start, (size_t)(at - start));
        line->at = at + (*at == '"');
        if (*at == '"') return true;
        if (*at != '\\') return complain(line, "a control character in text must be escaped");
        if (!read_escape(line, out)) return false;
    }
}

static const char *skip_digits(const char *at) {
    while (pv_is_digit(*at)) at++;
    return at;
}

// The end of the number at `at`, or NULL.
static const char *skip_number(const char *at) {
    at += *at == '-';
    if (!pv_is_digit(*at)) return strncmp(at, "Infinity", 8) ? NULL : at + 8;
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (*at == '.') {
        if (!pv_is_digit(*++at)) return NULL;
        at = skip_digits(at);
    }
    if ((*at | 32) != 'e') return at;
    at += at[1] == '-' || at[1] == '+' ? 2 : 1;
    return pv_is_digit(*at) ? skip_digits(at) : NULL;
}

static bool read_scalar(pv_json_line *line) {
    static const char words[][6] = {"null", "NaN", "true", "false"};
    if (peek(line) == '"') return read_string(line, line->text);
    const char *end = skip_number(line->at);
    bool is_null = false;
    for (size_t i = 0; !end && i < PV_COUNT(words); i++) {
        if (strncmp(line->at, words[i], strlen(words[i])) != 0) continue;
        end = line->at + strlen(words[i]);
        is_null = i == 0;
    }
    if (!end) return complain(line, "a value should come here");
    if (!is_null) pv_buffer_add(line->text, line->at, (size_t)(end - line->at));
    line->at = end;
    return true;
}

static bool read_object(pv_json_line *line, int depth, bool in_array);

static bool descend(pv_json_line *line, int depth) {
    line->too_deep = depth > PV_MOST_NESTING;
    line->at += !line->too_deep;
    return !line->too_deep;
}

static bool read_items(pv_json_line *line, int depth);

// Inside an array every value is an item, followed by a semicolon.
static bool read_item(pv_json_line *line, int depth) {
    if (peek(line) == '[') return read_items(line, depth + 1);
    if (peek(line) == '{') return read_object(line, depth + 1, true);
    bool is_null = peek(line) == 'n';
    if (!read_scalar(line)) return false;
    pv_buffer_puts(line->text, is_null ? "null;" : ";");
    return true;
}

static bool read_items(pv_json_line *line, int depth) {
    if (!descend(line, depth)) return false;
    if (take(line, ']')) return true;
    do {
        if (!read_item(line, depth)) return false;
    } while (take(line, ','));
    return take(line, ']') || complain(line, "`,` or `]` should come here");
}

static bool read_member_value(pv_json_line *line, int depth) {
    pv_buffer *text = line->text;
    size_t start = text->size;
    if (peek(line) == '{') {
        pv_buffer_puts(line->name, ".");
        return read_object(line, depth + 1, false);
    }
    if (peek(line) == '[') {
        pv_buffer_puts(text, "[");
        if (!read_items(line, depth + 1)) return false;
        text->size -= text->size > start + 1;
        pv_buffer_puts(text, "]");
    } else if (!read_scalar(line)) {
        return false;
    }
    return line->found(line->context, (pv_text){pv_buffer_string(line->name), line->name->size},
                       start);
}

static bool read_object(pv_json_line *line, int depth, bool in_array) {
    if (!descend(line, depth)) return false;
    if (take(line, '}')) return true;
    size_t prefix = line->name->size;
    do {
        if (!read_string(line, line->name)) return false;
        if (line->name->size > PV_MOST_KEY_BYTES) return complain(line, "this name is too long");
        if (!take(line, ':')) return complain(line, "`:` should come here");
        if (!(in_array ? read_item(line, depth) : read_member_value(line, depth))) return false;
        line->name->size = prefix;
    } while (take(line, ','));
    return take(line, '}') || complain(line, "`,` or `}` should come here");
}

bool pv_json_line_read(pv_json_line *line) {
    line->complaint = NULL;
    pv_buffer_clear(line->name);
    if (peek(line) != '{') return complain(line, "each line should hold one object, in { and }");
    if (!read_object(line, 1, false)) return false;
    char next = peek(line);
    if (next != '\n' && next != '\r')
        line->complaint = "the line should end here, after its one object";
    return !line->complaint;
}
