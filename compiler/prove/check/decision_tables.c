// Decision tables: a possible row of data that no row of a table matches, one that two match under
// `unique`, and a row of the table that never applies.
#include "compiler/prove/check/checker.h"
#include "runtime/base/json.h"
#include "runtime/data/area.h"
#include "runtime/data/cells/spelling.h"

enum { MOST_REPORTED = 20, MOST_NAMED = 6 };

typedef struct table_check {
    pv_checker *checker;
    pv_prover *prover;
    const pv_decision_table *table;
    bool *marked; // by row
    size_t row;   // the one in question
} table_check;

static pv_goal matches(const table_check *self, size_t row) {
    return pv_goal_node(self->table->matches[row], 0);
}

static bool is_matched(const table_check *self, size_t row) {
    pv_goal goal = matches(self, row);
    return pv_goal_holds(&self->prover->space, &goal, NULL);
}

static pv_place place_of_row(const table_check *self, size_t row) {
    return self->checker->program->rules[self->table->first_rule + row].place;
}

static pv_shown name_of(const table_check *self) {
    return pv_show_text(pv_text_of(self->table->name));
}

// "A5:E5 (`routing_2`) and A7:E7 (`routing_4`)"
static const char *name_marked_rows(const table_check *self) {
    const pv_decision_table *table = self->table;
    size_t total = pv_count_marked(self->marked, table->rows), named = 0;
    const char *said = "";
    for (size_t row = 0; said && row < table->rows && named < MOST_NAMED; row++) {
        if (!self->marked[row]) continue;
        const pv_place *first = &table->cells[(row + 1) * table->width];
        const char *rule = self->checker->program->rules[table->first_rule + row].name;
        const char *joint = !named++ ? "" : named == total ? " and " : ", ";
        said = pv_arena_printf(&self->prover->arena, "%s%s%s:%s (`%s`)", said, joint,
                               pv_show_cell(first->line, first->column).text,
                               pv_show_cell(first->line, first[table->width - 1].column).text,
                               pv_show_text(pv_text_of(rule)).text);
    }
    if (said && named < total)
        said = pv_arena_printf(&self->prover->arena, "%s and %zu more", said, total - named);
    return said ? said : "";
}

static pv_goal any_matches(const table_check *self, size_t first, size_t end, const bool *among) {
    pv_goal any = {.kind = PV_GOAL_ANY};
    for (size_t row = first; row < end; row++) {
        if (!among || among[row]) pv_goal_add(&self->prover->goals, &any, matches(self, row));
    }
    return any;
}

static pv_proof settle(table_check *self, pv_goal counterexample, const char *claim) {
    pv_proof proof = pv_proof_of(pv_prover_find(self->prover, counterexample, PV_THOROUGHLY));
    if (proof == PV_REFUTED) pv_prover_tidy(self->prover, counterexample);
    if (proof == PV_NOT_PROVED)
        pv_checker_say(self->checker, PV_LEVEL_NOTE, self->table->place, PV_NO_ROW,
                       "not proved that %s of `%s`", claim, name_of(self).text);
    return proof;
}

static bool lacks_a_value(const pv_space *space) {
    for (size_t i = 0; i < space->cell_count; i++) {
        if (space->row[i].missing) return true;
    }
    return false;
}

static pv_proof check_gaps(table_check *self) {
    const pv_decision_table *table = self->table;
    const pv_program *program = self->checker->program;
    pv_goal none = pv_goal_not(any_matches(self, 0, table->rows, NULL));
    pv_proof proof = settle(self, none, "every case matches a row");
    if (proof != PV_REFUTED) return proof;
    pv_place first = table->cells[table->width],
             last = table->cells[(table->rows + 1) * table->width - 1];
    const pv_source_file *file = &program->sources.files[first.file];
    pv_diagnostic *entry = pv_checker_say(
        self->checker, program->fallback.data ? PV_LEVEL_WARNING : PV_LEVEL_ERROR, table->place,
        PV_THE_ROW,
        "the table `%s` has a gap: no row of %s:%s in %s`%s` matches this case, so it gets %s",
        name_of(self).text, pv_show_cell(first.line, first.column).text,
        pv_show_cell(last.line, last.column).text, file->sheet ? "sheet " : "",
        pv_show_text(pv_text_of(file->sheet ? file->sheet : file->name)).text,
        program->fallback.data ? "the fallback" : "no label");
    if (entry)
        entry->hint =
            lacks_a_value(&self->prover->space)
                ? "add a row with `missing`: under `first` above the rows that test that value, "
                  "and under `unique` with `not(missing)` for those in a second column"
                : "add a row for it";
    return proof;
}

