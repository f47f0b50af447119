// Jansson values from Proviso's own. Each returns a new reference, or NULL when memory runs out.
#ifndef PV_BASE_JSON_H
#define PV_BASE_JSON_H

#include <jansson.h>
#include <proviso/show.h>

#include "runtime/base/buffer.h"

// null for a number that is not finite.
json_t *pv_json_number(double number);
json_t *pv_json_count(uint64_t count);
// null for NULL data. Bytes that are not UTF-8 become U+FFFD.
json_t *pv_json_text(pv_text text);
json_t *pv_json_string(const char *string);
json_t *pv_json_texts(const pv_text *texts, size_t count);

// An object's member, or NaN if it is no number.
double pv_json_real(const json_t *object, const char *key);
// An object's member as pv_show_text shows it, or nothing if it is no string.
pv_shown pv_json_shown(const json_t *object, const char *key);
bool pv_json_says(const json_t *object, const char *key, const char *word);

// These take both references and return the first, or NULL if either was NULL, so a run of them
// needs one check at its end.
json_t *pv_json_append(json_t *array, json_t *item);
json_t *pv_json_set(json_t *object, const char *key, json_t *value);

// Appends the value as text, and releases it. False if it is NULL or memory runs out.
bool pv_json_write(json_t *value, pv_buffer *out);
// Appends UTF-8 text as a string, or null for NULL data. Unlike Jansson it allocates nothing of its
// own, so it suits a cell of every row.
void pv_json_quote(pv_text text, pv_buffer *out);

#endif
