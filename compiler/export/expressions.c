// The rules' expressions as C. No operation can trap, so each node is a constant that is worked out
// where it is first needed, and outside any loop that it does not depend on.
//
// The only texts are those in the rules and their tables, so a text is its number among the
// program's strings. That serves to compare them and to look them up. Any other work on text is
// done here, for each value of the labels and categories that it reads, and exported as a table.
#include <stdlib.h>

#include "compiler/export/exporter.h"
#include "runtime/rules/evaluate.h"

enum { MOST_TABLED = 1 << 20, DEEPEST_SCOPE = PV_MAX_NODE_DEPTH + 4 };

typedef struct written {
    const char *value;
    size_t depth, scope; // It stands while the scope at that depth is still this one.
    size_t visit;        // of the last walk that met it
    const char *arrays[2];
    bool spelt; // It and all its arguments can be written as C.
} written;

struct pv_node_writer {
    pv_exporter *exporter;
    const pv_rules *rules;
    const pv_program *program;
    const size_t *fields;
    const char *kind, *name;
    written *nodes;
    size_t scopes[DEEPEST_SCOPE], depth, visits;
    size_t bound_at[PV_MAX_VARIABLES]; // the depth of each variable's loop, or 0
};

#define FORMULA(id, name, signature, traits, value, ...) [PV_OP_##id] = #value,
static const char *const formulas[PV_OP_COUNT] = {[PV_OP_NOT] = "!a",
                                                  [PV_OP_AND] = "a && b",
                                                  [PV_OP_OR] = "a || b",
                                                  [PV_OP_SELECT] = "a ? b : c",
                                                  [PV_OP_KNOWN] = "!isnan(a)",
                                                  [PV_OP_LESS] = "a < b",
                                                  [PV_OP_AT_MOST] = "a <= b",
                                                  [PV_OP_EQUAL] = "a == b",
                                                  [PV_OP_UNEQUAL] = "a < b || a > b",
                                                  [PV_OP_TEXT_EQUAL] = "a == b",
                                                  PV_FUNCTIONS(FORMULA)};

static size_t cell_of(const pv_node_writer *self, uint32_t input) {
    size_t field = self->fields ? self->fields[input] : input;
    return field == SIZE_MAX ? SIZE_MAX : self->exporter->field_cells[field];
}

static bool has_spelling(const pv_node_writer *self, const pv_node *node) {
    switch (node->op) {
    case PV_OP_INPUT:
    case PV_OP_VECTOR_MIN:
    case PV_OP_VECTOR_MAX:
    case PV_OP_VECTOR_DISTANCE: return cell_of(self, node->refs[0]) != SIZE_MAX;
    case PV_OP_FALSE:
    case PV_OP_TRUE:
    case PV_OP_NUMBER:
    case PV_OP_TEXT:
    case PV_OP_LABEL:
    case PV_OP_TRUTH:
    case PV_OP_ROW:
    case PV_OP_IN_SET:
    case PV_OP_FIELD:
    case PV_OP_FIND:
    case PV_OP_ANY_ROW:
    case PV_OP_COUNT_ROWS: return true;
    default: return formulas[node->op] != NULL;
    }
}

// The lowest number or condition above some work on text is the one that becomes a table.
static bool can_be_tabled(const pv_node *node) {
    return (node->type == PV_TYPE_BOOL || node->type == PV_TYPE_NUMBER) && !node->variables;
}

pv_node_writer *pv_node_writer_new(pv_exporter *exporter, const pv_rules *rules,
                                   const size_t *fields) {
    const pv_program *program = pv_rules_program(rules);
    pv_node_writer *self = PV_NEW(&exporter->arena, pv_node_writer, 1);
    written *nodes = PV_NEW(&exporter->arena, written, program->node_count);
    if (!self || !nodes) return NULL;
    *self = (pv_node_writer){exporter, rules, program, fields, .nodes = nodes};
    for (pv_node_id id = 0; id < program->node_count; id++) {
        const pv_node *node = &program->nodes[id];
        nodes[id].spelt = has_spelling(self, node);
        for (size_t i = 0; i < pv_ops[node->op].arity; i++)
            nodes[id].spelt &=
                nodes[node->args[i]].spelt || can_be_tabled(&program->nodes[node->args[i]]);
    }
    return self;
}

