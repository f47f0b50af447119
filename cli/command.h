// What a command is, and how it reads its command line. Each file in commands/ defines one
// `const cli_command cli_NAME`, named after the file.
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "runtime/base/job.h"
#include "runtime/data/source.h"

typedef struct cli_option {
    const char *name;  // "--rounds"
    const char *value; // "N", or NULL for a flag; "a|b" admits only those words
    const char *help;
} cli_option;

// Options that several commands share. All take --set, --threads, --engine, --json and --quiet.
enum {
    CLI_READS_DATA = 1,    // --bad-rows, --delimiter, --decimal, --dates, --encoding, --columns
    CLI_SOLVES_BATCH = 2,  // --repair, --batch-size, --time-limit
    CLI_WRITES_LABELS = 4, // --proba, --why, --keep, --fixed
    CLI_WRITES_ROWS = 8,   // -o, for rows that otherwise stream to standard output
};

typedef struct cli_call cli_call;

typedef struct cli_command {
    const char *name;
    int rank;            // its place in `proviso --help`
    const char *usage;   // the operands: "RULES DATA -o MODEL"
    const char *summary; // one line
    const char *details; // a paragraph for its own --help; may be NULL
    const char *example; // a whole command line
    size_t least_operands, most_operands;
    unsigned shared;           // CLI_READS_DATA and the like
    const cli_option *options; // its own, ending with a NULL name; may be NULL
    // A failure ends with status 2. Success ends with 0, or with 1 if it sets `call->unmet`.
    pv_status (*run)(cli_call *call, pv_error *err);
} cli_command;

struct cli_call {
    const cli_command *command;
    const char **operands;
    size_t operand_count;
    struct cli_given *given;
    size_t given_count;
    pv_job job; // --threads, a progress line on a terminal, and remarks to standard error
    pv_read_options read;
    bool json, quiet;
    bool unmet;    // a requirement is not met
    bool reported; // the failure is already on the screen
    pv_arena arena;
    struct cli_cleanup *cleanups;
};

// The option's last value, or NULL. "-o" also answers to --output.
const char *cli_text(const cli_call *call, const char *name);
bool cli_flag(const cli_call *call, const char *name);
// These leave `*out` alone when the option is not given.
pv_status cli_number(const cli_call *call, const char *name, double least, double most, double *out,
                     pv_error *err);
pv_status cli_count(const cli_call *call, const char *name, size_t least, size_t most, size_t *out,
                    pv_error *err);
// The position of the given word among the option's "a|b"; 0 when it is not given.
size_t cli_choice(const cli_call *call, const char *name);
// Every value of an option that may be repeated, each split at commas if `split`.
pv_status cli_list(cli_call *call, const char *name, bool split, const char ***out, size_t *count,
                   pv_error *err);

// Has `release(object)` run when the command ends, latest first, so commands can use PV_TRY
// throughout. If that cannot be arranged it runs at once.
pv_status cli_defer(cli_call *call, void (*release)(void *), void *object, pv_error *err);

#endif
