// Writes the record of a search, and says what went wrong in it.
#include "runtime/train/search.h"

#include "runtime/base/json.h"

enum { MOST_TOLD = 10 };

// Loss rises about as the multiplier times the distance that the value was moved.
static double strain(const pv_search *search, size_t check) {
    double moved =
        fabs(search->rounds[search->best_round].values[check] - search->rounds[0].values[check]);
    return isnan(moved) ? 0 : moved * search->rounds[search->best_round].multipliers[check];
}

static json_t *hardest_json(const pv_hard_row *rows) {
    json_t *list = json_array();
    for (size_t i = 0; i < PV_HARDEST_ROWS && rows[i].multiplier > 0; i++) {
        json_t *entry =
            pv_json_set(json_object(), "row", pv_json_count((uint64_t)rows[i].line + 1));
        list = pv_json_append(list,
                              pv_json_set(entry, "multiplier", pv_json_number(rows[i].multiplier)));
    }
    return list;
}

static json_t *entry_json(const pv_search *search, size_t check, double all_strain) {
    json_t *out = pv_constraint_json(search->study, &search->study->checks[check]);
    json_t *values = json_array(), *multipliers = json_array();
    for (size_t i = 0; i < search->round_count; i++) {
        values = pv_json_append(values, pv_json_number(search->rounds[i].values[check]));
        multipliers =
            pv_json_append(multipliers, pv_json_number(search->rounds[i].multipliers[check]));
    }
    double part = all_strain > 0 ? strain(search, check) / all_strain : 0;
    out = pv_json_set(out, "multiplier",
                      pv_json_number(search->rounds[search->best_round].multipliers[check]));
    out = pv_json_set(out, "plain_value", pv_json_number(search->rounds[0].values[check]));
    out =
        pv_json_set(out, "accuracy_cost",
                    pv_json_number(part * (search->plain.accuracy - search->best.accuracy) + 0.0));
    out = pv_json_set(out, "value_history", values);
    out = pv_json_set(out, "multiplier_history", multipliers);
    if (!search->primal.lagrangian.demands[check].row_multipliers) return out;
    return pv_json_set(out, "hardest_rows", hardest_json(search->hardest[check]));
}

static json_t *add_verdict(json_t *out, const pv_search *search, size_t number,
                           const pv_held_out *verdict) {
    const pv_constraint *check = &search->study->checks[number];
    json_t *held = pv_json_set(json_object(), "rows", pv_json_count(verdict->rows));
    held = pv_json_set(held, "value", pv_json_number(verdict->value));
    held = pv_json_set(held, "bound", pv_json_number(verdict->bound));
    held = pv_json_set(held, "shown", json_boolean(verdict->shown));
    double tightened =
        check->bound - check->sign * search->primal.lagrangian.demands[number].tightening;
    out = pv_json_set(out, "tightened_to", pv_json_number(tightened));
    out = pv_json_set(out, "held_out", held);
    return verdict->shown ? out : pv_json_set(out, "met", json_false());
}

static void tell_unmet(const pv_search *search, const pv_constraint *check,
                       const pv_held_out *verdict) {
    const pv_study *study = search->study;
    const pv_rule *rule = &study->program->rules[check->statement->rule];
    double value = pv_constraint_value(study, check);
    bool share = pv_constraint_is_share(check);
    pv_buffer text = {0};
    pv_buffer_printf(&text, "rule `%s`", rule->name);
    if (rule->reason.size) pv_buffer_printf(&text, " (%s)", pv_show_text(rule->reason).text);
    if (check->group)
        pv_buffer_printf(&text, ", for %s,", pv_show_text(pv_text_of(check->group)).text);
    if (isnan(value)) {
        pv_buffer_puts(&text, " is not met: there are no rows to measure it on");
    } else if (verdict && pv_constraint_admits(check, value) && !isfinite(verdict->bound)) {
        pv_buffer_puts(&text, " is not shown to hold with that confidence: a group has too few "
                              "rows among those set aside");
    } else if (verdict && pv_constraint_admits(check, value)) {
        pv_buffer_printf(
            &text,
            " is not shown to hold with that confidence: on the %s set aside it is %s, "
            "with a bound of %s, and the limit is %s %s. More rows would narrow the bound",
            pv_show_counted(verdict->rows, "row").text, pv_show_figure(verdict->value, share).text,
            pv_show_figure(verdict->bound, share).text, pv_limit_symbol(check->statement->limit),
            pv_show_figure(check->bound, share).text);
    } else {
        pv_buffer_printf(
            &text, " is not met: the closest model found reaches %s, and the limit is %s %s",
            pv_show_figure(value, share).text, pv_limit_symbol(check->statement->limit),
            pv_show_figure(check->bound, share).text);
        if (check->statement->limit->relation == PV_EXACTLY)
            pv_buffer_puts(&text,
                           ". An exact value is seldom reached: give a range, with `in LO..HI`");
    }
    pv_job_remark(study->job, PV_LEVEL_ERROR, "%s", pv_buffer_string(&text));
    pv_buffer_free(&text);
}

