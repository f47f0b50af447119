// Lowers statements and tests. Each statement becomes a claim that must be known to be true.
#include "compiler/semantics/compiler.h"

pv_statement *pv_emit_statement(pv_compiler *c, const pv_frame *frame,
                                const pv_statement_syntax *syntax, pv_statement_kind kind,
                                pv_node_id condition) {
    pv_program *program = c->program;
    pv_arena *arena = &program->arena;
    if (program->statement_count == PV_MAX_STATEMENTS) {
        pv_refuse_statements(c, syntax->place);
        return NULL;
    }
    pv_statement statement = {.kind = kind,
                              .rule = (uint32_t)program->rule_count - 1,
                              .condition = condition,
                              .binding = frame->binding,
                              .place = syntax->place};
    // Each has its own copy of the keys, because their nodes are renumbered in the end.
    bool grouped = kind != PV_STATEMENT_ROW && !pv_statement_is_preference(&statement);
    if (grouped && frame->per_count && pv_ir_spend(&c->ir, frame->per_count)) {
        statement.per = pv_arena_copy(arena, frame->per, frame->per_count * sizeof *frame->per);
        statement.per_count = frame->per_count;
    }
    if (frame->order) statement.order = pv_arena_copy(arena, frame->order, sizeof *frame->order);
    if (frame->checks_only) return NULL;
    pv_statement *slot = PV_PUSH(arena, program->statements, program->statement_count);
    if (slot) *slot = statement;
    return slot;
}

void pv_refuse_statements(pv_compiler *c, pv_place place) {
    pv_mistake(&c->reporter, place,
               "written out, the rules have more than %s statements, which is the limit",
               pv_show_count(PV_MAX_STATEMENTS).text);
    pv_advise(&c->reporter, "`any` over a table is not written out, however long the table is");
    c->reporter.stopped = true;
}

// `when C unless D`
static pv_value lower_guard(pv_compiler *c, const pv_statement_syntax *syntax) {
    pv_value guard = pv_condition(PV_NODE_TRUE, PV_NODE_FALSE);
    if (syntax->when) guard = pv_need_claim(c, pv_lower(c, syntax->when));
    if (!syntax->unless) return guard;
    return pv_both(c, syntax->unless, guard,
                   pv_not(c, pv_need_claim(c, pv_lower(c, syntax->unless))));
}

static pv_value lower_labels(pv_compiler *c, const pv_statement_syntax *syntax) {
    const pv_expr *written = syntax->subject;
    if (c->at.view == PV_VIEW_PAIR) {
        pv_mistake(&c->reporter, written->place,
                   "this rule names two rows, so it must say whose label it means");
        pv_advise(&c->reporter, "write `%s b.label in {%s}`",
                  syntax->verb == PV_VERB_FORBID ? "forbid when" : "require",
                  pv_quote(c, written->place).text);
        return pv_error_value();
    }
    for (size_t i = 0; i < written->args.count; i++) {
        const pv_expr *part = written->args.items[i];
        if ((part->kind != PV_EXPR_OR && part->kind != PV_EXPR_AND) ||
            part->args.items[0]->kind > PV_EXPR_NAME)
            continue;
        return pv_refuse(c, part->place,
                         "labels are listed with commas between, and a condition follows `when`");
    }
    pv_value labels = pv_lower(c, written), label = pv_lower_label(c, written);
    if (labels.kind == PV_KIND_ERROR) return labels;
    label.origin = written;
    for (size_t i = 0; i < labels.parts->count; i++)
        labels.parts->items[i] = pv_need_labels(c, labels.parts->items[i]);
    return pv_membership(c, written, label, labels);
}

static pv_value lower_demand(pv_compiler *c, const pv_statement_syntax *syntax) {
    if (syntax->verb == PV_VERB_REQUIRE || syntax->verb == PV_VERB_EXPECT)
        return pv_need_claim(c, pv_lower(c, syntax->subject));
    if (!syntax->subject) return pv_condition(PV_NODE_FALSE, PV_NODE_TRUE);
    pv_value listed = lower_labels(c, syntax);
    return syntax->verb == PV_VERB_ALLOW_ONLY ? listed : pv_not(c, listed);
}

