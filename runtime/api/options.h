// What a host's options hold.
#ifndef PV_API_OPTIONS_H
#define PV_API_OPTIONS_H

#include <proviso/proviso.h>
#include <stdatomic.h>

#include "runtime/train/train.h"

typedef struct pv_strings {
    const char **items;
    size_t count;
} pv_strings;

// Zero is each one's default. A choice is its word's position.
struct pv_options {
    pv_arena arena;
    pv_read_options read;
    pv_train_options train; // which also has the batch size and the time limit
    pv_strings features, settings;
    const char *fixed;
    size_t threads, seed;
    unsigned bad_rows, verifier, repair, scores_are, engine;
    unsigned no_scale, proba, why, strict;
    double delta;
    pv_progress *progress;
    void *progress_context;
    atomic_bool cancelled;
};

// The options, or the defaults for NULL.
const pv_options *pv_options_or_defaults(const pv_options *options);
pv_train_options pv_options_for_training(const pv_options *options);

#endif
