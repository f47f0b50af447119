// Every learner. A model file names its own, so these names never change.
#include "runtime/learn/learner.h"

#include <stdio.h>
#include <string.h>

static const pv_learner *const learners[] = {
    &pv_learner_logistic, &pv_learner_trees, &pv_learner_svm,
    &pv_learner_boost,    &pv_learner_mlp,   &pv_learner_cnn,
};

static void encode_nothing(const void *weights, pv_buffer *out) {
    (void)weights, (void)out;
}

static pv_status decode_nothing(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                                void **weights, pv_error *err) {
    (void)cursor, (void)shape, (void)arena, (void)err;
    *weights = NULL;
    return PV_OK;
}

const pv_learner pv_learner_outside = {
    .name = "outside", .options = "", .encode = encode_nothing, .decode = decode_nothing};

const pv_learner *pv_learner_at(size_t index) {
    return index < PV_COUNT(learners) ? learners[index] : NULL;
}

const pv_learner *pv_learner_find(pv_text name) {
    for (size_t i = 0; i < PV_COUNT(learners); i++)
        if (pv_text_equal(name, pv_text_of(learners[i]->name))) return learners[i];
    return NULL;
}

pv_shown pv_show_learners(bool (*test)(const pv_learner *learner), const char *conjunction) {
    pv_shown shown = {{0}};
    size_t left = 0;
    for (size_t i = 0; i < PV_COUNT(learners); i++) left += !test || test(learners[i]);
    for (size_t i = 0; i < PV_COUNT(learners); i++) {
        if (test && !test(learners[i])) continue;
        size_t used = strlen(shown.text);
        left--;
        snprintf(shown.text + used, sizeof shown.text - used, "%s%s", learners[i]->name,
                 left > 1 ? ", "
                 : left   ? conjunction
                          : "");
    }
    return shown;
}
