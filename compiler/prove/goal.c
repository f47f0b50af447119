// Judges a goal on the space's row.
#include "compiler/prove/space.h"

void pv_goal_add(pv_arena *arena, pv_goal *whole, pv_goal part) {
    pv_goal *added = PV_PUSH(arena, whole->parts, whole->part_count);
    if (added) *added = part;
}

pv_goal pv_goal_both(pv_arena *arena, pv_goal a, pv_goal b) {
    pv_goal both = {.kind = PV_GOAL_ALL};
    pv_goal_add(arena, &both, a);
    pv_goal_add(arena, &both, b);
    return both;
}

static bool node_holds(const pv_space_side *side, pv_node_id node, const pv_goal *goal) {
    pv_point at = {.rows = {goal->blanked}, .labels = {goal->label}};
    return pv_evaluate_condition(side->evaluator, node, &at);
}

static bool rule_allows(const pv_space_side *side, size_t index, const pv_goal *goal) {
    const pv_rule *rule = &side->program->rules[index];
    for (size_t i = 0; i < rule->statement_count; i++) {
        const pv_statement *statement = &side->program->statements[rule->first_statement + i];
        if (statement->kind == PV_STATEMENT_ROW && !node_holds(side, statement->condition, goal))
            return false;
    }
    return true;
}

static bool rules_allow(const pv_space_side *side, const pv_goal *goal) {
    if (pv_mask_has(side->masks + goal->blanked * side->words, (size_t)goal->label)) return true;
    if (!goal->among) return false;
    for (size_t rule = 0; rule < side->program->rule_count; rule++) {
        if (goal->among[rule] && !rule_allows(side, rule, goal)) return false;
    }
    return true;
}

static size_t count_avoided(const pv_space_side *side, int32_t label) {
    size_t count = 0;
    for (size_t i = 0; i < side->program->statement_count; i++) {
        const pv_statement *statement = &side->program->statements[i];
        count += statement->kind == PV_STATEMENT_AVOID &&
                 !node_holds(side, statement->condition, &(pv_goal){.label = label});
    }
    return count;
}

static bool is_open(pv_space_side *side, int32_t label) {
    if (!pv_mask_has(side->masks, (size_t)label)) return false;
    size_t own = count_avoided(side, label);
    if (own && side->fewest_avoided == SIZE_MAX) {
        PV_EACH_LABEL (other, side->masks, side->words) {
            size_t count = count_avoided(side, other);
            if (count < side->fewest_avoided) side->fewest_avoided = count;
        }
    }
    return !own || own == side->fewest_avoided;
}

static bool rules_collide(const pv_space_side *side, const bool *chosen) {
    for (size_t label = 0; label < pv_label_count(side->program); label++) {
        pv_goal allowed = pv_goal_allowed((int32_t)label, chosen);
        if (rules_allow(side, &allowed)) return false;
    }
    return true;
}

static bool is_below(const pv_cell_content *a, const pv_cell_content *b) {
    return !a->missing && !b->missing && a->number < b->number;
}

static bool has_part(const pv_space *space, const pv_goal *goal, const bool *chosen, bool truth) {
    for (size_t i = 0; i < goal->part_count; i++) {
        if (pv_goal_holds(space, &goal->parts[i], chosen) == truth) return true;
    }
    return false;
}

bool pv_goal_holds(const pv_space *space, const pv_goal *goal, const bool *chosen) {
    const pv_space_side *side = &space->sides[goal->side];
    bool truth = false;
    switch (goal->kind) {
    case PV_GOAL_NODE: truth = node_holds(side, goal->index, goal); break;
    case PV_GOAL_RULE: truth = rule_allows(side, goal->index, goal); break;
    case PV_GOAL_ALLOWED: truth = rules_allow(side, goal); break;
    case PV_GOAL_OPEN: truth = is_open((pv_space_side *)side, goal->label); break;
    case PV_GOAL_COLLIDE: truth = rules_collide(side, chosen); break;
    case PV_GOAL_KNOWN: truth = !space->row[goal->index].missing; break;
    case PV_GOAL_BELOW: truth = is_below(&space->row[goal->index], &space->row[goal->other]); break;
    case PV_GOAL_ALL: truth = !has_part(space, goal, chosen, false); break;
    case PV_GOAL_ANY: truth = has_part(space, goal, chosen, true); break;
    }
    return truth != goal->negated;
}

bool pv_goal_replay(pv_space *space, const pv_goal *goal, const bool *chosen) {
    bool met = pv_space_replay(space) && pv_goal_holds(space, goal, chosen);
    for (size_t i = 0; i < space->side_count; i++)
        met &= !pv_evaluator_gave_up(space->sides[i].evaluator);
    return met;
}
