// One compilation, and what its passes share. A function that returns a pv_value reports its own
// mistakes and then returns PV_KIND_ERROR.
#ifndef PV_SEMANTICS_COMPILER_H
#define PV_SEMANTICS_COMPILER_H

#include <sys/types.h>

#include "compiler/compile.h"
#include "compiler/semantics/value.h"
#include "runtime/base/text.h"

enum { PV_MAX_STATEMENTS = 200000 };

// Which row `label` and the inputs speak of.
typedef enum pv_viewpoint {
    PV_VIEW_ROW,
    PV_VIEW_SECOND,  // the second of two named rows
    PV_VIEW_PAIR,    // either of two, so they must say which
    PV_VIEW_COST,    // under `cost`, which also sees the truth
    PV_VIEW_AVERAGE, // under `expect`, which also sees the truth and the model
    PV_VIEW_COUNT
} pv_viewpoint;

// An input, `let`, `param` or table.
typedef struct pv_symbol {
    const pv_declaration *declaration;
    const pv_expr *definition; // of a `let` or `param`, after any --set
    bool busy;                 // being worked out, so meeting it again is a circle
    bool used, ready;
    uint32_t input;
    pv_domain *domain;
    pv_declared_table *table;
    size_t key_of;  // the latest rule, counted from 1, that has it after `per`
    size_t pair_of; // the rule for which values[PV_VIEW_PAIR] was worked out
    bool has_value[PV_VIEW_COUNT];
    pv_value values[PV_VIEW_COUNT];
} pv_symbol;

typedef struct pv_symbols {
    pv_names names;
    pv_symbol *items;
    size_t count;
} pv_symbols;

// A parameter, or a variable of `for`, `any` or `all`.
typedef struct pv_local {
    const pv_expr *name;
    pv_value value;
    const struct pv_local *outer;
    bool moves; // It runs through a set, or is worked out from something that does.
} pv_local;

// A file of rules.
typedef struct pv_rule_file {
    uint32_t file;
    dev_t device;
    ino_t inode;
    pv_syntax syntax;
} pv_rule_file;

// A call that is being inlined.
typedef struct pv_expansion {
    const pv_symbol *function;
    const struct pv_expansion *outer;
} pv_expansion;

// Where an expression stands.
typedef struct pv_context {
    pv_viewpoint view;
    const pv_local *locals;
    const pv_expansion *expansions;
    uint32_t variables; // searches that are open
    const pv_expr *use; // the outermost name or call that is being expanded
} pv_context;

// A word, and where what it stands for was declared. A word may be taken in several ways before it
// is settled, and the one with the highest rank stands.
typedef struct pv_mention {
    pv_place word, declared;
    enum { PV_MENTIONS_ANY_VALUE, PV_MENTIONS_NAME, PV_MENTIONS_VALUE } rank;
} pv_mention;

// One spelling after `alias`.
typedef struct pv_alias {
    const pv_expr *meaning, *spelling;
} pv_alias;

// The aliases as they apply to texts and items, which belong to no domain.
typedef struct pv_synonyms {
    pv_names keys; // every meaning and spelling, folded
    struct pv_synonym *items;
    size_t count;
    uint32_t lookup; // of the spellings, or PV_NONE until it is needed
} pv_synonyms;

typedef struct pv_compiler {
    pv_program *program;
    pv_builder ir;
    pv_reporter reporter;
    pv_arena arena;
    pv_buffer scratch;
    const pv_program *stored; // if set, files come from here and not from the disk
    pv_names paths;           // each source after the first, by kind and name
    size_t source_bytes;
    pv_rule_file *units; // the first source, then each that a `use` names
    size_t unit_count;
    bool incomplete; // something that may have declared names could not be read

    pv_symbols own, library;
    pv_domain *labels, *domains;
    pv_domain *truths; // the labels, unless there is a `truth` line
    pv_names rule_names;
    pv_alias *aliases;
    size_t alias_count;
    pv_synonyms synonyms;
    bool has_uncertain_counts;
    bool keeps_mentions; // for an editor
    pv_names mentions;   // the bytes of each pv_mention
    pv_names domain_shapes;
    pv_declared_table *tables;
    struct pv_bound *bounds; // the constants that numbers are held against, for finding slips
    size_t bound_count;
    struct pv_queries *queries; // to be made in place of the statements, or NULL
    pv_context at;
    size_t depth;
    size_t moving_reads;    // how often a local that `moves` has been read
    bool only_checks;       // what is being lowered is used by no rule
    const pv_expr *feature; // the whole expression after `feature`, while it is lowered
    pv_runs runs;           // what its `characters` says
} pv_compiler;

