// Lowers nodes to steps. Constants fold, and any condition on one category becomes a set of codes.
#include "runtime/rules/plan/planner.h"

enum { MOST_CODES = 4096 };

size_t pv_step_arity(const pv_step *step) {
    if (step->op < PV_OP_COUNT) return pv_ops[step->op].arity;
    return step->op == PV_STEP_FORBID || step->op == PV_STEP_GUARD;
}

bool pv_step_is_number(const pv_step *step) {
    switch (step->op) {
    case PV_OP_NUMBER:
    case PV_OP_INPUT:
    case PV_OP_SELECT:
    case PV_STEP_CODE:
    case PV_STEP_MEASURE: return true;
    default: return pv_op_is(step->op, PV_CLASS_FUNCTION);
    }
}

bool pv_is_step_op(const pv_program *program, const pv_node *node) {
    if (node->type >= PV_TYPE_TEXT) return false;
    if (node->op == PV_OP_KNOWN) return program->nodes[node->args[0]].type == PV_TYPE_NUMBER;
    pv_op_class class = pv_ops[node->op].class;
    return node->op == PV_OP_INPUT || class == PV_CLASS_LOGIC || class == PV_CLASS_BRANCH ||
           class == PV_CLASS_COMPARISON || class == PV_CLASS_FUNCTION;
}

// A step's value where it reads no input, or only one that has this code.
static double value_at(const pv_planner *self, const pv_step *step, int32_t code) {
    const pv_step *steps = self->plan->steps.at;
    if (pv_op_is(step->op, PV_CLASS_CONSTANT))
        return step->op == PV_OP_NUMBER ? step->number : step->op == PV_OP_TRUE;
    if (step->op == PV_STEP_CODE) return code < 0 ? NAN : (double)code;
    if (step->op == PV_STEP_CODE_IN)
        return pv_mask_has(self->plan->words.at + step->set.at, code + 1);
    double a = value_at(self, &steps[step->args[0]], code);
    double b = value_at(self, &steps[step->args[1]], code);
    switch (step->op) {
    case PV_OP_NOT: return a == 0;
    case PV_OP_AND: return a != 0 && b != 0;
    case PV_OP_OR: return a != 0 || b != 0;
    case PV_OP_KNOWN: return !isnan(a);
    case PV_OP_IN_SET: return pv_set_has(&self->program->sets[step->ref], a);
    default:
        return pv_op_is(step->op, PV_CLASS_COMPARISON) ? pv_compare(step->op, a, b)
                                                       : pv_calculate(step->op, a, b);
    }
}

static uint32_t constant_step(pv_planner *self, bool is_number, double value) {
    if (!is_number) return value != 0 ? PV_STEP_ALWAYS : PV_STEP_NEVER;
    return pv_plan_step(self, (pv_step){.op = PV_OP_NUMBER, .number = isnan(value) ? NAN : value});
}

