// What held-out data, and the theory, guarantee of a model.
#ifndef PV_CERTIFY_CERTIFY_H
#define PV_CERTIFY_CERTIFY_H

#include "runtime/decide/decide.h"

// Gives a new object, whose keys docs/certificates.md lists. It is all that the report needs.
pv_status pv_certify(const pv_decider *decider, pv_source *source, double delta, const pv_job *job,
                     json_t **out, pv_decide_report *report, pv_error *err);

// Appends the certificate as one HTML page that needs no network.
void pv_certificate_page(const json_t *certificate, pv_buffer *out);

#endif
