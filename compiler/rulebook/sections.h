// What the page's sections share.
#ifndef PV_RULEBOOK_SECTIONS_H
#define PV_RULEBOOK_SECTIONS_H

#include "compiler/semantics/compiler.h"
#include "runtime/certify/page/html.h"
#include "runtime/report/plot.h"

typedef struct pv_rulebook {
    pv_compiler *c; // has compiled the rules again, so it knows their declarations and domains
    const json_t *report;
    const json_t **counts; // by rule: its entry in the report, or NULL
    pv_buffer *out;
} pv_rulebook;

static inline void pv_rulebook_text(const pv_rulebook *book, pv_text text) {
    pv_markup_text(book->out, text, SIZE_MAX);
}

// Whether some row of the data has a recorded label.
static inline bool pv_rulebook_has_labels(const pv_rulebook *book) {
    return pv_json_real(book->report, "rows_unlabelled") <
           pv_json_real(book->report, "rows") - pv_json_real(book->report, "rows_bad");
}

// A path without its folders.
static inline const char *pv_file_alone(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// tables.c
void pv_rulebook_decisions(const pv_rulebook *book, const pv_decision_table *table);
void pv_rulebook_lookup(const pv_rulebook *book, const pv_declaration *declaration,
                        const pv_declared_table *table);

#endif
