// Decides the held-out rows, and puts the certificate together.
#include "runtime/certify/certify.h"

#include <sha2.h>
#include <stdlib.h>

#include "runtime/base/json.h"
#include "runtime/base/names.h"
#include "runtime/base/order.h"
#include "runtime/base/text.h"
#include "runtime/certify/confusion.h"
#include "runtime/certify/evaluation.h"
#include "runtime/certify/evidence.h"
#include "runtime/certify/expectations.h"
#include "runtime/decide/blame.h"
#include "runtime/learn/model/parts.h"
#include "runtime/objective/bounds.h"
#include "runtime/rules/describe.h"

typedef struct certifier {
    pv_evidence evidence;
    pv_source *source;
    const pv_decide_report *report;
    size_t truth_field;
    pv_blame blame;
    uint64_t *fired; // for each rule: the rows on which it forbade a label, or that it moved
    uint64_t digest;
    bool copied;
    json_t *out;
} certifier;

static pv_status count_firings(void *context, size_t worker, const pv_decisions *tile,
                               pv_error *err) {
    (void)worker;
    certifier *self = context;
    PV_TRY(pv_blame_for_any_label(&self->blame, self->evidence.program, tile, err));
    for (size_t row = 0; row < tile->count; row++)
        PV_EACH_LABEL (rule, pv_blame_row(&self->blame, row), self->blame.words)
            self->fired[rule]++;
    return PV_OK;
}

static pv_status mark_rows(pv_evidence *evidence, const pv_column *recorded, pv_error *err) {
    const pv_decisions *all = evidence->all;
    size_t words = pv_mask_words(pv_label_count(evidence->program));
    uint8_t **marks[] = {&evidence->judged,           &evidence->wrong,
                         &evidence->wrong_unrepaired, &evidence->wrong_unverified,
                         &evidence->determined,       &evidence->contradicted};
    for (size_t i = 0; i < PV_COUNT(marks); i++)
        *marks[i] = PV_NEW(&evidence->arena, uint8_t, all->count);
    evidence->truth =
        pv_truth_read(evidence->program, recorded, all->bad, all->count, &evidence->arena);
    evidence->namesakes = pv_truth_namesakes(evidence->program, &evidence->arena);
    if (evidence->arena.failed) return pv_fail_memory(err);
    for (size_t row = 0; row < all->count; row++) {
        const uint32_t *mask = all->masks + row * words;
        evidence->judged[row] = evidence->truth[row] >= PV_NO_LABEL;
        evidence->determined[row] = pv_mask_count(mask, words) == 1;
        if (!evidence->namesakes) continue;
        int32_t truth = pv_right_outcome(evidence->namesakes, evidence->truth[row]);
        evidence->wrong[row] = all->labels[row] != truth;
        evidence->wrong_unrepaired[row] = all->unrepaired[row] != truth;
        evidence->wrong_unverified[row] = all->preferred[row] != truth;
        evidence->contradicted[row] = truth >= 0 && !pv_mask_has(mask, (size_t)truth);
    }
    return pv_units_find(&evidence->batch, 1, evidence->judged, all->bad, &evidence->arena,
                         &evidence->units, err);
}

// With no model there are no features, and a row is known by its scores.
static void trust_rows(certifier *self) {
    pv_evidence *evidence = &self->evidence;
    size_t labels = pv_label_count(evidence->program);
    for (size_t row = 0; row < evidence->all->count; row++) {
        if (!evidence->judged[row]) continue;
        uint64_t parts[] = {pv_hash(evidence->all->scores + row * labels, labels * sizeof(double)),
                            (uint64_t)evidence->truth[row]};
        self->digest += pv_hash(parts, sizeof parts);
    }
    evidence->held_out = true;
}

