// Text in a workbook: runs, escapes, and the strings that cells share.
#include <ctype.h>
#include <utf8proc.h>

#include "runtime/base/memory.h"
#include "runtime/data/limits.h"
#include "runtime/data/workbook/book.h"

enum { ESCAPE_SIZE = sizeof "_x000D_" - 1, REPLACEMENT = 0xFFFD };

// The UTF-16 unit of the escape at `at`, or -1.
static int32_t read_escape(const char *at, const char *end) {
    if (end - at < ESCAPE_SIZE || at[0] != '_' || at[1] != 'x' || at[6] != '_') return -1;
    for (size_t i = 2; i < 6; i++) {
        if (!isxdigit((unsigned char)at[i])) return -1;
    }
    return (int32_t)strtol(at + 2, NULL, 16);
}

void pv_unescape_cell(pv_buffer *text, size_t start) {
    char *to = text->size > start ? memchr(text->data + start, '_', text->size - start) : NULL;
    if (!to) return;
    for (const char *at = to, *end = text->data + text->size; at < end;) {
        int32_t point = read_escape(at, end);
        if (point < 0) {
            *to++ = *at++;
            continue;
        }
        at += ESCAPE_SIZE;
        int32_t low = point >> 10 == 0xD800 >> 10 ? read_escape(at, end) : -1;
        if (low >= 0xDC00 && low < 0xE000) {
            point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
            at += ESCAPE_SIZE;
        }
        if (!point || !utf8proc_codepoint_valid(point)) point = REPLACEMENT;
        to += utf8proc_encode_char(point, (utf8proc_uint8_t *)to);
    }
    *to = 0;
    text->size = (size_t)(to - text->data);
}

bool pv_strikes(const char **attributes) {
    const char *value = pv_xml_attribute(attributes, "val");
    return !*value || pv_xml_is_true(value);
}

void pv_rich_text_enter(pv_rich_text *text, pv_xml_part *part, const char *element,
                        const char **attributes) {
    if (!strcmp(element, "t") && !text->phonetic) {
        part->text = text->out;
        part->text_limit = text->start + PV_MOST_CELL_BYTES;
        text->struck |= text->run_struck;
    } else if (!strcmp(element, "strike")) {
        text->run_struck = pv_strikes(attributes);
    } else if (!strcmp(element, "rPh")) {
        text->phonetic = true;
    }
}

void pv_rich_text_leave(pv_rich_text *text, const char *element) {
    if (!strcmp(element, "r")) text->run_struck = false;
    if (!strcmp(element, "rPh")) text->phonetic = false;
}

typedef struct string_list {
    pv_xml_part part;
    pv_book *book;
    pv_rich_text text;
} string_list;

static void enter(void *context, const char *element, const char **attributes) {
    string_list *self = context;
    pv_rich_text_enter(&self->text, &self->part, element, attributes);
}

static void leave(void *context, const char *element) {
    string_list *self = context;
    pv_book *book = self->book;
    pv_rich_text_leave(&self->text, element);
    if (strcmp(element, "si") != 0) return;
    if (!PV_RESERVE(book->strings, book->string_capacity, book->string_count + 1)) {
        pv_xml_fail(&self->part, PV_ERROR_MEMORY, "out of memory");
        return;
    }
    pv_unescape_cell(&book->string_text, self->text.start);
    size_t size = book->string_text.size - self->text.start;
    if (size > book->longest_string) book->longest_string = size;
    book->strings[book->string_count++] =
        (pv_shared_string){(uint32_t)book->string_text.size, self->text.struck};
    self->text = (pv_rich_text){.out = &book->string_text, .start = book->string_text.size};
    if (book->string_text.size + book->string_count * sizeof *book->strings > PV_MOST_HELD_BYTES)
        pv_xml_fail(&self->part, PV_ERROR_LIMIT,
                    "the workbook's shared strings pass the limit of %d MB; save the sheet as CSV",
                    PV_MOST_HELD_BYTES / PV_MEGABYTE);
}

pv_status pv_book_read_strings(pv_book *book, const char *part, pv_error *err) {
    string_list list = {
        {.enter = enter, .leave = leave, .context = &list}, book, {.out = &book->string_text}};
    return pv_xml_read(&list.part, book->package, part, err);
}