// ---- Work on text, as a table

// What a table has a dimension for: the label, the truth or a category.
typedef struct axis {
    pv_node_id node;
    size_t size; // A category's last place is for a missing value.
} axis;

typedef struct axes {
    axis *items;
    size_t count, cells;
} axes;

static pv_status refuse(const pv_node_writer *self, const char *why) {
    return pv_fail(self->exporter->err, PV_ERROR_USAGE, "%s `%s` %s", self->kind,
                   pv_show_text(pv_text_of(self->name)).text, why);
}

static pv_status find_axes(pv_node_writer *self, pv_node_id id, axes *out) {
    const pv_node *node = &self->program->nodes[id];
    if (self->nodes[id].visit == self->visits) return PV_OK;
    self->nodes[id].visit = self->visits;
    for (size_t i = 0; i < pv_ops[node->op].arity; i++) PV_TRY(find_axes(self, node->args[i], out));
    size_t size = node->op == PV_OP_LABEL   ? pv_label_count(self->program)
                  : node->op == PV_OP_TRUTH ? pv_truth_count(self->program)
                                            : 0;
    if (node->op == PV_OP_INPUT || pv_op_is(node->op, PV_CLASS_VECTOR)) {
        const pv_input *input = &self->program->inputs[node->refs[0]];
        if (!pv_input_is_coded(input))
            return refuse(
                self, pv_export_text(self->exporter,
                                     pv_input_is_text(input)
                                         ? "reads `%s`, and an exported file reads neither text "
                                           "nor lists; declare it as `one of` if it has few values"
                                         : "works on a text that depends on the number `%s`, and "
                                           "an exported file can only compare texts whole",
                                     pv_show_text(pv_text_of(input->name)).text));
        size = (input->type == PV_INPUT_BOOL ? 2 : input->value_count) + 1;
    }
    if (!size) return PV_OK;
    if ((out->cells *= size) > MOST_TABLED)
        return refuse(
            self,
            "works on text in more than 1,048,576 ways, which is the limit for an exported file");
    axis *added = PV_PUSH(&self->exporter->arena, out->items, out->count);
    if (!added) return pv_fail_memory(self->exporter->err);
    *added = (axis){id, size};
    return PV_OK;
}

static pv_status fill_table(pv_node_writer *self, pv_node_id id, const axes *along,
                            pv_evaluator *evaluator, double *table) {
    pv_arena *arena = &self->exporter->arena;
    pv_column *columns = PV_NEW(arena, pv_column, self->program->input_count);
    const int32_t *labels = NULL, *truths = NULL;
    for (size_t i = 0, stride = 1; i < along->count; stride *= along->items[i++].size) {
        const pv_node *node = &self->program->nodes[along->items[i].node];
        size_t size = along->items[i].size;
        int32_t *codes = PV_NEW(arena, int32_t, along->cells);
        if (arena->failed) return pv_fail_memory(self->exporter->err);
        for (size_t cell = 0; cell < along->cells; cell++) {
            size_t place = cell / stride % size;
            codes[cell] =
                node->op == PV_OP_INPUT && place == size - 1 ? PV_CODE_MISSING : (int32_t)place;
        }
        if (node->op == PV_OP_LABEL) labels = codes;
        if (node->op == PV_OP_TRUTH) truths = codes;
        if (node->op == PV_OP_INPUT)
            columns[node->refs[0]] = (pv_column){PV_INT32, 1, along->cells, .values = codes};
    }
    if (arena->failed) return pv_fail_memory(self->exporter->err);
    PV_TRY(pv_evaluator_bind(evaluator, columns, self->exporter->err));
    for (size_t cell = 0; cell < along->cells; cell++) {
        pv_point at = {
            {cell, cell}, {labels ? labels[cell] : 0}, .truth = truths ? truths[cell] : 0};
        table[cell] = pv_evaluate_number(evaluator, id, &at);
    }
    return pv_evaluator_gave_up(evaluator)
               ? refuse(self, "has a pattern that reaches its work limit")
               : PV_OK;
}

