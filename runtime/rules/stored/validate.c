// Checks a program that came from a file, so that no later pass need doubt it.
#include <math.h>
#include <string.h>

#include "runtime/rules/codec.h"
#include "runtime/rules/machine/plan.h"
#include "runtime/rules/order.h"

enum { MOST_TABLE_ROWS = 10000000, MOST_WIDTH = 1 << 28 };

// Whether a type fits a letter of a signature. `?` is settled by has_own_types.
static bool fits(char letter, unsigned type) {
    if (letter == 'd') letter = 'n';
    return type <= PV_TYPE_LIST && (letter == '?' ? type != PV_TYPE_BOOL : letter == "cntl"[type]);
}

// Whether it is a set of whole numbers below the limit.
static bool is_set_below(const pv_program *program, uint32_t set, size_t limit) {
    if (set >= program->set_count) return false;
    for (size_t i = 0; i < program->sets[set].count; i++) {
        double member = program->sets[set].members[i];
        if (member < 0 || member >= (double)limit || member != floor(member)) return false;
    }
    return true;
}

static bool is_input_type(pv_input_type type) {
    return type <= PV_INPUT_DATETIME;
}

static bool is_vector(const pv_program *program, uint32_t input) {
    return input < program->input_count && pv_input_is_vector(&program->inputs[input]);
}

static bool is_input_node(const pv_program *program, const pv_node *node) {
    if (node->refs[0] >= program->input_count || node->refs[1] > 1) return false;
    const pv_input *input = &program->inputs[node->refs[0]];
    if (!pv_input_is_text(input)) return !pv_input_is_vector(input) && node->type == PV_TYPE_NUMBER;
    return node->type == (input->type == PV_INPUT_LIST ? PV_TYPE_LIST : PV_TYPE_TEXT);
}

static bool is_field(const pv_program *program, const pv_node *node, unsigned type) {
    return node->refs[0] < program->lookup_count &&
           node->refs[1] < program->lookups[node->refs[0]].field_count &&
           program->lookups[node->refs[0]].fields[node->refs[1]].type == type;
}

static bool is_distance(const pv_program *program, uint32_t set) {
    if (!is_set_below(program, set, program->input_count)) return false;
    for (size_t i = 0; i < program->sets[set].count; i++)
        if (pv_input_is_text(&program->inputs[(size_t)program->sets[set].members[i]])) return false;
    return true;
}

// Checks what the operation refers to, and the types that its signature leaves open.
static bool has_own_types(const pv_program *program, const pv_node *node) {
    const pv_node *nodes = program->nodes;
    uint32_t ref = node->refs[0];
    switch (node->op) {
    case PV_OP_NUMBER: return !isinf(node->number);
    case PV_OP_TEXT:
        return node->type >= PV_TYPE_TEXT && (ref < program->string_count || ref == PV_NONE);
    case PV_OP_INPUT: return is_input_node(program, node);
    case PV_OP_LABEL: return ref <= 1;
    case PV_OP_ROW:
    case PV_OP_ITEM:
    case PV_OP_ANY_ITEM:
    case PV_OP_COUNT_ITEMS: return ref < PV_MAX_VARIABLES;
    case PV_OP_ANY_ROW:
    case PV_OP_COUNT_ROWS: return ref < PV_MAX_VARIABLES && node->refs[1] < program->lookup_count;
    case PV_OP_PROBABILITY: return is_set_below(program, ref, pv_truth_count(program));
    case PV_OP_SELECT:
        return nodes[node->args[1]].type == node->type && nodes[node->args[2]].type == node->type;
    case PV_OP_IN_SET: return ref < program->set_count;
    case PV_OP_LENGTH: return nodes[node->args[0]].type >= PV_TYPE_TEXT;
    case PV_OP_MATCHES: return ref < program->pattern_count;
    case PV_OP_FIELD: return is_field(program, node, node->type);
    case PV_OP_FIND: return is_field(program, node, nodes[node->args[0]].type);
    case PV_OP_VECTOR_MIN:
    case PV_OP_VECTOR_MAX: return is_vector(program, ref) && node->refs[1] <= 1;
    case PV_OP_VECTOR_DISTANCE:
        return is_vector(program, ref) && is_vector(program, node->refs[1]) &&
               program->inputs[ref].width == program->inputs[node->refs[1]].width;
    case PV_OP_ROW_DISTANCE: return is_distance(program, ref);
    default: return true; // It refers to nothing.
    }
}

static bool check_node(pv_program *program, pv_node_id id) {
    pv_node *node = &program->nodes[id];
    if (node->op >= PV_OP_COUNT || (id <= PV_NODE_TRUE && node->op != id)) return false;
    const char *signature = pv_ops[node->op].signature;
    if (!fits(signature[0], node->type)) return false;
    for (size_t i = 0; i < PV_COUNT(node->args); i++) {
        pv_node_id argument = node->args[i];
        bool used = i < pv_ops[node->op].arity;
        if (used ? argument >= id || !fits(signature[i + 1], program->nodes[argument].type)
                 : argument != 0)
            return false;
    }
    if (!has_own_types(program, node)) return false;
    pv_node_derive(program, node);
    return node->depth <= PV_MAX_NODE_DEPTH;
}

