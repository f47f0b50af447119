// What a host's options hold, and the table that describes them.
#ifndef PV_API_OPTIONS_H
#define PV_API_OPTIONS_H

#include <proviso/proviso.h>
#include <stdatomic.h>

#include "runtime/decide/scores.h"
#include "runtime/train/train.h"

enum { PV_MOST_OPTIONS = 128 };

// An option of type "data": the host's, or else files.
typedef struct pv_data_option {
    const char **paths;
    size_t path_count;
    const pv_data *data;
} pv_data_option;

// A choice is its word's position.
struct pv_options {
    pv_arena arena;
    pv_audience audience;
    unsigned command;                   // its bit, or 0 for any
    const char *given[PV_MOST_OPTIONS]; // the last value set, at the option's first row
    pv_read_options read;
    pv_train_options train; // which also has the batch size and the time limit
    const char **settings, **keep, **classes;
    size_t setting_count, keep_count, class_count;
    const char *output, *report, *rules, *against, *fixed, *label, *param, *ledger, *id, *host;
    pv_data_option compare, validation, test, scores, predictions, reviewed;
    size_t threads, row, steps, sample, reasons, port;
    unsigned repair, engine;
    pv_score_kind scores_are;
    bool proba, why, strict, check, emits_c, allow_unmet, allow_looser, json, quiet;
    double delta, bound;
    double started; // for a command, whose time limit also covers opening its rules; or 0
    pv_progress *progress;
    pv_remark *remark;
    void *progress_context, *remark_context;
    atomic_bool cancelled;
};

typedef enum pv_option_type {
    PV_OPTION_FLAG,
    PV_OPTION_CHOICE,
    PV_OPTION_WHOLE,
    PV_OPTION_NUMBER,
    PV_OPTION_TEXT,
    PV_OPTION_DATA,
    PV_OPTION_SIZES,
    PV_OPTION_NAMES,
    PV_OPTION_TEXTS,
} pv_option_type;

typedef struct pv_option {
    const char *name;
    const char *value; // as help shows it; a choice's words are "a|b"
    unsigned commands; // a bit for each of pv_command_names
    const char *help;
    pv_option_type type;
    size_t offset, size, count_offset; // in pv_options; a size of 0 keeps nothing
    double least, most;
    const char *initial; // the default
    const char *words;   // for text: the values that messages suggest, as "a|b"
    bool of_learners;    // only those take it that say so, and they have its default
    bool command_only;
} pv_option;

// The rows of one name differ only in `value`, `commands` and `help`.
extern const pv_option pv_option_table[];
extern const size_t pv_option_count;
// Ends with NULL.
extern const char *const pv_command_names[];

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PV_EACH_OPTION(each)                                                                       \
    for (const pv_option *each = pv_option_table; each < pv_option_table + pv_option_count; each++)
// NOLINTEND(bugprone-macro-parentheses)

// The first row with that name, or NULL.
const pv_option *pv_option_find(pv_text name);
// What help shows for its value.
pv_shown pv_option_value(const pv_option *option);
// The word's position among those written "a|b", or -1.
int pv_word_position(const char *words, pv_text word);

// Sets the defaults. It allocates nothing.
void pv_options_start(pv_options *options);
bool pv_options_given(const pv_options *options, const char *name);
// Warns of each option given that the chosen learner does not take.
void pv_options_warn_of_idle(const pv_options *options, const pv_job *job);
// A new object with the chosen learner's options, as given or by default.
json_t *pv_options_of_learner(const pv_options *options);

// The library words its messages for the command. This rewrites the options in one for the
// audience, in place, and cuts it at `size`.
void pv_options_respell(pv_audience audience, char *message, size_t size);

#endif
