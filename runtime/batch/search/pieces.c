// Hands each piece that a labelling breaks to the cheapest method that suits it.
#include "runtime/batch/search/search.h"

static pv_part_solver *const exact_solvers[] = {[PV_METHOD_VITERBI] = pv_solve_viterbi,
                                                [PV_METHOD_ASSIGNMENT] = pv_solve_assignment,
                                                [PV_METHOD_FLOW] = pv_solve_flow,
                                                [PV_METHOD_KNAPSACK] = pv_solve_knapsack,
                                                [PV_METHOD_ELIMINATION] = pv_solve_elimination,
                                                [PV_METHOD_CUT] = pv_solve_cut,
                                                [PV_METHOD_ENUMERATION] = pv_solve_enumeration};

// They may take several times the piece's share, but leave time for a search.
static pv_status try_exact_methods(const pv_part *part, pv_solving *search, pv_arena *arena,
                                   pv_solution *answer) {
    pv_solving exact = *search;
    if (search->deadline) {
        double now = pv_now();
        exact.deadline = now + 0.85 * (search->deadline - now);
        if (search->settle_by)
            exact.deadline = fmin(exact.deadline, now + 4 * (search->settle_by - now));
    }
    for (size_t method = PV_METHOD_VITERBI; method < PV_COUNT(exact_solvers); method++) {
        if (search->methods_off >> method & 1) continue;
        pv_status status = exact_solvers[method](part, &exact, arena, answer);
        if (status == PV_ERROR_LIMIT) break;
        search->parts[method] += answer->finding != PV_UNSUITED;
        if (status != PV_OK || answer->finding != PV_UNSUITED) return status;
    }
    answer->finding = PV_UNSUITED;
    return PV_OK;
}

static void give_up(const pv_part *part, const pv_solving *search, pv_arena *arena,
                    pv_solution *answer) {
    answer->finding = PV_NONE_OBEYS;
    const pv_unit *unit = part->units, *last = unit + part->unit_count - 1;
    while (unit < last && !unit->row_count) unit++;
    answer->troubled_row = part->cap_count ? part->caps->row : unit->row_count ? unit->rows[0] : 0;
    if (!search->why) return;
    const pv_cap *hopeless = pv_clue_hopeless_cap(part, arena, &(double){0});
    if (hopeless) answer->troubled_row = hopeless->row;
    if (!search->why->size) pv_clue_caps(part, arena, search->why);
    search->why->failed |= arena->failed;
}

static pv_status solve_piece(const pv_pieces *split, size_t piece, pv_solving *search,
                             pv_arena *arena, pv_solution *whole) {
    pv_part part;
    const uint32_t *units = pv_bucket_items(&split->units, piece);
    if (!pv_pieces_get(split, piece, arena, &part) || !pv_piece_gather(&part, &units, arena))
        return pv_fail_memory(search->err);
    pv_solution answer = {.labels = PV_NEW(arena, int32_t, part.unit_count)};
    if (!answer.labels) return pv_fail_memory(search->err);
    for (size_t i = 0; i < part.unit_count; i++) answer.labels[i] = whole->labels[units[i]];
    if (search->effort != PV_EFFORT_ANY) PV_TRY(try_exact_methods(&part, search, arena, &answer));
    if (answer.finding == PV_UNSUITED && search->effort != PV_EFFORT_EXACT)
        PV_TRY(pv_solve_by_search(&part, search, arena, &answer));
    whole->finding = answer.finding;
    if (answer.finding == PV_NONE_OBEYS) give_up(&part, search, arena, whole);
    if (answer.finding != PV_FOUND) return PV_OK;
    for (size_t i = 0; i < part.unit_count; i++) whole->labels[units[i]] = answer.labels[i];
    whole->doubt = pv_gap_plus(whole->doubt, answer.doubt);
    return PV_OK;
}

static pv_status solve_pieces(const pv_part *whole, pv_solving *search, pv_arena *arena,
                              pv_solution *answer) {
    pv_pieces split;
    if (!pv_pieces_find(whole, answer->labels, arena, &split)) return pv_fail_memory(search->err);
    if (pv_bucket_size(&split.caps, split.count)) {
        pv_part hopeless = *whole;
        hopeless.caps += *pv_bucket_items(&split.caps, split.count);
        hopeless.cap_count = 1;
        give_up(&hopeless, search, arena, answer);
    }
    pv_schedule schedule = {search->settle_by, .left = split.units.starts[split.count]};
    for (size_t piece = 0; piece < split.count && answer->finding == PV_FOUND; piece++) {
        if (piece % 256 == 255)
            PV_TRY(pv_solving_show(search, (double)piece / (double)split.count));
        search->settle_by =
            pv_schedule_next(&schedule, (double)pv_bucket_size(&split.units, piece));
        pv_arena piece_arena = {0};
        pv_status status = solve_piece(&split, piece, search, &piece_arena, answer);
        pv_arena_free(&piece_arena);
        search->settle_by = schedule.settle_by;
        answer->pieces_left = piece + 1 < split.count;
        PV_TRY(status);
    }
    return PV_OK;
}

pv_status pv_solve_pieces(const pv_part *whole, pv_solving *search, pv_solution *answer) {
    pv_arena arena = {0};
    answer->finding = PV_FOUND;
    answer->doubt = (pv_gap){0};
    pv_status status = solve_pieces(whole, search, &arena, answer);
    pv_arena_free(&arena);
    return status;
}

pv_status pv_solve_within(const pv_contest *contest, const pv_part *part, pv_effort effort,
                          pv_solution *answer) {
    pv_solving search = contest->search;
    search.effort = effort;
    search.methods_off = 0;
    search.deadline = search.settle_by;
    if (effort == PV_EFFORT_EXACT)
        search.settle_by = 0; // Nothing takes over from one that is slow.
    pv_part_best_labels(part, answer->labels);
    return pv_solve_pieces(part, &search, answer);
}
