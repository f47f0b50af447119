// Adds to a part a cap that keeps a total from an earlier stage of solving.
#include "runtime/batch/model/part.h"

// Splits the types so that the units of one also have the same `totalled` values.
// `examples` gets a unit of each, by its place.
static bool retype(pv_part *part, const pv_part *totalled, pv_names *types, uint32_t *examples,
                   pv_arena *arena) {
    double *key = PV_NEW(arena, double, part->labels + 1);
    for (size_t index = 0; key && index < part->unit_count; index++) {
        pv_unit *unit = &part->units[index];
        for (size_t label = 0; label < part->labels; label++)
            key[label] = pv_mask_has(unit->mask, label) ? totalled->units[index].values[label] : 0;
        key[part->labels] = unit->type;
        int32_t type = pv_names_add(types, key, (part->labels + 1) * sizeof *key);
        if (type < 0) return false;
        examples[unit->type = (uint32_t)type] = (uint32_t)index;
    }
    part->type_count = types->count;
    return key;
}

static bool rewrite_caps(pv_part *part, const pv_part *totalled, double least,
                         const uint32_t *examples, pv_arena *arena) {
    pv_touches touches;
    if (!pv_part_touches(totalled, arena, &touches)) return false;
    pv_form *forms = PV_NEW(arena, pv_form, touches.form_count + 1), *form = forms;
    part->caps = PV_NEW(arena, pv_cap, ++part->cap_count);
    if (arena->failed) return false;
    for (size_t cap = 0; cap < totalled->cap_count; cap++) {
        part->caps[cap] = totalled->caps[cap];
        part->caps[cap].forms = form;
        for (size_t i = 0; i < totalled->caps[cap].form_count; i++)
            form++->spread = totalled->caps[cap].forms[i].spread;
    }
    part->caps[totalled->cap_count] =
        (pv_cap){form, 1, -least, 1, .whole = true, .exact = true, .statement = PV_NONE};
    for (uint32_t type = 0; type < part->type_count; type++) {
        const pv_unit *old = &totalled->units[examples[type]];
        for (uint32_t label = 0; label < part->labels; label++) {
            const size_t *start = touches.starts + pv_cell_index(part, old->type, (int32_t)label);
            bool loses =
                pv_mask_has(part->units[examples[type]].mask, label) && old->values[label] < 0;
            for (size_t i = start[0]; i < start[1] + loses; i++) {
                pv_touch touch = i < start[1] ? touches.items[i]
                                              : (pv_touch){touches.form_count, -old->values[label]};
                pv_coefficient *entry =
                    PV_PUSH(arena, forms[touch.form].entries, forms[touch.form].count);
                if (!entry) return false;
                *entry = (pv_coefficient){type, label, touch.amount};
            }
        }
    }
    return true;
}

bool pv_part_keep_total(pv_part *part, const pv_part *totalled, double least, pv_arena *arena) {
    uint32_t *masks = PV_NEW(arena, uint32_t, part->unit_count * part->words);
    uint32_t *examples = PV_NEW(arena, uint32_t, part->unit_count);
    if (arena->failed) return false;
    for (size_t index = 0; index < part->unit_count; index++, masks += part->words) {
        PV_EACH_LABEL (label, part->units[index].mask, part->words)
            if (totalled->units[index].values[label] >= least) pv_mask_set(masks, (size_t)label);
        part->units[index].mask = masks;
    }
    if (least == 0) return true;
    pv_names types = {0};
    bool done = retype(part, totalled, &types, examples, arena) &&
                rewrite_caps(part, totalled, least, examples, arena);
    pv_names_free(&types);
    return done;
}
