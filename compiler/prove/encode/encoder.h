// Turns the IR into formulas. Every real row satisfies all that the encoder asserts, so a goal
// that the solver finds impossible is impossible. The converse does not hold: rounding, patterns
// and lists are described loosely at first, and pv_coder_refine says more where it matters.
//
// Text is a number too: each known string has a code, and any other number is some other string.
#ifndef PV_PROVE_ENCODE_ENCODER_H
#define PV_PROVE_ENCODE_ENCODER_H

#include "compiler/prove/solver.h"
#include "compiler/prove/space.h"
#include "runtime/base/random.h"

enum { PV_MOST_CASES = 4096 }; // Up to this many possibilities are spelt out one by one.

// A number or a text. The other members mean nothing where `known` is false.
typedef struct pv_symbolic {
    pv_formula known;
    pv_formula term; // NULL when it can only be `low`
    double low, high;
    const pv_set *members; // all that it can be, or NULL
    uint64_t cells;        // bit i % 64 for each numeric cell i that it depends on
    uint32_t origin;       // 1 + the application whose result it is, or 0
    bool whole;
    bool filled; // text that is not empty
} pv_symbolic;

// An operation with what it refers to. A test on text gives 1, or unknown for false.
typedef struct pv_operation {
    pv_op op;
    uint32_t shape; // equal for equal fields, or equal patterns; of a prefix or suffix, its length
    const pv_program *program;
    const pv_lookup *lookup;
    const pv_lookup_field *field;
    pv_pattern pattern;
} pv_operation;

typedef struct pv_application {
    pv_operation operation;
    pv_symbolic args[3], result;
    pv_formula unrounded; // of a sum or a multiple, or NULL
    bool loose;           // the solver may get its result wrong
} pv_application;

// What `label` and the variables of `any` and `all` stand at, and in which program and row.
typedef struct pv_setting {
    uint8_t side;
    bool blanked;
    uint32_t blank; // the cell that the blanked row lacks
    int32_t label;
    int32_t truth; // negative where it may be any
    pv_symbolic variables[PV_MAX_VARIABLES];
} pv_setting;

// Something that a list cell may hold. `text.known` is NULL until a condition needs it.
typedef struct pv_list_item {
    pv_formula present;
    pv_symbolic text, folded;
} pv_list_item;

// A question put to a list cell: whether it has `wanted`, or an item that meets an `any`.
typedef struct pv_list_test {
    pv_formula result;
    pv_symbolic wanted;
    const pv_node *any; // or NULL
    const pv_setting *setting;
} pv_list_test;

// How many of a list cell's items meet the condition of `question`.
typedef struct pv_list_count {
    pv_symbolic count;
    const pv_node *question;
    const pv_setting *setting;
} pv_list_count;

typedef struct pv_encoded_cell {
    pv_symbolic value; // a list's length, or a vector's least number
    pv_symbolic most;  // a vector's greatest
    pv_list_item *items;
    pv_list_test *tests;
    pv_list_count *counts;
    size_t item_count, test_count, count_count;
    pv_set listed;
    bool measured; // some rule reads the list's length
} pv_encoded_cell;

// A rule that may forbid a label, and when it does not.
typedef struct pv_restriction {
    uint32_t rule;
    pv_formula allows;
} pv_restriction;

typedef struct pv_restrictions {
    pv_restriction *items;
    size_t count;
    pv_formula allowed; // by all of them; NULL until they are made
    uint32_t blank;     // the cell that was blank then
} pv_restrictions;

// A constant that the rules compare a value with.
typedef struct pv_threshold {
    pv_formula term;
    double number;
} pv_threshold;

// A table's rows beside those of the other side's table of that name.
typedef struct pv_row_order {
    // First those that the other lacks, as in the file; then the rest, in one order for both.
    const uint32_t *rows;
    size_t changed;
    uint32_t namesake; // the other's lookup
} pv_row_order;

typedef struct pv_node_memo {
    pv_symbolic value; // a condition is in `known`
    uint64_t stamp;
    uint32_t shared_shape; // of a sketched search, over the rows that both sides have
} pv_node_memo;

