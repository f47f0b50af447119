// What the planner's passes share. Running out of memory sets `failed`; from then on every call is
// harmless and its result means nothing.
#ifndef PV_PLAN_PLANNER_H
#define PV_PLAN_PLANNER_H

#include "runtime/base/names.h"
#include "runtime/rules/machine/machine.h"
#include "runtime/rules/plan/plan.h"

enum { PV_MANY_INPUTS = INT32_MAX, PV_MOST_LITERALS = 256 };

typedef struct pv_lowered {
    uint32_t step;
    uint32_t turn; // one more than that of the label that was fixed, or 0 before the first time
} pv_lowered;

// What the planner knows of a node.
typedef struct pv_facts {
    uint32_t input;        // the one input that it reads, PV_NONE or PV_MANY_INPUTS
    uint32_t spread;       // the size of its part that reads the label, written out as a tree
    bool plain;            // steps can compute it once the label is fixed
    bool has_value;        // the machine can evaluate it
    bool has_way;          // and strike by it
    pv_lowered lowered[2]; // when false and when true
    uint32_t visit;
} pv_facts;

// The rows of a table, the labels, or the members of a search.
typedef struct pv_candidates {
    uint32_t variable;
    pv_slice members;
    uint32_t stride;
    uint32_t share; // how many one search may copy: see pv_plan_share. 0 for all.
} pv_candidates;

typedef struct pv_literals {
    pv_literal items[PV_MOST_LITERALS];
    size_t count;
} pv_literals;

// Numbers under keys of bytes.
typedef struct pv_notes {
    pv_names keys;
    uint32_t *values;
    size_t capacity;
} pv_notes;

typedef struct pv_planner {
    const pv_program *program;
    pv_plan *plan;
    pv_scratch *machine; // for what is known without a row
    bool failed, too_large;
    struct {
#define PV_CAPACITY(type, name) size_t name;
        PV_PLAN_ARRAYS(PV_CAPACITY)
#undef PV_CAPACITY
    } capacity;
    pv_arena arena;
    pv_facts *facts;
    pv_hint *hints; // the plan's own
    pv_notes word_runs, domains, indexes, filters, steps;
    const uint32_t **entries; // by index: each member's entry, or 0; NULL if one may have several
    size_t entries_count;
    uint32_t *searches_of; // by table
    uint32_t visit, turn;
    size_t labels_fixed; // work spent on that so far
    uint32_t *encoded;   // room for one label set
} pv_planner;

// planner.c
// Appends `count` items, or zeros for NULL, to one of the plan's arrays. Yields where they start.
#define PV_PLAN_ADD(self, name, items, how_many)                                                   \
    pv_plan_add(self, &(self)->plan->name.at, &(self)->plan->name.count, &(self)->capacity.name,   \
                items, how_many, sizeof *(self)->plan->name.at)
uint32_t pv_plan_add(pv_planner *self, void *array_at, size_t *count, size_t *capacity,
                     const void *items, size_t added, size_t size);
// As pv_alloc, noting a failure.
void *pv_plan_alloc(pv_planner *self, size_t count, size_t size);
// The number under this key, PV_NONE at first. It moves with the next call. NULL on failure.
uint32_t *pv_plan_note(pv_planner *self, pv_notes *notes, const void *key, size_t size);
void pv_notes_free(pv_notes *notes);
// Equal runs of words are stored once.
pv_slice pv_plan_words(pv_planner *self, const uint32_t *words, size_t count);
pv_label_set pv_plan_label_set(pv_planner *self, const uint32_t *mask);
// A new mask of every label, to be freed, or NULL.
uint32_t *pv_plan_full_mask(pv_planner *self);
// Turns a mask into that of the other labels.
void pv_plan_invert(const pv_planner *self, uint32_t *mask);
// Appends the literals whose conjunction, or else disjunction, is `literal`.
void pv_plan_split(const pv_planner *self, pv_literal literal, bool conjunction, pv_literals *out);

// indexes.c
pv_candidates pv_plan_domain(pv_planner *self, uint32_t variable, size_t count);
// Sets the domain's variable to one of its members.
void pv_plan_visit(pv_planner *self, const pv_candidates *domain, size_t member);
// By a node that reads only the domain's variable, or by each item of such a list.
uint32_t pv_plan_index(pv_planner *self, const pv_candidates *domain, pv_node_id key);
// By the entries that members have in two others, or PV_NONE where that cannot be.
uint32_t pv_plan_pair_index(pv_planner *self, const pv_candidates *domain, uint32_t a, uint32_t b);
uint32_t pv_plan_field_index(pv_planner *self, uint32_t table, uint32_t field);
uint32_t pv_plan_values_index(pv_planner *self, const pv_input *input);
// Each key's one member is its number.
uint32_t pv_plan_notes_index(pv_planner *self, const pv_notes *notes);
void pv_plan_sort_index(pv_planner *self, uint32_t which);

// named_items.c
void pv_plan_named_items(pv_planner *self);

// boxes.c. `tree` comes with its bounds, each on one of the keys.
uint32_t pv_plan_boxes(pv_planner *self, const pv_candidates *domain, const pv_node_id *keys,
                       pv_boxes tree);

// probes.c
// The most members that one search of a table may copy for itself. All its searches together then
// take little more room than one.
uint32_t pv_plan_share(const pv_planner *self, uint32_t table);
// Makes a node ready for the machine to evaluate.
void pv_plan_value(pv_planner *self, pv_node_id id);
bool pv_reads_only(const pv_node *node, uint32_t variable);
// For a single test, or PV_NONE.
uint32_t pv_plan_test_probe(pv_planner *self, const pv_candidates *domain, pv_literal literal);
// For a conjunction, using no part that reads `unset`; PV_NONE if it would find everything.
uint32_t pv_plan_probe(pv_planner *self, const pv_candidates *domain, const pv_literals *literals,
                       unsigned unset);
// A copy of a probe that does not claim to be exact. For PV_NONE, one that finds everything.
uint32_t pv_plan_loose_probe(pv_planner *self, const pv_candidates *domain, uint32_t probe);

// ways.c and searches.c
// Makes a condition ready for the machine to strike by.
void pv_plan_way(pv_planner *self, pv_node_id id);
// Makes the literals ready, and stores them with the quickest first.
pv_slice pv_plan_literals(pv_planner *self, const pv_literals *literals);
pv_slice pv_plan_searches(pv_planner *self, pv_node_id any);

// shortlists.c
void pv_plan_shortlists(pv_planner *self, pv_shortlists *out);

// steps.c
enum { PV_STEP_NEVER, PV_STEP_ALWAYS }; // the first two steps
bool pv_is_step_op(const pv_program *program, const pv_node *node);
// Folds constants, and gives equal steps one number.
uint32_t pv_plan_step(pv_planner *self, pv_step step);
// The step for a literal, or for a number as if it were a true one. A node that reads the label
// must be plain, and takes the machine's label.
uint32_t pv_plan_literal_step(pv_planner *self, pv_literal literal);

// clauses.c and schedule.c
void pv_plan_statement(pv_planner *self, pv_node_id condition);
void pv_plan_schedule(pv_planner *self);

static inline bool pv_plan_reads_one_text(const pv_planner *self, uint32_t input) {
    return input < self->plan->input_count && pv_input_is_text(&self->plan->inputs[input]);
}

static inline uint32_t pv_merge_inputs(uint32_t a, uint32_t b) {
    return a == PV_NONE ? b : b == PV_NONE || a == b ? a : PV_MANY_INPUTS;
}

#endif
