#include <sys/stat.h>

#include "cli/open.h"
#include "cli/progress.h"
#include "cli/show.h"
#include "compiler/starter.h"
#include "runtime/base/json.h"

static pv_status deliver(cli_call *call, const pv_buffer *rules, pv_error *err) {
    const char *path = cli_text(call, "-o");
    cli_progress_clear();
    if (path || !call->json) PV_TRY(pv_file_write(path, rules->data, rules->size, err));
    if (!call->json) return PV_OK;
    return cli_print_json(pv_json_set(json_object(), "rules", pv_json_string(rules->data)), err);
}

static pv_status run(cli_call *call, pv_error *err) {
    const char *label = cli_text(call, "--label"), *path = cli_text(call, "-o");
    if (!label)
        return pv_fail(err, PV_ERROR_USAGE,
                       "say which column holds the labels, with --label COLUMN");
    struct stat facts;
    if (path && stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size)
        return pv_fail(
            err, PV_ERROR_USAGE,
            "%s already exists and may hold your rules; remove it, or choose another name", path);
    pv_source *source;
    PV_TRY(cli_open_data(call, 0, &source, err));
    pv_buffer rules = {0};
    pv_status status = pv_starter_write(source, label, &call->job, &rules, err);
    if (status == PV_OK) status = deliver(call, &rules, err);
    pv_buffer_free(&rules);
    return status;
}

const cli_command cli_init = {
    .name = "init",
    .rank = 10,
    .usage = "DATA --label COLUMN",
    .summary = "Print a starter rule file for a data set",
    .details = "The file lists the labels, and has an `input` line for each column with its type "
               "and values. It accepts every row of the data, and has no rules yet.",
    .example = "proviso init patients.csv --label drug > therapy.req",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA,
    .options = (const cli_option[]){{"--label", "COLUMN", "the column that holds the labels"},
                                    {"-o", "FILE", "write a new file instead of printing"},
                                    {0}},
    .run = run,
};
