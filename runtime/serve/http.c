// The server on libmicrohttpd: routes, the token, the limits, and stopping without losing a
// request. Each connection has a thread, so a slow client or a long solve holds up no other.
#include <microhttpd.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/base/json.h"
#include "runtime/base/library.h"
#include "runtime/base/memory.h"
#include "runtime/base/unicode.h"
#include "runtime/serve/serve.h"

// clang-format off
#define FUNCTIONS(X) \
    X(start_daemon) X(quiesce_daemon) X(stop_daemon) X(lookup_connection_value) \
    X(create_response_from_buffer) X(add_response_header) X(queue_response) X(destroy_response)
// clang-format on
#define MEMBER(name) __typeof__ (&MHD_##name)(name);
#define SYMBOL(name) {"MHD_" #name, offsetof(microhttpd, name)},

typedef struct microhttpd {
    FUNCTIONS(MEMBER)
} microhttpd;

enum { UNPROCESSABLE = 422, TOO_LARGE = 413, MOST_WARNINGS = 3 };

static const char as_json[] = "application/json";

struct pv_server {
    microhttpd http;
    struct MHD_Daemon *daemon;
    pv_listener listener;
    const pv_options *options;
    pv_options defaults;
    pv_buffer token, openapi;
    pv_service *service;
    pv_metrics metrics;
    atomic_size_t under_way;
    atomic_bool stopping;
    atomic_flag remarking;
};

typedef struct request {
    pv_server *server;
    struct MHD_Connection *connection;
    double began;
    bool too_large;
    unsigned refusal; // the status that its headers earn, or 0
    const char *why;
    pv_buffer body, answer;
    json_t *warnings;
    const char *header, *value; // one more for the response, or NULL
} request;

