// Encodes expressions, one candidate label at a time, so that all that depends on it folds away.
#include <float.h>
#include <math.h>

#include "compiler/prove/encode/encoder.h"
#include "runtime/base/job.h"
#include "runtime/base/text.h"

const pv_program *pv_coder_program(const pv_coder *coder) {
    return coder->space->sides[coder->at.side].program;
}

void pv_coder_move(pv_coder *coder, uint8_t side, bool blanked, int32_t label) {
    if (coder->at.blank != coder->space->blank) coder->blank_stamp = ++coder->clock;
    if (coder->at.label != label) coder->label_stamp = ++coder->clock;
    coder->at.blank = coder->space->blank;
    coder->at.side = side;
    coder->at.blanked = blanked;
    coder->at.label = label;
}

void pv_coder_suppose(pv_coder *coder, int32_t truth) {
    if (coder->at.truth != truth) coder->label_stamp = ++coder->clock;
    coder->at.truth = truth;
}

void pv_coder_bind(pv_coder *coder, uint32_t variable, pv_symbolic value) {
    coder->at.variables[variable] = value;
    coder->variable_stamp = ++coder->clock;
}

void pv_coder_restore(pv_coder *coder, const pv_setting *setting) {
    pv_coder_move(coder, setting->side, setting->blanked, setting->label);
    pv_coder_suppose(coder, setting->truth);
    memcpy(coder->at.variables, setting->variables, sizeof setting->variables);
    coder->variable_stamp = ++coder->clock;
}

// A category whose values another input lists in another order.
static pv_symbolic renumber(pv_coder *coder, pv_symbolic value, const int32_t *positions,
                            size_t count) {
    bool same = true;
    for (size_t i = 0; i < count; i++) same &= positions[i] == (int32_t)i;
    if (same) return value;
    pv_symbolic result = pv_symbolic_constant(coder, positions[0]);
    for (size_t i = 1; i < count; i++) {
        result = pv_symbolic_either(coder, pv_is_number(coder, value, (double)i),
                                    pv_symbolic_constant(coder, positions[i]), result);
    }
    result.known = value.known;
    return result;
}

pv_symbolic pv_encode_opaque(pv_coder *coder, pv_node_id id, double low, double high, bool whole) {
    unsigned reads = pv_coder_program(coder)->nodes[id].reads;
    uint64_t label = reads & PV_READS_LABEL ? (uint32_t)coder->at.label : 0;
    uint64_t truth = reads & PV_READS_TRUTH ? (uint32_t)coder->at.truth : 0;
    uint64_t key[] = {pv_shape_of_node(&coder->shapes, coder->at.side, id), truth << 32 | label,
                      coder->at.blanked ? coder->at.blank : UINT64_MAX};
    pv_symbolic *value = pv_coder_stored(coder, key, PV_COUNT(key));
    if (!value->known) *value = pv_fresh_number(coder, low, high, whole);
    return *value;
}

static pv_symbolic encode_input(pv_coder *coder, uint32_t index, bool most) {
    const pv_input_view *view = &coder->space->sides[coder->at.side].views[index];
    const pv_cell_range *cell = &coder->space->cells[view->cell];
    const pv_input *input = &pv_coder_program(coder)->inputs[index];
    pv_symbolic value = most ? coder->cells[view->cell].most : coder->cells[view->cell].value;
    if (coder->at.blanked && view->cell == coder->at.blank) return pv_symbolic_constant(coder, NAN);
    if (cell->type == PV_INPUT_CATEGORY)
        return renumber(coder, value, view->positions, cell->value_count);
    if (cell->type != PV_INPUT_TEXT || !cell->exact || (input->flags & PV_INPUT_EXACT))
        return value;
    // Another input reads this column as written. For this one, `NA` is missing.
    pv_symbolic clean = pv_coder_apply_to(coder, PV_OP_CLEAN, value);
    clean.filled = true;
    if (input->flags & PV_INPUT_OPTIONAL)
        clean.known = pv_z3_and(&coder->solver, clean.known, coder->cells[view->cell].most.known);
    return clean;
}

static pv_symbolic encode_distance(pv_coder *coder, pv_node_id id, const pv_node *node) {
    pv_solver *solver = &coder->solver;
    pv_symbolic a = encode_input(coder, node->refs[0], false);
    pv_symbolic b = encode_input(coder, node->refs[1], false);
    bool may_overflow = fmax(fmax(-a.low, a.high), fmax(-b.low, b.high)) > 1e100;
    pv_symbolic distance = pv_encode_opaque(coder, id, may_overflow ? -1 : 0, DBL_MAX, false);
    distance.known = pv_z3_and(solver, pv_z3_and(solver, a.known, b.known),
                               pv_is_within(coder, distance, 0, DBL_MAX));
    distance.cells = a.cells | b.cells;
    coder->loose_cells |= distance.cells;
    return distance;
}

