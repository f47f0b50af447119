#include "runtime/decide/former.h"

#include <math.h>

static bool is_present(const pv_source *source, const pv_input *input, bool *used) {
    size_t columns = pv_source_column_count(source);
    bool any = input->flags & PV_INPUT_TRAINING_ONLY;
    for (size_t column = 0; column < columns; column++) used[column] = false;
    pv_source_mark_columns(source, input, used);
    for (size_t column = 0; column < columns; column++) any |= used[column];
    return any;
}

bool pv_former_add_fields(const pv_rules *former, const pv_source *source, pv_fields *fields) {
    const pv_program *program = pv_rules_program(former);
    bool *used = PV_NEW(&fields->arena, bool, pv_source_column_count(source));
    for (size_t i = 0; i < program->input_count; i++)
        if (!used || !is_present(source, &program->inputs[i], used)) return false;
    for (size_t i = 0; i < program->input_count; i++) {
        pv_input lenient = program->inputs[i];
        lenient.flags = (lenient.flags | PV_INPUT_OPTIONAL) & ~(uint32_t)PV_INPUT_LISTED;
        lenient.low = -INFINITY;
        lenient.high = INFINITY;
        if (lenient.type == PV_INPUT_INTEGER) lenient.type = PV_INPUT_NUMBER;
        pv_fields_add(fields, &lenient,
                      lenient.flags & PV_INPUT_TRAINING_ONLY ? PV_FIELD_SKIP : PV_FIELD_OPEN);
    }
    return true;
}

pv_status pv_former_bind(pv_former *former, const pv_rules *rules, const pv_column *columns,
                         pv_error *err) {
    if (!former->masker) {
        const pv_program *program = pv_rules_program(rules);
        size_t rows = pv_decide_tile_rows(program);
        former->masks =
            PV_NEW(&former->arena, uint32_t, rows * pv_mask_words(pv_label_count(program)));
        former->bad = PV_NEW(&former->arena, uint8_t, rows);
        if (former->arena.failed) return pv_fail_memory(err);
        PV_TRY(pv_masker_new(rules, &former->masker, err));
    }
    return pv_masker_bind(former->masker, columns, err);
}

// A row that the former rules call bad has an empty mask, so it counts too: training saw none.
void pv_former_compare(pv_former *former, const pv_decisions *tile, size_t words) {
    pv_masker_run(former->masker, tile->first, tile->count, former->masks, former->bad);
    for (size_t row = 0; row < tile->count; row++) {
        uint32_t more = 0;
        for (size_t at = row * words; at < (row + 1) * words; at++)
            more |= tile->masks[at] & ~former->masks[at];
        if (more && !former->loosened++)
            former->first_loosened = tile->table->first_row + tile->first + row + 1;
    }
}

void pv_former_free(pv_former *former) {
    pv_masker_free(former->masker);
    pv_arena_free(&former->arena);
}
