// Scores and predictions are paired with the data by position. A column that both have can show
// that one of them was sorted: it then holds the same cells in another order.
#include "runtime/api/call.h"
#include "runtime/base/column.h"
#include "runtime/base/names.h"

typedef struct digest {
    uint64_t in_any_order, in_order;
} digest;

typedef struct side {
    pv_source *source;
    pv_fields fields;
    digest *digests; // by field
} side;

static pv_status no_work(void *context, size_t worker, pv_table *chunk, pv_error *err) {
    (void)context, (void)worker, (void)chunk, (void)err;
    return PV_OK;
}

static pv_status digest_chunk(void *context, size_t worker, pv_table *chunk, pv_error *err) {
    (void)worker, (void)err;
    const side *self = context;
    for (size_t i = 0; i < self->fields.count; i++) {
        for (size_t row = 0; row < chunk->rows; row++) {
            int32_t code = pv_column_codes(&chunk->columns[i])[row];
            if (code < 0) continue;
            pv_text cell = pv_column_text(chunk->columns[i].dictionary, (size_t)code);
            uint64_t hash = pv_hash(cell.data, cell.size);
            self->digests[i].in_any_order += hash;
            self->digests[i].in_order = self->digests[i].in_order * 0x9e3779b97f4a7c15U + hash;
        }
    }
    return PV_OK;
}

// The name of a column that shows the two to be in different orders, or NULL. What cannot be read
// shows nothing, and is for the call's own reading to report.
static const char *find_reordered(pv_call *call, const pv_fields *shared, side sides[2]) {
    const pv_job quiet = {.pool = call->job.pool};
    for (side *each = sides; each < sides + 2; each++) {
        each->fields = *shared;
        each->digests = PV_NEW(&call->arena, digest, shared->count);
        if (!each->digests ||
            pv_source_scan(each->source, shared, &(pv_scan){no_work, digest_chunk, each}, &quiet,
                           &(pv_error){0}) != PV_OK)
            return NULL;
    }
    for (size_t i = 0; i < shared->count; i++) {
        digest one = sides[0].digests[i], other = sides[1].digests[i];
        if (one.in_any_order == other.in_any_order && one.in_order != other.in_order)
            return shared->items[i].input.header;
    }
    return NULL;
}

pv_status pv_call_check_pairing(pv_call *call, const pv_data *paired, const pv_source *read,
                                pv_error *err) {
    if (!call->source) return PV_OK;
    pv_fields shared = {0};
    for (size_t i = 0; i < pv_source_column_count(read); i++) {
        pv_input column = pv_input_plain(pv_source_column_name(read, i), PV_INPUT_TEXT);
        // `predict` writes these two anew, whatever the data has.
        if (strcmp(column.header, "row") != 0 && strcmp(column.header, "prediction") != 0 &&
            *column.header && pv_source_column_width(read, i) == 1 &&
            pv_source_find(call->source, column.header) >= 0)
            pv_fields_add(&shared, &column, 0);
    }
    call->arena.failed |= shared.arena.failed;
    side sides[2] = {0};
    const char *reordered = NULL;
    pv_read_options options = call->options->read;
    options.skip_bad_rows = true;
    if (shared.count && !(pv_data_can_be_reread(paired) && pv_data_can_be_reread(call->data))) {
        pv_job_remark(&call->job, PV_LEVEL_WARNING,
                      "rows are paired by position, and a pipe cannot be read twice to check that "
                      "by `%s`",
                      pv_show_text(pv_text_of(shared.items[0].input.header)).text);
    } else if (shared.count &&
               pv_data_open(call->data, "", &options, &sides[0].source, &(pv_error){0}) == PV_OK &&
               pv_data_open(paired, "", pv_source_options(read), &sides[1].source,
                            &(pv_error){0}) == PV_OK) {
        reordered = find_reordered(call, &shared, sides);
    }
    pv_status status = PV_OK;
    if (reordered)
        status = pv_fail(err, PV_ERROR_DATA,
                         "%s has the `%s` values of %s in another order; rows are paired by "
                         "position, so sort both the same way",
                         pv_source_name(read), pv_show_text(pv_text_of(reordered)).text,
                         pv_source_name(call->source));
    pv_source_free(sides[0].source);
    pv_source_free(sides[1].source);
    pv_fields_free(&shared);
    return status;
}
