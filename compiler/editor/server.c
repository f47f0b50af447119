// Answers an editor's requests, and follows its changes to the documents that it has open.
#include "compiler/editor/editor.h"

#include "compiler/editor/document.h"
#include "compiler/prove/prove.h"
#include "runtime/base/json.h"
#include "runtime/base/memory.h"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    REQUEST_FAILED = -32803
};
enum { PROOF_SECONDS = 2 };

// Takes the reference. Like the functions below, it returns false when memory runs out.
static bool send(pv_lsp *server, json_t *message) {
    message = pv_json_set(message, "jsonrpc", json_string("2.0"));
    char *text = message ? json_dumps(message, JSON_COMPACT) : NULL;
    if (text)
        pv_buffer_printf(&server->replies, "Content-Length: %zu\r\n\r\n%s", strlen(text), text);
    bool sent = text && !server->replies.failed;
    free(text);
    json_decref(message);
    return sent;
}

static bool refuse(pv_lsp *server, json_t *id, int code, const char *why) {
    return send(server,
                json_pack("{s:O?, s:{s:i, s:s}}", "id", id, "error", "code", code, "message", why));
}

static bool publish(pv_lsp *server, pv_document *document, const pv_diagnostics *diagnostics) {
    document->unpublished = false;
    return send(server, json_pack("{s:s, s:o}", "method", "textDocument/publishDiagnostics",
                                  "params", pv_document_diagnostics(document, diagnostics)));
}

// A save may follow a change to a table or a used file, so every document is read again.
static bool prove_saved(pv_lsp *server, pv_document *saved) {
    for (pv_document *document = server->documents; document; document = document->next)
        pv_document_forget(document);
    pv_diagnostics findings = {0};
    pv_check_report report = {0};
    pv_program *program;
    pv_rules *rules = NULL;
    pv_error err;
    pv_status status = pv_compile_text(saved->path.data, pv_buffer_view(&saved->text), NULL,
                                       &findings, &program, &err);
    if (status == PV_OK) status = pv_rules_interpret(program, &rules, &err);
    // Without the solver there are no findings, but the file's mistakes are still worth showing.
    if (status == PV_OK)
        status = pv_check(rules, &(pv_prove_options){.time_limit = PROOF_SECONDS}, &(pv_job){0},
                          &findings, &report, &err);
    bool sent = status != PV_ERROR_MEMORY && pv_document_compile(saved) &&
                (status != PV_OK || publish(server, saved, &findings));
    pv_check_report_free(&report);
    pv_rules_free(rules);
    pv_diagnostics_free(&findings);
    return sent;
}

static pv_text text_of(const json_t *string) {
    return json_is_string(string) ? (pv_text){json_string_value(string), json_string_length(string)}
                                  : pv_text_of("");
}

static bool apply_change(pv_document *document, const json_t *change) {
    pv_text old = pv_buffer_view(&document->text),
            inserted = text_of(json_object_get(change, "text"));
    const json_t *range = json_object_get(change, "range");
    size_t start = json_is_object(range) ? pv_offset_of(old, json_object_get(range, "start")) : 0;
    size_t end =
        json_is_object(range) ? pv_offset_of(old, json_object_get(range, "end")) : old.size;
    document->stale &= json_is_object(range);
    pv_buffer text = {0};
    pv_buffer_add(&text, old.data, start);
    pv_buffer_add(&text, inserted.data, inserted.size);
    pv_buffer_add(&text, old.data + end, old.size - end);
    pv_buffer_free(&document->text);
    document->text = text;
    pv_document_forget(document);
    return !text.failed;
}

static const char *uri_in(const json_t *params) {
    return text_of(json_object_get(json_object_get(params, "textDocument"), "uri")).data;
}

// The link that leads to the document, or else the last link.
static pv_document **find_document(pv_lsp *server, const json_t *params) {
    pv_document **link = &server->documents;
    while (*link && strcmp(pv_buffer_string(&(*link)->uri), uri_in(params)) != 0)
        link = &(*link)->next;
    return link;
}

