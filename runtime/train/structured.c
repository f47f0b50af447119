// Divides the training rows into groups, sets aside those of no use, and fits the rest.
#include "runtime/base/text.h"
#include "runtime/batch/check/check.h"
#include "runtime/batch/layout.h"
#include "runtime/batch/model/catalog.h"
#include "runtime/batch/sets.h"
#include "runtime/train/training.h"

typedef enum group_kind { USABLE, WEIGHTLESS, UNLABELLED, BREAKS_RULES } group_kind;

typedef struct grouped_fit {
    const pv_training *training;
    pv_layout layout;
    pv_catalog catalog;
    pv_arena arena;
    int32_t *labels; // by row: negative unless it takes part
    pv_grouping clusters;
    group_kind *kinds; // by cluster
    size_t counts[BREAKS_RULES + 1];
    const char *first_breach; // of a batch rule
} grouped_fit;

bool pv_structured_applies(const pv_training *training, const pv_fitting *fitting) {
    return fitting->model->through_rules && fitting->model->learner->fit_groups &&
           !pv_program_has_expectations(training->program) &&
           pv_batch_has_groups(training->program, training->options->batch_size);
}

static pv_status find_clusters(grouped_fit *c, pv_error *err) {
    const pv_training *training = c->training;
    pv_batch batch = {training->rules, &training->table, training->options->batch_size};
    PV_TRY(pv_layout_build(&batch, &c->layout, err));
    c->labels = PV_NEW(&c->arena, int32_t, c->layout.rows);
    if (!c->labels) return pv_fail_memory(err);
    for (size_t row = 0; row < c->layout.rows; row++)
        c->labels[row] = pv_mask_next(training->masks + row * c->layout.words, c->layout.words, 0);
    pv_status status =
        pv_batch_screen(&batch, training->masks, pv_source_options(training->source)->skip_bad_rows,
                        c->labels, err);
    if (status == PV_ERROR_DATA) pv_error_prefix(err, "%s: ", pv_source_name(training->source));
    PV_TRY(status);
    if (pv_clusters_find(&c->layout, c->labels, &c->arena, &c->clusters))
        c->kinds = PV_NEW(&c->arena, group_kind, c->clusters.groups.count);
    return c->arena.failed ? pv_fail_memory(err) : PV_OK;
}

static group_kind judge_rows(const grouped_fit *c, const uint32_t *rows, size_t count) {
    const pv_training *training = c->training;
    bool weighs = !training->weights;
    for (const uint32_t *row = rows; row < rows + count; row++) {
        int32_t truth = training->truth[*row];
        if (truth < 0) return UNLABELLED;
        if (!pv_mask_has(training->masks + *row * c->layout.words, (size_t)truth))
            return BREAKS_RULES;
        weighs = weighs || training->weights[*row] > 0;
    }
    return weighs ? USABLE : WEIGHTLESS;
}

static pv_status note_breach(void *context, uint32_t rule, size_t row, const char *detail,
                             pv_error *err) {
    grouped_fit *c = context;
    if (c->labels[row] < 0) return PV_OK;
    c->kinds[c->clusters.group_of[row]] = BREAKS_RULES;
    if (!c->first_breach) {
        c->first_breach = pv_arena_printf(&c->arena, " (one breaks `%s`: %s)",
                                          c->layout.program->rules[rule].name, detail);
    }
    return c->first_breach ? PV_OK : pv_fail_memory(err);
}

