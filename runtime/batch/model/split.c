// Finds a part's independent pieces by union-find over its units and types.
#include "runtime/batch/model/split.h"

#include "runtime/batch/sets.h"

// Joins the types that the cap reads, and returns one of them, or PV_NONE. Types follow the units
// in `parents`.
static uint32_t join_cap(const pv_part *part, const pv_cap *cap, uint32_t *parents, bool *capped) {
    uint32_t last = PV_NONE;
    for (const pv_form *form = cap->forms; form < cap->forms + cap->form_count; form++) {
        for (size_t i = 0; i < form->count; i++) {
            uint32_t type = (uint32_t)part->unit_count + form->entries[i].type;
            if (last != PV_NONE && last != type) pv_sets_join(parents, last, type);
            capped[form->entries[i].type] = true;
            last = type;
        }
    }
    return last;
}

typedef struct pieces {
    uint32_t *of_item, *of_link, *of_cap;
    size_t count;
} pieces;

static bool find_pieces(const pv_part *part, pv_arena *arena, pieces *found) {
    uint32_t units = (uint32_t)part->unit_count;
    uint32_t *parents = found->of_item = pv_sets_new(arena, units + part->type_count);
    bool *capped = PV_NEW(arena, bool, part->type_count);
    found->of_link = PV_NEW(arena, uint32_t, part->link_count);
    found->of_cap = PV_NEW(arena, uint32_t, part->cap_count);
    if (arena->failed) return false;
    for (size_t cap = 0; cap < part->cap_count; cap++)
        found->of_cap[cap] = join_cap(part, &part->caps[cap], parents, capped);
    for (uint32_t unit = 0; unit < units; unit++)
        if (capped[part->units[unit].type])
            pv_sets_join(parents, unit, units + part->units[unit].type);
    for (size_t link = 0; link < part->link_count; link++)
        pv_sets_join(parents, part->links[link].a, part->links[link].b);
    found->count = pv_sets_number(parents, units + part->type_count);
    for (size_t link = 0; link < part->link_count; link++)
        found->of_link[link] = parents[part->links[link].a];
    for (uint32_t *piece = found->of_cap; piece < found->of_cap + part->cap_count; piece++)
        if (*piece != PV_NONE) *piece = parents[*piece];
    return true;
}

static void renumber(uint32_t *piece_of, size_t count, const uint32_t *numbers) {
    for (size_t i = 0; i < count; i++)
        if (piece_of[i] != PV_NONE) piece_of[i] = numbers[piece_of[i]];
}

bool pv_split_broken(const pv_part *whole, const int32_t *labels, pv_arena *arena,
                     pv_split *split) {
    pieces found;
    if (!find_pieces(whole, arena, &found)) return false;
    uint32_t *broken = PV_NEW(arena, uint32_t, found.count + 1);
    int32_t *tally = PV_NEW(arena, int32_t, whole->type_count * whole->labels);
    *split = (pv_split){.whole = whole,
                        .place = PV_NEW(arena, uint32_t, whole->unit_count),
                        .new_type = PV_NEW(arena, uint32_t, whole->type_count)};
    if (arena->failed) return false;

    pv_part_tally(whole, labels, 1, tally);
    for (size_t unit = 0; unit < whole->unit_count; unit++)
        if (!pv_mask_has(whole->units[unit].mask, (size_t)labels[unit]))
            broken[found.of_item[unit]] = true;
    for (size_t link = 0; link < whole->link_count; link++)
        if (!pv_link_holds(whole, &whole->links[link], labels)) broken[found.of_link[link]] = true;
    for (size_t cap = 0; cap < whole->cap_count; cap++) {
        if (pv_cap_holds(whole, &whole->caps[cap], tally)) continue;
        if (found.of_cap[cap] == PV_NONE) found.of_cap[cap] = (uint32_t)found.count;
        broken[found.of_cap[cap]] = true;
    }
    for (size_t piece = 0; piece < found.count; piece++)
        broken[piece] = broken[piece] ? (uint32_t)split->count++ : PV_NONE;
    broken[found.count] = (uint32_t)split->count;

    renumber(found.of_item, whole->unit_count, broken);
    renumber(found.of_link, whole->link_count, broken);
    renumber(found.of_cap, whole->cap_count, broken);
    return pv_buckets_fill(&split->units, arena, found.of_item, whole->unit_count, split->count) &&
           pv_buckets_fill(&split->links, arena, found.of_link, whole->link_count, split->count) &&
           pv_buckets_fill(&split->caps, arena, found.of_cap, whole->cap_count, split->count + 1);
}

static void copy_cap(const pv_split *split, pv_cap *cap, pv_arena *arena) {
    cap->forms = pv_arena_copy(arena, cap->forms, cap->form_count * sizeof *cap->forms);
    for (size_t index = 0; cap->forms && index < cap->form_count; index++) {
        pv_form *form = &cap->forms[index];
        form->entries = pv_arena_copy(arena, form->entries, form->count * sizeof *form->entries);
        for (size_t i = 0; form->entries && i < form->count; i++)
            form->entries[i].type = split->new_type[form->entries[i].type] - 1;
    }
}

// Types are numbered in the order first seen, here as in the whole, so entries stay sorted.
bool pv_split_piece(const pv_split *split, size_t piece, pv_arena *arena, pv_part *part) {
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
