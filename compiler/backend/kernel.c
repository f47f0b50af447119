// Writes steps as one loop over rows, with no branch in it. The C compiler's time grows faster than
// the loop, so steps past a budget stay data, as do those that have no vector form.
#include "compiler/backend/emitter.h"
#include "runtime/rules/machine/machine.h"

enum {
    MOST_STEPS = 400,
    MOST_CHECKS = 64,
    MOST_MEMBERS = 8,
    MOST_CODE_WORDS = 4,
    MOST_QUOTED = 200
};

// `$` and a digit is that argument.
static const char *const forms[PV_OP_COUNT] = {
    [PV_OP_FALSE] = "false",
    [PV_OP_TRUE] = "true",
    [PV_OP_NOT] = "!$0",
    [PV_OP_AND] = "$0 & $1",
    [PV_OP_OR] = "$0 | $1",
    [PV_OP_SELECT] = "$0 ? $1 : $2",
    [PV_OP_KNOWN] = "!isnan($0)",
    [PV_OP_LESS] = "$0 < $1",
    [PV_OP_AT_MOST] = "$0 <= $1",
    [PV_OP_EQUAL] = "$0 == $1",
    [PV_OP_UNEQUAL] = "pv_is_outside($0, $1, $1)",
    [PV_OP_ADD] = "pv_finite($0 + $1)",
    [PV_OP_SUBTRACT] = "pv_finite($0 - $1)",
    [PV_OP_MULTIPLY] = "pv_finite($0 * $1)",
    [PV_OP_DIVIDE] = "pv_finite($0 / $1)",
    [PV_OP_MIN] = "pv_min($0, $1)",
    [PV_OP_MAX] = "pv_max($0, $1)",
    [PV_OP_NEGATE] = "-$0",
    [PV_OP_ABS] = "fabs($0)",
    [PV_OP_FLOOR] = "floor($0)",
    [PV_OP_CEIL] = "ceil($0)",
    [PV_OP_SQRT] = "sqrt($0)",
};

static bool has_code(const pv_plan *plan, const pv_step *step) {
    switch (step->op) {
    case PV_OP_NUMBER:
    case PV_OP_INPUT:
    case PV_STEP_CODE:
    case PV_STEP_TEST:
    case PV_STEP_MEASURE: return true;
    case PV_OP_IN_SET: return plan->sets.at[step->ref].count <= MOST_MEMBERS;
    case PV_STEP_CODE_IN: return step->set.count <= MOST_CODE_WORDS;
    case PV_STEP_FORBID: return plan->mask_words <= PV_KERNEL_WORDS;
    default: return step->op < PV_OP_COUNT && forms[step->op];
    }
}

// Marks what a step needs and is not yet marked, and adds its cost, until that passes the budget.
static void add_cost(const pv_plan *plan, uint32_t id, bool *counted, size_t *cost) {
    const pv_step *step = &plan->steps.at[id];
    if (counted[id] || *cost > MOST_STEPS) return;
    counted[id] = true;
    if (step->op == PV_OP_IN_SET) *cost += plan->sets.at[step->ref].count;
    *cost += step->op != PV_OP_NUMBER && step->op != PV_OP_NOT;
    for (size_t i = 0; i < pv_step_arity(step); i++) add_cost(plan, step->args[i], counted, cost);
}

void pv_choose_coded_steps(pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    bool *codable = PV_NEW(&self->arena, bool, plan->steps.count);
    bool *seen = PV_NEW(&self->arena, bool, plan->steps.count);
    self->coded = PV_NEW(&self->arena, uint32_t, plan->steps.count);
    self->tabled = PV_NEW(&self->arena, uint32_t, plan->steps.count);
    if (self->arena.failed) return;
    size_t cost = 0;
    for (size_t i = 0; i < plan->order.count; i++) {
        uint32_t id = plan->order.at[i];
        const pv_step *step = &plan->steps.at[id];
        codable[id] = has_code(plan, step);
        for (size_t a = 0; a < pv_step_arity(step); a++) codable[id] &= codable[step->args[a]];
        if (!pv_step_is_action(step)) continue;
        if (codable[id]) add_cost(plan, id, seen, &cost);
        if (codable[id] && cost <= MOST_STEPS)
            self->coded[self->coded_count++] = id;
        else
            self->tabled[self->tabled_count++] = id;
    }
    memset(seen, 0, plan->steps.count * sizeof *seen);
    self->coded_count = pv_plan_complete(plan, self->coded, self->coded_count, seen);
    self->tabled_count = pv_plan_complete(plan, self->tabled, self->tabled_count, seen);
}

