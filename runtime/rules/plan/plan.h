// Arranges a program for the machine.
#ifndef PV_PLAN_PLAN_H
#define PV_PLAN_PLAN_H

#include "runtime/rules/machine/plan.h"
#include "runtime/rules/program.h"

typedef enum pv_plan_purpose {
    PV_PLAN_MASKS,
    PV_PLAN_VALUES, // no steps, but any node can be evaluated
    PV_PLAN_AVOIDS, // masks, of the `avoid` statements alone
    PV_PLAN_LISTS,  // shortlists, and masks of no words, which only find the bad rows
    PV_PLAN_PURPOSES
} pv_plan_purpose;

// A probe that finds every label that a row allows, and perhaps more.
typedef struct pv_shortlist {
    uint32_t probe;
    uint32_t variable; // the label, or a table's row
    pv_node_id label;  // for such a row, the label that it gives
} pv_shortlist;

typedef struct pv_shortlists {
    pv_shortlist items[4];
    size_t count;
    pv_node_id conditions[16]; // of all the row statements
    size_t condition_count;
} pv_shortlists;

typedef struct pv_planned {
    pv_plan plan;
    pv_shortlists shortlists;
    // Part p's forbids and guards are among steps part_steps[p] to part_steps[p + 1] - 1. A part is
    // a rule, or in a plan of avoids a statement.
    uint32_t *part_steps;
    size_t part_count;
} pv_planned;

// It borrows the program.
pv_status pv_planned_new(const pv_program *program, pv_plan_purpose purpose, pv_planned **out,
                         pv_error *err);
void pv_planned_free(pv_planned *planned);

size_t pv_step_arity(const pv_step *step);
bool pv_step_is_number(const pv_step *step);

static inline bool pv_step_is_action(const pv_step *step) {
    return step->op >= PV_STEP_FORBID;
}

// Adds to the `count` steps in `order` all that they need, sorts them, and returns how many there
// are. `order` has room for every step, and `seen` a flag for each, all clear before and after.
size_t pv_plan_complete(const pv_plan *plan, uint32_t *order, size_t count, bool *seen);

#endif
