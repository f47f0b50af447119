// Values come from small pools, so that equalities and look-ups often succeed.
#include "tests/unit/random_program.h"

#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

enum { NUMBERS, WORDS, LISTS, LABELS, FIELD_COUNT, TABLE_COUNT = 3, SET_COUNT = 8 };

static const char *const strings[] = {"",   "a",        "ab",  "abc",      "b",
                                      "bc", "\xc3\xa9", "a;b", "AB| c ,bc"};
static const char *const patterns[] = {"^a", "c$", "B"};

typedef struct drawer {
    pv_program *program;
    pv_random random;
    bool plain;
    uint32_t bound;     // variables in scope
    uint32_t tables[3]; // by variable; PV_NONE for an item
} drawer;

static uint32_t below(drawer *self, size_t bound) {
    return pv_random_below(&self->random, (uint32_t)bound);
}

static pv_node_id add(drawer *self, pv_node node) {
    pv_program *program = self->program;
    pv_node_derive(program, &node);
    for (pv_node_id id = 0; id < program->node_count; id++) {
        const pv_node *old = &program->nodes[id];
        if (old->op == node.op && old->number == node.number &&
            memcmp(old->args, node.args, sizeof node.args) == 0 &&
            memcmp(old->refs, node.refs, sizeof node.refs) == 0)
            return id;
    }
    *PV_PUSH(&program->arena, program->nodes, program->node_count) = node;
    return (pv_node_id)program->node_count - 1;
}

#define NODE(op, type, ...) add(self, (pv_node){op, PV_TYPE_##type, __VA_ARGS__})

static pv_node_id draw_condition(drawer *self, int depth);
static pv_node_id draw_text(drawer *self, int depth);

static double small_number(drawer *self) {
    static const double pool[] = {0, -0.0, 1, 2, 3, -1, 0.5, 2.5, 4, 1e308, NAN};
    return pool[below(self, below(self, 4) ? 5 : PV_COUNT(pool))];
}

// A cell in the row that some variable stands at, or else one of the label's.
static pv_node_id draw_cell(drawer *self, uint32_t field) {
    uint32_t variable = below(self, self->bound),
             table = self->bound ? self->tables[variable] : PV_NONE;
    if (!below(self, 4)) table = PV_NONE;
    pv_node_id row = table == PV_NONE ? NODE(PV_OP_LABEL, NUMBER, .number = 0)
                                      : NODE(PV_OP_ROW, NUMBER, .refs = {variable});
    if (table == PV_NONE) table = 0;
    return add(self, (pv_node){PV_OP_FIELD, self->program->lookups[table].fields[field].type,
                               .args = {row}, .refs = {table, field}});
}

static pv_node_id draw_list(drawer *self) {
    if (!below(self, 4)) return draw_cell(self, LISTS);
    return NODE(PV_OP_INPUT, LIST, .refs = {DRAWN_LIST + below(self, 2)});
}

static pv_node_id draw_number(drawer *self, int depth) {
    switch (below(self, depth <= 0 ? 7 : self->plain ? 10 : 14)) {
    case 0: return NODE(PV_OP_NUMBER, NUMBER, .number = small_number(self));
    case 1:
    case 2:
    case 3: return NODE(PV_OP_INPUT, NUMBER, .refs = {below(self, DRAWN_DATE + 1)});
    case 4: return NODE(PV_OP_LABEL, NUMBER, .number = 0);
    case 5: return draw_cell(self, NUMBERS);
    case 6: return draw_cell(self, LABELS);
    case 7:
    case 8: {
        static const pv_op functions[] = {PV_FUNCTIONS(PV_OP_ID)};
        pv_node node = {functions[below(self, PV_COUNT(functions))], PV_TYPE_NUMBER, .number = 0};
        for (size_t i = 0; i < pv_ops[node.op].arity; i++)
            node.args[i] = draw_number(self, depth - 1);
        return add(self, node);
    }
    case 9: {
        pv_node_id condition = draw_condition(self, depth - 1),
                   first = draw_number(self, depth - 1);
        return NODE(PV_OP_SELECT, NUMBER, .args = {condition, first, draw_number(self, depth - 1)});
    }
    case 10:
        return NODE(PV_OP_LENGTH, NUMBER,
                    .args = {below(self, 2) ? draw_text(self, depth - 1) : draw_list(self)});
    case 11:
        return NODE(PV_OP_FIND, NUMBER, .args = {draw_text(self, depth - 1)}, .refs = {1, WORDS});
    case 12: {
        pv_node_id row =
            NODE(PV_OP_FIND, NUMBER, .args = {draw_number(self, depth - 1)}, .refs = {1, NUMBERS});
        return NODE(PV_OP_FIELD, NUMBER, .args = {row}, .refs = {1, LABELS});
    }
    default:
        if (self->program->input_count == DRAWN_VECTOR) return draw_number(self, depth);
        return NODE(below(self, 2) ? PV_OP_VECTOR_MAX : PV_OP_VECTOR_MIN, NUMBER,
                    .refs = {DRAWN_VECTOR});
    }
}

