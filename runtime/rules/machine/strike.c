// Clears from one row's mask the labels that satisfy a condition, without trying each where the
// plan knows a better way.
#include "runtime/rules/machine/machine.h"

static uint32_t *push_copy(pv_scratch *self, const uint32_t *mask) {
    uint32_t *copy = self->spare_mask;
    self->spare_mask += self->plan->mask_words;
    return memcpy(copy, mask, self->plan->mask_words * sizeof *mask);
}

// Clears the labels that are left in the copy, which is then gone.
static void pop_and_strike(pv_scratch *self, uint32_t *mask) {
    self->spare_mask -= self->plan->mask_words;
    pv_mask_remove(mask, self->spare_mask, self->plan->mask_words);
}

static void strike_each(pv_scratch *self, pv_literal literal, uint32_t *mask) {
    PV_EACH_LABEL (label, mask, self->plan->mask_words) {
        pv_set_variable(self, PV_LABEL_VARIABLE, (uint32_t)label);
        if (pv_holds(self, literal)) pv_mask_clear(mask, (size_t)label);
    }
}

static void strike_found(pv_scratch *self, uint32_t probe, pv_literal literal, uint32_t *mask) {
    size_t start = self->span_count;
    bool exact = pv_probe_run(self, probe);
    for (size_t at = start; at < self->span_count; at++) {
        pv_slice members = self->spans[at].members;
        for (size_t i = 0; i < members.count; i++) {
            uint32_t label = self->plan->words.at[members.at + i];
            if (!exact) pv_set_variable(self, PV_LABEL_VARIABLE, label);
            if (exact || (pv_mask_has(mask, label) && pv_holds(self, literal)))
                pv_mask_clear(mask, label);
        }
    }
    self->span_count = start;
}

static void strike_compared(pv_scratch *self, const pv_node *node, pv_slice detail,
                            uint32_t *mask) {
    const pv_plan *plan = self->plan;
    double number = pv_number_of(self, node->args[!detail.count]);
    double copies[] = {number, number, number, number};
    for (size_t word = 0; word < plan->mask_words; word += 2) {
        const double *values = plan->numbers.at + detail.at + 32 * word;
        size_t count = word + 1 < plan->mask_words ? 64 : 32;
        uint64_t found = detail.count ? self->compare(node->op, copies, 0, values, 1, count)
                                      : self->compare(node->op, values, 1, copies, 0, count);
        mask[word] &= ~(uint32_t)found;
        if (count == 64) mask[word + 1] &= ~(uint32_t)(found >> 32);
    }
}

static bool all_hold(pv_scratch *self, pv_slice literals) {
    for (size_t i = 0; i < literals.count; i++)
        if (!pv_holds(self, self->plan->words.at[literals.at + i])) return false;
    return true;
}

static void strike_searched(pv_scratch *self, const pv_search *search, uint32_t variable,
                            uint32_t *mask) {
    size_t start = self->span_count;
    uint32_t outer = self->variables[variable].row;
    bool exact = pv_probe_run(self, search->probe);
    for (size_t at = start; at < self->span_count; at++) {
        pv_slice members = self->spans[at].members;
        for (size_t i = 0; i < members.count; i++) {
            const uint32_t *member = &self->plan->words.at[members.at + search->stride * i];
            pv_label_set labels = {PV_ALL_LABELS, self->plan->mask_words};
            if (search->stride > 1) labels = (pv_label_set){member[1], member[2]};
            pv_set_variable(self, variable, member[0]);
            if (exact || all_hold(self, search->checks))
                pv_strike_among(self, labels, search->rest, mask);
        }
    }
    self->span_count = start;
    pv_set_variable(self, variable, outer);
}

static void strike_for_items(pv_scratch *self, const pv_node *node, uint32_t *mask) {
    pv_text outer = self->variables[node->refs[0]].item, item;
    for (pv_text rest = pv_text_value(self, node->args[0]); pv_list_next(&rest, &item);) {
        pv_set_item(self, node->refs[0], item);
        pv_strike(self, 2 * node->args[1] + 1, mask);
    }
    pv_set_item(self, node->refs[0], outer);
}

