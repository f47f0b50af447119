// Stores a program's nodes, strings, sets, patterns and tables, each once.
#include "compiler/ir/builder.h"

#include <assert.h>
#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"

enum { SURE_WITH_LABEL = 1, SURE_WITHOUT_LABEL = 2, SURE = 3 };

void pv_ir_start(pv_builder *ir) {
    pv_ir_intern(ir, (pv_node){.op = PV_OP_FALSE});
    pv_ir_intern(ir, (pv_node){.op = PV_OP_TRUE});
}

void pv_ir_free(pv_builder *ir) {
    if (ir->node_capacity) free(ir->program->nodes);
    free(ir->facts);
    free(ir->answers);
    pv_names_free(&ir->nodes);
    pv_names_free(&ir->strings);
    pv_names_free(&ir->sets);
    pv_names_free(&ir->questions);
    pv_buffer_free(&ir->scratch);
}

bool pv_ir_failed(const pv_builder *ir) {
    return ir->out_of_memory || ir->too_deep || ir->too_large || ir->scratch.failed ||
           ir->program->arena.failed;
}

bool pv_ir_spend(pv_builder *ir, size_t steps) {
    ir->steps += steps;
    ir->too_large |= ir->steps > PV_MAX_STEPS;
    return !pv_ir_failed(ir);
}

static uint32_t number_key(pv_builder *ir, pv_names *names, const void *key, size_t size) {
    int32_t number = pv_ir_failed(ir) ? 0 : pv_names_add(names, key, size);
    ir->out_of_memory |= number < 0;
    return pv_ir_failed(ir) ? PV_NONE : (uint32_t)number;
}

uint32_t pv_ir_recall(const pv_builder *ir, pv_question question) {
    int32_t number = pv_names_find(&ir->questions, &question, sizeof question);
    return number < 0 ? PV_NONE : ir->answers[number];
}

uint32_t pv_ir_remember(pv_builder *ir, pv_question question, uint32_t answer) {
    ir->out_of_memory |= !PV_RESERVE(ir->answers, ir->answer_capacity, ir->questions.count + 1);
    uint32_t number = number_key(ir, &ir->questions, &question, sizeof question);
    if (number != PV_NONE) ir->answers[number] = answer;
    return answer;
}

static uint8_t field_sureness(pv_builder *ir, const pv_node *node) {
    pv_op row = ir->program->nodes[node->args[0]].op;
    bool in_range =
        row == PV_OP_ROW || row == PV_OP_LABEL || row == PV_OP_TRUTH || row == PV_OP_INPUT;
    if (!in_range || pv_ir_has_blanks(ir, node->refs[0], node->refs[1])) return 0;
    return row == PV_OP_LABEL ? SURE_WITH_LABEL : ir->facts[node->args[0]].sure;
}

static uint8_t sureness(pv_builder *ir, const pv_node *node) {
    if (node->op == PV_OP_NUMBER) return isnan(node->number) ? 0 : SURE;
    if (node->op == PV_OP_TEXT) return node->refs[0] == PV_NONE ? 0 : SURE;
    if (node->op == PV_OP_INPUT || node->op == PV_OP_VECTOR_MIN || node->op == PV_OP_VECTOR_MAX)
        return ir->program->inputs[node->refs[0]].flags & PV_INPUT_OPTIONAL ? 0 : SURE;
    if (node->op == PV_OP_SELECT)
        return ir->facts[node->args[1]].sure & ir->facts[node->args[2]].sure;
    if (node->op == PV_OP_FIELD) return field_sureness(ir, node);
    if (node->op == PV_OP_COUNT_ROWS) return SURE;
    if (node->op == PV_OP_COUNT_ITEMS) return ir->facts[node->args[0]].sure;
    uint8_t sure = pv_ops[node->op].traits & PV_TOTAL ? SURE : 0;
    for (size_t i = 0; i < pv_ops[node->op].arity; i++) sure &= ir->facts[node->args[i]].sure;
    return sure;
}

