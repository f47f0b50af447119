#include "runtime/decide/explain.h"
#include "cli/decider.h"
#include "cli/progress.h"
#include "cli/show.h"

enum { MOST_LABELS_SHOWN = 20 };

static pv_shown member(const json_t *object, const char *key) {
    return cli_json_text(json_object_get(object, key));
}

static void print_rule(const json_t *rule) {
    printf("rule %s", member(rule, "rule").text);
    const json_t *reason = json_object_get(rule, "reason");
    if (json_string_length(reason) == 0) return;
    fputs(" \"", stdout);
    cli_print_flowed(reason);
    putchar('"');
}

static void print_cause(const json_t *cause) {
    fputs("  ", stdout);
    cli_print_list(json_object_get(cause, "labels"), MOST_LABELS_SHOWN);
    fputs("\n    by ", stdout);
    print_rule(cause);
    if (json_is_string(json_object_get(cause, "binding")))
        printf(", for %s", member(cause, "binding").text);
    printf("\n    %s:%lld: ", member(cause, "file").text,
           json_integer_value(json_object_get(cause, "line")));
    cli_print_flowed(json_object_get(cause, "statement"));
    const char *name, *lead = "\n    because ";
    json_t *value;
    json_object_foreach (json_object_get(cause, "values"), name, value) {
        printf("%s%s is ", lead, pv_show_text(pv_text_of(name)).text);
        cli_print_flowed(value);
        lead = ", ";
    }
    size_t index;
    json_array_foreach (json_object_get(cause, "table_rows"), index, value) {
        fputs("\n    matching ", stdout);
        cli_print_flowed(value);
    }
    putchar('\n');
}

static void print_decision(const json_t *story) {
    const json_t *preferred = json_object_get(story, "preferred");
    const json_t *best = json_object_get(story, "best_allowed");
    const json_t *probability = json_object_get(story, "probability");
    printf("The model preferred: %s\n", cli_json_text(preferred).text);
    if (!json_equal(preferred, best) &&
        json_is_true(json_object_get(story, "trained_through_rules"))) {
        puts("  It was trained through its rules, so its scores for forbidden labels mean little:\n"
             "  this is not what a model trained with no rules would say.");
    }
    size_t index;
    json_t *mover;
    json_array_foreach (json_object_get(story, "moved_by"), index, mover) {
        printf("Moved from %s by ", cli_json_text(best).text);
        print_rule(mover);
        putchar('\n');
    }
    if (json_is_number(probability)) {
        printf("Output: %s (probability %.1f%% among the allowed)\n",
               member(story, "prediction").text, 100 * json_number_value(probability));
    }
}

static void print_story(const json_t *story, const char *status) {
    printf("Row %s\n",
           pv_show_count((uint64_t)json_integer_value(json_object_get(story, "row"))).text);
    if (strcmp(status, "bad") == 0) {
        puts("The row is bad, so it gets no label and no fallback.");
        return;
    }
    const json_t *causes = json_object_get(story, "forbidden");
    const json_t *allowed = json_object_get(story, "allowed");
    puts(json_array_size(causes) ? "Forbidden:" : "Forbidden: nothing");
    for (size_t i = 0; i < json_array_size(causes); i++) print_cause(json_array_get(causes, i));
    fputs(json_array_size(allowed) ? "Allowed: " : "Allowed: nothing", stdout);
    cli_print_list(allowed, MOST_LABELS_SHOWN);
    putchar('\n');
    if (json_object_get(story, "preferred")) print_decision(story);
    if (strcmp(status, "fallback") == 0)
        printf("Output: %s (the fallback)\n", member(story, "fallback").text);
    if (strcmp(status, "none") == 0) puts("Output: nothing, because there is no `fallback`");
    if (strcmp(status, "infeasible") == 0) puts("Output: nothing, because no labelling obeys");
}

static pv_status run(cli_call *call, pv_error *err) {
    size_t row = 0;
    PV_TRY(cli_count(call, "--row", 1, SIZE_MAX, &row, err));
    if (!row) return pv_fail(err, PV_ERROR_USAGE, "say which row to explain: --row N, from 1");
    const char *path = call->operands[0];
    bool has_model = cli_is_model(path) && !cli_flag(call, "--scores");
    if (!has_model && cli_flag(call, "--rules"))
        return pv_fail(err, PV_ERROR_USAGE, "--rules goes with a model, and without --scores");
    pv_decider decider;
    pv_source *source;
    json_t *story;
    PV_TRY((has_model ? cli_decider_of_model : cli_decider_of_rules)(call, path, &decider, err));
    PV_TRY(cli_open_data(call, 1, &source, err));
    PV_TRY(pv_explain(&decider, source, row, &call->job, &story, err));
    if (!pv_decider_has_scores(&decider) &&
        pv_program_has_batch_rules(pv_rules_program(decider.rules))) {
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "what batch rules do depends on scores: give a model, or --scores FILE");
    }
    pv_shown status = member(story, "status");
    call->unmet = strcmp(status.text, "none") == 0 || strcmp(status.text, "infeasible") == 0;
    if (call->json) return cli_print_json(story, err);
    cli_progress_clear();
    print_story(story, status.text);
    json_decref(story);
    return PV_OK;
}

const cli_command cli_explain = {
    .name = "explain",
    .rank = 100,
    .usage = "RULES|MODEL DATA --row N",
    .summary = "Show which rules forbade which labels on one row, and what came out",
    .example = "proviso explain therapy.pvm patients.csv --row 17",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_SOLVES_BATCH,
    .options = (const cli_option[]){{"--row", "N", "counting from 1, without the header"},
                                    CLI_RULES_OPTION,
                                    CLI_SCORES_OPTIONS,
                                    {"--fixed", "COLUMN", "rows with a label there keep it"},
                                    {0}},
    .run = run,
};
