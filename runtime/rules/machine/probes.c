// Runs probes: finds the few table rows or labels that could satisfy a condition.
#include "runtime/rules/machine/machine.h"

enum { MOST_PAIRS = 256, MOST_CACHED_SLOTS = 1 << 16, MOST_PREFETCHED = 16 };

PV_SHARED pv_text pv_key_of(pv_scratch *self, pv_node_id id, double *room) {
    if (self->plan->nodes.at[id].type >= PV_TYPE_TEXT) return pv_text_value(self, id);
    *room = pv_number_of(self, id) + 0.0; // so that -0 is 0
    return isnan(*room) ? (pv_text){NULL, 0} : (pv_text){(const char *)room, sizeof *room};
}

static void push_span(pv_scratch *self, pv_span span) {
    if (!span.members.count) return;
    if (self->span_count >= PV_MAX_SPANS)
        self->spans_overflowed = true;
    else
        self->spans[self->span_count++] = span;
}

static void push_members(pv_scratch *self, pv_slice members) {
    push_span(self, (pv_span){members, PV_NONE, PV_NONE});
}

static void push_key(pv_scratch *self, uint32_t index, pv_text key) {
    uint32_t entry = pv_index_find(self->plan, index, key);
    if (entry) push_span(self, (pv_span){pv_entry_members(self->plan, entry), index, entry});
}

// In a large index a key waits for its slot and then for its entry, so the items wait together.
PV_SHARED void pv_prefetch_items(pv_scratch *self, uint32_t index, pv_text items, bool fold) {
    const pv_index *table = &self->plan->indexes.at[index];
    if (table->slot_mask < MOST_CACHED_SLOTS) return;
    const uint32_t *words = self->plan->words.at, *slots[MOST_PREFETCHED];
    size_t count = 0;
    for (pv_text key; count < MOST_PREFETCHED && pv_list_next(&items, &key); count++) {
        uint32_t hash = pv_key_hash(fold ? pv_normal_form(self, key, true) : key);
        slots[count] = &words[table->slots + 2 * (hash & table->slot_mask)];
        __builtin_prefetch(slots[count]);
    }
    for (size_t i = 0; i < count; i++) __builtin_prefetch(&words[slots[i][1]]);
}

static void push_items(pv_scratch *self, const pv_probe *probe) {
    pv_text items = pv_folded_items(self, probe->operand), key;
    pv_prefetch_items(self, probe->index, items, false);
    while (pv_list_next(&items, &key)) push_key(self, probe->index, key);
}

// Orders a key against all the texts that start with `start`.
static int compare_start(pv_text key, pv_text start) {
    int order = memcmp(key.data, start.data, key.size < start.size ? key.size : start.size);
    return order ? order : -(key.size < start.size);
}

// How many entries come before those that start with `start`, or, if `through`, before their end.
static uint32_t rank_of(const pv_plan *plan, pv_slice sorted, pv_text start, bool through) {
    uint32_t low = 0, high = sorted.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_start(pv_entry_key(plan, plan->words.at[sorted.at + 2 * middle]), start) <
            through)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void push_by_text(pv_scratch *self, const pv_probe *probe) {
    const pv_plan *plan = self->plan;
    const pv_index *index = &plan->indexes.at[probe->index];
    pv_text text = pv_text_value(self, probe->operand);
    if (!text.data) return;
    if (probe->kind == PV_PROBE_LONGER) {
        const uint32_t *places = plan->words.at + index->sorted.at + 1;
        uint32_t from = places[2 * rank_of(plan, index->sorted, text, false)];
        uint32_t to = places[2 * rank_of(plan, index->sorted, text, true)];
        push_members(self, (pv_slice){from, (to - from) / index->stride});
        return;
    }
    for (size_t size = 0; size <= text.size && size <= index->longest; size++) {
        size_t start = probe->kind == PV_PROBE_PREFIXES ? 0 : text.size - size;
        push_key(self, probe->index, (pv_text){text.data + start, size});
    }
}

#ifndef PV_WITHOUT_UTF8PROC
static void push_words(pv_scratch *self, const pv_probe *probe) {
    pv_text text = pv_text_value(self, probe->operand);
    size_t longest = self->plan->indexes.at[probe->index].longest;
    for (size_t start = 0; text.data && start < text.size; start++) {
        if (!pv_unicode_is_word_edge(text, start)) continue;
        for (size_t size = 1; size <= longest && start + size <= text.size; size++)
            if (pv_unicode_is_word_edge(text, start + size))
                push_key(self, probe->index, (pv_text){text.data + start, size});
    }
}
#endif

