// The last step of a search, which needs CBC.
#ifndef PV_BATCH_MIP_CBC_H
#define PV_BATCH_MIP_CBC_H

#include "runtime/batch/search/contest.h"

// Offers the contest what CBC finds in the time that is left.
pv_status pv_search_by_cbc(pv_contest *contest);

#endif