static pv_status write_table(pv_node_writer *self, pv_node_id id, const char **out) {
    pv_exporter *exporter = self->exporter;
    const char **kept = &self->nodes[id].arrays[0];
    if ((*out = *kept)) return PV_OK;
    axes along = {.cells = 1};
    self->visits++;
    PV_TRY(find_axes(self, id, &along));
    double *table = PV_NEW(&exporter->arena, double, along.cells);
    pv_evaluator *evaluator;
    PV_TRY(pv_evaluator_new(self->rules, &evaluator, exporter->err));
    pv_status status = fill_table(self, id, &along, evaluator, table);
    pv_evaluator_free(evaluator);
    PV_TRY(status);
    const char *index = "0";
    for (size_t i = 0, stride = 1; i < along.count; stride *= along.items[i++].size) {
        const pv_node *node = &self->program->nodes[along.items[i].node];
        const char *place = node->op == PV_OP_LABEL ? "label" : "truth";
        if (node->op == PV_OP_INPUT) {
            size_t cell = cell_of(self, node->refs[0]);
            place = pv_export_text(exporter, "(isnan(x[%zu]) ? %zu : (int32_t)x[%zu])", cell,
                                   along.items[i].size - 1, cell);
        }
        index = i ? pv_export_text(exporter, "%s + %zu * %s", index, stride, place) : place;
    }
    *out = *kept = pv_export_text(
        exporter, "%s[%s]%s", pv_export_array(exporter, "table", PV_C_DOUBLE, table, along.cells),
        index, self->program->nodes[id].type == PV_TYPE_BOOL ? " != 0" : "");
    return PV_OK;
}

// ---- Look-ups

static double field_value(const pv_lookup_field *field, size_t row) {
    if (field->type == PV_TYPE_NUMBER) return field->numbers[row];
    return field->strings[row] == PV_NONE ? NAN : (double)field->strings[row];
}

static const char *write_field(pv_node_writer *self, pv_node_id id, const char *row) {
    pv_exporter *exporter = self->exporter;
    const pv_node *node = &self->program->nodes[id];
    const pv_lookup *lookup = &self->program->lookups[node->refs[0]];
    // The first node that reads a field keeps its array.
    pv_node_id first = 0;
    for (const pv_node *other = self->program->nodes;
         other->op != PV_OP_FIELD || memcmp(other->refs, node->refs, sizeof node->refs) != 0;
         other++)
        first++;
    const char **array = &self->nodes[first].arrays[1];
    if (!*array) {
        double *cells = PV_NEW(&exporter->arena, double, lookup->rows);
        for (size_t i = 0; cells && i < lookup->rows; i++)
            cells[i] = field_value(&lookup->fields[node->refs[1]], i);
        *array = pv_export_array(exporter, "field", PV_C_DOUBLE, cells, lookup->rows);
    }
    return pv_export_text(exporter, "pv_in_row(%s, %zu, %s)", *array, lookup->rows, row);
}

// Of a key and its row.
static int compare_pairs(const void *left, const void *right) {
    const double *a = left, *b = right;
    size_t at = a[0] == b[0];
    return (a[at] > b[at]) - (a[at] < b[at]);
}

static const char *write_find(pv_node_writer *self, pv_node_id id, const char *key) {
    pv_exporter *exporter = self->exporter;
    const pv_node *node = &self->program->nodes[id];
    const pv_lookup *lookup = &self->program->lookups[node->refs[0]];
    const char **arrays = &self->nodes[id].arrays[0];
    if (!*arrays) {
        double *pairs = PV_NEW(&exporter->arena, double, 3 * lookup->rows);
        if (!pairs) return "";
        double *column = pairs + 2 * lookup->rows;
        size_t count = 0;
        for (size_t row = 0; row < lookup->rows; row++) {
            pairs[2 * count] = field_value(&lookup->fields[node->refs[1]], row);
            pairs[2 * count + 1] = (double)row;
            count += !isnan(pairs[2 * count]);
        }
        qsort(pairs, count, 2 * sizeof *pairs, compare_pairs);
        const char *names[2];
        for (size_t side = 0; side < 2; side++) {
            for (size_t i = 0; i < count; i++) column[i] = pairs[2 * i + side];
            names[side] =
                pv_export_array(exporter, side ? "rows" : "keys", PV_C_DOUBLE, column, count);
        }
        *arrays = pv_export_text(exporter, "%s, %s, %zu", names[0], names[1], count);
    }
    return pv_export_text(exporter, "pv_row_with(%s, %s)", *arrays, key);
}

