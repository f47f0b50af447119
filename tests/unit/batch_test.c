// The batch solvers against brute force and against one another, on seeded random problems.
#include <criterion/criterion.h>
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "compiler/compile.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/batch/check/check.h"

enum { LABELS = 3, CBC_ONLY = 0xff, NO_ENUMERATION = 1 << PV_METHOD_ENUMERATION };

static const char heading[] = "labels y: p, q, r\n"
                              "input team: one of t, u, v optional\n"
                              "input sex: one of f, m\n"
                              "input x: integer in 0..9 optional\n"
                              "input w: number\n";

// Each `#` becomes a digit, `~` a small number, `@` a label and `?` a comparison.
static const char *const shapes[] = {
    ": forbid @ when x > #",
    ": require count(label == @) ? ~",
    " for l in labels: require count(label == l) <= ~ + 1",
    " per team: require count(label != @) ? ~",
    " per sex: require share(label == @ and x < #) ? #0%",
    ": require count(label == @) - count(label == @) ? 1",
    ": require share(sex == f given label == @) ? #0%",
    ": require sum(w given label == @) ? #.#",
    " per team: require mean(if label == @ then x else 1) ? ~",
    ": require mean(w given label != @) ? ~.#",
    ": require gap(share(label == @) by sex) <= #0%",
    ": require gap(count(label == @) by team) + count(label == @) < ~ + 1",
    ": require ratio(share(label == @) by sex) >= #0%",
    ": require ratio(sum(w given label == @) by sex) > #0%",
    " per team: require same label",
    " per sex: require same label when x > #",
    ": require same label when label != @",
    " per team: require distinct label",
    " per sex: require distinct label when label != @",
    " for rows a, b: require a.label == b.label when distance(a, b, w, x) <= ~",
    " for rows a, b: require a.label >= b.label when a.w > b.w and a.x <= b.x",
    " per team for rows a, b: forbid when a.label == b.label and abs(a.w - b.w) < ~",
    " for neighbours a, b: forbid when a.label == @ and b.label == @",
    " per sex for neighbours a, b by w: require a.label <= b.label when a.x < #",
    " for neighbours a, b: require a.label == b.label when b.x > #",
    " per team for first a: forbid when a.label == @",
    " for last a by x: require a.label == @",
};

typedef struct puzzle {
    pv_random random;
    pv_buffer text;
    pv_rules *rules;
    pv_table *table;
    pv_arena arena;
    pv_batch_problem problem;
    size_t rows, labels;
    int32_t *own;
} puzzle;

#define OK(call)                                                                                   \
    do {                                                                                           \
        pv_error err = {0};                                                                        \
        if ((call) != PV_OK) cr_assert_fail("%s\n%s", err.message, p->text.data);                  \
    } while (0)

static unsigned draw(puzzle *p, size_t bound) {
    return pv_random_below(&p->random, (uint32_t)bound);
}

static void add_rule(puzzle *p, const char *shape) {
    static const char *const relations[] = {"<=", "<=", ">=", ">=", "<", ">", "=="};
    pv_buffer_printf(&p->text, "rule r%zu", p->text.size);
    for (const char *at = shape; *at; at++) {
        switch (*at) {
        case '#': pv_buffer_printf(&p->text, "%u", 1 + draw(p, 8)); break;
        case '~': pv_buffer_printf(&p->text, "%u", 1 + draw(p, 3)); break;
        case '@': pv_buffer_printf(&p->text, "%c", 'p' + draw(p, LABELS)); break;
        case '?': pv_buffer_puts(&p->text, relations[draw(p, PV_COUNT(relations))]); break;
        default: pv_buffer_add(&p->text, at, 1);
        }
    }
    pv_buffer_puts(&p->text, "\n");
}

static void load_rows(puzzle *p) {
    pv_buffer csv = {0};
    pv_buffer_puts(&csv, "team,sex,x,w\n");
    for (size_t row = 0; row < p->rows; row++) {
        pv_buffer_printf(&csv, "%s,", (const char *[]){"t", "u", "v", "t", "u", ""}[draw(p, 6)]);
        pv_buffer_printf(&csv, "%c,", "fm"[draw(p, 2)]);
        if (draw(p, 8 * p->rows) > 7) pv_buffer_printf(&csv, "%u", draw(p, 10));
        pv_buffer_printf(&csv, ",%.1f\n", draw(p, 50) / 10.0);
    }
    const pv_program *program = pv_rules_program(p->rules);
    pv_fields fields = {0};
    pv_source *source;
    pv_fields_add_inputs(&fields, program->inputs, program->input_count, 0);
    OK(pv_source_open_bytes("rows.csv", (pv_text){csv.data, csv.size}, &(pv_read_options){0},
                            &source, &err));
    OK(pv_source_load(source, &fields, &(pv_job){0}, &p->table, &err));
    pv_source_free(source);
    pv_fields_free(&fields);
    pv_buffer_free(&csv);
}

