// Searches a part that has only links, and too many cycles for elimination.
//
// Value is moved between each unit and its links, so that every labelling keeps its total. The sum
// of each unit's and each link's highest value is then a bound, and diffusion lowers it to near
// that of the linear relaxation (Werner, "A linear programming approach to max-sum problem").
// Maxima are smoothed, at a falling temperature, so that it does not stall. What a unit is left
// with is its belief.
//
// A label whose belief is further below the unit's highest than the gap is in no better labelling.
// So neighbourhoods hold the labels that are near the top, and elimination solves each exactly.
#include "runtime/batch/search/search.h"

typedef struct diffusion {
    pv_contest *contest;
    const pv_part *part;
    double *beliefs;  // units by labels
    double *messages; // links by ends by labels: what the link holds for each label of that end
    double *weights;  // by label: scratch
} diffusion;

static double *message_at(const diffusion *d, size_t link, size_t end) {
    return d->messages + (2 * link + end) * d->part->labels;
}

static double highest_in(const pv_part *part, const double *values, const uint32_t *mask,
                         const uint32_t *other_mask) {
    double highest = -INFINITY;
    PV_EACH_LABEL (label, mask, part->words)
        if (values[label] > highest && pv_mask_has(other_mask, (size_t)label))
            highest = values[label];
    return highest;
}

// Moves the beliefs of one end toward what the link makes of each label. Half the difference would
// make them equal; going further converges several times faster.
static void diffuse(diffusion *d, size_t index, size_t end, double temperature) {
    const pv_part *part = d->part;
    const pv_link *link = &part->links[index];
    uint32_t unit = end ? link->b : link->a;
    const uint32_t *far_mask = part->units[end ? link->a : link->b].mask;
    double *near = message_at(d, index, end), *beliefs = d->beliefs + unit * part->labels;
    const double *far = message_at(d, index, !end);
    double top = highest_in(part, far, far_mask, far_mask);
    for (size_t label = 0; label < part->labels; label++) {
        double below = (far[label] - top) / temperature;
        d->weights[label] = below > -20 && pv_mask_has(far_mask, label) ? expf((float)below) : 0;
    }
    PV_EACH_LABEL (label, part->units[unit].mask, part->words) {
        const uint32_t *allowed = pv_link_allows(part, link, unit, label);
        double weight = 0;
        for (size_t other = 0; other < part->labels; other++)
            weight += pv_mask_has(allowed, other) ? d->weights[other] : 0;
        double support = weight > 1e-6 ? temperature * logf((float)weight)
                                       : highest_in(part, far, far_mask, allowed) - top;
        // A label with no support at all only needs to fall far behind.
        double moved =
            0.92 * (near[label] + fmax(support, -4 * d->contest->widest) - beliefs[label]);
        beliefs[label] += moved;
        near[label] -= moved;
    }
}

static double bound_of(const diffusion *d) {
    const pv_part *part = d->part;
    long double bound = 0;
    for (size_t unit = 0; unit < part->unit_count; unit++)
        bound += highest_in(part, d->beliefs + unit * part->labels, part->units[unit].mask,
                            part->units[unit].mask);
    for (size_t index = 0; index < part->link_count; index++) {
        const pv_link *link = &part->links[index];
        double highest = -INFINITY;
        PV_EACH_LABEL (label, part->units[link->a].mask, part->words)
            highest = fmax(highest,
                           message_at(d, index, 0)[label] +
                               highest_in(part, message_at(d, index, 1), part->units[link->b].mask,
                                          pv_link_allows(part, link, link->a, label)));
        bound += highest;
    }
    return (double)bound;
}

// The temperature falls by the same factor at each sweep, or faster if time is short.
static pv_status anneal(diffusion *d) {
    const pv_part *part = d->part;
    double sweeps = fmin(50 + 2 * (double)part->link_count, 150 + 1e6 / (double)part->link_count);
    double start = pv_now(),
           time = pv_contest_time_after(d->contest, d->contest->whole ? 0.2 : 0.5) - start;
    for (double done = 0; done < 1 && time > 0;) {
        double temperature = d->contest->typical * 0.05 * pow(0.01, done);
        for (size_t link = 0; link < part->link_count; link++) {
            if (link % 65536 == 0) PV_TRY(pv_solving_show(&d->contest->search, -1));
            diffuse(d, link, 0, temperature);
            diffuse(d, link, 1, temperature);
        }
        done = fmax(done + 1 / sweeps, (pv_now() - start) / time);
    }
    return PV_OK;
}

