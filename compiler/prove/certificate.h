// The proofs in a certificate.
#ifndef PV_PROVE_CERTIFICATE_H
#define PV_PROVE_CERTIFICATE_H

#include "compiler/prove/prove.h"

// Adds `tests`, as `check` gives them. Where Z3 is not installed they are "not proved".
pv_status pv_certificate_add_proofs(json_t *certificate, const pv_rules *rules, double time_limit,
                                    const pv_job *job, pv_error *err);

#endif
