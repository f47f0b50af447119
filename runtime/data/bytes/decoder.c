// Turns bytes into UTF-8, from the encoding that a byte order mark or the user names. Nothing is
// guessed: under the wrong code page a file still reads, but as other letters.
#include <errno.h>
#include <string.h>
#include <utf8proc.h>

#include "runtime/data/bytes/bytes.h"

enum { LONGEST_CHARACTER = 4 };

static size_t ascii_prefix(pv_text text) {
    size_t at = 0;
    for (; at + 64 <= text.size; at += 64) {
        uint64_t words[8];
        memcpy(words, text.data + at, sizeof words);
        uint64_t seen =
            words[0] | words[1] | words[2] | words[3] | words[4] | words[5] | words[6] | words[7];
        if (seen & 0x8080808080808080U) break;
    }
    while (at < text.size && !(text.data[at] & 0x80)) at++;
    return at;
}

size_t pv_utf8_prefix(pv_text text) {
    for (size_t at = 0;;) {
        at += ascii_prefix((pv_text){text.data + at, text.size - at});
        utf8proc_int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text.data + at,
                                                 (utf8proc_ssize_t)(text.size - at), &point);
        if (size <= 0) return at;
        at += (size_t)size;
    }
}

static pv_status fail_invalid(const pv_decoder *decoder, char byte, pv_error *err) {
    return pv_fail(err, PV_ERROR_DATA,
                   "the byte 0x%02X is not valid here in %s; save the file as UTF-8%s%s",
                   (unsigned char)byte, decoder->encoding,
                   decoder->naming ? ", or say what it is in, such as windows-1252, with " : "",
                   decoder->naming ? decoder->naming : "");
}

static const char *marked_encoding(pv_text head) {
    static const struct {
        char mark[5];
        size_t size;
        const char *name;
    } marks[] = {{"\xFF\xFE\0\0", 4, "UTF-32LE"},
                 {"\0\0\xFE\xFF", 4, "UTF-32BE"},
                 {PV_BYTE_ORDER_MARK, 3, "UTF-8"},
                 {"\xFF\xFE", 2, "UTF-16LE"},
                 {"\xFE\xFF", 2, "UTF-16BE"}};
    for (size_t i = 0; i < PV_COUNT(marks); i++) {
        if (head.size >= marks[i].size && memcmp(head.data, marks[i].mark, marks[i].size) == 0)
            return marks[i].name;
    }
    return NULL;
}

pv_status pv_decoder_start(pv_decoder *decoder, pv_stream *stream, const char *encoding,
                           const char *naming, pv_error *err) {
    // Python's names that iconv lacks, and Shift JIS as it is saved: iconv's own has no \ or ~.
    static const char aliases[][2][12] = {
        {"utf8sig", "utf8"}, {"macroman", "MACINTOSH"}, {"shiftjis", "CP932"}, {"sjis", "CP932"}};
    const char *name = marked_encoding(pv_stream_head(stream));
    if (!name) name = encoding ? encoding : "UTF-8";
    *decoder = (pv_decoder){.stream = stream, .encoding = name, .naming = naming};
    char dashed[40] = "", joined[40] = "";
    for (size_t at = 0, size = 0; name[at] && at + 1 < sizeof dashed; at++) {
        dashed[at] = (char)(name[at] == '_' ? '-' : name[at]);
        if (dashed[at] != '-') joined[size++] = (char)(name[at] | 32);
    }
    const char *spellings[] = {name, dashed, joined};
    for (size_t i = 0; i < PV_COUNT(aliases); i++)
        if (!strcmp(joined, aliases[i][0])) spellings[0] = spellings[2] = aliases[i][1];
    if (!strcmp(spellings[2], "utf8")) return PV_OK;
    // After a slash, iconv takes orders to drop what it cannot convert.
    for (size_t i = 0; *joined && !strchr(name, '/') && i < PV_COUNT(spellings); i++) {
        decoder->converter = iconv_open("UTF-8", spellings[i]);
        decoder->converts = (intptr_t)decoder->converter != -1;
        if (decoder->converts) return PV_OK;
    }
    return pv_fail(err, PV_ERROR_USAGE,
                   "the encoding `%s` is not known; try utf-8, utf-16le or windows-1252", name);
}

static pv_status append_bytes(pv_decoder *decoder, size_t size, pv_buffer *out, pv_error *err) {
    char *room = pv_buffer_room(out, size);
    if (!room) return pv_fail_memory(err);
    size_t got = 0;
    pv_status status = pv_stream_read(decoder->stream, room, size, &got, err);
    out->size += got;
    decoder->ended = got < size;
    return status;
}

static pv_status convert(pv_decoder *decoder, size_t size, pv_buffer *out, pv_error *err) {
    enum { MOST_GROWTH = 12 }; // as from one byte of TSCII
    pv_buffer *waiting = &decoder->waiting;
    PV_TRY(append_bytes(decoder, size, waiting, err));
    size_t left = waiting->size, room = MOST_GROWTH * (left + 2);
    char *from = waiting->data, *to = pv_buffer_room(out, room);
    if (!to) return pv_fail_memory(err);
    bool cut = iconv(decoder->converter, &from, &left, &to, &room) == (size_t)-1 && errno == EINVAL;
    // Where letters combine, as in Vietnamese, the last one is held back until this call.
    if (decoder->ended) iconv(decoder->converter, NULL, NULL, &to, &room);
    out->size = (size_t)(to - out->data);
    if (left && (!cut || decoder->ended)) return fail_invalid(decoder, *from, err);
    memmove(waiting->data, from, left);
    waiting->size = left;
    return PV_OK;
}

pv_status pv_decoder_read(pv_decoder *decoder, size_t size, pv_buffer *out, pv_error *err) {
    if (decoder->converts) return convert(decoder, size, out, err);
    size_t start = out->size;
    pv_buffer_add(out, pv_buffer_string(&decoder->waiting), decoder->waiting.size);
    pv_buffer_clear(&decoder->waiting);
    PV_TRY(append_bytes(decoder, size, out, err));
    size_t valid = start + pv_utf8_prefix((pv_text){out->data + start, out->size - start});
    size_t left = out->size - valid;
    out->size = valid;
    if (left && (decoder->ended || left >= LONGEST_CHARACTER))
        return fail_invalid(decoder, out->data[valid], err);
    pv_buffer_add(&decoder->waiting, out->data + valid, left);
    return decoder->waiting.failed ? pv_fail_memory(err) : PV_OK;
}

void pv_decoder_free(pv_decoder *decoder) {
    if (decoder->converts) iconv_close(decoder->converter);
    pv_buffer_free(&decoder->waiting);
}
