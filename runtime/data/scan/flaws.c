// Says what is wrong with a cell, and what would put it right.
#include <inttypes.h>
#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/scan/scan.h"

static bool reads_dates(const pv_reading *reading) {
    bool infer = reading->flags & PV_FIELD_INFER;
    return infer ? reading->found.type == PV_INPUT_DATE : pv_input_is_timed(reading->input);
}

static void say_values(const pv_input *input, pv_text cell, pv_problem *problem) {
    enum { MOST_LISTED = 8, MOST_SEARCHED = 5000, MOST_SHOWN_BYTES = 200 };
    pv_suggestion near = {.word = cell};
    size_t bytes = 0;
    for (size_t i = 0; i < input->value_count && i < MOST_SEARCHED; i++) {
        pv_suggestion_offer(&near, input->values[i]);
        bytes += input->values[i].size;
    }
    if (input->value_count > MOST_LISTED || bytes > MOST_SHOWN_BYTES || !input->value_count) {
        pv_problem_say(problem, "is not among the %s",
                       pv_show_counted(input->value_count, "declared value").text);
    } else {
        for (size_t i = 0; i < input->value_count; i++)
            pv_problem_say(problem, "%s%s", i ? ", " : "is not one of ",
                           pv_show_text(input->values[i]).text);
    }
    if (near.best.data)
        pv_problem_say(problem, "; did you mean `%s`?", pv_show_text(near.best).text);
}

static void say_unreadable(const pv_reading *reading, pv_text cell, pv_problem *problem) {
    enum { LONGEST_MARK = 16 };
    uint32_t type = reading->input->type;
    if (type == PV_INPUT_CATEGORY || type == PV_INPUT_LIST) {
        say_values(reading->input, cell, problem);
        if (reading->flags & PV_FIELD_CLOSED)
            pv_problem_say(
                problem,
                " (the values that training saw; --unseen missing takes any other as missing)");
        if (reading->flags & PV_FIELD_AS_TRAINED)
            pv_problem_say(problem, " (as declared in training; train again to add a value)");
        return;
    }
    pv_problem_say(problem, "is not %s",
                   reads_dates(reading)    ? "a date"
                   : type == PV_INPUT_BOOL ? "true or false, yes or no, 1 or 0"
                                           : "a number");
    double number;
    if (reads_dates(reading) && pv_number_read_plain(cell, '.', &number) && number < 100000)
        pv_problem_say(
            problem,
            "; if it is a spreadsheet's day number, format the column as dates and save it again");
    else if (reads_dates(reading))
        pv_problem_say(problem, " in a form such as 2026-03-01, 1 Mar 2026 or 2026-03-01 20:30");
    for (size_t at = 0; at < cell.size; at++)
        if (pv_is_digit(cell.data[at])) return;
    if (cell.size > 1 && pv_bool_read(cell) >= 0) {
        pv_problem_say(problem, "; a column of truths is declared `bool`");
        return;
    }
    problem->is_wordy = true;
    if (cell.size > LONGEST_MARK || memchr(cell.data, '\'', cell.size)) return;
    pv_shown mark = pv_show_text(cell);
    if (reading->source->options.lookup)
        pv_problem_say(problem,
                       "; if it marks a missing value, declare the column with `missing {\"%s\"}`",
                       mark.text);
    pv_problem_say(pv_offer(reading->source, problem),
                   "; if it marks a missing value, give --missing '%s'", mark.text);
}

static void say_other_notation(const pv_reading *reading, pv_problem *problem) {
    static const char orders[][20] = {[PV_ORDER_DMY] = "the day first",
                                      [PV_ORDER_MDY] = "the month first",
                                      [PV_ORDER_YMD] = "the year first"};
    bool dates = reads_dates(reading);
    const char *option = dates ? "--dates" : "--decimal";
    const char *held = dates                                     ? orders[reading->notation.order]
                       : reading->notation.mark == PV_MARK_COMMA ? "a decimal comma"
                                                                 : "a decimal point";
    if (dates ? reading->source->options.dates : reading->source->options.decimal) {
        pv_problem_say(problem, "is not written with %s, as %s says", held, option);
        return;
    }
    pv_problem_say(problem, "is not written with %s, as the rest of the file is taken to be", held);
    pv_problem_say(pv_offer(reading->source, problem), " (%s overrides that)", option);
}

