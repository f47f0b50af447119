// Numbers expressions and statements by what they say.
#include "compiler/prove/encode/encoder.h"

#include <math.h>

#include "runtime/base/text.h"

// Numbers the description, from 1, and frees it.
static uint32_t number(pv_shapes *shapes, pv_buffer *description) {
    int32_t found = pv_names_add(&shapes->known, pv_buffer_string(description), description->size);
    shapes->arena.failed |= found < 0 || description->failed;
    pv_buffer_free(description);
    return (uint32_t)found + 1;
}

static void describe_number(double value, pv_buffer *out) {
    pv_buffer_f64(out, isnan(value) ? NAN : value + 0.0);
}

static void describe_string(const pv_program *program, uint32_t string, pv_buffer *out) {
    pv_buffer_u32(out, string == PV_NONE);
    if (string != PV_NONE) pv_buffer_text(out, program->strings[string]);
}

static void describe_cell(const pv_program *program, const pv_lookup_field *field, size_t row,
                          pv_buffer *out) {
    if (field->type == PV_TYPE_NUMBER) describe_number(field->numbers[row], out);
    if (field->type != PV_TYPE_NUMBER) describe_string(program, field->strings[row], out);
}

// A category or label is a position, so its meaning hangs on the whole list.
static void describe_values(pv_shapes *shapes, const pv_input *input, pv_buffer *out) {
    pv_buffer_u64(out, input->value_count);
    for (size_t i = 0; i < input->value_count; i++)
        pv_buffer_text(out, pv_value_key(input, i, &shapes->arena));
}

static void describe_input(pv_shapes *shapes, size_t side, uint32_t index, pv_buffer *out) {
    const pv_input *input = &shapes->space->sides[side].program->inputs[index];
    pv_buffer_u32(out, shapes->space->sides[side].views[index].cell);
    pv_buffer_u32(out, input->flags & PV_INPUT_EXACT);
    if (input->type == PV_INPUT_CATEGORY) describe_values(shapes, input, out);
}

static void describe_inputs(pv_shapes *shapes, size_t side, uint32_t set, pv_buffer *out) {
    const pv_set *inputs = &shapes->space->sides[side].program->sets[set];
    for (size_t i = 0; i < inputs->count; i++)
        describe_input(shapes, side, (uint32_t)inputs->members[i], out);
}

uint32_t pv_shape_of_field(pv_shapes *shapes, size_t side, uint32_t table, uint32_t field) {
    const pv_program *program = shapes->space->sides[side].program;
    const pv_lookup *lookup = &program->lookups[table];
    uint32_t ***tables = &shapes->fields[side];
    if (!*tables) *tables = PV_NEW(&shapes->arena, uint32_t *, program->lookup_count);
    if (*tables && !(*tables)[table])
        (*tables)[table] = PV_NEW(&shapes->arena, uint32_t, lookup->field_count);
    if (shapes->arena.failed) return 0;
    uint32_t *shape = &(*tables)[table][field];
    if (*shape) return *shape;
    const pv_lookup_field *cells = &lookup->fields[field];
    pv_buffer out = {0};
    pv_buffer_u32(&out, PV_OP_COUNT + cells->type);
    for (size_t row = 0; row < lookup->rows; row++) describe_cell(program, cells, row, &out);
    return *shape = number(shapes, &out);
}

static void describe_refs(pv_shapes *shapes, size_t side, const pv_node *node, pv_buffer *out) {
    const pv_program *program = shapes->space->sides[side].program;
    const uint32_t *refs = node->refs;
    switch (node->op) {
    case PV_OP_NUMBER: describe_number(node->number, out); break;
    case PV_OP_TEXT: describe_string(program, refs[0], out); break;
    case PV_OP_INPUT:
    case PV_OP_VECTOR_MIN:
    case PV_OP_VECTOR_MAX:
        describe_input(shapes, side, refs[0], out);
        pv_buffer_u32(out, refs[1]);
        break;
    case PV_OP_VECTOR_DISTANCE:
        describe_input(shapes, side, refs[0], out);
        describe_input(shapes, side, refs[1], out);
        break;
    case PV_OP_ROW_DISTANCE: describe_inputs(shapes, side, refs[0], out); break;
    case PV_OP_LABEL:
    case PV_OP_TRUTH:
        describe_values(shapes, node->op == PV_OP_LABEL ? &program->label : pv_truth(program), out);
        pv_buffer_u32(out, refs[0]);
        break;
    case PV_OP_PROBABILITY: describe_values(shapes, pv_truth(program), out); // fall through
    case PV_OP_IN_SET:
        for (size_t i = 0; i < program->sets[refs[0]].count; i++)
            describe_number(program->sets[refs[0]].members[i], out);
        break;
    case PV_OP_MATCHES:
        pv_buffer_u32(out, program->patterns[refs[0]].options);
        pv_buffer_text(out, program->patterns[refs[0]].source);
        break;
    case PV_OP_FIELD:
    case PV_OP_FIND: pv_buffer_u32(out, pv_shape_of_field(shapes, side, refs[0], refs[1])); break;
    case PV_OP_ANY_ROW:
    case PV_OP_COUNT_ROWS:
        pv_buffer_u32(out, refs[0]);
        pv_buffer_u64(out, program->lookups[refs[1]].rows);
        break;
    default: pv_buffer_u32(out, refs[0]);
    }
}

