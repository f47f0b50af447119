// Options, remarks, outputs and scores through the public headers.
#include <criterion/criterion.h>
#include <proviso/compiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pv_error err;
static pv_options *options;
static pv_rules *rules;
static pv_data *data;
static pv_result *result;

#define OK(call) cr_assert_eq(call, PV_OK, "%s", err.message)
#define REFUSED(call, words)                                                                       \
    do {                                                                                           \
        cr_assert_neq(call, PV_OK);                                                                \
        cr_assert(strstr(err.message, words), "%s", err.message);                                  \
    } while (0)

static void open_with(const char *command, pv_audience audience, const char *more_rules) {
    static const char *const names[] = {"x", "y"};
    static const double x[] = {1, 2, 3, 4};
    static const int32_t ends[] = {0, 3, 6, 10, 14};
    static const pv_column columns[] = {
        {PV_FLOAT64, 1, 4, .values = x},
        {PV_UTF8, 1, 4, .values = "lowlowhighhigh", .offsets = ends}};
    char text[400];
    snprintf(text, sizeof text, "labels y: low, high\ninput x: number\n%s", more_rules);
    OK(pv_options_new_for(command, audience, &options, &err));
    OK(pv_options_set(options, "engine", "interpret", &err));
    OK(pv_rules_compile("r.req", (pv_text){text, strlen(text)}, options, &rules, NULL, &err));
    OK(pv_data_from_columns(names, columns, 2, &data, &err));
}

static void tear_down(void) {
    pv_result_free(result);
    pv_data_free(data);
    pv_rules_free(rules);
    pv_options_free(options);
    result = NULL;
}

TestSuite(door, .fini = tear_down);

Test(door, a_message_spells_an_option_as_its_caller_does) {
    static const char *const spelt[][2] = {
        [PV_FOR_C] = {"\"bad-rows\" takes stop|skip, not `--json`", "(\"scores\", \"FILE\")"},
        [PV_FOR_PYTHON] = {"`bad_rows` takes stop|skip, not `--json`", "scores=..."},
        [PV_FOR_COMMAND] = {"--bad-rows takes stop|skip, not `--json`", "--scores FILE"}};
    for (pv_audience audience = PV_FOR_C; audience <= PV_FOR_COMMAND; audience++) {
        tear_down();
        open_with("enforce", audience, "");
        REFUSED(pv_options_set(options, "bad-rows", "--json", &err), spelt[audience][0]);
        REFUSED(pv_rules_enforce(rules, data, NULL, 0, 0, options, &result, &err),
                spelt[audience][1]);
        REFUSED(pv_options_set(options, "depth", "3", &err), "`enforce` has no option");
    }
}

static void count_remark(void *count, const char *level, const char *message, const char *shown) {
    *(int *)count +=
        !shown && !strcmp(level, "warning") && strstr(message, "`rounds` is for trees and boost");
}

Test(door, a_warning_is_a_remark_of_the_result) {
    pv_model *model;
    int heard = 0;
    open_with("train", PV_FOR_PYTHON, "");
    pv_options_on_remark(options, count_remark, &heard);
    OK(pv_options_set(options, "rounds", "5", &err));
    OK(pv_options_set(options, "no_scale", "true", &err));
    OK(pv_model_train(rules, data, options, &model, &result, &err));
    cr_assert_eq(heard, 1);
    cr_assert(strstr(pv_result_json(result), "so it does nothing for logistic"));
    pv_model_free(model);
}

Test(door, an_array_of_scores_needs_its_classes) {
    static const double scores[] = {2, 0, 2, 0, 0, 2, 0, 2};
    open_with(NULL, PV_FOR_C, "");
    REFUSED(pv_rules_enforce(rules, data, scores, 4, 2, options, &result, &err), "\"classes\"");
    OK(pv_options_set(options, "classes", "high", &err));
    OK(pv_options_set(options, "classes", "low", &err));
    OK(pv_rules_enforce(rules, data, scores, 4, 2, options, &result, &err));
    cr_assert_arr_eq(pv_result_labels(result), ((int32_t[]){1, 1, 0, 0}), 4 * sizeof(int32_t));
}

Test(door, a_row_with_no_prediction_is_not_met) {
    open_with(NULL, PV_FOR_C, "");
    OK(pv_rules_verify(rules, data, (int32_t[]){0, PV_BAD_ROW, PV_NO_LABEL, 1}, 4, options, &result,
                       &err));
    cr_assert(!pv_result_met(result));
    cr_assert(strstr(pv_result_json(result), "2 rows had no prediction"));
}

Test(door, a_failed_train_and_a_wrong_name_write_nothing) {
    char path[] = "/tmp/proviso-door-XXXXXX";
    int file = mkstemp(path);
    pv_model *model;
    pv_rules *on_disk;
    open_with(NULL, PV_FOR_C, "rule no: forbid low\nrule yes: expect share(label == low) >= 50%\n");
    cr_assert_eq(write(file, "labels y: a, b\n", 15), 15);
    OK(pv_options_set(options, "output", path, &err));
    OK(pv_model_train(rules, data, options, &model, &result, &err));
    cr_assert(!pv_result_met(result));
    OK(pv_rules_open(path, options, &on_disk, NULL, &err)); // It is still the rule file.
    REFUSED(pv_rules_write(on_disk, path, &err), "which is an input");
    pv_rules_free(on_disk);
    pv_model_free(model);
    close(file);
    unlink(path);
}

Test(door, hidden_columns_are_found_as_training_finds_them) {
    static const char *const headers[] = {"", "V_1", "v_2", "Full Name", "x", "Y"};
    bool matched[6];
    open_with(NULL, PV_FOR_C, "input v: vector(2)\nhide v, full_name\n");
    OK(pv_rules_match_columns(rules, NULL, headers, 6, matched, &err));
    cr_assert_arr_eq(matched, ((bool[]){false, true, true, true, false, true}), sizeof matched);
    REFUSED(pv_rules_match_columns(rules, NULL, headers, 3, matched, &err),
            "no column `full_name`");
}
