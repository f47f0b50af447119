#include "cli/training.h"

#include <stdlib.h>

#include "runtime/base/text.h"

enum { WIDEST_LAYER = 65536 };

static pv_status read_layers(cli_call *call, const char *name, size_t *sizes, size_t *count,
                             pv_error *err) {
    const char **words;
    PV_TRY(cli_list(call, name, true, &words, count, err));
    if (*count > PV_MAX_LAYERS || (cli_flag(call, name) && !*count))
        return pv_fail(err, PV_ERROR_USAGE, "%s takes 1 to %d sizes", name, PV_MAX_LAYERS);
    for (size_t i = 0; i < *count; i++) {
        char *end;
        sizes[i] = strtoul(words[i], &end, 10);
        if (!*end && sizes[i] >= 1 && sizes[i] <= WIDEST_LAYER) continue;
        return pv_fail(err, PV_ERROR_USAGE,
                       "%s takes whole numbers from 1 to %s, joined by commas, not `%s`", name,
                       pv_show_count(WIDEST_LAYER).text, pv_show_text(pv_text_of(words[i])).text);
    }
    return PV_OK;
}

static void warn_of_idle_options(const cli_call *call, const char *learner) {
    static const struct {
        const char *option, *learners;
    } uses[] = {
        {"--c", "logistic, svm, mlp and cnn"},
        {"--rounds", "boost"},
        {"--depth", "boost"},
        {"--epochs", "mlp and cnn"},
        {"--minibatch", "mlp and cnn"},
        {"--hidden", "mlp and cnn"},
        {"--channels", "cnn"},
    };
    for (size_t i = 0; i < PV_COUNT(uses); i++) {
        if (!cli_flag(call, uses[i].option) || strstr(uses[i].learners, learner)) continue;
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "%s is for %s, so it does nothing for %s",
                      uses[i].option, uses[i].learners, learner);
    }
}

pv_status cli_train_options(cli_call *call, pv_train_options *out, pv_error *err) {
    *out = (pv_train_options){.learner = cli_text(call, "--learner"),
                              .verifier = (pv_verifier)cli_choice(call, "--verifier"),
                              .no_scale = cli_flag(call, "--no-scale"),
                              .weight = cli_text(call, "--weight")};
    pv_fit_options *fit = &out->fit;
    const char **features;
    size_t seed = 0;
    PV_TRY(cli_number(call, "--c", 1e-12, 1e12, &fit->c, err));
    PV_TRY(cli_count(call, "--rounds", 1, 1000000, &fit->rounds, err));
    PV_TRY(cli_count(call, "--depth", 1, 64, &fit->depth, err));
    PV_TRY(cli_count(call, "--epochs", 1, 1000000, &fit->epochs, err));
    PV_TRY(cli_count(call, "--minibatch", 1, INT32_MAX, &fit->minibatch, err));
    PV_TRY(cli_count(call, "--seed", 0, (size_t)1 << 53, &seed, err));
    PV_TRY(read_layers(call, "--hidden", fit->hidden, &fit->hidden_count, err));
    PV_TRY(read_layers(call, "--channels", fit->channels, &fit->channel_count, err));
    PV_TRY(cli_list(call, "--features", true, &features, &out->feature_count, err));
    PV_TRY(cli_number(call, "--confidence", 0.5, 0.999999, &out->confidence, err));
    PV_TRY(cli_count(call, "--batch-size", 1, SIZE_MAX, &out->batch_size, err));
    PV_TRY(cli_number(call, "--time-limit", 0.001, 1e15, &out->time_limit, err));
    fit->seed = seed;
    out->features = features;
    if (cli_flag(call, "--features") && !out->feature_count)
        return pv_fail(err, PV_ERROR_USAGE, "--features needs the name of at least one column");
    warn_of_idle_options(call, out->learner ? out->learner : "logistic");
    return PV_OK;
}
