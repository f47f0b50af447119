// Words for why a part has no obeying labelling.
#include "runtime/batch/solvers/solvers.h"

#include <math.h>

#include "runtime/base/text.h"

enum { MOST_NAMED = 6 };

// What goes before item `index` of `count`. False when the rest were summed up instead.
static bool list_item(pv_buffer *why, size_t index, size_t count, const char *last_word) {
    if (index == MOST_NAMED - 1 && count > MOST_NAMED) {
        pv_buffer_printf(why, " %s %s more", last_word, pv_show_count(count - index).text);
        return false;
    }
    if (index > 0 && index + 1 == count) pv_buffer_printf(why, " %s ", last_word);
    if (index > 0 && index + 1 < count) pv_buffer_puts(why, ", ");
    return true;
}

void pv_clue_rows(const pv_part *part, const pv_unit *unit, pv_buffer *why) {
    pv_buffer_puts(why, !unit->row_count ? "its group" : unit->row_count == 1 ? "row " : "rows ");
    for (size_t i = 0; i < unit->row_count && list_item(why, i, unit->row_count, "and"); i++)
        pv_buffer_puts(why, pv_show_count(pv_layout_row_number(part->layout, unit->rows[i])).text);
}

void pv_clue_labels(const pv_part *part, const uint32_t *mask, pv_buffer *why) {
    size_t count = pv_mask_count(mask, part->words), index = 0;
    PV_EACH_LABEL (label, mask, part->words) {
        if (!list_item(why, index++, count, "or")) break;
        pv_buffer_printf(why, "`%s`",
                         pv_show_text(part->layout->program->label.values[label]).text);
    }
}

void pv_clue_empty_unit(const pv_part *part, const pv_unit *unit, pv_buffer *why) {
    if (unit->row_count == 1) pv_buffer_puts(why, "no label is left for ");
    pv_clue_rows(part, unit, why);
    if (unit->row_count > 1)
        pv_buffer_puts(why, " must share a label, and none is allowed for them all");
}

// The least that a form can total, with each unit at its most favourable label.
static double least_total(const pv_part *part, const pv_form *form, double *by_cell) {
    for (size_t i = 0; i < form->count; i++)
        by_cell[pv_cell_index(part, form->entries[i].type, (int32_t)form->entries[i].label)] =
            form->entries[i].amount;
    long double total = 0;
    for (const pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
        double least = INFINITY;
        PV_EACH_LABEL (label, unit->mask, part->words)
            least = fmin(least, by_cell[pv_cell_index(part, unit->type, label)]);
        total += least;
    }
    for (size_t i = 0; i < form->count; i++)
        by_cell[pv_cell_index(part, form->entries[i].type, (int32_t)form->entries[i].label)] = 0;
    return (double)total;
}

static void quote_cap(const pv_part *part, const pv_cap *cap, pv_buffer *why) {
    pv_layout_quote(part->layout, &part->layout->program->statements[cap->statement], why);
}

const pv_cap *pv_clue_hopeless_cap(const pv_part *part, pv_arena *arena, double *least) {
    double *by_cell = PV_NEW(arena, double, part->type_count * part->labels);
    size_t affordable = 100000000 / ((part->unit_count + 1) * part->labels) + 1;
    for (size_t index = 0; by_cell && index < part->cap_count && index < affordable; index++) {
        const pv_cap *cap = &part->caps[index];
        *least = cap->form_count == 1 ? least_total(part, cap->forms, by_cell) : -INFINITY;
        if (*least > cap->most) return cap;
    }
    return NULL;
}

static bool name_hopeless_cap(const pv_part *part, pv_arena *arena, pv_buffer *why) {
    double least;
    const pv_cap *cap = pv_clue_hopeless_cap(part, arena, &least);
    if (!cap) return false;
    quote_cap(part, cap, why);
    if (cap->unit == 0) {
        pv_buffer_puts(why, " cannot hold, whatever the labels");
    } else {
        pv_buffer_printf(why, " has a limit of %.15g, but the %s possible is %.15g", cap->bound,
                         cap->unit > 0 ? "least" : "most", least * cap->unit + cap->earlier.value);
    }
    return true;
}

static bool starts_statement(const pv_part *part, size_t cap) {
    return cap == 0 || part->caps[cap].statement != part->caps[cap - 1].statement;
}

void pv_clue_caps(const pv_part *part, pv_arena *arena, pv_buffer *why) {
    if (name_hopeless_cap(part, arena, why)) return;
    size_t count = 0, index = 0;
    uint32_t named[MOST_NAMED];
    pv_unit all = {.rows = named};
    for (const pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++)
        for (size_t i = 0; i < unit->row_count; i++, all.row_count++)
            if (all.row_count < MOST_NAMED) named[all.row_count] = unit->rows[i];
    for (size_t cap = 0; cap < part->cap_count; cap++) count += starts_statement(part, cap);
    if (part->link_count)
        pv_clue_rows(part, &all, why);
    else
        pv_buffer_puts(why, pv_show_counted(all.row_count, "row").text);
    pv_buffer_puts(why, " cannot ");
    if (part->link_count) pv_buffer_printf(why, "all fit one another%s", count ? " and " : "");
    if (count) pv_buffer_puts(why, "meet ");
    for (size_t cap = 0; cap < part->cap_count; cap++) {
        if (!starts_statement(part, cap)) continue;
        if (!list_item(why, index++, count, "and")) break;
        quote_cap(part, &part->caps[cap], why);
    }
}
