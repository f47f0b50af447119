// Texts in the data that the rules nearly match: by spelling, by case, or as part of a longer one.
#include <ctype.h>
#include <strings.h>

#include "compiler/prove/survey/survey.h"
#include "compiler/semantics/slips/lexicon.h"
#include "runtime/rules/machine/machine.h"

enum { MOST_SAID = 40 }; // of one input

// A text that the rules name.
typedef struct name {
    const pv_match *match;
    size_t row;
    bool told;
} name;

// One that the data holds, with all the ways of writing it that compare as equal.
typedef struct value {
    pv_text written;
    pv_occurrence occurrence;
} value;

typedef struct inquiry {
    pv_data_survey *survey;
    const pv_match *first, *end;
    const pv_input *input;
    const pv_census *census;
    pv_shown input_name;
    pv_arena arena;
    pv_buffer scratch;
    pv_lexicon named, held;
    name *names;
    value *values;
    size_t name_count, value_count, said;
} inquiry;

static pv_text as_compared(inquiry *self, pv_text text) {
    return self->input->flags & PV_INPUT_EXACT ? text : pv_text_fold(text, &self->scratch);
}

static bool has_failed(const inquiry *self) {
    return self->arena.failed || self->scratch.failed || self->named.scratch.failed ||
           self->held.scratch.failed;
}

// The spelling of an alias is read as what it means.
static pv_text as_meant(const inquiry *self, const pv_names *spellings, pv_text text) {
    int32_t row = pv_names_find(spellings, text.data, text.size);
    if (row < 0 || self->input->flags & PV_INPUT_EXACT) return text;
    return self->survey->program->strings[self->survey->matches.aliases->fields[1].strings[row]];
}

static void gather_names(inquiry *self) {
    for (const pv_match *match = self->first; match < self->end; match++) {
        pv_origin_texts texts = {.program = self->survey->program, .origin = match->other};
        for (pv_text text; match->op == PV_OP_TEXT_EQUAL && pv_origin_next(&texts, &text);) {
            int32_t number = pv_lexicon_add(&self->named, as_compared(self, text));
            if (has_failed(self)) return;
            if ((size_t)number == self->name_count &&
                PV_PUSH(&self->arena, self->names, self->name_count))
                self->names[number] = (name){match, texts.row, false};
        }
    }
}

static void gather_values(inquiry *self) {
    const pv_lookup *aliases = self->survey->matches.aliases;
    pv_names spellings = {0};
    for (size_t row = 0; aliases && row < aliases->rows; row++) {
        pv_text spelling = self->survey->program->strings[aliases->fields[0].strings[row]];
        self->arena.failed |= pv_names_add(&spellings, spelling.data, spelling.size) < 0;
    }
    for (size_t i = 0; i < self->census->texts.count; i++) {
        pv_text written = self->census->texts.items[i];
        pv_occurrence occurrence = self->census->occurrences[i];
        int32_t number =
            pv_lexicon_add(&self->held, as_meant(self, &spellings, as_compared(self, written)));
        if ((size_t)number == self->value_count)
            PV_PUSH(&self->arena, self->values, self->value_count);
        if (has_failed(self)) break;
        value *own = &self->values[number];
        if (!own->occurrence.rows || occurrence.first_row < own->occurrence.first_row)
            own->written = written;
        pv_occur(&own->occurrence, occurrence);
    }
    pv_names_free(&spellings);
}

static pv_citation cite(const inquiry *self, const pv_match *match, size_t row, pv_text text) {
    pv_origin_texts texts = {.program = self->survey->program, .origin = match->other, .row = row};
    return pv_cite(&texts, text, match->statement);
}

static pv_citation cite_name(const inquiry *self, uint32_t which) {
    return cite(self, self->names[which].match, self->names[which].row,
                self->named.texts.items[which]);
}

