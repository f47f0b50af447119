// The batch solvers against brute force and against one another, on seeded random problems.
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/text.h"
#include "tests/unit/batch_puzzles.h"

Test(batch, small_mixtures_reach_the_brute_force_optimum) {
    size_t parts[PV_METHOD_COUNT] = {0}, hopeless = 0, count = trials(3000);
    for (size_t seed = 0; seed < count; seed++) {
        puzzle p = mixture(seed, 4, 0);
        merit best = brute_force(&p, NULL);
        expect_equal(&p, solve(&p, 0, parts, NULL), best, "the usual methods");
        if (seed % 25 == 0) expect_equal(&p, solve(&p, CBC_ONLY, parts, NULL), best, "CBC");
        hopeless += !best.obeys;
        clear(&p);
    }
    for (size_t method = 0; method < PV_METHOD_COUNT; method++)
        cr_assert(parts[method] >= 10 || method == PV_METHOD_CUT || method == PV_METHOD_SEARCH,
                  "method %d is hardly tried", (int)method);
    cr_assert(hopeless > count / 20 && hopeless < count / 2);
}

Test(batch, the_runner_up_is_the_best_other_labelling) {
    for (size_t seed = 0; seed < trials(600); seed++) {
        puzzle made = mixture(1000000 + seed, 3, 0), *p = &made;
        p->problem.repair = PV_REPAIR_SCORE;
        p->problem.avoided = NULL;
        p->problem.batch.batch_size = p->rows; // so that there is one tuple
        int32_t *given, *other = PV_NEW(&p->arena, int32_t, p->rows);
        bool obeys = solve(p, 0, (size_t[PV_METHOD_COUNT]){0}, &given).obeys, any = false;
        if (!obeys || seed % 3 == 0) given = p->own;
        for (size_t row = 0; row < p->rows; row++) any |= given[row] >= 0;
        OK(pv_batch_runner_up(&p->problem, NULL, given, other, &err));
        if (any) expect_equal(p, merit_of(p, other), brute_force(p, given), "the runner-up");
        clear(p);
    }
}

static const char nested_counts[] =
    "rule a: forbid q when x > 7\n"
    "rule b for l in labels: require share(label == l) in 25%..38%\n"
    "rule c per team: require share(label == p) <= 30%\n"
    "rule d: require share(label != r) >= 64%\n";

static int handlers_run;

static void count_handler(void) {
    handlers_run++;
}

// OpenBLAS's handler hangs while another thread multiplies.
Test(batch, cbc_runs_none_of_the_hosts_fork_handlers) {
    pthread_atfork(count_handler, count_handler, NULL);
    puzzle p = {.random = {1}};
    pv_buffer_printf(&p.text, "%srule r: require sum(w given label == p) <= 1", heading);
    pose(&p, 30);
    size_t parts[PV_METHOD_COUNT] = {0};
    cr_assert(solve(&p, CBC_ONLY, parts, NULL).obeys);
    cr_assert(parts[PV_METHOD_CBC] > 0);
    cr_assert_eq(handlers_run, 0);
    clear(&p);
}

static int *children; // counts them, in shared memory, or is NULL

// Each child calls this as it starts. The first then waits for ever, as on a lock that stayed held.
int close_range(unsigned fd, unsigned max_fd, int flags) {
    if (children && ++*children == 1) pause();
    return (int)syscall(SYS_close_range, fd, max_fd, flags);
}

Test(batch, a_child_that_stalls_is_started_anew) {
    children =
        mmap(NULL, sizeof *children, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    puzzle p = {.random = {1}};
    pv_buffer_printf(&p.text, "%srule r: require sum(w given label == p) <= 1", heading);
    pose(&p, 6);
    expect_equal(&p, solve(&p, CBC_ONLY, (size_t[PV_METHOD_COUNT]){0}, NULL), brute_force(&p, NULL),
                 "CBC");
    cr_assert_geq(*children, 2);
    clear(&p);
}

Test(batch, flow_agrees_with_cbc) {
    compare(nested_counts, 90, PV_METHOD_FLOW, 12);
}

// Here the flow starts from a sample's prices, and CBC sees only a core.
Test(batch, flow_agrees_with_cbc_on_many_rows) {
    compare(nested_counts, 5000, PV_METHOD_FLOW, 4);
}

// Each label's set holds one for every group, so the labels' prices are tuned by trial.
Test(batch, flow_agrees_with_cbc_on_many_small_groups) {
    compare("labels y: 1..8\ninput x: integer optional\ninput w: number\n"
            "rule a per x, w: require distinct label\n"
            "rule b for l in labels: require share(label == l) in 12%..13.5%\n",
            400, PV_METHOD_FLOW, 5);
}

Test(batch, assignment_agrees_with_flow) {
    static const char rules[] = "labels y: 1..40\ninput x: integer optional\ninput w: number\n"
                                "rule a: forbid when label.name ends with \"1\" and w > 2\n"
                                "rule b: require distinct label\n";
    compare(rules, 40, PV_METHOD_ASSIGNMENT, 40);
    compare(rules, 31, PV_METHOD_ASSIGNMENT, 40);
}

Test(batch, viterbi_agrees_with_cbc) {
    compare("rule a: forbid q when x > 7\n"
            "rule b for neighbours a, b: forbid when b.label == r and a.label == p\n"
            "rule c for neighbours a, b: require a.label != b.label when a.w > 4\n",
            60, PV_METHOD_VITERBI, 10);
}

static bool breaks_pair_rule(pv_layout *layout, const int32_t *labels) {
    pv_node_id condition = layout->program->statements[0].condition;
    for (size_t a = 0; a < layout->rows; a++)
        for (size_t b = 0; b < layout->rows; b++)
            if (a != b && !pv_evaluate_condition(
                              layout->evaluator, condition,
                              &(pv_point){.rows = {a, b}, .labels = {labels[a], labels[b]}}))
                return true;
    return false;
}

// Enough rows for the solver's and the checker's indexes to be used.
Test(batch, indexes_miss_no_pair) {
    static const char *const rules[] = {
        " for rows a, b: require a.label == b.label when distance(a, b, w, x) <= 0.#",
        " for rows a, b: require a.label == b.label when a.sex == b.sex and abs(a.w - b.w) < 0.1~",
        " for rows a, b: require a.label >= b.label when a.w > b.w + ~ and a.x <= b.x",
        " for rows a, b: forbid when a.label == @ and b.label == @ and a.team != b.team and "
        "a.w - b.w > 4.#",
    };
    for (size_t seed = 0; seed < trials(24); seed++) {
        puzzle made = {.random = {seed}}, *p = &made;
        pv_buffer_puts(&p->text, heading);
        add_rule(p, rules[seed % PV_COUNT(rules)]);
        pose(p, 60);
        int32_t *labels;
        pv_layout layout;
        cr_assert(solve(p, 0, (size_t[PV_METHOD_COUNT]){0}, &labels).obeys);
        OK(pv_layout_build(&p->problem.batch, &layout, &err));
        cr_assert_not(breaks_pair_rule(&layout, labels), "%s", p->text.data);
        for (size_t row = 0; row < 10; row++) {
            int32_t label = labels[row];
            labels[row] = (label + 1) % LABELS;
            bool passes = pv_check_labelling(&layout, labels, stop, NULL, &(pv_error){0}) == PV_OK;
            cr_assert(passes != breaks_pair_rule(&layout, labels), "%s", p->text.data);
            labels[row] = label;
        }
        pv_layout_free(&layout);
        clear(p);
    }
}
