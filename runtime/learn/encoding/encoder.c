// Numbers are scaled a column at a time. Each distinct text is split once, when a table is bound.
#include "runtime/learn/encoding/encoder.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/learn/encoding/deriver.h"

// Stored models depend on it. At this length the runs weigh about as much as a sentence's words.
enum { RUNS_LENGTH = 4 };
enum { TASK_ROWS = 256, ROWS_AHEAD = 3, CACHE_LINE = 64 };

typedef struct entry {
    uint32_t index;
    float value;
} entry;

// A column of the encoding, and its cells in the bound table.
typedef struct feed {
    const pv_feature_column *column;
    pv_column cells;
    uint32_t first, count; // the column's, kept here for the inner loops
    size_t *starts;        // for tokens: where each distinct text's entries start
    size_t start_capacity;
} feed;

struct pv_encoder {
    const pv_encoding *encoding;
    const pv_binding *binding;
    const pv_kernels *kernels;
    feed *feeds;
    const feed **dense, **sparse; // a column of numbers with gaps is in both
    const feed **coded;           // the sparse ones that are no numbers
    size_t dense_count, sparse_count, coded_count;
    bool has_values, has_vectors, has_clips, has_cuts;
    size_t most_entries;
    entry *entries;
    size_t entry_count, entry_capacity;
    pv_deriver *deriver;
    pv_tokens tokens;
    pv_arena arena;
};

pv_status pv_encoder_new(const pv_encoding *encoding, const pv_binding *binding, pv_encoder **out,
                         pv_error *err) {
    pv_arena arena = {0};
    pv_encoder *encoder = PV_NEW(&arena, pv_encoder, 1);
    pv_encoder made = {.encoding = encoding, .binding = binding, .kernels = pv_kernels_best()};
    made.feeds = PV_NEW(&arena, feed, encoding->column_count);
    made.dense = PV_NEW(&arena, const feed *, encoding->column_count);
    made.sparse = PV_NEW(&arena, const feed *, encoding->column_count);
    made.coded = PV_NEW(&arena, const feed *, encoding->column_count);
    *out = NULL;
    if (arena.failed) {
        pv_arena_free(&arena);
        return pv_fail_memory(err);
    }
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        made.feeds[i] = (feed){.column = column, .first = column->first, .count = column->count};
        if (column->kind == PV_FEATURE_NUMBERS) made.dense[made.dense_count++] = &made.feeds[i];
        if (column->kind != PV_FEATURE_NUMBERS || column->has_gaps)
            made.sparse[made.sparse_count++] = &made.feeds[i];
        if (column->kind != PV_FEATURE_NUMBERS) made.coded[made.coded_count++] = &made.feeds[i];
        made.has_clips |= column->clips != NULL;
        made.has_cuts |= column->cuts != NULL;
        made.has_vectors |= pv_input_is_vector(&column->input);
        made.has_values |= column->kind == PV_FEATURE_TOKENS;
    }
    made.arena = arena;
    *encoder = made;
    pv_status status =
        encoding->rules ? pv_deriver_new(encoding->rules, &encoder->deriver, err) : PV_OK;
    if (status == PV_OK)
        *out = encoder;
    else
        pv_encoder_free(encoder);
    return status;
}

void pv_encoder_free(pv_encoder *encoder) {
    if (!encoder) return;
    for (size_t i = 0; i < encoder->encoding->column_count; i++) free(encoder->feeds[i].starts);
    free(encoder->entries);
    pv_deriver_free(encoder->deriver);
    pv_tokens_free(&encoder->tokens);
    pv_arena_free(&encoder->arena);
}

const pv_column *pv_encoder_cells(const pv_encoder *encoder, size_t column) {
    return &encoder->feeds[column].cells;
}

bool pv_encoder_has_values(const pv_encoder *encoder) {
    return encoder->has_values;
}

size_t pv_encoder_most_entries(const pv_encoder *encoder) {
    return encoder->most_entries;
}

// Runs are many and overlap, so a cell's counts are scaled to one length however long it is.
static void scale_runs(entry *entries, size_t count) {
    double squares = 0;
    for (size_t i = 0; i < count; i++) squares += (double)entries[i].value * entries[i].value;
    double factor = RUNS_LENGTH / sqrt(squares);
    for (size_t i = 0; i < count; i++) entries[i].value = (float)(entries[i].value * factor);
}

