// Migrates format 1, which held each source file as it was on the disk. Only this file knows what
// that release assumed of them: it turns the tables into UTF-8, and marks the sources with the ways
// in which the language has changed since, for the compiler to honour.
#include "runtime/rules/stored/format1.h"

#include <iconv.h>
#include <sha2.h>
#include <utf8proc.h>
#include <zlib.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

static const char pickle_mark[] = "proviso rules 1\n";
static const size_t most_table_bytes = (size_t)1 << 31; // once unpacked

static pv_status fail_damaged(pv_error *err) {
    return pv_fail(err, PV_ERROR_FORMAT,
                   "its rules are damaged, or do not match their fingerprint");
}

static void digest_piece(SHA2_CTX *digest, uint64_t kind, pv_text text) {
    uint64_t head[] = {kind, text.size};
    SHA256Update(digest, (const uint8_t *)head, sizeof head);
    SHA256Update(digest, (const uint8_t *)text.data, text.size);
}

static pv_fingerprint fingerprint_of(const pv_sources *sources) {
    enum { NAME = 100, SETTING = 101 };
    SHA2_CTX digest;
    SHA256Init(&digest);
    for (size_t i = 0; i < sources->file_count; i++) {
        if (i) digest_piece(&digest, NAME, pv_text_of(sources->files[i].name));
        digest_piece(&digest, sources->files[i].kind, sources->files[i].content);
    }
    for (size_t i = 0; i < sources->setting_count; i++)
        digest_piece(&digest, SETTING, pv_text_of(sources->settings[i]));
    pv_fingerprint fingerprint;
    SHA256End(&digest, fingerprint.text);
    return fingerprint;
}

static bool starts_with(pv_text text, const char *start, size_t size) {
    return text.size >= size && memcmp(text.data, start, size) == 0;
}

static pv_status gunzip(pv_text packed, pv_buffer *out, pv_error *err) {
    enum { STEP = 1 << 16 };
    z_stream stream = {.next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.size};
    int code = inflateInit2(&stream, 16 + MAX_WBITS);
    while (code == Z_OK && out->size < most_table_bytes) {
        stream.next_out = (Bytef *)pv_buffer_room(out, STEP);
        stream.avail_out = STEP;
        code = stream.next_out ? inflate(&stream, Z_NO_FLUSH) : Z_MEM_ERROR;
        out->size += STEP - stream.avail_out;
        if (code == Z_STREAM_END && stream.avail_in && *stream.next_in)
            code = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (code == Z_MEM_ERROR) return pv_fail_memory(err);
    return code == Z_STREAM_END ? PV_OK : fail_damaged(err);
}

// What that release took a table to be in, or NULL where a reader today takes it the same way.
static const char *guessed_encoding(pv_text table) {
    if (starts_with(table, "\xFF\xFE", 2) || starts_with(table, "\xFE\xFF", 2) ||
        starts_with(table, "\0\0\xFE\xFF", 4))
        return NULL;
    size_t zeros[2] = {0};
    for (size_t at = 0; at < table.size; at++) zeros[at % 2] += table.data[at] == 0;
    if (zeros[0] + zeros[1] > table.size / 8) return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
    for (size_t at = 0; at < table.size;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)table.data + at,
                                                 (utf8proc_ssize_t)(table.size - at), &point);
        if (size < 1) return "Windows-1252";
        at += (size_t)size;
    }
    return NULL;
}

static pv_status convert(pv_text *text, const char *encoding, pv_arena *arena, pv_error *err) {
    size_t left = text->size, room = 3 * left;
    char *from = (char *)text->data, *start = PV_NEW(arena, char, room + 1), *to = start;
    if (!start) return pv_fail_memory(err);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return pv_fail(err, PV_ERROR_MISSING, "this system cannot read %s", encoding);
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    *text = (pv_text){start, (size_t)(to - start)};
    return left ? fail_damaged(err) : PV_OK;
}

