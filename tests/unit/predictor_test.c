// A model alone, and under newer rules, through the one-row call and a saved file.
#include <criterion/criterion.h>
#include <proviso/compiler.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(call) cr_assert_eq(call, PV_OK, "%s", err.message)
#define INPUTS "input debt: number\ninput age: number\n"
#define REORDERED "labels y: decline, approve\ninput age: number\ninput debt: number\n"

static pv_error err;
static pv_model *model;
static pv_predictor *own;
static pv_options *options;

static pv_rules *compile(const char *text) {
    pv_rules *rules;
    MUST(pv_rules_compile("r.req", (pv_text){text, strlen(text)}, options, &rules, NULL, &err));
    return rules;
}

// Synthetic: the young are declined.
static void train(void) {
    static const double debts[] = {10, 20, 30, 10, 20, 30, 90, 80};
    static const double ages[] = {20, 21, 22, 60, 61, 62, 60, 20};
    static const int32_t codes[] = {1, 1, 1, 0, 0, 0, 1, 1}, offsets[] = {0, 7, 14};
    static const pv_column names = {PV_UTF8, 1, 2, .values = "approvedecline", .offsets = offsets};
    const pv_column columns[] = {{PV_FLOAT64, 1, 8, .values = debts},
                                 {PV_FLOAT64, 1, 8, .values = ages},
                                 {PV_INT32, 1, 8, .values = codes, .dictionary = &names}};
    static const char *const headers[] = {"debt", "age", "y"};
    pv_data *data;
    MUST(pv_options_new(&options, &err));
    MUST(pv_options_set(options, "engine", "interpret", &err));
    MUST(pv_data_from_columns(headers, columns, 3, &data, &err));
    pv_rules *rules =
        compile("labels y: approve, decline\n" INPUTS "rule cap: forbid approve when debt > 45");
    MUST(pv_model_train(rules, data, options, &model, NULL, &err));
    pv_rules_free(rules);
    pv_data_free(data);
    MUST(pv_predictor_new(model, NULL, &own, &err));
}

static void clean_up(void) {
    pv_predictor_free(own);
    pv_model_free(model);
    pv_options_free(options);
}

TestSuite(predictor, .init = train, .fini = clean_up);

// The label, or the message of the refusal.
static const char *predict(const pv_predictor *predictor, double debt, double age) {
    pv_row *row;
    if (pv_row_new_with(predictor, options, 0, &row, &err) != PV_OK) return err.message;
    size_t count;
    const pv_input *inputs = pv_row_inputs(row, &count);
    cr_assert_eq(count, 2);
    pv_row_cell cells[2];
    for (size_t i = 0; i < 2; i++)
        cells[i] = (pv_row_cell){.number = strcmp(inputs[i].name, "debt") == 0 ? debt : age};
    int32_t outcome;
    pv_status status = pv_row_predict(row, cells, count, &outcome, &err);
    pv_row_free(row);
    cr_assert(status == PV_OK || outcome == PV_BAD_ROW);
    return status == PV_OK ? pv_rules_outcome_text(pv_predictor_rules(predictor), outcome).data
                           : err.message;
}

Test(predictor, a_model_alone_obeys_its_rules) {
    cr_assert_str_eq(predict(own, 40, 70), "approve");
    cr_assert_str_eq(predict(own, 46, 70), "decline");
    cr_assert_str_eq(predict(own, 10, 18), "decline");
}

Test(predictor, newer_rules_are_matched_by_name_saved_and_never_looser_unasked) {
    pv_rules *rules = compile(REORDERED "rule cap: forbid approve when debt > 60 or age > 80");
    char path[] = "/tmp/proviso-model-XXXXXX";
    pv_predictor *both[2];
    pv_model *saved;
    MUST(pv_predictor_with_rules(own, rules, &both[0], &err));
    close(mkstemp(path));
    MUST(pv_predictor_write(both[0], path, &err));
    MUST(pv_model_read(path, &saved, &err));
    unlink(path);
    MUST(pv_predictor_new(saved, NULL, &both[1], &err));
    for (size_t i = 0; i < 2; i++) {
        MUST(pv_options_set(options, "allow-looser", "false", &err));
        cr_assert_str_eq(predict(both[i], 40, 70), "approve");
        cr_assert_str_eq(predict(both[i], 10, 18), "decline");
        cr_assert_str_eq(predict(both[i], 10, 90), "decline");
        cr_assert(strstr(predict(both[i], 50, 70), "allow `approve`, which training forbade"));
        MUST(pv_options_set(options, "allow-looser", "true", &err));
        cr_assert_str_eq(predict(both[i], 50, 70), "approve");
        pv_predictor_free(both[i]);
    }
    pv_model_free(saved);
    pv_rules_free(rules);
}

Test(predictor, a_new_expect_a_refuted_test_and_a_hidden_feature_are_refused) {
    static const char *const cases[][2] = {
        {REORDERED "rule r: expect share(label == approve) <= 10%", "never trained for"},
        {REORDERED "test \"t\": never approve when debt > 45", "the test \"t\" is refuted"},
        {REORDERED "hide age", "the new rules hide `age`"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pv_rules *rules = compile(cases[i][0]);
        pv_predictor *newer;
        pv_status status = pv_predictor_with_rules(own, rules, &newer, &err);
        const char *said = status == PV_OK ? predict(newer, 10, 70) : err.message;
        cr_assert(strstr(said, cases[i][1]), "%s", said);
        pv_predictor_free(newer);
        pv_rules_free(rules);
    }
}