static void tell_bad_items(inquiry *self) {
    pv_data_survey *survey = self->survey;
    for (size_t i = 0; i < survey->miss_count; i++) {
        const pv_miss_count *miss = &survey->misses[i];
        if (miss->first.input != self->input || self->said++ >= MOST_SAID) continue;
        pv_text folded = as_compared(self, pv_text_of(miss->first.name.text));
        int32_t found = pv_lexicon_find(&self->named, folded);
        uint32_t which = (uint32_t)found;
        pv_place place = survey->program->input_places[self->first->subject.index];
        if (found >= 0 || pv_lexicon_near(&self->named, folded, &which) == PV_RESPELT) {
            place = cite_name(self, which).place;
            self->names[which].told = true;
        }
        const char *fault = pv_near_miss_fault(&miss->first, &survey->arena);
        const char *mend = pv_near_miss_mend(&miss->first, &survey->arena);
        if (fault && mend)
            pv_survey_warn(survey, place, mend, "in %s (%s), %s", survey->data_name,
                           pv_show_occurrence(miss->occurrence).text, fault);
    }
}

static const char *mend_for(const inquiry *self, pv_likeness likeness) {
    if (likeness == PV_RESPELT)
        return "texts match only if they are spelt alike, so make the two agree, or give one as an "
               "`alias` of the other; a spreadsheet drops leading zeros unless a column is text";
    if (likeness != PV_DOSED && likeness != PV_WORDIER)
        return "mend whichever is misspelt, or give one as an `alias` of the other";
    if (self->input->type == PV_INPUT_LIST)
        return "name the item as the data does, or give it as an `alias`; if it is another thing, "
               "declare the list `whole`";
    return "to find it inside a longer text use `matches` or `starts with`, or give that as an "
           "`alias`";
}

static void tell(inquiry *self, uint32_t which, const value *held, pv_likeness likeness) {
    if (self->names[which].told || self->said++ >= MOST_SAID) return;
    self->names[which].told = true;
    pv_citation own = cite_name(self, which);
    pv_survey_warn(self->survey, own.place, mend_for(self, likeness),
                   "\"%s\"%s does not match `%s`, which `%s` holds in %s (%s)", own.text.text,
                   own.from, pv_show_text(held->written).text, self->input_name.text,
                   self->survey->data_name, pv_show_occurrence(held->occurrence).text);
}

static bool is_tabled(const inquiry *self, uint32_t which) {
    pv_origin origin = self->names[which].match->other;
    return origin.kind == PV_FROM_FIELD && self->survey->program->lookups[origin.index].name;
}

// Whether a value that no rule knows was probably meant to be this name.
static bool is_slip(const inquiry *self, const value *stranger, uint32_t which,
                    pv_likeness likeness) {
    pv_text text = self->named.texts.items[which];
    int32_t twin = pv_lexicon_find(&self->held, text);
    uint64_t own = stranger->occurrence.rows;
    // Where both are common, they are two things.
    bool common = twin >= 0 && own >= 3 && 5 * own >= self->values[twin].occurrence.rows;
    bool list = self->input->type == PV_INPUT_LIST; // There a longer item makes a bad row.
    switch (likeness) {
    case PV_UNLIKE: break;
    case PV_RESPELT: return !(self->input->flags & PV_INPUT_EXACT && twin >= 0);
    case PV_MISSPELT: return !common;
    case PV_MISTYPED: return !common && (text.size >= 8 || (twin < 0 && !is_tabled(self, which)));
    case PV_DOSED: return !list;
    case PV_WORDIER: return !list && twin < 0 && !is_tabled(self, which);
    }
    return false;
}

static int by_first_row(const void *left, const void *right, void *values) {
    const value *a = (value *)values + *(const uint32_t *)left;
    const value *b = (value *)values + *(const uint32_t *)right;
    if (a->occurrence.first_row != b->occurrence.first_row)
        return a->occurrence.first_row < b->occurrence.first_row ? -1 : 1;
    return strcmp(a->written.data, b->written.data);
}

