// A plan: a program's row rules, arranged to run quickly. It is flat data, so that compiled rules
// can carry it as it is. Each row statement has become some of these:
//
//   steps       arithmetic and tests on a whole tile of rows, ending in "forbid this set of labels"
//   leaves      values that steps need and that take text or tables, worked out row by row
//   residuals   conditions that tie the label to the row too closely for a constant set
#ifndef PV_MACHINE_PLAN_H
#define PV_MACHINE_PLAN_H

#include <proviso/rules.h>
#include <stdbool.h>

#include "runtime/base/column.h"
#include "runtime/rules/ir.h"

enum {
    PV_TILE = 64,                         // rows; a condition on a tile is one uint64_t
    PV_LABEL_VARIABLE = PV_MAX_VARIABLES, // probes treat the label as one more variable
    PV_MAX_SPANS = 1024,
    PV_ALL_LABELS = 0, // `words` starts with the full mask
};

// Part of one of the plan's arrays: of `words`, unless a comment names another.
typedef struct pv_slice {
    uint32_t at, count;
} pv_slice;

// A whole mask if `count` is the mask's width, and otherwise `count` pairs of position and word.
typedef pv_slice pv_label_set;

// "This condition has this value", as twice the node plus the value.
typedef uint32_t pv_literal;

// A hash table from a key to the members of a domain that have it. Members are `stride` words
// each, and the first is the row or label. A slot is a hash and an entry's place, or two zeros. An
// entry is the count of members, the key's size, the key padded to whole words, and the members.
typedef struct pv_index {
    uint32_t slots, slot_mask, stride;
    uint32_t longest; // key, in bytes
    // If a probe needs them: pairs of an entry and where a copy of its members starts, in the order
    // of the keys. The copies adjoin, and one more pair marks their end.
    pv_slice sorted;
} pv_index;

// A probe finds the members of a domain that might make a condition true.
typedef enum pv_probe_kind {
    PV_PROBE_FIXED,    // `members`
    PV_PROBE_IF,       // `members` if literal `operand` holds, else none
    PV_PROBE_EQUAL,    // those whose key is `operand`; `members` if that is unknown
    PV_PROBE_ITEMS,    // those whose key is an item of list `operand`
    PV_PROBE_PREFIXES, // those whose key starts text `operand`
    PV_PROBE_SUFFIXES, // or ends it
    PV_PROBE_LONGER,   // those whose key starts with it
    PV_PROBE_WORDS,    // those whose key it has as a word
    PV_PROBE_BOUNDED,  // those within the bounds of `boxes[operand]`
    PV_PROBE_EACH,     // what `parts[0]` finds for each item of PV_OP_ANY_ITEM `operand`
    PV_PROBE_UNION,
    PV_PROBE_BOTH, // by `index` over pairs of the parts' entries, or else the smaller part
} pv_probe_kind;

typedef struct pv_probe {
    uint32_t kind;
    uint32_t exact; // whether all that it finds do make the condition true
    uint32_t operand;
    uint32_t index; // the one that most of its finds come from, or PV_NONE
    uint32_t parts[2];
    pv_slice members;
    pv_slice domain; // every member
} pv_probe;

// A comparison of a member's key with a number, put as "the key is at most the number".
typedef struct pv_key_bound {
    uint32_t operand;
    uint32_t negated; // Both sides are, since the key is the greater.
    uint32_t strict;
    uint32_t lenient; // It holds where a side is unknown.
} pv_key_bound;

enum { PV_MOST_BOUNDS = 6, PV_BOX_MEMBERS = 16 };

// A k-d tree of members, by their keys in some comparisons. Box 0 holds them all. A box of more
// than PV_BOX_MEMBERS is split in the middle, and the halves of box i are 2i + 1 and 2i + 2.
typedef struct pv_boxes {
    pv_slice members;
    uint32_t stride;
    uint32_t extents; // in `numbers`: for each box and bound, the least and the greatest key
    uint32_t bound_count;
    pv_key_bound bounds[PV_MOST_BOUNDS];
} pv_boxes;

// One alternative of an `any` over a table that reads the label. Rows that look the same to the
// data are one member: a row, then the labels that the table ties to any of them.
// Where that would cost each of many searches a copy of the table, a member is only a row.
typedef struct pv_search {
    uint32_t probe, stride;
    pv_slice checks; // literals that do not read the label; an exact probe settles them
    pv_slice rest;   // literals that read both the label and the data
} pv_search;

// How to find the labels for which a condition holds.
typedef enum pv_way {
    PV_WAY_SCAN,     // try each
    PV_WAY_CONSTANT, // `detail` is the set
    PV_WAY_ALL_BUT,  // `detail` is the set of the others
    PV_WAY_PARTS,    // from its arguments
    PV_WAY_PROBE,    // `detail.at` finds those for which it has the value `detail.count`
    PV_WAY_SEARCH,   // `detail` is in `searches`
    PV_WAY_COMPARE,  // argument `detail.count` is in `numbers` from `detail.at`, for each label
    PV_WAY_CONTINUE, // see continuations.c; `detail.count` says if the pattern may look back
} pv_way;

