#include "tests/unit/batch_puzzles.h"

#include <math.h>

#include "compiler/compile.h"
#include "runtime/base/text.h"

const char heading[] = "labels y: p, q, r\n"
                       "input team: one of t, u, v optional\n"
                       "input sex: one of f, m\n"
                       "input x: integer in 0..9 optional\n"
                       "input w: number\n";

// Each `#` becomes a digit, `~` a small number, `@` a label and `?` a comparison.
static const char *const shapes[] = {
    ": forbid @ when x > #",
    ": require count(label == @) ? ~",
    " for l in labels: require count(label == l) <= ~ + 1",
    " per team: require count(label != @) ? ~",
    " per sex: require share(label == @ and x < #) ? #0%",
    ": require count(label == @) - count(label == @) ? 1",
    ": require share(sex == f given label == @) ? #0%",
    ": require sum(w given label == @) ? #.#",
    " per team: require mean(if label == @ then x else 1) ? ~",
    ": require mean(w given label != @) ? ~.#",
    ": require gap(share(label == @) by sex) <= #0%",
    ": require gap(count(label == @) by team) + count(label == @) < ~ + 1",
    ": require ratio(share(label == @) by sex) >= #0%",
    ": require ratio(sum(w given label == @) by sex) > #0%",
    " per team: require same label",
    " per sex: require same label when x > #",
    ": require same label when label != @",
    " per team: require distinct label",
    " per sex: require distinct label when label != @",
    " for rows a, b: require a.label == b.label when distance(a, b, w, x) <= ~",
    " for rows a, b: require a.label >= b.label when a.w > b.w and a.x <= b.x",
    " per team for rows a, b: forbid when a.label == b.label and abs(a.w - b.w) < ~",
    " for neighbours a, b: forbid when a.label == @ and b.label == @",
    " per sex for neighbours a, b by w: require a.label <= b.label when a.x < #",
    " for neighbours a, b: require a.label == b.label when b.x > #",
    " per team for first a: forbid when a.label == @",
    " for last a by x: require a.label == @",
};

unsigned draw(puzzle *p, size_t bound) {
    return pv_random_below(&p->random, (uint32_t)bound);
}

void add_rule(puzzle *p, const char *shape) {
    static const char *const relations[] = {"<=", "<=", ">=", ">=", "<", ">", "=="};
    pv_buffer_printf(&p->text, "rule r%zu", p->text.size);
    for (const char *at = shape; *at; at++) {
        switch (*at) {
        case '#': pv_buffer_printf(&p->text, "%u", 1 + draw(p, 8)); break;
        case '~': pv_buffer_printf(&p->text, "%u", 1 + draw(p, 3)); break;
        case '@': pv_buffer_printf(&p->text, "%c", 'p' + draw(p, LABELS)); break;
        case '?': pv_buffer_puts(&p->text, relations[draw(p, PV_COUNT(relations))]); break;
        default: pv_buffer_add(&p->text, at, 1);
        }
    }
    pv_buffer_puts(&p->text, "\n");
}

void add_any_rule(puzzle *p) {
    add_rule(p, shapes[draw(p, 4) ? draw(p, PV_COUNT(shapes)) : 0]);
}

static void load_rows(puzzle *p) {
    pv_buffer csv = {0};
    pv_buffer_puts(&csv, "team,sex,x,w\n");
    for (size_t row = 0; row < p->rows; row++) {
        pv_buffer_printf(&csv, "%s,", (const char *[]){"t", "u", "v", "t", "u", ""}[draw(p, 6)]);
        pv_buffer_printf(&csv, "%c,", "fm"[draw(p, 2)]);
        if (draw(p, 8 * p->rows) > 7) pv_buffer_printf(&csv, "%u", draw(p, 10));
        pv_buffer_printf(&csv, ",%.1f\n", draw(p, 50) / 10.0);
    }
    const pv_program *program = pv_rules_program(p->rules);
    pv_fields fields = {0};
    pv_source *source;
    pv_fields_add_inputs(&fields, program->inputs, program->input_count, 0);
    OK(pv_source_open_bytes("rows.csv", (pv_text){csv.data, csv.size}, &(pv_read_options){0},
                            &source, &err));
    OK(pv_source_load(source, &fields, &(pv_job){0}, &p->table, &err));
    pv_source_free(source);
    pv_fields_free(&fields);
    pv_buffer_free(&csv);
}

