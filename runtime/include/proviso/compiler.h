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
// As the command takes RULES: a rule file, a shared object or a model. A shared object's code is
// run, unless "engine" is "interpret". `report` is as above.
pv_status pv_rules_open(const char *path, const pv_options *options, pv_rules **out,
                        pv_result **report, pv_error *err);
// As the command takes MODEL: with its own rules, or those that "rules" and "set" put in their
// place. The predictor owns them all. `report` is as above.
pv_status pv_predictor_open(const char *path, const pv_options *options, pv_predictor **out,
                            pv_result **report, pv_error *err);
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
// What a change to the rules does. `data` may be NULL. It is not met if they differ. The
// result's bytes say it in words.
pv_status pv_rules_diff(const pv_rules *before, const pv_rules *after, const pv_data *data,
                        const pv_options *options, pv_result **out, pv_error *err);
// The same for two models' rules. With data, the report also has "decisions_changed".
pv_status pv_predictor_diff(const pv_predictor *before, const pv_predictor *after,
                            const pv_data *data, const pv_options *options, pv_result **out,
                            pv_error *err);
// Trains once for each value that "param" gives. The result's bytes are the chart, as SVG.
pv_status pv_rules_sweep(const pv_rules *rules, const pv_data *data, const pv_options *options,
                         pv_result **out, pv_error *err);
// The result's bytes are a starter rule file for the data, whose labels are in the column "label".
pv_status pv_data_init(const pv_data *data, const pv_options *options, pv_result **out,
                       pv_error *err);
// As `proviso certify`, which also proves the rules' tests. The result's bytes are the HTML page,
// which "report" also writes to a file.
pv_status pv_predictor_certify(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err);
// Writes the model and its rules as C99 with no dependency: the source to "output", which is
// NAME.c, and NAME.h beside it. The report has the member for each of the `columns`.
pv_status pv_predictor_export(const pv_predictor *predictor, const pv_options *options,
                              pv_result **out, pv_error *err);

// ---- Commands on a file: any that pv_rules_open takes. They never run a shared object's code.

// Whether it is a model, by its first bytes or its name.
bool pv_path_is_model(const char *path);
// As pv_rules_info, and for a model with its record as `training`.
pv_status pv_path_info(const char *path, const pv_options *options, pv_result **out, pv_error *err);
// Writes a shared object to "output", or else beside the file. If "emit" is "c" the result's bytes
// are its source instead, which is written only to "output".
pv_status pv_path_compile(const char *path, const pv_options *options, pv_result **out,
                          pv_error *err);
// As pv_rules_check, with the compiler's findings too. `*out` is filled on PV_ERROR_RULES as well.
pv_status pv_path_check(const char *path, const pv_data *data, const pv_options *options,
                        pv_result **out, pv_error *err);
// The result's bytes are `text` laid out in the standard way. If its `data` is NULL, the rule file
// at `path` is read and rewritten. With "check" nothing is written, and a change is not met.
pv_status pv_path_format(const char *path, pv_text text, const pv_options *options, pv_result **out,
                         pv_error *err);

// Speaks the Language Server Protocol on standard input and output until the editor ends it. It is
// not met if the editor says `exit` with no `shutdown`.
pv_status pv_editor_serve(const pv_options *options, pv_result **out, pv_error *err);

#ifdef __cplusplus
}
#endif

#endif
