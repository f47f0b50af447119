// Checks that a limit on aggregates is one that the solvers and training can keep.
#include "runtime/limits/limits.h"
#include "compiler/semantics/compiler.h"

// A leaf that can differ between the rows of a group, or PV_NODE_FALSE.
static pv_node_id varying_leaf(pv_compiler *c, const pv_frame *frame, pv_node_id id) {
    pv_node node = pv_ir_node(&c->ir, id);
    if (!node.reads || !pv_ir_spend(&c->ir, 1 + frame->keyed_count)) return PV_NODE_FALSE;
    for (size_t i = 0; i < frame->keyed_count; i++) {
        if (frame->keyed[i] == id) return PV_NODE_FALSE;
    }
    if (pv_ops[node.op].arity == 0) return id;
    pv_question question = {PV_ASK_KEYED, {id, (uint32_t)c->program->statement_count}};
    pv_node_id leaf = pv_ir_recall(&c->ir, question);
    if (leaf != PV_NONE) return leaf;
    leaf = PV_NODE_FALSE;
    for (size_t i = 0; i < pv_ops[node.op].arity && leaf == PV_NODE_FALSE; i++)
        leaf = varying_leaf(c, frame, node.args[i]);
    return pv_ir_remember(&c->ir, question, leaf);
}

static bool check_keyed(pv_compiler *c, const pv_frame *frame, pv_place place, pv_node_id node) {
    pv_node leaf = pv_ir_node(&c->ir, varying_leaf(c, frame, node));
    if (leaf.op == PV_OP_FALSE) return true;
    bool is_input = leaf.reads == PV_READS_ROW;
    pv_shown name = pv_show_text(
        pv_text_of(is_input ? c->program->inputs[leaf.refs[0]].name : pv_ops[leaf.op].name));
    pv_mistake(
        &c->reporter, place,
        "`%s` differs from row to row, so beside an aggregate it can be read only inside one",
        name.text);
    if (is_input)
        pv_advise(&c->reporter, "move it into the aggregate, or add `per %s` to the rule's head",
                  name.text);
    else
        pv_advise(&c->reporter, "a limit is written like `require count(label == x) <= 40`");
    return false;
}

static bool refuse(pv_compiler *c, const pv_clause *clause, const char *message) {
    return pv_mistake(&c->reporter, clause->origin->place, "%s", message);
}

static bool check_direction(pv_compiler *c, const pv_clause *clause, const pv_term *term) {
    double factor;
    if (!pv_ir_is_number(&c->ir, term->factor, &factor))
        return refuse(c, clause, "`gap`, `ratio` and `worst` can be multiplied only by a constant");
    bool from_above = pv_limit_is_ceiling(&clause->limit) == (factor >= 0);
    if (clause->limit.relation != PV_EXACTLY && from_above == (term->spread != PV_SPREAD_RATIO))
        return true;
    if (term->spread == PV_SPREAD_RATIO)
        return refuse(c, clause, "a `ratio` can be bounded only from below, as in `>= 80%`");
    if (term->spread == PV_SPREAD_GAP)
        return refuse(c, clause, "a `gap` can be bounded only from above, as in `<= 2%`");
    return refuse(c, clause, "`worst` can be bounded only from above, as in `<= 0.01`");
}

static unsigned reads_of(const pv_compiler *c, pv_node_id node) {
    return node == PV_NONE ? 0 : pv_ir_node(&c->ir, node).reads;
}

static bool check_term(pv_compiler *c, const pv_clause *clause, const pv_term *term, bool expects) {
    bool alone = clause->limit.term_count == 1;
    bool worst = term->measure == PV_MEASURE_WORST;
    bool floats = pv_term_averages(term) && reads_of(c, term->given) & PV_READS_LABEL;
    if (floats && (!alone || (term->spread != PV_SPREAD_NONE && !expects)))
        return refuse(
            c, clause,
            "where `given` mentions `label`, the aggregate may only be compared with a constant");
    if (!alone && worst) return refuse(c, clause, "`worst` may only be compared with a constant");
    if (!alone && term->spread == PV_SPREAD_RATIO && !expects)
        return refuse(c, clause, "a `ratio` may only be compared with a constant");
    return (term->spread == PV_SPREAD_NONE && !worst) || check_direction(c, clause, term);
}

static bool reads_shift(pv_compiler *c, pv_node_id id) {
    if (!(reads_of(c, id) & PV_READS_MODEL) || !pv_ir_spend(&c->ir, 1)) return false;
    pv_node node = pv_ir_node(&c->ir, id);
    for (size_t i = 0; i < pv_ops[node.op].arity; i++) {
        if (reads_shift(c, node.args[i])) return true;
    }
    return node.op == PV_OP_SHIFT;
}

static bool check_limit(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax,
                        const pv_clause *clause) {
    const pv_limit *limit = &clause->limit;
    pv_place place = clause->origin->place;
    if (!check_keyed(c, frame, syntax->when ? syntax->when->place : syntax->place,
                     clause->applies) ||
        !check_keyed(c, frame, place, limit->bound))
        return false;
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        if (!check_keyed(c, frame, place, term->factor) ||
            !check_term(c, clause, term, syntax->verb == PV_VERB_EXPECT))
            return false;
        if (!syntax->under && (reads_shift(c, term->high) || reads_shift(c, term->given))) {
            refuse(c, clause,
                   "`shift` compares a row with its perturbed copy, so it needs `under`");
            pv_advise(
                &c->reporter,
                "add `under swap(INPUT)`, `under noise(SD, INPUT)` or `under attack(EPS, INPUT)`");
            return false;
        }
    }
    return true;
}

pv_limit *pv_finish_limit(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax,
                          const pv_clause *clause) {
    pv_arena *arena = &c->program->arena;
    if (frame->faulty || !check_limit(c, frame, syntax, clause)) return NULL;
    pv_warn_of_units(c, clause);
    pv_limit *limit = pv_arena_copy(arena, &clause->limit, sizeof *limit);
    pv_term *terms =
        pv_arena_copy(arena, clause->limit.terms, clause->limit.term_count * sizeof *terms);
    if (!limit || !terms) return NULL;
    limit->terms = terms;
    for (pv_term *term = terms; term < terms + limit->term_count; term++) {
        if (term->by_count)
            term->by = pv_arena_copy(arena, term->by, term->by_count * sizeof *term->by);
    }
    return arena->failed ? NULL : limit;
}