// A node that a statement may point to, if all that it has at hand are the `reads`.
static bool is_root(const pv_program *program, pv_node_id id, char letter, unsigned reads) {
    return id < program->node_count && !program->nodes[id].variables &&
           !(program->nodes[id].reads & ~reads) && fits(letter, program->nodes[id].type);
}

static bool is_place(const pv_program *program, pv_place place) {
    return place.file < program->sources.file_count &&
           (size_t)place.offset + place.size <= program->sources.files[place.file].content.size;
}

static bool check_input(const pv_input *input) {
    if (!input->name || !input->header || !is_input_type(input->type)) return false;
    if (isnan(input->low) || isnan(input->high) || input->value_count >= INT32_MAX) return false;
    if (!pv_input_is_vector(input)) return input->width == 1;
    double pixels = (double)input->shape[0] * input->shape[1] * input->shape[2];
    return input->width && input->width <= MOST_WIDTH &&
           (input->type != PV_INPUT_IMAGE || pixels == input->width);
}

static bool check_feature(const pv_program *program, const pv_feature *feature) {
    const pv_input *input = &feature->input;
    return check_input(input) && !pv_input_is_vector(input) && input->type != PV_INPUT_LIST &&
           is_place(program, feature->place) && feature->runs.shortest <= feature->runs.longest &&
           feature->runs.longest <= PV_LONGEST_RUN &&
           (feature->node == PV_NONE ||
            is_root(program, feature->node, input->type == PV_INPUT_TEXT ? 't' : 'n',
                    PV_READS_ROW));
}

static bool check_set(const pv_set *set) {
    for (size_t i = 0; i < set->count; i++)
        if (!isfinite(set->members[i]) || (i && set->members[i] <= set->members[i - 1]))
            return false;
    return true;
}

static bool check_lookup(const pv_program *program, const pv_lookup *lookup) {
    if (lookup->rows > MOST_TABLE_ROWS) return false;
    for (size_t i = 0; i < lookup->field_count; i++) {
        const pv_lookup_field *field = &lookup->fields[i];
        if (!fits('?', field->type) || !is_input_type(field->read_as)) return false;
        for (size_t row = 0; row < lookup->rows; row++) {
            bool wrong = field->type == PV_TYPE_NUMBER
                             ? isinf(field->numbers[row]) ||
                                   (field->value_count &&
                                    (field->numbers[row] < 0 ||
                                     field->numbers[row] >= (double)field->value_count))
                             : field->strings[row] >= program->string_count &&
                                   field->strings[row] != PV_NONE;
            if (wrong) return false;
        }
    }
    return true;
}

static bool check_keys(const pv_program *program, const pv_key *keys, size_t count,
                       unsigned reads) {
    for (size_t i = 0; i < count; i++) {
        if (!keys[i].name || !is_root(program, keys[i].node, '?', reads) ||
            !is_input_type(keys[i].shown_as) ||
            (keys[i].input >= program->input_count && keys[i].input != PV_NONE))
            return false;
    }
    return true;
}

static bool check_limit(const pv_program *program, const pv_limit *limit, unsigned reads) {
    for (size_t i = 0; i < limit->term_count; i++) {
        const pv_term *term = &limit->terms[i];
        if (!is_root(program, term->factor, 'n', PV_READS_ROW) ||
            !is_root(program, term->low, 'n', reads) || !is_root(program, term->high, 'n', reads) ||
            (term->given != PV_NONE && !is_root(program, term->given, 'n', reads)) ||
            term->measure > PV_MEASURE_WORST || term->spread > PV_SPREAD_RATIO ||
            !check_keys(program, term->by, term->by_count, reads & ~PV_READS_MODEL))
            return false;
    }
    const pv_perturbation *perturbation = &limit->perturbation;
    return limit->relation <= PV_EXACTLY && is_root(program, limit->bound, 'n', PV_READS_ROW) &&
           perturbation->kind <= PV_PERTURB_SWAP &&
           (!perturbation->kind ||
            is_set_below(program, perturbation->inputs, program->input_count));
}

static bool check_statement(const pv_program *program, const pv_statement *statement) {
    pv_statement_kind kind = statement->kind;
    unsigned reads = PV_READS_ROW | PV_READS_LABEL, key_reads = PV_READS_ROW;
    if (kind == PV_STATEMENT_PAIRS || kind == PV_STATEMENT_NEIGHBOURS)
        reads |= PV_READS_SECOND_ROW | PV_READS_SECOND_LABEL;
    if (kind == PV_STATEMENT_EXPECT) {
        reads |= PV_READS_TRUTH | PV_READS_MODEL;
        key_reads |= PV_READS_TRUTH;
    }
    if (kind == PV_STATEMENT_COST) {
        reads |= PV_READS_TRUTH;
        if (!is_root(program, statement->amount, 'n', reads)) return false;
    }
    const pv_key *by = statement->order;
    if (pv_statement_is_order(statement) && (!by || by->input >= program->input_count ||
                                             !pv_input_has_order(&program->inputs[by->input])))
        return false;
    bool limited = kind == PV_STATEMENT_LIMIT || kind == PV_STATEMENT_EXPECT;
    return kind <= PV_STATEMENT_COST && is_place(program, statement->place) &&
           is_root(program, statement->condition, 'c', reads) &&
           check_keys(program, statement->per, statement->per_count, key_reads) &&
           check_keys(program, statement->order, statement->order != NULL, key_reads) &&
           (limited ? statement->limit && check_limit(program, statement->limit, reads)
                    : !statement->limit);
}

