// The solver's picture of a row, and goals as formulas.
#include "compiler/prove/encode/encoder.h"

#include <math.h>

#include "runtime/base/job.h"
#include "runtime/base/text.h"
#include "runtime/data/cells/spelling.h"

enum { PARTS_A_SECOND = 2500 };

static pv_set codes_of(pv_coder *coder, const pv_cell_range *cell) {
    double *codes = PV_NEW(&coder->arena, double, cell->value_count);
    if (!codes) return (pv_set){0};
    for (size_t i = 0; i < cell->value_count; i++) codes[i] = pv_code_of(coder, cell->values[i]);
    return pv_set_sort(codes, cell->value_count);
}

static void encode_cell(pv_coder *coder, size_t index) {
    pv_solver *solver = &coder->solver;
    const pv_cell_range *cell = &coder->space->cells[index];
    pv_encoded_cell *encoded = &coder->cells[index];
    pv_formula known = cell->optional ? pv_fresh_condition(coder) : solver->yes;
    if (cell->type == PV_INPUT_TEXT) {
        encoded->value = pv_fresh_text(coder);
        encoded->value.filled = !cell->exact;
        encoded->most = pv_symbolic_constant(coder, 0);
        encoded->most.known = pv_fresh_condition(coder);
    } else if (cell->type == PV_INPUT_LIST) {
        encoded->value = pv_fresh_number(coder, 0, 0x1p48, true);
        if (cell->listed) encoded->listed = codes_of(coder, cell);
    } else {
        encoded->value = pv_fresh_number(coder, cell->low, cell->high, cell->whole);
        encoded->most = cell->input->width == 1
                            ? encoded->value
                            : pv_fresh_number(coder, cell->low, cell->high, cell->whole);
        encoded->value.cells = encoded->most.cells = UINT64_C(1) << index % 64;
        encoded->most.known = known;
        pv_solver_assert(solver, pv_is_at_most(coder, encoded->value, encoded->most));
        if (cell->type == PV_INPUT_DATETIME) // Until 2255 each microsecond is a double.
            coder->ordinary =
                pv_z3_and(solver, coder->ordinary, pv_is_within(coder, encoded->value, 0, 0x1p53));
        if (cell->low > cell->high) pv_solver_assert(solver, pv_z3_not(solver, known));
    }
    encoded->value.known = known;
    for (size_t i = 0; i < pv_input_mark_count(cell->input); i++) { // A known value is no mark.
        pv_text mark = pv_input_marks(cell->input)[i];
        double number;
        if (cell->type == PV_INPUT_TEXT && !cell->exact)
            number = pv_code_of(coder, mark);
        else if (cell->type != PV_INPUT_NUMBER || !pv_number_read_plain(mark, '.', &number))
            continue;
        pv_coder_assert(coder, known,
                        pv_z3_not(solver, pv_is_number(coder, encoded->value, number)));
    }
}

pv_status pv_coder_open(pv_coder *coder, pv_space *space, pv_logic logic, double deadline,
                        pv_error *err) {
    *coder = (pv_coder){.floating = logic == PV_LOGIC_FLOATING,
                        .space = space,
                        .shapes = {.space = space},
                        .deadline = deadline,
                        .at = {.blank = PV_NONE, .truth = -1}};
    double seconds = fmin(fmax(deadline - pv_now(), 2), 1000);
    coder->most_parts = PARTS_A_SECOND * (size_t)ceil(seconds);
    PV_TRY(pv_solver_open(&coder->solver, logic, deadline, err));
    coder->hopes = coder->ordinary = coder->solver.yes;
    coder->suspects = coder->solver.no;
    for (size_t side = 0; side < space->side_count; side++) {
        const pv_program *program = space->sides[side].program;
        for (size_t blanked = 0; blanked < 3 - space->side_count; blanked++) {
            coder->memos[side][blanked] = PV_NEW(&coder->arena, pv_node_memo, program->node_count);
            coder->restrictions[side][blanked] =
                PV_NEW(&coder->arena, pv_restrictions, pv_label_count(program));
        }
    }
    coder->chosen = PV_NEW(&coder->arena, pv_formula, space->sides[0].program->rule_count);
    coder->cells = PV_NEW(&coder->arena, pv_encoded_cell, space->cell_count);
    for (size_t i = 0; i < space->cell_count && !coder->arena.failed; i++) encode_cell(coder, i);
    return pv_coder_failed(coder) ? pv_fail_memory(err) : PV_OK;
}

