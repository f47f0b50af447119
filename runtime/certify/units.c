#include "runtime/certify/units.h"

#include <math.h>

#include "runtime/batch/sets.h"
#include "runtime/objective/bounds.h"

static pv_status join_tuples(const pv_batch *batch, const uint8_t *bad, uint32_t *parents,
                             pv_arena *arena, pv_error *err) {
    size_t rows = batch->table->rows, count;
    int32_t *labels = PV_NEW(arena, int32_t, rows);
    uint32_t *tuples = PV_NEW(arena, uint32_t, rows), *last = PV_NEW(arena, uint32_t, rows);
    if (arena->failed) return pv_fail_memory(err);
    for (size_t row = 0; row < rows; row++) labels[row] = bad[row] ? PV_BAD_ROW : 0;
    PV_TRY(pv_batch_tuples(batch, labels, tuples, &count, err));
    for (uint32_t row = 0; row < rows; row++)
        if (tuples[row] != PV_NONE) last[tuples[row]] = row;
    for (uint32_t row = 0; row < rows; row++)
        if (tuples[row] != PV_NONE) pv_sets_join(parents, row, last[tuples[row]]);
    return PV_OK;
}

pv_status pv_units_find(const pv_batch *batches, size_t batch_count, const uint8_t *counted,
                        const uint8_t *bad, pv_arena *arena, pv_units *out, pv_error *err) {
    size_t rows = batches->table->rows;
    uint32_t *parents = pv_sets_new(arena, rows), *numbers = PV_NEW(arena, uint32_t, rows);
    *out = (pv_units){PV_NEW(arena, uint32_t, rows), PV_NEW(arena, uint32_t, rows), .rows = rows};
    if (arena->failed) return pv_fail_memory(err);
    for (uint32_t row = 0; row < rows; row++) numbers[row] = out->of[row] = PV_NONE;
    for (const pv_batch *batch = batches; batch < batches + batch_count; batch++)
        if (pv_program_has_batch_rules(pv_rules_program(batch->rules)))
            PV_TRY(join_tuples(batch, bad, parents, arena, err));
    for (uint32_t row = 0; row < rows; row++) {
        if (!counted[row]) continue;
        uint32_t *unit = &numbers[pv_sets_find(parents, row)];
        if (*unit == PV_NONE) *unit = (uint32_t)out->count++;
        out->of[row] = *unit;
        if (++out->sizes[*unit] > out->largest) out->largest = out->sizes[*unit];
    }
    return PV_OK;
}

static double relative_entropy(double seen, double truth) {
    return (seen > 0 ? seen * log(seen / truth) : 0) + (1 - seen) * (log1p(-seen) - log1p(-truth));
}

static double hoeffding_upper(double mean, size_t count, double delta) {
    double low = mean, high = 1;
    for (int step = 0; step < 60 && mean < 1; step++) {
        double middle = (low + high) / 2;
        if ((double)count * relative_entropy(mean, middle) < -log(delta))
            low = middle;
        else
            high = middle;
    }
    return high;
}

pv_share pv_units_share(const pv_units *units, const uint8_t *hit, double delta) {
    pv_share share = {0};
    for (size_t row = 0; row < units->rows; row++) {
        if (!hit[row] || units->of[row] == PV_NONE) continue;
        share.hits++;
        share.mean += 1.0 / units->sizes[units->of[row]];
    }
    share.mean = fmin(1, share.mean / (double)units->count);
    share.upper = units->largest == 1 ? pv_share_upper(share.hits, units->count, delta)
                                      : hoeffding_upper(share.mean, units->count, delta);
    return share;
}
