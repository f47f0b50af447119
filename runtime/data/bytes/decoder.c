// Detects the encoding, and holds the whole file to it. A file with no byte order mark is UTF-8 or
// Windows-1252, whichever its first bytes beyond ASCII fit, however late they come.
#include "runtime/data/bytes/bytes.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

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

// The size of the UTF-8 character at `at`, or 0 if there is none.
static size_t character_size(pv_text text, size_t at) {
    utf8proc_int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text.data + at,
                                             (utf8proc_ssize_t)(text.size - at), &point);
    return size > 0 ? (size_t)size : 0;
}

size_t pv_utf8_prefix(pv_text text) {
    size_t at = 0;
    while (at < text.size) {
        size_t size = text.data[at] & 0x80
                          ? character_size(text, at)
                          : ascii_prefix((pv_text){text.data + at, text.size - at});
        if (!size) break;
        at += size;
    }
    return at;
}

// Where UTF-8 begins that Windows-1252 would turn into nonsense, such as Ã© for é. Other valid
// sequences, such as É followed by a curly quote, do occur in real Windows-1252.
static size_t find_stray_utf8(pv_text text) {
    for (size_t at = 0; at < text.size; at++) {
        unsigned char lead = (unsigned char)text.data[at];
        bool telling = lead == 0xC2 || lead == 0xC3 || lead == 0xE2 || lead >= 0xEF;
        if (telling && character_size(text, at)) return at;
    }
    return text.size;
}

static pv_status fail_mixed(pv_error *err) {
    return pv_fail(err, PV_ERROR_DATA,
                   "the file mixes UTF-8 with another encoding; save it as UTF-8, or name its "
                   "encoding with --encoding");
}

static pv_status fail_invalid(const pv_decoder *decoder, char byte, pv_error *err) {
    return pv_fail(err, PV_ERROR_DATA,
                   "the byte 0x%02X is not valid here in %s; save the file as UTF-8, or name its "
                   "encoding with --encoding",
                   (unsigned char)byte, decoder->encoding);
}

static pv_status use_encoding(pv_decoder *decoder, const char *name, pv_error *err) {
    decoder->encoding = name;
    decoder->decoding = PV_CHECK_UTF8;
    if (!strcasecmp(name, "UTF-8") || !strcasecmp(name, "utf8") || !strcasecmp(name, "utf-8-sig"))
        return PV_OK;
    // After a slash, iconv takes orders to drop what it cannot convert.
    bool plain = name[0] && !strchr(name, '/');
    const char *known = strcasecmp(name, "latin-1") ? name : "latin1";
    if (plain) decoder->converter = iconv_open("UTF-8", known);
    if (!plain || (intptr_t)decoder->converter == -1)
        return pv_fail(err, PV_ERROR_USAGE,
                       "--encoding %s is not known; try utf-8, utf-16 or windows-1252", name);
    decoder->decoding = PV_CONVERT;
    return PV_OK;
}

// By its byte order mark, or by the zeros that ASCII has in a wide encoding.
static const char *announced_encoding(pv_text head) {
    static const struct {
        char mark[5];
        size_t size;
        const char *name;
    } marks[] = {{"\xFF\xFE\0\0", 4, "UTF-32LE"},
                 {"\0\0\xFE\xFF", 4, "UTF-32BE"},
                 {"\xEF\xBB\xBF", 3, "UTF-8"},
                 {"\xFF\xFE", 2, "UTF-16LE"},
                 {"\xFE\xFF", 2, "UTF-16BE"}};
    for (size_t i = 0; i < PV_COUNT(marks); i++) {
        if (head.size >= marks[i].size && memcmp(head.data, marks[i].mark, marks[i].size) == 0)
            return marks[i].name;
    }
    size_t zeros[2] = {0};
    for (size_t at = 0; at < head.size; at++) zeros[at % 2] += head.data[at] == 0;
    if (zeros[1] > head.size / 4 && zeros[0] <= head.size / 32) return "UTF-16LE";
    if (zeros[0] > head.size / 4 && zeros[1] <= head.size / 32) return "UTF-16BE";
    return NULL;
}

pv_status pv_decoder_start(pv_decoder *decoder, pv_stream *stream, const char *encoding,
                           pv_error *err) {
    *decoder = (pv_decoder){.stream = stream};
    const char *announced = announced_encoding(pv_stream_head(stream));
    if (announced) encoding = announced;
    decoder->guessed = !encoding;
    return encoding ? use_encoding(decoder, encoding, err) : PV_OK;
}

static pv_status convert_waiting(pv_decoder *decoder, pv_buffer *out, pv_error *err) {
    pv_buffer *waiting = &decoder->waiting;
    char *from = waiting->data;
    size_t usable =
        decoder->guessed ? find_stray_utf8((pv_text){from, waiting->size}) : waiting->size;
    size_t left = usable;
    int problem = E2BIG;
    while (left && problem == E2BIG) {
        size_t room = 2 * left + 16;
        char *to = pv_buffer_room(out, room);
        if (!to) return pv_fail_memory(err);
        problem = iconv(decoder->converter, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
        out->size = (size_t)(to - out->data);
    }
    if (left && (problem != EINVAL || decoder->ended)) return fail_invalid(decoder, *from, err);
    if (usable < waiting->size) return fail_mixed(err);
    if (left) memmove(waiting->data, from, left);
    waiting->size = left;
    return PV_OK;
}

// Checks what `out` holds from `start` on, and moves back to `waiting` what is not yet UTF-8.
static pv_status check_utf8(pv_decoder *decoder, size_t start, pv_buffer *out, pv_error *err) {
    pv_text fresh = {out->data + start, out->size - start};
    size_t ascii = ascii_prefix(fresh);
    size_t valid = ascii + pv_utf8_prefix((pv_text){fresh.data + ascii, fresh.size - ascii});
    if (decoder->decoding == PV_ASCII_SO_FAR && ascii < valid)
        PV_TRY(use_encoding(decoder, "UTF-8", err));
    out->size = start + valid;
    pv_buffer_add(&decoder->waiting, fresh.data + valid, fresh.size - valid);
    if (decoder->waiting.failed) return pv_fail_memory(err);
    bool may_go_on = !decoder->ended && fresh.size - valid < LONGEST_CHARACTER;
    if (valid == fresh.size || may_go_on) return PV_OK;
    if (decoder->decoding == PV_CHECK_UTF8)
        return decoder->guessed ? fail_mixed(err) : fail_invalid(decoder, fresh.data[valid], err);
    PV_TRY(use_encoding(decoder, "Windows-1252", err));
    return convert_waiting(decoder, out, err);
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

pv_status pv_decoder_read(pv_decoder *decoder, size_t size, pv_buffer *out, pv_error *err) {
    if (decoder->decoding == PV_CONVERT) {
        PV_TRY(append_bytes(decoder, size, &decoder->waiting, err));
        return convert_waiting(decoder, out, err);
    }
    size_t start = out->size;
    pv_buffer_add(out, pv_buffer_string(&decoder->waiting), decoder->waiting.size);
    pv_buffer_clear(&decoder->waiting);
    PV_TRY(append_bytes(decoder, size, out, err));
    return check_utf8(decoder, start, out, err);
}

void pv_decoder_free(pv_decoder *decoder) {
    if (decoder->decoding == PV_CONVERT) iconv_close(decoder->converter);
    pv_buffer_free(&decoder->waiting);
}
