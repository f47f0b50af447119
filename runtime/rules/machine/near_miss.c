// Finds an item that the rules do not know, and that nearly is one that they look for. A rule on
// `warfarin` would pass over `Warfarin 3mg` in silence, so such an item makes its row bad.
#include "runtime/rules/machine/machine.h"

#ifndef PV_WITHOUT_UTF8PROC

// PV_ITEM_KNOWN and the like, or 0. Unless it is 0, `*name` is the index's own copy of the key.
static uint32_t marks_of(const pv_plan *plan, uint32_t index, pv_text key, pv_text *name) {
    uint32_t entry = pv_index_find(plan, index, key);
    if (!entry) return 0;
    *name = pv_entry_key(plan, entry);
    return plan->words.at[pv_entry_members(plan, entry).at];
}

static bool is_figure(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte) {
    return byte >= 'a' && byte <= 'z';
}

static bool is_alphanumeric(char byte) {
    return is_figure(byte) || is_letter(byte);
}

// The text is folded. Where it is ASCII, a word's end takes no Unicode to find.
static size_t next_edge(pv_text text, size_t at) {
    char first = text.data[at++];
    if (is_letter(first))
        while (at < text.size && is_letter(text.data[at])) at++;
    else if (is_figure(first))
        while (at < text.size && is_figure(text.data[at])) at++;
    if (at == text.size || !((first | text.data[at]) & 0x80)) return at;
    while (!pv_unicode_is_word_edge(text, at)) at++;
    return at;
}

// `has_word` parts letters from digits too. That is right for warfarin3mg, but b12 holds no name.
static bool stands_apart(pv_text item, size_t start, size_t end) {
    const char *at = item.data;
    if (start && is_alphanumeric(at[start - 1]) && is_alphanumeric(at[start])) return false;
    if (start > 1 && at[start - 1] == '.' && is_figure(at[start - 2]) && is_figure(at[start]))
        return false; // as the 4 of N18.4
    if (end == item.size || !is_alphanumeric(at[end]) || !is_alphanumeric(at[end - 1])) return true;
    return is_figure(at[end]) && end - start > 4;
}

static bool holds_name(const pv_plan *plan, const pv_source_plan *list, pv_text item, uint32_t how,
                       pv_text *name) {
    for (size_t start = 0, next; start < item.size; start = next) {
        next = next_edge(item, start);
        if (!pv_mask_has(list->named_starts, (uint8_t)item.data[start])) continue;
        for (size_t end = next;; end = next_edge(item, end)) {
            if (how == PV_ITEM_WORDS && end - start == item.size) break; // It is known to be none.
            uint32_t marks = PV_ITEM_BEGINS;
            if (item.data[end - 1] != ' ') // No name ends with one.
                marks =
                    marks_of(plan, list->named, (pv_text){item.data + start, end - start}, name);
            if (marks & how && stands_apart(item, start, end)) return true;
            if (!(marks & PV_ITEM_BEGINS) || end == item.size) break;
        }
    }
    return false;
}

// Whether it holds a name only once the quotes and dashes of both are made plain.
static bool holds_retyped(const pv_plan *plan, const pv_source_plan *list, pv_text item,
                          pv_text *name) {
    char room[4 * PV_LONGEST_NAMED];
    pv_text start = {item.data, item.size < sizeof room ? item.size : sizeof room};
    pv_text plain = {room, pv_unicode_plain_marks(start, room)};
    return plain.size && !holds_name(plan, list, item, PV_ITEM_MARKED, name) &&
           holds_name(plan, list, plain, PV_ITEM_PLAIN, name);
}

// With no dot, only a capital tells a code such as N184 from a numbered name such as m184.
static bool extends_code(const pv_plan *plan, uint32_t index, pv_text item, bool capital,
                         pv_text *name) {
    if (item.size < 3 || !is_figure(item.data[1])) return false;
    if (!capital && !memchr(item.data, '.', item.size)) return false;
    char dotless[PV_LONGEST_CODE];
    for (size_t at = 0, size = 0; at < item.size && at < PV_LONGEST_CODE; at++) {
        if (item.data[at] == '.') continue;
        dotless[size++] = item.data[at];
        if (marks_of(plan, index, (pv_text){item.data, at + 1}, name) & PV_ITEM_CODE) return true;
        if (size <= at && marks_of(plan, index, (pv_text){dotless, size}, name) & PV_ITEM_CODE)
            return true;
    }
    return false;
}

// Whether `first`, folded, and the next items are a name that was split at its commas.
static bool joins_into_name(pv_scratch *self, uint32_t index, pv_text first, bool cut, pv_text rest,
                            pv_text *name) {
    char joined[PV_LONGEST_NAMED + 1];
    size_t size = first.size;
    memcpy(joined, first.data, size);
    uint32_t marks = PV_ITEM_BEGINS;
    for (pv_text item; marks & PV_ITEM_BEGINS && pv_list_next_marked(&rest, &item);) {
        bool cut_after = pv_item_was_cut(item);
        item = pv_normal_form(self, item, true);
        if (item.size >= sizeof joined - size) return false;
        joined[size++] = *PV_ITEM_START;
        memcpy(joined + size, item.data, item.size);
        size += item.size;
        marks = marks_of(self->plan, index, (pv_text){joined, size}, name);
        if (marks & PV_ITEM_PIECES && cut) return true;
        cut |= cut_after;
    }
    return false;
}

PV_SHARED bool pv_next_near_miss(pv_scratch *self, uint32_t input, pv_text *rest,
                                 pv_item_miss *miss) {
    const pv_plan *plan = self->plan;
    const pv_source_plan *list = &plan->sources.at[input];
    uint32_t index = list->named, kinds = list->named_marks;
    pv_prefetch_items(self, index, *rest, true);
    while (pv_list_next_marked(rest, &miss->item)) {
        bool cut = pv_item_was_cut(miss->item);
        miss->item = pv_item_unmarked(miss->item);
        pv_text folded = pv_normal_form(self, miss->item, true);
        uint32_t marks = marks_of(plan, index, folded, &miss->name);
        if (marks & PV_ITEM_FIRST_PIECE) {
            folded = miss->name; // The next item takes the room in which this one was folded.
            miss->how = PV_ITEM_PIECES;
            if (joins_into_name(self, index, folded, cut, *rest, &miss->name)) return true;
        }
        if (marks & PV_ITEM_KNOWN) continue;
        bool capital = *miss->item.data >= 'A' && *miss->item.data <= 'Z';
        miss->how = PV_ITEM_CODE;
        if (kinds & PV_ITEM_CODE && extends_code(plan, index, folded, capital, &miss->name))
            return true;
        miss->how = PV_ITEM_PLAIN;
        if (kinds & PV_ITEM_PLAIN && holds_retyped(plan, list, folded, &miss->name)) return true;
        miss->how = PV_ITEM_WORDS;
        if (kinds & PV_ITEM_WORDS && holds_name(plan, list, folded, PV_ITEM_WORDS, &miss->name))
            return true;
    }
    return false;
}
#else
// Only rules with no input of text do without utf8proc.
PV_SHARED bool pv_next_near_miss(pv_scratch *self, uint32_t input, pv_text *rest,
                                 pv_item_miss *miss) {
    (void)self, (void)input, (void)rest, (void)miss;
    return false;
}
#endif
