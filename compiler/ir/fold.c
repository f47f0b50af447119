// Operations on numbers and text, worked out at once where their arguments are constant.
#include <math.h>

#include "compiler/ir/builder.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/rules/machine/arithmetic.h"

static pv_type result_type(pv_op op) {
    char letter = pv_ops[op].signature[0];
    return letter == 'c' ? PV_TYPE_BOOL : letter == 't' ? PV_TYPE_TEXT : PV_TYPE_NUMBER;
}

static bool is_unknown(const pv_builder *ir, pv_node_id id) {
    pv_node node = pv_ir_node(ir, id);
    return (node.op == PV_OP_NUMBER && isnan(node.number)) ||
           (node.op == PV_OP_TEXT && node.refs[0] == PV_NONE);
}

static pv_node_id unknown(pv_builder *ir, pv_type type) {
    if (type == PV_TYPE_BOOL) return PV_NODE_FALSE;
    return type == PV_TYPE_NUMBER ? pv_ir_number(ir, NAN) : pv_ir_stored_text(ir, PV_NONE);
}

static pv_text normal_form(pv_builder *ir, pv_op form, pv_text text) {
    return pv_text_normalise(text, form == PV_OP_FOLD, pv_program_levels(ir->program),
                             &ir->scratch);
}

uint32_t pv_ir_normal_field(pv_builder *ir, pv_op form, uint32_t lookup, uint32_t field) {
    if (pv_ir_failed(ir)) return PV_NONE;
    pv_question question = {PV_ASK_NORMAL_FIELD, {form, lookup, field}};
    uint32_t answer = pv_ir_recall(ir, question);
    if (answer != PV_NONE) return answer;

    size_t rows = ir->program->lookups[lookup].rows;
    const uint32_t *cells = ir->program->lookups[lookup].fields[field].strings;
    uint32_t *normal = pv_alloc(ir->strings.count, sizeof *normal); // one more than its string
    ir->out_of_memory |= !normal;
    bool changed = false;
    for (size_t row = 0; row < rows && normal; row++) {
        uint32_t cell = cells[row];
        if (cell == PV_NONE || normal[cell]) continue;
        pv_text before = ir->strings.items[cell], after = normal_form(ir, form, before);
        normal[cell] = 1 + (pv_text_equal(before, after) ? cell : pv_ir_string(ir, after));
        changed |= normal[cell] != cell + 1;
    }
    pv_lookup_field *derived = changed ? pv_ir_add_field(ir, lookup, NULL, PV_TYPE_TEXT) : NULL;
    for (size_t row = 0; row < rows && derived; row++)
        derived->strings[row] = cells[row] == PV_NONE ? PV_NONE : normal[cells[row]] - 1;
    free(normal);
    return pv_ir_remember(ir, question, derived ? pv_ir_last_field(ir, lookup) : field);
}

static pv_node_id normalise(pv_builder *ir, pv_op form, pv_node_id id) {
    pv_node node = pv_ir_node(ir, id);
    pv_text text;
    if (pv_ir_is_text(ir, id, &text)) return pv_ir_text(ir, normal_form(ir, form, text));
    if (node.op == PV_OP_FIELD) {
        uint32_t field = pv_ir_normal_field(ir, form, node.refs[0], node.refs[1]);
        return pv_ir_field(ir, node.refs[0], field, node.args[0]);
    }
    bool clean =
        node.op == PV_OP_ITEM ||
        (node.op == PV_OP_INPUT && !(ir->program->inputs[node.refs[0]].flags & PV_INPUT_EXACT));
    if (node.op == form || (form == PV_OP_CLEAN && clean)) return id;
    return pv_ir_intern(ir, (pv_node){.op = form, .type = PV_TYPE_TEXT, .args = {id}});
}

pv_node_id pv_ir_unary(pv_builder *ir, pv_op op, pv_node_id a) {
    double number;
    pv_text text;
    if (is_unknown(ir, a)) return unknown(ir, result_type(op));
    if (op == PV_OP_CLEAN || op == PV_OP_FOLD) return normalise(ir, op, a);
    if (pv_ir_is_number(ir, a, &number)) return pv_ir_number(ir, pv_calculate(op, number, 0));
    if (op == PV_OP_LENGTH && pv_ir_is_text(ir, a, &text))
        return pv_ir_number(ir, (double)pv_text_points(text));
    return pv_ir_intern(ir, (pv_node){.op = op, .type = result_type(op), .args = {a}});
}

static pv_node_id fold_texts(pv_builder *ir, pv_op op, pv_text a, pv_text b) {
    if (op == PV_OP_JOIN) {
        pv_buffer_clear(&ir->scratch);
        pv_buffer_add(&ir->scratch, a.data, a.size);
        pv_buffer_add(&ir->scratch, b.data, b.size);
        return pv_ir_text(ir, pv_buffer_view(&ir->scratch));
    }
    if (op == PV_OP_HAS_WORD) return pv_unicode_has_word(a, b);
    if (op == PV_OP_ENDS_WITH && b.size <= a.size) a.data += a.size - b.size;
    if (op != PV_OP_TEXT_EQUAL && b.size <= a.size) a.size = b.size;
    return pv_text_equal(a, b);
}

static bool is_constant(const pv_builder *ir, pv_node_id id) {
    pv_op op = pv_ir_node(ir, id).op;
    return op == PV_OP_NUMBER || op == PV_OP_TEXT;
}