// Scores are smooth, or whole numbers full of ties, or now and then infinite or huge.
static double draw_score(puzzle *p, unsigned style) {
    if (style == 0) return draw(p, 3);
    if (style == 1 && draw(p, 6) == 0) return draw(p, 4) ? -INFINITY : INFINITY;
    if (style == 3 && draw(p, 4) == 0) return draw(p, 4) ? -1e20 : draw(p, 3) ? 1e20 : -INFINITY;
    if (style == 4 && draw(p, 4) == 0) return pv_random_normal(&p->random) - 1e9;
    return pv_random_normal(&p->random);
}

void pose(puzzle *p, size_t rows) {
    pv_diagnostics diagnostics = {0};
    pv_program *program;
    pv_masker *masker;
    OK(pv_compile_text("rules.req", (pv_text){p->text.data, p->text.size}, &(pv_compile_options){0},
                       &diagnostics, &program, &err));
    pv_diagnostics_free(&diagnostics);
    size_t labels = p->labels = pv_label_count(program), words = pv_mask_words(labels);
    OK(pv_rules_interpret(program, &p->rules, &err));
    p->rows = rows;
    load_rows(p);
    uint32_t *masks = PV_NEW(&p->arena, uint32_t, rows * words);
    double *scores = PV_NEW(&p->arena, double, rows *labels);
    uint16_t *avoided = PV_NEW(&p->arena, uint16_t, rows * labels);
    bool avoids = draw(p, 5) == 0;
    p->own = PV_NEW(&p->arena, int32_t, rows);
    OK(pv_masker_new(p->rules, &masker, &err));
    OK(pv_masker_bind(masker, p->table->columns, &err));
    pv_masker_run(masker, 0, rows, masks, PV_NEW(&p->arena, uint8_t, rows));
    pv_masker_free(masker);
    for (size_t row = 0, style = draw(p, 7); row < rows; row++) {
        double *own = scores + row * labels;
        uint16_t *against = avoided + row * labels;
        int32_t best = PV_NO_LABEL;
        PV_EACH_LABEL (label, masks + row * words, words) {
            own[label] = draw_score(p, style) + (style == 2 ? -2.0 * label / labels : 0);
            against[label] = avoids ? draw(p, 5) / 2 : 0;
            if (best < 0 || against[label] < against[best] ||
                (against[label] == against[best] && own[label] > own[best]))
                best = label;
        }
        p->own[row] = best;
    }
    p->problem = (pv_batch_problem){{p->rules, p->table, 0},
                                    masks,
                                    scores,
                                    .repair = draw(p, 2),
                                    .avoided = avoids ? avoided : NULL};
    OK(pv_batch_screen(&p->problem.batch, masks, true, p->own, &err));
}

void clear(puzzle *p) {
    pv_table_free(p->table);
    pv_rules_free(p->rules);
    pv_arena_free(&p->arena);
    pv_buffer_free(&p->text);
}

merit merit_of(const puzzle *p, const int32_t *labels) {
    merit found = {.obeys = true};
    for (size_t row = 0; row < p->rows; row++) {
        if (labels[row] == PV_INFEASIBLE) return (merit){0};
        if (labels[row] < 0) continue;
        double score = p->problem.scores[row * p->labels + labels[row]];
        found.labelled++;
        if (p->problem.avoided)
            found.unavoided -= p->problem.avoided[row * p->labels + labels[row]];
        found.kept += p->problem.repair == PV_REPAIR_CHANGES && labels[row] == p->own[row];
        found.infinite += isinf(score) ? copysign(1, score) : 0;
        found.huge += fabs(score) == 1e20 ? copysign(1, score) : 0;
        found.score += fabs(score) >= 1e20 ? 0 : score;
    }
    return found;
}

bool beats(merit a, merit b) {
    if (a.obeys != b.obeys) return a.obeys;
    if (a.labelled != b.labelled) return a.labelled > b.labelled;
    if (a.unavoided != b.unavoided) return a.unavoided > b.unavoided;
    if (a.kept != b.kept) return a.kept > b.kept;
    if (a.infinite != b.infinite) return a.infinite > b.infinite;
    return a.huge != b.huge ? a.huge > b.huge : a.score > b.score + 1e-6;
}

