// Tries each moved row back at its own label, against the notes, links and caps of the final part.
#include "runtime/batch/label.h"

#include <stdlib.h>

#include "runtime/batch/model/build.h"

typedef struct blaming {
    const pv_blame_sheet *sheet;
    const pv_build *build;
    const pv_part *part;
    const int32_t *labels; // by unit
    pv_arena arena;
    bool *explained; // by position in the cluster
    pv_touches touches;
    double *totals;                // by form
    uint32_t *cap_of, *first_form; // by form, and by cap
} blaming;

void pv_blame_add(pv_batch_result *result, size_t row, uint32_t rule) {
    const pv_move *last = result->move_count ? &result->moves[result->move_count - 1] : NULL;
    if (last && last->row == row && last->rule == rule) return;
    pv_move *move = PV_PUSH(&result->arena, result->moves, result->move_count);
    if (move) *move = (pv_move){row, rule};
}

static int compare_moves(const void *left, const void *right) {
    const pv_move *a = left, *b = right;
    if (a->row != b->row) return a->row < b->row ? -1 : 1;
    return (a->rule > b->rule) - (a->rule < b->rule);
}

void pv_blame_sort(pv_batch_result *result) {
    if (!result->move_count) return;
    qsort(result->moves, result->move_count, sizeof *result->moves, compare_moves);
    size_t kept = 1;
    for (size_t i = 1; i < result->move_count; i++)
        if (compare_moves(&result->moves[i], &result->moves[kept - 1]) != 0)
            result->moves[kept++] = result->moves[i];
    result->move_count = kept;
}

static bool has_moved(const blaming *q, uint32_t row) {
    return q->sheet->own[row] != q->labels[pv_build_unit_of(q->build, row)];
}

static void blame(blaming *q, uint32_t row, uint32_t statement) {
    q->explained[q->build->catalog->position[row]] = true;
    pv_blame_add(q->sheet->result, row, q->part->layout->program->statements[statement].rule);
}

static void try_caps_at(blaming *q, uint32_t row, size_t cell) {
    for (size_t i = q->touches.starts[cell]; i < q->touches.starts[cell + 1]; i++) {
        uint32_t index = q->cap_of[q->touches.items[i].form];
        const pv_cap *cap = &q->part->caps[index];
        const double *totals = q->totals + q->first_form[index];
        if (pv_cap_least(cap, totals, totals) > cap->most) blame(q, row, cap->statement);
    }
}

static bool try_caps(blaming *q) {
    const pv_part *part = q->part;
    if (!pv_part_touches(part, &q->arena, &q->touches)) return false;
    q->totals = PV_NEW(&q->arena, double, q->touches.form_count);
    q->cap_of = PV_NEW(&q->arena, uint32_t, q->touches.form_count);
    q->first_form = PV_NEW(&q->arena, uint32_t, part->cap_count);
    if (q->arena.failed) return false;
    for (uint32_t cap = 0, form = 0; cap < part->cap_count; cap++) {
        q->first_form[cap] = form;
        for (size_t i = 0; i < part->caps[cap].form_count; i++) q->cap_of[form++] = cap;
    }
    pv_touches_total(part, &q->touches, q->labels, q->totals);
    for (size_t i = 0; i < part->request->count; i++) {
        uint32_t row = part->request->rows[i];
        if (!has_moved(q, row)) continue;
        size_t unit = pv_build_unit_of(q->build, row);
        size_t now = pv_unit_cell(part, unit, q->labels[unit]);
        size_t own = pv_unit_cell(part, unit, q->sheet->own[row]);
        pv_touches_add(&q->touches, now, -1, q->totals);
        pv_touches_add(&q->touches, own, 1, q->totals);
        try_caps_at(q, row, own);
        try_caps_at(q, row, now);
        pv_touches_add(&q->touches, own, -1, q->totals);
        pv_touches_add(&q->touches, now, 1, q->totals);
    }
    return true;
}

// A unit with no rows is no obstacle if it could follow: take a label that fits the row's own, and
// clashes with none of its other links.
static bool could_follow(const blaming *q, const pv_link *link, uint32_t unit, int32_t own,
                         const uint32_t *clashes) {
    const uint32_t *now = pv_link_allows(q->part, link, unit, q->labels[unit]);
    PV_EACH_LABEL (label, pv_link_allows(q->part, link, unit, own), q->part->words)
        if (clashes[label] == !pv_mask_has(now, (size_t)label)) return true;
    return false;
}

static bool try_links(blaming *q) {
    const pv_part *part = q->part;
    size_t first_spare = part->unit_count;
    while (first_spare && !part->units[first_spare - 1].row_count) first_spare--;
    uint32_t *clashes =
        PV_NEW(&q->arena, uint32_t, (part->unit_count - first_spare) * part->labels);
    if (!clashes) return false;
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t end = 0; end < 2 * part->link_count; end++) {
            const pv_link *link = &part->links[end / 2];
            uint32_t near = end % 2 ? link->b : link->a, far = end % 2 ? link->a : link->b;
            uint32_t *at_far =
                far < first_spare ? NULL : clashes + (far - first_spare) * part->labels;
            for (size_t label = 0; pass == 0 && at_far && label < part->labels; label++)
                at_far[label] +=
                    !pv_mask_has(pv_link_allows(part, link, near, q->labels[near]), label);
            // Only single rows: a merged one is already explained.
            const pv_unit *unit = &part->units[near];
            if (pass == 0 || unit->row_count != 1 || !has_moved(q, unit->rows[0])) continue;
            int32_t own = q->sheet->own[unit->rows[0]];
            if (!pv_mask_has(pv_link_allows(part, link, far, q->labels[far]), (size_t)own) &&
                !(at_far && could_follow(q, link, near, own, at_far)))
                blame(q, unit->rows[0], link->statement);
        }
    }
    return true;
}

pv_status pv_blame_moves(void *context, const pv_build *build, const int32_t *unit_labels) {
    const pv_part *part = &build->part;
    const pv_blame_sheet *sheet = context;
    blaming q = {sheet, build, part, unit_labels, .arena = {0}};
    q.explained = PV_NEW(&q.arena, bool, part->request->count);
    bool done = q.explained && (!part->cap_count || try_caps(&q));
    for (size_t i = 0; done && i < build->note_count; i++) {
        const pv_note *note = &build->notes[i];
        if (has_moved(&q, note->row) &&
            !(note->mask && pv_mask_has(note->mask, (size_t)sheet->own[note->row])))
            blame(&q, note->row, note->statement);
    }
    done = done && try_links(&q);
    for (size_t i = 0; done && i < part->request->count; i++)
        if (!q.explained[i] && has_moved(&q, part->request->rows[i]))
            pv_blame_add(sheet->result, part->request->rows[i], sheet->broken_rule);
    pv_arena_free(&q.arena);
    return done && !sheet->result->arena.failed ? PV_OK : pv_fail_memory(build->err);
}
