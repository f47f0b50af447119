// Statistical rules on the screen, from the JSON that training and measuring give.
#include <math.h>

#include "cli/cli.h"

enum { MOST_LINES = 40, MOST_COSTS = 10 };

pv_shown cli_figure(const json_t *entry, const json_t *object, const char *key) {
    return pv_show_figure(cli_number(object, key), cli_flag(entry, "share"));
}

// Its rule, and its group if it has one.
static pv_shown name_of(const json_t *entry) {
    if (!json_is_string(json_object_get(entry, "group"))) return cli_text(entry, "rule");
    char text[3 * sizeof(pv_shown)];
    snprintf(text, sizeof text, "%s (%s)", cli_text(entry, "rule").text,
             cli_text(entry, "group").text);
    return pv_show_text((pv_text){text, strlen(text)});
}

static void add_line(cli_grid *grid, const json_t *entry, bool trained, bool held_out) {
    const json_t *held = json_object_get(entry, "held_out");
    const json_t *highest = json_object_get(entry, "highest");
    const json_t *lowest = json_object_get(entry, "lowest");
    if (json_is_string(json_object_get(entry, "unjudged"))) {
        cli_grid_add(grid, "%s\t-\t\tnot judged\t%s\n", name_of(entry).text,
                     cli_text(entry, "unjudged").text);
        return;
    }
    cli_grid_add(grid, "%s\t%s\t", name_of(entry).text, cli_figure(entry, entry, "value").text);
    if (held_out)
        cli_grid_add(grid, "%s\t%s\t", cli_figure(entry, held, "value").text,
                     cli_figure(entry, held, "bound").text);
    cli_grid_add(grid, "%s %s\t", cli_text(entry, "op").text,
                 cli_figure(entry, entry, "limit").text);
    if (held_out) cli_grid_add(grid, "%s\t", cli_figure(entry, entry, "tightened_to").text);
    if (trained) cli_grid_add(grid, "%.3g\t", cli_number(entry, "multiplier"));
    cli_grid_add(grid, "%s\t",
                 cli_flag(entry, "met")
                     ? cli_flag(entry, "batch_rules_follow") ? "met before the batch rules" : "met"
                 : json_is_null(json_object_get(entry, "met")) ? "not judged"
                                                               : "NOT MET");
    size_t start = grid->size;
    if (highest)
        cli_grid_add(grid, "%s for %s, %s for %s", cli_figure(highest, highest, "value").text,
                     cli_text(highest, "group").text, cli_figure(lowest, lowest, "value").text,
                     cli_text(lowest, "group").text);
    if (json_is_string(json_object_get(entry, "absent")))
        cli_grid_add(grid, "%sno rows for %s", grid->size > start ? "; " : "",
                     cli_text(entry, "absent").text);
    if (json_object_get(entry, "worst_row"))
        cli_grid_add(grid, "%sat row %s", grid->size > start ? "; " : "",
                     pv_show_count(cli_count(entry, "worst_row")).text);
    if (strcmp(cli_text(entry, "under").text, "attack") == 0)
        cli_grid_add(grid, "%sthe worst attack found", grid->size > start ? "; " : "");
    if (json_is_string(json_object_get(entry, "on")))
        cli_grid_add(grid, "%son %s", grid->size > start ? "; " : "", cli_text(entry, "on").text);
    cli_grid_add(grid, "\n");
}

pv_status cli_print_expectations(const json_t *expectations, FILE *stream, pv_error *err) {
    const json_t *first = json_array_get(expectations, 0), *entry;
    if (!first) return PV_OK;
    bool trained = json_object_get(first, "multiplier"),
         held_out = json_object_get(first, "held_out");
    cli_grid grid = {0};
    cli_grid_add(&grid, "statistical rule\tvalue\t%slimit%s%s\n", held_out ? "unseen\tbound\t" : "",
                 held_out ? "\ttightened to" : "", trained ? "\tmultiplier" : "");
    size_t index, lines = 0, count = json_array_size(expectations);
    // A list that must be cut short puts those that are not met first.
    for (int pass = 0; pass <= (count > MOST_LINES); pass++) {
        json_array_foreach (expectations, index, entry) {
            if (count > MOST_LINES && (lines == MOST_LINES || cli_flag(entry, "met") != pass))
                continue;
            add_line(&grid, entry, trained, held_out);
            lines++;
        }
    }
    CLI_TRY(cli_grid_print(&grid, stream, err));
    if (lines < count)
        fprintf(stream, "and %s more; --json lists all\n", pv_show_count(count - lines).text);
    return PV_OK;
}

