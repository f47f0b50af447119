// A host's data: a description from which each call opens a source of its own.
#include <string.h>

#include "runtime/api/call.h"
#include "runtime/base/memory.h"
#include "runtime/data/hosted.h"

struct pv_data {
    const char *const *names;
    const pv_column *columns;
    size_t column_count;
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    struct ArrowArrayStream *stream;
    atomic_bool stream_taken;
    char *path;
};

static pv_status make_data(const pv_data *data, const char *path, pv_data **out, pv_error *err) {
    size_t size = path ? strlen(path) + 1 : 0;
    if (!(*out = pv_alloc(1, sizeof *data + size))) return pv_fail_memory(err);
    memcpy(*out, data, sizeof *data);
    if (path) (*out)->path = memcpy(*out + 1, path, size);
    return PV_OK;
}

pv_status pv_data_from_file(const char *path, pv_data **out, pv_error *err) {
    return make_data(&(pv_data){0}, path, out, err);
}

pv_status pv_data_from_arrow(const struct ArrowSchema *schema, const struct ArrowArray *array,
                             pv_data **out, pv_error *err) {
    return make_data(&(pv_data){.schema = schema, .array = array}, NULL, out, err);
}

pv_status pv_data_from_arrow_stream(struct ArrowArrayStream *stream, pv_data **out, pv_error *err) {
    return make_data(&(pv_data){.stream = stream}, NULL, out, err);
}

pv_status pv_data_from_columns(const char *const *names, const pv_column *columns, size_t count,
                               pv_data **out, pv_error *err) {
    return make_data(&(pv_data){.names = names, .columns = columns, .column_count = count}, NULL,
                     out, err);
}

pv_status pv_data_open(const pv_data *data, const pv_read_options *options, pv_source **out,
                       pv_error *err) {
    const char *name = "the data", *path = data->path;
    if (path) return pv_source_open(&path, 1, options, out, err);
    if (data->schema)
        return pv_source_open_arrow(name, data->schema, data->array, options, out, err);
    if (!data->stream)
        return pv_source_open_columns(name, data->names, data->columns, data->column_count, options,
                                      out, err);
    if (atomic_exchange(&((pv_data *)data)->stream_taken, true))
        return pv_fail(err, PV_ERROR_USAGE, "an Arrow stream can be read only once");
    return pv_source_open_arrow_stream(name, data->stream, options, out, err);
}

void pv_data_free(pv_data *data) {
    free(data);
}
