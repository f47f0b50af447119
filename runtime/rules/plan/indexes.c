// Builds the hash tables that find table rows, labels and declared values by a key.
#include "runtime/base/text.h"
#include "runtime/rules/plan/planner.h"

typedef struct posting {
    uint32_t key, member;
} posting;

// An index in the making. Members are filed in rising order.
typedef struct draft {
    pv_names keys;
    posting *postings;
    size_t count, capacity;
} draft;

// An unknown key files nothing.
static void file_member(pv_planner *self, draft *index, pv_text key, size_t member) {
    if (!key.data) return;
    int32_t number = pv_names_add(&index->keys, key.data, key.size);
    if (number < 0 || !PV_RESERVE(index->postings, index->capacity, index->count + 1))
        self->failed = true;
    else
        index->postings[index->count++] = (posting){(uint32_t)number, (uint32_t)member};
}

// Adds an entry for each key, with room for its members, and leaves its place in `places`.
static void add_entries(pv_planner *self, const draft *from, pv_index *index, uint32_t *places) {
    for (size_t i = 0; i < from->count; i++) places[from->postings[i].key]++;
    for (size_t i = 0; i < from->keys.count; i++) {
        pv_text key = from->keys.items[i];
        size_t size = 2 + (key.size + 3) / 4 + (size_t)places[i] * index->stride;
        places[i] = PV_PLAN_ADD(self, words, NULL, size);
        if (self->failed) return;
        uint32_t *words = (uint32_t *)self->plan->words.at, hash = pv_key_hash(key), at = hash;
        words[places[i] + 1] = (uint32_t)key.size;
        memcpy(&words[places[i] + 2], key.data, key.size);
        while (words[index->slots + 2 * (at & index->slot_mask) + 1]) at++;
        words[index->slots + 2 * (at & index->slot_mask)] = hash;
        words[index->slots + 2 * (at & index->slot_mask) + 1] = places[i];
        if (key.size > index->longest) index->longest = (uint32_t)key.size;
    }
}

// Frees the draft. Without a domain, a member is its own number.
static uint32_t finish(pv_planner *self, draft *from, const pv_candidates *domain, bool pairable) {
    size_t slots = 2;
    while (2 * slots < 3 * from->keys.count + 1) slots *= 2;
    pv_index index = {.slots = PV_PLAN_ADD(self, words, NULL, 2 * slots),
                      .slot_mask = (uint32_t)slots - 1,
                      .stride = domain ? domain->stride : 1};
    uint32_t *places = pv_plan_alloc(self, from->keys.count, sizeof *places);
    uint32_t *entries = pairable ? PV_NEW(&self->arena, uint32_t, domain->members.count) : NULL;
    const uint32_t **kept = PV_PUSH(&self->arena, self->entries, self->entries_count);
    self->failed |= self->arena.failed;
    if (!self->failed) {
        *kept = entries;
        add_entries(self, from, &index, places);
    }
    uint32_t *words = (uint32_t *)self->plan->words.at;
    for (size_t i = 0; i < from->count && !self->failed; i++) {
        uint32_t entry = places[from->postings[i].key], member = from->postings[i].member;
        size_t at = pv_entry_members(self->plan, entry).at + (size_t)words[entry]++ * index.stride;
        memcpy(&words[at],
               domain ? &words[domain->members.at + (size_t)member * index.stride] : &member,
               index.stride * sizeof *words);
        if (entries) entries[member] = entry;
    }
    free(places);
    free(from->postings);
    pv_names_free(&from->keys);
    return PV_PLAN_ADD(self, indexes, &index, 1);
}

pv_candidates pv_plan_domain(pv_planner *self, uint32_t variable, size_t count) {
    uint32_t *at = pv_plan_note(self, &self->domains, &count, sizeof count);
    if (at && *at == PV_NONE) {
        *at = PV_PLAN_ADD(self, words, NULL, count);
        for (uint32_t i = 0; i < count && !self->failed; i++)
            ((uint32_t *)self->plan->words.at)[*at + i] = i;
    }
    return (pv_candidates){
        variable, self->failed ? (pv_slice){0} : (pv_slice){*at, (uint32_t)count}, .stride = 1};
}

void pv_plan_visit(pv_planner *self, const pv_candidates *domain, size_t member) {
    pv_set_variable(self->machine, domain->variable,
                    self->plan->words.at[domain->members.at + member * domain->stride]);
}

uint32_t pv_plan_index(pv_planner *self, const pv_candidates *domain, pv_node_id key) {
    pv_plan_value(self, key);
    uint32_t name[] = {domain->members.at, domain->members.count, key};
    uint32_t *known = pv_plan_note(self, &self->indexes, name, sizeof name);
    if (!known || *known != PV_NONE) return known ? *known : 0;
    bool is_list = self->program->nodes[key].type == PV_TYPE_LIST;
    draft index = {0};
    for (size_t i = 0; i < domain->members.count && !self->failed; i++) {
        pv_plan_visit(self, domain, i);
        double room;
        pv_text rest = is_list ? pv_folded_items(self->machine, key) : (pv_text){0}, item;
        while (pv_list_next(&rest, &item)) file_member(self, &index, item, i);
        if (!is_list) file_member(self, &index, pv_key_of(self->machine, key, &room), i);
    }
    return *known = finish(self, &index, domain, !is_list);
}

