// A host's data: a description from which each call opens a source of its own.
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/api/call.h"
#include "runtime/base/memory.h"
#include "runtime/data/source.h"

static pv_status make_data(const pv_data *data, pv_data **out, pv_error *err) {
    if (!(*out = pv_alloc(1, sizeof *data))) return pv_fail_memory(err);
    **out = *data;
    return PV_OK;
}

pv_status pv_data_from_files(const char *const *paths, size_t count, pv_data **out, pv_error *err) {
    *out = NULL;
    if (!count) return pv_fail(err, PV_ERROR_USAGE, "no data was named");
    pv_data data = {.path_count = count};
    data.paths = PV_NEW(&data.arena, const char *, count);
    for (size_t i = 0; data.paths && i < count; i++)
        data.paths[i] = pv_arena_string(&data.arena, paths[i]);
    pv_status status = data.arena.failed ? pv_fail_memory(err) : make_data(&data, out, err);
    if (status != PV_OK) pv_arena_free(&data.arena);
    return status;
}

pv_status pv_data_from_file(const char *path, pv_data **out, pv_error *err) {
    return pv_data_from_files(&path, 1, out, err);
}

pv_status pv_data_from_arrow(const struct ArrowSchema *schema, const struct ArrowArray *array,
                             pv_data **out, pv_error *err) {
    return make_data(&(pv_data){.schema = schema, .array = array}, out, err);
}

pv_status pv_data_from_arrow_stream(struct ArrowArrayStream *stream, pv_data **out, pv_error *err) {
    PV_TRY(make_data(&(pv_data){0}, out, err));
    pv_data *data = *out;
    data->batches = PV_NEW(&data->arena, pv_arrow_batches, 1);
    pv_status status = data->batches
                           ? pv_arrow_batches_drain(stream, &data->arena, data->batches, err)
                           : pv_fail_memory(err);
    if (status == PV_OK) return PV_OK;
    pv_data_free(data);
    *out = NULL;
    return status;
}

pv_status pv_data_from_columns(const char *const *names, const pv_column *columns, size_t count,
                               pv_data **out, pv_error *err) {
    return make_data(&(pv_data){.names = names, .columns = columns, .column_count = count}, out,
                     err);
}

const pv_data *pv_call_data(pv_call *call, const pv_data_option *option) {
    pv_call_reads_data(call, option->data);
    if (!option->path_count) return option->data;
    pv_data *data = PV_NEW(&call->arena, pv_data, 1);
    if (!data) return NULL; // The call's end then fails.
    data->paths = option->paths;
    data->path_count = option->path_count;
    pv_call_reads_data(call, data);
    return data;
}

bool pv_data_can_be_reread(const pv_data *data) {
    struct stat about;
    if (!data->path_count) return true;
    return strcmp(data->paths[0], "-") != 0 &&
           (stat(data->paths[0], &about) != 0 || !S_ISFIFO(about.st_mode));
}

pv_status pv_data_open(const pv_data *data, const char *name, const pv_read_options *options,
                       pv_source **out, pv_error *err) {
    if (data->path_count) return pv_source_open(data->paths, data->path_count, options, out, err);
    if (data->schema)
        return pv_source_open_arrow(name, data->schema, data->array, options, out, err);
    if (data->batches) return pv_source_open_arrow_batches(name, data->batches, options, out, err);
    return pv_source_open_columns(name, data->names, data->columns, data->column_count, options,
                                  out, err);
}

void pv_data_free(pv_data *data) {
    if (!data) return;
    if (data->batches) pv_arrow_batches_release(data->batches);
    pv_arena_free(&data->arena);
    free(data);
}
