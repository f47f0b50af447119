// A parser for RFC 8259 that builds no tree and keeps every digit of a number. It also takes NaN
// and Infinity, which Python writes.
#include "runtime/data/formats/json.h"

#include "runtime/base/text.h"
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

static bool read_escape(pv_json_line *line, pv_buffer *out) {
    enum { LONGEST_ESCAPE = 12 };
    char bytes[4];
    size_t size = pv_is_among_bytes(line->at[1], "\"\\/bfnrtu")
                      ? pv_unescape(&line->at, line->at + strnlen(line->at, LONGEST_ESCAPE), bytes)
                      : 0;
    pv_buffer_add(out, bytes, size);
    return size || complain(line, "this backslash escape stands for no character");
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

// Spells the number as any other source would: 4021.0 and 4.021e3 are 4021.
static void add_number(pv_text number, pv_buffer *out) {
    size_t start = out->size, mantissa = 0;
    while (mantissa < number.size && (number.data[mantissa] | 32) != 'e') mantissa++;
    if (mantissa < number.size && number.data[mantissa + 1] != '-') {
        pv_print_number(pv_parse_double(number.data, NULL), out);
        return;
    }
    pv_buffer_add(out, number.data, number.size);
    if (mantissa == number.size) pv_drop_zeros(out, start);
}

static bool read_scalar(pv_json_line *line, pv_cell_kind *kind) {
    static const char words[][6] = {"null", "NaN", "true", "false"};
    *kind = PV_CELL_TEXT;
    if (peek(line) == '"') return read_string(line, line->text);
    const char *end = skip_number(line->at);
    if (end) {
        *kind = PV_CELL_NUMBER;
        add_number((pv_text){line->at, (size_t)(end - line->at)}, line->text);
        line->at = end;
        return true;
    }
    for (size_t i = 0; i < PV_COUNT(words); i++) {
        if (strncmp(line->at, words[i], strlen(words[i])) != 0) continue;
        if (i < 2)
            *kind = PV_CELL_NULL;
        else
            pv_buffer_puts(line->text, words[i]);
        line->at += strlen(words[i]);
        return true;
    }
    return complain(line, "a value should come here");
}

static bool descend(pv_json_line *line, int depth) {
    line->too_deep = depth > PV_MOST_NESTING;
    line->at += !line->too_deep;
    return !line->too_deep;
}

static bool read_object(pv_json_line *line, int depth, bool in_array);
static bool read_items(pv_json_line *line, int depth);

// Inside an array, an object is a list of its values.
static bool read_item(pv_json_line *line, int depth) {
    pv_buffer_puts(line->text, PV_ITEM_START);
    char first = peek(line);
    if (first == '[' || first == '{') {
        pv_buffer_puts(line->text, PV_ITEM_OPEN);
        bool sound =
            first == '[' ? read_items(line, depth + 1) : read_object(line, depth + 1, true);
        pv_buffer_puts(line->text, PV_ITEM_START PV_ITEM_CLOSE);
        return sound;
    }
    pv_cell_kind kind;
    if (!read_scalar(line, &kind)) return false;
    if (kind == PV_CELL_NULL) pv_buffer_puts(line->text, PV_ITEM_NULL);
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
    size_t start = line->text->size;
    char first = peek(line);
    pv_cell_kind kind = first == '{' ? PV_CELL_OBJECT : PV_CELL_LIST;
    if (first != '{' && !(first == '[' ? read_items(line, depth + 1) : read_scalar(line, &kind)))
        return false;
    pv_text name = {pv_buffer_string(line->name), line->name->size};
    if (!line->found(line->context, name, start, kind)) return false;
    if (first != '{') return true;
    pv_buffer_puts(line->name, ".");
    return read_object(line, depth + 1, false);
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

bool pv_json_value_read(pv_text json, pv_buffer *scratch, pv_buffer *out, pv_cell_kind *kind) {
    pv_buffer_clear(scratch);
    pv_buffer_add(scratch, json.data, json.size);
    for (size_t at = 0; at < scratch->size; at++)
        if (scratch->data[at] == '\n' || scratch->data[at] == '\r') scratch->data[at] = ' ';
    pv_buffer name = {0};
    pv_json_line line = {.name = &name, .text = out, .at = pv_buffer_string(scratch)};
    char first = peek(&line);
    *kind = first == '{' ? PV_CELL_OBJECT : PV_CELL_LIST;
    if (first == '{') return true;
    bool sound = first == '[' ? read_items(&line, 1) : read_scalar(&line, kind);
    pv_buffer_free(&name);
    return sound && !peek(&line);
}
