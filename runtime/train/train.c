// Training from start to end: load, warn, fit and record.
#include "runtime/base/json.h"
#include "runtime/objective/study.h"
#include "runtime/rules/order.h"
#include "runtime/train/training.h"

// The learner alone, on every row that has a gradient.
static pv_status fit_rows(const pv_training *training, pv_fitting *fitting, pv_error *err) {
    pv_model *model = fitting->model;
    pv_arena arena = {0};
    pv_examples examples;
    pv_status status =
        pv_training_examples(training, model->through_rules, NULL, &arena, &examples, err);
    if (status == PV_OK) {
        status = model->learner->fit(&examples, &fitting->options, training->job, &model->arena,
                                     &model->weights, &fitting->result, err);
    }
    pv_arena_free(&arena);
    return status;
}

// Picks the method that the rules call for.
static pv_status fit_weights(const pv_training *training, pv_fitting *fitting, pv_error *err) {
    const pv_program *program = training->program;
    if (pv_training_has_base(training)) return pv_fit_on_base(training, fitting, err);
    if (pv_structured_applies(training, fitting)) return pv_fit_structured(training, fitting, err);
    if (fitting->model->through_rules && pv_program_has_batch_rules(program)) {
        pv_job_remark(training->job, PV_LEVEL_NOTE,
                      "batch rules apply to this model's outputs only; `--learner svm` also trains "
                      "through them, when they have groups or --batch-size is given");
    }
    bool only_to_compare = training->options->also_plain && !fitting->model->through_rules;
    if (pv_program_has_expectations(program) && !only_to_compare)
        return pv_fit_expectations(training, fitting, err);
    return fit_rows(training, fitting, err);
}

static pv_status load_validation(pv_training *training, pv_error *err) {
    pv_training *held = training->validation = PV_NEW(&training->arena, pv_training, 1);
    if (!held) return pv_fail_memory(err);
    *held = (pv_training){training->rules, training->program, training->options, training->job,
                          .source = training->options->validation};
    PV_TRY(pv_training_load_as(held, &training->encoding, err));
    held->recorded = training->recorded;
    return PV_OK;
}

static pv_status offer_validation(pv_training *held, pv_fitting *fitting, pv_error *err) {
    pv_examples *examples = PV_NEW(&held->arena, pv_examples, 1);
    if (!(fitting->options.validation = examples)) return pv_fail_memory(err);
    PV_TRY(pv_training_examples(held, fitting->model->through_rules, NULL, &held->arena, examples,
                                err));
    if (examples->features.rows) return PV_OK;
    return pv_fail(
        err, PV_ERROR_DATA,
        "%s has no labelled row that the rules leave a choice for, so it cannot say when to stop",
        pv_source_name(held->source));
}

// By the encoding's columns, or NULL where none is ordered. Check the arena.
static const int8_t *find_directions(const pv_training *training, pv_arena *arena) {
    int8_t *directions = NULL;
    for (size_t i = 0; i < training->encoding.column_count; i++) {
        const pv_statement *order =
            pv_order_find(training->program, (uint32_t)training->binding.fields[i]);
        if (order && !directions)
            directions = PV_NEW(arena, int8_t, training->encoding.column_count);
        if (order && directions) directions[i] = order->kind == PV_STATEMENT_RISES ? 1 : -1;
    }
    return directions;
}

static pv_status fit_model(const pv_training *training, const pv_learner *learner,
                           pv_verifier verifier, pv_model **model, double *seconds, bool *unmet,
                           pv_error *err) {
    PV_TRY(pv_model_new(training->program, &training->encoding, learner, model, err));
    (*model)->through_rules = verifier == PV_VERIFIER_LEARNING && !pv_training_has_base(training);
    pv_fitting fitting = {.model = *model, .options = training->options->fit};
    fitting.options.encoding = &(*model)->encoding;
    if (training->validation) PV_TRY(offer_validation(training->validation, &fitting, err));
    fitting.options.directions = find_directions(training, &(*model)->arena);
    if ((*model)->arena.failed) return pv_fail_memory(err);
    double start = pv_now();
    PV_TRY(fit_weights(training, &fitting, err));
    *seconds = pv_now() - start;
    *unmet = fitting.unmet || fitting.result.diverged;
    if (fitting.result.diverged) {
        pv_job_remark(training->job, PV_LEVEL_ERROR,
                      "the fit diverged or stalled, and is no better than a blind guess. %s",
                      training->options->no_scale
                          ? "Some features may be too large: train without --no-scale"
                          : "Try other values for its options, or another --learner");
    }
    pv_survey survey = {0};
    double *moments = PV_NEW(&(*model)->arena, double, pv_model_moment_count(*model));
    if (!moments) return pv_fail_memory(err);
    PV_TRY(pv_training_survey(training, *model, &survey, &(*model)->sketch, moments, err));
    PV_TRY(pv_model_set_usual(*model, moments, training->counts.labelled, err));
    return pv_training_record(training, &fitting, &survey, err);
}

pv_status pv_training_learner(const pv_training *training, const pv_learner **out, pv_error *err) {
    const char *name = training->options->learner;
    if (training->options->scores) {
        *out = &pv_learner_outside;
        return PV_OK;
    }
    if ((*out = name ? pv_learner_find(pv_text_of(name)) : pv_learner_at(0))) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE, "there is no learner `%s`; choose %s",
                   pv_show_text(pv_text_of(name)).text, pv_show_learners(NULL, " or ").text);
}

