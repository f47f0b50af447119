// The command: it parses arguments, makes public calls, and shows their results.
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <jansson.h>
#include <proviso/compiler.h>
#include <proviso/show.h>
#include <stdio.h>
#include <string.h>

#define CLI_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        pv_status tried_ = (call);                                                                 \
        if (tried_ != PV_OK) return tried_;                                                        \
    } while (0)

// ---- main.c

// One command line. All that it holds is freed when the command ends.
typedef struct cli_call {
    const char **operands;
    size_t operand_count;
    pv_options *options;
    json_t *given; // each option's last value, by name
    bool json, quiet;
    bool unmet;    // a requirement is not met
    bool reported; // a mistake in the rules is already on the screen
    pv_rules *rules, *other_rules;
    pv_predictor *predictor;
    pv_model *model;
    pv_data *data;
    pv_result *result;
    json_t *report; // the result's JSON
    pv_error *err;
} cli_call;

typedef struct cli_command {
    const char *name;
    const char *usage;   // the operands: "RULES DATA -o MODEL"
    const char *summary; // one line
    const char *details; // a paragraph for its own --help; may be NULL
    const char *example; // a whole command line
    size_t least_operands, most_operands;
    // Makes the call's `result`. A failure ends with status 2, and a result that is unmet with 1.
    pv_status (*run)(cli_call *call);
    // Shows the result to a person, unless there is --json. May be NULL.
    pv_status (*show)(cli_call *call, const json_t *report);
} cli_command;

// The option's last value, "true" for a flag, or NULL.
const char *cli_given(const cli_call *call, const char *name);
pv_status cli_fail(pv_error *err, pv_status status, const char *format, ...) CLI_PRINTF(3);
pv_status cli_fail_memory(pv_error *err);
// A new object, from a result's JSON.
pv_status cli_parse(const pv_result *result, json_t **out, pv_error *err);

// ---- operands.c

// These open the first operand, and as data the operands after it.
pv_status cli_open_rules(cli_call *call);
pv_status cli_open_predictor(cli_call *call);
// A predictor of a model, or of rules alone. Beside --scores, a model that makes its own stands for
// its rules.
pv_status cli_open_decider(cli_call *call);
// A predictor of a model, or of rules that go with --scores.
pv_status cli_open_measured(cli_call *call);
// For rules that will hardly run: the interpreter, unless --engine says otherwise.
pv_status cli_prefer_interpreter(cli_call *call);
// Opens rules so.
pv_status cli_inspect_rules(cli_call *call, const char *path, pv_rules **out);
// The operands from `first` on, if there are any.
pv_status cli_open_data(cli_call *call, size_t first);
// Has rows or bytes go to standard output, unless there is -o or --json.
pv_status cli_stream(cli_call *call);

// ---- The commands

extern const cli_command cli_init, cli_check, cli_diff, cli_compile, cli_info, cli_fmt, cli_lsp;
extern const cli_command cli_mask, cli_predict, cli_enforce, cli_verify, cli_explain, cli_serve;
extern const cli_command cli_train, cli_import, cli_sweep, cli_eval, cli_certify, cli_audit;
extern const cli_command cli_export;

// ---- help.c. `commands` ends with NULL, and `options` is the library's table of them.

void cli_print_overview(const cli_command *const *commands, FILE *stream);
void cli_print_help(const cli_command *command, const json_t *options);
void cli_print_manual(const cli_command *const *commands, const json_t *options);
void cli_print_completion(const cli_command *const *commands, const json_t *options, bool zsh);

// ---- show.c

// Whether standard error is a terminal and NO_COLOR is unset.
bool cli_has_colour(void);
// Sends the call's remarks to standard error, and on a terminal its progress too.
void cli_listen(cli_call *call);
// Wipes the progress line. Call it before printing anything else.
void cli_progress_clear(void);
// "proviso: warning: ...", on a line of its own.
void cli_print_remark(const char *level, const char *message);
// A line to standard error, unless --quiet.
void cli_say(const cli_call *call, const char *format, ...) CLI_PRINTF(2);

// An object's member. Text is made safe for a terminal, and is empty for anything else.
pv_shown cli_text(const json_t *object, const char *key);
double cli_number(const json_t *object, const char *key); // NaN if it is none
uint64_t cli_count(const json_t *object, const char *key);
bool cli_flag(const json_t *object, const char *key);
pv_shown cli_string(const json_t *string);
// "1.23%", or "-" for NaN.
pv_shown cli_percent(double share);
// Prints a string of any length on one line, with no control bytes.
void cli_print_flowed(const json_t *string);
// Prints the first `most` of an array of strings, with commas between.
void cli_print_list(const json_t *strings, size_t most);

// Text in aligned columns, the heading first. Columns of figures align right. Starts as {0}.
typedef struct cli_grid {
    char *text;
    size_t size;
    bool failed;
} cli_grid;

// Adds cells: a tab ends each, and a line break the row. Users' text, as shown, holds neither.
void cli_grid_add(cli_grid *grid, const char *format, ...) CLI_PRINTF(2);
// Prints the grid and frees it.
pv_status cli_grid_print(cli_grid *grid, FILE *stream, pv_error *err);

// ---- expectations.c

// A member of an entry of `expectations`, or of an object within it, in the entry's own form.
pv_shown cli_figure(const json_t *entry, const json_t *object, const char *key);
// A table of values and limits, with whatever else the entries hold. Nothing if there are none.
pv_status cli_print_expectations(const json_t *expectations, FILE *stream, pv_error *err);
// The table from a model's record, and then in words what the rules cost, to standard error.
pv_status cli_print_costs(const json_t *record, pv_error *err);

#endif