uint32_t pv_plan_pair_index(pv_planner *self, const pv_candidates *domain, uint32_t a, uint32_t b) {
    if (self->failed || a == PV_NONE || b == PV_NONE || !self->entries[a] || !self->entries[b])
        return PV_NONE;
    uint32_t name[] = {PV_NONE, PV_NONE, a, b};
    uint32_t *known = pv_plan_note(self, &self->indexes, name, sizeof name);
    if (!known || *known != PV_NONE) return known ? *known : 0;
    draft index = {0};
    for (size_t i = 0; i < domain->members.count && !self->failed; i++) {
        uint32_t pair[] = {self->entries[a][i], self->entries[b][i]};
        if (pair[0] && pair[1]) file_member(self, &index, (pv_text){(char *)pair, sizeof pair}, i);
    }
    return *known = finish(self, &index, domain, true);
}

uint32_t pv_plan_field_index(pv_planner *self, uint32_t table, uint32_t field) {
    uint32_t name[] = {table, field};
    uint32_t *known = pv_plan_note(self, &self->indexes, name, sizeof name);
    if (!known || *known != PV_NONE) return known ? *known : 0;
    const pv_lookup *lookup = &self->program->lookups[table];
    const pv_lookup_field *cells = &lookup->fields[field];
    draft index = {0};
    for (size_t i = 0; i < lookup->rows && !self->failed; i++) {
        if (cells->type == PV_TYPE_NUMBER) {
            double number = cells->numbers[i] + 0.0;
            if (!isnan(number))
                file_member(self, &index, (pv_text){(char *)&number, sizeof number}, i);
        } else if (cells->strings[i] != PV_NONE) {
            pv_text text = self->program->strings[cells->strings[i]];
            file_member(self, &index, text.size ? text : (pv_text){"", 0}, i);
        }
    }
    return *known = finish(self, &index, NULL, false);
}

static pv_text value_key(pv_planner *self, const pv_input *input, pv_text value) {
    return input->flags & PV_INPUT_EXACT ? value : pv_normal_form(self->machine, value, true);
}

uint32_t pv_plan_values_index(pv_planner *self, const pv_input *input) {
    draft index = {0};
    for (size_t i = 0; i < input->value_count && !self->failed; i++)
        file_member(self, &index, value_key(self, input, input->values[i]), i);
    for (size_t i = 0; i < pv_input_alias_count(input) && !self->failed; i++) {
        const pv_text *pair = pv_input_aliases(input) + 2 * i;
        pv_text meaning = value_key(self, input, pair[1]);
        size_t position = (size_t)pv_names_find(&index.keys, meaning.data, meaning.size);
        if (position < input->value_count)
            file_member(self, &index, value_key(self, input, pair[0]), position);
    }
    return finish(self, &index, NULL, false);
}

uint32_t pv_plan_notes_index(pv_planner *self, const pv_notes *notes) {
    draft index = {0};
    for (size_t i = 0; i < notes->keys.count && !self->failed; i++)
        file_member(self, &index, notes->keys.items[i], notes->values[i]);
    return finish(self, &index, NULL, false);
}

static int by_key(const void *left, const void *right, void *plan) {
    pv_text a = pv_entry_key(plan, *(const uint32_t *)left);
    pv_text b = pv_entry_key(plan, *(const uint32_t *)right);
    return pv_compare_bytes(&a, &b);
}

void pv_plan_sort_index(pv_planner *self, uint32_t which) {
    if (self->failed || self->plan->indexes.at[which].sorted.at) return;
    pv_index *index = (pv_index *)&self->plan->indexes.at[which];
    size_t count = 0, members = 0;
    for (size_t i = 0; i <= index->slot_mask; i++) {
        uint32_t entry = self->plan->words.at[index->slots + 2 * i + 1];
        count += entry != 0;
        members += entry ? self->plan->words.at[entry] : 0;
    }
    uint32_t at = PV_PLAN_ADD(self, words, NULL, 2 * (count + 1) + members * index->stride);
    if (self->failed) return;
    index->sorted = (pv_slice){at, (uint32_t)count};
    uint32_t *words = (uint32_t *)self->plan->words.at, *pair = words + at;
    for (size_t i = 0; i <= index->slot_mask; i++) {
        *pair = words[index->slots + 2 * i + 1];
        if (*pair) pair += 2;
    }
    qsort_r(words + at, count, 2 * sizeof *words, by_key, self->plan);
    uint32_t next = at + 2 * ((uint32_t)count + 1);
    for (pair = words + at; *pair; pair += 2) {
        pv_slice found = pv_entry_members(self->plan, *pair);
        memcpy(words + next, words + found.at, (size_t)found.count * index->stride * sizeof *words);
        pair[1] = next;
        next += found.count * index->stride;
    }
    pair[1] = next;
}
