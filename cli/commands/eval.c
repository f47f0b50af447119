#include "cli/decider.h"
#include "cli/expectations.h"
#include "runtime/certify/evaluation.h"

// A wider matrix than this does not fit a terminal.
enum { MOST_MATRIX_LABELS = 12, MOST_MISTAKES_SHOWN = 10 };

static void add_result(cli_grid *grid, const char *title, uint64_t right, uint64_t judged,
                       uint64_t breaches) {
    cli_grid_add(grid, "%s", title);
    if (judged)
        cli_grid_add(grid, "%.2f%%", 100.0 * (double)right / (double)judged);
    else
        cli_grid_add(grid, "-");
    cli_grid_add(grid, "%s", pv_show_count(breaches).text);
}

// Statistical rules are in the weights, so they cannot be taken away.
static bool has_only_expectations(const pv_program *program) {
    for (size_t i = 0; i < program->statement_count; i++)
        if (program->statements[i].kind != PV_STATEMENT_EXPECT) return false;
    return program->statement_count > 0;
}

static pv_status print_results(const pv_decider *decider, const pv_evaluation *evaluation,
                               pv_error *err) {
    bool through = pv_model_learnt_through_rules(decider->model);
    cli_grid grid = {.columns = 3};
    cli_grid_add(&grid, "%s", pv_show_counted(evaluation->judged, "row").text);
    cli_grid_add(&grid, "accuracy");
    cli_grid_add(&grid, "breaches");
    add_result(&grid, "with the rules", evaluation->right, evaluation->judged,
               evaluation->breaches);
    if (has_only_expectations(pv_rules_program(decider->rules)))
        return cli_grid_print(&grid, stdout, err);
    add_result(&grid, through ? "with the rules taken away*" : "without the rules",
               evaluation->right_without_rules, evaluation->judged,
               evaluation->breaches_without_rules);
    PV_TRY(cli_grid_print(&grid, stdout, err));
    if (through) {
        puts("* This model was trained through its rules, so it never learnt what they decide. "
             "This is not\n  what a model trained with no rules would do: `train --compare` shows "
             "that.");
    }
    return PV_OK;
}

static pv_shown side_name(const pv_program *program, size_t side) {
    if (side < pv_label_count(program)) return pv_show_text(program->label.values[side]);
    return pv_show_text(program->fallback.data ? program->fallback : pv_text_of("(none)"));
}

static pv_status print_matrix(const pv_program *program, const uint64_t *confusion, pv_error *err) {
    size_t labels = pv_label_count(program), sides = labels + 1, rows = labels, columns = labels;
    for (size_t side = 0; side < sides; side++) {
        if (confusion[labels * sides + side]) rows = sides;
        if (confusion[side * sides + labels]) columns = sides;
    }
    // Names are too wide for headings, so the columns carry the rows' numbers.
    cli_grid grid = {.columns = columns + 2};
    cli_grid_add(&grid, "%s", "");
    cli_grid_add(&grid, "recorded \\ predicted");
    for (size_t column = 0; column < labels; column++) cli_grid_add(&grid, "(%zu)", column + 1);
    if (columns > labels) cli_grid_add(&grid, "%s", side_name(program, labels).text);
    for (size_t row = 0; row < rows; row++) {
        cli_grid_add(&grid, row < labels ? "(%zu)" : "", row + 1);
        cli_grid_add(&grid, "%s", side_name(program, row).text);
        for (size_t column = 0; column < columns; column++)
            cli_grid_add(&grid, "%s", pv_show_count(confusion[row * sides + column]).text);
    }
    return cli_grid_print(&grid, stdout, err);
}

// Takes the cells that it prints out of the matrix.
static pv_status print_mistakes(const pv_program *program, uint64_t *confusion, pv_error *err) {
    size_t sides = pv_label_count(program) + 1;
    for (size_t side = 0; side < sides; side++) confusion[side * sides + side] = 0;
    puts("The commonest mistakes (--json has the whole confusion matrix):");
    cli_grid grid = {.columns = 3};
    cli_grid_add(&grid, "recorded");
    cli_grid_add(&grid, "predicted");
    cli_grid_add(&grid, "rows");
    for (size_t shown = 0; shown < MOST_MISTAKES_SHOWN; shown++) {
        size_t worst = 0;
        for (size_t cell = 1; cell < sides * sides; cell++)
            if (confusion[cell] > confusion[worst]) worst = cell;
        if (!confusion[worst]) break;
        cli_grid_add(&grid, "%s", side_name(program, worst / sides).text);
        cli_grid_add(&grid, "%s", side_name(program, worst % sides).text);
        cli_grid_add(&grid, "%s", pv_show_count(confusion[worst]).text);
        confusion[worst] = 0;
    }
    return cli_grid_print(&grid, stdout, err);
}

static pv_status tell(cli_call *call, const pv_decider *decider, pv_evaluation *evaluation,
                      pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    uint64_t unlabelled =
        evaluation->decisions.rows - evaluation->decisions.bad - evaluation->judged;
    if (unlabelled) {
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "%s had no recorded label to judge",
                      pv_show_counted(unlabelled, "row").text);
    }
    cli_report_unlabelled(call, &evaluation->decisions);
    call->unmet |= evaluation->breaches || !evaluation->expectations_met;
    if (call->json) return cli_print_json(pv_evaluation_json(decider, evaluation), err);
    PV_TRY(print_results(decider, evaluation, err));
    if (json_array_size(evaluation->expectations)) putchar('\n');
    PV_TRY(cli_expectations_print(evaluation->expectations, stdout, err));
    if (!evaluation->confusion) return PV_OK;
    putchar('\n');
    if (pv_label_count(program) <= MOST_MATRIX_LABELS)
        return print_matrix(program, evaluation->confusion, err);
    return print_mistakes(program, evaluation->confusion, err);
}

static pv_status run(cli_call *call, pv_error *err) {
    pv_decider decider;
    pv_source *source;
    PV_TRY(cli_decider_of_model(call, call->operands[0], &decider, err));
    PV_TRY(cli_open_data(call, 1, &source, err));
    pv_evaluation evaluation;
    pv_status status = pv_evaluation_run(&decider, source, &call->job, &evaluation, err);
    if (status == PV_OK) status = tell(call, &decider, &evaluation, err);
    pv_evaluation_free(&evaluation);
    return status;
}

const cli_command cli_eval = {
    .name = "eval",
    .rank = 110,
    .usage = "MODEL DATA",
    .summary = "Measure a model on labelled data, with its rules and without",
    .details = "Shows accuracy, breaches, the confusion matrix and each statistical rule's value.",
    .example = "proviso eval therapy.pvm test.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_SOLVES_BATCH,
    .options = (const cli_option[]){CLI_RULES_OPTION, {0}},
    .run = run,
};
