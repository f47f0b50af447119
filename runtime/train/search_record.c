// Writes the record of a search, and says what went wrong in it.
#include "runtime/train/search.h"

#include "runtime/base/json.h"

enum { MOST_TOLD = 10 };

// Loss rises about as the multiplier times the distance that the value was moved.
static double added_loss(const pv_limit_search *search, size_t check) {
    double moved =
        fabs(search->rounds[search->best_round].values[check] - search->rounds[0].values[check]);
    return isnan(moved) ? 0 : moved * pv_search_multiplier(search, check);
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

static json_t *entry_json(const pv_limit_search *search, size_t check, double all_added) {
    json_t *out = pv_constraint_json(search->study, &search->study->checks[check]);
    json_t *values = json_array(), *multipliers = json_array();
    for (size_t i = 0; i < search->round_count; i++) {
        values = pv_json_append(values, pv_json_number(search->rounds[i].values[check]));
        multipliers =
            pv_json_append(multipliers, pv_json_number(search->rounds[i].multipliers[check]));
    }
    double part = all_added > 0 ? added_loss(search, check) / all_added : 0;
    out = pv_json_set(out, "multiplier", pv_json_number(pv_search_multiplier(search, check)));
    out = pv_json_set(out, "plain_value", pv_json_number(search->rounds[0].values[check]));
    out =
        pv_json_set(out, "accuracy_cost",
                    pv_json_number(part * (search->plain.accuracy - search->best.accuracy) + 0.0));
    bool delivered =
        search->primal.experiment->deliver && !search->study->checks[check].sample->index;
    if (pv_program_has_batch_rules(search->study->program) && !delivered)
        out = pv_json_set(out, "batch_rules_follow", json_true());
    out = pv_json_set(out, "value_history", values);
    out = pv_json_set(out, "multiplier_history", multipliers);
    if (!search->primal.lagrangian.demands[check].row_multipliers) return out;
    return pv_json_set(out, "hardest_rows", hardest_json(search->hardest[check]));
}

// To two significant digits. Keeps a NaN.
static double round_up(double number) {
    if (number == 0) return 0;
    double scale = pow(10, 1 - floor(log10(fabs(number))));
    return scale >= 1 ? ceil(number * scale) / scale : ceil(number * scale) * round(1 / scale);
}

// NaN if it would rule nothing out.
static double supported_limit(const pv_constraint *check, const pv_held_out *verdict) {
    double limit = check->sign * round_up(check->sign * verdict->supported);
    bool one_share =
        pv_constraint_is_share(check) && check->span_count == 1 && check->spans->factor == 1;
    return one_share && (check->sign > 0 ? limit >= 1 : limit <= 0) ? NAN : limit;
}

static json_t *add_verdict(json_t *out, const pv_limit_search *search, size_t number,
                           const pv_held_out *verdict) {
    const pv_constraint *check = &search->study->checks[number];
    json_t *held = pv_json_set(json_object(), "rows", pv_json_count(verdict->rows));
    held = pv_json_set(held, "value", pv_json_number(verdict->value));
    held = pv_json_set(held, "bound", pv_json_number(verdict->bound));
    held = pv_json_set(held, "shown", json_boolean(verdict->shown));
    double tightened =
        check->bound - check->sign * pv_lagrangian_tightening(&search->primal.lagrangian, number);
    out = pv_json_set(out, "tightened_to", pv_json_number(tightened));
    out = pv_json_set(out, "held_out", held);
    if (verdict->shown) return out;
    if (search->training->options->confidence == 0) {
        out = pv_json_set(out, "supported_limit", pv_json_number(supported_limit(check, verdict)));
        out = pv_json_set(out, "rows_needed", pv_json_number(round_up(verdict->rows_needed)));
    }
    return pv_json_set(out, "met", json_false());
}

static void tell_no_room(const pv_constraint *check, const pv_held_out *verdict, pv_buffer *text) {
    bool share = pv_constraint_is_share(check);
    double supported = supported_limit(check, verdict), rows = round_up(verdict->rows_needed);
    pv_buffer_puts(text, " is not shown to hold on new rows: ");
    if (pv_constraint_is_equality(check)) {
        pv_buffer_puts(text, "no sample can show an exact value. Give a range, with `in LO..HI`");
    } else if (!isfinite(verdict->bound)) {
        pv_buffer_puts(text, "it has too few rows, or one of its groups has. Add rows");
    } else {
        pv_buffer_printf(text, "the best found on rows that the fit did not see is %s",
                         pv_show_figure(verdict->value, share).text);
        if (verdict->bound != verdict->value)
            pv_buffer_printf(text, ", or %s allowing for chance",
                             pv_show_figure(verdict->bound, share).text);
        if (pv_constraint_admits(check, verdict->bound))
            pv_buffer_puts(text, ", but no useful model of all the rows keeps that margin");
        pv_buffer_printf(text, ". These %s should support ",
                         pv_show_counted(verdict->rows, "row").text);
        if (isnan(supported))
            pv_buffer_puts(text, "no such limit");
        else
            pv_buffer_printf(text, "a limit of %s", pv_show_limit(check, supported).text);
        pv_buffer_printf(text, "; %s ", pv_show_limit(check, check->bound).text);
        if (rows < 1e15)
            pv_buffer_printf(text, "needs about %s rows", pv_show_count((uint64_t)rows).text);
        else
            pv_buffer_puts(text, "may be out of reach with more rows too");
        pv_buffer_puts(text, ". Loosen the limit (with --set, if it is a `param`)");
    }
    pv_buffer_puts(text, ", or meet it on the training rows alone with --expect-on training");
}

static void tell_unmet(const pv_limit_search *search, const pv_constraint *check,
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
    bool only_unshown = verdict && pv_constraint_admits(check, value);
    if (isnan(value)) {
        pv_buffer_puts(&text, " is not met: there are no rows to measure it on");
    } else if (only_unshown && search->training->options->confidence == 0) {
        tell_no_room(check, verdict, &text);
    } else if (only_unshown && pv_constraint_assumes_range(check)) {
        pv_buffer_puts(&text,
                       " is not shown to hold with that confidence: nothing bounds its amounts. "
                       "Declare a range for the inputs that it reads, as in `number in 0..1e6`");
    } else if (only_unshown && !isfinite(verdict->bound)) {
        pv_buffer_puts(&text, " is not shown to hold with that confidence: a group has too few "
                              "rows among those set aside");
    } else if (only_unshown) {
        pv_buffer_printf(
            &text,
            " is not shown to hold with that confidence: on the %s set aside it is %s, "
            "with a bound of %s, and the limit is %s. More rows would narrow the bound",
            pv_show_counted(verdict->rows, "row").text, pv_show_figure(verdict->value, share).text,
            pv_show_figure(verdict->bound, share).text, pv_show_limit(check, check->bound).text);
    } else {
        pv_buffer_printf(
            &text, " is not met: the closest model found reaches %s, and the limit is %s",
            pv_show_figure(value, share).text, pv_show_limit(check, check->bound).text);
        if (pv_constraint_is_equality(check))
            pv_buffer_puts(&text,
                           ". An exact value is seldom reached: give a range, with `in LO..HI`");
    }
    pv_job_remark(study->job, PV_LEVEL_ERROR, "%s", pv_buffer_string(&text));
    pv_buffer_free(&text);
}

// If n rows all meet a limit, then at 95% under 3 / n of new ones break it.
static void tell_of_worst(const pv_study *study, const pv_constraint *check,
                          const pv_held_out *verdict) {
    double part = (double)verdict->rows / (double)check->sample->base->rows;
    double rows = floor(part * study->tallies[check->spans->first_cell].lines);
    pv_job_remark(study->job, PV_LEVEL_NOTE,
                  "rule `%s` held on all of some %s that the fit did not see. That promises no "
                  "single new row: up to %s of them may break it",
                  pv_show_constraint(study, check).text,
                  pv_show_counted((uint64_t)rows, "row").text,
                  pv_show_figure(round_up(1 - pow(0.05, 1 / rows)), true).text);
}

static bool warn_of_one_label(const pv_limit_search *search) {
    const pv_standing *best = &search->best;
    if (!pv_search_is_constant(search)) return false;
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

static json_t *summary_json(const pv_limit_search *search, bool one_label) {
    double confidence = search->training->options->confidence;
    json_t *out = pv_json_set(json_object(), "rounds", pv_json_count(search->round_count - 1));
    out = pv_json_set(out, "chosen_round", pv_json_count(search->best_round));
    out = pv_json_set(out, "rows_fitted",
                      pv_json_count(search->study->samples[0]->marks[PV_MARK_FITTED]));
    out = pv_json_set(
        out, "expect_on",
        json_string(search->training->options->expect_on == PV_EXPECT_ON_NEW ? "new" : "training"));
    out = pv_json_set(out, "confidence", confidence > 0 ? pv_json_number(confidence) : json_null());
    out = pv_json_set(out, "one_label", json_boolean(one_label));
    out = pv_json_set(out, "accuracy", pv_json_number(search->best.accuracy));
    bool costs = pv_program_has_costs(search->study->program);
    out = pv_json_set(out, costs ? "cost" : "loss", pv_json_number(search->best.loss));
    out = pv_json_set(out, "plain_accuracy", pv_json_number(search->plain.accuracy));
    return pv_json_set(out, costs ? "plain_cost" : "plain_loss",
                       pv_json_number(search->plain.loss));
}

// Nothing is known of a group that the training rows lack, and new rows may have it.
static json_t *add_absent(json_t *entry, const pv_limit_search *search, const pv_constraint *check,
                          bool *shown) {
    pv_buffer absent = {0};
    pv_constraint_absent_group(search->study, check, &absent);
    if (absent.size || absent.failed) {
        const char *group = pv_buffer_string(&absent);
        *shown = search->training->options->expect_on == PV_EXPECT_ON_TRAINING;
        pv_job_remark(search->study->job, *shown ? PV_LEVEL_WARNING : PV_LEVEL_ERROR,
                      "rule `%s` is not shown to hold on new rows: %s has no rows for %s. Add "
                      "some, or leave that group out with `given`%s",
                      search->study->program->rules[check->statement->rule].name,
                      check->sample->data.name, pv_show_text(pv_text_of(group)).text,
                      *shown ? ""
                             : ", or meet it on the training rows alone with --expect-on training");
        entry = pv_json_set(entry, "absent", absent.failed ? NULL : pv_json_string(group));
        if (!*shown) entry = pv_json_set(entry, "met", json_false());
    }
    pv_buffer_free(&absent);
    return entry;
}

pv_status pv_search_record(const pv_limit_search *search, const pv_held_out *verdicts,
                           json_t *record, bool *unmet, pv_error *err) {
    const pv_study *study = search->study;
    double all_added = 0;
    size_t missed = 0, told = 0;
    for (size_t i = 0; i < study->check_count; i++) all_added += added_loss(search, i);
    json_t *list = json_array();
    for (size_t i = 0; list && i < study->check_count; i++) {
        json_t *entry = entry_json(search, i, all_added);
        if (verdicts) entry = add_verdict(entry, search, i, &verdicts[i]);
        bool shown = true;
        entry = add_absent(entry, search, &study->checks[i], &shown);
        if (!shown) {
            missed++;
        } else if (json_is_false(json_object_get(entry, "met"))) {
            if (missed++ < MOST_TOLD)
                tell_unmet(search, &study->checks[i], verdicts ? &verdicts[i] : NULL);
        } else if (!verdicts && search->training->options->expect_on == PV_EXPECT_ON_NEW) {
            // Another limit stopped training before new rows were tried.
            entry = pv_json_set(entry, "met", json_null());
        } else if (verdicts && pv_constraint_is_worst(&study->checks[i]) && told++ < MOST_TOLD) {
            tell_of_worst(study, &study->checks[i], &verdicts[i]);
        }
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