typedef struct pv_coder {
    pv_solver solver;
    bool floating; // numbers are IEEE doubles, which is exact and slow
    pv_space *space;
    pv_shapes shapes;
    pv_arena arena;
    double deadline;
    size_t most_parts; // rows of a table, or statements of a rule, that there is time to spell out
    // Time or room ran out while encoding, so formulas mean nothing from then on.
    bool late;
    bool abridged; // Some rows of a table, or statements of a rule, were left out of a formula.
    uint64_t steps;
    // Of a search through a table, only the changed rows are spelt out. Set it before encoding.
    bool sketching;
    size_t changes_met; // such rows that may match, in searches that read the label

    pv_setting at;
    uint64_t clock, label_stamp, variable_stamp, blank_stamp;
    pv_node_memo *memos[2][2];           // by side, blanked and node
    pv_restrictions *restrictions[2][2]; // by side, blanked and label
    pv_formula *open[2];                 // by side and label, for PV_GOAL_OPEN; made when needed
    pv_row_order *row_orders[2];         // by side and lookup; made when needed
    pv_formula *chosen;                  // by rule, for PV_GOAL_COLLIDE

    pv_encoded_cell *cells;
    pv_application *applications;
    size_t application_count;
    pv_threshold *thresholds;
    size_t threshold_count;
    bool probing;        // Comparisons now come from a model, and are no thresholds.
    pv_names keys;       // of what was made once
    pv_symbolic *stored; // by key
    size_t stored_count;
    pv_symbolic spare; // stands in for them once memory has run out
    pv_names strings, patterns, mentioned;
    struct pv_matcher **compiled; // by pattern
    size_t compiled_count;
    struct pv_field_index *indexes;
    size_t index_count;
    pv_names bundled; // the formula of each of these
    struct pv_bundle **bundles;
    size_t bundle_count;

    pv_formula hopes;     // Not true of every row, but rows are easier to write where it holds.
    pv_formula ordinary;  // Rows where this holds are asked for first.
    pv_formula suspects;  // And before those, rows that look up a changed row of a long table.
    uint64_t loose_cells; // those that feed rounded arithmetic, as in pv_symbolic
} pv_coder;

// encoder.c. It borrows the space. Close it whatever comes back.
pv_status pv_coder_open(pv_coder *coder, pv_space *space, pv_logic logic, double deadline,
                        pv_error *err);
void pv_coder_close(pv_coder *coder);
bool pv_coder_failed(const pv_coder *coder);
pv_formula pv_encode_goal(pv_coder *coder, const pv_goal *goal);

// nodes.c
void pv_coder_move(pv_coder *coder, uint8_t side, bool blanked, int32_t label);
void pv_coder_suppose(pv_coder *coder, int32_t truth);
void pv_coder_bind(pv_coder *coder, uint32_t variable, pv_symbolic value);
void pv_coder_restore(pv_coder *coder, const pv_setting *setting);
const pv_program *pv_coder_program(const pv_coder *coder);
pv_symbolic pv_encode_value(pv_coder *coder, pv_node_id id);
pv_formula pv_encode_condition(pv_coder *coder, pv_node_id node);
// Something about the row that nothing else says, the same whenever the same is asked.
pv_symbolic pv_encode_opaque(pv_coder *coder, pv_node_id id, double low, double high, bool whole);

static inline pv_symbolic pv_as_value(pv_formula condition) {
    return (pv_symbolic){.known = condition, .low = 1, .high = 1, .whole = true};
}

// searches.c
pv_symbolic pv_encode_search(pv_coder *coder, pv_node_id id, const pv_node *node);