// Scores are smooth, or whole numbers full of ties, or now and then infinite or huge.
static double draw_score(puzzle *p, unsigned style) {
    if (style == 0) return draw(p, 3);
    if (style == 1 && draw(p, 6) == 0) return draw(p, 4) ? -INFINITY : INFINITY;
    if (style == 3 && draw(p, 4) == 0) return draw(p, 4) ? -1e20 : draw(p, 3) ? 1e20 : -INFINITY;
    if (style == 4 && draw(p, 4) == 0) return pv_random_normal(&p->random) - 1e9;
    return pv_random_normal(&p->random);
}

static void pose(puzzle *p, size_t rows) {
    pv_diagnostics diagnostics = {0};
    pv_program *program;
    pv_masker *masker;
    OK(pv_compile_text("rules.req", (pv_text){p->text.data, p->text.size}, &(pv_compile_options){0},
                       &diagnostics, &program, &err));
    pv_diagnostics_free(&diagnostics);
    size_t labels = p->labels = pv_label_count(program), words = pv_mask_words(labels);
    OK(pv_rules_interpret(program, &p->rules, &err));
    p->rows = rows;
    load_rows(p);
    uint32_t *masks = PV_NEW(&p->arena, uint32_t, rows * words);
    double *scores = PV_NEW(&p->arena, double, rows *labels);
    p->own = PV_NEW(&p->arena, int32_t, rows);
    OK(pv_masker_new(p->rules, &masker, &err));
    OK(pv_masker_bind(masker, p->table->columns, &err));
    pv_masker_run(masker, 0, rows, masks, PV_NEW(&p->arena, uint8_t, rows));
    pv_masker_free(masker);
    for (size_t row = 0, style = draw(p, 7); row < rows; row++) {
        double *own = scores + row * labels;
        p->own[row] = PV_NO_LABEL;
        PV_EACH_LABEL (label, masks + row * words, words) {
            own[label] = draw_score(p, style) + (style == 2 ? -2.0 * label / labels : 0);
            if (p->own[row] < 0 || own[label] > own[p->own[row]]) p->own[row] = label;
        }
    }
    p->problem = (pv_batch_problem){{p->rules, p->table, 0}, masks, scores, .repair = draw(p, 2)};
    OK(pv_batch_screen(&p->problem.batch, masks, true, p->own, &err));
}

static void clear(puzzle *p) {
    pv_table_free(p->table);
    pv_rules_free(p->rules);
    pv_arena_free(&p->arena);
    pv_buffer_free(&p->text);
}

typedef struct merit {
    bool obeys;
    double kept, infinite, huge;
    long double score;
} merit;

static merit merit_of(const puzzle *p, const int32_t *labels) {
    merit found = {.obeys = true};
    for (size_t row = 0; row < p->rows; row++) {
        if (labels[row] == PV_INFEASIBLE) return (merit){0};
        if (labels[row] < 0) continue;
        double score = p->problem.scores[row * p->labels + labels[row]];
        found.kept += p->problem.repair == PV_REPAIR_CHANGES && labels[row] == p->own[row];
        found.infinite += isinf(score) ? copysign(1, score) : 0;
        found.huge += fabs(score) == 1e20 ? copysign(1, score) : 0;
        found.score += fabs(score) >= 1e20 ? 0 : score;
    }
    return found;
}

static bool beats(merit a, merit b) {
    if (a.obeys != b.obeys) return a.obeys;
    if (a.kept != b.kept) return a.kept > b.kept;
    if (a.infinite != b.infinite) return a.infinite > b.infinite;
    return a.huge != b.huge ? a.huge > b.huge : a.score > b.score + 1e-6;
}

static void expect_equal(const puzzle *p, merit ours, merit best, const char *what) {
    if (!beats(ours, best) && !beats(best, ours)) return;
    cr_assert_fail("%s: %d %g %g %.9Lg, not %d %g %g %.9Lg, on %zu rows under\n%s", what,
                   ours.obeys, ours.kept, ours.infinite, ours.score, best.obeys, best.kept,
                   best.infinite, best.score, p->rows, p->text.data);
}

static pv_status stop(void *context, uint32_t rule, size_t row, const char *detail, pv_error *err) {
    (void)context, (void)rule, (void)row, (void)detail, (void)err;
    return PV_ERROR_DATA;
}

