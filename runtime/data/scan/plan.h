// How each field is read from a source: from which columns, and in what notation.
#ifndef PV_DATA_PLAN_H
#define PV_DATA_PLAN_H

#include "runtime/data/cells/values.h"
#include "runtime/data/format.h"

typedef struct pv_binding {
    const pv_field *field;
    size_t *columns; // one, or a vector's several; none if the field is not read
    size_t column_count;
    pv_values values; // for a category or a `list of`
} pv_binding;

// Starts as {0}.
typedef struct pv_read_plan {
    pv_arena arena;
    pv_source *source;
    pv_binding *bindings; // for each field
    size_t count;
    pv_notation *notations; // for each of the source's columns
} pv_read_plan;

// The caller frees the plan, whatever the status.
pv_status pv_read_plan_make(pv_read_plan *plan, pv_source *source, const pv_fields *fields,
                            pv_error *err);
void pv_read_plan_free(pv_read_plan *plan);

// Fills `notations` from the options and the first rows.
pv_status pv_read_plan_detect_notation(pv_read_plan *plan, pv_error *err);

#endif
