// Sentences that say why a row did not get some label: rules first, then batch rules, then the
// columns that counted most against it.
#ifndef PV_DECIDE_REASONS_H
#define PV_DECIDE_REASONS_H

#include "runtime/decide/blame.h"
#include "runtime/decide/factors.h"
#include "runtime/rules/trace.h"

enum { PV_REASONS_WANT = PV_WANT_PREFERRED | PV_WANT_MOVES | PV_WANT_VALUES | PV_WANT_FACTORS };

typedef struct pv_reasons_request {
    size_t most;     // sentences for a row
    int32_t against; // PV_NO_LABEL for each row's best other label
    bool has_factors;
    size_t text_fields;
} pv_reasons_request;

// `against` may be NULL. It adds the fields that the sentences read.
pv_status pv_reasons_ask(const pv_decider *decider, size_t most, const char *against,
                         pv_fields *fields, pv_reasons_request *out, pv_error *err);

// One worker's. Starts as {0}.
typedef struct pv_reasons {
    const pv_reasons_request *request;
    pv_arena arena;
    int32_t *against; // by row of the tile; negative where there is nothing to explain
    pv_blame forbidding, avoiding;
    pv_tracer tracer;
    pv_factors factors;
    pv_buffer text;
    size_t *ends, count; // of a row's sentences in `text`
} pv_reasons;

// Call it for each tile, before its rows. The tile must have been decided with PV_REASONS_WANT.
pv_status pv_reasons_load(pv_reasons *reasons, const pv_reasons_request *request,
                          const pv_decisions *tile, pv_error *err);
pv_status pv_reasons_find(pv_reasons *reasons, const pv_decisions *tile, size_t row, pv_error *err);
// One of the sentences last found. Past those, `data` is NULL.
pv_text pv_reasons_at(const pv_reasons *reasons, size_t index);
void pv_reasons_free(pv_reasons *reasons);

#endif