// ---- Nodes and scopes

static void open_scope(pv_node_writer *self) {
    self->scopes[++self->depth] = ++self->exporter->serial;
}

void pv_node_writer_loop(pv_node_writer *self, unsigned reads) {
    const char *name = reads == PV_READS_LABEL ? "label" : "truth";
    size_t count =
        reads == PV_READS_LABEL ? pv_label_count(self->program) : pv_truth_count(self->program);
    pv_export_line(self->exporter, "for (int32_t %s = 0; %s < %zu; %s++) {", name, name, count,
                   name);
    open_scope(self);
}

void pv_node_writer_end_loop(pv_node_writer *self) {
    pv_export_line(self->exporter, "}");
    self->depth--;
}

static bool still_stands(const pv_node_writer *self, pv_node_id id) {
    const written *own = &self->nodes[id];
    if (!own->value || own->depth > self->depth || self->scopes[own->depth] != own->scope)
        return false;
    // A search within a search may use the same variable.
    for (uint32_t left = self->program->nodes[id].variables; left; left &= left - 1)
        if (self->bound_at[__builtin_ctz(left)] > own->depth) return false;
    return true;
}

static pv_status write_node(pv_node_writer *self, pv_node_id id, const char **out);

static pv_status hoist(pv_node_writer *self, pv_node_id id, unsigned reads, uint32_t variables,
                       size_t visit) {
    const pv_node *node = &self->program->nodes[id];
    const char *unused;
    if (!(node->reads & reads) && !(node->variables & variables))
        return write_node(self, id, &unused);
    if (!self->nodes[id].spelt || self->nodes[id].visit == visit) return PV_OK;
    self->nodes[id].visit = visit;
    if (pv_op_binds(node->op)) variables |= 1U << node->refs[0];
    for (size_t i = 0; i < pv_ops[node->op].arity; i++)
        PV_TRY(hoist(self, node->args[i], reads, variables, visit));
    return PV_OK;
}

static pv_status write_search(pv_node_writer *self, const pv_node *node, const char *name) {
    pv_exporter *exporter = self->exporter;
    uint32_t variable = node->refs[0];
    bool counts = node->op == PV_OP_COUNT_ROWS;
    PV_TRY(hoist(self, node->args[0], 0, 1U << variable, ++self->visits));
    size_t outer = self->bound_at[variable];
    open_scope(self);
    size_t row = self->scopes[self->bound_at[variable] = self->depth];
    pv_export_line(exporter, counts ? "double %s = 0;" : "bool %s = false;", name);
    pv_export_line(exporter, "for (int32_t r%zu = 0; r%zu < %zu%s%s; r%zu++) {", row, row,
                   self->program->lookups[node->refs[1]].rows, counts ? "" : " && !",
                   counts ? "" : name, row);
    const char *holds;
    PV_TRY(write_node(self, node->args[0], &holds));
    pv_export_line(exporter, "%s %s %s;", name, counts ? "+=" : "=", holds);
    pv_node_writer_end_loop(self);
    self->bound_at[variable] = outer;
    return PV_OK;
}

// Puts the arguments in the place of `a`, `b` and `c`.
static const char *fill_formula(pv_exporter *exporter, const char *formula,
                                const char *const *args) {
    pv_export_use(exporter, formula);
    const char *text = "";
    for (size_t size; *formula; formula += size) {
        size = strspn(formula, "abcdefghijklmnopqrstuvwxyz_");
        bool is_argument = size == 1 && *formula >= 'a' && *formula <= 'c';
        size += !size;
        text = is_argument ? pv_export_text(exporter, "%s%s", text, args[*formula - 'a'])
                           : pv_export_text(exporter, "%s%.*s", text, (int)size, formula);
    }
    return text;
}

