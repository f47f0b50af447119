// What an expression stands for while it is being compiled. Names, types and lowering are one pass,
// because definitions are inlined and a bare word takes its meaning from what it meets.
#ifndef PV_SEMANTICS_VALUE_H
#define PV_SEMANTICS_VALUE_H

#include "compiler/ir/builder.h"
#include "compiler/syntax/ast.h"

typedef enum pv_kind {
    PV_KIND_ERROR,     // already reported; whatever meets it stays silent
    PV_KIND_CONDITION, // `node` where it is known to be true, `no` where known to be false
    PV_KIND_NUMBER,
    PV_KIND_DATE,
    PV_KIND_MOMENT,
    PV_KIND_MEMBER, // `node` is a position in `domain`: a label, or a value of a category
    PV_KIND_TEXT,   // `domain`, if any, lists what it can be; likewise for a list's items
    PV_KIND_LIST,
    PV_KIND_VECTOR,    // input `index`, of the row in slot `node`
    PV_KIND_WORD,      // `literal`, a name not yet looked up, written under the view `index`
    PV_KIND_CHOICE,    // `if`, on `node` and `no`, between two `parts` that may yet meet a domain
    PV_KIND_SET,       // `parts`, which may be sets themselves
    PV_KIND_SET_SUM,   // `parts` added, or taken away where `inverse`, in order
    PV_KIND_RANGE,     // two `parts`
    PV_KIND_DOMAIN,    // every value of `domain`
    PV_KIND_TABLE,     // `table`
    PV_KIND_COLUMN,    // field `index` of `table`
    PV_KIND_RECORD,    // row `node` of `table`
    PV_KIND_ROW,       // the batch's row in slot `index`
    PV_KIND_AGGREGATE, // `total`, plus the number `node`
    PV_KIND_LIMITS,    // a condition on aggregates: `demands[0]` makes it true, `demands[1]` false
} pv_kind;

typedef struct pv_declared_table pv_declared_table;

// The labels, the values of a category, or the items that a list may hold.
typedef struct pv_domain {
    const char *name; // of the column that it was declared for
    pv_text *values;
    pv_place *places; // where each was declared
    size_t count;
    pv_names keys; // the values as they are compared
    pv_names alias_keys;
    int32_t *alias_positions;
    pv_text *aliases; // pairs, as pv_input_aliases gives them
    size_t alias_count;
    bool exact;
    bool gathered;            // from a set after `list of`, so two of its values may be one thing
    bool broken;              // its declaration has a mistake, so no word is held against it
    double *numbers;          // NULL unless every value is a number
    bool rising;              // and they are declared in rising order
    uint32_t id;              // shared by domains with the same values in the same order
    uint32_t lookup;          // whose field 0 holds the values; PV_NONE until it is needed
    uint32_t input;           // or PV_NONE
    pv_declared_table *table; // the labels' attributes
    struct pv_domain *next;
} pv_domain;

// A field of a table.
typedef struct pv_attribute {
    const char *name;
    pv_text key; // as headers are matched
    pv_kind kind;
    pv_domain *domain;
    bool exact, binary;
    bool read;        // a rule names it, so it is stored
    double low, high; // as declared
} pv_attribute;

// A `table`, or a file of labels. Its fields are the first of its lookup's.
struct pv_declared_table {
    const char *name;
    uint32_t lookup;
    size_t rows;
    pv_attribute *fields;
    size_t field_count;
    pv_declared_table *next;
};

typedef struct pv_parts pv_parts;

typedef struct pv_total {
    pv_term *terms;
    size_t count;
} pv_total;

typedef struct pv_clause {
    pv_node_id applies;
    pv_limit limit;
    const pv_expr *origin;
} pv_clause;

// `plain` must be true, and each clause's limit met where it applies.
typedef struct pv_demands {
    pv_node_id plain;
    pv_clause *clauses;
    size_t count;
    const pv_expr *either; // if set, this would offer a choice of limits, which cannot be stated
} pv_demands;

typedef struct pv_value {
    pv_kind kind;
    bool exact;    // text that is compared as it is
    bool raw;      // a table's cell of text, not yet trimmed
    bool binary;   // a number from an undeclared field of 0s and 1s, which may act as a condition
    bool indirect; // it came through a name, so a word in it may stand for its text
    bool inverse;
    bool may_cross; // a range with an end that a variable moves
    pv_node_id node, no;
    uint32_t index;
    const pv_expr *origin;  // where messages about it point
    const pv_expr *literal; // the word, number or text that the author wrote, if it is only that
    pv_domain *domain;
    union {
        pv_declared_table *table;
        pv_parts *parts;
        const pv_total *total;
        const pv_demands *demands;
    };
} pv_value;

struct pv_parts {
    pv_value *items;
    size_t count;
    struct pv_sorted_set *sorted; // of a set: its items as sorted for the latest `in`
    const pv_value *chosen;       // of a choice: its plain value, once that is known
};

static inline pv_value pv_error_value(void) {
    return (pv_value){.kind = PV_KIND_ERROR};
}

static inline pv_value pv_condition(pv_node_id yes, pv_node_id no) {
    return (pv_value){.kind = PV_KIND_CONDITION, .node = yes, .no = no};
}

static inline bool pv_is_time(pv_kind kind) {
    return kind == PV_KIND_DATE || kind == PV_KIND_MOMENT;
}

// One value, which a node holds as a number.
static inline bool pv_is_numeric(pv_kind kind) {
    return kind == PV_KIND_NUMBER || pv_is_time(kind) || kind == PV_KIND_MEMBER;
}

static inline bool pv_is_single(pv_kind kind) {
    return pv_is_numeric(kind) || kind == PV_KIND_CONDITION || kind == PV_KIND_TEXT;
}

// What a cell can hold.
static inline bool pv_is_cell(pv_kind kind) {
    return pv_is_single(kind) || kind == PV_KIND_LIST;
}

static inline bool pv_has_parts(pv_kind kind) {
    return kind == PV_KIND_CHOICE || kind == PV_KIND_SET || kind == PV_KIND_SET_SUM ||
           kind == PV_KIND_RANGE;
}

static inline bool pv_is_collection(pv_kind kind) {
    return kind == PV_KIND_COLUMN || kind == PV_KIND_DOMAIN ||
           (pv_has_parts(kind) && kind != PV_KIND_CHOICE);
}

// Part `index`, as it is reached through the whole.
static inline pv_value pv_value_part(pv_value whole, size_t index) {
    pv_value part = whole.parts->items[index];
    part.indirect |= whole.indirect;
    return part;
}

#endif
