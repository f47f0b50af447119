// The language server: messages of the Language Server Protocol in, framed replies out.
#ifndef PV_EDITOR_SERVER_H
#define PV_EDITOR_SERVER_H

#include "runtime/base/buffer.h"

// Starts as {0}.
typedef struct pv_server {
    struct pv_document *documents;
    pv_buffer replies; // with their headers; the caller sends and clears them
    bool shut_down, exited;
} pv_server;

// Both fail only when memory runs out. `message` has no headers.
pv_status pv_server_receive(pv_server *server, pv_text message, pv_error *err);
// Sends the diagnostics of changed documents. Call it when no message is waiting, so that a burst
// of typing is compiled once.
pv_status pv_server_catch_up(pv_server *server, pv_error *err);
void pv_server_free(pv_server *server);

#endif