static pv_node_id draw_text(drawer *self, int depth) {
    switch (below(self, depth <= 0 ? 6 : 9)) {
    case 0: return NODE(PV_OP_TEXT, TEXT, .refs = {below(self, 7)});
    case 1: return NODE(PV_OP_INPUT, TEXT, .refs = {DRAWN_TEXT + below(self, 2)});
    case 2: return NODE(PV_OP_FOLD, TEXT, .args = {NODE(PV_OP_INPUT, TEXT, .refs = {DRAWN_TEXT})});
    case 3:
        if (self->bound && self->tables[self->bound - 1] == PV_NONE)
            return NODE(PV_OP_ITEM, TEXT, .refs = {self->bound - 1});
        return draw_cell(self, WORDS);
    case 4:
    case 5: return draw_cell(self, WORDS);
    case 6: {
        pv_node_id condition = draw_condition(self, depth - 1), first = draw_text(self, depth - 1);
        return NODE(PV_OP_SELECT, TEXT, .args = {condition, first, draw_text(self, depth - 1)});
    }
    default: {
        static const uint8_t makers[] = {PV_OP_CLEAN,   PV_OP_FOLD,   PV_OP_JOIN,
                                         PV_OP_REPLACE, PV_OP_PREFIX, PV_OP_SUFFIX};
        pv_node node = {makers[below(self, PV_COUNT(makers))], PV_TYPE_TEXT, .number = 0};
        if (node.op >= PV_OP_PREFIX) node.refs[0] = 1 + below(self, 4);
        for (size_t i = 0; i < pv_ops[node.op].arity; i++)
            node.args[i] = draw_text(self, depth - 1);
        return add(self, node);
    }
    }
}

static pv_node_id draw_any(drawer *self, int depth) {
    uint32_t variable = self->bound, table = below(self, 3) ? 1 + !below(self, 6) : PV_NONE;
    pv_node_id list = table == PV_NONE ? draw_list(self) : 0;
    self->tables[self->bound++] = table;
    pv_node_id body = draw_condition(self, depth - 1);
    for (size_t more = below(self, 3); more; more--)
        body = NODE(PV_OP_AND, BOOL, .args = {body, draw_condition(self, 0)});
    self->bound--;
    if (table == PV_NONE)
        return NODE(PV_OP_ANY_ITEM, BOOL, .args = {list, body}, .refs = {variable});
    return NODE(PV_OP_ANY_ROW, BOOL, .args = {body}, .refs = {variable, table});
}