static pv_status recognise_rows(certifier *self, pv_error *err) {
    pv_evidence *evidence = &self->evidence;
    const pv_decisions *all = evidence->all;
    const pv_model *model = evidence->decider->model;
    uint64_t *hashes = PV_NEW(&evidence->arena, uint64_t, all->count);
    if (!hashes) return pv_fail_memory(err);
    pv_scorer *scorer;
    PV_TRY(pv_scorer_new(model, all->binding, &scorer, err));
    pv_status status = pv_scorer_bind(scorer, all->table, err);
    if (status == PV_OK)
        self->digest =
            pv_scorer_digest(scorer, 0, all->count, evidence->truth, hashes, &(double){0});
    pv_scorer_free(scorer);
    PV_TRY(status);
    size_t count = 0, hits = 0, distinct = 0;
    for (size_t row = 0; row < all->count; row++)
        if (evidence->truth[row] >= 0) hashes[count++] = hashes[row];
    qsort(hashes, count, sizeof *hashes, pv_compare_u64);
    for (size_t i = 0; i < count; i++) {
        hits += pv_sketch_saw_once(&model->sketch, hashes[i]);
        distinct += !i || hashes[i] != hashes[i - 1];
    }
    const char *name = pv_source_name(self->source);
    bool fresh = pv_rows_are_fresh(model, name, self->digest, hits, count, evidence->job);
    self->copied = fresh && (double)distinct < pv_sketch_least_distinct(&model->sketch, count);
    evidence->held_out = fresh && !self->copied;
    if (self->copied)
        pv_job_remark(
            evidence->job, PV_LEVEL_WARNING,
            "%s has %s, but only %s differ in their features, far fewer than in training; copies "
            "are not independent draws, so they guarantee nothing: certify on each row once",
            name, pv_show_counted(count, "row").text, pv_show_count(distinct).text);
    if (fresh && !model->sketch.rows && !pv_model_needs_scores(model))
        pv_job_remark(evidence->job, PV_LEVEL_WARNING,
                      "this model keeps no sample of its training rows, so overlap with them "
                      "cannot be checked; the bounds hold only if %s has none of them",
                      name);
    return PV_OK;
}

// Whether batch rules might change labels after it has seen them: it is an order, or limits the
// labels of perturbed rows or of a file's.
static bool escapes_batch_rules(const pv_program *program, const pv_rule *rule) {
    bool escapes = false;
    for (size_t i = 0; i < rule->statement_count; i++) {
        const pv_statement *statement = &program->statements[rule->first_statement + i];
        const pv_limit *limit = statement->limit;
        escapes |=
            pv_statement_is_order(statement) || (limit && pv_limit_needs_model(limit) &&
                                                 (pv_limit_reads(program, limit) & PV_READS_LABEL));
    }
    return escapes && pv_program_has_batch_rules(program);
}

typedef struct judgement {
    const char *verdict, *why; // `why` only where it is not shown
} judgement;

// Why these rows cannot show that a limit is met, or NULL if they do show it.
static const char *doubt_of(const json_t *entry) {
    if (json_is_string(json_object_get(entry, "on")))
        return "it is measured on a file of its own, which is not held out";
    if (json_is_true(json_object_get(entry, "met"))) return NULL;
    if (json_object_get(entry, "unjudged")) return "it cannot be measured here";
    if (json_is_string(json_object_get(entry, "absent"))) return "a group has no rows";
    if (!json_is_number(json_object_get(entry, "value"))) return "no row measures it";
    if (json_is_true(json_object_get(entry, "range_assumed")))
        return "its amounts have no declared range";
    return "these rows leave room for a value beyond its limit";
}

static judgement judge_statistical(const certifier *self, const pv_rule *rule) {
    if (escapes_batch_rules(self->evidence.program, rule))
        return (judgement){"not shown", "the batch rules may change labels after it has seen them"};
    const char *why = self->evidence.held_out ? NULL : "the rows are not held out";
    bool measured = false;
    for (size_t i = 0; i < json_array_size(self->evidence.expectations); i++) {
        const json_t *entry = json_array_get(self->evidence.expectations, i);
        if (strcmp(json_string_value(json_object_get(entry, "rule")), rule->name) != 0) continue;
        bool has_rows = json_is_number(json_object_get(entry, "value"));
        if (has_rows && json_is_false(json_object_get(entry, "met")))
            return (judgement){"broken", NULL};
        if (!why) why = doubt_of(entry);
        measured = true;
    }
    if (!why && !measured) why = "no row measures it";
    return (judgement){why ? "not shown" : "holds with confidence", why};
}

