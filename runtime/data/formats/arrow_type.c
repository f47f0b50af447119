// Reads Arrow's format strings, and prints cells of each type.
#include "runtime/data/formats/arrow_type.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/base/calendar.h"
#include "runtime/base/text.h"
#include "runtime/data/cells/stored.h"
#include "runtime/data/formats/held.h"
#include "runtime/data/limits.h"

static const int64_t seconds_a_day = 86400;

static pv_arrow_type other(const char *advice) {
    return (pv_arrow_type){.advice = advice};
}

// ts, a unit, a colon and a time zone. The date is the one on the wall, as a file would show it.
static pv_arrow_type parse_timestamp(const char *format) {
    static const char units[] = "smun";
    const char *unit = format[2] ? strchr(units, format[2]) : NULL;
    if (!unit || format[3] != ':') return other("cast it to a date");
    int64_t ticks = 1, minutes = 0;
    for (const char *at = units; at < unit; at++) ticks *= 1000;
    const char *zone = format + 4;
    if ((*zone == '+' || *zone == '-') && strlen(zone) == 6 && zone[3] == ':')
        minutes = (*zone == '-' ? -1 : 1) *
                  (strtol(zone + 1, NULL, 10) * 60 + strtol(zone + 4, NULL, 10));
    else if (*zone && strcmp(zone, "UTC") != 0 && strcmp(zone, "Etc/UTC") != 0)
        return other("its dates depend on its time zone, so convert it to dates or to local times");
    return (pv_arrow_type){.kind = PV_ARROW_DATE,
                           .storage = PV_INT64,
                           .size = seconds_a_day * ticks,
                           .shift = minutes * 60 * ticks};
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
    long items = strncmp(format, "+w:", 3) ? 0 : strtol(format + 3, NULL, 10);
    if (items > 0 && items <= PV_MOST_ROW_BYTES)
        return (pv_arrow_type){.kind = PV_ARROW_FIXED_LIST, .size = items};
    return other(!strcmp(format, "+s") ? "give each of its fields a column of its own"
                                       : "cast it to a number, a date or text");
}

static const pv_arrow_type *parse(const struct ArrowSchema *schema, int depth, pv_arena *arena) {
    pv_arrow_type *type = PV_NEW(arena, pv_arrow_type, 1);
    if (!type) return NULL;
    *type =
        parse_format(schema && schema->format && depth <= PV_MOST_NESTING ? schema->format : "");
    if (type->kind == PV_ARROW_LIST || type->kind == PV_ARROW_FIXED_LIST) {
        type->inner = parse(schema->n_children == 1 ? schema->children[0] : NULL, depth + 1, arena);
    } else if (type->kind == PV_ARROW_NUMBER && schema->dictionary) {
        type->kind = PV_ARROW_DICTIONARY;
        type->inner = parse(schema->dictionary, depth + 1, arena);
    }
    if (type->inner && type->inner->kind == PV_ARROW_OTHER) *type = *type->inner;
    return arena->failed ? NULL : type;
}

const pv_arrow_type *pv_arrow_type_parse(const struct ArrowSchema *schema, pv_arena *arena) {
    return parse(schema, 1, arena);
}

bool pv_arrow_fits(const pv_arrow_type *type, const struct ArrowArray *array) {
    if (!array || array->length < 0 || array->offset < 0) return false;
    if (type->kind == PV_ARROW_OTHER || type->kind == PV_ARROW_NULL) return true;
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
    pv_stored_widen(&(pv_column){.storage = storage, .values = values}, index, 1, &number);
    return number >= INT32_MIN && number <= UINT32_MAX ? (int64_t)number : -1;
}

static void print_date(const pv_arrow_type *type, int64_t ticks, pv_buffer *out) {
    int64_t days = ticks / type->size, rest = ticks % type->size + type->shift;
    days += rest / type->size - (rest % type->size < 0);
    if (days < PV_FIRST_DAY || days > PV_LAST_DAY) {
        pv_buffer_printf(out, "day %" PRId64, days);
        return;
    }
    pv_date date = pv_date_from_days((int)days);
    char text[] = "yyyy-mm-dd";
    for (int at = 9, digits = date.year * 10000 + date.month * 100 + date.day; at >= 0; at--) {
        if (text[at] == '-') continue;
        text[at] = (char)('0' + digits % 10);
        digits /= 10;
    }
    pv_buffer_add(out, text, sizeof text - 1);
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
    pv_buffer_add(out, at, (size_t)(text + sizeof text - at));
}