static void emit_operand(pv_emitter *self, uint32_t id) {
    const pv_step *step = &self->planned->plan.steps.at[id];
    if (step->op == PV_OP_NUMBER)
        pv_emit_number(self, step->number);
    else if (step->op == PV_OP_INPUT)
        pv_emitf(self, "x%u", step->ref);
    else
        pv_emitf(self, "%c%u", pv_step_is_number(step) ? 'n' : 'c', id);
}

static void emit_code_test(pv_emitter *self, const pv_step *step) {
    const pv_plan *plan = &self->planned->plan;
    const uint32_t *set = plan->words.at + step->set.at;
    const pv_input *input = &plan->inputs[step->ref];
    uint32_t count = pv_input_code_count(input);
    bool optional = input->flags & PV_INPUT_OPTIONAL;
    for (uint32_t base = 0; base < count; base += 32) {
        uint32_t codes = 0;
        for (uint32_t i = 0; i < 32 && base + i < count; i++)
            codes |= (uint32_t)pv_mask_has(set, base + i + 1) << i;
        // A code that this gets wrong makes the row bad.
        if (count <= 32 && !optional)
            pv_emitf(self, "0x%xU >> (x%u & 31) & 1", codes, step->ref);
        else
            pv_emitf(self, "%spv_code_in(x%u, %u, 0x%xU)", base ? " | " : "", step->ref, base,
                     codes);
    }
    if (optional && pv_mask_has(set, 0)) pv_emitf(self, " | (x%u < 0)", step->ref);
}

static void emit_value(pv_emitter *self, const pv_step *step) {
    const pv_plan *plan = &self->planned->plan;
    switch (step->op) {
    case PV_STEP_CODE: pv_emitf(self, "x%u < 0 ? NAN : (double)x%u", step->ref, step->ref); return;
    case PV_STEP_CODE_IN: emit_code_test(self, step); return;
    case PV_STEP_TEST: pv_emitf(self, "pv_bit(tests[%u], row)", step->ref); return;
    case PV_STEP_MEASURE: pv_emitf(self, "measures[%u * PV_TILE + row]", step->ref); return;
    case PV_OP_IN_SET: {
        pv_slice set = plan->sets.at[step->ref];
        for (size_t i = 0; i < set.count; i++) {
            pv_emitf(self, i ? " | (" : "(");
            emit_operand(self, step->args[0]);
            pv_emitf(self, " == ");
            pv_emit_number(self, plan->numbers.at[set.at + i]);
            pv_emitf(self, ")");
        }
        if (!set.count) pv_emitf(self, "false");
        return;
    }
    default:
        for (const char *at = forms[step->op]; *at; at++) {
            if (*at == '$')
                emit_operand(self, step->args[*++at - '0']);
            else
                pv_buffer_add(self->out, at, 1);
        }
    }
}

static void emit_step(pv_emitter *self, uint32_t id) {
    const pv_plan *plan = &self->planned->plan;
    const pv_step *step = &plan->steps.at[id];
    if (step->op == PV_STEP_FORBID) {
        // So narrow a set is always whole.
        for (uint32_t word = 0; word < step->set.count; word++) {
            uint32_t labels = plan->words.at[step->set.at + word];
            if (labels)
                pv_emitf(self, "        FORBID(%u, 0x%xU, c%u);\n", word, labels, step->args[0]);
        }
    } else if (step->op != PV_OP_NUMBER && step->op != PV_OP_INPUT) {
        pv_emitf(self, "        const %s ", pv_step_is_number(step) ? "double" : "bool");
        emit_operand(self, id);
        pv_emitf(self, " = ");
        emit_value(self, step);
        pv_emitf(self, ";\n");
    }
}

static void emit_rule_note(pv_emitter *self, size_t which) {
    const pv_rule *rule = &self->program->rules[which];
    pv_text first =
        pv_place_text(self->program, self->program->statements[rule->first_statement].place);
    if (first.size > MOST_QUOTED) first.size = MOST_QUOTED;
    pv_emitf(self, "\n        RULE(");
    pv_emit_string(self, (pv_text){rule->name, strlen(rule->name)});
    pv_emitf(self, ", ");
    pv_emit_string(self, first);
    pv_emitf(self, ")\n");
}

