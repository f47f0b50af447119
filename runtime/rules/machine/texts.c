// The value of a text or list, and tests on them. Each node that makes text has its own room.
#include "runtime/rules/machine/machine.h"

static const pv_text unknown_text = {NULL, 0}, unreadable_text = {NULL, 1};

// Folding or composing makes UTF-8 at most three times as long.
enum { MOST_GROWTH = 3, LEAST_TEXT_LIMIT = 1 << 20 };

static size_t folded_size(size_t longest) {
    return MOST_GROWTH * longest + 1;
}

// A list has at most an item for every two bytes, which leaves its hash table half empty.
static size_t list_size(size_t longest) {
    return folded_size(longest) + longest + 1 + 2 * longest * sizeof(uint32_t);
}

// Sets each node's `room_size` for inputs of up to `longest` bytes, and returns their sum. Raises
// `*largest` to the longest text that any node can have.
PV_SHARED size_t pv_text_rooms(pv_scratch *self, size_t longest, size_t *largest) {
    size_t total = 0, limit = 16 * longest + LEAST_TEXT_LIMIT;
    for (size_t i = 0; i < self->plan->nodes.count; i++) {
        const pv_node *node = &self->plan->nodes.at[i];
        if (node->type != PV_TYPE_TEXT && node->type != PV_TYPE_LIST) continue;
        size_t a = self->memos[node->args[0]].longest, b = self->memos[node->args[1]].longest;
        size_t c = self->memos[node->args[2]].longest, bound = MOST_GROWTH * longest;
        bool makes = true;
        switch (node->op) {
        case PV_OP_CLEAN:
        case PV_OP_FOLD: bound = MOST_GROWTH * a; break;
        case PV_OP_JOIN: bound = a + b; break;
        case PV_OP_REPLACE: bound = c && a > limit / c ? limit : a * (c ? c : 1); break;
        case PV_OP_SELECT: bound = b > c ? b : c, makes = false; break;
        case PV_OP_PREFIX:
        case PV_OP_SUFFIX: bound = a; break;
        case PV_OP_FIELD: bound = longest, makes = false; break;
        case PV_OP_TEXT:
            bound = node->refs[0] == PV_NONE ? 0 : self->plan->strings.at[node->refs[0]].count;
            makes = false;
            break;
        default: break;
        }
        if (bound > limit) bound = limit;
        if (bound > *largest) *largest = bound;
        pv_memo *memo = &self->memos[i];
        memo->longest = bound;
        memo->room_size = makes ? bound : 0;
        if (node->type == PV_TYPE_LIST) memo->room_size = list_size(longest);
        total += memo->room_size;
    }
    return total;
}

// Text that outgrows its room makes the row bad.
static void append_text(pv_scratch *self, pv_memo *memo, size_t *size, pv_text text) {
    if (text.size > memo->room_size - *size) {
        self->gave_up = true;
        return;
    }
    memcpy(memo->room + *size, text.data, text.size);
    *size += text.size;
}

static pv_text normalised(pv_scratch *self, pv_memo *memo, pv_text text, bool fold) {
    if (!text.data) return unknown_text;
    text = pv_normal_form(self, text, fold);
    if (text.data != self->work) return text;
    size_t size = 0;
    append_text(self, memo, &size, text);
    return (pv_text){memo->room, size};
}

PV_SHARED bool pv_is_listed(pv_scratch *self, uint32_t input, pv_text item) {
    uint32_t values = self->plan->sources.at[input].values;
    return values != PV_NONE && pv_index_find(self->plan, values, pv_normal_form(self, item, true));
}

static pv_text pack_items(pv_column items, char *room) {
    char *to = room;
    for (size_t i = 0; i < items.length; i++) {
        pv_text item = pv_column_text(&items, i);
        *to++ = *PV_ITEM_START;
        memcpy(to, item.data, item.size);
        to += item.size;
    }
    return (pv_text){room, (size_t)(to - room)};
}