static void say_ambiguous(const pv_reading *reading, pv_text cell, pv_problem *problem) {
    static const char *const mends[2][2] = {
        {"say which with --decimal point or --decimal comma",
         "write it with no thousands separator, or with a fourth decimal"},
        {"say which with --dates dmy or --dates mdy", "write it in one of those ways"}};
    bool dates = reads_dates(reading);
    double one = 0, other = 0;
    if (dates) {
        pv_date_read(cell, (pv_notation){.order = PV_ORDER_DMY}, &one, NULL);
        pv_date_read(cell, (pv_notation){.order = PV_ORDER_MDY}, &other, NULL);
    } else {
        pv_number_read(cell, PV_MARK_POINT, &one);
        pv_number_read(cell, PV_MARK_COMMA, &other);
    }
    pv_input_type type = dates ? PV_INPUT_DATE : PV_INPUT_NUMBER;
    pv_problem_say(problem, "could be %s or %s; %s", pv_show_typed(type, one).text,
                   pv_show_typed(type, other).text, mends[dates][reading->source->options.bare]);
}

void pv_reading_explain(const pv_reading *reading, pv_flaw flaw, pv_text cell,
                        pv_problem *problem) {
    const pv_input *input = reading->input;
    const pv_heading *heading = &reading->source->header.columns[reading->heading];
    problem->column = heading->position + 1;
    pv_problem_say(problem, ", column `%s`: ", pv_show_text(pv_text_of(heading->name)).text);
    if (!(input->flags & PV_INPUT_EXACT)) cell = pv_unicode_trim(cell);
    pv_shown declared = pv_show_text(pv_text_of(input->name));
    pv_problem *offer = pv_offer(reading->source, problem);
    pv_buffer list = {0};
    if (cell.size && *cell.data == *PV_ITEM_START) {
        pv_print_list(cell, &list);
        cell = (pv_text){list.data, list.size};
    }
    if (flaw != PV_FLAW_MISSING && flaw != PV_FLAW_UNCONVERTED)
        pv_problem_say(problem, "`%s` ", pv_show_text(cell).text);
    switch (flaw) {
    case PV_FLAW_NONE: break;
    case PV_FLAW_MISSING:
        if (cell.size) pv_problem_say(problem, "`%s` means that ", pv_show_text(cell).text);
        pv_problem_say(problem, "the value is missing, but `%s` is not declared `optional`",
                       declared.text);
        if (input->type == PV_INPUT_LIST) pv_problem_say(problem, "; write [] for an empty list");
        break;
    case PV_FLAW_UNREADABLE: say_unreadable(reading, cell, problem); break;
    case PV_FLAW_OTHER_NOTATION: say_other_notation(reading, problem); break;
    case PV_FLAW_FRACTION: pv_problem_say(problem, "is not a whole number"); break;
    case PV_FLAW_INFINITE: pv_problem_say(problem, "is not a finite number"); break;
    case PV_FLAW_TOO_LARGE:
        pv_problem_say(problem,
                       "has too many digits to be held exactly; declare such a column as `text`");
        break;
    case PV_FLAW_ROUNDED:
        pv_problem_say(problem,
                       "is a float where an id may be meant, so it would match none; keep the "
                       "column as text or integers, or declare it `exact text` if it is meant so");
        break;
    case PV_FLAW_RANGE:
        pv_problem_say(problem, "is outside the %s %s..%s",
                       reading->flags & PV_FIELD_DECLARED || reading->source->options.lookup
                           ? "declared range"
                           : "limit for such a column,",
                       pv_show_typed(input->type, input->low).text,
                       pv_show_typed(input->type, input->high).text);
        break;
    case PV_FLAW_PERCENTAGE:
        pv_problem_say(
            problem,
            "is a percentage, so it stands for a fraction, as 95%% does for 0.95; but the rules "
            "hold `%s` against plain "
            "figures. Take the %% off the cells, or write the rules and the range with %% too",
            declared.text);
        break;
    case PV_FLAW_WIDTH:
        pv_problem_say(problem, "is not a list of %s",
                       pv_show_counted(input->width, "number").text);
        break;
    case PV_FLAW_SHAPE:
        pv_problem_say(
            problem, "is not nested as an image of height %u and width %u, with its channels last",
            input->shape[0], input->shape[1]);
        break;
    case PV_FLAW_STRUCTURE:
        pv_problem_say(problem, "%s",
                       input->type == PV_INPUT_LIST
                           ? "is not a flat list of texts with no null among them"
                           : "is a list or an object, which does not fit the input's type");
        break;
    case PV_FLAW_UNCONVERTED:
        pv_problem_say(problem, "%s cannot be read", pv_show_text(cell).text);
        break;
    case PV_FLAW_ERROR_VALUE:
        pv_problem_say(problem, "is an error value; mend the formula that gives it");
        break;
    case PV_FLAW_STRAY_DATE:
        pv_problem_say(problem,
                       "is a date in the workbook, but the column is not one of dates; a "
                       "spreadsheet makes dates of 1-2 and MARCH1, so format the cell as text, "
                       "and type it again");
        break;
    case PV_FLAW_LONG_NUMBER:
        pv_problem_say(problem, "is a number in the workbook, which keeps only 15 digits; format "
                                "the cell as text, and type it again");
        break;
    case PV_FLAW_TIME_OF_DAY:
        pv_problem_say(problem,
                       "has a time of day, which the rules would lose when they hold it against "
                       "another date; declare `%s` as `datetime`",
                       declared.text);
        break;
    case PV_FLAW_ZONE:
        pv_problem_say(problem, "has a time zone in letters; write its offset, as in -05:00");
        break;
    case PV_FLAW_AMBIGUOUS: say_ambiguous(reading, cell, problem); break;
    case PV_FLAW_NO_CENTURY:
        pv_problem_say(problem, "does not say its century; write years in four digits");
        pv_problem_say(offer, ", or give the order and the earliest year, as in --dates dmy:1950");
        break;
    case PV_FLAW_MAYBE_LIST:
        pv_problem_say(problem, "could be a number or a list, since other columns have a decimal "
                                "point; declare the column");
        pv_problem_say(offer, ", or give --decimal point if it is no number");
        break;
    }
    pv_buffer_free(&list);
}

