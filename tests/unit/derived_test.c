// Derived features one row at a time, through the public headers alone. The data is synthetic.
#include <criterion/criterion.h>
#include <malloc.h>
#include <proviso/compiler.h>
#include <string.h>

enum { ROWS = 200, LONGEST_TEXT = 600 };

#define OK(call) cr_assert_eq(call, PV_OK, "%s", err.message)

static pv_error err;

static pv_model *train(const char *source) {
    static const char *const names[] = {"a", "b", "word", "y"};
    static const int32_t ends[] = {0, 4, 8};
    double a[ROWS], b[ROWS];
    int32_t words[ROWS], labels[ROWS];
    for (int row = 0; row < ROWS; row++) {
        a[row] = row * 37 % 41 - 20.5;
        b[row] = row * 11 % 43 - 21.5;
        words[row] = row % 3 == 0;
        labels[row] = a[row] * b[row] > 0 || words[row];
    }
    pv_column texts = {PV_UTF8, 1, 2, .values = "sangsing", .offsets = ends};
    pv_column values = {PV_UTF8, 1, 2, .values = "nopesure", .offsets = ends};
    pv_column columns[] = {{PV_FLOAT64, 1, ROWS, .values = a},
                           {PV_FLOAT64, 1, ROWS, .values = b},
                           {PV_INT32, 1, ROWS, .values = words, .dictionary = &texts},
                           {PV_INT32, 1, ROWS, .values = labels, .dictionary = &values}};
    pv_options *options;
    pv_rules *rules;
    pv_data *data;
    pv_model *model;
    pv_result *report;
    OK(pv_options_new(&options, &err));
    OK(pv_options_set(options, "engine", "interpret", &err));
    OK(pv_options_set(options, "features", "a", &err));
    OK(pv_data_from_columns(names, columns, 4, &data, &err));
    OK(pv_rules_compile("r.req", (pv_text){source, strlen(source)}, options, &rules, NULL, &err));
    OK(pv_model_train(rules, data, options, &model, &report, &err));
    pv_result_free(report);
    pv_data_free(data);
    pv_rules_free(rules);
    pv_options_free(options);
    return model;
}

static size_t bytes_in_use(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

// Holds each answer against the way that the labels were made.
static void check_rows(const char *source, size_t cell_count) {
    pv_model *model = train(source);
    pv_predictor *predictor;
    pv_row *row;
    OK(pv_predictor_new(model, NULL, &predictor, &err));
    OK(pv_row_new(predictor, LONGEST_TEXT, &row, &err));
    char text[LONGEST_TEXT];
    int32_t outcomes[16];
    pv_status statuses[16];
    size_t before = bytes_in_use();
    for (size_t i = 0; i < 16; i++) {
        const char *word = i & 4 ? "SING " : "sang ";
        for (size_t at = 0; at < LONGEST_TEXT; at++) text[at] = word[at % 5];
        pv_row_cell cells[] = {{.number = i & 1 ? 9 : -9},
                               {.number = i & 2 ? 9 : -9},
                               {.text = {text, i & 8 ? LONGEST_TEXT : 4}}};
        statuses[i] = pv_row_predict(row, cells, cell_count, &outcomes[i], &err);
    }
    cr_assert_eq(bytes_in_use(), before);
    for (size_t i = 0; i < 16; i++) {
        OK(statuses[i]);
        cr_assert_eq(outcomes[i], i % 4 == 0 || i % 4 == 3 || (cell_count == 3 && i & 4), "%zu", i);
    }
    pv_row_free(row);
    pv_predictor_free(predictor);
    pv_model_free(model);
}

#define NUMBERS "labels y: nope, sure input a: number input b: number feature a * b > 0 "

Test(derived, numbers_are_derived_anew_for_each_row) {
    check_rows(NUMBERS, 2);
}

Test(derived, longer_text_needs_no_more_memory) {
    check_rows(
        NUMBERS
        "input word: text feature suffix(word, 3), characters(if a != 0 then word else \"\", 1..4)",
        3);
}
