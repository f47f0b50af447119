// A set of texts in the form in which they are compared, and the one that a stranger nearly is.
#ifndef PV_SLIPS_LEXICON_H
#define PV_SLIPS_LEXICON_H

#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/rules/matches.h"

typedef enum pv_likeness {
    PV_UNLIKE,
    PV_RESPELT,  // only marks, spaces, accents or leading zeros differ
    PV_MISSPELT, // a letter more or less, or two swapped
    PV_MISTYPED, // one letter for another, as also tells Iceland from Ireland
    PV_DOSED,    // the stranger holds it, and figures besides: `warfarin 3mg`, `n18.4`
    PV_WORDIER,  // or only other words
} pv_likeness;

// Starts as {0}.
typedef struct pv_lexicon {
    pv_names texts;
    pv_names skeletons; // made when first needed
    uint32_t *bearers;  // for each skeleton, the first text that has it
    size_t comparisons;
    pv_buffer scratch; // `failed` says whether memory ran out
} pv_lexicon;

// The text's number, or -1 when memory runs out. All adding comes before any pv_lexicon_near.
int32_t pv_lexicon_add(pv_lexicon *lexicon, pv_text text);
// How the text is like another in the lexicon, whose number goes to `*which`. The search for
// misspellings is cut short once it has cost much.
pv_likeness pv_lexicon_near(pv_lexicon *lexicon, pv_text text, uint32_t *which);
void pv_lexicon_free(pv_lexicon *lexicon);

static inline int32_t pv_lexicon_find(const pv_lexicon *lexicon, pv_text text) {
    return pv_names_find(&lexicon->texts, text.data, text.size);
}

// One of an origin's texts, for a message.
typedef struct pv_citation {
    pv_shown text;  // as its author wrote it
    char from[400]; // ", in row 3 of the table `t`," or nothing
    pv_place place; // where it is written, or else the statement
} pv_citation;

// `texts` has just given `text`, which the statement reads.
pv_citation pv_cite(const pv_origin_texts *texts, pv_text text, uint32_t statement);
// Likewise, where the origin is a field.
pv_text pv_cell_as_written(const pv_origin_texts *texts, pv_text folded);

#endif