static bool read_perturbation(pv_compiler *c, const pv_expr *call, pv_perturbation *out) {
    static const char *const names[] = {
        [PV_PERTURB_ATTACK] = "attack", [PV_PERTURB_NOISE] = "noise", [PV_PERTURB_SWAP] = "swap"};
    const pv_expr *name = call->args.items[0];
    for (pv_perturbation_kind kind = PV_PERTURB_ATTACK; kind <= PV_PERTURB_SWAP; kind++) {
        if (strcmp(name->text.data, names[kind]) == 0) out->kind = kind;
    }
    bool swaps = out->kind == PV_PERTURB_SWAP,
         plain = !pv_call_part(call, PV_EXPR_GIVEN) && !pv_call_part(call, PV_EXPR_BY);
    if (out->kind == PV_PERTURB_NONE || !plain ||
        (swaps ? call->args.count != 2 : call->args.count < 3))
        return pv_mistake(
            &c->reporter, call->place,
            "`under` takes attack(EPS, INPUT, ...), noise(SD, INPUT, ...) or swap(INPUT)");
    if (swaps) {
        out->inputs = pv_input_set(c, call, 0, 1 << PV_INPUT_CATEGORY | 1 << PV_INPUT_BOOL,
                                   "an input that is a category or a bool");
        return out->inputs != PV_NONE;
    }
    out->inputs = pv_input_set(c, call, 1, PV_MEASURABLE_TYPES, "an input that holds numbers");
    if (!pv_need_constant(c, pv_need_number(c, pv_lower(c, call->args.items[1])), &out->size))
        return false;
    if (out->size < 0)
        pv_mistake(&c->reporter, call->args.items[1]->place,
                   "the size of a perturbation cannot be negative");
    return out->size >= 0 && out->inputs != PV_NONE;
}

static void emit_limits(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax,
                        pv_demands demands) {
    bool expects = syntax->verb == PV_VERB_EXPECT;
    pv_perturbation perturbation = {0};
    if (syntax->under && !read_perturbation(c, syntax->under, &perturbation)) return;
    if (demands.either) {
        pv_mistake(&c->reporter, demands.either->place,
                   "this leaves a choice between limits, but every limit must hold");
        pv_advise(&c->reporter,
                  "require limits with `<=`, `>=`, `==` or `in LO..HI`, joined by `and`");
        return;
    }
    if (expects && (demands.count == 0 || demands.plain != PV_NODE_TRUE)) {
        pv_mistake(&c->reporter, syntax->subject->place,
                   "`expect` takes limits on aggregates, such as `share(C) >= 95%%`");
        pv_advise(&c->reporter, "for what must hold on every row, write `require`");
        return;
    }
    if (demands.plain != PV_NODE_TRUE)
        pv_emit_statement(c, frame, syntax, PV_STATEMENT_ROW, demands.plain);
    for (const pv_clause *clause = demands.clauses; clause < demands.clauses + demands.count;
         clause++) {
        pv_limit *limit = pv_finish_limit(c, frame, syntax, clause);
        pv_statement_kind kind = expects ? PV_STATEMENT_EXPECT : PV_STATEMENT_LIMIT;
        pv_statement *statement =
            limit ? pv_emit_statement(c, frame, syntax, kind, clause->applies) : NULL;
        if (!statement) return;
        limit->perturbation = perturbation;
        if (syntax->on) limit->data = pv_path_of(c, syntax->on, &c->program->arena);
        statement->limit = limit;
    }
}

static bool refuse_named_rows(pv_compiler *c, const pv_statement_syntax *syntax, const char *what) {
    pv_mistake(&c->reporter, syntax->place, "a rule over named rows cannot hold %s", what);
    pv_advise(&c->reporter, "give it a rule of its own");
    return false;
}

static bool fits_frame(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax) {
    if (!frame->rows || syntax->verb <= PV_VERB_REQUIRE) return true;
    static const char *const words[] = {[PV_VERB_AVOID] = "`avoid`",
                                        [PV_VERB_COST] = "`cost`",
                                        [PV_VERB_SAME] = "`same label`",
                                        [PV_VERB_DISTINCT] = "`distinct label`",
                                        [PV_VERB_EXPECT] = "`expect`"};
    return refuse_named_rows(c, syntax, words[syntax->verb]);
}

static pv_statement_kind kind_in(const pv_frame *frame) {
    static const pv_statement_kind kinds[] = {[PV_SCOPE_PAIRS] = PV_STATEMENT_PAIRS,
                                              [PV_SCOPE_NEIGHBOURS] = PV_STATEMENT_NEIGHBOURS,
                                              [PV_SCOPE_FIRST] = PV_STATEMENT_FIRST,
                                              [PV_SCOPE_LAST] = PV_STATEMENT_LAST};
    return frame->rows ? kinds[frame->rows->kind] : PV_STATEMENT_ROW;
}

