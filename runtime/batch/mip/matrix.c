// Writes a part's caps and links as rows of an integer program.
#include "runtime/batch/mip/mip.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

typedef struct element {
    uint32_t row, column;
    double value;
} element;

// A form adds to one row, and takes away from the next if it is in a spread.
typedef struct form_rows {
    uint32_t row;
    bool mirrored;
    double scale;
} form_rows;

typedef struct writer {
    const pv_part *part;
    pv_arena *arena;
    pv_matrix *matrix;
    element *elements;
    size_t count, capacity, end_count;
    uint32_t *boxes; // of one link: pairs of masks, for `a` and then for `b`
} writer;

static void put(writer *w, uint32_t row, size_t column, double value) {
    if (value == 0 || w->arena->failed) return;
    w->arena->failed = !PV_RESERVE(w->elements, w->capacity, w->count + 1);
    if (!w->arena->failed) w->elements[w->count++] = (element){row, (uint32_t)column, value};
}

static uint32_t add_row(writer *w, double most) {
    double *added = PV_PUSH(w->arena, w->matrix->most, w->matrix->rows);
    if (added) *added = most;
    return (uint32_t)w->matrix->rows - 1;
}

static size_t add_end(writer *w, pv_end end) {
    pv_end *added = PV_PUSH(w->arena, w->matrix->ends, w->end_count);
    if (added) *added = end;
    return w->matrix->columns++;
}

// Small whole amounts stay as they are. Others are brought near 1, by a power of two.
static double cap_scale(const pv_cap *cap, double *largest) {
    double smallest = INFINITY;
    *largest = 0;
    for (const pv_form *form = cap->forms; form < cap->forms + cap->form_count; form++) {
        for (size_t i = 0; i < form->count; i++) {
            smallest = fmin(smallest, fabs(form->entries[i].amount));
            *largest = fmax(*largest, fabs(form->entries[i].amount));
        }
    }
    if (*largest == 0 || (cap->whole && *largest <= 1000)) return 1;
    return ldexp(1, -ilogb(fmax(sqrt(smallest) * sqrt(*largest), *largest * 1e-6)));
}

static void write_cap(writer *w, uint32_t index, form_rows *forms) {
    const pv_cap *cap = &w->part->caps[index];
    double largest, scale = cap_scale(cap, &largest);
    double reach = largest * scale * (double)w->part->unit_count;
    w->matrix->most[index] = fmax(-1e15, fmin(cap->most * scale, 1e15));
    forms[0] = (form_rows){index, false, scale};
    for (size_t form = 1, top = 0, bottom = 0; form < cap->form_count; form++) {
        if (cap->forms[form].spread != cap->forms[form - 1].spread) {
            bool whole = cap->whole && largest <= 100;
            top = add_end(w, (pv_end){cap->is_ratio ? 0 : -reach, reach, whole});
            bottom = add_end(w, (pv_end){-reach, reach, whole});
            put(w, index, top, cap->high_weight);
            put(w, index, bottom, -1);
        }
        forms[form] = (form_rows){add_row(w, 0), true, scale};
        put(w, forms[form].row, top, -1);
        put(w, add_row(w, 0), bottom, 1);
    }
}

static void write_caps(writer *w) {
    const pv_part *part = w->part;
    const pv_matrix *matrix = w->matrix;
    pv_touches touches;
    if (!pv_part_touches(part, w->arena, &touches)) return;
    form_rows *forms = PV_NEW(w->arena, form_rows, touches.form_count);
    for (size_t cap = 0; cap < part->cap_count; cap++) add_row(w, 0);
    if (w->arena->failed) return;
    for (size_t cap = 0, first = 0; cap < part->cap_count; first += part->caps[cap++].form_count)
        write_cap(w, (uint32_t)cap, forms + first);
    for (size_t unit = 0, column = 0; unit < part->unit_count; unit++) {
        for (; column < matrix->first_choice[unit + 1]; column++) {
            size_t cell = pv_unit_cell(part, unit, matrix->label_of[column]);
            if (touches.starts[cell] < touches.starts[cell + 1])
                matrix->cell_of[column] = (uint32_t)cell;
            for (size_t i = touches.starts[cell]; i < touches.starts[cell + 1]; i++) {
                const form_rows *to = &forms[touches.items[i].form];
                put(w, to->row, column, touches.items[i].amount * to->scale);
                if (to->mirrored) put(w, to->row + 1, column, -touches.items[i].amount * to->scale);
            }
        }
    }
}