static bool add_entries(pv_encoder *encoder, const feed *from, size_t code) {
    const pv_feature_column *column = from->column;
    const pv_tokens *tokens = &encoder->tokens;
    if (!pv_tokens_split(&encoder->tokens, &column->input, column->runs, from->cells.dictionary,
                         code) ||
        !PV_RESERVE(encoder->entries, encoder->entry_capacity,
                    encoder->entry_count + tokens->count + 1))
        return false;
    size_t first = encoder->entry_count;
    for (size_t at = 0, end; at < tokens->count; at = end) {
        for (end = at + 1; end < tokens->count && tokens->hashes[end] == tokens->hashes[at];) end++;
        int32_t place = pv_vocabulary_find(&column->vocabulary, tokens->hashes[at]);
        if (place < 0) continue;
        encoder->entries[encoder->entry_count++] =
            (entry){column->first + (uint32_t)place, (float)(end - at)};
    }
    if (column->runs.longest && encoder->entry_count > first)
        scale_runs(encoder->entries + first, encoder->entry_count - first);
    if (tokens->missing && column->has_gaps)
        encoder->entries[encoder->entry_count++] = (entry){column->gap, 1};
    return true;
}

static bool split_texts(pv_encoder *encoder, feed *from) {
    size_t texts = from->cells.dictionary ? from->cells.dictionary->length : 0, most = 0;
    if (!PV_RESERVE(from->starts, from->start_capacity, texts + 1)) return false;
    from->starts[0] = encoder->entry_count;
    for (size_t code = 0; code < texts; code++) {
        if (!add_entries(encoder, from, code)) return false;
        from->starts[code + 1] = encoder->entry_count;
        size_t count = encoder->entry_count - from->starts[code];
        most = count > most ? count : most;
    }
    encoder->most_entries += most;
    return true;
}

// A table of one row is bound again for each row, and its first row does not show how much text
// may be derived from the later ones.
static bool reserve_for_any_row(pv_encoder *encoder) {
    size_t entries = encoder->entry_count;
    for (size_t i = 0; i < encoder->encoding->column_count; i++) {
        const pv_feature_column *column = encoder->feeds[i].column;
        if (column->kind != PV_FEATURE_TOKENS) continue;
        entries += column->count + 1;
        if (!column->derived) continue;
        encoder->most_entries += column->count;
        if (!pv_tokens_reserve(&encoder->tokens, column->runs,
                               pv_deriver_longest(encoder->deriver, column->derived - 1)))
            return false;
    }
    return PV_RESERVE(encoder->entries, encoder->entry_capacity,
                      entries + encoder->tokens.capacity + 1);
}

pv_status pv_encoder_bind(pv_encoder *encoder, const pv_table *table, pv_error *err) {
    encoder->entry_count = 0;
    encoder->most_entries = encoder->sparse_count;
    if (encoder->deriver) {
        PV_TRY(pv_deriver_run(encoder->deriver, table, encoder->binding->sources, err));
        if (table->rows == 1 && !reserve_for_any_row(encoder)) return pv_fail_memory(err);
    }
    for (size_t i = 0; i < encoder->encoding->column_count; i++) {
        feed *from = &encoder->feeds[i];
        uint32_t derived = from->column->derived;
        from->cells = derived ? pv_deriver_cells(encoder->deriver, derived - 1)
                              : table->columns[encoder->binding->fields[i]];
        from->cells.width = from->column->input.width;
        if (from->column->kind == PV_FEATURE_TOKENS && !split_texts(encoder, from))
            return pv_fail_memory(err);
    }
    return PV_OK;
}

