// Walks each statement, and traces both sides of every test on text back to where they come from.
#include "runtime/rules/matches.h"

#include <stdlib.h>

#include "runtime/base/list.h"
#include "runtime/base/names.h"

enum { MOST_BRANCHES = 64 }; // of `if`, on one side of a test

typedef struct origins {
    pv_origin items[MOST_BRANCHES];
    size_t count, steps;
} origins;

typedef struct walk {
    const pv_program *program;
    pv_matches_found *found;
    pv_names seen;
    uint32_t statement;
    pv_node_id lists[PV_MAX_VARIABLES]; // whose items each variable runs through
    // A node that reads a variable means something else in each search, so searches are numbered.
    uint32_t *visited_in;
    uint32_t searches;
} walk;

// The lookup, if the node puts an alias's meaning in place of its spelling. Else PV_NONE.
static uint32_t aliases_of(const pv_program *program, const pv_node *node) {
    if (node->op != PV_OP_SELECT || node->type != PV_TYPE_TEXT) return PV_NONE;
    const pv_node *test = &program->nodes[node->args[0]], *meaning = &program->nodes[node->args[1]];
    const pv_node *row = &program->nodes[meaning->args[0]];
    bool translates = meaning->op == PV_OP_FIELD && row->op == PV_OP_FIND &&
                      test->op == PV_OP_AT_MOST && test->args[1] == meaning->args[0] &&
                      row->refs[0] == meaning->refs[0] && row->refs[1] < meaning->refs[1];
    const pv_lookup *lookup = translates ? &program->lookups[row->refs[0]] : NULL;
    if (!lookup || lookup->name || !lookup->fields[0].strings || !lookup->fields[1].strings)
        return PV_NONE;
    return row->refs[0];
}

static void trace(const walk *self, pv_node_id id, origins *out) {
    const pv_node *node = &self->program->nodes[id];
    if (out->count == MOST_BRANCHES || ++out->steps > 8 * MOST_BRANCHES) return;
    if (node->op == PV_OP_INPUT) {
        out->items[out->count++] = (pv_origin){PV_FROM_INPUT, node->refs[0], 0};
    } else if (node->op == PV_OP_FIELD) {
        out->items[out->count++] = (pv_origin){PV_FROM_FIELD, node->refs[0], node->refs[1]};
    } else if (node->op == PV_OP_TEXT && node->refs[0] != PV_NONE) {
        out->items[out->count++] = (pv_origin){PV_FROM_STRING, node->refs[0], 0};
    } else if (node->op == PV_OP_ITEM) {
        trace(self, self->lists[node->refs[0]], out);
    } else if (node->op == PV_OP_FOLD || node->op == PV_OP_CLEAN) {
        trace(self, node->args[0], out);
    } else if (node->op == PV_OP_SELECT) {
        if (aliases_of(self->program, node) == PV_NONE) trace(self, node->args[1], out);
        trace(self, node->args[2], out);
    }
}

static void add_match(walk *self, pv_op op, pv_origin a, pv_origin b) {
    bool turned = op == PV_OP_TEXT_EQUAL && b.kind < a.kind;
    pv_match match = {op, turned ? b : a, turned ? a : b, 0};
    if (match.subject.kind == PV_FROM_STRING) return;
    pv_matches_found *found = self->found;
    int32_t number = pv_names_add(&self->seen, &match, sizeof match);
    found->arena.failed |= number < 0;
    if (found->arena.failed || (size_t)number < found->count) return;
    match.statement = self->statement;
    pv_match *added = PV_PUSH(&found->arena, found->items, found->count);
    if (added) *added = match;
}

static void add_test(walk *self, const pv_node *node) {
    origins subjects, others;
    subjects.count = subjects.steps = others.count = others.steps = 0;
    trace(self, node->args[0], &subjects);
    if (node->op == PV_OP_FIND)
        others.items[others.count++] = (pv_origin){PV_FROM_FIELD, node->refs[0], node->refs[1]};
    else if (node->op == PV_OP_MATCHES)
        others.items[others.count++] = (pv_origin){PV_FROM_PATTERN, node->refs[0], 0};
    else
        trace(self, node->args[1], &others);
    pv_op op = node->op == PV_OP_FIND || node->op == PV_OP_LIST_HAS ? PV_OP_TEXT_EQUAL : node->op;
    for (size_t i = 0; i < subjects.count; i++)
        for (size_t j = 0; j < others.count; j++)
            add_match(self, op, subjects.items[i], others.items[j]);
}

