// The interpreter against a naive oracle, and compiled code against the interpreter, on seeded
// random programs and rows. ENGINE_ROUNDS multiplies how many.
#include <criterion/criterion.h>
#include <proviso/compiler.h>
#include <stdio.h>
#include <unistd.h>

#include "compiler/backend/backend.h"
#include "compiler/backend/emitter.h"
#include "runtime/base/memory.h"

#include "runtime/base/random.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/evaluate.h"
#include "tests/unit/random_program.h"

#define MUST(call) cr_assert_eq(call, PV_OK, "%s", err.message)

enum { MOST_WORDS = 35 };
static const size_t label_counts[] = {3, 1, 7, 33, 16, 70, 300, 1100};

typedef struct masks {
    uint32_t words[DRAWN_ROWS * MOST_WORDS];
    uint8_t bad[DRAWN_ROWS];
} masks;

static pv_error err;
static drawn_rows rows;

static uint64_t rounds(uint64_t usual) {
    const char *factor = getenv("ENGINE_ROUNDS");
    return usual * (factor ? strtoul(factor, NULL, 10) : 1);
}

static pv_masker *make_masks(const pv_rules *rules, masks *out) {
    pv_masker *masker;
    memset(out, 0, sizeof *out);
    MUST(pv_masker_new(rules, &masker, &err));
    MUST(pv_masker_bind(masker, rows.columns, &err));
    pv_masker_run(masker, 0, DRAWN_ROWS, out->words, out->bad);
    return masker;
}

// Tries a few labels of each row: every way of asking must agree with the oracle.
static void compare_with_oracle(const pv_rules *rules, uint64_t seed, size_t tries,
                                size_t counts[2]) {
    const pv_program *program = pv_rules_program(rules);
    size_t labels = pv_label_count(program), words = pv_mask_words(labels);
    static masks all;
    pv_masker *masker = make_masks(rules, &all);
    pv_evaluator *evaluator;
    MUST(pv_evaluator_new(rules, &evaluator, &err));
    MUST(pv_evaluator_bind(evaluator, rows.columns, &err));
    uint32_t *alone = pv_alloc(program->rule_count * DRAWN_ROWS * words, sizeof *alone);
    for (size_t rule = 0; rule < program->rule_count; rule++)
        MUST(pv_masker_run_rule(masker, rule, 0, DRAWN_ROWS, alone + rule * DRAWN_ROWS * words,
                                &err));
    pv_random random = {seed};
    for (size_t row = 0; row < DRAWN_ROWS; row++) {
        const uint32_t *mask = all.words + row * words;
        bool stray =
            rows.bad[row] ? pv_mask_count(mask, words) : pv_mask_next(mask, words, labels) >= 0;
        if (all.bad[row] != rows.bad[row] || stray) cr_assert_fail("seed %lu, row %zu", seed, row);
        for (size_t i = 0; i < tries && !rows.bad[row]; i++) {
            size_t label = pv_random_below(&random, (uint32_t)(i % 2 && labels > 5 ? 5 : labels));
            pv_point at = {.rows = {row}, .labels = {(int32_t)label}};
            bool allowed = true;
            for (size_t rule = 0; rule < program->rule_count; rule++) {
                pv_node_id condition = program->statements[rule].condition;
                bool holds = naive_holds(program, &rows, condition, row, label);
                if (pv_evaluate_condition(evaluator, condition, &at) != holds)
                    cr_assert_fail("evaluator: seed %lu, rule %zu, row %zu", seed, rule, row);
                if (pv_mask_has(alone + (rule * DRAWN_ROWS + row) * words, label) != holds)
                    cr_assert_fail("one rule: seed %lu, rule %zu, row %zu", seed, rule, row);
                allowed &= holds;
            }
            if (pv_mask_has(mask, label) != allowed)
                cr_assert_fail("mask: seed %lu, row %zu", seed, row);
            counts[allowed]++;
        }
    }
    cr_assert_not(pv_evaluator_gave_up(evaluator));
    free(alone);
    pv_evaluator_free(evaluator);
    pv_masker_free(masker);
}

