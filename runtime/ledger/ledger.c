// One call's rows against the ledger: those that it has keep their answers, and the rest are solved
// beside its totals and then recorded.
#include "runtime/ledger/ledger.h"

#include "runtime/base/unicode.h"
#include "runtime/ledger/transaction.h"
#include "runtime/limits/limits.h"
#include "runtime/objective/outcome.h"

// ---- What a ledger can keep

static bool is_number(const pv_program *program, pv_node_id node) {
    return program->nodes[node].op == PV_OP_NUMBER;
}

// Whether it holds of no rows and then only fills up, so that it can be kept after every call.
static bool is_ceiling_on_totals(const pv_program *program, const pv_limit *limit) {
    if (limit->relation == PV_EXACTLY) return false;
    // The lower end of `count(...) in 0..40` asks for nothing.
    bool idle_floor = limit->relation == PV_AT_LEAST && is_number(program, limit->bound) &&
                      program->nodes[limit->bound].number <= 0;
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        if (!pv_term_is_total(term) || term->spread != PV_SPREAD_NONE) return false;
        bool lowers = is_number(program, term->factor) && program->nodes[term->factor].number < 0;
        if (lowers == pv_limit_is_ceiling(limit) && (lowers || !idle_floor)) return false;
    }
    return true;
}

static pv_status admit(const pv_program *program, pv_error *err) {
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (!pv_statement_is_batch(statement) || statement->kind == PV_STATEMENT_SAME ||
            statement->kind == PV_STATEMENT_DISTINCT ||
            (statement->limit && is_ceiling_on_totals(program, statement->limit)))
            continue;
        return pv_fail(
            err, PV_ERROR_USAGE,
            "a ledger cannot keep rule `%s` (line %u) across calls: it keeps ceilings on "
            "`count` and `sum`, `distinct` and `same`",
            program->rules[statement->rule].name, statement->place.line);
    }
    return PV_OK;
}

pv_status pv_ledger_prepare(pv_ledger *ledger, const pv_rules *rules, const pv_job *job,
                            pv_error *err) {
    PV_TRY(admit(pv_rules_program(rules), err));
    ledger->rules = pv_program_fingerprint(pv_rules_program(rules));
    if (ledger->read_only) return PV_OK;
    pv_transaction txn;
    pv_status status = pv_transaction_begin(&txn, ledger, rules, job, err);
    if (status == PV_OK) status = pv_store_commit(txn.store, err);
    pv_transaction_free(&txn);
    ledger->prepared = status == PV_OK;
    return status;
}

size_t pv_ledger_add_id(const pv_ledger *ledger, pv_fields *fields) {
    pv_input id = pv_input_plain(ledger->id, PV_INPUT_TEXT);
    id.flags = 0; // not optional
    return pv_fields_add(fields, &id, PV_FIELD_DECLARED);
}

// ---- Deciding

// What one id was answered, in this call or an earlier one.
typedef struct answer {
    size_t first_row;
    bool recorded; // before this call
    int32_t outcome;
    pv_text moved_by; // names of rules, joined by `|`
    pv_text cells;    // as counted; NULL if that was under other rules
    pv_text decided;  // when, if recorded
} answer;

typedef struct entry {
    pv_transaction txn;
    const pv_batch_problem *problem;
    const pv_table *table;
    pv_layout layout;
    pv_names ids;
    answer *answers;    // by id
    int32_t *id_of;     // by row; negative for a bad one
    pv_repeat *repeats; // by row
    const int32_t *own; // by row: its choice before the batch rules
    pv_buffer text;
} entry;

static pv_shown row_number(const entry *self, size_t row) {
    return pv_show_count(self->table->first_row + row + 1);
}

// They last until `text` is next used.
static pv_text cells_of(entry *self, size_t row) {
    pv_buffer_clear(&self->text);
    pv_transaction_add_cells(&self->txn, self->table, row, &self->text);
    return pv_buffer_view(&self->text);
}

static pv_status look_up(entry *self, size_t row, pv_error *err) {
    pv_transaction *txn = &self->txn;
    pv_store *store = txn->store;
    answer *found = &self->answers[self->id_of[row]];
    found->first_row = row;
    PV_TRY(pv_store_ask(store, PV_FIND_DECISION, &found->recorded, err, "t",
                        self->ids.items[self->id_of[row]]));
    if (!found->recorded) {
        found->cells = pv_arena_text(&txn->arena, cells_of(self, row));
        return PV_OK;
    }
    found->moved_by = pv_arena_text(&txn->arena, pv_store_text(store, PV_FIND_DECISION, 1));
    found->decided = pv_arena_text(&txn->arena, pv_store_text(store, PV_FIND_DECISION, 4));
    if (pv_store_number(store, PV_FIND_DECISION, 3) == (double)txn->rules_number)
        found->cells = pv_arena_text(&txn->arena, pv_store_text(store, PV_FIND_DECISION, 2));
    return pv_transaction_outcome(txn, pv_store_text(store, PV_FIND_DECISION, 0), &found->outcome,
                                  err);
}

