// Makes a claim of each part of a condition that an author would expect to matter.
#include "compiler/semantics/slips/slips.h"

enum { MOST_QUERIES = 2000 };

pv_rule_query *pv_add_query(pv_compiler *c, pv_rule_query query, pv_node_id condition,
                            pv_place place, const char *title) {
    pv_program *program = c->program;
    pv_queries *queries = c->queries;
    if (queries->count == MOST_QUERIES) return NULL;
    pv_claim claim = {.title = pv_arena_text(&program->arena, pv_text_of(title)),
                      .labels = pv_ir_set(&c->ir, (double[]){0}, 1),
                      .condition = condition,
                      .place = place};
    pv_claim *added = PV_PUSH(&program->arena, program->claims, program->claim_count);
    pv_rule_query *own = added ? PV_PUSH(&program->arena, queries->items, queries->count) : NULL;
    if (!own) return NULL;
    *added = claim;
    *own = query;
    return own;
}

static uint32_t ask(pv_compiler *c, pv_query_kind kind, uint32_t parent, pv_node_id condition,
                    const pv_expr *about) {
    bool added = pv_add_query(c, (pv_rule_query){.kind = kind, .parent = parent}, condition,
                              about->place, pv_quote(c, about->place).text);
    return added ? (uint32_t)c->queries->count - 1 : PV_NONE;
}

// False, and unknown, for what is no plain condition, as where it holds an aggregate.
static pv_value condition_of(pv_compiler *c, const pv_expr *expr) {
    if (!expr) return pv_condition(PV_NODE_TRUE, PV_NODE_FALSE);
    pv_value value = pv_need_claim(c, pv_lower(c, expr));
    return value.kind == PV_KIND_CONDITION ? value : pv_condition(PV_NODE_FALSE, PV_NODE_FALSE);
}

static bool has_alternatives(const pv_expr *expr) {
    if (!expr || expr->kind == PV_EXPR_OR) return expr != NULL;
    bool logical =
        expr->kind == PV_EXPR_AND || expr->kind == PV_EXPR_NOT || expr->kind == PV_EXPR_GROUP;
    for (size_t i = 0; logical && i < expr->args.count; i++)
        if (has_alternatives(expr->args.items[i])) return true;
    return false;
}

// What is constant was made so on purpose, by a `param` or by a test for what cannot be missing.
static void ask_of_parts(pv_compiler *c, const pv_expr *expr, pv_node_id beside, uint32_t parent) {
    if (!has_alternatives(expr) || c->queries->count == MOST_QUERIES) return;
    if (expr->kind == PV_EXPR_NOT) {
        beside = PV_NODE_TRUE;
        parent = PV_NONE;
    } else if (expr->kind == PV_EXPR_AND) {
        beside = pv_ir_and(&c->ir, beside, condition_of(c, expr).node);
        parent = ask(c, PV_QUERY_WHOLE, parent, beside, expr);
    } else if (expr->kind == PV_EXPR_OR) {
        pv_value whole = condition_of(c, expr);
        if (whole.no != PV_NODE_FALSE) ask(c, PV_QUERY_DENIAL, PV_NONE, whole.no, expr);
        parent = ask(c, PV_QUERY_WHOLE, parent, pv_ir_and(&c->ir, beside, whole.node), expr);
    }
    for (size_t i = 0; i < expr->args.count; i++) {
        const pv_expr *part = expr->args.items[i];
        uint32_t own = parent;
        if (expr->kind == PV_EXPR_OR) {
            pv_node_id yes = condition_of(c, part).node;
            if (yes == PV_NODE_FALSE) continue;
            own = ask(c, PV_QUERY_ALTERNATIVE, parent, pv_ir_and(&c->ir, beside, yes), part);
        }
        ask_of_parts(c, part, beside, own);
    }
}

static void ask_of_statement(pv_compiler *c, const pv_statement_syntax *statement) {
    if (statement->verb > PV_VERB_REQUIRE && statement->verb != PV_VERB_AVOID) return;
    ask_of_parts(c, statement->when, PV_NODE_TRUE, PV_NONE);
    if (statement->verb == PV_VERB_REQUIRE)
        ask_of_parts(c, statement->subject, PV_NODE_TRUE, PV_NONE);
    if (!statement->unless) return;
    pv_node_id when = condition_of(c, statement->when).node;
    pv_node_id unless = condition_of(c, statement->unless).node;
    if (when == PV_NODE_FALSE || unless == PV_NODE_FALSE) return;
    uint32_t parent = ask(c, PV_QUERY_WHOLE, PV_NONE, when, statement->unless);
    parent = ask(c, PV_QUERY_EXEMPTION, parent, pv_ir_and(&c->ir, when, unless), statement->unless);
    ask_of_parts(c, statement->unless, when, parent);
}

// Under `for`, a part may well be idle in some of the repeats.
static void ask_of_declaration(pv_compiler *c, const pv_declaration *declaration) {
    if (pv_in_library(c, declaration->place)) return;
    pv_set_context(c, (pv_context){0});
    if (declaration->kind == PV_DECLARE_LET &&
        pv_find_symbol(c, declaration->name)->has_value[PV_VIEW_ROW])
        ask_of_parts(c, declaration->value, PV_NODE_TRUE, PV_NONE);
    bool plain = declaration->kind == PV_DECLARE_RULE;
    for (size_t i = 0; i < declaration->scopes.count; i++)
        plain &= declaration->scopes.items[i].kind == PV_SCOPE_PER;
    for (size_t i = 0; plain && i < declaration->statement_count; i++)
        ask_of_statement(c, &declaration->statements[i]);
}

void pv_make_queries(pv_compiler *c) {
    pv_program *program = c->program;
    if (!c->queries || c->reporter.mistakes) return;
    c->only_checks = true;
    program->claims = NULL;
    program->claim_count = 0;
    pv_make_measure_queries(c);
    pv_each_declaration(c, ask_of_declaration);
    program->statement_count = program->rule_count = program->decision_table_count = 0;
}
