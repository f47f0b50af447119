// Finds the command, reads its options, runs it, and turns its result into an exit status.
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

enum { STATUS_MET, STATUS_UNMET, STATUS_NOT_DONE };

static const cli_command *const commands[] = {
    &cli_init,    &cli_check,   &cli_diff,   &cli_compile, &cli_mask, &cli_train, &cli_import,
    &cli_predict, &cli_enforce, &cli_verify, &cli_explain, &cli_eval, &cli_sweep, &cli_certify,
    &cli_audit,   &cli_serve,   &cli_export, &cli_info,    &cli_fmt,  &cli_lsp,   NULL,
};

pv_status cli_fail(pv_error *err, pv_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return err->status = status;
}

pv_status cli_fail_memory(pv_error *err) {
    return cli_fail(err, PV_ERROR_MEMORY, "out of memory");
}

const char *cli_given(const cli_call *call, const char *name) {
    return json_string_value(json_object_get(call->given, name));
}

pv_status cli_parse(const pv_result *result, json_t **out, pv_error *err) {
    *out = json_loads(pv_result_json(result), JSON_ALLOW_NUL, NULL);
    return *out ? PV_OK : cli_fail_memory(err);
}

// A report that `>>` sends to an input would damage it.
static pv_status spare_input(cli_call *call, const char *path) {
    struct stat output, input;
    bool standard = strcmp(path, "-") == 0;
    const char *equals = strchr(path, '=');
    if (equals && access(path, F_OK) != 0) path = equals + 1;
    if (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode) ||
        (standard ? fstat(STDIN_FILENO, &input) : stat(path, &input)) != 0 ||
        input.st_dev != output.st_dev || input.st_ino != output.st_ino)
        return PV_OK;
    return cli_fail(call->err, PV_ERROR_USAGE,
                    "cannot write standard output: it would replace %s, which is an input; choose "
                    "another name",
                    standard ? "standard input" : path);
}

static pv_status set_option(cli_call *call, const json_t *option, char *value) {
    pv_shown name = cli_text(option, "name");
    // Not checked for UTF-8, since a file's name may be any bytes.
    if (json_object_set_new(call->given, name.text, json_string_nocheck(value)) != 0)
        return cli_fail_memory(call->err);
    if (strcmp(cli_text(option, "type").text, "data") == 0 || strcmp(name.text, "ledger") == 0)
        CLI_TRY(spare_input(call, value));
    const char *separators = strcmp(cli_text(option, "type").text, "names") == 0 ? "," : "";
    while (value)
        CLI_TRY(pv_options_set(call->options, name.text, strsep(&value, separators), call->err));
    return PV_OK;
}

// Reads the option at `**words`, and moves `*words` on to its value.
static pv_status read_option(cli_call *call, const cli_command *command, const json_t *options,
                             char ***words) {
    static const char *const short_names[][2] = {
        {"-o", "--output"}, {"-h", "--help"}, {"-q", "--quiet"}};
    char *value = **words;
    const char *word = strsep(&value, "="), *name = word;
    for (size_t i = 0; i < CLI_COUNT(short_names); i++)
        if (strcmp(word, short_names[i][0]) == 0) name = short_names[i][1];
    const json_t *option = NULL, *each;
    size_t index;
    json_array_foreach (options, index, each) {
        if (name[1] == '-' && strcmp(name + 2, cli_text(each, "name").text) == 0) option = each;
    }
    if (!option && word[1] == '-') // The library refuses it, with the nearest name.
        return pv_options_set(call->options, word + 2, "", call->err);
    if (!option)
        return cli_fail(call->err, PV_ERROR_USAGE, "`%s` has no option %s; see `proviso %s --help`",
                        command->name, pv_show_text((pv_text){word, strlen(word)}).text,
                        command->name);
    if (strcmp(cli_text(option, "type").text, "flag") == 0)
        return value ? cli_fail(call->err, PV_ERROR_USAGE, "%s takes no value", word)
                     : set_option(call, option, (char[]){"true"});
    if (!value && (!(*words)[1] || strncmp((*words)[1], "--", 2) == 0))
        return cli_fail(call->err, PV_ERROR_USAGE, "%s needs a value: %s", word,
                        cli_text(option, "value").text);
    return set_option(call, option, value ? value : *++*words);
}

// `words` follow the command's name, and end with NULL. The operands are gathered in their place.
static pv_status read_words(cli_call *call, const cli_command *command, const json_t *options,
                            char **words) {
    call->operands = (const char **)words;
    for (bool options_ended = false; *words; words++) {
        if (options_ended || (*words)[0] != '-' || !(*words)[1])
            call->operands[call->operand_count++] = *words;
        else if (strcmp(*words, "--") == 0)
            options_ended = true;
        else
            CLI_TRY(read_option(call, command, options, &words));
    }
    return PV_OK;
}

