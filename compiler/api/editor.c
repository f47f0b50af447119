// The public call that runs the language server on standard input and output.
#include <errno.h>
#include <poll.h>
#include <proviso/compiler.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/editor/editor.h"
#include "runtime/api/call.h"

enum { MOST_HEADER_BYTES = 4096, MOST_MESSAGE_BYTES = 128 << 20, READ_BYTES = 1 << 16 };

// Sets `*message` to the first whole message in `input`. Its data is NULL if there is none yet.
static pv_status find_message(const pv_buffer *input, pv_text *message, pv_error *err) {
    static const char length_header[] = "Content-Length:";
    const char *start = pv_buffer_string(input);
    const char *end = memmem(
        start, input->size < MOST_HEADER_BYTES ? input->size : MOST_HEADER_BYTES, "\r\n\r\n", 4);
    *message = (pv_text){0};
    if (!end && input->size < MOST_HEADER_BYTES) return PV_OK;
    const char *header = end ? strcasestr(start, length_header) : NULL;
    if (!header || header > end)
        return pv_fail(
            err, PV_ERROR_DATA,
            "a message on standard input has no Content-Length; `lsp` is for an editor to start");
    unsigned long long size = strtoull(header + strlen(length_header), NULL, 10);
    if (size > MOST_MESSAGE_BYTES)
        return pv_fail(err, PV_ERROR_LIMIT,
                       "a message on standard input is longer than 128 MB, which is the limit");
    if (size <= input->size - (size_t)(end + 4 - start)) *message = (pv_text){end + 4, size};
    return PV_OK;
}

static pv_status send_replies(pv_lsp *server, pv_error *err) {
    pv_buffer *replies = &server->replies;
    if (replies->size) PV_TRY(pv_file_write("-", replies->data, replies->size, err));
    pv_buffer_clear(replies);
    return PV_OK;
}

static pv_status read_more(pv_buffer *input, bool *ended, pv_error *err) {
    char *room = pv_buffer_room(input, READ_BYTES);
    if (!room) return pv_fail_memory(err);
    ssize_t size = read(STDIN_FILENO, room, READ_BYTES);
    if (size < 0 && errno != EINTR)
        return pv_fail(err, PV_ERROR_IO, "cannot read standard input: %s", strerror(errno));
    input->size += size > 0 ? (size_t)size : 0;
    input->data[input->size] = 0;
    *ended = size == 0;
    return PV_OK;
}

static pv_status serve(pv_lsp *server, pv_buffer *input, pv_error *err) {
    for (bool ended = false; !server->exited && !ended;) {
        pv_text message;
        PV_TRY(find_message(input, &message, err));
        if (message.data) {
            PV_TRY(pv_lsp_receive(server, message, err));
            input->size -= (size_t)(message.data + message.size - input->data);
            memmove(input->data, message.data + message.size, input->size + 1);
        } else {
            bool waiting = poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
            if (!waiting) PV_TRY(pv_lsp_catch_up(server, err));
            PV_TRY(send_replies(server, err));
            PV_TRY(read_more(input, &ended, err));
        }
    }
    if (!server->shut_down) PV_TRY(pv_lsp_catch_up(server, err));
    return send_replies(server, err);
}

pv_status pv_editor_serve(const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_lsp server = {0};
    pv_buffer input = {0};
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = serve(&server, &input, err);
    if (status == PV_OK) call.result->unmet = server.exited && !server.shut_down;
    call.report = json_object();
    pv_lsp_free(&server);
    pv_buffer_free(&input);
    return pv_call_end(&call, status, out, err);
}
