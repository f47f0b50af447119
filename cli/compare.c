#include "cli/compare.h"

#include "cli/show.h"
#include "runtime/base/json.h"
#include "runtime/certify/evaluation.h"

static void release_source(void *source) {
    pv_source_free(source);
}

pv_status cli_comparison_open(cli_call *call, cli_comparison *out, pv_error *err) {
    const char **paths;
    size_t count;
    PV_TRY(cli_list(call, "--compare", false, &paths, &count, err));
    if (strcmp(paths[0], "-") == 0)
        return pv_fail(err, PV_ERROR_USAGE, "--compare reads its data twice, so it needs a file");
    for (size_t i = 0; i < PV_COUNT(out->sources); i++) {
        PV_TRY(pv_source_open(paths, count, &call->read, &out->sources[i], err));
        PV_TRY(cli_defer(call, release_source, out->sources[i], err));
    }
    return PV_OK;
}

static json_t *entry(const char *rules, const pv_evaluation *evaluation, uint64_t right,
                     uint64_t breaches, double seconds) {
    json_t *out = pv_json_set(json_object(), "rules", json_string(rules));
    out = pv_json_set(out, "rows", pv_json_count(evaluation->judged));
    out = pv_json_set(out, "accuracy", pv_json_number((double)right / (double)evaluation->judged));
    out = pv_json_set(out, "breaches", pv_json_count(breaches));
    return pv_json_set(out, "fit_seconds", pv_json_number(seconds));
}

pv_status cli_comparison_run(cli_call *call, const cli_comparison *comparison,
                             const pv_rules *rules, const pv_train_options *options,
                             const pv_trained *trained, json_t **report, pv_error *err) {
    pv_decider decider = {.rules = rules,
                          .model = trained->plain,
                          .repair = (pv_repair)cli_choice(call, "--repair"),
                          .batch_size = options->batch_size,
                          .time_limit = options->time_limit};
    pv_evaluation plain = {0}, through = {0};
    pv_status status = pv_evaluation_run(&decider, comparison->sources[0], &call->job, &plain, err);
    decider.model = trained->model;
    if (status == PV_OK)
        status = pv_evaluation_run(&decider, comparison->sources[1], &call->job, &through, err);
    if (status == PV_OK) {
        double seconds = trained->plain_fit_seconds;
        json_t *list = pv_json_append(json_array(), entry("none", &plain, plain.right_without_rules,
                                                          plain.breaches_without_rules, seconds));
        list =
            pv_json_append(list, entry("inference", &plain, plain.right, plain.breaches, seconds));
        list = pv_json_append(list, entry("learning", &through, through.right, through.breaches,
                                          trained->fit_seconds));
        *report = pv_json_set(*report, "comparison", list);
        if (!*report) status = pv_fail_memory(err);
    }
    pv_evaluation_free(&plain);
    pv_evaluation_free(&through);
    return status;
}

pv_status cli_comparison_print(const json_t *report, pv_error *err) {
    static const char *const titles[] = {"no rules", "rules at inference", "rules in learning"};
    const json_t *list = json_object_get(report, "comparison");
    json_int_t rows = json_integer_value(json_object_get(json_array_get(list, 0), "rows"));
    cli_grid grid = {.columns = 4};
    cli_grid_add(&grid, "%s", pv_show_counted((uint64_t)rows, "test row").text);
    cli_grid_add(&grid, "accuracy");
    cli_grid_add(&grid, "breaches");
    cli_grid_add(&grid, "time to fit");
    for (size_t i = 0; i < PV_COUNT(titles); i++) {
        const json_t *own = json_array_get(list, i);
        json_int_t breaches = json_integer_value(json_object_get(own, "breaches"));
        cli_grid_add(&grid, "%s", titles[i]);
        cli_grid_add(&grid, rows ? "%.2f%%" : "-",
                     100 * json_number_value(json_object_get(own, "accuracy")));
        cli_grid_add(&grid, "%s", pv_show_count((uint64_t)breaches).text);
        cli_grid_add(&grid, "%.3f s", json_number_value(json_object_get(own, "fit_seconds")));
    }
    return cli_grid_print(&grid, stdout, err);
}
