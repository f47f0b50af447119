// Seeded random problems under batch rules, and their optimum by brute force.
#ifndef PV_TESTS_BATCH_PUZZLES_H
#define PV_TESTS_BATCH_PUZZLES_H

#include <criterion/criterion.h>

#include "runtime/base/random.h"
#include "runtime/batch/check/check.h"

enum {
    LABELS = 3,
    CBC_ONLY = (1 << PV_METHOD_CBC) - 1,
    NO_ENUMERATION = 1 << PV_METHOD_ENUMERATION
};

extern const char heading[];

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

typedef struct merit {
    bool obeys;
    double labelled, unavoided, kept, infinite, huge;
    long double score;
} merit;

unsigned draw(puzzle *p, size_t bound);
void add_rule(puzzle *p, const char *shape);
void add_any_rule(puzzle *p);
void pose(puzzle *p, size_t rows);
void clear(puzzle *p);
merit merit_of(const puzzle *p, const int32_t *labels);
bool beats(merit a, merit b);
void expect_equal(const puzzle *p, merit ours, merit best, const char *what);
pv_status stop(void *context, uint32_t rule, size_t row, const char *detail, pv_error *err);
// The best labelling that the checker passes, other than `except`.
merit brute_force(puzzle *p, const int32_t *except);
// Adds to `parts` how many each method labelled.
merit solve(puzzle *p, uint32_t methods_off, size_t *parts, int32_t **out);
puzzle mixture(uint64_t seed, size_t most_rules, size_t rows);
// PROVISO_TRIALS multiplies the number of problems.
size_t trials(size_t usual);
// The method that should take these rules must agree with the next one that can.
void compare(const char *rules, size_t rows, pv_method method, size_t count);

#endif