// The value for which a node's labels can be cleared directly. The other takes a copy of the mask.
static bool direct_value(const pv_node *node, const pv_hint *hint) {
    if (hint->way == PV_WAY_PROBE) return hint->detail.count;
    return hint->way == PV_WAY_PARTS ? node->op != PV_OP_AND : hint->way != PV_WAY_ALL_BUT;
}

static void strike_directly(pv_scratch *self, pv_literal literal, uint32_t *mask) {
    const pv_plan *plan = self->plan;
    const pv_node *node = &plan->nodes.at[literal / 2];
    pv_slice detail = plan->hints.at[literal / 2].detail;
    switch (plan->hints.at[literal / 2].way) {
    case PV_WAY_CONSTANT:
    case PV_WAY_ALL_BUT: pv_forbid(plan, detail, mask); break;
    case PV_WAY_PROBE: strike_found(self, detail.at, literal, mask); break;
    case PV_WAY_COMPARE: strike_compared(self, node, detail, mask); break;
#if PV_WITH_PATTERNS
    case PV_WAY_CONTINUE:
        if (!pv_strike_continued(self, literal / 2, mask)) strike_each(self, literal, mask);
        break;
#endif
    case PV_WAY_SEARCH:
        for (size_t i = 0; i < detail.count; i++)
            strike_searched(self, &plan->searches.at[detail.at + i], node->refs[0], mask);
        break;
    default:
        if (node->op == PV_OP_ANY_ITEM) {
            strike_for_items(self, node, mask);
            break;
        }
        // The side that ignores the label goes first, as it may leave nothing to try.
        bool swap = !(plan->nodes.at[node->args[1]].reads & PV_READS_LABEL);
        pv_strike(self, 2 * node->args[swap] + literal % 2, mask);
        if (pv_mask_next(mask, plan->mask_words, 0) >= 0)
            pv_strike(self, 2 * node->args[!swap] + literal % 2, mask);
    }
}

PV_SHARED void pv_strike(pv_scratch *self, pv_literal literal, uint32_t *mask) {
    const pv_node *node = &self->plan->nodes.at[literal / 2];
    const pv_hint *hint = &self->plan->hints.at[literal / 2];
    if (!(node->reads & PV_READS_LABEL)) {
        if (pv_holds(self, literal)) memset(mask, 0, self->plan->mask_words * sizeof *mask);
    } else if (hint->way == PV_WAY_SCAN) {
        strike_each(self, literal, mask);
    } else if (hint->way == PV_WAY_PARTS && node->op == PV_OP_NOT) {
        pv_strike(self, 2 * node->args[0] + !(literal % 2), mask);
    } else if (literal % 2 == direct_value(node, hint)) {
        strike_directly(self, literal, mask);
    } else {
        strike_directly(self, literal ^ 1, push_copy(self, mask));
        pop_and_strike(self, mask);
    }
}

static void strike_one_by_one(pv_scratch *self, pv_label_set labels, pv_slice literals,
                              uint32_t *mask) {
    const uint32_t *pair = self->plan->words.at + labels.at;
    for (size_t i = 0; i < labels.count; i++, pair += 2) {
        for (uint64_t left = pair[1] & mask[pair[0]]; left;) {
            size_t label = 32 * pair[0] + pv_take_bit(&left);
            pv_set_variable(self, PV_LABEL_VARIABLE, (uint32_t)label);
            if (all_hold(self, literals)) pv_mask_clear(mask, label);
        }
    }
}

PV_SHARED void pv_strike_among(pv_scratch *self, pv_label_set labels, pv_slice literals,
                               uint32_t *mask) {
    const pv_plan *plan = self->plan;
    const uint32_t *words = plan->words.at;
    if (!literals.count) {
        pv_forbid(plan, labels, mask);
    } else if (labels.count < plan->mask_words) {
        strike_one_by_one(self, labels, literals, mask);
    } else if (labels.at == PV_ALL_LABELS && literals.count == 1) {
        pv_strike(self, words[literals.at], mask);
    } else {
        uint32_t *left = push_copy(self, mask);
        for (size_t i = 0; i < labels.count; i++) left[i] &= words[labels.at + i];
        for (size_t i = 0; i < literals.count; i++)
            pv_strike(self, words[literals.at + i] ^ 1, left);
        pop_and_strike(self, mask);
    }
}