typedef struct box_walk {
    const pv_boxes *tree;
    double limits[PV_MOST_BOUNDS];
    size_t first_span;
    size_t visits_left; // At 0 it has given up.
    bool exact;
} box_walk;

static void walk_box(pv_scratch *self, box_walk *walk, size_t box, pv_slice members) {
    const pv_boxes *tree = walk->tree;
    const double *extents = self->plan->numbers.at + tree->extents + 2 * box * tree->bound_count;
    if (!walk->visits_left || !--walk->visits_left) return;
    bool within = true;
    for (size_t i = 0; i < tree->bound_count; i++) {
        if (!(extents[2 * i] <= walk->limits[i])) return;
        within &= extents[2 * i + 1] <= walk->limits[i];
    }
    if (!within && members.count > PV_BOX_MEMBERS) {
        uint32_t half = members.count / 2;
        walk_box(self, walk, 2 * box + 1, (pv_slice){members.at, half});
        walk_box(self, walk, 2 * box + 2,
                 (pv_slice){members.at + half * tree->stride, members.count - half});
        return;
    }
    walk->exact &= within;
    pv_slice *last =
        self->span_count > walk->first_span ? &self->spans[self->span_count - 1].members : NULL;
    if (last && last->at + last->count * tree->stride == members.at)
        last->count += members.count;
    else
        push_members(self, members);
}

// After so many boxes it gives up, and pushes every member.
static bool gather_bounded(pv_scratch *self, const pv_probe *probe, size_t most_visits) {
    box_walk walk = {.tree = &self->plan->boxes.at[probe->operand],
                     .first_span = self->span_count,
                     .visits_left = most_visits,
                     .exact = probe->exact};
    for (size_t i = 0; i < walk.tree->bound_count; i++) {
        const pv_key_bound *bound = &walk.tree->bounds[i];
        double limit = pv_number_of(self, bound->operand);
        if (bound->negated) limit = -limit;
        if (bound->strict) limit = nextafter(limit, -INFINITY);
        walk.limits[i] = isnan(limit) && bound->lenient ? INFINITY : limit;
    }
    walk_box(self, &walk, 0, walk.tree->members);
    if (walk.visits_left) return walk.exact;
    self->span_count = walk.first_span;
    push_members(self, probe->domain);
    return false;
}

// The members in some spans. Clears `*indexed` if any span is not from that index.
static size_t count_members(const pv_span *spans, size_t count, uint32_t index, bool *indexed) {
    size_t members = 0;
    for (size_t i = 0; i < count; i++) {
        members += spans[i].members.count;
        if (spans[i].index != index) *indexed = false;
    }
    return members;
}

static bool gather(pv_scratch *self, uint32_t id);

static bool gather_both(pv_scratch *self, const pv_probe *probe) {
    const pv_probe *probes = self->plan->probes.at;
    pv_span *spans = self->spans;
    size_t start = self->span_count;
    bool exact = gather(self, probe->parts[0]);
    size_t middle = self->span_count;
    if (middle == start) return true;
    bool unfiltered = middle == start + 1 && spans[start].members.at == probe->domain.at;
    if (unfiltered) self->span_count = start;
    bool paired = probe->index != PV_NONE;
    size_t left =
        count_members(spans + start, middle - start, probes[probe->parts[0]].index, &paired);
    // A walk through boxes is worth no more steps than there are members to try without it.
    bool bounded = probes[probe->parts[1]].kind == PV_PROBE_BOUNDED;
    if (bounded && !unfiltered && left <= 4 * PV_BOX_MEMBERS) return false;
    exact &= bounded ? gather_bounded(self, &probes[probe->parts[1]], left)
                     : gather(self, probe->parts[1]);
    if (unfiltered) return exact;
    size_t end = self->span_count, keep = middle;
    paired &= (middle - start) * (end - middle) <= MOST_PAIRS;
    size_t right =
        count_members(spans + middle, end - middle, probes[probe->parts[1]].index, &paired);
    if (paired) {
        for (size_t a = start; a < middle; a++) {
            for (size_t b = middle; b < end; b++) {
                uint32_t pair[] = {spans[a].entry, spans[b].entry};
                push_key(self, probe->index, (pv_text){(const char *)pair, sizeof pair});
            }
        }
        keep = end;
    } else if (left <= right) {
        keep = start;
        self->span_count = middle;
    }
    memmove(spans + start, spans + keep, (self->span_count - keep) * sizeof *spans);
    self->span_count -= keep - start;
    return exact && paired;
}

