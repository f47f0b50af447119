#include "cli/expectations.h"

#include "runtime/objective/value.h"

enum { MOST_LINES = 40, MOST_COSTS = 10 };

static double number_of(const json_t *number) {
    return json_is_number(number) ? json_number_value(number) : NAN;
}

static double number_at(const json_t *object, const char *key) {
    return number_of(json_object_get(object, key));
}

static pv_shown text_at(const json_t *object, const char *key) {
    return cli_json_text(json_object_get(object, key));
}

static bool is_true(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static pv_shown figure_at(const json_t *entry, const json_t *object, const char *key) {
    return cli_expectation_figure(entry, json_object_get(object, key));
}

pv_shown cli_expectation_figure(const json_t *entry, const json_t *number) {
    return pv_show_figure(number_of(number), is_true(entry, "share"));
}

pv_shown cli_expectation_name(const json_t *entry) {
    if (!json_is_string(json_object_get(entry, "group"))) return text_at(entry, "rule");
    char text[3 * sizeof(pv_shown)];
    snprintf(text, sizeof text, "%s (%s)", text_at(entry, "rule").text,
             text_at(entry, "group").text);
    return pv_show_text(pv_text_of(text));
}

static void add_remark(cli_grid *grid, const json_t *entry) {
    const json_t *highest = json_object_get(entry, "highest"),
                 *lowest = json_object_get(entry, "lowest");
    const json_t *worst = json_object_get(entry, "worst_row");
    pv_buffer text = {0};
    if (highest) {
        pv_buffer_printf(
            &text, "; %s for %s, %s for %s",
            pv_show_figure(number_at(highest, "value"), is_true(highest, "share")).text,
            text_at(highest, "group").text,
            pv_show_figure(number_at(lowest, "value"), is_true(lowest, "share")).text,
            text_at(lowest, "group").text);
    }
    if (worst)
        pv_buffer_printf(&text, "; at row %s",
                         pv_show_count((uint64_t)json_integer_value(worst)).text);
    if (strcmp(text_at(entry, "under").text, "attack") == 0)
        pv_buffer_puts(&text, "; the worst attack found");
    if (json_is_string(json_object_get(entry, "on")))
        pv_buffer_printf(&text, "; on %s", text_at(entry, "on").text);
    cli_grid_add(grid, "%s", text.size ? text.data + 2 : "");
    grid->arena.failed |= text.failed;
    pv_buffer_free(&text);
}

static void add_line(cli_grid *grid, const json_t *entry, bool trained, bool held_out) {
    const json_t *held = json_object_get(entry, "held_out");
    cli_grid_add(grid, "%s", cli_expectation_name(entry).text);
    cli_grid_add(grid, "%s", figure_at(entry, entry, "value").text);
    if (held_out) {
        cli_grid_add(grid, "%s", figure_at(entry, held, "value").text);
        cli_grid_add(grid, "%s", figure_at(entry, held, "bound").text);
    }
    cli_grid_add(grid, "%s %s", text_at(entry, "op").text, figure_at(entry, entry, "limit").text);
    if (trained) cli_grid_add(grid, "%.3g", number_at(entry, "multiplier"));
    cli_grid_add(grid, "%s", is_true(entry, "met") ? "met" : "NOT MET");
    add_remark(grid, entry);
}

pv_status cli_expectations_print(const json_t *expectations, FILE *stream, pv_error *err) {
    const json_t *first = json_array_get(expectations, 0), *entry;
    if (!first) return PV_OK;
    bool trained = json_object_get(first, "multiplier"),
         held_out = json_object_get(first, "held_out");
    cli_grid grid = {.columns = 5 + trained + 2 * held_out};
    cli_grid_add(&grid, "statistical rule");
    cli_grid_add(&grid, "value");
    if (held_out) cli_grid_add(&grid, "set aside"), cli_grid_add(&grid, "bound");
    cli_grid_add(&grid, "limit");
    if (trained) cli_grid_add(&grid, "multiplier");
    cli_grid_add(&grid, "%s", "");
    cli_grid_add(&grid, "%s", "");
    size_t index, lines = 0, count = json_array_size(expectations);
    // A list that must be cut short puts those that are not met first.
    for (int pass = 0; pass <= (count > MOST_LINES); pass++) {
        json_array_foreach (expectations, index, entry) {
            if (count > MOST_LINES && (lines == MOST_LINES || is_true(entry, "met") != pass))
                continue;
            add_line(&grid, entry, trained, held_out);
            lines++;
        }
    }
    PV_TRY(cli_grid_print(&grid, stream, err));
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
                number_at(row, "multiplier"));
    }
    if (json_array_size(rows)) fputc('\n', stderr);
}

