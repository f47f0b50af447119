// The mean cost of the outputs, and a bound on it. The bound needs the least and the most that any
// row can cost, which interval arithmetic finds from the inputs' declared ranges.
#include "runtime/certify/evidence.h"

#include <math.h>

#include "runtime/certify/evaluation.h"
#include "runtime/objective/bounds.h"

#include "runtime/rules/evaluate.h"
#include "runtime/rules/machine/arithmetic.h"

enum { MOST_STEPS = 20000000 };

// A condition's ends are 0 or 1. Both are NaN for an unknown, which makes its row bad.
typedef struct range {
    double least, most;
} range;

static const range any_number = {-INFINITY, INFINITY};

static range hull(range a, range b) {
    return (range){fmin(a.least, b.least), fmax(a.most, b.most)};
}

static range of_product(range a, range b) {
    double corners[] = {a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most};
    range all = {NAN, NAN};
    for (size_t i = 0; i < PV_COUNT(corners); i++) {
        double own = isnan(corners[i]) ? 0 : corners[i]; // 0 times a number without bound
        all = hull(all, (range){own, own});
    }
    return all;
}

static range of_function(pv_op op, range a, range b) {
    if (isnan(a.least) || isnan(b.least)) return (range){NAN, NAN};
    switch (op) {
    case PV_OP_ADD: return (range){a.least + b.least, a.most + b.most};
    case PV_OP_SUBTRACT: return (range){a.least - b.most, a.most - b.least};
    case PV_OP_NEGATE: return (range){-a.most, -a.least};
    case PV_OP_MULTIPLY: return of_product(a, b);
    case PV_OP_DIVIDE:
        return b.least > 0 || b.most < 0 ? of_product(a, (range){1 / b.most, 1 / b.least})
                                         : any_number;
    case PV_OP_ABS: return (range){fmax(fmax(a.least, -a.most), 0), fmax(a.most, -a.least)};
    default: break;
    }
    if (!(pv_ops[op].traits & PV_RISES)) return any_number;
    return (range){fmax(pv_calculate(op, a.least, b.least), -INFINITY),
                   fmin(pv_calculate(op, a.most, b.most), INFINITY)};
}

static range of_field(const pv_lookup *lookup, const pv_lookup_field *field) {
    range all = {NAN, NAN};
    for (size_t row = 0; row < lookup->rows; row++)
        all = hull(all, (range){field->numbers[row], field->numbers[row]});
    return all;
}

static bool uses_ranges(const pv_node *node) {
    return (node->reads & PV_READS_ROW) && node->type <= PV_TYPE_NUMBER &&
           (node->op == PV_OP_SELECT || pv_op_is(node->op, PV_CLASS_LOGIC) ||
            pv_op_is(node->op, PV_CLASS_FUNCTION));
}

// Over all rows, for one label and truth. `ranges` has its arguments', if it uses them.
static range of_node(const pv_program *program, pv_evaluator *evaluator, pv_node_id id,
                     const pv_point *at, const range *ranges) {
    const pv_node *node = &program->nodes[id];
    if (!(node->reads & PV_READS_ROW)) {
        double value = node->type == PV_TYPE_BOOL ? pv_evaluate_condition(evaluator, id, at)
                                                  : pv_evaluate_number(evaluator, id, at);
        return (range){value, value};
    }
    range a = ranges[node->args[0]], b = ranges[node->args[1]], c = ranges[node->args[2]];
    switch (node->op) {
    case PV_OP_NOT: return (range){1 - a.most, 1 - a.least};
    case PV_OP_AND: return (range){fmin(a.least, b.least), fmin(a.most, b.most)};
    case PV_OP_OR: return (range){fmax(a.least, b.least), fmax(a.most, b.most)};
    case PV_OP_SELECT: return a.least == 1 ? b : a.most == 0 ? c : hull(b, c);
    default: break;
    }
    if (node->type == PV_TYPE_BOOL) return (range){0, 1};
    if (node->op == PV_OP_FIELD) {
        const pv_lookup *lookup = &program->lookups[node->refs[0]];
        return of_field(lookup, &lookup->fields[node->refs[1]]);
    }
    if (node->op == PV_OP_INPUT || node->op == PV_OP_VECTOR_MIN || node->op == PV_OP_VECTOR_MAX) {
        const pv_input *input = &program->inputs[node->refs[0]];
        return input->type == PV_INPUT_BOOL ? (range){0, 1} : (range){input->low, input->high};
    }
    return pv_op_is(node->op, PV_CLASS_FUNCTION) ? of_function(node->op, a, b) : any_number;
}