// symbolic.c. The comparisons leave `known` to the caller.
pv_symbolic pv_symbolic_constant(const pv_coder *coder, double number); // unknown for NaN
pv_symbolic pv_fresh_number(pv_coder *coder, double low, double high, bool whole);
pv_symbolic pv_fresh_text(pv_coder *coder);
pv_formula pv_fresh_condition(pv_coder *coder);
pv_formula pv_term_of(pv_coder *coder, pv_symbolic value);
pv_formula pv_is_at_most(pv_coder *coder, pv_symbolic a, pv_symbolic b);
pv_formula pv_is_within(pv_coder *coder, pv_symbolic a, double low, double high);
pv_formula pv_is_equal(pv_coder *coder, pv_symbolic a, pv_symbolic b);
pv_formula pv_is_number(pv_coder *coder, pv_symbolic a, double number);
pv_formula pv_is_member(pv_coder *coder, pv_symbolic a, const pv_set *set);
pv_symbolic pv_symbolic_either(pv_coder *coder, pv_formula condition, pv_symbolic a, pv_symbolic b);
// How many values it can take, or SIZE_MAX for more than PV_MOST_CASES; and one of them.
size_t pv_case_count(pv_symbolic value);
double pv_case_at(pv_symbolic value, size_t index);
// Sorts the numbers in place, and drops repeats and NaNs.
pv_set pv_set_sort(double *numbers, size_t count);
// What is stored under the key, whose `known` is NULL the first time. It moves at the next call.
pv_symbolic *pv_coder_stored(pv_coder *coder, const uint64_t *key, size_t count);
// Fills three words of such a key.
void pv_symbolic_key(pv_symbolic value, uint64_t *key);
// Texts whose identity matters: strings that the rules name, and texts compared with one another.
void pv_coder_mention(pv_coder *coder, pv_symbolic value);
bool pv_coder_mentions(const pv_coder *coder, pv_symbolic value);
void pv_coder_assert(pv_coder *coder, pv_formula condition, pv_formula consequence);
// In the solver's last model; NaN where unknown.
double pv_value_in_model(pv_coder *coder, pv_symbolic value);

// compute.c: operations on constants.
double pv_code_of(pv_coder *coder, pv_text text);
pv_text pv_string_of(const pv_coder *coder, double code); // NULL data for some other string
pv_operation pv_pattern_operation(pv_coder *coder, pv_pattern pattern);
// NaN for unknown, and infinite where a pattern gave up.
double pv_coder_compute(pv_coder *coder, const pv_operation *operation, const double args[3]);
bool pv_op_reads_text(const pv_operation *operation);
void pv_coder_compute_free(pv_coder *coder);

// apply.c
pv_symbolic pv_coder_apply(pv_coder *coder, const pv_operation *operation,
                           const pv_symbolic args[3]);
pv_symbolic pv_coder_apply_to(pv_coder *coder, pv_op op, pv_symbolic a);
pv_symbolic pv_count_one_more(pv_coder *coder, pv_symbolic count, pv_formula where);

// arithmetic.c
void pv_describe_arithmetic(pv_coder *coder, pv_application *application);
// Says what it takes for the result of an application to be at most, or at least, the bound.
void pv_coder_tie(pv_coder *coder, pv_symbolic result, pv_symbolic bound, bool at_most);

// lists.c
pv_symbolic pv_encode_list_question(pv_coder *coder, const pv_node *question);
// Whether the item is one that the count counts.
pv_formula pv_item_is_counted(pv_coder *coder, pv_encoded_cell *cell, size_t item, size_t count);
bool pv_refine_list(pv_coder *coder, pv_encoded_cell *cell);

// row_order.c. NULL where the other side has no table of that name.
const pv_row_order *pv_coder_row_order(pv_coder *coder, size_t side, uint32_t lookup);

// bundles.c. As pv_junction_end, but a very long one is shown to the solver only as it is needed.
pv_formula pv_coder_end_junction(pv_coder *coder, pv_junction *chain);
bool pv_refine_bundles(pv_coder *coder);

// refine.c. Rules out what is wrong in the solver's last model. False if it found nothing.
bool pv_coder_refine(pv_coder *coder, bool *by_rounding);

// realise.c. Writes the solver's last model into the space's row, as nearly as it can.
void pv_coder_realise(pv_coder *coder, pv_random *random);

// sample.c. Appends a guess at a text that the pattern matches.
void pv_sample_pattern(pv_text pattern, pv_random *random, pv_buffer *out);

#endif
