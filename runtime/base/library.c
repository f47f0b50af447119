#include "runtime/base/library.h"

#include <dlfcn.h>
#include <string.h>

pv_status pv_library_load(const pv_library *library, void *functions, pv_error *err) {
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++)
        handle = dlopen(*file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle) {
        return pv_fail(err, PV_ERROR_MISSING, "%s needs %s: install the package %s (%s)",
                       library->purpose, library->files[0], library->package, dlerror());
    }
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