static void fill_vectors(const pv_encoder *encoder, const feed *from, size_t first,
                         const uint32_t *rows, const pv_features *out) {
    const pv_scaling *all = &encoder->encoding->scaling;
    pv_scaling own = {all->centres + from->first, all->factors + from->first,
                      all->fills + from->first};
    pv_storage storage = from->cells.storage;
    size_t size = storage == PV_UINT8 ? 1 : storage == PV_FLOAT32 ? sizeof(float) : sizeof(double);
    size_t dense = encoder->encoding->shape.dense, row_size = from->count * size;
    const char *cells = (const char *)from->cells.values + first * row_size;
    for (size_t i = 0; i < out->rows; i++) {
        // Rows grouped by mask lie far apart, where the processor cannot foresee them.
        for (size_t at = 0; i + ROWS_AHEAD < out->rows && at < row_size; at += CACHE_LINE)
            __builtin_prefetch(cells + rows[i + ROWS_AHEAD] * row_size + at, 0, 2);
        encoder->kernels->scale(&own, cells + rows[i] * row_size, storage, from->count,
                                out->dense + i * dense + from->first);
    }
}

static void clip(const pv_encoder *encoder, const feed *from, const pv_features *out) {
    const pv_encoding *encoding = encoder->encoding;
    for (size_t j = 0; j < from->count; j++) {
        size_t feature = from->first + j;
        float least = pv_scale(&encoding->scaling, feature, from->column->clips[2 * j]);
        float most = pv_scale(&encoding->scaling, feature, from->column->clips[2 * j + 1]);
        float *value = out->dense + feature;
        for (size_t i = 0; i < out->rows; i++, value += encoding->shape.dense)
            *value = *value < least ? least : *value > most ? most : *value;
    }
}

static void mend_at_cuts(const pv_encoder *encoder, const feed *from, size_t first,
                         const uint32_t *rows, const pv_features *out) {
    size_t dense = encoder->encoding->shape.dense;
    for (size_t j = 0; j < from->count; j++) {
        const pv_cuts cuts = from->column->cuts[j]; // A copy stays in registers.
        if (!cuts.count) continue;
        float *value = out->dense + from->first + j;
        for (size_t i = 0, count = out->rows; i < count; i++, value += dense)
            if (__builtin_expect(pv_cuts_may_mend(&cuts, *value), 0))
                *value = pv_cuts_mend(&from->column->cuts[j],
                                      pv_column_element(&from->cells, first + rows[i], j), *value);
    }
}

// As pv_scale, but quicker for a usual number, for which it returns true.
static inline bool scale_number(const pv_scaling *scaling, size_t feature, double number,
                                float *out) {
    double scaled = (number - scaling->centres[feature]) * scaling->factors[feature];
    bool usual = __builtin_expect(fabs(scaled) <= PV_FEATURE_LIMIT, 1);
    *out = usual ? (float)scaled : pv_scale(scaling, feature, number);
    return usual;
}

// Returns false only if no number is missing.
static bool fill_dense(const pv_encoder *encoder, size_t first, const uint32_t *rows,
                       const pv_features *out) {
    const pv_scaling scaling = encoder->encoding->scaling;
    size_t dense = encoder->encoding->shape.dense, count = out->rows;
    bool gaps = false;
    for (size_t c = 0; c < encoder->dense_count; c++) {
        const feed *from = encoder->dense[c];
        if (from->count > 1 || from->cells.storage != PV_FLOAT64) {
            fill_vectors(encoder, from, first, rows, out);
            gaps = true;
            continue;
        }
        const double *numbers = pv_column_numbers(&from->cells) + first;
        size_t feature = from->first;
        float *to = out->dense + feature;
        for (size_t i = 0; i < count; i++, to += dense)
            if (!scale_number(&scaling, feature, numbers[rows[i]], to)) gaps = true;
    }
    for (size_t c = 0; encoder->has_clips && c < encoder->dense_count; c++)
        if (encoder->dense[c]->column->clips) clip(encoder, encoder->dense[c], out);
    for (size_t c = 0; encoder->has_cuts && c < encoder->dense_count; c++)
        if (encoder->dense[c]->column->cuts)
            mend_at_cuts(encoder, encoder->dense[c], first, rows, out);
    return gaps;
}

static inline bool lacks_a_number(const feed *from, size_t row) {
    for (size_t j = 0; j < from->count; j++)
        if (isnan(pv_column_element(&from->cells, row, j))) return true;
    return false;
}

static inline size_t put(const pv_features *out, size_t at, uint32_t index, float value) {
    if (out && out->values) out->values[at] = value;
    if (out) out->indexes[at] = index;
    return at + 1;
}

