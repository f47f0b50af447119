#include "runtime/base/json.h"

#include <math.h>

#include "runtime/base/text.h"

json_t *pv_json_number(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *pv_json_count(uint64_t count) {
    return json_integer((json_int_t)count);
}

json_t *pv_json_text(pv_text text) {
    if (!text.data) return json_null();
    json_t *string = json_stringn(text.data, text.size);
    if (string) return string;
    pv_buffer mended = {0};
    while (text.size) {
        const char *start = text.data;
        if (pv_text_next_point(&text) < 0)
            pv_buffer_puts(&mended, "\uFFFD");
        else
            pv_buffer_add(&mended, start, (size_t)(text.data - start));
    }
    if (!mended.failed) string = json_stringn(pv_buffer_string(&mended), mended.size);
    pv_buffer_free(&mended);
    return string;
}

json_t *pv_json_string(const char *string) {
    return string ? pv_json_text(pv_text_of(string)) : json_null();
}

json_t *pv_json_texts(const pv_text *texts, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) array = pv_json_append(array, pv_json_text(texts[i]));
    return array;
}

pv_shown pv_json_shown(const json_t *object, const char *key) {
    const json_t *string = json_object_get(object, key);
    return pv_show_text((pv_text){json_string_value(string), json_string_length(string)});
}

bool pv_json_says(const json_t *object, const char *key, const char *word) {
    return strcmp(pv_json_shown(object, key).text, word) == 0;
}

json_t *pv_json_append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0) return array;
    json_decref(array);
    return NULL;
}

json_t *pv_json_set(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0) return object;
    json_decref(object);
    return NULL;
}

double pv_json_real(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static int add_bytes(const char *bytes, size_t size, void *buffer) {
    pv_buffer_add(buffer, bytes, size);
    return 0;
}

bool pv_json_write(json_t *value, pv_buffer *out) {
    bool written = value && json_dump_callback(value, add_bytes, out, JSON_ENCODE_ANY) == 0;
    json_decref(value);
    return written && !out->failed;
}

void pv_json_quote(pv_text text, pv_buffer *out) {
    if (!text.data) {
        pv_buffer_puts(out, "null");
        return;
    }
    size_t written = 0;
    pv_buffer_add(out, "\"", 1);
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        pv_buffer_add(out, text.data + written, at - written);
        pv_buffer_printf(out, byte < ' ' ? "\\u%04x" : "\\%c", byte);
        written = at + 1;
    }
    pv_buffer_add(out, text.data + written, text.size - written);
    pv_buffer_add(out, "\"", 1);
}
