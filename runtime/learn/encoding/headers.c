// Compares headers in the form in which the readers look them up.
#include "runtime/learn/encoding/headers.h"

#include <string.h>

#include "runtime/base/column.h"
#include "runtime/base/text.h"

static bool have_one_key(pv_text header, pv_text other, pv_arena *arena) {
    pv_buffer keys[2] = {{0}};
    bool same =
        pv_text_equal(pv_text_header_key(header, &keys[0]), pv_text_header_key(other, &keys[1]));
    bool failed = keys[0].failed || keys[1].failed;
    pv_buffer_free(&keys[0]);
    pv_buffer_free(&keys[1]);
    arena->failed |= failed;
    return same && !failed;
}

bool pv_header_matches(const char *header, const char *other, pv_arena *arena) {
    return have_one_key(pv_text_of(header), pv_text_of(other), arena);
}

bool pv_header_is_item_of(const char *header, const pv_input *vector, pv_arena *arena) {
    size_t size = strlen(header);
    while (size && pv_is_digit(header[size - 1])) size--;
    if (!header[size] || !pv_input_is_vector(vector)) return false;
    while (size && strchr(" -._", header[size - 1])) size--;
    return have_one_key((pv_text){header, size}, pv_text_of(vector->header), arena);
}
