// `{name}` in a rule's reason. A constant is written out now, and any other value for each row.
#include "compiler/semantics/compiler.h"
#include "runtime/rules/reason.h"

// Other braces stay as they are, but one that nearly holds a name is a slip.
static void warn_of_stranger(pv_compiler *c, const pv_expr *name) {
    pv_suggestion suggestion = {.word = name->text};
    for (size_t i = 0; i < c->own.count && pv_ir_spend(&c->ir, 1); i++)
        pv_suggestion_offer(&suggestion, c->own.names.items[i]);
    if (!suggestion.best.data || name->text.size < 3) return;
    pv_warn(&c->reporter, name->place, "`{%s}` in this reason names nothing, so it stays as it is",
            pv_show_text(name->text).text);
    pv_suggest(&c->reporter, suggestion);
}

static bool is_percentage(pv_value value) {
    return value.kind == PV_KIND_NUMBER && value.literal && strchr(value.literal->text.data, '%');
}

void pv_note_percentage(pv_compiler *c, pv_value a, pv_value b) {
    if (is_percentage(a) != is_percentage(b))
        pv_ir_remember(
            &c->ir, (pv_question){PV_ASK_PERCENTAGE, {is_percentage(a) ? b.node : a.node}}, true);
}

static bool judges_rows(const pv_program *program, const pv_rule *rule) {
    for (size_t i = 0; i < rule->statement_count; i++)
        if (!pv_statement_is_learnt(&program->statements[rule->first_statement + i])) return true;
    return false;
}

static pv_reason_value describe_cell(pv_compiler *c, pv_value value) {
    switch (value.kind) {
    case PV_KIND_CONDITION:
        return (pv_reason_value){.node = pv_flag_of_condition(c, value), PV_INPUT_BOOL};
    case PV_KIND_DATE: return (pv_reason_value){.node = value.node, PV_INPUT_DATE};
    case PV_KIND_MOMENT: return (pv_reason_value){.node = value.node, PV_INPUT_DATETIME};
    case PV_KIND_NUMBER: return (pv_reason_value){.node = value.node, PV_INPUT_NUMBER};
    case PV_KIND_LIST: return (pv_reason_value){.node = value.node, PV_INPUT_LIST};
    default: return (pv_reason_value){.node = pv_need_text(c, value).node, PV_INPUT_TEXT};
    }
}

static bool write_constant(pv_compiler *c, pv_reason_value cell, pv_buffer *out) {
    pv_text text;
    double number;
    if (pv_ir_is_text(&c->ir, cell.node, &text))
        pv_buffer_add(out, text.data, text.size);
    else if (pv_ir_is_number(&c->ir, cell.node, &number))
        pv_reason_write_number(number, cell.shown_as, out);
    else
        return false;
    return true;
}

// A set or range of constants: "a, b, 1 to 5".
static bool write_parts(pv_compiler *c, pv_value value, pv_buffer *out) {
    if (is_percentage(value) || (value.kind == PV_KIND_WORD && !pv_find_symbol(c, value.literal))) {
        pv_buffer_add(out, value.literal->text.data, value.literal->text.size);
        return true;
    }
    value = pv_resolve(c, value);
    if (pv_is_single(value.kind)) return write_constant(c, describe_cell(c, value), out);
    if (value.kind != PV_KIND_SET && value.kind != PV_KIND_RANGE) return false;
    bool written = pv_enter(c, value.origin->place);
    if (!written) return false;
    for (size_t i = 0; written && i < value.parts->count; i++) {
        if (i) pv_buffer_puts(out, value.kind == PV_KIND_SET ? ", " : " to ");
        written = write_parts(c, pv_value_part(value, i), out);
    }
    pv_leave(c);
    return written;
}

// `label`, or with a dot one of its attributes.
static pv_value label_value(pv_compiler *c, pv_text rest, pv_place place) {
    pv_expr *expr = pv_expr_new(c, PV_EXPR_LABEL, place, pv_text_of("label"));
    if (rest.size) {
        pv_text name = {rest.data + 1, rest.size - 1};
        expr = pv_expr_add(c, pv_expr_new(c, PV_EXPR_FIELD, place, rest), expr);
        expr = pv_expr_add(c, expr, pv_expr_new(c, PV_EXPR_NAME, place, name));
    }
    return expr ? pv_lower(c, expr) : pv_error_value();
}

