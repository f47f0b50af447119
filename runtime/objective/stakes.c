// A label's expected cost is the sum over statements and truths of probability times amount. Most
// statements need few of the truths tried, and those that read no input are worked out only once.
#include "runtime/objective/stakes.h"

#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/data/cells/values.h"
#include "runtime/rules/trace.h"

enum { MOST_TABLE_CELLS = 1 << 20 };

// Which amounts a statement has for one label.
typedef enum shape {
    ONE_AMOUNT,     // it ignores the truth
    RIGHT_OR_WRONG, // it asks only whether the label is the truth
    BY_TRUTH,
    SHAPE_COUNT
} shape;

typedef struct term {
    const pv_statement *statement;
    shape shape;
} term;

struct pv_stakes {
    const pv_program *program;
    size_t labels, truths;
    pv_tracer tracer; // with the evaluator
    term *terms;      // those that are in no table come first
    size_t term_count, untabled;
    double *tables[SHAPE_COUNT]; // each label's amounts, summed over the others; or NULL
    double *amounts;             // scratch
    int32_t *namesakes;          // for each label, the truth of that name, or -1
    pv_arena arena;
};

static size_t width_of(const pv_stakes *self, shape kind) {
    return kind == ONE_AMOUNT ? 1 : kind == RIGHT_OR_WRONG ? 2 : self->truths;
}

static double amount_at(pv_stakes *self, const pv_statement *statement, size_t row, int32_t label,
                        int32_t truth) {
    self->tracer.at = (pv_point){.rows = {row}, .labels = {label}, .truth = truth};
    return pv_evaluate_number(self->tracer.evaluator, statement->amount, &self->tracer.at);
}

static void find_amounts(pv_stakes *self, term own, size_t row, size_t label) {
    for (size_t i = 0; i < width_of(self, own.shape); i++) {
        size_t truth = own.shape == RIGHT_OR_WRONG ? (label + i) % self->truths : i;
        self->amounts[i] = amount_at(self, own.statement, row, (int32_t)label, (int32_t)truth);
    }
}

static double expected(const pv_stakes *self, shape kind, const double *amounts, size_t label,
                       const double *probabilities) {
    if (kind == ONE_AMOUNT) return amounts[0];
    if (kind == RIGHT_OR_WRONG)
        return probabilities[label] * amounts[0] + (1 - probabilities[label]) * amounts[1];
    double sum = 0;
    for (size_t truth = 0; truth < self->truths; truth++)
        sum += probabilities[truth] * amounts[truth];
    return sum;
}

// The shape of each node. Arguments come before their users, so one pass finds them all.
static const uint8_t *find_shapes(pv_stakes *self) {
    const pv_program *program = self->program;
    uint8_t *shapes = PV_NEW(&self->arena, uint8_t, program->node_count);
    for (pv_node_id id = 0; shapes && id < program->node_count; id++) {
        const pv_node *node = &program->nodes[id];
        unsigned left = program->nodes[node->args[0]].op, right = program->nodes[node->args[1]].op;
        shapes[id] = node->op == PV_OP_TRUTH ? BY_TRUTH : ONE_AMOUNT;
        for (size_t i = 0; i < pv_ops[node->op].arity; i++)
            if (shapes[node->args[i]] > shapes[id]) shapes[id] = shapes[node->args[i]];
        bool equates = node->op == PV_OP_EQUAL || node->op == PV_OP_UNEQUAL;
        if (equates && pv_truth(program) == &program->label &&
            ((left == PV_OP_LABEL && right == PV_OP_TRUTH) ||
             (left == PV_OP_TRUTH && right == PV_OP_LABEL)))
            shapes[id] = RIGHT_OR_WRONG;
    }
    return shapes;
}

static void add_term(pv_stakes *self, term own) {
    size_t width = width_of(self, own.shape);
    term *added = &self->terms[self->term_count++];
    *added = own;
    if (self->program->nodes[own.statement->amount].reads & PV_READS_ROW ||
        (own.shape == BY_TRUTH && self->labels * width > MOST_TABLE_CELLS)) {
        *added = self->terms[self->untabled];
        self->terms[self->untabled++] = own;
        return;
    }
    double **table = &self->tables[own.shape];
    if (!*table) *table = PV_NEW(&self->arena, double, self->labels *width);
    for (size_t label = 0; *table && label < self->labels; label++) {
        find_amounts(self, own, 0, label);
        for (size_t i = 0; i < width; i++) (*table)[label * width + i] += self->amounts[i];
    }
}

static pv_status set_up(pv_stakes *self, const pv_rules *rules, pv_error *err) {
    const pv_program *program = self->program = pv_rules_program(rules);
    self->labels = pv_label_count(program);
    self->truths = pv_truth_count(program);
    self->tracer = pv_tracer_new(program, &self->arena);
    self->amounts = PV_NEW(&self->arena, double, self->truths + 1);
    self->namesakes =
        pv_values_match(pv_truth(program), program->label.values, self->labels, &self->arena);
    self->terms = PV_NEW(&self->arena, term, program->statement_count);
    const uint8_t *shapes = find_shapes(self);
    if (self->arena.failed) return pv_fail_memory(err);
    PV_TRY(pv_evaluator_new(rules, &self->tracer.evaluator, err));
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind == PV_STATEMENT_COST)
            add_term(self, (term){statement, shapes[statement->amount]});
    }
    return self->arena.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_stakes_new(const pv_rules *rules, pv_stakes **out, pv_error *err) {
    *out = pv_alloc(1, sizeof **out);
    pv_status status = *out ? set_up(*out, rules, err) : pv_fail_memory(err);
    if (status == PV_OK) return PV_OK;
    pv_stakes_free(*out);
    *out = NULL;
    return status;
}

