// Finds a statistical rule of newer rules that a model was never trained for. Statements are
// compared by a hash of what they say, so rules may be renamed, and inputs and labels reordered.
#include <math.h>

#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/decide/former.h"

typedef struct hasher {
    const pv_program *program;
    uint64_t *known; // by node; 0 until it is worked out
} hasher;

static uint64_t mix(uint64_t a, uint64_t b) {
    return pv_hash((uint64_t[]){a, b}, 2 * sizeof a);
}

static uint64_t hash_text(pv_text text) {
    return pv_hash(text.data, text.size);
}

static uint64_t hash_string(const pv_program *program, uint32_t string) {
    return string == PV_NONE ? 0 : hash_text(program->strings[string]);
}

// With a domain, the number is a position among its values.
static uint64_t hash_number(double number, const pv_input *domain) {
    if (domain && number >= 0 && number < (double)domain->value_count && number == floor(number))
        return hash_text(domain->values[(size_t)number]);
    return isnan(number) ? 0 : pv_hash(&(double){number + 0.0}, sizeof number);
}

static uint64_t hash_input(const pv_program *program, size_t input) {
    return hash_text(pv_text_of(program->inputs[input].header));
}

static uint64_t hash_inputs(const pv_program *program, uint32_t set) {
    uint64_t sum = 0;
    for (size_t i = 0; i < program->sets[set].count; i++)
        sum += hash_input(program, (size_t)program->sets[set].members[i]);
    return sum;
}

static uint64_t hash_set(const pv_set *set, const pv_input *domain) {
    uint64_t sum = 0;
    for (size_t i = 0; i < set->count; i++) sum += hash_number(set->members[i], domain);
    return sum;
}

static uint64_t hash_field(const pv_program *program, const pv_node *node, const pv_input *domain) {
    const pv_lookup *lookup = &program->lookups[node->refs[0]];
    const pv_lookup_field *field = &lookup->fields[node->refs[1]];
    uint64_t sum = 0;
    for (size_t row = 0; row < lookup->rows; row++)
        sum += mix(hash_number((double)row, domain),
                   field->type == PV_TYPE_NUMBER ? hash_number(field->numbers[row], NULL)
                                                 : hash_string(program, field->strings[row]));
    return sum;
}

// The values among which the node gives a position, or NULL.
static const pv_input *domain_of(const pv_program *program, pv_node_id id) {
    const pv_node *node = &program->nodes[id];
    if (node->op == PV_OP_LABEL) return &program->label;
    if (node->op == PV_OP_TRUTH) return pv_truth(program);
    const pv_input *input = node->op == PV_OP_INPUT ? &program->inputs[node->refs[0]] : NULL;
    return input && input->type == PV_INPUT_CATEGORY ? input : NULL;
}

static uint64_t hash_refs(const pv_program *program, const pv_node *node, const pv_input *domain) {
    uint32_t ref = node->refs[0];
    if (node->op == PV_OP_NUMBER) return hash_number(node->number, NULL);
    if (node->op == PV_OP_TEXT) return hash_string(program, ref);
    if (node->op == PV_OP_IN_SET) return hash_set(&program->sets[ref], domain);
    if (node->op == PV_OP_PROBABILITY) return hash_set(&program->sets[ref], pv_truth(program));
    if (node->op == PV_OP_FIELD || node->op == PV_OP_FIND) return hash_field(program, node, domain);
    if (node->op == PV_OP_MATCHES)
        return hash_text(program->patterns[ref].source) + program->patterns[ref].options;
    if (node->op == PV_OP_VECTOR_DISTANCE)
        return hash_input(program, ref) + hash_input(program, node->refs[1]);
    if (node->op == PV_OP_ROW_DISTANCE) return hash_inputs(program, ref);
    bool reads_input = node->op == PV_OP_INPUT || pv_op_is(node->op, PV_CLASS_VECTOR);
    return reads_input ? hash_input(program, ref) : ref;
}

static uint64_t hash_node(const hasher *self, pv_node_id id) {
    if (id == PV_NONE) return 0;
    if (self->known[id]) return self->known[id];
    const pv_program *program = self->program;
    const pv_node *node = &program->nodes[id];
    size_t arity = pv_ops[node->op].arity;
    bool equates = node->op == PV_OP_EQUAL || node->op == PV_OP_UNEQUAL;
    bool by_name = equates || node->op == PV_OP_IN_SET || node->op == PV_OP_FIELD;
    // Lowering may put these arguments in any order.
    bool commutes = equates || node->op == PV_OP_AND || node->op == PV_OP_OR ||
                    node->op == PV_OP_ADD || node->op == PV_OP_MULTIPLY || node->op == PV_OP_MIN ||
                    node->op == PV_OP_MAX || node->op == PV_OP_TEXT_EQUAL;
    const pv_input *domain = NULL;
    for (size_t i = 0; i < arity && !domain; i++) domain = domain_of(program, node->args[i]);
    uint64_t sum = hash_refs(program, node, domain);
    for (size_t i = 0; i < arity; i++) {
        const pv_node *argument = &program->nodes[node->args[i]];
        sum += mix(commutes ? 0 : i, by_name && argument->op == PV_OP_NUMBER
                                         ? hash_number(argument->number, domain)
                                         : hash_node(self, node->args[i]));
    }
    // Any other use of a position hangs on the values' order.
    for (size_t i = 0; domain && !by_name && node->op != PV_OP_KNOWN && i < domain->value_count;
         i++)
        sum = mix(sum, hash_text(domain->values[i]));
    return self->known[id] = mix(node->op, sum);
}

