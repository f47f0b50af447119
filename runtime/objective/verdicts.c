// What a study's tallies say of each check, as JSON.
#include <string.h>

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

static json_t *name_json(const pv_program *program, const pv_statement *statement,
                         const char *group) {
    const pv_rule *rule = &program->rules[statement->rule];
    json_t *out = pv_json_set(json_object(), "rule", pv_json_string(rule->name));
    out = pv_json_set(out, "reason", rule->reason.size ? pv_json_text(rule->reason) : json_null());
    out = pv_json_set(out, "group", string_or_null(group));
    return pv_json_set(out, "text", pv_json_text(pv_place_text(program, statement->place)));
}

json_t *pv_constraint_json(const pv_study *study, const pv_constraint *check) {
    static const char *const perturbations[] = {NULL, "attack", "noise", "swap"};
    const pv_statement *statement = check->statement;
    const pv_limit *limit = statement->limit;
    pv_tally counted = count_rows(study, check);
    json_t *out = name_json(study->program, statement, check->group);
    out = pv_json_set(out, "value", pv_json_number(pv_constraint_value(study, check)));
    out = pv_json_set(out, "op", json_string(pv_limit_symbol(limit)));
    out = pv_json_set(out, "limit", pv_json_number(check->bound));
    out = pv_json_set(out, "met", json_boolean(pv_constraint_is_met(study, check, 0)));
    out = pv_json_set(out, "share", json_boolean(pv_constraint_is_share(check)));
    out = pv_json_set(out, "rows", pv_json_count((uint64_t)counted.lines));
    out = pv_json_set(out, "rows_unknown", pv_json_count(counted.unknown));
    out = pv_json_set(out, "under", string_or_null(perturbations[limit->perturbation.kind]));
    out =
        pv_json_set(out, "on", string_or_null(limit->data ? pv_path_to_store(limit->data) : NULL));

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

// A limit is not shown to be met while it has no rows of some group.
static json_t *add_absent(json_t *out, const pv_study *study, const pv_constraint *check) {
    pv_buffer absent = {0};
    pv_constraint_absent_group(study, check, &absent);
    bool first = check == study->checks || check[-1].statement != check->statement;
    if (absent.size && first)
        pv_job_remark(study->job, PV_LEVEL_WARNING,
                      "rule `%s` is not shown: %s has no rows to measure it on for %s",
                      study->program->rules[check->statement->rule].name, check->sample->data.name,
                      pv_buffer_string(&absent));
    if (absent.size && json_is_true(json_object_get(out, "met")))
        out = pv_json_set(out, "met", json_null());
    out = pv_json_set(out, "absent", absent.failed ? NULL : string_or_null(absent.data));
    pv_buffer_free(&absent);
    return out;
}

static json_t *add_interval(json_t *out, const pv_study *study, const pv_constraint *check,
                            double delta) {
    pv_confidence_interval found = pv_constraint_interval(study, check, delta);
    bool low = pv_constraint_admits(check, found.lower),
         high = pv_constraint_admits(check, found.upper);
    bool crosses = pv_constraint_is_equality(check) && found.lower <= check->bound &&
                   check->bound <= found.upper;
    bool measured = !isnan(pv_constraint_value(study, check));
    json_t *met = low && high                            ? json_true()
                  : measured && (low || high || crosses) ? json_null()
                                                         : json_false();
    double clip = NAN;
    for (const pv_term_span *span = check->spans; span < check->spans + check->span_count; span++)
        if (span->aggregate->clipped && pv_span_term(span)->measure != PV_MEASURE_WORST)
            clip = span->aggregate->most;
    bool assumed = pv_constraint_assumes_range(check);
    if (assumed && json_is_true(met)) met = json_null();
    out = pv_json_set(out, "lower", pv_json_number(found.lower));
    out = pv_json_set(out, "upper", pv_json_number(found.upper));
    out = pv_json_set(out, "delta", pv_json_number(delta));
    out = pv_json_set(out, "clipped_at", pv_json_number(clip));
    out = pv_json_set(out, "range_assumed", json_boolean(assumed));
    return pv_json_set(out, "met", met);
}

// Appends the statements from `*next` on that are not judged, up to `end`.
static json_t *add_unjudged(json_t *list, const pv_study *study, size_t *next,
                            const pv_statement *end) {
    const pv_program *program = study->program;
    for (; study->unjudged && &program->statements[*next] < end; ++*next) {
        const pv_statement *statement = &program->statements[*next];
        const char *why = study->unjudged[*next];
        if (!why) continue;
        pv_job_remark(study->job, PV_LEVEL_WARNING, "rule `%s` is not judged: %s",
                      program->rules[statement->rule].name, why);
        json_t *entry = pv_json_set(name_json(program, statement, NULL), "value", json_null());
        entry = pv_json_set(entry, "met", json_null());
        list = pv_json_append(list, pv_json_set(entry, "unjudged", pv_json_string(why)));
    }
    return list;
}

static const pv_statement *end_of_statements(const pv_study *study) {
    return study->program->statements + study->program->statement_count;
}

json_t *pv_study_verdicts(const pv_study *study, double delta, bool *met) {
    json_t *list = json_array();
    size_t next = 0;
    *met = true;
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_constraint *check = &study->checks[i];
        list = add_unjudged(list, study, &next, check->statement);
        json_t *entry = pv_constraint_json(study, check);
        if (delta > 0)
            entry = add_interval(entry, study, check, delta / (double)study->check_count);
        *met &= json_is_true(json_object_get(entry, "met"));
        list = pv_json_append(list, add_absent(entry, study, check));
    }
    return add_unjudged(list, study, &next, end_of_statements(study));
}

