// Reads Arrow's schemas, and prints cells of each type.
#include "runtime/data/formats/arrow_type.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

#include "runtime/base/calendar.h"
#include "runtime/base/text.h"
#include "runtime/data/bytes/bytes.h"
#include "runtime/data/cells/cells.h"
#include "runtime/data/formats/json.h"
#include "runtime/data/limits.h"

static const int64_t seconds_a_day = 86400;

static pv_arrow_type other(const char *advice) {
    return (pv_arrow_type){.advice = advice};
}

// Minutes ahead of UTC, for a zone in which that never changes.
static bool is_fixed_zone(const char *zone, int64_t *minutes) {
    static const char *const universal[] = {"UTC", "GMT",  "GMT0",      "UCT",
                                            "Z",   "Zulu", "Universal", "Greenwich"};
    *minutes = 0;
    if (!strncmp(zone, "Etc/", 4)) zone += 4;
    for (size_t i = 0; i < PV_COUNT(universal); i++)
        if (!strcasecmp(zone, universal[i])) return true;
    // The tz database counts Etc/GMT+5 westward.
    bool westward = !strncmp(zone, "GMT", 3) && !strchr(zone, ':');
    if (!strncmp(zone, "GMT", 3) || !strncmp(zone, "UTC", 3)) zone += 3;
    if (*zone != '+' && *zone != '-') return false;
    char *end;
    long hours = strtol(zone + 1, &end, 10), rest = end - zone == 5 ? hours % 100 : 0;
    if (end - zone == 5) hours /= 100;
    if (*end == ':') rest = strtol(end + 1, &end, 10);
    if (*end || hours < 0 || hours > 23 || rest < 0 || rest > 59) return false;
    *minutes = ((*zone == '-') != westward ? -1 : 1) * (60 * hours + rest);
    return true;
}

// ts, a unit, a colon and a time zone
static pv_arrow_type parse_timestamp(const char *format) {
    static const char units[] = "smun";
    const char *unit = format[2] ? strchr(units, format[2]) : NULL;
    if (!unit || format[3] != ':') return other("cast it to a date");
    pv_arrow_type type = {
        .kind = PV_ARROW_DATE, .storage = PV_INT64, .size = seconds_a_day, .zoned = format[4]};
    for (const char *at = units; at < unit; at++) type.size *= 1000;
    type.zone_varies = type.zoned && !is_fixed_zone(format + 4, &type.shift);
    return type;
}

// d:precision,scale and perhaps ,bits
static pv_arrow_type parse_decimal(const char *format) {
    enum { MOST_SCALE = 76 };
    char *at = strchr(format, ',');
    long scale = at ? strtol(at + 1, &at, 10) : 0;
    long bits = at && *at == ',' ? strtol(at + 1, NULL, 10) : 128;
    if (!at || scale < -MOST_SCALE || scale > MOST_SCALE ||
        (bits != 32 && bits != 64 && bits != 128))
        return other("cast it to a float");
    return (pv_arrow_type){.kind = PV_ARROW_DECIMAL, .size = bits / 8, .shift = scale};
}