PV_SHARED pv_text pv_cell_text(pv_scratch *self, uint32_t which, size_t row, char *room) {
    const pv_input *input = &self->plan->inputs[which];
    const pv_column *column = &self->columns[which];
    pv_text cell = pv_fetch_text(&column, &row), empty = {"", 0};
    if (cell.data && pv_stores_lists(column)) return pack_items(pv_column_items(column, row), room);
    if (!cell.data && cell.size) return unreadable_text;
    // Among a reader's lists, a null is a cell that it has already found to be missing.
    const pv_column *dictionary = self->columns[which].dictionary;
    bool judged = dictionary && pv_stores_lists(dictionary);
    if (!cell.data) return !judged && pv_null_is_empty(input) ? empty : unknown_text;
    if (input->type != PV_INPUT_LIST && input->flags & PV_INPUT_EXACT)
        return pv_is_marked_text(input, cell) ? unknown_text : cell;
    cell = pv_unicode_trim(cell);
    if (input->type == PV_INPUT_LIST && !cell.size)
        return pv_blank_is_empty(input) ? empty : unknown_text;
    if (pv_is_missing_text(input, cell) && !pv_is_listed(self, which, cell)) return unknown_text;
    if (input->type != PV_INPUT_LIST) return cell;
    cell = pv_list_cut(cell, room, room == self->list_room);
    return cell.data ? cell : unreadable_text;
}

static pv_text input_value(pv_scratch *self, const pv_node *node, pv_memo *memo) {
    const pv_input *input = &self->plan->inputs[node->refs[0]];
    size_t row = self->rows[node->refs[1]];
    if (row >= self->columns[node->refs[0]].length) return unknown_text;
    char *room = input->type == PV_INPUT_LIST ? memo->room + folded_size(self->longest) : NULL;
    pv_text text = pv_cell_text(self, node->refs[0], row, room);
    if (!text.data) return unknown_text;
    return room || input->flags & PV_INPUT_EXACT ? text : normalised(self, memo, text, false);
}

static pv_text string_at(const pv_plan *plan, uint32_t string) {
    if (string == PV_NONE) return unknown_text;
    return (pv_text){plan->bytes.at + plan->strings.at[string].at, plan->strings.at[string].count};
}

static pv_text field_text(pv_scratch *self, const pv_node *node) {
    const pv_plan *plan = self->plan;
    const pv_table_plan *table = &plan->tables.at[node->refs[0]];
    double row = pv_number_of(self, node->args[0]);
    if (!(row >= 0 && row < table->rows)) return unknown_text;
    uint32_t string;
    memcpy(&string, plan->cells[table->fields + node->refs[1]] + (size_t)row * sizeof string,
           sizeof string);
    return string_at(plan, string);
}

static pv_text joined(pv_scratch *self, const pv_node *node, pv_memo *memo) {
    size_t size = 0;
    for (size_t i = 0; i < 2; i++) {
        pv_text part = pv_text_value(self, node->args[i]);
        if (!part.data) return unknown_text;
        append_text(self, memo, &size, part);
    }
    return (pv_text){memo->room, size};
}

static pv_text replaced(pv_scratch *self, const pv_node *node, pv_memo *memo) {
    pv_text text = pv_text_value(self, node->args[0]), old = pv_text_value(self, node->args[1]);
    pv_text with = pv_text_value(self, node->args[2]);
    if (!text.data || !old.data || !with.data) return unknown_text;
    size_t size = 0;
    for (const char *at; old.size && (at = memmem(text.data, text.size, old.data, old.size));) {
        size_t before = (size_t)(at - text.data);
        append_text(self, memo, &size, (pv_text){text.data, before});
        append_text(self, memo, &size, with);
        text = (pv_text){at + old.size, text.size - before - old.size};
    }
    append_text(self, memo, &size, text);
    return (pv_text){memo->room, size};
}

static pv_text affix(pv_scratch *self, const pv_node *node, pv_memo *memo) {
    pv_text text = pv_text_value(self, node->args[0]);
    if (!text.data) return unknown_text;
    size_t size = 0;
    append_text(self, memo, &size, pv_unicode_end(text, node->refs[0], node->op == PV_OP_SUFFIX));
    return (pv_text){memo->room, size};
}

static pv_text make_text(pv_scratch *self, const pv_node *node, pv_memo *memo) {
    switch (node->op) {
    case PV_OP_TEXT: return string_at(self->plan, node->refs[0]);
    case PV_OP_INPUT: return input_value(self, node, memo);
    case PV_OP_ITEM: return normalised(self, memo, self->variables[node->refs[0]].item, false);
    case PV_OP_SELECT:
        return pv_text_value(self, node->args[pv_number_of(self, node->args[0]) != 0 ? 1 : 2]);
    case PV_OP_FIELD: return field_text(self, node);
    case PV_OP_PREFIX:
    case PV_OP_SUFFIX: return affix(self, node, memo);
    case PV_OP_JOIN: return joined(self, node, memo);
    case PV_OP_REPLACE: return replaced(self, node, memo);
    default:
        return normalised(self, memo, pv_text_value(self, node->args[0]), node->op == PV_OP_FOLD);
    }
}