// The nodes whose ranges the costs need, the last first. Check the arena.
static pv_node_id *list_nodes(const pv_program *program, size_t *count, pv_arena *arena) {
    bool *reached = PV_NEW(arena, bool, program->node_count);
    pv_node_id *listed = PV_NEW(arena, pv_node_id, program->node_count);
    if (arena->failed) return NULL;
    for (size_t i = 0; i < program->statement_count; i++)
        if (program->statements[i].kind == PV_STATEMENT_COST)
            reached[program->statements[i].amount] = true;
    for (size_t id = program->node_count; id-- > 0;) {
        const pv_node *node = &program->nodes[id];
        if (!reached[id]) continue;
        listed[(*count)++] = (pv_node_id)id;
        for (size_t i = 0; uses_ranges(node) && i < pv_ops[node->op].arity; i++)
            reached[node->args[i]] = true;
    }
    return listed;
}

static pv_status find_range(const pv_rules *rules, pv_arena *arena, range *out, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    size_t count = 0, labels = pv_label_count(program), truths = pv_truth_count(program);
    const pv_node_id *listed = list_nodes(program, &count, arena);
    range *ranges = PV_NEW(arena, range, program->node_count);
    if (arena->failed) return pv_fail_memory(err);
    *out = any_number;
    if (labels * truths > MOST_STEPS / (count + program->statement_count)) return PV_OK;
    pv_evaluator *evaluator;
    PV_TRY(pv_evaluator_new(rules, &evaluator, err));
    bool may_lack =
        pv_program_has(program, PV_STATEMENT_ROW) || pv_program_has_batch_rules(program);
    bool records_fallback = program->fallback.data && pv_truth(program) == &program->label;
    *out = (range){NAN, NAN};
    for (int32_t label = -may_lack; label < (int32_t)labels; label++) {
        for (int32_t truth = -records_fallback; truth < (int32_t)truths; truth++) {
            pv_point at = {.labels = {label}, .truth = truth};
            for (size_t i = count; i-- > 0;)
                ranges[listed[i]] = of_node(program, evaluator, listed[i], &at, ranges);
            range sum = {0, 0};
            for (size_t i = 0; i < program->statement_count; i++) {
                if (program->statements[i].kind != PV_STATEMENT_COST) continue;
                range own = ranges[program->statements[i].amount];
                if (label < 0 || truth < 0) own = hull(own, (range){0, 0}); // in case it is unknown
                sum = (range){sum.least + own.least, sum.most + own.most};
            }
            *out = hull(*out, sum);
        }
    }
    pv_evaluator_free(evaluator);
    return PV_OK;
}

// Each unit's mean cost is one draw. With NULL `units`, each judged row is.
static json_t *bound_json(json_t *out, const pv_evidence *evidence, const int32_t *outcomes,
                          const pv_units *units, range known, pv_arena *arena) {
    const pv_decisions *all = evidence->all;
    double *draws = PV_NEW(arena, double, all->count), total = 0;
    size_t rows = 0;
    range seen = {NAN, NAN};
    for (size_t row = 0; draws && row < all->count; row++) {
        if (!evidence->judged[row]) continue;
        double cost = pv_outcome_cost(all, row, outcomes[row], evidence->truth[row]);
        seen = hull(seen, (range){cost, cost});
        total += cost;
        if (units)
            draws[units->of[row]] += cost / units->sizes[units->of[row]];
        else
            draws[rows] = cost;
        rows++;
    }
    size_t count = units ? units->count : rows;
    double mean = 0, squares = 0;
    for (size_t i = 0; draws && i < count; i++) mean += draws[i] / (double)count;
    for (size_t i = 0; draws && i < count; i++) squares += (draws[i] - mean) * (draws[i] - mean);
    range all_costs = isfinite(known.most - known.least) ? hull(known, seen) : seen;
    double reach = pv_mean_reach(squares / fmax((double)count - 1, 1),
                                 all_costs.most - all_costs.least, (double)count, evidence->delta);
    out = pv_json_set(out, "cost", pv_json_number(total / (double)rows));
    return pv_json_set(out, "cost_upper",
                       evidence->held_out ? pv_json_number(fmin(mean + reach, all_costs.most))
                                          : json_null());
}

pv_status pv_certificate_add_cost(pv_evidence *evidence, json_t **certificate, pv_error *err) {
    range known;
    PV_TRY(find_range(evidence->decider->rules, &evidence->arena, &known, err));
    bool assumed = !isfinite(known.most - known.least);
    if (assumed)
        pv_job_remark(
            evidence->job, PV_LEVEL_WARNING,
            "the bound on the cost assumes that no row costs more than the dearest seen; "
            "declare a range for the inputs that the costs read, as in `number in 0..1e6`");
    json_t *out = bound_json(*certificate, evidence, evidence->all->labels, &evidence->units, known,
                             &evidence->arena);
    json_t *before = json_object_get(out, "before_batch_rules");
    if (json_is_object(before))
        out = pv_json_set(out, "before_batch_rules",
                          bound_json(json_incref(before), evidence, evidence->all->unrepaired, NULL,
                                     known, &evidence->arena));
    *certificate = pv_json_set(out, "cost_range_assumed", json_boolean(assumed));
    return PV_OK;
}