static void emit_check(pv_emitter *self, size_t which) {
    const pv_input *input = &self->program->inputs[which];
    bool optional = input->flags & PV_INPUT_OPTIONAL;
    if (pv_input_is_coded(input)) {
        pv_emitf(self, "        wrong |= %sx%zu >= %u;\n", optional ? "" : "(uint32_t)", which,
                 pv_input_code_count(input));
        return;
    }
    if (input->type != PV_INPUT_NUMBER)
        pv_emitf(self, "        wrong |= pv_has_fraction(x%zu);\n", which);
    if (isinf(input->low) && isinf(input->high)) {
        pv_emitf(self,
                 optional ? "        wrong |= fabs(x%zu) > DBL_MAX;\n"
                          : "        wrong |= !(fabs(x%zu) <= DBL_MAX);\n",
                 which);
        return;
    }
    pv_emitf(self, "        wrong |= %s(x%zu, ", optional ? "pv_is_outside" : "!pv_is_within",
             which);
    pv_emit_number(self, pv_max(input->low, -DBL_MAX));
    pv_emitf(self, ", ");
    pv_emit_number(self, pv_min(input->high, DBL_MAX));
    pv_emitf(self, ");\n");
}

// Sets `loaded` for each input that the loop reads. Returns whether it checks all that need it.
static bool choose_inputs(const pv_emitter *self, bool *loaded) {
    const pv_plan *plan = &self->planned->plan;
    size_t checks = 0;
    for (size_t i = 0; i < plan->input_count; i++) {
        const pv_input *input = &plan->inputs[i];
        loaded[i] = !(input->flags & PV_INPUT_TRAINING_ONLY) && !pv_input_is_text(input);
        if (loaded[i]) checks += pv_input_is_vector(input) ? MOST_CHECKS + 1 : 1;
    }
    if (checks <= MOST_CHECKS) return true;
    memset(loaded, 0, plan->input_count * sizeof *loaded);
    for (size_t i = 0; i < self->coded_count; i++) {
        const pv_step *step = &plan->steps.at[self->coded[i]];
        if (step->op == PV_OP_INPUT || step->op == PV_STEP_CODE || step->op == PV_STEP_CODE_IN)
            loaded[step->ref] = true;
    }
    return false;
}

static const char *type_of(const pv_input *input) {
    return pv_input_is_coded(input) ? "int32_t" : "double";
}

static void emit_loop_body(pv_emitter *self, const bool *loaded, bool checks) {
    const pv_plan *plan = &self->planned->plan;
    size_t words = plan->mask_words <= PV_KERNEL_WORDS ? plan->mask_words : 0;
    for (size_t i = 0; i < plan->input_count; i++)
        if (loaded[i])
            pv_emitf(self, "        const %s x%zu = column%zu[row];\n", type_of(&plan->inputs[i]),
                     i, i);
    pv_emitf(self, "        bool wrong = %s;\n", checks ? "false" : "true");
    for (size_t i = 0; checks && i < plan->input_count; i++)
        if (loaded[i]) emit_check(self, i);
    for (size_t word = 0; word < words; word++)
        pv_emitf(self, "        uint32_t allowed%zu = 0x%xU;\n", word,
                 plan->words.at[plan->open_labels + word]);
    for (size_t i = 0, next_rule = 0; i < self->coded_count; i++) {
        size_t noted = next_rule;
        while (self->planned->rule_steps[next_rule] <= self->coded[i]) next_rule++;
        if (next_rule != noted) emit_rule_note(self, next_rule - 1);
        emit_step(self, self->coded[i]);
    }
    pv_emitf(self, "\n");
    for (size_t word = 0; word < words; word++)
        pv_emitf(self, "        masks[%zu * row + %zu] = allowed%zu;\n", words, word, word);
    pv_emitf(self, "        any_wrong |= wrong;\n");
}

void pv_emit_kernel(pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    bool *loaded = PV_NEW(&self->arena, bool, plan->input_count);
    if (!loaded) return;
    bool checks = choose_inputs(self, loaded);
    pv_emitf(
        self,
        "static inline __attribute__((always_inline)) bool\n"
        "apply_rules(const void *const *inputs, const uint64_t *tests, const double *measures,\n"
        "            uint32_t rows, uint32_t *restrict masks) {\n"
        "    (void)inputs, (void)tests, (void)measures, (void)masks;\n");
    for (size_t i = 0; i < plan->input_count; i++) {
        if (!loaded[i]) continue;
        pv_emitf(self, "    const %s *column%zu = INPUT(%zu, ", type_of(&plan->inputs[i]), i, i);
        pv_emit_string(self, (pv_text){plan->inputs[i].name, strlen(plan->inputs[i].name)});
        pv_emitf(self, ");\n");
    }
    pv_emitf(self, "    uint32_t any_wrong = 0;\n    for (size_t row = 0; row < rows; row++) {\n");
    emit_loop_body(self, loaded, checks);
    pv_emitf(self, "    }\n    return any_wrong;\n}\n");
}
