// Workbooks. Few changed bytes survive a zip's checksums, so unless the input is an archive itself,
// it is the XML of a sheet, its strings, its styles and the workbook, with form feeds between.
#include <zlib.h>

#include "tests/fuzz/reading.h"

#define LINK(type, target) "<Relationship Id='" type "' Type='/" type "' Target='" target "'/>"

// What a file's local header and its entry in the directory have in common. It is not packed.
static void add_facts(pv_buffer *out, const char *name, pv_text content) {
    pv_buffer_add(out, "\x0A\0\0\0\0\0\0\0\0\0", 10);
    pv_buffer_u32(out, (uint32_t)crc32(0, (const Bytef *)content.data, (uInt)content.size));
    pv_buffer_u32(out, (uint32_t)content.size);
    pv_buffer_u32(out, (uint32_t)content.size);
    pv_buffer_u32(out, (uint32_t)strlen(name));
}

static void make_archive(pv_text input, pv_buffer *out) {
    static const char *const names[] = {"s", "t", "y", "w", "_rels/.rels", "_rels/w.rels"};
    pv_text parts[] = {pv_text_of(""),
                       pv_text_of("<sst/>"),
                       pv_text_of("<styleSheet/>"),
                       pv_text_of("<workbook><sheet name='S' id='worksheet'/></workbook>"),
                       pv_text_of(LINK("officeDocument", "w")),
                       pv_text_of("<r>" LINK("worksheet", "s") LINK("sharedStrings", "t")
                                      LINK("styles", "y") "</r>")};
    pv_buffer directory = {0};
    for (size_t i = 0; i < PV_COUNT(names); i++) {
        if (input.size) {
            const char *end = memchr(input.data, '\f', input.size);
            parts[i] = (pv_text){input.data, end ? (size_t)(end - input.data) : input.size};
            input = end ? (pv_text){end + 1, input.size - parts[i].size - 1} : (pv_text){0};
        }
        pv_buffer_add(&directory, "PK\1\2\0\0", 6);
        add_facts(&directory, names[i], parts[i]);
        pv_buffer_add(&directory, (const char[10]){0}, 10);
        pv_buffer_u32(&directory, (uint32_t)out->size);
        pv_buffer_puts(&directory, names[i]);
        pv_buffer_puts(out, "PK\3\4");
        add_facts(out, names[i], parts[i]);
        pv_buffer_puts(out, names[i]);
        pv_buffer_add(out, parts[i].data, parts[i].size);
    }
    size_t start = out->size;
    pv_buffer_add(out, directory.data, directory.size);
    pv_buffer_add(out, "PK\5\6\0\0\0\0", 8);
    pv_buffer_u32(out, PV_COUNT(names) * 0x10001);
    pv_buffer_u32(out, (uint32_t)directory.size);
    pv_buffer_u32(out, (uint32_t)start);
    pv_buffer_add(out, "\0\0", 2);
    pv_buffer_free(&directory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pv_read_options options = {.skip_bad_rows = size % 4,
                               .columns = size % 7 ? NULL : "h,a,c",
                               .comment = size % 3 ? NULL : "#",
                               .header_line = size % 13 ? 0 : 2,
                               .first_data_line = size % 17 ? 0 : 3,
                               .last_data_line = size % 19 ? 0 : 4,
                               .range = size % 23 ? (pv_area){0} : (pv_area){1, 2, 9, 4},
                               .lookup = size % 5 == 0};
    pv_text bytes = {(const char *)data, size};
    pv_buffer archive = {0};
    if (!size || *data != 'P') {
        make_archive(bytes, &archive);
        bytes = pv_buffer_view(&archive);
    }
    pv_source *source;
    pv_error err;
    if (pv_source_open_bytes("f", bytes, &options, &source, &err) == PV_OK) read_fuzzed(source);
    pv_buffer_free(&archive);
    return 0;
}