pv_node_id pv_ir_binary(pv_builder *ir, pv_op op, pv_node_id a, pv_node_id b) {
    pv_type type = result_type(op);
    double x, y;
    pv_text left, right;
    if (pv_ir_failed(ir)) return PV_NODE_FALSE;
    if (is_unknown(ir, a) || is_unknown(ir, b)) return unknown(ir, type);
    if (pv_ir_is_number(ir, a, &x) && pv_ir_is_number(ir, b, &y)) {
        return type == PV_TYPE_BOOL ? pv_compare(op, x, y)
                                    : pv_ir_number(ir, pv_calculate(op, x, y));
    }
    if (pv_ir_is_text(ir, a, &left) && pv_ir_is_text(ir, b, &right))
        return fold_texts(ir, op, left, right);
    if (a == b && (op == PV_OP_MIN || op == PV_OP_MAX)) return a;

    // Equalities are stored one way round: a constant second, else the older node first.
    bool symmetric = op == PV_OP_EQUAL || op == PV_OP_UNEQUAL || op == PV_OP_TEXT_EQUAL;
    bool swap = symmetric && !is_constant(ir, b) && (is_constant(ir, a) || b < a);
    return pv_ir_intern(ir,
                        (pv_node){.op = op, .type = type, .args = {swap ? b : a, swap ? a : b}});
}

pv_node_id pv_ir_replace(pv_builder *ir, pv_node_id text, pv_node_id old, pv_node_id new) {
    pv_text rest, from, to;
    if (is_unknown(ir, text) || is_unknown(ir, old) || is_unknown(ir, new))
        return unknown(ir, PV_TYPE_TEXT);
    if (!pv_ir_is_text(ir, text, &rest) || !pv_ir_is_text(ir, old, &from) ||
        !pv_ir_is_text(ir, new, &to)) {
        pv_node node = {.op = PV_OP_REPLACE, .type = PV_TYPE_TEXT, .args = {text, old, new}};
        return pv_ir_intern(ir, node);
    }
    pv_buffer_clear(&ir->scratch);
    // The work is counted first, since each `old` may grow.
    if (from.size && !pv_ir_spend(ir, rest.size / from.size * (to.size / 16))) return PV_NODE_FALSE;
    pv_text_replace(rest, from, to, &ir->scratch);
    return pv_ir_text(ir, pv_buffer_view(&ir->scratch));
}

pv_node_id pv_ir_affix(pv_builder *ir, pv_op op, pv_node_id text, uint32_t count) {
    pv_text whole;
    if (is_unknown(ir, text)) return unknown(ir, PV_TYPE_TEXT);
    if (!pv_ir_is_text(ir, text, &whole))
        return pv_ir_intern(
            ir, (pv_node){.op = op, .type = PV_TYPE_TEXT, .args = {text}, .refs = {count}});
    whole = pv_unicode_end(whole, count, op == PV_OP_SUFFIX);
    pv_buffer_clear(&ir->scratch);
    pv_buffer_add(&ir->scratch, whole.data, whole.size);
    return pv_ir_text(ir, pv_buffer_view(&ir->scratch));
}

pv_node_id pv_ir_select(pv_builder *ir, pv_node_id condition, pv_node_id yes, pv_node_id no) {
    if (condition == PV_NODE_TRUE || yes == no) return yes;
    if (condition == PV_NODE_FALSE) return no;
    pv_node node = {
        .op = PV_OP_SELECT, .type = pv_ir_node(ir, yes).type, .args = {condition, yes, no}};
    return pv_ir_intern(ir, node);
}

pv_node_id pv_ir_in_set(pv_builder *ir, pv_node_id number, uint32_t set) {
    if (pv_ir_failed(ir)) return PV_NODE_FALSE;
    const pv_set *members = &ir->program->sets[set];
    double constant;
    if (members->count == 0 || is_unknown(ir, number)) return PV_NODE_FALSE;
    if (pv_ir_is_number(ir, number, &constant)) return pv_set_has(members, constant);
    if (members->count == 1)
        return pv_ir_binary(ir, PV_OP_EQUAL, number, pv_ir_number(ir, members->members[0]));
    return pv_ir_intern(ir, (pv_node){.op = PV_OP_IN_SET, .args = {number}, .refs = {set}});
}

pv_node_id pv_ir_matches(pv_builder *ir, pv_node_id text, uint32_t pattern) {
    if (is_unknown(ir, text)) return PV_NODE_FALSE;
    return pv_ir_intern(ir, (pv_node){.op = PV_OP_MATCHES, .args = {text}, .refs = {pattern}});
}

pv_node_id pv_ir_field(pv_builder *ir, uint32_t lookup, uint32_t field, pv_node_id row) {
    if (pv_ir_failed(ir)) return PV_NODE_FALSE;
    const pv_lookup *owner = &ir->program->lookups[lookup];
    const pv_lookup_field *cells = &owner->fields[field];
    pv_node at = pv_ir_node(ir, row);
    // There are no constant lists, so a list stays in its table.
    if (at.op != PV_OP_NUMBER || cells->type == PV_TYPE_LIST) {
        pv_node node = {
            .op = PV_OP_FIELD, .type = cells->type, .args = {row}, .refs = {lookup, field}};
        return pv_ir_intern(ir, node);
    }
    if (!(at.number >= 0 && at.number < (double)owner->rows)) return unknown(ir, cells->type);
    if (cells->numbers) return pv_ir_number(ir, cells->numbers[(size_t)at.number]);
    return pv_ir_stored_text(ir, cells->strings[(size_t)at.number]);
}

pv_node_id pv_ir_find(pv_builder *ir, uint32_t lookup, uint32_t field, pv_node_id value) {
    if (is_unknown(ir, value)) return unknown(ir, PV_TYPE_NUMBER);
    pv_node node = {
        .op = PV_OP_FIND, .type = PV_TYPE_NUMBER, .args = {value}, .refs = {lookup, field}};
    return pv_ir_intern(ir, node);
}
