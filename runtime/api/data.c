// A host's data: a description from which each call opens a source of its own.
#include <string.h>

#include "runtime/api/call.h"
#include "runtime/base/memory.h"

struct pv_data {
    const char *path;
    const char *const *names;
    const pv_column *columns;
    const struct ArrowSchema *schema;
    const struct ArrowArray *batches;
    size_t count; // of columns or batches
    // What a stream gave, which the data releases.
    struct ArrowSchema own_schema;
    struct ArrowArray *own_batches;
    pv_arena arena;
};

static pv_status copy_data(pv_data data, pv_data **out, pv_error *err) {
    if (!(*out = pv_alloc(1, sizeof data))) return pv_fail_memory(err);
    **out = data;
    return PV_OK;
}

static pv_status keep_if_sound(pv_status status, pv_data **out) {
    if (status == PV_OK) return PV_OK;
    pv_data_free(*out);
    *out = NULL;
    return status;
}

pv_status pv_data_from_file(const char *path, pv_data **out, pv_error *err) {
    PV_TRY(copy_data((pv_data){0}, out, err));
    (*out)->path = pv_arena_string(&(*out)->arena, path);
    return keep_if_sound((*out)->path ? PV_OK : pv_fail_memory(err), out);
}

pv_status pv_data_from_arrow(const struct ArrowSchema *schema, const struct ArrowArray *batches,
                             size_t count, pv_data **out, pv_error *err) {
    return copy_data((pv_data){.schema = schema, .batches = batches, .count = count}, out, err);
}

pv_status pv_data_from_columns(const char *const *names, const pv_column *columns, size_t count,
                               pv_data **out, pv_error *err) {
    return copy_data((pv_data){.names = names, .columns = columns, .count = count}, out, err);
}

static pv_status fail_stream(struct ArrowArrayStream *stream, int code, pv_error *err) {
    const char *cause = stream->get_last_error(stream);
    return pv_fail(err, PV_ERROR_DATA, "the Arrow stream failed: %s",
                   cause ? cause : strerror(code));
}

static pv_status drain(struct ArrowArrayStream *stream, pv_data *data, pv_error *err) {
    if (!stream->release) return pv_fail(err, PV_ERROR_USAGE, "the Arrow stream was released");
    int code = stream->get_schema(stream, &data->own_schema);
    if (code) return fail_stream(stream, code, err);
    data->schema = &data->own_schema;
    for (size_t capacity = 0;; data->count++) {
        if (!PV_RESERVE(data->own_batches, capacity, data->count + 1)) return pv_fail_memory(err);
        data->batches = data->own_batches;
        code = stream->get_next(stream, &data->own_batches[data->count]);
        if (code) return fail_stream(stream, code, err);
        if (!data->own_batches[data->count].release) return PV_OK;
    }
}

pv_status pv_data_from_arrow_stream(struct ArrowArrayStream *stream, pv_data **out, pv_error *err) {
    PV_TRY(copy_data((pv_data){0}, out, err));
    return keep_if_sound(drain(stream, *out, err), out);
}

pv_status pv_data_open(const pv_data *data, const pv_read_options *options, pv_source **out,
                       pv_error *err) {
    static const char name[] = "the data";
    if (data->path) return pv_source_open(&data->path, 1, options, out, err);
    if (data->schema)
        return pv_source_open_arrow(name, data->schema, data->batches, data->count, options, out, err);
    return pv_source_open_columns(name, data->names, data->columns, data->count, options, out, err);
}

void pv_data_free(pv_data *data) {
    if (!data) return;
    for (size_t i = 0; data->own_batches && i < data->count; i++)
        data->own_batches[i].release(&data->own_batches[i]);
    if (data->own_schema.release) data->own_schema.release(&data->own_schema);
    free(data->own_batches);
    pv_arena_free(&data->arena);
    free(data);
}
