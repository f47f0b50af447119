// Finds a part's independent pieces by union-find over its units and types.
#include "runtime/batch/model/part.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/batch/sets.h"

static void renumber(uint32_t *piece_of, size_t count, const uint32_t *numbers) {
    for (size_t i = 0; i < count; i++)
        if (piece_of[i] != PV_NONE) piece_of[i] = numbers[piece_of[i]];
}

bool pv_pieces_find(const pv_part *whole, const int32_t *labels, pv_arena *arena,
                    pv_pieces *split) {
    // Types follow the units among the items.
    uint32_t units = (uint32_t)whole->unit_count;
    uint32_t *of_item = pv_sets_new(arena, units + whole->type_count);
    uint32_t *of_link = PV_NEW(arena, uint32_t, whole->link_count);
    uint32_t *of_cap = PV_NEW(arena, uint32_t, whole->cap_count);
    bool *capped = PV_NEW(arena, bool, whole->type_count);
    if (arena->failed) return false;
    for (size_t cap = 0; cap < whole->cap_count; cap++) {
        of_cap[cap] = PV_NONE;
        const pv_form *forms = whole->caps[cap].forms;
        for (const pv_form *form = forms; form < forms + whole->caps[cap].form_count; form++) {
            for (size_t i = 0; i < form->count; i++) {
                uint32_t type = units + form->entries[i].type, last = of_cap[cap];
                if (last != PV_NONE && last != type) pv_sets_join(of_item, last, type);
                capped[form->entries[i].type] = true;
                of_cap[cap] = type;
            }
        }
    }
    for (uint32_t unit = 0; unit < units; unit++)
        if (capped[whole->units[unit].type])
            pv_sets_join(of_item, unit, units + whole->units[unit].type);
    for (size_t link = 0; link < whole->link_count; link++)
        pv_sets_join(of_item, whole->links[link].a, whole->links[link].b);
    size_t found = pv_sets_number(of_item, units + whole->type_count);
    for (size_t link = 0; link < whole->link_count; link++)
        of_link[link] = of_item[whole->links[link].a];
    renumber(of_cap, whole->cap_count, of_item);

    uint32_t *broken = PV_NEW(arena, uint32_t, found + 1);
    int32_t *tally = PV_NEW(arena, int32_t, whole->type_count * whole->labels);
    *split = (pv_pieces){.whole = whole,
                         .place = PV_NEW(arena, uint32_t, whole->unit_count),
                         .new_type = PV_NEW(arena, uint32_t, whole->type_count)};
    if (arena->failed) return false;

    pv_part_tally(whole, labels, 1, tally);
    for (size_t unit = 0; unit < whole->unit_count; unit++)
        if (!pv_mask_has(whole->units[unit].mask, (size_t)labels[unit]))
            broken[of_item[unit]] = true;
    for (size_t link = 0; link < whole->link_count; link++)
        if (!pv_link_holds(whole, &whole->links[link], labels)) broken[of_link[link]] = true;
    for (size_t cap = 0; cap < whole->cap_count; cap++) {
        if (pv_cap_holds(whole, &whole->caps[cap], tally)) continue;
        if (of_cap[cap] == PV_NONE) of_cap[cap] = (uint32_t)found;
        broken[of_cap[cap]] = true;
    }
    for (size_t piece = 0; piece < found; piece++)
        broken[piece] = broken[piece] ? (uint32_t)split->count++ : PV_NONE;
    broken[found] = (uint32_t)split->count;

    renumber(of_item, whole->unit_count, broken);
    renumber(of_link, whole->link_count, broken);
    renumber(of_cap, whole->cap_count, broken);
    return pv_buckets_fill(&split->units, arena, of_item, whole->unit_count, split->count) &&
           pv_buckets_fill(&split->links, arena, of_link, whole->link_count, split->count) &&
           pv_buckets_fill(&split->caps, arena, of_cap, whole->cap_count, split->count + 1);
}