// Up to twelve bytes follow the size in place; longer text lies in one of the later buffers.
static bool print_view(const struct ArrowArray *array, size_t index, pv_buffer *out) {
    struct {
        int32_t size, prefix, buffer, offset;
    } view;
    const char *at = (const char *)array->buffers[1] + index * sizeof view;
    memcpy(&view, at, sizeof view);
    at += sizeof view.size;
    if (view.size > 12) {
        if (view.buffer < 0 || view.buffer >= array->n_buffers - 3 || view.offset < 0) return false;
        const int64_t *sizes = array->buffers[array->n_buffers - 1];
        if ((int64_t)view.offset + view.size > sizes[view.buffer]) return false;
        at = (const char *)array->buffers[2 + view.buffer] + view.offset;
    }
    if (view.size > 0) pv_buffer_add(out, at, (size_t)view.size);
    return view.size >= 0;
}

static bool print_list(const pv_arrow_type *type, const struct ArrowArray *array, size_t index,
                       pv_buffer *out) {
    bool fixed = type->kind == PV_ARROW_FIXED_LIST;
    int64_t first = fixed ? (int64_t)index * type->size : integer_at(array, type->storage, index);
    int64_t end = fixed ? first + type->size : integer_at(array, type->storage, index + 1);
    if (first < 0 || end < first || end > array->children[0]->length) return false;
    bool nested = type->inner->kind == PV_ARROW_LIST || type->inner->kind == PV_ARROW_FIXED_LIST;
    pv_buffer_puts(out, "[");
    for (int64_t item = first; item < end; item++) {
        if (item > first) pv_buffer_puts(out, ";");
        size_t start = out->size;
        if (!pv_arrow_print(type->inner, array->children[0], (size_t)item, out)) return false;
        if (out->size == start && type->inner->kind == PV_ARROW_NUMBER) pv_buffer_puts(out, "null");
        if (!nested || out->size < start + 2) continue;
        memmove(out->data + start, out->data + start + 1, out->size - start - 2);
        out->size -= 2;
    }
    pv_buffer_puts(out, "]");
    return true;
}

bool pv_arrow_print(const pv_arrow_type *type, const struct ArrowArray *array, size_t row,
                    pv_buffer *out) {
    size_t index = (size_t)array->offset + row;
    if (type->kind == PV_ARROW_NULL) return true;
    const uint8_t *validity = pv_arrow_validity(array);
    if (validity && !pv_bit_at(validity, index)) return true;
    int64_t code;
    switch (type->kind) {
    case PV_ARROW_NUMBER:
        pv_stored_print(&(pv_column){.storage = type->storage, .values = array->buffers[1]}, index,
                        out);
        return true;
    case PV_ARROW_HALF:
        pv_print_number(pv_half_to_double((uint16_t)integer_at(array, PV_UINT16, index)), out);
        return true;
    case PV_ARROW_DECIMAL:
        print_decimal(type, (const char *)array->buffers[1] + index * (size_t)type->size, out);
        return true;
    case PV_ARROW_DATE: print_date(type, integer_at(array, type->storage, index), out); return true;
    case PV_ARROW_TEXT:
        return pv_held_print_text(&(pv_column){.storage = type->storage,
                                               .offsets = array->buffers[1],
                                               .values = array->buffers[2]},
                                  index, out);
    case PV_ARROW_TEXT_VIEW: return print_view(array, index, out);
    case PV_ARROW_DICTIONARY:
        code = integer_at(array, type->storage, index);
        return code >= 0 && code < array->dictionary->length &&
               pv_arrow_print(type->inner, array->dictionary, (size_t)code, out);
    default: return print_list(type, array, index, out);
    }
}