void pv_coder_close(pv_coder *coder) {
    pv_coder_compute_free(coder);
    pv_solver_close(&coder->solver);
    pv_shapes_free(&coder->shapes);
    pv_names_free(&coder->keys);
    pv_names_free(&coder->bundled);
    pv_names_free(&coder->mentioned);
    pv_arena_free(&coder->arena);
    *coder = (pv_coder){0};
}

bool pv_coder_failed(const pv_coder *coder) {
    return coder->solver.failed || coder->arena.failed || coder->shapes.arena.failed;
}

static pv_formula encode_rule(pv_coder *coder, size_t index) {
    const pv_program *program = pv_coder_program(coder);
    const pv_rule *rule = &program->rules[index];
    pv_junction all = {0};
    size_t i = 0;
    for (; i < rule->statement_count && !all.settled && all.count < coder->most_parts; i++) {
        const pv_statement *statement = &program->statements[rule->first_statement + i];
        if (statement->kind == PV_STATEMENT_ROW)
            pv_junction_add(&coder->solver, &all, pv_encode_condition(coder, statement->condition));
    }
    pv_formula rest = coder->solver.yes;
    if (i < rule->statement_count && !all.settled) {
        rest = pv_fresh_condition(coder);
        coder->abridged = true;
        coder->hopes = pv_z3_and(&coder->solver, coder->hopes, rest);
    }
    return pv_z3_and(&coder->solver, pv_coder_end_junction(coder, &all), rest);
}

static const pv_restrictions *restrictions_on(pv_coder *coder, uint8_t side, bool blanked,
                                              int32_t label) {
    pv_restrictions *made = &coder->restrictions[side][blanked][label];
    if (made->allowed && (!blanked || made->blank == coder->space->blank)) return made;
    pv_coder_move(coder, side, blanked, label);
    *made = (pv_restrictions){.blank = coder->at.blank};
    pv_junction all = {0};
    for (uint32_t rule = 0; rule < pv_coder_program(coder)->rule_count && !coder->late; rule++) {
        pv_formula allows = encode_rule(coder, rule);
        if (allows == coder->solver.yes) continue;
        pv_restriction *added = PV_PUSH(&coder->arena, made->items, made->count);
        if (added) *added = (pv_restriction){rule, allows};
        pv_junction_add(&coder->solver, &all, allows);
    }
    made->allowed = pv_coder_end_junction(coder, &all);
    return made;
}

static pv_formula encode_allowed(pv_coder *coder, const pv_goal *goal) {
    const pv_restrictions *found = restrictions_on(coder, goal->side, goal->blanked, goal->label);
    if (!goal->among && goal->kind == PV_GOAL_ALLOWED) return found->allowed;
    pv_junction all = {0};
    for (const pv_restriction *each = found->items; each < found->items + found->count; each++) {
        if (goal->kind == PV_GOAL_RULE ? each->rule == goal->index : goal->among[each->rule])
            pv_junction_add(&coder->solver, &all, each->allows);
    }
    return pv_coder_end_junction(coder, &all);
}

// A whole number, or NULL where the label never goes against any.
static pv_formula count_avoided(pv_coder *coder, uint8_t side, int32_t label) {
    pv_solver *solver = &coder->solver;
    pv_coder_move(coder, side, false, label);
    const pv_program *program = pv_coder_program(coder);
    pv_formula count = NULL;
    for (size_t i = 0; i < program->statement_count; i++) {
        if (program->statements[i].kind != PV_STATEMENT_AVOID) continue;
        pv_formula kept = pv_encode_condition(coder, program->statements[i].condition);
        if (kept == solver->yes) continue;
        pv_formula one = pv_z3_if(solver, kept, pv_z3_numeral(solver, 0), pv_z3_numeral(solver, 1));
        count = count ? pv_z3_plus(solver, count, one) : one;
    }
    return count;
}