static uint32_t code_set_step(pv_planner *self, const pv_step *step, uint32_t input) {
    uint32_t count = pv_input_code_count(&self->plan->inputs[input]) + 1;
    uint32_t set[MOST_CODES / 32 + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        if (value_at(self, step, (int32_t)i - 1) != 0) pv_mask_set(set, i);
    size_t words = pv_mask_words(count), members = pv_mask_count(set, words);
    if (members == 0 || members == count) return constant_step(self, false, (double)members);
    return pv_plan_step(
        self, (pv_step){PV_STEP_CODE_IN, .ref = input, .set = pv_plan_words(self, set, words)});
}

// The input whose code is all that the arguments read, PV_NONE for constants, or PV_MANY_INPUTS.
static uint32_t coded_input(const pv_planner *self, const pv_step *step) {
    uint32_t input = PV_NONE;
    for (size_t i = 0; i < pv_step_arity(step); i++) {
        const pv_step *argument = &self->plan->steps.at[step->args[i]];
        if (pv_op_is(argument->op, PV_CLASS_CONSTANT)) continue;
        bool coded = argument->op == PV_STEP_CODE || argument->op == PV_STEP_CODE_IN;
        input = pv_merge_inputs(input, coded ? argument->ref : PV_MANY_INPUTS);
    }
    return input;
}

// In every row that is not bad.
static bool is_known(const pv_planner *self, uint32_t id) {
    const pv_step *step = &self->plan->steps.at[id];
    if (step->op == PV_OP_NUMBER) return !isnan(step->number);
    return step->op == PV_OP_INPUT && !(self->plan->inputs[step->ref].flags & PV_INPUT_OPTIONAL);
}

static bool is_unknown_constant(const pv_planner *self, uint32_t id) {
    return self->plan->steps.at[id].op == PV_OP_NUMBER && !is_known(self, id);
}

// With the arguments swapped.
static const uint32_t opposites[] = {[PV_OP_LESS] = PV_OP_AT_MOST,
                                     [PV_OP_AT_MOST] = PV_OP_LESS,
                                     [PV_OP_EQUAL] = PV_OP_UNEQUAL,
                                     [PV_OP_UNEQUAL] = PV_OP_EQUAL};

// A simpler step that means the same, or PV_NONE.
static uint32_t simplify(pv_planner *self, pv_step *step) {
    uint32_t a = step->args[0], b = step->args[1];
    if (!pv_step_arity(step)) return PV_NONE;
    if (step->op == PV_OP_SELECT)
        return a == PV_STEP_NEVER                          ? step->args[2]
               : a == PV_STEP_ALWAYS || b == step->args[2] ? b
                                                           : PV_NONE;
    if (pv_op_is(step->op, PV_CLASS_COMPARISON) &&
        (is_unknown_constant(self, a) || is_unknown_constant(self, b)))
        return PV_STEP_NEVER;
    if (step->op == PV_OP_NOT) {
        pv_step inner = self->plan->steps.at[a];
        if (inner.op == PV_OP_NOT) return inner.args[0];
        if (pv_op_is(inner.op, PV_CLASS_COMPARISON) && is_known(self, inner.args[0]) &&
            is_known(self, inner.args[1]))
            return pv_plan_step(
                self, (pv_step){opposites[inner.op], .args = {inner.args[1], inner.args[0]}});
    }
    if (step->op == PV_OP_AND || step->op == PV_OP_OR) {
        step->args[0] = a < b ? a : b;
        step->args[1] = a < b ? b : a;
        if (a == b || step->args[0] == (step->op == PV_OP_OR)) return step->args[0];
        if (step->args[0] <= PV_STEP_ALWAYS) return step->args[1];
    }
    uint32_t input = coded_input(self, step);
    if (input == PV_NONE)
        return constant_step(self, pv_step_is_number(step), value_at(self, step, 0));
    if (input == PV_MANY_INPUTS || pv_step_is_number(step) ||
        pv_input_code_count(&self->plan->inputs[input]) > MOST_CODES)
        return PV_NONE;
    return code_set_step(self, step, input);
}

uint32_t pv_plan_step(pv_planner *self, pv_step step) {
    if (self->failed) return PV_STEP_NEVER;
    uint32_t simpler = simplify(self, &step);
    if (simpler != PV_NONE) return simpler;
    uint32_t *id = pv_plan_note(self, &self->steps, &step, sizeof step);
    if (id && *id == PV_NONE) *id = PV_PLAN_ADD(self, steps, &step, 1);
    return id ? *id : PV_STEP_NEVER;
}

static bool is_leaf(const pv_planner *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id];
    return !(node->reads & PV_READS_LABEL) && (!pv_is_step_op(self->program, node) ||
                                               pv_plan_reads_one_text(self, self->facts[id].input));
}

static uint32_t leaf_step(pv_planner *self, pv_node_id id) {
    pv_plan_value(self, id);
    bool is_number = self->program->nodes[id].type == PV_TYPE_NUMBER;
    uint32_t leaf =
        is_number ? PV_PLAN_ADD(self, measures, &id, 1) : PV_PLAN_ADD(self, tests, &id, 1);
    return pv_plan_step(self, (pv_step){is_number ? PV_STEP_MEASURE : PV_STEP_TEST, .ref = leaf});
}

// Negation moves down to the comparisons, where it often vanishes.
static uint32_t lower(pv_planner *self, pv_literal literal) {
    pv_node_id id = literal / 2;
    const pv_node *node = &self->program->nodes[id];
    unsigned value = literal % 2;
    bool opens = node->reads & PV_READS_ROW && !is_leaf(self, id);
    if (opens && node->op == PV_OP_NOT)
        return pv_plan_literal_step(self, 2 * node->args[0] + !value);
    bool joins = opens && (node->op == PV_OP_AND || node->op == PV_OP_OR);
    if (!value && !joins)
        return pv_plan_step(
            self, (pv_step){PV_OP_NOT, .args = {pv_plan_literal_step(self, literal + 1)}});
    if (!(node->reads & PV_READS_ROW)) {
        pv_plan_value(self, id);
        if (self->failed) return PV_STEP_NEVER;
        return constant_step(self, node->type == PV_TYPE_NUMBER, pv_number_of(self->machine, id));
    }
    if (!opens) return leaf_step(self, id);
    pv_step step = {.op = node->op, .ref = node->refs[0]};
    if (!value) step.op = node->op == PV_OP_AND ? PV_OP_OR : PV_OP_AND;
    if (node->op == PV_OP_INPUT && pv_input_is_coded(&self->plan->inputs[step.ref]))
        step.op = PV_STEP_CODE;
    for (size_t i = 0; i < pv_ops[node->op].arity; i++)
        step.args[i] = pv_plan_literal_step(self, 2 * node->args[i] + value);
    return pv_plan_step(self, step);
}

uint32_t pv_plan_literal_step(pv_planner *self, pv_literal literal) {
    pv_lowered *known = &self->facts[literal / 2].lowered[literal % 2];
    uint32_t turn = self->program->nodes[literal / 2].reads & PV_READS_LABEL ? self->turn : 0;
    if (known->turn != turn + 1) *known = (pv_lowered){lower(self, literal), turn + 1};
    return known->step;
}