static pv_arrow_type parse_format(const char *format) {
    static const struct {
        char format[4];
        pv_arrow_kind kind;
        pv_storage storage;
        int64_t size;
    } types[] = {
        {"g", PV_ARROW_NUMBER, PV_FLOAT64, 0},  {"f", PV_ARROW_NUMBER, PV_FLOAT32, 0},
        {"c", PV_ARROW_NUMBER, PV_INT8, 0},     {"C", PV_ARROW_NUMBER, PV_UINT8, 0},
        {"s", PV_ARROW_NUMBER, PV_INT16, 0},    {"S", PV_ARROW_NUMBER, PV_UINT16, 0},
        {"i", PV_ARROW_NUMBER, PV_INT32, 0},    {"I", PV_ARROW_NUMBER, PV_UINT32, 0},
        {"l", PV_ARROW_NUMBER, PV_INT64, 0},    {"L", PV_ARROW_NUMBER, PV_UINT64, 0},
        {"b", PV_ARROW_NUMBER, PV_BITS, 0},     {"e", PV_ARROW_HALF, PV_UINT16, 0},
        {"u", PV_ARROW_TEXT, PV_UTF8, 0},       {"U", PV_ARROW_TEXT, PV_LARGE_UTF8, 0},
        {"z", PV_ARROW_TEXT, PV_UTF8, 0},       {"Z", PV_ARROW_TEXT, PV_LARGE_UTF8, 0},
        {"vu", PV_ARROW_TEXT_VIEW, PV_UTF8, 0}, {"vz", PV_ARROW_TEXT_VIEW, PV_UTF8, 0},
        {"tdD", PV_ARROW_DATE, PV_INT32, 1},    {"tdm", PV_ARROW_DATE, PV_INT64, 86400000},
        {"+l", PV_ARROW_LIST, PV_INT32, 0},     {"+L", PV_ARROW_LIST, PV_INT64, 0},
        {"n", PV_ARROW_NULL, PV_BITS, 0},
    };
    for (size_t i = 0; i < PV_COUNT(types); i++) {
        if (!strcmp(format, types[i].format))
            return (pv_arrow_type){
                .kind = types[i].kind, .storage = types[i].storage, .size = types[i].size};
    }
    if (!strncmp(format, "ts", 2)) return parse_timestamp(format);
    if (!strncmp(format, "d:", 2)) return parse_decimal(format);
    if (!strncmp(format, "+ud:", 4) || !strncmp(format, "+us:", 4))
        return (pv_arrow_type){.kind = PV_ARROW_UNION, .dense = format[2] == 'd'};
    long items = strncmp(format, "+w:", 3) ? 0 : strtol(format + 3, NULL, 10);
    if (items > 0 && items <= PV_MOST_ROW_BYTES)
        return (pv_arrow_type){.kind = PV_ARROW_FIXED_LIST, .size = items};
    return other(!strcmp(format, "+s") ? "give each of its fields a column of its own"
                                       : "cast it to a number, a date or text");
}

// A value in the schema's metadata, which is a count and then pairs of texts, each after its size.
static const char *metadata_of(const struct ArrowSchema *schema, const char *key, pv_arena *arena) {
    const char *at = schema->metadata;
    int32_t count, size;
    if (!at) return NULL;
    memcpy(&count, at, sizeof count);
    at += sizeof count;
    bool found = false;
    for (int64_t i = 0; i < 2 * (int64_t)count; i++, at += size) {
        memcpy(&size, at, sizeof size);
        at += sizeof size;
        if (size < 0) break;
        pv_text text = {at, (size_t)size};
        if (found) return pv_arena_text(arena, text).data;
        found = i % 2 == 0 && pv_text_is(text, key);
    }
    return NULL;
}

// The format says only how an extension type is stored: a pandas period would read as its ordinal.
static void parse_extension(const struct ArrowSchema *schema, pv_arrow_type *type,
                            pv_arena *arena) {
    const char *name = metadata_of(schema, "ARROW:extension:name", arena);
    if (!name || !strcmp(name, "arrow.bool8")) return;
    type->name = name;
    type->is_json = !strcmp(name, "arrow.json");
    if (type->is_json) return;
    type->advice = "convert it to numbers, dates or text";
    if (strcmp(name, "arrow.fixed_shape_tensor") == 0) {
        const char *details = metadata_of(schema, "ARROW:extension:metadata", arena);
        json_t *tensor = details ? json_loads(details, 0, NULL) : NULL;
        const json_t *shape = json_object_get(tensor, "shape");
        const json_t *order = json_object_get(tensor, "permutation");
        size_t dimensions = json_array_size(shape);
        bool in_order = dimensions;
        for (size_t i = 0; i < json_array_size(order); i++)
            in_order &= json_integer_value(json_array_get(order, i)) == (json_int_t)i;
        for (size_t i = 0; i < 3 && (dimensions == 2 || dimensions == 3); i++)
            type->shape[i] =
                i < dimensions ? (uint32_t)json_integer_value(json_array_get(shape, i)) : 1;
        json_decref(tensor);
        if (in_order) return;
        type->advice = "its axes have a permutation, so store the tensors in row-major order";
    }
    type->kind = PV_ARROW_OTHER;
}

