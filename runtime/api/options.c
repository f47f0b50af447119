// Reads options by the names that the command gives them.
#include "runtime/api/options.h"

#include "runtime/base/memory.h"
#include "runtime/base/setting.h"
#include "runtime/base/text.h"

typedef enum kind { TEXT, TEXTS, CHOICE, COUNT, LAYERS, NUMBER } kind;

typedef struct option {
    const char *name;
    kind kind;
    size_t offset;
    const char *choices;
    double least, most;
    size_t count_offset; // for LAYERS
} option;

#define AT(member) .offset = offsetof(pv_options, member)
#define FLAG .choices = "false|true"
#define FROM_ONE .least = 1, .most = 0x1p53
#define COUNTED_BY(member) .count_offset = offsetof(pv_options, member)

static const option known[] = {
    {"bad-rows", CHOICE, AT(bad_rows), .choices = "stop|skip"},
    {"batch-size", COUNT, AT(train.batch_size), FROM_ONE},
    {"c", NUMBER, AT(train.fit.c), .least = 1e-12, .most = 1e12},
    {"channels", LAYERS, AT(train.fit.channels), FROM_ONE, COUNTED_BY(train.fit.channel_count)},
    {"columns", TEXT, AT(read.columns)},
    {"confidence", NUMBER, AT(train.confidence), .least = 0.5, .most = 0.999999},
    {"dates", TEXT, AT(read.dates)},
    {"decimal", TEXT, AT(read.decimal)},
    {"delimiter", TEXT, AT(read.delimiter)},
    {"delta", NUMBER, AT(delta), .least = 1e-12, .most = 0.5},
    {"depth", COUNT, AT(train.fit.depth), FROM_ONE},
    {"encoding", TEXT, AT(read.encoding)},
    {"engine", CHOICE, AT(engine), .choices = "auto|compile|interpret"},
    {"epochs", COUNT, AT(train.fit.epochs), FROM_ONE},
    {"features", TEXTS, AT(features)},
    {"fixed", TEXT, AT(fixed)},
    {"hidden", LAYERS, AT(train.fit.hidden), FROM_ONE, COUNTED_BY(train.fit.hidden_count)},
    {"learner", TEXT, AT(train.learner)},
    {"minibatch", COUNT, AT(train.fit.minibatch), FROM_ONE},
    {"no-scale", CHOICE, AT(no_scale), FLAG},
    {"proba", CHOICE, AT(proba), FLAG},
    {"repair", CHOICE, AT(repair), .choices = "score|changes"},
    {"rounds", COUNT, AT(train.fit.rounds), FROM_ONE},
    {"scores-are", CHOICE, AT(scores_are), .choices = "logits|probabilities|costs"},
    {"seed", COUNT, AT(seed), .most = 0x1p53},
    {"set", TEXTS, AT(settings)},
    {"strict", CHOICE, AT(strict), FLAG},
    {"threads", COUNT, AT(threads), .least = 1, .most = 1024},
    {"time-limit", NUMBER, AT(train.time_limit), .least = 0.001, .most = 1e15},
    {"verifier", CHOICE, AT(verifier), .choices = "learning|inference"},
    {"weight", TEXT, AT(train.weight)},
    {"why", CHOICE, AT(why), FLAG},
};

pv_status pv_options_new(pv_options **out, pv_error *err) {
    *out = pv_alloc(1, sizeof **out);
    return *out ? PV_OK : pv_fail_memory(err);
}

static pv_status set_layers(pv_options *options, const option *which, const char *value,
                            pv_error *err) {
    size_t sizes[PV_MAX_LAYERS], count = 0;
    for (const char *rest = value;; rest++) {
        size_t size = strcspn(rest, ",");
        const char *item = pv_arena_copy(&options->arena, rest, size);
        double number;
        if (!item) return pv_fail_memory(err);
        if (count == PV_MAX_LAYERS)
            return pv_fail(err, PV_ERROR_USAGE, "%s takes at most %zu sizes", which->name, count);
        PV_TRY(pv_setting_number(which->name, item, which->least, which->most, true, &number, err));
        sizes[count++] = (size_t)number;
        rest += size;
        if (!*rest) break;
    }
    memcpy((char *)options + which->offset, sizes, count * sizeof *sizes);
    memcpy((char *)options + which->count_offset, &count, sizeof count);
    return PV_OK;
}

static pv_status set_text(pv_options *options, const option *which, const char *value,
                          pv_error *err) {
    void *member = (char *)options + which->offset;
    pv_strings *list = member;
    const char *copy = pv_arena_string(&options->arena, value);
    const char **slot = !copy                 ? NULL
                        : which->kind == TEXT ? member
                                              : PV_PUSH(&options->arena, list->items, list->count);
    if (!slot) return pv_fail_memory(err);
    *slot = copy;
    return PV_OK;
}

static pv_status set(pv_options *options, const option *which, const char *value, pv_error *err) {
    void *member = (char *)options + which->offset;
    if (which->kind == TEXT || which->kind == TEXTS) return set_text(options, which, value, err);
    if (which->kind == LAYERS) return set_layers(options, which, value, err);
    if (which->kind == CHOICE)
        return pv_setting_choice(which->name, value, which->choices, member, err);
    double number;
    PV_TRY(pv_setting_number(which->name, value, which->least, which->most, which->kind == COUNT,
                             &number, err));
    if (which->kind == COUNT)
        *(size_t *)member = (size_t)number;
    else
        *(double *)member = number;
    return PV_OK;
}

pv_status pv_options_set(pv_options *options, const char *name, const char *value, pv_error *err) {
    pv_suggestion near = {.word = pv_text_of(name)};
    for (const option *each = known; each < known + PV_COUNT(known); each++) {
        if (strcmp(each->name, name) == 0) return set(options, each, value, err);
        pv_suggestion_offer(&near, pv_text_of(each->name));
    }
    pv_shown shown = pv_show_text(near.word);
    if (!near.best.data) return pv_fail(err, PV_ERROR_USAGE, "there is no option `%s`", shown.text);
    return pv_fail(err, PV_ERROR_USAGE, "there is no option `%s`; did you mean `%s`?", shown.text,
                   near.best.data);
}

void pv_options_on_progress(pv_options *options, pv_progress *progress, void *context) {
    options->progress = progress;
    options->progress_context = context;
}

void pv_options_cancel(pv_options *options) {
    options->cancelled = true;
}

void pv_options_free(pv_options *options) {
    if (!options) return;
    pv_arena_free(&options->arena);
    free(options);
}

const pv_options *pv_options_or_defaults(const pv_options *options) {
    static const pv_options defaults;
    return options ? options : &defaults;
}

pv_train_options pv_options_for_training(const pv_options *options) {
    pv_train_options train = options->train;
    train.fit.seed = options->seed;
    train.verifier = (pv_verifier)options->verifier;
    train.no_scale = options->no_scale;
    train.features = options->features.items;
    train.feature_count = options->features.count;
    return train;
}