// `fewest` is defined by what is asserted: no allowed label has a lower count, and one has this.
static const pv_formula *encode_open(pv_coder *coder, uint8_t side) {
    pv_solver *solver = &coder->solver;
    size_t labels = pv_label_count(coder->space->sides[side].program);
    if (coder->open[side]) return coder->open[side];
    pv_formula *open = coder->open[side] = PV_NEW(&coder->arena, pv_formula, labels);
    if (!open) return NULL;
    pv_formula fewest = pv_z3_fresh(solver, solver->integer), zero = pv_z3_numeral(solver, 0);
    pv_junction any_allowed = {.any = true}, any_open = {.any = true};
    for (int32_t label = 0; (size_t)label < labels; label++) {
        pv_formula allowed = restrictions_on(coder, side, false, label)->allowed;
        pv_formula count = count_avoided(coder, side, label);
        pv_coder_assert(coder, allowed, pv_z3_at_most(solver, fewest, count ? count : zero));
        open[label] =
            count ? pv_z3_and(solver, allowed, pv_z3_at_most(solver, count, fewest)) : allowed;
        pv_junction_add(solver, &any_allowed, allowed);
        pv_junction_add(solver, &any_open, open[label]);
    }
    pv_coder_assert(coder, solver->yes, pv_z3_at_most(solver, zero, fewest));
    pv_coder_assert(coder, pv_junction_end(solver, &any_allowed),
                    pv_junction_end(solver, &any_open));
    return open;
}

static pv_formula encode_collision(pv_coder *coder, size_t most) {
    pv_solver *solver = &coder->solver;
    const pv_program *program = coder->space->sides[0].program;
    pv_junction all = {0}, chosen = {.any = true};
    for (size_t rule = 0; rule < program->rule_count; rule++) {
        if (!coder->chosen[rule]) coder->chosen[rule] = pv_fresh_condition(coder);
        pv_junction_add(solver, &chosen, coder->chosen[rule]);
    }
    pv_junction_add(solver, &all, pv_junction_at_most(solver, &chosen, most));
    for (size_t label = 0; label < pv_label_count(program) && !coder->late; label++) {
        const pv_restrictions *found = restrictions_on(coder, 0, false, (int32_t)label);
        pv_junction any = {.any = true};
        for (const pv_restriction *each = found->items; each < found->items + found->count; each++)
            pv_junction_add(
                solver, &any,
                pv_z3_and(solver, coder->chosen[each->rule], pv_z3_not(solver, each->allows)));
        pv_junction_add(solver, &all, pv_junction_end(solver, &any));
    }
    return pv_coder_end_junction(coder, &all);
}

static pv_formula encode_below(pv_coder *coder, pv_symbolic a, pv_symbolic b) {
    pv_solver *solver = &coder->solver;
    return pv_z3_and(solver, pv_z3_and(solver, a.known, b.known),
                     pv_z3_not(solver, pv_is_at_most(coder, b, a)));
}

static pv_formula encode_plain(pv_coder *coder, const pv_goal *goal) {
    switch (goal->kind) {
    case PV_GOAL_NODE:
        pv_coder_move(coder, goal->side, goal->blanked, goal->label);
        return pv_encode_condition(coder, goal->index);
    case PV_GOAL_RULE:
    case PV_GOAL_ALLOWED: return encode_allowed(coder, goal);
    case PV_GOAL_OPEN: {
        const pv_formula *open = encode_open(coder, goal->side);
        return open ? open[goal->label] : coder->solver.no;
    }
    case PV_GOAL_COLLIDE: return encode_collision(coder, goal->index);
    case PV_GOAL_KNOWN: return coder->cells[goal->index].value.known;
    case PV_GOAL_BELOW:
        return encode_below(coder, coder->cells[goal->index].value,
                            coder->cells[goal->other].value);
    case PV_GOAL_ALL:
    case PV_GOAL_ANY: break;
    }
    pv_junction chain = {.any = goal->kind == PV_GOAL_ANY};
    for (size_t i = 0; i < goal->part_count && !chain.settled && !coder->late; i++)
        pv_junction_add(&coder->solver, &chain, pv_encode_goal(coder, &goal->parts[i]));
    return pv_coder_end_junction(coder, &chain);
}

pv_formula pv_encode_goal(pv_coder *coder, const pv_goal *goal) {
    pv_formula formula = encode_plain(coder, goal);
    return goal->negated ? pv_z3_not(&coder->solver, formula) : formula;
}
