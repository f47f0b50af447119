// --help, the man page and the shells' completion, all from the library's table of options.
#include "cli/cli.h"

enum { LINE_WIDTH = 100, HELP_COLUMN = 28 };

static const char operands[] =
    "RULES is a .req file, a compiled .so or a model. DATA is an .xlsx workbook; CSV, TSV or JSON\n"
    "Lines, plain or gzipped; or arrays as NAME=FILE.";

static bool takes(const cli_command *command, const json_t *option) {
    size_t index;
    const json_t *name;
    json_array_foreach (json_object_get(option, "commands"), index, name) {
        if (strcmp(json_string_value(name), command->name) == 0) return true;
    }
    return false;
}

static pv_shown name_of(const json_t *option) {
    const char *name = json_string_value(json_object_get(option, "name"));
    pv_shown shown = {"-o"};
    if (strcmp(name, "output") != 0) snprintf(shown.text, sizeof shown.text, "--%s", name);
    return shown;
}

typedef struct help {
    char text[512];
} help;

static void add(help *to, const char *before, const char *text, const char *after) {
    size_t size = strlen(to->text);
    snprintf(to->text + size, sizeof to->text - size, "%s%s%s", before, text, after);
}

// With its default, or with the learners that take it and theirs.
static help help_of(const json_t *option) {
    help made = {0};
    const char *learner, *lead = " (for ";
    json_t *initial = json_object_get(option, "default");
    add(&made, "", json_string_value(json_object_get(option, "help")), "");
    if (json_is_string(initial)) add(&made, " (default: ", json_string_value(initial), ")");
    json_object_foreach (json_object_get(option, "learners"), learner, initial) {
        add(&made, lead, learner, "");
        if (json_is_string(initial)) add(&made, ", default ", json_string_value(initial), "");
        lead = "; ";
    }
    if (*lead == ';') add(&made, "", "", ")");
    return made;
}

