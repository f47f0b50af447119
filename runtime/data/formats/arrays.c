// NumPy's .npy files and IDX files, as MNIST's are, side by side, one for each column. A header is
// held to the limits before anything is allocated. A piece holds the same rows of each, one after
// another.
#include <utf8proc.h>

#include "runtime/base/text.h"
#include "runtime/data/cells/cells.h"
#include "runtime/data/format.h"
#include "runtime/data/limits.h"

enum { MOST_DIMENSIONS = 8 };

typedef struct array_header {
    char kind;        // NumPy's: f, i, u, b for bool, U for UTF-32 text, S for bytes
    size_t item_size; // in bytes
    bool big_endian, by_columns;
    size_t dimensions, sizes[MOST_DIMENSIONS];
    size_t width; // items a row
} array_header;

static bool is_npy(pv_text head) {
    return pv_text_starts_with(head, "\x93NUMPY");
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
                   MOST_DIMENSIONS);
}

static pv_status read_idx(pv_stream *stream, array_header *out, pv_error *err) {
    static const struct {
        char kind;
        uint8_t size;
    } types[] = {[8] = {'u', 1},  [9] = {'i', 1},  [11] = {'i', 2},
                 [12] = {'i', 4}, [13] = {'f', 4}, [14] = {'f', 8}};
    uint8_t magic[4];
    PV_TRY(read_exactly(stream, magic, sizeof magic, err));
    *out = (array_header){.kind = types[magic[2]].kind,
                          .item_size = types[magic[2]].size,
                          .big_endian = true,
                          .dimensions = magic[3]};
    if (out->dimensions > MOST_DIMENSIONS) return fail_dimensions(err);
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

static pv_status read_type(const char *type, array_header *out, pv_error *err) {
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

static pv_status read_shape(const char *at, array_header *out, pv_error *err) {
    if (*at != '(') return fail_damaged(err);
    for (at++; *at != ')'; at += strspn(at, "L, ")) {
        if (!pv_is_digit(*at)) return fail_damaged(err);
        if (out->dimensions == MOST_DIMENSIONS) return fail_dimensions(err);
        char *end;
        out->sizes[out->dimensions++] = strtoull(at, &end, 10);
        at = end;
    }
    return out->dimensions ? PV_OK : fail_dimensions(err);
}

static pv_status read_npy(pv_stream *stream, array_header *out, pv_error *err) {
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
    *out = (array_header){.by_columns = !strncmp(order, "True", 4)};
    PV_TRY(read_type(value_of(header, "descr"), out, err));
    if (!out->by_columns && strncmp(order, "False", 5) != 0) return fail_damaged(err);
    return read_shape(value_of(header, "shape"), out, err);
}

// Leaves the stream at the first item.
static pv_status read_header(pv_stream *stream, array_header *out, pv_error *err) {
    pv_text head = pv_stream_head(stream);
    if (!pv_is_array(head))
        return pv_fail(err, PV_ERROR_DATA, "this is not an .npy or IDX array%s",
                       pv_text_starts_with(head, "PK")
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

typedef struct array {
    const char *path; // NULL where the source bears its name
    pv_stream *stream;
    array_header header;
    size_t row_size;
    size_t offset;   // bytes a row that the arrays before it take, in multiples of eight
    pv_buffer whole; // all the items, where they are stored column by column
} array;

typedef struct arrays {
    array *items;
    size_t count, rows, taken, row_size;
} arrays;

static pv_status read_items(const array *self, void *into, size_t size, pv_error *err) {
    size_t got;
    PV_TRY(pv_stream_read(self->stream, into, size, &got, err));
    if (got == size) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA, "the array is cut short: it should have %s",
                   pv_show_counted(self->header.sizes[0], "row").text);
}

// Memory grows only as bytes arrive, whatever the header claims.
static pv_status read_whole(array *self, pv_error *err) {
    for (size_t left; (left = self->header.sizes[0] * self->row_size - self->whole.size);) {
        size_t size = left < PV_MEGABYTE ? left : PV_MEGABYTE;
        char *room = pv_buffer_room(&self->whole, size);
        if (!room) return pv_fail_memory(err);
        PV_TRY(read_items(self, room, size, err));
        self->whole.size += size;
    }
    return PV_OK;
}

static void transpose(const array *self, size_t first, size_t rows, char *out) {
    const array_header *header = &self->header;
    for (size_t item = 0; item < header->width; item++) {
        size_t column = 0;
        for (size_t axis = header->dimensions - 1, rest = item; axis; rest /= header->sizes[axis--])
            column = column * header->sizes[axis] + rest % header->sizes[axis];
        const char *from =
            self->whole.data + (column * header->sizes[0] + first) * header->item_size;
        for (size_t row = 0; row < rows; row++)
            memcpy(out + row * self->row_size + item * header->item_size,
                   from + row * header->item_size, header->item_size);
    }
}

static void swap_bytes(char *items, size_t size, size_t item_size) {
    for (char *item = items; item_size > 1 && item < items + size; item += item_size) {
        for (size_t i = 0; i < item_size / 2; i++) {
            char byte = item[i];
            item[i] = item[item_size - 1 - i];
            item[item_size - 1 - i] = byte;
        }
    }
}

static pv_status take_rows(array *self, size_t first, size_t rows, char *out, pv_error *err) {
    const array_header *header = &self->header;
    if (header->by_columns) {
        PV_TRY(read_whole(self, err));
        if (rows) transpose(self, first, rows, out);
    } else {
        PV_TRY(read_items(self, out, rows * self->row_size, err));
    }
    if (header->big_endian && header->kind != 'S')
        swap_bytes(out, rows * self->row_size, header->kind == 'U' ? 4 : header->item_size);
    if (first + rows < header->sizes[0]) return PV_OK;
    char extra;
    size_t got;
    PV_TRY(pv_stream_read(self->stream, &extra, 1, &got, err));
    return !got ? PV_OK
                : pv_fail(err, PV_ERROR_DATA, "more bytes follow the array's %s",
                          pv_show_counted(header->sizes[0], "row").text);
}

static pv_status take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err) {
    arrays *state = source->state;
    if (rows > PV_MEGABYTE / state->row_size) rows = PV_MEGABYTE / state->row_size + 1;
    if (rows > state->rows - state->taken) rows = state->rows - state->taken;
    char *room = pv_buffer_room(&piece->run, rows * state->row_size);
    if (!room) return pv_fail_memory(err);
    for (size_t i = 0; i < state->count; i++) {
        array *one = &state->items[i];
        pv_status status = take_rows(one, state->taken, rows, room + rows * one->offset, err);
        PV_TRY(state->count > 1 ? pv_fail_in(one->path, status, err) : status);
    }
    piece->rows = rows;
    piece->ended = !rows;
    state->taken += rows;
    source->done = rows ? (double)state->taken / (double)state->rows : 1;
    return PV_OK;
}

// NumPy pads text with zeros. False for what is not Unicode.
static bool add_text(const array_header *header, const char *item, pv_buffer *out) {
    if (header->kind == 'S') {
        pv_text text = {item, strnlen(item, header->item_size)};
        if (pv_utf8_prefix(text) < text.size) return false;
        pv_buffer_add(out, text.data, text.size);
        return true;
    }
    for (const int32_t *point = (const int32_t *)item;
         (const char *)point < item + header->item_size && *point; point++) {
        utf8proc_uint8_t bytes[4];
        if (*point < 0 || !utf8proc_codepoint_valid(*point)) return false;
        pv_buffer_add(out, bytes, (size_t)utf8proc_encode_char(*point, bytes));
    }
    return true;
}

static pv_status view_words(const array *self, const char *items, pv_piece *piece,
                            pv_cell_view *out, pv_error *err) {
    pv_cell_writer *writer = &piece->rendered;
    if (!pv_cell_writer_begin(writer, piece->rows)) return pv_fail_memory(err);
    for (size_t row = 0; row < piece->rows; row++) {
        const char *item = items + row * self->row_size;
        if (self->header.kind == 'b')
            pv_buffer_puts(&writer->text, *item ? "true" : "false");
        else if (!add_text(&self->header, item, &writer->text))
            pv_problem_say(pv_piece_halt(piece, row, PV_ERROR_DATA),
                           ": the text is not valid Unicode");
        pv_cell_writer_put(writer, (pv_text){0});
    }
    return pv_cell_writer_end(writer, 1, &out->cells) ? PV_OK : pv_fail_memory(err);
}

static pv_status view(const pv_source *source, pv_piece *piece, size_t column, pv_cell_view *out,
                      pv_error *err) {
    static const pv_storage signed_types[] = {
        [1] = PV_INT8, [2] = PV_INT16, [4] = PV_INT32, [8] = PV_INT64};
    static const pv_storage unsigned_types[] = {
        [1] = PV_UINT8, [2] = PV_UINT16, [4] = PV_UINT32, [8] = PV_UINT64};
    const array *self = &((const arrays *)source->state)->items[column];
    const array_header *header = &self->header;
    const char *items = piece->run.data + piece->rows * self->offset;
    *out = (pv_cell_view){.complete = true};
    if (strchr("US", header->kind) || (header->kind == 'b' && header->width == 1))
        return view_words(self, items, piece, out, err);
    out->numbers =
        (pv_column){.width = (uint32_t)header->width, .length = piece->rows, .values = items};
    if (header->kind != 'f') {
        out->numbers.storage =
            (header->kind == 'i' ? signed_types : unsigned_types)[header->item_size];
        return PV_OK;
    }
    out->numbers.storage = header->item_size == 8 ? PV_FLOAT64 : PV_FLOAT32;
    if (header->item_size != 2) return PV_OK;
    // The run's own buffer holds the halves, so the rewritten one is free for the floats.
    size_t count = piece->rows * header->width;
    float *floats = (float *)pv_buffer_room(&piece->rewritten.text, count * sizeof *floats);
    if (!floats) return pv_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)pv_half_decimal(((const uint16_t *)items)[i]);
    out->numbers.values = floats;
    return PV_OK;
}

// The source outlives its rows through a whole fit, and these copies need not.
static pv_status finish(pv_source *source, const pv_fields *fields, const pv_job *job,
                        pv_error *err) {
    (void)fields, (void)job, (void)err;
    arrays *state = source->state;
    for (size_t i = 0; i < state->count; i++) pv_buffer_free(&state->items[i].whole);
    return PV_OK;
}

static void release(void *context) {
    arrays *state = context;
    for (size_t i = 0; i < state->count; i++) {
        pv_stream_free(state->items[i].stream);
        pv_buffer_free(&state->items[i].whole);
    }
}

static pv_status add_column(pv_source *source, pv_text name, const array_header *header,
                            pv_error *err) {
    const arrays *state = source->state;
    PV_TRY(pv_header_add(&source->header, name, state->count - 1, header->width, err));
    if (source->header.count != state->count)
        return pv_fail(err, PV_ERROR_USAGE, "an array needs a name: NAME=FILE");
    uint32_t *shape = source->header.columns[state->count - 1].shape;
    for (size_t i = 0; i < 3 && (header->dimensions == 3 || header->dimensions == 4); i++)
        shape[i] = i + 1 < header->dimensions ? (uint32_t)header->sizes[i + 1] : 1;
    return PV_OK;
}

pv_status pv_arrays_add(pv_source *source, pv_text name, const char *path, pv_stream *stream,
                        pv_error *err) {
    static const pv_format format = {
        .take = take, .view = view, .finish = finish, .release = release};
    if (!source->state) source->state = PV_NEW(&source->arena, arrays, 1);
    arrays *state = source->state;
    array *added = state ? PV_PUSH(&source->arena, state->items, state->count) : NULL;
    if (!added) {
        pv_stream_free(stream);
        return pv_fail_memory(err);
    }
    source->format = &format;
    added->stream = stream;
    if (path && !(added->path = pv_arena_string(&source->arena, path))) return pv_fail_memory(err);
    PV_TRY(read_header(stream, &added->header, err));
    size_t rows = added->header.sizes[0];
    if (state->count > 1 && rows != state->rows)
        return pv_fail(err, PV_ERROR_DATA, "this array has %s, but %s has %s",
                       pv_show_counted(rows, "row").text, state->items[0].path,
                       pv_show_count(state->rows).text);
    state->rows = rows;
    added->row_size = added->header.width * added->header.item_size;
    added->offset = state->row_size;
    state->row_size += (added->row_size + 7) / 8 * 8;
    return add_column(source, name, &added->header, err);
}
