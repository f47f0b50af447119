// Proviso's compiler and checker. Build with `pkg-config --cflags --libs proviso-compiler`.
// The conventions are those of <proviso/proviso.h>.
#ifndef PROVISO_COMPILER_H
#define PROVISO_COMPILER_H

#include <proviso/proviso.h>

#ifdef __cplusplus
extern "C" {
#endif

// Compiles the rule file at `path`, or `text` as if it were there unless its `data` is NULL. It
// reads the options "set" and "engine". `report` may be NULL. It is filled on PV_ERROR_RULES too:
// its JSON has `diagnostics`, and its bytes are the same as a terminal shows them.
pv_status pv_rules_compile(const char *path, pv_text text, const pv_options *options,
                           pv_rules **out, pv_result **report, pv_error *err);
// The rules that a model holds.
pv_status pv_rules_of_model(const pv_model *model, const pv_options *options, pv_rules **out,
                            pv_error *err);
// Rules from the bytes that pv_rules_info gave. They hold a program, never native code.
pv_status pv_rules_restore(const void *bytes, size_t size, const pv_options *options,
                           pv_rules **out, pv_error *err);

// Writes a shared object for pv_rules_load. This alone needs a C compiler.
pv_status pv_rules_write(const pv_rules *rules, const char *path, pv_error *err);

// Proves what can be proved, as `proviso check` does. `data` may be NULL. The result's bytes are
// its findings as a terminal shows them.
pv_status pv_rules_check(const pv_rules *rules, const pv_data *data, const pv_options *options,
                         pv_result **out, pv_error *err);
// As `proviso certify`, which also proves the rules' tests. The result's bytes are the HTML page.
pv_status pv_predictor_certify(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err);

#ifdef __cplusplus
}
#endif

#endif