// The values among which the node gives a position, or NULL.
static const pv_input *domain_of(const pv_program *program, pv_node_id id) {
    const pv_node *node = &program->nodes[id];
    if (node->op == PV_OP_LABEL) return &program->label;
    if (node->op == PV_OP_TRUTH) return pv_truth(program);
    bool category =
        node->op == PV_OP_INPUT && program->inputs[node->refs[0]].type == PV_INPUT_CATEGORY;
    return category ? &program->inputs[node->refs[0]] : NULL;
}

// Such a node, without its values.
static void describe_bare(pv_shapes *shapes, size_t side, pv_node_id id, pv_buffer *out) {
    const pv_space_side *own = &shapes->space->sides[side];
    const pv_node *node = &own->program->nodes[id];
    uint32_t head[] = {PV_NONE, node->op,
                       node->op == PV_OP_INPUT ? own->views[node->refs[0]].cell : node->refs[0],
                       node->refs[1]};
    pv_buffer_add(out, head, sizeof head);
}

static double shape_of_value(pv_shapes *shapes, const pv_input *domain, double position) {
    pv_buffer out = {0};
    if (position >= 0 && position < (double)domain->value_count && position == floor(position))
        pv_buffer_text(&out, pv_value_key(domain, (size_t)position, &shapes->arena));
    else
        describe_number(position, &out);
    return number(shapes, &out);
}

static void describe_names(pv_shapes *shapes, const pv_input *domain, pv_set positions,
                           pv_buffer *out) {
    double *names = PV_NEW(&shapes->arena, double, positions.count);
    if (!names) return;
    for (size_t i = 0; i < positions.count; i++)
        names[i] = shape_of_value(shapes, domain, positions.members[i]);
    pv_set_sort(names, positions.count);
    pv_buffer_add(out, names, positions.count * sizeof *names);
}

// The labels that both sides have, in the order of `side`. With `attribute`, its value for each of
// them instead, in the order of side 0.
static void describe_shared_labels(pv_shapes *shapes, size_t side, const pv_lookup_field *attribute,
                                   pv_buffer *out) {
    const pv_space_side *sides = shapes->space->sides;
    size_t from = attribute ? 0 : side;
    const pv_input *labels = &sides[from].program->label;
    const int32_t *partners = pv_match_values(labels, &sides[!from].program->label, &shapes->arena);
    for (size_t label = 0; partners && label < labels->value_count; label++) {
        if (partners[label] < 0) continue;
        size_t row = side == from ? label : (size_t)partners[label];
        if (!attribute)
            pv_buffer_text(out, pv_value_key(labels, label, &shapes->arena));
        else
            describe_cell(sides[side].program, attribute, row, out);
    }
}

