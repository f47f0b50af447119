// Numbers that lie so far from the figures which the rules hold them against that the two cannot be
// in one unit. A rule against a rare extreme is common, so the distance asked for is large.
#include <math.h>

#include "compiler/prove/survey/survey.h"

enum { FAR = 25, VERY_FAR = 200, SMALL = 30 };

// Whether it is the time from one date to another, perhaps scaled or rounded.
static bool is_time_between(const pv_program *program, pv_node_id id) {
    const pv_node *node = &program->nodes[id];
    if (node->op == PV_OP_YEARS_BETWEEN) return true;
    if (node->op == PV_OP_DIVIDE || node->op == PV_OP_FLOOR || node->op == PV_OP_ROUND)
        return is_time_between(program, node->args[0]);
    for (size_t i = 0; node->op == PV_OP_SUBTRACT && i < 2; i++) {
        const pv_node *side = &program->nodes[node->args[i]];
        if (side->op == PV_OP_INPUT && pv_input_is_timed(&program->inputs[side->refs[0]]))
            return true;
    }
    return false;
}

// How to mend it, or NULL if nothing is amiss.
static const char *find_mend(const pv_rule_query *query, const pv_sizes *sizes, bool time) {
    bool mostly_negative = 10 * sizes->negative >= 9 * sizes->count;
    if (time && query->positive && mostly_negative)
        return "swap the two dates: `years_between` and `hours_between` take the earlier first, "
               "and `-` the later";
    if (query->percent && query->most <= 1 && sizes->most > 5 &&
        10 * sizes->above_one >= 9 * sizes->count)
        return "40% is the number 0.4, so write the rule's figure with no %";
    if (sizes->most <= 1 && sizes->fractional && query->least >= 5 && query->most <= 100)
        return "a cell such as 95% is the number 0.95, so write the rule's figure and any range "
               "with % too, or take the % off the cells";
    double above = sizes->least / query->most, below = query->least / sizes->most;
    bool far = above > VERY_FAR || below > VERY_FAR || (above > FAR && query->most < SMALL) ||
               (below > FAR && sizes->most < SMALL && sizes->fractional);
    // Many a rule asks only whether there is any at all.
    bool any = query->most == 1 && !query->percent;
    return far && !any ? "are the two in different units? Convert one of them, with a `let`" : NULL;
}

void pv_survey_sizes(pv_data_survey *survey) {
    for (size_t i = 0; i < survey->queries->count; i++) {
        const pv_rule_query *query = &survey->queries->items[i];
        const pv_sizes *sizes = &survey->sizes[i];
        if (!sizes->count) continue;
        const pv_claim *claim = &survey->queried->claims[i];
        pv_node_id node = survey->queried->nodes[claim->condition].args[0];
        const char *mend = find_mend(query, sizes, is_time_between(survey->queried, node));
        if (!mend) continue;
        bool one = sizes->low == sizes->high;
        pv_survey_warn(survey, claim->place, mend,
                       "`%s` is held against %s, but in %s it %s %s%s%s", claim->title.data,
                       pv_show_figure(query->least, query->percent).text, survey->data_name,
                       one ? "is" : "runs from", pv_show_figure(sizes->low, false).text,
                       one ? "" : " to ", one ? "" : pv_show_figure(sizes->high, false).text);
    }
}
