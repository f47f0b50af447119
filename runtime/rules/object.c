// Shared objects of compiled rules.
#include "runtime/rules/rules.h"

pv_status pv_rules_load(const char *path, pv_rules **out, pv_error *err) {
    *out = NULL;
    return pv_fail(err, PV_ERROR_USAGE, "%s: shared objects are not supported yet", path);
}

pv_status pv_rules_inspect(const char *path, pv_program **out, pv_error *err) {
    *out = NULL;
    return pv_fail(err, PV_ERROR_USAGE, "%s: shared objects are not supported yet", path);
}
