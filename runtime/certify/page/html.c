#include "runtime/certify/page/html.h"

#include <math.h>
#include <stdio.h>

#include "runtime/base/embed.h"
#include "runtime/report/plot.h"

PV_EMBED(pv_page_style, "runtime/certify/page/page.css");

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

void pv_html_begin(pv_buffer *out, const char *kind, const char *name, const char *more_style) {
    pv_html(out,
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
            "'unsafe-inline'\">"
            "<title>$: $</title>\n<style>\n",
            kind, name);
    pv_buffer_puts(out, pv_page_style);
    pv_buffer_puts(out, more_style);
    pv_html(out, "</style></head>\n<body><h1>$: $</h1>\n", kind, name);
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