PV_SHARED pv_text pv_text_value(pv_scratch *self, pv_node_id id) {
    const pv_node *node = &self->plan->nodes.at[id];
    pv_memo *memo = &self->memos[id];
    if (!pv_is_current(self, node, memo->time)) {
        memo->text = make_text(self, node, memo);
        memo->time = self->clock;
    }
    return memo->text;
}

PV_SHARED pv_text pv_folded_items(pv_scratch *self, pv_node_id list) {
    pv_text rest = pv_text_value(self, list), item;
    if (!rest.data) return unknown_text;
    pv_memo *memo = &self->memos[list];
    if (!pv_is_current(self, &self->plan->nodes.at[list], memo->items_time)) {
        memo->items_size = memo->item_count = memo->searches = 0;
        while (pv_list_next(&rest, &item)) {
            memo->item_count++;
            memo->room[memo->items_size++] = *PV_ITEM_START;
            append_text(self, memo, &memo->items_size, pv_normal_form(self, item, true));
        }
        memo->items_time = self->clock;
    }
    return (pv_text){memo->room, memo->items_size};
}

// The slot that holds the item, or else the free one where it belongs. A slot is one more than
// where an item starts among the folded ones.
static char *slot_of(char *slots, size_t count, pv_text items, pv_text item, uint32_t *held) {
    for (size_t at = pv_key_hash(item);; at++) {
        char *slot = slots + (at & (count - 1)) * sizeof *held;
        memcpy(held, slot, sizeof *held);
        if (!*held) return slot;
        pv_text rest = {items.data + *held - 1, items.size - (*held - 1)}, other;
        if (pv_list_next(&rest, &other) && pv_same_text(other, item)) return slot;
    }
}

// A long list that is searched again and again gets a hash table.
static bool list_has(pv_scratch *self, pv_node_id list, pv_text wanted) {
    enum { MOST_PASSED_ITEMS = 12, MOST_PASSES = 4 };
    pv_text items = pv_folded_items(self, list), rest = items, item;
    pv_memo *memo = &self->memos[list];
    if (memo->item_count <= MOST_PASSED_ITEMS || items.size >= UINT32_MAX ||
        ++memo->searches <= MOST_PASSES) {
        while (pv_list_next(&rest, &item))
            if (pv_same_text(item, wanted)) return true;
        return false;
    }
    char *slots = memo->room + folded_size(self->longest) + self->longest + 1;
    size_t count = (size_t)2 << (64 - __builtin_clzll(memo->item_count - 1));
    uint32_t held;
    if (memo->searches == MOST_PASSES + 1) {
        memset(slots, 0, count * sizeof held);
        for (uint32_t start = 1; pv_list_next(&rest, &item);
             start = (uint32_t)(rest.data - items.data) + 1)
            memcpy(slot_of(slots, count, items, item, &held), &start, sizeof start);
    }
    slot_of(slots, count, items, wanted, &held);
    return held != 0;
}

PV_SHARED bool pv_text_test(pv_scratch *self, const pv_node *node) {
    pv_text a = pv_text_value(self, node->args[0]);
    if (!a.data) return false;
#if PV_WITH_PATTERNS
    if (node->op == PV_OP_MATCHES) return pv_matches(self, node->refs[0], a, 0);
#endif
    pv_text b = pv_text_value(self, node->args[1]);
    if (!b.data) return false;
    if (node->op == PV_OP_TEXT_EQUAL) return pv_same_text(a, b);
#ifndef PV_WITHOUT_UTF8PROC
    if (node->op == PV_OP_HAS_WORD) return pv_unicode_has_word(a, b);
#endif
    if (node->op == PV_OP_LIST_HAS) return list_has(self, node->args[0], b);
    if (b.size > a.size) return false;
    size_t start = node->op == PV_OP_STARTS_WITH ? 0 : a.size - b.size;
    return memcmp(a.data + start, b.data, b.size) == 0;
}
