// Strikes by `join(head, piece) matches /pattern/`, where the piece depends only on the label: how
// a rule reads a language model's next token. Trying every label takes milliseconds, but the answer
// depends only on the end of the head where a match may have begun. Few such ends occur, so their
// masks are remembered from one bind to the next.
#include "runtime/rules/machine/machine.h"

typedef struct pv_ending {
    uint32_t node; // 0 in an empty slot
    uint16_t size;
    uint16_t start; // of matching; the character before it is there for \b and ^ to look at
    char text[56];
} pv_ending;

struct pv_endings {
    size_t slots, used;
    uint32_t *masks; // by slot: the labels that make a match
    pv_ending keys[];
};

enum { ENDINGS_BYTES = 16 << 20 };

PV_SHARED bool pv_endings_new(pv_scratch *self) {
    const pv_plan *plan = self->plan;
    bool needed = false;
    for (size_t i = 0; i < plan->hints.count; i++)
        needed |= plan->hints.at[i].way == PV_WAY_CONTINUE;
    if (!needed) return true;
    size_t slot_size = sizeof(pv_ending) + plan->mask_words * sizeof(uint32_t);
    size_t slots = ENDINGS_BYTES / slot_size;
    self->endings = pv_alloc(1, sizeof *self->endings + slots * slot_size);
    if (!self->endings) return false;
    self->endings->slots = slots;
    self->endings->masks = (uint32_t *)(self->endings->keys + slots);
    return true;
}

// Printable ASCII is all alike to \b and ^, but for being part of a word or not.
static char stand_in_for(char letter) {
    bool in_word = letter == '_' || (letter >= '0' && letter <= '9') ||
                   ((letter | 32) >= 'a' && (letter | 32) <= 'z');
    if (in_word) return 'a';
    return (char)(letter >= ' ' && letter <= '~' ? ' ' : letter);
}

static bool find_ending(pv_scratch *self, pv_node_id id, pv_text head, pv_ending *out) {
    size_t start;
    if (!pv_earliest_start(self, self->plan->nodes.at[id].refs[0], head, &start)) return false;
    // `$` looks past a final line break without counting as having reached the end.
    if (start && start == head.size && head.data[start - 1] == '\n') start--;
    if (start && start + 1 >= head.size && head.data[start - 1] == '\r') start--;
    size_t from = start;
    if (self->plan->hints.at[id].detail.count)
        while (from && (head.data[--from] & 0xC0) == 0x80) continue;
    if (head.size - from > sizeof out->text) return false;
    *out = (pv_ending){id, (uint16_t)(head.size - from), (uint16_t)(start - from), {0}};
    memcpy(out->text, head.data + from, out->size);
    if (out->start == 1) out->text[0] = stand_in_for(out->text[0]);
    return true;
}

static void match_each(pv_scratch *self, const pv_ending *ending, pv_node_id piece,
                       uint32_t *found) {
    const pv_plan *plan = self->plan;
    memset(found, 0, plan->mask_words * sizeof *found);
    for (uint32_t label = 0; label < plan->label_count; label++) {
        pv_set_variable(self, PV_LABEL_VARIABLE, label);
        pv_text text = pv_text_value(self, piece);
        if (!text.data) continue;
        memcpy(self->work, ending->text, ending->size);
        memcpy(self->work + ending->size, text.data, text.size);
        text = (pv_text){self->work, ending->size + text.size};
        if (pv_matches(self, plan->nodes.at[ending->node].refs[0], text, ending->start))
            pv_mask_set(found, label);
    }
}

PV_SHARED bool pv_strike_continued(pv_scratch *self, pv_node_id id, uint32_t *mask) {
    const pv_plan *plan = self->plan;
    const pv_node *join = &plan->nodes.at[plan->nodes.at[id].args[0]];
    struct pv_endings *known = self->endings;
    pv_text head = pv_text_value(self, join->args[0]);
    pv_ending ending;
    if (!head.data) return true;
    if (!known || !find_ending(self, id, head, &ending)) return false;
    if (2 * known->used > known->slots) {
        memset(known->keys, 0, known->slots * sizeof ending);
        known->used = 0;
    }
    size_t slot = pv_key_hash((pv_text){(const char *)&ending, sizeof ending}) % known->slots;
    while (known->keys[slot].node && memcmp(&known->keys[slot], &ending, sizeof ending) != 0)
        slot = (slot + 1) % known->slots;
    uint32_t *found = known->masks + slot * plan->mask_words;
    if (!known->keys[slot].node) {
        match_each(self, &ending, join->args[1], found);
        if (self->gave_up) return true;
        known->keys[slot] = ending;
        known->used++;
    }
    pv_mask_remove(mask, found, plan->mask_words);
    return true;
}
