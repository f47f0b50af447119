// From a summary to an encoding: how numbers are scaled, and which tokens are kept.
#include <math.h>

#include "runtime/base/text.h"
#include "runtime/learn/encoding/summary.h"

// A column keeps its commonest tokens, as many as make this many weights, within these limits.
enum { TOKEN_WEIGHTS = 1 << 22, LEAST_TOKENS = 1 << 12, MOST_TOKENS = 1 << 18 };

static int commonest_first(const void *left, const void *right) {
    const pv_token_count *a = left, *b = right;
    if (a->uses != b->uses) return a->uses > b->uses ? -1 : 1;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static bool keep_tokens(const pv_column_summary *summary, size_t labels, pv_vocabulary *out,
                        pv_arena *arena) {
    size_t most = TOKEN_WEIGHTS / labels;
    most = most < LEAST_TOKENS ? LEAST_TOKENS : most > MOST_TOKENS ? MOST_TOKENS : most;
    const pv_token_count *tokens = summary->tokens;
    out->count = summary->token_count;
    if (out->count > most) {
        pv_token_count *ranked = pv_arena_copy(arena, tokens, out->count * sizeof *tokens);
        if (!ranked) return false;
        qsort(ranked, out->count, sizeof *ranked, commonest_first);
        tokens = ranked;
        out->count = most;
    }
    out->hashes = PV_NEW(arena, uint32_t, out->count);
    if (!out->hashes) return false;
    for (size_t i = 0; i < out->count; i++) out->hashes[i] = (uint32_t)tokens[i].hash;
    pv_sort_u32(out->hashes, out->count);
    return pv_vocabulary_index(out, arena);
}

static void set_scaling(const pv_scaling *scaling, size_t feature, double centre, double spread,
                        double mean) {
    scaling->centres[feature] = centre;
    scaling->factors[feature] = isnormal(1 / spread) ? 1 / spread : 1;
    scaling->fills[feature] = pv_scale(scaling, feature, mean);
}

// An image with no declared range goes by the one that training saw.
static void scale_image(const pv_scaling *scaling, const pv_feature_column *column,
                        const pv_moments *all) {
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
static void scale_numbers(const pv_scaling *scaling, const pv_feature_column *column,
                          const pv_moments *all, size_t rows, bool scale) {
    for (size_t j = 0; j < column->count; j++) {
        double mean = all[j].mean / all[j].unit;
        double deviation = sqrt(all[j].squares / (double)rows) / all[j].unit;
        set_scaling(scaling, column->first + j, scale ? mean : 0, scale ? deviation : 1, mean);
    }
}

static bool take_columns(const pv_summary *summary, const pv_job *job, pv_arena *arena,
                         pv_encoding *out) {
    out->columns = PV_NEW(arena, pv_feature_column, summary->column_count);
    for (size_t i = 0; out->columns && i < summary->column_count; i++) {
        const pv_column_summary *seen = &summary->columns[i];
        if (pv_summary_is_empty(seen)) {
            pv_job_remark(job, PV_LEVEL_NOTE, "column `%s` is empty, so it is no feature",
                          pv_show_text(pv_text_of(seen->column.input.header)).text);
            continue;
        }
        pv_feature_column *column = &out->columns[out->column_count++];
        *column = seen->column;
        if (pv_feature_kind_of(&column->input) == PV_FEATURE_TOKENS &&
            !keep_tokens(seen, out->shape.labels, &column->vocabulary, arena))
            return false;
    }
    return out->columns != NULL;
}

pv_status pv_encoding_settle(const pv_summary *summary, size_t labels, bool scale,
                             const pv_job *job, pv_arena *arena, pv_encoding *out, pv_error *err) {
    *out = (pv_encoding){.shape.labels = labels};
    if (!take_columns(summary, job, arena, out)) return pv_fail_memory(err);
    if (!pv_encoding_lay_out(out))
        return pv_fail(err, PV_ERROR_LIMIT,
                       "the data has too many features; name fewer in --features");
    size_t dense = out->shape.dense;
    out->scaling = (pv_scaling){PV_NEW(arena, double, dense), PV_NEW(arena, double, dense),
                                PV_NEW(arena, double, dense)};
    if (arena->failed) return pv_fail_memory(err);
    const pv_feature_column *column = out->columns;
    for (size_t i = 0; i < summary->column_count; i++) {
        const pv_column_summary *seen = &summary->columns[i];
        if (pv_summary_is_empty(seen)) continue;
        if (column->input.type == PV_INPUT_IMAGE)
            scale_image(&out->scaling, column, seen->moments);
        else if (column->kind == PV_FEATURE_NUMBERS)
            scale_numbers(&out->scaling, column, seen->moments, summary->rows, scale);
        column++;
    }
    return PV_OK;
}
