// .npy and IDX. An input that begins with `{` gets the start of an .npy file put before it, and its
// first line is then the header. Any other gets the two zeros with which IDX begins.
#include "tests/fuzz/reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *header_end = size && data[0] == '{' ? memchr(data, '\n', size) : NULL;
    pv_buffer file = {0};
    pv_buffer_add(&file, header_end ? "\x93NUMPY\2" : "\0", header_end ? 8 : 2);
    if (header_end) pv_buffer_u32(&file, (uint32_t)(header_end + 1 - data));
    pv_buffer_add(&file, data, size);
    for (const char *name = "Qhdg"; *name; name++) {
        pv_source *source;
        pv_stream *stream;
        pv_error err;
        require(pv_source_new("f", &(pv_read_options){.skip_bad_rows = true}, &source, &err) ==
                PV_OK);
        require(pv_stream_open(NULL, (pv_text){file.data, file.size}, &stream, &err) == PV_OK);
        pv_status status = pv_arrays_add(source, (pv_text){name, 1}, NULL, stream, &err);
        if (pv_source_opened(status, &source, &err) == PV_OK) read_fuzzed(source);
    }
    pv_buffer_free(&file);
    return 0;
}