// Also when the rules have left next to nothing of the other labels.
static bool warn_of_one_label(const pv_search *search) {
    const pv_standing *best = &search->best;
    bool nearly = 100 * best->other_rows < best->free_rows &&
                  20 * best->other_rows < search->plain.other_rows;
    if (best->free_rows < 2 || (best->other_rows && !nearly)) return false;
    pv_job_remark(search->study->job, PV_LEVEL_WARNING,
                  "the model %s gives one label, `%s`%s, so it tells rows apart no better than a "
                  "constant does%s",
                  best->other_rows ? "almost always" : "always",
                  pv_show_text(search->study->program->label.values[best->commonest]).text,
                  best->free_rows < search->study->samples[0]->marks[PV_MARK_FITTED]
                      ? ", where the rules leave a choice"
                      : "",
                  search->plain.other_rows ? "; the statistical rules led it there, so loosen them "
                                             "or add one that a single label cannot meet"
                                           : "");
    return best->other_rows == 0;
}

static json_t *summary_json(const pv_search *search, bool one_label) {
    double confidence = search->training->options->confidence;
    json_t *out = pv_json_set(json_object(), "rounds", pv_json_count(search->round_count - 1));
    out = pv_json_set(out, "chosen_round", pv_json_count(search->best_round));
    out = pv_json_set(out, "rows_fitted",
                      pv_json_count(search->study->samples[0]->marks[PV_MARK_FITTED]));
    out = pv_json_set(out, "confidence", confidence > 0 ? pv_json_number(confidence) : json_null());
    out = pv_json_set(out, "one_label", json_boolean(one_label));
    out = pv_json_set(out, "accuracy", pv_json_number(search->best.accuracy));
    out = pv_json_set(out, "loss", pv_json_number(search->best.loss));
    out = pv_json_set(out, "plain_accuracy", pv_json_number(search->plain.accuracy));
    return pv_json_set(out, "plain_loss", pv_json_number(search->plain.loss));
}

pv_status pv_search_record(const pv_search *search, const pv_held_out *verdicts, json_t *record,
                           bool *unmet, pv_error *err) {
    const pv_study *study = search->study;
    double all_strain = 0;
    size_t missed = 0;
    for (size_t i = 0; i < study->check_count; i++) all_strain += strain(search, i);
    json_t *list = json_array();
    for (size_t i = 0; list && i < study->check_count; i++) {
        json_t *entry = entry_json(search, i, all_strain);
        if (verdicts) entry = add_verdict(entry, search, i, &verdicts[i]);
        if (entry && !json_is_true(json_object_get(entry, "met")) && missed++ < MOST_TOLD)
            tell_unmet(search, &study->checks[i], verdicts ? &verdicts[i] : NULL);
        list = pv_json_append(list, entry);
    }
    if (missed > MOST_TOLD)
        pv_job_remark(study->job, PV_LEVEL_ERROR, "%zu more limits are not met",
                      missed - MOST_TOLD);
    *unmet = missed > 0;
    if (json_object_set_new(record, "expectations", list) != 0 ||
        json_object_set_new(record, "statistical",
                            summary_json(search, warn_of_one_label(search))) != 0)
        return pv_fail_memory(err);
    return PV_OK;
}
