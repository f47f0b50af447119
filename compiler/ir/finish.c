// The last step of building: only the nodes that statements and tests use go into the program.
#include "compiler/ir/builder.h"

#include "runtime/base/memory.h"

enum { USED_BY_OUTPUTS = 1, USED_BY_TRAINING = 2, USED_BY_TESTS = 4 };

// One walk over the roots marks them. A second, with `new_ids`, renumbers them.
typedef struct walk {
    uint8_t *uses;
    pv_node_id *new_ids;
    uint8_t use;
} walk;

static void visit(const walk *w, pv_node_id *root) {
    if (*root == PV_NONE) return;
    if (w->new_ids)
        *root = w->new_ids[*root];
    else
        w->uses[*root] |= w->use;
}

static void visit_keys(const walk *w, pv_key *keys, size_t count) {
    for (size_t i = 0; i < count; i++) visit(w, &keys[i].node);
}

static void visit_limit(const walk *w, pv_limit *limit) {
    visit(w, &limit->bound);
    for (pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        visit(w, &term->factor);
        visit(w, &term->low);
        visit(w, &term->high);
        visit(w, &term->given);
        visit_keys(w, term->by, term->by_count);
    }
}

static void visit_roots(pv_program *program, walk w) {
    for (size_t i = 0; i < program->statement_count; i++) {
        pv_statement *statement = &program->statements[i];
        w.use = pv_statement_is_learnt(statement) ? USED_BY_TRAINING : USED_BY_OUTPUTS;
        visit(&w, &statement->condition);
        visit(&w, &statement->amount);
        visit_keys(&w, statement->per, statement->per_count);
        visit_keys(&w, statement->order, statement->order != NULL);
        if (statement->limit) visit_limit(&w, statement->limit);
    }
    w.use = USED_BY_OUTPUTS;
    for (size_t i = 0; i < program->feature_count; i++) visit(&w, &program->features[i].node);
    for (size_t r = 0; r < program->rule_count; r++) {
        const pv_rule *rule = &program->rules[r];
        for (size_t i = 0; i < rule->value_count; i++) visit(&w, &rule->values[i].node);
    }
    w.use = USED_BY_TESTS;
    for (size_t t = 0; t < program->decision_table_count; t++) {
        const pv_decision_table *table = &program->decision_tables[t];
        for (size_t i = 0; i < table->rows; i++) visit(&w, &table->matches[i]);
    }
    for (size_t i = 0; i < program->claim_count; i++) visit(&w, &program->claims[i].condition);
}

static void use_inputs(const pv_set *inputs, uint8_t use, uint8_t *input_uses) {
    for (size_t i = 0; i < inputs->count; i++) input_uses[(size_t)inputs->members[i]] |= use;
}

// Spreads uses from each node to its arguments and inputs. Returns how many nodes have any.
static size_t spread_uses(const pv_program *program, uint8_t *uses, uint8_t *input_uses) {
    size_t used = 0;
    for (size_t id = program->node_count; id--;) {
        const pv_node *node = &program->nodes[id];
        used += uses[id] != 0;
        for (size_t i = 0; i < pv_ops[node->op].arity; i++) uses[node->args[i]] |= uses[id];
        if (node->op == PV_OP_ROW_DISTANCE)
            use_inputs(&program->sets[node->refs[0]], uses[id], input_uses);
        else if (node->op == PV_OP_INPUT || pv_op_is(node->op, PV_CLASS_VECTOR))
            input_uses[node->refs[0]] |= uses[id];
        if (node->op == PV_OP_VECTOR_DISTANCE) input_uses[node->refs[1]] |= uses[id];
    }
    return used;
}

static void mark_training_inputs(pv_program *program, uint8_t *input_uses) {
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_limit *limit = program->statements[i].limit;
        if (limit && limit->perturbation.kind != PV_PERTURB_NONE)
            use_inputs(&program->sets[limit->perturbation.inputs], USED_BY_TRAINING, input_uses);
    }
    for (size_t i = 0; i < program->input_count; i++) {
        pv_input *input = &program->inputs[i];
        if (input->flags & PV_INPUT_HIDDEN &&
            !(input_uses[i] & ~(USED_BY_TESTS | USED_BY_TRAINING)))
            input->flags |= PV_INPUT_TRAINING_ONLY;
    }
}

static void keep_used_nodes(pv_builder *ir, const uint8_t *uses, size_t used, pv_node_id *new_ids) {
    pv_program *program = ir->program;
    pv_node *kept = PV_NEW(&program->arena, pv_node, used);
    if (!kept) return;
    pv_node_id count = 0;
    for (size_t id = 0; id < program->node_count; id++) {
        if (!uses[id]) continue;
        pv_node node = program->nodes[id];
        for (size_t i = 0; i < pv_ops[node.op].arity; i++) node.args[i] = new_ids[node.args[i]];
        new_ids[id] = count;
        kept[count++] = node;
    }
    visit_roots(program, (walk){.new_ids = new_ids});
    for (size_t i = 0; i < program->let_count; i++) // An unused one becomes PV_NODE_FALSE.
        program->lets[i].node = new_ids[program->lets[i].node];
    free(program->nodes);
    ir->node_capacity = 0;
    program->nodes = kept;
    program->node_count = count;
}

void pv_ir_finish(pv_builder *ir) {
    pv_program *program = ir->program;
    uint8_t *uses = pv_alloc(program->node_count + program->input_count, 1);
    pv_node_id *new_ids = pv_alloc(program->node_count, sizeof *new_ids);
    program->strings = PV_NEW(&program->arena, pv_text, ir->strings.count);
    ir->out_of_memory |= !uses || !new_ids;
    if (!pv_ir_failed(ir)) {
        uint8_t *input_uses = uses + program->node_count;
        uses[PV_NODE_FALSE] = uses[PV_NODE_TRUE] = USED_BY_OUTPUTS;
        visit_roots(program, (walk){.uses = uses});
        size_t used = spread_uses(program, uses, input_uses);
        mark_training_inputs(program, input_uses);
        keep_used_nodes(ir, uses, used, new_ids);
        program->string_count = ir->strings.count;
        for (size_t i = 0; i < program->string_count; i++)
            program->strings[i] = pv_arena_text(&program->arena, ir->strings.items[i]);
    }
    free(uses);
    free(new_ids);
}