static void tell_hardest_rows(const json_t *rows) {
    size_t index;
    const json_t *row;
    if (json_array_size(rows)) fputs("  The rows with the largest multipliers:", stderr);
    json_array_foreach (rows, index, row) {
        fprintf(stderr, "%s%s%" JSON_INTEGER_FORMAT " (%.2g)", index ? "," : "",
                index % 5 ? " " : "\n    ", json_integer_value(json_object_get(row, "row")),
                cli_number(row, "multiplier"));
    }
    if (json_array_size(rows)) fputc('\n', stderr);
}

// `lowered` is what the multiplier is in units of.
static void tell_cost(const json_t *entry, size_t round, bool alone, const char *lowered) {
    double cost = 100 * cli_number(entry, "accuracy_cost"),
           limit = fabs(cli_number(entry, "limit"));
    double slack = cli_flag(entry, "share") || !(limit > 0) ? 0.01 : limit / 10;
    const json_t *reached = json_array_get(json_object_get(entry, "value_history"), round);
    fprintf(stderr, "%s went from %s to %s", name_of(entry).text,
            cli_figure(entry, entry, "plain_value").text,
            pv_show_figure(json_is_number(reached) ? json_number_value(reached) : NAN,
                           cli_flag(entry, "share"))
                .text);
    if (!alone && cost >= 0.005) fprintf(stderr, ", for about %.2f of those points", cost);
    if (cli_flag(entry, "met")) {
        fprintf(stderr, ". A limit looser by %s would lower the mean %s by about %.2g",
                cli_flag(entry, "share") ? "one point" : pv_show_figure(slack, false).text, lowered,
                slack * cli_number(entry, "multiplier"));
    }
    fputs(".\n", stderr);
    tell_hardest_rows(json_object_get(entry, "hardest_rows"));
}

static void tell_costs(const json_t *expectations, const json_t *summary) {
    size_t index, binding = 0, told = 0, count = json_array_size(expectations);
    const json_t *entry;
    json_array_foreach (expectations, index, entry) binding += cli_number(entry, "multiplier") > 0;
    if (cli_number(summary, "chosen_round") == 0) {
        fputs("The statistical rules cost nothing: this is the model that training gives without "
              "them.\n",
              stderr);
        return;
    }
    double before = 100 * cli_number(summary, "plain_accuracy"),
           after = 100 * cli_number(summary, "accuracy");
    bool costs = json_object_get(summary, "cost");
    if (!isnan(cli_number(summary, "cost"))) {
        fprintf(stderr,
                "The statistical rules take the mean cost from %s to %s on the rows fitted.\n",
                pv_show_figure(cli_number(summary, "plain_cost"), false).text,
                pv_show_figure(cli_number(summary, "cost"), false).text);
    } else if (!isnan(after)) {
        if (before - after >= 0.005)
            fprintf(stderr, "The statistical rules cost %.2f points of accuracy", before - after);
        else
            fputs("The statistical rules cost no accuracy", stderr);
        fprintf(
            stderr,
            " on the rows fitted: from %.2f%% to %.2f%%. The mean loss went from %.4f to %.4f.\n",
            before, after, cli_number(summary, "plain_loss"), cli_number(summary, "loss"));
    }
    json_array_foreach (expectations, index, entry) {
        if (cli_number(entry, "multiplier") > 0 && told++ < MOST_COSTS)
            tell_cost(entry, (size_t)cli_number(summary, "chosen_round"), binding == 1 || costs,
                      costs ? "cost" : "loss");
    }
    if (told > MOST_COSTS)
        fprintf(stderr, "%zu more have a cost; --json lists all.\n", told - MOST_COSTS);
    if (binding && binding < count)
        fputs("Loosening a limit whose multiplier is 0 would save nothing.\n", stderr);
}

pv_status cli_print_costs(const json_t *record, pv_error *err) {
    const json_t *expectations = json_object_get(record, "expectations");
    const json_t *summary = json_object_get(record, "statistical");
    if (!json_array_size(expectations)) return PV_OK;
    fputc('\n', stderr);
    CLI_TRY(cli_print_expectations(expectations, stderr, err));
    fputc('\n', stderr);
    if (cli_number(summary, "confidence") > 0) {
        fprintf(
            stderr,
            "Fitted %s. The bounds hold with %g%% confidence, from rows that training never saw.\n",
            pv_show_counted(cli_count(summary, "rows_fitted"), "row").text,
            100 * cli_number(summary, "confidence"));
    } else if (strcmp(cli_text(summary, "expect_on").text, "training") == 0) {
        fputs("These are the values on the training rows. New rows may miss the limits.\n", stderr);
    }
    tell_costs(expectations, summary);
    return PV_OK;
}
