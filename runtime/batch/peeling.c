// Sheds rows by trial, where a `gap` or `ratio` is in the way. Among few rows every choice is
// tried. Otherwise rows are sorted into classes by their groups and their allowed labels. It tries
// dropping more and more of the lowest scoring rows of one class, or of all alike, until the rest
// have a labelling, and then fewer again.
#include "runtime/batch/capacity.h"

enum { MOST_CLASSES = 32 };

static const double time_allowed = 10;

typedef struct peeler {
    pv_catalog *catalog;
    const pv_request *request;
    pv_solving search; // for the trials
    pv_arena arena;
    // By position. Fixed rows are in no class.
    uint32_t *class_of;
    double *scores;  // the highest
    uint32_t *order; // positions, by rising score
    size_t class_count;
    bool *dropped;
    uint32_t *rows;  // those that stay
    int32_t *labels; // by row
} peeler;

static bool sort_rows(peeler *p) {
    const pv_layout *layout = p->catalog->layout;
    const pv_request *request = p->request;
    size_t groupings = p->catalog->cap_grouping_count;
    uint32_t *key = PV_NEW(&p->arena, uint32_t, groupings + layout->words);
    pv_names classes = {0};
    for (uint32_t i = 0; !p->arena.failed && i < request->count; i++) {
        uint32_t row = request->rows[i];
        const uint32_t *mask = request->masks + row * layout->words;
        p->order[i] = i;
        p->scores[i] = -INFINITY;
        PV_EACH_LABEL (label, mask, layout->words)
            p->scores[i] =
                fmax(p->scores[i], request->scores[row * layout->labels + (size_t)label]);
        p->class_of[i] = PV_NONE;
        if (pv_request_fixes(request, row)) continue;
        for (size_t k = 0; k < groupings; k++) key[k] = p->catalog->cap_groupings[k]->group_of[row];
        memcpy(key + groupings, mask, layout->words * sizeof *mask);
        int32_t number = pv_names_add(&classes, key, (groupings + layout->words) * sizeof *key);
        p->arena.failed |= number < 0;
        p->class_of[i] = (uint32_t)number;
    }
    p->class_count = classes.count;
    pv_names_free(&classes);
    if (p->arena.failed) return false;
    pv_sort_by_key(p->order, request->count, p->scores);
    return true;
}

// The request without so many rows of a class. The class after the last is all of them.
static pv_request without(peeler *p, size_t class, size_t count) {
    pv_request kept = *p->request;
    for (size_t i = 0; i < kept.count; i++) {
        uint32_t at = p->order[i], own = p->class_of[at];
        p->dropped[at] = count && own != PV_NONE && (own == class || class == p->class_count);
        count -= p->dropped[at];
    }
    kept.rows = p->rows;
    kept.count = 0;
    for (size_t i = 0; i < p->request->count; i++)
        if (!p->dropped[i]) p->rows[kept.count++] = p->request->rows[i];
    return kept;
}

static pv_status try_without(peeler *p, size_t class, size_t count, double until, bool *obeys) {
    pv_request kept = without(p, class, count);
    pv_labelling labelling = {.labels = p->labels};
    kept.scores = NULL;
    kept.keep = NULL;
    kept.avoided = NULL;
    *obeys = false;
    if (!kept.count || kept.count == p->request->count || pv_now() > until) return PV_OK;
    p->search.deadline = pv_now() + (until - pv_now()) / 8;
    pv_status status = pv_label_cluster(p->catalog, &kept, &p->search, &labelling);
    *obeys = status == PV_OK && labelling.found;
    return status == PV_ERROR_LIMIT ? PV_OK : status;
}

static pv_status peel(peeler *p, pv_solving *search, pv_labelling *labelling) {
    size_t rows = p->request->count;
    p->class_of = PV_NEW(&p->arena, uint32_t, rows);
    p->scores = PV_NEW(&p->arena, double, rows);
    p->order = PV_NEW(&p->arena, uint32_t, rows);
    p->dropped = PV_NEW(&p->arena, bool, rows);
    p->rows = PV_NEW(&p->arena, uint32_t, rows);
    if (!sort_rows(p)) return pv_fail_memory(search->err);
    double until = pv_now() + (search->deadline ? (search->deadline - pv_now()) / 2 : time_allowed);
    size_t best_class = 0, fewest = 0, too_few = 0;
    size_t first = p->class_count <= MOST_CLASSES ? 0 : p->class_count;
    for (size_t count = 1; !fewest && too_few + 1 < rows; count += 1 + count / 4) {
        if (count >= rows) count = rows - 1;
        for (size_t class = first; class <= p->class_count; class ++) {
            bool obeys;
            size_t low = too_few, high = fewest ? fewest - 1 : count;
            PV_TRY(try_without(p, class, high > low ? high : 0, until, &obeys));
            if (!obeys) continue;
            while (low + 1 < high) {
                size_t middle = low + (high - low) / 2;
                PV_TRY(try_without(p, class, middle, until, &obeys));
                if (obeys)
                    high = middle;
                else
                    low = middle;
            }
            best_class = class;
            fewest = high;
        }
        if (!fewest) too_few = count;
    }
    if (!fewest) return PV_OK;
    pv_request kept = without(p, best_class, fewest);
    for (size_t i = 0; i < rows; i++) labelling->labels[p->request->rows[i]] = PV_NO_LABEL;
    return pv_label_cluster(p->catalog, &kept, search, labelling);
}

