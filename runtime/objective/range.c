// Interval arithmetic on the IR, from the inputs' declared ranges and the tables' cells.
#include "runtime/objective/range.h"

#include "runtime/rules/machine/arithmetic.h"

static const pv_range any_number = {-INFINITY, INFINITY};

static pv_range of_product(pv_range a, pv_range b) {
    double corners[] = {a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most};
    pv_range all = {NAN, NAN};
    for (size_t i = 0; i < PV_COUNT(corners); i++) {
        double own = isnan(corners[i]) ? 0 : corners[i]; // 0 times a number without bound
        all = pv_range_hull(all, (pv_range){own, own});
    }
    return all;
}

static pv_range of_function(pv_op op, pv_range a, pv_range b) {
    if (isnan(a.least) || isnan(b.least)) return (pv_range){NAN, NAN};
    switch (op) {
    case PV_OP_ADD: return (pv_range){a.least + b.least, a.most + b.most};
    case PV_OP_SUBTRACT: return (pv_range){a.least - b.most, a.most - b.least};
    case PV_OP_NEGATE: return (pv_range){-a.most, -a.least};
    case PV_OP_MULTIPLY: return of_product(a, b);
    case PV_OP_DIVIDE:
        return b.least > 0 || b.most < 0 ? of_product(a, (pv_range){1 / b.most, 1 / b.least})
                                         : any_number;
    case PV_OP_ABS: return (pv_range){fmax(fmax(a.least, -a.most), 0), fmax(a.most, -a.least)};
    default: break;
    }
    if (!(pv_ops[op].traits & PV_RISES)) return any_number;
    return (pv_range){fmax(pv_calculate(op, a.least, b.least), -INFINITY),
                      fmin(pv_calculate(op, a.most, b.most), INFINITY)};
}

static pv_range of_field(const pv_lookup *lookup, const pv_lookup_field *field) {
    pv_range all = {NAN, NAN};
    for (size_t row = 0; row < lookup->rows; row++)
        all = pv_range_hull(all, (pv_range){field->numbers[row], field->numbers[row]});
    return all;
}

static bool uses_ranges(const pv_ranger *self, const pv_node *node) {
    return (node->reads & self->varying) && node->type <= PV_TYPE_NUMBER &&
           (node->op == PV_OP_SELECT || pv_op_is(node->op, PV_CLASS_LOGIC) ||
            pv_op_is(node->op, PV_CLASS_FUNCTION));
}

static pv_range of_node(const pv_ranger *self, pv_evaluator *evaluator, pv_node_id id,
                        const pv_point *at) {
    const pv_program *program = self->program;
    const pv_node *node = &program->nodes[id];
    if (!(node->reads & self->varying)) {
        double value = node->type == PV_TYPE_BOOL ? pv_evaluate_condition(evaluator, id, at)
                                                  : pv_evaluate_number(evaluator, id, at);
        return (pv_range){value, value};
    }
    pv_range a = self->ranges[node->args[0]], b = self->ranges[node->args[1]],
             c = self->ranges[node->args[2]];
    switch (node->op) {
    case PV_OP_NOT: return (pv_range){1 - a.most, 1 - a.least};
    case PV_OP_AND: return (pv_range){fmin(a.least, b.least), fmin(a.most, b.most)};
    case PV_OP_OR: return (pv_range){fmax(a.least, b.least), fmax(a.most, b.most)};
    case PV_OP_SELECT: return a.least == 1 ? b : a.most == 0 ? c : pv_range_hull(b, c);
    case PV_OP_PROBABILITY: return (pv_range){0, 1};
    case PV_OP_LOSS:
    case PV_OP_HINGE:
    case PV_OP_SHIFT: return (pv_range){0, INFINITY};
    default: break;
    }
    if (node->type == PV_TYPE_BOOL) return (pv_range){0, 1};
    if (node->op == PV_OP_FIELD) {
        const pv_lookup *lookup = &program->lookups[node->refs[0]];
        return of_field(lookup, &lookup->fields[node->refs[1]]);
    }
    if (node->op == PV_OP_INPUT || node->op == PV_OP_VECTOR_MIN || node->op == PV_OP_VECTOR_MAX) {
        const pv_input *input = &program->inputs[node->refs[0]];
        return input->type == PV_INPUT_BOOL ? (pv_range){0, 1}
                                            : (pv_range){input->low, input->high};
    }
    return pv_op_is(node->op, PV_CLASS_FUNCTION) ? of_function(node->op, a, b) : any_number;
}

pv_ranger pv_ranger_new(const pv_program *program, const pv_node_id *roots, size_t count,
                        unsigned varying, pv_arena *arena) {
    pv_ranger self = {program, varying, .ranges = PV_NEW(arena, pv_range, program->node_count),
                      .nodes = PV_NEW(arena, pv_node_id, program->node_count)};
    bool *reached = PV_NEW(arena, bool, program->node_count);
    if (arena->failed) return self;
    for (size_t i = 0; i < count; i++) reached[roots[i]] = true;
    for (size_t id = program->node_count; id-- > 0;) {
        const pv_node *node = &program->nodes[id];
        if (!reached[id]) continue;
        self.nodes[self.node_count++] = (pv_node_id)id;
        for (size_t i = 0; uses_ranges(&self, node) && i < pv_ops[node->op].arity; i++)
            reached[node->args[i]] = true;
    }
    return self;
}

void pv_ranger_run(pv_ranger *self, pv_evaluator *evaluator, const pv_point *at) {
    for (size_t i = self->node_count; i-- > 0;)
        self->ranges[self->nodes[i]] = of_node(self, evaluator, self->nodes[i], at);
}