static void parse(const struct ArrowSchema *schema, int depth, pv_arena *arena,
                  pv_arrow_type *type) {
    bool sound = schema && schema->format && depth <= PV_MOST_NESTING;
    *type = parse_format(sound ? schema->format : "");
    type->name = sound ? schema->format : "";
    if (!sound) return;
    parse_extension(schema, type, arena);
    bool list = type->kind == PV_ARROW_LIST || type->kind == PV_ARROW_FIXED_LIST;
    if (type->kind == PV_ARROW_NUMBER && schema->dictionary) type->kind = PV_ARROW_DICTIONARY;
    if (!list && type->kind != PV_ARROW_DICTIONARY && type->kind != PV_ARROW_UNION) return;
    int64_t count = 1;
    if (type->kind == PV_ARROW_UNION) {
        if (!(type->members = PV_NEW(arena, int8_t, INT8_MAX + 1))) return;
        memset(type->members, -1, INT8_MAX + 1);
        count = 0;
        for (char *at = strchr(schema->format, ':'); *at && at[1] && count < INT8_MAX; count++)
            type->members[strtol(at + 1, &at, 10) & INT8_MAX] = (int8_t)count;
        type->size = count;
    }
    pv_arrow_type *inner = PV_NEW(arena, pv_arrow_type, (size_t)count);
    type->inner = inner;
    for (int64_t i = 0; inner && i < count; i++) {
        const struct ArrowSchema *child = type->kind == PV_ARROW_DICTIONARY ? schema->dictionary
                                          : schema->n_children == count     ? schema->children[i]
                                                                            : NULL;
        parse(child, depth + 1, arena, &inner[i]);
        if (inner[i].kind == PV_ARROW_OTHER) {
            *type = inner[i];
            return;
        }
        type->zone_varies |= inner[i].zone_varies;
        inner[i].is_unreadable = type->members && child->name && !strcmp(child->name, "unreadable");
    }
}

const pv_arrow_type *pv_arrow_type_parse(const struct ArrowSchema *schema, pv_arena *arena) {
    pv_arrow_type *type = PV_NEW(arena, pv_arrow_type, 1);
    if (type) parse(schema, 1, arena, type);
    return arena->failed ? NULL : type;
}

bool pv_arrow_fits(const pv_arrow_type *type, const struct ArrowArray *array) {
    if (!array || array->length < 0 || array->offset < 0) return false;
    if (type->kind == PV_ARROW_OTHER || type->kind == PV_ARROW_NULL) return true;
    if (type->kind == PV_ARROW_UNION) {
        bool fits = array->n_buffers == 1 + type->dense && array->n_children == type->size &&
                    (!array->length || (array->buffers[0] && array->buffers[type->dense]));
        for (int64_t i = 0; fits && i < type->size; i++)
            fits = pv_arrow_fits(&type->inner[i], array->children[i]);
        return fits;
    }
    bool text = type->kind == PV_ARROW_TEXT || type->kind == PV_ARROW_TEXT_VIEW;
    int64_t buffers = text ? 3 : type->kind == PV_ARROW_FIXED_LIST ? 1 : 2;
    if (array->n_buffers < buffers || (buffers > 1 && array->length && !array->buffers[1]))
        return false;
    if (type->kind == PV_ARROW_DICTIONARY) return pv_arrow_fits(type->inner, array->dictionary);
    if (!type->inner) return true;
    if (array->n_children != 1 || !pv_arrow_fits(type->inner, array->children[0])) return false;
    return type->kind == PV_ARROW_LIST ||
           array->children[0]->length / type->size >= array->offset + array->length;
}

static int64_t integer_at(const struct ArrowArray *array, pv_storage storage, size_t index) {
    const char *values = array->buffers[1];
    if (storage == PV_INT64 || storage == PV_UINT64)
        return (int64_t)pv_load_word(values + 8 * index);
    double number;
    pv_column_widen(&(pv_column){.storage = storage, .values = values}, index, 1, &number);
    return number >= INT32_MIN && number <= UINT32_MAX ? (int64_t)number : -1;
}

