#include "runtime/rules/program.h"

#include "runtime/base/memory.h"
#include "runtime/rules/machine/arithmetic.h"

#define INFO(id, name, signature, class, traits)                                                   \
    {name, signature, sizeof(signature) - 2, traits, PV_CLASS_##class},
#define FUNCTION_INFO(id, name, signature, traits, ...) INFO(id, name, signature, FUNCTION, traits)
const pv_op_info pv_ops[PV_OP_COUNT] = {PV_OPERATIONS(INFO, FUNCTION_INFO, FUNCTION_INFO)};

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

bool pv_program_has(const pv_program *program, pv_statement_kind kind) {
    for (size_t i = 0; i < program->statement_count; i++)
        if (program->statements[i].kind == kind) return true;
    return false;
}

bool pv_program_has_expectations(const pv_program *program) {
    return pv_program_has(program, PV_STATEMENT_EXPECT);
}

bool pv_program_has_costs(const pv_program *program) {
    return pv_program_has(program, PV_STATEMENT_COST);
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
    case PV_OP_LOSS:
    case PV_OP_HINGE: return PV_READS_MODEL | PV_READS_TRUTH;
    default: return pv_op_is(node->op, PV_CLASS_MODEL) ? PV_READS_MODEL : 0;
    }
}

void pv_node_derive(const pv_program *program, pv_node *node) {
    uint32_t variable = 1U << (node->refs[0] % PV_MAX_VARIABLES);
    size_t arity = pv_ops[node->op].arity;
    node->reads = (uint16_t)own_reads(node);
    node->variables = node->op == PV_OP_ROW || node->op == PV_OP_ITEM ? variable : 0;
    node->depth = 1;
    for (size_t i = 0; i < arity; i++) {
        const pv_node *argument = &program->nodes[node->args[i]];
        bool is_body = pv_op_binds(node->op) && i == arity - 1;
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

bool pv_features_mark_inputs(const pv_program *program, bool *read) {
    for (size_t i = 0; i < program->feature_count; i++) {
        pv_node_id node = program->features[i].node;
        if (node != PV_NONE && !pv_node_mark_inputs(program, node, read)) return false;
    }
    return true;
}

bool pv_set_has(const pv_set *set, double number) {
    return pv_is_among(set->members, set->count, number);
}