typedef struct pv_hint {
    uint32_t finder; // the index of a PV_OP_FIND, the probe of a search of rows, or PV_NONE
    uint32_t way;
    pv_slice detail;
} pv_hint;

// A step's operation is one of these, or a pv_op on numbers and conditions.
enum {
    PV_STEP_CODE = 128, // category or bool input `ref`, as a number
    PV_STEP_CODE_IN,    // bit 1 + its code is set in `set`; bit 0 stands for missing
    PV_STEP_TEST,       // leaf `ref` of `tests`
    PV_STEP_MEASURE,    // leaf `ref` of `measures`
    PV_STEP_FORBID,     // the labels in `set`, where argument 0 is true
    PV_STEP_FORBID_BY,  // the label set at 1 + the code of input `ref`, among those in `set`
    PV_STEP_GUARD,      // residual `ref` applies where argument 0 is true
};

typedef struct pv_step {
    uint32_t op;
    uint32_t args[3]; // earlier steps
    uint32_t ref;
    uint32_t place; // the register for its numbers
    pv_slice set;
    double number;
} pv_step;

// Forbids those of `labels` for which all the literals hold.
typedef struct pv_residual {
    pv_label_set labels;
    pv_slice literals;
    uint32_t input; // the one text input that it reads, or PV_NONE
} pv_residual;

// What a key is to the index of the items that rules look for in a list. Its one member holds
// these.
enum {
    PV_ITEM_KNOWN = 1,        // a rule or a table names it
    PV_ITEM_WORDS = 2,        // an item must not hold it among other words
    PV_ITEM_CODE = 4,         // nor extend it
    PV_ITEM_PIECES = 8,       // the items, packed, that a name with commas splits into
    PV_ITEM_FIRST_PIECE = 16, // of such a name
    PV_ITEM_BEGINS = 32,      // more words, or more pieces, may make it a longer key
    PV_ITEM_COVERED = 64,     // a longer item is no near miss of it
    PV_ITEM_MARKED = 128,     // a name with quotes or dashes, as the rules spell it
    PV_ITEM_PLAIN = 256,      // the same with plain ones, which an item must not hold in its place
    PV_ITEM_SOUGHT = 512,     // `has_word` looks for it
};
enum { PV_LONGEST_NAMED = 200, PV_LONGEST_CODE = 12 }; // bytes; a longer name is only known

// The leaves that read one text input and nothing else. The last source has all the others.
typedef struct pv_source_plan {
    uint32_t values;          // an index of the input's declared values, or PV_NONE
    uint32_t named;           // and one of the items that rules look for in it, or PV_NONE
    uint32_t named_marks;     // all that the keys of that one have
    uint32_t named_starts[8]; // a bit for each byte that starts a name there
    pv_slice tests, measures;
} pv_source_plan;

typedef struct pv_table_plan {
    uint32_t rows;
    uint32_t fields; // where its own start in `cells`
} pv_table_plan;

typedef struct pv_pattern_plan {
    pv_slice source;  // in `bytes`
    uint32_t options; // PV_PATTERN_ANY_CASE and the like
} pv_pattern_plan;

#define PV_PLAN_ARRAYS(X)                                                                          \
    X(uint32_t, words)                                                                             \
    X(double, numbers)                                                                             \
    X(char, bytes)                                                                                 \
    X(pv_slice, strings) /* in `bytes` */                                                          \
    X(pv_slice, sets)    /* in `numbers` */                                                        \
    X(pv_table_plan, tables)                                                                       \
    X(pv_pattern_plan, patterns)                                                                   \
    X(pv_node, nodes)                                                                              \
    X(pv_hint, hints) /* one for each node */                                                      \
    X(pv_index, indexes)                                                                           \
    X(pv_probe, probes)                                                                            \
    X(pv_boxes, boxes)                                                                             \
    X(pv_search, searches)                                                                         \
    X(pv_source_plan, sources)                                                                     \
    X(pv_node_id, tests)                                                                           \
    X(pv_node_id, measures)                                                                        \
    X(pv_residual, residuals)                                                                      \
    X(pv_step, steps)                                                                              \
    X(uint32_t, order) /* the steps to run */

typedef struct pv_plan {
    const pv_input *inputs;
    // Each field of each table: doubles, or for text the numbers of strings. They are the program's
    // own, and in compiled rules they lie unaligned in its stored form.
    const char *const *cells;
    uint32_t input_count, label_count, mask_words;
    uint32_t longest_string;
    uint32_t levels; // whether texts go through pv_unicode_level
    uint32_t registers;
    uint32_t met_words; // a bit for each row of each PV_OP_COUNT_ROWS, from its hint's `detail.at`
    uint32_t deepest;   // node; each level may need a span and two masks
    uint32_t open_labels; // in `words`: the mask of those that no rule forbids outright
#define PV_ARRAY(type, name)                                                                       \
    struct {                                                                                       \
        const type *at;                                                                            \
        size_t count;                                                                              \
    }(name);
    PV_PLAN_ARRAYS(PV_ARRAY)
#undef PV_ARRAY
} pv_plan;

static inline uint32_t pv_input_code_count(const pv_input *input) {
    return input->type == PV_INPUT_BOOL ? 2 : (uint32_t)input->value_count;
}

#endif
