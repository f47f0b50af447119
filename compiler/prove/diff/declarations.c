// Changes that no row of the proof can show: the rows that count as bad, the fallback, what is
// hidden, and statements other than row rules. Those are compared by what they say, and not by what
// they imply.
#include <stdlib.h>

#include "compiler/prove/diff/differ.h"
#include "runtime/base/order.h"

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

static void compare_truths(pv_differ *differ, size_t side) {
    const pv_input *own = &differ->programs[side]->truth, *other = &differ->programs[!side]->truth;
    if (!own->value_count) return;
    const int32_t *partners = pv_match_values(own, other, &differ->prover.arena);
    pv_shown column = pv_show_text(pv_text_of(own->header));
    if (!other->value_count || strcmp(own->header, other->header) != 0) {
        pv_differ_say(differ, "truth", "only the %s rules take the truth from `%s`", sides[side],
                      column.text);
        return;
    }
    for (size_t i = 0; partners && i < own->value_count; i++) {
        if (partners[i] >= 0) continue;
        pv_differ_say(differ, "truth", "only in the %s rules can the truth be `%s`", sides[side],
                      pv_show_text(own->values[i]).text);
        return;
    }
}

// Those of lists and texts are part of the rules' conditions, so the proof covers them.
static void compare_aliases(pv_differ *differ, size_t side, const pv_input *own,
                            const pv_input *other) {
    if (own->type != PV_INPUT_CATEGORY) return;
    const pv_text *aliases = pv_input_aliases(own), *others = pv_input_aliases(other);
    pv_input spellings = {.values = aliases, .value_count = 2 * pv_input_alias_count(own)};
    pv_input theirs = {.values = others, .value_count = 2 * pv_input_alias_count(other)};
    const int32_t *partners = pv_match_values(&spellings, &theirs, &differ->prover.arena);
    for (size_t i = 0; partners && i < spellings.value_count; i += 2) {
        int32_t twin = partners[i];
        if (twin >= 0 && twin % 2 == 0 &&
            pv_text_equal(pv_value_key(&spellings, i + 1, &differ->prover.arena),
                          pv_value_key(&theirs, (size_t)twin + 1, &differ->prover.arena)))
            continue;
        pv_differ_say(differ, "input", "for `%s`, only the %s rules read `%s` as `%s`",
                      pv_show_text(pv_text_of(own->name)).text, sides[side],
                      pv_show_text(aliases[i]).text, pv_show_text(aliases[i + 1]).text);
    }
}

static void compare_reading(pv_differ *differ, size_t side, const pv_input *own,
                            const pv_input *other) {
    compare_aliases(differ, side, own, other);
    if (own->flags & ~other->flags & PV_INPUT_WHOLE)
        pv_differ_say(differ, "input", "only the %s rules declare the list `%s` whole", sides[side],
                      pv_show_text(pv_text_of(own->name)).text);
}

// A side's first input that reads the cell's column, as the same type if `typed`; or NULL.
static const pv_input *reader_of(const pv_space *space, size_t side, const pv_cell_range *cell,
                                 bool typed) {
    const pv_program *program = space->sides[side].program;
    for (size_t i = 0; i < program->input_count; i++) {
        const pv_cell_range *own = &space->cells[space->sides[side].views[i].cell];
        if (typed ? own == cell : pv_text_equal(own->key, cell->key)) return &program->inputs[i];
    }
    return NULL;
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
        if (!reader_of(space, side, cell, true)) continue;
        const pv_cell_range *own = find_alike(alone, cell);
        pv_shown name = pv_show_text(pv_text_of(own->input->name));
        const char *more = what_more(own, cell);
        if (!reader_of(space, !side, cell, false)) {
            pv_differ_say(differ, "note", "only the %s rules read `%s`", sides[side], name.text);
        } else if (!reader_of(space, !side, cell, true) && side == 1) {
            pv_differ_say(differ, "input",
                          "`%s` is read as another type, or with other marks for a missing value",
                          name.text);
        } else if (more) {
            pv_differ_say(differ, "input", "for `%s`, only the %s rules accept %s", name.text,
                          sides[side], more);
        }
        const pv_input *other = reader_of(space, !side, cell, true);
        if (other) compare_reading(differ, side, own->input, other);
    }
}

// The shapes of a side's statements, but for its row rules, sorted.
typedef struct shape_list {
    uint32_t *shapes;
    size_t count;
} shape_list;

