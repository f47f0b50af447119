// A source over Arrow arrays. Numbers are read where they lie; all else is printed as a file would
// hold it, and so means the same.
#include "runtime/base/text.h"
#include "runtime/data/cells/stored.h"
#include "runtime/data/formats/arrow_type.h"
#include "runtime/data/formats/held.h"
#include "runtime/data/hosted.h"

typedef struct arrow {
    pv_held held;
    const struct ArrowSchema *schema;
    const struct ArrowArray *batches;
    const pv_arrow_type **types; // for each child
    bool *has_nulls;             // in any batch
    bool *printed;               // even though it holds numbers

    // What a stream gave up.
    struct ArrowSchema own_schema;
    struct ArrowArray *own_batches;
    size_t own_count;
} arrow;

typedef struct child {
    const pv_arrow_type *type;
    const struct ArrowArray *batch, *array;
} child;

static bool print_cell(const void *context, size_t row, pv_buffer *out) {
    const child *self = context;
    const uint8_t *validity = pv_arrow_validity(self->batch);
    row += (size_t)self->batch->offset;
    return (validity && !pv_bit_at(validity, row)) ||
           pv_arrow_print(self->type, self->array, row, out);
}

// The numbers inside any fixed lists. False unless they lie end to end with no null among them.
static bool find_numbers(const pv_arrow_type *type, const struct ArrowArray *array,
                         pv_column *out) {
    *out = (pv_column){
        .width = 1, .offset = (size_t)array->offset, .validity = pv_arrow_validity(array)};
    size_t skipped = 0;
    for (; type->kind == PV_ARROW_FIXED_LIST; type = type->inner) {
        array = array->children[0];
        if (type->inner->storage == PV_BITS || pv_arrow_validity(array) ||
            out->width > UINT32_MAX / type->size)
            return false;
        out->width *= (uint32_t)type->size;
        skipped = skipped * (size_t)type->size + (size_t)array->offset;
    }
    if (type->kind != PV_ARROW_NUMBER) return false;
    out->storage = type->storage;
    if (array->buffers[1])
        out->values = (const char *)array->buffers[1] + skipped * pv_storage_size(type->storage);
    return true;
}

static const pv_arrow_type *innermost(const pv_arrow_type *type) {
    while (type->inner) type = type->inner;
    return type;
}

static pv_status view(const pv_source *source, pv_piece *piece, size_t column, pv_view *out,
                      pv_error *err) {
    const arrow *state = source->state;
    const pv_heading *heading = &source->header.columns[column];
    size_t position = heading->position;
    const struct ArrowArray *batch = &state->batches[piece->batch];
    child self = {state->types[position], batch, batch->children[position]};
    if (self.type->kind == PV_ARROW_OTHER)
        return pv_fail(err, PV_ERROR_DATA,
                       "column `%s` has the Arrow type `%s`, which cannot be read; %s",
                       pv_show_text(pv_text_of(heading->name)).text,
                       pv_show_text(pv_text_of(state->schema->children[position]->format)).text,
                       self.type->advice);
    *out = (pv_view){.complete = !state->has_nulls[position]};
    if (!state->printed[position] && find_numbers(self.type, self.array, &out->numbers)) {
        out->numbers.offset += (size_t)batch->offset + piece->first;
        out->numbers.length = piece->rows;
        return PV_OK;
    }
    pv_arrow_kind kind = innermost(self.type)->kind;
    out->numbers = (pv_column){0};
    out->printed = kind != PV_ARROW_TEXT && kind != PV_ARROW_TEXT_VIEW;
    return pv_held_print(source, piece, column, print_cell, &self, out, err);
}

// Numbers a row, where the type says.
static size_t width_of(const pv_arrow_type *type) {
    size_t width = 1;
    for (; type->kind == PV_ARROW_FIXED_LIST && width <= UINT32_MAX; type = type->inner)
        width *= (size_t)type->size;
    return type->kind == PV_ARROW_NUMBER || type->kind == PV_ARROW_HALF ? width : 1;
}

