// Decisions for a caller that wants them in memory, not in a file.
#ifndef PV_API_GATHER_H
#define PV_API_GATHER_H

#include "runtime/api/call.h"

// Decides the call's data into its result.
pv_status pv_call_gather(pv_call *call, const pv_decider *decider, pv_decide_report *report,
                         pv_error *err);

#endif
