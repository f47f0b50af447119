// Filling in a pv_error, and passing a failure up.
#ifndef PV_BASE_ERROR_H
#define PV_BASE_ERROR_H

#include <proviso/status.h>

#define PV_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define PV_COUNT(array) (sizeof(array) / sizeof((array)[0]))

// Returns from the calling function on failure, so use it only where nothing needs freeing: a
// wrapper owns the arena or handle, and its helper does the work.
#define PV_TRY(call)                                                                               \
    do {                                                                                           \
        pv_status tried_ = (call);                                                                 \
        if (tried_ != PV_OK) return tried_;                                                        \
    } while (0)

void pv_error_set(pv_error *err, pv_status status, const char *format, ...) PV_PRINTF(3, 4);

// Fills `err` and yields `status`. A macro, so that analysers see which status comes back.
#define pv_fail(err, status, ...) (pv_error_set(err, status, __VA_ARGS__), (pv_status)(status))
#define pv_fail_memory(err) pv_fail(err, PV_ERROR_MEMORY, "out of memory")

// Puts the formatted text before the message that `err` already holds.
void pv_error_prefix(pv_error *err, const char *format, ...) PV_PRINTF(2, 3);

#endif
