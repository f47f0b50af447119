// Changes that no row of the proof can show: the rows that count as bad, the fallback, what is
// hidden, and batch and statistical rules. Those are compared by what they say, and not by what
// they imply.
#include <math.h>

#include "compiler/prove/diff/differ.h"

static const char *const sides[] = {"old", "new"};

static void compare_labels(pv_differ *differ) {
    bool reordered = false;
    int32_t last = -1;
    for (size_t label = 0; label < pv_label_count(differ->programs[0]); label++) {
        int32_t partner = differ->partners[0][label];
        reordered |= partner >= 0 && partner < last;
        if (partner >= 0) last = partner;
    }
    if (reordered) pv_differ_say(differ, "note", "the labels stand in another order");
    pv_text before = differ->programs[0]->fallback, after = differ->programs[1]->fallback;
    if (before.data && after.data && !pv_text_equal(before, after)) {
        pv_differ_say(differ, "fallback", "the fallback was `%s` and is now `%s`",
                      pv_show_text(before).text, pv_show_text(after).text);
    } else if (!before.data != !after.data) {
        pv_differ_say(differ, "fallback", "only the %s rules have the fallback `%s`",
                      sides[!before.data], pv_show_text(before.data ? before : after).text);
    }
}

// Whether a side has an input that reads the cell's column, as the same type if `typed`.
static bool reads(const pv_space *space, size_t side, const pv_cell_range *cell, bool typed) {
    for (size_t i = 0; i < space->sides[side].program->input_count; i++) {
        const pv_cell_range *own = &space->cells[space->sides[side].views[i].cell];
        if (typed ? own == cell : pv_text_equal(own->key, cell->key)) return true;
    }
    return false;
}

// What one side by itself accepts in the column.
static const pv_cell_range *find_alike(const pv_space *alone, const pv_cell_range *cell) {
    for (const pv_cell_range *own = alone->cells; own < alone->cells + alone->cell_count; own++) {
        if (pv_text_equal(own->key, cell->key) && own->type == cell->type &&
            own->input->width == cell->input->width)
            return own;
    }
    return cell;
}

// `both` is what the two sides accept in common.
static const char *what_more(const pv_cell_range *own, const pv_cell_range *both) {
    if (own->optional && !both->optional) return "a missing value";
    if (own->value_count > both->value_count || own->listed != both->listed) return "some values";
    if (own->whole != both->whole) return "fractions";
    return own->low < both->low || own->high > both->high ? "some of its range" : NULL;
}

static void compare_inputs(pv_differ *differ, size_t side, const pv_space *alone) {
    const pv_space *space = &differ->prover.space;
    for (const pv_cell_range *cell = space->cells; cell < space->cells + space->cell_count;
         cell++) {
        if (!reads(space, side, cell, true)) continue;
        const pv_cell_range *own = find_alike(alone, cell);
        pv_shown name = pv_show_text(pv_text_of(own->input->name));
        const char *more = what_more(own, cell);
        if (!reads(space, !side, cell, false)) {
            pv_differ_say(differ, "note", "only the %s rules read `%s`", sides[side], name.text);
        } else if (!reads(space, !side, cell, true) && side == 1) {
            pv_differ_say(differ, "input",
                          "`%s` is read as another type, or with other marks for a missing value",
                          name.text);
        } else if (more) {
            pv_differ_say(differ, "input", "for `%s`, only the %s rules accept %s", name.text,
                          sides[side], more);
        }
    }
}

static pv_set shapes_of_statements(pv_differ *differ, pv_shapes *by_name, size_t side) {
    const pv_program *program = differ->programs[side];
    double *shapes = PV_NEW(&differ->prover.arena, double, program->statement_count);
    for (size_t i = 0; shapes && i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        shapes[i] = statement->kind == PV_STATEMENT_ROW
                        ? NAN
                        : (double)pv_shape_of_statement(by_name, side, statement);
    }
    return pv_set_sort(shapes, shapes ? program->statement_count : 0);
}

