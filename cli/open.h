// Opens what a command line names. All of it is freed when the command ends.
#ifndef CLI_OPEN_H
#define CLI_OPEN_H

#include "cli/command.h"
#include "compiler/compile.h"
#include "runtime/base/file.h"
#include "runtime/learn/model.h"
#include "runtime/rules/rules.h"

// The program in a .req, a .so or a model, with --set applied, and none of its code run. The
// caller owns `*out`. With NULL for `diagnostics`, they are printed.
pv_status cli_read_program(cli_call *call, const char *path, pv_diagnostics *diagnostics,
                           pv_program **out, pv_error *err);
// Takes the program and runs it on the engine that --engine names.
pv_status cli_start_rules(cli_call *call, pv_program *program, const pv_rules **out, pv_error *err);
// A .req, a .so or a model's rules, ready to run.
pv_status cli_open_rules(cli_call *call, const char *path, const pv_rules **out, pv_error *err);
// A model alone.
pv_status cli_read_model(cli_call *call, const char *path, const pv_model **out, pv_error *err);
// The rules that it holds: `as_trained`, or with --set applied.
pv_status cli_open_model_rules(cli_call *call, const pv_model *model, bool as_trained,
                               const pv_rules **out, pv_error *err);
// A model and its own rules.
pv_status cli_open_model(cli_call *call, const char *path, const pv_model **model,
                         const pv_rules **rules, pv_error *err);
// The operands from `first` on, as one data set.
pv_status cli_open_data(cli_call *call, size_t first, pv_source **out, pv_error *err);

// For scores and predictions, which programs write: the options that describe DATA do not apply.
pv_read_options cli_side_file_options(const cli_call *call);
// Where rows go: -o, or else standard output. With --json and no -o it is NULL.
pv_status cli_open_output(cli_call *call, pv_output **out, pv_error *err);

bool cli_has_suffix(const char *path, const char *suffix);
bool cli_is_shared_object(const char *path);
bool cli_is_model(const char *path);

#endif
