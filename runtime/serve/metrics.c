// Counts of what the server has done. They hold no cell.
#include "runtime/serve/serve.h"

static const struct {
    double seconds;
    const char *shown;
} buckets[PV_METRIC_BUCKETS] = {{1e-4, "0.0001"}, {1e-3, "0.001"}, {1e-2, "0.01"}, {0.1, "0.1"},
                                {1, "1"},         {10, "10"},      {0, "+Inf"}};

void pv_metrics_time(pv_metrics *metrics, double seconds) {
    size_t bucket = 0;
    while (bucket + 1 < PV_METRIC_BUCKETS && seconds > buckets[bucket].seconds) bucket++;
    metrics->durations[bucket]++;
    metrics->nanoseconds += (unsigned long long)(seconds * 1e9);
}

static void introduce(const char *name, const char *type, const char *help, pv_buffer *out) {
    pv_buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void pv_metrics_write(const pv_metrics *metrics, pv_buffer *out) {
    static const char requests[] = "proviso_requests_total", rows[] = "proviso_rows_total",
                      duration[] = "proviso_predict_duration_seconds";
    introduce(requests, "counter", "Responses, by HTTP status.", out);
    for (unsigned code = 0; code < PV_METRIC_CODES; code++)
        if (code == 200 || metrics->responses[code])
            pv_buffer_printf(out, "%s{code=\"%u\"} %llu\n", requests, code,
                             (unsigned long long)metrics->responses[code]);

    const struct {
        const char *status;
        unsigned long long count;
    } answered[] = {{"ok", metrics->ok},     {"fallback", metrics->fallback},
                    {"none", metrics->none}, {"infeasible", metrics->infeasible},
                    {"open", metrics->open}, {"bad", metrics->bad}};
    introduce(rows, "counter", "Rows answered, by their status.", out);
    for (size_t i = 0; i < PV_COUNT(answered); i++)
        pv_buffer_printf(out, "%s{status=\"%s\"} %llu\n", rows, answered[i].status,
                         answered[i].count);

    introduce(duration, "histogram", "From a whole body to its answer.", out);
    unsigned long long count = 0, nanoseconds = metrics->nanoseconds;
    for (size_t i = 0; i < PV_METRIC_BUCKETS; i++)
        pv_buffer_printf(out, "%s_bucket{le=\"%s\"} %llu\n", duration, buckets[i].shown,
                         count += metrics->durations[i]);
    pv_buffer_printf(out, "%s_sum %llu.%09llu\n%s_count %llu\n", duration, nanoseconds / 1000000000,
                     nanoseconds % 1000000000, duration, count);
}
