// Runs the parts of `check`, the weightiest first, since they share one time limit.
#include "compiler/compile.h"
#include "compiler/prove/check/checker.h"
#include "compiler/prove/survey/survey.h"

pv_diagnostic *pv_checker_say(pv_checker *checker, pv_level level, pv_place place,
                              pv_example example, const char *format, ...) {
    pv_arena *arena = &checker->prover.arena;
    va_list arguments;
    va_start(arguments, format);
    const char *message = pv_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    pv_diagnostic *entry =
        message ? pv_diagnostics_add(checker->diagnostics, level, &checker->program->sources, place,
                                     "%s", message)
                : NULL;
    if (entry && example != PV_NO_ROW) {
        entry->example = pv_space_example(&checker->prover.space, 0, example == PV_THE_BLANKED_ROW);
    }
    arena->failed |= !entry || (example != PV_NO_ROW && !entry->example);
    return entry;
}

pv_sat pv_checker_ask(pv_checker *checker, pv_goal goal) {
    pv_sat verdict = pv_prover_find(&checker->prover, goal, PV_QUICKLY);
    checker->report->undecided += verdict == PV_UNDECIDED;
    return verdict;
}

void pv_checker_count_if_open(pv_checker *checker, pv_sat verdict) {
    checker->report->undecided +=
        verdict == PV_UNDECIDED || (verdict == PV_SAT && checker->prover.coder.abridged);
}

pv_place pv_checker_place(const pv_checker *checker, const bool *marked) {
    for (size_t rule = checker->program->rule_count; rule--;) {
        if (marked[rule]) return checker->program->rules[rule].place;
    }
    return checker->program->label_place;
}

const bool *pv_checker_nodes_used(pv_checker *checker, const bool *marked) {
    const pv_program *program = checker->program;
    bool *used = PV_NEW(&checker->prover.goals, bool, program->node_count);
    for (size_t i = 0; used && i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind == PV_STATEMENT_ROW && marked[statement->rule])
            used[statement->condition] = true;
    }
    // Arguments come before their users.
    for (size_t id = program->node_count; used && id--;) {
        const pv_node *node = &program->nodes[id];
        for (size_t i = 0; used[id] && i < pv_ops[node->op].arity; i++) used[node->args[i]] = true;
    }
    return used;
}

// Where most inputs are unread they are plainly the learner's. A few may be rules never written.
static void note_unread_inputs(pv_checker *checker) {
    enum { MOST_NAMED = 8 };
    const pv_program *program = checker->program;
    bool *read = PV_NEW(&checker->prover.arena, bool, program->input_count);
    if (!read || !pv_program_has(program, PV_STATEMENT_ROW)) return;
    for (size_t id = 0; id < program->node_count; id++) {
        const pv_node *node = &program->nodes[id];
        if (node->op == PV_OP_INPUT) read[node->refs[0]] = true;
        if (pv_op_is(node->op, PV_CLASS_VECTOR))
            checker->prover.arena.failed |= !pv_node_mark_inputs(program, (pv_node_id)id, read);
    }
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_limit *limit = program->statements[i].limit;
        if (!limit || limit->perturbation.kind == PV_PERTURB_NONE) continue;
        const pv_set *moved = &program->sets[limit->perturbation.inputs];
        for (size_t j = 0; j < moved->count; j++) read[(size_t)moved->members[j]] = true;
    }
    size_t unread = program->input_count - pv_count_marked(read, program->input_count), named = 0;
    if (!unread || 2 * unread > program->input_count) return;
    pv_buffer names = {0};
    pv_place place = {0};
    for (size_t i = 0; i < program->input_count && named < MOST_NAMED; i++) {
        if (read[i]) continue;
        if (!named++) place = program->input_places[i];
        pv_buffer_printf(&names, "%s`%s`",
                         named == 1        ? ""
                         : named == unread ? " or "
                                           : ", ",
                         pv_show_text(pv_text_of(program->inputs[i].name)).text);
    }
    if (named < unread) pv_buffer_printf(&names, " or %s more", pv_show_count(unread - named).text);
    pv_checker_say(checker, PV_LEVEL_NOTE, place, PV_NO_ROW, "no rule reads %s",
                   pv_buffer_string(&names));
    checker->prover.arena.failed |= names.failed;
    pv_buffer_free(&names);
}

