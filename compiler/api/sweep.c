// The public call that trains once for each value of a param.
#include <math.h>
#include <proviso/compiler.h>

#include "compiler/backend/backend.h"
#include "compiler/compile.h"
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/certify/evaluation.h"
#include "runtime/report/plot.h"

enum { MOST_RULES_SHOWN = 3 };

typedef struct sweep {
    pv_call call;
    const pv_program *program;
    const pv_data *data, *test;
    pv_train_options training;
    const char *name, **values, **warnings;
    size_t value_count, warning_count;
    json_t *points;
} sweep;

// 0.05 for "5%". NaN if it is no number.
static double number_of(const char *text) {
    char *end;
    double number = pv_parse_double(text, &end);
    if (end == text || !isfinite(number)) return NAN;
    return !*end ? number : strcmp(end, "%") == 0 ? number / 100 : NAN;
}

static pv_status add_value(sweep *self, const char *value, pv_error *err) {
    const char **place = PV_PUSH(&self->call.arena, self->values, self->value_count);
    return place && (*place = value) ? PV_OK : pv_fail_memory(err);
}

static pv_status read_range(sweep *self, const char *from, const char *to, pv_error *err) {
    bool percent = strchr(from, '%') || strchr(to, '%');
    double unit = percent ? 100 : 1, low = unit * number_of(from), high = unit * number_of(to);
    if (isnan(low) || isnan(high) || low == high)
        return pv_fail(err, PV_ERROR_USAGE,
                       "a range is two different numbers, as in --param gap=1%%..10%%");
    size_t last = self->call.options->steps - 1;
    // Values keep five digits of the step between them, however far they lie from zero.
    double scale = pow(10, fmax(0, 4 - floor(log10(fabs(high - low) / (double)last))));
    for (size_t i = 0; i <= last; i++) {
        double value = (low * (double)(last - i) + high * (double)i) / (double)last;
        pv_shown shown = pv_show_number(round(value * scale) / scale);
        PV_TRY(add_value(
            self, pv_arena_printf(&self->call.arena, "%s%s", shown.text, percent ? "%" : ""), err));
    }
    return PV_OK;
}

static pv_status read_param(sweep *self, pv_error *err) {
    const char *given = self->call.options->param;
    if (!given || !strchr(given, '=') || *given == '=')
        return pv_fail(err, PV_ERROR_USAGE,
                       "`sweep` needs a param and its values, as in --param gap=1%%,2%%,5%% or "
                       "--param gap=1%%..10%%");
    char *rest = pv_arena_string(&self->call.arena, given);
    if (!rest) return pv_fail_memory(err);
    self->name = strsep(&rest, "=");
    char *dots = strstr(rest, "..");
    if (dots && !strchr(rest, ',')) {
        *dots = '\0';
        return read_range(self, rest, dots + 2, err);
    }
    if (pv_options_given(self->call.options, "steps"))
        return pv_fail(err, PV_ERROR_USAGE, "--steps divides a range, as in --param gap=1%%..10%%");
    for (char *value; (value = strsep(&rest, ","));) {
        if (!*value) return pv_fail(err, PV_ERROR_USAGE, "--param has an empty value");
        PV_TRY(add_value(self, value, err));
    }
    return PV_OK;
}

static pv_status compile(sweep *self, const char *value, pv_program **out, pv_error *err) {
    const char *setting = pv_arena_printf(&self->call.arena, "%s=%s", self->name, value);
    if (!setting) return pv_fail_memory(err);
    pv_status status =
        pv_compile_stored(self->program, &(pv_compile_options){&setting, 1}, NULL, out, err);
    if (status != PV_OK) pv_error_prefix(err, "with %s: ", pv_show_text(pv_text_of(setting)).text);
    return status;
}

