// Only so many rows of a table are spelt out. Between two files, those that differ matter most.
#include "compiler/prove/encode/encoder.h"

// Named fields only: those that lowering derived follow from them.
static uint64_t hash_of_row(const pv_program *program, const pv_lookup *table, size_t row) {
    uint64_t hash = 0;
    for (const pv_lookup_field *field = table->fields; field < table->fields + table->field_count;
         field++) {
        if (!field->name) continue;
        pv_text cell = {"", 0};
        if (field->type == PV_TYPE_NUMBER)
            cell = (pv_text){(const char *)&field->numbers[row], sizeof(double)};
        else if (field->strings[row] != PV_NONE)
            cell = program->strings[field->strings[row]];
        hash = hash * 0x9E3779B97F4A7C15U + pv_hash(cell.data, cell.size);
    }
    return hash;
}

static const pv_lookup *find_namesake(const pv_program *program, const pv_lookup *table) {
    for (size_t i = 0; table->name && i < program->lookup_count; i++) {
        const pv_lookup *other = &program->lookups[i];
        if (other->name && strcmp(other->name, table->name) == 0) return other;
    }
    return NULL;
}

const uint32_t *pv_coder_row_order(pv_coder *coder, uint32_t lookup) {
    const pv_program *program = pv_coder_program(coder);
    const pv_program *other = coder->space->sides[!coder->at.side].program;
    const pv_lookup *table = &program->lookups[lookup];
    const pv_lookup *namesake = other && other != program ? find_namesake(other, table) : NULL;
    uint32_t ***orders = &coder->row_orders[coder->at.side];
    if (namesake && !*orders) *orders = PV_NEW(&coder->arena, uint32_t *, program->lookup_count);
    if (!namesake || !*orders) return NULL;
    if ((*orders)[lookup]) return (*orders)[lookup];
    uint32_t *order = PV_NEW(&coder->arena, uint32_t, table->rows);
    pv_names hashes = {0};
    for (size_t row = 0; row < namesake->rows && !coder->arena.failed; row++) {
        uint64_t hash = hash_of_row(other, namesake, row);
        coder->arena.failed |= pv_names_add(&hashes, &hash, sizeof hash) < 0;
    }
    size_t placed = 0;
    for (int shared = 0; shared < 2 && !coder->arena.failed; shared++) {
        for (uint32_t row = 0; row < table->rows; row++) {
            uint64_t hash = hash_of_row(program, table, row);
            if ((pv_names_find(&hashes, &hash, sizeof hash) >= 0) == shared) order[placed++] = row;
        }
    }
    pv_names_free(&hashes);
    return coder->arena.failed ? NULL : ((*orders)[lookup] = order);
}