// Whether the text between braces stands for a value.
static bool find_value(pv_compiler *c, pv_text inner, pv_place place, pv_value *out) {
    pv_expr *name = pv_expr_new(c, PV_EXPR_NAME, place, inner);
    if (!name) return false;
    pv_symbol *symbol = pv_find_symbol(c, name);
    if (symbol) {
        pv_declaration_kind kind = symbol->declaration->kind;
        if (kind != PV_DECLARE_INPUT && kind != PV_DECLARE_LET && kind != PV_DECLARE_PARAM)
            return false;
        // Under this view no definition is a mistake, whatever it reads.
        *out = pv_symbol_value(c, symbol, name, PV_VIEW_AVERAGE);
        return true;
    }
    pv_expr first = *name;
    first.text.size = strcspn(name->text.data, " .+-*/:(");
    pv_text rest = {inner.data + first.text.size, inner.size - first.text.size};
    bool is_label = pv_text_is(first.text, "label");
    if (is_label && (!rest.size || (*rest.data == '.' && !strpbrk(name->text.data, "+*/(")))) {
        *out = label_value(c, rest, place);
        return true;
    }
    if (is_label || pv_find_symbol(c, &first))
        pv_warn(&c->reporter, place,
                "`{%s}` in this reason stays as it is; name that value with `let`",
                pv_show_text(inner).text);
    else
        warn_of_stranger(c, name);
    return false;
}

// A reason is given to the person whom the decision is about, as a ground for it.
static void refuse_hidden(pv_compiler *c, pv_node_id node, pv_text braced, pv_place place) {
    const pv_program *program = c->program;
    const bool *read = program->hidden_count ? pv_inputs_read(c, node) : NULL;
    for (size_t i = 0; read && i < program->input_count; i++) {
        if (!read[i] || !(program->inputs[i].flags & PV_INPUT_HIDDEN)) continue;
        pv_mistake(&c->reporter, place, "`%s` in this reason would show `%s`, which the rules hide",
                   pv_show_text(braced).text,
                   pv_show_text(pv_text_of(program->inputs[i].name)).text);
        return;
    }
}

// Appends the value if it is a constant, and otherwise `braced`.
static void add_value(pv_compiler *c, pv_rule *rule, pv_text braced, pv_buffer *out) {
    size_t start = out->size;
    pv_value value;
    if (!find_value(c, (pv_text){braced.data + 1, braced.size - 2}, rule->place, &value)) {
        pv_buffer_add(out, braced.data, braced.size);
        return;
    }
    if (value.kind == PV_KIND_CHOICE) value = pv_plain(c, value);
    if (value.kind == PV_KIND_ERROR || write_parts(c, value, out)) return;
    out->size = start;
    pv_buffer_add(out, braced.data, braced.size);
    pv_reason_value cell = pv_is_cell(value.kind) ? describe_cell(c, value) : (pv_reason_value){0};
    bool of_a_row = pv_is_cell(value.kind) &&
                    !(pv_ir_node(&c->ir, cell.node).reads & ~(PV_READS_ROW | PV_READS_LABEL));
    if (!of_a_row || !judges_rows(c->program, rule)) {
        if (of_a_row && c->reporter.mistakes) return; // A faulty rule has no statements.
        pv_warn(&c->reporter, rule->place, "`%s` in this reason stays as it is, since %s",
                pv_show_text(braced).text,
                of_a_row ? "the rule is about no single row" : "it is not one value of a row");
        return;
    }
    refuse_hidden(c, cell.node, braced, rule->place);
    if (value.kind == PV_KIND_NUMBER &&
        pv_ir_recall(&c->ir, (pv_question){PV_ASK_PERCENTAGE, {cell.node}}) != PV_NONE) {
        cell.node = pv_ir_binary(&c->ir, PV_OP_MULTIPLY, cell.node, pv_ir_number(&c->ir, 100));
        pv_buffer_puts(out, "%");
        braced.size++;
    }
    cell.offset = (uint32_t)start;
    cell.size = (uint32_t)braced.size;
    pv_reason_value *added = PV_PUSH(&c->program->arena, rule->values, rule->value_count);
    if (added) *added = cell;
}

static void lower_reason(pv_compiler *c, pv_rule *rule, pv_buffer *out) {
    pv_buffer_clear(out);
    for (const char *at = rule->reason.data; *at && !pv_halted(c, rule->place);) {
        size_t size = 1 + strcspn(at + 1, "{}");
        bool braced = *at == '{' && at[size] == '}';
        if (braced)
            add_value(c, rule, (pv_text){at, size + 1}, out);
        else
            pv_buffer_add(out, at, size);
        at += size + braced;
        if (braced && *at == '%' && out->size && out->data[out->size - 1] == '%')
            at++; // It has its sign.
    }
    rule->reason = pv_arena_text(&c->program->arena, pv_buffer_view(out));
}

// After the rules, so that no reason asks more of an input's cells than they do.
void pv_lower_reasons(pv_compiler *c) {
    if (c->program->sources.former & PV_FORMER_CHECKS) return; // Braces were only text.
    pv_buffer reason = {0};
    c->only_checks = true;
    pv_set_context(c, (pv_context){.view = PV_VIEW_AVERAGE});
    for (size_t i = 0; i < c->program->rule_count; i++) {
        pv_rule *rule = &c->program->rules[i];
        if (memchr(rule->reason.data, '{', rule->reason.size)) lower_reason(c, rule, &reason);
    }
    c->reporter.failed |= reason.failed;
    pv_buffer_free(&reason);
}
