// The parts of the server. http.c speaks the protocol; the others know nothing of it.
#ifndef PV_SERVE_SERVE_H
#define PV_SERVE_SERVE_H

#include "runtime/api/call.h"

// The stated limits. docs/serving.md lists them.
enum {
    PV_SERVE_MOST_BODY_BYTES = 8 << 20,
    PV_SERVE_MOST_ROWS = 10000,
    PV_SERVE_MOST_CONNECTIONS = 256,
    PV_SERVE_IDLE_SECONDS = 30, // also the most that a body may take to arrive
};

// ---- listen.c

typedef struct pv_listener {
    int socket;
    char address[96]; // as a URL
} pv_listener;

// Refuses an address that other machines can reach, unless `guarded`. NULL is loopback.
pv_status pv_listen(const char *host, size_t port, bool guarded, pv_listener *out, pv_error *err);

// ---- metrics.c

enum { PV_METRIC_CODES = 600, PV_METRIC_BUCKETS = 7 };

// Starts as {0}. Any thread may add to it.
typedef struct pv_metrics {
    atomic_ullong responses[PV_METRIC_CODES];
    atomic_ullong ok, fallback, none, infeasible, open, bad;
    atomic_ullong durations[PV_METRIC_BUCKETS], nanoseconds;
} pv_metrics;

void pv_metrics_time(pv_metrics *metrics, double seconds);
// In Prometheus's text format.
void pv_metrics_write(const pv_metrics *metrics, pv_buffer *out);

// ---- service.c

// Answers the bodies of requests. Safe from many threads, of which `threads` work at a time.
typedef struct pv_service pv_service;

// It borrows the predictor and the call's options. Free `*out` whatever comes back.
pv_status pv_service_new(pv_call *call, const pv_predictor *predictor, pv_metrics *metrics,
                         pv_service **out, pv_error *err);
// The columns that a record may give.
const pv_fields *pv_service_fields(const pv_service *service);
// Appends the answer to some JSON Lines. Remarks go to `job`, which has no threads.
pv_status pv_service_answer(pv_service *service, pv_text lines, bool as_array, size_t rows,
                            const pv_job *job, pv_buffer *out, pv_error *err);
void pv_service_free(pv_service *service);

// ---- body.c

// Rewrites one JSON object, or an array of them, as JSON Lines. Digits stay as they were sent.
// A body of another shape is PV_ERROR_FORMAT.
pv_status pv_body_to_lines(pv_buffer *body, bool *is_array, size_t *rows, pv_error *err);

// ---- record.c

// Reads a record of plain values straight into a pv_row's cells.
typedef struct pv_record_reader pv_record_reader;

// NULL when memory runs out. It borrows the inputs.
pv_record_reader *pv_record_reader_new(const pv_input *inputs, size_t count);
// The cells of one line, until the next call. NULL unless it gives every column by its exact name,
// as a value that has only one reading: then the general reader must judge it.
const pv_row_cell *pv_record_read(pv_record_reader *reader, const char *line);
void pv_record_reader_free(pv_record_reader *reader);

// ---- openapi.c

json_t *pv_openapi(const pv_program *program, const pv_fields *fields, bool guarded);

#endif
