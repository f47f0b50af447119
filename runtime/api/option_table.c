// Every option of every call. The command's parser, help, man page and completion, and Python's
// keywords, are made from these rows, and show them in this order.
#include "runtime/api/options.h"
#include "runtime/learn/boost/boost.h"

const char *const pv_command_names[] = {
    "init",    "check",  "diff",    "compile", "mask",  "train",   "predict",
    "enforce", "verify", "explain", "eval",    "sweep", "certify", "audit",
    "info",    "fmt",    "lsp",     "import",  "serve", "export",  NULL,
};

enum {
    INIT = 1 << 0,
    CHECK = 1 << 1,
    DIFF = 1 << 2,
    COMPILE = 1 << 3,
    MASK = 1 << 4,
    TRAIN = 1 << 5,
    PREDICT = 1 << 6,
    ENFORCE = 1 << 7,
    VERIFY = 1 << 8,
    EXPLAIN = 1 << 9,
    EVAL = 1 << 10,
    SWEEP = 1 << 11,
    CERTIFY = 1 << 12,
    AUDIT = 1 << 13,
    INFO = 1 << 14,
    FMT = 1 << 15,
    LSP = 1 << 16,
    IMPORT = 1 << 17,
    SERVE = 1 << 18,
    EXPORT = 1 << 19,
    ALL = 2 * EXPORT - 1,
    TRAINS = TRAIN | SWEEP,
    LABELS = PREDICT | ENFORCE,
    USES_MODEL = PREDICT | SERVE | EXPLAIN | EVAL | CERTIFY | AUDIT,
    SCORED = (USES_MODEL | ENFORCE) & ~SERVE,
    SOLVES = TRAINS | USES_MODEL | ENFORCE,
    READS = ALL & ~(COMPILE | INFO | FMT | LSP | IMPORT | SERVE | EXPORT),
};

#define AT(member) .offset = offsetof(pv_options, member), .size = sizeof((pv_options *)0)->member
#define COUNTED_BY(member) .count_offset = offsetof(pv_options, member)
#define FLAG(member) PV_OPTION_FLAG, AT(member)
#define CHOICE(member, word) PV_OPTION_CHOICE, AT(member), .initial = word
#define WHOLE(member, from, to) PV_OPTION_WHOLE, AT(member), .least = (from), .most = (to)
#define NUMBER(member, from, to) PV_OPTION_NUMBER, AT(member), .least = (from), .most = (to)
#define TEXT(member) PV_OPTION_TEXT, AT(member)
#define DATA(member) PV_OPTION_DATA, AT(member)
#define SIZES(member, count) PV_OPTION_SIZES, AT(member), COUNTED_BY(count), 1, 65536
#define NAMES(member, count) PV_OPTION_NAMES, AT(member), COUNTED_BY(count)
#define TEXTS(member, count) PV_OPTION_TEXTS, AT(member), COUNTED_BY(count)
#define SECONDS NUMBER(train.time_limit, 0.001, 1e15)
#define ANY 0x1p53

