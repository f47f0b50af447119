// Encodes `any` and `count` over the rows of a table.
#include "compiler/prove/encode/encoder.h"

// What a search gives on just these rows of its table: how many match, or 1 if any does. Both sides
// get the same unknown for the same search of the same cells, for labels of the same name.
static pv_symbolic search_of(pv_coder *coder, const pv_node *node, uint32_t shape, size_t rows) {
    pv_text label = {0};
    if (node->reads & PV_READS_LABEL && coder->at.label >= 0)
        label =
            pv_value_key(&pv_coder_program(coder)->label, (size_t)coder->at.label, &coder->arena);
    uint64_t key[] = {UINT64_MAX, shape, label.data ? (uint64_t)pv_code_of(coder, label) : 0,
                      coder->at.blanked ? coder->at.blank : UINT64_MAX, (uint32_t)coder->at.truth};
    pv_symbolic *value = pv_coder_stored(coder, key, PV_COUNT(key));
    double most = node->op == PV_OP_ANY_ROW ? rows > 0 : (double)rows;
    if (!value->known) *value = pv_fresh_number(coder, 0, most, true);
    return *value;
}

// The rows that both sides have are one unknown, so where no changed row can match, both sides
// get the very same term.
static pv_symbolic sketch_search(pv_coder *coder, pv_node_id id, const pv_row_order *order) {
    pv_solver *solver = &coder->solver;
    const pv_node *node = &pv_coder_program(coder)->nodes[id];
    size_t shared = pv_coder_program(coder)->lookups[node->refs[1]].rows - order->changed;
    uint32_t *shape = &coder->memos[coder->at.side][coder->at.blanked][id].shared_shape;
    if (!*shape)
        *shape = pv_shape_of_search(&coder->shapes, coder->at.side, id,
                                    order->rows + order->changed, shared);
    pv_symbolic count = search_of(coder, node, *shape, shared);
    pv_symbolic outer = coder->at.variables[node->refs[0]];
    pv_junction any = {.any = true};
    for (size_t i = 0; i < order->changed && !coder->late; i++) {
        pv_coder_bind(coder, node->refs[0], pv_symbolic_constant(coder, order->rows[i]));
        pv_formula found = pv_encode_condition(coder, node->args[0]);
        coder->changes_met += found != solver->no && node->reads & PV_READS_LABEL;
        if (node->op == PV_OP_ANY_ROW) pv_junction_add(solver, &any, found);
        if (node->op == PV_OP_COUNT_ROWS) count = pv_count_one_more(coder, count, found);
    }
    pv_coder_bind(coder, node->refs[0], outer);
    if (node->op == PV_OP_COUNT_ROWS) return count;
    return pv_as_value(
        pv_z3_or(solver, pv_junction_end(solver, &any), pv_is_number(coder, count, 1)));
}

// Of a long table only the first rows that could match are spelt out.
static pv_formula encode_any_row(pv_coder *coder, pv_node_id id, const pv_node *node) {
    pv_solver *solver = &coder->solver;
    size_t rows = pv_coder_program(coder)->lookups[node->refs[1]].rows, row = 0;
    pv_symbolic outer = coder->at.variables[node->refs[0]];
    pv_junction any = {.any = true};
    pv_formula last = NULL;
    // Far more, if that is done once and not for each label or variable.
    size_t most =
        node->variables || node->reads & PV_READS_LABEL ? PV_MOST_CASES : coder->most_parts;
    const pv_row_order *order =
        rows > most ? pv_coder_row_order(coder, coder->at.side, node->refs[1]) : NULL;
    for (; row < rows && !any.settled && any.count < most && !coder->late; row++) {
        size_t which = order ? order->rows[row] : row;
        pv_coder_bind(coder, node->refs[0], pv_symbolic_constant(coder, (double)which));
        pv_formula found = pv_encode_condition(coder, node->args[0]);
        if (found != last) pv_junction_add(solver, &any, found);
        last = found;
    }
    pv_coder_bind(coder, node->refs[0], outer);
    if (row < rows && !any.settled) {
        coder->abridged = true;
        pv_formula later = node->variables
                               ? pv_fresh_condition(coder)
                               : pv_is_number(coder, pv_encode_opaque(coder, id, 0, 1, true), 1);
        coder->hopes = pv_z3_and(solver, coder->hopes, pv_z3_not(solver, later));
        return pv_z3_or(solver, pv_coder_end_junction(coder, &any), later);
    }
    return pv_coder_end_junction(coder, &any);
}

// Likewise. Of the later rows, any number may count.
static pv_symbolic encode_count_rows(pv_coder *coder, pv_node_id id, const pv_node *node) {
    size_t rows = pv_coder_program(coder)->lookups[node->refs[1]].rows, row = 0;
    pv_symbolic outer = coder->at.variables[node->refs[0]], count = pv_symbolic_constant(coder, 0);
    const pv_row_order *order =
        rows > PV_MOST_CASES ? pv_coder_row_order(coder, coder->at.side, node->refs[1]) : NULL;
    for (size_t cases = 0; row < rows && cases < PV_MOST_CASES && !coder->late; row++) {
        size_t which = order ? order->rows[row] : row;
        pv_coder_bind(coder, node->refs[0], pv_symbolic_constant(coder, (double)which));
        pv_formula found = pv_encode_condition(coder, node->args[0]);
        cases += found != coder->solver.no;
        count = pv_count_one_more(coder, count, found);
    }
    pv_coder_bind(coder, node->refs[0], outer);
    if (row == rows) return count;
    coder->abridged = true;
    double most = (double)(rows - row);
    pv_symbolic later;
    if (node->variables) {
        later = pv_fresh_number(coder, 0, most, true);
    } else if (order) { // Equal searches may now leave different rows for later.
        uint32_t shape =
            pv_shape_of_search(&coder->shapes, coder->at.side, id, order->rows + row, rows - row);
        later = search_of(coder, node, shape, rows - row);
    } else {
        later = pv_encode_opaque(coder, id, 0, most, true);
    }
    coder->hopes = pv_z3_and(&coder->solver, coder->hopes, pv_is_number(coder, later, 0));
    return pv_coder_apply(coder, &(pv_operation){.op = PV_OP_ADD},
                          (pv_symbolic[]){count, later, pv_symbolic_constant(coder, 0)});
}

pv_symbolic pv_encode_search(pv_coder *coder, pv_node_id id, const pv_node *node) {
    const pv_row_order *order = coder->sketching && !node->variables
                                    ? pv_coder_row_order(coder, coder->at.side, node->refs[1])
                                    : NULL;
    if (order && order->changed <= PV_MOST_CASES) return sketch_search(coder, id, order);
    if (node->op == PV_OP_COUNT_ROWS) return encode_count_rows(coder, id, node);
    return pv_as_value(encode_any_row(coder, id, node));
}