pv_status pv_stakes_bind(pv_stakes *stakes, const pv_column *columns, pv_error *err) {
    return pv_evaluator_bind(stakes->tracer.evaluator, columns, err);
}

static pv_status fail_statement(pv_stakes *self, const pv_statement *statement, pv_error *err) {
    const pv_program *program = self->program;
    pv_tracer_clear(&self->tracer);
    pv_trace(&self->tracer, statement->amount);
    size_t input = 0;
    while (input < program->input_count && !(self->tracer.inputs[input] & PV_TRACED_MISSING))
        input++;
    bool named = input < program->input_count;
    return pv_fail(err, PV_ERROR_DATA, "the cost of `%s` in rule `%s` is unknown%s%s%s",
                   pv_show_text(program->label.values[self->tracer.at.labels[0]]).text,
                   pv_show_text(pv_text_of(program->rules[statement->rule].name)).text,
                   named ? ", because `" : "", named ? program->inputs[input].name : "",
                   named ? "` is missing" : "");
}

static pv_status fail_unknown(pv_stakes *self, size_t row, size_t label, pv_error *err) {
    for (const term *each = self->terms; each < self->terms + self->term_count; each++)
        for (int32_t truth = 0; truth < (int32_t)self->truths; truth++)
            if (isnan(amount_at(self, each->statement, row, (int32_t)label, truth)))
                return fail_statement(self, each->statement, err);
    return pv_fail(err, PV_ERROR_DATA, "the costs of `%s` add up to more than a number can hold",
                   pv_show_text(self->program->label.values[label]).text);
}

pv_status pv_stakes_weigh(pv_stakes *stakes, size_t row, const double *probabilities, double *costs,
                          double *scores, pv_error *err) {
    double least = INFINITY; // of the costs other than 0, to stand in for the size of those
    pv_evaluator_gave_up(stakes->tracer.evaluator);
    for (size_t label = 0; label < stakes->labels; label++) {
        double cost = 0;
        for (shape kind = 0; kind < SHAPE_COUNT; kind++)
            if (stakes->tables[kind])
                cost +=
                    expected(stakes, kind, stakes->tables[kind] + label * width_of(stakes, kind),
                             label, probabilities);
        for (size_t i = 0; i < stakes->untabled; i++) {
            find_amounts(stakes, stakes->terms[i], row, label);
            cost += expected(stakes, stakes->terms[i].shape, stakes->amounts, label, probabilities);
        }
        if (!isfinite(cost)) return fail_unknown(stakes, row, label, err);
        if (cost != 0 && fabs(cost) < least) least = fabs(cost);
        costs[label] = cost;
    }
    if (pv_evaluator_gave_up(stakes->tracer.evaluator))
        return pv_fail(err, PV_ERROR_DATA,
                       "a cost is unknown, because a pattern reached its work limit");
    if (isinf(least)) least = 1;
    for (size_t label = 0; label < stakes->labels; label++) {
        int32_t namesake = stakes->namesakes[label];
        double doubt = namesake < 0 ? 1 : 1 - probabilities[namesake];
        double size = costs[label] == 0 ? least : fabs(costs[label]);
        scores[label] = -costs[label] - PV_TIE_SHARE * size * doubt;
    }
    return PV_OK;
}

double pv_stakes_cost(pv_stakes *stakes, size_t row, int32_t label, int32_t truth) {
    double cost = 0;
    for (size_t i = 0; i < stakes->term_count; i++) {
        double amount = amount_at(stakes, stakes->terms[i].statement, row, label, truth);
        if (label >= 0 || !isnan(amount)) cost += amount; // A fallback has no attributes.
    }
    return pv_evaluator_gave_up(stakes->tracer.evaluator) ? NAN : cost;
}

void pv_stakes_free(pv_stakes *stakes) {
    if (!stakes) return;
    pv_evaluator_free(stakes->tracer.evaluator);
    pv_arena_free(&stakes->arena);
    free(stakes);
}

void pv_stakes_warn_of_unpriced(const pv_job *job, uint64_t unpriced, uint64_t rows, double mean) {
    if (!unpriced) return;
    pv_job_remark(job, PV_LEVEL_WARNING,
                  "the mean cost counts %s of %s as 0, since they got no label and no `cost` "
                  "applies to them%s%s. To price them, rule out every label, as in `cost 5 when "
                  "label != A and label != B`",
                  pv_show_count(unpriced).text, pv_show_counted(rows, "row").text,
                  unpriced < rows ? "; over the others it is " : "",
                  unpriced < rows
                      ? pv_show_figure(mean * (double)rows / (double)(rows - unpriced), false).text
                      : "");
}
