#include "runtime/base/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

// Keeps in `cause` the first failure that is more than the file's absence.
static void *try_file(const char *file, char *cause, size_t size) {
    void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    const char *why = handle ? NULL : dlerror();
    // Of a file that it found, the loader gives the whole path, or the name of what that needs.
    if (why && !*cause && strncmp(why, file, strlen(file)) != 0) snprintf(cause, size, "%s", why);
    return handle;
}

pv_status pv_library_load(const pv_library *library, void *functions, pv_error *err) {
    // The wheel's copy has a name of its own, so that it never stands in for the system's.
    char bundled[128], cause[1024] = "";
    snprintf(bundled, sizeof bundled, "proviso-%.*s.so", (int)strcspn(library->files[0], "."),
             library->files[0]);
    void *handle = try_file(bundled, cause, sizeof cause);
    for (const char *const *file = library->files; *file && !handle; file++)
        handle = try_file(*file, cause, sizeof cause);
    if (!handle && *cause)
        return pv_fail(err, PV_ERROR_MISSING, "%s needs %s, which is there but does not load: %s",
                       library->purpose, library->files[0], cause);
    if (!handle)
        return pv_fail(err, PV_ERROR_MISSING, "%s needs %s: install the package %s",
                       library->purpose, library->files[0], library->package);
    for (size_t i = 0; i < library->symbol_count; i++) {
        const pv_imported *symbol = &library->symbols[i];
        void *address = dlsym(handle, symbol->name);
        if (!address) {
            return pv_fail(err, PV_ERROR_MISSING, "%s needs %s, which the installed %s lacks",
                           library->purpose, symbol->name, library->files[0]);
        }
        memcpy((char *)functions + symbol->offset, &address, sizeof address);
    }
    return PV_OK;
}