static json_t *measured_json(const pv_study *study, const pv_constraint *check, bool *missed) {
    double value = pv_constraint_value(study, check);
    pv_confidence_interval found =
        pv_constraint_interval(study, check, 0.05 / (double)study->check_count);
    double kindest = fmax(found.lower, fmin(check->bound, found.upper));
    bool met = pv_constraint_is_met(study, check, 0), share = pv_constraint_is_share(check);
    bool valueless = isnan(value); // though it has rows
    for (size_t i = 0; i < check->span_count; i++)
        valueless &= pv_span_ends(study, &check->spans[i]).top != PV_NONE;
    bool surely =
        valueless || (!met && kindest != check->bound && !pv_constraint_admits(check, kindest));
    json_t *out = pv_json_set(pv_constraint_json(study, check), "missed", json_boolean(surely));
    *missed |= surely;
    if (!isnan(value)) out = add_absent(out, study, check);
    if (met) return out;
    if (valueless) {
        pv_job_remark(
            study->job, PV_LEVEL_ERROR,
            "rule `%s` is missed: it has no value, as when no amount of a ratio is above 0",
            pv_show_constraint(study, check).text);
        return out;
    }
    if (isnan(value)) {
        pv_job_remark(study->job, PV_LEVEL_WARNING,
                      "rule `%s` is not judged: there are no rows to measure it on",
                      pv_show_constraint(study, check).text);
        return pv_json_set(pv_json_set(out, "met", json_null()), "unjudged",
                           json_string("there are no rows to measure it on"));
    }
    pv_job_remark(study->job, surely ? PV_LEVEL_ERROR : PV_LEVEL_WARNING,
                  "rule `%s` is missed%s: its value is %s, and the limit is %s",
                  pv_show_constraint(study, check).text,
                  surely ? " by more than chance" : ", though chance could explain that",
                  pv_show_figure(value, share).text, pv_show_limit(check, check->bound).text);
    return out;
}

// As for an output, labels that score minus infinity tie.
static double finite_score(double score) {
    return fmin(fmax(score, -1e300), 1e300);
}

// The caller frees the study and the arena, whether or not this succeeds.
static pv_status tally_scores(pv_study *study, pv_arena *arena, const pv_rules *rules,
                              const pv_dataset *data, const double *scores, const pv_job *job,
                              pv_error *err) {
    const char **unjudged = pv_limits_find_unjudged(pv_rules_program(rules), data,
                                                    scores ? PV_BY_SCORES : PV_BY_LABELS, arena);
    if (arena->failed) return pv_fail_memory(err);
    PV_TRY(pv_study_prepare(study, rules, data, 1, (pv_row_split){0}, unjudged, job, err));
    const pv_sample *sample = study->samples[0];
    size_t labels = study->labels, truths = study->truths;
    for (size_t row = 0; scores && row < sample->rows; row++) {
        size_t line = sample->lines[row];
        for (size_t k = 0; k < labels; k++)
            sample->scores[row * labels + k] = finite_score(scores[line * labels + k]);
        for (size_t t = 0; data->probabilities && t < truths; t++)
            sample->beliefs[row * truths + t] =
                finite_score(log(data->probabilities[line * truths + t]));
    }
    pv_study_tally(study);
    pv_study_warn_of_unknowns(study);
    return PV_OK;
}

pv_status pv_expectations_measure(const pv_rules *rules, const pv_dataset *data,
                                  const double *scores, const pv_job *job, json_t **out,
                                  bool *missed, pv_error *err) {
    pv_arena arena = {0};
    pv_study study = {0};
    *out = NULL;
    *missed = false;
    pv_status status = tally_scores(&study, &arena, rules, data, scores, job, err);
    if (status == PV_OK) {
        json_t *list = json_array();
        size_t next = 0;
        for (size_t i = 0; i < study.check_count; i++) {
            list = add_unjudged(list, &study, &next, study.checks[i].statement);
            list = pv_json_append(list, measured_json(&study, &study.checks[i], missed));
        }
        *out = add_unjudged(list, &study, &next, end_of_statements(&study));
        if (!*out) status = pv_fail_memory(err);
    }
    pv_study_free(&study);
    pv_arena_free(&arena);
    return status;
}

pv_status pv_expectations_of_scores(const pv_rules *rules, const pv_dataset *data,
                                    const double *scores, double delta, const pv_job *job,
                                    json_t **out, bool *met, pv_error *err) {
    pv_arena arena = {0};
    pv_study study = {0};
    pv_status status = tally_scores(&study, &arena, rules, data, scores, job, err);
    *out = status == PV_OK ? pv_study_verdicts(&study, delta, met) : NULL;
    if (status == PV_OK && !*out) status = pv_fail_memory(err);
    pv_study_free(&study);
    pv_arena_free(&arena);
    return status;
}
