// Finds the inputs that gave a node its value on one row.
#ifndef PV_RULES_TRACE_H
#define PV_RULES_TRACE_H

#include "runtime/rules/evaluate.h"

enum { PV_TRACED_READ = 1, PV_TRACED_MISSING = 2 };

// For one thread. The caller sets `evaluator`, `at` and any visitor.
typedef struct pv_tracer {
    const pv_program *program;
    pv_evaluator *evaluator;
    pv_point at;
    // Gets each PV_OP_ANY_ROW that counted by being true.
    void (*visit_match)(void *context, pv_node_id any);
    void *context;
    uint8_t *inputs; // what the traces since pv_tracer_clear found of each
    struct pv_trace_memo *memos;
    uint64_t clock;
} pv_tracer;

// Check the arena.
pv_tracer pv_tracer_new(const pv_program *program, pv_arena *arena);
void pv_tracer_clear(pv_tracer *tracer);

// Follows only the arguments that counted, so an `or` that fired on one input does not list the
// others. Returns whether the node has its value only for want of another.
bool pv_trace(pv_tracer *tracer, pv_node_id node);

#endif
