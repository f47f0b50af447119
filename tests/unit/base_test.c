// The base library, against libc where libc knows the answer.
#include <criterion/criterion.h>
#include <stdatomic.h>
#include <time.h>

#include "runtime/base/calendar.h"
#include "runtime/base/mask.h"
#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/pool.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

Test(calendar, agrees_with_gmtime) {
    size_t wrong = 0;
    for (int days = PV_FIRST_DAY; days <= PV_LAST_DAY; days += 13) {
        time_t seconds = (time_t)days * 86400;
        struct tm expected;
        gmtime_r(&seconds, &expected);
        pv_date date = pv_date_from_days(days);
        wrong += date.year != expected.tm_year + 1900 || date.month != expected.tm_mon + 1 ||
                 date.day != expected.tm_mday || pv_date_to_days(date) != days ||
                 !pv_date_is_valid(date);
    }
    cr_assert_eq(wrong, 0);
    cr_assert_not(pv_date_is_valid((pv_date){1900, 2, 29}));
    cr_assert_not(pv_date_is_valid((pv_date){2026, 9, 31}));
}

Test(arena, keeps_pushed_items_as_the_array_moves) {
    pv_arena arena = {0};
    size_t *items = NULL, count = 0, wrong = 0;
    for (size_t i = 0; i < 100000; i++) {
        *PV_PUSH(&arena, items, count) = i * i;
        if (i % 97 == 0) pv_arena_string(&arena, "in between");
    }
    for (size_t i = 0; i < count; i++) wrong += items[i] != i * i;
    cr_assert_eq(wrong, 0);
    pv_arena_free(&arena);
}

Test(arena, refuses_a_size_that_overflows) {
    pv_arena arena = {0};
    cr_assert_null(pv_arena_alloc(&arena, SIZE_MAX / 2, 4));
    cr_assert(arena.failed);
    pv_arena_free(&arena);
}

Test(cursor, fails_at_every_cut) {
    pv_buffer out = {0};
    pv_buffer_u32(&out, 7);
    pv_buffer_text(&out, (pv_text){"a\0b", 3});
    pv_buffer_f64(&out, -0.25);
    for (size_t size = 0; size <= out.size; size++) {
        pv_arena arena = {0};
        pv_cursor cursor = {out.data, size, false};
        bool same = pv_cursor_u32(&cursor) == 7 &&
                    pv_text_equal(pv_cursor_text(&cursor, &arena), (pv_text){"a\0b", 3}) &&
                    pv_cursor_f64(&cursor) == -0.25;
        cr_assert_eq(same, size == out.size);
        cr_assert_eq(cursor.failed, size < out.size);
        pv_arena_free(&arena);
    }
    pv_buffer_free(&out);
}

Test(names, number_keys_in_the_order_first_seen) {
    pv_names names = {0};
    size_t wrong = 0;
    for (int32_t key = 0; key < 40000; key++)
        wrong += pv_names_add(&names, &(int32_t){key % 20000}, sizeof key) != key % 20000;
    cr_assert_eq(wrong, 0);
    cr_assert_eq(pv_names_find(&names, &(int32_t){20000}, sizeof(int32_t)), -1);
    pv_names_free(&names);
}

Test(mask, lists_labels_across_words_and_leaves_padding_clear) {
    uint32_t mask[3] = {0};
    pv_mask_fill(mask, 70);
    cr_assert_eq(pv_mask_count(mask, 3), 70);
    for (size_t label = 0; label < 70; label++)
        if (label % 31) pv_mask_clear(mask, label);
    int32_t expected = 0;
    PV_EACH_LABEL (label, mask, 3) {
        cr_assert_eq(label, expected);
        expected += 31;
    }
    cr_assert_eq(expected, 93);
}

static void tally(void *context, size_t task, size_t worker) {
    ((atomic_int *)context)[task] += worker < 4;
}

Test(pool, runs_each_task_once_in_every_round) {
    pv_pool *pool;
    pv_error err;
    atomic_int runs[37] = {0};
    cr_assert_eq(pv_pool_new(4, &pool, &err), PV_OK);
    for (int round = 0; round < 500; round++) pv_pool_run(pool, PV_COUNT(runs), tally, runs);
    pv_pool_free(pool);
    for (size_t task = 0; task < PV_COUNT(runs); task++) cr_assert_eq(runs[task], 500);
}

Test(text, folds_case_spaces_and_accents) {
    pv_buffer out = {0};
    cr_assert_str_eq(pv_text_fold(pv_text_of(" Warfarin\u00a0"), &out).data, "warfarin");
    cr_assert_str_eq(pv_text_fold(pv_text_of("CAFE\u0301 Stra\u00dfe"), &out).data,
                     "caf\u00e9 strasse");
    cr_assert_str_eq(pv_text_clean(pv_text_of("\tE\u0301 "), &out).data, "\u00c9");
    cr_assert_str_eq(pv_text_header_key(pv_text_of("Soil - Type"), &out).data, "soil_type");
    pv_buffer_free(&out);
}

Test(text, suggests_only_near_names) {
    pv_suggestion near = {.word = pv_text_of("egrf")}, far = {.word = pv_text_of("weight")};
    for (const char *const *name = (const char *[]){"age", "egfr", NULL}; *name; name++) {
        pv_suggestion_offer(&near, pv_text_of(*name));
        pv_suggestion_offer(&far, pv_text_of(*name));
    }
    cr_assert_str_eq(near.best.data, "egfr");
    cr_assert_null(far.best.data);
    pv_suggestion part = {.word = pv_text_of("duration")};
    pv_suggestion_offer(&part, pv_text_of("education"));
    pv_suggestion_offer(&part, pv_text_of("duration_months"));
    cr_assert_str_eq(part.best.data, "duration_months");
}

Test(text, shows_numbers_that_read_back_the_same) {
    pv_random random = {1};
    size_t wrong = 0;
    for (int i = 0; i < 2000; i++) {
        double number = ldexp(pv_random_normal(&random), (int)pv_random_below(&random, 200) - 100);
        wrong += strtod(pv_show_number(number).text, NULL) != number;
    }
    cr_assert_eq(wrong, 0);
    cr_assert_str_eq(pv_show_number(0.1).text, "0.1");
    cr_assert_str_eq(pv_show_count(565892).text, "565,892");
}
