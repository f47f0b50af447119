// Finds the command, runs it, and turns its result into an exit status.
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "cli/help.h"
#include "cli/manual.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/show.h"

enum { STATUS_MET, STATUS_UNMET, STATUS_NOT_DONE };

#define COMMAND(name) extern const cli_command cli_##name;
#include "commands.inc"
#undef COMMAND

struct cli_cleanup {
    void (*release)(void *);
    void *object;
    struct cli_cleanup *earlier;
};

pv_status cli_defer(cli_call *call, void (*release)(void *), void *object, pv_error *err) {
    struct cli_cleanup *cleanup = PV_NEW(&call->arena, struct cli_cleanup, 1);
    if (!cleanup) {
        release(object);
        return pv_fail_memory(err);
    }
    *cleanup = (struct cli_cleanup){release, object, call->cleanups};
    call->cleanups = cleanup;
    return PV_OK;
}

static int by_rank(const void *a, const void *b) {
    return (*(const cli_command *const *)a)->rank - (*(const cli_command *const *)b)->rank;
}

static pv_status find_command(const cli_command *const *commands, size_t count, const char *name,
                              const cli_command **out, pv_error *err) {
    pv_suggestion suggestion = {.word = pv_text_of(name)};
    for (size_t i = 0; i < count; i++) {
        *out = commands[i];
        if (strcmp(commands[i]->name, name) == 0) return PV_OK;
        pv_suggestion_offer(&suggestion, pv_text_of(commands[i]->name));
    }
    if (suggestion.best.data) {
        return pv_fail(err, PV_ERROR_USAGE, "there is no command `%s`; did you mean `%s`?",
                       pv_show_text(suggestion.word).text, suggestion.best.data);
    }
    return pv_fail(err, PV_ERROR_USAGE, "there is no command `%s`; see `proviso --help`",
                   pv_show_text(suggestion.word).text);
}

static pv_status run_command(cli_call *call, pv_error *err) {
    const cli_command *command = call->command;
    if (call->operand_count < command->least_operands ||
        call->operand_count > command->most_operands) {
        return pv_fail(err, PV_ERROR_USAGE, "too %s arguments\nUsage: proviso %s %s\nExample: %s",
                       call->operand_count < command->least_operands ? "few" : "many",
                       command->name, command->usage, command->example);
    }
    call->json = cli_flag(call, "--json");
    call->quiet = cli_flag(call, "--quiet");
    call->read = (pv_read_options){.delimiter = cli_text(call, "--delimiter"),
                                   .decimal = cli_text(call, "--decimal"),
                                   .dates = cli_text(call, "--dates"),
                                   .encoding = cli_text(call, "--encoding"),
                                   .columns = cli_text(call, "--columns"),
                                   .skip_bad_rows = cli_choice(call, "--bad-rows") == 1};
    size_t threads = 0;
    PV_TRY(cli_count(call, "--threads", 1, 1024, &threads, err));
    PV_TRY(pv_pool_new(threads, &call->job.pool, err));
    cli_progress_attach(call);
    return command->run(call, err);
}

static pv_status dispatch(cli_call *call, char **words, size_t count, pv_error *err) {
    const cli_command *commands[] = {
#define COMMAND(name) &cli_##name,
#include "commands.inc" // NOLINT(readability-duplicate-include)
    };
    qsort(commands, PV_COUNT(commands), sizeof *commands, by_rank);
    bool help = count && (strcmp(words[0], "help") == 0 || strcmp(words[0], "--help") == 0 ||
                          strcmp(words[0], "-h") == 0);
    if (count == (size_t)help) {
        cli_print_overview(commands, PV_COUNT(commands), help ? stdout : stderr);
        call->reported = true;
        return help ? PV_OK : pv_fail(err, PV_ERROR_USAGE, "no command");
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("proviso " PV_VERSION);
        return PV_OK;
    }
    if (strcmp(words[0], "--manual") == 0) {
        cli_print_manual(commands, PV_COUNT(commands));
        return PV_OK;
    }
    if (strcmp(words[0], "--completion") == 0)
        return cli_print_completion(commands, PV_COUNT(commands), count > 1 ? words[1] : "", err);
    PV_TRY(find_command(commands, PV_COUNT(commands), words[help], &call->command, err));
    PV_TRY(cli_parse(call, words + help + 1, count - help - 1, err));
    if (!help && !cli_flag(call, "--help")) return run_command(call, err);
    cli_print_help(call->command);
    return PV_OK;
}

static pv_status flush_results(pv_error *err) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return PV_OK;
    return pv_fail(err, errno == EPIPE ? PV_ERROR_CANCELLED : PV_ERROR_IO,
                   "cannot write standard output: %s", strerror(errno));
}

int main(int argc, char **argv) {
    // Both then arrive as errors, which discard any half-written output.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    cli_call call = {0};
    pv_error err = {0};
    pv_status status = dispatch(&call, argv + 1, argc > 0 ? (size_t)argc - 1 : 0, &err);
    cli_progress_clear();
    if (status == PV_OK) status = flush_results(&err);
    for (struct cli_cleanup *cleanup = call.cleanups; cleanup; cleanup = cleanup->earlier)
        cleanup->release(cleanup->object);
    pv_pool_free(call.job.pool);
    pv_arena_free(&call.arena);
    if (status == PV_OK) return call.unmet ? STATUS_UNMET : STATUS_MET;
    if (status == PV_ERROR_CANCELLED) { // A pipe closed: end as other filters do, without a word.
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
        return STATUS_NOT_DONE;
    }
    if (!call.reported) cli_print_remark(PV_LEVEL_ERROR, err.message);
    return STATUS_NOT_DONE;
}
