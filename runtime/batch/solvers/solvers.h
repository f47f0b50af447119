// The methods that label one connected part. Each says first whether the part has its shape.
#ifndef PV_BATCH_SOLVERS_SOLVERS_H
#define PV_BATCH_SOLVERS_SOLVERS_H

#include "runtime/batch/model/part.h"

typedef struct pv_search {
    const pv_job *job;
    pv_error *err;
    uint32_t methods_off; // as in pv_batch_problem
    // On the clock of pv_now, or 0 for none. CBC stops improving a labelling at the first, and
    // every method gives up at the second.
    double settle_by, deadline;
    bool needs_proof; // CBC may not stop at a labelling that is only very near the best
    pv_buffer *why;   // if not NULL, gets the reason when no labelling obeys, where one is known
    size_t parts[PV_METHOD_COUNT];
} pv_search;

typedef enum pv_finding { PV_UNSUITED, PV_NONE_OBEYS, PV_FOUND } pv_finding;

// How far a labelling may be from the best. Both are 0 when it is proved best.
typedef struct pv_doubt {
    double score;
    double rank; // a share of the changed rows and infinite scores that it costs
} pv_doubt;

// Comes in as PV_UNSUITED, with room for a label for each unit.
typedef struct pv_answer {
    pv_finding finding;
    int32_t *labels;
    pv_doubt doubt;
} pv_answer;

// No unit's mask is empty. Scratch space comes from the arena.
typedef pv_status pv_solver(const pv_part *part, pv_search *search, pv_arena *arena,
                            pv_answer *answer);

pv_solver pv_solve_viterbi, pv_solve_assignment, pv_solve_flow, pv_solve_enumeration, pv_solve_cbc;

// Reports progress. Fails if the caller cancels or the deadline has passed.
pv_status pv_search_tick(const pv_search *search, double done);
pv_status pv_search_out_of_time(const pv_search *search);

#endif