static pv_status add_column(pv_source *source, size_t position, pv_error *err) {
    arrow *state = source->state;
    const struct ArrowSchema *schema = state->schema->children[position];
    if (!schema || !schema->format)
        return pv_fail(err, PV_ERROR_USAGE, "Arrow column %zu has no type", position + 1);
    const pv_arrow_type *type = state->types[position] =
        pv_arrow_type_parse(schema, &source->arena);
    if (!type) return pv_fail_memory(err);
    pv_text name = pv_text_of(schema->name ? schema->name : "");
    for (size_t i = 0; i < state->held.batch_count; i++) {
        const struct ArrowArray *batch = &state->batches[i], *array = batch->children[position];
        if (!pv_arrow_fits(type, array) || array->length - batch->offset < batch->length)
            return pv_fail(err, PV_ERROR_USAGE, "Arrow column `%s` does not fit its schema",
                           pv_show_text(name).text);
        pv_column numbers;
        state->printed[position] |=
            pv_arrow_validity(batch) || !find_numbers(type, array, &numbers);
        state->has_nulls[position] |= pv_arrow_validity(array) != NULL;
    }
    return pv_header_add(&source->header, name, position, width_of(type), err);
}

static pv_status add_batches(pv_source *source, const struct ArrowSchema *schema,
                             const struct ArrowArray *batches, size_t count, pv_error *err) {
    if (!schema || !schema->release || !schema->format || strcmp(schema->format, "+s") != 0 ||
        schema->n_children < 0)
        return pv_fail(err, PV_ERROR_USAGE,
                       "Arrow data must be a struct, with a child for each column");
    size_t children = (size_t)schema->n_children;
    arrow *state = source->state;
    state->held = (pv_held){.lengths = PV_NEW(&source->arena, size_t, count), .batch_count = count};
    state->schema = schema;
    state->batches = batches;
    state->types = PV_NEW(&source->arena, const pv_arrow_type *, children);
    state->has_nulls = PV_NEW(&source->arena, bool, children);
    state->printed = PV_NEW(&source->arena, bool, children);
    if (source->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct ArrowArray *batch = &batches[i];
        if (!batch->release || batch->n_children != schema->n_children || batch->length < 0 ||
            batch->offset < 0)
            return pv_fail(err, PV_ERROR_USAGE,
                           "Arrow batch %zu was released, or does not fit its schema", i + 1);
        state->held.lengths[i] = (size_t)batch->length;
        state->held.rows += (size_t)batch->length;
    }
    for (size_t i = 0; i < children; i++) PV_TRY(add_column(source, i, err));
    return PV_OK;
}

static pv_status drain(pv_source *source, struct ArrowArrayStream *stream, pv_error *err) {
    if (!stream || !stream->release)
        return pv_fail(err, PV_ERROR_USAGE, "the Arrow stream was released");
    arrow *state = source->state;
    struct ArrowSchema schema = {0};
    int code = stream->get_schema(stream, &schema);
    if (!code) state->own_schema = schema;
    for (struct ArrowArray batch = {0}; !code && !(code = stream->get_next(stream, &batch));) {
        if (!batch.release)
            return add_batches(source, &state->own_schema, state->own_batches, state->own_count,
                               err);
        struct ArrowArray *kept = PV_PUSH(&source->arena, state->own_batches, state->own_count);
        if (!kept) {
            batch.release(&batch);
            return pv_fail_memory(err);
        }
        *kept = batch;
    }
    const char *cause = stream->get_last_error(stream);
    return pv_fail(err, PV_ERROR_DATA, "the Arrow stream failed: %s",
                   cause ? cause : strerror(code));
}

static void release(void *context) {
    arrow *state = context;
    for (size_t i = 0; i < state->own_count; i++)
        state->own_batches[i].release(&state->own_batches[i]);
    if (state->own_schema.release) state->own_schema.release(&state->own_schema);
}

static pv_status new_source(const char *name, const pv_read_options *options, pv_source **out,
                            pv_error *err) {
    static const pv_format format = {.take = pv_held_take,
                                     .peek = pv_held_peek,
                                     .split = pv_held_split,
                                     .view = view,
                                     .release = release};
    PV_TRY(pv_source_new(name, options, out, err));
    if (!((*out)->state = PV_NEW(&(*out)->arena, arrow, 1))) return pv_fail_memory(err);
    (*out)->format = &format;
    return PV_OK;
}

pv_status pv_source_open_arrow(const char *name, const struct ArrowSchema *schema,
                               const struct ArrowArray *array, const pv_read_options *options,
                               pv_source **out, pv_error *err) {
    pv_status status = new_source(name, options, out, err);
    if (status == PV_OK) status = add_batches(*out, schema, array, 1, err);
    return pv_source_opened(status, out, err);
}

pv_status pv_source_open_arrow_stream(const char *name, struct ArrowArrayStream *stream,
                                      const pv_read_options *options, pv_source **out,
                                      pv_error *err) {
    pv_status status = new_source(name, options, out, err);
    if (status == PV_OK) status = drain(*out, stream, err);
    return pv_source_opened(status, out, err);
}