static bool is_repeat(const entry *self, size_t row) {
    const answer *known = self->id_of[row] < 0 ? NULL : &self->answers[self->id_of[row]];
    return known && (known->recorded || known->first_row != row);
}

static pv_status find_ids(entry *self, const pv_column *column, const int32_t *labels,
                          pv_error *err) {
    uint64_t repeats = 0;
    bool warned = false;
    for (size_t row = 0; row < self->table->rows; row++) {
        self->id_of[row] = -1;
        if (labels[row] == PV_BAD_ROW) continue;
        pv_text id = pv_unicode_trim(pv_column_entry(column, pv_column_codes(column)[row]));
        size_t before = self->ids.count;
        if ((self->id_of[row] = pv_names_add(&self->ids, id.data, id.size)) < 0)
            return pv_fail_memory(err);
        if (self->ids.count > before) PV_TRY(look_up(self, row, err));
        if (self->text.failed || self->txn.arena.failed) return pv_fail_memory(err);
        if (!is_repeat(self, row)) continue;
        repeats++;
        pv_text counted = self->answers[self->id_of[row]].cells;
        if (warned || !counted.data || pv_text_equal(counted, cells_of(self, row))) continue;
        warned = true;
        pv_job_remark(self->txn.job, PV_LEVEL_WARNING,
                      "row %s has an id that the ledger counted with other values; it keeps that "
                      "answer, and its new values are not counted",
                      row_number(self, row).text);
    }
    if (repeats)
        pv_job_remark(self->txn.job, PV_LEVEL_NOTE, "%s had an id that was already answered",
                      pv_show_counted(repeats, "row").text);
    return PV_OK;
}

static pv_status solve_new_rows(entry *self, int32_t *labels, pv_batch_result *result,
                                pv_error *err) {
    pv_batch_problem problem = *self->problem;
    int32_t *fixed = PV_NEW(&self->txn.arena, int32_t, self->table->rows);
    if (!fixed) return pv_fail_memory(err);
    for (size_t row = 0; row < self->table->rows; row++) {
        fixed[row] = problem.fixed && !is_repeat(self, row) ? problem.fixed[row] : PV_NO_LABEL;
        if (is_repeat(self, row)) labels[row] = PV_BAD_ROW;
    }
    if (problem.fixed) problem.fixed = fixed;
    problem.blame = true;
    PV_TRY(pv_layout_build(&problem.batch, &self->layout, err));
    PV_TRY(pv_totals_find(&self->txn, &self->layout, &problem.earlier, err));
    return pv_batch_solve(&problem, self->txn.job, labels, result, err);
}

static pv_status record(entry *self, const int32_t *labels, const pv_batch_result *result,
                        pv_error *err) {
    pv_transaction *txn = &self->txn;
    size_t move = 0;
    for (size_t row = 0; row < self->table->rows; row++) {
        pv_buffer_clear(&self->text);
        for (; move < result->move_count && result->moves[move].row == row; move++)
            pv_buffer_printf(&self->text, "%s%s", self->text.size ? "|" : "",
                             txn->program->rules[result->moves[move].rule].name);
        if (self->id_of[row] < 0 || is_repeat(self, row)) continue;
        answer *given = &self->answers[self->id_of[row]];
        given->outcome = labels[row];
        given->moved_by = pv_arena_text(&txn->arena, pv_buffer_view(&self->text));
        pv_text prediction = pv_outcome_text(txn->program, labels[row]);
        if (!prediction.data) continue; // A row that got no answer may ask again.
        if (self->text.failed || txn->arena.failed) return pv_fail_memory(err);
        PV_TRY(pv_store_ask(txn->store, PV_ADD_DECISION, NULL, err, "tttti",
                            self->ids.items[self->id_of[row]], prediction, given->moved_by,
                            given->cells, txn->rules_number));
    }
    return pv_totals_add(txn, &self->layout, labels, err);
}

