// Costs, avoids and reasons through the public headers: in arrays, and one row at a time.
#include <criterion/criterion.h>
#include <math.h>
#include <proviso/compiler.h>

#include "runtime/api/row.h"
#include "runtime/base/text.h"

#define MUST(call) cr_assert_eq(call, PV_OK, "%s", err.message)

enum { ROWS = 300 };

static const char rule_text[] =
    "labels y: approve, decline, review\n"
    "input debt: number  input stake: number optional\n"
    "rule cap \"Debt of {debt} is too high\": forbid approve when debt > 90\n"
    "rule busy: avoid review when debt > 50\n";
static const char cost_text[] = "rule wrong: cost stake when label != truth and label != review\n"
                                "rule effort: cost 0.3 when label == review\n";

static pv_error err;
static pv_options *options;
static pv_rules *rules;
static pv_model *model;
static pv_predictor *predictor;
static pv_data *data;
static pv_result *result;
static pv_row *row;
static double debts[ROWS], stakes[ROWS];

// Synthetic: the more debt, the likelier `decline`.
static void train(const char *more_rules) {
    static int32_t codes[ROWS];
    static const int32_t offsets[] = {0, 7, 14};
    static const pv_column names = {PV_UTF8, 1, 2, .values = "approvedecline", .offsets = offsets};
    static const pv_column columns[] = {{PV_FLOAT64, 1, ROWS, .values = debts},
                                        {PV_FLOAT64, 1, ROWS, .values = stakes},
                                        {PV_INT32, 1, ROWS, .values = codes, .dictionary = &names}};
    static const char *const headers[] = {"debt", "stake", "y"};
    for (int i = 0; i < ROWS; i++) {
        debts[i] = i % 100;
        stakes[i] = 1 + i % 3;
        codes[i] = debts[i] > 20 + i * 37 % 61;
    }
    pv_buffer text = {0};
    pv_buffer_printf(&text, "%s%s", rule_text, more_rules);
    MUST(pv_options_new(&options, &err));
    MUST(pv_options_set(options, "engine", "interpret", &err));
    MUST(pv_rules_compile("r.req", pv_buffer_view(&text), options, &rules, NULL, &err));
    pv_buffer_free(&text);
    MUST(pv_data_from_columns(headers, columns, 3, &data, &err));
    MUST(pv_model_train(rules, data, options, &model, NULL, &err));
    MUST(pv_predictor_new(model, NULL, &predictor, &err));
}

static void clean_up(void) {
    pv_row_free(row);
    pv_result_free(result);
    pv_predictor_free(predictor);
    pv_model_free(model);
    pv_data_free(data);
    pv_rules_free(rules);
    pv_options_free(options);
}

TestSuite(decisions, .fini = clean_up);

// How many rows got `review`.
static size_t compare_rows_with_batch(void) {
    size_t reviews = 0;
    MUST(pv_predictor_predict(predictor, data, options, &result, &err));
    MUST(pv_row_new_with(predictor, options, 0, &row, &err));
    for (size_t i = 0; i < ROWS; i++) {
        int32_t outcome;
        MUST(pv_row_predict(row, (pv_row_cell[]){{.number = debts[i]}, {.number = stakes[i]}}, 2,
                            &outcome, &err));
        cr_assert_eq(outcome, pv_result_labels(result)[i]);
        cr_assert(outcome != 2 || debts[i] <= 50);
        reviews += outcome == 2;
    }
    return reviews;
}

Test(decisions, a_row_alone_gets_what_costs_and_avoids_give_it_in_a_table) {
    train(cost_text);
    cr_assert_gt(compare_rows_with_batch(), 10);
    int32_t outcome;
    pv_row_cell unknown[] = {{.number = 1}, {.number = NAN}};
    cr_assert_eq(pv_row_predict(row, unknown, 2, &outcome, &err), PV_ERROR_DATA);
    cr_assert(outcome == PV_BAD_ROW && strstr(err.message, "`stake` is missing"));
}

Test(decisions, a_result_and_a_row_give_the_same_reasons) {
    static const char *const names[] = {"status", "preferred", "rules", "went_against", "reason_1"};
    train("");
    MUST(pv_options_set(options, "why", "true", &err));
    MUST(pv_options_set(options, "reasons", "1", &err));
    MUST(pv_options_set(options, "against", "approve", &err));
    compare_rows_with_batch();
    const char *name;
    const pv_column *reasons = NULL;
    for (size_t i = 0; i < PV_COUNT(names); i++) {
        cr_assert(reasons = pv_result_column(result, i, &name));
        cr_assert_str_eq(name, names[i]);
    }
    cr_assert_null(pv_result_column(result, PV_COUNT(names), &name));
    const int64_t *offsets = reasons->offsets;
    pv_text said = {(const char *)reasons->values + offsets[95],
                    (size_t)(offsets[96] - offsets[95])};
    cr_assert(reasons->length == ROWS && offsets[1] == 0);
    cr_assert(pv_text_equal(said, pv_text_of("Debt of 95 is too high")));

    pv_buffer line = {0};
    int32_t outcome;
    MUST(pv_row_write_line(row, (pv_row_cell[]){{.number = 95}, {.number = 1}}, 2, &outcome, &line,
                           &err));
    cr_assert_str_eq(line.data, "{\"row\":1,\"prediction\":\"decline\",\"status\":\"ok\","
                                "\"preferred\":\"decline\",\"rules\":\"cap|busy\","
                                "\"went_against\":null,\"reason_1\":\"Debt of 95 is too high\"}\n");
    MUST(pv_row_write_line(row, (pv_row_cell[]){{.number = 97}, {.number = 1}}, 2, &outcome, &line,
                           &err));
    cr_assert(strstr(line.data, "Debt of 97"));
    pv_buffer_free(&line);
}

Test(decisions, with_no_model_a_choice_stays_open) {
    train("");
    MUST(pv_rules_predict(rules, data, options, &result, &err));
    MUST(pv_row_new_for_rules(rules, 0, &row, &err));
    cr_assert_not(pv_result_met(result));
    for (size_t i = 0; i < 100; i++) {
        int32_t outcome;
        MUST(pv_row_predict(row, (pv_row_cell[]){{.number = debts[i]}, {.number = 1}}, 2, &outcome,
                            &err));
        cr_assert_eq(outcome, i > 90 ? 1 : PV_OPEN);
        cr_assert_eq(outcome, pv_result_labels(result)[i]);
    }
}