static pv_status prove(pv_checker *checker, const pv_rules *rules, const pv_prove_options *options,
                       pv_error *err) {
    const pv_program *program = checker->program;
    pv_arena *arena = &checker->prover.arena;
    checker->row_rules = PV_NEW(arena, bool, program->rule_count);
    checker->marked = PV_NEW(arena, bool, program->rule_count);
    checker->never_allowed = PV_NEW(arena, bool, pv_label_count(program));
    if (arena->failed) return pv_fail_memory(err);
    for (size_t rule = 0; rule < program->rule_count; rule++)
        checker->row_rules[rule] = pv_rule_has(program, rule, PV_STATEMENT_ROW);
    bool all = !options->claims_only && !options->orders_only;
    if (all) pv_check_hit_policies(checker);
    if (all) pv_check_totality(checker);
    if (!options->orders_only) pv_check_claims(checker);
    if (!options->claims_only) pv_check_orders(checker, rules);
    if (!all) return PV_OK;
    pv_check_orders_beside_batches(checker);
    pv_check_limits(checker);
    pv_check_labels(checker);
    pv_check_costs_matter(checker);
    pv_check_parts(checker);
    pv_check_table_rows(checker);
    pv_check_absences(checker);
    pv_check_rules(checker);
    note_unread_inputs(checker);
    size_t count = checker->report->undecided;
    if (!count) return PV_OK;
    const char *cause = "patterns and arithmetic can be beyond the solver";
    if (checker->prover.coder.abridged) cause = "some table or rule is too long to spell out";
    if (pv_prover_stopped(&checker->prover)) cause = "the time limit was reached";
    pv_checker_say(checker, PV_LEVEL_NOTE, (pv_place){0}, PV_NO_ROW,
                   "not proved: %s left open, so some findings may be missing; %s",
                   pv_show_counted(count, "lesser question").text, cause);
    return PV_OK;
}

// Rules that were stored, or compiled earlier, get the compiler's warnings here too.
static pv_status make_queries(pv_checker *checker, pv_error *err) {
    enum { MOST_NODES = 200000 }; // Past this, compiling again would take much of the time.
    const pv_program *program = checker->program;
    if (program->node_count > MOST_NODES || !program->sources.file_count) return PV_OK;
    pv_diagnostics *found = checker->diagnostics->count ? NULL : checker->diagnostics;
    pv_program *queried;
    pv_status status = pv_compile_queries(program, &checker->queries, found, &queried, err);
    if (status == PV_OK) status = pv_rules_interpret(queried, &checker->queried, err);
    if (status == PV_OK || status == PV_ERROR_MEMORY) return status;
    // A later release may find a mistake in the source of stored rules, which still run.
    if (found) found->count = found->error_count = 0;
    checker->queries.count = 0;
    checker->report->undecided++;
    return PV_OK;
}

static pv_status count_on_data(pv_checker *checker, const pv_rules *rules, pv_source *data,
                               const pv_job *job, pv_error *err) {
    pv_data_survey survey;
    pv_verify_options counting = {.count_firings = true,
                                  .labels_optional = true,
                                  .observe = pv_survey_observe,
                                  .observer = &survey};
    pv_status status =
        pv_survey_open(&survey, checker->program, checker->queried, &checker->queries, err);
    if (status == PV_OK)
        status = pv_verify(rules, data, &counting, job, &checker->report->data, err);
    if (status == PV_OK) status = pv_survey_report(&survey, data, checker->diagnostics, err);
    pv_survey_close(&survey);
    return status;
}

pv_status pv_check(const pv_rules *rules, const pv_prove_options *options, const pv_job *job,
                   pv_diagnostics *diagnostics, pv_check_report *report, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    *report = (pv_check_report){.has_data = options->data != NULL};
    report->colliding = PV_NEW(&report->arena, bool, program->rule_count);
    report->tests = PV_NEW(&report->arena, pv_proof, program->claim_count);
    if (report->arena.failed) return pv_fail_memory(err);
    pv_checker checker = {.program = program, .diagnostics = diagnostics, .report = report};
    pv_prove_options proving = *options;
    double start = pv_now();
    pv_status status =
        options->claims_only || options->orders_only ? PV_OK : make_queries(&checker, err);
    proving.spent += pv_now() - start;
    if (status == PV_OK && options->data)
        status = count_on_data(&checker, rules, options->data, job, err);
    if (status == PV_OK) status = pv_prover_open(&checker.prover, &rules, 1, &proving, job, err);
    if (status == PV_OK) status = prove(&checker, rules, options, err);
    status = pv_prover_close(&checker.prover, status, err);
    pv_rules_free(checker.queried);
    return status;
}
