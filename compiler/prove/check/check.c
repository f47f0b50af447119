// Runs the parts of `check`, the weightiest first, since they share one time limit.

#include "compiler/compile.h"
#include "compiler/prove/check/checker.h"
#include "compiler/prove/survey/survey.h"
#include "compiler/syntax/ast.h"
#include "runtime/base/json.h"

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
        entry->example = pv_space_example(&checker->prover.space, 0, example == PV_THE_BLANKED_ROW,
                                          json_object());
    }
    arena->failed |= !entry || (example != PV_NO_ROW && !entry->example);
    return entry;
}

pv_sat pv_checker_ask(pv_checker *checker, pv_goal goal) {
    pv_sat verdict = pv_prover_find(&checker->prover, goal, PV_QUICKLY);
    checker->report->undecided += verdict == PV_UNDECIDED;
    return verdict;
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
    pv_checker_say(checker, PV_LEVEL_NOTE, (pv_place){0}, PV_NO_ROW,
                   "not proved: %s left open, so some findings may be missing; %s",
                   pv_show_counted(count, "lesser question").text,
                   pv_prover_stopped(&checker->prover)
                       ? "the time limit was reached"
                       : "patterns and arithmetic can be beyond the solver");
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

bool pv_check_left_open(const pv_program *program, const pv_check_report *report) {
    bool open = report->total == PV_NOT_PROVED || report->orders_open || report->tables_open;
    for (size_t i = 0; i < program->claim_count; i++) open |= report->tests[i] == PV_NOT_PROVED;
    return open;
}

static json_t *rule_json(const pv_program *program, const pv_verify_report *data, size_t rule) {
    bool fires = pv_rule_has(program, rule, PV_STATEMENT_ROW);
    json_t *out = pv_json_set(json_object(), "rule", pv_json_string(program->rules[rule].name));
    out = pv_json_set(out, "fires", fires ? pv_json_count(data->fired[rule]) : json_null());
    return pv_json_set(out, "contradicts", pv_json_count(data->by_rule[rule]));
}

static json_t *add_data(json_t *out, const pv_program *program, const pv_verify_report *data) {
    json_t *rules = json_array();
    for (size_t rule = 0; rule < program->rule_count; rule++) {
        const pv_rule *each = &program->rules[rule];
        bool judged = false;
        for (size_t i = 0; i < each->statement_count; i++)
            judged |= !pv_statement_is_learnt(&program->statements[each->first_statement + i]);
        if (judged) rules = pv_json_append(rules, rule_json(program, data, rule));
    }
    const pv_decide_report *rows = &data->decisions;
    out = pv_json_set(out, "rows", pv_json_count(rows->rows));
    out = pv_json_set(out, "rows_bad", pv_json_count(rows->bad));
    out = pv_json_set(out, "rows_no_label", pv_json_count(rows->fallback + rows->none));
    out = pv_json_set(out, "rows_unlabelled", pv_json_count(data->unlabelled));
    return pv_json_set(out, "rules", rules);
}

json_t *pv_check_json(const pv_program *program, const pv_diagnostics *diagnostics,
                      const pv_check_report *report) {
    json_t *tests = json_array(), *colliding = json_array();
    for (size_t i = 0; program && i < program->claim_count; i++) {
        json_t *test = pv_json_set(json_object(), "title", pv_json_text(program->claims[i].title));
        test = pv_json_set(test, "status", json_string(pv_proof_name(report->tests[i])));
        tests = pv_json_append(tests, test);
    }
    for (size_t rule = 0; program && rule < program->rule_count; rule++) {
        if (report->colliding[rule])
            colliding = pv_json_append(colliding, pv_json_string(program->rules[rule].name));
    }
    json_t *out = pv_json_set(json_object(), "diagnostics", pv_diagnostics_json(diagnostics));
    out = pv_json_set(out, "total",
                      json_string(pv_proof_name(program ? report->total : PV_NOT_PROVED)));
    out = pv_json_set(out, "colliding", colliding);
    out = pv_json_set(out, "tests", tests);
    if (!program) return out;
    if (json_array_size(report->orders))
        out = pv_json_set(out, "orders", json_incref(report->orders));
    if (report->tables) out = pv_json_set(out, "tables", json_incref(report->tables));
    out = pv_json_set(out, "undecided", pv_json_count(report->undecided));
    return report->has_data ? add_data(out, program, &report->data) : out;
}

void pv_check_report_free(pv_check_report *report) {
    json_decref(report->orders);
    json_decref(report->tables);
    pv_arena_free(&report->data.arena);
    pv_arena_free(&report->arena);
}

json_t *pv_params_json(const pv_sources *sources) {
    json_t *params = json_object();
    for (uint32_t file = 0; file < sources->file_count; file++) {
        if (sources->files[file].kind != PV_SOURCE_RULES) continue;
        pv_text text = sources->files[file].content;
        pv_diagnostics ignored = {0};
        pv_reporter reporter = {.diagnostics = &ignored, .sources = sources};
        pv_syntax syntax = {0};
        pv_syntax_parse(&syntax, text, file, &reporter);
        for (size_t i = 0; i < syntax.declaration_count && !reporter.failed; i++) {
            const pv_declaration *param = &syntax.declarations[i];
            if (param->kind != PV_DECLARE_PARAM || param->broken) continue;
            pv_text name = param->name->text,
                    value = {text.data + param->value->place.offset, param->value->place.size};
            for (size_t set = 0; set < sources->setting_count; set++) {
                const char *setting = sources->settings[set];
                if (strncmp(setting, name.data, name.size) == 0 && setting[name.size] == '=')
                    value = pv_text_of(setting + name.size + 1);
            }
            params = pv_json_set(params, name.data, pv_json_text(value));
        }
        if (reporter.failed) params = pv_json_set(params, "", NULL);
        pv_syntax_free(&syntax);
        pv_names_free(&reporter.places);
        pv_diagnostics_free(&ignored);
    }
    return params;
}

pv_status pv_certificate_add_proofs(json_t *certificate, const pv_rules *rules, double time_limit,
                                    const pv_job *job, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_prove_options options = {.time_limit = time_limit, .claims_only = true};
    pv_diagnostics findings = {0};
    pv_check_report report = {0};
    pv_status status =
        program->claim_count ? pv_check(rules, &options, job, &findings, &report, err) : PV_OK;
    if (status == PV_ERROR_MISSING) pv_job_remark(job, PV_LEVEL_WARNING, "%s", err->message);
    json_t *tests = json_array();
    for (size_t i = 0; i < program->claim_count; i++) {
        const pv_claim *claim = &program->claims[i];
        tests = pv_json_append(
            tests, json_pack("{s:o, s:o, s:s}", "title", pv_json_text(claim->title), "text",
                             pv_json_text(pv_place_text(program, claim->place)), "status",
                             pv_proof_name(status == PV_OK ? report.tests[i] : PV_NOT_PROVED)));
    }
    pv_check_report_free(&report);
    pv_diagnostics_free(&findings);
    if (json_object_set_new(certificate, "tests", tests) != 0 ||
        json_object_set_new(certificate, "params", pv_params_json(&program->sources)) != 0)
        return pv_fail_memory(err);
    return status == PV_ERROR_MISSING ? PV_OK : status;
}