Test(engines, the_interpreter_agrees_with_the_oracle) {
    size_t counts[2] = {0};
    for (uint64_t seed = 0; seed < rounds(1000); seed++) {
        size_t labels = label_counts[seed % (seed % 5 ? 5 : PV_COUNT(label_counts))];
        pv_program *program =
            draw_program(seed, labels, seed % 47 ? 1 + seed % 3 : 30, seed % 7 == 0);
        draw_rows(seed, program, &rows);
        pv_rules *rules;
        MUST(pv_rules_interpret(program, &rules, &err));
        compare_with_oracle(rules, seed, 3, counts);
        pv_rules_free(rules);
        pv_arena_free(&rows.arena);
    }
    cr_assert(counts[0] < 4 * counts[1] && counts[1] < 4 * counts[0], "the draws are lopsided");
}

Test(engines, compiled_code_gives_the_same_bits) {
    static masks compiled, interpreted;
    char folder[] = "/tmp/proviso-test-XXXXXX", path[64];
    cr_assert(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/drawn.so", folder);
    size_t allowed = 0;
    for (uint64_t seed = 0; seed < rounds(5); seed++) {
        pv_program *program =
            draw_program(seed, label_counts[(seed + 2) % 7], seed % 3 ? 30 : 90, seed % 2);
        pv_rules *engines[2];
        MUST(pv_rules_interpret(program, &engines[1], &err));
        MUST(pv_rules_write(engines[1], path, &err));
        MUST(pv_rules_load(path, &engines[0], &err));
        cr_assert_str_neq(pv_rules_engine(engines[0]), pv_rules_engine(engines[1]));
        for (uint64_t draw = 0; draw < 20; draw++) {
            draw_rows(1000 * seed + draw, program, &rows);
            pv_masker_free(make_masks(engines[0], &compiled));
            pv_masker_free(make_masks(engines[1], &interpreted));
            cr_assert_arr_eq(&compiled, &interpreted, sizeof compiled, "seed %lu", seed);
            allowed += pv_mask_count(compiled.words, PV_COUNT(compiled.words));
            pv_arena_free(&rows.arena);
        }
        pv_rules_free(engines[0]);
        pv_rules_free(engines[1]);
    }
    pv_remove_folder(folder);
    cr_assert_gt(allowed, 10000);
}

// Whoever alters a stored program can mend its hash too.
Test(engines, an_altered_program_is_refused_or_runs_safely) {
    pv_program *program = draw_program(5, 4, 6, false), *read;
    pv_buffer bytes = {0}, again = {0};
    pv_program_encode(program, &bytes);
    MUST(pv_program_decode((pv_text){bytes.data, bytes.size}, &read, &err));
    pv_program_encode(read, &again);
    cr_assert(again.size == bytes.size && memcmp(again.data, bytes.data, bytes.size) == 0);
    pv_program_free(read);
    draw_rows(5, program, &rows);
    size_t refused = 0;
    for (size_t at = 0; at < bytes.size; at++) {
        cr_assert_eq(pv_program_decode((pv_text){bytes.data, at}, &read, &err), PV_ERROR_FORMAT);
        memcpy(again.data, bytes.data, bytes.size);
        again.data[at] = (char)(again.data[at] ^ 1 << at % 3);
        cr_assert_eq(pv_program_decode((pv_text){again.data, again.size}, &read, &err),
                     PV_ERROR_FORMAT);
        uint64_t hash = pv_checksum(
            (pv_text){again.data + PV_PROGRAM_HEAD_SIZE, again.size - PV_PROGRAM_HEAD_SIZE});
        memcpy(again.data + PV_PROGRAM_HEAD_SIZE - sizeof hash, &hash, sizeof hash);
        pv_rules *rules = NULL;
        pv_masker *masker = NULL;
        static masks out;
        if (pv_program_decode((pv_text){again.data, again.size}, &read, &err) == PV_OK &&
            pv_rules_interpret(read, &rules, &err) == PV_OK &&
            pv_masker_new(rules, &masker, &err) == PV_OK &&
            pv_masker_bind(masker, rows.columns, &err) == PV_OK)
            pv_masker_run(masker, 0, 8, out.words, out.bad);
        else
            refused++;
        pv_masker_free(masker);
        pv_rules_free(rules);
    }
    cr_assert(refused > bytes.size / 10 && refused < bytes.size);
    pv_arena_free(&rows.arena);
    pv_buffer_free(&again);
    pv_buffer_free(&bytes);
    pv_program_free(program);
}
