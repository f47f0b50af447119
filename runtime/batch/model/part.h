// A labelling problem as the solvers see it, with no expressions left: units to label, links that
// forbid pairs of labels, and caps on totals.
#ifndef PV_BATCH_MODEL_PART_H
#define PV_BATCH_MODEL_PART_H

#include "runtime/base/names.h"
#include "runtime/batch/layout.h"

// Scores such as -1e20 that stand for "never" or "always". Added to the others they would round
// those away, so they are counted apart.
typedef struct pv_stand_ins {
    double least; // their least magnitude, or 0 if there are none
    bool alike;   // they differ from `least` by so little that their number decides first
    size_t rows;
} pv_stand_ins;

// One statement's ceiling in one group. The label is PV_NONE but for `distinct`.
typedef struct pv_waiver {
    uint32_t statement, group, label;
} pv_waiver;

// One cluster to label. Arrays are by row of the table, and all but `masks` may be NULL.
typedef struct pv_request {
    const uint32_t *rows; // in rising order
    size_t count;
    const uint32_t *masks;
    const double *scores;  // NULL when any obeying labelling will do
    const int32_t *fixed;  // as in pv_batch_problem
    const int32_t *keep;   // differ from these labels in the fewest rows, and only then go by score
    const int32_t *differ; // differ from these in at least one row
    const uint16_t *avoided; // as in pv_batch_problem
    const bool *rules_off;   // by rule
    const pv_names *waived;  // the pv_waiver of each ceiling to leave out
    const int32_t *pinned;   // labels that all the rows must have; may be the answer's own array
    bool excuses_fixed; // two fixed rows make no pair, and one at the very end of its group is no
                        // end
    bool caps_only;     // leave out all but limits and `distinct`
    pv_stand_ins stand_ins; // pv_label_cluster finds them
} pv_request;

static inline bool pv_request_fixes(const pv_request *request, uint32_t row) {
    return request->fixed && request->fixed[row] >= 0;
}

static inline bool pv_request_fixes_any(const pv_request *request) {
    for (size_t i = 0; request->fixed && i < request->count; i++)
        if (pv_request_fixes(request, request->rows[i])) return true;
    return false;
}

static inline bool pv_request_excuses(const pv_request *request, uint32_t row) {
    return request->excuses_fixed && pv_request_fixes(request, row);
}

static inline bool pv_request_excuses_pair(const pv_request *request, uint32_t a, uint32_t b) {
    return pv_request_excuses(request, a) && pv_request_excuses(request, b);
}

// Rows that must share a label. A unit with no rows stands for a label that others may have to
// share.
typedef struct pv_unit {
    const uint32_t *rows;
    uint32_t row_count;
    uint32_t type; // no cap can tell two units of one type apart
    uint32_t *mask;
    const double *values; // by label; the best labelling has the highest total
} pv_unit;

// The table holds, for each label of `a`, a mask of those that `b` may then have; and after that
// the same from `b` to `a`.
typedef struct pv_link {
    uint32_t a, b, statement;
    const uint32_t *table;
} pv_link;

// A form is a total: each unit of this type that has this label adds the amount.
typedef struct pv_coefficient {
    uint32_t type, label;
    double amount;
} pv_coefficient;

typedef struct pv_form {
    pv_coefficient *entries; // by type and then label, none twice and none 0
    size_t count;
    uint32_t spread; // from 1; the forms of one `gap` or `ratio` stand together
} pv_form;

// forms[0] + the sum over spreads of (high_weight * largest form - smallest form) <= most
typedef struct pv_cap {
    pv_form *forms;
    size_t form_count;
    double most, high_weight;
    bool is_ratio; // the largest form then counts as at least 0
    bool whole;    // every amount is a whole number
    bool exact;    // its amounts carry no rounding error from the data, or none is allowed for
    pv_quantity earlier; // what earlier calls took out of `most`, in the rule's own units
    // For messages. `statement` is PV_NONE for the cap that makes a labelling differ.
    uint32_t statement, row;
    double unit;  // the aggregate's value when forms[0] is 1, or 0 if it cannot be read off so
    double bound; // as the rule gives it
} pv_cap;