// The values in the order of the file, which threads may not have kept.
static const uint32_t *in_file_order(inquiry *self) {
    uint32_t *order = PV_NEW(&self->arena, uint32_t, self->value_count);
    for (uint32_t i = 0; order && i < self->value_count; i++) order[i] = i;
    if (order) qsort_r(order, self->value_count, sizeof *order, by_first_row, self->values);
    return order;
}

static void find_strangers(inquiry *self, const uint32_t *order) {
    for (size_t i = 0; i < self->value_count && self->said < MOST_SAID; i++) {
        pv_text text = self->held.texts.items[order[i]];
        uint32_t which;
        if (pv_lexicon_find(&self->named, text) >= 0) continue;
        pv_likeness likeness = pv_lexicon_near(&self->named, text, &which);
        if (likeness && is_slip(self, &self->values[order[i]], which, likeness))
            tell(self, which, &self->values[order[i]], likeness);
    }
}

// Names that the data never holds, though it holds a shorter one, or one that the rules also know.
static void find_absent(inquiry *self) {
    enum { MOST_TRIED = 20000 };
    for (uint32_t i = 0; i < self->name_count && i < MOST_TRIED && !self->census->cut_short; i++) {
        pv_text text = self->named.texts.items[i];
        uint32_t which;
        if (self->names[i].told || pv_lexicon_find(&self->held, text) >= 0) continue;
        pv_likeness likeness = pv_lexicon_near(&self->held, text, &which);
        if (!likeness) continue;
        bool known = pv_lexicon_find(&self->named, self->held.texts.items[which]) >= 0;
        bool written = self->names[i].match->other.kind == PV_FROM_STRING;
        bool code = memchr(text.data, '.', text.size) && !memchr(text.data, ' ', text.size);
        bool longer = !known && !code && self->input->type == PV_INPUT_LIST &&
                      !(self->input->flags & PV_INPUT_WHOLE) &&
                      (likeness == PV_DOSED ||
                       (likeness == PV_WORDIER &&
                        (written || strpbrk(text.data, ",/+&") || strstr(text.data, " or "))));
        bool misspelt = known && written && likeness == PV_MISSPELT &&
                        self->names[pv_lexicon_find(&self->named, self->held.texts.items[which])]
                                .match->statement != self->names[i].match->statement;
        if (longer || misspelt) tell(self, i, &self->values[which], likeness);
    }
}

// The same for what `has_word` looks for, among the words of the data.
static void find_absent_words(inquiry *self, const uint32_t *order) {
    pv_lexicon words = {0};
    for (const pv_match *match = self->first; match < self->end; match++) {
        if (match->op != PV_OP_HAS_WORD || match->other.kind != PV_FROM_STRING) continue;
        pv_text word = self->survey->program->strings[match->other.index];
        pv_lexicon_add(&words, word);
        if (words.texts.count > self->name_count - self->named.texts.count &&
            PV_PUSH(&self->arena, self->names, self->name_count))
            self->names[self->name_count - 1] = (name){match, 1, false};
    }
    for (size_t i = 0; words.texts.count && i < self->value_count && !has_failed(self); i++) {
        pv_text text = self->held.texts.items[order[i]];
        for (size_t start = 0, end = 1; start < text.size; end++) {
            if (!pv_unicode_is_word_edge(text, end)) continue;
            pv_text word = {text.data + start, end - start};
            uint32_t which;
            start = end;
            if (word.size < 4 || pv_lexicon_find(&words, word) >= 0) continue;
            pv_likeness likeness = pv_lexicon_near(&words, word, &which);
            name *own = likeness ? &self->names[self->named.texts.count + which] : NULL;
            if (!own || own->told || (likeness == PV_MISTYPED && word.size < 8)) continue;
            own->told = true;
            const value *held = &self->values[order[i]];
            pv_citation cited = cite(self, own->match, 1, words.texts.items[which]);
            pv_survey_warn(self->survey, cited.place, mend_for(self, likeness),
                           "the word \"%s\" is not found in `%s`, which `%s` holds in %s (%s)",
                           cited.text.text, pv_show_text(held->written).text, self->input_name.text,
                           self->survey->data_name, pv_show_occurrence(held->occurrence).text);
        }
    }
    self->arena.failed |= words.scratch.failed;
    pv_lexicon_free(&words);
}