void expect_equal(const puzzle *p, merit ours, merit best, const char *what) {
    if (!beats(ours, best) && !beats(best, ours)) return;
    cr_assert_fail("%s: %d %g %g %.9Lg, not %d %g %g %.9Lg, on %zu rows under\n%s", what,
                   ours.obeys, ours.kept, ours.infinite, ours.score, best.obeys, best.kept,
                   best.infinite, best.score, p->rows, p->text.data);
}

pv_status stop(void *context, uint32_t rule, size_t row, const char *detail, pv_error *err) {
    (void)context, (void)rule, (void)row, (void)detail, (void)err;
    return PV_ERROR_DATA;
}

merit brute_force(puzzle *p, const int32_t *except) {
    pv_layout layout;
    OK(pv_layout_build(&p->problem.batch, &layout, &err));
    int32_t *labels = pv_arena_copy(&p->arena, p->own, p->rows * sizeof *labels);
    merit best = {0};
    size_t base = p->labels + p->problem.falls_back;
    for (size_t code = 0, codes = (size_t)pow((double)base, (double)p->rows); code < codes;
         code++) {
        bool allowed = true;
        for (size_t row = 0, rest = code; row < p->rows; row++, rest /= base) {
            size_t digit = rest % base;
            if (p->own[row] >= 0) labels[row] = digit < p->labels ? (int32_t)digit : PV_NO_LABEL;
            allowed &= p->own[row] < 0
                           ? digit == 0
                           : digit == p->labels || pv_mask_has(p->problem.masks + row, digit);
        }
        if (allowed && (!except || memcmp(labels, except, p->rows * sizeof *labels) != 0) &&
            beats(merit_of(p, labels), best) &&
            pv_check_labelling(&layout, labels, stop, NULL, &(pv_error){0}) == PV_OK)
            best = merit_of(p, labels);
    }
    pv_layout_free(&layout);
    return best;
}

merit solve(puzzle *p, uint32_t methods_off, size_t *parts, int32_t **out) {
    pv_batch_result result = {0};
    int32_t *labels = pv_arena_copy(&p->arena, p->own, p->rows * sizeof *labels);
    p->problem.methods_off = methods_off;
    p->problem.blame = true;
    OK(pv_batch_solve(&p->problem, NULL, labels, &result, &err));
    cr_assert(result.optimal, "%s", p->text.data);
    for (size_t row = 0, move = 0; row < p->rows; row++) {
        size_t first = move;
        while (move < result.move_count && result.moves[move].row == row) move++;
        if ((move > first) != (labels[row] != p->own[row]))
            cr_assert_fail("row %zu is wrongly blamed under\n%s", row, p->text.data);
    }
    for (size_t method = 0; method < PV_METHOD_COUNT; method++)
        parts[method] += result.parts[method];
    merit found = result.conflict_count ? (merit){0} : merit_of(p, labels);
    pv_arena_free(&result.arena);
    if (out) *out = labels;
    return found;
}

puzzle mixture(uint64_t seed, size_t most_rules, size_t rows) {
    puzzle p = {.random = {seed}};
    pv_buffer_puts(&p.text, heading);
    add_rule(&p, shapes[1 + draw(&p, PV_COUNT(shapes) - 1)]);
    for (size_t rules = draw(&p, most_rules); rules > 0; rules--) add_any_rule(&p);
    pose(&p, rows ? rows : 1 + draw(&p, 6));
    return p;
}

size_t trials(size_t usual) {
    const char *factor = getenv("PROVISO_TRIALS");
    return usual * (factor ? strtoul(factor, NULL, 10) : 1);
}

void compare(const char *rules, size_t rows, pv_method method, size_t count) {
    size_t parts[PV_METHOD_COUNT] = {0}, others[PV_METHOD_COUNT] = {0}, obeyed = 0;
    for (size_t seed = 0; seed < trials(count); seed++) {
        puzzle p = {.random = {seed}};
        if (strncmp(rules, "labels", 6) != 0) pv_buffer_puts(&p.text, heading);
        pv_buffer_puts(&p.text, rules);
        pose(&p, rows);
        merit ours = solve(&p, NO_ENUMERATION, parts, NULL);
        expect_equal(&p, ours, solve(&p, NO_ENUMERATION | 1U << method, others, NULL), "a method");
        obeyed += ours.obeys;
        clear(&p);
    }
    cr_assert(parts[method] > 0 && !parts[PV_METHOD_CBC] && !others[method] && obeyed > 0);
}
