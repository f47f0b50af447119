// Plans an `any` over a table whose condition reads the label. What ties table rows to labels is
// worked out now, and rows that the data cannot tell apart are merged, so that one look-up at run
// time yields a finished set of labels however many rows stand behind it. The merged rows
// are the search's own, so it goes without them if they would take more than its share of room.
#include "runtime/rules/plan/planner.h"

// Pairs of a row and a label that are worth trying one by one while planning.
enum { MOST_TRIALS = 50000000 };

typedef struct search {
    pv_planner *planner;
    uint32_t variable;
    size_t rows;
    uint32_t share;
    pv_literals ties;   // read only the table's row and the label
    pv_literals checks; // read the data, but not the label
    pv_literals rest;
    pv_arena arena;
} search;

// Rows that agree on all that some literals read of them.
typedef struct grouping {
    uint32_t *group_of; // by row
    uint32_t *first;    // by group
    size_t count;
} grouping;

typedef struct keys {
    pv_node_id *items;
    size_t count;
} keys;

static void find_keys(search *self, pv_node_id id, keys *found) {
    pv_planner *planner = self->planner;
    const pv_node *node = &planner->program->nodes[id];
    if (!(node->variables >> self->variable & 1) || planner->facts[id].visit == planner->visit)
        return;
    planner->facts[id].visit = planner->visit;
    if (pv_reads_only(node, self->variable)) {
        pv_node_id *key = PV_PUSH(&self->arena, found->items, found->count);
        if (key) *key = id;
        return;
    }
    for (size_t i = 0; i < pv_ops[node->op].arity; i++) find_keys(self, node->args[i], found);
}

// It stops at one group more than `most`.
static grouping group_rows(search *self, const pv_literals *some, const pv_literals *more,
                           size_t most) {
    pv_planner *planner = self->planner;
    keys found = {0};
    planner->visit++;
    for (size_t i = 0; i < some->count; i++) find_keys(self, some->items[i] / 2, &found);
    for (size_t i = 0; more && i < more->count; i++) find_keys(self, more->items[i] / 2, &found);
    for (size_t i = 0; i < found.count; i++) pv_plan_value(planner, found.items[i]);
    grouping groups = {PV_NEW(&self->arena, uint32_t, self->rows),
                       PV_NEW(&self->arena, uint32_t, self->rows), 0};
    planner->failed |= self->arena.failed;
    pv_names seen = {0};
    pv_buffer tuple = {0};
    for (uint32_t row = 0; row < self->rows && groups.count <= most && !planner->failed; row++) {
        pv_set_variable(planner->machine, self->variable, row);
        pv_buffer_clear(&tuple);
        for (size_t i = 0; i < found.count; i++) {
            double room;
            pv_text key = pv_key_of(planner->machine, found.items[i], &room);
            pv_buffer_u32(&tuple, key.data ? (uint32_t)key.size : PV_NONE);
            if (key.data) pv_buffer_add(&tuple, key.data, key.size);
        }
        int32_t group = pv_names_add(&seen, pv_buffer_string(&tuple), tuple.size);
        planner->failed |= group < 0 || tuple.failed;
        groups.group_of[row] = (uint32_t)group;
        if ((size_t)group == groups.count) groups.first[groups.count++] = row;
    }
    pv_buffer_free(&tuple);
    pv_names_free(&seen);
    return groups;
}

static bool ties_are_quick(const search *self, size_t groups) {
    const pv_planner *planner = self->planner;
    for (size_t i = 0; i < self->ties.count; i++) {
        const pv_hint *hint = &planner->hints[self->ties.items[i] / 2];
        if (hint->way == PV_WAY_PROBE && hint->detail.count == self->ties.items[i] % 2) return true;
    }
    return groups * planner->plan->label_count <= MOST_TRIALS;
}

// The labels that the ties allow for each group of rows, or NULL.
static pv_label_set *tie_labels(search *self, grouping *groups, uint32_t *mask) {
    pv_planner *planner = self->planner;
    pv_slice ties = pv_plan_literals(planner, &self->ties);
    *groups = group_rows(self, &self->ties, NULL, self->rows);
    if (!ties_are_quick(self, groups->count)) {
        for (size_t i = 0; i < self->ties.count; i++)
            self->rest.items[self->rest.count++] = self->ties.items[i];
        ties.count = 0;
    }
    pv_label_set *sets = PV_NEW(&self->arena, pv_label_set, groups->count);
    planner->failed |= !sets;
    for (size_t group = 0; group < groups->count && !planner->failed; group++) {
        sets[group] = (pv_label_set){PV_ALL_LABELS, planner->plan->mask_words};
        if (!ties.count) continue;
        pv_set_variable(planner->machine, self->variable, groups->first[group]);
        pv_mask_fill(mask, planner->plan->label_count);
        for (size_t i = 0; i < ties.count; i++)
            pv_strike(planner->machine, planner->plan->words.at[ties.at + i] ^ 1, mask);
        sets[group] = pv_plan_label_set(planner, mask);
    }
    return sets;
}

