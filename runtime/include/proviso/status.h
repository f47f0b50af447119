// How every Proviso call reports failure.
#ifndef PROVISO_STATUS_H
#define PROVISO_STATUS_H

// The numbers never change; later releases only add to them.
typedef enum pv_status {
    PV_OK = 0,
    PV_ERROR_USAGE = 1,     // the call's arguments or options make no sense
    PV_ERROR_RULES = 2,     // a mistake in a rule file, or in a table that it names
    PV_ERROR_DATA = 3,      // data that cannot be read
    PV_ERROR_FORMAT = 4,    // a damaged model or shared object, or one from a newer release
    PV_ERROR_IO = 5,        // the system refused to read or write a file
    PV_ERROR_MEMORY = 6,    // out of memory
    PV_ERROR_LIMIT = 7,     // past a stated limit of size or time
    PV_ERROR_MISSING = 8,   // a library or tool that the job needs is not installed
    PV_ERROR_CANCELLED = 9, // the caller asked to stop, or the reader of a pipe went away
    PV_ERROR_INTERNAL = 10, // a self-check failed, so the result was withheld
    PV_ERROR_UNMET = 11,    // a model that is not shown to meet its statistical rules
} pv_status;

// The caller owns it. After a failure, `message` is UTF-8 text for a person: the file, the place
// and the cause.
typedef struct pv_error {
    pv_status status;
    char message[2044];
} pv_error;

#endif
