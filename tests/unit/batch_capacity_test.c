// Fallbacks, ceilings that are already passed, and earlier calls, against brute force.
#include <math.h>

#include "runtime/base/text.h"
#include "tests/unit/batch_puzzles.h"

static int32_t *solve_problem(puzzle *p, pv_batch_result *result) {
    int32_t *labels = pv_arena_copy(&p->arena, p->own, p->rows * sizeof *labels);
    p->problem.blame = true;
    OK(pv_batch_solve(&p->problem, NULL, labels, result, &err));
    return labels;
}

// Brute force would meet such a floor by giving the whole group the fallback.
static bool has_floor_for_groups(const puzzle *p) {
    const pv_program *program = pv_rules_program(p->rules);
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->limit && statement->per_count && pv_limit_is_floor(statement->limit))
            return true;
    }
    return false;
}

Test(capacity, the_fewest_rows_get_the_fallback_and_those_that_lose_least) {
    size_t proved = 0, count = trials(600);
    for (size_t seed = 0; seed < count; seed++) {
        puzzle made = {.random = {seed}}, *p = &made;
        pv_buffer_puts(&p->text, heading);
        if (seed % 2) add_rule(p, " for l in labels: require count(label == l) <= 1");
        for (size_t rules = 1 + draw(p, 3); rules > 0; rules--) add_any_rule(p);
        pose(p, 3 + seed % 3);
        if (!brute_force(p, NULL).obeys) {
            p->problem.falls_back = true;
            pv_batch_result result = {0};
            merit ours = merit_of(p, solve_problem(p, &result)), best = brute_force(p, NULL);
            cr_assert(result.conflict_count > 0, "%s", p->text.data);
            if (!has_floor_for_groups(p) && ours.labelled + best.labelled > 0) {
                cr_assert(result.optimal, "%s", p->text.data);
                expect_equal(p, ours, best, "with a fallback");
                proved++;
            }
            pv_arena_free(&result.arena);
        }
        clear(p);
    }
    cr_assert_gt(proved, count / 10, "only %zu", proved);
}

static const char *const ceilings[] = {
    ": require count(label == @) <= ~",
    " per sex: require count(label != @) < ~",
    ": require sum(w given label == @) <= #.#",
    " per team: require sum(w given label != @) + 2 * count(label == @) <= #.#",
    " per team: require distinct label when label != @",
    " per sex: require same label when label != @",
    " per team: require same label",
};

// What the rows before `first` hold under each statement, in the group of each later row.
static const pv_earlier *const *const *hold_earlier(puzzle *p, const int32_t *labels,
                                                    size_t first) {
    pv_layout layout;
    OK(pv_layout_build(&p->problem.batch, &layout, &err));
    size_t count = layout.program->statement_count;
    const pv_earlier *const **all = PV_NEW(&p->arena, const pv_earlier *const *, count);
    for (size_t index = 0; index < count; index++) {
        const pv_statement *statement = &layout.program->statements[index];
        const pv_grouping *per = layout.scopes[index].per;
        const pv_earlier **by_row = PV_NEW(&p->arena, const pv_earlier *, p->rows);
        pv_earlier *by_group = PV_NEW(&p->arena, pv_earlier, p->rows);
        uint32_t *held = PV_NEW(&p->arena, uint32_t, p->rows);
        for (size_t row = 0; row < p->rows; row++) {
            uint32_t group = per->group_of[row];
            pv_point at = {.rows = {row, row}, .labels = {labels[row], labels[row]}};
            by_row[row] = &by_group[group];
            by_group[group].labels = &held[group];
            if (row >= first) continue;
            if (pv_evaluate_condition(layout.evaluator, statement->condition, &at))
                pv_mask_set(&held[group], (size_t)labels[row]);
            for (size_t i = 0; statement->limit && i < statement->limit->term_count; i++) {
                const pv_term *term = &statement->limit->terms[i];
                double amount = pv_evaluate_number(layout.evaluator, term->factor, &at) *
                                pv_evaluate_number(layout.evaluator, term->high, &at);
                if (term->given != PV_NONE)
                    amount *= pv_evaluate_number(layout.evaluator, term->given, &at);
                by_group[group].total.size = by_group[group].total.value += amount;
            }
        }
        all[index] = by_row;
    }
    pv_layout_free(&layout);
    return all;
}

Test(capacity, earlier_calls_count_as_fixed_rows_do) {
    enum { ROWS = 7, EARLIER = 4 };
    size_t closed = 0;
    for (size_t seed = 0; seed < trials(400); seed++) {
        puzzle made = {.random = {seed}}, *p = &made;
        pv_buffer_puts(&p->text, heading);
        bool agree = seed % 2;
        for (size_t rules = 1 + draw(p, 2); rules > 0; rules--)
            add_rule(p, ceilings[draw(p, PV_COUNT(ceilings))]);
        pose(p, ROWS);
        int32_t fixed[ROWS];
        for (size_t row = 0; row < ROWS; row++)
            fixed[row] = row >= EARLIER ? PV_NO_LABEL : p->own[agree ? 0 : row];
        p->problem.falls_back = true;
        p->problem.fixed = fixed;
        pv_batch_result result = {0};
        int32_t *together = solve_problem(p, &result);
        closed += result.conflict_count && strstr(result.conflicts[0], "already pass");
        cr_assert_arr_eq(together, fixed, EARLIER * sizeof *fixed, "%s", p->text.data);

        p->problem.fixed = NULL;
        p->problem.earlier = hold_earlier(p, fixed, EARLIER);
        for (size_t row = 0; row < EARLIER; row++) together[row] = p->own[row] = PV_NO_LABEL;
        pv_batch_result later = {0};
        merit apart = merit_of(p, solve_problem(p, &later));
        cr_assert(apart.obeys, "%s", p->text.data);
        expect_equal(p, apart, merit_of(p, together), "after earlier calls");
        pv_arena_free(&result.arena);
        pv_arena_free(&later.arena);
        clear(p);
    }
    cr_assert_gt(closed, 50);
}
