// Indexes the items that the rules look for in each list, so that the machine can tell an item that
// nearly is one. See machine/near_miss.c.
#include "runtime/base/text.h"
#include "runtime/rules/matches.h"
#include "runtime/rules/plan/planner.h"

typedef struct named {
    pv_planner *planner;
    pv_notes keys; // each with PV_ITEM_KNOWN and the like
    pv_buffer key;
    pv_source_plan *source;
    uint32_t counters; // a bit for each letter that numbers things, as `m` does in `m7`
} named;

static void mark(named *self, pv_text key, uint32_t marks) {
    uint32_t *own = pv_plan_note(self->planner, &self->keys, key.data, key.size);
    if (own) *own = (*own == PV_NONE ? 0 : *own) | marks;
    self->source->named_marks |= marks;
}

static bool is_lower(char byte) {
    return byte >= 'a' && byte <= 'z';
}

// Such as n18, n18.4, b01aa and 250.0, where a longer code is a narrower kind of the same thing.
static bool is_code(const named *self, pv_text name) {
    const char *at = name.data;
    if (name.size < 3 || name.size > PV_LONGEST_CODE || !pv_is_digit(at[1]) || !pv_is_digit(at[2]))
        return false;
    for (size_t i = 0; i < name.size; i++)
        if (!is_lower(at[i]) && !pv_is_digit(at[i]) && at[i] != '.') return false;
    if (memchr(at, '.', name.size)) return true;
    return is_lower(*at) && !(self->counters >> (*at - 'a') & 1);
}

static void watch_code(named *self, pv_text name) {
    mark(self, name, PV_ITEM_CODE);
    pv_buffer_clear(&self->key);
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] != '.') pv_buffer_add(&self->key, name.data + i, 1);
    mark(self, pv_buffer_view(&self->key), PV_ITEM_CODE);
}

static void watch_words(named *self, pv_text name, uint32_t how) {
    mark(self, name, how);
    if (name.size) pv_mask_set(self->source->named_starts, (uint8_t)*name.data);
    for (size_t at = 1; at < name.size; at++)
        if (pv_unicode_is_word_edge(name, at)) mark(self, (pv_text){name.data, at}, PV_ITEM_BEGINS);
}

// Spreadsheets make apostrophes curly and hyphens long.
static bool watch_marks(named *self, pv_text name) {
    char plain[PV_LONGEST_NAMED];
    size_t size = pv_unicode_plain_marks(name, plain);
    if (!size) return false;
    watch_words(self, name, PV_ITEM_MARKED);
    watch_words(self, (pv_text){plain, size}, PV_ITEM_PLAIN);
    return true;
}

// A cell of text would give this name as several items. Their keys are those items, packed.
static void watch_pieces(named *self, pv_text name) {
    if (!memchr(name.data, ',', name.size)) return;
    pv_buffer_clear(&self->key);
    size_t count = 0;
    for (pv_text piece; pv_list_next(&name, &piece); count++) {
        if (count) mark(self, pv_buffer_view(&self->key), PV_ITEM_BEGINS);
        if (count) pv_buffer_puts(&self->key, PV_ITEM_START);
        pv_buffer_add(&self->key, piece.data, piece.size);
        if (!count) mark(self, piece, PV_ITEM_FIRST_PIECE);
    }
    if (count > 1) mark(self, pv_buffer_view(&self->key), PV_ITEM_PIECES);
}

