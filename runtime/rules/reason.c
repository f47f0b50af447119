#include "runtime/rules/reason.h"

#include <ctype.h>
#include <math.h>

#include "runtime/base/list.h"
#include "runtime/base/text.h"

static const char missing[] = "missing";

void pv_reason_write_number(double number, pv_input_type shown_as, pv_buffer *out) {
    if (isnan(number))
        pv_buffer_puts(out, missing);
    else if (shown_as == PV_INPUT_BOOL)
        pv_buffer_puts(out, number != 0 ? "yes" : "no");
    else if (shown_as == PV_INPUT_DATE)
        pv_buffer_puts(out, pv_show_date(number).text);
    else if (shown_as == PV_INPUT_DATETIME)
        pv_buffer_puts(out, pv_show_moment(number).text);
    else
        pv_buffer_puts(out, pv_show_number(number).text);
}

static int order_of(double a, double b) {
    return (a > b) - (a < b);
}

typedef struct rounding {
    const pv_program *program;
    pv_evaluator *evaluator;
    const pv_point *at;
    double value, rounded;
    size_t budget; // nodes, since shared ones are met again
} rounding;

// Whether some comparison in the condition is so close that the rounding could hide how it went:
// the reader may know a limit that the sentence leaves out. Lowering may have moved a factor or a
// term across the comparison, so closeness is judged both in size and as a share.
static bool crosses_limit(rounding *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id];
    if (!self->budget) return false;
    self->budget--;
    if (pv_op_is(node->op, PV_CLASS_COMPARISON) && pv_ops[node->op].arity == 2 &&
        !node->variables) {
        double a = pv_evaluate_number(self->evaluator, node->args[0], self->at);
        double b = pv_evaluate_number(self->evaluator, node->args[1], self->at);
        double reach = 2 * fabs(self->rounded - self->value), gap = fabs(a - b);
        if (gap > 1e-11 * fmax(fabs(a), fabs(self->value)) &&
            gap <= reach * fmax(1, fabs(a / self->value)))
            return true;
    }
    for (size_t i = 0; node->type == PV_TYPE_BOOL && i < pv_ops[node->op].arity; i++)
        if (crosses_limit(self, node->args[i])) return true;
    return false;
}

// Whether a rounded value lies on the same side as the true one of each other number in the
// sentence and its rule, so that it never reads "0.45, above 0.45".
static bool keeps_order(const pv_program *program, const pv_rule *rule, pv_evaluator *evaluator,
                        const pv_point *at, double value, double rounded) {
    for (const char *next = rule->reason.data; *next;) {
        char *end = (char *)next + 1;
        if (isdigit((unsigned char)*next)) {
            double written = pv_parse_double(next, &end);
            if (order_of(fabs(value), written) != order_of(fabs(rounded), written)) return false;
        }
        next = end;
    }
    for (size_t i = 0; i < rule->value_count; i++) {
        pv_node_id node = rule->values[i].node;
        if (program->nodes[node].type != PV_TYPE_NUMBER) continue;
        double other = pv_evaluate_number(evaluator, node, at);
        // The other may be rounded as far, from the opposite side.
        if (other != value && fabs(other - value) <= 20 * fabs(rounded - value)) return false;
    }
    rounding self = {program, evaluator, at, value, rounded, .budget = 1000};
    for (size_t i = 0; i < rule->statement_count && self.budget; i++) {
        const pv_statement *statement = &program->statements[rule->first_statement + i];
        bool is_of_row =
            statement->kind == PV_STATEMENT_ROW || statement->kind == PV_STATEMENT_AVOID;
        if (is_of_row && crosses_limit(&self, statement->condition)) return false;
    }
    return true;
}

// A computed number gets three digits, or two decimals if that is more, and then what it needs.
static double shorten(const pv_program *program, const pv_rule *rule, pv_evaluator *evaluator,
                      const pv_point *at, double value) {
    enum { LEAST_DIGITS = 3, MOST_DIGITS = 14 };
    if (isnan(value) || value == floor(value)) return value;
    int whole_digits = (int)floor(log10(fabs(value))) + 1;
    double rounded = value;
    for (int digits = (int)fmax(LEAST_DIGITS, whole_digits + 2); digits <= MOST_DIGITS; digits++) {
        double scale = pow(10, digits - whole_digits);
        if (scale > 1e22) break; // It would not be exact.
        rounded = round(value * scale) / scale;
        if (keeps_order(program, rule, evaluator, at, value, rounded)) break;
    }
    return rounded;
}

static void write_text(pv_text text, bool is_list, pv_buffer *out) {
    size_t start = out->size;
    if (!text.data) {
        pv_buffer_puts(out, missing);
    } else if (!is_list) {
        pv_buffer_add(out, text.data, text.size);
    } else {
        for (pv_text item; pv_list_next(&text, &item);)
            pv_buffer_printf(out, "%s%.*s", out->size > start ? ", " : "", (int)item.size,
                             item.data);
        if (out->size == start) pv_buffer_puts(out, "none");
    }
}

void pv_reason_write(const pv_program *program, const pv_rule *rule, pv_evaluator *evaluator,
                     const pv_point *at, pv_buffer *out) {
    size_t done = 0;
    for (size_t i = 0; i < rule->value_count; i++) {
        const pv_reason_value *value = &rule->values[i];
        const pv_node *node = &program->nodes[value->node];
        pv_buffer_add(out, rule->reason.data + done, value->offset - done);
        done = (size_t)value->offset + value->size;
        if (node->type != PV_TYPE_NUMBER) {
            write_text(pv_evaluate_text(evaluator, value->node, at), node->type == PV_TYPE_LIST,
                       out);
            continue;
        }
        double number = pv_evaluate_number(evaluator, value->node, at);
        if (value->shown_as == PV_INPUT_NUMBER && node->op != PV_OP_INPUT)
            number = shorten(program, rule, evaluator, at, number);
        pv_reason_write_number(number, value->shown_as, out);
        if (!isnan(number) && value->size && rule->reason.data[done - 1] == '%')
            pv_buffer_puts(out, "%");
    }
    if (done < rule->reason.size)
        pv_buffer_add(out, rule->reason.data + done, rule->reason.size - done);
}