// A pattern with no plain letter, such as /^[A-Z]/, is about case. So is one that turns `i` off.
static bool spells_letters(pv_text pattern) {
    if (memmem(pattern.data, pattern.size, "(?-i", 4)) return false;
    for (const char *at = pattern.data, *end = at + pattern.size; at && at < end; at++) {
        bool named = *at == '\\' && end - at > 2 && (at[1] | 32) == 'p' && at[2] == '{';
        if (*at == '[' || named)
            at = memchr(at, named ? '}' : ']', (size_t)(end - at));
        else if (*at == '\\')
            at++;
        else if (isalpha((unsigned char)*at))
            return true;
        if (!at) break;
    }
    return false;
}

// Equality ignores case, so it is easy to forget that a pattern does not.
static void find_other_case(inquiry *self, const pv_match *match) {
    enum { AS_WRITTEN, ANY_CASE, MOST_TRIED = 50000 };
    const pv_program *program = self->survey->program;
    pv_pattern pattern = program->patterns[match->other.index];
    pv_place place = program->statements[match->statement].place;
    if (pattern.options & PV_PATTERN_ANY_CASE || self->input->flags & PV_INPUT_EXACT ||
        !spells_letters(pattern.source))
        return;
    char cause[PV_CAUSE_SIZE];
    pv_matcher *matcher = pv_matcher_open(2, false);
    bool ready = matcher &&
                 pv_matcher_compile(matcher, AS_WRITTEN, pattern.source, pattern.options, cause) &&
                 pv_matcher_compile(matcher, ANY_CASE, pattern.source,
                                    pattern.options | PV_PATTERN_ANY_CASE, cause);
    self->arena.failed |= !ready;
    value missed = {0};
    for (size_t i = 0; ready && i < self->census->texts.count && i < MOST_TRIED; i++) {
        pv_text text = pv_text_clean(self->census->texts.items[i], &self->scratch);
        int found = pv_matcher_find(matcher, ANY_CASE, text, 0);
        if (found < 0) break;
        if (!found || pv_matcher_find(matcher, AS_WRITTEN, text, 0)) continue;
        pv_occurrence occurrence = self->census->occurrences[i];
        if (!missed.written.data || occurrence.first_row < missed.occurrence.first_row)
            missed = (value){self->census->texts.items[i], occurrence};
    }
    pv_matcher_close(matcher);
    if (!missed.written.data) return;
    pv_shown source = pv_show_text(pattern.source);
    pv_survey_warn(self->survey, place,
                   pv_arena_printf(&self->survey->arena,
                                   "write /%s/i to ignore case; if case counts, start the pattern "
                                   "with (?-i)",
                                   source.text),
                   "only its case keeps /%s/ from matching `%s`, which `%s` holds in %s (%s)",
                   source.text, pv_show_text(missed.written).text, self->input_name.text,
                   self->survey->data_name, pv_show_occurrence(missed.occurrence).text);
}

// What people write where they do not know.
static bool is_placeholder(pv_text text) {
    static const char *const whole[] = {"unknown",     "unk",        "n/k",  "nk",      "tbc",
                                        "tbd",         "??",         "???",  "missing", "unsure",
                                        "unavailable", "unrecorded", "n.a.", "no data"};
    static const char *const starts[] = {"see ",           "not known",  "not recorded",
                                         "not available",  "not stated", "not asked",
                                         "not documented", "not sure",   "don't know",
                                         "no information", "as per ",    "to be conf"};
    for (size_t i = 0; i < PV_COUNT(whole); i++)
        if (pv_text_equal(text, pv_text_of(whole[i]))) return true;
    for (size_t i = 0; i < PV_COUNT(starts); i++)
        if (strncmp(text.data, starts[i], strlen(starts[i])) == 0) return true;
    return false;
}

