#include "cli/decider.h"
#include "cli/show.h"
#include "runtime/decide/masks.h"

static pv_status run(cli_call *call, pv_error *err) {
    const char *path = cli_text(call, "-o");
    pv_mask_format format = path && cli_has_suffix(path, ".npy") ? PV_MASKS_NPY : PV_MASKS_CSV;
    const pv_rules *rules;
    pv_source *source;
    pv_output *output;
    pv_decide_report report;
    PV_TRY(cli_open_rules(call, call->operands[0], &rules, err));
    PV_TRY(cli_open_data(call, 1, &source, err));
    PV_TRY(cli_open_output(call, &output, err));
    PV_TRY(pv_masks_write(rules, source, format, output, &call->job, &report, err));
    if (output) PV_TRY(pv_output_commit(output, err));
    const pv_program *program = pv_rules_program(rules);
    if (pv_program_has_batch_rules(program) || pv_program_has_expectations(program)) {
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks hold only the row rules, not the file's batch or statistical ones");
    }
    cli_report_unlabelled(call, &report);
    return call->json ? cli_print_json(pv_masks_report_json(rules, &report), err) : PV_OK;
}

const cli_command cli_mask = {
    .name = "mask",
    .rank = 50,
    .usage = "RULES DATA [-o FILE]",
    .summary = "List the labels that the row rules allow for each row",
    .details = "Writes `row,allowed`, with the labels joined by `|`. With -o FILE.npy it writes a "
               "NumPy bool array, rows by labels.",
    .example = "proviso mask therapy.req patients.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_WRITES_ROWS,
    .run = run,
};
