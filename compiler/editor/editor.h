// The formatter, and the language server.
#ifndef PV_EDITOR_EDITOR_H
#define PV_EDITOR_EDITOR_H

#include "compiler/diagnostics.h"
#include "runtime/base/buffer.h"

// Appends the formatted text to `out`. Only white space changes. It reads no other file, so names
// are not checked; a mistake in the syntax is PV_ERROR_RULES, with the details in `diagnostics`.
pv_status pv_format_rules(const char *path, pv_text text, pv_diagnostics *diagnostics,
                          pv_buffer *out, pv_error *err);

// Messages of the Language Server Protocol go in, and framed replies come out. Starts as {0}.
typedef struct pv_lsp {
    struct pv_document *documents;
    pv_buffer replies; // with their headers; the caller sends and clears them
    bool shut_down, exited;
} pv_lsp;

// Both fail only when memory runs out. `message` has no headers.
pv_status pv_lsp_receive(pv_lsp *server, pv_text message, pv_error *err);
// Sends the diagnostics of changed documents. Call it when no message is waiting, so that a burst
// of typing is compiled once.
pv_status pv_lsp_catch_up(pv_lsp *server, pv_error *err);
void pv_lsp_free(pv_lsp *server);

#endif
