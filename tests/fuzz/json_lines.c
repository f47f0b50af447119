// JSON Lines. A first row is put in front, so that no input is taken for CSV.
#include "tests/fuzz/reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pv_buffer file = {0};
    pv_buffer_puts(&file, "{}\n");
    pv_buffer_add(&file, data, size);
    pv_read_options options = {.skip_bad_rows = size % 4};
    pv_source *source;
    pv_error err;
    if (pv_source_open_bytes("f", (pv_text){file.data, file.size}, &options, &source, &err) ==
        PV_OK)
        read_fuzzed(source);
    pv_buffer_free(&file);
    return 0;
}