// Adds "the unit's label is in this set" to the last row, or the same in fewer terms.
static void put_set(writer *w, uint32_t unit, const uint32_t *set) {
    pv_matrix *matrix = w->matrix;
    uint32_t first = matrix->first_choice[unit], end = matrix->first_choice[unit + 1];
    bool inverted = 2 * pv_mask_count(set, w->part->words) > end - first;
    if (inverted) matrix->most[matrix->rows - 1]--;
    for (uint32_t column = first; column < end; column++)
        if (pv_mask_has(set, (size_t)matrix->label_of[column]) != inverted)
            put(w, (uint32_t)matrix->rows - 1, column, inverted ? -1 : 1);
}

// The far end's labels that this one forbids, and all the near end's labels that forbid those too.
// False if it forbids none.
static bool find_box(const writer *w, const pv_link *link, uint32_t unit, int32_t label,
                     uint32_t *near, uint32_t *far) {
    const pv_part *part = w->part;
    const uint32_t *allowed = pv_link_allows(part, link, unit, label);
    uint32_t other = pv_link_other(link, unit);
    for (size_t word = 0; word < part->words; word++)
        far[word] = part->units[other].mask[word] & ~allowed[word];
    memcpy(near, part->units[unit].mask, part->words * sizeof *near);
    PV_EACH_LABEL (forbidden, far, part->words) {
        const uint32_t *fits = pv_link_allows(part, link, other, forbidden);
        for (size_t word = 0; word < part->words; word++) near[word] &= ~fits[word];
    }
    return pv_mask_count(far, part->words) > 0;
}

// A row for each largest box of forbidden pairs. For ordered labels these make the relaxation
// exact.
static void write_link(writer *w, const pv_link *link) {
    size_t words = w->part->words, count = 0;
    for (size_t side = 0; side < 2; side++) {
        uint32_t unit = side ? link->b : link->a;
        PV_EACH_LABEL (label, w->part->units[unit].mask, words) {
            uint32_t *box = w->boxes + 2 * words * count, *twin = w->boxes;
            if (!find_box(w, link, unit, label, box + side * words, box + !side * words)) continue;
            while (memcmp(twin, box, 2 * words * sizeof *box) != 0) twin += 2 * words;
            if (twin != box) continue;
            count++;
            add_row(w, 1);
            if (w->arena->failed) return;
            put_set(w, link->a, box);
            put_set(w, link->b, box + words);
        }
    }
}

pv_status pv_matrix_build(const pv_part *part, double scale, pv_arena *arena, pv_matrix *matrix,
                          pv_error *err) {
    size_t choices = 0;
    for (size_t unit = 0; unit < part->unit_count; unit++)
        choices += pv_mask_count(part->units[unit].mask, part->words);
    *matrix = (pv_matrix){.units = part->unit_count,
                          .choices = choices,
                          .columns = choices,
                          .first_choice = PV_NEW(arena, uint32_t, part->unit_count + 1),
                          .label_of = PV_NEW(arena, int32_t, choices),
                          .cell_of = PV_NEW(arena, uint32_t, choices),
                          .cells = part->type_count * part->labels,
                          .costs = PV_NEW(arena, double, choices)};
    writer w = {part, arena, matrix,
                .boxes =
                    PV_NEW(arena, uint32_t, part->link_count ? 4 * part->labels * part->words : 0)};
    if (arena->failed) return pv_fail_memory(err);
    for (size_t index = 0, column = 0; index < part->unit_count; index++) {
        PV_EACH_LABEL (label, part->units[index].mask, part->words) {
            matrix->label_of[column] = label;
            matrix->cell_of[column] = PV_NONE;
            matrix->costs[column++] = 0 - scale * part->units[index].values[label];
        }
        matrix->first_choice[index + 1] = (uint32_t)column;
    }
    write_caps(&w);
    for (size_t link = 0; link < part->link_count; link++) write_link(&w, &part->links[link]);
    bool fits = w.count + matrix->columns < INT_MAX;
    matrix->starts = PV_NEW(arena, int, matrix->columns + 2);
    matrix->indexes = PV_NEW(arena, int, w.count);
    matrix->values = PV_NEW(arena, double, w.count);
    if (fits && !arena->failed) { // Sorted by column.
        for (size_t i = 0; i < w.count; i++) matrix->starts[w.elements[i].column + 2]++;
        for (size_t column = 2; column < matrix->columns + 2; column++)
            matrix->starts[column] += matrix->starts[column - 1];
        for (size_t i = 0; i < w.count; i++) {
            int at = matrix->starts[w.elements[i].column + 1]++;
            matrix->indexes[at] = (int)w.elements[i].row;
            matrix->values[at] = w.elements[i].value;
        }
    }
    free(w.elements);
    if (!fits)
        return pv_fail(err, PV_ERROR_LIMIT, "the batch is too large for CBC: use --batch-size");
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}
