// The value of a number or condition for the current rows, labels and variables.
#include "runtime/rules/machine/machine.h"

// Number `at` of a row. A column that was not given is unknown.
static double element_of(pv_scratch *self, uint32_t input, size_t row, size_t at) {
    const pv_input *declared = &self->plan->inputs[input];
    if (row >= self->columns[input].length) return NAN;
    if (pv_input_is_coded(declared)) {
        int32_t code = pv_fetch_code(self, input, row);
        return (uint32_t)code < pv_input_code_count(declared) ? (double)code : NAN;
    }
    const pv_column *column = &self->columns[input];
    double number;
    if (column->storage == PV_FLOAT64 && !column->validity && !pv_input_mark_count(declared))
        number = ((const double *)column->values)[(column->offset + row) * declared->width + at];
    else
        pv_fetch_values(declared, column, row * declared->width + at, 1, &number);
    return pv_finite(number);
}

static double extreme_of(pv_scratch *self, const pv_node *node) {
    size_t row = self->rows[node->refs[1]];
    double best = element_of(self, node->refs[0], row, 0);
    for (size_t i = 1; i < self->plan->inputs[node->refs[0]].width; i++) {
        double number = element_of(self, node->refs[0], row, i);
        best = node->op == PV_OP_VECTOR_MIN ? pv_min(best, number) : pv_max(best, number);
    }
    return best;
}

static double add_squares(pv_scratch *self, double sum, const uint32_t inputs[2],
                          size_t other_row) {
    for (size_t i = 0; i < self->plan->inputs[inputs[0]].width; i++) {
        double gap = element_of(self, inputs[0], self->rows[0], i) -
                     element_of(self, inputs[1], other_row, i);
        sum += pv_finite(gap * gap); // which also keeps any compiler from fusing them
    }
    return sum;
}

// The sum over a set of labels or inputs.
static double total_of(pv_scratch *self, const pv_node *node) {
    pv_slice set = self->plan->sets.at[node->refs[0]];
    double sum = 0;
    for (size_t i = 0; i < set.count; i++) {
        uint32_t member = (uint32_t)self->plan->numbers.at[set.at + i];
        if (node->op == PV_OP_PROBABILITY)
            sum += self->probabilities ? self->probabilities[member] : NAN;
        else
            sum = add_squares(self, sum, (uint32_t[]){member, member}, self->rows[1]);
    }
    return sum;
}

static double length_of(pv_scratch *self, pv_node_id id) {
    pv_text text = pv_text_value(self, id), item;
    if (!text.data) return NAN;
    size_t count = 0;
    if (self->plan->nodes.at[id].type == PV_TYPE_LIST)
        while (pv_list_next(&text, &item)) count++;
    else
        for (size_t i = 0; i < text.size; i++) count += (text.data[i] & 0xC0) != 0x80;
    return (double)count;
}

static inline double number_in(const pv_plan *plan, const pv_node *field, size_t row) {
    const char *cells = plan->cells[plan->tables.at[field->refs[0]].fields + field->refs[1]];
    double number;
    memcpy(&number, cells + row * sizeof number, sizeof number);
    return number;
}

static double field_number(pv_scratch *self, const pv_node *node) {
    const pv_plan *plan = self->plan;
    const pv_table_plan *table = &plan->tables.at[node->refs[0]];
    double row = pv_number_of(self, node->args[0]);
    if (!(row >= 0 && row < table->rows)) return NAN;
    return number_in(plan, node, (size_t)row);
}

static double first_row_with(pv_scratch *self, pv_node_id id) {
    const pv_plan *plan = self->plan;
    double room;
    pv_text key = pv_key_of(self, plan->nodes.at[id].args[0], &room);
    if (!key.data) return NAN;
    uint32_t entry = pv_index_find(plan, plan->hints.at[id].finder, key);
    return entry ? (double)plan->words.at[pv_entry_members(plan, entry).at] : -1;
}

// How many items meet the condition, up to `most`. NaN for an unknown list.
static double count_items(pv_scratch *self, const pv_node *node, size_t most) {
    pv_text rest = pv_text_value(self, node->args[0]), item;
    if (!rest.data) return NAN;
    pv_text outer = self->variables[node->refs[0]].item;
    size_t found = 0;
    while (found < most && pv_list_next(&rest, &item)) {
        pv_set_item(self, node->refs[0], item);
        found += pv_number_of(self, node->args[1]) != 0;
    }
    pv_set_item(self, node->refs[0], outer);
    return (double)found;
}

