// `proviso check`: the mistakes in a rule file, and what can be proved of it.
#include "cli/proving.h"
#include "cli/show.h"
#include "compiler/prove/prove.h"

typedef struct findings {
    pv_diagnostics diagnostics;
    pv_check_report report;
} findings;

static pv_status show_diagnostics(const pv_diagnostics *diagnostics, bool quiet, pv_error *err) {
    pv_buffer text = {0};
    for (size_t i = 0; i < diagnostics->count; i++) {
        pv_diagnostics one = {.items = &diagnostics->items[i], .count = 1};
        if (!quiet || one.items->level != PV_LEVEL_NOTE)
            pv_diagnostics_render(&one, cli_has_colour(stderr), &text);
    }
    fputs(pv_buffer_string(&text), stderr);
    bool failed = text.failed;
    pv_buffer_free(&text);
    return failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status show_data(const json_t *result, const pv_verify_report *data, pv_error *err) {
    const pv_decide_report *rows = &data->decisions;
    uint64_t good = rows->rows - rows->bad;
    bool labelled = data->unlabelled < good;
    printf("\n%s: %s with no allowed label, %s bad, %s with none recorded.\n",
           pv_show_counted(rows->rows, "row").text, pv_show_count(rows->fallback + rows->none).text,
           pv_show_count(rows->bad).text, pv_show_count(data->unlabelled).text);
    cli_grid grid = {.columns = 3 + labelled};
    static const char *const headings[] = {"rule", "fires", "share", "contradicts"};
    for (size_t i = 0; i < grid.columns; i++) cli_grid_add(&grid, "%s", headings[i]);
    size_t index;
    const json_t *rule;
    json_array_foreach (json_object_get(result, "rules"), index, rule) {
        const json_t *fires = json_object_get(rule, "fires");
        json_int_t count = json_integer_value(fires);
        json_int_t against = json_integer_value(json_object_get(rule, "contradicts"));
        cli_grid_add(&grid, "%s", cli_json_text(json_object_get(rule, "rule")).text);
        if (json_is_null(fires)) {
            for (size_t i = 0; i < 2; i++) cli_grid_add(&grid, "%s", "");
        } else {
            cli_grid_add(&grid, "%s", pv_show_count((uint64_t)count).text);
            cli_grid_add(&grid, "%.1f%%", good ? 100.0 * (double)count / (double)good : 0);
        }
        if (labelled) cli_grid_add(&grid, "%s", pv_show_count((uint64_t)against).text);
    }
    return cli_grid_print(&grid, stdout, err);
}

static void show_proofs(const pv_program *program, const findings *found) {
    bool falls_back = found->report.total == PV_REFUTED && program->fallback.data;
    printf("%-10s  every row has an allowed label%s\n",
           pv_proof_name(falls_back ? PV_PROVED : found->report.total),
           falls_back ? ", or gets the fallback" : "");
    for (size_t i = 0; i < program->claim_count; i++) {
        printf("%-10s  %s\n", pv_proof_name(found->report.tests[i]),
               pv_show_text(program->claims[i].title).text);
    }
    size_t counts[3] = {0};
    for (size_t i = 0; i < found->diagnostics.count; i++)
        counts[found->diagnostics.items[i].level]++;
    printf("%s, %s: %s, %s, %s.\n", pv_show_counted(program->rule_count, "rule").text,
           pv_show_counted(pv_label_count(program), "label").text,
           pv_show_counted(counts[PV_LEVEL_ERROR], "error").text,
           pv_show_counted(counts[PV_LEVEL_WARNING], "warning").text,
           pv_show_counted(counts[PV_LEVEL_NOTE], "note").text);
}

// `program` is NULL when the rules do not compile.
static pv_status show(const cli_call *call, const pv_program *program, const findings *found,
                      pv_error *err) {
    json_t *result = pv_check_json(program, &found->diagnostics, &found->report);
    if (call->json || !result) return cli_print_json(result, err);
    pv_status status = show_diagnostics(&found->diagnostics, call->quiet, err);
    if (status == PV_OK && program) show_proofs(program, found);
    if (status == PV_OK && found->report.has_data)
        status = show_data(result, &found->report.data, err);
    json_decref(result);
    return status;
}

static pv_status check(cli_call *call, findings *found, pv_error *err) {
    pv_prove_options options = {0};
    pv_program *program;
    const pv_rules *rules;
    PV_TRY(cli_number(call, "--time-limit", 0.001, 1e15, &options.time_limit, err));
    pv_status status =
        cli_read_program(call, call->operands[0], &found->diagnostics, &program, err);
    if (status != PV_OK && found->diagnostics.error_count)
        call->reported = show(call, NULL, found, err) == PV_OK;
    PV_TRY(status);
    PV_TRY(cli_start_proving(call, program, 1, &rules, err));
    if (call->operand_count > 1) PV_TRY(cli_open_data(call, 1, &options.data, err));
    PV_TRY(pv_check(rules, &options, &call->job, &found->diagnostics, &found->report, err));
    call->unmet =
        found->diagnostics.error_count ||
        (cli_flag(call, "--strict") && pv_check_left_open(pv_rules_program(rules), &found->report));
    return show(call, pv_rules_program(rules), found, err);
}

static pv_status run(cli_call *call, pv_error *err) {
    findings found = {0};
    pv_status status = check(call, &found, err);
    pv_check_report_free(&found.report);
    pv_diagnostics_free(&found.diagnostics);
    return status;
}

const cli_command cli_check = {
    .name = "check",
    .rank = 20,
    .usage = "RULES [DATA]",
    .summary = "Find the mistakes in a rule file, and prove its tests",
    .details = "Reasons about every possible row: rules that collide, tests that fail, limits that "
               "contradict each other and rules that do nothing. With data, it also counts how "
               "often each rule fires and how many recorded labels it contradicts.",
    .example = "proviso check therapy.req patients.csv",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA,
    .options = (const cli_option[]){{"--strict", NULL,
                                     "end with status 1 if totality or a test is not proved"},
                                    {"--time-limit", "SECONDS", "for all the proofs (default: 10)"},
                                    {0}},
    .run = run,
};