// False, with nothing described, where the node's meaning may hang on positions.
static bool describe_by_name(pv_shapes *shapes, size_t side, const pv_node *node, pv_buffer *out) {
    const pv_program *program = shapes->space->sides[side].program;
    const pv_input *labels = &program->label, *domain = NULL;
    size_t arity = pv_ops[node->op].arity;
    bool compares = pv_op_is(node->op, PV_CLASS_COMPARISON);
    bool orders = node->op == PV_OP_LESS || node->op == PV_OP_AT_MOST;
    bool attribute = node->op == PV_OP_FIELD && node->refs[0] == program->attributes;
    if (!compares && !attribute && node->op != PV_OP_KNOWN && node->op != PV_OP_IN_SET &&
        node->op != PV_OP_PROBABILITY)
        return false;
    for (size_t i = 0; i < arity; i++) {
        const pv_input *own = domain_of(program, node->args[i]);
        if (own ? domain && own != domain : program->nodes[node->args[i]].op != PV_OP_NUMBER)
            return false;
        if (own) domain = own;
    }
    if (node->op == PV_OP_PROBABILITY) domain = labels;
    if (!domain || ((orders || attribute) && domain != labels)) return false;

    pv_buffer_u32(out, node->op);
    bool swap = compares && !orders && !domain_of(program, node->args[0]);
    for (size_t i = 0; i < arity; i++) {
        pv_node_id arg = node->args[i ^ swap];
        if (domain_of(program, arg))
            describe_bare(shapes, side, arg, out);
        else
            pv_buffer_f64(out, shape_of_value(shapes, domain, program->nodes[arg].number));
    }
    if (node->op == PV_OP_IN_SET || node->op == PV_OP_PROBABILITY)
        describe_names(shapes, domain, program->sets[node->refs[0]], out);
    if (orders) describe_shared_labels(shapes, side, NULL, out);
    if (attribute)
        describe_shared_labels(shapes, side, &program->lookups[node->refs[0]].fields[node->refs[1]],
                               out);
    return true;
}

static bool commutes(pv_op op) {
    return op == PV_OP_AND || op == PV_OP_OR || op == PV_OP_EQUAL || op == PV_OP_UNEQUAL ||
           op == PV_OP_ADD || op == PV_OP_MULTIPLY || op == PV_OP_TEXT_EQUAL;
}

uint32_t pv_shape_of_node(pv_shapes *shapes, size_t side, pv_node_id id) {
    const pv_program *program = shapes->space->sides[side].program;
    if (!shapes->nodes[side])
        shapes->nodes[side] = PV_NEW(&shapes->arena, uint32_t, program->node_count);
    if (id == PV_NONE || shapes->arena.failed) return 0;
    if (shapes->nodes[side][id]) return shapes->nodes[side][id];
    const pv_node *node = &program->nodes[id];
    pv_buffer out = {0};
    if (shapes->by_name && describe_by_name(shapes, side, node, &out))
        return shapes->nodes[side][id] = number(shapes, &out);
    uint32_t args[3] = {0};
    for (size_t i = 0; i < pv_ops[node->op].arity; i++)
        args[i] = pv_shape_of_node(shapes, side, node->args[i]);
    bool swap = commutes(node->op) && args[0] > args[1];
    uint32_t head[] = {node->op, args[swap], args[!swap], args[2]};
    pv_buffer_add(&out, head, sizeof head);
    describe_refs(shapes, side, node, &out);
    return shapes->nodes[side][id] = number(shapes, &out);
}

typedef struct partial_search {
    pv_shapes *shapes;
    size_t side;
    const pv_program *program;
    uint32_t variable;
    const uint32_t *rows;
    size_t count;
    uint32_t *memos; // by node
} partial_search;

// The field that the node reads in the search's own row, or NULL.
static const pv_lookup_field *field_read(const partial_search *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id], *row = &self->program->nodes[node->args[0]];
    if (node->op != PV_OP_FIELD || row->op != PV_OP_ROW || row->refs[0] != self->variable)
        return NULL;
    return &self->program->lookups[node->refs[0]].fields[node->refs[1]];
}

// The field that the node tests for being, or not being, the label; or NULL.
static const pv_lookup_field *labels_read(const partial_search *self, const pv_node *node) {
    for (size_t i = 0; i < 2 && (node->op == PV_OP_EQUAL || node->op == PV_OP_UNEQUAL); i++) {
        const pv_node *label = &self->program->nodes[node->args[i]];
        if (label->op == PV_OP_LABEL && !label->refs[0]) return field_read(self, node->args[!i]);
    }
    return NULL;
}