typedef struct pv_part {
    const pv_layout *layout;
    const pv_request *request;
    size_t labels, words;
    pv_unit *units;
    size_t unit_count, type_count;
    pv_link *links;
    size_t link_count;
    pv_cap *caps;
    size_t cap_count;
    bool has_fallback; // the last label stands for it
    // What each of these takes from a rank. Each outweighs all that those before it can add up to.
    struct {
        double infinite, change, avoid, fallback;
    } ranks;
    double per_rank; // the value of one rank; 0 if no unit's labels differ in rank
    double blur;     // how much of the total score the ranks may have rounded away
} pv_part;

// What a label is worth to a unit. A higher rank beats any score: it is a whole number that counts
// stand-ins and the part's `ranks`. A unit's `values` fold the two into one.
typedef struct pv_worth {
    double rank, score;
} pv_worth;

static inline pv_worth pv_worth_plus(pv_worth a, pv_worth b) {
    return (pv_worth){a.rank + b.rank, a.score + b.score};
}

static inline bool pv_worth_beats(pv_worth a, pv_worth b) {
    return a.rank > b.rank || (a.rank == b.rank && a.score > b.score);
}

pv_worth pv_unit_worth(const pv_part *part, const pv_unit *unit, int32_t label);
// The scores beyond the first wide gap in magnitude above `beyond`.
pv_stand_ins pv_stand_ins_find(const pv_request *request, size_t labels, double beyond);
// Whether these labels, best by rank and score, are also best by the scores as they were given.
bool pv_stand_ins_suffice(const pv_part *part, const int32_t *unit_labels);
// Fills each unit's `values`. False when memory runs out.
bool pv_part_set_values(pv_part *part, pv_arena *arena);
// The first allowed label of highest value less price, or PV_NO_LABEL. `prices` may be NULL.
int32_t pv_unit_best(const pv_part *part, const pv_unit *unit, const double *prices);

void pv_part_best_labels(const pv_part *part, int32_t *labels);
// Gives each unit this label, or its own best where that is not allowed.
void pv_part_uniform_labels(const pv_part *part, int32_t label, int32_t *labels);
double pv_part_value(const pv_part *part, const int32_t *labels);
// Gives the part units of its own, and returns their values to fill in, as units by labels. NULL
// when memory runs out.
double *pv_part_own_values(pv_part *part, pv_arena *arena);
// Allows only the labellings whose value in `totalled` is at least `least`. That is the same part
// with other values, which are whole and not above 0. `part` has units of its own. False when
// memory runs out.
bool pv_part_keep_total(pv_part *part, const pv_part *totalled, double least, pv_arena *arena);

static inline uint32_t pv_link_other(const pv_link *link, uint32_t unit) {
    return unit == link->a ? link->b : link->a;
}

// The labels that the link's other end may have when `unit` has this one.
static inline const uint32_t *pv_link_allows(const pv_part *part, const pv_link *link,
                                             uint32_t unit, int32_t label) {
    return link->table + ((unit == link->a ? 0 : part->labels) + (size_t)label) * part->words;
}

static inline bool pv_link_holds(const pv_part *part, const pv_link *link, const int32_t *labels) {
    return pv_mask_has(pv_link_allows(part, link, link->a, labels[link->a]),
                       (size_t)labels[link->b]);
}

// The links at each unit: item i is link i / 2. False when memory runs out.
bool pv_part_link_ends(const pv_part *part, pv_arena *arena, pv_buckets *ends);

static inline const pv_link *pv_link_at(const pv_part *part, const pv_buckets *ends, size_t unit,
                                        size_t index) {
    return &part->links[pv_bucket_items(ends, unit)[index] / 2];
}

