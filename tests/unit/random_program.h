// Random programs that use every operation of row rules, and random rows for them.
#ifndef TESTS_RANDOM_PROGRAM_H
#define TESTS_RANDOM_PROGRAM_H

#include "runtime/rules/program.h"

// The inputs of every such program. Some programs lack the last.
enum {
    DRAWN_NUMBER,
    DRAWN_INTEGER,
    DRAWN_BOOL,
    DRAWN_CATEGORY,
    DRAWN_WIDE_CATEGORY,
    DRAWN_DATE,
    DRAWN_TEXT,
    DRAWN_EXACT,
    DRAWN_LIST,
    DRAWN_OPTIONAL_LIST,
    DRAWN_VECTOR,
    DRAWN_INPUTS,
};

// Two whole tiles and a part.
enum { DRAWN_ROWS = 135 };

typedef struct drawn_rows {
    pv_arena arena;
    double numbers[DRAWN_INPUTS][DRAWN_ROWS][2]; // NaN for a null; the second is for the vector
    const char *texts[DRAWN_INPUTS][DRAWN_ROWS]; // NULL for a null
    bool bad[DRAWN_ROWS];
    pv_column columns[DRAWN_INPUTS]; // the same cells, in storages drawn at random
} drawn_rows;

// Each rule has one statement. With `plain`, they read only numbers and categories.
pv_program *draw_program(uint64_t seed, size_t labels, size_t rules, bool plain);
void draw_rows(uint64_t seed, const pv_program *program, drawn_rows *rows);

// Straight from the IR's definition, with no index, memory or plan.
bool naive_holds(const pv_program *program, const drawn_rows *rows, pv_node_id condition,
                 size_t row, size_t label);

#endif
