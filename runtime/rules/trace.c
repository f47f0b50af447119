#include "runtime/rules/trace.h"

#include <math.h>
#include <string.h>

typedef struct pv_trace_memo {
    uint64_t time;
    bool lacks;
} memo;

pv_tracer pv_tracer_new(const pv_program *program, pv_arena *arena) {
    return (pv_tracer){program, .inputs = PV_NEW(arena, uint8_t, program->input_count + 1),
                       .memos = PV_NEW(arena, memo, program->node_count)};
}

void pv_tracer_clear(pv_tracer *tracer) {
    memset(tracer->inputs, 0, tracer->program->input_count);
}

static bool holds(pv_tracer *self, pv_node_id id) {
    return pv_evaluate_condition(self->evaluator, id, &self->at);
}

static bool is_unknown(pv_tracer *self, pv_node_id id) {
    pv_type type = self->program->nodes[id].type;
    if (type >= PV_TYPE_TEXT) return !pv_evaluate_text(self->evaluator, id, &self->at).data;
    return type == PV_TYPE_NUMBER && isnan(pv_evaluate_number(self->evaluator, id, &self->at));
}

static bool follow(pv_tracer *self, pv_node_id id);

static bool follow_input(pv_tracer *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id];
    bool lacks = is_unknown(self, id);
    if (node->op != PV_OP_VECTOR_DISTANCE) {
        self->inputs[node->refs[0]] |= PV_TRACED_READ | (lacks ? PV_TRACED_MISSING : 0);
    } else { // It cannot tell which of the two has the gap.
        self->inputs[node->refs[0]] |= PV_TRACED_READ;
        self->inputs[node->refs[1]] |= PV_TRACED_READ;
    }
    return lacks;
}

// Where one argument is enough to give the value, one that lacks nothing settles it.
static bool follow_connective(pv_tracer *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id];
    bool value = holds(self, id), any = false, all = true;
    for (size_t i = 0; i < 2; i++) {
        if (holds(self, node->args[i]) != value) continue;
        bool lacks = follow(self, node->args[i]);
        any |= lacks;
        all &= lacks;
    }
    return value == (node->op == PV_OP_OR) ? all : any;
}

static bool follow_node(pv_tracer *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id];
    if (node->op == PV_OP_INPUT || pv_op_is(node->op, PV_CLASS_VECTOR))
        return follow_input(self, id);
    // Within `any`, a node has a value for each member, so all that it reads counts.
    bool has_one_value = !node->variables, lacks = false;
    if (has_one_value && (node->op == PV_OP_AND || node->op == PV_OP_OR))
        return follow_connective(self, id);
    if (has_one_value && node->op == PV_OP_SELECT) {
        follow(self, node->args[0]);
        return follow(self, node->args[holds(self, node->args[0]) ? 1 : 2]);
    }
    if (has_one_value && node->op == PV_OP_ANY_ROW && self->visit_match && holds(self, id))
        self->visit_match(self->context, id);
    for (size_t i = 0; i < pv_ops[node->op].arity; i++) lacks |= follow(self, node->args[i]);
    return lacks || (has_one_value && is_unknown(self, id));
}

static bool follow(pv_tracer *self, pv_node_id id) {
    memo *known = &self->memos[id];
    if (known->time != self->clock) *known = (memo){self->clock, follow_node(self, id)};
    return known->lacks;
}

bool pv_trace(pv_tracer *tracer, pv_node_id node) {
    tracer->clock++;
    return follow(tracer, node);
}
