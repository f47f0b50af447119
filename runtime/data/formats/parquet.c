#include "runtime/data/formats/parquet.h"

#include "runtime/base/file.h"

static const pv_parquet *provided;

void pv_parquet_provide(const pv_parquet *functions) {
    provided = functions;
}

const pv_parquet *pv_parquet_provided(void) {
    return provided;
}

// The fifth byte begins a page's header, and tells it from a text whose first word is PAR1.
bool pv_parquet_can_open(const char *path) {
    return provided && pv_file_starts_with(path, "PAR1\x15", 5);
}

pv_status pv_parquet_open(const char *path, const pv_read_options *options, pv_source **out,
                          pv_error *err) {
    struct ArrowArrayStream stream = {0};
    *out = NULL;
    pv_status status = provided->read(path, &stream, err);
    if (status == PV_OK) status = pv_source_open_arrow_stream(path, &stream, options, out, err);
    if (stream.release) stream.release(&stream);
    return status;
}