// driver.c
// Compiles source 0 of `c->program`. Afterwards the symbols and domains can be read, even if there
// were mistakes.
void pv_compiler_run(pv_compiler *c);
// False when memory runs out. Either way, call pv_compiler_free.
bool pv_compiler_start(pv_compiler *c, const char *path, pv_text text, pv_diagnostics *diagnostics);
void pv_compiler_free(pv_compiler *c);
bool pv_out_of_memory(const pv_compiler *c);
// Whether to give up. Reports a limit that the builder has reached as a mistake at `place`.
bool pv_halted(pv_compiler *c, pv_place place);
// Brackets each step of a recursion. Call pv_leave only if pv_enter returned true.
bool pv_enter(pv_compiler *c, pv_place place);
void pv_leave(pv_compiler *c);
void pv_set_context(pv_compiler *c, pv_context context);
void pv_note_mention(pv_compiler *c, pv_mention mention);
// The text at a place, on one line and short enough for a message.
pv_shown pv_quote(const pv_compiler *c, pv_place place);

// files.c
typedef struct pv_module {
    const char *name, *text;
} pv_module;

// The standard library, ending with a NULL name.
extern const pv_module pv_modules[];

void pv_read_units(pv_compiler *c);
// The path that a text names, from the first source's folder. It lives in `arena`.
const char *pv_path_of(const pv_compiler *c, const pv_expr *path, pv_arena *arena);
bool pv_in_library(const pv_compiler *c, pv_place place);
// The module that defines this name, or NULL.
const char *pv_module_defining(pv_text name);

// trim.c: takes out of a finished program what must not be stored.
void pv_trim_program(pv_compiler *c);

// declarations.c
void pv_each_declaration(pv_compiler *c, void (*visit)(pv_compiler *, const pv_declaration *));
void pv_declare_all(pv_compiler *c);
// Reads an input's or table's declaration, if that has not been done. False if it has a mistake.
bool pv_prepare(pv_compiler *c, pv_symbol *symbol);
void pv_check_unused(pv_compiler *c);
void pv_report_twice(pv_compiler *c, const char *what, const pv_expr *name, pv_place first);

// params.c
void pv_apply_settings(pv_compiler *c);

// columns.c: reads a column's type. `*domain` is set for a category, a label or a `list of`.
bool pv_read_column(pv_compiler *c, const pv_column_syntax *column, bool in_table, pv_input *input,
                    pv_domain **domain);
pv_kind pv_input_kind(pv_input_type type);

// domains.c. Positions are -1 where there is none.
pv_domain *pv_domain_new(pv_compiler *c, const char *name, bool exact);
// Returns the position of an equal value that is already there, or -1.
int32_t pv_domain_add(pv_compiler *c, pv_domain *domain, pv_text value, pv_place place);
void pv_domain_declare(pv_compiler *c, pv_domain *domain, pv_exprs values);
void pv_domain_close(pv_compiler *c, pv_domain *domain);
int32_t pv_domain_find(pv_compiler *c, const pv_domain *domain, pv_text value);
int32_t pv_domain_find_number(pv_compiler *c, const pv_domain *domain, double number);
// The labels if they hold it, else the first other domain that does, else NULL.
pv_domain *pv_domain_holding(pv_compiler *c, pv_text value);
uint32_t pv_domain_lookup(pv_compiler *c, pv_domain *domain);
void pv_report_stranger(pv_compiler *c, const pv_domain *domain, pv_text value, pv_place place);