static pv_status migrate_table(pv_source_file *table, pv_arena *arena, pv_error *err) {
    table->size = table->content.size;
    if (starts_with(table->content, "\x1F\x8B", 2)) {
        pv_buffer plain = {0};
        pv_status status = gunzip(table->content, &plain, err);
        if (status == PV_OK)
            table->content = pv_arena_text(arena, (pv_text){plain.data, plain.size});
        pv_buffer_free(&plain);
        PV_TRY(status);
    }
    const char *encoding = guessed_encoding(table->content);
    if (encoding) return convert(&table->content, encoding, arena, err);
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_format1_read_sources(pv_cursor *in, pv_sources *sources, pv_error *err) {
    pv_arena *arena = &sources->arena;
    sources->file_count = pv_cursor_count(in, 20);
    sources->files = PV_NEW(arena, pv_source_file, sources->file_count);
    for (size_t i = 0; i < sources->file_count && !arena->failed; i++) {
        pv_source_file *file = &sources->files[i];
        uint32_t kind = pv_cursor_u32(in);
        in->failed |= kind > (i ? PV_SOURCE_TABLE : PV_SOURCE_RULES);
        file->kind = (pv_source_kind)kind;
        file->name = pv_cursor_text(in, arena).data;
        file->stored_name =
            i ? file->name : pv_path_to_store(file->name); // Tables are found by name.
        file->content = pv_cursor_text(in, arena);
    }
    sources->setting_count = pv_cursor_count(in, 8);
    sources->settings = PV_NEW(arena, const char *, sources->setting_count);
    for (size_t i = 0; i < sources->setting_count && !arena->failed; i++)
        sources->settings[i] = pv_cursor_text(in, arena).data;
    if (arena->failed) return pv_fail_memory(err);
    if (in->failed || !sources->file_count) return fail_damaged(err);

    sources->inherited = fingerprint_of(sources);
    sources->verbatim = true;
    sources->former = PV_FORMER_SPACES | PV_FORMER_PATTERNS | PV_FORMER_SUMS | PV_FORMER_TABLES |
                      PV_FORMER_CHECKS | PV_FORMER_LISTS;
    for (pv_source_file *file = sources->files; file < sources->files + sources->file_count; file++)
        if (file->kind == PV_SOURCE_TABLE) PV_TRY(migrate_table(file, arena, err));
    return PV_OK;
}

// What lies inside ['a', 'b'], {a,b}, ('a',) or c("a"), as programs save lists. Else no data.
static pv_text inside_brackets(pv_text text) {
    static const char pairs[][2][4] = {{"[", "]"}, {"{", "}"}, {"('", ")"}, {"c(\"", ")"}};
    for (size_t i = 0; i < PV_COUNT(pairs); i++) {
        size_t size = strlen(pairs[i][0]), opening = strcspn(pairs[i][0], "'\"");
        if (text.size > size && text.data[text.size - 1] == pairs[i][1][0] &&
            !memcmp(text.data, pairs[i][0], size))
            return (pv_text){text.data + opening, text.size - opening - 1};
    }
    return (pv_text){0};
}

pv_text pv_format1_unwrap_list(pv_text cell, pv_buffer *out) {
    pv_text trimmed = pv_unicode_trim(cell), rest = inside_brackets(trimmed);
    if (!rest.data) return trimmed.size ? cell : trimmed;
    pv_buffer_clear(out);
    char quote = 0;
    bool item_begins = true;
    for (size_t at = 0; at < rest.size; at++) {
        char byte = rest.data[at];
        bool ends = at + 1 == rest.size || strchr(",; \n", rest.data[at + 1]);
        if (!quote && item_begins && (byte == '"' || byte == '\'')) {
            quote = byte;
        } else if (quote && byte == quote && ends) {
            quote = 0;
            pv_buffer_puts(out, ";"); // NumPy puts only a space between items.
            at += at + 1 < rest.size;
        } else {
            pv_buffer_add(out, &byte, 1);
            item_begins = byte == ',' || byte == ';' || (item_begins && byte == ' ');
            continue;
        }
        item_begins = !quote;
    }
    size_t size = out->size;
    if (size && out->data[size - 1] == ';') size--;
    return (pv_text){pv_buffer_string(out), size};
}

void pv_format1_migrate_input(pv_input *input) {
    input->flags |= PV_INPUT_KEEPS_SPACES;
    if (input->type == PV_INPUT_LIST) input->flags |= PV_INPUT_NULL_IS_EMPTY;
}

// A fingerprint, and then sources to the end.
static pv_status read_rules(pv_cursor *in, pv_program **out, pv_error *err) {
    size_t size = sizeof(pv_fingerprint) - 1;
    const char *fingerprint = pv_cursor_take(in, size, 1);
    pv_program *program = pv_alloc(1, sizeof *program);
    if (!program) return pv_fail_memory(err);
    pv_status status = pv_format1_read_sources(in, &program->sources, err);
    if (status == PV_OK &&
        (in->left || memcmp(fingerprint, program->sources.inherited.text, size) != 0))
        status = fail_damaged(err);
    if (status == PV_OK)
        *out = program;
    else
        pv_program_free(program);
    return status;
}

pv_status pv_format1_read_model_rules(pv_cursor *in, pv_program **out, pv_error *err) {
    in->failed |= pv_cursor_u64(in) != sizeof(pv_fingerprint) - 1;
    return read_rules(in, out, err);
}

bool pv_format1_is_pickled(pv_text bytes) {
    return starts_with(bytes, pickle_mark, strlen(pickle_mark));
}

pv_status pv_format1_read_pickled(pv_text bytes, pv_program **out, pv_error *err) {
    pv_cursor in = {bytes.data, bytes.size, false};
    pv_cursor_take(&in, strlen(pickle_mark), 1);
    return read_rules(&in, out, err);
}
