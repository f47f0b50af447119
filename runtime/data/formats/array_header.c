// Reads an array's type and shape, and holds them to the limits before anything is allocated.
#include "runtime/data/formats/array_header.h"

#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/data/format.h"
#include "runtime/data/limits.h"

static const char npy_magic[] = "\x93NUMPY";

static bool is_npy(pv_text head) {
    return head.size >= 6 && !memcmp(head.data, npy_magic, 6);
}

bool pv_is_array(pv_text head) {
    const char *at = head.data;
    return is_npy(head) || (head.size >= 4 && !at[0] && !at[1] && at[2] >= 8 && at[2] <= 14 &&
                            at[2] != 10 && at[3]);
}

static pv_status read_exactly(pv_stream *stream, void *into, size_t size, pv_error *err) {
    size_t got;
    PV_TRY(pv_stream_read(stream, into, size, &got, err));
    return got == size ? PV_OK : pv_fail(err, PV_ERROR_DATA, "the array's header is cut short");
}

static pv_status fail_dimensions(pv_error *err) {
    return pv_fail(err, PV_ERROR_LIMIT,
                   "an array needs from 1 to %d dimensions, the first of which is its rows",
                   PV_MOST_DIMENSIONS);
}

static pv_status read_idx(pv_stream *stream, pv_array_header *out, pv_error *err) {
    static const struct {
        char kind;
        uint8_t size;
    } types[] = {[8] = {'u', 1},  [9] = {'i', 1},  [11] = {'i', 2},
                 [12] = {'i', 4}, [13] = {'f', 4}, [14] = {'f', 8}};
    uint8_t magic[4];
    PV_TRY(read_exactly(stream, magic, sizeof magic, err));
    *out = (pv_array_header){.kind = types[magic[2]].kind,
                             .item_size = types[magic[2]].size,
                             .big_endian = true,
                             .dimensions = magic[3]};
    if (out->dimensions > PV_MOST_DIMENSIONS) return fail_dimensions(err);
    for (size_t i = 0; i < out->dimensions; i++) {
        uint32_t size;
        PV_TRY(read_exactly(stream, &size, sizeof size, err));
        out->sizes[i] = __builtin_bswap32(size);
    }
    return PV_OK;
}

// What follows a key in the header's Python dictionary; "" if it is not there.
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static pv_status fail_damaged(pv_error *err) {
    return pv_fail(err, PV_ERROR_DATA, "the .npy header is damaged");
}

static pv_status read_type(const char *type, pv_array_header *out, pv_error *err) {
    if (*type == '[')
        return pv_fail(
            err, PV_ERROR_DATA,
            "this is a structured array; save each of its fields by itself, or all as CSV");
    if (!*type || !strchr("<>|=", *type) || !type[1]) return fail_damaged(err);
    out->big_endian = *type == '>';
    out->kind = type[1];
    if (out->kind == 'O')
        return pv_fail(err, PV_ERROR_DATA,
                       "the array holds pickled Python objects, which are never loaded; "
                       "save it after .astype(str) or .astype(float)");
    size_t size = strtoul(type + 2, NULL, 10);
    bool word = size == 2 || size == 4 || size == 8;
    bool known = strchr("iu", out->kind) ? word || size == 1
                 : strchr("US", out->kind)
                     ? size > 0 && size <= PV_MOST_CELL_BYTES / 4
                     : (out->kind == 'f' && word) || (out->kind == 'b' && size == 1);
    out->item_size = out->kind == 'U' ? 4 * size : size;
    if (known) return PV_OK;
    return pv_fail(
        err, PV_ERROR_DATA,
        "the array's type, %s, cannot be read; save it after .astype(float) or .astype(str)",
        pv_show_text((pv_text){type, strcspn(type, "'\"")}).text);
}

static pv_status read_shape(const char *at, pv_array_header *out, pv_error *err) {
    if (*at != '(') return fail_damaged(err);
    for (at++; *at != ')'; at += strspn(at, "L, ")) {
        if (!pv_is_digit(*at)) return fail_damaged(err);
        if (out->dimensions == PV_MOST_DIMENSIONS) return fail_dimensions(err);
        char *end;
        out->sizes[out->dimensions++] = strtoull(at, &end, 10);
        at = end;
    }
    return out->dimensions ? PV_OK : fail_dimensions(err);
}

static pv_status read_npy(pv_stream *stream, pv_array_header *out, pv_error *err) {
    char header[16384];
    uint32_t size = 0;
    PV_TRY(read_exactly(stream, header, 8, err));
    if (header[6] < 1 || header[6] > 3)
        return pv_fail(err, PV_ERROR_DATA, "version %d of the .npy format is not known",
                       (unsigned char)header[6]);
    PV_TRY(read_exactly(stream, &size, header[6] == 1 ? 2 : 4, err));
    if (size >= sizeof header) return fail_damaged(err);
    PV_TRY(read_exactly(stream, header, size, err));
    header[size] = 0;
    const char *order = value_of(header, "fortran_order");
    *out = (pv_array_header){.by_columns = !strncmp(order, "True", 4)};
    PV_TRY(read_type(value_of(header, "descr"), out, err));
    if (!out->by_columns && strncmp(order, "False", 5) != 0) return fail_damaged(err);
    return read_shape(value_of(header, "shape"), out, err);
}

pv_status pv_array_header_read(pv_stream *stream, pv_array_header *out, pv_error *err) {
    pv_text head = pv_stream_head(stream);
    if (!pv_is_array(head))
        return pv_fail(err, PV_ERROR_DATA, "this is not an .npy or IDX array%s",
                       head.size >= 2 && !memcmp(head.data, "PK", 2)
                           ? "; if it is an .npz, unzip it and name the .npy files inside"
                           : "; a table is given by itself, with no NAME=");
    PV_TRY((is_npy(head) ? read_npy : read_idx)(stream, out, err));
    out->width = 1;
    for (size_t i = 1; i < out->dimensions; i++) {
        if (!out->sizes[i]) return pv_fail(err, PV_ERROR_DATA, "the array's rows are empty");
        if (out->sizes[i] > PV_MOST_ROW_BYTES / out->item_size / out->width)
            return pv_fail(err, PV_ERROR_LIMIT,
                           "the array's rows are longer than the limit of %d MB",
                           PV_MOST_ROW_BYTES / PV_MEGABYTE);
        out->width *= out->sizes[i];
    }
    if (out->sizes[0] > (size_t)PTRDIFF_MAX / PV_MOST_ROW_BYTES) return fail_damaged(err);
    if (strchr("US", out->kind) && out->width > 1)
        return pv_fail(err, PV_ERROR_DATA, "an array of text must have one item a row");
    out->by_columns &= out->width > 1;
    return PV_OK;
}