static void find_placeholders(inquiry *self, const uint32_t *order) {
    pv_data_survey *survey = self->survey;
    pv_place place = survey->program->input_places[self->first->subject.index];
    pv_buffer marks = {0};
    pv_occurrence all = {0};
    for (size_t i = 0; i < self->value_count && marks.size < 200; i++) {
        pv_text text = self->held.texts.items[order[i]];
        const value *held = &self->values[order[i]];
        if (!is_placeholder(text) || pv_lexicon_find(&self->named, text) >= 0) continue;
        pv_buffer_printf(&marks, "%s\"%s\"", marks.size ? ", " : "",
                         pv_show_text(held->written).text);
        pv_occur(&all, held->occurrence);
    }
    self->arena.failed |= marks.failed;
    bool blanks = self->census->empty_lists && !(self->input->flags & PV_INPUT_OPTIONAL);
    if (all.rows) {
        const char *mend = pv_arena_printf(
            &survey->arena,
            "declare it `list optional missing {%s}`, so that such rows fail safe%s",
            pv_buffer_string(&marks),
            blanks ? "; a blank cell is then unknown too, and [] the empty list" : "");
        pv_survey_warn(survey, place, mend,
                       "in %s (%s), `%s` holds %s, which the rules take for a list of nothing that "
                       "matters",
                       survey->data_name, pv_show_occurrence(all).text, self->input_name.text,
                       pv_buffer_string(&marks));
    } else if (blanks && self->census->empty_lists == survey->rows && survey->rows > 2) {
        pv_survey_warn(survey, place, "if a blank cell means unknown, declare it `list optional`",
                       "`%s` is empty on every row of %s, so the rules find nothing in it",
                       self->input_name.text, survey->data_name);
    } else if (blanks) {
        pv_diagnostics_add(survey->diagnostics, PV_LEVEL_NOTE, &survey->program->sources, place,
                           "`%s` is empty in %s of %s; if a blank cell may mean unknown, declare "
                           "it `list optional`",
                           self->input_name.text,
                           pv_show_counted(self->census->empty_lists, "row").text,
                           survey->data_name);
    }
    pv_buffer_free(&marks);
}

// As where the data has names and the table codes.
static void find_nothing_shared(inquiry *self, const uint32_t *order) {
    enum { ENOUGH = 20 };
    if (self->said || self->value_count < ENOUGH || self->name_count < ENOUGH) return;
    for (size_t i = 0; i < self->value_count; i++)
        if (pv_lexicon_find(&self->named, self->held.texts.items[i]) >= 0) return;
    pv_citation own = cite_name(self, 0);
    pv_survey_warn(self->survey, own.place, "are the two written in different ways?",
                   "nothing that the rules look for in `%s`, such as \"%s\"%s is in %s, which has "
                   "the likes of `%s`",
                   self->input_name.text, own.text.text, *own.from ? own.from : ",",
                   self->survey->data_name, pv_show_text(self->values[*order].written).text);
}

void pv_survey_texts(pv_data_survey *survey, const pv_match *first, const pv_match *end) {
    const pv_input *input = &survey->program->inputs[first->subject.index];
    inquiry self = {survey,
                    first,
                    end,
                    input,
                    &survey->censuses[first->subject.index],
                    .input_name = pv_show_text(pv_text_of(input->name))};
    gather_names(&self);
    gather_values(&self);
    const uint32_t *order = in_file_order(&self);
    if (!has_failed(&self)) {
        tell_bad_items(&self);
        if (!(input->flags & PV_INPUT_LISTED)) {
            find_strangers(&self, order);
            find_absent(&self);
            find_nothing_shared(&self, order);
        }
        if (input->type == PV_INPUT_LIST) find_placeholders(&self, order);
        for (const pv_match *match = first; match < end; match++)
            if (match->op == PV_OP_MATCHES) find_other_case(&self, match);
        find_absent_words(&self, order);
    }
    survey->arena.failed |= has_failed(&self);
    pv_lexicon_free(&self.named);
    pv_lexicon_free(&self.held);
    pv_buffer_free(&self.scratch);
    pv_arena_free(&self.arena);
}