// aliases.c
void pv_gather_aliases(pv_compiler *c);
// Gives a domain that has all its values the aliases of those values.
void pv_alias_domain(pv_compiler *c, pv_domain *domain);
// Makes the domain's values and aliases the input's.
void pv_input_take_values(pv_compiler *c, pv_input *input, const pv_domain *domain);
// `position`, which was found among the values' own names, or else what an alias says of the text.
pv_node_id pv_aliased_position(pv_compiler *c, pv_domain *domain, pv_node_id key,
                               pv_node_id position);

// synonyms.c
// Once every domain is declared.
void pv_gather_synonyms(pv_compiler *c);
// Reports an alias of something that the rules never name.
void pv_check_synonyms(pv_compiler *c);
// What a text is equated by: it is folded, and an alias is replaced by its meaning.
pv_node_id pv_text_key(pv_compiler *c, pv_node_id text);
// The field that holds that for each cell of another.
uint32_t pv_text_key_field(pv_compiler *c, uint32_t lookup, uint32_t field);
// A list's item as it is read: an alias is replaced, but the case stays.
pv_node_id pv_meant_item(pv_compiler *c, pv_node_id item);
// PV_OP_TEXT_EQUAL, LIST_HAS or HAS_WORD, on texts that are not exact.
pv_node_id pv_test_texts(pv_compiler *c, pv_op op, pv_node_id a, pv_node_id b);

// tables/lookup.c: reads a `table`, or with `labels` a file whose first column names them.
pv_declared_table *pv_read_table(pv_compiler *c, const pv_declaration *declaration,
                                 pv_domain *labels);

// warnings.c
// For a field of text that meets a domain: a cell that nearly spells one of its values.
void pv_warn_of_slips(pv_compiler *c, const pv_expr *where, uint32_t lookup, uint32_t field,
                      const pv_domain *domain);
// Written text that `op` can never find in the subject.
void pv_warn_of_texts(pv_compiler *c, pv_op op, pv_value subject, pv_value other);
// A percentage where a count was meant, or the reverse.
void pv_warn_of_units(pv_compiler *c, const pv_clause *clause);

// names.c
pv_symbol *pv_find_symbol(const pv_compiler *c, const pv_expr *name);
pv_symbol *pv_find_function(const pv_compiler *c, const pv_expr *name);
pv_value pv_lower_name(pv_compiler *c, const pv_expr *name);
pv_value pv_lower_label(pv_compiler *c, const pv_expr *expr);
pv_value pv_lower_field(pv_compiler *c, const pv_expr *expr);
// The field that a word after a dot names, or PV_NONE. Where two headers match it and neither is
// spelt so, `*twin` is the second.
uint32_t pv_find_field(pv_compiler *c, const pv_declared_table *table, pv_text word,
                       uint32_t *twin);
// PV_OP_TRUTH or the like for a value that is not known when predicting; else PV_OP_FALSE.
pv_op pv_measured_op(pv_text name);
pv_value pv_symbol_value(pv_compiler *c, pv_symbol *symbol, const pv_expr *use, pv_viewpoint view);
// Looks a word up. It stays a word if nothing declares it.
pv_value pv_resolve(pv_compiler *c, pv_value value);
// Whether a word is declared as something that could be compared with a label.
bool pv_names_a_value(pv_compiler *c, pv_value word);
// Reports `name` unless this is under `expect`.
bool pv_need_expect(pv_compiler *c, const pv_expr *name, pv_viewpoint view);

// words.c
// The value as a member of the domain if it is a word or constant that spells one; else resolved.
pv_value pv_settle(pv_compiler *c, pv_value value, pv_domain *domain);
// Resolved, and neither a word nor a choice between plain values.
pv_value pv_plain(pv_compiler *c, pv_value value);
// For a value that meets no domain: reports each word in it that is nobody's value.
void pv_check_words(pv_compiler *c, pv_value value);
void pv_report_unknown(pv_compiler *c, const pv_expr *name);

