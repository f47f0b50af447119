#include "runtime/decide/lines.h"

#include <inttypes.h>
#include <stdio.h>

pv_status pv_lines_start(pv_lines *lines, pv_output *output, const pv_job *job, pv_error *err) {
    *lines = (pv_lines){.output = output};
    lines->workers = PV_NEW(&lines->arena, struct pv_worker_lines, pv_pool_size(job->pool));
    if (!lines->workers) return pv_fail_memory(err);
    lines->worker_count = pv_pool_size(job->pool);
    return PV_OK;
}

static pv_status flush(pv_output *output, pv_buffer *text, pv_error *err) {
    if (text->failed) return pv_fail_memory(err);
    if (output) PV_TRY(pv_output_write(output, text->data, text->size, err));
    pv_buffer_clear(text);
    return PV_OK;
}

pv_status pv_lines_flush(pv_lines *lines, size_t worker, pv_error *err) {
    PV_TRY(flush(lines->output, &lines->heading, err));
    return flush(lines->output, &lines->workers[worker].text, err);
}

void pv_lines_free(pv_lines *lines) {
    for (size_t i = 0; i < lines->worker_count; i++) pv_buffer_free(&lines->workers[i].text);
    pv_buffer_free(&lines->heading);
    pv_arena_free(&lines->arena);
}

pv_row_counter pv_row_counter_at(uint64_t row) {
    pv_row_counter counter = {0};
    counter.size = (size_t)sprintf(counter.text, "%" PRIu64 ",", row);
    return counter;
}