// The best labelling that the checker passes, other than `except`.
static merit brute_force(puzzle *p, const int32_t *except) {
    pv_layout layout;
    OK(pv_layout_build(&p->problem.batch, &layout, &err));
    int32_t *labels = pv_arena_copy(&p->arena, p->own, p->rows * sizeof *labels);
    merit best = {0};
    for (size_t code = 0, codes = (size_t)pow(LABELS, p->rows); code < codes; code++) {
        bool allowed = true;
        for (size_t row = 0, rest = code; row < p->rows; row++, rest /= LABELS) {
            if (p->own[row] >= 0) labels[row] = (int32_t)(rest % LABELS);
            allowed &= p->own[row] < 0 ? rest % LABELS == 0
                                       : pv_mask_has(p->problem.masks + row, rest % LABELS);
        }
        if (allowed && (!except || memcmp(labels, except, p->rows * sizeof *labels) != 0) &&
            beats(merit_of(p, labels), best) &&
            pv_check_labelling(&layout, labels, stop, NULL, &(pv_error){0}) == PV_OK)
            best = merit_of(p, labels);
    }
    pv_layout_free(&layout);
    return best;
}

// Adds to `parts` how many each method labelled.
static merit solve(puzzle *p, uint32_t methods_off, size_t *parts, int32_t **out) {
    pv_batch_result result = {0};
    int32_t *labels = pv_arena_copy(&p->arena, p->own, p->rows * sizeof *labels);
    p->problem.methods_off = methods_off;
    p->problem.blame = true;
    OK(pv_batch_solve(&p->problem, NULL, labels, &result, &err));
    cr_assert(result.optimal, "%s", p->text.data);
    for (size_t row = 0, move = 0; row < p->rows; row++) {
        size_t first = move;
        while (move < result.move_count && result.moves[move].row == row) move++;
        if ((move > first) != (labels[row] != p->own[row]))
            cr_assert_fail("row %zu is wrongly blamed under\n%s", row, p->text.data);
    }
    for (size_t method = 0; method < PV_METHOD_COUNT; method++)
        parts[method] += result.parts[method];
    merit found = result.conflict_count ? (merit){0} : merit_of(p, labels);
    pv_arena_free(&result.arena);
    if (out) *out = labels;
    return found;
}

static puzzle mixture(uint64_t seed, size_t most_rules, size_t rows) {
    puzzle p = {.random = {seed}};
    pv_buffer_puts(&p.text, heading);
    add_rule(&p, shapes[1 + draw(&p, PV_COUNT(shapes) - 1)]);
    for (size_t rules = draw(&p, most_rules); rules > 0; rules--)
        add_rule(&p, shapes[draw(&p, 4) ? draw(&p, PV_COUNT(shapes)) : 0]);
    pose(&p, rows ? rows : 1 + draw(&p, 6));
    return p;
}

// PROVISO_TRIALS multiplies the number of problems.
static size_t trials(size_t usual) {
    const char *factor = getenv("PROVISO_TRIALS");
    return usual * (factor ? strtoul(factor, NULL, 10) : 1);
}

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
        cr_assert(parts[method] >= 10, "%s is hardly tried", pv_method_name(method));
    cr_assert(hopeless > count / 20 && hopeless < count / 2);
}

Test(batch, the_runner_up_is_the_best_other_labelling) {
    for (size_t seed = 0; seed < trials(600); seed++) {
        puzzle made = mixture(1000000 + seed, 3, 0), *p = &made;
        p->problem.repair = PV_REPAIR_SCORE;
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

// The method that should take these rules must agree with the next one that can.
static void compare(const char *rules, size_t rows, pv_method method, size_t count) {
    size_t parts[PV_METHOD_COUNT] = {0}, others[PV_METHOD_COUNT] = {0}, obeyed = 0;
    for (size_t seed = 0; seed < trials(count); seed++) {
        puzzle p = {.random = {seed}};
        if (strncmp(rules, "labels", 6) != 0) pv_buffer_puts(&p.text, heading);
        pv_buffer_puts(&p.text, rules);
        pose(&p, rows);
        merit ours = solve(&p, NO_ENUMERATION, parts, NULL);
        expect_equal(&p, ours, solve(&p, NO_ENUMERATION | 1U << method, others, NULL), "a method");
        obeyed += ours.obeys;
        clear(&p);
    }
    cr_assert(parts[method] > 0 && !parts[PV_METHOD_CBC] && !others[method] && obeyed > 0);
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