static void lower_statement(pv_compiler *c, const pv_frame *frame,
                            const pv_statement_syntax *syntax) {
    if (syntax->verb == PV_VERB_SAME || syntax->verb == PV_VERB_DISTINCT) {
        // A row whose condition is unknown takes part.
        pv_value guard = pv_need_condition(c, lower_guard(c, syntax));
        pv_statement_kind kind =
            syntax->verb == PV_VERB_SAME ? PV_STATEMENT_SAME : PV_STATEMENT_DISTINCT;
        if (guard.kind != PV_KIND_ERROR)
            pv_emit_statement(c, frame, syntax, kind, pv_ir_not(&c->ir, guard.no));
        return;
    }
    if (syntax->verb == PV_VERB_COST) {
        pv_lower_cost(c, frame, syntax, pv_need_condition(c, lower_guard(c, syntax)));
        return;
    }
    pv_value demand = lower_demand(c, syntax), guard = lower_guard(c, syntax);
    if (syntax->verb == PV_VERB_AVOID) guard = pv_need_condition(c, guard);
    const pv_expr *where = syntax->when     ? syntax->when
                           : syntax->unless ? syntax->unless
                                            : syntax->subject;
    pv_value claim = pv_either(c, where, pv_not(c, guard), demand);
    if (claim.kind == PV_KIND_ERROR) return;
    if (claim.kind == PV_KIND_LIMITS && frame->rows)
        refuse_named_rows(c, syntax, "an aggregate");
    else if (claim.kind == PV_KIND_LIMITS)
        emit_limits(c, frame, syntax, claim.demands[0]);
    else if (syntax->verb == PV_VERB_EXPECT)
        emit_limits(c, frame, syntax, (pv_demands){0});
    else if (syntax->verb == PV_VERB_AVOID)
        pv_emit_statement(c, frame, syntax, PV_STATEMENT_AVOID, claim.node);
    else
        pv_emit_statement(c, frame, syntax, kind_in(frame), claim.node);
}

// A statement is never dropped in silence: if it gave nothing, a mistake must say why.
static void check_lowered(pv_compiler *c, pv_place place, bool lowered) {
    if (!lowered && !c->reporter.mistakes && !pv_halted(c, place))
        pv_mistake(&c->reporter, place, "this depends on a declaration that depends on itself");
}

void pv_lower_statement(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax) {
    pv_context outer = c->at, inner = outer;
    pv_statement_kind kind = kind_in(frame);
    if (kind == PV_STATEMENT_PAIRS || kind == PV_STATEMENT_NEIGHBOURS) inner.view = PV_VIEW_PAIR;
    if (syntax->verb == PV_VERB_EXPECT) inner.view = PV_VIEW_AVERAGE;
    if (syntax->verb == PV_VERB_COST) inner.view = PV_VIEW_COST;
    size_t before = c->program->statement_count;
    pv_set_context(c, inner);
    if (syntax->verb == PV_VERB_RISES || syntax->verb == PV_VERB_FALLS)
        pv_lower_order(c, frame, syntax);
    else if (fits_frame(c, frame, syntax))
        lower_statement(c, frame, syntax);
    pv_set_context(c, outer);
    check_lowered(c, syntax->place, frame->checks_only || c->program->statement_count > before);
}

void pv_lower_test(pv_compiler *c, const pv_declaration *test) {
    const pv_statement_syntax *syntax = test->statements;
    pv_program *program = c->program;
    uint32_t labels = pv_set_of_values(c, pv_lower(c, syntax->subject), c->labels);
    pv_value guard = pv_need_condition(c, lower_guard(c, syntax));
    bool sound = labels != PV_NONE && guard.kind != PV_KIND_ERROR;
    check_lowered(c, test->place, sound);
    pv_claim *claim =
        sound ? PV_PUSH(&program->arena, program->claims, program->claim_count) : NULL;
    if (!claim) return;
    *claim = (pv_claim){.title = pv_arena_text(&program->arena, test->name->text),
                        .always = syntax->verb == PV_VERB_ALWAYS,
                        .labels = labels,
                        .condition = guard.node,
                        .place = test->place};
}