static const char *header_of(const request *self, const char *name) {
    return self->server->http.lookup_connection_value(self->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result respond(request *self, unsigned code, const char *type, pv_text body) {
    const microhttpd *http = &self->server->http;
    struct MHD_Response *response =
        http->create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    http->add_response_header(response, "Content-Type", type);
    if (self->header) http->add_response_header(response, self->header, self->value);
    if (self->server->stopping) http->add_response_header(response, "Connection", "close");
    char *warnings = self->warnings ? json_dumps(self->warnings, JSON_ENSURE_ASCII) : NULL;
    if (warnings) http->add_response_header(response, "Proviso-Warnings", warnings);
    free(warnings);
    enum MHD_Result queued = http->queue_response(self->connection, code, response);
    http->destroy_response(response);
    self->server->metrics.responses[code]++;
    return queued;
}

static enum MHD_Result refuse(request *self, unsigned code, const char *message) {
    pv_buffer_clear(&self->answer);
    if (!pv_json_write(pv_json_set(json_object(), "error", pv_json_string(message)), &self->answer))
        return MHD_NO;
    pv_buffer_puts(&self->answer, "\n");
    return respond(self, code, as_json, pv_buffer_view(&self->answer));
}

static enum MHD_Result refuse_size(request *self) {
    char message[64];
    snprintf(message, sizeof message, "a body may have at most %d MB",
             PV_SERVE_MOST_BODY_BYTES >> 20);
    return refuse(self, TOO_LARGE, message);
}

// Its time depends only on the length of what was sent.
static bool has_token(const request *self) {
    const pv_buffer *token = &self->server->token;
    const char *given = header_of(self, "Authorization");
    if (!given || strncasecmp(given, "Bearer ", strlen("Bearer ")) != 0) return false;
    given += strlen("Bearer ");
    given += strspn(given, " ");
    size_t size = strlen(given), differs = size ^ token->size;
    for (size_t i = 0; i < size; i++)
        differs |= (unsigned char)(given[i] ^ token->data[i % token->size]);
    return !differs;
}

// ---- POST /predict

// A remark may quote a cell, so it goes to the client that sent it, and never to the log.
static void keep_warning(void *context, pv_level level, const char *message) {
    request *self = context;
    if (level == PV_LEVEL_NOTE || json_array_size(self->warnings) == MOST_WARNINGS) return;
    self->warnings =
        pv_json_append(self->warnings ? self->warnings : json_array(), pv_json_string(message));
}

// For the server's own troubles, which quote no cell.
static void log_error(pv_server *server, const char *message) {
    const pv_options *options = server->options;
    if (!options->remark || atomic_flag_test_and_set(&server->remarking)) return;
    options->remark(options->remark_context, "error", message, NULL);
    atomic_flag_clear(&server->remarking);
}

static enum MHD_Result predict(request *self) {
    pv_server *server = self->server;
    pv_error err;
    double start = pv_now();
    bool is_array;
    size_t rows;
    pv_status status = pv_body_to_lines(&self->body, &is_array, &rows, &err);
    if (status == PV_ERROR_FORMAT) return refuse(self, MHD_HTTP_BAD_REQUEST, err.message);
    if (status == PV_OK)
        status = pv_service_answer(server->service, pv_buffer_view(&self->body), is_array, rows,
                                   &(pv_job){.remark = keep_warning, .context = self},
                                   &self->answer, &err);
    pv_metrics_time(&server->metrics, pv_now() - start);
    if (status == PV_OK) return respond(self, MHD_HTTP_OK, as_json, pv_buffer_view(&self->answer));
    if (status == PV_ERROR_DATA) return refuse(self, UNPROCESSABLE, err.message);
    if (status == PV_ERROR_LIMIT) return refuse(self, TOO_LARGE, err.message);
    bool passing = status == PV_ERROR_IO || status == PV_ERROR_MEMORY;
    log_error(server, passing || status == PV_ERROR_FORMAT || status == PV_ERROR_MISSING
                          ? err.message
                          : "a request could not be decided; its answer says why");
    return refuse(self, passing ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_INTERNAL_SERVER_ERROR,
                  err.message);
}

// ---- Routes

static enum MHD_Result get(request *self, const char *path) {
    if (strcmp(path, "/health") == 0)
        return respond(self, MHD_HTTP_OK, as_json, pv_text_of("{\"status\": \"ok\"}\n"));
    if (strcmp(path, "/openapi.json") == 0)
        return respond(self, MHD_HTTP_OK, as_json, pv_buffer_view(&self->server->openapi));
    pv_metrics_write(&self->server->metrics, &self->answer);
    if (self->answer.failed) return MHD_NO;
    return respond(self, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                   pv_buffer_view(&self->answer));
}

// Returns 0, or else the status with which to refuse a request for its headers.
static unsigned check_headers(request *self, const char *path, const char *method,
                              const char **why) {
    bool guarded = self->server->token.size, posts = strcmp(path, "/predict") == 0;
    bool health = strcmp(path, "/health") == 0;
    if (guarded && !health && !has_token(self)) {
        self->header = "WWW-Authenticate";
        self->value = "Bearer";
        *why = "this server needs the header `Authorization: Bearer TOKEN`";
        return MHD_HTTP_UNAUTHORIZED;
    }
    *why = "the paths are /predict, /health, /metrics and /openapi.json";
    if (!posts && !health && strcmp(path, "/metrics") != 0 && strcmp(path, "/openapi.json") != 0)
        return MHD_HTTP_NOT_FOUND;
    if (posts ? strcmp(method, "POST") != 0
              : strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        self->header = "Allow";
        self->value = posts ? "POST" : "GET, HEAD";
        *why = posts ? "this path takes POST" : "this path takes GET";
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    // Otherwise any page that is open in a browser on this machine could use up a quota.
    *why = "a server with no token takes no request from a web page; set PROVISO_TOKEN";
    if (posts && !guarded && header_of(self, "Origin")) return MHD_HTTP_FORBIDDEN;
    const char *packing = posts ? header_of(self, "Content-Encoding") : NULL;
    *why = "the body must not be compressed";
    return packing && strcasecmp(packing, "identity") != 0 ? MHD_HTTP_UNSUPPORTED_MEDIA_TYPE : 0;
}

static enum MHD_Result begin(pv_server *server, struct MHD_Connection *connection, const char *path,
                             const char *method, void **state) {
    request *self = *state = pv_alloc(1, sizeof *self);
    if (!self) return MHD_NO;
    *self = (request){server, connection, .began = pv_now()};
    server->under_way++;
    if (server->stopping)
        return refuse(self, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    self->refusal = check_headers(self, path, method, &self->why);
    // Most clients read no answer until they have sent all, so a body that is only somewhat too
    // large is read and dropped before it is refused.
    const char *length = header_of(self, "Content-Length");
    unsigned long long size = length ? strtoull(length, NULL, 10) : 0;
    self->too_large = size > PV_SERVE_MOST_BODY_BYTES;
    if (self->too_large && (header_of(self, "Expect") || size > 16ULL * PV_SERVE_MOST_BODY_BYTES))
        return refuse_size(self);
    return MHD_YES;
}

// Called for a request's headers, for each piece of its body, and at its end.
static enum MHD_Result handle(void *server, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *piece,
                              size_t *size, void **state) {
    (void)version;
    request *self = *state;
    if (!self) return begin(server, connection, path, method, state);
    if (*size) {
        self->too_large |= self->body.size + *size > PV_SERVE_MOST_BODY_BYTES;
        if (!self->too_large && !self->refusal) pv_buffer_add(&self->body, piece, *size);
        *size = 0;
        return pv_now() - self->began < PV_SERVE_IDLE_SECONDS ? MHD_YES : MHD_NO;
    }
    if (self->refusal) return refuse(self, self->refusal, self->why);
    if (self->too_large) return refuse_size(self);
    return strcmp(method, "POST") == 0 ? predict(self) : get(self, path);
}

static void end(void *server, struct MHD_Connection *connection, void **state,
                enum MHD_RequestTerminationCode cause) {
    (void)connection, (void)cause;
    request *self = *state;
    if (!self) return;
    pv_buffer_free(&self->body);
    pv_buffer_free(&self->answer);
    json_decref(self->warnings);
    free(self);
    ((pv_server *)server)->under_way--;
}

// ---- Starting and stopping

static pv_status start(pv_server *self, pv_call *call, const pv_predictor *predictor,
                       pv_error *err) {
    static const char *const files[] = {"libmicrohttpd.so.12", NULL};
    static const pv_imported symbols[] = {FUNCTIONS(SYMBOL)};
    static const pv_library library = {"serving", "libmicrohttpd12", files, symbols,
                                       PV_COUNT(symbols)};
    const char *token = getenv("PROVISO_TOKEN");
    pv_text trimmed = pv_unicode_trim(pv_text_of(token ? token : ""));
    pv_buffer_add(&self->token, trimmed.data, trimmed.size);
    if (self->token.failed) return pv_fail_memory(err);
    PV_TRY(pv_library_load(&library, &self->http, err));
    PV_TRY(pv_listen(self->options->host, self->options->port, self->token.size, &self->listener,
                     err));
    PV_TRY(pv_service_new(call, predictor, &self->metrics, &self->service, err));
    if (!pv_json_write(pv_openapi(pv_rules_program(predictor->rules),
                                  pv_service_fields(self->service), self->token.size),
                       &self->openapi))
        return pv_fail_memory(err);
    json_object_seed(0); // before there are threads to race for it
    self->daemon = self->http.start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        handle, self, MHD_OPTION_LISTEN_SOCKET, self->listener.socket, //
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)PV_SERVE_MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)PV_SERVE_IDLE_SECONDS, //
        MHD_OPTION_NOTIFY_COMPLETED, end, self, MHD_OPTION_END);
    return self->daemon ? PV_OK : pv_fail(err, PV_ERROR_IO, "cannot start the server's threads");
}

pv_status pv_server_start(const pv_predictor *predictor, const pv_options *options, pv_server **out,
                          pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    pv_server *self = *out = pv_alloc(1, sizeof *self);
    if (!self) status = pv_fail_memory(err);
    if (self) {
        self->listener.socket = -1;
        pv_options_start(&self->defaults);
        call.options = self->options = options ? options : &self->defaults;
    }
    if (status == PV_OK) status = start(self, &call, predictor, err);
    call.report = json_object();
    if ((status = pv_call_end(&call, status, NULL, err)) == PV_OK) return PV_OK;
    pv_server_stop(self);
    *out = NULL;
    return status;
}

const char *pv_server_address(const pv_server *server) {
    return server->listener.address;
}

void pv_server_stop(pv_server *server) {
    if (!server) return;
    if (server->daemon) {
        server->http.quiesce_daemon(server->daemon);
        shutdown(server->listener.socket, SHUT_RDWR); // so that a new client is refused at once
        // A request that has been sent may not have reached its thread yet.
        usleep(50000);
        server->stopping = true;
        while (server->under_way) usleep(1000);
        server->http.stop_daemon(server->daemon);
    }
    if (server->listener.socket >= 0) close(server->listener.socket);
    pv_service_free(server->service);
    pv_buffer_free(&server->token);
    pv_buffer_free(&server->openapi);
    free(server);
}
