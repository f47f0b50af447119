// Jansson values from Proviso's own. Each returns a new reference, or NULL when memory runs out.
#ifndef PV_BASE_JSON_H
#define PV_BASE_JSON_H

#include <jansson.h>
#include <proviso/column.h>

// null for a number that is not finite.
json_t *pv_json_number(double number);
json_t *pv_json_count(uint64_t count);
// null for NULL data. Bytes that are not UTF-8 become U+FFFD.
json_t *pv_json_text(pv_text text);
json_t *pv_json_string(const char *string);
json_t *pv_json_texts(const pv_text *texts, size_t count);

#endif