static shape_list shapes_of_statements(pv_differ *differ, pv_shapes *by_name, size_t side) {
    const pv_program *program = differ->programs[side];
    shape_list list = {PV_NEW(&differ->prover.arena, uint32_t, program->statement_count), 0};
    for (size_t i = 0; list.shapes && i < program->statement_count; i++) {
        if (program->statements[i].kind != PV_STATEMENT_ROW)
            list.shapes[list.count++] =
                pv_shape_of_statement(by_name, side, &program->statements[i]);
    }
    if (list.count) qsort(list.shapes, list.count, sizeof *list.shapes, pv_compare_u32);
    return list;
}

static size_t count_below(const shape_list *list, uint32_t shape) {
    return pv_lower_bound(&shape, list->shapes, list->count, sizeof shape, pv_compare_u32);
}

static size_t count_of(const shape_list *list, uint32_t shape) {
    return count_below(list, shape + 1) - count_below(list, shape);
}

static const char *kind_of(const pv_statement *statement) {
    if (statement->kind == PV_STATEMENT_EXPECT) return "statistical";
    if (statement->kind == PV_STATEMENT_AVOID) return "avoid";
    if (statement->kind == PV_STATEMENT_COST) return "cost";
    return pv_statement_is_order(statement) ? "order" : "batch";
}

// Adds a row on which the statement avoids a label that the other side's do not, if there is one.
static void show_avoided(pv_differ *differ, size_t side, const pv_statement *avoid,
                         json_t *change) {
    enum { MOST_LABELS = 64 };
    pv_prover *prover = &differ->prover;
    const pv_program *other = differ->programs[!side];
    pv_goal any = {.kind = PV_GOAL_ANY};
    for (size_t label = 0; label < pv_label_count(differ->programs[side]) && label < MOST_LABELS &&
                           !pv_prover_stopped(prover);
         label++) {
        int32_t partner = differ->partners[side][label];
        pv_goal all = {.kind = PV_GOAL_ALL},
                part = pv_goal_not(pv_goal_node(avoid->condition, (int32_t)label));
        part.side = (uint8_t)side;
        pv_goal_add(&prover->goals, &all, part);
        for (size_t i = 0; partner >= 0 && i < other->statement_count; i++) {
            part = pv_goal_node(other->statements[i].condition, partner);
            part.side = !side;
            if (other->statements[i].kind == PV_STATEMENT_AVOID)
                pv_goal_add(&prover->goals, &all, part);
        }
        pv_goal_add(&prover->goals, &any, all);
    }
    if (pv_prover_find(prover, any, PV_QUICKLY) == PV_SAT) {
        pv_prover_tidy(prover, any);
        prover->arena.failed |=
            json_object_set_new(change, "example", pv_space_joint_example(&prover->space)) != 0;
    }
    pv_prover_forget(prover);
}

static void compare_statements(pv_differ *differ, pv_shapes *by_name, size_t side) {
    const pv_program *program = differ->programs[side];
    shape_list own = shapes_of_statements(differ, by_name, side);
    shape_list others = shapes_of_statements(differ, by_name, !side);
    uint32_t reported = PV_NONE;
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind == PV_STATEMENT_ROW || statement->rule == reported) continue;
        uint32_t shape = pv_shape_of_statement(by_name, side, statement);
        // Costs add up and `avoid`s are counted, so it matters how often each stands.
        size_t needed = pv_statement_is_preference(statement) ? count_of(&own, shape) : 1;
        if (count_of(&others, shape) >= needed) continue;
        const char *kind = kind_of(statement);
        reported = statement->rule;
        json_t *change = pv_differ_say(
            differ, kind, "only the %s rules have the %s statement on line %u, in %s: `%s`",
            sides[side], kind, statement->place.line,
            pv_name_rule(&differ->prover, &program->rules[reported]),
            pv_show_text(pv_place_text(program, statement->place)).text);
        if (change && statement->kind == PV_STATEMENT_AVOID)
            show_avoided(differ, side, statement, change);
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
        compare_aliases(differ, side, &differ->programs[side]->label,
                        &differ->programs[!side]->label);
        compare_truths(differ, side);
        compare_hidden(differ, side);
        compare_features(differ, &by_name, side);
        compare_statements(differ, &by_name, side);
    }
    differ->prover.arena.failed |= by_name.arena.failed;
    pv_shapes_free(&by_name);
}
