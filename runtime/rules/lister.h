// Finds each row's allowed labels in time that follows their number, where an index on the labels
// or on a table narrows very many to a few.
#ifndef PV_RULES_LISTER_H
#define PV_RULES_LISTER_H

#include "runtime/base/label_lists.h"
#include "runtime/rules/rules.h"

// For one thread. It borrows the rules.
typedef struct pv_lister pv_lister;

// `*out` is NULL if the rules have few labels, or no such index.
pv_status pv_lister_new(const pv_rules *rules, pv_lister **out, pv_error *err);
// As pv_masker_bind, after pv_masker_trust_vectors.
pv_status pv_lister_bind(pv_lister *lister, const pv_column *columns, pv_error *err);
// As pv_masker_run. The lists last until the next run. `*out` is NULL if some row has so many
// candidates that masks are quicker.
pv_status pv_lister_run(pv_lister *lister, size_t first, size_t count, uint8_t *bad,
                        const pv_label_lists **out, pv_error *err);
void pv_lister_free(pv_lister *lister);

#endif
