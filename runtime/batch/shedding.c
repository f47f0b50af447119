// Chooses the rows to leave without a label, by solving with the fallback as one more label that
// scores 0 and ranks below all else.
//
// Some rules cannot be written so: a `gap` divides by the rows that stay, and another row becomes
// the first. Then the rows are chosen without those rules, and the rest labelled again with them.
// The first total bounds the second, which gives the gap. If the rest have no labelling, more rows
// go. On many rows the same is tried for all rules between rows, which are slow once rows can drop
// out.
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
    if (isfinite(loss))
        labelling->doubt.score += fmax(loss, 0);
    else
        labelling->doubt.rank = 1;
    // The loss may lie in the ranks alone.
    if (moved && (kept->keep || kept->avoided)) labelling->doubt.score += DBL_EPSILON;
}

typedef struct shedder {
    pv_shedding *tools;
    const pv_request *request;
    pv_arena *arena;
    pv_labelling *labelling;
    pv_request kept;
    uint32_t *rows; // of `kept`
    int32_t *first; // by place in `kept`: its label when the rows were chosen
} shedder;

// Takes out of `kept` the rows that have no label, or the fallback.
static void drop_unlabelled(shedder *s) {
    size_t count = 0;
    for (size_t i = 0; i < s->kept.count; i++) {
        int32_t *label = &s->labelling->labels[s->rows[i]];
        if ((size_t)*label == s->tools->catalog->labels) *label = PV_NO_LABEL;
        s->first[count] = *label;
        if (*label >= 0) s->rows[count++] = s->rows[i];
    }
    s->kept.count = count;
}

// Other ways are left if this one fails, so it does not get all the time.
static pv_status label_kept(shedder *s, const pv_request *kept) {
    const double untimed_seconds = 20;
    pv_solving search = *s->tools->search;
    search.deadline =
        search.deadline ? fmax(search.settle_by, pv_now()) : pv_now() + untimed_seconds;
    s->labelling->found = kept->count == 0;
    pv_status status =
        kept->count ? pv_label_cluster(s->tools->catalog, kept, &search, s->labelling) : PV_OK;
    return status == PV_ERROR_LIMIT ? PV_OK : status;
}

// Trims the first labels, and passes them only if they then obey every rule.
static pv_status trim(shedder *s) {
    int32_t *labels = s->labelling->labels;
    for (size_t i = 0; i < s->kept.count; i++) labels[s->rows[i]] = s->first[i];
    pv_request pinned = s->kept;
    uint32_t *rows = PV_NEW(s->arena, uint32_t, pinned.count);
    if (!rows || !pv_trim_rows(s->tools->catalog, &s->kept, labels, s->arena))
        return pv_fail_memory(s->tools->search->err);
    pinned.rows = rows;
    pinned.count = 0;
    for (size_t i = 0; i < s->kept.count; i++)
        if (labels[s->rows[i]] >= 0) rows[pinned.count++] = s->rows[i];
    pinned.pinned = labels;
    return label_kept(s, &pinned);
}

static pv_status shed(shedder *s, bool by_caps) {
    const pv_request *request = s->request;
    pv_labelling *labelling = s->labelling;
    pv_request wide;
    PV_TRY(widen(s->tools, request, &wide));
    s->kept = *request;
    s->kept.rows = wide.rows = s->rows =
        pv_arena_copy(s->arena, request->rows, request->count * sizeof *s->rows);
    s->first = PV_NEW(s->arena, int32_t, request->count);
    if (s->arena->failed) return pv_fail_memory(s->tools->search->err);
    wide.caps_only = by_caps;
    if (!by_caps && !s->tools->wide.is_partial) {
        PV_TRY(pv_label_cluster(&s->tools->wide, &wide, s->tools->search, labelling));
        if (labelling->found) drop_unlabelled(s);
        return PV_OK;
    }
    pv_gap doubt = {0};
    size_t least = 0; // rows that had to go under fewer rules
    for (size_t round = 0; !labelling->found; round++) {
        pv_labelling choice = {.labels = labelling->labels};
        pv_solving search = *s->tools->search;
        pv_solving_share(&search, by_caps ? 0.3 : 0.7);
        wide.count = s->kept.count;
        PV_TRY(pv_label_cluster(&s->tools->wide, &wide, &search, &choice));
        if (!choice.found) break;
        drop_unlabelled(s);
        bool dropped = s->kept.count < wide.count;
        if (round == 0) {
            doubt = choice.doubt;
            least = request->count - s->kept.count;
            if (!by_caps)
                PV_TRY(pv_try_all_drops(s->tools, request, doubt.rank > 0 ? 1 : least,
                                        request->count, labelling));
            if (labelling->found) return PV_OK;
        }
        if (dropped) PV_TRY(label_kept(s, &s->kept));
        if (by_caps && !labelling->found) return PV_OK;
        if (!dropped) PV_TRY(pv_peel_rows(s->tools, &s->kept, labelling));
        if (!labelling->found) PV_TRY(trim(s));
        if (!dropped) break;
    }
    if (!labelling->found) return PV_OK;
    size_t gone = 0;
    for (size_t i = 0; i < request->count; i++) gone += labelling->labels[request->rows[i]] < 0;
    labelling->doubt = doubt;
    if (gone == least) {
        add_loss(&s->kept, s->tools->catalog->labels, s->first, labelling);
    } else { // If one row is all that went, another might still have lost less.
        labelling->doubt.rank =
            1 - (1 - doubt.rank) * (double)(least ? least : gone > 1) / (double)gone;
    }
    return PV_OK;
}

static bool links_many_rows(const pv_catalog *catalog, const pv_request *request) {
    enum { MANY_ROWS = 1000 };
    for (size_t i = 0; i < catalog->statement_count && request->count > MANY_ROWS; i++) {
        pv_statement_kind kind = catalog->layout->program->statements[catalog->statements[i]].kind;
        if (kind == PV_STATEMENT_PAIRS || kind == PV_STATEMENT_SAME) return true;
    }
    return false;
}

pv_status pv_shed_rows(pv_shedding *shedding, const pv_request *request, pv_labelling *labelling) {
    pv_arena arena = {0};
    labelling->found = false;
    shedder s = {shedding, request, &arena, .labelling = labelling};
    pv_status status = links_many_rows(shedding->catalog, request) ? shed(&s, true) : PV_OK;
    if (status == PV_ERROR_LIMIT || (status == PV_OK && !labelling->found))
        status = shed(&s, false);
    pv_arena_free(&arena);
    if (status == PV_ERROR_LIMIT) labelling->found = false;
    return status == PV_ERROR_LIMIT ? PV_OK : status;
}

void pv_shedding_free(pv_shedding *shedding) {
    pv_catalog_free(&shedding->wide);
    pv_arena_free(&shedding->arena);
}