// values.c
// As pv_mistake, for a function that returns a value.
pv_value pv_refuse(pv_compiler *c, pv_place place, const char *format, ...) PV_PRINTF(3, 4);
const char *pv_kind_name(const pv_compiler *c, pv_value value);
// A constant as it is spelt, and anything else as it was written.
pv_shown pv_show_value(pv_compiler *c, pv_value member);
pv_value pv_wrong_kind(pv_compiler *c, pv_value value, const char *wanted);
pv_value pv_number_value(pv_node_id node);
pv_value pv_member_value(pv_domain *domain, pv_node_id node);
pv_value pv_cell(pv_compiler *c, const pv_declared_table *table, uint32_t field, pv_node_id row);
// `is known`, of what a cell can hold.
pv_value pv_is_known(pv_compiler *c, pv_value cell);
// A condition from a number that is 0, 1 or unknown, and back.
pv_value pv_condition_of_flag(pv_compiler *c, pv_node_id flag);
pv_node_id pv_flag_of_condition(pv_compiler *c, pv_value condition);
// A test that is false on an unknown, as a condition that is unknown unless `known`.
pv_value pv_condition_of_test(pv_compiler *c, pv_node_id test, pv_node_id known);
// These let aggregates through, as PV_KIND_LIMITS and PV_KIND_AGGREGATE.
pv_value pv_need_claim(pv_compiler *c, pv_value value);
pv_value pv_need_amount(pv_compiler *c, pv_value value);
pv_value pv_need_condition(pv_compiler *c, pv_value value);
pv_value pv_need_number(pv_compiler *c, pv_value value);
pv_value pv_need_text(pv_compiler *c, pv_value value);
bool pv_need_constant(pv_compiler *c, pv_value value, double *number);
// The normal forms of these rules. Each lasts until the next use of `c->scratch`.
pv_text pv_clean(pv_compiler *c, pv_text text);
pv_text pv_fold(pv_compiler *c, pv_text text);
// As pv_clean, but the outer spaces stay.
pv_text pv_clean_within(pv_compiler *c, pv_text text);
// A value with room for `count` parts.
pv_value pv_compound(pv_compiler *c, pv_kind kind, size_t count);
// `if`, between two plain values.
pv_value pv_choose(pv_compiler *c, pv_value condition, pv_value yes, pv_value no);

// inputs.c
// Whether two headers match the same column. Either may be NULL, for an input with a mistake.
bool pv_is_same_column(pv_compiler *c, const char *a, const char *b);
// By input: whether the node reads it. NULL once a limit is reached or memory runs out.
const bool *pv_inputs_read(pv_compiler *c, pv_node_id node);
// The input that the value is, or PV_NONE.
uint32_t pv_input_of(const pv_compiler *c, pv_value value);
// Asks more of the cells of an input, if it is of this type.
void pv_flag_input(pv_compiler *c, uint32_t input, pv_input_type type, uint32_t flag);
// For a number that is tested for equality with `other`, which is NaN unless it is a constant.
void pv_note_identity(pv_compiler *c, pv_node_id number, double other);

// expressions.c
pv_value pv_lower(pv_compiler *c, const pv_expr *expr);
// For what the grammar never saw: a cell of a decision table, or a name in a reason. Both return
// NULL when memory runs out, and the second passes a NULL on.
pv_expr *pv_expr_new(pv_compiler *c, pv_expr_kind kind, pv_place place, pv_text text);
pv_expr *pv_expr_add(pv_compiler *c, pv_expr *whole, pv_expr *part);

// amounts.c
bool pv_is_whole(pv_compiler *c, pv_node_id number);
// Whether binary rounding may have moved it, so that it cannot be looked up as it is.
bool pv_is_rounded(pv_compiler *c, pv_node_id number);
// PV_OP_ADD, SUBTRACT, MULTIPLY or DIVIDE.
pv_node_id pv_arithmetic(pv_compiler *c, pv_op op, pv_node_id a, pv_node_id b);
// PV_OP_FLOOR, CEIL or ROUND.
pv_node_id pv_round_amount(pv_compiler *c, pv_op op, pv_node_id number);
pv_value pv_less(pv_compiler *c, pv_node_id a, pv_node_id b);

// compare.c. `where` is the whole comparison.
pv_value pv_compare_values(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value left,
                           pv_value right);
pv_value pv_compare_texts(pv_compiler *c, pv_op op, pv_value left, pv_value right);
// Where a text stands among a domain's values: unknown if it is, and negative if it is none.
pv_node_id pv_position_of(pv_compiler *c, pv_node_id text, pv_domain *domain);
// The field that holds the same for each cell of a field of text.
uint32_t pv_positions_field(pv_compiler *c, uint32_t lookup, uint32_t field, pv_domain *domain);