// As a file would show it: the time on the wall, and then the offset of any zone.
static void print_date(const pv_arrow_type *type, int64_t ticks, pv_buffer *out) {
    int64_t second = type->size / seconds_a_day; // in ticks, or 0 where those are days
    int64_t days = ticks / type->size, rest = ticks % type->size + type->shift * 60 * second;
    days += rest / type->size - (rest % type->size < 0);
    rest = (rest % type->size + type->size) % type->size;
    if (days < PV_FIRST_DAY || days > PV_LAST_DAY) {
        pv_buffer_printf(out, "day %" PRId64, days);
        return;
    }
    pv_print_day((int)days, out);
    if (!second || (!rest && !type->zoned)) return;
    int64_t seconds = rest / second, minutes = llabs(type->shift);
    size_t start = out->size;
    pv_print_digits(" ##:##:##", seconds / 3600 * 10000 + seconds / 60 % 60 * 100 + seconds % 60,
                    out);
    pv_print_digits(".#########", rest % second * (1000000000 / second), out);
    pv_drop_zeros(out, start);
    if (type->zoned)
        pv_print_digits(type->shift < 0 ? "-##:##" : "+##:##", minutes / 60 * 100 + minutes % 60,
                        out);
}

static void print_decimal(const pv_arrow_type *type, const char *bytes, pv_buffer *out) {
    bool negative = bytes[type->size - 1] & 0x80;
    __extension__ unsigned __int128 size;
    memset(&size, negative ? 0xFF : 0, sizeof size);
    memcpy(&size, bytes, (size_t)type->size);
    if (negative) size = 0 - size;
    char text[128], *at = text + sizeof text;
    for (int64_t zeros = type->shift; zeros < 0 && size; zeros++) *--at = '0';
    int64_t place = 0;
    do {
        if (place && place == type->shift) *--at = '.';
        *--at = (char)('0' + (int)(size % 10));
        size /= 10;
    } while (++place <= type->shift || size);
    if (negative) *--at = '-';
    size_t start = out->size;
    pv_buffer_add(out, at, (size_t)(text + sizeof text - at));
    pv_drop_zeros(out, start);
}

// Up to twelve bytes follow the size in place; longer text lies in one of the later buffers.
static pv_text viewed_text(const struct ArrowArray *array, size_t index) {
    struct {
        int32_t size, prefix, buffer, offset;
    } view;
    const char *at = (const char *)array->buffers[1] + index * sizeof view;
    memcpy(&view, at, sizeof view);
    if (view.size <= 12)
        return (pv_text){view.size < 0 ? NULL : at + sizeof view.size, (size_t)view.size};
    const int64_t *sizes = array->buffers[array->n_buffers - 1];
    if (view.buffer < 0 || view.buffer >= array->n_buffers - 3 || view.offset < 0 ||
        (int64_t)view.offset + view.size > sizes[view.buffer])
        return (pv_text){0};
    return (pv_text){(const char *)array->buffers[2 + view.buffer] + view.offset,
                     (size_t)view.size};
}

static pv_cell_kind refuse(pv_arrow_printer *self, const char *fault) {
    self->fault = fault;
    return PV_CELL_NULL;
}

static const char out_of_range[] = "its index or offsets are out of range";

static pv_cell_kind print_text(pv_arrow_printer *self, const pv_arrow_type *type,
                               const struct ArrowArray *array, size_t index) {
    pv_column cells = {type->storage, .offsets = array->buffers[1], .values = array->buffers[2]};
    pv_text text = {0};
    if (type->kind == PV_ARROW_TEXT_VIEW) {
        text = viewed_text(array, index);
    } else {
        int64_t start = pv_column_start(&cells, index), end = pv_column_start(&cells, index + 1);
        if (start >= 0 && (end == start || (end > start && cells.values)))
            text = pv_column_text(&cells, index);
    }
    if (!text.data) return refuse(self, out_of_range);
    if (!pv_unicode_is_ascii(text) && pv_utf8_prefix(text) < text.size)
        return refuse(self, "the text is not valid UTF-8");
    pv_cell_kind kind = type->is_unreadable ? PV_CELL_UNREADABLE : PV_CELL_TEXT;
    if (!type->is_json)
        pv_buffer_add(self->out, text.data, text.size);
    else if (!pv_json_value_read(text, self->scratch, self->out, &kind))
        return refuse(self, "the text is not valid JSON");
    return kind;
}