// Whether it only guides the choice, and so neither holds nor is broken.
static bool is_preference(const pv_program *program, const pv_rule *rule) {
    for (size_t i = 0; i < rule->statement_count; i++)
        if (!pv_statement_is_preference(&program->statements[rule->first_statement + i]))
            return false;
    return rule->statement_count > 0;
}

// A preference has no verdict.
static judgement judge_rule(const certifier *self, size_t number) {
    const pv_program *program = self->evidence.program;
    const pv_rule *rule = &program->rules[number];
    if (pv_rule_has(program, number, PV_STATEMENT_EXPECT)) return judge_statistical(self, rule);
    if (is_preference(program, rule)) return (judgement){0};
    bool escapes = escapes_batch_rules(program, rule);
    return (judgement){escapes ? "holds before the batch rules" : "holds by construction", NULL};
}

static json_t *rule_json(const certifier *self, size_t number) {
    const pv_program *program = self->evidence.program;
    const pv_rule *rule = &program->rules[number];
    json_t *statements = json_array();
    bool enforced = false, batch = false;
    uint32_t next_offset = 0; // `for` repeats statements, and `and` splits them.
    for (size_t i = 0; i < rule->statement_count; i++) {
        const pv_statement *statement = &program->statements[rule->first_statement + i];
        enforced |= !pv_statement_is_learnt(statement) && statement->kind != PV_STATEMENT_COST;
        batch |= pv_statement_is_batch(statement);
        if (statement->place.offset < next_offset) continue;
        next_offset = statement->place.offset + 1;
        statements = pv_json_append(statements, pv_statement_json(program, statement));
    }
    judgement found = judge_rule(self, number);
    return json_pack("{s:o, s:o, s:o, s:s*, s:s*, s:o, s:b}", "rule", pv_json_string(rule->name),
                     "reason", pv_json_text(rule->reason), "statements", statements, "verdict",
                     found.verdict, "why", found.why, "fired",
                     enforced ? pv_json_count(self->fired[number]) : json_null(),
                     "within_each_batch", batch);
}

static const uint64_t *count_confusion(pv_evidence *evidence) {
    size_t size = pv_confusion_size(evidence->program);
    uint64_t *counts = size ? PV_NEW(&evidence->arena, uint64_t, size) : NULL;
    for (size_t row = 0; counts && row < evidence->all->count; row++)
        if (evidence->judged[row])
            counts[pv_confusion_cell(evidence->program, evidence->truth[row],
                                     evidence->all->labels[row])]++;
    return counts;
}

static json_t *sha_json(const void *bytes, size_t size) {
    char text[SHA256_DIGEST_STRING_LENGTH];
    return json_string(SHA256Data(bytes, size, text));
}

static json_t *fingerprints_json(const certifier *self) {
    const pv_decider *decider = self->evidence.decider;
    const pv_program *program = self->evidence.program;
    pv_buffer file = {0};
    json_t *model = json_null();
    if (decider->model)
        model = pv_model_encode(decider->model, &file, &(pv_error){0}) == PV_OK
                    ? sha_json(file.data, file.size)
                    : NULL;
    pv_buffer_free(&file);
    json_t *out = json_pack("{s:s, s:o, s:s}", "rules", pv_program_fingerprint(program).text,
                            "model", model, "data", pv_show_digest(self->digest).text);
    if (!decider->scores.values) return out;
    size_t size = decider->scores.rows * pv_truth_count(program) * sizeof(double);
    return pv_json_set(out, "scores", sha_json(decider->scores.values, size));
}

// They are null where no output is right or wrong.
static json_t *add_errors(json_t *out, const pv_evidence *evidence, pv_share errors) {
    bool known = evidence->namesakes;
    out = pv_json_set(out, "errors", known ? pv_json_count(errors.hits) : json_null());
    out = pv_json_set(out, "error", pv_json_number(known ? errors.mean : NAN));
    return pv_json_set(out, "error_upper",
                       pv_json_number(known && evidence->held_out ? errors.upper : NAN));
}