// patterns.c
pv_value pv_lower_match(pv_compiler *c, const pv_expr *expr);

// membership.c
pv_value pv_membership(pv_compiler *c, const pv_expr *where, pv_value item, pv_value set);
// False, and reports it, if the ends are constants or cells of one table row, and cross.
bool pv_check_range(pv_compiler *c, pv_value range, pv_value low, pv_value high);

// members.c: lists a set's members, each once, in `out`. With a domain, they must be its values.
bool pv_list_members(pv_compiler *c, pv_value set, pv_domain *domain, pv_parts *out);
// The set of the domain's values in `value`, which must be constant; or PV_NONE.
uint32_t pv_set_of_values(pv_compiler *c, pv_value value, pv_domain *domain);
// What follows `forbid` or `allow only`: constants must be labels, wherever they come from.
pv_value pv_need_labels(pv_compiler *c, pv_value value);
// What `for`, `any` and `all` run over: a category input stands for its values.
pv_value pv_lower_subject(pv_compiler *c, const pv_expr *expr);

// quantifiers.c
pv_value pv_lower_quantifier(pv_compiler *c, const pv_expr *expr);
pv_value pv_lower_count(pv_compiler *c, const pv_expr *expr);
// Whether the number is worked out from a `count` that unknowns may leave between two bounds.
bool pv_holds_uncertain_count(pv_compiler *c, pv_node_id number);
// Brackets the body of a search of a lookup's rows, whose variable is `c->at.variables` beforehand.
bool pv_open_search(pv_compiler *c, const pv_expr *where);
pv_value pv_close_search(pv_compiler *c, uint32_t lookup, pv_value body);

// calls.c
pv_value pv_lower_call(pv_compiler *c, const pv_expr *call);
size_t pv_count_arguments(const pv_expr *call);
pv_value pv_lower_argument(pv_compiler *c, const pv_expr *call, size_t index);
// The part of a call after `given` or `by`, or NULL.
const pv_expr *pv_call_part(const pv_expr *call, pv_expr_kind kind);

// builtins.c
typedef struct pv_builtin {
    const char *name;
    const char *usage, *meaning; // for messages and editors
    size_t least, most;          // arguments
    pv_value (*lower)(pv_compiler *c, const struct pv_builtin *self, const pv_expr *call);
    int operation; // a pv_op, pv_measure or pv_spread
} pv_builtin;

// Ends with a NULL name.
extern const pv_builtin pv_builtins[];
// NULL if there is none.
const pv_builtin *pv_find_builtin(pv_text name);

enum {
    PV_MEASURABLE_TYPES = 1 << PV_INPUT_NUMBER | 1 << PV_INPUT_INTEGER | 1 << PV_INPUT_DATE |
                          1 << PV_INPUT_DATETIME | 1 << PV_INPUT_VECTOR | 1 << PV_INPUT_IMAGE
};
// The set of the inputs that the arguments from `first` on name. Each must be of a type whose bit
// is set in `types`, which `wanted` puts in words.
uint32_t pv_input_set(pv_compiler *c, const pv_expr *call, size_t first, unsigned types,
                      const char *wanted);

// times.c. A moment gives its day, and a date its midnight.
pv_value pv_need_date(pv_compiler *c, pv_value value);
pv_value pv_need_moment(pv_compiler *c, pv_value value);
// The result would depend on a time of day, so the `date` inputs in this may hold none.
void pv_need_whole_days(pv_compiler *c, pv_node_id date);
// The same, if both are read from rows.
void pv_hold_dates_together(pv_compiler *c, pv_node_id a, pv_node_id b);
// `+` or `-`, where a side is a date or a moment.
pv_value pv_add_times(pv_compiler *c, pv_op op, pv_value a, pv_value b);
// A moment and a date, in either order. The date stands for its whole day.
pv_value pv_compare_with_day(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value a,
                             pv_value b);
