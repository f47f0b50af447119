// Closes the labels that would add to a ceiling which fixed rows, or earlier calls, already pass.
#include "runtime/base/text.h"
#include "runtime/batch/capacity.h"
#include "runtime/batch/model/build.h"

typedef struct closer {
    pv_closing *closing;
    const pv_request *request;
    pv_blame_sheet *sheet;
    pv_build build;    // each of its units is one row
    int32_t *tally;    // of the fixed rows
    pv_buckets others; // the rest, by type
    uint32_t *closed;  // a mask
    pv_buffer sentence;
} closer;

static bool is_passed(const closer *c, const pv_cap *cap, double *total) {
    const pv_part *part = &c->build.part;
    bool is_ceiling = cap->unit > 0 || !part->layout->program->statements[cap->statement].limit;
    *total = 0;
    for (size_t i = 0; i < cap->forms->count; i++) {
        pv_coefficient entry = cap->forms->entries[i];
        is_ceiling &= entry.amount > 0;
        *total += entry.amount * c->tally[pv_cell_index(part, entry.type, (int32_t)entry.label)];
    }
    return is_ceiling && cap->form_count == 1 && (*total > 0 || cap->earlier.value > 0) &&
           !pv_cap_holds(part, cap, c->tally);
}

static void describe(closer *c, const pv_cap *cap, double total) {
    const pv_layout *layout = c->build.part.layout;
    const pv_statement *statement = &layout->program->statements[cap->statement];
    pv_buffer *out = &c->sentence;
    pv_buffer_clear(out);
    pv_buffer_printf(out, "the %s already pass the limit of rule `%s`",
                     total > 0 ? "fixed labels" : "earlier decisions",
                     layout->program->rules[statement->rule].name);
    pv_layout_locate_group(layout, statement, cap->row, out);
    pv_buffer_puts(out, ": they make ");
    if (statement->limit)
        pv_buffer_printf(out, "%.15g", total * cap->unit + cap->earlier.value);
    else
        pv_buffer_printf(out, "%.15g of one label", total + 1 - cap->most);
    pv_buffer_puts(out, " against ");
    pv_layout_quote(layout, statement, out);
    if (!pv_mask_count(c->closed, layout->words)) return;
    pv_buffer_puts(out, ", so no other row may add to it with ");
    pv_clue_labels(&c->build.part, c->closed, out);
}

static pv_status close_cap(closer *c, const pv_cap *cap, double total) {
    const pv_part *part = &c->build.part;
    const pv_statement *statement = &part->layout->program->statements[cap->statement];
    memset(c->closed, 0, part->words * sizeof *c->closed);
    for (size_t index = 0; index < cap->forms->count; index++) {
        pv_coefficient entry = cap->forms->entries[index];
        pv_mask_set(c->closed, entry.label);
        for (size_t i = 0; i < pv_bucket_size(&c->others, entry.type); i++) {
            uint32_t row = c->request->rows[pv_bucket_items(&c->others, entry.type)[i]];
            pv_mask_clear(c->closing->masks + row * part->words, entry.label);
            if (!c->sheet || c->sheet->own[row] != (int32_t)entry.label) continue;
            pv_blame_add(c->sheet->result, row, statement->rule);
            c->sheet->broken_rule = statement->rule;
        }
    }
    pv_waiver key = {cap->statement, part->layout->scopes[cap->statement].per->group_of[cap->row],
                     statement->limit ? PV_NONE : cap->forms->entries->label};
    describe(c, cap, total);
    if (c->sentence.failed || pv_names_add(&c->closing->waived, &key, sizeof key) < 0)
        return pv_fail_memory(c->build.err);
    return c->closing->report(c->closing->context, c->sentence.data);
}

static pv_status close_caps(closer *c) {
    const pv_part *part = &c->build.part;
    const pv_request *request = c->request;
    pv_closing *closing = c->closing;
    pv_arena *arena = &c->build.arena;
    PV_TRY(pv_build_part(&c->build));
    if (!closing->masks)
        closing->masks = PV_NEW(&closing->arena, uint32_t, part->layout->rows * part->words);
    c->tally = PV_NEW(arena, int32_t, part->type_count * part->labels);
    c->closed = PV_NEW(arena, uint32_t, part->words);
    uint32_t *type_of = PV_NEW(arena, uint32_t, request->count);
    if (!closing->masks || arena->failed) return pv_fail_memory(c->build.err);
    for (size_t i = 0; i < request->count; i++) {
        uint32_t row = request->rows[i];
        int32_t fixed = request->fixed ? request->fixed[row] : PV_NO_LABEL;
        memcpy(closing->masks + row * part->words, request->masks + row * part->words,
               part->words * sizeof *closing->masks);
        type_of[i] = fixed < 0 ? part->units[i].type : PV_NONE;
        if (fixed >= 0) c->tally[pv_unit_cell(part, i, fixed)]++;
    }
    if (!pv_buckets_fill(&c->others, arena, type_of, request->count, part->type_count))
        return pv_fail_memory(c->build.err);
    for (const pv_cap *cap = part->caps; cap != part->caps + part->cap_count; cap++) {
        double total;
        if (is_passed(c, cap, &total)) PV_TRY(close_cap(c, cap, total));
    }
    return PV_OK;
}

pv_status pv_close_ceilings(pv_closing *closing, pv_request *request, pv_blame_sheet *sheet,
                            pv_error *err) {
    pv_request caps = {request->rows, request->count, request->masks, .caps_only = true};
    if (!pv_request_fixes_any(request) && !closing->catalog->layout->earlier) return PV_OK;
    closer c = {closing, request, sheet, .build = {closing->catalog, &caps, .err = err}};
    size_t before = closing->waived.count;
    pv_status status = close_caps(&c);
    pv_build_free(&c.build);
    pv_buffer_free(&c.sentence);
    if (closing->waived.count == before) return status;
    request->masks = closing->masks;
    request->waived = &closing->waived;
    return status;
}

void pv_closing_free(pv_closing *closing) {
    pv_arena_free(&closing->arena);
    pv_names_free(&closing->waived);
}