// Each choice of a plain pattern is a test of its own, so /a/ is seen to imply /a|b/.
static pv_formula encode_match(pv_coder *coder, const pv_node *node) {
    pv_pattern pattern = pv_coder_program(coder)->patterns[node->refs[0]];
    pv_symbolic unused = pv_symbolic_constant(coder, 0);
    pv_symbolic args[] = {pv_encode_value(coder, node->args[0]), unused, unused};
    const char *source = pattern.source.data;
    size_t size = pattern.source.size, start = 0;
    bool plain = true;
    for (size_t i = 0; i < size; i++) {
        if (source[i] == '\\')
            plain &= ++i < size && source[i] != 'Q' && source[i] != 'c';
        else
            plain &= source[i] != '(' && source[i] != '[';
    }
    pv_junction any = {.any = true};
    for (size_t i = 0; i <= size; i++) {
        if (plain && i < size && source[i] == '\\')
            i++;
        else if (i == size || (plain && source[i] == '|')) {
            pattern.source = (pv_text){source + start, i - start};
            pv_operation operation = pv_pattern_operation(coder, pattern);
            pv_junction_add(&coder->solver, &any, pv_coder_apply(coder, &operation, args).known);
            start = i + 1;
        }
    }
    return pv_junction_end(&coder->solver, &any);
}

static pv_formula encode_comparison(pv_coder *coder, const pv_node *node) {
    pv_solver *solver = &coder->solver;
    pv_symbolic a = pv_encode_value(coder, node->args[0]);
    if (node->op == PV_OP_IN_SET) {
        return pv_z3_and(solver, a.known,
                         pv_is_member(coder, a, &pv_coder_program(coder)->sets[node->refs[0]]));
    }
    pv_symbolic b = pv_encode_value(coder, node->args[1]);
    pv_formula known = pv_z3_and(solver, a.known, b.known);
    if (known == solver->no) return known;
    switch (node->op) {
    case PV_OP_LESS: return pv_z3_and(solver, known, pv_z3_not(solver, pv_is_at_most(coder, b, a)));
    case PV_OP_AT_MOST: return pv_z3_and(solver, known, pv_is_at_most(coder, a, b));
    case PV_OP_UNEQUAL:
        return pv_z3_and(solver, known, pv_z3_not(solver, pv_is_equal(coder, a, b)));
    default: return pv_z3_and(solver, known, pv_is_equal(coder, a, b));
    }
}

static pv_formula encode_connective(pv_coder *coder, const pv_node *node) {
    pv_solver *solver = &coder->solver;
    const pv_node *nodes = pv_coder_program(coder)->nodes;
    bool any = node->op == PV_OP_OR;
    // The side that does not read the row folds to a constant, and often settles the matter.
    // Where both read it, the side that reads the label may well hold such a part.
    unsigned left = nodes[node->args[0]].reads, right = nodes[node->args[1]].reads;
    bool swap = left & PV_READS_ROW && !(right & PV_READS_ROW && left & ~right & PV_READS_LABEL);
    pv_formula parts[2];
    parts[swap] = pv_encode_condition(coder, node->args[swap]);
    if (parts[swap] == pv_z3_truth(solver, any)) return parts[swap];
    parts[!swap] = pv_encode_condition(coder, node->args[!swap]);
    return any ? pv_z3_or(solver, parts[0], parts[1]) : pv_z3_and(solver, parts[0], parts[1]);
}

static pv_symbolic encode_select(pv_coder *coder, const pv_node *node) {
    pv_formula condition = pv_encode_condition(coder, node->args[0]);
    if (condition == coder->solver.yes) return pv_encode_value(coder, node->args[1]);
    if (condition == coder->solver.no) return pv_encode_value(coder, node->args[2]);
    pv_symbolic then = pv_encode_value(coder, node->args[1]);
    return pv_symbolic_either(coder, condition, then, pv_encode_value(coder, node->args[2]));
}

static pv_symbolic encode_operation(pv_coder *coder, const pv_node *node) {
    const pv_program *program = pv_coder_program(coder);
    pv_operation operation = {.op = node->op, .program = program};
    if (node->op == PV_OP_FIELD || node->op == PV_OP_FIND) {
        operation.lookup = &program->lookups[node->refs[0]];
        operation.field = &operation.lookup->fields[node->refs[1]];
        operation.shape =
            pv_shape_of_field(&coder->shapes, coder->at.side, node->refs[0], node->refs[1]);
    }
    if (node->op == PV_OP_PREFIX || node->op == PV_OP_SUFFIX) operation.shape = node->refs[0];
    pv_symbolic args[3];
    for (size_t i = 0; i < 3; i++) {
        bool used = i < pv_ops[node->op].arity;
        args[i] = used ? pv_encode_value(coder, node->args[i]) : pv_symbolic_constant(coder, 0);
    }
    return pv_coder_apply(coder, &operation, args);
}