pv_value pv_lower_hours(pv_compiler *c, const pv_builtin *self, const pv_expr *call);
pv_value pv_lower_date(pv_compiler *c, const pv_builtin *self, const pv_expr *call);
pv_value pv_lower_add_months(pv_compiler *c, const pv_builtin *self, const pv_expr *call);

// features.c
void pv_lower_features(pv_compiler *c);
pv_value pv_lower_characters(pv_compiler *c, const pv_builtin *self, const pv_expr *call);

// aggregates.c
pv_value pv_lower_measure(pv_compiler *c, const pv_builtin *self, const pv_expr *call);
pv_value pv_lower_spread(pv_compiler *c, const pv_builtin *self, const pv_expr *call);
// `op` on two numbers, of which one or both are aggregates.
pv_value pv_combine_totals(pv_compiler *c, const pv_expr *where, pv_op op, pv_value a, pv_value b);
bool pv_lower_key(pv_compiler *c, pv_value value, pv_key *key);

// intervals.c: the least and most that a number can be, however its unknowns resolve.
typedef struct pv_node_interval {
    pv_node_id low, high;
} pv_node_interval;

pv_node_interval pv_interval_of(pv_compiler *c, pv_node_id number);
void pv_set_interval(pv_compiler *c, pv_node_id number, pv_node_interval range);

// claims.c: `not`, `and` and `or`, on conditions and limits alike.
pv_value pv_not(pv_compiler *c, pv_value claim);
pv_value pv_both(pv_compiler *c, const pv_expr *where, pv_value a, pv_value b);
pv_value pv_either(pv_compiler *c, const pv_expr *where, pv_value a, pv_value b);
pv_value pv_compare_totals(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value left,
                           pv_value right);

// Joins any number of conditions with `or`. Starts as PV_ALTERNATIVES.
typedef struct pv_alternatives {
    pv_chain yes, no;
    pv_value limits; // those that hold aggregates, joined
    bool faulty;
} pv_alternatives;

#define PV_ALTERNATIVES ((pv_alternatives){.yes.op = PV_OP_OR, .no.op = PV_OP_AND})
void pv_offer_alternative(pv_compiler *c, pv_alternatives *alternatives, const pv_expr *where,
                          pv_value claim);
pv_value pv_any_offered(pv_compiler *c, const pv_alternatives *alternatives, const pv_expr *where);

// rules.c
void pv_lower_rules(pv_compiler *c);
// Adds a rule to the program. Its statements see the locals of `c->at`.
void pv_lower_rule(pv_compiler *c, const pv_declaration *declaration);

// tables/decision.c
void pv_lower_decision_table(pv_compiler *c, const pv_declaration *decide);

// reasons.c: finds what each `{name}` in the reasons stands for.
void pv_lower_reasons(pv_compiler *c);
// For the sides of a comparison. What is held against a percentage is shown as one.
void pv_note_percentage(pv_compiler *c, pv_value a, pv_value b);

// statements.c
// What a rule's head has set up for its statements.
typedef struct pv_frame {
    pv_key *per;
    size_t per_count;
    pv_node_id *keyed; // nodes that are the same throughout a group
    size_t keyed_count;
    const pv_scope_syntax *rows; // the scope that names rows, or NULL
    pv_key *order;
    const char *binding;
    bool checks_only; // a `for` has no members, so statements are checked and not kept
    bool faulty;      // a key has a mistake
} pv_frame;

void pv_lower_statement(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax);
void pv_refuse_statements(pv_compiler *c, pv_place place);
// NULL where nothing was added.
pv_statement *pv_emit_statement(pv_compiler *c, const pv_frame *frame,
                                const pv_statement_syntax *syntax, pv_statement_kind kind,
                                pv_node_id condition);
void pv_lower_test(pv_compiler *c, const pv_declaration *test);

// orders.c
void pv_lower_order(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax);

// costs.c
void pv_lower_cost(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax,
                   pv_value guard);
// Reports a `truth` that has no cost, and an order that has one.
void pv_check_costs(pv_compiler *c);

// limits.c: checks that solvers can keep a clause, and copies its limit into the program.
pv_limit *pv_finish_limit(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax,
                          const pv_clause *clause);

#endif
