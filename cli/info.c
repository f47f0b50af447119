// The command that shows what a model or a shared object holds.
#include <math.h>

#include "cli/cli.h"

enum { MOST_SHOWN = 40 };

static pv_status info(cli_call *call) {
    return pv_path_info(call->operands[0], call->options, &call->result, call->err);
}

static void print_input(const json_t *input) {
    pv_shown type = cli_text(input, "type");
    const json_t *shape = json_object_get(input, "shape");
    printf("  %s: %s%s", cli_text(input, "name").text, cli_flag(input, "exact") ? "exact " : "",
           type.text);
    if (strcmp(type.text, "one of") == 0) {
        putchar(' ');
        cli_print_list(json_object_get(input, "values"), MOST_SHOWN);
    }
    if (strcmp(type.text, "vector") == 0) printf("(%.0f)", cli_number(input, "width"));
    for (size_t i = 0; i < json_array_size(shape); i++)
        printf("%s%.0f%s", i ? ", " : "(", json_number_value(json_array_get(shape, i)),
               i + 1 < json_array_size(shape) ? "" : ")");
    pv_shown (*show)(double) = strcmp(type.text, "date") == 0 ? pv_show_date : pv_show_number;
    double low = cli_number(input, "low"), high = cli_number(input, "high");
    if (!isnan(low)) printf(" in %s..%s", show(low).text, show(isnan(high) ? INFINITY : high).text);
    puts(cli_flag(input, "optional") ? " optional" : "");
}

static void print_named_list(const char *title, const json_t *strings) {
    if (json_array_size(strings) == 0) return;
    printf("%s: ", title);
    cli_print_list(strings, MOST_SHOWN);
    putchar('\n');
}

// The record's figures and words. Its tables are for --json.
static void print_training(json_t *record) {
    puts("Training:");
    const char *key;
    json_t *value;
    json_object_foreach (record, key, value) {
        pv_shown name = pv_show_text((pv_text){key, strlen(key)});
        for (char *at = name.text; (at = strchr(at, '_'));) *at = ' ';
        if (json_is_string(value)) printf("  %s: %s\n", name.text, cli_string(value).text);
        if (json_is_boolean(value))
            printf("  %s: %s\n", name.text, json_is_true(value) ? "yes" : "no");
        if (json_is_number(value)) printf("  %s: %.10g\n", name.text, json_number_value(value));
    }
}

static void print_file(const json_t *file) {
    const json_t *source = json_object_get(file, "source");
    printf("\n--- %s", cli_text(file, "name").text);
    if (!source && !cli_count(file, "bytes")) // A workbook's size is not kept.
        printf(" (%s)", cli_text(file, "kind").text);
    else if (!source)
        printf(" (%s, %s)", cli_text(file, "kind").text,
               pv_show_counted(cli_count(file, "bytes"), "byte").text);
    putchar('\n');
    // A stored file may come from anyone, so it does not get to drive the terminal.
    const char *text = json_string_value(source);
    size_t size = json_string_length(source);
    for (size_t at = 0; at < size; at++)
        if ((unsigned char)text[at] >= ' ' || text[at] == '\n' || text[at] == '\t')
            putchar(text[at]);
    if (size && text[size - 1] != '\n') putchar('\n');
}

static pv_status show_info(cli_call *call, const json_t *report) {
    json_t *training = json_object_get(report, "training"), *item;
    size_t index;
    printf("Fingerprint: %s\n", cli_text(report, "fingerprint").text);
    printf("Label column: %s\n", cli_text(report, "label_column").text);
    print_named_list("Labels", json_object_get(report, "labels"));
    if (json_is_string(json_object_get(report, "fallback")))
        printf("Fallback: %s\n", cli_text(report, "fallback").text);
    json_array_foreach (json_object_get(report, "inputs"), index, item) {
        if (!index) puts("Inputs:");
        print_input(item);
    }
    print_named_list("Hidden", json_object_get(report, "hidden"));
    print_named_list("Set", json_object_get(report, "settings"));
    printf("Rules: %s\n", pv_show_count(json_array_size(json_object_get(report, "rules"))).text);
    if (training) print_training(training);
    const char *column, *lead = "Importances:\n";
    json_object_foreach (json_object_get(report, "importances"), column, item) {
        printf("%s  %s: %.1f%%\n", lead, pv_show_text((pv_text){column, strlen(column)}).text,
               100 * json_number_value(item));
        lead = "";
    }
    CLI_TRY(cli_print_expectations(json_object_get(training, "expectations"), stdout, call->err));
    json_array_foreach (json_object_get(report, "files"), index, item) print_file(item);
    return PV_OK;
}

const cli_command cli_info = {
    .name = "info",
    .usage = "MODEL|FILE.so",
    .summary = "Show what a model or a compiled rule file holds",
    .details = "It never runs the shared object's code.",
    .example = "proviso info therapy.pvm",
    .least_operands = 1,
    .most_operands = 1,
    .run = info,
    .show = show_info,
};
