// Searches all possible rows for one that meets a goal. A row counts as found only once the real
// evaluator agrees.
#ifndef PV_PROVE_PROVER_H
#define PV_PROVE_PROVER_H

#include "compiler/prove/encode/encoder.h"
#include "compiler/prove/prove.h"

typedef enum pv_proof_effort {
    PV_QUICKLY,    // a small part of the time left
    PV_THOROUGHLY, // up to half of it
} pv_proof_effort;

typedef struct pv_prover {
    pv_space space;
    pv_coder coder;
    pv_coder floating; // opened only when rounding decides the matter
    pv_arena arena;    // for the caller, until it closes the prover
    pv_arena goals;    // until pv_prover_forget
    bool *chosen;      // by rule: those that collide on the row
    double time_limit, deadline;
    pv_random random;
    const pv_job *job;
    pv_error failure; // Once this is set, every question is undecided.
} pv_prover;

// Borrows one or two rules. Close it whatever comes back.
pv_status pv_prover_open(pv_prover *prover, const pv_rules *const *rules, size_t count,
                         const pv_prove_options *options, const pv_job *job, pv_error *err);
// These share the parent's time, and fail into it. A pair is two rows that differ only in an input.
pv_status pv_prover_open_within(pv_prover *prover, const pv_rules *rules, pv_prover *parent);
pv_status pv_prover_open_pair(pv_prover *prover, const pv_rules *rules, uint32_t input,
                              pv_prover *parent);
// Returns `status`, or else the first failure since it was opened.
pv_status pv_prover_close(pv_prover *prover, pv_status status, pv_error *err);
void pv_prover_forget(pv_prover *prover);
bool pv_prover_stopped(pv_prover *prover);
double pv_prover_deadline(const pv_prover *prover, pv_proof_effort effort);

// When it finds one, the row is in the space, with its masks.
pv_sat pv_prover_find(pv_prover *prover, pv_goal goal, pv_proof_effort effort);
bool pv_prover_replay(pv_prover *prover, pv_goal goal);
// For a formula that describes more than a row, and so cannot be replayed. Its model is right about
// every bundle, but not about what the encoder describes loosely, nor if the coder is `abridged`.
pv_sat pv_prover_solve(pv_prover *prover, pv_formula formula, double deadline);

// Unmarks items for as long as `still` holds, so that none of those left can be spared.
void pv_prover_shrink(pv_prover *prover, bool *marked, size_t count,
                      bool (*still)(void *context, const bool *marked), void *context);

// rows.c. Tries rows near the one in the space, and stays on the first that meets the goal.
bool pv_prover_wander(pv_prover *prover, const pv_goal *goal, uint64_t cells);
// Makes the row, which meets the goal, as plain as it can be and still meet it.
void pv_prover_tidy(pv_prover *prover, pv_goal goal);

// naming.c. "`a` ("its reason") and `b`", for the marked rules. It lives in the prover's arena.
const char *pv_name_rules(pv_prover *prover, const pv_program *program, const bool *marked);
const char *pv_name_rule(pv_prover *prover, const pv_rule *rule);
const char *pv_name_labels(pv_prover *prover, const pv_program *program, const bool *marked);
size_t pv_count_marked(const bool *marked, size_t count);
// Marks the rules of a side that forbid the label on the row, or on its blanked copy.
void pv_mark_forbidders(pv_prover *prover, pv_goal allowed, bool *marked);

static inline pv_proof pv_proof_of(pv_sat counterexample) {
    if (counterexample == PV_UNDECIDED) return PV_NOT_PROVED;
    return counterexample == PV_SAT ? PV_REFUTED : PV_PROVED;
}

#endif
