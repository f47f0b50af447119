#include "runtime/rules/program.h"

#include "runtime/base/memory.h"

const pv_op_info pv_ops[PV_OP_COUNT] = {
    [PV_OP_FALSE] = {"false", 0},
    [PV_OP_TRUE] = {"true", 0},
    [PV_OP_NUMBER] = {"number", 0},
    [PV_OP_TEXT] = {"text", 0},
    [PV_OP_INPUT] = {"input", 0},
    [PV_OP_LABEL] = {"label", 0},
    [PV_OP_ROW] = {"row", 0},
    [PV_OP_ITEM] = {"item", 0},
    [PV_OP_TRUTH] = {"truth", 0},
    [PV_OP_PROBABILITY] = {"probability", 0},
    [PV_OP_LOSS] = {"loss", 0},
    [PV_OP_HINGE] = {"hinge", 0},
    [PV_OP_SHIFT] = {"shift", 0},
    [PV_OP_NOT] = {"not", 1},
    [PV_OP_AND] = {"and", 2},
    [PV_OP_OR] = {"or", 2},
    [PV_OP_SELECT] = {"select", 3},
    [PV_OP_KNOWN] = {"known", 1},
    [PV_OP_LESS] = {"less", 2},
    [PV_OP_AT_MOST] = {"at_most", 2},
    [PV_OP_EQUAL] = {"equal", 2},
    [PV_OP_UNEQUAL] = {"unequal", 2},
    [PV_OP_IN_SET] = {"in_set", 1},
    [PV_OP_ADD] = {"add", 2},
    [PV_OP_SUBTRACT] = {"subtract", 2},
    [PV_OP_MULTIPLY] = {"multiply", 2},
    [PV_OP_DIVIDE] = {"divide", 2},
    [PV_OP_MIN] = {"min", 2},
    [PV_OP_MAX] = {"max", 2},
    [PV_OP_NEGATE] = {"negate", 1},
    [PV_OP_ABS] = {"abs", 1},
    [PV_OP_FLOOR] = {"floor", 1},
    [PV_OP_CEIL] = {"ceil", 1},
    [PV_OP_ROUND] = {"round", 1},
    [PV_OP_SQRT] = {"sqrt", 1},
    [PV_OP_LOG] = {"log", 1},
    [PV_OP_EXP] = {"exp", 1},
    [PV_OP_YEAR] = {"year", 1},
    [PV_OP_MONTH] = {"month", 1},
    [PV_OP_WEEKDAY] = {"weekday", 1},
    [PV_OP_YEARS_BETWEEN] = {"years_between", 2},
    [PV_OP_CLEAN] = {"clean", 1},
    [PV_OP_FOLD] = {"fold", 1},
    [PV_OP_JOIN] = {"join", 2},
    [PV_OP_REPLACE] = {"replace", 3},
    [PV_OP_LENGTH] = {"length", 1},
    [PV_OP_TEXT_EQUAL] = {"text_equal", 2},
    [PV_OP_STARTS_WITH] = {"starts_with", 2},
    [PV_OP_ENDS_WITH] = {"ends_with", 2},
    [PV_OP_MATCHES] = {"matches", 1},
    [PV_OP_LIST_HAS] = {"list_has", 2},
    [PV_OP_FIELD] = {"field", 1},
    [PV_OP_FIND] = {"find", 1},
    [PV_OP_ANY_ROW] = {"any_row", 1},
    [PV_OP_ANY_ITEM] = {"any_item", 2},
    [PV_OP_VECTOR_MIN] = {"vector_min", 0},
    [PV_OP_VECTOR_MAX] = {"vector_max", 0},
    [PV_OP_VECTOR_DISTANCE] = {"vector_distance", 0},
    [PV_OP_ROW_DISTANCE] = {"row_distance", 0},
};

void pv_program_free(pv_program *program) {
    if (!program) return;
    pv_sources_free(&program->sources);
    pv_arena_free(&program->arena);
    free(program);
}