static void close_document(pv_document **link) {
    pv_document *closed = *link;
    *link = closed->next;
    pv_document_free(closed);
    free(closed);
}

static bool take_notice(pv_lsp *server, const char *method, const json_t *params) {
    pv_document **link = find_document(server, params);
    server->exited |= strcmp(method, "exit") == 0;
    if (strcmp(method, "textDocument/didOpen") == 0) {
        if (!*link &&
            (!(*link = pv_alloc(1, sizeof **link)) || !pv_document_name(*link, uri_in(params))))
            return false;
        return apply_change(*link, json_object_get(params, "textDocument"));
    }
    if (!*link) return true;
    if (strcmp(method, "textDocument/didSave") == 0) return prove_saved(server, *link);
    bool sound = true;
    if (strcmp(method, "textDocument/didClose") == 0) {
        sound = publish(server, *link, &(pv_diagnostics){0});
        close_document(link);
    } else if (strcmp(method, "textDocument/didChange") == 0) {
        const json_t *changes = json_object_get(params, "contentChanges");
        for (size_t i = 0; sound && i < json_array_size(changes); i++)
            sound = apply_change(*link, json_array_get(changes, i));
    }
    return sound;
}

static json_t *capabilities(void) {
    return json_pack("{s:{s:{s:b, s:i, s:b}, s:{s:[s, s]}, s:b, s:b, s:b, s:b, s:b}, s:{s:s, s:s}}",
                     "capabilities", "textDocumentSync", "openClose", true, "change", 2, "save",
                     true, "completionProvider", "triggerCharacters", ".", "\"", "hoverProvider",
                     true, "definitionProvider", true, "documentSymbolProvider", true,
                     "documentFormattingProvider", true, "renameProvider", true, "serverInfo",
                     "name", "proviso", "version", PV_VERSION);
}

// One edit that replaces everything; none if the text is in order, or cannot be parsed.
static json_t *formatting(pv_document *document, size_t offset) {
    (void)offset;
    pv_text old = pv_buffer_view(&document->text);
    pv_diagnostics mistakes = {0};
    pv_buffer text = {0};
    pv_error err;
    pv_status status = pv_format_rules(document->path.data, old, &mistakes, &text, &err);
    pv_text new = pv_buffer_view(&text);
    json_t *edits = status == PV_ERROR_MEMORY ? NULL : json_array();
    if (status == PV_OK && !document->stale && !pv_text_equal(old, new))
        edits = pv_json_append(
            edits, json_pack("{s:{s:o, s:o}, s:o}", "range", "start", pv_position_json(old, 0),
                             "end", pv_position_json(old, old.size), "newText", pv_json_text(new)));
    pv_buffer_free(&text);
    pv_diagnostics_free(&mistakes);
    return edits;
}

static bool reply(pv_lsp *server, json_t *id, json_t *result) {
    return send(server, json_pack("{s:O, s:o}", "id", id, "result", result));
}

static bool answer_rename(pv_lsp *server, json_t *id, const json_t *params) {
    pv_document *document = *find_document(server, params);
    if (!document) return reply(server, id, json_null());
    // The edits are placed by the other files as they are on disk now.
    pv_document_forget(document);
    document->unpublished = false;
    if (!pv_document_compile(document)) return false;
    size_t offset =
        pv_offset_of(pv_buffer_view(&document->text), json_object_get(params, "position"));
    pv_buffer refusal = {0};
    json_t *edits = pv_document_rename(document, server->documents, offset,
                                       text_of(json_object_get(params, "newName")), &refusal);
    bool sent = edits && !refusal.failed &&
                (refusal.size ? refuse(server, id, REQUEST_FAILED, refusal.data)
                              : reply(server, id, json_incref(edits)));
    json_decref(edits);
    pv_buffer_free(&refusal);
    return sent;
}

