#include "runtime/certify/page/html.h"

#include <math.h>
#include <stdio.h>

#include "runtime/report/plot.h"

void pv_html(pv_buffer *out, const char *markup, ...) {
    va_list texts;
    va_start(texts, markup);
    for (const char *at = markup; *at; at += *at == '$') {
        size_t size = strcspn(at, "$");
        pv_buffer_add(out, at, size);
        at += size;
        if (*at) pv_markup_text(out, pv_text_of(va_arg(texts, const char *)), SIZE_MAX);
    }
    va_end(texts);
}

const char *pv_html_word(const json_t *object, const char *key) {
    const char *word = json_string_value(json_object_get(object, key));
    return word ? word : "";
}

pv_shown pv_html_count(const json_t *object, const char *key) {
    return pv_show_count((uint64_t)json_integer_value(json_object_get(object, key)));
}

pv_shown pv_html_width(double share) {
    pv_shown shown;
    int tenths = (int)(1000 * fmin(1, fmax(0, share)) + 0.5); // The host's locale may write commas.
    snprintf(shown.text, sizeof shown.text, "%d.%d%%", tenths / 10, tenths % 10);
    return shown;
}
