// Conditions, kept in the shape that engines do best with: NOT pushed inward, and the body of each
// search of a table a plain AND, so that its equalities can use an index.
#include "compiler/ir/builder.h"

// How many searches one `any` may be split into, and how many parts of an AND are looked at.
enum { MOST_SEARCHES = 16, MOST_PARTS = 32 };

static bool negates(const pv_builder *ir, pv_node_id a, pv_node_id b) {
    pv_node node = pv_ir_node(ir, a);
    return node.op == PV_OP_NOT && node.args[0] == b;
}

static pv_node_id connect(pv_builder *ir, pv_op op, pv_node_id a, pv_node_id b) {
    pv_node_id decisive = op == PV_OP_AND ? PV_NODE_FALSE : PV_NODE_TRUE;
    pv_node_id older = a < b ? a : b, newer = a < b ? b : a;
    if (older <= PV_NODE_TRUE) return older == decisive || newer == decisive ? decisive : newer;
    if (older == newer) return older;
    if (negates(ir, newer, older)) return decisive;
    return pv_ir_intern(ir, (pv_node){.op = op, .args = {older, newer}});
}

pv_node_id pv_ir_and(pv_builder *ir, pv_node_id a, pv_node_id b) {
    return connect(ir, PV_OP_AND, a, b);
}

pv_node_id pv_ir_or(pv_builder *ir, pv_node_id a, pv_node_id b) {
    return connect(ir, PV_OP_OR, a, b);
}

void pv_chain_add(pv_builder *ir, pv_chain *chain, pv_node_id link) {
    size_t level = 0;
    for (; chain->count >> level & 1; level++)
        link = connect(ir, chain->op, chain->trees[level], link);
    chain->trees[level] = link;
    chain->count++;
}

pv_node_id pv_chain_end(pv_builder *ir, const pv_chain *chain) {
    pv_node_id whole = chain->op == PV_OP_AND ? PV_NODE_TRUE : PV_NODE_FALSE;
    for (size_t level = 0; chain->count >> level; level++) {
        if (chain->count >> level & 1) whole = connect(ir, chain->op, chain->trees[level], whole);
    }
    return whole;
}

pv_node_id pv_ir_known(pv_builder *ir, pv_node_id value) {
    pv_node node = pv_ir_node(ir, value);
    if (pv_ir_is_sure(ir, value)) return PV_NODE_TRUE;
    if (node.op == PV_OP_NUMBER || node.op == PV_OP_TEXT) return PV_NODE_FALSE;
    if (node.op == PV_OP_FOLD || node.op == PV_OP_CLEAN) return pv_ir_known(ir, node.args[0]);
    return pv_ir_intern(ir, (pv_node){.op = PV_OP_KNOWN, .args = {value}});
}

static pv_node_id negation(pv_builder *ir, pv_node_id id) {
    pv_node node = pv_ir_node(ir, id);
    pv_node_id a = node.args[0], b = node.args[1];
    if (node.op == PV_OP_AND || node.op == PV_OP_OR) {
        pv_node_id first = pv_ir_not(ir, a);
        return connect(ir, node.op == PV_OP_AND ? PV_OP_OR : PV_OP_AND, first, pv_ir_not(ir, b));
    }
    if (node.op == PV_OP_UNEQUAL) {
        pv_node_id first = pv_ir_known(ir, a);
        pv_node_id unknown = pv_ir_not(ir, pv_ir_and(ir, first, pv_ir_known(ir, b)));
        return pv_ir_or(ir, unknown, pv_ir_binary(ir, PV_OP_EQUAL, a, b));
    }
    bool compares = pv_op_is(node.op, PV_CLASS_COMPARISON);
    if (!compares || !pv_ir_is_sure(ir, a) || !pv_ir_is_sure(ir, b))
        return pv_ir_intern(ir, (pv_node){.op = PV_OP_NOT, .args = {id}});
    if (node.op == PV_OP_EQUAL) return pv_ir_binary(ir, PV_OP_UNEQUAL, a, b);
    return pv_ir_binary(ir, node.op == PV_OP_LESS ? PV_OP_AT_MOST : PV_OP_LESS, b, a);
}

pv_node_id pv_ir_not(pv_builder *ir, pv_node_id condition) {
    if (pv_ir_failed(ir)) return PV_NODE_FALSE;
    if (condition <= PV_NODE_TRUE) return !condition;
    pv_node node = pv_ir_node(ir, condition);
    if (node.op == PV_OP_NOT) return node.args[0];
    if (node.op != PV_OP_AND && node.op != PV_OP_OR) return negation(ir, condition);
    pv_question question = {PV_ASK_NEGATION, {condition, ir->label_may_be_absent}};
    pv_node_id answer = pv_ir_recall(ir, question);
    return answer != PV_NONE ? answer : pv_ir_remember(ir, question, negation(ir, condition));
}

static pv_node_id rename_variable(pv_builder *ir, pv_node_id id, uint32_t from, uint32_t to) {
    pv_node node = pv_ir_node(ir, id);
    if (!(node.variables >> from & 1) || !pv_ir_spend(ir, 1)) return id;
    pv_question question = {PV_ASK_RENAMED, {id, from, to}};
    pv_node_id answer = pv_ir_recall(ir, question);
    if (answer != PV_NONE) return answer;
    if (node.op == PV_OP_ROW || node.op == PV_OP_ITEM) node.refs[0] = to;
    for (size_t i = 0; i < pv_ops[node.op].arity; i++)
        node.args[i] = rename_variable(ir, node.args[i], from, to);
    return pv_ir_remember(ir, question, pv_ir_intern(ir, node));
}

