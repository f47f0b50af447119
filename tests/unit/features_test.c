// Misleading columns and certificates, through the public headers alone. The data is synthetic.
#include <criterion/criterion.h>
#include <proviso/compiler.h>
#include <string.h>

enum { ROWS = 300, LONGEST_TEXT = 16 };

#define OK(call) cr_assert_eq(call, PV_OK, "%s", err.message)

static pv_error err;
static double numbers[ROWS], pains[ROWS];
static int32_t band_codes[ROWS], label_codes[ROWS];
static pv_options *options;
static pv_rules *rules;
static pv_model *model;
static pv_predictor *predictor;
static pv_data *data;

// `bands` holds two values of two letters.
static void fill(size_t rows, const char *bands) {
    static const int32_t ends[] = {0, 2, 4};
    static const char *const names[] = {"number", "pain", "band", "y"};
    static pv_column words[2], columns[4];
    words[0] = (pv_column){PV_UTF8, 1, 2, .values = bands, .offsets = ends};
    words[1] = (pv_column){PV_UTF8, 1, 2, .values = "lohi", .offsets = ends};
    columns[0] = (pv_column){PV_FLOAT64, 1, rows, .values = numbers};
    columns[1] = (pv_column){PV_FLOAT64, 1, rows, .values = pains};
    columns[2] = (pv_column){PV_INT32, 1, rows, .values = band_codes, .dictionary = &words[0]};
    columns[3] = (pv_column){PV_INT32, 1, rows, .values = label_codes, .dictionary = &words[1]};
    pv_data_free(data);
    OK(pv_data_from_columns(names, columns, 4, &data, &err));
}

static void set_up(void) {
    static const char source[] = "labels y: lo, hi\n";
    for (int row = 0; row < ROWS; row++) {
        numbers[row] = row;
        pains[row] = row * 37 % 307 / 30.5;
        band_codes[row] = row % 2;
        label_codes[row] = pains[row] > 5;
    }
    pains[7] = 1e12;
    fill(ROWS, "updn");
    pv_result *report;
    OK(pv_options_new(&options, &err));
    OK(pv_options_set(options, "engine", "interpret", &err));
    OK(pv_rules_compile("r.req", (pv_text){source, strlen(source)}, options, &rules, NULL, &err));
    OK(pv_model_train(rules, data, options, &model, &report, &err));
    pv_result_free(report);
    OK(pv_predictor_new(model, rules, &predictor, &err));
}

static void tear_down(void) {
    pv_predictor_free(predictor);
    pv_model_free(model);
    pv_rules_free(rules);
    pv_data_free(data);
    pv_options_free(options);
}

TestSuite(features, .init = set_up, .fini = tear_down);

Test(features, one_row_needs_no_id_and_refuses_a_renamed_value) {
    pv_row *row;
    int32_t outcome;
    OK(pv_row_new(predictor, LONGEST_TEXT, &row, &err));
    pv_row_cell cells[] = {{.number = 9}, {.text = {"up", 2}}};
    OK(pv_row_predict(row, cells, 2, &outcome, &err));
    cr_assert_eq(outcome, 1); // The wild cell has not flattened `pain`.
    cells[0].number = 1;
    OK(pv_row_predict(row, cells, 2, &outcome, &err));
    cr_assert_eq(outcome, 0);
    cells[1].text = (pv_text){"U", 1};
    cr_assert_eq(pv_row_predict(row, cells, 2, &outcome, &err), PV_ERROR_DATA);
    pv_row_free(row);
}

Test(features, renamed_values_are_refused_unless_they_are_to_be_missing) {
    pv_result *result;
    fill(ROWS, "UUDD");
    cr_assert_eq(pv_predictor_predict(predictor, data, options, &result, &err), PV_ERROR_DATA);
    OK(pv_options_set(options, "unseen", "missing", &err));
    OK(pv_predictor_predict(predictor, data, options, &result, &err));
    pv_result_free(result);
}

Test(features, some_of_the_training_rows_certify_nothing) {
    pv_result *result;
    fill(ROWS / 3, "updn");
    OK(pv_predictor_certify(predictor, data, options, &result, &err));
    cr_assert_not(pv_result_met(result));
    pv_result_free(result);
}
