#include <math.h>

#include "cli/decider.h"
#include "cli/progress.h"
#include "cli/show.h"
#include "compiler/prove/prove.h"
#include "runtime/base/json.h"
#include "runtime/certify/certify.h"

static pv_shown word(const json_t *object, const char *key) {
    return cli_json_text(json_object_get(object, key));
}

static void print_error_bound(const json_t *certificate) {
    double confidence = 100 * (1 - pv_json_real(certificate, "delta"));
    printf("Wrong on %s of %s (%s).\n",
           pv_show_count((uint64_t)pv_json_real(certificate, "errors")).text,
           pv_show_counted((uint64_t)pv_json_real(certificate, "rows"), "row").text,
           pv_show_figure(1 - pv_json_real(certificate, "accuracy"), true).text);
    if (!json_is_true(json_object_get(certificate, "held_out"))) {
        puts("These are the training rows, so they guarantee nothing of new ones.");
        return;
    }
    printf("With %g%% confidence, the error on new data of the same kind is at most %s.\n",
           confidence, pv_show_ceiling(pv_json_real(certificate, "error_upper")).text);
    if (pv_json_real(certificate, "largest_unit") > 1)
        printf("Batch rules tie rows together, so that rests on %s.\n",
               pv_show_counted((uint64_t)pv_json_real(certificate, "independent_units"),
                               "independent group")
                   .text);
}

static pv_status print_verdicts(const json_t *certificate, pv_error *err) {
    cli_grid grid = {.columns = 2};
    size_t index;
    json_t *entry;
    cli_grid_add(&grid, "rule");
    cli_grid_add(&grid, "verdict");
    json_array_foreach (json_object_get(certificate, "rules"), index, entry) {
        cli_grid_add(&grid, "%s", word(entry, "rule").text);
        cli_grid_add(&grid, "%s", word(entry, "verdict").text);
    }
    json_array_foreach (json_object_get(certificate, "tests"), index, entry) {
        cli_grid_add(&grid, "test \"%s\"", word(entry, "title").text);
        cli_grid_add(&grid, "%s", word(entry, "status").text);
    }
    putchar('\n');
    return cli_grid_print(&grid, stdout, err);
}

static pv_status print_intervals(const json_t *expectations, pv_error *err) {
    static const char *const headings[] = {
        "statistical rule", "value", "from", "to", "limit", "met"};
    static const char *const figures[] = {"value", "lower", "upper"};
    if (!json_array_size(expectations)) return PV_OK;
    cli_grid grid = {.columns = PV_COUNT(headings)};
    size_t index;
    json_t *entry;
    for (size_t i = 0; i < PV_COUNT(headings); i++) cli_grid_add(&grid, "%s", headings[i]);
    json_array_foreach (expectations, index, entry) {
        bool share = json_is_true(json_object_get(entry, "share"));
        const json_t *met = json_object_get(entry, "met");
        pv_shown group = word(entry, "group");
        cli_grid_add(&grid, "%s%s%s", word(entry, "rule").text, group.text[0] ? ", " : "",
                     group.text);
        for (size_t i = 0; i < PV_COUNT(figures); i++) {
            double figure = pv_json_real(entry, figures[i]);
            cli_grid_add(&grid, "%s", isnan(figure) ? "-" : pv_show_figure(figure, share).text);
        }
        cli_grid_add(&grid, "%s %s", word(entry, "op").text,
                     pv_show_figure(pv_json_real(entry, "limit"), share).text);
        cli_grid_add(&grid, "%s",
                     json_is_true(met)    ? "yes"
                     : json_is_false(met) ? "no"
                                          : "not shown");
    }
    putchar('\n');
    return cli_grid_print(&grid, stdout, err);
}

static pv_status print_bounds(const json_t *certificate, pv_error *err) {
    cli_grid grid = {.columns = 3};
    size_t index;
    json_t *entry;
    cli_grid_add(&grid, "theory's bound");
    cli_grid_add(&grid, "at most");
    cli_grid_add(&grid, "note");
    json_array_foreach (json_object_get(certificate, "bounds"), index, entry) {
        cli_grid_add(&grid, "%s %s", word(entry, "name").text, word(entry, "rule").text);
        cli_grid_add(&grid, "%.4g", pv_json_real(entry, "value"));
        cli_grid_add(&grid, "%s",
                     json_is_true(json_object_get(entry, "vacuous")) ? "vacuous: true of any model"
                                                                     : word(entry, "covers").text);
    }
    json_array_foreach (json_object_get(certificate, "bounds_not_given"), index, entry) {
        cli_grid_add(&grid, "%s", word(entry, "name").text);
        cli_grid_add(&grid, "-");
        cli_grid_add(&grid, "%s", word(entry, "why").text);
    }
    putchar('\n');
    PV_TRY(cli_grid_print(&grid, stdout, err));
    puts("These assume independent rows and bounded features. --report and --json give each one's "
         "terms.");
    return PV_OK;
}

static pv_status write_page(const cli_call *call, const json_t *certificate, const char *path,
                            pv_error *err) {
    pv_buffer page = {0};
    pv_certificate_page(certificate, &page);
    pv_status status =
        page.failed ? pv_fail_memory(err) : pv_file_write(path, page.data, page.size, err);
    pv_buffer_free(&page);
    if (status == PV_OK) cli_say(call, "Wrote %s.", path);
    return status;
}

static void release(void *certificate) {
    json_decref(certificate);
}

static pv_status run(cli_call *call, pv_error *err) {
    const char *page = cli_text(call, "--report");
    double delta = PV_DEFAULT_DELTA;
    pv_decider decider;
    pv_source *source;
    json_t *certificate;
    PV_TRY(cli_number(call, "--delta", 1e-12, 0.5, &delta, err));
    PV_TRY(cli_decider_of_model(call, call->operands[0], &decider, err));
    PV_TRY(cli_open_data(call, 1, &source, err));
    PV_TRY(pv_certify(&decider, source, delta, &call->job, &certificate, &call->unmet, err));
    PV_TRY(cli_defer(call, release, certificate, err));
    PV_TRY(
        pv_certificate_add_proofs(certificate, decider.rules, decider.time_limit, &call->job, err));
    if (page) PV_TRY(write_page(call, certificate, page, err));
    if (call->json) return cli_print_json(json_incref(certificate), err);
    cli_progress_clear();
    print_error_bound(certificate);
    PV_TRY(print_verdicts(certificate, err));
    PV_TRY(print_intervals(json_object_get(certificate, "expectations"), err));
    return print_bounds(certificate, err);
}

const cli_command cli_certify = {
    .name = "certify",
    .rank = 120,
    .usage = "MODEL DATA [--report FILE.html]",
    .summary = "Say what is guaranteed of a model, from labelled rows that it never saw",
    .details = "Gives a bound on the error, a verdict for each rule, and the theory's bounds. Ends "
               "with status 1 "
               "if a statistical rule is shown to be broken.",
    .example = "proviso certify therapy.pvm held_out.csv --report certificate.html",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_SOLVES_BATCH,
    .options =
        (const cli_option[]){{"--delta", "X", "the chance that a bound is wrong (default: 0.05)"},
                             {"--report", "FILE.html", "also write one page for a reviewer"},
                             CLI_RULES_OPTION,
                             {0}},
    .run = run,
};
