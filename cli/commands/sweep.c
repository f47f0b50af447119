#include <math.h>

#include "cli/expectations.h"
#include "cli/open.h"
#include "cli/sweep_report.h"
#include "cli/training.h"
#include "compiler/backend/backend.h"
#include "runtime/base/json.h"
#include "runtime/certify/evaluation.h"

enum { DEFAULT_STEPS = 6, MOST_STEPS = 1000 };

typedef struct sweep {
    cli_call *call;
    pv_train_options options;
    const char *name, **values, **test, **warnings;
    size_t value_count, test_count, warning_count;
    pv_program *program; // as written
    json_t *points;
} sweep;

// All that one value makes.
typedef struct trial {
    pv_rules *rules;
    pv_source *source, *test;
    pv_trained trained;
    pv_evaluation evaluation;
} trial;

static pv_status add_value(sweep *self, const char *value, pv_error *err) {
    const char **place = PV_PUSH(&self->call->arena, self->values, self->value_count);
    return place && (*place = value) ? PV_OK : pv_fail_memory(err);
}

static pv_status read_range(sweep *self, char *text, char *dots, pv_error *err) {
    size_t steps = DEFAULT_STEPS;
    PV_TRY(cli_count(self->call, "--steps", 2, MOST_STEPS, &steps, err));
    *dots = '\0';
    bool percent = strchr(text, '%') || strchr(dots + 2, '%');
    double low = cli_sweep_number(text), high = cli_sweep_number(dots + 2);
    if (isnan(low) || isnan(high) || low == high)
        return pv_fail(err, PV_ERROR_USAGE,
                       "a range is two different numbers, as in --param gap=1%%..10%%");
    for (size_t i = 0; i < steps; i++) {
        double value = (low * (double)(steps - 1 - i) + high * (double)i) / (double)(steps - 1);
        PV_TRY(add_value(self,
                         pv_arena_printf(&self->call->arena, "%.6g%s",
                                         percent ? 100 * value : value, percent ? "%" : ""),
                         err));
    }
    return PV_OK;
}

static pv_status read_param(sweep *self, pv_error *err) {
    const char *given = cli_text(self->call, "--param");
    if (!given || !strchr(given, '=') || *given == '=') {
        return pv_fail(err, PV_ERROR_USAGE,
                       "`sweep` needs a param and its values, as in --param gap=1%%,2%%,5%% or "
                       "--param gap=1%%..10%%");
    }
    char *name = pv_arena_string(&self->call->arena, given);
    if (!name) return pv_fail_memory(err);
    char *rest = strchr(name, '='), *dots = strstr(rest, "..");
    *rest++ = '\0';
    self->name = name;
    if (dots && !strchr(rest, ',')) return read_range(self, rest, dots, err);
    if (cli_flag(self->call, "--steps"))
        return pv_fail(err, PV_ERROR_USAGE, "--steps divides a range, as in --param gap=1%%..10%%");
    for (char *value; (value = strsep(&rest, ","));) {
        if (!*value) return pv_fail(err, PV_ERROR_USAGE, "--param has an empty value");
        PV_TRY(add_value(self, value, err));
    }
    return PV_OK;
}

static pv_status compile(const sweep *self, const char *value, pv_program **out, pv_error *err) {
    const char *setting = pv_arena_printf(&self->call->arena, "%s=%s", self->name, value);
    if (!setting) return pv_fail_memory(err);
    pv_diagnostics diagnostics = {0};
    pv_status status = pv_compile_stored(self->program, &(pv_compile_options){&setting, 1},
                                         &diagnostics, out, err);
    pv_diagnostics_free(&diagnostics);
    if (status != PV_OK) pv_error_prefix(err, "with %s: ", pv_show_text(pv_text_of(setting)).text);
    return status;
}

static json_t *brief(const json_t *expectations) {
    json_t *list = json_deep_copy(expectations), *entry;
    size_t index;
    json_array_foreach (list, index, entry) {
        json_object_del(entry, "value_history");
        json_object_del(entry, "multiplier_history");
    }
    return list;
}

static json_t *point_json(const sweep *self, const char *value, const trial *made) {
    const json_t *record = pv_model_record(made->trained.model);
    double errors = json_number_value(json_object_get(record, "errors"));
    double rows = json_number_value(json_object_get(record, "rows_labelled"));
    json_t *out = pv_json_set(json_object(), "setting", pv_json_string(value));
    out = pv_json_set(out, "value", pv_json_number(cli_sweep_number(value)));
    out = pv_json_set(out, "met", json_boolean(!made->trained.unmet));
    out = pv_json_set(out, "accuracy", pv_json_number(1 - errors / rows));
    out = pv_json_set(out, "objective", json_incref(json_object_get(record, "objective")));
    out = pv_json_set(out, "expectations", brief(json_object_get(record, "expectations")));
    if (!self->test_count) return out;
    const pv_evaluation *test = &made->evaluation;
    out = pv_json_set(out, "test_accuracy",
                      pv_json_number((double)test->right / (double)test->judged));
    return pv_json_set(out, "test_expectations", json_incref(test->expectations));
}