static void copy_cap(const pv_pieces *split, pv_cap *cap, pv_arena *arena) {
    cap->forms = pv_arena_copy(arena, cap->forms, cap->form_count * sizeof *cap->forms);
    for (size_t index = 0; cap->forms && index < cap->form_count; index++) {
        pv_form *form = &cap->forms[index];
        form->entries = pv_arena_copy(arena, form->entries, form->count * sizeof *form->entries);
        for (size_t i = 0; form->entries && i < form->count; i++)
            form->entries[i].type = split->new_type[form->entries[i].type] - 1;
    }
}

// Types are numbered in the order first seen, here as in the whole, so entries stay sorted.
bool pv_pieces_get(const pv_pieces *split, size_t piece, pv_arena *arena, pv_part *part) {
    const pv_part *whole = split->whole;
    *part = *whole;
    part->unit_count = pv_bucket_size(&split->units, piece);
    part->link_count = pv_bucket_size(&split->links, piece);
    part->cap_count = pv_bucket_size(&split->caps, piece);
    if (part->unit_count == whole->unit_count && part->cap_count == whole->cap_count) return true;
    part->units = PV_NEW(arena, pv_unit, part->unit_count);
    part->links = PV_NEW(arena, pv_link, part->link_count);
    part->caps = PV_NEW(arena, pv_cap, part->cap_count);
    if (arena->failed) return false;

    const uint32_t *units = pv_bucket_items(&split->units, piece);
    part->type_count = 0;
    for (uint32_t i = 0; i < part->unit_count; i++) {
        part->units[i] = whole->units[units[i]];
        uint32_t *type = &split->new_type[part->units[i].type];
        if (!*type) *type = (uint32_t)++part->type_count;
        part->units[i].type = *type - 1;
        split->place[units[i]] = i;
    }
    for (size_t i = 0; i < part->link_count; i++) {
        part->links[i] = whole->links[pv_bucket_items(&split->links, piece)[i]];
        part->links[i].a = split->place[part->links[i].a];
        part->links[i].b = split->place[part->links[i].b];
    }
    for (size_t i = 0; i < part->cap_count; i++) {
        part->caps[i] = whole->caps[pv_bucket_items(&split->caps, piece)[i]];
        copy_cap(split, &part->caps[i], arena);
    }
    for (size_t i = 0; i < part->unit_count; i++) split->new_type[whole->units[units[i]].type] = 0;
    return !arena->failed;
}

bool pv_piece_gather(pv_part *part, const uint32_t **units, pv_arena *arena) {
    enum { FITS_IN_CACHE = 8192 };
    size_t jumps = 0, count = 0;
    for (size_t link = 0; link < part->link_count && !part->cap_count; link++)
        jumps += labs((long)part->links[link].a - (long)part->links[link].b) > FITS_IN_CACHE;
    if (jumps <= part->link_count / 4) return true;
    pv_part old = *part;
    part->units = PV_NEW(arena, pv_unit, old.unit_count);
    part->links = pv_arena_copy(arena, old.links, old.link_count * sizeof *old.links);
    uint32_t *places = PV_NEW(arena, uint32_t, old.unit_count); // from 1
    uint32_t *numbers = PV_NEW(arena, uint32_t, old.unit_count);
    uint32_t *masks = PV_NEW(arena, uint32_t, old.unit_count * old.words);
    double *values = PV_NEW(arena, double, old.unit_count *old.labels);
    if (arena->failed) return false;
    for (size_t end = 0; end < 2 * old.link_count; end++) {
        uint32_t *unit = end % 2 ? &part->links[end / 2].b : &part->links[end / 2].a;
        if (!places[*unit]) places[*unit] = (uint32_t)++count;
        *unit = places[*unit] - 1;
    }
    // Links join all of a piece with no caps, so every unit has a place.
    for (size_t index = 0; index < old.unit_count; index++) {
        size_t place = places[index] - 1;
        pv_unit unit = old.units[index];
        unit.mask = memcpy(masks + place * old.words, unit.mask, old.words * sizeof *masks);
        unit.values = memcpy(values + place * old.labels, unit.values, old.labels * sizeof *values);
        part->units[place] = unit;
        numbers[place] = (*units)[index];
    }
    *units = numbers;
    return true;
}
