// Finds the text that a stranger nearly is, and where an author wrote a text.
#include "compiler/semantics/slips/lexicon.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "compiler/semantics/slips/slips.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

enum { MOST_COMPARISONS = 5000000, LONGEST_COMPARED = 200, SHORTEST_MISSPELT = 5 };

int32_t pv_lexicon_add(pv_lexicon *lexicon, pv_text text) {
    int32_t number = pv_names_add(&lexicon->texts, text.data, text.size);
    lexicon->scratch.failed |= number < 0;
    return number;
}

static bool is_digit(int32_t point) {
    return point >= '0' && point <= '9';
}

// The letter without its case and accents. 0 for what is neither a letter nor a digit.
static int32_t bare_letter(int32_t point) {
    utf8proc_category_t category = utf8proc_category(point);
    if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO) return 0;
    int32_t parts[8];
    int bound = 0;
    utf8proc_ssize_t count = utf8proc_decompose_char(point, parts, 8, UTF8PROC_DECOMPOSE, &bound);
    bool accented = count > 1 && count <= 8 && point < 0x2000;
    return utf8proc_tolower(accented ? parts[0] : point);
}

// What is left of a text however it is spelt. Signs stay, and so does a mark that stands between
// two digits, except in a code such as n18.4: A+ is not A-, and 1.5 is not 15.
static pv_text skeleton_of(pv_text text, pv_buffer *out) {
    if (text.size > 2 && memcmp(text.data + text.size - 2, ".0", 2) == 0) text.size -= 2;
    bool code = text.size > 2 && !is_digit(text.data[0]) && is_digit(text.data[1]);
    pv_buffer_clear(out);
    for (int32_t last = 0; text.size;) {
        int32_t point = pv_text_next_point(&text), kept = bare_letter(point);
        int next = text.size ? text.data[0] : 0;
        bool sign = point == '+' || point == '<' || point == '>' || point == '#' ||
                    (point == '-' && (!next || !out->size));
        if (sign || (!kept && !code && is_digit(last) && is_digit(next))) kept = point;
        if (point == '0' && is_digit(next) && !is_digit(last) && last != '.') continue;
        if (kept == 'p' && next == 'h') {
            kept = 'f';
            pv_text_next_point(&text);
        }
        if (kept) pv_buffer_u32(out, (uint32_t)kept);
        last = kept;
    }
    return pv_buffer_view(out);
}

static bool find_respelt(pv_lexicon *self, pv_text text, uint32_t *which) {
    if (!self->bearers) {
        self->bearers = pv_alloc(self->texts.count, sizeof *self->bearers);
        self->scratch.failed |= !self->bearers;
        for (uint32_t i = 0; i < self->texts.count && !self->scratch.failed; i++) {
            if (self->texts.items[i].size > LONGEST_COMPARED) continue;
            pv_text skeleton = skeleton_of(self->texts.items[i], &self->scratch);
            size_t before = self->skeletons.count;
            self->scratch.failed |=
                pv_names_add(&self->skeletons, skeleton.data, skeleton.size) < 0;
            if (self->skeletons.count > before) self->bearers[before] = i;
        }
    }
    pv_text skeleton = skeleton_of(text, &self->scratch);
    if (self->scratch.failed || !skeleton.size) return false;
    int32_t found = pv_names_find(&self->skeletons, skeleton.data, skeleton.size);
    if (found >= 0) *which = self->bearers[found];
    return found >= 0 && !pv_text_equal(self->texts.items[*which], text);
}

static bool is_letter(char byte) {
    return (byte >= 'a' && byte <= 'z') || byte & 0x80;
}

// One slip of a letter inside a long word. Short words, first letters and figures tell things
// apart.
static pv_likeness one_slip(pv_text a, pv_text b) {
    if (a.size < b.size) return one_slip(b, a);
    size_t head = 0, tail = 0;
    while (head < b.size && a.data[head] == b.data[head]) head++;
    while (head + tail < b.size && a.data[a.size - 1 - tail] == b.data[b.size - 1 - tail]) tail++;
    size_t own = a.size - head - tail, other = b.size - head - tail;
    bool swapped = own == 2 && other == 2 && a.data[head] == b.data[head + 1] &&
                   a.data[head + 1] == b.data[head];
    if ((own != 1 && !swapped) || (other && !is_letter(b.data[head]))) return PV_UNLIKE;
    size_t start = head, end = head;
    while (start && is_letter(a.data[start - 1])) start--;
    while (end < a.size && is_letter(a.data[end])) end++;
    if (start == head || end < head + own || end - start < SHORTEST_MISSPELT) return PV_UNLIKE;
    return own == 1 && other == 1 ? PV_MISTYPED : PV_MISSPELT;
}