static pv_node_id draw_test(drawer *self, int depth) {
    static const uint8_t comparisons[] = {PV_OP_LESS, PV_OP_AT_MOST, PV_OP_EQUAL, PV_OP_UNEQUAL,
                                          PV_OP_UNEQUAL};
    static const uint8_t text_tests[] = {PV_OP_TEXT_EQUAL, PV_OP_STARTS_WITH, PV_OP_ENDS_WITH};
    uint32_t kind = below(self, self->plain ? 7 : 14);
    if (kind < 7) {
        pv_node_id a = draw_number(self, depth);
        if (kind == 0)
            return NODE(PV_OP_IN_SET, BOOL, .args = {a}, .refs = {below(self, SET_COUNT)});
        if (kind == 1) return NODE(PV_OP_KNOWN, BOOL, .args = {a});
        pv_node_id test = NODE(comparisons[kind - 2], BOOL, .args = {a, draw_number(self, depth)});
        return kind == 6 ? NODE(PV_OP_NOT, BOOL, .args = {test}) : test;
    }
    pv_node_id text = draw_text(self, depth);
    if (kind == 7)
        return NODE(PV_OP_KNOWN, BOOL, .args = {below(self, 2) ? text : draw_list(self)});
    if (kind == 8)
        return NODE(PV_OP_MATCHES, BOOL, .args = {text}, .refs = {below(self, PV_COUNT(patterns))});
    if (kind <= 10) return NODE(PV_OP_LIST_HAS, BOOL, .args = {draw_list(self), text});
    return NODE(text_tests[kind - 11], BOOL, .args = {text, draw_text(self, depth)});
}

static pv_node_id draw_condition(drawer *self, int depth) {
    uint32_t kind = depth > 0 ? below(self, 8) : 7;
    if (kind < 2 && !self->plain && self->bound < 2) return draw_any(self, depth);
    if (kind == 2) return NODE(PV_OP_NOT, BOOL, .args = {draw_condition(self, depth - 1)});
    if (kind > 5) return draw_test(self, depth - 1);
    pv_node_id first = draw_condition(self, depth - 1);
    return NODE(below(self, 2) ? PV_OP_OR : PV_OP_AND, BOOL,
                .args = {first, draw_condition(self, depth - 1)});
}

static pv_input make_input(pv_arena *arena, pv_input_type type, uint32_t flags, size_t values) {
    pv_text *names = PV_NEW(arena, pv_text, values);
    for (size_t i = 0; i < values; i++)
        names[i] = pv_text_of(pv_arena_printf(arena, "class%zu", i));
    return (pv_input){"input", "input", type, flags, -INFINITY, INFINITY, 1, {0}, names, values};
}

static void declare(drawer *self, size_t labels) {
    pv_program *program = self->program;
    pv_arena *arena = &program->arena;
    program->label = make_input(arena, PV_INPUT_CATEGORY, 0, labels);
    program->input_count = self->plain || below(self, 2) ? DRAWN_VECTOR : DRAWN_INPUTS;
    program->input_places = PV_NEW(arena, pv_place, DRAWN_INPUTS);
    pv_input *inputs = program->inputs = PV_NEW(arena, pv_input, DRAWN_INPUTS);
    inputs[DRAWN_NUMBER] = make_input(arena, PV_INPUT_NUMBER, PV_INPUT_OPTIONAL, 0);
    inputs[DRAWN_INTEGER] = make_input(arena, PV_INPUT_INTEGER, 0, 0);
    inputs[DRAWN_INTEGER].low = 0;
    inputs[DRAWN_INTEGER].high = 5;
    inputs[DRAWN_BOOL] = make_input(arena, PV_INPUT_BOOL, PV_INPUT_OPTIONAL, 0);
    inputs[DRAWN_CATEGORY] = make_input(arena, PV_INPUT_CATEGORY, 0, 5);
    inputs[DRAWN_WIDE_CATEGORY] = make_input(arena, PV_INPUT_CATEGORY, PV_INPUT_OPTIONAL, 40);
    inputs[DRAWN_DATE] = make_input(arena, PV_INPUT_DATE, PV_INPUT_OPTIONAL, 0);
    inputs[DRAWN_TEXT] = make_input(arena, PV_INPUT_TEXT, PV_INPUT_OPTIONAL, 0);
    inputs[DRAWN_EXACT] = make_input(arena, PV_INPUT_TEXT, PV_INPUT_EXACT, 0);
    inputs[DRAWN_LIST] = make_input(arena, PV_INPUT_LIST, 0, 0);
    inputs[DRAWN_OPTIONAL_LIST] = make_input(arena, PV_INPUT_LIST, PV_INPUT_OPTIONAL, 0);
    inputs[DRAWN_VECTOR] = make_input(arena, PV_INPUT_VECTOR, PV_INPUT_OPTIONAL, 0);
    inputs[DRAWN_VECTOR].width = 2;
    for (size_t i = 0; i < PV_COUNT(strings); i++)
        *PV_PUSH(arena, program->strings, program->string_count) = pv_text_of(strings[i]);
    for (size_t i = 0; i < PV_COUNT(patterns); i++)
        *PV_PUSH(arena, program->patterns, program->pattern_count) =
            (pv_pattern){pv_text_of(patterns[i]), i == 2};
    for (size_t i = 0; i < SET_COUNT; i++) {
        pv_set *set = PV_PUSH(arena, program->sets, program->set_count);
        for (size_t member = 0; member < (i < 5 ? 6 : labels + 40); member++)
            if (!below(self, i < 7 ? 3 : 60))
                *PV_PUSH(arena, set->members, set->count) = (double)member;
    }
}

