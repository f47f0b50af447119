// Knapsacks, elimination, cuts, the links of orders, and the search, each against brute force or
// against another way to the same optimum.
#include <math.h>

#include "runtime/base/text.h"
#include "tests/unit/batch_puzzles.h"

enum { ALL_OFF = (1 << PV_METHOD_COUNT) - 1, SEARCH_ONLY = ALL_OFF & ~(1 << PV_METHOD_SEARCH) };

static puzzle posed(uint64_t seed, const char *shape, size_t rows) {
    puzzle p = {.random = {seed}};
    pv_buffer_puts(&p.text, heading);
    if (seed % 3 == 0) add_rule(&p, ": forbid @ when x > #");
    add_rule(&p, shape);
    pose(&p, rows);
    return p;
}

// Only the method and, for what does not suit it, CBC are on.
static void against_brute_force(pv_method method, const char *const *shapes, size_t count) {
    size_t parts[PV_METHOD_COUNT] = {0}, seeds = trials(120);
    for (size_t seed = 0; seed < seeds; seed++) {
        puzzle p = posed(seed, shapes[seed / 3 % count], 7);
        merit ours = solve(&p, CBC_ONLY & ~(1U << method), parts, NULL);
        expect_equal(&p, ours, brute_force(&p, NULL), "the method under test");
        clear(&p);
    }
    cr_assert_gt(parts[method], seeds / 3);
    cr_assert_lt(parts[PV_METHOD_CBC], seeds / 10);
}

Test(methods, a_knapsack_is_exact) {
    static const char *const shapes[] = {
        ": require sum(w * (if label == p then 3 else if label == q then 1 else 0)) <= ~#",
        ": require sum(sqrt(w) given label != @) >= #.#",
        ": require mean(w given label != @) < ~.#",
        " per sex: require sum(if label == @ then w else -1) <= ~",
    };
    against_brute_force(PV_METHOD_KNAPSACK, shapes, PV_COUNT(shapes));
}

Test(methods, elimination_is_exact) {
    static const char *const shapes[] = {
        " for rows a, b: forbid when a.label == b.label and abs(a.w - b.w) < 0.#",
        " for rows a, b: forbid when a.label == @ and b.label != @ and a.w > b.w + 1",
    };
    against_brute_force(PV_METHOD_ELIMINATION, shapes, PV_COUNT(shapes));
}

Test(methods, a_cut_is_exact) {
    static const char *const shapes[] = {
        " for rows a, b: require a.label >= b.label when a.w > b.w and a.x <= b.x",
        " for rows a, b: require a.label > b.label when a.w > b.w + 2.#",
        " for rows a, b: forbid when a.label == q and b.label == p and a.w > b.w",
        " for rows a, b: forbid when a.label == p and b.label == r and abs(a.w - b.w) < ~",
    };
    against_brute_force(PV_METHOD_CUT, shapes, PV_COUNT(shapes));
}

// With the cut off, pairs get links only as they are found broken.
Test(methods, an_order_has_the_same_optimum_without_its_pairs) {
    static const char *const shapes[] = {
        " for rows a, b: require a.label >= b.label when a.w > b.w",
        " for rows a, b: require a.label <= b.label when a.w >= b.w and a.sex == b.sex",
        " per sex for rows a, b: require a.label >= b.label when a.x is known and b.x is known and "
        "a.x > b.x",
        " for rows a, b: require a.label >= b.label when a.w - b.w > 0.# and a.x <= b.x",
        " for rows a, b: require a.label >= b.label when 2 * (b.w - a.w) < -~ and a.team == b.team",
        " for rows a, b: forbid when a.label == @ and b.label == @ and a.w > b.w and a.team != "
        "b.team",
        " for rows a, b: require a.label > b.label when a.w > b.w + 2.# and b.sex == f",
        " for rows a, b: require a.label >= b.label when a.x > b.x or (a.x == b.x and a.w > b.w)",
        " for rows a, b: require a.label >= b.label when a.w > b.w and a.x >= b.x and a.w * a.x < "
        "b.w * b.x + #",
    };
    size_t parts[PV_METHOD_COUNT] = {0}, others[PV_METHOD_COUNT] = {0};
    for (size_t seed = 0; seed < trials(162); seed++) {
        puzzle p = posed(seed, shapes[seed / 3 % PV_COUNT(shapes)], 13 + seed % 17);
        expect_equal(&p, solve(&p, 0, parts, NULL), solve(&p, 1U << PV_METHOD_CUT, others, NULL),
                     "an order");
        clear(&p);
    }
    cr_assert(parts[PV_METHOD_CUT] > 0 && parts[PV_METHOD_ELIMINATION] > 0);
}