static bool gather_each(pv_scratch *self, const pv_probe *probe) {
    const pv_node *any = &self->plan->nodes.at[probe->operand];
    pv_text outer = self->variables[any->refs[0]].item, item;
    bool exact = true;
    for (pv_text rest = pv_text_value(self, any->args[0]); pv_list_next(&rest, &item);) {
        pv_set_item(self, any->refs[0], item);
        exact &= gather(self, probe->parts[0]);
    }
    pv_set_item(self, any->refs[0], outer);
    return exact;
}

// Returns whether every member that it pushed satisfies the probe's condition.
static bool gather(pv_scratch *self, uint32_t id) {
    const pv_probe *probe = &self->plan->probes.at[id];
    pv_text key;
    double room;
    switch (probe->kind) {
    case PV_PROBE_FIXED: push_members(self, probe->members); break;
    case PV_PROBE_IF:
        if (pv_holds(self, probe->operand)) push_members(self, probe->members);
        break;
    case PV_PROBE_EQUAL:
        key = pv_key_of(self, probe->operand, &room);
        if (key.data)
            push_key(self, probe->index, key);
        else
            push_members(self, probe->members);
        break;
    case PV_PROBE_ITEMS: push_items(self, probe); break;
#ifndef PV_WITHOUT_UTF8PROC
    case PV_PROBE_WORDS: push_words(self, probe); break;
#endif
    case PV_PROBE_BOUNDED: return gather_bounded(self, probe, SIZE_MAX);
    case PV_PROBE_EACH: return gather_each(self, probe) && probe->exact;
    case PV_PROBE_UNION: {
        bool exact = gather(self, probe->parts[0]);
        return gather(self, probe->parts[1]) && exact && probe->exact;
    }
    case PV_PROBE_BOTH: return gather_both(self, probe) && probe->exact;
    default: push_by_text(self, probe);
    }
    return probe->exact;
}

PV_SHARED bool pv_probe_run(pv_scratch *self, uint32_t probe) {
    size_t start = self->span_count;
    bool outer_overflowed = self->spans_overflowed;
    self->spans_overflowed = false;
    bool exact = gather(self, probe);
    if (self->spans_overflowed) {
        self->spans[start] = (pv_span){self->plan->probes.at[probe].domain, PV_NONE, PV_NONE};
        self->span_count = start + 1;
        exact = false;
    }
    self->spans_overflowed = outer_overflowed;
    return exact;
}

PV_SHARED uint32_t pv_find_row(pv_scratch *self, pv_node_id any, bool earliest) {
    const pv_plan *plan = self->plan;
    const pv_node *node = &plan->nodes.at[any];
    uint32_t outer = self->variables[node->refs[0]].row, found = PV_NONE;
    size_t start = self->span_count;
    bool exact = pv_probe_run(self, plan->hints.at[any].finder);
    for (size_t at = start; at < self->span_count; at++) {
        pv_slice members = self->spans[at].members;
        for (size_t i = 0; i < members.count && (earliest || found == PV_NONE); i++) {
            uint32_t row = plan->words.at[members.at + i];
            if (row >= found) continue;
            pv_set_variable(self, node->refs[0], row);
            if (exact || pv_number_of(self, node->args[0]) != 0) found = row;
        }
    }
    self->span_count = start;
    pv_set_variable(self, node->refs[0], outer);
    return found;
}

// A probe may find a row more than once, so each is marked as it is met. No search holds itself,
// so each has marks of its own.
PV_SHARED uint32_t pv_count_rows(pv_scratch *self, pv_node_id count) {
    const pv_plan *plan = self->plan;
    const pv_node *node = &plan->nodes.at[count];
    uint32_t *met = self->met + plan->hints.at[count].detail.at;
    uint32_t outer = self->variables[node->refs[0]].row, found = 0;
    size_t start = self->span_count;
    bool exact = pv_probe_run(self, plan->hints.at[count].finder);
    for (size_t at = start; at < self->span_count; at++) {
        pv_slice members = self->spans[at].members;
        for (size_t i = 0; i < members.count; i++) {
            uint32_t row = plan->words.at[members.at + i];
            if (pv_mask_has(met, row)) continue;
            pv_mask_set(met, row);
            pv_set_variable(self, node->refs[0], row);
            found += exact || pv_number_of(self, node->args[0]) != 0;
        }
    }
    while (self->span_count > start) {
        pv_slice members = self->spans[--self->span_count].members;
        for (size_t i = 0; i < members.count; i++)
            pv_mask_clear(met, plan->words.at[members.at + i]);
    }
    pv_set_variable(self, node->refs[0], outer);
    return found;
}
