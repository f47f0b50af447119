// Writes steps as the body of one vector loop, in the words of embedded/kernel.h. The C compiler's
// time grows faster than the loop, so steps past a budget stay data.
#include <inttypes.h>
#include <stdio.h>

#include "compiler/backend/emitter.h"
#include "runtime/base/text.h"
#include "runtime/rules/machine/machine.h"

enum {
    MOST_STEPS = 400,
    MOST_CHECKS = 64,
    MOST_MEMBERS = 8,
    MOST_CODE_WORDS = 8,
    LANE_BY_LANE_COST = 12,
    MOST_QUOTED = 200
};

// `$` and a digit is that argument, and `@` and a digit the same as a vector even if it is
// constant. Other arithmetic goes lane by lane.
static const char *const forms[PV_OP_COUNT] = {
    [PV_OP_FALSE] = "NEVER",
    [PV_OP_TRUE] = "~NEVER",
    [PV_OP_NOT] = "~$0",
    [PV_OP_AND] = "$0 & $1",
    [PV_OP_OR] = "$0 | $1",
    [PV_OP_SELECT] = "CHOOSE($0, @1, @2)",
    [PV_OP_KNOWN] = "IS(ABS($0) <= DBL_MAX)",
    [PV_OP_LESS] = "IS($0 < $1)",
    [PV_OP_AT_MOST] = "IS($0 <= $1)",
    [PV_OP_EQUAL] = "IS($0 == $1)",
    [PV_OP_UNEQUAL] = "IS($0 < $1) | IS($0 > $1)",
    [PV_OP_ADD] = "FINITE($0 + $1)",
    [PV_OP_SUBTRACT] = "FINITE($0 - $1)",
    [PV_OP_MULTIPLY] = "FINITE($0 * $1)",
    [PV_OP_DIVIDE] = "FINITE($0 / $1)",
    [PV_OP_MIN] = "CHOOSE(IS($0 < $1) | IS(@0 != @0), @0, @1)",
    [PV_OP_MAX] = "CHOOSE(IS($0 > $1) | IS(@0 != @0), @0, @1)",
    [PV_OP_NEGATE] = "-$0",
    [PV_OP_ABS] = "ABS($0)",
};

static bool has_code(const pv_plan *plan, const pv_step *step) {
    switch (step->op) {
    case PV_OP_IN_SET: return plan->sets.at[step->ref].count <= MOST_MEMBERS;
    case PV_STEP_CODE_IN: return step->set.count <= MOST_CODE_WORDS;
    case PV_STEP_FORBID: return plan->mask_words <= PV_KERNEL_WORDS;
    default: return !pv_step_is_action(step);
    }
}

