// Lowers each rule: opens the scopes in its head, outermost first, then lowers its statements.
#include "compiler/semantics/compiler.h"

static void open_scopes(pv_compiler *c, const pv_declaration *rule, size_t next, pv_frame frame);

static void open_each(pv_compiler *c, const pv_declaration *rule, size_t next, pv_frame frame) {
    const pv_scope_syntax *scope = &rule->scopes.items[next];
    pv_value subject = frame.checks_only ? pv_error_value() : pv_lower_subject(c, scope->subject);
    pv_parts members = {0};
    if (subject.kind == PV_KIND_TABLE)
        members.count = subject.table->rows;
    else
        pv_list_members(c, subject, NULL, &members);
    if (members.count * rule->statement_count > PV_MAX_STATEMENTS - c->program->statement_count)
        pv_refuse_statements(c, scope->place);

    pv_local local = {scope->names[0], pv_error_value(), c->at.locals,
                      subject.kind != PV_KIND_TABLE};
    const char *outer = frame.binding;
    size_t mistakes = c->reporter.mistakes;
    c->at.locals = &local;
    // The statements are checked even if there is nothing to repeat them for.
    frame.checks_only |= members.count == 0;
    if (members.count == 0) open_scopes(c, rule, next + 1, frame);
    for (size_t i = 0;
         i < members.count && c->reporter.mistakes == mistakes && pv_ir_spend(&c->ir, 8); i++) {
        if (members.items)
            local.value = members.items[i];
        else
            local.value = (pv_value){PV_KIND_RECORD, .node = pv_ir_number(&c->ir, (double)i),
                                     .origin = subject.origin, .table = subject.table};
        frame.binding = pv_arena_printf(
            &c->program->arena, "%s%s%s = %s%s", outer ? outer : "", outer ? ", " : "",
            pv_show_text(local.name->text).text, members.items ? "" : "row ",
            members.items ? pv_show_value(c, local.value).text : pv_show_count(i + 1).text);
        open_scopes(c, rule, next + 1, frame);
    }
    for (size_t i = 0; members.items && i < members.count && c->reporter.mistakes == mistakes; i++)
        pv_check_words(c, members.items[i]);
    c->at.locals = local.outer;
}

static void open_groups(pv_compiler *c, const pv_declaration *rule, size_t next, pv_frame frame) {
    enum { NODES_PER_KEY = 5 };
    const pv_scope_syntax *scope = &rule->scopes.items[next];
    size_t most = frame.per_count + scope->columns.count;
    pv_key *per = PV_NEW(&c->arena, pv_key, most);
    pv_node_id *keyed = PV_NEW(&c->arena, pv_node_id, NODES_PER_KEY * most);
    if (!per || !keyed || !pv_ir_spend(&c->ir, 2 * most)) return;
    if (frame.per_count) {
        memcpy(per, frame.per, frame.per_count * sizeof *per);
        memcpy(keyed, frame.keyed, frame.keyed_count * sizeof *keyed);
    }
    frame.per = per;
    frame.keyed = keyed;
    for (size_t i = 0; i < scope->columns.count; i++) {
        pv_value column = pv_lower(c, scope->columns.items[i]), value = pv_plain(c, column);
        pv_symbol *symbol = column.kind == PV_KIND_WORD ? pv_find_symbol(c, column.literal) : NULL;
        if (symbol) symbol->key_of = c->program->rule_count;
        pv_key *key = &per[frame.per_count];
        frame.faulty |= !pv_lower_key(c, value, key);
        if (frame.faulty) continue;
        frame.per_count++;
        keyed[frame.keyed_count++] = key->node;
        keyed[frame.keyed_count++] = value.node;
        if (value.kind != PV_KIND_CONDITION) continue;
        keyed[frame.keyed_count++] = value.no;
        keyed[frame.keyed_count++] = pv_ir_not(&c->ir, value.node);
        keyed[frame.keyed_count++] = pv_ir_not(&c->ir, value.no);
    }
    open_scopes(c, rule, next + 1, frame);
}

static void open_rows(pv_compiler *c, const pv_declaration *rule, size_t next, pv_frame frame) {
    const pv_scope_syntax *scope = &rule->scopes.items[next];
    const pv_expr *a = scope->names[0], *b = scope->names[1];
    if (b && pv_text_equal(a->text, b->text)) {
        pv_mistake(&c->reporter, b->place, "the two rows need different names");
        return;
    }
    pv_local first = {a, {.kind = PV_KIND_ROW, .index = 0, .origin = a}, c->at.locals, false};
    pv_local second = {b, {.kind = PV_KIND_ROW, .index = 1, .origin = b}, &first, false};
    pv_key order;
    if (scope->subject && pv_lower_key(c, pv_lower(c, scope->subject), &order)) {
        frame.order = &order;
        if (order.shown_as == PV_INPUT_DATE) pv_need_whole_days(c, order.node);
    }
    frame.rows = scope;
    c->at.locals = b ? &second : &first;
    open_scopes(c, rule, next + 1, frame);
    c->at.locals = first.outer;
}

static void open_scopes(pv_compiler *c, const pv_declaration *rule, size_t next, pv_frame frame) {
    if (pv_halted(c, rule->place)) return;
    if (next == rule->scopes.count) {
        for (size_t i = 0; i < rule->statement_count; i++)
            pv_lower_statement(c, &frame, &rule->statements[i]);
        return;
    }
    const pv_scope_syntax *scope = &rule->scopes.items[next];
    if (scope->kind == PV_SCOPE_EACH)
        open_each(c, rule, next, frame);
    else if (scope->kind == PV_SCOPE_PER)
        open_groups(c, rule, next, frame);
    else if (!frame.rows)
        open_rows(c, rule, next, frame);
    else
        pv_mistake(&c->reporter, scope->place, "a rule can name rows only once");
}

void pv_lower_rule(pv_compiler *c, const pv_declaration *declaration) {
    pv_names *names = &c->rule_names;
    pv_program *program = c->program;
    const pv_expr *name = declaration->name;
    int32_t twin = pv_names_find(names, name->text.data, name->text.size);
    if (twin >= 0) {
        pv_report_twice(c, "rule ", name, program->rules[twin].place);
    } else {
        if (!PV_PUSH(&program->arena, program->rules, program->rule_count)) return;
        c->reporter.failed |= pv_names_add(names, name->text.data, name->text.size) < 0;
    }
    pv_rule *rule = &program->rules[program->rule_count - 1];
    rule->name = pv_arena_string(&program->arena, name->text.data);
    rule->reason = pv_arena_text(&program->arena,
                                 declaration->value ? declaration->value->text : pv_text_of(""));
    rule->first_statement = program->statement_count;
    if (twin < 0) rule->place = declaration->place;
    open_scopes(c, declaration, 0, (pv_frame){0});
    rule->statement_count = program->statement_count - rule->first_statement;
    if (rule->statement_count == 0 && !c->reporter.mistakes)
        pv_warn(&c->reporter, name->place, "rule `%s` has nothing to repeat its statements for",
                pv_show_text(name->text).text);
}

static void lower_declaration(pv_compiler *c, const pv_declaration *declaration) {
    if (declaration->broken) return;
    pv_set_context(c, (pv_context){0});
    if (declaration->kind == PV_DECLARE_RULE) pv_lower_rule(c, declaration);
    if (declaration->kind == PV_DECLARE_DECIDE) pv_lower_decision_table(c, declaration);
    if (declaration->kind == PV_DECLARE_TEST) pv_lower_test(c, declaration);
}

void pv_lower_rules(pv_compiler *c) {
    pv_each_declaration(c, lower_declaration);
}
