// Every learner. A model file names its own, so these names never change.
#include "runtime/learn/learner.h"

#include "runtime/base/text.h"

static const pv_learner *const learners[] = {
    &pv_learner_logistic, &pv_learner_svm, &pv_learner_boost, &pv_learner_mlp, &pv_learner_cnn,
};

const pv_learner *pv_learner_at(size_t index) {
    return index < PV_COUNT(learners) ? learners[index] : NULL;
}

const pv_learner *pv_learner_find(pv_text name) {
    for (size_t i = 0; i < PV_COUNT(learners); i++)
        if (pv_text_equal(name, pv_text_of(learners[i]->name))) return learners[i];
    return NULL;
}