static pv_cell_kind print_list(pv_arrow_printer *self, const pv_arrow_type *type,
                               const struct ArrowArray *array, size_t index) {
    bool fixed = type->kind == PV_ARROW_FIXED_LIST;
    int64_t first = fixed ? (int64_t)index * type->size : integer_at(array, type->storage, index);
    int64_t end = fixed ? first + type->size : integer_at(array, type->storage, index + 1);
    if (first < 0 || end < first || end > array->children[0]->length)
        return refuse(self, out_of_range);
    pv_buffer *out = self->out;
    size_t start = out->size;
    for (int64_t item = first; item < end && out->size - start <= PV_MOST_CELL_BYTES; item++) {
        pv_buffer_puts(out, PV_ITEM_START);
        size_t at = out->size;
        pv_cell_kind kind = pv_arrow_print(self, type->inner, array->children[0], (size_t)item);
        if (kind == PV_CELL_NULL || kind == PV_CELL_OBJECT) pv_buffer_puts(out, PV_ITEM_NULL);
        if (kind == PV_CELL_LIST) pv_buffer_puts(out, PV_ITEM_START PV_ITEM_CLOSE " ");
        if (out->failed || self->fault) break;
        if (kind == PV_CELL_LIST) { // The space has made room for the mark that opens it.
            memmove(out->data + at + 1, out->data + at, out->size - at - 1);
            out->data[at] = *PV_ITEM_OPEN;
        } else if (kind == PV_CELL_UNREADABLE) {
            memmove(out->data + start, out->data + at, out->size - at);
            out->size -= at - start;
            return kind;
        }
    }
    return PV_CELL_LIST;
}

static pv_cell_kind print_member(pv_arrow_printer *self, const pv_arrow_type *type,
                                 const struct ArrowArray *array, size_t index) {
    int8_t id = ((const int8_t *)array->buffers[0])[index];
    int member = id < 0 ? -1 : type->members[id];
    int64_t row = type->dense ? integer_at(array, PV_INT32, index) : (int64_t)index;
    if (member < 0 || row < 0 || row >= array->children[member]->length)
        return refuse(self, out_of_range);
    return pv_arrow_print(self, &type->inner[member], array->children[member], (size_t)row);
}

pv_cell_kind pv_arrow_print(pv_arrow_printer *self, const pv_arrow_type *type,
                            const struct ArrowArray *array, size_t row) {
    size_t index = (size_t)array->offset + row;
    bool has_bits = type->kind != PV_ARROW_NULL && type->kind != PV_ARROW_UNION;
    const uint8_t *validity = has_bits ? pv_arrow_validity(array) : NULL;
    if (validity && !pv_bit_at(validity, index)) return PV_CELL_NULL;
    switch (type->kind) {
    case PV_ARROW_NUMBER:
        return pv_stored_print(&(pv_column){type->storage, .values = array->buffers[1]}, index,
                               self->out);
    case PV_ARROW_HALF: {
        double number = pv_half_decimal((uint16_t)integer_at(array, PV_UINT16, index));
        return pv_stored_print(&(pv_column){PV_FLOAT64, .values = &number}, 0, self->out);
    }
    case PV_ARROW_DECIMAL:
        print_decimal(type, (const char *)array->buffers[1] + index * (size_t)type->size,
                      self->out);
        return PV_CELL_NUMBER;
    case PV_ARROW_DATE:
        print_date(type, integer_at(array, type->storage, index), self->out);
        return PV_CELL_TEXT;
    case PV_ARROW_TEXT:
    case PV_ARROW_TEXT_VIEW: return print_text(self, type, array, index);
    case PV_ARROW_DICTIONARY: {
        int64_t code = integer_at(array, type->storage, index);
        if (code >= array->dictionary->length) return refuse(self, out_of_range);
        return code < 0 ? PV_CELL_NULL
                        : pv_arrow_print(self, type->inner, array->dictionary, (size_t)code);
    }
    case PV_ARROW_LIST:
    case PV_ARROW_FIXED_LIST: return print_list(self, type, array, index);
    case PV_ARROW_UNION: return print_member(self, type, array, index);
    case PV_ARROW_NULL:
    case PV_ARROW_OTHER: break;
    }
    return PV_CELL_NULL;
}