static void gather(named *self, const pv_match *match) {
    pv_planner *planner = self->planner;
    pv_origin_texts texts = {planner->program, match->other, 0, {0}};
    for (pv_text text; !planner->failed && pv_origin_next(&texts, &text);) {
        // Beside `d == "N18"`, `d starts with "N18."` says what becomes of the longer items.
        if (match->op == PV_OP_STARTS_WITH && text.size > 1 &&
            pv_is_among_bytes(text.data[text.size - 1], ". "))
            mark(self, (pv_text){text.data, text.size - 1}, PV_ITEM_COVERED);
        if (match->op == PV_OP_HAS_WORD && text.size)
            mark(self, pv_normal_form(planner->machine, text, true), PV_ITEM_SOUGHT);
        if (match->op != PV_OP_TEXT_EQUAL) continue;
        text = pv_normal_form(planner->machine, text, true);
        if (text.size) mark(self, text, PV_ITEM_KNOWN);
        if (text.size == 2 && is_lower(text.data[0]) && pv_is_digit(text.data[1]))
            self->counters |= 1U << (text.data[0] - 'a');
    }
}

// Any alias makes its item known, but is watched only with what it means.
static void gather_aliases(named *self, const pv_lookup *aliases) {
    const pv_text *strings = self->planner->program->strings;
    for (size_t row = 0; aliases && row < aliases->rows; row++) {
        uint32_t spelling = aliases->fields[0].strings[row],
                 meaning = aliases->fields[1].strings[row];
        int32_t at = pv_names_find(&self->keys.keys, strings[meaning].data, strings[meaning].size);
        bool watched = at >= 0 && (self->keys.values[at] & ~PV_ITEM_SOUGHT) == PV_ITEM_KNOWN;
        mark(self, strings[spelling], PV_ITEM_KNOWN | (watched ? 0 : PV_ITEM_COVERED));
    }
}

static void index_items(pv_planner *planner, const pv_match *first, const pv_match *end,
                        const pv_lookup *aliases) {
    const pv_input *input = &planner->program->inputs[first->subject.index];
    pv_source_plan *source = (pv_source_plan *)&planner->plan->sources.at[first->subject.index];
    named self = {.planner = planner, .source = source};
    for (const pv_match *match = first; match < end; match++) gather(&self, match);
    gather_aliases(&self, aliases);
    bool watches = false;
    for (size_t i = 0, count = self.keys.keys.count; i < count && !planner->failed; i++) {
        pv_text name = self.keys.keys.items[i];
        uint32_t marks = self.keys.values[i];
        if (name.size > PV_LONGEST_NAMED) continue;
        if (marks & (PV_ITEM_KNOWN | PV_ITEM_SOUGHT)) watches |= watch_marks(&self, name);
        if (!(marks & PV_ITEM_KNOWN)) continue;
        watch_pieces(&self, name);
        watches |= self.key.size != 0;
        if (input->flags & PV_INPUT_WHOLE || marks & PV_ITEM_COVERED) continue;
        watch_words(&self, name, PV_ITEM_WORDS);
        if (is_code(&self, name)) watch_code(&self, name);
        watches = true;
    }
    planner->failed |= self.key.failed;
    if (watches) source->named = pv_plan_notes_index(planner, &self.keys);
    pv_notes_free(&self.keys);
    pv_buffer_free(&self.key);
}

// A `list of` refuses any stranger already, and what was stored in format 1 keeps its outputs.
static bool is_open_list(const pv_input *input) {
    return input->type == PV_INPUT_LIST &&
           !(input->flags & (PV_INPUT_LISTED | PV_INPUT_NULL_IS_EMPTY | PV_INPUT_TRAINING_ONLY));
}

void pv_plan_named_items(pv_planner *self) {
    const pv_program *program = self->program;
    pv_matches_found found = {0};
    bool any = false;
    for (size_t i = 0; i < program->input_count; i++) any |= is_open_list(&program->inputs[i]);
    if (any) pv_find_matches(program, &found);
    self->failed |= found.arena.failed;
    for (size_t at = 0; at < found.count && !self->failed;) {
        const pv_match *first = &found.items[at], *end = pv_matches_after_subject(&found, first);
        at += (size_t)(end - first);
        if (first->subject.kind != PV_FROM_INPUT) break;
        if (is_open_list(&program->inputs[first->subject.index]))
            index_items(self, first, end, found.aliases);
    }
    pv_arena_free(&found.arena);
}
