// Writes a list as a cell.
#include "runtime/base/list.h"

#include "runtime/base/buffer.h"

static bool needs_quotes(pv_text item) {
    bool needs = pv_is_missing_marker(item) || pv_is_among_bytes(item.data[0], "[{(\"'");
    needs |= item.size > 1 && item.data[1] == '(';
    for (size_t at = 0; at < item.size; at++)
        needs |= pv_separator_size(item.data + at, item.data + item.size) || item.data[at] == '"';
    return needs;
}

void pv_list_spell(pv_text list, pv_buffer *out) {
    pv_text rest = list, item;
    size_t count = 0;
    bool quoted = false;
    for (; pv_list_next(&rest, &item); count++) quoted |= needs_quotes(item);
    if (quoted || !count) pv_buffer_puts(out, "[");
    for (size_t i = 0; pv_list_next(&list, &item); i++) {
        if (i) pv_buffer_puts(out, quoted ? ", " : "; ");
        if (quoted) pv_buffer_puts(out, "\"");
        for (const char *at = item.data; at < item.data + item.size; at++) {
            if (quoted && (*at == '"' || *at == '\\')) pv_buffer_puts(out, "\\");
            pv_buffer_add(out, at, 1);
        }
        if (quoted) pv_buffer_puts(out, "\"");
    }
    if (quoted || !count) pv_buffer_puts(out, "]");
}
