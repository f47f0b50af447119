// Summarises one column: its values or tokens, or the moments of its numbers.
#include "runtime/learn/encoding/summary.h"

#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/order.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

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
    qsort(values, count, sizeof *values, pv_compare_bytes);
    for (size_t code = 0; code < texts; code++) {
        pv_text key = pv_text_fold(pv_column_entry(cells, (int32_t)code), &found->folded);
        const pv_text *value = bsearch(&key, values, count, sizeof *values, pv_compare_bytes);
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

static bool infer_category(pv_input *input, pv_column *cells, const uint8_t *bad, pv_arena *arena) {
    census found = {0};
    bool fine = find_values(&found, cells, bad);
    if (fine && found.values.count <= PV_MOST_CATEGORY_VALUES)
        fine = recode(&found, input, cells, arena);
    pv_arena_free(&found.arena);
    pv_names_free(&found.values);
    pv_buffer_free(&found.folded);
    return fine;
}

typedef struct tally {
    pv_arena arena;
    pv_tokens tokens;
    pv_names hashes;
    pv_token_count *counts; // by the hash's number
} tally;

static bool count_tokens(tally *seen, pv_feature_column *column, const pv_column *cells,
                         const uint8_t *bad) {
    const uint32_t *uses = count_uses(cells, bad, &seen->arena);
    if (!uses) return false;
    size_t texts = count_texts(cells), known = 0;
    column->has_gaps = uses[texts] && column->input.type == PV_INPUT_TEXT;
    for (size_t code = 0; code < texts; code++) {
        if (!uses[code]) continue;
        if (!pv_tokens_split(&seen->tokens, &column->input, column->runs, cells->dictionary, code))
            return false;
        column->has_gaps |= seen->tokens.missing;
        for (size_t i = 0; i < seen->tokens.count; i++) {
            uint32_t hash = seen->tokens.hashes[i];
            int32_t number = pv_names_add(&seen->hashes, &hash, sizeof hash);
            if (number < 0) return false;
            if ((size_t)number == known && !PV_PUSH(&seen->arena, seen->counts, known))
                return false;
            seen->counts[number].hash = hash;
            seen->counts[number].uses += uses[code];
        }
    }
    return true;
}

static bool summarise_tokens(pv_column_summary *summary, const pv_column *cells, const uint8_t *bad,
                             pv_arena *arena) {
    tally seen = {0};
    if (count_tokens(&seen, &summary->column, cells, bad)) {
        summary->token_count = seen.hashes.count;
        summary->tokens = PV_NEW(arena, pv_token_count, summary->token_count);
    }
    if (summary->tokens && summary->token_count) {
        memcpy(summary->tokens, seen.counts, summary->token_count * sizeof *summary->tokens);
        qsort(summary->tokens, summary->token_count, sizeof *summary->tokens, pv_compare_u64);
    }
    pv_arena_free(&seen.arena);
    pv_tokens_free(&seen.tokens);
    pv_names_free(&seen.hashes);
    return summary->tokens != NULL;
}

static bool has_missing_code(const pv_column *cells, const uint8_t *bad) {
    for (size_t row = 0; row < cells->length; row++)
        if (pv_column_codes(cells)[row] < 0 && !bad[row]) return true;
    return false;
}

enum { FIND_RANGE, FIND_MEAN, FIND_SQUARES };

static inline __attribute__((always_inline)) void take(int step, double number, pv_moments *own) {
    if (isnan(number)) return;
    if (step == FIND_RANGE) {
        own->least = number < own->least ? number : own->least;
        own->most = number > own->most ? number : own->most;
        own->known++;
    }
    double off = number * own->unit - own->mean;
    if (step == FIND_MEAN) own->mean += number * own->unit;
    if (step == FIND_SQUARES) own->squares += off * off;
}

static inline __attribute__((always_inline)) void sweep(int step, const pv_column *given,
                                                        const uint8_t *bad, pv_moments *all) {
    const pv_column cells = *given;
    if (cells.width == 1) { // A copy stays in registers.
        pv_moments own = *all;
        for (size_t row = 0; row < cells.length; row++)
            if (!bad[row]) take(step, pv_column_element(&cells, row, 0), &own);
        *all = own;
        return;
    }
    for (size_t row = 0; row < cells.length; row++)
        for (size_t j = 0; j < cells.width && !bad[row]; j++)
            take(step, pv_column_element(&cells, row, j), &all[j]);
}

static void find_moments(const pv_column *cells, const uint8_t *bad, pv_moments *all) {
    for (size_t j = 0; j < cells->width; j++)
        all[j] = (pv_moments){.least = INFINITY, .most = -INFINITY};
    sweep(FIND_RANGE, cells, bad, all);
    for (pv_moments *own = all; own < all + cells->width; own++) {
        if (!own->known) own->least = own->most = 0;
        double size = fmax(fabs(own->least), fabs(own->most));
        own->unit = size > 1e100 ? 0x1p-600 : size < 1e-100 ? 0x1p600 : 1;
    }
    sweep(FIND_MEAN, cells, bad, all);
    for (pv_moments *own = all; own < all + cells->width; own++)
        own->mean = own->least == own->most ? own->least * own->unit : own->mean / own->known;
    sweep(FIND_SQUARES, cells, bad, all);
}

// How far from `centre` a number may be and not be wild. Wild cells lie beyond a wide gap, and hold
// nearly all the variance. Where the gap is vast, as before a fill value of 1e20, they may be many.
static double tame_reach(const double *numbers, const uint8_t *bad, size_t rows, double centre) {
    enum { OCTAVES = 256, WIDE = 10, VAST = 1000 };
    struct {
        double least, most, squares, count;
    } octaves[OCTAVES] = {{0}};
    double known = 0, off_centre = 0;
    for (size_t row = 0; row < rows; row++) {
        if (bad[row] || isnan(numbers[row])) continue;
        known++;
        double off = fabs(numbers[row] - centre);
        if (off == 0) continue;
        if (off > 1e100) off = 1e100;
        uint64_t bits; // for its exponent, which ilogb takes far longer to give
        memcpy(&bits, &off, sizeof bits);
        int at = (int)(bits >> 52) - 1023 + OCTAVES / 2;
        at = at < 0 ? 0 : at >= OCTAVES ? OCTAVES - 1 : at;
        if (octaves[at].count++ == 0 || off < octaves[at].least) octaves[at].least = off;
        if (off > octaves[at].most) octaves[at].most = off;
        octaves[at].squares += off * off;
        off_centre++;
    }
    double total = 0, reach = 0, squares = 0, tame = 0;
    for (int at = 0; at < OCTAVES; at++) total += octaves[at].squares;
    for (int at = 0; at < OCTAVES; at++) {
        if (octaves[at].count == 0) continue;
        double wild = off_centre - tame, gap = tame > 0 ? octaves[at].least / reach : 0;
        bool few = gap >= WIDE && wild <= fmax(1, known / 100);
        // A tame spread that is mere rounding, or of a few cells, is nothing to go by.
        bool spread = tame >= fmax(wild, 9) && reach > 1e-6 * fabs(centre);
        if ((few || gap >= VAST) && spread && total >= 100 * squares) return reach;
        reach = octaves[at].most;
        squares += octaves[at].squares;
        tame += octaves[at].count;
    }
    return INFINITY;
}

// Finds the moments of number `j` anew, without its wild cells. False when memory runs out.
static bool leave_out_wild(const pv_column *cells, size_t j, const uint8_t *bad, pv_moments *own) {
    enum { SAMPLE = 101 };
    size_t rows = cells->length, count = 0;
    double range = own->most - own->least;
    // Neither two values nor a few small counts have a tame spread beside a gap.
    if (own->known < 10 || range == 0 || (own->least == 0 && own->most == 1)) return true;
    double *numbers = pv_alloc(rows, sizeof *numbers), sample[SAMPLE];
    if (!numbers) return false;
    for (size_t row = 0, seen = 0; row < rows; row++) {
        numbers[row] = pv_column_element(cells, row, j);
        if (!bad[row] && !isnan(numbers[row]) && seen++ * SAMPLE >= count * own->known)
            sample[count++] = numbers[row];
    }
    qsort(sample, count, sizeof *sample, pv_compare_doubles);
    double centre = sample[count / 2], reach = tame_reach(numbers, bad, rows, centre), first = 0;
    size_t wild = 0;
    for (size_t row = 0; row < rows && reach < INFINITY; row++) {
        if (bad[row] || !(fabs(numbers[row] - centre) > reach)) continue;
        if (!wild++) first = numbers[row];
        numbers[row] = NAN;
    }
    if (wild) find_moments(&(pv_column){PV_FLOAT64, 1, rows, .values = numbers}, bad, own);
    own->wild = wild;
    own->first_wild = first;
    free(numbers);
    return true;
}

static bool summarise_numbers(pv_column_summary *summary, pv_column cells, const pv_table *table,
                              pv_arena *arena) {
    const pv_input *input = &summary->column.input;
    summary->moments = PV_NEW(arena, pv_moments, input->width);
    if (!summary->moments) return false;
    // Such an image is scaled by its declaration alone.
    if (input->type == PV_INPUT_IMAGE && !(input->flags & PV_INPUT_OPTIONAL) &&
        isfinite(input->high - input->low))
        return true;
    cells.width = input->width;
    find_moments(&cells, table->bad, summary->moments);
    bool measured = input->type != PV_INPUT_IMAGE && cells.storage != PV_UINT8;
    for (size_t j = 0; j < input->width; j++) {
        summary->column.has_gaps |= summary->moments[j].known < table->rows - table->bad_count;
        if (measured && !leave_out_wild(&cells, j, table->bad, &summary->moments[j])) return false;
    }
    return pv_summary_count_signs(summary, &cells, table->bad);
}

bool pv_summarise_column(pv_column_summary *summary, pv_column *cells, const pv_table *table,
                         pv_arena *arena) {
    pv_input *input = &summary->column.input;
    if (pv_feature_kind_of(input) == PV_FEATURE_NUMBERS)
        return summarise_numbers(summary, *cells, table, arena);
    if (pv_feature_kind_of(input) == PV_FEATURE_TOKENS) {
        if (!summarise_tokens(summary, cells, table->bad, arena)) return false;
        if (!pv_summary_count_signs(summary, cells, table->bad)) return false;
        if (!summary->column.declared && !infer_category(input, cells, table->bad, arena))
            return false;
    }
    if (!summary->column.declared && input->type == PV_INPUT_CATEGORY) {
        if (!(summary->uses = PV_NEW(arena, uint64_t, input->value_count))) return false;
        const int32_t *codes = pv_column_codes(cells);
        for (size_t row = 0; row < cells->length; row++)
            if (codes[row] >= 0) summary->uses[codes[row]] += !table->bad[row];
    }
    if (pv_feature_kind_of(input) == PV_FEATURE_ONE_HOT)
        summary->column.has_gaps = has_missing_code(cells, table->bad);
    return true;
}

bool pv_summary_is_empty(const pv_column_summary *summary) {
    const pv_input *input = &summary->column.input;
    if (summary->column.declared || input->type == PV_INPUT_TEXT) return false;
    if (input->type == PV_INPUT_CATEGORY) return input->value_count == 0;
    for (size_t j = 0; j < input->width; j++)
        if (summary->moments[j].known) return false;
    return true;
}
