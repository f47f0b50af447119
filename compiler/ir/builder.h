// Builds a program's expressions. Equal expressions become one node, and constants are folded.
// Failures stick: afterwards every call returns PV_NODE_FALSE or PV_NONE, so callers check once.
#ifndef PV_IR_BUILDER_H
#define PV_IR_BUILDER_H

#include "runtime/base/names.h"
#include "runtime/rules/program.h"

enum { PV_MAX_NODES = 4000000, PV_MAX_STEPS = 30000000 };

typedef struct pv_node_facts {
    uint32_t binds; // a bit for the variable of each search in it
    uint8_t sure;   // whether it is never unknown: a bit for each `label_may_be_absent`
} pv_node_facts;

// Starts as {.program = program}, then pv_ir_start. Until pv_ir_finish, the program's nodes and
// strings are the builder's.
typedef struct pv_builder {
    pv_program *program;
    bool label_may_be_absent; // as under `expect`
    bool out_of_memory, too_deep, too_large;
    size_t steps; // work done so far, which is bounded because definitions can multiply it
    size_t node_capacity;
    pv_node_facts *facts; // for each node
    size_t fact_capacity;
    pv_names nodes, strings, sets, questions;
    uint32_t *answers;
    size_t answer_capacity;
    pv_buffer scratch;
} pv_builder;

// Something worked out once and then remembered, about up to three numbers.
typedef struct pv_question {
    enum {
        PV_ASK_NEGATION,
        PV_ASK_RENAMED,
        PV_ASK_PATTERN,
        PV_ASK_WRITTEN_PATTERN,
        PV_ASK_NORMAL_FIELD,
        PV_ASK_BLANKS,
        PV_ASK_POSITIONS,
        PV_ASK_SLIPS,
        PV_ASK_COLUMN_SET,
        PV_ASK_UNDECIDED,
        PV_ASK_LOW,
        PV_ASK_HIGH,
        PV_ASK_KEYED,
        PV_ASK_WHOLE,
        PV_ASK_WHOLE_DAYS,
        PV_ASK_HISTORY,
        PV_ASK_SIZE,
        PV_ASK_ORDERED,
        PV_ASK_UNCERTAIN_COUNT,
        PV_ASK_PERCENTAGE,
        PV_ASK_MEANT,
        PV_ASK_MEANT_FIELD,
        PV_ASK_ALIAS_POSITIONS,
    } topic;
    uint32_t about[3];
} pv_question;

// builder.c
void pv_ir_start(pv_builder *ir);
void pv_ir_free(pv_builder *ir);
bool pv_ir_failed(const pv_builder *ir);
// Counts work. False once there has been too much, or any other failure.
bool pv_ir_spend(pv_builder *ir, size_t steps);
// PV_NONE until it is remembered.
uint32_t pv_ir_recall(const pv_builder *ir, pv_question question);
// Returns `answer`.
uint32_t pv_ir_remember(pv_builder *ir, pv_question question, uint32_t answer);

// The node exactly as given, without folding.
pv_node_id pv_ir_intern(pv_builder *ir, pv_node node);
pv_node_id pv_ir_leaf(pv_builder *ir, pv_op op, uint32_t first, uint32_t second);
pv_node_id pv_ir_input(pv_builder *ir, uint32_t input, uint32_t slot);
pv_node_id pv_ir_number(pv_builder *ir, double number);
pv_node_id pv_ir_text(pv_builder *ir, pv_text text);
// Unknown for PV_NONE.
pv_node_id pv_ir_stored_text(pv_builder *ir, uint32_t string);

uint32_t pv_ir_string(pv_builder *ir, pv_text text);
// Sorts `members` in place. Unknowns are left out.
uint32_t pv_ir_set(pv_builder *ir, double *members, size_t count);
uint32_t pv_ir_pattern(pv_builder *ir, pv_pattern pattern);
uint32_t pv_ir_add_lookup(pv_builder *ir, const char *name, size_t rows);
// Adds a field for the caller to fill, and returns it, or NULL. It moves at the next add.
pv_lookup_field *pv_ir_add_field(pv_builder *ir, uint32_t lookup, const char *name, pv_type type);
bool pv_ir_has_blanks(pv_builder *ir, uint32_t lookup, uint32_t field);