static pv_status run_command(cli_call *call, const cli_command *command) {
    bool too_few = call->operand_count < command->least_operands;
    if (too_few || call->operand_count > command->most_operands)
        return cli_fail(call->err, PV_ERROR_USAGE,
                        "too %s arguments\nUsage: proviso %s %s\nExample: %s",
                        too_few ? "few" : "many", command->name, command->usage, command->example);
    for (size_t i = 0; i < call->operand_count; i++) CLI_TRY(spare_input(call, call->operands[i]));
    call->json = cli_given(call, "json");
    call->quiet = cli_given(call, "quiet");
    cli_listen(call);
    pv_status status = command->run(call);
    cli_progress_clear();
    // Only `check` has a result when it fails: the mistakes in the rules.
    if (call->result) {
        call->unmet = !pv_result_met(call->result);
        call->reported = true;
        if (call->json || command->show) CLI_TRY(cli_parse(call->result, &call->report, call->err));
    }
    if (!call->report) return status;
    if (!call->json && command->show) CLI_TRY(command->show(call, call->report));
    if (!call->json) return status;
    char *text = json_dumps(call->report, JSON_INDENT(2));
    if (!text) return cli_fail_memory(call->err);
    puts(text);
    free(text);
    return status;
}

// `*table` gets the description of the options.
static pv_status dispatch(cli_call *call, char **words, json_t **table) {
    const char *first = *words ? *words : "";
    bool help = !strcmp(first, "help") || !strcmp(first, "--help") || !strcmp(first, "-h");
    bool manual = !strcmp(first, "--manual"), completion = !strcmp(first, "--completion");
    if (!words[help]) {
        cli_print_overview(commands, help ? stdout : stderr);
        call->reported = true;
        return help ? PV_OK : PV_ERROR_RULES;
    }
    if (strcmp(first, "--version") == 0) {
        printf("proviso %s\n", pv_version());
        return PV_OK;
    }
    const char *name = manual || completion ? NULL : words[help];
    pv_result *described;
    CLI_TRY(pv_options_new_for(name, cli_has_colour() ? PV_FOR_TERMINAL : PV_FOR_COMMAND,
                               &call->options, call->err));
    CLI_TRY(pv_options_describe(call->options, &described, call->err));
    pv_status status = cli_parse(described, table, call->err);
    pv_result_free(described);
    CLI_TRY(status);
    const json_t *options = json_object_get(*table, "options");
    if (manual) cli_print_manual(commands, options);
    if (completion) {
        const char *shell = words[1] ? words[1] : "";
        if (strcmp(shell, "bash") != 0 && strcmp(shell, "zsh") != 0)
            return cli_fail(call->err, PV_ERROR_USAGE, "--completion takes bash|zsh, not `%s`",
                            pv_show_text((pv_text){shell, strlen(shell)}).text);
        cli_print_completion(commands, options, *shell == 'z');
    }
    if (!name) return PV_OK;
    const cli_command *const *command = commands;
    while (strcmp((*command)->name, name) != 0) command++; // The library knows the same names.
    if (!(call->given = json_object())) return cli_fail_memory(call->err);
    CLI_TRY(read_words(call, *command, options, words + help + 1));
    if (!help && !cli_given(call, "help")) return run_command(call, *command);
    cli_print_help(*command, options);
    return PV_OK;
}

int main(int argc, char **argv) {
    // Both then arrive as errors, which discard any half-written output.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    pv_error err = {0};
    cli_call call = {.err = &err};
    json_t *table = NULL;
    pv_status status = dispatch(&call, argv + (argc > 0), &table);
    if (status == PV_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = cli_fail(&err, errno == EPIPE ? PV_ERROR_CANCELLED : PV_ERROR_IO,
                          "cannot write standard output: %s", strerror(errno));
    json_decref(table);
    json_decref(call.given);
    json_decref(call.report);
    pv_result_free(call.result);
    pv_data_free(call.data);
    pv_predictor_free(call.predictor);
    pv_model_free(call.model);
    pv_rules_free(call.rules);
    pv_rules_free(call.other_rules);
    pv_options_free(call.options);
    if (status == PV_OK) return call.unmet ? STATUS_UNMET : STATUS_MET;
    if (status == PV_ERROR_CANCELLED) { // A pipe closed: end as other filters do, without a word.
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    } else if (status != PV_ERROR_RULES || !call.reported) {
        cli_print_remark("error", err.message);
    }
    return STATUS_NOT_DONE;
}
