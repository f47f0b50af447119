// Holds the masks of newer rules against those that a model was trained under.
#include "runtime/decide/former.h"

#include <math.h>

#include "runtime/base/text.h"
#include "runtime/rules/codec.h"

pv_status pv_former_rules_new(const pv_program *trained, pv_rules **out, pv_error *err) {
    const uint32_t strict =
        PV_INPUT_LISTED | PV_INPUT_WHOLE_DAYS | PV_INPUT_IDENTIFIES | PV_INPUT_NO_PERCENT;
    pv_program *program;
    *out = NULL;
    PV_TRY(pv_program_copy(trained, &program, err));
    bool *read = PV_NEW(&program->arena, bool, program->input_count), sound = read != NULL;
    for (size_t i = 0; sound && i < program->statement_count; i++)
        if (program->statements[i].kind == PV_STATEMENT_ROW)
            sound = pv_node_mark_inputs(program, program->statements[i].condition, read);
    if (!sound) {
        pv_program_free(program);
        return pv_fail_memory(err);
    }
    for (size_t i = 0; i < program->input_count; i++) {
        pv_input *input = &program->inputs[i];
        if (input->type == PV_INPUT_LIST && !(input->flags & PV_INPUT_OPTIONAL))
            input->flags |= PV_INPUT_NULL_IS_EMPTY; // so that a blank means what it did
        if (input->type == PV_INPUT_LIST) input->flags |= PV_INPUT_WHOLE;
        input->flags = (input->flags & ~strict) | PV_INPUT_OPTIONAL;
        if (!read[i]) input->flags |= PV_INPUT_TRAINING_ONLY;
        if (input->type == PV_INPUT_INTEGER) input->type = PV_INPUT_NUMBER;
        input->low = -INFINITY;
        input->high = INFINITY;
    }
    return pv_rules_interpret(program, out, err);
}

bool pv_former_may_loosen(const pv_decider *decider) {
    if (!decider->former_rules || !pv_model_learnt_through_rules(decider->model)) return false;
    const pv_program *program = pv_rules_program(decider->former_rules);
    for (size_t i = 0; i < program->statement_count; i++)
        if (program->statements[i].kind == PV_STATEMENT_ROW) return true;
    return false;
}

void pv_former_add_fields(const pv_rules *former, pv_fields *fields) {
    const pv_program *program = pv_rules_program(former);
    for (size_t i = 0; i < program->input_count; i++) {
        const pv_input *input = &program->inputs[i];
        pv_fields_add(fields, input,
                      input->flags & PV_INPUT_TRAINING_ONLY ? PV_FIELD_SKIP : PV_FIELD_OPEN);
    }
}

const pv_input *pv_former_find_absent(const pv_rules *former, const pv_source *source,
                                      pv_arena *arena) {
    const pv_program *program = pv_rules_program(former);
    size_t columns = pv_source_column_count(source);
    bool *used = PV_NEW(arena, bool, columns);
    for (size_t i = 0; used && i < program->input_count; i++) {
        const pv_input *input = &program->inputs[i];
        if (input->flags & PV_INPUT_TRAINING_ONLY) continue;
        memset(used, 0, columns);
        pv_source_mark_columns(source, input, used);
        if (!memchr(used, true, columns)) return input;
    }
    return NULL;
}

pv_status pv_former_fail_absent(const pv_input *absent, const char *data_name, pv_error *err) {
    return pv_fail(err, PV_ERROR_USAGE,
                   "%s lacks `%s`, which the model's own rules read, so the new rules may allow "
                   "labels that training forbade; train it again, or go on with --allow-looser",
                   data_name, pv_show_text(pv_text_of(absent->header)).text);
}

pv_status pv_former_bind(pv_former *former, const pv_rules *rules, const pv_column *columns,
                         pv_error *err) {
    if (!former->masker) {
        const pv_program *program = pv_rules_program(rules);
        size_t rows = pv_decide_tile_rows(program);
        former->masks =
            PV_NEW(&former->arena, uint32_t, rows * pv_mask_words(pv_label_count(program)));
        former->bad = PV_NEW(&former->arena, uint8_t, rows);
        former->full = PV_NEW(&former->arena, uint32_t, pv_mask_words(pv_label_count(program)));
        if (former->arena.failed) return pv_fail_memory(err);
        pv_mask_fill(former->full, pv_label_count(program));
        PV_TRY(pv_masker_new(rules, &former->masker, err));
    }
    return pv_masker_bind(former->masker, columns, err);
}

// A label that is allowed now and was not before, or -1. `order` is pv_model_label_order.
static int32_t newly_allowed(const uint32_t *now, const uint32_t *before, size_t words,
                             const uint32_t *order) {
    for (size_t word = 0; word < words; word++) {
        for (uint32_t bits = now[word] & ~(order ? 0 : before[word]); bits; bits &= bits - 1) {
            size_t label = 32 * word + (size_t)__builtin_ctz(bits);
            if (!order || !pv_mask_has(before, order[label])) return (int32_t)label;
        }
    }
    return -1;
}

pv_status pv_former_compare(pv_former *former, const pv_decider *decider, const pv_decisions *tile,
                            const char *data_name, pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    const uint32_t *order = pv_model_label_order(decider->model);
    size_t words = pv_mask_words(pv_truth_count(program));
    pv_masker_run(former->masker, tile->first, tile->count, former->masks, former->bad);
    for (size_t row = 0; row < tile->count; row++) {
        // Costs weigh every label's probability, whether it is allowed or not.
        const uint32_t *now = tile->costs ? former->full : tile->masks + row * words;
        if (tile->costs && tile->bad[row]) continue;
        int32_t label = newly_allowed(now, former->masks + row * words, words, order);
        if (label < 0) continue;
        uint64_t number = tile->table->first_row + tile->first + row + 1;
        if (!former->loosened++) former->first_loosened = number;
        if (decider->allow_looser) continue;
        pv_error_set(err, PV_ERROR_USAGE,
                     "the new rules %s `%s`, which training forbade there, so the model never "
                     "learnt to score it; train it again, or go on with --allow-looser",
                     tile->costs ? "have costs that weigh" : "allow",
                     pv_show_text(pv_truth(program)->values[label]).text);
        if (data_name) pv_error_prefix(err, "%s: row %s: ", data_name, pv_show_count(number).text);
        return PV_ERROR_USAGE;
    }
    return PV_OK;
}

void pv_former_free(pv_former *former) {
    pv_masker_free(former->masker);
    pv_arena_free(&former->arena);
}
