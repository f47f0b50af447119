// Turns a stream's bytes into valid UTF-8.
#ifndef PV_DATA_DECODER_H
#define PV_DATA_DECODER_H

#include <iconv.h>

#include "runtime/data/bytes/stream.h"

typedef enum pv_decoding {
    PV_ASCII_SO_FAR, // the first other bytes will settle it
    PV_CHECK_UTF8,
    PV_CONVERT,
} pv_decoding;

typedef struct pv_decoder {
    pv_stream *stream; // borrowed
    pv_decoding decoding;
    const char *encoding; // its name, for messages
    bool guessed;         // neither an option nor a byte order mark named it
    iconv_t converter;
    pv_buffer waiting; // bytes read but not yet decoded
    bool ended;
} pv_decoder;

// `encoding` is a name that iconv knows, or NULL to detect it.
pv_status pv_decoder_start(pv_decoder *decoder, pv_stream *stream, const char *encoding,
                           pv_error *err);
// Appends what the next `size` bytes decode to. After a failure `out` ends where the fault is.
pv_status pv_decoder_read(pv_decoder *decoder, size_t size, pv_buffer *out, pv_error *err);
// Accepts {0}.
void pv_decoder_free(pv_decoder *decoder);

// How many of the first bytes are valid UTF-8.
size_t pv_utf8_prefix(pv_text text);

#endif