// Two rows lie in one half, or one in each. So the formula has n log n terms, and not n^2.
static pv_goal two_match(const table_check *self, size_t first, size_t end, const bool *among) {
    pv_arena *goals = &self->prover->goals;
    pv_goal any = {.kind = PV_GOAL_ANY};
    size_t middle = first + (end - first) / 2;
    if (middle == first) return any;
    pv_goal_add(goals, &any, two_match(self, first, middle, among));
    pv_goal_add(goals, &any, two_match(self, middle, end, among));
    pv_goal_add(goals, &any,
                pv_goal_both(goals, any_matches(self, first, middle, among),
                             any_matches(self, middle, end, among)));
    return any;
}

static pv_proof check_overlaps(table_check *self) {
    size_t rows = self->table->rows;
    bool *unreported = PV_NEW(&self->prover->arena, bool, rows);
    if (!unreported) return PV_NOT_PROVED;
    memset(unreported, true, rows);
    pv_proof proof = settle(self, two_match(self, 0, rows, NULL), "no case matches two rows");
    for (size_t reported = 0; proof == PV_REFUTED && reported < MOST_REPORTED; reported++) {
        size_t last = 0;
        for (size_t row = 0; row < rows; row++) {
            self->marked[row] = is_matched(self, row);
            if (self->marked[row] && unreported[row]) last = row;
        }
        pv_diagnostic *entry =
            pv_checker_say(self->checker, PV_LEVEL_ERROR, place_of_row(self, last), PV_THE_ROW,
                           "the table `%s` has an overlap: %s match the same case",
                           name_of(self).text, name_marked_rows(self));
        if (entry)
            entry->hint =
                "narrow one of them, or write `first` for `unique` if the upper one should win";
        unreported[last] = false;
        pv_prover_forget(self->prover);
        pv_goal more = two_match(self, 0, rows, unreported);
        if (pv_prover_find(self->prover, more, PV_QUICKLY) != PV_SAT) break;
        pv_prover_tidy(self->prover, more);
    }
    return proof;
}

static pv_goal escapes(const table_check *self, const bool *earlier) {
    return pv_goal_both(&self->prover->goals, matches(self, self->row),
                        pv_goal_not(any_matches(self, 0, self->row, earlier)));
}

static bool still_cover(void *context, const bool *earlier) {
    const table_check *self = context;
    return pv_prover_find(self->prover, escapes(self, earlier), PV_QUICKLY) == PV_UNSAT;
}

// Most rows have nothing to do with one another. So the question starts with no earlier row, and
// takes in those that match each case that the solver offers.
static bool is_unreached(table_check *self) {
    memset(self->marked, false, self->table->rows);
    pv_sat verdict;
    while ((verdict = pv_checker_ask(self->checker, escapes(self, self->marked))) == PV_SAT) {
        bool taken = false;
        for (size_t row = 0; self->table->policy == PV_HIT_FIRST && row < self->row; row++) {
            if (is_matched(self, row)) taken = self->marked[row] = true;
        }
        if (!taken) break;
    }
    return verdict == PV_UNSAT;
}

