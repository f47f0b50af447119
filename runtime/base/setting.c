#include "runtime/base/setting.h"

#include <math.h>

#include "runtime/base/text.h"

pv_status pv_setting_number(const char *name, const char *text, double least, double most,
                            bool whole, double *out, pv_error *err) {
    char *end;
    double number = pv_parse_double(text, &end);
    if (end != text && !*end && isfinite(number) && number >= least && number <= most &&
        (!whole || number == floor(number))) {
        *out = number;
        return PV_OK;
    }
    bool open = most >= 1e15;
    return pv_fail(err, PV_ERROR_USAGE, "%s takes a %snumber %s %s%s%s, not `%s`", name,
                   whole ? "whole " : "", open ? "of at least" : "from", pv_show_number(least).text,
                   open ? "" : " to ", open ? "" : pv_show_number(most).text,
                   pv_show_text(pv_text_of(text)).text);
}

pv_status pv_setting_choice(const char *name, const char *word, const char *choices, unsigned *out,
                            pv_error *err) {
    const char *rest = choices;
    for (unsigned position = 0; *rest; position++) {
        size_t size = strcspn(rest, "|");
        if (pv_text_equal((pv_text){rest, size}, pv_text_of(word))) {
            *out = position;
            return PV_OK;
        }
        rest += size + (rest[size] == '|');
    }
    return pv_fail(err, PV_ERROR_USAGE, "%s takes %s, not `%s`", name, choices,
                   pv_show_text(pv_text_of(word)).text);
}
