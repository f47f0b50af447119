// Starts with each unit at its best label, and labels anew each piece that this breaks.
//
// Pairs that have no links yet get them as a labelling is found to break them, and the pieces that
// they join are solved again. Each labelling is the best under fewer rules, so the last is the
// best. That goes on while the pieces stay easy. Then all the pairs are listed, if they are few
// enough. If not, the rounds go on, and each is also mended into a labelling that obeys.
#include "runtime/batch/label.h"

#include "runtime/batch/model/build.h"
#include "runtime/batch/search/search.h"

enum { MOST_EXACT_ROUNDS = 30, MOST_MENDING_ROUNDS = 300, MOST_UNIFORM = 16 };

typedef struct labeller {
    pv_build build;
    pv_solving *search;
    pv_solution answer;
    bool has_reserved;
    bool unsettled; // the stand-ins turned out to need their own sizes
} labeller;

static pv_status solve(labeller *l, pv_solving *search, pv_solution *answer) {
    const pv_part *part = &l->build.part;
    for (const pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
        if (pv_mask_next(unit->mask, part->words, 0) >= 0) continue;
        answer->finding = PV_NONE_OBEYS;
        answer->troubled_row = unit->rows[0];
        if (search->why) pv_clue_empty_unit(part, unit, search->why);
        return PV_OK;
    }
    pv_status status = pv_solve_pieces(part, search, answer);
    if (search != l->search) memcpy(l->search->parts, search->parts, sizeof search->parts);
    return status;
}

// Leaves the checker time for the pairs: more than one search for them takes.
static void reserve(labeller *l, double seconds) {
    l->has_reserved = true;
    if (l->search->settle_by)
        l->search->settle_by -= fmax(2 * seconds, 1.5e-5 * (double)l->build.request->count);
}

// Up to so many rounds, while there is time. The finding is PV_UNSUITED unless they end by
// themselves.
static pv_status solve_in_rounds(labeller *l, pv_effort effort, size_t rounds, double until,
                                 pv_solution *answer) {
    pv_solving search = *l->search;
    search.effort = effort;
    for (size_t round = 0; round < rounds && (round == 0 || !until || pv_now() < until); round++) {
        bool added;
        PV_TRY(solve(l, &search, answer));
        if (answer->finding != PV_FOUND) return PV_OK;
        if (effort == PV_EFFORT_EXACT && answer->doubt.score > 0) break;
        double start = pv_now();
        PV_TRY(pv_build_broken_pairs(&l->build, answer->labels, &added));
        if (!l->has_reserved) reserve(l, pv_now() - start);
        if (!added) return PV_OK;
        if (round) PV_TRY(pv_solving_show(&search, -1));
    }
    answer->finding = PV_UNSUITED;
    return PV_OK;
}

static pv_worth total_worth(const pv_part *part, const int32_t *labels) {
    pv_worth total = {0};
    for (size_t unit = 0; unit < part->unit_count; unit++)
        total = pv_worth_plus(total, pv_unit_worth(part, &part->units[unit], labels[unit]));
    return total;
}

static void keep_if_better(labeller *l, const pv_solution *found) {
    const pv_part *part = &l->build.part;
    if (found->finding != PV_FOUND) return;
    if (l->answer.finding == PV_FOUND &&
        !pv_worth_beats(total_worth(part, found->labels), total_worth(part, l->answer.labels)))
        return;
    l->answer.finding = PV_FOUND;
    memcpy(l->answer.labels, found->labels, part->unit_count * sizeof *found->labels);
}

static pv_status mend(labeller *l, int32_t *labels, size_t rounds, double until) {
    pv_solution mended = {.labels = labels};
    PV_TRY(solve_in_rounds(l, PV_EFFORT_ANY, rounds, until, &mended));
    keep_if_better(l, &mended);
    return PV_OK;
}

// Tries one label for all: each with little mending, and failing that with much.
static pv_status mend_uniform(labeller *l, int32_t *labels, double deadline) {
    const pv_part *part = &l->build.part;
    for (size_t hard = 0; hard < 2 && l->answer.finding != PV_FOUND; hard++) {
        for (size_t label = 0; label < part->labels && label < MOST_UNIFORM; label++) {
            if (hard && (l->answer.finding == PV_FOUND || pv_now() > deadline)) break;
            pv_part_uniform_labels(part, (int32_t)label, labels);
            PV_TRY(mend(l, labels, hard ? MOST_MENDING_ROUNDS / 10 : 1, deadline));
        }
    }
    return PV_OK;
}

