// Rewrites the options in a message, which is worded for the command, as C or Python spells them.
#include <stdio.h>

#include "runtime/api/options.h"
#include "runtime/base/text.h"

// The value that follows an option in a message, if the next word is one.
static pv_text value_after(const pv_option *option, const char *at) {
    if (option->type == PV_OPTION_FLAG || *at++ != ' ') return (pv_text){0};
    pv_text word = {at, strcspn(at, " \n;`)")};
    while (word.size && strchr(".,:", at[word.size - 1])) word.size--;
    pv_text stem = {at, strcspn(at, ":") < word.size ? strcspn(at, ":") : word.size};
    bool is_value = pv_word_position(pv_option_value(option).text, word) >= 0 ||
                    pv_word_position(option->words, stem) >= 0 ||
                    strcspn(at, "0123456789='\"") < word.size;
    return is_value ? word : (pv_text){0};
}

static void spell(pv_audience audience, const pv_option *option, pv_text value, bool quoted,
                  pv_buffer *out) {
    if (value.size > 2 && strchr("'\"", *value.data))
        value = (pv_text){value.data + 1, value.size - 2};
    bool flag = option->type == PV_OPTION_FLAG;
    if (audience == PV_FOR_C) {
        if (flag) value = pv_text_of("true");
        pv_buffer_printf(out, "%s\"%s\"", value.size ? "(" : "", option->name);
        if (value.size) pv_buffer_printf(out, ", \"%.*s\")", (int)value.size, value.data);
        return;
    }
    const char *tick = flag || value.size || quoted ? "" : "`";
    bool bare = option->type == PV_OPTION_WHOLE || option->type == PV_OPTION_NUMBER;
    if (option->type == PV_OPTION_DATA && pv_text_equal(value, pv_text_of(option->value))) {
        value = pv_text_of("..."); // In Python it is seldom a file.
        bare = true;
    }
    const char *quote = bare ? "" : "\"";
    pv_buffer_puts(out, tick);
    for (const char *at = option->name; *at; at++) pv_buffer_add(out, *at == '-' ? "_" : at, 1);
    pv_buffer_puts(out, flag ? "=True" : tick);
    if (value.size) pv_buffer_printf(out, "=%s%.*s%s", quote, (int)value.size, value.data, quote);
}

void pv_options_respell(pv_audience audience, char *message, size_t size) {
    if (audience >= PV_FOR_COMMAND || !strstr(message, "--")) return;
    pv_buffer out = {0};
    bool quoted = false;
    for (const char *at = message; *at;) {
        pv_text name = {at + 2, 0}, value = {0};
        if (at[0] == '-' && at[1] == '-' && (at == message || strchr(" (`", at[-1])))
            name.size = strspn(name.data, "abcdefghijklmnopqrstuvwxyz-");
        const pv_option *option = name.size ? pv_option_find(name) : NULL;
        if (option) value = value_after(option, name.data + name.size);
        // Backticks hold users' own text, unless it is a choice with its word.
        if (!option || (quoted && !(option->type == PV_OPTION_CHOICE && value.size))) {
            quoted ^= *at == '`';
            pv_buffer_add(&out, at++, 1);
            continue;
        }
        spell(audience, option, value, quoted, &out);
        at = value.size ? value.data + value.size : name.data + name.size;
    }
    if (!out.failed) snprintf(message, size, "%s", out.data);
    pv_buffer_free(&out);
}