static pv_status choose_groups(grouped_fit *c, pv_buckets *groups, pv_error *err) {
    const pv_buckets *clusters = &c->clusters.groups;
    for (size_t cluster = 0; cluster < clusters->count; cluster++) {
        const uint32_t *rows = pv_bucket_items(clusters, cluster);
        size_t count = pv_bucket_size(clusters, cluster);
        c->kinds[cluster] = judge_rows(c, rows, count);
        for (const uint32_t *row = rows; row < rows + count; row++)
            c->labels[*row] = c->kinds[cluster] == USABLE ? c->training->truth[*row] : PV_NO_LABEL;
    }
    PV_TRY(pv_check_labelling(&c->layout, c->labels, note_breach, c, err));
    for (size_t cluster = 0; cluster < clusters->count; cluster++) {
        uint32_t number = (uint32_t)c->counts[c->kinds[cluster]]++;
        for (size_t i = 0; i < pv_bucket_size(clusters, cluster); i++)
            c->clusters.group_of[pv_bucket_items(clusters, cluster)[i]] =
                c->kinds[cluster] == USABLE ? number : PV_NONE;
    }
    return pv_buckets_fill(groups, &c->arena, c->clusters.group_of, c->layout.rows,
                           c->counts[USABLE])
               ? PV_OK
               : pv_fail_memory(err);
}

static pv_status report_groups(const grouped_fit *c, json_t *record, pv_error *err) {
    const pv_job *job = c->training->job;
    const char *breach = c->first_breach ? c->first_breach : "";
    size_t groups = c->clusters.groups.count;
    if (!c->counts[USABLE]) {
        return pv_fail(
            err, PV_ERROR_DATA,
            "%s: no group has recorded labels that are complete and obey the rules%s, so "
            "there is nothing to learn from; `--verifier inference` trains row by row",
            pv_source_name(c->training->source), breach);
    }
    if (c->counts[BREAKS_RULES]) {
        pv_job_remark(job, PV_LEVEL_WARNING,
                      "skipped %s of %s, whose recorded labels break the rules%s",
                      pv_show_count(c->counts[BREAKS_RULES]).text,
                      pv_show_counted(groups, "group").text, breach);
    }
    if (c->counts[UNLABELLED]) {
        pv_job_remark(job, PV_LEVEL_WARNING, "skipped %s of %s, where a row has no recorded label",
                      pv_show_count(c->counts[UNLABELLED]).text,
                      pv_show_counted(groups, "group").text);
    }
    pv_job_remark(job, PV_LEVEL_NOTE, "training through the batch rules, on %s",
                  pv_show_counted(c->counts[USABLE], "group").text);
    size_t skipped = c->counts[BREAKS_RULES] + c->counts[UNLABELLED];
    if (json_object_set_new(record, "groups", json_integer((json_int_t)groups)) != 0 ||
        json_object_set_new(record, "groups_skipped", json_integer((json_int_t)skipped)) != 0)
        return pv_fail_memory(err);
    return PV_OK;
}

static pv_status fit(grouped_fit *c, pv_fitting *fitting, pv_error *err) {
    const pv_training *training = c->training;
    pv_model *model = fitting->model;
    pv_buckets groups;
    pv_grouped_examples problem = {.catalog = &c->catalog,
                                   .groups = &groups,
                                   .rows = {.shape = training->encoding.shape,
                                            .masks = training->masks,
                                            .truth = training->truth,
                                            .weights = training->weights},
                                   .time_limit = training->options->time_limit};
    PV_TRY(find_clusters(c, err));
    PV_TRY(choose_groups(c, &groups, err));
    PV_TRY(report_groups(c, model->record, err));
    PV_TRY(pv_catalog_open(&c->layout, &c->catalog, err));
    uint32_t *every_row = pv_sets_new(&c->arena, c->layout.rows);
    if (c->arena.failed) return pv_fail_memory(err);
    PV_TRY(pv_encoder_features(training->encoder, every_row, c->layout.rows, training->job->pool,
                               &c->arena, &problem.rows.features, err));
    return model->learner->fit_groups(&problem, &fitting->options, training->job, &model->arena,
                                      &model->weights, &fitting->result, err);
}

pv_status pv_fit_structured(const pv_training *training, pv_fitting *fitting, pv_error *err) {
    grouped_fit c = {.training = training};
    pv_status status = fit(&c, fitting, err);
    pv_catalog_free(&c.catalog);
    pv_layout_free(&c.layout);
    pv_arena_free(&c.arena);
    return status;
}