// For pairs that are too many to list. Each round bounds the best, and is mended to come near it.
static pv_status solve_dense(labeller *l) {
    const pv_part *part = &l->build.part;
    pv_solving times = pv_solving_with_times(l->search);
    pv_solution relaxed = {.labels = PV_NEW(&l->build.arena, int32_t, part->unit_count)};
    int32_t *copy = PV_NEW(&l->build.arena, int32_t, part->unit_count);
    if (l->build.arena.failed) return pv_fail_memory(times.err);
    pv_part_best_labels(part, relaxed.labels);
    pv_worth top = total_worth(part, relaxed.labels), bound = top;
    double rank_doubt = 0;
    l->answer.finding = PV_UNSUITED;
    PV_TRY(mend_uniform(l, copy, (pv_now() + times.deadline) / 2));
    for (bool added = true; added;) {
        memcpy(copy, relaxed.labels, part->unit_count * sizeof *copy);
        PV_TRY(mend(l, copy, MOST_MENDING_ROUNDS,
                    l->answer.finding == PV_FOUND ? times.settle_by : times.deadline));
        bool has_best = l->answer.finding == PV_FOUND;
        if (pv_now() > (has_best ? times.settle_by : times.deadline)) break;
        pv_solving search = times;
        memcpy(search.parts, l->search->parts, sizeof search.parts);
        pv_solving_share(&search, 0.3);
        if (has_best) search.deadline = times.settle_by;
        if (pv_gap_is_open(relaxed.doubt)) pv_part_best_labels(part, relaxed.labels);
        pv_status status = solve(l, &search, &relaxed);
        if (status == PV_ERROR_LIMIT && has_best) break;
        PV_TRY(status);
        if (relaxed.finding == PV_NONE_OBEYS && !has_best) l->answer = relaxed;
        if (relaxed.finding == PV_NONE_OBEYS) return PV_OK;
        bound = total_worth(part, relaxed.labels);
        bound.score += relaxed.doubt.score;
        rank_doubt = relaxed.doubt.rank;
        PV_TRY(pv_build_broken_pairs(&l->build, relaxed.labels, &added));
        if (!added) keep_if_better(l, &relaxed);
    }
    if (l->answer.finding != PV_FOUND) return pv_solving_out_of_time(&times);
    pv_worth best = total_worth(part, l->answer.labels);
    l->answer.doubt =
        (pv_gap){fmax(0, (best.rank == bound.rank ? bound : top).score - best.score), rank_doubt};
    if (best.rank < bound.rank)
        l->answer.doubt.rank =
            1 - (1 - rank_doubt) * (top.rank - bound.rank) / (top.rank - best.rank);
    return PV_OK;
}

static pv_status find_labels(labeller *l) {
    const pv_part *part = &l->build.part;
    PV_TRY(pv_build_part(&l->build));
    l->answer.labels = PV_NEW(&l->build.arena, int32_t, part->unit_count);
    if (!l->answer.labels) return pv_fail_memory(l->search->err);
    pv_part_best_labels(part, l->answer.labels);
    if (!l->build.open_groups) return solve(l, l->search, &l->answer);

    pv_solving early = *l->search;
    pv_solving_share(&early, 0.3);
    PV_TRY(solve_in_rounds(l, PV_EFFORT_EXACT, MOST_EXACT_ROUNDS, early.settle_by, &l->answer));
    if (l->answer.finding != PV_UNSUITED) return PV_OK;
    early = *l->search;
    pv_solving_share(&early, 0.4);
    PV_TRY(pv_build_all_pairs(&l->build, early.settle_by));
    if (l->build.open_groups) return solve_dense(l);
    pv_part_best_labels(part, l->answer.labels);
    return solve(l, l->search, &l->answer);
}

static pv_status label(labeller *l, pv_labelling *result) {
    const pv_part *part = &l->build.part;
    PV_TRY(find_labels(l));
    const int32_t *labels = l->answer.labels;
    result->found = l->answer.finding == PV_FOUND;
    result->troubled_row = l->answer.troubled_row;
    result->pieces_left = l->answer.pieces_left;
    l->unsettled = result->found && !pv_stand_ins_suffice(part, labels);
    if (!result->found || l->unsettled) return PV_OK;
    result->doubt = l->answer.doubt;
    result->doubt.score += part->blur;
    for (size_t index = 0; index < part->unit_count; index++) {
        const pv_unit *unit = &part->units[index];
        for (size_t i = 0; i < unit->row_count; i++) result->labels[unit->rows[i]] = labels[index];
        l->search->parts[PV_METHOD_MERGE] += unit->row_count > 1;
    }
    return result->hook ? result->hook(result->context, &l->build, labels) : PV_OK;
}

pv_status pv_label_cluster(pv_catalog *catalog, const pv_request *request, pv_solving *search,
                           pv_labelling *labelling) {
    pv_request ranked = *request;
    for (double beyond = 0;; beyond = ranked.stand_ins.least) {
        ranked.stand_ins = pv_stand_ins_find(request, catalog->labels, beyond);
        labeller l = {.build = {catalog, &ranked, labelling->hook != NULL, search->err,
                                .skips_orders = search->methods_off >> PV_METHOD_CUT & 1},
                      .search = search};
        labelling->found = false;
        labelling->doubt = (pv_gap){0};
        pv_status status = label(&l, labelling);
        pv_build_free(&l.build);
        if (status != PV_OK || !l.unsettled) return status;
    }
}
