// What each label is worth to each unit: fewest changes first if asked, then infinite scores, then
// the finite ones.
#include <math.h>

#include "runtime/batch/model/part.h"

// Models mask a label with the lowest float as often as with minus infinity.
static bool is_infinite(double score) {
    return !(fabs(score) < 1e30);
}

static const double *row_scores(const pv_part *part, uint32_t row) {
    return part->request->scores + row * part->labels;
}

pv_worth pv_unit_worth(const pv_part *part, const pv_unit *unit, int32_t label) {
    const pv_request *request = part->request;
    pv_worth worth = {0};
    for (size_t i = 0; request->scores && i < unit->row_count; i++) {
        double score = row_scores(part, unit->rows[i])[label];
        if (is_infinite(score)) {
            worth.rank += score > 0 ? 1 : -1;
        } else {
            worth.score += score;
        }
        if (request->keep && request->keep[unit->rows[i]] != label) worth.rank -= part->change_rank;
    }
    return worth;
}

static bool has_infinite(const pv_part *part, uint32_t row, const uint32_t *mask) {
    const double *scores = row_scores(part, row);
    bool found = false;
    for (size_t label = 0; label < part->labels; label++)
        if (is_infinite(scores[label])) found |= pv_mask_has(mask, label);
    return found;
}

// More than the finite scores of any two labellings can differ by.
static double rank_value(const pv_part *part) {
    double spread = 0;
    for (const pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
        double low = INFINITY, high = -INFINITY;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            double score = pv_unit_worth(part, unit, label).score;
            low = score < low ? score : low;
            high = score > high ? score : high;
        }
        if (low <= high) spread += high - low + 1e-6 * fmax(fabs(low), fabs(high));
    }
    return spread > 0 ? 2 * spread : 1;
}

bool pv_part_set_values(pv_part *part, pv_arena *arena) {
    const pv_request *request = part->request;
    const double *zeros = PV_NEW(arena, double, part->labels);
    size_t infinite_rows = 0, own_values = 0;
    for (pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
        unit->values = zeros;
        if (!request->scores || !unit->row_count) continue;
        size_t infinite = 0;
        for (size_t i = 0; i < unit->row_count; i++)
            infinite += has_infinite(part, unit->rows[i], unit->mask);
        infinite_rows += infinite;
        bool as_given = unit->row_count == 1 && !infinite && !request->keep;
        unit->values = as_given ? row_scores(part, unit->rows[0]) : NULL;
        own_values += !as_given;
    }
    double *values = PV_NEW(arena, double, own_values * part->labels);
    if (!zeros || !values) return false;
    part->change_rank = 2 * (double)infinite_rows + 1;
    double per_rank = infinite_rows || (request->keep && own_values) ? rank_value(part) : 0;
    for (pv_unit *unit = part->units; own_values && unit < part->units + part->unit_count; unit++) {
        if (unit->values) continue;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            pv_worth worth = pv_unit_worth(part, unit, label);
            values[label] = worth.score + worth.rank * per_rank;
        }
        unit->values = values;
        values += part->labels;
    }
    return true;
}

static inline double net_value(const pv_unit *unit, const double *prices, size_t label) {
    if (!pv_mask_has(unit->mask, label)) return -INFINITY;
    return prices ? unit->values[label] - prices[label] : unit->values[label];
}

// Two passes, since neither then needs a branch that depends on the scores.
int32_t pv_unit_best(const pv_part *part, const pv_unit *unit, const double *prices) {
    double most = -INFINITY;
    for (size_t label = 0; label < part->labels; label++) {
        double value = net_value(unit, prices, label);
        most = value > most ? value : most;
    }
    int32_t best = PV_NO_LABEL;
    for (int32_t label = (int32_t)part->labels; most > -INFINITY && label-- > 0;)
        best = net_value(unit, prices, (size_t)label) >= most ? label : best;
    return best;
}