// Not inlined, so that what needs no working out pays for no large frame.
__attribute__((noinline)) static double work_out(pv_scratch *self, pv_node_id id) {
    const pv_plan *plan = self->plan;
    const pv_node *node = &plan->nodes.at[id];
    pv_node_id a = node->args[0], b = node->args[1];
    switch ((pv_op)node->op) {
    case PV_OP_INPUT: return element_of(self, node->refs[0], self->rows[node->refs[1]], 0);
    case PV_OP_TRUTH: return self->truth;
    case PV_OP_PROBABILITY: return pv_finite(total_of(self, node));
    case PV_OP_LOSS: return pv_finite(self->loss);
    case PV_OP_HINGE: return pv_finite(self->hinge);
    case PV_OP_SHIFT: return pv_finite(self->shift);
    case PV_OP_NOT: return pv_number_of(self, a) == 0;
    case PV_OP_AND: return pv_number_of(self, a) != 0 && pv_number_of(self, b) != 0;
    case PV_OP_OR: return pv_number_of(self, a) != 0 || pv_number_of(self, b) != 0;
    case PV_OP_SELECT: return pv_number_of(self, pv_number_of(self, a) != 0 ? b : node->args[2]);
    case PV_OP_KNOWN:
        if (plan->nodes.at[a].type == PV_TYPE_NUMBER) return !isnan(pv_number_of(self, a));
        return pv_text_value(self, a).data != NULL;
    case PV_OP_IN_SET: {
        pv_slice set = plan->sets.at[node->refs[0]];
        return pv_is_among(plan->numbers.at + set.at, set.count, pv_number_of(self, a));
    }
    case PV_OP_LENGTH: return length_of(self, a);
    case PV_OP_TEXT_EQUAL:
    case PV_OP_STARTS_WITH:
    case PV_OP_ENDS_WITH:
    case PV_OP_MATCHES:
    case PV_OP_HAS_WORD:
    case PV_OP_LIST_HAS: return pv_text_test(self, node);
    case PV_OP_FIELD: return field_number(self, node);
    case PV_OP_FIND: return first_row_with(self, id);
    case PV_OP_ANY_ROW: return pv_find_row(self, id, false) != PV_NONE;
    case PV_OP_ANY_ITEM: return count_items(self, node, 1) > 0;
    case PV_OP_COUNT_ROWS: return pv_count_rows(self, id);
    case PV_OP_COUNT_ITEMS: return count_items(self, node, SIZE_MAX);
    case PV_OP_VECTOR_MIN:
    case PV_OP_VECTOR_MAX: return extreme_of(self, node);
    case PV_OP_VECTOR_DISTANCE:
        return pv_finite(sqrt(add_squares(self, 0, node->refs, self->rows[0])));
    case PV_OP_ROW_DISTANCE: return pv_finite(sqrt(total_of(self, node)));
    case PV_OP_LESS:
    case PV_OP_AT_MOST:
    case PV_OP_EQUAL:
    case PV_OP_UNEQUAL: return pv_compare(node->op, pv_number_of(self, a), pv_number_of(self, b));
    case PV_ANY_FUNCTION:
        return pv_calculate(node->op, pv_number_of(self, a), pv_number_of(self, b));
    // pv_number_of answers these itself, and pv_text_value the rest.
    case PV_OP_FALSE:
    case PV_OP_TRUE:
    case PV_OP_NUMBER:
    case PV_OP_LABEL:
    case PV_OP_ROW:
    case PV_OP_TEXT:
    case PV_OP_ITEM:
    case PV_OP_CLEAN:
    case PV_OP_FOLD:
    case PV_OP_JOIN:
    case PV_OP_PREFIX:
    case PV_OP_SUFFIX:
    case PV_OP_REPLACE: break;
    }
    abort();
}

PV_SHARED double pv_number_of(pv_scratch *self, pv_node_id id) {
    const pv_node *node = &self->plan->nodes.at[id];
    switch (node->op) {
    case PV_OP_FALSE: return 0;
    case PV_OP_TRUE: return 1;
    case PV_OP_NUMBER: return node->number;
    case PV_OP_LABEL: return self->labels[node->refs[0]];
    case PV_OP_ROW: return self->variables[node->refs[0]].row;
    case PV_OP_FIELD: { // The row that a search is trying is quicker to read than to remember.
        const pv_node *at = &self->plan->nodes.at[node->args[0]];
        if (at->op != PV_OP_ROW) break;
        uint32_t row = self->variables[at->refs[0]].row;
        return row < self->plan->tables.at[node->refs[0]].rows ? number_in(self->plan, node, row)
                                                               : NAN;
    }
    default: break;
    }
    pv_memo *memo = &self->memos[id];
    if (!pv_is_current(self, node, memo->time)) {
        memo->number = work_out(self, id);
        memo->time = self->clock;
    }
    return memo->number;
}