bool pv_ir_is_sure(const pv_builder *ir, pv_node_id id) {
    return ir->facts[id].sure & (ir->label_may_be_absent ? SURE_WITHOUT_LABEL : SURE_WITH_LABEL);
}

void pv_ir_share_sureness(pv_builder *ir, pv_node_id id, pv_node_id other) {
    if (!pv_ir_failed(ir)) ir->facts[id].sure |= ir->facts[other].sure;
}

pv_node_id pv_ir_intern(pv_builder *ir, pv_node node) {
    pv_program *program = ir->program;
    uint32_t key[8] = {node.op,      node.args[0], node.args[1],
                       node.args[2], node.refs[0], node.refs[1]};
    memcpy(&key[6], &node.number, sizeof node.number);
    uint32_t id = number_key(ir, &ir->nodes, key, sizeof key);
    if (id == PV_NONE) return PV_NODE_FALSE;
    if (id < program->node_count) return id;
    assert(id == program->node_count);

    ir->out_of_memory |= !PV_RESERVE(program->nodes, ir->node_capacity, id + 1) ||
                         !PV_RESERVE(ir->facts, ir->fact_capacity, id + 1);
    if (ir->out_of_memory) return PV_NODE_FALSE;
    pv_node_derive(program, &node);
    ir->too_deep |= node.depth > PV_MAX_NODE_DEPTH;
    ir->too_large |= id >= PV_MAX_NODES;
    ir->facts[id] = (pv_node_facts){.binds = pv_op_binds(node.op) ? 1U << node.refs[0] : 0};
    ir->facts[id].sure = sureness(ir, &node);
    for (size_t i = 0; i < pv_ops[node.op].arity; i++)
        ir->facts[id].binds |= ir->facts[node.args[i]].binds;
    program->nodes[program->node_count++] = node;
    return id;
}

pv_node_id pv_ir_leaf(pv_builder *ir, pv_op op, uint32_t first, uint32_t second) {
    pv_type type = op == PV_OP_TEXT || op == PV_OP_ITEM ? PV_TYPE_TEXT : PV_TYPE_NUMBER;
    return pv_ir_intern(ir, (pv_node){.op = op, .type = type, .refs = {first, second}});
}

pv_node_id pv_ir_input(pv_builder *ir, uint32_t input, uint32_t slot) {
    pv_node node = {.op = PV_OP_INPUT, .type = PV_TYPE_NUMBER, .refs = {input, slot}};
    if (ir->program->inputs[input].type == PV_INPUT_TEXT) node.type = PV_TYPE_TEXT;
    if (ir->program->inputs[input].type == PV_INPUT_LIST) node.type = PV_TYPE_LIST;
    return pv_ir_intern(ir, node);
}

pv_node_id pv_ir_number(pv_builder *ir, double number) {
    // Nothing can tell the two zeros apart, since dividing by either is unknown.
    double stored = isfinite(number) ? number + 0.0 : NAN;
    return pv_ir_intern(ir,
                        (pv_node){.op = PV_OP_NUMBER, .type = PV_TYPE_NUMBER, .number = stored});
}

pv_node_id pv_ir_stored_text(pv_builder *ir, uint32_t string) {
    return pv_ir_leaf(ir, PV_OP_TEXT, string, 0);
}

pv_node_id pv_ir_text(pv_builder *ir, pv_text text) {
    pv_ir_spend(ir, text.size / 16);
    return pv_ir_stored_text(ir, pv_ir_string(ir, text));
}

bool pv_ir_is_number(const pv_builder *ir, pv_node_id id, double *number) {
    pv_node node = pv_ir_node(ir, id);
    *number = node.number;
    return node.op == PV_OP_NUMBER && !isnan(node.number);
}

