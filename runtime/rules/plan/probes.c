// Turns the equalities and memberships in a condition into look-ups.
#include "runtime/rules/plan/planner.h"

enum { MOST_PARTS = 256, LEAST_BOXED_MEMBERS = 2 * PV_BOX_MEMBERS };

typedef struct prober {
    pv_planner *planner;
    const pv_candidates *domain;
    unsigned unset;
    size_t parts; // looked at so far
} prober;

bool pv_reads_only(const pv_node *node, uint32_t variable) {
    if (variable == PV_LABEL_VARIABLE) return node->reads == PV_READS_LABEL && !node->variables;
    return !node->reads && node->variables == 1U << variable;
}

// Whether the node has a value before the domain's variable does.
static bool is_given(const prober *self, pv_node_id id) {
    const pv_node *node = &self->planner->program->nodes[id];
    if (node->reads & self->unset) return false;
    uint32_t variable = self->domain->variable;
    return variable == PV_LABEL_VARIABLE ? !(node->reads & PV_READS_LABEL)
                                         : !(node->variables >> variable & 1);
}

static uint32_t add_probe(const prober *self, pv_probe probe) {
    probe.domain = self->domain->members;
    return PV_PLAN_ADD(self->planner, probes, &probe, 1);
}

// A copy of the members for which a literal holds, or for which a key is unknown. It stops at one
// more than `most`.
static pv_slice filter(const prober *self, pv_literal literal, bool unknown_key, uint32_t most) {
    pv_planner *planner = self->planner;
    const pv_candidates *domain = self->domain;
    pv_slice kept = {(uint32_t)planner->plan->words.count, 0};
    for (size_t i = 0; i < domain->members.count && kept.count <= most && !planner->failed; i++) {
        pv_plan_visit(planner, domain, i);
        if (unknown_key ? !isnan(pv_number_of(planner->machine, literal / 2))
                        : !pv_holds(planner->machine, literal))
            continue;
        uint32_t member[3];
        memcpy(member, planner->plan->words.at + domain->members.at + i * domain->stride,
               domain->stride * sizeof *member);
        PV_PLAN_ADD(planner, words, member, domain->stride);
        kept.count++;
    }
    return kept;
}

// A probe for what `filter` keeps, made once however many conditions ask. PV_NONE past `most`.
static uint32_t add_filtered(const prober *self, pv_literal literal, bool unknown_key,
                             uint32_t most) {
    pv_slice all = self->domain->members;
    uint32_t name[] = {all.at, all.count, literal, unknown_key};
    uint32_t *known = pv_plan_note(self->planner, &self->planner->filters, name, sizeof name);
    if (known && *known == PV_NONE) {
        pv_slice kept = filter(self, literal, unknown_key, most);
        if (kept.count > most) {
            self->planner->plan->words.count = kept.at;
            return PV_NONE;
        }
        *known =
            add_probe(self, (pv_probe){PV_PROBE_FIXED, true, .index = PV_NONE, .members = kept});
    }
    return known ? *known : 0;
}

static uint32_t index_of(const prober *self, uint32_t probe) {
    return self->planner->failed ? PV_NONE : self->planner->plan->probes.at[probe].index;
}

static uint32_t add_union(const prober *self, uint32_t a, uint32_t b) {
    uint32_t index = index_of(self, index_of(self, a) != PV_NONE ? a : b);
    return add_probe(self, (pv_probe){PV_PROBE_UNION, true, .index = index, .parts = {a, b}});
}