// A cell is a type and a label.
static inline size_t pv_cell_index(const pv_part *part, uint32_t type, int32_t label) {
    return type * part->labels + (size_t)label;
}

static inline size_t pv_unit_cell(const pv_part *part, size_t unit, int32_t label) {
    return pv_cell_index(part, part->units[unit].type, label);
}

// Adds `step` to the tally of each unit's cell.
void pv_part_tally(const pv_part *part, const int32_t *labels, int32_t step, int32_t *tally);
bool pv_cap_holds(const pv_part *part, const pv_cap *cap, const int32_t *tally);
// The first cap that these labels break, or `cap_count`. The tally is all 0, and is left so.
size_t pv_part_broken_cap(const pv_part *part, const int32_t *labels, int32_t *tally);
// Whether all its links and caps hold. The tally is as above.
bool pv_part_holds(const pv_part *part, const int32_t *labels, int32_t *tally);
// How far the cap's left side may pass `most` by rounding, if its amounts' magnitudes total `size`.
double pv_cap_slack(const pv_cap *cap, double size);
// Puts a fresh cap into the form that the solvers expect. Sorts and combines its entries, and
// scales it to whole numbers if it can. With `strict` the total had to be below `most`; with
// `exact` it has only counts and shares. Returns false if no labelling can break the cap.
bool pv_cap_tidy(pv_cap *cap, const uint32_t *type_sizes, bool strict, bool exact);
// How many units each type has. NULL when memory runs out.
uint32_t *pv_part_type_sizes(const pv_part *part, pv_arena *arena);
// The mean magnitude of its amounts, or 1 if it has none.
double pv_form_typical(const pv_form *form);
// The least that the cap's left side can be when each of its forms lies between low and high.
double pv_cap_least(const pv_cap *cap, const double *low, const double *high);

// The entries by cell. Forms are numbered through all the caps in order.
typedef struct pv_touch {
    uint32_t form;
    double amount;
} pv_touch;

typedef struct pv_touches {
    size_t *starts; // cell c has items[starts[c]] to items[starts[c + 1] - 1]
    pv_touch *items;
    size_t form_count;
} pv_touches;

// False when memory runs out.
bool pv_part_touches(const pv_part *part, pv_arena *arena, pv_touches *touches);

// Adds to `totals`, by form, what so many units in a cell do.
static inline void pv_touches_add(const pv_touches *touches, size_t cell, double units,
                                  double *totals) {
    for (size_t i = touches->starts[cell]; i < touches->starts[cell + 1]; i++)
        totals[touches->items[i].form] += units * touches->items[i].amount;
}

// Fills `totals`, by form.
void pv_touches_total(const pv_part *part, const pv_touches *touches, const int32_t *labels,
                      double *totals);
// Turns a price for each form into one for each cell.
void pv_touches_price(const pv_part *part, const pv_touches *touches, const double *prices,
                      double *cell_prices);

// The pieces of a part that no link or cap joins. Only those that a labelling breaks are numbered.
// One more bucket of caps holds those that no unit can move, if they are broken.
typedef struct pv_pieces {
    const pv_part *whole;
    size_t count;
    pv_buckets units, links, caps;
    uint32_t *place;    // by unit: its number within its piece
    uint32_t *new_type; // by type: scratch, all 0 between uses
} pv_pieces;

// These return false when memory runs out.
bool pv_pieces_find(const pv_part *whole, const int32_t *labels, pv_arena *arena, pv_pieces *split);
// The piece as a part of its own, whose units are those of its bucket, in order.
bool pv_pieces_get(const pv_pieces *split, size_t piece, pv_arena *arena, pv_part *part);
// If a large piece has no caps and its links jump about, copies it with its units in the links'
// order, since solvers follow those. `*units` holds a number for each unit, and is then a copy in
// that order.
bool pv_piece_gather(pv_part *part, const uint32_t **units, pv_arena *arena);

#endif