// Writes a row's sparse entries from `at`, unless `out` is NULL, and returns where they end.
// `gaps` is false if the row is known to lack no number.
static inline __attribute__((always_inline)) size_t
put_entries(const pv_encoder *encoder, size_t row, bool gaps, const pv_features *out, size_t at) {
    const feed *const *feeds = gaps ? encoder->sparse : encoder->coded;
    for (size_t c = 0, count = gaps ? encoder->sparse_count : encoder->coded_count; c < count;
         c++) {
        const feed *from = feeds[c];
        const pv_feature_column *column = from->column;
        if (column->kind == PV_FEATURE_NUMBERS) {
            if (lacks_a_number(from, row)) at = put(out, at, column->gap, 1);
            continue;
        }
        int32_t code = pv_column_codes(&from->cells)[row];
        if (code < 0) {
            if (code == PV_CODE_MISSING && column->has_gaps) at = put(out, at, column->gap, 1);
        } else if (column->kind == PV_FEATURE_TOKENS) {
            for (size_t i = from->starts[code]; i < from->starts[code + 1]; i++)
                at = put(out, at, encoder->entries[i].index, encoder->entries[i].value);
        } else if ((uint32_t)code < from->count) {
            at = put(out, at, from->first + (uint32_t)code, 1);
        }
    }
    return at;
}

// Apart, so that a single row does not pay for its registers.
static __attribute__((noinline)) void fill_tile(const pv_encoder *encoder, size_t first,
                                                const uint32_t *rows, const pv_features *out) {
    const pv_features to = *out;
    bool gaps = fill_dense(encoder, first, rows, &to);
    for (size_t i = 0, at = to.starts[0]; i < to.rows; i++)
        to.starts[i + 1] = at = put_entries(encoder, first + rows[i], gaps, &to, at);
}

void pv_encoder_fill(const pv_encoder *encoder, size_t first, const uint32_t *rows,
                     const pv_features *out) {
    if (out->rows != 1 || encoder->has_vectors || encoder->has_clips || encoder->has_cuts) {
        fill_tile(encoder, first, rows, out);
        return;
    }
    // The loops over rows would cost a single row more than its numbers do.
    const pv_scaling *scaling = &encoder->encoding->scaling;
    size_t row = first + rows[0];
    bool gaps = false;
    for (size_t c = 0, count = encoder->dense_count; c < count; c++) {
        double number = pv_column_numbers(&encoder->dense[c]->cells)[row];
        gaps |= !scale_number(scaling, c, number, &out->dense[c]);
    }
    out->starts[1] = put_entries(encoder, row, gaps, out, out->starts[0]);
}

typedef struct filling {
    const pv_encoder *encoder;
    const uint32_t *rows;
    const pv_features *out;
} filling;

static void fill_task(void *context, size_t task, size_t worker) {
    (void)worker;
    const filling *work = context;
    size_t first = task * TASK_ROWS, left = work->out->rows - first;
    pv_features part = pv_features_slice(work->out, work->encoder->encoding->shape.dense, first,
                                         left < TASK_ROWS ? left : TASK_ROWS);
    bool gaps = fill_dense(work->encoder, 0, work->rows + first, &part);
    for (size_t i = 0; i < part.rows; i++)
        put_entries(work->encoder, work->rows[first + i], gaps, &part, part.starts[i]);
}

pv_status pv_encoder_features(const pv_encoder *encoder, const uint32_t *rows, size_t count,
                              pv_pool *pool, pv_arena *arena, pv_features *out, pv_error *err) {
    *out = (pv_features){.rows = count, .starts = PV_NEW(arena, size_t, count + 1)};
    if (!out->starts) return pv_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        out->starts[i + 1] = put_entries(encoder, rows[i], true, NULL, out->starts[i]);
    out->dense = PV_NEW(arena, float, count * encoder->encoding->shape.dense);
    out->indexes = PV_NEW(arena, uint32_t, out->starts[count]);
    out->values = encoder->has_values ? PV_NEW(arena, float, out->starts[count]) : NULL;
    if (arena->failed) return pv_fail_memory(err);
    filling work = {encoder, rows, out};
    pv_pool_run(pool, (count + TASK_ROWS - 1) / TASK_ROWS, fill_task, &work);
    return PV_OK;
}