static uint32_t probe_test(const prober *self, pv_literal literal) {
    pv_planner *planner = self->planner;
    const pv_node *nodes = planner->program->nodes, *node = &nodes[literal / 2];
    if (pv_ops[node->op].arity != 2 || literal % 2 == (node->op == PV_OP_UNEQUAL)) return PV_NONE;
    bool key_first = is_given(self, node->args[1]);
    pv_node_id key = node->args[!key_first], operand = node->args[key_first];
    if (!is_given(self, operand) || !pv_reads_only(&nodes[key], self->domain->variable))
        return PV_NONE;
    pv_probe probe = {PV_PROBE_EQUAL, true, .operand = operand};
    switch (node->op) {
    case PV_OP_EQUAL:
    case PV_OP_TEXT_EQUAL: break;
    case PV_OP_UNEQUAL: probe.members = self->domain->members; break;
    case PV_OP_LIST_HAS: probe.kind = key_first ? PV_PROBE_EQUAL : PV_PROBE_ITEMS; break;
    case PV_OP_STARTS_WITH: probe.kind = key_first ? PV_PROBE_LONGER : PV_PROBE_PREFIXES; break;
    case PV_OP_ENDS_WITH:
        if (key_first) return PV_NONE;
        probe.kind = PV_PROBE_SUFFIXES;
        break;
    case PV_OP_HAS_WORD:
        if (key_first) return PV_NONE;
        probe.kind = PV_PROBE_WORDS;
        break;
    default: return PV_NONE;
    }
    pv_plan_value(planner, operand);
    probe.index = pv_plan_index(planner, self->domain, key);
    if (probe.kind == PV_PROBE_LONGER) pv_plan_sort_index(planner, probe.index);
    uint32_t found = add_probe(self, probe);
    if (node->op != PV_OP_UNEQUAL) return found;
    // "Not known to differ" also holds where the key is unknown.
    uint32_t unknown = add_filtered(self, 2 * key, true, UINT32_MAX);
    bool none = planner->failed || !planner->plan->probes.at[unknown].members.count;
    return none ? found : add_union(self, found, unknown);
}

// The comparisons of a conjunction that boxes can serve.
typedef struct bounds {
    pv_boxes tree;
    pv_node_id keys[PV_MOST_BOUNDS];
} bounds;

static bool add_bound(const prober *self, pv_literal literal, bounds *found) {
    const pv_node *nodes = self->planner->program->nodes, *node = &nodes[literal / 2];
    if ((node->op != PV_OP_LESS && node->op != PV_OP_AT_MOST) ||
        found->tree.bound_count == PV_MOST_BOUNDS ||
        self->domain->members.count < LEAST_BOXED_MEMBERS)
        return false;
    bool key_first = is_given(self, node->args[1]), holds = literal % 2;
    pv_node_id key = node->args[!key_first], operand = node->args[key_first];
    if (!is_given(self, operand) || !pv_reads_only(&nodes[key], self->domain->variable))
        return false;
    found->keys[found->tree.bound_count] = key;
    found->tree.bounds[found->tree.bound_count++] =
        (pv_key_bound){.operand = operand,
                       .negated = key_first != holds,
                       .strict = (node->op == PV_OP_LESS) == holds,
                       .lenient = !holds};
    return true;
}

static uint32_t probe_bounds(const prober *self, const bounds *found) {
    if (!found->tree.bound_count) return PV_NONE;
    uint32_t tree = pv_plan_boxes(self->planner, self->domain, found->keys, found->tree);
    return add_probe(self, (pv_probe){PV_PROBE_BOUNDED, true, .operand = tree, .index = PV_NONE});
}

static uint32_t probe_all(prober *self, const pv_literals *literals);

static uint32_t probe_literal(prober *self, pv_literal literal) {
    pv_planner *planner = self->planner;
    const pv_node *node = &planner->program->nodes[literal / 2];
    unsigned value = literal % 2;
    if (planner->failed || ++self->parts > MOST_PARTS) return PV_NONE;
    if (is_given(self, literal / 2)) {
        pv_plan_value(planner, literal / 2);
        return add_probe(self, (pv_probe){PV_PROBE_IF, true, literal, PV_NONE,
                                          .members = self->domain->members});
    }
    if (pv_reads_only(node, self->domain->variable)) {
        pv_plan_value(planner, literal / 2);
        return add_filtered(self, literal, false, UINT32_MAX);
    }
    if (node->op == PV_OP_NOT) return probe_literal(self, 2 * node->args[0] + !value);
    if (node->op == (value ? PV_OP_OR : PV_OP_AND)) {
        uint32_t a = probe_literal(self, 2 * node->args[0] + value);
        uint32_t b = a == PV_NONE ? a : probe_literal(self, 2 * node->args[1] + value);
        return b == PV_NONE ? b : add_union(self, a, b);
    }
    if (node->op == PV_OP_AND || node->op == PV_OP_OR) {
        pv_literals parts = {0};
        pv_plan_split(planner, literal, true, &parts);
        return probe_all(self, &parts);
    }
    if (node->op == PV_OP_ANY_ITEM && value && is_given(self, node->args[0])) {
        pv_plan_value(planner, node->args[0]);
        uint32_t each = probe_literal(self, 2 * node->args[1] + 1);
        if (each == PV_NONE) return each;
        return add_probe(self, (pv_probe){PV_PROBE_EACH, true, literal / 2, index_of(self, each),
                                          .parts = {each}});
    }
    bounds found = {0};
    return add_bound(self, literal, &found) ? probe_bounds(self, &found)
                                            : probe_test(self, literal);
}

