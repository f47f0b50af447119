// An expression as a smooth function of a model's answer. Whatever does not read the model is a
// leaf, whose value the caller supplies. A condition is a number from 0 to 1.
#ifndef PV_OBJECTIVE_TAPE_H
#define PV_OBJECTIVE_TAPE_H

#include "runtime/objective/answer.h"
#include "runtime/rules/program.h"

typedef struct pv_step {
    const pv_node *node;
    uint32_t args[3]; // slots
} pv_step;

// Its slots are the leaves, and then the steps in order.
typedef struct pv_tape {
    const pv_program *program;
    pv_node_id *leaves;
    size_t leaf_count;
    pv_step *steps;
    size_t step_count;
    unsigned needs; // of the answer
} pv_tape;

// Records the roots, and gives each one's slot. PV_ERROR_RULES if one has no slope.
pv_status pv_tape_record(const pv_program *program, const pv_node_id *roots, size_t count,
                         pv_arena *arena, pv_tape *tape, uint32_t *slots, pv_error *err);

static inline size_t pv_tape_size(const pv_tape *tape) {
    return tape->leaf_count + tape->step_count;
}

// Fills `values` by slot.
void pv_tape_run(const pv_tape *tape, const double *leaves, const pv_answer *answer,
                 double *values);
// From slopes on the slots of that run, which it uses up, adds to the answer's.
void pv_tape_unwind(const pv_tape *tape, const double *values, double *slopes, pv_answer *answer);

#endif
