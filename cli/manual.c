#include "cli/manual.h"

#include <stdio.h>
#include <string.h>

#include "cli/options.h"
#include "runtime/base/setting.h"

static void print_roff(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    for (const char *at = text; *at; at++) {
        if (*at == '-' || *at == '\\') putchar('\\');
        if (*at == '.' || *at == '\'') fputs("\\&", stdout); // or a line could pass for a request
        putchar(*at);
    }
    fputs(after, stdout);
}

static void print_manual_option(const cli_option *option) {
    print_roff(".TP\n\\fB", option->name, "\\fR ");
    print_roff("\\fI", option->value ? option->value : "", "\\fR\n");
    print_roff("", option->help, "\n");
}

static bool is_universal(const cli_option *option) {
    for (size_t i = 0; cli_option_at(&(cli_command){0}, i); i++)
        if (cli_option_at(&(cli_command){0}, i) == option) return true;
    return false;
}

void cli_print_manual(const cli_command *const *commands, size_t count) {
    const cli_option *option;
    puts(".TH PROVISO 1 \"\" \"Proviso " PV_VERSION "\"\n"
         ".SH NAME\nproviso \\- train and run classifiers whose outputs obey rules\n"
         ".SH SYNOPSIS\n\\fBproviso\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR] [\\fIOPTIONS\\fR]\n"
         ".SH DESCRIPTION\nRULES is a .req file or a compiled .so. DATA is CSV, TSV or JSON Lines, "
         "plain or gzipped, or arrays as NAME=FILE.\n.SH OPTIONS\nEvery command takes these.");
    for (size_t i = 0; (option = cli_option_at(&(cli_command){0}, i)); i++)
        print_manual_option(option);
    puts(".SH COMMANDS");
    for (const cli_command *const *command = commands; command < commands + count; command++) {
        print_roff(".SS proviso ", (*command)->name, " ");
        print_roff("", (*command)->usage, "\n");
        print_roff("", (*command)->summary, ".\n");
        if ((*command)->details) print_roff("", (*command)->details, "\n");
        print_roff(".PP\n.EX\n", (*command)->example, "\n.EE\n");
        for (size_t i = 0; (option = cli_option_at(*command, i)); i++)
            if (!is_universal(option)) print_manual_option(option);
    }
    puts(".SH EXIT STATUS\n.TP\n0\nDone, and every requirement is met.\n"
         ".TP\n1\nDone, and a requirement is not met.\n.TP\n2\nNot done.\n"
         ".SH ENVIRONMENT\n.TP\nPROVISO_CACHE\nThe folder for compiled rules.\n"
         ".TP\nPROVISO_CC\nThe C compiler.\n.TP\nNO_COLOR\nTurns colour off.");
}

// One case of the shell function for each option with choices, and one for the options' names.
static void print_completion_cases(const cli_command *command) {
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)); i++) {
        if (!option->value || !strchr(option->value, '|')) continue;
        printf("    '%s %s '*) offers='", command->name, option->name);
        for (const char *at = option->value; *at; at++) putchar(*at == '|' ? ' ' : *at);
        puts("' ;;");
    }
    printf("    '%s '*' -'*) offers='", command->name);
    for (size_t i = 0; (option = cli_option_at(command, i)); i++) printf("%s ", option->name);
    puts("' ;;");
}

static void print_bash(const cli_command *const *commands, size_t count) {
    puts("_proviso() {\n    local offers= current=${COMP_WORDS[COMP_CWORD]}\n"
         "    case \"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD-1]} $current\" in");
    for (size_t i = 0; i < count; i++) print_completion_cases(commands[i]);
    fputs("    esac\n    [ \"$COMP_CWORD\" = 1 ] && offers='--help --version", stdout);
    for (size_t i = 0; i < count; i++) printf(" %s", commands[i]->name);
    puts("'\n    COMPREPLY=($(compgen -W \"$offers\" -- \"$current\"))\n}\n"
         "complete -o default -F _proviso proviso");
}

static void print_zsh(const cli_command *const *commands, size_t count) {
    puts("#compdef proviso\nlocal offers=\n"
         "case \"${words[2]} ${words[CURRENT-1]} ${words[CURRENT]}\" in");
    for (size_t i = 0; i < count; i++) print_completion_cases(commands[i]);
    fputs("esac\n(( CURRENT == 2 )) && offers='--help --version", stdout);
    for (size_t i = 0; i < count; i++) printf(" %s", commands[i]->name);
    puts("'\nif [[ -n $offers ]]; then compadd -- ${=offers}; else _files; fi");
}

pv_status cli_print_completion(const cli_command *const *commands, size_t count, const char *shell,
                               pv_error *err) {
    unsigned zsh;
    PV_TRY(pv_setting_choice("--completion", shell, "bash|zsh", &zsh, err));
    (zsh ? print_zsh : print_bash)(commands, count);
    return PV_OK;
}
