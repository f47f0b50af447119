// A rule file that is open in an editor, and the questions that the editor asks of it. Answers are
// new JSON values in the shapes of the Language Server Protocol, or NULL when memory runs out.
#ifndef PV_EDITOR_DOCUMENT_H
#define PV_EDITOR_DOCUMENT_H

#include "compiler/semantics/compiler.h"

// Starts as {0}, and must not move while it is `compiled`.
typedef struct pv_document {
    pv_buffer uri, path, text;
    bool compiled;
    pv_compiler compiler;
    pv_diagnostics diagnostics;
    bool unpublished; // the editor has not seen the diagnostics for this text
    bool stale;       // an edit may have been lost since the editor last sent the whole text
    struct pv_document *next;
} pv_document;

// document.c. These two return false when memory runs out.
bool pv_document_name(pv_document *document, const char *uri);
bool pv_document_compile(pv_document *document);
// Drops what was compiled, after a change to the text or to a file that it may use.
void pv_document_forget(pv_document *document);
void pv_document_free(pv_document *document);

// Positions count UTF-16 units. One past the end of its line, or of the text, means that end.
size_t pv_offset_of(pv_text text, const json_t *position);
json_t *pv_position_json(pv_text text, size_t offset);
// These need the document compiled, as do all below.
json_t *pv_range_json(const pv_document *document, pv_place place);
json_t *pv_uri_json(pv_document *document, uint32_t file);
// null for a place in the standard library.
json_t *pv_location_json(pv_document *document, pv_place place);
json_t *pv_document_diagnostics(pv_document *document, const pv_diagnostics *diagnostics);

// meaning.c: what the word under the cursor stands for. Only some members are set.
typedef struct pv_meaning {
    const pv_token *binder; // the variable or parameter, where it is introduced
    const pv_symbol *symbol;
    const pv_builtin *builtin;
    const pv_domain *domain; // of which it is the value at `position`
    int32_t position;
    const pv_declared_table *table; // of which it is `attribute`
    const pv_attribute *attribute;
} pv_meaning;

// The token that holds the offset or ends at it, or else NULL. Either way, `*before` is the last
// token before that, or NULL.
const pv_token *pv_token_at(const pv_document *document, size_t offset, const pv_token **before);
pv_meaning pv_meaning_of(pv_document *document, const pv_token *token);
// The table or labels whose fields may follow this token and a dot, or NULL.
const pv_declared_table *pv_table_of(pv_document *document, const pv_token *token);
// The labels or category that a value after this token would belong to, or NULL.
const pv_domain *pv_domain_after(pv_document *document, const pv_token *token);
// The nearest token before `token`, in its declaration, that introduces a name; or NULL.
const pv_token *pv_binder_before(const pv_document *document, const pv_token *token);

// describe.c
json_t *pv_document_hover(pv_document *document, size_t offset);
json_t *pv_document_definition(pv_document *document, size_t offset);
json_t *pv_document_outline(pv_document *document, size_t offset);

// complete.c
json_t *pv_document_complete(pv_document *document, size_t offset);

// rename.c. `open` is the first of the open documents. Where it refuses, the answer is null, and
// `refusal` says why.
json_t *pv_document_rename(pv_document *document, const pv_document *open, size_t offset,
                           pv_text name, pv_buffer *refusal);

#endif