static bool has_follower(const pv_learner *learner) {
    return learner->follower != NULL;
}

static bool keeps_order(const pv_learner *learner) {
    return learner->keeps_order;
}

static pv_status admit_orders(const pv_training *training, const pv_learner *learner,
                              pv_error *err) {
    const pv_statement *order = pv_order_find(training->program, PV_NONE);
    if (learner->keeps_order && order && pv_program_has_batch_rules(training->program))
        pv_job_remark(training->job, PV_LEVEL_NOTE,
                      "rule `%s` orders the labels before the batch rules, which may then move one",
                      training->program->rules[order->rule].name);
    if (learner->keeps_order) return pv_order_vouch(training->rules, training->job, err);
    if (training->options->scores)
        return pv_order_refuse(training->program, "cannot be promised of another model's scores",
                               err);
    char why[200];
    pv_shown able = pv_show_learners(keeps_order, " and ");
    snprintf(why, sizeof why, "the learner `%s` cannot keep%s%.100s%s", learner->name,
             *able.text ? "; " : "", able.text, *able.text ? " can" : "");
    return pv_order_refuse(training->program, why, err);
}

static pv_status admit_expectation(const pv_training *training, const pv_learner *learner,
                                   const pv_statement *statement, pv_error *err) {
    const pv_limit *limit = statement->limit;
    const char *rule = training->program->rules[statement->rule].name;
    if (training->options->scores && pv_limit_needs_model(limit))
        return pv_fail(err, PV_ERROR_USAGE, "rule `%s`: %s, and --scores gives only its scores",
                       rule, pv_limit_needs_model(limit));
    const char *why = pv_limit_cannot_move(training->program, limit);
    if (why) return pv_fail(err, PV_ERROR_USAGE, "rule `%s`: %s", rule, why);
    if (pv_training_has_base(training)) return PV_OK;
    if (!learner->follower)
        return pv_fail(err, PV_ERROR_USAGE,
                       "rule `%s` is a statistical rule, which the learner `%s` cannot be trained "
                       "under; %s can",
                       rule, learner->name, pv_show_learners(has_follower, " and ").text);
    if (limit->perturbation.kind == PV_PERTURB_ATTACK && !learner->target)
        return pv_fail(err, PV_ERROR_USAGE,
                       "rule `%s`: an `attack` follows a model's slopes, and a `%s` model has none",
                       rule, learner->name);
    return PV_OK;
}

static pv_status train(pv_training *training, pv_trained *out, pv_error *err) {
    const pv_train_options *options = training->options;
    const pv_program *program = training->program;
    const pv_learner *learner;
    PV_TRY(pv_training_learner(training, &learner, err));
    for (size_t i = 0; i < program->statement_count; i++)
        if (program->statements[i].kind == PV_STATEMENT_EXPECT)
            PV_TRY(admit_expectation(training, learner, &program->statements[i], err));
    if (options->scores && !pv_program_has_expectations(program))
        pv_job_remark(training->job, PV_LEVEL_WARNING,
                      "these rules have no `expect`, so there is nothing to correct; `enforce` "
                      "needs no model");
    if (options->confidence > 0 && options->expect_on == PV_EXPECT_ON_TRAINING)
        return pv_fail(err, PV_ERROR_USAGE,
                       "--confidence is about new rows, so leave out --expect-on training");
    if (options->confidence > 0 && !pv_program_has_expectations(training->program)) {
        pv_job_remark(training->job, PV_LEVEL_WARNING,
                      "--confidence is for statistical rules, and these rules have no `expect`");
    }
    PV_TRY(admit_orders(training, learner, err));
    double start = pv_now();
    training->may_list = learner->fits_lists && options->verifier == PV_VERIFIER_LEARNING &&
                         !options->also_plain && !pv_training_has_base(training) &&
                         !pv_program_has_expectations(program) && !pv_order_find(program, PV_NONE);
    PV_TRY(pv_training_load(training, err));
    PV_TRY(pv_training_warn(training, err));
    if (options->validation && strstr(learner->options, "validation"))
        PV_TRY(load_validation(training, err));
    out->read_seconds = pv_now() - start;
    PV_TRY(fit_model(training, learner, options->verifier, &out->model, &out->fit_seconds,
                     &out->unmet, err));
    if (!options->also_plain) return PV_OK;
    bool unmet;
    return fit_model(training, learner, PV_VERIFIER_INFERENCE, &out->plain, &out->plain_fit_seconds,
                     &unmet, err);
}

pv_status pv_train(const pv_rules *rules, pv_source *source, const pv_train_options *options,
                   const pv_job *job, pv_trained *out, pv_error *err) {
    const pv_job silent = {0};
    pv_training training = {.rules = rules,
                            .program = pv_rules_program(rules),
                            .options = options,
                            .job = job ? job : &silent,
                            .source = source};
    *out = (pv_trained){0};
    pv_status status = train(&training, out, err);
    pv_training_free(&training);
    if (status == PV_OK) return PV_OK;
    pv_model_free(out->model);
    pv_model_free(out->plain);
    *out = (pv_trained){0};
    return status;
}

json_t *pv_trained_json(const pv_trained *trained) {
    json_t *seconds = pv_json_set(json_object(), "read", pv_json_number(trained->read_seconds));
    seconds = pv_json_set(seconds, "fit", pv_json_number(trained->fit_seconds));
    return pv_json_set(json_deep_copy(trained->model->record), "seconds", seconds);
}
