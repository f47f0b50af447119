// Texts that can never match though they nearly do, as far as the rules and their tables show it.
#include "compiler/semantics/slips/lexicon.h"
#include "compiler/semantics/slips/slips.h"
#include "runtime/base/list.h"

// All that is held against one subject for equality.
typedef struct comparison {
    pv_compiler *c;
    const pv_program *program;
    const pv_match *first, *end;
    const pv_input *input; // NULL if the subject is a table's column
    pv_lexicon named;      // the texts of the other sides
    uint32_t *statements;  // for each of those, the first that names it
    size_t statement_count;
    pv_lexicon *labels;
    pv_lexicon own; // the subject's, where they are known
} comparison;

static pv_origin_texts texts_of(const comparison *self, pv_origin origin) {
    return (pv_origin_texts){.program = self->program, .origin = origin};
}

static void fill(comparison *self, pv_lexicon *lexicon, pv_origin origin) {
    pv_origin_texts texts = texts_of(self, origin);
    for (pv_text text; !lexicon->scratch.failed && pv_origin_next(&texts, &text);)
        pv_lexicon_add(lexicon, pv_fold(self->c, text));
}

static bool is_capital(char byte) {
    return byte >= 'A' && byte <= 'Z';
}

// `Insulin, human` is one item, but `warfarin, apixaban` is likely two.
static bool is_several(comparison *self, const pv_match *match, pv_text folded, pv_text written) {
    bool list = self->input->type == PV_INPUT_LIST || match->op == PV_OP_HAS_WORD;
    bool firm = memchr(folded.data, ';', folded.size) || memchr(folded.data, '|', folded.size) ||
                memchr(written.data, '\n', written.size);
    if (firm && list) return true;
    if (!firm && (!list || !memchr(folded.data, ',', folded.size))) return false;
    size_t pieces = 0, known = 0, alike = 0;
    for (pv_text rest = folded, piece; pv_list_next(&rest, &piece); pieces++)
        known +=
            pv_lexicon_find(&self->named, piece) >= 0 || pv_lexicon_find(&self->own, piece) >= 0;
    for (pv_text rest = written, piece; list && pv_list_next(&rest, &piece);)
        alike += !memchr(piece.data, ' ', piece.size) && piece.size > 2 &&
                 is_capital(*piece.data) == is_capital(*written.data);
    return pieces > 1 && (known == pieces || alike == pieces || (firm && known));
}

static bool has_separator(pv_text text) {
    for (size_t at = 0; at < text.size; at++)
        if (pv_separates_items(text.data[at])) return true;
    return false;
}

static void check_cells(comparison *self, const pv_match *match) {
    pv_compiler *c = self->c;
    const pv_lookup *lookup =
        match->other.kind == PV_FROM_FIELD ? &self->program->lookups[match->other.index] : NULL;
    if (lookup && lookup->fields[match->other.field].type == PV_TYPE_LIST) return;
    bool tabled = lookup && lookup->name;
    if (!tabled && self->input->type != PV_INPUT_LIST) return;
    pv_origin_texts texts = texts_of(self, match->other);
    for (pv_text text; pv_origin_next(&texts, &text);) {
        if (!has_separator(text) || pv_lexicon_find(&self->own, text) >= 0) continue;
        if (!(tabled ? is_several(self, match, text, pv_cell_as_written(&texts, text))
                     : strpbrk(text.data, ";|") != NULL))
            continue;
        pv_citation cell = pv_cite(&texts, text, match->statement);
        pv_warn(&c->reporter, cell.place,
                "\"%s\"%s is looked for as one %s, so none of its parts matches", cell.text.text,
                cell.from, self->input->type == PV_INPUT_LIST ? "item" : "text");
        pv_advise(&c->reporter, "%s",
                  tabled ? "give each a row of its own, or declare that column a `list`"
                         : "give each its own quotes");
        return;
    }
}