static bool check_reason(const pv_program *program, const pv_rule *rule) {
    size_t end = 0;
    for (size_t i = 0; i < rule->value_count; i++) {
        const pv_reason_value *value = &rule->values[i];
        if (value->offset < end || !is_input_type(value->shown_as) ||
            !is_root(program, value->node, '?', PV_READS_ROW | PV_READS_LABEL))
            return false;
        end = (size_t)value->offset + value->size;
    }
    return end <= rule->reason.size;
}

static bool check_decision_table(const pv_program *program, const pv_decision_table *table) {
    bool good = table->name && table->policy <= PV_HIT_UNIQUE && is_place(program, table->place) &&
                table->first_rule <= program->rule_count && table->rows <= table->rule_count &&
                table->rule_count <= program->rule_count - table->first_rule;
    for (size_t i = 0; good && i < (table->rows + 1) * table->width; i++)
        good = is_place(program, table->cells[i]);
    for (size_t i = 0; good && i < table->rows; i++)
        good = is_root(program, table->matches[i], 'c', PV_READS_ROW);
    return good;
}

// The rules must share out the statements in order, or some statement would be ignored.
static bool check_rules(const pv_program *program) {
    size_t next = 0;
    for (size_t r = 0; r < program->rule_count; r++) {
        const pv_rule *rule = &program->rules[r];
        if (!rule->name || !is_place(program, rule->place) || rule->first_statement != next ||
            !check_reason(program, rule) || rule->statement_count > program->statement_count - next)
            return false;
        for (size_t i = 0; i < rule->statement_count; i++, next++)
            if (program->statements[next].rule != r ||
                !check_statement(program, &program->statements[next]))
                return false;
    }
    return next == program->statement_count;
}

static bool check_sources(const pv_sources *sources) {
    bool good = sources->file_count && sources->files->kind == PV_SOURCE_RULES &&
                !sources->inherited.text[strspn(sources->inherited.text, "0123456789abcdef")];
    for (size_t i = 0; good && i < sources->file_count; i++)
        good = sources->files[i].name && sources->files[i].kind <= PV_SOURCE_DECISIONS;
    for (size_t i = 0; good && i < sources->setting_count; i++) good = sources->settings[i] != NULL;
    return good;
}

static bool check_outcomes(const pv_program *program, const pv_input *input, pv_place place) {
    return is_place(program, place) && check_input(input) && input->type == PV_INPUT_CATEGORY &&
           input->value_count && input->value_count <= PV_MAX_LABELS;
}

static bool check_declarations(const pv_program *program) {
    size_t labels = pv_label_count(program);
    bool good = check_outcomes(program, &program->label, program->label_place);
    if (good && program->truth.value_count)
        good = check_outcomes(program, &program->truth, program->truth_place) &&
               pv_program_has_costs(program);
    for (size_t i = 0; good && i < program->about_count; i++) good = program->abouts[i].key != NULL;
    for (size_t i = 0; good && i < program->input_count; i++)
        good = check_input(&program->inputs[i]) && is_place(program, program->input_places[i]);
    for (size_t i = 0; good && i < program->hidden_count; i++) good = program->hidden[i] != NULL;
    for (size_t i = 0; good && i < program->set_count; i++) good = check_set(&program->sets[i]);
    for (size_t i = 0; good && i < program->lookup_count; i++)
        good = check_lookup(program, &program->lookups[i]);
    return good && (program->attributes == PV_NONE ||
                    (program->attributes < program->lookup_count &&
                     program->lookups[program->attributes].rows == labels));
}

bool pv_program_validate(pv_program *program) {
    if (!check_sources(&program->sources)) return false;
    if (!pv_program_is_lowered(program)) return program->sources.verbatim;
    bool good = check_declarations(program) && program->node_count > PV_NODE_TRUE &&
                program->node_count < INT32_MAX;
    for (pv_node_id id = 0; good && id < program->node_count; id++) good = check_node(program, id);
    for (size_t i = 0; good && i < program->feature_count; i++)
        good = check_feature(program, &program->features[i]);
    for (size_t i = 0; good && i < program->claim_count; i++) {
        good = is_root(program, program->claims[i].condition, 'c', PV_READS_ROW | PV_READS_LABEL) &&
               is_place(program, program->claims[i].place) &&
               is_set_below(program, program->claims[i].labels, pv_label_count(program));
    }
    for (size_t i = 0; good && i < program->decision_table_count; i++)
        good = check_decision_table(program, &program->decision_tables[i]);
    return good && check_rules(program);
}