static inline pv_node pv_ir_node(const pv_builder *ir, pv_node_id id) {
    return ir->program->nodes[id];
}

static inline uint32_t pv_ir_last_field(const pv_builder *ir, uint32_t lookup) {
    return (uint32_t)ir->program->lookups[lookup].field_count - 1;
}

// These tell whether the node is a constant that is known, and give its value.
bool pv_ir_is_number(const pv_builder *ir, pv_node_id id, double *number);
bool pv_ir_is_text(const pv_builder *ir, pv_node_id id, pv_text *text);
// Whether it has a value on every row that is not bad.
bool pv_ir_is_sure(const pv_builder *ir, pv_node_id id);
// For a node that has a value wherever `other` has, though its operation does not show that.
void pv_ir_share_sureness(pv_builder *ir, pv_node_id id, pv_node_id other);

// fold.c: operations on numbers and text.
pv_node_id pv_ir_unary(pv_builder *ir, pv_op op, pv_node_id a);
pv_node_id pv_ir_binary(pv_builder *ir, pv_op op, pv_node_id a, pv_node_id b);
pv_node_id pv_ir_affix(pv_builder *ir, pv_op op, pv_node_id text, uint32_t count);
pv_node_id pv_ir_replace(pv_builder *ir, pv_node_id text, pv_node_id old, pv_node_id new);
pv_node_id pv_ir_select(pv_builder *ir, pv_node_id condition, pv_node_id yes, pv_node_id no);
pv_node_id pv_ir_in_set(pv_builder *ir, pv_node_id number, uint32_t set);
pv_node_id pv_ir_matches(pv_builder *ir, pv_node_id text, uint32_t pattern);
pv_node_id pv_ir_field(pv_builder *ir, uint32_t lookup, uint32_t field, pv_node_id row);
pv_node_id pv_ir_find(pv_builder *ir, uint32_t lookup, uint32_t field, pv_node_id value);
// The field that holds PV_OP_CLEAN or PV_OP_FOLD of each cell of another.
uint32_t pv_ir_normal_field(pv_builder *ir, pv_op form, uint32_t lookup, uint32_t field);

// logic.c: conditions. A NOT stands only over a test, never over an AND or an OR.
pv_node_id pv_ir_and(pv_builder *ir, pv_node_id a, pv_node_id b);
pv_node_id pv_ir_or(pv_builder *ir, pv_node_id a, pv_node_id b);
pv_node_id pv_ir_not(pv_builder *ir, pv_node_id condition);
pv_node_id pv_ir_known(pv_builder *ir, pv_node_id value);
pv_node_id pv_ir_any_row(pv_builder *ir, uint32_t variable, uint32_t lookup, pv_node_id body);
pv_node_id pv_ir_any_item(pv_builder *ir, uint32_t variable, pv_node_id list, pv_node_id body);
pv_node_id pv_ir_count_rows(pv_builder *ir, uint32_t variable, uint32_t lookup, pv_node_id body);
pv_node_id pv_ir_count_items(pv_builder *ir, uint32_t variable, pv_node_id list, pv_node_id body);

// Joins any number of conditions into a shallow tree. Starts as {.op = PV_OP_AND} or the like.
typedef struct pv_chain {
    pv_op op;
    uint32_t count;
    pv_node_id trees[32]; // tree i is in use, and holds 2^i links, when bit i of `count` is set
} pv_chain;

void pv_chain_add(pv_builder *ir, pv_chain *chain, pv_node_id link);
pv_node_id pv_chain_end(pv_builder *ir, const pv_chain *chain);

// finish.c: drops the nodes that nothing uses, marks the inputs that only `expect` needs, and hands
// everything over to the program.
void pv_ir_finish(pv_builder *ir);

#endif