static void draw_table(drawer *self, size_t rows) {
    pv_arena *arena = &self->program->arena;
    pv_lookup *table = PV_PUSH(arena, self->program->lookups, self->program->lookup_count);
    *table = (pv_lookup){"table", rows, PV_NEW(arena, pv_lookup_field, FIELD_COUNT),
                         .field_count = FIELD_COUNT};
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        pv_lookup_field *field = &table->fields[i];
        *field = (pv_lookup_field){"field",
                                   i == WORDS   ? PV_TYPE_TEXT
                                   : i == LISTS ? PV_TYPE_LIST
                                                : PV_TYPE_NUMBER,
                                   PV_NEW(arena, double, rows),
                                   .strings = PV_NEW(arena, uint32_t, rows)};
        for (size_t row = 0; row < rows; row++) {
            bool any_label = i == LABELS && below(self, 8);
            field->numbers[row] =
                any_label ? below(self, pv_label_count(self->program)) : small_number(self);
            field->strings[row] =
                below(self, 12) ? below(self, i == LISTS ? PV_COUNT(strings) : 7) : PV_NONE;
        }
    }
}

pv_program *draw_program(uint64_t seed, size_t labels, size_t rules, bool plain) {
    pv_program *program = pv_alloc(1, sizeof *program);
    drawer *self = &(drawer){.program = program, .random = {seed}, .plain = plain};
    pv_sources_add_file(&program->sources, PV_SOURCE_RULES, "drawn.req",
                        pv_text_of("# synthetic\n"));
    declare(self, labels);
    size_t rows[TABLE_COUNT] = {labels, 9, below(self, 3)};
    for (size_t i = 0; i < TABLE_COUNT; i++) draw_table(self, rows[i]);
    add(self, (pv_node){.op = PV_OP_FALSE});
    add(self, (pv_node){.op = PV_OP_TRUE});
    for (uint32_t i = 0; i < rules; i++) {
        pv_node_id forbidden = draw_condition(self, 1 + (int)below(self, 3));
        // Among many rules each must fire seldom, or every mask would be empty.
        for (size_t crowd = rules; crowd > 4; crowd /= 6) {
            pv_node_id input = NODE(PV_OP_INPUT, NUMBER, .refs = {below(self, DRAWN_DATE)});
            pv_node_id value = NODE(PV_OP_NUMBER, NUMBER, .number = below(self, 5));
            forbidden = NODE(PV_OP_AND, BOOL,
                             .args = {forbidden, NODE(PV_OP_EQUAL, BOOL, .args = {input, value})});
        }
        pv_node_id condition = NODE(PV_OP_NOT, BOOL, .args = {forbidden});
        *PV_PUSH(&program->arena, program->statements, program->statement_count) =
            (pv_statement){.kind = PV_STATEMENT_ROW, .rule = i, .condition = condition};
        *PV_PUSH(&program->arena, program->rules, program->rule_count) =
            (pv_rule){.name = "drawn", .first_statement = i, .statement_count = 1};
    }
    return program;
}
