// What each label is worth to each unit. Fallbacks count first, then `avoid`, then changes if
// asked, then infinite scores, then stand-ins, and then the other scores.
#include <float.h>
#include <math.h>

#include "runtime/batch/model/part.h"

// Models mask a label with the lowest float as often as with minus infinity.
static bool is_infinite(double score) {
    return !(fabs(score) < 1e30);
}

static const double *row_scores(const pv_part *part, uint32_t row) {
    return part->request->scores + row * part->labels;
}

// The score if it is a stand-in, or else 0.
static double stand_in(const pv_request *request, double score) {
    double least = request->stand_ins.least;
    return least > 0 && fabs(score) >= least && !is_infinite(score) ? score : 0;
}

pv_stand_ins pv_stand_ins_find(const pv_request *request, size_t labels, double beyond) {
    enum { GAP = 16, OCTAVES = 100 }; // in powers of two; the last is below infinite
    pv_stand_ins found = {0};
    size_t words = pv_mask_words(labels), large = 0;
    for (size_t i = 0; request->scores && i < request->count; i++) {
        const double *scores = request->scores + request->rows[i] * labels;
        for (size_t label = 0; label < labels; label++) large += fabs(scores[label]) >= 1 << GAP;
    }
    if (!large) return found;

    struct {
        double least, most, total;
    } octaves[OCTAVES] = {{0}};
    for (const uint32_t *row = request->rows; row < request->rows + request->count; row++) {
        PV_EACH_LABEL (label, request->masks + *row * words, words) {
            double size = fabs(request->scores[*row * labels + (size_t)label]);
            if (size == 0 || is_infinite(size)) continue;
            int at = size < 1 ? 0 : ilogb(size);
            if (octaves[at].least == 0 || size < octaves[at].least) octaves[at].least = size;
            if (size > octaves[at].most) octaves[at].most = size;
            octaves[at].total += size;
        }
    }
    double below = 0, most = 0; // the total of the other magnitudes, and the largest of all
    for (int at = 0, last = -1; at < OCTAVES; at++) {
        double least = octaves[at].least;
        if (least == 0) continue;
        if (found.least == 0 && last >= 0 && at - last >= GAP && least > beyond &&
            least > 8 * below)
            found.least = least;
        if (found.least == 0) below += octaves[at].total;
        most = octaves[at].most;
        last = at;
    }
    if (found.least == 0) return found;
    for (const uint32_t *row = request->rows; row < request->rows + request->count; row++) {
        bool has = false;
        PV_EACH_LABEL (label, request->masks + *row * words, words) {
            double size = fabs(request->scores[*row * labels + (size_t)label]);
            has |= size >= found.least && !is_infinite(size);
        }
        found.rows += has;
    }
    // A mask that was added to ordinary scores leaves them alike, and not equal.
    double apart = most - found.least;
    found.alike = apart * (double)found.rows < found.least / 8 && apart <= ldexp(below, GAP / 2);
    return found;
}

// Stand-ins that are not alike were only counted, which is right if no row could do better in them.
bool pv_stand_ins_suffice(const pv_part *part, const int32_t *unit_labels) {
    const pv_request *request = part->request;
    if (!request->stand_ins.rows || request->stand_ins.alike) return true;
    for (size_t index = 0; index < part->unit_count; index++) {
        const pv_unit *unit = &part->units[index];
        for (size_t i = 0; i < unit->row_count; i++) {
            const double *scores = row_scores(part, unit->rows[i]);
            double taken = stand_in(request, scores[unit_labels[index]]);
            PV_EACH_LABEL (label, unit->mask, part->words)
                if (scores[label] > -1e30 && stand_in(request, scores[label]) > taken) return false;
        }
    }
    return true;
}

pv_worth pv_unit_worth(const pv_part *part, const pv_unit *unit, int32_t label) {
    const pv_request *request = part->request;
    const pv_stand_ins *stand_ins = &request->stand_ins;
    pv_worth worth = {0};
    for (size_t i = 0; request->scores && i < unit->row_count; i++) {
        double score = row_scores(part, unit->rows[i])[label], sign = score > 0 ? 1 : -1;
        if (is_infinite(score)) {
            worth.rank += sign * part->ranks.infinite;
        } else if (stand_in(request, score) != 0) {
            worth.rank += sign;
            if (stand_ins->alike) worth.score += score - sign * stand_ins->least;
        } else {
            worth.score += score;
        }
        if (request->keep && request->keep[unit->rows[i]] != label)
            worth.rank -= part->ranks.change;
        if (request->avoided)
            worth.rank -=
                part->ranks.avoid * request->avoided[unit->rows[i] * part->labels + (size_t)label];
    }
    if (part->has_fallback && (size_t)label + 1 == part->labels)
        worth.rank -= part->ranks.fallback * unit->row_count;
    return worth;
}