// Starts where the cursor is, at column `indent`.
static void print_wrapped(const char *text, int indent) {
    for (int column = indent; *text;) {
        int size = (int)strcspn(text, " ");
        if (column > indent && column + 1 + size > LINE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", size, text);
        text += size + (text[size] == ' ');
    }
    putchar('\n');
}

void cli_print_overview(const cli_command *const *commands, FILE *stream) {
    fputs("Proviso trains and runs classifiers whose outputs obey the rules that you write.\n\n"
          "Usage: proviso COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:\n",
          stream);
    for (; *commands; commands++)
        fprintf(stream, "  %-9s %s\n", (*commands)->name, (*commands)->summary);
    fprintf(stream,
            "\n%s\n`proviso COMMAND --help` shows the options and an example.\n\n"
            "Exit status: 0 done, 1 done but a requirement is not met, 2 not done.\n",
            operands);
}

void cli_print_help(const cli_command *command, const json_t *options) {
    printf("Usage: proviso %s %s [OPTIONS]\n\n", command->name, command->usage);
    print_wrapped(command->summary, 0);
    if (command->details) {
        putchar('\n');
        print_wrapped(command->details, 0);
    }
    puts("\nOptions:");
    size_t index;
    const json_t *option;
    json_array_foreach (options, index, option) {
        int column = printf("  %s %s", name_of(option).text, cli_text(option, "value").text);
        if (column + 2 > HELP_COLUMN) column = printf("\n") - 1;
        printf("%*s", HELP_COLUMN - column, "");
        print_wrapped(help_of(option).text, HELP_COLUMN);
    }
    printf("\nExample:\n  %s\n", command->example);
}

static void print_roff(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    for (const char *at = text; *at; at++) {
        if (*at == '-' || *at == '\\') putchar('\\');
        if (*at == '.' || *at == '\'') fputs("\\&", stdout); // or a line could pass for a request
        putchar(*at);
    }
    fputs(after, stdout);
}

// Those of `command` alone, or with NULL those that all the commands take.
static void print_manual_options(const cli_command *const *commands, const cli_command *command,
                                 const json_t *options) {
    size_t index;
    const json_t *option;
    json_array_foreach (options, index, option) {
        bool universal = true;
        for (size_t i = 0; commands[i]; i++) universal &= takes(commands[i], option);
        if (command ? universal || !takes(command, option) : !universal) continue;
        print_roff(".TP\n\\fB", name_of(option).text, "\\fR ");
        print_roff("\\fI", cli_text(option, "value").text, "\\fR\n");
        print_roff("", help_of(option).text, "\n");
    }
}

void cli_print_manual(const cli_command *const *commands, const json_t *options) {
    printf(".TH PROVISO 1 \"\" \"Proviso %s\"\n", pv_version());
    puts(".SH NAME\nproviso \\- train and run classifiers whose outputs obey rules\n"
         ".SH SYNOPSIS\n\\fBproviso\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR] [\\fIOPTIONS\\fR]\n"
         ".SH DESCRIPTION");
    print_roff("", operands, "\n.SH OPTIONS\nEvery command takes these.\n");
    print_manual_options(commands, NULL, options);
    puts(".SH COMMANDS");
    for (const cli_command *const *command = commands; *command; command++) {
        print_roff(".SS proviso ", (*command)->name, " ");
        print_roff("", (*command)->usage, "\n");
        print_roff("", (*command)->summary, ".\n");
        if ((*command)->details) print_roff("", (*command)->details, "\n");
        print_roff(".PP\n.EX\n", (*command)->example, "\n.EE\n");
        print_manual_options(commands, *command, options);
    }
    puts(".SH EXIT STATUS\n.TP\n0\nDone, and every requirement is met.\n"
         ".TP\n1\nDone, and a requirement is not met.\n.TP\n2\nNot done.\n"
         ".SH ENVIRONMENT\n.TP\nPROVISO_CACHE\nThe folder for compiled rules.\n"
         ".TP\nPROVISO_CC\nThe C compiler.\n"
         ".TP\nPROVISO_TOKEN\nThe bearer token that the server wants.\n"
         ".TP\nNO_COLOR\nTurns colour off.");
}

// One case of the shell function for each option with choices, and one for the options' names.
static void print_completion_cases(const cli_command *command, const json_t *options) {
    size_t index;
    const json_t *option;
    json_array_foreach (options, index, option) {
        pv_shown words = cli_text(option, "value");
        if (!takes(command, option) || !strchr(words.text, '|')) continue;
        for (char *at = words.text; (at = strchr(at, '|'));) *at = ' ';
        printf("    '%s %s '*) offers='%s' ;;\n", command->name, name_of(option).text, words.text);
    }
    printf("    '%s '*' -'*) offers='", command->name);
    json_array_foreach (options, index, option) {
        if (takes(command, option)) printf("%s ", name_of(option).text);
    }
    puts("' ;;");
}

void cli_print_completion(const cli_command *const *commands, const json_t *options, bool zsh) {
    puts(zsh ? "#compdef proviso\nlocal offers=\n"
               "case \"${words[2]} ${words[CURRENT-1]} ${words[CURRENT]}\" in"
             : "_proviso() {\n    local offers= current=${COMP_WORDS[COMP_CWORD]}\n"
               "    case \"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD-1]} $current\" in");
    for (size_t i = 0; commands[i]; i++) print_completion_cases(commands[i], options);
    printf("%s && offers='--help --version",
           zsh ? "esac\n(( CURRENT == 2 ))" : "    esac\n    [ \"$COMP_CWORD\" = 1 ]");
    for (size_t i = 0; commands[i]; i++) printf(" %s", commands[i]->name);
    puts(zsh ? "'\nif [[ -n $offers ]]; then compadd -- ${=offers}; else _files; fi"
             : "'\n    COMPREPLY=($(compgen -W \"$offers\" -- \"$current\"))\n}\n"
               "complete -o default -F _proviso proviso");
}
