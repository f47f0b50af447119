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

static bool rules_allow(pv_space *space, const pv_goal *goal) {
    const pv_space_side *side = &space->sides[goal->side];
    if (!goal->among)
        return pv_mask_has(pv_space_mask(space, goal->side, goal->blanked), (size_t)goal->label);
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

static bool is_open(pv_space *space, const pv_goal *goal) {
    pv_space_side *side = &space->sides[goal->side];
    const uint32_t *mask = pv_space_mask(space, goal->side, false);
    if (!pv_mask_has(mask, (size_t)goal->label)) return false;
    size_t own = count_avoided(side, goal->label);
    if (own && side->fewest_avoided == SIZE_MAX) {
        PV_EACH_LABEL (other, mask, side->words) {
            size_t count = count_avoided(side, other);
            if (count < side->fewest_avoided) side->fewest_avoided = count;
        }
    }
    return !own || own == side->fewest_avoided;
}

static bool rules_collide(pv_space *space, const bool *chosen) {
    for (size_t label = 0; label < pv_label_count(space->sides[0].program); label++) {
        pv_goal allowed = pv_goal_allowed((int32_t)label, chosen);
        if (rules_allow(space, &allowed)) return false;
    }
    return true;
}

static bool is_below(const pv_cell_content *a, const pv_cell_content *b) {
    return !a->missing && !b->missing && a->number < b->number;
}

static bool has_part(pv_space *space, const pv_goal *goal, const bool *chosen, bool truth) {
    for (size_t i = 0; i < goal->part_count; i++) {
        if (pv_goal_holds(space, &goal->parts[i], chosen) == truth) return true;
    }
    return false;
}

bool pv_goal_holds(pv_space *space, const pv_goal *goal, const bool *chosen) {
    const pv_space_side *side = &space->sides[goal->side];
    bool truth = false;
    switch (goal->kind) {
    case PV_GOAL_NODE: truth = node_holds(side, goal->index, goal); break;
    case PV_GOAL_RULE: truth = rule_allows(side, goal->index, goal); break;
    case PV_GOAL_ALLOWED: truth = rules_allow(space, goal); break;
    case PV_GOAL_OPEN: truth = is_open(space, goal); break;
    case PV_GOAL_COLLIDE: truth = rules_collide(space, chosen); break;
    case PV_GOAL_KNOWN: truth = !space->row[goal->index].missing; break;
    case PV_GOAL_BELOW: truth = is_below(&space->row[goal->index], &space->row[goal->other]); break;
    case PV_GOAL_ALL: truth = !has_part(space, goal, chosen, false); break;
    case PV_GOAL_ANY: truth = has_part(space, goal, chosen, true); break;
    }
    return truth != goal->negated;
}

const pv_goal *pv_goal_part_met(pv_space *space, const pv_goal *any) {
    const pv_goal *part = any->parts, *last = part + any->part_count - 1;
    while (part < last && !pv_goal_holds(space, part, NULL)) part++;
    return part;
}

// The goal goes first, since it may read only a few of many rules.
bool pv_goal_replay(pv_space *space, const pv_goal *goal, const bool *chosen) {
    bool met =
        pv_space_bind(space) && pv_goal_holds(space, goal, chosen) && pv_space_is_good(space);
    for (size_t i = 0; i < space->side_count; i++)
        met &= !pv_evaluator_gave_up(space->sides[i].evaluator);
    return met;
}
