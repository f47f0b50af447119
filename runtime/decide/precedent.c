#include "runtime/decide/precedent.h"

#include "runtime/base/json.h"
#include "runtime/decide/tile.h"

static const pv_repeat *repeat_at(const pv_decisions *tile, size_t row) {
    return tile->repeats && tile->repeats[row].found ? &tile->repeats[row] : NULL;
}

pv_precedent pv_precedent_of(const pv_decisions *tile, size_t row) {
    const pv_tile_plan *plan = tile->tools->plan;
    const pv_repeat *repeat = repeat_at(tile, row);
    int32_t fixed = pv_tile_fixed(tile, row), outcome = repeat ? repeat->outcome : fixed;
    if (outcome == PV_NOT_RECORDED || tile->bad[row]) return (pv_precedent){0};
    if (outcome >= 0 && !pv_mask_has(tile->masks + row * plan->words, (size_t)outcome))
        return (pv_precedent){PV_PRECEDENT_FORBIDDEN, outcome, true};
    if (tile->labels && tile->labels[row] != outcome)
        return repeat ? (pv_precedent){PV_PRECEDENT_CONTRADICTED, outcome, true}
                      : (pv_precedent){0};
    bool answered = pv_outcome_text(plan->program, outcome).data;
    return (pv_precedent){answered ? PV_PRECEDENT_STANDS : PV_PRECEDENT_UNANSWERED, outcome,
                          !repeat || fixed != PV_NOT_RECORDED ||
                              (!repeat->moved && outcome != tile->unrepaired[row])};
}

json_t *pv_precedent_json(const pv_decisions *tile, size_t row) {
    static const char *const states[] = {[PV_PRECEDENT_STANDS] = "stands",
                                         [PV_PRECEDENT_FORBIDDEN] = "forbidden",
                                         [PV_PRECEDENT_CONTRADICTED] = "contradicted",
                                         [PV_PRECEDENT_UNANSWERED] = "unanswered"};
    const pv_tile_plan *plan = tile->tools->plan;
    const pv_repeat *repeat = repeat_at(tile, row);
    pv_precedent found = pv_precedent_of(tile, row);
    if (found.state == PV_PRECEDENT_NONE) return json_null();
    json_t *out = pv_json_set(json_object(), "state", json_string(states[found.state]));
    out =
        pv_json_set(out, "prediction", pv_json_text(pv_outcome_text(plan->program, found.outcome)));
    if (!repeat) return pv_json_set(out, "column", pv_json_string(plan->decider->fixed));
    if (repeat->decided.data) return pv_json_set(out, "decided", pv_json_text(repeat->decided));
    return pv_json_set(out, "row", pv_json_count(tile->table->first_row + repeat->first_row + 1));
}
