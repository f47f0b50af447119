// A source over a host's memory: Arrow arrays, and plain columns, which are laid out the same way.
// Numbers are read where they lie, and all else becomes typed cells.
#include "runtime/base/text.h"
#include "runtime/data/format.h"
#include "runtime/data/formats/arrow_stream.h"
#include "runtime/data/formats/arrow_type.h"
#include "runtime/data/limits.h"

typedef struct child {
    const pv_arrow_type *type;
    bool has_nulls; // in any batch
    bool printed;   // even though it holds numbers
} child;

typedef struct arrow {
    const struct ArrowArray *batches;
    child *children;
    size_t batch_count, rows;
    size_t batch, first, taken; // where the next piece begins
    bool plain;
    pv_arrow_batches own; // what a stream gave up
} arrow;

static pv_status peek(pv_source *source, size_t rows, pv_piece *piece, pv_error *err) {
    (void)err;
    arrow *state = source->state;
    size_t left = 0;
    while (state->batch < state->batch_count &&
           !(left = (size_t)state->batches[state->batch].length - state->first)) {
        state->batch++;
        state->first = 0;
    }
    piece->batch = state->batch;
    piece->first = state->first;
    piece->rows = rows < left ? rows : left;
    piece->ended = !left;
    piece->last = piece->rows == left;
    return PV_OK;
}

static pv_status peek_bytes(pv_source *source, size_t size, pv_piece *piece, pv_error *err) {
    enum { USUAL_ROW_BYTES = 64 };
    return peek(source, size / USUAL_ROW_BYTES, piece, err);
}

static pv_status take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err) {
    arrow *state = source->state;
    PV_TRY(peek(source, rows, piece, err));
    state->first += piece->rows;
    state->taken += piece->rows;
    source->done = state->rows ? (double)state->taken / (double)state->rows : 1;
    return PV_OK;
}

// The numbers inside any fixed lists. False unless they lie end to end with no null among them.
static bool find_numbers(const pv_arrow_type *type, const struct ArrowArray *array,
                         pv_column *out) {
    if (type->kind != PV_ARROW_NUMBER && type->kind != PV_ARROW_FIXED_LIST) return false;
    *out = (pv_column){
        .width = 1, .offset = (size_t)array->offset, .validity = pv_arrow_validity(array)};
    size_t skipped = 0;
    for (; type->kind == PV_ARROW_FIXED_LIST; type = type->inner) {
        array = array->children[0];
        if (pv_arrow_validity(array) || out->width > UINT32_MAX / type->size) return false;
        out->width *= (uint32_t)type->size;
        skipped = skipped * (size_t)type->size + (size_t)array->offset;
    }
    if (type->kind != PV_ARROW_NUMBER || (type->storage == PV_BITS && skipped)) return false;
    out->storage = type->storage;
    if (array->buffers[1])
        out->values = (const char *)array->buffers[1] + skipped * pv_storage_size(type->storage);
    return true;
}

static pv_status view(const pv_source *source, pv_piece *piece, size_t column, pv_cell_view *out,
                      pv_error *err) {
    const arrow *state = source->state;
    const pv_heading *heading = &source->header.columns[column];
    const child *self = &state->children[heading->position];
    const struct ArrowArray *batch = &state->batches[piece->batch];
    const struct ArrowArray *array = batch->children[heading->position];
    if (self->type->kind == PV_ARROW_OTHER)
        return pv_fail(err, PV_ERROR_DATA,
                       "column `%s` has the Arrow type `%s`, which cannot be read; %s",
                       pv_show_text(pv_text_of(heading->name)).text,
                       pv_show_text(pv_text_of(self->type->name)).text, self->type->advice);
    size_t first = (size_t)batch->offset + piece->first;
    *out = (pv_cell_view){.days = state->plain,
                          .complete = !self->has_nulls,
                          .dateless = self->type->zone_varies,
                          .coded = !state->plain && self->type->kind == PV_ARROW_DICTIONARY &&
                                   self->type->inner->kind != PV_ARROW_DATE};
    if (!self->printed && find_numbers(self->type, array, &out->numbers)) {
        out->numbers.offset += first;
        out->numbers.length = piece->rows;
        return PV_OK;
    }
    pv_cell_writer *writer = &piece->rendered;
    if (!pv_cell_writer_begin(writer, piece->rows)) return pv_fail_memory(err);
    const uint8_t *validity = pv_arrow_validity(batch);
    for (size_t row = 0; row < piece->rows; row++) {
        pv_arrow_printer printer = {&writer->text, &piece->scratch, NULL};
        size_t start = writer->text.size;
        pv_cell_kind kind = validity && !pv_bit_at(validity, first + row)
                                ? PV_CELL_NULL
                                : pv_arrow_print(&printer, self->type, array, first + row);
        if (printer.fault || writer->text.size - start > PV_MOST_CELL_BYTES) {
            pv_problem_say(
                pv_piece_halt(piece, row, printer.fault ? PV_ERROR_DATA : PV_ERROR_LIMIT),
                ", column `%s`: %s", pv_show_text(pv_text_of(heading->name)).text,
                printer.fault ? printer.fault : "this cell is longer than the limit of 1 MB");
            writer->text.size = start;
            kind = PV_CELL_NULL;
        }
        pv_cell_writer_mark(writer, kind);
    }
    return pv_cell_writer_end(writer, 1, &out->cells) ? PV_OK : pv_fail_memory(err);
}

