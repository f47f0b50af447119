#include "runtime/learn/encoding/infer.h"

#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

// A column keeps its commonest tokens, as many as make this many weights, within these limits.
enum { TOKEN_WEIGHTS = 1 << 22, LEAST_TOKENS = 1 << 12, MOST_TOKENS = 1 << 18 };

static size_t count_texts(const pv_column *cells) {
    return cells->dictionary ? cells->dictionary->length : 0;
}

// How many rows that are not bad hold each text. The last count is of empty cells.
static uint32_t *count_uses(const pv_column *cells, const uint8_t *bad, pv_arena *arena) {
    size_t texts = count_texts(cells);
    uint32_t *uses = PV_NEW(arena, uint32_t, texts + 1);
    const int32_t *codes = pv_column_codes(cells);
    for (size_t row = 0; uses && row < cells->length; row++)
        uses[codes[row] < 0 ? texts : (size_t)codes[row]] += !bad[row];
    return uses;
}

static int compare_texts(const void *left, const void *right) {
    const pv_text *a = left, *b = right;
    int order = memcmp(a->data, b->data, a->size < b->size ? a->size : b->size);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

typedef struct census {
    pv_arena arena;
    pv_names values;
    pv_buffer folded;
} census;

static bool find_values(census *found, const pv_column *cells, const uint8_t *bad) {
    const uint32_t *uses = count_uses(cells, bad, &found->arena);
    if (!uses) return false;
    for (size_t code = 0; code < count_texts(cells); code++) {
        pv_text cell = pv_unicode_trim(pv_column_entry(cells, (int32_t)code));
        if (!uses[code] || pv_is_missing_marker(cell)) continue;
        pv_text key = pv_text_fold(cell, &found->folded);
        if (pv_names_add(&found->values, key.data, key.size) < 0) return false;
        if (found->values.count > PV_MOST_CATEGORY_VALUES) break;
    }
    return !found->folded.failed;
}

// The values are sorted, so that the order of the rows does not shape the model.
static bool recode(census *found, pv_input *input, pv_column *cells, pv_arena *arena) {
    size_t count = found->values.count, texts = count_texts(cells);
    pv_text *values = PV_NEW(arena, pv_text, count);
    int32_t *codes = PV_NEW(arena, int32_t, cells->length);
    int32_t *places = PV_NEW(&found->arena, int32_t, texts);
    if (!values || !codes || !places) return false;
    for (size_t i = 0; i < count; i++) values[i] = pv_arena_text(arena, found->values.items[i]);
    qsort(values, count, sizeof *values, compare_texts);
    for (size_t code = 0; code < texts; code++) {
        pv_text key = pv_text_fold(pv_column_entry(cells, (int32_t)code), &found->folded);
        const pv_text *value = bsearch(&key, values, count, sizeof *values, compare_texts);
        places[code] = value ? (int32_t)(value - values) : PV_CODE_MISSING;
    }
    for (size_t row = 0; row < cells->length; row++) {
        int32_t code = pv_column_codes(cells)[row];
        codes[row] = code < 0 ? PV_CODE_MISSING : places[code];
    }
    input->type = PV_INPUT_CATEGORY;
    input->values = values;
    input->value_count = count;
    cells->values = codes;
    cells->dictionary = NULL;
    return !arena->failed && !found->folded.failed;
}

bool pv_infer_category(pv_input *input, pv_column *cells, const uint8_t *bad, pv_arena *arena) {
    census found = {0};
    bool fine = find_values(&found, cells, bad);
    if (fine && found.values.count <= PV_MOST_CATEGORY_VALUES)
        fine = recode(&found, input, cells, arena);
    pv_arena_free(&found.arena);
    pv_names_free(&found.values);
    pv_buffer_free(&found.folded);
    return fine;
}

typedef struct token_count {
    uint32_t hash;
    uint64_t rows;
} token_count;

typedef struct tally {
    pv_arena arena;
    pv_tokens tokens;
    pv_names hashes;
    token_count *counts; // by the hash's number
} tally;

static bool count_tokens(tally *seen, pv_feature_column *column, const pv_column *cells,
                         const uint8_t *bad) {
    const uint32_t *uses = count_uses(cells, bad, &seen->arena);
    if (!uses) return false;
    size_t texts = count_texts(cells), known = 0;
    column->has_gaps = uses[texts] && column->input.type == PV_INPUT_TEXT;
    for (size_t code = 0; code < texts; code++) {
        if (!uses[code]) continue;
        if (!pv_tokens_split(&seen->tokens, &column->input, pv_column_entry(cells, (int32_t)code)))
            return false;
        column->has_gaps |= seen->tokens.missing;
        for (size_t i = 0; i < seen->tokens.count; i++) {
            uint32_t hash = seen->tokens.hashes[i];
            int32_t number = pv_names_add(&seen->hashes, &hash, sizeof hash);
            if (number < 0) return false;
            if ((size_t)number == known && !PV_PUSH(&seen->arena, seen->counts, known))
                return false;
            seen->counts[number].hash = hash;
            seen->counts[number].rows += uses[code];
        }
    }
    return true;
}

static int commonest_first(const void *left, const void *right) {
    const token_count *a = left, *b = right;
    if (a->rows != b->rows) return a->rows > b->rows ? -1 : 1;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static bool keep_tokens(tally *seen, size_t labels, pv_vocabulary *out, pv_arena *arena) {
    size_t most = TOKEN_WEIGHTS / labels;
    most = most < LEAST_TOKENS ? LEAST_TOKENS : most > MOST_TOKENS ? MOST_TOKENS : most;
    out->count = seen->hashes.count;
    if (out->count > most) {
        qsort(seen->counts, out->count, sizeof *seen->counts, commonest_first);
        out->count = most;
    }
    out->hashes = PV_NEW(arena, uint32_t, out->count);
    if (!out->hashes) return false;
    for (size_t i = 0; i < out->count; i++) out->hashes[i] = seen->counts[i].hash;
    pv_sort_u32(out->hashes, out->count);
    return pv_vocabulary_index(out, arena);
}

static bool learn_tokens(pv_feature_column *column, const pv_column *cells, const uint8_t *bad,
                         size_t labels, pv_arena *arena) {
    tally seen = {0};
    bool fine = count_tokens(&seen, column, cells, bad) &&
                keep_tokens(&seen, labels, &column->vocabulary, arena);
    pv_arena_free(&seen.arena);
    pv_tokens_free(&seen.tokens);
    pv_names_free(&seen.hashes);
    return fine;
}

static bool has_missing_code(const pv_column *cells, const uint8_t *bad) {
    for (size_t row = 0; row < cells->length; row++)
        if (pv_column_codes(cells)[row] < 0 && !bad[row]) return true;
    return false;
}

// One number's spread over the rows.
typedef struct moments {
    double least, most, mean, squares;
    double unit; // a power of two that keeps sums of squares finite and above zero
    size_t known;
} moments;

enum { FIND_RANGE, FIND_MEAN, FIND_SQUARES };

static inline __attribute__((always_inline)) void sweep(int step, const pv_column *cells,
                                                        const uint8_t *bad, moments *all) {
    for (size_t row = 0; row < cells->length; row++) {
        for (size_t j = 0; j < cells->width && !bad[row]; j++) {
            double number = pv_column_element(cells, row, j);
            moments *own = &all[j];
            if (isnan(number)) continue;
            if (step == FIND_RANGE) {
                own->least = number < own->least ? number : own->least;
                own->most = number > own->most ? number : own->most;
                own->known++;
            }
            double off = number * own->unit - own->mean;
            if (step == FIND_MEAN) own->mean += number * own->unit;
            if (step == FIND_SQUARES) own->squares += off * off;
        }
    }
}

static void find_moments(const pv_column *cells, const uint8_t *bad, moments *all) {
    for (size_t j = 0; j < cells->width; j++)
        all[j] = (moments){.least = INFINITY, .most = -INFINITY};
    sweep(FIND_RANGE, cells, bad, all);
    for (moments *own = all; own < all + cells->width; own++) {
        if (!own->known) own->least = own->most = 0;
        double size = fmax(fabs(own->least), fabs(own->most));
        own->unit = size > 1e100 ? 0x1p-600 : size < 1e-100 ? 0x1p600 : 1;
    }
    sweep(FIND_MEAN, cells, bad, all);
    for (moments *own = all; own < all + cells->width; own++)
        own->mean = own->least == own->most ? own->least * own->unit : own->mean / own->known;
    sweep(FIND_SQUARES, cells, bad, all);
}

static void set_scaling(const pv_scaling *scaling, size_t feature, double centre, double spread,
                        double mean) {
    scaling->centres[feature] = centre;
    scaling->factors[feature] = isnormal(1 / spread) ? 1 / spread : 1;
    scaling->fills[feature] = pv_scale(scaling, feature, mean);
}

// An image with no declared range goes by the one that training saw.
static void scale_image(const pv_scaling *scaling, const pv_feature_column *column,
                        const moments *all) {
    double low = column->input.low, high = column->input.high;
    if (!isfinite(low) || !isfinite(high)) {
        low = INFINITY, high = -INFINITY;
        for (size_t j = 0; j < column->count; j++)
            low = fmin(low, all[j].least), high = fmax(high, all[j].most);
    }
    for (size_t j = 0; j < column->count; j++)
        set_scaling(scaling, column->first + j, low, high - low,
                    all[j].known ? all[j].mean / all[j].unit : low);
}

// A missing number stands at the mean, so it counts as a row and adds nothing to the squares.
static bool learn_scaling(const pv_scaling *scaling, pv_feature_column *column, pv_column cells,
                          const pv_table *table, bool scale) {
    const pv_input *input = &column->input;
    size_t rows = table->rows - table->bad_count;
    bool is_image = input->type == PV_INPUT_IMAGE;
    moments *all = pv_alloc(column->count, sizeof *all);
    if (!all) return false;
    cells.width = column->count;
    if (!is_image || (input->flags & PV_INPUT_OPTIONAL) || !isfinite(input->high - input->low)) {
        find_moments(&cells, table->bad, all);
        for (size_t j = 0; j < column->count; j++) column->has_gaps |= all[j].known < rows;
    }
    if (is_image) scale_image(scaling, column, all);
    for (size_t j = 0; j < column->count && !is_image; j++) {
        double mean = all[j].mean / all[j].unit;
        double deviation = sqrt(all[j].squares / (double)rows) / all[j].unit;
        set_scaling(scaling, column->first + j, scale ? mean : 0, scale ? deviation : 1, mean);
    }
    free(all);
    return true;
}

pv_status pv_encoding_measure(pv_encoding *encoding, const pv_binding *binding,
                              const pv_table *table, bool scale, pv_arena *arena, pv_error *err) {
    // This places the dense features. The sparse ones are placed once their number is known.
    bool fits = pv_encoding_lay_out(encoding);
    size_t dense = fits ? encoding->shape.dense : 0;
    encoding->scaling = (pv_scaling){PV_NEW(arena, double, dense), PV_NEW(arena, double, dense),
                                     PV_NEW(arena, double, dense)};
    bool fine = !arena->failed;
    for (size_t i = 0; i < encoding->column_count && fine && fits; i++) {
        pv_feature_column *column = &encoding->columns[i];
        const pv_column *cells = &table->columns[binding->fields[i]];
        if (column->kind == PV_FEATURE_NUMBERS)
            fine = learn_scaling(&encoding->scaling, column, *cells, table, scale);
        else if (column->kind == PV_FEATURE_TOKENS)
            fine = learn_tokens(column, cells, table->bad, encoding->shape.labels, arena);
        else
            column->has_gaps = has_missing_code(cells, table->bad);
    }
    if (!fine) return pv_fail_memory(err);
    if (fits && pv_encoding_lay_out(encoding)) return PV_OK;
    return pv_fail(err, PV_ERROR_LIMIT, "the data has too many features; name fewer in --features");
}