static uint32_t add_both(const prober *self, uint32_t a, uint32_t b) {
    if (a == PV_NONE || b == PV_NONE) return a == PV_NONE ? b : a;
    uint32_t index =
        pv_plan_pair_index(self->planner, self->domain, index_of(self, a), index_of(self, b));
    return add_probe(self, (pv_probe){PV_PROBE_BOTH, true, .index = index, .parts = {a, b}});
}

// Those with an index are joined first, so that they make one key. A test on the member alone comes
// last, since beside an index it is not worth a large copy.
static uint32_t probe_all(prober *self, const pv_literals *literals) {
    uint32_t indexed = PV_NONE, others = PV_NONE;
    bool complete = true;
    const pv_node *nodes = self->planner->program->nodes;
    bounds found = {0};
    for (size_t i = 0; i < literals->count; i++) {
        if (pv_reads_only(&nodes[literals->items[i] / 2], self->domain->variable) ||
            add_bound(self, literals->items[i], &found))
            continue;
        uint32_t probe = probe_literal(self, literals->items[i]);
        if (probe == PV_NONE)
            complete = false;
        else if (index_of(self, probe) != PV_NONE)
            indexed = add_both(self, indexed, probe);
        else
            others = add_both(self, others, probe);
    }
    bool narrowed = indexed != PV_NONE || found.tree.bound_count;
    uint32_t most = narrowed && self->domain->share ? self->domain->share : UINT32_MAX;
    for (size_t i = 0; i < literals->count; i++) {
        if (!pv_reads_only(&nodes[literals->items[i] / 2], self->domain->variable)) continue;
        pv_plan_value(self->planner, literals->items[i] / 2);
        uint32_t probe = add_filtered(self, literals->items[i], false, most);
        complete &= probe != PV_NONE;
        others = add_both(self, others, probe);
    }
    uint32_t all = add_both(self, add_both(self, others, indexed), probe_bounds(self, &found));
    return complete || all == PV_NONE ? all : pv_plan_loose_probe(self->planner, self->domain, all);
}

uint32_t pv_plan_test_probe(pv_planner *self, const pv_candidates *domain, pv_literal literal) {
    return probe_test(&(prober){.planner = self, .domain = domain}, literal);
}

uint32_t pv_plan_probe(pv_planner *self, const pv_candidates *domain, const pv_literals *literals,
                       unsigned unset) {
    return probe_all(&(prober){.planner = self, .domain = domain, .unset = unset}, literals);
}

uint32_t pv_plan_loose_probe(pv_planner *self, const pv_candidates *domain, uint32_t probe) {
    if (self->failed) return 0;
    pv_probe copy = {PV_PROBE_FIXED, .index = PV_NONE, .members = domain->members};
    if (probe != PV_NONE) copy = self->plan->probes.at[probe];
    copy.exact = false;
    return add_probe(&(prober){.planner = self, .domain = domain}, copy);
}

uint32_t pv_plan_share(const pv_planner *self, uint32_t table) {
    enum { ALWAYS_SPARE = 1 << 15 };
    size_t rows = self->program->lookups[table].rows, searches = self->searches_of[table];
    return (uint32_t)((rows + ALWAYS_SPARE) / (searches > 4 ? searches - 3 : 1)) + 1;
}

static uint32_t probe_rows(pv_planner *self, const pv_node *any) {
    pv_candidates rows =
        pv_plan_domain(self, any->refs[0], self->program->lookups[any->refs[1]].rows);
    rows.share = pv_plan_share(self, any->refs[1]);
    uint32_t probe =
        probe_literal(&(prober){.planner = self, .domain = &rows}, 2 * any->args[0] + 1);
    return probe == PV_NONE ? pv_plan_loose_probe(self, &rows, probe) : probe;
}

void pv_plan_value(pv_planner *self, pv_node_id id) {
    if (self->failed || self->facts[id].has_value) return;
    self->facts[id].has_value = true;
    const pv_node *node = &self->program->nodes[id];
    for (size_t i = 0; i < pv_ops[node->op].arity; i++) pv_plan_value(self, node->args[i]);
    if (node->op == PV_OP_FIND)
        self->hints[id].finder = pv_plan_field_index(self, node->refs[0], node->refs[1]);
    if (pv_op_searches_rows(node->op)) self->hints[id].finder = probe_rows(self, node);
}