// An answer is repeated only while the row rules allow it, and `--fixed` asks for no other.
static int32_t repeat(const entry *self, size_t row, int32_t outcome, uint64_t *withheld) {
    const pv_batch_problem *problem = self->problem;
    int32_t fixed = problem->fixed ? problem->fixed[row] : PV_NOT_RECORDED;
    bool forbidden =
        outcome >= 0 && !pv_mask_has(problem->masks + row * self->layout.words, (size_t)outcome);
    pv_text answered = pv_outcome_text(self->txn.program, outcome);
    if (!answered.data || (!forbidden && (fixed == PV_NOT_RECORDED || fixed == outcome)))
        return outcome;
    if (!(*withheld)++)
        pv_job_remark(self->txn.job, PV_LEVEL_ERROR,
                      "row %s gets no label: its id was answered `%s`, and %s",
                      row_number(self, row).text, pv_show_text(answered).text,
                      forbidden ? "the row rules now forbid that" : "it is fixed to another");
    return PV_INFEASIBLE;
}

static bool names_rule(pv_text names, const char *rule) {
    size_t size = strlen(rule);
    for (const char *at = names.data; names.size && (at = strstr(at, rule)); at++)
        if ((at == names.data || at[-1] == '|') && (!at[size] || at[size] == '|')) return true;
    return false;
}

// Whether the rule keeps the row from its own choice, or from any label if its answer has none.
static pv_status still_blocks(entry *self, size_t row, const pv_rule *rule, bool *blocks,
                              pv_error *err) {
    const answer *given = &self->answers[self->id_of[row]];
    bool as_before = given->cells.data && pv_text_equal(given->cells, cells_of(self, row));
    *blocks = false;
    PV_EACH_LABEL (label, self->problem->masks + row * self->layout.words, self->layout.words) {
        if (given->outcome >= 0 && label != self->own[row]) continue;
        pv_wish wish = {row, label, given->outcome, as_before};
        for (size_t i = 0; !*blocks && i < rule->statement_count; i++)
            PV_TRY(pv_totals_block(&self->txn, &self->layout, rule->first_statement + i, wish,
                                   blocks, err));
    }
    return PV_OK;
}

static pv_status answer_repeats(entry *self, int32_t *labels, pv_batch_result *result,
                                pv_error *err) {
    const pv_program *program = self->txn.program;
    pv_move *moves = NULL, *added;
    size_t count = 0, taken = 0;
    uint64_t withheld = 0;
    for (size_t row = 0; row < self->table->rows; row++) {
        for (; taken < result->move_count && result->moves[taken].row == row; taken++)
            if ((added = PV_PUSH(&result->arena, moves, count))) *added = result->moves[taken];
        if (!is_repeat(self, row)) continue;
        const answer *given = &self->answers[self->id_of[row]];
        labels[row] = repeat(self, row, given->outcome, &withheld);
        pv_repeat *told = &self->repeats[row];
        *told = (pv_repeat){true, .outcome = given->outcome, .first_row = given->first_row};
        if (given->recorded) told->decided = pv_arena_text(&result->arena, given->decided);
        if (labels[row] != given->outcome || labels[row] == self->own[row]) continue;
        for (uint32_t rule = 0; given->moved_by.size && rule < program->rule_count; rule++) {
            bool blocks = false;
            if (names_rule(given->moved_by, program->rules[rule].name))
                PV_TRY(still_blocks(self, row, &program->rules[rule], &blocks, err));
            if (blocks && (added = PV_PUSH(&result->arena, moves, count)))
                *added = (pv_move){row, rule};
            told->moved |= blocks;
        }
    }
    result->moves = moves;
    result->move_count = count;
    return result->arena.failed || self->text.failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status enter(entry *self, size_t id_field, int32_t *labels, pv_batch_result *result,
                       pv_error *err) {
    self->answers = PV_NEW(&self->txn.arena, answer, self->table->rows);
    self->own = pv_arena_copy(&self->txn.arena, labels, self->table->rows * sizeof *labels);
    self->id_of = PV_NEW(&self->txn.arena, int32_t, self->table->rows);
    if (self->txn.arena.failed) return pv_fail_memory(err);
    PV_TRY(find_ids(self, &self->table->columns[id_field], labels, err));
    PV_TRY(solve_new_rows(self, labels, result, err));
    PV_TRY(record(self, labels, result, err));
    return answer_repeats(self, labels, result, err);
}

pv_status pv_ledger_solve(const pv_ledger *ledger, size_t id_field, const pv_batch_problem *problem,
                          const pv_job *job, int32_t *labels, pv_repeat *repeats,
                          pv_batch_result *result, pv_error *err) {
    entry self = {.problem = problem, .table = problem->batch.table, .repeats = repeats};
    pv_status status = pv_transaction_begin(&self.txn, ledger, problem->batch.rules, job, err);
    if (status == PV_OK) status = enter(&self, id_field, labels, result, err);
    if (status == PV_OK && !ledger->read_only) status = pv_store_commit(self.txn.store, err);
    pv_transaction_free(&self.txn);
    pv_layout_free(&self.layout);
    pv_names_free(&self.ids);
    pv_buffer_free(&self.text);
    return status;
}
