// Starts with each unit at its best label, and hands each piece that this breaks to the cheapest
// method that suits it. While the result breaks pairs, those become links, and the pieces that they
// join are solved again. Each labelling is the best under fewer rules, so the last is the best.
#include "runtime/batch/label.h"

#include <math.h>

#include "runtime/batch/model/build.h"
#include "runtime/batch/model/part.h"
#include "runtime/batch/solvers/solvers.h"

typedef struct labeller {
    pv_build build;
    pv_solving *search;
    pv_labelling *result;
    int32_t *labels; // by unit
    pv_gap *gaps;    // by unit, once there are any; a piece's stands at its first
    pv_arena round_arena, piece_arena;
    bool unsettled; // the stand-ins turned out to need their own sizes
} labeller;

pv_status pv_solving_out_of_time(const pv_solving *search) {
    return pv_fail(search->err, PV_ERROR_LIMIT,
                   "time ran out before any labelling was found that obeys the batch rules: raise "
                   "--time-limit, or solve fewer rows at once with --batch-size");
}

pv_status pv_solving_tick(const pv_solving *search, double done) {
    if (search->deadline && pv_now() > search->deadline) return pv_solving_out_of_time(search);
    return pv_job_progress(search->job, search->err, "solving", done, "batch rules");
}

static void give_up(labeller *l, const pv_part *part) {
    const pv_unit *unit = part->units;
    l->result->found = false;
    l->result->troubled_row = part->cap_count ? part->caps->row : unit->rows[0];
    pv_buffer *why = l->search->why;
    if (why && !why->size) pv_clue_caps(part, &l->piece_arena, why);
}

static pv_part_solver *const solvers[PV_METHOD_COUNT] = {
    [PV_METHOD_VITERBI] = pv_solve_viterbi,
    [PV_METHOD_ASSIGNMENT] = pv_solve_assignment,
    [PV_METHOD_FLOW] = pv_solve_flow,
    [PV_METHOD_ENUMERATION] = pv_solve_enumeration,
    [PV_METHOD_CBC] = pv_solve_cbc};

// Under a time limit, the pieces that are left share the time by their sizes.
static pv_status solve_piece(labeller *l, const pv_pieces *split, size_t piece) {
    pv_solving *search = l->search;
    pv_part part;
    pv_arena_free(&l->piece_arena);
    if (!pv_pieces_get(split, piece, &l->piece_arena, &part)) return pv_fail_memory(search->err);
    pv_solution answer = {.labels = PV_NEW(&l->piece_arena, int32_t, part.unit_count)};
    if (!answer.labels) return pv_fail_memory(search->err);
    double settle_by = search->settle_by, now = settle_by ? pv_now() : 0;
    double left = split->units.starts[split->count] - split->units.starts[piece];
    if (now < settle_by)
        search->settle_by = now + (settle_by - now) * (double)part.unit_count / left;
    pv_status status = PV_OK;
    for (size_t method = PV_METHOD_VITERBI; !status && answer.finding == PV_UNSUITED; method++) {
        if (method != PV_METHOD_CBC && (search->methods_off >> method & 1)) continue;
        status = solvers[method](&part, search, &l->piece_arena, &answer);
        search->parts[method] += answer.finding != PV_UNSUITED;
    }
    search->settle_by = settle_by;
    PV_TRY(status);
    if (answer.finding == PV_NONE_OBEYS) {
        give_up(l, &part);
        return PV_OK;
    }
    if (!l->gaps && (answer.doubt.score > 0 || answer.doubt.rank > 0)) {
        l->gaps = PV_NEW(&l->build.arena, pv_gap, split->whole->unit_count);
        if (!l->gaps) return pv_fail_memory(search->err);
    }
    const uint32_t *units = pv_bucket_items(&split->units, piece);
    for (size_t i = 0; i < part.unit_count; i++) {
        l->labels[units[i]] = answer.labels[i];
        if (l->gaps) l->gaps[units[i]] = i == 0 ? answer.doubt : (pv_gap){0};
    }
    return PV_OK;
}

static pv_status solve_round(labeller *l) {
    const pv_part *whole = &l->build.part;
    pv_pieces split;
    pv_arena_free(&l->round_arena);
    if (!pv_pieces_find(whole, l->labels, &l->round_arena, &split))
        return pv_fail_memory(l->search->err);
    if (pv_bucket_size(&split.caps, split.count)) {
        pv_part hopeless = *whole;
        hopeless.caps += *pv_bucket_items(&split.caps, split.count);
        hopeless.cap_count = 1;
        give_up(l, &hopeless);
    }
    for (size_t piece = 0; piece < split.count && l->result->found; piece++) {
        if (piece % 1024 == 1023)
            PV_TRY(pv_solving_tick(l->search, (double)piece / (double)split.count));
        PV_TRY(solve_piece(l, &split, piece));
    }
    return PV_OK;
}

static pv_status finish(labeller *l) {
    const pv_part *part = &l->build.part;
    pv_labelling *result = l->result;
    l->unsettled = !pv_stand_ins_suffice(part, l->labels);
    if (l->unsettled) return PV_OK;
    result->doubt.score = part->blur;
    for (size_t index = 0; index < part->unit_count; index++) {
        const pv_unit *unit = &part->units[index];
        for (size_t i = 0; i < unit->row_count; i++)
            result->labels[unit->rows[i]] = l->labels[index];
        l->search->parts[PV_METHOD_MERGE] += unit->row_count > 1;
        if (!l->gaps) continue;
        result->doubt.score += l->gaps[index].score;
        result->doubt.rank = fmax(result->doubt.rank, l->gaps[index].rank);
    }
    return result->hook ? result->hook(result->context, &l->build, l->labels) : PV_OK;
}

static pv_status label(labeller *l) {
    const pv_part *part = &l->build.part;
    PV_TRY(pv_build_part(&l->build));
    l->labels = PV_NEW(&l->build.arena, int32_t, part->unit_count);
    if (!l->labels) return pv_fail_memory(l->search->err);
    for (size_t unit = 0; unit < part->unit_count; unit++)
        l->labels[unit] = pv_unit_best(part, &part->units[unit], NULL);
    for (size_t round = 0;; round++) {
        for (const pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
            if (pv_mask_next(unit->mask, part->words, 0) >= 0) continue;
            l->result->found = false;
            l->result->troubled_row = unit->rows[0];
            if (l->search->why) pv_clue_empty_unit(part, unit, l->search->why);
            return PV_OK;
        }
        if (part->link_count || part->cap_count || round) PV_TRY(solve_round(l));
        if (!l->result->found) break;
        bool added;
        PV_TRY(pv_build_broken_pairs(&l->build, l->labels, &added));
        if (!added) return finish(l);
        if (round) PV_TRY(pv_solving_tick(l->search, -1));
    }
    return PV_OK;
}

pv_status pv_label_cluster(pv_catalog *catalog, const pv_request *request, pv_solving *search,
                           pv_labelling *labelling) {
    pv_request ranked = *request;
    for (double beyond = 0;; beyond = ranked.stand_ins.least) {
        ranked.stand_ins = pv_stand_ins_find(request, catalog->labels, beyond);
        labeller l = {
            .build = {catalog, &ranked, labelling->hook != NULL, search->err, .arena = {0}},
            .search = search,
            .result = labelling};
        labelling->found = true;
        labelling->doubt = (pv_gap){0};
        pv_status status = label(&l);
        pv_build_free(&l.build);
        pv_arena_free(&l.round_arena);
        pv_arena_free(&l.piece_arena);
        if (status != PV_OK || !l.unsettled) return status;
    }
}
