// The command that answers requests until it is told to stop.
#include <signal.h>

#include "cli/cli.h"

static pv_status serve(cli_call *call) {
    CLI_TRY(cli_open_predictor(call));
    pv_options_on_progress(call->options, NULL, NULL);
    // The server's threads inherit the block, so only this one takes the signals.
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    pv_server *server;
    CLI_TRY(pv_server_start(call->predictor, call->options, &server, call->err));
    printf(call->json ? "{\"address\": \"%s\"}\n" : "%s\n", pv_server_address(server));
    fflush(stdout);
    sigwait(&stops, &(int){0});
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL); // A second signal does not wait.
    pv_server_stop(server);
    return PV_OK;
}

const cli_command cli_serve = {
    .name = "serve",
    .usage = "MODEL [--port N] [--host ADDRESS]",
    .summary = "Answer requests over HTTP with a model, obeying its rules",
    .details = "POST /predict takes a JSON object or an array of them. There are also /health, "
               "/metrics and /openapi.json. It prints its address once it listens. Any address but "
               "loopback needs a bearer token in PROVISO_TOKEN.",
    .example = "proviso serve therapy.pvm --port 8080 --ledger stock.db --id prescription",
    .least_operands = 1,
    .most_operands = 1,
    .run = serve,
};