static void compare_statements(pv_differ *differ, pv_shapes *by_name, size_t side) {
    const pv_program *program = differ->programs[side];
    pv_set others = shapes_of_statements(differ, by_name, !side);
    uint32_t reported = PV_NONE;
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind == PV_STATEMENT_ROW || statement->rule == reported) continue;
        if (pv_set_has(&others, pv_shape_of_statement(by_name, side, statement))) continue;
        const char *kind = statement->kind == PV_STATEMENT_EXPECT ? "statistical"
                           : pv_statement_is_order(statement)     ? "order"
                                                                  : "batch";
        reported = statement->rule;
        pv_differ_say(differ, kind, "only the %s rules have the %s statement on line %u, in %s",
                      sides[side], kind, statement->place.line,
                      pv_name_rule(&differ->prover, &program->rules[reported]));
    }
}

// The column that a name after `hide` stands for, in the form in which headers match.
static pv_text hidden_column(const pv_program *program, size_t index, pv_buffer *holder) {
    const char *name = program->hidden[index];
    for (size_t i = 0; i < program->input_count; i++)
        if (strcmp(program->inputs[i].name, program->hidden[index]) == 0)
            name = program->inputs[i].header;
    return pv_text_header_key(pv_text_of(name), holder);
}

static void compare_hidden(pv_differ *differ, size_t side) {
    const pv_program *program = differ->programs[side], *other = differ->programs[!side];
    pv_buffer own = {0}, theirs = {0};
    for (size_t i = 0; i < program->hidden_count; i++) {
        pv_text column = hidden_column(program, i, &own);
        size_t j = 0;
        while (j < other->hidden_count && !pv_text_equal(column, hidden_column(other, j, &theirs)))
            j++;
        if (j == other->hidden_count)
            pv_differ_say(differ, "hide", "only the %s rules hide `%s` from the model", sides[side],
                          pv_show_text(pv_text_of(program->hidden[i])).text);
    }
    differ->prover.arena.failed |= own.failed || theirs.failed;
    pv_buffer_free(&own);
    pv_buffer_free(&theirs);
}

static bool is_same_feature(pv_shapes *shapes, size_t side, const pv_feature *a,
                            const pv_feature *b) {
    if (a->node == PV_NONE || b->node == PV_NONE)
        return a->node == b->node && strcmp(a->input.header, b->input.header) == 0;
    return a->runs.shortest == b->runs.shortest && a->runs.longest == b->runs.longest &&
           pv_shape_of_node(shapes, side, a->node) == pv_shape_of_node(shapes, !side, b->node);
}

static void compare_features(pv_differ *differ, pv_shapes *shapes, size_t side) {
    const pv_program *program = differ->programs[side], *other = differ->programs[!side];
    for (size_t i = 0; i < program->feature_count; i++) {
        const pv_feature *own = &program->features[i];
        size_t j = 0;
        while (j < other->feature_count && !is_same_feature(shapes, side, own, &other->features[j]))
            j++;
        if (j == other->feature_count)
            pv_differ_say(differ, "feature", "only the %s rules have the feature `%s`", sides[side],
                          own->input.name);
    }
}

void pv_diff_declarations(pv_differ *differ) {
    compare_labels(differ);
    for (size_t side = 0; side < 2; side++) {
        pv_space alone = {0};
        if (pv_space_open(&alone, &differ->rules[side], 1, &differ->prover.failure) == PV_OK)
            compare_inputs(differ, side, &alone);
        pv_space_free(&alone);
    }
    pv_shapes by_name = {.space = &differ->prover.space, .by_name = true};
    for (size_t side = 0; side < 2; side++) {
        compare_hidden(differ, side);
        compare_features(differ, &by_name, side);
        compare_statements(differ, &by_name, side);
    }
    differ->prover.arena.failed |= by_name.arena.failed;
    pv_shapes_free(&by_name);
}