static pv_symbolic encode(pv_coder *coder, pv_node_id id) {
    pv_solver *solver = &coder->solver;
    const pv_program *program = pv_coder_program(coder);
    const pv_node *node = &program->nodes[id];
    bool on_list = pv_ops[node->op].arity && program->nodes[node->args[0]].type == PV_TYPE_LIST;
    if (on_list && node->op == PV_OP_KNOWN)
        return pv_as_value(pv_encode_value(coder, node->args[0]).known);
    if (on_list) return pv_encode_list_question(coder, node);
    switch ((pv_op)node->op) {
    case PV_OP_FALSE: return pv_as_value(solver->no);
    case PV_OP_TRUE: return pv_as_value(solver->yes);
    case PV_OP_NUMBER: return pv_symbolic_constant(coder, node->number);
    case PV_OP_TEXT:
        if (node->refs[0] == PV_NONE) return pv_symbolic_constant(coder, NAN);
        return pv_symbolic_constant(coder, pv_code_of(coder, program->strings[node->refs[0]]));
    case PV_OP_INPUT:
    case PV_OP_VECTOR_MIN: return encode_input(coder, node->refs[0], false);
    case PV_OP_VECTOR_MAX: return encode_input(coder, node->refs[0], true);
    case PV_OP_VECTOR_DISTANCE: return encode_distance(coder, id, node);
    case PV_OP_LABEL: return pv_symbolic_constant(coder, coder->at.label);
    case PV_OP_ROW:
    case PV_OP_ITEM: return coder->at.variables[node->refs[0]];
    case PV_OP_TRUTH:
        if (coder->at.truth >= 0) return pv_symbolic_constant(coder, coder->at.truth);
        return pv_encode_opaque(coder, id, 0, (double)pv_truth_count(program) - 1, true);
    case PV_OP_PROBABILITY: return pv_encode_opaque(coder, id, 0, 1, false);
    case PV_OP_LOSS:
    case PV_OP_HINGE:
    case PV_OP_SHIFT:
    case PV_OP_ROW_DISTANCE: return pv_encode_opaque(coder, id, 0, DBL_MAX, false);
    case PV_OP_NOT:
        return pv_as_value(pv_z3_not(solver, pv_encode_condition(coder, node->args[0])));
    case PV_OP_AND:
    case PV_OP_OR: return pv_as_value(encode_connective(coder, node));
    case PV_OP_SELECT: return encode_select(coder, node);
    case PV_OP_KNOWN: return pv_as_value(pv_encode_value(coder, node->args[0]).known);
    case PV_OP_LESS:
    case PV_OP_AT_MOST:
    case PV_OP_EQUAL:
    case PV_OP_UNEQUAL:
    case PV_OP_IN_SET:
    case PV_OP_TEXT_EQUAL: return pv_as_value(encode_comparison(coder, node));
    case PV_OP_MATCHES: return pv_as_value(encode_match(coder, node));
    case PV_OP_ANY_ROW:
    case PV_OP_COUNT_ROWS: return pv_encode_search(coder, id, node);
    case PV_OP_CLEAN:
    case PV_OP_FOLD:
    case PV_OP_JOIN:
    case PV_OP_PREFIX:
    case PV_OP_SUFFIX:
    case PV_OP_REPLACE:
    case PV_OP_LENGTH:
    case PV_OP_STARTS_WITH:
    case PV_OP_ENDS_WITH:
    case PV_OP_HAS_WORD:
    case PV_OP_FIELD:
    case PV_OP_FIND:
    case PV_ANY_FUNCTION: return encode_operation(coder, node);
    case PV_OP_LIST_HAS:
    case PV_OP_COUNT_ITEMS:
    case PV_OP_ANY_ITEM: break; // These are on a list.
    }
    abort();
}

// When the last of the things that the node depends on changed.
static uint64_t last_change(const pv_coder *coder, const pv_node *node) {
    uint64_t stamp = coder->at.blanked ? coder->blank_stamp : 0;
    if (node->reads & (PV_READS_LABEL | PV_READS_TRUTH) && coder->label_stamp > stamp)
        stamp = coder->label_stamp;
    if (node->variables && coder->variable_stamp > stamp) stamp = coder->variable_stamp;
    return stamp;
}

// The solver never frees a term, each takes about half a kilobyte, and they are numbered in turn.
static bool is_spent(pv_coder *coder) {
    enum { TERMS_A_PART = 40, SPARE_TERMS = 200000 };
    pv_solver *solver = &coder->solver;
    size_t terms = solver->z3.get_ast_id(solver->context, pv_fresh_condition(coder));
    return pv_now() > coder->deadline || terms > SPARE_TERMS + TERMS_A_PART * coder->most_parts;
}

pv_symbolic pv_encode_value(pv_coder *coder, pv_node_id id) {
    pv_node_memo *memo = &coder->memos[coder->at.side][coder->at.blanked][id];
    const pv_node *node = &pv_coder_program(coder)->nodes[id];
    if (memo->value.known && memo->stamp >= last_change(coder, node)) return memo->value;
    if (++coder->steps % 1024 == 0) coder->late |= is_spent(coder);
    if (coder->late || pv_coder_failed(coder)) return pv_symbolic_constant(coder, NAN);
    pv_symbolic value = encode(coder, id);
    memo->value = value;
    memo->stamp = coder->clock;
    return value;
}

pv_formula pv_encode_condition(pv_coder *coder, pv_node_id node) {
    return pv_encode_value(coder, node).known;
}