static pv_status add_column(pv_source *source, const struct ArrowSchema *schema, size_t position,
                            pv_error *err) {
    arrow *state = source->state;
    child *self = &state->children[position];
    if (!schema || !schema->format)
        return pv_fail(err, PV_ERROR_USAGE, "Arrow column %zu has no type", position + 1);
    const pv_arrow_type *type = self->type = pv_arrow_type_parse(schema, &source->arena);
    if (!type) return pv_fail_memory(err);
    pv_text name = pv_text_of(schema->name ? schema->name : "");
    for (size_t i = 0; i < state->batch_count; i++) {
        const struct ArrowArray *batch = &state->batches[i], *array = batch->children[position];
        if (!pv_arrow_fits(type, array) || array->length - batch->offset < batch->length)
            return pv_fail(err, PV_ERROR_USAGE, "Arrow column `%s` does not fit its schema",
                           pv_show_text(name).text);
        pv_column numbers;
        self->printed |= pv_arrow_validity(batch) || !find_numbers(type, array, &numbers);
        self->has_nulls |= pv_arrow_validity(array) != NULL;
    }
    size_t width = 1, dimensions = 0, known = source->header.count;
    uint32_t shape[3] = {0, 0, 1};
    for (; type->kind == PV_ARROW_FIXED_LIST && width <= UINT32_MAX; type = type->inner) {
        width *= (size_t)type->size;
        if (dimensions++ < 3) shape[dimensions - 1] = (uint32_t)type->size;
    }
    bool numbers = type->kind == PV_ARROW_NUMBER || type->kind == PV_ARROW_HALF;
    PV_TRY(pv_header_add(&source->header, name, position, numbers ? width : 1, err));
    if (numbers && source->header.count > known)
        memcpy(source->header.columns[known].shape,
               dimensions == 2 || dimensions == 3 ? shape : self->type->shape, sizeof shape);
    return PV_OK;
}

static pv_status add_batches(pv_source *source, const struct ArrowSchema *schema,
                             const struct ArrowArray *batches, size_t count, pv_error *err) {
    if (!schema || !schema->release || !schema->format || strcmp(schema->format, "+s") != 0 ||
        schema->n_children < 0)
        return pv_fail(err, PV_ERROR_USAGE,
                       "Arrow data must be a struct, with a child for each column");
    size_t children = (size_t)schema->n_children;
    arrow *state = source->state;
    state->batches = batches;
    state->batch_count = count;
    state->children = PV_NEW(&source->arena, child, children);
    if (source->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct ArrowArray *batch = &batches[i];
        if (!batch->release || batch->n_children != schema->n_children || batch->length < 0 ||
            batch->offset < 0)
            return pv_fail(err, PV_ERROR_USAGE,
                           "Arrow batch %zu was released, or does not fit its schema", i + 1);
        state->rows += (size_t)batch->length;
    }
    for (size_t i = 0; i < children; i++) PV_TRY(add_column(source, schema->children[i], i, err));
    return PV_OK;
}

