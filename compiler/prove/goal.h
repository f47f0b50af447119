// A goal describes the row that a search is after. The encoder turns it into a formula, and the
// real evaluator then judges it on whatever row the solver offers.
#ifndef PV_PROVE_GOAL_H
#define PV_PROVE_GOAL_H

#include "compiler/prove/space.h"

typedef enum pv_goal_kind {
    PV_GOAL_NODE,    // the condition `index` holds for `label`
    PV_GOAL_RULE,    // the row statements of rule `index` allow `label`
    PV_GOAL_ALLOWED, // so do those of every rule, or of each in `among`
    PV_GOAL_COLLIDE, // some `index` rules, or fewer, leave no label between them
    PV_GOAL_KNOWN,   // cell `index` is not missing
    PV_GOAL_ALL,
    PV_GOAL_ANY,
} pv_goal_kind;

typedef struct pv_goal {
    pv_goal_kind kind;
    bool negated;
    bool blanked; // it speaks of the row's copy that lacks a cell
    uint8_t side;
    uint32_t index;
    int32_t label;
    const bool *among; // by rule
    struct pv_goal *parts;
    size_t part_count;
} pv_goal;

static inline pv_goal pv_goal_allowed(int32_t label, const bool *among) {
    return (pv_goal){.kind = PV_GOAL_ALLOWED, .label = label, .among = among};
}

static inline pv_goal pv_goal_rule(size_t rule, int32_t label) {
    return (pv_goal){.kind = PV_GOAL_RULE, .index = (uint32_t)rule, .label = label};
}

static inline pv_goal pv_goal_node(pv_node_id node, int32_t label) {
    return (pv_goal){.kind = PV_GOAL_NODE, .index = node, .label = label};
}

static inline pv_goal pv_goal_not(pv_goal goal) {
    goal.negated = !goal.negated;
    return goal;
}

static inline pv_goal pv_goal_blanked(pv_goal goal) {
    goal.blanked = true;
    return goal;
}

// Parts live in the arena, whose `failed` says whether any was lost.
void pv_goal_add(pv_arena *arena, pv_goal *whole, pv_goal part);
pv_goal pv_goal_both(pv_arena *arena, pv_goal a, pv_goal b);

// Whether the space's row is good and meets the goal. `chosen` marks the rules that are to collide.
bool pv_goal_replay(pv_space *space, const pv_goal *goal, const bool *chosen);

// The same on the row as it was last replayed.
bool pv_goal_holds(const pv_space *space, const pv_goal *goal, const bool *chosen);

#endif
