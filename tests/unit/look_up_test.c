// Large tables are looked up and never passed over. The machine's clock ticks for each table row,
// list item and label that it tries, so it counts the work with no timing.
#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

#include "compiler/compile.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/rules/machine/machine.h"
#include "runtime/rules/plan/plan.h"

#define OK(call) cr_assert_eq(call, PV_OK, "%s", err.message)

enum { TABLE_ROWS = 20000, KEYS = 2000, ZONES = 50, LABELS = 30, ROWS = 200, MOST_TICKS = 40 };

static char table_path[] = "/tmp/proviso-table-XXXXXX";

static void write_table(void) {
    FILE *file = fdopen(mkstemp(table_path), "w");
    cr_assert_not_null(file);
    pv_random random = {1};
    fputs("drug,other,zone,start\n", file);
    for (size_t row = 0; row < TABLE_ROWS; row++)
        fprintf(file, "%zu,m%04zu,%u,%zu\n", row % LABELS, row % KEYS,
                pv_random_below(&random, ZONES), row);
    fclose(file);
}

static void remove_table(void) {
    unlink(table_path);
}

TestSuite(look_up, .init = write_table, .fini = remove_table);

// Each row of the data has keys of its own, so that nothing is answered from a cache.
static double ticks_a_row(const char *condition) {
    pv_buffer source = {0}, keys = {0};
    pv_buffer_printf(&source,
                     "labels drug: 0..%d input taken: list input main: text input zone: integer\n"
                     "table t from \"%s\" (drug: label, other: text, zone: integer)\n"
                     "rule r: forbid when %s",
                     LABELS - 1, table_path, condition);
    int32_t offsets[ROWS + 1] = {0};
    double zones[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        pv_buffer_printf(&keys, "m%04zu", 13 * row);
        offsets[row + 1] = (int32_t)keys.size;
        zones[row] = (double)(row % ZONES);
    }
    pv_column text = {.storage = PV_UTF8, .length = ROWS, .values = keys.data, .offsets = offsets};
    pv_column columns[] = {text, text, {.storage = PV_FLOAT64, .length = ROWS, .values = zones}};

    pv_error err;
    pv_program *program;
    pv_planned *planned;
    pv_scratch *machine;
    uint32_t masks[ROWS];
    uint8_t bad[ROWS];
    OK(pv_compile_text("r.req", pv_text_of(pv_buffer_string(&source)), NULL, NULL, &program, &err));
    OK(pv_planned_new(program, PV_PLAN_MASKS, &planned, &err));
    OK(pv_machine_new(&planned->plan, &machine, &err));
    OK(pv_machine_bind(machine, columns, PV_COUNT(columns), &err));
    uint64_t before = machine->clock;
    OK(pv_machine_mask(machine, 0, ROWS, masks, 1, bad, &err));
    double ticks = (double)(machine->clock - before) / ROWS;

    size_t struck = 0;
    for (size_t row = 0; row < ROWS; row++) struck += pv_mask_count(masks + row, 1) < LABELS;
    cr_assert(!memchr(bad, 1, ROWS) && struck > 0 && struck < ROWS, "%s", condition);
    pv_machine_free(machine);
    pv_planned_free(planned);
    pv_program_free(program);
    pv_buffer_free(&keys);
    pv_buffer_free(&source);
    return ticks;
}

Test(look_up, equalities_memberships_and_prefixes_try_few_rows) {
    static const char *const conditions[] = {
        "any i in t: i.drug == label and i.other == main and i.zone == zone",
        "any i in t: i.zone < 9 and i.drug == label and i.other in taken",
        "any i in t: i.other in taken and i.zone == zone",
        "any i in t: i.drug == label and main starts with i.other",
        "any i in t: i.other == main and i.zone > zone",
        "main in t.other",
        "any i in t: mentions(main, i.other)",
        "any i in t: i.drug == label and i.start <= 451 * zone and 451 * zone < i.start + 0.5",
        "any i in t: i.zone == zone and 400 * zone in i.start - 9..i.start + 9",
        "count(i in t: i.other in taken) > 2",
    };
    for (size_t i = 0; i < PV_COUNT(conditions); i++) {
        double ticks = ticks_a_row(conditions[i]);
        cr_expect_lt(ticks, MOST_TICKS, "%g ticks a row for `%s`", ticks, conditions[i]);
    }
}

// Otherwise the test above would pass with a clock that had stopped.
Test(look_up, a_condition_that_no_index_serves_is_seen_to_try_every_row) {
    cr_expect_gt(ticks_a_row("any i in t: i.zone + zone > 90"), TABLE_ROWS / 2.0);
}
