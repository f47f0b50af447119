// A rule file after lowering: plain data, which the engines, the prover, the batch solvers and
// training all read. Models, shared objects and pickles hold it. Numbers in its enums never change.
#ifndef PV_RULES_PROGRAM_H
#define PV_RULES_PROGRAM_H

#include <proviso/column.h>

#include "runtime/base/arena.h"
#include "runtime/rules/ir.h"
#include "runtime/rules/sources.h"

// Numbers in rising order, none twice.
typedef struct pv_set {
    double *members;
    size_t count;
} pv_set;

typedef struct pv_pattern {
    pv_text source;  // PCRE2, in UTF mode with Unicode properties
    uint8_t options; // PV_PATTERN_ANY_CASE and the like
} pv_pattern;

typedef struct pv_lookup_field {
    const char *name;      // NULL for one that lowering derived, such as a folded copy
    pv_type type;          // never a condition: bools are numbers
    double *numbers;       // NaN where missing
    uint32_t *strings;     // for text, and for lists as the whole cell; PV_NONE where missing
    pv_input_type read_as; // of a table's column: the type that was declared or found
    pv_text *values; // of the labels' attribute that is a category: what its numbers stand for
    size_t value_count;
} pv_lookup_field;

// A `table`, the labels' attributes, or one that lowering made, such as a set of texts.
typedef struct pv_lookup {
    const char *name; // NULL for one that lowering made
    size_t rows;
    pv_lookup_field *fields;
    size_t field_count;
    const char *label_header; // in a file of labels, that of the column which is field 0
    // For explanations: all the columns of a table's file. `fields` has only those that rules name.
    // The others are never stored, and their strings lie past the program's `string_count`.
    const pv_lookup_field *columns;
    size_t column_count;
} pv_lookup;

// Where something was written. Lines and columns count from 1, columns in code points.
typedef struct pv_place {
    uint32_t file; // in `sources.files`
    uint32_t line, column;
    uint32_t offset, size; // the bytes, for quoting
} pv_place;

// A value that splits rows into groups, after `per` or `by`. Unknown is one more value.
typedef struct pv_key {
    const char *name;
    pv_node_id node;        // a number, or text in the form in which it is compared
    pv_input_type shown_as; // how messages write its values
    uint32_t input;         // the input whose values it takes, or PV_NONE
} pv_key;

typedef enum pv_measure {
    PV_MEASURE_COUNT, // amounts are 0 or 1, and limits exact
    PV_MEASURE_SHARE, // likewise
    PV_MEASURE_SUM,
    PV_MEASURE_MEAN,
    PV_MEASURE_WORST,
} pv_measure;

typedef enum pv_spread { PV_SPREAD_NONE, PV_SPREAD_GAP, PV_SPREAD_RATIO } pv_spread;

// One aggregate of a limit, with its factor.
typedef struct pv_term {
    pv_node_id factor; // reads only the statement's `per` keys
    pv_measure measure;
    // The least and most that a row's amount can be, however its unknowns resolve. They are equal
    // where it is known, and NaN where nothing bounds it.
    pv_node_id low, high;
    pv_node_id given; // 1, 0 or NaN; PV_NONE when there is no `given`
    pv_spread spread;
    pv_key *by;
    size_t by_count;
} pv_term;

typedef enum pv_relation { PV_AT_MOST, PV_BELOW, PV_AT_LEAST, PV_ABOVE, PV_EXACTLY } pv_relation;

typedef enum pv_perturbation_kind {
    PV_PERTURB_NONE,
    PV_PERTURB_ATTACK,
    PV_PERTURB_NOISE,
    PV_PERTURB_SWAP,
} pv_perturbation_kind;

typedef struct pv_perturbation {
    pv_perturbation_kind kind;
    double size;     // EPS or SD
    uint32_t inputs; // a set of inputs
} pv_perturbation;

// The sum of the terms stands in `relation` to `bound`. `and` and ranges become several of these.
typedef struct pv_limit {
    pv_term *terms;
    size_t term_count;
    pv_relation relation;
    pv_node_id bound; // reads only the statement's `per` keys; if unknown, the limit is not met
    pv_perturbation perturbation; // this and `data` only under `expect`
    const char *data;             // the path after `on`, from the first source's folder, or NULL
} pv_limit;

