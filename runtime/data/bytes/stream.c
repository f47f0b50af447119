// Reads and unpacks bytes.
#include "runtime/data/bytes/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "runtime/base/memory.h"
#include "runtime/data/limits.h"

enum { HEAD_SIZE = 4096, PACKED_SIZE = 1 << 16 };

struct pv_stream {
    int file; // -1 for memory
    bool owns_file, ended;
    pv_text memory;
    pv_buffer path, whole;
    uint64_t taken, size; // stored bytes; `size` is 0 when unknown

    char head[HEAD_SIZE];
    size_t head_size, head_taken;

    unsigned char *packed; // NULL unless gzipped
    z_stream zlib;
    bool between_members;
    uint64_t unpacked;
};

static pv_status read_stored(pv_stream *stream, void *into, size_t size, size_t *got,
                             pv_error *err) {
    *got = 0;
    if (stream->file < 0) {
        size_t left = stream->memory.size - stream->taken;
        *got = size < left ? size : left;
        if (*got) memcpy(into, stream->memory.data + stream->taken, *got);
    }
    while (stream->file >= 0 && *got < size && !stream->ended) {
        ssize_t count = read(stream->file, (char *)into + *got, size - *got);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return pv_fail(err, PV_ERROR_IO, "cannot be read: %s", strerror(errno));
        stream->ended = count == 0;
        *got += (size_t)count;
    }
    stream->taken += *got;
    return PV_OK;
}

// Runs zlib once. A file may hold several gzip members, and be padded with zeros after the last.
static pv_status unpack_some(pv_stream *stream, pv_error *err) {
    z_stream *zlib = &stream->zlib;
    if (stream->between_members) {
        for (; zlib->avail_in && *zlib->next_in == 0; zlib->avail_in--) zlib->next_in++;
        if (!zlib->avail_in) return PV_OK;
        inflateReset(zlib);
    }
    int result = inflate(zlib, Z_NO_FLUSH);
    stream->between_members = result == Z_STREAM_END;
    if (result == Z_MEM_ERROR) return pv_fail_memory(err);
    if (result == Z_OK || result == Z_STREAM_END) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA, "the gzipped data is damaged (%s)",
                   zlib->msg ? zlib->msg : "no detail");
}

static pv_status read_unpacked(pv_stream *stream, void *into, size_t size, size_t *got,
                               pv_error *err) {
    z_stream *zlib = &stream->zlib;
    zlib->next_out = into;
    zlib->avail_out = (uInt)size;
    *got = 0;
    while (zlib->avail_out) {
        if (!zlib->avail_in) {
            size_t count;
            PV_TRY(read_stored(stream, stream->packed, PACKED_SIZE, &count, err));
            if (!count && stream->between_members) break;
            if (!count) return pv_fail(err, PV_ERROR_DATA, "the gzipped data is cut short");
            zlib->next_in = stream->packed;
            zlib->avail_in = (uInt)count;
        }
        pv_status status = unpack_some(stream, err);
        *got = size - zlib->avail_out;
        PV_TRY(status);
    }
    stream->unpacked += *got;
    if (stream->unpacked > PV_FREELY_UNPACKED_BYTES &&
        stream->unpacked / PV_MOST_UNPACKED_RATIO > stream->taken)
        return pv_fail(err, PV_ERROR_LIMIT,
                       "the file unpacks to more than %d MB, at over %d times its size, which is "
                       "the limit; if it is real data, unpack it first",
                       PV_FREELY_UNPACKED_BYTES / PV_MEGABYTE, PV_MOST_UNPACKED_RATIO);
    return PV_OK;
}

static void *allocate_for_zlib(void *context, uInt count, uInt size) {
    (void)context;
    return pv_alloc(count, size);
}

