#include "cli/help.h"

#include <string.h>

#include "cli/options.h"

enum { LINE_WIDTH = 100, HELP_COLUMN = 28 };

// Starts where the cursor is, at column `indent`.
static void print_wrapped(const char *text, int indent) {
    for (int column = indent; *text;) {
        int size = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + size > LINE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", size, text);
        text += size;
        if (*text == '\n') column = printf("\n%*s", indent, "") - 1;
        if (*text) text++;
    }
    putchar('\n');
}

void cli_print_overview(const cli_command *const *commands, size_t count, FILE *stream) {
    fputs("Proviso trains and runs classifiers whose outputs obey the rules that you write.\n\n"
          "Usage: proviso COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nRULES is a .req file or a compiled .so. DATA is CSV, TSV or JSON Lines, plain or "
          "gzipped,\nor arrays as NAME=FILE. `proviso COMMAND --help` shows the options and an "
          "example.\n\nExit status: 0 done, 1 done but a requirement is not met, 2 not done.\n",
          stream);
}

void cli_print_help(const cli_command *command) {
    printf("Usage: proviso %s %s [OPTIONS]\n\n", command->name, command->usage);
    print_wrapped(command->summary, 0);
    if (command->details) {
        putchar('\n');
        print_wrapped(command->details, 0);
    }
    puts("\nOptions:");
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)); i++) {
        int column = printf("  %s %s", option->name, option->value ? option->value : "");
        if (column + 2 > HELP_COLUMN) column = printf("\n") - 1;
        printf("%*s", HELP_COLUMN - column, "");
        print_wrapped(option->help, HELP_COLUMN);
    }
    printf("\nExample:\n  %s\n", command->example);
}