typedef enum pv_statement_kind {
    PV_STATEMENT_ROW,        // `condition` holds for each row and its label
    PV_STATEMENT_LIMIT,      // `limit` holds in each group for which `condition` does
    PV_STATEMENT_SAME,       // in each group, the rows for which `condition` holds share a label
    PV_STATEMENT_DISTINCT,   // no two of them do
    PV_STATEMENT_PAIRS,      // `condition` holds for each ordered pair of different rows of a group
    PV_STATEMENT_NEIGHBOURS, // for each row and the next
    PV_STATEMENT_FIRST,      // for the first row of a group
    PV_STATEMENT_LAST,
    PV_STATEMENT_EXPECT, // `limit` holds in each group, on average
    PV_STATEMENT_RISES,  // the label never falls as the input of `order` grows
    PV_STATEMENT_FALLS,
    PV_STATEMENT_AVOID, // `condition` holds for each row and its label, unless nothing else is left
    PV_STATEMENT_COST,  // the label costs `amount`, which is 0 unless `condition` holds
} pv_statement_kind;

typedef struct pv_statement {
    pv_statement_kind kind;
    uint32_t rule;
    pv_node_id condition; // already fails safe on unknowns
    pv_node_id amount;    // of a cost. It may read the truth, and is NaN where it is unknown.
    pv_key *per;
    size_t per_count;
    pv_key *order;       // after `by` for neighbours and ends; NULL for file order
    pv_limit *limit;     // NULL unless the kind has one
    const char *binding; // what `for x in S` stood at, as "job = nurse", or NULL
    pv_place place;
} pv_statement;

// A `{name}` in a reason whose value depends on the row or its label.
typedef struct pv_reason_value {
    uint32_t offset, size; // in the reason, with the braces
    pv_node_id node;       // a number, a text or a list
    pv_input_type shown_as;
} pv_reason_value;

typedef struct pv_rule {
    const char *name;
    pv_text reason; // empty when it gives none; params and constants are already written out
    pv_reason_value *values; // in the order in which they stand
    size_t value_count;
    size_t first_statement, statement_count;
    pv_place place;
} pv_rule;

// A `test`: on each row where `condition` holds, all these labels are allowed, or none is.
typedef struct pv_claim {
    pv_text title;
    bool always;
    uint32_t labels; // a set
    pv_node_id condition;
    pv_place place;
} pv_claim;

enum { PV_LONGEST_RUN = 16 };

// The lengths after `characters`. Zeros for a text that is read as words.
typedef struct pv_runs {
    uint32_t shortest, longest;
} pv_runs;

// An expression after `feature`.
typedef struct pv_feature {
    pv_input input;  // the column that it makes, named as it was written
    pv_node_id node; // a number, or exact text; PV_NONE if `input` only names a column of the data
    pv_runs runs;
    pv_place place;
} pv_feature;

typedef struct pv_about {
    const char *key;
    pv_text text;
} pv_about;

typedef enum pv_hit_policy { PV_HIT_EVERY, PV_HIT_FIRST, PV_HIT_UNIQUE } pv_hit_policy;

// A `decide`. Row i is rule `first_rule + i`. Under `first` and `unique` one more rule may follow,
// which asks that some row match.
typedef struct pv_decision_table {
    const char *name;
    pv_hit_policy policy;
    size_t first_rule, rule_count, rows, width;
    pv_place *cells;     // (rows + 1) * width: the headings, then each row; notes are left out
    pv_node_id *matches; // by row: where it is known to match
    pv_place place;      // of the declaration
} pv_decision_table;

// A `let` that gives a number.
typedef struct pv_let {
    const char *name;
    pv_node_id node;
} pv_let;

