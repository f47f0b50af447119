#include "runtime/decide/whole.h"

#include <math.h>

#include "runtime/base/text.h"
#include "runtime/decide/tile.h"
#include "runtime/objective/study.h"

pv_status pv_refuse_batch_rules(const pv_program *program, const char *why, pv_error *err) {
    for (size_t i = 0; i < program->statement_count; i++) {
        if (!pv_statement_is_batch(&program->statements[i])) continue;
        const char *name = program->rules[program->statements[i].rule].name;
        return pv_fail(err, PV_ERROR_USAGE, "rule `%s` is a batch rule, which %s",
                       pv_show_text(pv_text_of(name)).text, why);
    }
    return PV_OK;
}

// Writing is given as long as reading took.
static double time_to_solve(const pv_decider *decider, double read_seconds) {
    if (!decider->time_limit || !decider->started) return decider->time_limit;
    return fmax(1e-3, decider->time_limit - (pv_now() - decider->started) - read_seconds);
}

pv_status pv_whole_repair(pv_decisions *all, pv_batch_result *result, pv_decide_report *report,
                          pv_error *err) {
    const pv_tile_plan *plan = all->tools->plan;
    const pv_decider *decider = plan->decider;
    int32_t *fixed = decider->fixed ? PV_NEW(&result->arena, int32_t, all->count) : NULL;
    pv_repeat *repeats = decider->ledger ? PV_NEW(&result->arena, pv_repeat, all->count) : NULL;
    if (result->arena.failed) return pv_fail_memory(err);
    for (size_t row = 0; fixed && row < all->count; row++) fixed[row] = pv_tile_fixed(all, row);
    pv_batch_problem problem = {.batch = {decider->rules, all->table, decider->batch_size},
                                .masks = all->masks,
                                .scores = all->scores,
                                .fixed = fixed,
                                .repair = decider->repair,
                                .avoided = all->avoided,
                                .falls_back = plan->program->fallback.data != NULL,
                                .blame = plan->wants & PV_WANT_MOVES};
    pv_status status =
        pv_batch_screen(&problem.batch, all->masks, plan->skip_bad_rows, all->labels, err);
    if (status == PV_ERROR_DATA) pv_error_prefix(err, "%s: ", plan->data_name);
    PV_TRY(status);
    for (size_t row = 0; row < all->count; row++) {
        all->unrepaired[row] = all->labels[row];
        all->bad[row] = all->labels[row] == PV_BAD_ROW;
    }
    problem.time_limit = time_to_solve(decider, report->read_seconds);
    PV_TRY(decider->ledger ? pv_ledger_solve(decider->ledger, plan->id_field, &problem, plan->job,
                                             all->labels, repeats, result, err)
                           : pv_batch_solve(&problem, plan->job, all->labels, result, err));
    for (size_t i = 0; i < result->conflict_count; i++)
        pv_job_remark(plan->job, PV_LEVEL_ERROR, "%s", result->conflicts[i]);
    all->repeats = repeats;
    all->moves = result->moves;
    all->move_count = result->move_count;
    report->conflicts = result->conflict_count > 0;
    report->optimal = result->optimal;
    report->gap = result->gap;
    if (result->optimal) return PV_OK;
    const char *doubt = result->gap_counts_rows
                            ? "fewer rows might get the fallback, go against `avoid` or be changed"
                            : "the total score might be better";
    char amount[32] = "";
    if (result->gap < 1) snprintf(amount, sizeof amount, ", by up to %.3g%%", 100 * result->gap);
    pv_job_remark(plan->job, PV_LEVEL_WARNING,
                  "the labels obey every rule, but were not proved the best that do: %s%s", doubt,
                  amount);
    return PV_OK;
}

// What only `expect` reads may be absent or have gaps: that must not keep a row from its label.
size_t pv_whole_add_measured_fields(const pv_program *program, pv_fields *fields) {
    for (size_t i = 0; i < program->input_count && !fields->arena.failed; i++) {
        pv_field *field = &fields->items[i];
        if (!(field->flags & PV_FIELD_SKIP)) continue;
        field->flags =
            (field->flags & ~(uint32_t)PV_FIELD_SKIP) | PV_FIELD_IF_PRESENT | PV_FIELD_OPEN;
        field->input.flags |= PV_INPUT_OPTIONAL;
    }
    return pv_truth_add_field(fields, program, PV_FIELD_IF_PRESENT | PV_FIELD_OPEN);
}

pv_status pv_whole_measure(const pv_decisions *all, size_t truth_field, pv_arena *arena,
                           pv_error *err) {
    const pv_tile_plan *plan = all->tools->plan;
    pv_measurement *found = plan->decider->measurement;
    const int32_t *outputs = all->labels ? all->labels : found->outcomes;
    int32_t *truth = PV_NEW(arena, int32_t, all->count);
    if (!truth) return pv_fail_memory(err);
    for (size_t row = 0; row < all->count; row++)
        truth[row] = outputs[row] < PV_NO_LABEL
                         ? PV_BAD_ROW
                         : pv_truth_at(plan->program, &all->table->columns[truth_field], row);
    pv_dataset data = {plan->data_name, .table = all->table, .truth = truth, .outputs = outputs,
                       .probabilities = all->probabilities};
    return pv_expectations_measure(plan->decider->rules, &data, all->scores, plan->job,
                                   &found->expectations, &found->missed, err);
}