static uint32_t shape_within(const partial_search *self, pv_node_id id) {
    const pv_node *node = &self->program->nodes[id];
    if (!(node->variables >> self->variable & 1))
        return pv_shape_of_node(self->shapes, self->side, id);
    if (self->memos[id]) return self->memos[id];
    const pv_lookup_field *cells = field_read(self, id), *labels = labels_read(self, node);
    pv_buffer out = {0};
    uint32_t head[] = {PV_NONE - 1, node->op, node->type, cells || labels};
    pv_buffer_add(&out, head, sizeof head);
    if (cells || labels) {
        for (const uint32_t *row = self->rows; row < self->rows + self->count; row++) {
            if (cells)
                describe_cell(self->program, cells, *row, &out);
            else
                pv_buffer_f64(&out, shape_of_value(self->shapes, &self->program->label,
                                                   labels->numbers[*row]));
        }
    } else if (node->op == PV_OP_ROW) {
        pv_buffer_add(&out, self->rows, self->count * sizeof *self->rows);
    } else {
        for (size_t i = 0; i < pv_ops[node->op].arity; i++)
            pv_buffer_u32(&out, shape_within(self, node->args[i]));
        describe_refs(self->shapes, self->side, node, &out);
    }
    return self->memos[id] = number(self->shapes, &out);
}

uint32_t pv_shape_of_search(pv_shapes *shapes, size_t side, pv_node_id id, const uint32_t *rows,
                            size_t count) {
    const pv_program *program = shapes->space->sides[side].program;
    const pv_node *node = &program->nodes[id];
    pv_arena scratch = {0};
    partial_search self = {
        shapes, side, program, node->refs[0], rows, count, PV_NEW(&scratch, uint32_t, id)};
    shapes->arena.failed |= !self.memos;
    uint32_t head[] = {PV_NONE - 2, node->op, (uint32_t)count,
                       self.memos ? shape_within(&self, node->args[0]) : 0};
    pv_arena_free(&scratch);
    pv_buffer out = {0};
    pv_buffer_add(&out, head, sizeof head);
    return number(shapes, &out);
}

static void describe_keys(pv_shapes *shapes, size_t side, const pv_key *keys, size_t count,
                          bool grouping, pv_buffer *out) {
    pv_buffer_u64(out, count);
    for (size_t i = 0; i < count; i++) {
        if (grouping && domain_of(shapes->space->sides[side].program, keys[i].node))
            describe_bare(shapes, side, keys[i].node, out);
        else
            pv_buffer_u32(out, pv_shape_of_node(shapes, side, keys[i].node));
    }
}

static void describe_limit(pv_shapes *shapes, size_t side, const pv_limit *limit, pv_buffer *out) {
    uint32_t head[] = {limit->relation, pv_shape_of_node(shapes, side, limit->bound),
                       limit->perturbation.kind, (uint32_t)limit->term_count};
    pv_buffer_add(out, head, sizeof head);
    pv_buffer_text(out, pv_text_of(limit->data ? limit->data : ""));
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        pv_node_id nodes[] = {term->factor, term->low, term->high, term->given};
        for (size_t i = 0; i < PV_COUNT(nodes); i++)
            pv_buffer_u32(out, pv_shape_of_node(shapes, side, nodes[i]));
        pv_buffer_u32(out, term->measure);
        pv_buffer_u32(out, term->spread);
        describe_keys(shapes, side, term->by, term->by_count, true, out);
    }
    if (limit->perturbation.kind == PV_PERTURB_NONE) return;
    describe_number(limit->perturbation.size, out);
    const pv_space_side *own = &shapes->space->sides[side];
    const pv_set *inputs = &own->program->sets[limit->perturbation.inputs];
    double *cells = PV_NEW(&shapes->arena, double, inputs->count);
    for (size_t i = 0; cells && i < inputs->count; i++)
        cells[i] = own->views[(size_t)inputs->members[i]].cell;
    if (cells) pv_buffer_add(out, cells, pv_set_sort(cells, inputs->count).count * sizeof *cells);
}

uint32_t pv_shape_of_statement(pv_shapes *shapes, size_t side, const pv_statement *statement) {
    uint32_t head[] = {PV_NONE, statement->kind,
                       pv_shape_of_node(shapes, side, statement->condition)};
    pv_buffer out = {0};
    pv_buffer_add(&out, head, sizeof head);
    describe_keys(shapes, side, statement->per, statement->per_count, true, &out);
    describe_keys(shapes, side, statement->order, statement->order != NULL, false, &out);
    if (pv_statement_is_order(statement)) describe_shared_labels(shapes, side, NULL, &out);
    if (statement->kind == PV_STATEMENT_COST)
        pv_buffer_u32(&out, pv_shape_of_node(shapes, side, statement->amount));
    if (statement->limit) describe_limit(shapes, side, statement->limit, &out);
    return number(shapes, &out);
}

void pv_shapes_free(pv_shapes *shapes) {
    pv_names_free(&shapes->known);
    pv_arena_free(&shapes->arena);
}