static bool has_infinite(const pv_part *part, uint32_t row, const uint32_t *mask) {
    const double *scores = row_scores(part, row);
    bool found = false;
    for (size_t label = 0; label < part->labels; label++)
        if (is_infinite(scores[label])) found |= pv_mask_has(mask, label);
    return found;
}

static double most_avoided(const pv_part *part, uint32_t row, const uint32_t *mask) {
    const uint16_t *avoided = part->request->avoided;
    double most = 0;
    if (!avoided) return 0;
    PV_EACH_LABEL (label, mask, part->words)
        most = fmax(most, avoided[row * part->labels + (size_t)label]);
    return most;
}

// The most that the finite scores of two labellings can differ by.
static double score_spread(const pv_part *part) {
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
    return spread;
}

bool pv_part_set_values(pv_part *part, pv_arena *arena) {
    const pv_request *request = part->request;
    const double *zeros = PV_NEW(arena, double, part->labels);
    size_t own_values = 0;
    double infinite_rows = 0, avoids = 0;
    bool ranked = request->keep || request->stand_ins.rows || part->has_fallback;
    for (pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
        unit->values = zeros;
        if (!request->scores || !unit->row_count) continue;
        double before = infinite_rows + avoids;
        for (size_t i = 0; i < unit->row_count; i++) {
            infinite_rows += has_infinite(part, unit->rows[i], unit->mask);
            avoids += most_avoided(part, unit->rows[i], unit->mask);
        }
        bool as_given = unit->row_count == 1 && infinite_rows + avoids == before && !ranked;
        unit->values = as_given ? row_scores(part, unit->rows[0]) : NULL;
        own_values += !as_given;
    }
    double *values = PV_NEW(arena, double, own_values * part->labels);
    if (!zeros || !values) return false;
    part->ranks.infinite = 2 * (double)request->stand_ins.rows + 1;
    part->ranks.change = part->ranks.infinite * (2 * infinite_rows + 1);
    part->ranks.avoid = part->ranks.change * (request->keep ? (double)request->count + 1 : 1);
    part->ranks.fallback = part->ranks.avoid * (avoids + 1);
    ranked = own_values && (ranked || infinite_rows + avoids > 0);
    double spread = ranked ? score_spread(part) : 0, largest = 0;
    if (ranked) part->per_rank = spread > 0 ? 2 * spread : 1;
    for (pv_unit *unit = part->units; own_values && unit < part->units + part->unit_count; unit++) {
        if (unit->values) continue;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            pv_worth worth = pv_unit_worth(part, unit, label);
            values[label] = worth.score + worth.rank * part->per_rank;
            largest = fmax(largest, fabs(worth.rank * part->per_rank));
        }
        unit->values = values;
        values += part->labels;
    }
    // Several kinds of rank on very many rows leave the scores too few digits.
    double rounding = DBL_EPSILON * largest * (double)part->unit_count;
    part->blur = rounding > 1e-6 * spread ? fmin(rounding, spread) : 0;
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

void pv_part_best_labels(const pv_part *part, int32_t *labels) {
    for (size_t unit = 0; unit < part->unit_count; unit++)
        labels[unit] = pv_unit_best(part, &part->units[unit], NULL);
}

void pv_part_uniform_labels(const pv_part *part, int32_t label, int32_t *labels) {
    for (const pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++)
        *labels++ = pv_mask_has(unit->mask, (size_t)label) ? label : pv_unit_best(part, unit, NULL);
}

double pv_part_value(const pv_part *part, const int32_t *labels) {
    long double total = 0;
    for (size_t unit = 0; unit < part->unit_count; unit++)
        total += part->units[unit].values[labels[unit]];
    return (double)total;
}

double *pv_part_own_values(pv_part *part, pv_arena *arena) {
    double *values = PV_NEW(arena, double, part->unit_count * part->labels);
    part->units = pv_arena_copy(arena, part->units, part->unit_count * sizeof *part->units);
    if (arena->failed) return NULL;
    for (size_t unit = 0; unit < part->unit_count; unit++)
        part->units[unit].values = values + unit * part->labels;
    return values;
}
