// What a study's tallies say of each check, as JSON.
#include "runtime/base/json.h"
#include "runtime/batch/groups.h"
#include "runtime/objective/study.h"

// Over the span that has the most.
static pv_tally count_rows(const pv_study *study, const pv_constraint *check) {
    pv_tally most = {0};
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        pv_tally own = {0};
        for (size_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++)
            pv_tally_add(&own, &study->tallies[cell]);
        most.lines = fmax(most.lines, own.lines);
        if (own.unknown > most.unknown) most.unknown = own.unknown;
    }
    return most;
}

static json_t *end_json(const pv_study *study, size_t number) {
    const pv_group_cell *cell = &study->cells[number];
    const pv_term *term = pv_cell_term(cell);
    pv_buffer name = {0};
    pv_group_describe(study->program, cell->aggregate->amount.sample->evaluator, term->by,
                      term->by_count, cell->row, &name);
    json_t *group = name.failed ? NULL : pv_json_string(pv_buffer_string(&name));
    pv_buffer_free(&name);
    return json_pack("{so so sb sI}", "group", group, "value",
                     pv_json_number(pv_cell_value(study, number)), "share",
                     term->measure == PV_MEASURE_SHARE, "rows",
                     (json_int_t)study->tallies[number].lines);
}

static json_t *string_or_null(const char *string) {
    return string ? pv_json_string(string) : json_null();
}

json_t *pv_constraint_json(const pv_study *study, const pv_constraint *check) {
    static const char *const perturbations[] = {NULL, "attack", "noise", "swap"};
    const pv_statement *statement = check->statement;
    const pv_limit *limit = statement->limit;
    const pv_rule *rule = &study->program->rules[statement->rule];
    pv_tally counted = count_rows(study, check);
    json_t *out = pv_json_set(json_object(), "rule", pv_json_string(rule->name));
    out = pv_json_set(out, "reason", rule->reason.size ? pv_json_text(rule->reason) : json_null());
    out = pv_json_set(out, "group", string_or_null(check->group));
    out = pv_json_set(out, "text", pv_json_text(pv_place_text(study->program, statement->place)));
    out = pv_json_set(out, "value", pv_json_number(pv_constraint_value(study, check)));
    out = pv_json_set(out, "op", json_string(pv_limit_symbol(limit)));
    out = pv_json_set(out, "limit", pv_json_number(check->bound));
    out = pv_json_set(out, "met", json_boolean(pv_constraint_is_met(study, check, 0)));
    out = pv_json_set(out, "share", json_boolean(pv_constraint_is_share(check)));
    out = pv_json_set(out, "rows", pv_json_count((uint64_t)counted.lines));
    out = pv_json_set(out, "rows_unknown", pv_json_count(counted.unknown));
    out = pv_json_set(out, "under", string_or_null(perturbations[limit->perturbation.kind]));
    out = pv_json_set(out, "on", string_or_null(limit->data));

    pv_ends ends = pv_span_ends(study, check->spans);
    if (check->span_count != 1 || ends.top == PV_NONE) return out;
    if (limit->terms->spread != PV_SPREAD_NONE) {
        out = pv_json_set(out, "highest", end_json(study, ends.top));
        return pv_json_set(out, "lowest", end_json(study, ends.bottom));
    }
    if (limit->terms->measure != PV_MEASURE_WORST) return out;
    uint32_t line = check->sample->lines[study->tallies[ends.top].worst_row];
    return pv_json_set(out, "worst_row", pv_json_count((uint64_t)line + 1));
}

void pv_study_warn_of_unknowns(const pv_study *study) {
    for (size_t i = 0, end; i < study->check_count; i = end) {
        const pv_statement *statement = study->checks[i].statement;
        size_t unknown = 0;
        for (end = i; end < study->check_count && study->checks[end].statement == statement; end++)
            unknown += count_rows(study, &study->checks[end]).unknown;
        if (!unknown) continue;
        pv_job_remark(study->job, PV_LEVEL_WARNING,
                      "rule `%s` leaves out %s of %s on which a value that it needs is missing",
                      study->program->rules[statement->rule].name,
                      pv_show_counted(unknown, "row").text, study->checks[i].sample->data.name);
    }
}

static json_t *add_interval(json_t *out, const pv_study *study, const pv_constraint *check,
                            double delta) {
    pv_confidence_interval found = pv_constraint_interval(study, check, delta);
    bool low = pv_constraint_admits(check, found.lower),
         high = pv_constraint_admits(check, found.upper);
    bool crosses = check->statement->limit->relation == PV_EXACTLY && found.lower <= check->bound &&
                   check->bound <= found.upper;
    bool measured = !isnan(pv_constraint_value(study, check));
    json_t *met = low && high                            ? json_true()
                  : measured && (low || high || crosses) ? json_null()
                                                         : json_false();
    double clip = NAN;
    bool assumed = false;
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++) {
        if (pv_span_term(span)->measure == PV_MEASURE_WORST) continue;
        if (span->aggregate->clipped) clip = span->aggregate->most;
        assumed |= span->aggregate->assumed;
    }
    pv_buffer absent = {0};
    pv_constraint_absent_group(study, check, &absent);
    if (absent.size && json_is_true(met)) met = json_null();
    out = pv_json_set(out, "absent", absent.failed ? NULL : string_or_null(absent.data));
    pv_buffer_free(&absent);
    out = pv_json_set(out, "lower", pv_json_number(found.lower));
    out = pv_json_set(out, "upper", pv_json_number(found.upper));
    out = pv_json_set(out, "delta", pv_json_number(delta));
    out = pv_json_set(out, "clipped_at", pv_json_number(clip));
    out = pv_json_set(out, "range_assumed", json_boolean(assumed));
    return pv_json_set(out, "met", met);
}

json_t *pv_study_verdicts(const pv_study *study, double delta, bool *met) {
    json_t *list = json_array();
    *met = true;
    for (size_t i = 0; i < study->check_count; i++) {
        json_t *entry = pv_constraint_json(study, &study->checks[i]);
        if (delta > 0)
            entry =
                add_interval(entry, study, &study->checks[i], delta / (double)study->check_count);
        *met &= json_is_true(json_object_get(entry, "met"));
        list = pv_json_append(list, entry);
    }
    return list;
}
