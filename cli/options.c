#include "cli/options.h"

#include <math.h>

#include "runtime/base/setting.h"
#include "runtime/base/text.h"

struct cli_given {
    const cli_option *option;
    const char *value;
    unsigned choice;
};

static const struct {
    unsigned group; // 0 for every command
    cli_option option;
} shared_options[] = {
    {CLI_WRITES_ROWS, {"-o", "FILE", "write there, not to standard output"}},
    {CLI_WRITES_LABELS, {"--proba", NULL, "add each label's probability"}},
    {CLI_WRITES_LABELS,
     {"--why", NULL, "add the status, the model's own choice and the rules that acted"}},
    {CLI_WRITES_LABELS, {"--keep", "COLUMN,...", "copy these columns of the data"}},
    {CLI_WRITES_LABELS,
     {"--fixed", "COLUMN", "rows with a label there keep it, and count toward limits"}},
    {CLI_SOLVES_BATCH,
     {"--repair", "score|changes",
      "obey batch rules at the highest score, or with the fewest changes"}},
    {CLI_SOLVES_BATCH, {"--batch-size", "N", "each N rows are a batch with limits of its own"}},
    {CLI_SOLVES_BATCH, {"--time-limit", "SECONDS", "for solving batch rules"}},
    {CLI_READS_DATA, {"--bad-rows", "stop|skip", "at a row that cannot be read (default: stop)"}},
    {CLI_READS_DATA, {"--delimiter", "CHARACTER", "between cells (default: detect)"}},
    {CLI_READS_DATA, {"--decimal", "MARK", "the decimal mark, . or , (default: detect)"}},
    {CLI_READS_DATA,
     {"--dates", "ORDER", "ymd, dmy or mdy (default: detect); dmy:1950 reads two-digit years"}},
    {CLI_READS_DATA, {"--encoding", "NAME", "such as utf-8 or windows-1252 (default: detect)"}},
    {CLI_READS_DATA, {"--columns", "NAME,...", "the column names of a file with no header"}},
    {0, {"--set", "NAME=VALUE", "replace a param; may be repeated"}},
    {0, {"--engine", "auto|compile|interpret", "how rules run; all give the same results"}},
    {0, {"--threads", "N", "default: one for each core"}},
    {0, {"--json", NULL, "print one JSON object"}},
    {0, {"--quiet", NULL, "print only results, warnings and errors"}},
    {0, {"--help", NULL, "show this"}},
};

const cli_option *cli_option_at(const cli_command *command, size_t index) {
    for (const cli_option *own = command->options; own && own->name; own++)
        if (index-- == 0) return own;
    for (size_t i = 0; i < PV_COUNT(shared_options); i++) {
        unsigned group = shared_options[i].group;
        if ((!group || (command->shared & group)) && index-- == 0) return &shared_options[i].option;
    }
    return NULL;
}

static pv_status find_option(const cli_command *command, pv_text name, const cli_option **out,
                             pv_error *err) {
    static const char *const aliases[][2] = {
        {"--output", "-o"}, {"-h", "--help"}, {"-q", "--quiet"}};
    pv_text wanted = name;
    for (size_t i = 0; i < PV_COUNT(aliases); i++)
        if (pv_text_equal(name, pv_text_of(aliases[i][0]))) wanted = pv_text_of(aliases[i][1]);
    pv_suggestion suggestion = {.word = name};
    for (size_t i = 0; (*out = cli_option_at(command, i)); i++) {
        if (pv_text_equal(wanted, pv_text_of((*out)->name))) return PV_OK;
        pv_suggestion_offer(&suggestion, pv_text_of((*out)->name));
    }
    if (suggestion.best.data && name.size > 2) {
        return pv_fail(err, PV_ERROR_USAGE, "`%s` has no option %s; did you mean %s?",
                       command->name, pv_show_text(name).text, suggestion.best.data);
    }
    return pv_fail(err, PV_ERROR_USAGE, "`%s` has no option %s; see `proviso %s --help`",
                   command->name, pv_show_text(name).text, command->name);
}

