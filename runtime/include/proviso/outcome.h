// A row's outcome is a label's position, from 0, or one of these.
#ifndef PROVISO_OUTCOME_H
#define PROVISO_OUTCOME_H

enum {
    PV_NO_LABEL = -1,   // the rules allow none: the fallback, if there is one
    PV_BAD_ROW = -2,    // the row could not be read
    PV_INFEASIBLE = -3, // no labelling of the row's group obeys the batch rules
    PV_OPEN = -4,       // with no model: the rules leave more than one label
};

#endif
