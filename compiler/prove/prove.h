// Proofs about rules: what is wrong with one rule file, and what differs between two. Both load Z3
// on first use, and give PV_ERROR_MISSING where it is not installed.
#ifndef PV_PROVE_PROVE_H
#define PV_PROVE_PROVE_H

#include "compiler/diagnostics.h"
#include "runtime/data/source.h"
#include "runtime/decide/verify.h"
#include "runtime/rules/rules.h"

typedef enum pv_proof { PV_NOT_PROVED, PV_PROVED, PV_REFUTED } pv_proof;

// "not proved", "proved" or "refuted".
const char *pv_proof_name(pv_proof proof);

// Starts as {0}.
typedef struct pv_prove_options {
    double time_limit; // seconds for all the proofs together; 0 for 10
    double spent;      // of those, on reading the rules
    pv_source *data;   // rows to count on as well, or NULL
    bool claims_only;  // pv_check: just the tests
    bool orders_only;  // or just that the row rules keep each order
    bool looser_only;  // pv_diff: `equivalent` is just that no label is newly allowed
} pv_prove_options;

// The caller frees it with pv_check_report_free, whether or not the call succeeds.
typedef struct pv_check_report {
    pv_arena arena;
    pv_proof total;  // that every row has an allowed label, the fallback aside
    bool *colliding; // by rule: the fewest that refute it
    pv_proof *tests;
    json_t *orders; // as in the report; NULL if they were not tried
    json_t *tables; // likewise, those under `first` or `unique`
    bool orders_open, tables_open;
    size_t undecided; // other questions that got no answer
    bool has_data;
    pv_verify_report data;
} pv_check_report;

// Adds each finding to `diagnostics`. A finding is no failure of the call.
pv_status pv_check(const pv_rules *rules, const pv_prove_options *options, const pv_job *job,
                   pv_diagnostics *diagnostics, pv_check_report *report, pv_error *err);
// Whether totality, a test or an order is neither proved nor refuted.
bool pv_check_left_open(const pv_program *program, const pv_check_report *report);
// A new object, or NULL when memory runs out. For rules that do not compile, pass NULL for
// `program` and `report`.
json_t *pv_check_json(const pv_program *program, const pv_diagnostics *diagnostics,
                      const pv_check_report *report);
void pv_check_report_free(pv_check_report *report);

// Gives a new object with:
//   equivalent    a pv_proof's name: that both allow the same labels on every row that both accept
//   differ        whether any change below is more than a remark
//   changes       each with `kind` and `message`; for a label newly "allowed" or "forbidden" also
//                 `label`, `rules`, `example` and, with data, `rows`
//   rows, rows_bad, rows_changed, first_changed      only with data
pv_status pv_diff(const pv_rules *before, const pv_rules *after, const pv_prove_options *options,
                  const pv_job *job, json_t **out, pv_error *err);

// Whether a change of this kind is listed without making the rules differ.
bool pv_change_is_remark(const char *kind);
// Adds `decisions_changed` and `first_decisions_changed`. Each model has a source of the same data.
pv_status pv_diff_decisions(const pv_decider deciders[2], pv_source *const sources[2],
                            const pv_job *job, json_t *diff, pv_error *err);

// A new object of each param's value as it was written, or as --set gave it; or NULL.
json_t *pv_params_json(const pv_sources *sources);

// Adds to a certificate `params`, and `tests` as `check` gives them. Where Z3 is not installed they
// are "not proved".
pv_status pv_certificate_add_proofs(json_t *certificate, const pv_rules *rules, double time_limit,
                                    const pv_job *job, pv_error *err);

#endif