// Passes on each warning once. The table says which limits are not met.
static void pass_on_warnings(void *context, pv_level level, const char *message) {
    sweep *self = context;
    for (size_t i = 0; i < self->warning_count; i++)
        if (strcmp(self->warnings[i], message) == 0) return;
    const char *copy =
        level == PV_LEVEL_WARNING ? pv_arena_string(&self->call->arena, message) : NULL;
    const char **place =
        copy ? PV_PUSH(&self->call->arena, self->warnings, self->warning_count) : NULL;
    if (!place) return;
    *place = copy;
    pv_job_remark(&self->call->job, level, "with %s=%s: %s", self->name,
                  self->values[json_array_size(self->points)], message);
}

static bool pass_on_progress(void *context, const char *stage, double done, const char *detail) {
    const sweep *self = context;
    size_t number = json_array_size(self->points);
    (void)done;
    return pv_job_progress(&self->call->job, &(pv_error){0}, "sweeping",
                           (double)number / (double)self->value_count, "%s=%s, %s: %s", self->name,
                           self->values[number], stage, detail) == PV_OK;
}

static pv_status try_value(sweep *self, const char *value, trial *made, pv_error *err) {
    cli_call *call = self->call;
    pv_job job = {call->job.pool, pass_on_progress, pass_on_warnings, self};
    // These rules run once, so compiling them would take longer than it saves.
    pv_engine engine =
        cli_flag(call, "--engine") ? (pv_engine)cli_choice(call, "--engine") : PV_ENGINE_INTERPRET;
    pv_program *program;
    PV_TRY(compile(self, value, &program, err));
    PV_TRY(pv_backend_open(program, engine, &job, &made->rules, err));
    PV_TRY(pv_source_open(call->operands + 1, call->operand_count - 1, &call->read, &made->source,
                          err));
    if (self->test_count)
        PV_TRY(pv_source_open(self->test, self->test_count, &call->read, &made->test, err));
    PV_TRY(pv_train(made->rules, made->source, &self->options, &job, &made->trained, err));
    pv_decider decider = {.rules = made->rules,
                          .model = made->trained.model,
                          .repair = (pv_repair)cli_choice(call, "--repair"),
                          .batch_size = self->options.batch_size,
                          .time_limit = self->options.time_limit};
    if (made->test) PV_TRY(pv_evaluation_run(&decider, made->test, &job, &made->evaluation, err));
    call->unmet |= made->trained.unmet;
    self->points = pv_json_append(self->points, point_json(self, value, made));
    return self->points ? PV_OK : pv_fail_memory(err);
}

static pv_status prepare(sweep *self, pv_error *err) {
    cli_call *call = self->call;
    PV_TRY(read_param(self, err));
    PV_TRY(cli_train_options(call, &self->options, err));
    PV_TRY(cli_list(call, "--test", false, &self->test, &self->test_count, err));
    if (strcmp(call->operands[1], "-") == 0 || (self->test_count && strcmp(*self->test, "-") == 0))
        return pv_fail(err, PV_ERROR_USAGE,
                       "`sweep` reads its data for each value, so it needs a file");
    PV_TRY(cli_read_program(call, call->operands[0], NULL, &self->program, err));
    for (size_t i = 0; i < self->value_count; i++) { // so that a slip does not wait for its turn
        pv_program *program;
        PV_TRY(compile(self, self->values[i], &program, err));
        pv_program_free(program);
    }
    return (self->points = json_array()) ? PV_OK : pv_fail_memory(err);
}

static pv_status run_sweep(sweep *self, pv_error *err) {
    cli_call *call = self->call;
    pv_output *output = NULL;
    PV_TRY(prepare(self, err));
    if (cli_flag(call, "-o")) PV_TRY(cli_open_output(call, &output, err));
    for (size_t i = 0; i < self->value_count; i++) {
        trial made = {0};
        pv_status status = try_value(self, self->values[i], &made, err);
        pv_evaluation_free(&made.evaluation);
        pv_model_free(made.trained.model);
        pv_source_free(made.test);
        pv_source_free(made.source);
        pv_rules_free(made.rules);
        PV_TRY(status);
    }
    if (output) PV_TRY(cli_sweep_draw(self->name, self->points, output, err));
    if (output && strcmp(cli_text(call, "-o"), "-") == 0) return PV_OK;
    if (!call->json) return cli_sweep_print(self->name, self->points, err);
    json_t *report = pv_json_set(json_object(), "param", pv_json_string(self->name));
    return cli_print_json(pv_json_set(report, "points", json_incref(self->points)), err);
}

static pv_status run(cli_call *call, pv_error *err) {
    sweep self = {.call = call};
    pv_status status = run_sweep(&self, err);
    json_decref(self.points);
    pv_program_free(self.program);
    return status;
}

const cli_command cli_sweep = {
    .name = "sweep",
    .rank = 115,
    .usage = "RULES DATA --param NAME=VALUES",
    .summary = "Train once for each value of a param, and show accuracy against it",
    .details =
        "Shows what a limit costs before you settle on one. No model is kept. The status is 1 "
        "if a statistical rule is not met at some value.",
    .example = "proviso sweep fair.req train.csv --param gap=1%..16% --test test.csv -o gap.svg",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_SOLVES_BATCH,
    .options = (const cli_option[]){{"--param", "NAME=VALUES",
                                     "a list such as gap=1%,2%,5%, or a range such as gap=1%..10%"},
                                    {"--steps", "N", "values in a range (default: 6)"},
                                    {"--test", "DATA", "also measure each model on this data"},
                                    {"-o", "FILE.svg", "draw the results"},
                                    CLI_TRAIN_OPTIONS,
                                    {0}},
    .run = run,
};