// A member for each group of rows that is tied to any label.
static pv_candidates merge_rows(search *self) {
    pv_planner *planner = self->planner;
    uint32_t *mask = PV_NEW(&self->arena, uint32_t, planner->plan->mask_words);
    grouping tied;
    const pv_label_set *sets = tie_labels(self, &tied, mask);
    grouping groups = group_rows(self, &self->checks, &self->rest, self->rows);
    uint32_t *next = PV_NEW(&self->arena, uint32_t, self->rows); // in its group, or 0
    uint32_t *last = PV_NEW(&self->arena, uint32_t, groups.count);
    uint32_t *members = PV_NEW(&self->arena, uint32_t, 3 * groups.count), count = 0;
    planner->failed |= self->arena.failed;
    for (uint32_t row = 0; row < self->rows && !planner->failed; row++) {
        uint32_t group = groups.group_of[row];
        if (row != groups.first[group]) next[last[group]] = row;
        last[group] = row;
    }
    for (size_t group = 0; group < groups.count && !planner->failed; group++) {
        uint32_t row = groups.first[group];
        pv_label_set labels = sets[tied.group_of[row]];
        if (next[row]) {
            pv_mask_fill(mask, planner->plan->label_count);
            do pv_forbid(planner->plan, sets[tied.group_of[row]], mask);
            while ((row = next[row]));
            pv_plan_invert(planner, mask);
            labels = pv_plan_label_set(planner, mask);
        }
        uint32_t member[] = {groups.first[group], labels.at, labels.count};
        if (labels.count) memcpy(members + 3 * (size_t)count++, member, sizeof member);
    }
    return (pv_candidates){self->variable,
                           {PV_PLAN_ADD(planner, words, members, 3 * (size_t)count), count},
                           .stride = 3};
}

// Each row is a member, as in every other search of the table, and is tied to labels when it is
// found.
static pv_candidates share_rows(search *self) {
    const pv_node *nodes = self->planner->program->nodes;
    for (size_t i = 0; i < self->ties.count; i++) {
        pv_literal tie = self->ties.items[i];
        pv_literals *kind = nodes[tie / 2].reads ? &self->rest : &self->checks;
        kind->items[kind->count++] = tie;
    }
    pv_candidates rows = pv_plan_domain(self->planner, self->variable, self->rows);
    rows.share = self->share;
    return rows;
}

static pv_search plan_search(search *self, pv_literal condition) {
    pv_planner *planner = self->planner;
    pv_literals all = {0};
    pv_plan_split(planner, condition, true, &all);
    for (size_t i = 0; i < all.count; i++) {
        const pv_node *node = &planner->program->nodes[all.items[i] / 2];
        bool ties =
            !(node->reads & ~PV_READS_LABEL) && !(node->variables & ~(1U << self->variable));
        pv_literals *kind = ties                           ? &self->ties
                            : node->reads & PV_READS_LABEL ? &self->rest
                                                           : &self->checks;
        kind->items[kind->count++] = all.items[i];
    }
    bool merges = self->rows <= self->share ||
                  group_rows(self, &self->checks, &self->rest, self->share).count <= self->share;
    pv_candidates members = merges ? merge_rows(self) : share_rows(self);
    pv_search found = {.stride = members.stride,
                       .checks = pv_plan_literals(planner, &self->checks),
                       .rest = pv_plan_literals(planner, &self->rest)};
    for (size_t i = 0; i < self->rest.count; i++) pv_plan_value(planner, self->rest.items[i] / 2);
    found.probe = pv_plan_probe(planner, &members, &self->checks, PV_READS_LABEL);
    if (found.probe == PV_NONE) {
        uint32_t probe = pv_plan_probe(planner, &members, &self->rest, PV_READS_LABEL);
        found.probe = pv_plan_loose_probe(planner, &members, probe);
    }
    return found;
}

pv_slice pv_plan_searches(pv_planner *self, pv_node_id any) {
    const pv_node *node = &self->program->nodes[any];
    pv_literals alternatives = {0};
    pv_plan_split(self, 2 * node->args[0] + 1, false, &alternatives);
    uint32_t at = PV_PLAN_ADD(self, searches, NULL, alternatives.count);
    search *one = pv_plan_alloc(self, 1, sizeof *one);
    for (size_t i = 0; i < alternatives.count && !self->failed; i++) {
        *one = (search){.planner = self,
                        .variable = node->refs[0],
                        .rows = self->program->lookups[node->refs[1]].rows,
                        .share = pv_plan_share(self, node->refs[1])};
        pv_search found = plan_search(one, alternatives.items[i]);
        ((pv_search *)self->plan->searches.at)[at + i] = found;
        pv_arena_free(&one->arena);
    }
    free(one);
    return (pv_slice){at, (uint32_t)alternatives.count};
}