typedef struct pv_program {
    pv_arena arena; // owns all that the program points to, except `sources`
    pv_sources sources;

    pv_input label; // the label column, as a category whose values are the labels
    pv_place label_place;
    pv_input truth; // likewise after `truth`. With no such line it has no values: see pv_truth.
    pv_place truth_place;
    pv_text fallback; // `data` is NULL when there is none
    pv_input *inputs;
    pv_place *input_places;
    size_t input_count;
    const char **hidden; // the names after `hide`
    size_t hidden_count;
    pv_feature *features;
    size_t feature_count;
    pv_about *abouts;
    size_t about_count;

    pv_rule *rules;
    size_t rule_count;
    pv_statement *statements; // those of a rule stand together
    size_t statement_count;
    pv_decision_table *decision_tables;
    size_t decision_table_count;
    pv_claim *claims;
    size_t claim_count;
    bool untested; // no prover has tried the claims; never stored
    pv_let *lets;  // only for the prover's messages, and not stored
    size_t let_count;

    pv_node *nodes;
    size_t node_count;
    pv_text *strings; // none twice
    size_t string_count;
    pv_set *sets;
    size_t set_count;
    pv_pattern *patterns;
    size_t pattern_count;
    pv_lookup *lookups;
    size_t lookup_count;
    uint32_t attributes; // the lookup with a row for each label, or PV_NONE
} pv_program;

// Programs come from pv_alloc. Accepts NULL.
void pv_program_free(pv_program *program);

// A SHA-256 of all that is stored of it, but for the first file's name.
pv_fingerprint pv_program_fingerprint(const pv_program *program);

// False for one that has only its sources, as from a file of format 1. Only pv_compile_stored,
// pv_program_fingerprint and the codec take such a program.
static inline bool pv_program_is_lowered(const pv_program *program) {
    return program->node_count != 0;
}

static inline bool pv_program_needs_testing(const pv_program *program) {
    return program->claim_count && !(program->sources.former & PV_FORMER_CHECKS);
}

static inline size_t pv_label_count(const pv_program *program) {
    return program->label.value_count;
}

// The column that the data records, among whose values `truth` and `probability` give positions.
static inline const pv_input *pv_truth(const pv_program *program) {
    return program->truth.value_count ? &program->truth : &program->label;
}

static inline size_t pv_truth_count(const pv_program *program) {
    return pv_truth(program)->value_count;
}

static inline bool pv_statement_is_order(const pv_statement *statement) {
    return statement->kind == PV_STATEMENT_RISES || statement->kind == PV_STATEMENT_FALLS;
}

// Whether it is kept by training, and so judges no given labels.
static inline bool pv_statement_is_learnt(const pv_statement *statement) {
    return statement->kind == PV_STATEMENT_EXPECT || pv_statement_is_order(statement);
}

// Whether it only ranks the labels that are allowed, and so is never breached.
static inline bool pv_statement_is_preference(const pv_statement *statement) {
    return statement->kind == PV_STATEMENT_AVOID || statement->kind == PV_STATEMENT_COST;
}

static inline bool pv_statement_is_batch(const pv_statement *statement) {
    return statement->kind >= PV_STATEMENT_LIMIT && statement->kind <= PV_STATEMENT_LAST;
}

// Whether its texts go through pv_unicode_level.
static inline bool pv_program_levels(const pv_program *program) {
    return !(program->sources.former & PV_FORMER_SPACES);
}

bool pv_program_has_batch_rules(const pv_program *program);
bool pv_program_has(const pv_program *program, pv_statement_kind kind);
bool pv_program_has_expectations(const pv_program *program);
bool pv_program_has_costs(const pv_program *program);
bool pv_rule_has(const pv_program *program, size_t rule, pv_statement_kind kind);

// The source text at a place.
pv_text pv_place_text(const pv_program *program, pv_place place);

// Fills in the node's derived members from its arguments, which the program already holds.
void pv_node_derive(const pv_program *program, pv_node *node);

// Sets `read[i]` for each input that the node reads. False when memory runs out.
bool pv_node_mark_inputs(const pv_program *program, pv_node_id node, bool *read);

// The same for all that the features read.
bool pv_features_mark_inputs(const pv_program *program, bool *read);

bool pv_set_has(const pv_set *set, double number);

#endif