// Engines keep one value for each variable, so a search may not share its own with one inside it.
// That happens when a definition that searches is used in another search.
static pv_node_id separate_variable(pv_builder *ir, pv_node_id body, uint32_t *variable) {
    uint32_t taken = ir->facts[body].binds | pv_ir_node(ir, body).variables, from = *variable;
    if (!(ir->facts[body].binds >> from & 1)) return body;
    ir->too_deep |= taken == UINT32_MAX;
    if (ir->too_deep) return PV_NODE_FALSE;
    *variable = (uint32_t)__builtin_ctz(~taken);
    return rename_variable(ir, body, from, *variable);
}

typedef struct search {
    uint32_t variable, lookup;
    size_t splits_left;
} search;

static bool varies(const pv_builder *ir, const search *s, pv_node_id id) {
    return pv_ir_node(ir, id).variables >> s->variable & 1;
}

static size_t list_parts(const pv_builder *ir, const search *s, pv_node_id body,
                         pv_node_id *parts) {
    size_t count = 1;
    parts[0] = body;
    for (size_t i = 0; i < count && count < MOST_PARTS;) {
        pv_node node = pv_ir_node(ir, parts[i]);
        if (node.op == PV_OP_AND && varies(ir, s, parts[i])) {
            parts[i] = node.args[0];
            parts[count++] = node.args[1];
        } else {
            i++;
        }
    }
    return count;
}

// Takes what the row does not affect out of the search, and makes a search for each side of an OR.
static pv_node_id plan_search(pv_builder *ir, search *s, pv_node_id body) {
    if (!varies(ir, s, body)) return body;
    pv_node_id parts[MOST_PARTS], outside = PV_NODE_TRUE, inside = PV_NODE_TRUE;
    pv_node choice = {0};
    for (size_t i = 0, count = list_parts(ir, s, body, parts); i < count; i++) {
        pv_node part = pv_ir_node(ir, parts[i]);
        if (!varies(ir, s, parts[i]))
            outside = pv_ir_and(ir, outside, parts[i]);
        else if (part.op == PV_OP_OR && choice.op != PV_OP_OR && s->splits_left)
            choice = part;
        else
            inside = pv_ir_and(ir, inside, parts[i]);
    }
    if (choice.op == PV_OP_OR) {
        s->splits_left--;
        pv_node_id first = plan_search(ir, s, pv_ir_and(ir, inside, choice.args[0]));
        pv_node_id second = plan_search(ir, s, pv_ir_and(ir, inside, choice.args[1]));
        return pv_ir_and(ir, outside, pv_ir_or(ir, first, second));
    }
    if (inside == PV_NODE_FALSE) return PV_NODE_FALSE;
    pv_node node = {.op = PV_OP_ANY_ROW, .args = {inside}, .refs = {s->variable, s->lookup}};
    return pv_ir_and(ir, outside, pv_ir_intern(ir, node));
}

pv_node_id pv_ir_any_row(pv_builder *ir, uint32_t variable, uint32_t lookup, pv_node_id body) {
    if (pv_ir_failed(ir) || ir->program->lookups[lookup].rows == 0) return PV_NODE_FALSE;
    body = separate_variable(ir, body, &variable);
    return plan_search(ir, &(search){variable, lookup, MOST_SEARCHES - 1}, body);
}

pv_node_id pv_ir_any_item(pv_builder *ir, uint32_t variable, pv_node_id list, pv_node_id body) {
    body = separate_variable(ir, body, &variable);
    if (body == PV_NODE_FALSE) return PV_NODE_FALSE;
    // `any x in list: x == text` is `text in list`, which needs no pass over a long list.
    pv_node test = pv_ir_node(ir, body);
    for (size_t side = 0; side < 2 && test.op == PV_OP_TEXT_EQUAL; side++) {
        pv_node folded = pv_ir_node(ir, test.args[side]), item = pv_ir_node(ir, folded.args[0]);
        if (folded.op == PV_OP_FOLD && item.op == PV_OP_ITEM && item.refs[0] == variable &&
            !(pv_ir_node(ir, test.args[!side]).variables >> variable & 1))
            return pv_ir_binary(ir, PV_OP_LIST_HAS, list, test.args[!side]);
    }
    return pv_ir_intern(ir,
                        (pv_node){.op = PV_OP_ANY_ITEM, .args = {list, body}, .refs = {variable}});
}

pv_node_id pv_ir_count_rows(pv_builder *ir, uint32_t variable, uint32_t lookup, pv_node_id body) {
    body = separate_variable(ir, body, &variable);
    if (body == PV_NODE_FALSE) return pv_ir_number(ir, 0);
    return pv_ir_intern(ir, (pv_node){.op = PV_OP_COUNT_ROWS,
                                      .type = PV_TYPE_NUMBER,
                                      .args = {body},
                                      .refs = {variable, lookup}});
}

pv_node_id pv_ir_count_items(pv_builder *ir, uint32_t variable, pv_node_id list, pv_node_id body) {
    body = separate_variable(ir, body, &variable);
    return pv_ir_intern(ir, (pv_node){.op = PV_OP_COUNT_ITEMS,
                                      .type = PV_TYPE_NUMBER,
                                      .args = {list, body},
                                      .refs = {variable}});
}