// `test` is NULL if there is no test data.
static json_t *point_json(const char *value, const pv_trained *trained, const pv_evaluation *test) {
    const json_t *record = pv_model_record(trained->model);
    json_t *expectations = json_deep_copy(json_object_get(record, "expectations")), *entry;
    size_t index;
    json_array_foreach (expectations, index, entry) {
        json_object_del(entry, "value_history");
        json_object_del(entry, "multiplier_history");
    }
    double accuracy = 1 - pv_json_real(record, "errors") / pv_json_real(record, "rows_labelled");
    json_t *out = json_pack("{s:o, s:o, s:b, s:o, s:O, s:o}", "setting", pv_json_string(value),
                            "value", pv_json_number(number_of(value)), "met", !trained->unmet,
                            "accuracy", pv_json_number(accuracy), "objective",
                            json_object_get(record, "objective"), "expectations", expectations);
    json_t *cost = json_object_get(record, "cost");
    if (cost) out = pv_json_set(out, "cost", json_incref(cost));
    if (json_object_get(record, "batch_rules_follow"))
        out = pv_json_set(out, "batch_rules_follow", json_true());
    if (!test) return out;
    if (cost)
        out = pv_json_set(out, "test_cost", pv_json_number(test->cost / (double)test->judged));
    out = pv_json_set(out, "test_accuracy",
                      pv_json_number(pv_evaluation_accuracy(test, test->right)));
    return pv_json_set(out, "test_expectations", json_incref(test->expectations));
}

// Passes on each warning once. The points say which limits are not met.
static void pass_on_warnings(void *context, pv_level level, const char *message) {
    sweep *self = context;
    if (level != PV_LEVEL_WARNING) return;
    for (size_t i = 0; i < self->warning_count; i++)
        if (strcmp(self->warnings[i], message) == 0) return;
    const char *copy = pv_arena_string(&self->call.arena, message);
    const char **place = copy ? PV_PUSH(&self->call.arena, self->warnings, self->warning_count) : 0;
    if (place) *place = copy;
    pv_job_remark(&self->call.job, level, "with %s=%s: %s", self->name,
                  self->values[json_array_size(self->points)], message);
}

static bool pass_on_progress(void *context, const char *stage, double done, const char *detail) {
    const sweep *self = context;
    size_t number = json_array_size(self->points);
    (void)done;
    return pv_job_progress(&self->call.job, &(pv_error){0}, "sweeping",
                           (double)number / (double)self->value_count, "%s=%s, %s: %s", self->name,
                           self->values[number], stage, detail) == PV_OK;
}

static pv_status try_value(sweep *self, const char *value, pv_error *err) {
    pv_call *call = &self->call;
    const pv_options *options = call->options;
    pv_job job = {call->job.pool, pass_on_progress, pass_on_warnings, self};
    // These rules run once, so compiling them would take longer than it saves.
    pv_engine engine =
        pv_options_given(options, "engine") ? (pv_engine)options->engine : PV_ENGINE_INTERPRET;
    pv_program *program;
    pv_rules *rules = NULL;
    pv_source *source = NULL, *test = NULL;
    pv_trained trained = {0};
    pv_evaluation found = {0};
    pv_status status = compile(self, value, &program, err);
    if (status == PV_OK) status = pv_backend_open(program, engine, &job, &rules, err);
    if (status == PV_OK)
        status = pv_data_open(self->data, "the data", &options->read, &source, err);
    if (status == PV_OK && self->test)
        status = pv_data_open(self->test, "the test data", &options->read, &test, err);
    if (status == PV_OK) status = pv_train(rules, source, &self->training, &job, &trained, err);
    if (status == PV_OK && test) {
        pv_decider decider = pv_call_decider(call, &(pv_predictor){.rules = rules});
        decider.model = trained.model;
        decider.fixed = NULL;
        status = pv_evaluation_run(&decider, test, &job, &found, err);
    }
    if (status == PV_OK) {
        call->result->unmet |= trained.unmet;
        self->points = pv_json_append(self->points, point_json(value, &trained, test ? &found : 0));
        if (!self->points) status = pv_fail_memory(err);
    }
    pv_evaluation_free(&found);
    pv_model_free(trained.model);
    pv_source_free(test);
    pv_source_free(source);
    pv_rules_free(rules);
    return status;
}