// Reads the option at `words[*at]`, and moves `*at` past its value.
static pv_status parse_option(cli_call *call, char **words, size_t count, size_t *at,
                              pv_error *err) {
    const char *word = words[*at];
    size_t size = strcspn(word, "=");
    const cli_option *option;
    PV_TRY(find_option(call->command, (pv_text){word, size}, &option, err));
    const char *value = word[size] ? word + size + 1 : NULL;
    if (value && !option->value)
        return pv_fail(err, PV_ERROR_USAGE, "%s takes no value", option->name);
    if (!value && option->value) {
        if (*at + 1 == count || strncmp(words[*at + 1], "--", 2) == 0)
            return pv_fail(err, PV_ERROR_USAGE, "%s needs a value: %s", option->name,
                           option->value);
        value = words[++*at];
    }
    unsigned choice = 0;
    if (value && strchr(option->value, '|'))
        PV_TRY(pv_setting_choice(option->name, value, option->value, &choice, err));
    call->given[call->given_count++] = (struct cli_given){option, value ? value : "", choice};
    return PV_OK;
}

pv_status cli_parse(cli_call *call, char **words, size_t count, pv_error *err) {
    call->operands = PV_NEW(&call->arena, const char *, count);
    call->given = PV_NEW(&call->arena, struct cli_given, count);
    if (call->arena.failed) return pv_fail_memory(err);
    bool options_ended = false;
    for (size_t at = 0; at < count; at++) {
        if (options_ended || words[at][0] != '-' || !words[at][1])
            call->operands[call->operand_count++] = words[at];
        else if (strcmp(words[at], "--") == 0)
            options_ended = true;
        else
            PV_TRY(parse_option(call, words, count, &at, err));
    }
    return PV_OK;
}

static const struct cli_given *last_given(const cli_call *call, const char *name) {
    for (size_t i = call->given_count; i--;)
        if (strcmp(call->given[i].option->name, name) == 0) return &call->given[i];
    return NULL;
}

const char *cli_text(const cli_call *call, const char *name) {
    const struct cli_given *given = last_given(call, name);
    return given ? given->value : NULL;
}

bool cli_flag(const cli_call *call, const char *name) {
    return last_given(call, name) != NULL;
}

size_t cli_choice(const cli_call *call, const char *name) {
    const struct cli_given *given = last_given(call, name);
    return given ? given->choice : 0;
}

pv_status cli_number(const cli_call *call, const char *name, double least, double most, double *out,
                     pv_error *err) {
    const char *text = cli_text(call, name);
    return text ? pv_setting_number(name, text, least, most, false, out, err) : PV_OK;
}

pv_status cli_count(const cli_call *call, const char *name, size_t least, size_t most, size_t *out,
                    pv_error *err) {
    const char *text = cli_text(call, name);
    double number;
    if (!text) return PV_OK;
    PV_TRY(pv_setting_number(name, text, (double)least, fmin((double)most, 0x1p53), true, &number,
                             err));
    *out = (size_t)number;
    return PV_OK;
}

pv_status cli_list(cli_call *call, const char *name, bool split, const char ***out, size_t *count,
                   pv_error *err) {
    *out = NULL;
    *count = 0;
    for (size_t i = 0; i < call->given_count; i++) {
        if (strcmp(call->given[i].option->name, name) != 0) continue;
        for (const char *rest = call->given[i].value;; rest++) {
            size_t size = strcspn(rest, split ? "," : "");
            if (size == 0) return pv_fail(err, PV_ERROR_USAGE, "%s has an empty item", name);
            const char **item = PV_PUSH(&call->arena, *out, *count);
            if (!item || !(*item = pv_arena_copy(&call->arena, rest, size)))
                return pv_fail_memory(err);
            rest += size;
            if (!*rest) break;
        }
    }
    return PV_OK;
}