static uint64_t hash_keys(const hasher *self, const pv_key *keys, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += hash_node(self, keys[i].node);
    return sum;
}

// All but the bound.
static uint64_t hash_limit(const hasher *self, const pv_statement *statement) {
    const pv_limit *limit = statement->limit;
    const pv_perturbation *moved = &limit->perturbation;
    uint64_t terms = 0;
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        uint64_t parts[] = {term->measure,
                            term->spread,
                            hash_node(self, term->factor),
                            hash_node(self, term->low),
                            hash_node(self, term->high),
                            hash_node(self, term->given),
                            hash_keys(self, term->by, term->by_count)};
        terms += pv_hash(parts, sizeof parts);
    }
    uint64_t parts[] = {
        terms,
        limit->relation,
        hash_node(self, statement->condition),
        hash_keys(self, statement->per, statement->per_count),
        moved->kind,
        moved->kind ? mix(hash_number(moved->size, NULL), hash_inputs(self->program, moved->inputs))
                    : 0,
        limit->data ? hash_text(pv_text_of(pv_path_to_store(limit->data))) : 0};
    return pv_hash(parts, sizeof parts);
}

static bool bound_follows(const hasher *trained, const pv_limit *old, const hasher *newer,
                          const pv_limit *new) {
    const pv_node *before = &trained->program->nodes[old->bound];
    const pv_node *after = &newer->program->nodes[new->bound];
    if (before->op != PV_OP_NUMBER || after->op != PV_OP_NUMBER || new->relation == PV_EXACTLY)
        return hash_node(trained, old->bound) == hash_node(newer, new->bound);
    bool is_ceiling = new->relation == PV_AT_MOST || new->relation == PV_BELOW;
    return is_ceiling ? after->number >= before->number : after->number <= before->number;
}

// Of all the statements that move outputs, in any order.
static uint64_t hash_requirements(const hasher *self) {
    uint64_t sum = 0;
    for (size_t i = 0; i < self->program->statement_count; i++) {
        const pv_statement *statement = &self->program->statements[i];
        const pv_limit *limit = statement->limit;
        if (statement->kind == PV_STATEMENT_EXPECT) continue;
        uint64_t parts[] = {
            statement->kind,
            hash_node(self, statement->condition),
            statement->kind == PV_STATEMENT_COST ? hash_node(self, statement->amount) : 0,
            hash_keys(self, statement->per, statement->per_count),
            hash_keys(self, statement->order, statement->order != NULL),
            limit ? hash_limit(self, statement) : 0,
            limit ? hash_node(self, limit->bound) : 0};
        sum += pv_hash(parts, sizeof parts);
    }
    return sum;
}

pv_status pv_former_find_untrained(const pv_program *trained, const pv_program *newer,
                                   pv_untrained *out, pv_error *err) {
    pv_arena arena = {0};
    hasher before = {trained, PV_NEW(&arena, uint64_t, trained->node_count)};
    hasher after = {newer, PV_NEW(&arena, uint64_t, newer->node_count)};
    uint64_t *hashes = PV_NEW(&arena, uint64_t, trained->statement_count);
    bool failed = arena.failed;
    *out = (pv_untrained){.moves_outputs =
                              !failed && hash_requirements(&before) != hash_requirements(&after)};
    for (size_t i = 0; !failed && i < trained->statement_count; i++)
        if (trained->statements[i].kind == PV_STATEMENT_EXPECT)
            hashes[i] = hash_limit(&before, &trained->statements[i]);
    for (size_t i = 0; !failed && !out->rule && i < newer->statement_count; i++) {
        const pv_statement *new = &newer->statements[i];
        if (new->kind != PV_STATEMENT_EXPECT) continue;
        uint64_t hash = hash_limit(&after, new);
        bool follows = false;
        for (size_t j = 0; !follows && j < trained->statement_count; j++) {
            const pv_statement *old = &trained->statements[j];
            follows = old->kind == PV_STATEMENT_EXPECT && hashes[j] == hash &&
                      bound_follows(&before, old->limit, &after, new->limit);
        }
        if (!follows || out->moves_outputs) out->rule = &newer->rules[new->rule];
    }
    pv_arena_free(&arena);
    return failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_former_compare_nodes(const pv_program *trained, pv_node_id before,
                                  const pv_program *newer, pv_node_id after, bool *same,
                                  pv_error *err) {
    pv_arena arena = {0};
    hasher old = {trained, PV_NEW(&arena, uint64_t, trained->node_count)};
    hasher new = {newer, PV_NEW(&arena, uint64_t, newer->node_count)};
    bool failed = arena.failed;
    *same = !failed && hash_node(&old, before) == hash_node(&new, after);
    pv_arena_free(&arena);
    return failed ? pv_fail_memory(err) : PV_OK;
}
