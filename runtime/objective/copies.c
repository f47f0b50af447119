// Rows of a few coarse columns repeat by chance. Rows that agree in several fine ones were copied,
// as by oversampling or a bad join, and are no independent draws.
#include "runtime/objective/copies.h"

#include <stdlib.h>

#include "runtime/base/names.h"
#include "runtime/base/random.h"

typedef struct hashed {
    uint64_t hash;
    uint32_t line;
} hashed;

static int by_hash(const void *left, const void *right) {
    const hashed *a = left, *b = right;
    return a->hash != b->hash ? (a->hash > b->hash) - (a->hash < b->hash)
                              : (a->line > b->line) - (a->line < b->line);
}

// Sorts them, and returns how many hashes differ.
static size_t sort_hashed(hashed *rows, size_t count) {
    size_t distinct = 0;
    qsort(rows, count, sizeof *rows, by_hash);
    for (size_t i = 0; i < count; i++) distinct += i == 0 || rows[i].hash != rows[i - 1].hash;
    return distinct;
}

static uint64_t hash_cell(const pv_column *column, size_t line) {
    size_t size = column->length ? pv_column_row_size(column) : 0;
    return size ? pv_hash((const char *)column->values + line * size, size) : 0;
}

bool pv_copies_join(pv_study *study, pv_sample *sample, uint64_t seed) {
    const pv_table *table = sample->data.table;
    const pv_column *end = table->columns + table->column_count;
    size_t count = sample->rows, fine = 0;
    hashed *rows = PV_NEW(&study->arena, hashed, 2 * count + 1);
    if (!rows) return false;
    for (size_t row = 0; row < count; row++) {
        rows[row] = (hashed){seed, sample->lines[row]};
        for (const pv_column *column = table->columns; column < end; column++)
            rows[row].hash =
                pv_random_bits(&(pv_random){rows[row].hash ^ hash_cell(column, rows[row].line)});
    }
    size_t distinct = sort_hashed(rows, count);
    if (count - distinct <= count / 20) return true;
    double combinations = 1, squares = 0;
    for (const pv_column *column = table->columns; column < end; column++) {
        if (column->storage == PV_INT32) continue; // Codes often follow from each other.
        hashed *cells = rows + count;
        for (size_t row = 0; row < count; row++)
            cells[row] = (hashed){hash_cell(column, rows[row].line), 0};
        size_t values = sort_hashed(cells, count);
        combinations *= (double)values;
        if (values >= 20 && 4 * values >= distinct) fine += column->width > 1 ? 2 : 1;
    }
    if (fine + (combinations >= 1000 * (double)distinct) < 2) return true;

    if (!(sample->hashes = PV_NEW(&study->arena, uint64_t, count))) return false;
    for (size_t row = 0, run = 0; row < count; row++) {
        run = row && rows[row].hash == rows[row - 1].hash ? run + 1 : 1;
        squares += 2 * (double)run - 1;
        sample->hashes[row] = rows[row].hash;
        sample->lines[row] = rows[row].line;
    }
    sample->repeats = squares / (double)count;
    pv_job_remark(study->job, PV_LEVEL_WARNING,
                  "%s: %s are copies of %s; for the statistical rules, a row's copies count as one",
                  sample->data.name, pv_show_counted(count, "row").text,
                  pv_show_count(distinct).text);
    return true;
}
