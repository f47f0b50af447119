// That the row rules do not undo an order. Take two rows that differ only in its input. If the one
// that should be earlier allows a later label than the other does, each must allow the other's.
// Then scores whose differences rise with the input never choose against the order. Under `avoid`,
// a row allows only the labels that go against the fewest.
#include "compiler/prove/check/checker.h"
#include "runtime/base/json.h"
#include "runtime/rules/order.h"

// The two rows are the sides of a space.
enum { EARLY, LATE };

typedef struct crossing_maker {
    pv_arena *goals;
    pv_goal_kind kind; // PV_GOAL_ALLOWED or PV_GOAL_OPEN
} crossing_maker;

// The side allows one of these labels; with `alone`, one that the other side does not.
static pv_goal allows_any(const crossing_maker *self, uint8_t side, size_t first, size_t end,
                          bool alone) {
    pv_goal any = {.kind = PV_GOAL_ANY};
    for (size_t label = first; label < end; label++) {
        pv_goal own = {.kind = self->kind, .side = side, .label = (int32_t)label}, other = own;
        other.side = !side;
        pv_goal_add(self->goals, &any,
                    alone ? pv_goal_both(self->goals, own, pv_goal_not(other)) : own);
    }
    return any;
}

// Halving covers every pair of labels without listing the pairs.
static void add_crossings(const crossing_maker *self, size_t first, size_t end, pv_goal *any) {
    if (end - first < 2) return;
    size_t middle = first + (end - first) / 2;
    for (int side = EARLY; side <= LATE; side++) {
        pv_goal_add(self->goals, any,
                    pv_goal_both(self->goals, allows_any(self, EARLY, middle, end, side == EARLY),
                                 allows_any(self, LATE, first, middle, side == LATE)));
    }
    add_crossings(self, first, middle, any);
    add_crossings(self, middle, end, any);
}

// The label that `allows_any` finds on the rows. Where it is allowed alone, `*lost` is the other
// side's permission for it.
static pv_shown name_allowed(pv_space *space, const pv_goal *any, pv_goal *lost) {
    const pv_goal *part = pv_goal_part_met(space, any);
    if (part->part_count) *lost = pv_goal_not(part->parts[1]), part = part->parts;
    return pv_show_text(space->sides[0].program->label.values[part->label]);
}

// Marks the rules that keep the label from the row, and says how they do.
static const char *mark_causes(pv_prover *pair, pv_goal lost, bool *marked) {
    const pv_program *program = pair->space.sides[lost.side].program;
    pv_mark_forbidders(pair, lost, marked);
    if (pv_count_marked(marked, program->rule_count)) return "forbidden";
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        pv_goal kept = pv_goal_node(statement->condition, lost.label);
        kept.side = lost.side;
        if (statement->kind == PV_STATEMENT_AVOID && !pv_goal_holds(&pair->space, &kept, NULL))
            marked[statement->rule] = true;
    }
    return "avoided";
}

// The rows are in the space of `pair`. Gives them, the one with the smaller value first.
static json_t *report(pv_checker *checker, pv_prover *pair, const pv_statement *order,
                      const pv_goal *crossings) {
    const pv_program *program = checker->program;
    pv_space *space = &pair->space;
    const pv_goal *crossing = pv_goal_part_met(space, crossings);
    const char *input = program->inputs[order->order->input].name;
    pv_goal lost = {0};
    pv_shown labels[2], values[2];
    json_t *rows[2];
    for (size_t side = EARLY; side <= LATE; side++) {
        labels[side] = name_allowed(space, &crossing->parts[side], &lost);
        values[side] = pv_space_show(space, side, order->order->input);
        rows[side] = pv_space_example(space, side, false);
    }
    const char *how = mark_causes(pair, lost, checker->marked);
    pv_diagnostic *entry = pv_checker_say(
        checker, PV_LEVEL_ERROR, order->place, PV_NO_ROW,
        "%s, but the row rules can undo that: a row may get `%s` where `%s` is %s, and `%s` where "
        "it is %s, since there `%s` is %s by %s",
        pv_order_name(program, order, &pair->arena), labels[!lost.side].text,
        pv_show_text(pv_text_of(input)).text, values[!lost.side].text, labels[lost.side].text,
        values[lost.side].text, labels[!lost.side].text, how,
        pv_name_rules(pair, program, checker->marked));
    if (entry) entry->example = json_incref(rows[lost.side]);
    bool rises = order->kind == PV_STATEMENT_RISES;
    return json_pack("[o, o]", rows[!rises], rows[rises]);
}

