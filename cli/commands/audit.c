#include "runtime/certify/audit.h"
#include "cli/decider.h"
#include "cli/show.h"
#include "runtime/base/json.h"
#include "runtime/certify/certify.h"
#include "runtime/objective/bounds.h"

static pv_status print_audit(cli_call *call, const pv_audit *audit, double delta, pv_error *err) {
    call->unmet = audit->breaches > 0;
    if (call->json) {
        return cli_print_json(
            json_pack("{s:I, s:I, s:f, s:f, s:I}", "rows", (json_int_t)audit->rows, "breaches",
                      (json_int_t)audit->breaches, "breach_upper", audit->upper, "delta", delta,
                      "independent_units", (json_int_t)audit->units),
            err);
    }
    printf("%s of %s broke the true requirement.\n", pv_show_count(audit->breaches).text,
           pv_show_counted(audit->rows, "output").text);
    printf("With %g%% confidence, at most %s of outputs on such data do.\n", 100 * (1 - delta),
           pv_show_ceiling(audit->upper).text);
    if (audit->units < audit->rows)
        printf("Batch rules tie rows together, so that rests on %s.\n",
               pv_show_counted(audit->units, "independent group").text);
    return PV_OK;
}

static pv_status draw_sample(cli_call *call, const pv_decider *decider, pv_source *source,
                             double delta, pv_error *err) {
    double bound = 0.01;
    size_t seed = 0, drawn;
    pv_output *output;
    PV_TRY(cli_number(call, "--bound", 1e-9, 0.999, &bound, err));
    size_t needed = pv_audit_size(bound, delta), wanted = needed;
    PV_TRY(cli_count(call, "--sample", 1, SIZE_MAX, &wanted, err));
    PV_TRY(cli_count(call, "--seed", 0, SIZE_MAX, &seed, err));
    PV_TRY(cli_open_output(call, &output, err));
    if (!output) return pv_fail(err, PV_ERROR_USAGE, "with --json, the sample needs -o FILE");
    PV_TRY(pv_audit_sample(decider, source, wanted, seed, output, &call->job, &drawn, err));
    PV_TRY(pv_output_commit(output, err));
    double best = drawn ? pv_share_upper(0, drawn, delta) : 1;
    if (drawn < wanted)
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "the data has only %s",
                      pv_show_counted(drawn, "output").text);
    if (pv_program_has_batch_rules(pv_rules_program(decider->rules)))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "batch rules tie rows together, so the bound will be on this file's outputs, "
                      "not on later batches");
    cli_say(call,
            "Drew %s. Put yes or no under `ok`, then run `proviso audit --reviewed FILE`.\n"
            "If every answer is yes, the bound will be %s at %g%% confidence. A bound of %g%% "
            "needs at least %s.",
            pv_show_counted(drawn, "output").text, pv_show_ceiling(best).text, 100 * (1 - delta),
            100 * bound, pv_show_count(needed).text);
    if (!call->json) return PV_OK;
    return cli_print_json(json_pack("{s:I, s:n, s:n, s:f, s:I}", "rows", (json_int_t)drawn,
                                    "breaches", "breach_upper", "breach_upper_at_best", best,
                                    "rows_needed", (json_int_t)needed),
                          err);
}

static pv_status run(cli_call *call, pv_error *err) {
    const char *reviewed = cli_text(call, "--reviewed"), *against = cli_text(call, "--against");
    bool sample = cli_flag(call, "--sample") || cli_flag(call, "--bound");
    if (sample + !!reviewed + !!against != 1 ||
        (reviewed ? call->operand_count > 0 : call->operand_count < 2)) {
        return pv_fail(
            err, PV_ERROR_USAGE,
            "`audit` has three forms:\n  proviso audit MODEL DATA --sample N -o FILE\n"
            "  proviso audit --reviewed FILE\n  proviso audit MODEL DATA --against RULES");
    }
    double delta = PV_DEFAULT_DELTA;
    pv_decider decider;
    pv_source *source;
    pv_audit audit;
    PV_TRY(cli_number(call, "--delta", 1e-12, 0.5, &delta, err));
    if (reviewed) {
        PV_TRY(pv_source_open(&reviewed, 1, &call->read, &source, err));
        pv_status status = pv_audit_reviewed(source, delta, &call->job, &audit, err);
        pv_source_free(source);
        return status == PV_OK ? print_audit(call, &audit, delta, err) : status;
    }
    PV_TRY(cli_decider_of_model(call, call->operands[0], &decider, err));
    PV_TRY(cli_open_data(call, 1, &source, err));
    if (sample) return draw_sample(call, &decider, source, delta, err);
    const pv_rules *trusted;
    PV_TRY(cli_open_rules(call, against, &trusted, err));
    PV_TRY(pv_audit_against(&decider, trusted, source, delta, &call->job, &audit, err));
    return print_audit(call, &audit, delta, err);
}

const cli_command cli_audit = {
    .name = "audit",
    .rank = 130,
    .usage = "[MODEL DATA] --sample N | --reviewed FILE | --against RULES",
    .summary = "Bound how often outputs break the true requirement, if the rules may be wrong",
    .details = "Draw outputs with --sample, have a reviewer fill in the `ok` column, and read the "
               "file back with "
               "--reviewed. Or have a trusted rule file judge every output, with --against.",
    .example = "proviso audit therapy.pvm patients.csv --sample 300 -o review.csv",
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_SOLVES_BATCH | CLI_WRITES_ROWS,
    .options =
        (const cli_option[]){
            {"--sample", "N", "draw this many outputs at random"},
            {"--bound", "SHARE", "or as many as could show this bound, such as 0.01"},
            {"--seed", "N", "for the draw"},
            {"--reviewed", "FILE", "a sample whose `ok` column holds yes or no"},
            {"--against", "RULES", "the trusted rules"},
            {"--delta", "X", "the chance that the bound is wrong (default: 0.05)"},
            CLI_RULES_OPTION,
            {0}},
    .run = run,
};
