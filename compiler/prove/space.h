// The possible rows of one program, or of two, and the real evaluator's answers on one of them.
#ifndef PV_PROVE_SPACE_H
#define PV_PROVE_SPACE_H

#include <jansson.h>

#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/rules/evaluate.h"
#include "runtime/rules/near_miss.h"

// A data column, with the values that every input which reads it accepts.
typedef struct pv_cell_range {
    const pv_input *input; // the first that reads it
    pv_text key;           // its header as headers match, or as spelt if that is ambiguous
    pv_input_type type;    // integers count as numbers, and images as vectors
    double low, high;      // for a category, positions in `values`
    bool whole, optional;
    bool exact;      // some input sees its text as written
    bool listed;     // a list whose items must be among `values`
    pv_text *values; // folded, unless exact
    size_t value_count;
    uint32_t twin; // an earlier cell that reads the same column in another way, or PV_NONE
} pv_cell_range;

// What a row holds in a cell.
typedef struct pv_cell_content {
    bool missing;
    double number; // for a vector, its first number
    double rest;   // all of a vector's other numbers
    pv_text text;
} pv_cell_content;

typedef struct pv_input_view {
    uint32_t cell;
    int32_t *positions; // for a category, this input's position of each of the cell's values
    double *numbers;    // these three hold the bound column
    int32_t codes[2], offsets[3];
    uint8_t validity;
    pv_buffer text;
} pv_input_view;

typedef struct pv_space_side {
    const pv_program *program;
    pv_masker *masker;
    pv_evaluator *evaluator;
    pv_input_view *views; // by input
    pv_column *columns;
    size_t words;          // in a mask
    uint32_t *masks;       // of the row, then of its blanked copy
    uint8_t bad[2];        // likewise
    size_t fewest_avoided; // by any allowed label of the row; SIZE_MAX until it is needed
} pv_space_side;

// Starts as {0}.
typedef struct pv_space {
    pv_arena arena;
    pv_space_side sides[2];
    size_t side_count;
    pv_cell_range *cells;
    size_t cell_count;
    pv_cell_content *row;
    pv_names ambiguous;    // keys that may stand for several columns
    uint32_t blank;        // the cell that the row's copy lacks, or PV_NONE
    const pv_input *apart; // set before opening: an input with a cell for each side
    // Of the last row that a side refused for it, and the other, if any, took. It is never cleared.
    pv_near_miss near_miss;
    size_t near_miss_side;
    bool masked; // the masks and `bad` are those of the row that is bound
    bool failed; // memory ran out
} pv_space;

// Borrows the rules. The row starts plain. Free it whatever comes back.
pv_status pv_space_open(pv_space *space, const pv_rules *const *rules, size_t count, pv_error *err);
void pv_space_free(pv_space *space);

// The simplest value of a cell.
pv_cell_content pv_cell_plain(const pv_cell_range *cell);

// Gives the evaluators the row as row 0, and its blanked copy as row 1. False if no file could hold
// the row, or memory runs out.
bool pv_space_bind(pv_space *space);
// These two are about the rows that were last bound. They run every rule, once for each binding.
bool pv_space_is_good(pv_space *space);
const uint32_t *pv_space_mask(pv_space *space, size_t side, bool blanked);

// A new object of a side's input names and their values in the row, or NULL.
json_t *pv_space_example(const pv_space *space, size_t side, bool blanked);
// The same for the inputs of both sides.
json_t *pv_space_joint_example(const pv_space *space);

// What the row holds for one of a side's inputs, which is not missing.
pv_shown pv_space_show(const pv_space *space, size_t side, uint32_t input);

// A label, category value or list item in the form in which it is compared. It lives in `arena`.
pv_text pv_value_key(const pv_input *input, size_t position, pv_arena *arena);
// For each of `from`'s values, its position among `to`'s, or -1. NULL when memory runs out.
int32_t *pv_match_values(const pv_input *from, const pv_input *to, pv_arena *arena);

