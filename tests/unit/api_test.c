// The public C API, through its public headers alone.
#include <criterion/criterion.h>
#include <math.h>
#include <proviso/compiler.h>
#include <pthread.h>
#include <string.h>

enum { ROWS = 600, THREADS = 8 };

static const char source[] =
    "labels drug: mild, medium, strong\n"
    "fallback refer\n"
    "input age: integer in 0..120\n"
    "input site: one of north, south\n"
    "input note: text optional\n"
    "rule young: forbid strong when age < 12\n"
    "rule south: forbid medium when site == south\n"
    "rule noted: forbid mild when note is known and note matches /rash/i\n";
static const char *const sites[] = {"north", " South"};
static const char *const notes[] = {"", "a RASH on the \xc3\x89paule", "fine"};

static double ages[ROWS], pains[ROWS];
static int32_t site_codes[ROWS], note_codes[ROWS], drug_codes[ROWS];
static pv_error err;
static pv_options *options;
static pv_rules *rules;
static pv_model *model;
static pv_predictor *predictor;
static pv_data *data;
static pv_result *expected;

static pv_text text_of(const char *string) {
    return (pv_text){string, strlen(string)};
}

#define OK(call) cr_assert_eq(call, PV_OK, "%s", err.message)

static void set_up(void) {
    static const int32_t site_ends[] = {0, 5, 11}, note_ends[] = {0, 0, 21, 25},
                         drug_ends[] = {0, 4, 10, 16};
    static const pv_column words[] = {
        {PV_UTF8, 1, 2, .values = "north South", .offsets = site_ends},
        {PV_UTF8, 1, 3, .values = "a RASH on the \xc3\x89paulefine", .offsets = note_ends},
        {PV_UTF8, 1, 3, .values = "mildmediumstrong", .offsets = drug_ends}};
    static const char *const names[] = {"age", "pain", "site", "note", "drug"};
    static const pv_column columns[] = {
        {PV_FLOAT64, 1, ROWS, .values = ages},
        {PV_FLOAT64, 1, ROWS, .values = pains},
        {PV_INT32, 1, ROWS, .values = site_codes, .dictionary = &words[0]},
        {PV_INT32, 1, ROWS, .values = note_codes, .dictionary = &words[1]},
        {PV_INT32, 1, ROWS, .values = drug_codes, .dictionary = &words[2]}};
    for (int row = 0; row < ROWS; row++) {
        ages[row] = row % 41;
        pains[row] = row * 7 % 11;
        site_codes[row] = row % 2;
        note_codes[row] = row % 3;
        drug_codes[row] = (int32_t)pains[row] / 4;
    }
    pv_result *report;
    OK(pv_options_new(&options, &err));
    OK(pv_options_set(options, "engine", "interpret", &err));
    OK(pv_options_set(options, "threads", "2", &err));
    OK(pv_rules_compile("clinic.req", text_of(source), options, &rules, NULL, &err));
    OK(pv_data_from_columns(names, columns, 5, &data, &err));
    OK(pv_model_train(rules, data, options, &model, &report, &err));
    pv_result_free(report);
    OK(pv_predictor_new(model, rules, &predictor, &err));
    OK(pv_predictor_predict(predictor, data, options, &expected, &err));
}

static void tear_down(void) {
    pv_result_free(expected);
    pv_predictor_free(predictor);
    pv_model_free(model);
    pv_data_free(data);
    pv_rules_free(rules);
    pv_options_free(options);
}

TestSuite(api, .init = set_up, .fini = tear_down);

static void fill(pv_row_cell *cells, int row) {
    cells[0].number = ages[row];
    cells[1].text = text_of(sites[site_codes[row]]);
    cells[2].text = text_of(notes[note_codes[row]]);
    cells[3].number = pains[row];
}

Test(api, predictions_obey_the_rules) {
    pv_result *masks;
    pv_error why;
    cr_assert_eq(pv_rules_mask(rules, data, NULL, &masks, &why), PV_OK);
    cr_assert_eq(pv_result_rows(expected), ROWS);
    for (int row = 0; row < ROWS; row++) {
        uint32_t mask =
            (note_codes[row] != 1) | (site_codes[row] == 0) << 1 | (ages[row] >= 12) << 2;
        int32_t label = pv_result_labels(expected)[row];
        cr_assert_eq(pv_result_masks(masks)[row], mask);
        cr_assert(mask ? label >= 0 && (mask >> label & 1) : label == PV_NO_LABEL);
    }
    pv_result_free(masks);
}