// NOLINTBEGIN(bugprone-sizeof-expression)
const pv_option pv_option_table[] = {
    {"output", "FILE", LABELS,
     "write there, not to standard output: .csv, .tsv or .jsonl, and .gz if you like",
     TEXT(output)},
    {"output", "FILE", MASK | VERIFY | AUDIT,
     "write there, not to standard output: .csv or .tsv, and .gz if you like", TEXT(output)},
    {"output", "FILE", INIT, "write a new file instead of printing", TEXT(output)},
    {"output", "FILE", COMPILE, "default: the name of RULES with .so, or standard output for C",
     TEXT(output)},
    {"output", "MODEL", TRAIN | IMPORT, "the model file to write", TEXT(output)},
    {"output", "NAME.c", EXPORT, "the source to write; NAME.h goes beside it", TEXT(output)},
    {"output", "FILE.svg", SWEEP, "draw the results", TEXT(output)},
    {"label", "COLUMN", INIT, "the column that holds the labels", TEXT(label)},
    {"emit", "so|c", COMPILE, "what to write", CHOICE(emits_c, "so")},
    {"check", NULL, FMT,
     "change nothing; list the files that would change, and end with status 1 if any", FLAG(check)},
    {"stdio", NULL, LSP, "changes nothing; many editors pass it", .command_only = true},
    {"strict", NULL, CHECK, "end with status 1 if totality or a test is not proved", FLAG(strict)},
    {"strict", NULL, DIFF, "end with status 1 unless equivalence is proved", FLAG(strict)},

    // Training
    {"compare", "TEST", TRAIN,
     "measure no rules, rules at inference and rules in learning on this data", DATA(compare)},
    {"param", "NAME=VALUES", SWEEP, "a list such as gap=1%,2%,5%, or a range such as gap=1%..10%",
     TEXT(param)},
    {"steps", "N", SWEEP, "values in a range", WHOLE(steps, 2, 1000), .initial = "6"},
    {"test", "DATA", SWEEP, "also measure each model on this data", DATA(test)},
    // Its words are the learners' names.
    {"learner", NULL, TRAINS, "the kind of model", CHOICE(train.learner, NULL)},
    {"verifier", "learning|inference", TRAINS,
     "train through the rules, or apply them only to outputs", CHOICE(train.verifier, "learning")},
    {"features", "COLUMN,...", TRAINS, "learn from these columns only",
     NAMES(train.features, train.feature_count)},
    {"weight", "COLUMN", TRAINS, "multiply each row's loss by this column", TEXT(train.weight)},
    {"no-scale", NULL, TRAINS, "leave numbers as they are", FLAG(train.no_scale)},
    {"expect-on", "new|training", TRAINS,
     "meet statistical rules for new rows, or on the training rows alone",
     CHOICE(train.expect_on, "new")},
    {"confidence", "P", TRAINS, "prove statistical rules on rows set aside, as in 0.95",
     NUMBER(train.confidence, 0.5, 0.999999)},
    {"allow-unmet", NULL, TRAIN, "write the model even if it misses a statistical rule",
     FLAG(allow_unmet)},
    {"seed", "N", TRAINS | AUDIT, "for random choices", WHOLE(train.fit.seed, 0, ANY),
     .initial = "0"},
    {"c", "X", TRAINS, "higher fits the data more closely", NUMBER(train.fit.c, 1e-12, 1e12),
     .of_learners = true},
    {"rounds", "N", TRAINS, "trees", WHOLE(train.fit.rounds, 1, 1e6), .of_learners = true},
    {"leaves", "N", TRAINS, "leaves in a tree", WHOLE(train.fit.leaves, 2, 4096),
     .of_learners = true},
    {"rate", "X", TRAINS, "the share of its full step that each tree takes",
     NUMBER(train.fit.rate, 1e-3, 1), .of_learners = true},
    {"validation", "DATA", TRAIN, "stop when the loss on this data stops falling", DATA(validation),
     .of_learners = true},
    {"depth", "N", TRAINS, "levels in a tree", WHOLE(train.fit.depth, 1, PV_MOST_TREE_DEPTH),
     .of_learners = true},
    {"epochs", "N", TRAINS, "passes over the data; without it, until the loss settles",
     WHOLE(train.fit.epochs, 1, 1e6), .of_learners = true},
    {"minibatch", "N", TRAINS, "rows in a step", WHOLE(train.fit.minibatch, 1, INT32_MAX),
     .of_learners = true},
    {"hidden", "N,...", TRAINS, "layer sizes", SIZES(train.fit.hidden, train.fit.hidden_count),
     .of_learners = true},
    {"channels", "N,...", TRAINS, "channels of each convolution",
     SIZES(train.fit.channels, train.fit.channel_count), .of_learners = true},

    // Importing
    {"classes", "LABEL,...", IMPORT, "the label of each of the model's classes, in its order",
     NAMES(classes, class_count)},
    {"features", "COLUMN,...", IMPORT, "the column of each feature, in place of the file's names",
     NAMES(train.features, train.feature_count)},
    {"rounds", "N", IMPORT, "take only the first so many", WHOLE(train.fit.rounds, 1, 1e6)},

    // Certificates and audits
    {"report", "FILE.html", CHECK, "also write the rulebook as one page, for those who sign it",
     TEXT(report)},
    {"report", "FILE.html", CERTIFY, "also write one page for a reviewer", TEXT(report)},
    {"sample", "N", AUDIT, "draw this many outputs at random", WHOLE(sample, 1, ANY)},
    {"bound", "SHARE", AUDIT, "or as many as could show this bound", NUMBER(bound, 1e-9, 0.999),
     .initial = "0.01"},
    {"reviewed", "FILE", AUDIT, "a sample whose `ok` column holds yes or no", DATA(reviewed),
     .command_only = true},
    {"against", "RULES", AUDIT, "the trusted rules", TEXT(against), .command_only = true},
    {"delta", "X", CERTIFY | AUDIT, "the chance that a bound is wrong", NUMBER(delta, 1e-12, 0.5),
     .initial = "0.05"},

    // Decisions
    {"row", "N", EXPLAIN, "counting from 1, without the header", WHOLE(row, 1, ANY)},
    {"rules", "RULES", USES_MODEL | EXPORT, "use these rules in place of the model's own",
     TEXT(rules)},
    {"allow-unmet", NULL, USES_MODEL | EXPORT,
     "use a model that is not shown to meet its statistical rules", FLAG(allow_unmet)},
    {"unseen", "refuse|missing", USES_MODEL | TRAINS | EXPORT,
     "at a category's value that training never saw, if it is not rare",
     CHOICE(read.unseen_is_missing, "refuse")},
    {"allow-looser", NULL, USES_MODEL | EXPORT,
     "go on where newer rules allow what training forbade", FLAG(allow_looser)},
    {"scores", "FILE", TRAIN, "learn only a correction to another model's scores for these rows",
     DATA(scores)},
    {"scores", "FILE", SCORED, "a CSV with a column for each label, or an .npy of rows by labels",
     DATA(scores)},
    {"scores-are", "logits|probabilities|costs", SCORED | TRAIN,
     "for costs, lower is better (default: probabilities if they are such, or else logits)",
     CHOICE(scores_are, NULL)},
    {"classes", "LABEL,...", SCORED | TRAIN,
     "the order of the columns of scores that have no names", NAMES(classes, class_count)},
    {"predictions", "FILE", VERIFY, "a CSV with a `prediction` column, in the order of the data",
     DATA(predictions)},
    {"proba", NULL, LABELS | SERVE, "add each label's probability", FLAG(proba)},
    {"why", NULL, LABELS, "add the status, the model's own choice and the rules that acted",
     FLAG(why)},
    {"reasons", "N", LABELS | SERVE,
     "add up to N sentences that say why the row did not get another label",
     WHOLE(reasons, 1, 100)},
    {"against", "LABEL", LABELS | SERVE, "that label (default: the best-scoring other one)",
     TEXT(against)},
    {"keep", "COLUMN,...", LABELS | SERVE, "copy these columns of the data, or label.ATTRIBUTE",
     NAMES(keep, keep_count)},
    {"fixed", "COLUMN", LABELS | EXPLAIN,
     "rows with a label there keep it, and count toward limits", TEXT(fixed)},
    {"ledger", "FILE", LABELS | SERVE, "keep limits across calls, by recording each decision there",
     TEXT(ledger)},
    {"ledger", "FILE", EXPLAIN, "count the decisions recorded there, and add none", TEXT(ledger)},
    {"id", "COLUMN", LABELS | SERVE | EXPLAIN,
     "a row whose id is in the ledger gets the same answer", TEXT(id)},
    {"port", "N", SERVE, "0 picks a free one", WHOLE(port, 0, 65535), .initial = "8080"},
    {"host", "ADDRESS", SERVE,
     "any but loopback needs a token in PROVISO_TOKEN (default: 127.0.0.1)", TEXT(host)},
    {"repair", "score|changes", SOLVES,
     "obey batch rules at the highest score, or with the fewest changes", CHOICE(repair, "score")},
    {"batch-size", "N", SOLVES | VERIFY, "each N rows are a batch with limits of its own",
     WHOLE(train.batch_size, 1, ANY)},
    {"time-limit", "SECONDS", SOLVES, "for solving batch rules", SECONDS},
    {"time-limit", "SECONDS", CHECK | DIFF, "for all the proofs (default: 10)", SECONDS},

    // Data
    {"bad-rows", "stop|skip", READS | SERVE, "at a row that cannot be read",
     CHOICE(read.skip_bad_rows, "stop")},
    {"delimiter", "CHARACTER", READS, "between cells (default: detect)", TEXT(read.delimiter),
     .words = "comma|semicolon|tab|pipe|space"},
    {"decimal", "MARK", READS | SERVE, "the decimal mark, . or , (default: detect)",
     TEXT(read.decimal), .words = "point|comma"},
    {"dates", "ORDER", READS | SERVE,
     "ymd, dmy or mdy (default: detect); dmy:1950 reads two-digit years", TEXT(read.dates),
     .words = "ymd|dmy|mdy"},
    {"encoding", "NAME", READS,
     "such as windows-1252 (default: UTF-8, or what a byte order mark says)", TEXT(read.encoding)},
    {"sheet", "NAME", READS, "which sheet of a workbook (default: the first)", TEXT(read.sheet)},
    {"columns", "NAME,...", READS, "the column names of a file with no header", TEXT(read.columns)},
    {"header-line", "N", READS, "the line with the column names", WHOLE(read.header_line, 1, ANY)},
    {"first-data-line", "N", READS, "lines before it are no rows",
     WHOLE(read.first_data_line, 1, ANY)},
    {"last-data-line", "N", READS, "lines after it are no rows",
     WHOLE(read.last_data_line, 1, ANY)},
    {"comment", "TEXT", READS, "lines that start so are no rows", TEXT(read.comment)},
    {"missing", "MARK", READS | SERVE, "one more mark for a missing cell; may be repeated",
     TEXTS(read.missing, read.missing_count)},
    {"short-rows", NULL, READS, "cells left off the end of a row are empty", FLAG(read.short_rows)},

    // Every command
    {"set", "NAME=VALUE", ALL, "replace a param; may be repeated", TEXTS(settings, setting_count)},
    {"engine", "auto|compile|interpret", ALL, "how rules run; all give the same results",
     CHOICE(engine, "auto")},
    {"threads", "N", ALL, "default: one for each core", WHOLE(threads, 1, 1024)},
    {"json", NULL, ALL, "print one JSON object", FLAG(json), .command_only = true},
    {"quiet", NULL, ALL, "print only results, warnings and errors", FLAG(quiet),
     .command_only = true},
    {"help", NULL, ALL, "show this", .command_only = true},
};
// NOLINTEND(bugprone-sizeof-expression)

const size_t pv_option_count = PV_COUNT(pv_option_table);
_Static_assert(PV_COUNT(pv_option_table) <= PV_MOST_OPTIONS, "`given` has a place for each row");