static json_t *measures_json(const certifier *self) {
    const pv_evidence *evidence = &self->evidence;
    const pv_units *units = &evidence->units;
    pv_share errors = pv_units_share(units, evidence->wrong, evidence->delta);
    uint64_t judged = pv_units_share(units, evidence->judged, evidence->delta).hits;
    double scored = evidence->namesakes ? (double)judged : NAN;
    double unverified =
        (double)pv_units_share(units, evidence->wrong_unverified, evidence->delta).hits;
    double determined = (double)pv_units_share(units, evidence->determined, evidence->delta).hits;
    bool unchecked = evidence->held_out && pv_training_rows_are_unknown(evidence->decider);
    json_t *out = json_pack(
        "{s:I, s:f, s:o, s:I, s:I, s:I, s:f, s:o, s:o, s:b}", "rows", (json_int_t)judged, "delta",
        evidence->delta, "held_out", unchecked ? json_null() : json_boolean(evidence->held_out),
        "rows_left_out", (json_int_t)(units->rows - judged), "independent_units",
        (json_int_t)units->count, "largest_unit", (json_int_t)units->largest, "p0",
        determined / (double)judged, "accuracy", pv_json_number(1 - (double)errors.hits / scored),
        "accuracy_without_rules", pv_json_number(1 - unverified / scored), "trained_through_rules",
        pv_decider_learnt_through_rules(evidence->decider));
    return add_errors(out, evidence, errors);
}

// Before the batch rules each row is a draw of its own.
static json_t *before_batch_rules_json(const pv_evidence *evidence) {
    if (!pv_program_has_batch_rules(evidence->program)) return json_null();
    uint64_t rows = 0, errors = 0;
    for (size_t row = 0; row < evidence->all->count; row++) {
        rows += evidence->judged[row];
        errors += evidence->judged[row] && evidence->wrong_unrepaired[row];
    }
    return add_errors(json_object(), evidence,
                      (pv_share){errors, (double)errors / (double)rows,
                                 pv_share_upper(errors, rows, evidence->delta)});
}

static json_t *certificate_json(certifier *self) {
    pv_evidence *evidence = &self->evidence;
    const pv_program *program = evidence->program;
    const pv_model *model = evidence->decider->model;
    json_t *rules = json_array(), *preferences = json_array(), *out = measures_json(self);
    for (size_t rule = 0; rule < program->rule_count; rule++) {
        json_t **list = is_preference(program, &program->rules[rule]) ? &preferences : &rules;
        *list = pv_json_append(*list, rule_json(self, rule));
    }
    out = pv_json_set(out, "before_batch_rules", before_batch_rules_json(evidence));
    out = pv_json_set(out, "copied", json_boolean(self->copied));
    out = pv_json_set(out, "rows_none", pv_json_count(self->report->none));
    out = pv_json_set(out, "rows_infeasible", pv_json_count(self->report->infeasible));
    out = pv_json_set(out, "rules", rules);
    out = pv_json_set(out, "preferences", preferences);
    out = pv_json_set(out, "expectations", json_incref(evidence->expectations));
    out = pv_json_set(out, "bounds", json_incref(evidence->bounds));
    out = pv_json_set(out, "bounds_not_given", json_incref(evidence->not_given));
    out = pv_confusion_add(out, program, count_confusion(evidence));
    out = pv_json_set(out, "rules_file", pv_json_string(program->sources.files[0].stored_name));
    out = pv_json_set(out, "data_file", pv_json_string(pv_source_name(self->source)));
    out =
        pv_json_set(out, "training", model ? json_deep_copy(pv_model_record(model)) : json_null());
    return pv_json_set(out, "fingerprints", fingerprints_json(self));
}

// A quota on one count moves one row for each that comes in. Any other batch rule can change a
// whole unit at once, and so can whatever the rows of each of many groups have in common.
static pv_dependence find_dependence(const pv_evidence *evidence) {
    enum { MANY_GROUPS = 20 };
    const pv_program *program = evidence->program;
    pv_dependence found = {evidence->units.largest, true};
    for (const pv_statement *each = program->statements;
         each < program->statements + program->statement_count; each++) {
        if (!pv_statement_is_batch(each)) continue;
        found.displaces &= pv_statement_is_quota(program, each) &&
                           (!each->per_count || evidence->units.count < MANY_GROUPS);
    }
    return found;
}

