// Rewrites a request's body as JSON Lines, for the general reader.
#include "runtime/data/bytes/bytes.h"
#include "runtime/serve/serve.h"

static const char white[] = " \t\r\n";

static pv_status refuse(const pv_buffer *body, const char *at, const char *cause, pv_error *err) {
    return pv_fail(err, PV_ERROR_FORMAT,
                   "the body must be a JSON object, or an array of them; at byte %zu, %s",
                   (size_t)(at - pv_buffer_string(body)) + 1, cause);
}

// Moves the object at `*from` to `*to`, on one line. Only its end is found here: the reader judges
// the rest. False if the text ends first.
static bool move_object(const char **from, char **to) {
    const char *at = *from;
    char *out = *to;
    bool quoted = false;
    size_t depth = 0;
    do {
        char byte = *at++;
        if (quoted && byte == '\\' && *at) {
            *out++ = byte;
            byte = *at++;
        } else if (byte == '"') {
            quoted = !quoted;
        } else if (!quoted) {
            depth += (byte == '{') - (byte == '}');
        }
        // A line break within quotes stays a mistake, as any control character is.
        *out++ = (char)(byte != '\n' && byte != '\r' ? byte : quoted ? '\1' : ' ');
    } while (depth && *at);
    *from = at;
    *to = out;
    return !depth;
}

pv_status pv_body_to_lines(pv_buffer *body, bool *is_array, size_t *rows, pv_error *err) {
    // The space leaves room for the last line break, and the NUL that follows stops every scan.
    pv_buffer_puts(body, " ");
    if (body->failed) return pv_fail_memory(err);
    const char *at = body->data, *end = at + body->size;
    char *out = body->data;
    if (strncmp(at, PV_BYTE_ORDER_MARK, 3) == 0) at += 3;
    at += strspn(at, white);
    if ((*is_array = *at == '[')) at += 1 + strspn(at + 1, white);
    bool more = !*is_array || *at != ']';
    for (*rows = 0; more;) {
        const char *name = *at == '{' ? at + 1 + strspn(at + 1, white) : NULL;
        if (!name) return refuse(body, at, at == end ? "it ends" : "`{` should come", err);
        if (*name != '"' && *name != '}')
            return refuse(body, name, "a name in double quotation marks should come", err);
        if (++*rows > PV_SERVE_MOST_ROWS)
            return pv_fail(err, PV_ERROR_LIMIT, "a request may have at most %s",
                           pv_show_counted(PV_SERVE_MOST_ROWS, "row").text);
        if (!move_object(&at, &out))
            return refuse(body, at - (at == end), "it ends within an object", err);
        at += strspn(at, white);
        if (!(more = *is_array && *at == ',')) break;
        at += 1 + strspn(at + 1, white);
        *out++ = '\n';
    }
    if (*is_array && *at != ']') return refuse(body, at, "`,` or `]` should come", err);
    at += *is_array;
    at += strspn(at, white);
    if (at != end) return refuse(body, at, "it should end", err);
    *out++ = '\n';
    *out = 0;
    body->size = (size_t)(out - body->data);
    return PV_OK;
}
