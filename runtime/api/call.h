// What every public call that makes a result sets up and takes down.
#ifndef PV_API_CALL_H
#define PV_API_CALL_H

#include "runtime/api/options.h"
#include "runtime/decide/decide.h"

struct pv_result {
    size_t rows;
    pv_buffer masks, labels, preferred, probabilities, bytes, json;
    bool unmet;
};

struct pv_predictor {
    const pv_model *model;
    const pv_rules *rules, *former_rules;
    pv_rules *owned_rules;
};

typedef struct pv_call {
    const pv_options *options; // never NULL
    pv_job job;
    pv_source *source; // if there is data
    pv_result *result;
    json_t *report; // the call's work sets it; NULL then means that memory ran out
    json_t *remarks;
} pv_call;

// `data` may be NULL. End the call whether or not this succeeds.
pv_status pv_call_begin(pv_call *call, const pv_data *data, const pv_options *options,
                        pv_error *err);
// Hands over the result if `status` is PV_OK, frees all else, and returns the final status.
pv_status pv_call_end(pv_call *call, pv_status status, pv_result **out, pv_error *err);

// With the call's batch options. `predictor->model` may be NULL.
pv_decider pv_call_decider(const pv_call *call, const pv_predictor *predictor);

// A source for one reading of the data.
pv_status pv_data_open(const pv_data *data, const pv_read_options *options, pv_source **out,
                       pv_error *err);

#endif
