// The options of the commands that train.
#ifndef CLI_TRAINING_H
#define CLI_TRAINING_H

#include "cli/command.h"
#include "runtime/train/train.h"

// clang-format off
#define CLI_TRAIN_OPTIONS \
    {"--learner", "logistic|svm|boost|mlp|cnn", "default: logistic"}, \
    {"--verifier", "learning|inference", \
     "train through the rules (default), or apply them only to outputs"}, \
    {"--features", "COLUMN,...", "learn from these columns only"}, \
    {"--weight", "COLUMN", "multiply each row's loss by this column"}, \
    {"--no-scale", NULL, "leave numbers as they are"}, \
    {"--confidence", "P", "make statistical rules hold on new data, as in 0.95"}, \
    {"--seed", "N", "for the learner's random choices (default: 0)"}, \
    {"--c", "X", "all but boost: higher fits the data more closely (default: 1)"}, \
    {"--rounds", "N", "boost: trees (default: 300)"}, \
    {"--depth", "N", "boost: levels in a tree (default: 4)"}, \
    {"--epochs", "N", "mlp, cnn: passes over the data (default: until the loss settles)"}, \
    {"--minibatch", "N", "mlp, cnn: rows in a step (default: 200)"}, \
    {"--hidden", "N,...", "mlp, cnn: layer sizes (default: 256,128 and 128)"}, \
    {"--channels", "N,...", "cnn: channels of each convolution (default: 16,32)"}
// clang-format on

// Reads those, with --batch-size and --time-limit.
pv_status cli_train_options(cli_call *call, pv_train_options *out, pv_error *err);

#endif
