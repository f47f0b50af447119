// Writing the pages of the certificate and the rulebook. Whatever is put into a template is
// escaped.
#ifndef PV_CERTIFY_PAGE_HTML_H
#define PV_CERTIFY_PAGE_HTML_H

#include "runtime/base/json.h"
#include "runtime/base/text.h"

// Appends the markup, with each `$` in it replaced by the next string, as text.
void pv_html(pv_buffer *out, const char *markup, ...);
// All up to the heading, which is "KIND: NAME".
void pv_html_begin(pv_buffer *out, const char *kind, const char *name, const char *more_style);

// An object's string member, or "".
const char *pv_html_word(const json_t *object, const char *key);
// An object's member as a count: 565,892.
pv_shown pv_html_count(const json_t *object, const char *key);
// A share as a CSS length, kept within 0% to 100%.
pv_shown pv_html_width(double share);

// The sections of the page that hold plots.
void pv_page_firings(const json_t *certificate, pv_buffer *out);
void pv_page_accuracy(const json_t *certificate, pv_buffer *out);
void pv_page_confusion(const json_t *certificate, pv_buffer *out);
void pv_page_intervals(const json_t *certificate, pv_buffer *out);
void pv_page_multipliers(const json_t *certificate, pv_buffer *out);

#endif