pv_status pv_peel_rows(pv_shedding *shedding, const pv_request *request, pv_labelling *labelling) {
    peeler p = {shedding->catalog, request, *shedding->search, .labels = labelling->labels};
    p.search.settle_by = 0;
    pv_status status = peel(&p, shedding->search, labelling);
    pv_arena_free(&p.arena);
    return status;
}

typedef struct chooser {
    pv_shedding *shedding;
    const pv_request *request;
    uint32_t *rows, *best_rows; // those that stay
    int32_t *labels;            // by row
    size_t best_count;
    pv_worth best;
    bool unproved;
} chooser;

static pv_status judge(chooser *c, size_t count) {
    pv_request kept = *c->request;
    pv_labelling labelling = {.labels = c->labels};
    kept.rows = c->rows;
    kept.count = count;
    pv_status status =
        pv_label_cluster(c->shedding->catalog, &kept, c->shedding->search, &labelling);
    c->unproved |= status == PV_ERROR_LIMIT || pv_gap_is_open(labelling.doubt);
    if (status != PV_OK || !labelling.found) return status == PV_ERROR_LIMIT ? PV_OK : status;
    double many = 2 * (double)count + 1;
    kept.stand_ins = pv_stand_ins_find(c->request, c->shedding->catalog->labels, 0);
    pv_part part = {
        .request = &kept,
        .labels = c->shedding->catalog->labels,
        .ranks = {.infinite = many, .change = many * many, .avoid = many * many * many}};
    pv_worth total = {0};
    for (const uint32_t *row = c->rows; row < c->rows + count; row++)
        total = pv_worth_plus(
            total, pv_unit_worth(&part, &(pv_unit){.rows = row, .row_count = 1}, c->labels[*row]));
    if (c->best_count && !pv_worth_beats(total, c->best)) return PV_OK;
    c->best = total;
    c->best_count = count;
    memcpy(c->best_rows, c->rows, count * sizeof *c->rows);
    return PV_OK;
}

// Of the rows from position `next` on, so many are yet to be dropped. `count` stay so far.
static pv_status choose(chooser *c, size_t next, size_t to_drop, size_t count) {
    const pv_request *request = c->request;
    if (to_drop > request->count - next) return PV_OK;
    if (next == request->count) return judge(c, count);
    double deadline = c->shedding->search->deadline;
    c->unproved |= deadline && pv_now() > deadline;
    if (c->unproved) return PV_OK;
    uint32_t row = request->rows[next];
    if (to_drop && !pv_request_fixes(request, row)) PV_TRY(choose(c, next + 1, to_drop - 1, count));
    c->rows[count] = row;
    return choose(c, next + 1, to_drop, count + 1);
}

pv_status pv_try_all_drops(pv_shedding *shedding, const pv_request *request, size_t least,
                           size_t most, pv_labelling *labelling) {
    enum { MOST_ROWS = 24, MOST_TRIALS = 1100, MOST_IN_A_CALL = 50000 };
    uint32_t rows[MOST_ROWS], best_rows[MOST_ROWS];
    if (request->count > MOST_ROWS) return PV_OK;
    if (!shedding->trial_labels)
        shedding->trial_labels = PV_NEW(&shedding->arena, int32_t, shedding->catalog->layout->rows);
    if (!shedding->trial_labels) return pv_fail_memory(shedding->search->err);
    chooser c = {shedding, request, rows, best_rows, .labels = shedding->trial_labels};
    double ways = 1, trials = 0;
    for (size_t dropped = 1; dropped <= most && dropped < request->count && !c.best_count;
         dropped++) {
        ways *= (double)(request->count - dropped + 1) / (double)dropped;
        if (dropped < least) continue;
        trials += ways;
        if (trials > MOST_TRIALS || shedding->trials > MOST_IN_A_CALL) return PV_OK;
        shedding->trials += ways;
        PV_TRY(choose(&c, 0, dropped, 0));
    }
    if (!c.best_count || c.unproved) return PV_OK;
    pv_request kept = *request;
    kept.rows = best_rows;
    kept.count = c.best_count;
    for (size_t i = 0; i < request->count; i++) labelling->labels[request->rows[i]] = PV_NO_LABEL;
    return pv_label_cluster(shedding->catalog, &kept, shedding->search, labelling);
}