static void *count_agreements(void *agreed) {
    pv_error own;
    pv_row *row;
    pv_result *again;
    if (pv_row_new(predictor, 64, &row, &own) != PV_OK) return NULL;
    if (pv_predictor_predict(predictor, data, options, &again, &own) != PV_OK) return NULL;
    for (int i = 0; i < ROWS; i++) {
        pv_row_cell cells[4];
        int32_t label;
        fill(cells, i);
        *(int *)agreed += pv_row_predict(row, cells, 4, &label, &own) == PV_OK &&
                          label == pv_result_labels(expected)[i] &&
                          label == pv_result_labels(again)[i];
    }
    pv_result_free(again);
    pv_row_free(row);
    return NULL;
}

Test(api, threads_share_one_model) {
    pthread_t threads[THREADS];
    int agreed[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count_agreements, &agreed[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) cr_assert_eq(agreed[i], ROWS);
}

Test(api, a_bad_row_gets_nothing) {
    pv_row *row;
    OK(pv_row_new(predictor, 24, &row, &err));
    const struct {
        size_t at;
        pv_row_cell cell;
        const char *words;
    } cases[] = {
        {0, {.number = 121}, "out of range"}, {0, {.number = 1.5}, "whole"},
        {0, {.number = NAN}, "missing"},      {1, {.text = {"east", 4}}, "not one of its values"},
        {1, {.text = {"N/A", 3}}, "missing"}, {2, {.text = {source, 25}}, "longest_text"},
        {3, {.number = INFINITY}, "`pain`"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pv_row_cell cells[4];
        int32_t label = 0;
        uint32_t mask = 7;
        fill(cells, 0);
        cells[cases[i].at] = cases[i].cell;
        cr_assert_eq(pv_row_predict(row, cells, 4, &label, &err), PV_ERROR_DATA);
        cr_assert_not_null(strstr(err.message, cases[i].words), "%s", err.message);
        cr_assert_eq(pv_row_mask(row, cells, 4, &mask, 1, &err), PV_ERROR_DATA);
        cr_assert(label == PV_BAD_ROW && mask == 0);
    }
    pv_row_free(row);
}

Test(api, other_rules_need_asking_for_and_batch_rules_refuse_one_row) {
    const char *text =
        "labels drug: mild, medium, strong rule r: require count(label == mild) <= 1";
    pv_rules *other;
    pv_predictor *swapped;
    pv_row *row;
    OK(pv_rules_compile("other.req", text_of(text), options, &other, NULL, &err));
    cr_assert_eq(pv_predictor_new(model, other, &swapped, &err), PV_ERROR_USAGE);
    OK(pv_predictor_with_rules(predictor, other, &swapped, &err));
    cr_assert_eq(pv_row_new(swapped, 0, &row, &err), PV_ERROR_USAGE);
    cr_assert_not_null(strstr(err.message, "batch"));
    pv_predictor_free(swapped);
    pv_rules_free(other);
}

Test(api, an_order_is_refused_where_there_is_no_model) {
    const char *text = "labels y: a, b input x: number rule merit: require label rises with x";
    pv_rules *ordered;
    pv_row *row;
    OK(pv_rules_compile("ordered.req", text_of(text), options, &ordered, NULL, &err));
    cr_assert_eq(pv_row_new_for_rules(ordered, 0, &row, &err), PV_ERROR_USAGE);
    cr_assert_not_null(strstr(err.message, "`merit`"));
    pv_rules_free(ordered);
}

Test(api, stored_rules_come_back_whole_or_not_at_all) {
    pv_result *info;
    pv_rules *copy;
    pv_predictor *same;
    OK(pv_rules_info(rules, &info, &err));
    pv_text stored = pv_result_bytes(info);
    for (size_t size = 0; size < stored.size; size++)
        cr_assert_eq(pv_rules_restore(stored.data, size, options, &copy, &err), PV_ERROR_FORMAT);
    OK(pv_rules_restore(stored.data, stored.size, options, &copy, &err));
    OK(pv_predictor_new(model, copy, &same, &err));
    pv_predictor_free(same);
    pv_rules_free(copy);
    pv_result_free(info);
}