bool pv_program_has_batch_rules(const pv_program *program) {
    for (size_t i = 0; i < program->statement_count; i++)
        if (pv_statement_is_batch(&program->statements[i])) return true;
    return false;
}

bool pv_program_has_expectations(const pv_program *program) {
    for (size_t i = 0; i < program->statement_count; i++)
        if (program->statements[i].kind == PV_STATEMENT_EXPECT) return true;
    return false;
}

bool pv_rule_has(const pv_program *program, size_t rule, pv_statement_kind kind) {
    const pv_rule *about = &program->rules[rule];
    for (size_t i = 0; i < about->statement_count; i++)
        if (program->statements[about->first_statement + i].kind == kind) return true;
    return false;
}

pv_text pv_place_text(const pv_program *program, pv_place place) {
    if (place.file >= program->sources.file_count) return (pv_text){"", 0};
    pv_text content = program->sources.files[place.file].content;
    if ((size_t)place.offset + place.size > content.size) return (pv_text){"", 0};
    return (pv_text){content.data + place.offset, place.size};
}

static unsigned own_reads(const pv_node *node) {
    switch (node->op) {
    case PV_OP_INPUT:
    case PV_OP_VECTOR_MIN:
    case PV_OP_VECTOR_MAX: return node->refs[1] ? PV_READS_SECOND_ROW : PV_READS_ROW;
    case PV_OP_VECTOR_DISTANCE: return PV_READS_ROW;
    case PV_OP_ROW_DISTANCE: return PV_READS_ROW | PV_READS_SECOND_ROW;
    case PV_OP_LABEL: return node->refs[0] ? PV_READS_SECOND_LABEL : PV_READS_LABEL;
    case PV_OP_TRUTH: return PV_READS_TRUTH;
    case PV_OP_PROBABILITY:
    case PV_OP_LOSS:
    case PV_OP_HINGE:
    case PV_OP_SHIFT: return PV_READS_MODEL;
    default: return 0;
    }
}

void pv_node_derive(const pv_program *program, pv_node *node) {
    uint32_t variable = 1U << (node->refs[0] % PV_MAX_VARIABLES);
    bool binds = node->op == PV_OP_ANY_ROW || node->op == PV_OP_ANY_ITEM;
    size_t arity = pv_ops[node->op].arity;
    node->reads = (uint16_t)own_reads(node);
    node->variables = node->op == PV_OP_ROW || node->op == PV_OP_ITEM ? variable : 0;
    node->depth = 1;
    for (size_t i = 0; i < arity; i++) {
        const pv_node *argument = &program->nodes[node->args[i]];
        bool is_body = binds && i == arity - 1;
        node->reads |= argument->reads;
        node->variables |= argument->variables & ~(is_body ? variable : 0);
        if (argument->depth >= node->depth) node->depth = argument->depth + 1;
    }
}

static void mark_inputs(const pv_program *program, pv_node_id id, bool *seen, bool *read) {
    if (seen[id]) return;
    seen[id] = true;
    const pv_node *node = &program->nodes[id];
    if (node->op == PV_OP_ROW_DISTANCE) {
        const pv_set *inputs = &program->sets[node->refs[0]];
        for (size_t i = 0; i < inputs->count; i++) read[(size_t)inputs->members[i]] = true;
    } else if (own_reads(node) & (PV_READS_ROW | PV_READS_SECOND_ROW)) {
        read[node->refs[0]] = true;
        if (node->op == PV_OP_VECTOR_DISTANCE) read[node->refs[1]] = true;
    }
    for (size_t i = 0; i < pv_ops[node->op].arity; i++)
        mark_inputs(program, node->args[i], seen, read);
}

bool pv_node_mark_inputs(const pv_program *program, pv_node_id node, bool *read) {
    bool *seen = pv_alloc((size_t)node + 1, sizeof *seen);
    if (!seen) return false;
    mark_inputs(program, node, seen, read);
    free(seen);
    return true;
}

bool pv_set_has(const pv_set *set, double number) {
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->members[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->members[low] == number;
}
