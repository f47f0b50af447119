// Room for new rows, for a model that is trained elsewhere and so cannot be cross-fitted. Each
// limit is aimed at from inside, by as much as these ask:
//   chance     1.645 standard errors, on the training rows and on any validation rows
//   optimism   how much better the value is on the training rows than on the validation rows
//   jitter     how far the value moves between measurements, since the caller may stop after any
//   lag        how far the value keeps trailing its aim, as while the model overfits ever more
#ifndef PV_OBJECTIVE_ROOM_H
#define PV_OBJECTIVE_ROOM_H

#include "runtime/objective/lagrangian.h"

typedef struct pv_room {
    pv_lagrangian *lagrangian;
    bool for_new_rows;          // Otherwise there is room only for the last two.
    const pv_study *validation; // or NULL
    bool validated;             // Its tallies are those of the model's scores.

    double *errors, *validation_errors; // by cell
    struct pv_room_aim *aims;           // by check
} pv_room;

// The caller sets the members up to `validation`. It all lives in the training study's arena.
pv_status pv_room_start(pv_room *self, pv_error *err);
// Sets each demand's tightening from the tallies. A review must follow.
void pv_room_aim(pv_room *self);
// As pv_study_verdicts, and as <proviso/objective.h> describes. `*met` says that none is false.
// For new rows, a limit with an absent group is.
json_t *pv_room_verdicts(pv_room *self, bool *met);

#endif
