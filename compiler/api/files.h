// What the compiler's public calls share: reading any file of rules, and telling of its mistakes.
#ifndef PV_COMPILER_API_FILES_H
#define PV_COMPILER_API_FILES_H

#include <proviso/compiler.h>

#include "compiler/backend/backend.h"
#include "compiler/diagnostics.h"
#include "runtime/api/call.h"

bool pv_path_is_object(const char *path);
// The program in a rule file, a shared object or a model, with "set" applied and none of its code
// run. The caller frees `*out`.
pv_status pv_call_read_program(pv_call *call, const char *path, pv_diagnostics *found,
                               pv_program **out, pv_error *err);
// As the options say, but that a short time limit is not spent on the C compiler.
pv_engine pv_call_engine(const pv_call *call);
// Makes each a remark.
void pv_call_tell_diagnostics(pv_call *call, const pv_diagnostics *found);
// As pv_call_end, but on PV_ERROR_RULES a call that has a report still gives a result.
pv_status pv_call_end_with_mistakes(pv_call *call, pv_status status, pv_result **out,
                                    pv_error *err);

#endif