// Leaves each unit its best labelling's label, and those that are this near its highest belief.
static void narrow(const diffusion *d, double nearness, pv_part *narrowed) {
    const pv_part *part = d->part;
    for (size_t unit = 0; unit < part->unit_count; unit++) {
        const uint32_t *mask = part->units[unit].mask;
        const double *beliefs = d->beliefs + unit * part->labels;
        double least = highest_in(part, beliefs, mask, mask) - nearness;
        uint32_t *kept = memset(narrowed->units[unit].mask, 0, part->words * sizeof *mask);
        pv_mask_set(kept, (size_t)d->contest->best[unit]);
        PV_EACH_LABEL (label, mask, part->words)
            if (beliefs[label] >= least) pv_mask_set(kept, (size_t)label);
    }
}

static pv_status eliminate_around(diffusion *d, double bound, int32_t *labels, pv_arena *arena) {
    enum { PATIENCE = 40 };
    pv_contest *contest = d->contest;
    pv_part part = *d->part;
    part.units = pv_arena_copy(arena, part.units, part.unit_count * sizeof *part.units);
    uint32_t *masks = PV_NEW(arena, uint32_t, part.unit_count * part.words);
    if (arena->failed) return pv_fail_memory(contest->search.err);
    for (size_t unit = 0; unit < part.unit_count; unit++)
        part.units[unit].mask = masks + unit * part.words;
    pv_solving search = contest->search;
    search.deadline = pv_contest_time_after(contest, contest->whole ? 0.2 : 0.7);
    pv_random random = {1};
    for (size_t idle = 0; !pv_contest_is_settled(contest); idle++) {
        // Whole values tie often, and annealing crosses ties sooner.
        bool persists = !contest->whole && pv_contest_is_wide(contest);
        if (idle >= PATIENCE + (persists ? 2 * part.unit_count : 0)) break;
        double before = contest->value;
        double nearness =
            fmin(bound - before, contest->typical * pow(0.01, pv_random_uniform(&random)));
        pv_elimination limits = {idle % PATIENCE < PATIENCE / 2 ? 2048 : 16384, INFINITY, &random};
        bool exact;
        narrow(d, nearness, &part);
        memcpy(labels, contest->best, part.unit_count * sizeof *labels);
        pv_status status = pv_solving_tick(&search, -1);
        if (status == PV_OK)
            status =
                pv_eliminate(&part, &limits, &search, &(pv_solution){.labels = labels}, &exact);
        if (status != PV_OK) return status == PV_ERROR_LIMIT ? PV_OK : status;
        if (pv_contest_offer(contest, labels) && exact)
            pv_contest_bound(contest, fmax(contest->value, bound - nearness));
        if (contest->value > before + pv_contest_least_gain(contest)) idle = 0;
    }
    return PV_OK;
}

pv_status pv_search_beliefs(pv_contest *contest, pv_arena *arena) {
    enum { MOST_MESSAGES = 1 << 26 };
    const pv_part *part = &contest->part;
    if (2 * part->link_count * part->labels > MOST_MESSAGES || pv_now() > contest->search.settle_by)
        return PV_OK;
    pv_part believed = *part;
    diffusion d = {contest, part, pv_part_own_values(&believed, arena),
                   PV_NEW(arena, double, 2 * part->link_count * part->labels),
                   PV_NEW(arena, double, part->labels)};
    int32_t *labels = PV_NEW(arena, int32_t, part->unit_count);
    if (arena->failed) return pv_fail_memory(contest->search.err);
    for (size_t unit = 0; unit < part->unit_count; unit++)
        memcpy(d.beliefs + unit * part->labels, part->units[unit].values,
               part->labels * sizeof *d.beliefs);
    PV_TRY(anneal(&d));
    double bound = bound_of(&d);
    pv_contest_bound(contest, bound);
    if (pv_contest_is_settled(contest)) return PV_OK;
    // Mending by the beliefs keeps nearer to the relaxation than mending by the values.
    pv_contest guide;
    if (!pv_contest_open(&guide, &believed, &contest->search, arena))
        return pv_fail_memory(contest->search.err);
    pv_part_best_labels(&believed, labels);
    PV_TRY(pv_search_moves(&guide, labels, NULL));
    PV_TRY(pv_search_moves(contest, labels, NULL));
    return pv_contest_has_best(contest) ? eliminate_around(&d, bound, labels, arena) : PV_OK;
}
