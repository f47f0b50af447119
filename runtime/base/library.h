// Loads a large library on first use, so that commands that need none start quickly.
#ifndef PV_BASE_LIBRARY_H
#define PV_BASE_LIBRARY_H

#include <stddef.h>

#include "runtime/base/error.h"

typedef struct pv_imported {
    const char *name;
    size_t offset; // of its function pointer in the caller's struct
} pv_imported;

typedef struct pv_library {
    const char *purpose;      // "proving", as in "proving needs ..."
    const char *package;      // the Debian package to suggest
    const char *const *files; // sonames to try, ending with NULL
    const pv_imported *symbols;
    size_t symbol_count;
} pv_library;

// Fills the function pointers in `functions`. The library stays loaded for good.
pv_status pv_library_load(const pv_library *library, void *functions, pv_error *err);

#endif