pv_status pv_arrow_batches_drain(struct ArrowArrayStream *stream, pv_arena *arena,
                                 pv_arrow_batches *out, pv_error *err) {
    if (!stream || !stream->release)
        return pv_fail(err, PV_ERROR_USAGE, "the Arrow stream was released");
    struct ArrowSchema schema = {0};
    int code = stream->get_schema(stream, &schema);
    if (!code) out->schema = schema;
    for (struct ArrowArray batch = {0}; !code && !(code = stream->get_next(stream, &batch));) {
        if (!batch.release) return PV_OK;
        struct ArrowArray *kept = PV_PUSH(arena, out->items, out->count);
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

void pv_arrow_batches_release(pv_arrow_batches *batches) {
    for (size_t i = 0; i < batches->count; i++) batches->items[i].release(&batches->items[i]);
    if (batches->schema.release) batches->schema.release(&batches->schema);
}

static void release(void *context) {
    pv_arrow_batches_release(&((arrow *)context)->own);
}

static pv_status new_source(const char *name, const pv_read_options *options, pv_source **out,
                            pv_error *err) {
    static const pv_format format = {
        .take = take, .peek = peek_bytes, .view = view, .release = release};
    PV_TRY(pv_source_new(name, options, out, err));
    if (!((*out)->state = PV_NEW(&(*out)->arena, arrow, 1))) return pv_fail_memory(err);
    (*out)->format = &format;
    (*out)->in_memory = true;
    return PV_OK;
}

pv_status pv_source_open_arrow(const char *name, const struct ArrowSchema *schema,
                               const struct ArrowArray *array, const pv_read_options *options,
                               pv_source **out, pv_error *err) {
    pv_status status = new_source(name, options, out, err);
    if (status == PV_OK) status = add_batches(*out, schema, array, 1, err);
    return pv_source_opened(status, out, err);
}

pv_status pv_source_open_arrow_batches(const char *name, const pv_arrow_batches *batches,
                                       const pv_read_options *options, pv_source **out,
                                       pv_error *err) {
    pv_status status = new_source(name, options, out, err);
    if (status == PV_OK)
        status = add_batches(*out, &batches->schema, batches->items, batches->count, err);
    return pv_source_opened(status, out, err);
}

pv_status pv_source_open_arrow_stream(const char *name, struct ArrowArrayStream *stream,
                                      const pv_read_options *options, pv_source **out,
                                      pv_error *err) {
    pv_status status = new_source(name, options, out, err);
    pv_arrow_batches *own = status == PV_OK ? &((arrow *)(*out)->state)->own : NULL;
    if (own) status = pv_arrow_batches_drain(stream, &(*out)->arena, own, err);
    if (status == PV_OK) status = add_batches(*out, &own->schema, own->items, own->count, err);
    return pv_source_opened(status, out, err);
}

// An Arrow array, and what it points to.
typedef struct lent {
    struct ArrowSchema schema, *child_schema;
    struct ArrowArray array, *child_array;
    const void *buffers[3];
} lent;

// NULL when memory runs out.
static lent *lend(const pv_column *column, pv_arena *arena) {
    static const char formats[][3] = {
        [PV_FLOAT64] = "g",    [PV_FLOAT32] = "f", [PV_INT8] = "c",       [PV_INT16] = "s",
        [PV_INT32] = "i",      [PV_INT64] = "l",   [PV_UINT8] = "C",      [PV_UINT16] = "S",
        [PV_UINT32] = "I",     [PV_UINT64] = "L",  [PV_BITS] = "b",       [PV_UTF8] = "u",
        [PV_LARGE_UTF8] = "U", [PV_LIST] = "+l",   [PV_LARGE_LIST] = "+L"};
    pv_column numbers = {column->storage, 1, (column->offset + column->length) * column->width,
                         .values = column->values};
    const pv_column *inner = column->dictionary        ? column->dictionary
                             : pv_stores_lists(column) ? column->values
                             : column->width > 1       ? &numbers
                                                       : NULL;
    lent *self = PV_NEW(arena, lent, 1), *within = inner ? lend(inner, arena) : NULL;
    const char *format = column->width > 1 ? pv_arena_printf(arena, "+w:%u", column->width)
                                           : formats[column->storage];
    if (arena->failed) return NULL;
    *self = (lent){.schema.format = format,
                   .array = {(int64_t)column->length, -1, (int64_t)column->offset, 3,
                             .buffers = self->buffers},
                   .buffers = {column->validity,
                               column->storage < PV_UTF8 ? column->values : column->offsets,
                               column->values}};
    if (!within) return self;
    if (column->dictionary) {
        self->schema.dictionary = &within->schema;
        self->array.dictionary = &within->array;
        return self;
    }
    self->child_schema = &within->schema;
    self->child_array = &within->array;
    self->schema.children = &self->child_schema;
    self->array.children = &self->child_array;
    self->schema.n_children = self->array.n_children = 1;
    return self;
}

static pv_status add_plain_columns(pv_source *source, const char *const *names,
                                   const pv_column *columns, size_t count, pv_error *err) {
    pv_arena *arena = &source->arena;
    arrow *state = source->state;
    struct ArrowArray *batch = PV_NEW(arena, struct ArrowArray, 1);
    struct ArrowArray **arrays = PV_NEW(arena, struct ArrowArray *, count);
    state->children = PV_NEW(arena, child, count);
    if (arena->failed) return pv_fail_memory(err);
    state->plain = true;
    state->rows = count ? columns[0].length : 0;
    state->batches = batch;
    state->batch_count = 1;
    *batch = (struct ArrowArray){.length = (int64_t)state->rows, .children = arrays};
    for (size_t i = 0; i < count; i++) {
        if (!names[i]) return pv_fail(err, PV_ERROR_USAGE, "column %zu has no name", i + 1);
        pv_shown name = pv_show_text(pv_text_of(names[i]));
        const char *fault = pv_column_fault(&columns[i]);
        if (fault) return pv_fail(err, PV_ERROR_USAGE, "column `%s` %s", name.text, fault);
        if (columns[i].length != state->rows)
            return pv_fail(err, PV_ERROR_USAGE, "column `%s` has %s, but the first has %s",
                           name.text, pv_show_counted(columns[i].length, "row").text,
                           pv_show_count(state->rows).text);
        lent *column = lend(&columns[i], arena);
        if (!column) return pv_fail_memory(err);
        column->schema.name = names[i];
        arrays[i] = &column->array;
        PV_TRY(add_column(source, &column->schema, i, err));
    }
    return PV_OK;
}

pv_status pv_source_open_columns(const char *name, const char *const *names,
                                 const pv_column *columns, size_t count,
                                 const pv_read_options *options, pv_source **out, pv_error *err) {
    pv_status status = new_source(name, options, out, err);
    if (status == PV_OK) status = add_plain_columns(*out, names, columns, count, err);
    return pv_source_opened(status, out, err);
}
