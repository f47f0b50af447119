// For rules that may be wrong: how often outputs break the true requirement, as a reviewer or a
// trusted rule file judges them.
#ifndef PV_CERTIFY_AUDIT_H
#define PV_CERTIFY_AUDIT_H

#include "runtime/decide/decide.h"

typedef struct pv_audit {
    uint64_t rows, breaches; // outputs judged, and those that break anything
    uint64_t units;          // independent draws among them
    double upper;            // on the true share of outputs that do
} pv_audit;

// Writes `wanted` outputs drawn at random, or all if there are fewer, as CSV for a reviewer: the
// row's columns but the hidden ones that no rule reads, `draw` as "7 of 300", `prediction` and an
// empty `ok`.
pv_status pv_audit_sample(const pv_decider *decider, pv_source *source, size_t wanted,
                          uint64_t seed, const pv_listing *listing, const pv_job *job,
                          size_t *drawn, pv_error *err);
// Fails if a sample written there would erase a reviewer's answers.
pv_status pv_audit_check_unanswered(const char *path, const pv_job *job, pv_error *err);
// Reads such a file back, and refuses one that has lost a draw. A row that is skipped for want of
// an answer counts as a breach.
pv_status pv_audit_reviewed(pv_source *source, double delta, const pv_job *job, pv_audit *out,
                            pv_error *err);
// Judges every output by the trusted row and batch rules.
pv_status pv_audit_against(const pv_decider *decider, const pv_rules *trusted, pv_source *source,
                           double delta, const pv_job *job, pv_audit *out, pv_error *err);

// The fewest reviews that, with no breach among them, bound the share by `bound`.
uint64_t pv_audit_size(double bound, double delta);

#endif