static bool answer(pv_lsp *server, json_t *id, const char *method, const json_t *params) {
    static const struct {
        const char *method;
        json_t *(*answer)(pv_document *document, size_t offset);
    } questions[] = {
        {"textDocument/completion", pv_document_complete},
        {"textDocument/hover", pv_document_hover},
        {"textDocument/definition", pv_document_definition},
        {"textDocument/documentSymbol", pv_document_outline},
        {"textDocument/formatting", formatting},
    };
    if (server->shut_down) return refuse(server, id, INVALID_REQUEST, "the server has shut down");
    if (strcmp(method, "initialize") == 0) return reply(server, id, capabilities());
    server->shut_down = strcmp(method, "shutdown") == 0;
    if (server->shut_down) return reply(server, id, json_null());
    if (strcmp(method, "textDocument/rename") == 0) return answer_rename(server, id, params);
    for (size_t i = 0; i < PV_COUNT(questions); i++) {
        if (strcmp(method, questions[i].method) != 0) continue;
        pv_document *document = *find_document(server, params);
        if (!document) return reply(server, id, json_null());
        size_t offset =
            pv_offset_of(pv_buffer_view(&document->text), json_object_get(params, "position"));
        return pv_document_compile(document) &&
               reply(server, id, questions[i].answer(document, offset));
    }
    return refuse(server, id, METHOD_NOT_FOUND, "the server does not have this method");
}

static bool catch_up(pv_lsp *server) {
    for (pv_document *document = server->documents; document; document = document->next) {
        if (document->unpublished &&
            !(pv_document_compile(document) && publish(server, document, &document->diagnostics)))
            return false;
    }
    return true;
}

// The UTF-16 unit that an escape at the front of `at` spells, or 0.
static unsigned escaped_unit(const char *at) {
    char digits[5] = {0};
    if (at[0] != '\\' || at[1] != 'u') return 0;
    return (unsigned)strtoul(strncpy(digits, at + 2, 4), NULL, 16);
}

// An editor's text may hold half of a surrogate pair, for which Jansson refuses the whole message.
// U+FFFD takes its place, since that is one unit too.
static void replace_lone_surrogates(char *at) {
    while ((at = strchr(at, '\\')) && at[1]) {
        unsigned half = escaped_unit(at) & 0xFC00;
        bool pair = half == 0xD800 && (escaped_unit(at + 6) & 0xFC00) == 0xDC00;
        if (!pair && (half == 0xD800 || half == 0xDC00))
            memcpy(at + 2, (char[]){'F', 'F', 'F', 'D'}, 4);
        at += pair ? 12 : 2;
    }
}

// The same half in raw bytes, as an editor that keeps its text in UTF-8 may send it.
static void replace_encoded_surrogates(char *at) {
    for (; (at = strchr(at, '\xED')); at++) {
        if ((at[1] & 0xE0) == 0xA0 && at[2]) memcpy(at, (char[]){'\xEF', '\xBF', '\xBD'}, 3);
    }
}

pv_status pv_lsp_receive(pv_lsp *server, pv_text message, pv_error *err) {
    char *text = pv_alloc(message.size + 1, 1);
    if (!text) return pv_fail_memory(err);
    if (message.size) memcpy(text, message.data, message.size);
    replace_lone_surrogates(text);
    replace_encoded_surrogates(text);
    json_t *parsed = json_loadb(text, message.size, JSON_ALLOW_NUL, NULL);
    free(text);
    json_t *id = json_object_get(parsed, "id");
    const char *method = json_string_value(json_object_get(parsed, "method"));
    const json_t *params = json_object_get(parsed, "params");
    bool sound = true;
    if (!json_is_object(parsed)) {
        // It may have been an edit, and formatting an older text would undo that.
        for (pv_document *document = server->documents; document; document = document->next)
            document->stale = true;
        sound = refuse(server, NULL, PARSE_ERROR, "the message is not a JSON object");
    } else if (method && id)
        sound = catch_up(server) && answer(server, id, method, params);
    else if (method)
        sound = take_notice(server, method, params);
    json_decref(parsed);
    return sound ? PV_OK : pv_fail_memory(err);
}

pv_status pv_lsp_catch_up(pv_lsp *server, pv_error *err) {
    return catch_up(server) ? PV_OK : pv_fail_memory(err);
}

void pv_lsp_free(pv_lsp *server) {
    while (server->documents) close_document(&server->documents);
    pv_buffer_free(&server->replies);
}
