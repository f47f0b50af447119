// CSV and TSV, in any encoding, gzipped or not. The vector kernels must agree with the portable
// ones.
#include "tests/fuzz/reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pv_read_options options = {.skip_bad_rows = size % 4,
                               .columns = size % 7 ? NULL : "h,a,c",
                               .dates = size % 5 ? NULL : "dmy:1950",
                               .comment = size % 3 ? NULL : "#",
                               .header_line = size % 13 ? 0 : 2,
                               .first_data_line = size % 17 ? 0 : 3,
                               .last_data_line = size % 19 ? 0 : 4,
                               .missing = (const char *[]){".", "-9"},
                               .missing_count = size % 2 * 2,
                               .short_rows = size % 23 < 4,
                               .lookup = size % 11 == 0};
    uint64_t digests[2];
    for (int portable = 0; portable < 2; portable++) {
        pv_source *source;
        pv_error err;
        if (pv_source_open_bytes("f", (pv_text){(const char *)data, size}, &options, &source, &err))
            return 0;
        if (portable) source->kernels = &pv_reader_portable;
        digests[portable] = read_fuzzed(source);
    }
    require(digests[0] == digests[1]);
    return 0;
}
