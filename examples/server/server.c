// A server loop on the one-row call. Each line of standard input is a request, as NAME=VALUE pairs
// separated by tabs, and gets one line back. It allocates only while it starts.
//
//   cc server.c $(pkg-config --cflags --libs proviso) -o server
//   ./server model.pvm
#include <math.h>
#include <proviso/proviso.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_REQUEST = 4096, MOST_INPUTS = 256 };

static bool takes_text(const pv_input *input) {
    return input->type == PV_INPUT_CATEGORY || input->type == PV_INPUT_TEXT ||
           input->type == PV_INPUT_LIST;
}

// Returns the first pair that it cannot use, or NULL. An input that is not given is missing.
static const char *read_request(char *line, const pv_input *inputs, size_t count,
                                pv_row_cell *cells) {
    for (size_t i = 0; i < count; i++) cells[i] = (pv_row_cell){.number = NAN};
    for (char *pair = strtok(line, "\t\r\n"); pair; pair = strtok(NULL, "\t\r\n")) {
        size_t name_size = strcspn(pair, "=");
        bool used = false;
        for (size_t i = 0; i < count && pair[name_size]; i++) {
            if (strlen(inputs[i].header) != name_size) continue;
            if (strncmp(pair, inputs[i].header, name_size) != 0) continue;
            char *value = pair + name_size + 1, *end;
            cells[i].text = (pv_text){value, strlen(value)};
            cells[i].number = strtod(value, &end);
            used = takes_text(&inputs[i]) || (end > value && !*end);
            if (!used) return pair;
        }
        if (!used) return pair;
    }
    return NULL;
}

static void answer(char *line, const pv_rules *rules, pv_row *row) {
    size_t count;
    const pv_input *inputs = pv_row_inputs(row, &count);
    pv_row_cell cells[MOST_INPUTS];
    pv_error err;
    int32_t outcome;
    const char *unusable =
        count > MOST_INPUTS ? "so many inputs" : read_request(line, inputs, count, cells);
    if (unusable)
        printf("error: cannot read %s\n", unusable);
    else if (pv_row_predict(row, cells, count, &outcome, &err) != PV_OK)
        printf("error: %s\n", err.message);
    else if (!pv_rules_outcome_text(rules, outcome).data)
        puts("error: the rules allow no label");
    else
        printf("ok: %s\n", pv_rules_outcome_text(rules, outcome).data);
}

static void serve(const pv_rules *rules, pv_row *row) {
    char line[LONGEST_REQUEST];
    while (fgets(line, sizeof line, stdin)) {
        if (strchr(line, '\n') || feof(stdin)) {
            answer(line, rules, row);
        } else {
            while (fgets(line, sizeof line, stdin) && !strchr(line, '\n')) continue;
            puts("error: the request is too long");
        }
        fflush(stdout);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: server MODEL.pvm\n", stderr);
        return 2;
    }
    pv_model *model = NULL;
    pv_predictor *predictor = NULL; // Threads may share these two,
    pv_row *row = NULL;             // and each needs one of these.
    pv_error err;
    bool ready = pv_model_read(argv[1], &model, &err) == PV_OK &&
                 pv_predictor_new(model, NULL, &predictor, &err) == PV_OK &&
                 pv_row_new(predictor, LONGEST_REQUEST, &row, &err) == PV_OK;
    if (ready)
        serve(pv_predictor_rules(predictor), row);
    else
        fprintf(stderr, "server: %s\n", err.message);
    pv_row_free(row);
    pv_predictor_free(predictor);
    pv_model_free(model);
    return ready ? 0 : 2;
}
