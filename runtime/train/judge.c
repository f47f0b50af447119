// Measures a study once, and writes what it found as JSON.
#include "runtime/train/judge.h"

#include "runtime/base/json.h"
#include "runtime/batch/groups.h"
#include "runtime/learn/model/parts.h"
#include "runtime/objective/interval.h"

// Over the span that has the most.
static pv_tally count_rows(const pv_study *study, const pv_check *check) {
    pv_tally most = {0};
    for (const pv_span *span = check->spans; span < check->spans + check->span_count; span++) {
        pv_tally own = {0};
        for (size_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
            own.lines += study->tallies[cell].lines;
            own.unknown += study->tallies[cell].unknown;
        }
        most.lines = fmax(most.lines, own.lines);
        if (own.unknown > most.unknown) most.unknown = own.unknown;
    }
    return most;
}

static json_t *end_json(const pv_study *study, size_t number) {
    const pv_cell *cell = &study->cells[number];
    const pv_term *term = pv_cell_term(cell);
    pv_buffer name = {0};
    pv_group_describe(study->program, cell->aggregate->amount.sample->evaluator, term->by,
                      term->by_count, cell->row, &name);
    json_t *out = name.failed ? NULL : json_object();
    out = pv_json_set(out, "group", pv_json_string(pv_buffer_string(&name)));
    pv_buffer_free(&name);
    out = pv_json_set(out, "value", pv_json_number(pv_cell_value(study, number)));
    out = pv_json_set(out, "share", json_boolean(term->measure == PV_MEASURE_SHARE));
    return pv_json_set(out, "rows", pv_json_count((uint64_t)study->tallies[number].lines));
}

static json_t *add_details(json_t *out, const pv_study *study, const pv_check *check) {
    if (check->span_count != 1) return out;
    const pv_term *term = check->statement->limit->terms;
    pv_ends ends = pv_span_ends(study, check->spans);
    if (ends.top == PV_NONE) return out;
    if (term->spread != PV_SPREAD_NONE) {
        out = pv_json_set(out, "highest", end_json(study, ends.top));
        return pv_json_set(out, "lowest", end_json(study, ends.bottom));
    }
    if (term->measure != PV_MEASURE_WORST) return out;
    uint32_t line = check->sample->lines[study->tallies[ends.top].worst_row];
    return pv_json_set(out, "worst_row", pv_json_count((uint64_t)line + 1));
}

static json_t *string_or_null(const char *string) {
    return string ? pv_json_string(string) : json_null();
}

json_t *pv_expectation_json(const pv_study *study, const pv_check *check) {
    static const char *const perturbations[] = {NULL, "attack", "noise", "swap"};
    const pv_statement *statement = check->statement;
    const pv_rule *rule = &study->program->rules[statement->rule];
    double value = pv_check_value(study, check);
    pv_tally counted = count_rows(study, check);
    json_t *out = pv_json_set(json_object(), "rule", pv_json_string(rule->name));
    out = pv_json_set(out, "reason", rule->reason.size ? pv_json_text(rule->reason) : json_null());
    out = pv_json_set(out, "group", string_or_null(check->group));
    out = pv_json_set(out, "text", pv_json_text(pv_place_text(study->program, statement->place)));
    out = pv_json_set(out, "value", pv_json_number(value));
    out = pv_json_set(out, "op", json_string(pv_check_op(check)));
    out = pv_json_set(out, "limit", pv_json_number(check->bound));
    out = pv_json_set(out, "met", json_boolean(pv_check_admits(check, value)));
    out = pv_json_set(out, "share", json_boolean(pv_check_is_share(check)));
    out = pv_json_set(out, "rows", pv_json_count((uint64_t)counted.lines));
    out = pv_json_set(out, "rows_unknown", pv_json_count(counted.unknown));
    out = pv_json_set(out, "under",
                      string_or_null(perturbations[statement->limit->perturbation.kind]));
    out = pv_json_set(out, "on", string_or_null(statement->limit->data));
    return add_details(out, study, check);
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
                      pv_show_counted(unknown, "row").text, study->checks[i].sample->name);
    }
}

static json_t *add_interval(json_t *out, const pv_study *study, const pv_check *check,
                            double delta) {
    pv_interval found = pv_check_interval(study, check, delta);
    bool low = pv_check_admits(check, found.lower), high = pv_check_admits(check, found.upper);
    bool crosses = check->statement->limit->relation == PV_EXACTLY && found.lower <= check->bound &&
                   check->bound <= found.upper;
    bool measured = !isnan(pv_check_value(study, check));
    json_t *met = low && high                            ? json_true()
                  : measured && (low || high || crosses) ? json_null()
                                                         : json_false();
    double clip = NAN;
    bool assumed = false;
    for (const pv_span *span = check->spans; span < check->spans + check->span_count; span++) {
        if (span->aggregate->amount.term->measure == PV_MEASURE_WORST) continue;
        if (span->aggregate->clipped) clip = span->aggregate->most;
        assumed |= span->aggregate->assumed;
    }
    out = pv_json_set(out, "lower", pv_json_number(found.lower));
    out = pv_json_set(out, "upper", pv_json_number(found.upper));
    out = pv_json_set(out, "delta", pv_json_number(delta));
    out = pv_json_set(out, "clipped_at", pv_json_number(clip));
    out = pv_json_set(out, "range_assumed", json_boolean(assumed));
    return pv_json_set(out, "met", met);
}

static pv_status judge(pv_study *study, const pv_model *model, double delta, json_t **out,
                       bool *met, pv_error *err) {
    PV_TRY(pv_study_measure(study, model->learner, model->weights, err));
    pv_study_warn_of_unknowns(study);
    *out = json_array();
    for (const pv_check *check = study->checks; check < study->checks + study->check_count;
         check++) {
        json_t *entry = pv_expectation_json(study, check);
        if (delta > 0)
            entry = add_interval(entry, study, check, delta / (double)study->check_count);
        *met &= json_is_true(json_object_get(entry, "met"));
        *out = pv_json_append(*out, entry);
    }
    return *out ? PV_OK : pv_fail_memory(err);
}

pv_status pv_expectations_judge(const pv_rules *rules, const pv_model *model,
                                const pv_labelled *data, const pv_read_options *read, double delta,
                                const pv_job *job, json_t **out, bool *met, pv_error *err) {
    *out = NULL;
    *met = true;
    pv_study study;
    pv_study_options options = {.read = read, .files_optional = true};
    pv_status status = pv_study_prepare(&study, rules, &model->encoding, data, &options, job, err);
    if (status == PV_OK) status = judge(&study, model, delta, out, met, err);
    pv_study_free(&study);
    return status;
}
