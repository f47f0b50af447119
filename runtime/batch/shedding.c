// Chooses the rows to leave without a label, by solving with the fallback as one more label that
// scores 0 and ranks below all else.
//
// Some rules cannot be written so: a `gap` divides by the rows that stay, and another row becomes
// the first. Then the rows are chosen without those rules, and the rest labelled again with them.
// The first total bounds the second, which gives the gap. On many rows the same is tried for rules
// `for rows`, since an order in which rows can drop out suits no exact method.
#include <float.h>
#include <math.h>
#include <string.h>

#include "runtime/batch/capacity.h"

static pv_status widen(pv_shedding *s, const pv_request *request, pv_request *wide) {
    const pv_layout *layout = s->catalog->layout;
    size_t labels = layout->labels, words = pv_mask_words(labels + 1);
    if (!s->masks) {
        PV_TRY(pv_catalog_open_with_fallback(layout, &s->wide, s->search->err));
        s->masks = PV_NEW(&s->arena, uint32_t, layout->rows * words);
        s->scores = PV_NEW(&s->arena, double, layout->rows * s->wide.labels);
        if (request->avoided)
            s->avoided = PV_NEW(&s->arena, uint16_t, layout->rows * s->wide.labels);
        if (s->arena.failed) return pv_fail_memory(s->search->err);
    }
    for (const uint32_t *row = request->rows; row < request->rows + request->count; row++) {
        const uint32_t *mask = request->masks + *row * layout->words;
        memcpy(s->masks + *row * words, mask, layout->words * sizeof *mask);
        pv_mask_set(s->masks + *row * words, labels);
        PV_EACH_LABEL (label, mask, layout->words) {
            size_t from = *row * labels + (size_t)label, to = from + *row;
            s->scores[to] = request->scores[from];
            if (s->avoided) s->avoided[to] = request->avoided[from];
        }
    }
    *wide = *request;
    wide->masks = s->masks;
    wide->scores = s->scores;
    wide->avoided = s->avoided;
    return PV_OK;
}

// Adds to the doubt what the rows lost between their first labels and their last.
static void add_loss(const pv_request *kept, size_t labels, const int32_t *first,
                     pv_labelling *labelling) {
    double loss = 0;
    bool moved = false;
    for (size_t i = 0; i < kept->count; i++) {
        const double *scores = kept->scores + kept->rows[i] * labels;
        int32_t last = labelling->labels[kept->rows[i]];
        moved |= last != first[i];
        if (last != first[i]) loss += scores[first[i]] - scores[last];
    }
    if (!isfinite(loss)) labelling->doubt.rank = 1;
    if (isfinite(loss)) labelling->doubt.score += fmax(loss, 0);
    // The loss may lie in the ranks alone.
    if (moved && (kept->keep || kept->avoided)) labelling->doubt.score += DBL_EPSILON;
}

// At least `least` of the request's rows must go, or one if that is 0.
static pv_status peel(pv_shedding *s, const pv_request *request, const pv_request *kept,
                      size_t least, pv_labelling *labelling) {
    PV_TRY(pv_peel_rows(s, kept, labelling));
    double shed = 0;
    for (size_t i = 0; i < request->count; i++) shed += labelling->labels[request->rows[i]] < 0;
    if (!labelling->found) return PV_OK;
    // Where they are as few as can be, other rows might still have lost less, by an unknown amount.
    double excess = 1 - fmax(1, (double)least) / shed;
    labelling->doubt.rank = excess > 0 ? excess : 1;
    return PV_OK;
}

static pv_status shed(pv_shedding *s, const pv_request *request, bool by_caps, pv_arena *arena,
                      pv_labelling *labelling) {
    size_t labels = s->catalog->layout->labels;
    pv_request wide, kept = *request;
    PV_TRY(widen(s, request, &wide));
    uint32_t *rows = pv_arena_copy(arena, request->rows, request->count * sizeof *rows);
    int32_t *first = PV_NEW(arena, int32_t, request->count);
    if (arena->failed) return pv_fail_memory(s->search->err);
    wide.rows = kept.rows = rows;
    wide.caps_only = by_caps;
    bool is_partial = by_caps || s->wide.is_partial;
    for (size_t first_shed = 0;; wide.count = kept.count) {
        pv_labelling choice = *labelling;
        if (is_partial) choice.hook = NULL;
        PV_TRY(pv_label_cluster(&s->wide, &wide, s->search, &choice));
        if (!choice.found) return PV_OK;
        kept.count = 0;
        for (size_t i = 0; i < wide.count; i++) {
            int32_t *label = &labelling->labels[rows[i]];
            if ((size_t)*label == labels) *label = PV_NO_LABEL;
            first[kept.count] = *label;
            if (*label >= 0) rows[kept.count++] = rows[i];
        }
        if (!is_partial || !kept.count) {
            labelling->found = true;
        } else if (kept.count == wide.count) {
            // It is those other rules that cannot be met.
            return by_caps ? PV_OK : peel(s, request, &kept, first_shed, labelling);
        } else {
            PV_TRY(pv_label_cluster(s->catalog, &kept, s->search, labelling));
        }
        size_t all_shed = request->count - kept.count;
        if (!first_shed) first_shed = all_shed;
        if (!labelling->found && by_caps) return PV_OK;
        if (!labelling->found) continue;
        labelling->doubt = choice.doubt;
        add_loss(&kept, labels, first, labelling);
        if (all_shed > first_shed)
            labelling->doubt.rank =
                fmax(labelling->doubt.rank, 1 - (double)first_shed / (double)all_shed);
        return PV_OK;
    }
}

static bool has_many_pairs(const pv_catalog *catalog, const pv_request *request) {
    enum { MANY_ROWS = 1000 };
    for (size_t i = 0; i < catalog->statement_count && request->count > MANY_ROWS; i++)
        if (catalog->layout->program->statements[catalog->statements[i]].kind == PV_STATEMENT_PAIRS)
            return true;
    return false;
}

pv_status pv_shed_rows(pv_shedding *shedding, const pv_request *request, pv_labelling *labelling) {
    pv_arena arena = {0};
    labelling->found = false;
    pv_status status = PV_OK;
    if (has_many_pairs(shedding->catalog, request))
        status = shed(shedding, request, true, &arena, labelling);
    if (status == PV_ERROR_LIMIT || (status == PV_OK && !labelling->found))
        status = shed(shedding, request, false, &arena, labelling);
    pv_arena_free(&arena);
    if (status == PV_ERROR_LIMIT) labelling->found = false;
    return status == PV_ERROR_LIMIT ? PV_OK : status;
}

void pv_shedding_free(pv_shedding *shedding) {
    pv_catalog_free(&shedding->wide);
    pv_arena_free(&shedding->arena);
}