static pv_proof prove(pv_checker *checker, const pv_rules *rules, const pv_statement *order,
                      json_t **rows) {
    pv_prover *whole = &checker->prover, pair;
    if (pv_prover_stopped(whole)) return PV_NOT_PROVED;
    uint32_t input = order->order->input;
    pv_sat found = PV_UNDECIDED;
    pv_status status = pv_prover_open_pair(&pair, rules, input, whole);
    if (status == PV_OK) {
        bool rises = order->kind == PV_STATEMENT_RISES;
        pv_goal crossings = {.kind = PV_GOAL_ANY},
                below = {.kind = PV_GOAL_BELOW,
                         .index = pair.space.sides[!rises].views[input].cell,
                         .other = pair.space.sides[rises].views[input].cell};
        bool avoids = pv_program_has(checker->program, PV_STATEMENT_AVOID);
        crossing_maker maker = {&pair.goals, avoids ? PV_GOAL_OPEN : PV_GOAL_ALLOWED};
        add_crossings(&maker, 0, pv_label_count(checker->program), &crossings);
        pv_goal goal = pv_goal_both(&pair.goals, below, crossings);
        found = pv_prover_find(&pair, goal, PV_THOROUGHLY);
        if (found == PV_SAT) pv_prover_tidy(&pair, goal);
        if (found == PV_SAT) *rows = report(checker, &pair, order, &crossings);
        whole->arena.failed |= found == PV_SAT && !*rows;
    }
    pv_prover_close(&pair, status, &whole->failure);
    return pv_proof_of(found);
}

void pv_check_orders(pv_checker *checker, const pv_rules *rules) {
    const pv_program *program = checker->program;
    json_t *orders = json_array();
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *order = &program->statements[i];
        if (!pv_statement_is_order(order)) continue;
        json_t *rows = NULL;
        pv_proof proof = pv_order_meets_row_rules(program, order)
                             ? prove(checker, rules, order, &rows)
                             : PV_PROVED;
        checker->report->orders_open |= proof == PV_NOT_PROVED;
        if (proof == PV_NOT_PROVED) {
            pv_checker_say(checker, PV_LEVEL_WARNING, order->place, PV_NO_ROW,
                           "%s, and it is not proved that the row rules keep that order: time ran "
                           "out, or the patterns or arithmetic are beyond the solver",
                           pv_order_name(program, order, &checker->prover.arena));
        }
        orders = pv_json_append(
            orders, json_pack("{s:o, s:o, s:s, s:s, s:o*}", "rule",
                              pv_json_string(program->rules[order->rule].name), "input",
                              pv_json_string(program->inputs[order->order->input].name),
                              "direction", order->kind == PV_STATEMENT_RISES ? "rises" : "falls",
                              "status", pv_proof_name(proof), "rows", rows));
    }
    checker->report->orders = orders;
    checker->prover.arena.failed |= !orders;
}

void pv_check_orders_beside_batches(pv_checker *checker) {
    const pv_program *program = checker->program;
    if (!pv_program_has_batch_rules(program)) return;
    memset(checker->marked, 0, program->rule_count * sizeof *checker->marked);
    for (size_t i = 0; i < program->statement_count; i++)
        checker->marked[program->statements[i].rule] |=
            pv_statement_is_batch(&program->statements[i]);
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *order = &program->statements[i];
        if (!pv_statement_is_order(order)) continue;
        pv_checker_say(checker, PV_LEVEL_NOTE, order->place, PV_NO_ROW,
                       "%s only before the batch rules: a label that is moved to keep %s may undo "
                       "that order",
                       pv_order_name(program, order, &checker->prover.arena),
                       pv_name_rules(&checker->prover, program, checker->marked));
    }
}