void pv_reading_flaw(pv_reading *reading, size_t row, pv_flaw flaw, pv_text cell) {
    if (flaw == PV_FLAW_MISSING && reading->input->flags & PV_INPUT_OPTIONAL) return;
    pv_problem *problem = flaw >= PV_FLAW_AMBIGUOUS
                              ? pv_piece_halt(reading->piece, row, PV_ERROR_DATA)
                              : pv_piece_spoil(reading->piece, row);
    if (problem) pv_reading_explain(reading, flaw, cell, problem);
}

pv_problem *pv_reading_doubt(pv_reading *reading, size_t row) {
    if (!(reading->flags & PV_FIELD_INFER))
        return pv_piece_halt(reading->piece, row, PV_ERROR_DATA);
    if (!reading->doubt && !(reading->doubt = pv_alloc(1, sizeof *reading->doubt))) {
        pv_problem_say(pv_piece_halt(reading->piece, row, PV_ERROR_MEMORY), ": out of memory");
        return NULL;
    }
    if (reading->doubt->status != PV_OK && reading->doubt->row <= row) return NULL;
    *reading->doubt = (pv_problem){.row = row, .status = PV_ERROR_DATA};
    return reading->doubt;
}

void pv_reading_compare_styles(pv_reading *reading, pv_read_plan *plan, size_t field,
                               uint64_t first_row) {
    static const char *const clashes[PV_TRAIT_COUNT][2] = {
        [PV_TRAIT_SCALE] = {"is not a percentage, unlike", "is a percentage, unlike"},
        [PV_TRAIT_CURRENCY] = {"is in another currency than", "is in another currency than"},
        [PV_TRAIT_ZONE] = {"has no time zone, unlike", "has a time zone, unlike"}};
    for (size_t trait = 0; trait < PV_TRAIT_COUNT && !plan->source->options.format1; trait++) {
        pv_style_use *first = &plan->fields[field].first[trait];
        const pv_style_use *seen = reading->styles[trait];
        if (!first->style) *first = (pv_style_use){first_row + seen->row, seen->style};
        seen += seen->style == first->style;
        if (!seen->style) continue;
        pv_cell_view view;
        pv_error ignored;
        bool viewed =
            pv_reading_view(reading, plan, 0, &view, &ignored) == PV_OK && view.cells.text;
        pv_problem *problem = pv_reading_doubt(reading, seen->row);
        if (problem) problem->column = plan->source->header.columns[reading->heading].position + 1;
        pv_problem_say(
            problem,
            ", column `%s`: `%s` %s the cell in row %" PRIu64
            ", so the column could be read two ways; write all its cells in one way",
            pv_show_text(pv_text_of(plan->source->header.columns[reading->heading].name)).text,
            viewed ? pv_show_text(pv_cell_at(&view.cells, seen->row)).text : "...",
            clashes[trait][seen->style > 1], first->row + 1);
    }
    // Hours between a local time and one in UTC would be wrong by the offset.
    const pv_field_plan *own = &plan->fields[field];
    const pv_style_use *zone = reading->styles[PV_TRAIT_ZONE];
    if (!zone->style || !(own->wanted.flags & PV_FIELD_DECLARED)) return;
    if (!plan->first_moments) plan->first_moments = own;
    if (plan->first_moments == own ||
        plan->first_moments->first[PV_TRAIT_ZONE].style == zone->style)
        return;
    pv_problem_say(
        pv_reading_doubt(reading, zone->row),
        ", column `%s`: this cell %s those of `%s`; give zones to all moments or to none",
        pv_show_text(pv_text_of(own->wanted.input.header)).text,
        clashes[PV_TRAIT_ZONE][zone->style > 1],
        pv_show_text(pv_text_of(plan->first_moments->wanted.input.header)).text);
}