typedef struct record {
    size_t possible, found, proved;
} record;

// Without CBC a search may miss a labelling or the optimum, but what it says must be true.
static void check_search(puzzle *p, merit best, record *counts) {
    pv_batch_result result = {0};
    int32_t *labels = pv_arena_copy(&p->arena, p->own, p->rows * sizeof *labels);
    pv_error err = {0};
    p->problem.methods_off = SEARCH_ONLY;
    pv_status status = pv_batch_solve(&p->problem, NULL, labels, &result, &err);
    cr_assert(status == PV_OK || status == PV_ERROR_LIMIT, "%s\n%s", err.message, p->text.data);
    merit ours = result.conflict_count ? (merit){0} : merit_of(p, labels);
    counts->possible += best.obeys;
    if (status == PV_OK) {
        counts->found += ours.obeys;
        counts->proved += ours.obeys && result.optimal;
        if (result.optimal || !ours.obeys) expect_equal(p, ours, best, "a search");
        merit promised = ours;
        promised.score += result.gap * fabsl(ours.score);
        bool only_scores = p->problem.repair == PV_REPAIR_SCORE && !p->problem.avoided &&
                           !(best.infinite || best.huge || ours.infinite || ours.huge);
        if (only_scores)
            cr_assert_not(beats(best, promised), "the gap is too small\n%s", p->text.data);
    }
    pv_arena_free(&result.arena);
}

Test(methods, a_search_claims_only_what_is_true) {
    record counts = {0};
    for (size_t seed = 0; seed < trials(800); seed++) {
        puzzle p = mixture(3000000 + seed, 4, 0);
        check_search(&p, brute_force(&p, NULL), &counts);
        clear(&p);
    }
    cr_assert_geq(counts.found, 0.99 * (double)counts.possible, "%zu of %zu", counts.found,
                  counts.possible);
}

static void against_cbc(const char *shape, size_t rows, size_t count, double proved_share) {
    record counts = {0};
    for (size_t seed = 0; seed < trials(count); seed++) {
        puzzle p = posed(seed, shape, rows);
        check_search(&p, solve(&p, CBC_ONLY, (size_t[PV_METHOD_COUNT]){0}, NULL), &counts);
        clear(&p);
    }
    cr_assert(counts.found == counts.possible && counts.found > 0, "%zu of %zu\n%s", counts.found,
              counts.possible, shape);
    cr_assert_geq(counts.proved, proved_share * (double)counts.found, "%zu of %zu\n%s",
                  counts.proved, counts.found, shape);
}

Test(methods, windows_agree_with_cbc) {
    against_cbc(": require gap(share(label == @) by x) <= ~0%", 40, 7, 0.5);
    against_cbc(": require gap(count(label != @) by x) < ~", 40, 4, 0.5);
    against_cbc(": require ratio(share(label == @) by x) > #0%", 40, 4, 0.5);
}

Test(methods, prices_agree_with_cbc) {
    against_cbc(" for neighbours a, b: forbid when a.label == p and b.label == q\n"
                "rule few: require share(label == p) <= 15%",
                150, 6, 0.3);
    against_cbc(" per x: require sum(w given label != r) <= 1#\n"
                "rule even: require gap(share(label == p) by sex) <= 5%",
                140, 3, 0);
}

Test(methods, beliefs_agree_with_cbc) {
    against_cbc(" for rows a, b: forbid when a.label == b.label and a.label != r and abs(a.w - "
                "b.w) < 0.15 and a.sex != b.sex",
                80, 8, 0.3);
}