bool pv_ir_is_text(const pv_builder *ir, pv_node_id id, pv_text *text) {
    pv_node node = pv_ir_node(ir, id);
    bool constant = node.op == PV_OP_TEXT && node.refs[0] != PV_NONE;
    *text = constant ? ir->strings.items[node.refs[0]] : pv_text_of("");
    return constant;
}

uint32_t pv_ir_string(pv_builder *ir, pv_text text) {
    return number_key(ir, &ir->strings, text.size ? text.data : "", text.size);
}

uint32_t pv_ir_set(pv_builder *ir, double *members, size_t count) {
    size_t known = 0, distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(members[i])) members[known++] = members[i] + 0.0;
    }
    if (known) qsort(members, known, sizeof *members, pv_compare_doubles);
    for (size_t i = 0; i < known; i++) {
        if (!distinct || members[i] != members[distinct - 1]) members[distinct++] = members[i];
    }
    pv_program *program = ir->program;
    const void *bytes = distinct ? (const void *)members : "";
    uint32_t id = number_key(ir, &ir->sets, bytes, distinct * sizeof *members);
    if (id != program->set_count) return id;
    pv_set set = {pv_arena_copy(&program->arena, bytes, distinct * sizeof *members), distinct};
    pv_set *slot = PV_PUSH(&program->arena, program->sets, program->set_count);
    if (slot) *slot = set;
    return pv_ir_failed(ir) ? PV_NONE : id;
}

uint32_t pv_ir_pattern(pv_builder *ir, pv_pattern pattern) {
    pv_program *program = ir->program;
    pv_question question = {PV_ASK_PATTERN, {pv_ir_string(ir, pattern.source), pattern.options}};
    uint32_t id = pv_ir_recall(ir, question);
    if (id != PV_NONE) return id;
    pv_pattern *kept = PV_PUSH(&program->arena, program->patterns, program->pattern_count);
    if (!kept) return PV_NONE;
    *kept = (pv_pattern){pv_arena_text(&program->arena, pattern.source), pattern.options};
    return pv_ir_remember(ir, question, (uint32_t)program->pattern_count - 1);
}

uint32_t pv_ir_add_lookup(pv_builder *ir, const char *name, size_t rows) {
    pv_program *program = ir->program;
    pv_lookup *lookup = PV_PUSH(&program->arena, program->lookups, program->lookup_count);
    if (!lookup) return PV_NONE;
    *lookup =
        (pv_lookup){.name = name ? pv_arena_string(&program->arena, name) : NULL, .rows = rows};
    return (uint32_t)program->lookup_count - 1;
}

pv_lookup_field *pv_ir_add_field(pv_builder *ir, uint32_t lookup, const char *name, pv_type type) {
    if (pv_ir_failed(ir)) return NULL;
    pv_arena *arena = &ir->program->arena;
    pv_lookup *owner = &ir->program->lookups[lookup];
    pv_lookup_field field = {.name = name ? pv_arena_string(arena, name) : NULL, .type = type};
    if (type == PV_TYPE_NUMBER)
        field.numbers = PV_NEW(arena, double, owner->rows);
    else
        field.strings = PV_NEW(arena, uint32_t, owner->rows);
    pv_lookup_field *slot = PV_PUSH(arena, owner->fields, owner->field_count);
    if (arena->failed) return NULL;
    *slot = field;
    return slot;
}

bool pv_ir_has_blanks(pv_builder *ir, uint32_t lookup, uint32_t field) {
    if (pv_ir_failed(ir)) return true;
    pv_question question = {PV_ASK_BLANKS, {lookup, field}};
    uint32_t answer = pv_ir_recall(ir, question);
    if (answer != PV_NONE) return answer;
    const pv_lookup *owner = &ir->program->lookups[lookup];
    const pv_lookup_field *cells = &owner->fields[field];
    bool blank = false;
    for (size_t row = 0; row < owner->rows && !blank; row++)
        blank = cells->numbers ? isnan(cells->numbers[row]) : cells->strings[row] == PV_NONE;
    return pv_ir_remember(ir, question, blank);
}
