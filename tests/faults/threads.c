// Eight threads share one model and its rules, for ThreadSanitizer to watch. Criterion's own
// threads and forks do not run under it, so this is a program by itself.
#include <proviso/compiler.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/error.h"

enum { ROWS = 20000, THREADS = 8 };

static const char source[] = "labels y: a, b, c  input x: number  input note: text\n"
                             "rule r: forbid a when x < 3 and note matches /7/\n";

typedef struct shared {
    pv_options *options;
    pv_data *data;
    pv_predictor *predictor;
    pv_result *expected;
} shared;

static void require(pv_status status, const pv_error *err) {
    if (status == PV_OK) return;
    fprintf(stderr, "%s\n", err->message);
    exit(1);
}

static void *predict(void *context) {
    const shared *with = context;
    const int32_t *expected = pv_result_labels(with->expected);
    pv_error err;
    pv_result *result;
    pv_row *row;
    require(pv_predictor_predict(with->predictor, with->data, with->options, &result, &err), &err);
    require(pv_row_new(with->predictor, 16, &row, &err), &err);
    bool same = memcmp(pv_result_labels(result), expected, ROWS * sizeof *expected) == 0;
    for (int i = 0; i < 200; i++) {
        char note[16];
        int32_t label;
        pv_row_cell cells[] = {
            {.number = i % 9},
            {.text = {note, (size_t)snprintf(note, sizeof note, "n%d", i % 50)}}};
        require(pv_row_predict(row, cells, PV_COUNT(cells), &label, &err), &err);
        same &= label == expected[i];
    }
    pv_row_free(row);
    pv_result_free(result);
    return same ? context : NULL;
}

static bool agree(const char *path, const char *learner, const char *engine) {
    shared with;
    pv_error err;
    pv_rules *rules;
    pv_model *model;
    pv_result *report;
    const char *settings[][2] = {{"learner", learner}, {"engine", engine}, {"threads", "3"},
                                 {"rounds", "3"},      {"epochs", "1"},    {"hidden", "8"}};
    require(pv_options_new(&with.options, &err), &err);
    for (size_t i = 0; i < PV_COUNT(settings); i++)
        require(pv_options_set(with.options, settings[i][0], settings[i][1], &err), &err);
    require(pv_rules_compile("r.req", (pv_text){source, sizeof source - 1}, with.options, &rules,
                             NULL, &err),
            &err);
    require(pv_data_from_file(path, &with.data, &err), &err);
    require(pv_model_train(rules, with.data, with.options, &model, &report, &err), &err);
    require(pv_predictor_new(model, rules, &with.predictor, &err), &err);
    require(pv_predictor_predict(with.predictor, with.data, with.options, &with.expected, &err),
            &err);
    pthread_t threads[THREADS];
    bool same = true;
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, predict, &with);
    for (int i = 0; i < THREADS; i++) {
        void *agreed;
        pthread_join(threads[i], &agreed);
        same &= agreed != NULL;
    }
    printf("%s, %s: %s\n", learner, engine, same ? "the threads agree" : "THE THREADS DISAGREE");
    return same;
}

int main(void) {
    char path[] = "/tmp/proviso-threads-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    if (!file) return 1;
    fputs("x,note,y\n", file);
    for (int i = 0; i < ROWS; i++) fprintf(file, "%d,n%d,%c\n", i % 9, i % 50, 'a' + i % 9 / 3);
    fclose(file);
    bool same = agree(path, "logistic", "compile") && agree(path, "svm", "interpret") &&
                agree(path, "boost", "interpret") && agree(path, "trees", "interpret") &&
                agree(path, "mlp", "interpret");
    unlink(path);
    return !same;
}