static bool is_same(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool is_like(const json_t *a, const json_t *b) {
    return is_same(a, b, "rule") && is_same(a, b, "text") && is_same(a, b, "op");
}

// For each of the limits shown, the entry that is nearest to breaking among its groups.
static json_t *nearest_json(const json_t *entries, const json_t *const *shown, size_t count) {
    json_t *list = json_array(), *entry;
    for (size_t i = 0, index; i < count; i++) {
        json_t *found = NULL;
        double most = -INFINITY;
        json_array_foreach (entries, index, entry) {
            double excess = pv_json_real(entry, "value") - pv_json_real(entry, "limit");
            if (*pv_json_shown(entry, "op").text == '>') excess = -excess;
            if (!is_like(entry, shown[i]) || (found && !(excess > most))) continue;
            found = entry;
            most = excess;
        }
        list = pv_json_append(list, found ? json_incref(found) : json_null());
    }
    return list;
}

// Picks the limits to show, first those that the param moves, and lists them in each point.
static bool add_nearest(json_t *points) {
    const json_t *shown[MOST_RULES_SHOWN], *entry;
    const json_t *first = json_object_get(json_array_get(points, 0), "expectations");
    const json_t *last =
        json_object_get(json_array_get(points, json_array_size(points) - 1), "expectations");
    size_t count = 0, index;
    for (int pass = 0; pass < 2; pass++) {
        json_array_foreach (first, index, entry) {
            bool wanted = pass || !is_same(entry, json_array_get(last, index), "limit");
            for (size_t i = 0; i < count; i++) wanted &= !is_like(entry, shown[i]);
            if (wanted && count < MOST_RULES_SHOWN) shown[count++] = entry;
        }
    }
    json_t *point;
    json_array_foreach (points, index, point) {
        const json_t *own = json_object_get(point, "expectations");
        const json_t *test = json_object_get(point, "test_expectations");
        if (json_object_set_new(point, "nearest", nearest_json(own, shown, count)) != 0 ||
            (test && json_object_set_new(point, "test_nearest", nearest_json(test, shown, count))))
            return false;
    }
    return true;
}

static pv_status run(sweep *self, pv_error *err) {
    pv_call *call = &self->call;
    PV_TRY(read_param(self, err));
    self->training = pv_call_training(call);
    self->test = pv_call_data(call, &call->options->test);
    if (!pv_data_can_be_reread(self->data) || (self->test && !pv_data_can_be_reread(self->test)))
        return pv_fail(err, PV_ERROR_USAGE,
                       "`sweep` reads its data for each value, so it needs a file");
    for (size_t i = 0; i < self->value_count; i++) { // so that a slip does not wait for its turn
        pv_program *program;
        PV_TRY(compile(self, self->values[i], &program, err));
        pv_program_free(program);
    }
    PV_TRY(pv_pool_new(call->options->threads, &call->job.pool, err));
    pv_call_reads_data(call, self->data);
    pv_call_reads_program(call, self->program);
    PV_TRY(pv_call_open_output(call, call->options->output, ".svg", err));
    for (size_t i = 0; i < self->value_count; i++) PV_TRY(try_value(self, self->values[i], err));
    if (!add_nearest(self->points)) return pv_fail_memory(err);
    pv_plot_sweep(self->name, self->points, &call->result->bytes);
    call->report =
        json_pack("{s:o, s:O}", "param", pv_json_string(self->name), "points", self->points);
    return PV_OK;
}

pv_status pv_rules_sweep(const pv_rules *rules, const pv_data *data, const pv_options *options,
                         pv_result **out, pv_error *err) {
    sweep self = {.program = pv_rules_program(rules), .data = data, .points = json_array()};
    pv_status status = pv_call_begin(&self.call, NULL, options, err);
    if (status == PV_OK) status = pv_rules_vouch(rules, &self.call.job, err);
    if (status == PV_OK) status = run(&self, err);
    json_decref(self.points);
    return pv_call_end(&self.call, status, out, err);
}