// NULL for a node that needs a constant of its own.
static const char *leaf_value(const pv_node_writer *self, const pv_node *node) {
    pv_exporter *exporter = self->exporter;
    switch (node->op) {
    case PV_OP_FALSE: return "false";
    case PV_OP_TRUE: return "true";
    case PV_OP_NUMBER: return pv_export_number(exporter, node->number);
    case PV_OP_TEXT:
        return pv_export_number(exporter, node->refs[0] == PV_NONE ? NAN : (double)node->refs[0]);
    case PV_OP_INPUT: return pv_export_text(exporter, "x[%zu]", cell_of(self, node->refs[0]));
    case PV_OP_LABEL: return "(double)label";
    case PV_OP_TRUTH: return "(double)truth";
    case PV_OP_ROW:
        return pv_export_text(exporter, "(double)r%zu",
                              self->scopes[self->bound_at[node->refs[0]]]);
    default: return NULL;
    }
}

static pv_status write_operation(pv_node_writer *self, pv_node_id id, const char **out) {
    pv_exporter *exporter = self->exporter;
    const pv_node *node = &self->program->nodes[id];
    const char *args[3] = {"", "", ""};
    for (size_t i = 0; i < pv_ops[node->op].arity; i++)
        PV_TRY(write_node(self, node->args[i], &args[i]));
    if (formulas[node->op]) {
        *out = fill_formula(exporter, formulas[node->op], args);
    } else if (node->op == PV_OP_FIELD) {
        *out = write_field(self, id, args[0]);
    } else if (node->op == PV_OP_FIND) {
        *out = write_find(self, id, args[0]);
    } else if (node->op == PV_OP_IN_SET) {
        const pv_set *set = &self->program->sets[node->refs[0]];
        const char **array = &self->nodes[id].arrays[0];
        if (!*array)
            *array = pv_export_array(exporter, "set", PV_C_DOUBLE, set->members, set->count);
        *out = pv_export_text(exporter, "pv_is_among(%s, %zu, %s)", *array, set->count, args[0]);
    } else {
        size_t cell = cell_of(self, node->refs[0]);
        uint32_t width = self->program->inputs[node->refs[0]].width;
        *out = node->op == PV_OP_VECTOR_DISTANCE
                   ? pv_export_text(exporter, "pv_distance(x + %zu, x + %zu, %u)", cell,
                                    cell_of(self, node->refs[1]), width)
                   : pv_export_text(exporter, "pv_extreme(x + %zu, %u, %s)", cell, width,
                                    node->op == PV_OP_VECTOR_MAX ? "true" : "false");
    }
    return PV_OK;
}

static pv_status write_node(pv_node_writer *self, pv_node_id id, const char **out) {
    const pv_node *node = &self->program->nodes[id];
    written *own = &self->nodes[id];
    if (own->spelt && (*out = leaf_value(self, node))) return PV_OK;
    if (!still_stands(self, id)) {
        bool is_bool = node->type == PV_TYPE_BOOL;
        const char *name = pv_export_text(self->exporter, "%c%zu", is_bool ? 'c' : 'n',
                                          self->exporter->serial++),
                   *value = "";
        if (own->spelt && pv_op_searches_rows(node->op)) {
            PV_TRY(write_search(self, node, name));
        } else {
            PV_TRY(own->spelt ? write_operation(self, id, &value) : write_table(self, id, &value));
            pv_export_line(self->exporter, "const %s %s = %s;", is_bool ? "bool" : "double", name,
                           value);
        }
        own->value = name;
        own->depth = self->depth;
        own->scope = self->scopes[self->depth];
    }
    *out = own->value;
    return PV_OK;
}

pv_status pv_node_writer_value(pv_node_writer *self, pv_node_id node, const char *kind,
                               const char *name, const char **out) {
    self->kind = kind, self->name = name;
    return write_node(self, node, out);
}

pv_status pv_node_writer_hoist(pv_node_writer *self, pv_node_id node, unsigned reads,
                               const char *kind, const char *name) {
    self->kind = kind, self->name = name;
    return hoist(self, node, reads, 0, ++self->visits);
}
