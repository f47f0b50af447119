// Sorts a part's units into types, so that caps are written once for each type and not each unit.
#ifndef PV_BATCH_MODEL_MEMBERS_H
#define PV_BATCH_MODEL_MEMBERS_H

#include "runtime/batch/model/build.h"

// A row of the first unit of some type. It stands for the like row of each unit of that type.
typedef struct pv_member {
    uint32_t type, row;
} pv_member;

typedef struct pv_members {
    pv_member *items; // by type
    size_t count;
    uint32_t *type_sizes; // how many units each type has
} pv_members;

// Sets each unit's type. False when memory runs out.
bool pv_members_find(pv_build *build, pv_members *members);

#endif