// Numbers expressions and statements so that, within a program or between two, those with one
// number mean the same. Names and the order of declarations do not count. Starts as
// `{.space = space}`.
typedef struct pv_shapes {
    const pv_space *space;
    // Labels and category values count by name, so a statement keeps its shape when others are
    // added or they are reordered. Nodes of one shape then no longer agree on a label's position.
    bool by_name;
    pv_names known;
    pv_arena arena; // `failed` says whether memory ran out
    uint32_t *nodes[2];
    uint32_t **fields[2];
} pv_shapes;

uint32_t pv_shape_of_node(pv_shapes *shapes, size_t side, pv_node_id id);
uint32_t pv_shape_of_field(pv_shapes *shapes, size_t side, uint32_t table, uint32_t field);
// Of an `any` or `count` over just these rows of its table. Searches of one such shape agree on
// labels of one name.
uint32_t pv_shape_of_search(pv_shapes *shapes, size_t side, pv_node_id id, const uint32_t *rows,
                            size_t count);
uint32_t pv_shape_of_statement(pv_shapes *shapes, size_t side, const pv_statement *statement);
void pv_shapes_free(pv_shapes *shapes);

// A goal describes the row that a search is after. The encoder turns it into a formula, and the
// real evaluator then judges it on whatever row the solver offers.

typedef enum pv_goal_kind {
    PV_GOAL_NODE,    // the condition `index` holds for `label`
    PV_GOAL_RULE,    // the row statements of rule `index` allow `label`
    PV_GOAL_ALLOWED, // so do those of every rule, or of each in `among`
    PV_GOAL_OPEN,    // `label` is allowed, and no allowed label goes against fewer `avoid`s
    PV_GOAL_COLLIDE, // some `index` rules, or fewer, leave no label between them
    PV_GOAL_KNOWN,   // cell `index` is not missing
    PV_GOAL_BELOW,   // it is known to be below cell `other`
    PV_GOAL_ALL,
    PV_GOAL_ANY,
} pv_goal_kind;

typedef struct pv_goal {
    pv_goal_kind kind;
    bool negated;
    bool blanked; // it speaks of the row's copy that lacks a cell
    uint8_t side;
    uint32_t index, other;
    int32_t label;
    const bool *among; // by rule
    struct pv_goal *parts;
    size_t part_count;
} pv_goal;

static inline pv_goal pv_goal_allowed(int32_t label, const bool *among) {
    return (pv_goal){.kind = PV_GOAL_ALLOWED, .label = label, .among = among};
}

static inline pv_goal pv_goal_rule(size_t rule, int32_t label) {
    return (pv_goal){.kind = PV_GOAL_RULE, .index = (uint32_t)rule, .label = label};
}

static inline pv_goal pv_goal_node(pv_node_id node, int32_t label) {
    return (pv_goal){.kind = PV_GOAL_NODE, .index = node, .label = label};
}

static inline pv_goal pv_goal_not(pv_goal goal) {
    goal.negated = !goal.negated;
    return goal;
}

static inline pv_goal pv_goal_blanked(pv_goal goal) {
    goal.blanked = true;
    return goal;
}

// Parts live in the arena, whose `failed` says whether any was lost.
void pv_goal_add(pv_arena *arena, pv_goal *whole, pv_goal part);
pv_goal pv_goal_both(pv_arena *arena, pv_goal a, pv_goal b);

// Whether the space's row is good and meets the goal. `chosen` marks the rules that are to collide.
bool pv_goal_replay(pv_space *space, const pv_goal *goal, const bool *chosen);

// Whether the row that was last bound meets it.
bool pv_goal_holds(pv_space *space, const pv_goal *goal, const bool *chosen);
// The first of its parts that the row meets. There must be one.
const pv_goal *pv_goal_part_met(pv_space *space, const pv_goal *any);

#endif