static pv_status start_unpacking(pv_stream *stream, pv_error *err) {
    stream->packed = pv_alloc(PACKED_SIZE, 1);
    if (!stream->packed) return pv_fail_memory(err);
    memcpy(stream->packed, stream->head, stream->head_size);
    stream->zlib = (z_stream){.next_in = stream->packed,
                              .avail_in = (uInt)stream->head_size,
                              .zalloc = allocate_for_zlib};
    if (inflateInit2(&stream->zlib, MAX_WBITS + 16) != Z_OK) return pv_fail_memory(err);
    return read_unpacked(stream, stream->head, HEAD_SIZE, &stream->head_size, err);
}

static pv_status start(pv_stream *stream, const char *path, pv_error *err) {
    if (path) {
        stream->owns_file = strcmp(path, "-") != 0;
        stream->file = stream->owns_file ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
        struct stat facts;
        if (stream->file < 0 || fstat(stream->file, &facts) != 0)
            return pv_fail(err, PV_ERROR_IO, "cannot be opened: %s", strerror(errno));
        stream->size = S_ISREG(facts.st_mode) ? (uint64_t)facts.st_size : 0;
        pv_buffer_puts(&stream->path, path);
        if (stream->path.failed) return pv_fail_memory(err);
    }
    PV_TRY(read_stored(stream, stream->head, HEAD_SIZE, &stream->head_size, err));
    bool gzipped = stream->head_size >= 2 && memcmp(stream->head, "\x1F\x8B", 2) == 0;
    return gzipped ? start_unpacking(stream, err) : PV_OK;
}

pv_status pv_stream_open(const char *path, pv_text memory, pv_stream **out, pv_error *err) {
    pv_stream *stream = *out = pv_alloc(1, sizeof *stream);
    if (!stream) return pv_fail_memory(err);
    stream->file = -1;
    stream->memory = memory;
    stream->size = memory.size;
    pv_status status = start(stream, path, err);
    if (status != PV_OK) {
        pv_stream_free(stream);
        *out = NULL;
    }
    return status;
}

void pv_stream_free(pv_stream *stream) {
    if (!stream) return;
    if (stream->owns_file && stream->file >= 0) close(stream->file);
    if (stream->packed) inflateEnd(&stream->zlib);
    free(stream->packed);
    pv_buffer_free(&stream->path);
    pv_buffer_free(&stream->whole);
    free(stream);
}

pv_text pv_stream_head(const pv_stream *stream) {
    return (pv_text){stream->head, stream->head_size};
}

pv_status pv_stream_read(pv_stream *stream, void *into, size_t size, size_t *got, pv_error *err) {
    size_t early = stream->head_size - stream->head_taken;
    if (early > size) early = size;
    memcpy(into, stream->head + stream->head_taken, early);
    stream->head_taken += early;
    pv_status status = (stream->packed ? read_unpacked : read_stored)(stream, (char *)into + early,
                                                                      size - early, got, err);
    *got += early;
    return status;
}

const char *pv_stream_plain_file(const pv_stream *stream, uint64_t *size) {
    *size = stream->size;
    return stream->owns_file && stream->size && !stream->packed ? stream->path.data : NULL;
}

pv_status pv_stream_whole(pv_stream *stream, pv_text *out, pv_error *err) {
    *out = stream->memory;
    if (stream->file < 0 && !stream->packed) return PV_OK;
    for (size_t got = PACKED_SIZE; got == PACKED_SIZE; stream->whole.size += got) {
        if (stream->whole.size > PV_MOST_HELD_BYTES)
            return pv_fail(err, PV_ERROR_LIMIT,
                           "it must be held in memory, and passes the limit of %d MB",
                           PV_MOST_HELD_BYTES / PV_MEGABYTE);
        char *room = pv_buffer_room(&stream->whole, PACKED_SIZE);
        if (!room) return pv_fail_memory(err);
        PV_TRY(pv_stream_read(stream, room, PACKED_SIZE, &got, err));
    }
    *out = (pv_text){stream->whole.data, stream->whole.size};
    return PV_OK;
}

double pv_stream_done(const pv_stream *stream) {
    if (!stream->size) return -1;
    return stream->taken < stream->size ? (double)stream->taken / (double)stream->size : 1;
}