static pv_likeness find_misspelt(pv_lexicon *self, pv_text text, uint32_t *which) {
    for (*which = 0; *which < self->texts.count && self->comparisons < MOST_COMPARISONS; ++*which) {
        pv_text other = self->texts.items[*which];
        self->comparisons++;
        if (other.size + 1 < text.size || text.size + 1 < other.size) continue;
        pv_likeness likeness = one_slip(text, other);
        if (likeness) return likeness;
    }
    return PV_UNLIKE;
}

static pv_likeness find_within(const pv_lexicon *self, pv_text text, uint32_t *which) {
    size_t edges[LONGEST_COMPARED + 1], count = 0;
    for (size_t at = 0; at <= text.size; at++)
        if (at == 0 || at == text.size || pv_unicode_is_word_edge(text, at)) edges[count++] = at;
    enum { MOST_SPANNED = 8 };
    for (size_t first = 0; first < count; first++) {
        for (size_t last = first + 1; last < count && last <= first + MOST_SPANNED; last++) {
            pv_text part = {text.data + edges[first], edges[last] - edges[first]};
            int32_t found =
                part.size > 2 && part.size < text.size ? pv_lexicon_find(self, part) : -1;
            if (found < 0) continue;
            *which = (uint32_t)found;
            for (size_t at = 0; at < text.size; at++)
                if ((at < edges[first] || at >= edges[last]) && is_digit(text.data[at]))
                    return PV_DOSED;
            return PV_WORDIER;
        }
    }
    return PV_UNLIKE;
}

pv_likeness pv_lexicon_near(pv_lexicon *lexicon, pv_text text, uint32_t *which) {
    if (!lexicon->texts.count || text.size > LONGEST_COMPARED) return PV_UNLIKE;
    if (find_respelt(lexicon, text, which)) return PV_RESPELT;
    pv_likeness likeness = find_within(lexicon, text, which);
    if (likeness || text.size + 1 < SHORTEST_MISSPELT) return likeness;
    return find_misspelt(lexicon, text, which);
}

void pv_lexicon_free(pv_lexicon *lexicon) {
    pv_names_free(&lexicon->texts);
    pv_names_free(&lexicon->skeletons);
    free(lexicon->bearers);
    pv_buffer_free(&lexicon->scratch);
}

// Lowering has folded it, so it is sought in quotes whatever its case: in the statement, and then
// from the top, where definitions stand.
static void find_written(const pv_program *program, pv_text folded, pv_citation *out) {
    pv_place statement = out->place;
    const pv_source_file *file = &program->sources.files[statement.file];
    if (file->kind == PV_SOURCE_DECISIONS) return; // Its places are cells, not lines and columns.
    pv_text source = file->content;
    for (size_t i = 0; i < statement.size + source.size; i++) {
        size_t at = i < statement.size ? statement.offset + i : i - statement.size;
        size_t end = at + folded.size + 1;
        if (end >= source.size || source.data[at] != '"' || source.data[end] != '"' ||
            strncasecmp(source.data + at + 1, folded.data, folded.size) != 0 ||
            pv_is_in_test(program, (pv_place){statement.file, .offset = (uint32_t)at}))
            continue;
        pv_place place = {out->place.file, 1, 1, (uint32_t)at, (uint32_t)folded.size + 2};
        for (const char *byte = source.data; byte < source.data + at; byte++) {
            place.line += *byte == '\n';
            place.column = *byte == '\n' ? 1 : place.column + ((*byte & 0xC0) != 0x80);
        }
        out->place = place;
        out->text = pv_show_text((pv_text){source.data + at + 1, folded.size});
        return;
    }
}

// A folded copy of a column has no name. The column is the one that folds to it in this row.
pv_text pv_cell_as_written(const pv_origin_texts *texts, pv_text folded) {
    const pv_program *program = texts->program;
    const pv_lookup *lookup = &program->lookups[texts->origin.index];
    size_t row = texts->row - 1;
    pv_buffer scratch = {0};
    pv_text written = folded;
    for (size_t i = lookup->field_count; i--;) {
        const pv_lookup_field *field = &lookup->fields[i];
        if (!field->name || field->type != PV_TYPE_TEXT || field->strings[row] == PV_NONE) continue;
        pv_text cell = program->strings[field->strings[row]];
        if (pv_text_equal(pv_text_fold(cell, &scratch), folded)) written = cell;
    }
    pv_buffer_free(&scratch);
    return written;
}

pv_citation pv_cite(const pv_origin_texts *texts, pv_text text, uint32_t statement) {
    const pv_program *program = texts->program;
    pv_citation out = {pv_show_text(text), "", program->statements[statement].place};
    const pv_lookup *lookup =
        texts->origin.kind == PV_FROM_FIELD ? &program->lookups[texts->origin.index] : NULL;
    if (!lookup || !lookup->name) {
        find_written(program, text, &out);
        return out;
    }
    out.text = pv_show_text(pv_cell_as_written(texts, text));
    snprintf(out.from, sizeof out.from, ", in row %s of `%s`,", pv_show_count(texts->row).text,
             pv_show_text(pv_text_of(lookup->name)).text);
    return out;
}
