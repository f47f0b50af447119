// From a summary to an encoding: which columns count, how numbers are scaled, and which tokens and
// values are kept.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/base/order.h"
#include "runtime/base/text.h"
#include "runtime/data/cells/values.h"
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
    qsort(out->hashes, out->count, sizeof *out->hashes, pv_compare_u32);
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

// Whether the numbers differ only as results of the same sum do: in their last bits, or by the few
// bits that are left where 0 was meant.
static bool differ_by_rounding(const pv_moments *own) {
    double range = own->most - own->least, size = fmax(fabs(own->least), fabs(own->most));
    bool narrow = size < 1e4 && range <= 0x1p-22 * size; // in single precision
    bool residue = size < 1e-12 && fmod(ldexp(range, 12 - ilogb(size + DBL_MIN)), 1) == 0;
    return range > 0 && (range <= 0x1p-48 * size || narrow || residue);
}

// A missing number stands at the mean, so it counts as a row and adds nothing to the squares.
static void scale_numbers(const pv_scaling *scaling, pv_feature_column *column,
                          const pv_moments *all, size_t rows, bool scale, pv_arena *arena) {
    for (size_t j = 0; j < column->count; j++) {
        double mean = all[j].mean / all[j].unit;
        double deviation = sqrt(all[j].squares / (double)(rows - all[j].wild)) / all[j].unit;
        set_scaling(scaling, column->first + j, scale ? mean : 0, scale ? deviation : 1, mean);
        if (differ_by_rounding(&all[j]))
            scaling->factors[column->first + j] = scaling->fills[column->first + j] = 0;
        if (!all[j].wild) continue;
        if (!column->clips) {
            if (!(column->clips = PV_NEW(arena, double, 2 * (size_t)column->count))) return;
            for (size_t i = 0; i < 2 * (size_t)column->count; i++)
                column->clips[i] = i % 2 ? DBL_MAX : -DBL_MAX;
        }
        // A little past the others, so that a tree can still tell a wild cell from them.
        column->clips[2 * j] = all[j].least - deviation;
        column->clips[2 * j + 1] = all[j].most + deviation;
    }
}

static void name_wild_cells(const pv_feature_column *column, const pv_moments *all,
                            const pv_job *job) {
    size_t first = 0;
    uint64_t wild = 0;
    while (!all[first].wild) first++;
    for (size_t j = first; j < column->count; j++) wild += all[j].wild;
    pv_job_remark(
        job, PV_LEVEL_WARNING,
        "column `%s` has %s far outside the rest (%s, beside %s to %s), which the model takes as "
        "just outside them; if that marks a missing value, say so with --missing",
        pv_show_text(pv_text_of(column->input.header)).text, pv_show_counted(wild, "cell").text,
        pv_show_number(all[first].first_wild).text, pv_show_figure(all[first].least, false).text,
        pv_show_figure(all[first].most, false).text);
}

// A value that few rows share may be somebody's name, so only its hash is kept. The values seen
// once tell how often new ones will come, after Good and Turing.
static void keep_values(const pv_column_summary *seen, pv_feature_column *column, pv_arena *arena) {
    enum { CLOSED_VALUES = 3, CLOSED_USES = 50 };
    size_t count = column->input.value_count;
    pv_text *values = pv_arena_copy(arena, column->input.values, count * sizeof *values);
    if (!values) return;
    double rows = 0, singles = 0;
    column->closed = count >= 2 && count <= CLOSED_VALUES;
    for (size_t i = 0; i < count; i++) {
        rows += (double)seen->uses[i];
        singles += seen->uses[i] == 1;
        column->closed &= seen->uses[i] >= CLOSED_USES;
        if (seen->uses[i] < PV_LEAST_SHARED)
            values[i] = pv_arena_text(arena, pv_text_of(pv_value_disguise(values[i]).text));
    }
    column->input.values = values;
    column->most_new = 2 * (singles + 2 * sqrt(singles) + 3) / rows + 0.01;
}

pv_status pv_encoding_settle(const pv_summary *summary, size_t labels, bool scale,
                             const pv_job *job, size_t *fields, pv_arena *arena, pv_encoding *out,
                             pv_error *err) {
    *out = (pv_encoding){.shape.labels = labels,
                         .columns = PV_NEW(arena, pv_feature_column, summary->column_count)};
    const pv_column_summary **kept =
        PV_NEW(arena, const pv_column_summary *, summary->column_count);
    if (arena->failed) return pv_fail_memory(err);
    bool only_ids = true;
    for (size_t i = 0; i < summary->column_count; i++)
        only_ids &= pv_summary_is_empty(&summary->columns[i]) ||
                    pv_summary_looks_like_an_id(&summary->columns[i]);
    for (size_t i = 0; i < summary->column_count; i++) {
        const pv_column_summary *seen = &summary->columns[i];
        pv_shown name = pv_show_text(pv_text_of(seen->column.input.header));
        if (pv_summary_is_empty(seen)) {
            pv_job_remark(job, PV_LEVEL_NOTE, "column `%s` is empty, so it is no feature",
                          name.text);
            continue;
        }
        if (pv_summary_looks_like_an_id(seen)) {
            pv_job_remark(
                job, PV_LEVEL_WARNING,
                "column `%s` looks like an id, which says nothing of new rows%s", name.text,
                only_ids ? "; it is a feature only because there is no other"
                         : ", so it is no feature; to learn from it, name it in --features");
            if (!only_ids) continue;
        }
        if (fields) fields[out->column_count] = fields[i];
        kept[out->column_count] = seen;
        pv_feature_column *column = &out->columns[out->column_count++];
        *column = seen->column;
        if (seen->uses) keep_values(seen, column, arena);
        if (pv_feature_kind_of(&column->input) == PV_FEATURE_TOKENS &&
            !keep_tokens(seen, labels, &column->vocabulary, arena))
            return pv_fail_memory(err);
    }
    if (!pv_encoding_lay_out(out))
        return pv_fail(err, PV_ERROR_LIMIT,
                       "the data has too many features; name fewer in --features");
    size_t dense = out->shape.dense;
    out->scaling = (pv_scaling){PV_NEW(arena, double, dense), PV_NEW(arena, double, dense),
                                PV_NEW(arena, double, dense)};
    for (size_t i = 0; i < out->column_count && !arena->failed; i++) {
        pv_feature_column *column = &out->columns[i];
        if (column->input.type == PV_INPUT_IMAGE)
            scale_image(&out->scaling, column, kept[i]->moments);
        else if (column->kind == PV_FEATURE_NUMBERS)
            scale_numbers(&out->scaling, column, kept[i]->moments, summary->rows, scale, arena);
        if (column->clips) name_wild_cells(column, kept[i]->moments, job);
    }
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}