static bool tests_text(const pv_program *program, const pv_node *node) {
    if (node->op == PV_OP_FIND) return program->nodes[node->args[0]].type == PV_TYPE_TEXT;
    return node->op == PV_OP_LIST_HAS ||
           (node->type == PV_TYPE_BOOL && pv_op_is(node->op, PV_CLASS_TEXT));
}

// Lowering leaves no blank there, but a stored program is not trusted to have come from it.
static void note_aliases(walk *self, const pv_lookup *aliases) {
    if (self->found->aliases) return;
    for (size_t row = 0; row < aliases->rows; row++)
        if (aliases->fields[0].strings[row] == PV_NONE ||
            aliases->fields[1].strings[row] == PV_NONE)
            return;
    self->found->aliases = aliases;
}

static void visit(walk *self, pv_node_id id, uint32_t search) {
    if (id == PV_NONE) return;
    const pv_node *node = &self->program->nodes[id];
    if (!node->variables) search = 1;
    if (self->visited_in[id] == search) return;
    self->visited_in[id] = search;
    if (pv_op_binds(node->op) && !pv_op_searches_rows(node->op)) {
        visit(self, node->args[0], search);
        pv_node_id outer = self->lists[node->refs[0]];
        self->lists[node->refs[0]] = node->args[0];
        visit(self, node->args[1], ++self->searches);
        self->lists[node->refs[0]] = outer;
        return;
    }
    if (aliases_of(self->program, node) != PV_NONE) {
        note_aliases(self, &self->program->lookups[aliases_of(self->program, node)]);
        visit(self, node->args[2], search);
        return;
    }
    if (tests_text(self->program, node)) add_test(self, node);
    for (size_t i = 0; i < pv_ops[node->op].arity; i++) visit(self, node->args[i], search);
}

static void visit_statement(walk *self, const pv_statement *statement) {
    visit(self, statement->condition, 1);
    if (statement->kind == PV_STATEMENT_COST) visit(self, statement->amount, 1);
    for (size_t i = 0; i < statement->per_count; i++) visit(self, statement->per[i].node, 1);
    for (size_t i = 0; statement->limit && i < statement->limit->term_count; i++) {
        const pv_term *term = &statement->limit->terms[i];
        visit(self, term->high, 1);
        visit(self, term->given, 1);
        for (size_t j = 0; j < term->by_count; j++) visit(self, term->by[j].node, 1);
    }
}

static int compare_origins(pv_origin a, pv_origin b) {
    if (a.kind != b.kind) return a.kind < b.kind ? -1 : 1;
    if (a.index != b.index) return a.index < b.index ? -1 : 1;
    return (a.field > b.field) - (a.field < b.field);
}

static int by_subject(const void *left, const void *right) {
    const pv_match *a = left, *b = right;
    int order = compare_origins(a->subject, b->subject);
    if (!order) order = (a->statement > b->statement) - (a->statement < b->statement);
    if (!order) order = compare_origins(a->other, b->other);
    return order ? order : (int)a->op - (int)b->op;
}

void pv_find_matches(const pv_program *program, pv_matches_found *found) {
    walk self = {program, found, .searches = 1};
    self.visited_in = PV_NEW(&found->arena, uint32_t, program->node_count);
    for (; self.statement < program->statement_count && !found->arena.failed; self.statement++)
        visit_statement(&self, &program->statements[self.statement]);
    if (found->count) qsort(found->items, found->count, sizeof(pv_match), by_subject);
    pv_names_free(&self.seen);
}

const pv_match *pv_matches_after_subject(const pv_matches_found *found, const pv_match *first) {
    const pv_match *end = first;
    while (end < found->items + found->count && !compare_origins(end->subject, first->subject))
        end++;
    return end;
}

bool pv_origin_next(pv_origin_texts *texts, pv_text *text) {
    const pv_program *program = texts->program;
    pv_origin origin = texts->origin;
    if (origin.kind == PV_FROM_STRING) {
        *text = program->strings[origin.index];
        return !texts->row++;
    }
    if (origin.kind == PV_FROM_INPUT) {
        const pv_input *input = &program->inputs[origin.index];
        if (texts->row == input->value_count) return false;
        *text = input->values[texts->row++];
        return true;
    }
    if (origin.kind == PV_FROM_PATTERN) return false;
    const pv_lookup *lookup = &program->lookups[origin.index];
    const pv_lookup_field *field = &lookup->fields[origin.field];
    while (!pv_list_next(&texts->rest, text)) {
        if (texts->row == lookup->rows) return false;
        uint32_t string = field->strings[texts->row++];
        if (string == PV_NONE) continue;
        *text = program->strings[string];
        if (field->type != PV_TYPE_LIST) break;
        texts->rest = *text;
    }
    return true;
}