static void tell_cost(const json_t *entry, size_t round, bool alone) {
    double cost = 100 * number_at(entry, "accuracy_cost"), limit = fabs(number_at(entry, "limit"));
    double slack = is_true(entry, "share") || !(limit > 0) ? 0.01 : limit / 10;
    const json_t *reached = json_array_get(json_object_get(entry, "value_history"), round);
    fprintf(stderr, "%s went from %s to %s", cli_expectation_name(entry).text,
            figure_at(entry, entry, "plain_value").text,
            cli_expectation_figure(entry, reached).text);
    if (!alone && cost >= 0.005) fprintf(stderr, ", for about %.2f of those points", cost);
    if (is_true(entry, "met")) {
        fprintf(stderr, ". A limit looser by %s would lower the mean loss by about %.2g",
                is_true(entry, "share") ? "one point" : pv_show_figure(slack, false).text,
                slack * number_at(entry, "multiplier"));
    }
    fputs(".\n", stderr);
    tell_hardest_rows(json_object_get(entry, "hardest_rows"));
}

static void tell_costs(const json_t *expectations, const json_t *summary) {
    size_t index, binding = 0, told = 0, count = json_array_size(expectations);
    const json_t *entry;
    json_array_foreach (expectations, index, entry) binding += number_at(entry, "multiplier") > 0;
    if (number_at(summary, "chosen_round") == 0) {
        fputs("The statistical rules cost nothing: this is the model that training gives without "
              "them.\n",
              stderr);
        return;
    }
    double before = 100 * number_at(summary, "plain_accuracy"),
           after = 100 * number_at(summary, "accuracy");
    if (before - after >= 0.005)
        fprintf(stderr, "The statistical rules cost %.2f points of accuracy", before - after);
    else
        fputs("The statistical rules cost no accuracy", stderr);
    fprintf(stderr,
            " on the rows fitted: from %.2f%% to %.2f%%. The mean loss went from %.4f to %.4f.\n",
            before, after, number_at(summary, "plain_loss"), number_at(summary, "loss"));
    json_array_foreach (expectations, index, entry) {
        if (number_at(entry, "multiplier") > 0 && told++ < MOST_COSTS)
            tell_cost(entry, (size_t)number_at(summary, "chosen_round"), binding == 1);
    }
    if (told > MOST_COSTS)
        fprintf(stderr, "%zu more have a cost; --json lists all.\n", told - MOST_COSTS);
    if (binding && binding < count)
        fputs("Loosening a limit whose multiplier is 0 would save nothing.\n", stderr);
}

pv_status cli_expectations_account(const json_t *record, pv_error *err) {
    const json_t *expectations = json_object_get(record, "expectations");
    const json_t *summary = json_object_get(record, "statistical");
    if (!json_array_size(expectations)) return PV_OK;
    fputc('\n', stderr);
    PV_TRY(cli_expectations_print(expectations, stderr, err));
    fputc('\n', stderr);
    if (number_at(summary, "confidence") > 0) {
        fprintf(
            stderr,
            "Fitted %s. The bounds hold with %g%% confidence, from rows that training never saw.\n",
            pv_show_counted((uint64_t)number_at(summary, "rows_fitted"), "row").text,
            100 * number_at(summary, "confidence"));
    }
    tell_costs(expectations, summary);
    return PV_OK;
}

void cli_warn_of_unmet_model(const cli_call *call, const pv_model *model) {
    size_t index, unmet = 0;
    const json_t *entry, *first = NULL;
    json_array_foreach (json_object_get(pv_model_record(model), "expectations"), index, entry) {
        if (!is_true(entry, "met") && unmet++ == 0) first = entry;
    }
    if (!first) return;
    const json_t *held = json_object_get(first, "held_out");
    bool bounded = held && !is_true(held, "shown");
    pv_job_remark(
        &call->job, PV_LEVEL_WARNING,
        "this model is marked as unmet: in training, rule `%s` was not met, with %s %s against "
        "a limit of %s %s%s",
        cli_expectation_name(first).text, bounded ? "a bound of" : "a value of",
        figure_at(first, bounded ? held : first, bounded ? "bound" : "value").text,
        text_at(first, "op").text, figure_at(first, first, "limit").text,
        unmet > 1 ? "; `info` lists the others" : "");
}
