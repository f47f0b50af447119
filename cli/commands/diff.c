// `proviso diff`: what a change to the rules does.
#include "cli/proving.h"
#include "cli/show.h"
#include "compiler/prove/prove.h"

static pv_shown count_at(const json_t *object, const char *key) {
    return pv_show_count((uint64_t)json_integer_value(json_object_get(object, key)));
}

static bool says(const json_t *object, const char *key, const char *word) {
    return strcmp(json_string_value(json_object_get(object, key)), word) == 0;
}

static pv_status show_change(const json_t *change, pv_error *err) {
    fputs(says(change, "kind", "allowed")     ? "+ "
          : says(change, "kind", "forbidden") ? "- "
          : says(change, "kind", "note")      ? "note: "
                                              : "~ ",
          stdout);
    cli_print_flowed(json_object_get(change, "message"));
    pv_buffer text = {0};
    pv_buffer_puts(&text, "\n");
    json_t *example = json_object_get(change, "example");
    if (example) pv_diagnostics_render_example(example, &text);
    if (json_object_get(change, "rows"))
        pv_buffer_printf(&text, "      = rows of the data: %s\n", count_at(change, "rows").text);
    fputs(pv_buffer_string(&text), stdout);
    bool failed = text.failed;
    pv_buffer_free(&text);
    return failed ? pv_fail_memory(err) : PV_OK;
}

static void show_counts(const json_t *result) {
    printf("%s of %s rows change", count_at(result, "rows_changed").text,
           count_at(result, "rows").text);
    size_t index;
    const json_t *row;
    json_array_foreach (json_object_get(result, "first_changed"), index, row)
        printf("%s%lld", index ? ", " : ", starting with ", (long long)json_integer_value(row));
    if (json_integer_value(json_object_get(result, "rows_bad")))
        printf("; %s bad rows were skipped", count_at(result, "rows_bad").text);
    puts(".");
}

static pv_status show(const json_t *result, pv_error *err) {
    size_t index;
    const json_t *change;
    json_array_foreach (json_object_get(result, "changes"), index, change)
        PV_TRY(show_change(change, err));
    if (says(result, "equivalent", "refuted")) {
        puts("The row rules differ.");
    } else if (says(result, "equivalent", "not proved")) {
        puts("Not proved: no row was found on which the row rules differ, but there may be one.");
    } else {
        printf("Proved: the row rules are equivalent%s.\n",
               json_is_true(json_object_get(result, "differ")) ? " on the rows that both accept"
                                                               : "");
    }
    if (json_object_get(result, "rows")) show_counts(result);
    return PV_OK;
}

static pv_status run(cli_call *call, pv_error *err) {
    pv_prove_options options = {0};
    const pv_rules *rules[2];
    PV_TRY(cli_number(call, "--time-limit", 0.001, 1e15, &options.time_limit, err));
    for (size_t side = 0; side < 2; side++) {
        pv_program *program;
        PV_TRY(cli_read_program(call, call->operands[side], NULL, &program, err));
        PV_TRY(cli_start_proving(call, program, 2, &rules[side], err));
    }
    if (call->operand_count > 2) PV_TRY(cli_open_data(call, 2, &options.data, err));
    json_t *result;
    PV_TRY(pv_diff(rules[0], rules[1], &options, &call->job, &result, err));
    call->unmet = json_is_true(json_object_get(result, "differ")) ||
                  (cli_flag(call, "--strict") && says(result, "equivalent", "not proved"));
    if (call->json) return cli_print_json(result, err);
    pv_status status = show(result, err);
    json_decref(result);
    return status;
}

const cli_command cli_diff = {
    .name = "diff",
    .rank = 25,
    .usage = "OLD NEW [DATA]",
    .summary = "Show what a change to the rules does",
    .details = "Proves that the row rules are equivalent, or shows a row for each label that is "
               "newly allowed or forbidden. With data, it also counts the rows that change. Ends "
               "with status 1 if the rules differ.",
    .example = "proviso diff approved.req draft.req patients.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA,
    .options =
        (const cli_option[]){{"--strict", NULL, "end with status 1 unless equivalence is proved"},
                             {"--time-limit", "SECONDS", "for the proof (default: 10)"},
                             {0}},
    .run = run,
};