// A table may well cover more than the subject can be, so only a near miss is a slip.
static void check_strangers(comparison *self, const pv_match *match) {
    pv_compiler *c = self->c;
    pv_origin_texts texts = texts_of(self, match->other);
    for (pv_text text; pv_origin_next(&texts, &text);) {
        pv_text folded = pv_fold(c, text);
        uint32_t which;
        if (pv_lexicon_find(&self->own, folded) >= 0) continue;
        pv_likeness likeness = pv_lexicon_near(&self->own, folded, &which);
        if (likeness == PV_UNLIKE || likeness == PV_WORDIER) continue;
        pv_citation stranger = pv_cite(&texts, text, match->statement);
        const char *name =
            self->input ? self->input->name : self->program->lookups[match->subject.index].name;
        pv_warn(&c->reporter, stranger.place, "\"%s\"%s is not %s `%s`, so it never matches",
                stranger.text.text, stranger.from,
                self->input ? "among the values of" : "in that column of",
                pv_show_text(pv_text_of(name)).text);
        pv_advise(&c->reporter, "did you mean `%s`?",
                  pv_show_text(self->own.texts.items[which]).text);
        return;
    }
}

// A declared item makes no bad row, and nor does one that another rule names.
static void check_longer(comparison *self, const pv_match *match) {
    pv_compiler *c = self->c;
    pv_origin_texts texts = texts_of(self, match->other);
    pv_text text;
    if (match->other.kind != PV_FROM_STRING || !pv_origin_next(&texts, &text)) return;
    bool declared = self->own.texts.count;
    const pv_names *items = declared ? &self->own.texts : &self->named.texts;
    for (size_t i = 0; i < items->count && self->own.comparisons++ < 1000000; i++) {
        pv_text item = items->items[i];
        if (item.size < text.size + 2 || memcmp(item.data, text.data, text.size) != 0) continue;
        char mark = item.data[text.size], next = item.data[text.size + 1];
        bool code = mark == '.' && text.size > 2;
        if (next < '0' || next > '9' || !(code || (declared && mark == ' '))) continue;
        // A statement that lists both knows what it is about.
        int32_t named = pv_lexicon_find(&self->named, item);
        if (named >= 0 && self->statements[named] == match->statement) continue;
        pv_citation shorter = pv_cite(&texts, text, match->statement);
        pv_shown list = pv_show_text(pv_text_of(self->input->name));
        pv_warn(&c->reporter, shorter.place,
                "\"%s\" is looked for as a whole item, so this misses `%s%s`", shorter.text.text,
                shorter.text.text,
                pv_show_text((pv_text){item.data + text.size, item.size - text.size}).text);
        pv_advise(&c->reporter,
                  "add `use lists` and write `%s(%s, \"%s\")`; if that is another thing, declare "
                  "the list `whole`",
                  code ? "has_code" : "has_word", list.text, shorter.text.text);
        return;
    }
}

// Two spellings in one statement are meant. In two, or beside a label, one is likely a slip.
static void check_spelling(comparison *self, const pv_match *match) {
    enum { SHORTEST = 7 };
    pv_compiler *c = self->c;
    pv_origin_texts texts = texts_of(self, match->other);
    pv_text text;
    uint32_t which;
    if (match->other.kind != PV_FROM_STRING || !pv_origin_next(&texts, &text) ||
        text.size < SHORTEST || pv_domain_find(c, c->labels, text) >= 0)
        return;
    pv_text other;
    if (pv_lexicon_near(self->labels, text, &which) == PV_MISSPELT)
        other = self->labels->texts.items[which];
    else if (pv_lexicon_near(&self->named, text, &which) == PV_MISSPELT &&
             self->statements[which] < match->statement)
        other = self->named.texts.items[which];
    else
        return;
    pv_citation own = pv_cite(&texts, text, match->statement);
    pv_warn(&c->reporter, own.place, "\"%s\" is spelt `%s` elsewhere in the rules", own.text.text,
            pv_show_text(other).text);
    pv_advise(&c->reporter, "spell both as the data does");
}

