// Only so many rows of a table are spelt out. Between two files, those that differ matter most.
// The hashes only choose rows, so no verdict rests on them.
#include "compiler/prove/encode/encoder.h"

#include <stdlib.h>

typedef struct hashed_row {
    uint64_t hash;
    uint32_t row;
} hashed_row;

static int by_hash(const void *left, const void *right) {
    const hashed_row *a = left, *b = right;
    if (a->hash != b->hash) return a->hash > b->hash ? 1 : -1;
    return (a->row > b->row) - (a->row < b->row);
}

// A label counts by its name, since one more label moves all those after it.
static pv_text cell_of(const pv_program *program, const pv_lookup_field *field, size_t row) {
    if (field->type != PV_TYPE_NUMBER)
        return field->strings[row] == PV_NONE ? pv_text_of("")
                                              : program->strings[field->strings[row]];
    const double *number = &field->numbers[row];
    if (field->read_as == PV_INPUT_CATEGORY && !field->values && *number >= 0 &&
        *number < (double)pv_label_count(program))
        return program->label.values[(size_t)*number];
    return (pv_text){(const char *)number, sizeof *number};
}

static bool has_field(const pv_lookup *table, const char *name) {
    for (size_t i = 0; i < table->field_count; i++)
        if (table->fields[i].name && strcmp(table->fields[i].name, name) == 0) return true;
    return false;
}

// By the named fields that both tables have, in any order. Those that lowering derived follow.
static const hashed_row *sort_rows(const pv_program *program, const pv_lookup *table,
                                   const pv_lookup *namesake, pv_arena *arena) {
    hashed_row *rows = PV_NEW(arena, hashed_row, table->rows);
    if (!rows) return NULL;
    for (uint32_t row = 0; row < table->rows; row++) rows[row].row = row;
    for (const pv_lookup_field *field = table->fields; field < table->fields + table->field_count;
         field++) {
        if (!field->name || !has_field(namesake, field->name)) continue;
        uint64_t weight = pv_hash(field->name, strlen(field->name)) | 1;
        for (size_t row = 0; row < table->rows; row++) {
            pv_text cell = cell_of(program, field, row);
            rows[row].hash += weight * pv_hash(cell.data, cell.size);
        }
    }
    qsort(rows, table->rows, sizeof *rows, by_hash);
    return rows;
}

static const pv_lookup *find_namesake(const pv_program *program, const pv_lookup *table) {
    for (size_t i = 0; table->name && i < program->lookup_count; i++) {
        const pv_lookup *other = &program->lookups[i];
        if (other->name && strcmp(other->name, table->name) == 0) return other;
    }
    return NULL;
}

const pv_row_order *pv_coder_row_order(pv_coder *coder, size_t side, uint32_t lookup) {
    const pv_program *program = coder->space->sides[side].program;
    const pv_program *other = coder->space->sides[!side].program;
    const pv_lookup *table = &program->lookups[lookup];
    const pv_lookup *namesake = other && other != program ? find_namesake(other, table) : NULL;
    pv_row_order **orders = &coder->row_orders[side];
    if (namesake && !*orders) *orders = PV_NEW(&coder->arena, pv_row_order, program->lookup_count);
    if (!namesake || !*orders) return NULL;
    pv_row_order *order = &(*orders)[lookup];
    if (order->rows) return order;
    pv_arena scratch = {0};
    const hashed_row *own = sort_rows(program, table, namesake, &scratch);
    const hashed_row *theirs = sort_rows(other, namesake, table, &scratch);
    bool *shared = PV_NEW(&scratch, bool, table->rows);
    uint32_t *rows = PV_NEW(&coder->arena, uint32_t, table->rows);
    coder->arena.failed |= scratch.failed;
    if (!coder->arena.failed) {
        size_t changed = table->rows;
        for (size_t i = 0, j = 0; i < table->rows; i++) {
            while (j < namesake->rows && theirs[j].hash < own[i].hash) j++;
            if (j == namesake->rows || theirs[j].hash != own[i].hash) continue;
            shared[own[i].row] = true;
            rows[--changed] = own[i].row;
            j++;
        }
        for (uint32_t row = 0, placed = 0; row < table->rows; row++)
            if (!shared[row]) rows[placed++] = row;
        *order = (pv_row_order){rows, changed, (uint32_t)(namesake - other->lookups)};
    }
    pv_arena_free(&scratch);
    return order->rows ? order : NULL;
}