static void check_reach(table_check *self) {
    const pv_decision_table *table = self->table;
    size_t reported = 0;
    for (self->row = 0; self->row < table->rows; self->row++, pv_prover_forget(self->prover)) {
        if (!is_unreached(self)) continue;
        pv_prover_shrink(self->prover, self->marked, table->rows, still_cover, self);
        const char *above = name_marked_rows(self);
        const pv_rule *rule = &self->checker->program->rules[table->first_rule + self->row];
        pv_checker_say(self->checker, PV_LEVEL_WARNING, rule->place, PV_NO_ROW,
                       "this row of `%s` (`%s`) is never reached: %s%s", name_of(self).text,
                       pv_show_text(pv_text_of(rule->name)).text,
                       *above ? "all that it matches is taken first by "
                              : "no possible case matches it",
                       above);
        if (++reported < MOST_REPORTED) continue;
        pv_checker_say(self->checker, PV_LEVEL_NOTE, table->place, PV_NO_ROW,
                       "more rows of `%s` may never be reached; mend those above first",
                       name_of(self).text);
        return;
    }
}

static table_check start(pv_checker *checker, size_t index) {
    const pv_decision_table *table = &checker->program->decision_tables[index];
    bool *marked = table->width ? PV_NEW(&checker->prover.arena, bool, table->rows) : NULL;
    return (table_check){checker, &checker->prover, table, marked, 0};
}

void pv_check_hit_policies(pv_checker *checker) {
    pv_check_report *report = checker->report;
    for (size_t i = 0; i < checker->program->decision_table_count; i++) {
        table_check self = start(checker, i);
        pv_hit_policy policy = self.table->policy;
        if (!self.marked || !self.table->rows || policy == PV_HIT_EVERY) continue;
        pv_proof complete = check_gaps(&self);
        pv_proof unique = policy == PV_HIT_UNIQUE ? check_overlaps(&self) : PV_PROVED;
        pv_prover_forget(&checker->prover);
        report->tables_open |= complete == PV_NOT_PROVED || unique == PV_NOT_PROVED;
        json_t *found = json_pack("{s:o, s:s, s:s*}", "name", pv_json_string(self.table->name),
                                  "complete", pv_proof_name(complete), "unique",
                                  policy == PV_HIT_UNIQUE ? pv_proof_name(unique) : NULL);
        report->tables = pv_json_append(report->tables ? report->tables : json_array(), found);
        checker->prover.arena.failed |= !report->tables;
    }
}

bool pv_is_a_table_gap(const pv_program *program, const bool *colliding) {
    for (size_t i = 0; i < program->decision_table_count; i++) {
        const pv_decision_table *table = &program->decision_tables[i];
        if (table->rule_count > table->rows && colliding[table->first_rule + table->rows])
            return true;
    }
    return false;
}

static bool asks_for_missing(const table_check *self, size_t row) {
    const pv_place *cells = &self->table->cells[(row + 1) * self->table->width];
    for (size_t i = 0; i < self->table->width; i++) {
        if (pv_text_is_word(pv_place_text(self->checker->program, cells[i]), "missing"))
            return true;
    }
    return false;
}

bool pv_table_rows_collide_on_unknown(pv_checker *checker, const bool *colliding) {
    for (size_t i = 0; i < checker->program->decision_table_count; i++) {
        table_check self = {checker, &checker->prover, &checker->program->decision_tables[i], NULL,
                            0};
        bool known = false, unknown = false;
        for (size_t row = 0; row < self.table->rows; row++) {
            if (is_matched(&self, row))
                known |= asks_for_missing(&self, row);
            else
                unknown |= colliding[self.table->first_rule + row];
        }
        if (known && unknown) return true;
    }
    return false;
}

bool pv_table_row_asks_for_absence(pv_checker *checker) {
    for (size_t i = 0; i < checker->program->decision_table_count; i++) {
        table_check self = {checker, &checker->prover, &checker->program->decision_tables[i], NULL,
                            0};
        for (size_t row = 0; row < self.table->rows; row++) {
            pv_goal blanked = pv_goal_blanked(matches(&self, row));
            if (!is_matched(&self, row) && pv_goal_holds(&checker->prover.space, &blanked, NULL))
                return true;
        }
    }
    return false;
}

void pv_check_table_rows(pv_checker *checker) {
    for (size_t i = 0; i < checker->program->decision_table_count; i++) {
        table_check self = start(checker, i);
        if (self.marked) check_reach(&self);
    }
}