// The rules ask for `major` in a column, and one of its rows says `majr`.
static void check_column(comparison *self) {
    pv_compiler *c = self->c;
    pv_origin_texts texts = texts_of(self, self->first->subject);
    for (pv_text text; self->named.texts.count && pv_origin_next(&texts, &text);) {
        pv_text folded = pv_fold(c, text);
        uint32_t which;
        if (pv_lexicon_find(&self->named, folded) >= 0) continue;
        pv_likeness likeness = pv_lexicon_near(&self->named, folded, &which);
        if (likeness != PV_RESPELT && likeness != PV_MISSPELT) continue;
        pv_citation cell = pv_cite(&texts, text, self->statements[which]);
        pv_warn(&c->reporter, cell.place, "\"%s\"%s does not match the rule's \"%s\"",
                cell.text.text, cell.from, pv_show_text(self->named.texts.items[which]).text);
        pv_advise(&c->reporter, "spell the two alike");
        return;
    }
}

static bool equates(const pv_match *match) {
    return match->op == PV_OP_TEXT_EQUAL && match->other.kind != PV_FROM_INPUT;
}

// As `has_word` and `has_code` do.
static bool looks_within(const pv_match *match) {
    bool within = match->op == PV_OP_HAS_WORD || match->op == PV_OP_STARTS_WITH ||
                  match->op == PV_OP_ENDS_WITH;
    return within && match->other.kind != PV_FROM_INPUT;
}

// Whether its other side is a text that a rule names and the subject has.
static bool is_written(const comparison *self, const pv_match *match) {
    return match->other.kind == PV_FROM_STRING &&
           pv_lexicon_find(&self->own, self->program->strings[match->other.index]) >= 0;
}

static void check_subject(comparison *self) {
    pv_compiler *c = self->c;
    pv_origin subject = self->first->subject;
    if (subject.kind == PV_FROM_INPUT) self->input = &self->program->inputs[subject.index];
    if (!self->input && !self->program->lookups[subject.index].name) return;
    if (self->input && self->input->flags & PV_INPUT_EXACT) return;
    const pv_match *match = self->first;
    while (match < self->end && !equates(match) && !looks_within(match)) match++;
    if (match == self->end) return;
    fill(self, &self->own, subject);
    for (; match < self->end; match++) {
        if (equates(match) && (self->input || is_written(self, match)))
            fill(self, &self->named, match->other);
        while (self->statement_count < self->named.texts.count) {
            uint32_t *added = PV_PUSH(&c->arena, self->statements, self->statement_count);
            if (!added) return;
            *added = match->statement;
        }
    }
    if (!self->input) check_column(self);
    for (match = self->first; match < self->end; match++) {
        if (self->input && looks_within(match)) check_cells(self, match);
        if (!equates(match)) continue;
        if (self->input) check_cells(self, match);
        if (self->own.texts.count)
            check_strangers(self, match);
        else
            check_spelling(self, match);
        if (self->input && self->input->type == PV_INPUT_LIST &&
            !(self->input->flags & PV_INPUT_WHOLE))
            check_longer(self, match);
    }
}

void pv_find_slips_in_vocabulary(pv_compiler *c) {
    enum { MOST_LABELS = 10000 };
    pv_program program = *c->program; // as it will be once its strings are handed over
    program.strings = c->ir.strings.items;
    pv_matches_found found = {0};
    pv_find_matches(&program, &found);
    pv_lexicon labels = {0};
    for (size_t i = 0; found.count && i < c->labels->count && i < MOST_LABELS; i++)
        pv_lexicon_add(&labels, pv_fold(c, c->labels->values[i]));
    for (size_t at = 0; at < found.count && !pv_out_of_memory(c);) {
        const pv_match *first = &found.items[at], *end = pv_matches_after_subject(&found, first);
        comparison self = {c, &program, first, end, .labels = &labels};
        check_subject(&self);
        c->reporter.failed |= self.named.scratch.failed || self.own.scratch.failed;
        pv_lexicon_free(&self.named);
        pv_lexicon_free(&self.own);
        at += (size_t)(end - first);
    }
    c->reporter.failed |= found.arena.failed || labels.scratch.failed;
    pv_lexicon_free(&labels);
    pv_arena_free(&found.arena);
}