static pv_status judge_expectations(certifier *self, pv_error *err) {
    pv_evidence *evidence = &self->evidence;
    if (!pv_program_has_expectations(evidence->program))
        return (evidence->expectations = json_array()) ? PV_OK : pv_fail_memory(err);
    PV_TRY(pv_expectations_delivered(evidence->decider, self->source, evidence->all,
                                     evidence->truth, find_dependence(evidence), evidence->delta,
                                     evidence->job, &evidence->expectations, &(bool){0}, err));
    size_t index;
    json_t *entry;
    json_array_foreach (evidence->expectations, index, entry) {
        if (!evidence->held_out && json_object_set_new(entry, "met", json_null()) != 0)
            return pv_fail_memory(err);
        if (json_is_true(json_object_get(entry, "range_assumed")))
            pv_job_remark(evidence->job, PV_LEVEL_NOTE,
                          "rule `%s` can be shown only if its amounts have a range: declare one "
                          "for the inputs that it reads, as in `number in 0..1e6`",
                          pv_json_shown(entry, "rule").text);
    }
    return PV_OK;
}

static pv_status certify_rows(void *context, const pv_decisions *all, pv_error *err) {
    certifier *self = context;
    pv_evidence *evidence = &self->evidence;
    const char *name = pv_source_name(self->source);
    evidence->all = all;
    evidence->batch =
        (pv_batch){evidence->decider->rules, all->table, evidence->decider->batch_size};
    evidence->optimal = self->report->optimal;
    PV_TRY(mark_rows(evidence, &all->table->columns[self->truth_field], err));
    if (!evidence->units.count)
        return pv_fail(err, PV_ERROR_DATA, "%s: no row has a recorded label to judge the model by",
                       name);
    if (evidence->decider->model)
        PV_TRY(recognise_rows(self, err));
    else
        trust_rows(self);
    if (evidence->decider->scores.values && evidence->held_out)
        pv_job_remark(evidence->job, PV_LEVEL_WARNING,
                      "scores do not show what their model was trained on; the bounds hold only if "
                      "%s has none of those rows, and no row twice",
                      name);
    if (evidence->units.count == 1 && evidence->units.largest > 1)
        pv_job_remark(evidence->job, PV_LEVEL_WARNING,
                      "the batch rules tie all of %s together, and one batch says little "
                      "of the next: give --batch-size N, at the size that you will predict in",
                      name);
    PV_TRY(judge_expectations(self, err));
    pv_bounds_of_rows(evidence);
    PV_TRY(pv_bounds_of_tuples(evidence, err));
    pv_bounds_of_expectations(evidence);
    self->out = certificate_json(self);
    if (all->costs) PV_TRY(pv_certificate_add_cost(evidence, &self->out, err));
    return self->out && !evidence->arena.failed ? PV_OK : pv_fail_memory(err);
}

pv_status pv_certify(const pv_decider *decider, pv_source *source, double delta, const pv_job *job,
                     json_t **out, pv_decide_report *report, pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    certifier self = {.evidence = {decider, program, job, delta, .bounds = json_array(),
                                   .not_given = json_array()},
                      .source = source,
                      .report = report};
    pv_fields fields = {0};
    pv_fields_add_inputs(&fields, program->inputs, program->input_count, 0);
    self.truth_field = pv_truth_add_field(&fields, program, 0);
    self.fired = PV_NEW(&fields.arena, uint64_t, program->rule_count);
    pv_sink sink = {PV_WANT_WHOLE | PV_WANT_IN_ORDER | PV_WANT_PREFERRED | PV_WANT_MOVES,
                    count_firings, NULL, certify_rows, .context = &self};
    pv_status status = pv_decide(decider, source, &fields, &sink, job, report, err);
    if (status != PV_OK) json_decref(self.out);
    *out = status == PV_OK ? self.out : NULL;
    json_decref(self.evidence.expectations);
    json_decref(self.evidence.bounds);
    json_decref(self.evidence.not_given);
    pv_arena_free(&self.evidence.arena);
    pv_blame_free(&self.blame);
    pv_fields_free(&fields);
    return status;
}