// Marks what a step needs and is not yet marked, and adds its cost, until that passes the budget.
static void add_cost(const pv_plan *plan, uint32_t id, bool *counted, size_t *cost) {
    const pv_step *step = &plan->steps.at[id];
    if (counted[id] || *cost > MOST_STEPS) return;
    counted[id] = true;
    if (step->op == PV_OP_IN_SET) *cost += plan->sets.at[step->ref].count;
    if (pv_op_is(step->op, PV_CLASS_FUNCTION) && !forms[step->op]) *cost += LANE_BY_LANE_COST;
    *cost += step->op != PV_OP_NUMBER && step->op != PV_OP_NOT;
    for (size_t i = 0; i < pv_step_arity(step); i++) add_cost(plan, step->args[i], counted, cost);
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

void pv_choose_coded_steps(pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    bool *codable = PV_NEW(&self->arena, bool, plan->steps.count);
    bool *seen = PV_NEW(&self->arena, bool, plan->steps.count);
    self->coded = PV_NEW(&self->arena, uint32_t, plan->steps.count);
    self->tabled = PV_NEW(&self->arena, uint32_t, plan->steps.count);
    self->loaded = PV_NEW(&self->arena, bool, plan->input_count);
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
    self->checks_all = choose_inputs(self, self->loaded);
}

static void emit_operand(pv_emitter *self, uint32_t id, bool as_vector) {
    const pv_step *step = &self->planned->plan.steps.at[id];
    if (step->op == PV_OP_INPUT) {
        pv_emitf(self, "x%u", step->ref);
    } else if (step->op != PV_OP_NUMBER) {
        pv_emitf(self, "%c%u", pv_step_is_number(step) ? 'n' : 'c', id);
    } else {
        pv_emitf(self, as_vector ? "ALL(%s)" : "%s", pv_c_number(step->number).text);
    }
}

static void emit_form(pv_emitter *self, const char *form, const pv_step *step) {
    for (const char *at = form; *at; at++) {
        bool as_vector = *at == '@';
        if (as_vector || *at == '$')
            emit_operand(self, step->args[*++at - '0'], as_vector);
        else
            pv_buffer_add(self->out, at, 1);
    }
}

static void emit_code_test(pv_emitter *self, const pv_step *step) {
    const pv_plan *plan = &self->planned->plan;
    const pv_input *input = &plan->inputs[step->ref];
    bool optional = input->flags & PV_INPUT_OPTIONAL;
    uint32_t count = pv_input_code_count(input) + optional;
    char position[32];
    snprintf(position, sizeof position, optional ? "POSITION(x%u)" : "x%u", step->ref);
    for (uint32_t base = 0; base < count; base += 64) {
        uint64_t set = 0;
        for (uint32_t i = 0; i < 64 && base + i < count; i++)
            set |= (uint64_t)pv_mask_has(plan->words.at + step->set.at, base + i + !optional) << i;
        if (count > 64)
            pv_emitf(self, "%s(IS((%s & ~63) == %u) & ", base ? " | " : "", position, base);
        pv_emitf(self, "AMONG(%s, 0x%" PRIx64 ", %u)%s", position, set, count,
                 count > 64 ? ")" : "");
    }
}

static void emit_member_test(pv_emitter *self, const pv_step *step) {
    const pv_plan *plan = &self->planned->plan;
    pv_slice set = plan->sets.at[step->ref];
    for (size_t i = 0; i < set.count; i++) {
        emit_form(self, i ? " | IS($0 == " : "IS($0 == ", step);
        pv_emitf(self, "%s)", pv_c_number(plan->numbers.at[set.at + i]).text);
    }
    if (!set.count) pv_emitf(self, "NEVER");
}

static void emit_value(pv_emitter *self, const pv_step *step) {
    switch (step->op) {
    case PV_STEP_CODE: pv_emitf(self, "AS_NUMBER(x%u)", step->ref); break;
    case PV_STEP_CODE_IN: emit_code_test(self, step); break;
    case PV_STEP_TEST: pv_emitf(self, "TEST(%u)", step->ref); break;
    case PV_STEP_MEASURE: pv_emitf(self, "MEASURE(%u)", step->ref); break;
    case PV_OP_IN_SET: emit_member_test(self, step); break;
    default:
        if (forms[step->op]) {
            emit_form(self, forms[step->op], step);
            break;
        }
        pv_emitf(self, "EACH(%s", pv_c_op(step->op).text);
        emit_form(self, pv_takes_two_numbers(step->op) ? ", @0, @1)" : ", @0, @0)", step);
    }
}

static void emit_step(pv_emitter *self, uint32_t id) {
    const pv_plan *plan = &self->planned->plan;
    const pv_step *step = &plan->steps.at[id];
    if (step->op == PV_STEP_FORBID) {
        // So narrow a set is always stored whole.
        for (uint32_t word = 0; word < step->set.count; word++) {
            uint32_t labels = plan->words.at[step->set.at + word];
            if (labels)
                pv_emitf(self, PV_END_LINE "FORBID(%u, 0x%x, c%u);", word, labels, step->args[0]);
        }
    } else if (step->op != PV_OP_NUMBER && step->op != PV_OP_INPUT) {
        pv_emitf(self, PV_END_LINE "const %s ", pv_step_is_number(step) ? "numbers" : "truths");
        emit_operand(self, id, false);
        pv_emitf(self, " = ");
        bool two_ways = self->threshold_count &&
                        (step->op == PV_OP_KNOWN || pv_op_is(step->op, PV_CLASS_COMPARISON));
        if (two_ways) pv_emitf(self, "EITHER(");
        emit_value(self, step);
        if (two_ways) {
            pv_emitf(self, ", ");
            pv_emit_on_bytes(self, step);
        }
        pv_emitf(self, two_ways ? ");" : ";");
    }
}

static void emit_rule_note(pv_emitter *self, size_t which) {
    const pv_rule *rule = &self->program->rules[which];
    pv_text first =
        pv_place_text(self->program, self->program->statements[rule->first_statement].place);
    if (first.size > MOST_QUOTED) first.size = MOST_QUOTED;
    pv_emitf(self, PV_END_LINE PV_END_LINE "RULE(%s, %s)",
             pv_c_string_in_macro(&self->arena, pv_text_of(rule->name)),
             pv_c_string_in_macro(&self->arena, first));
}

static void emit_check(pv_emitter *self, size_t which) {
    const pv_input *input = &self->program->inputs[which];
    bool optional = input->flags & PV_INPUT_OPTIONAL;
    pv_emitf(self, PV_END_LINE "wrong |= ");
    if (pv_input_is_coded(input)) {
        if (!optional) pv_emitf(self, "IS(x%zu < 0) | ", which);
        pv_emitf(self, "IS(x%zu >= %u);", which, pv_input_code_count(input));
        return;
    }
    double low, high;
    pv_input_limits(input, &low, &high);
    if (low == -DBL_MAX && high == DBL_MAX) {
        pv_emitf(self, optional ? "IS(ABS(x%zu) > DBL_MAX)" : "UNLESS_FINITE(x%zu)", which);
    } else {
        pv_emitf(self, optional ? "IS(x%zu < %s)" : "~IS(x%zu >= %s)", which,
                 pv_c_number(low).text);
        pv_emitf(self, " | IS(x%zu > %s)", which, pv_c_number(high).text);
    }
    if (input->type != PV_INPUT_NUMBER) pv_emitf(self, " | HAS_FRACTION(x%zu)", which);
    pv_emitf(self, ";");
}

static void emit_inputs(pv_emitter *self, bool coded) {
    const pv_plan *plan = &self->planned->plan;
    for (size_t i = 0; i < plan->input_count; i++) {
        if (!self->loaded[i] || pv_input_is_coded(&plan->inputs[i]) != coded) continue;
        pv_emitf(self, PV_END_LINE "const %s x%zu = %s(%zu, %s);", coded ? "truths" : "numbers", i,
                 coded ? "CODES" : "NUMBERS", i,
                 pv_c_string_in_macro(&self->arena, pv_text_of(plan->inputs[i].name)));
        if (self->checks_all) emit_check(self, i);
    }
}

// The body is two macros, so that it is written once and built for each width of vector.
void pv_emit_kernel(pv_emitter *self) {
    const pv_plan *plan = &self->planned->plan;
    size_t words = plan->mask_words <= PV_KERNEL_WORDS ? plan->mask_words : 0;
    pv_emitf(self, "#define READ_NUMBERS");
    emit_inputs(self, false);
    pv_emitf(self, "\n\n#define APPLY_RULES");
    emit_inputs(self, true);
    if (!self->checks_all) pv_emitf(self, PV_END_LINE "wrong = ~NEVER;");
    for (size_t word = 0; word < words; word++) pv_emitf(self, PV_END_LINE "START(%zu);", word);
    for (size_t i = 0, next_rule = 0; i < self->coded_count; i++) {
        size_t noted = next_rule;
        while (self->planned->part_steps[next_rule] <= self->coded[i]) next_rule++;
        if (next_rule != noted) emit_rule_note(self, next_rule - 1);
        emit_step(self, self->coded[i]);
        if (self->threshold_count)
            pv_emit_fetches(self, self->coded_count + i, 2 * self->coded_count);
    }
    pv_emitf(self, PV_END_LINE);
    for (size_t word = 0; word < words; word++)
        pv_emitf(self, PV_END_LINE "STORE(%zu, %zu, 0x%x);", word, words,
                 plan->words.at[plan->open_labels + word]);
    pv_emitf(self, "\n");
    if (self->threshold_count) pv_emit_thresholds(self);
}
