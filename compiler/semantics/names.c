// What names stand for: variables, inputs, definitions, and what follows a dot.
#include "compiler/semantics/compiler.h"

static pv_symbol *find_in(const pv_symbols *symbols, pv_text name) {
    int32_t number = pv_names_find(&symbols->names, name.data, name.size);
    return number < 0 ? NULL : &symbols->items[number];
}

static bool is_function(const pv_symbol *symbol) {
    return symbol && symbol->declaration->kind == PV_DECLARE_FUNCTION;
}

// A file's own names win over the library's, and the library never sees them.
pv_symbol *pv_find_symbol(const pv_compiler *c, const pv_expr *name) {
    pv_symbol *own = pv_in_library(c, name->place) ? NULL : find_in(&c->own, name->text);
    return own ? own : find_in(&c->library, name->text);
}

// Only a function can be called, so an input called `month` or `kg` hides none.
pv_symbol *pv_find_function(const pv_compiler *c, const pv_expr *name) {
    pv_symbol *symbol = pv_find_symbol(c, name);
    if (is_function(symbol) || (symbol && symbol->declaration->broken)) return symbol;
    symbol = find_in(&c->library, name->text);
    return is_function(symbol) ? symbol : NULL;
}

pv_value pv_lower_name(pv_compiler *c, const pv_expr *name) {
    for (const pv_local *local = c->at.locals; local && pv_ir_spend(&c->ir, 1);
         local = local->outer) {
        if (!pv_text_equal(local->name->text, name->text)) continue;
        c->moving_reads += local->moves;
        pv_note_mention(c, (pv_mention){name->place, local->name->place, PV_MENTIONS_NAME});
        pv_value value = local->value;
        value.indirect = true;
        if (!pv_in_library(c, name->place)) value.origin = name;
        return value;
    }
    return (pv_value){.kind = PV_KIND_WORD, .index = c->at.view, .literal = name, .origin = name};
}

static pv_value refuse_without_row(pv_compiler *c, const pv_expr *name) {
    pv_shown shown = pv_quote(c, name->place);
    const pv_expr *use = c->at.use ? c->at.use : name;
    if (use == name)
        pv_mistake(&c->reporter, name->place,
                   "this rule names two rows, so `%s` must say whose it is", shown.text);
    else
        pv_mistake(&c->reporter, use->place,
                   "this rule names two rows, and `%s` reads `%s` of neither",
                   pv_quote(c, use->place).text, shown.text);
    if (use->kind == PV_EXPR_CALL)
        pv_advise(&c->reporter, "pass the row, or its `%s`, to the function", shown.text);
    else
        pv_advise(&c->reporter, "put a row's name first, as in `a.%s`",
                  pv_quote(c, use->place).text);
    return pv_error_value();
}

static pv_value label_in(pv_compiler *c, uint32_t slot) {
    return pv_member_value(c->labels, pv_ir_leaf(&c->ir, PV_OP_LABEL, slot, 0));
}

pv_value pv_lower_label(pv_compiler *c, const pv_expr *expr) {
    if (c->at.view == PV_VIEW_PAIR) return refuse_without_row(c, expr);
    return label_in(c, c->at.view == PV_VIEW_SECOND);
}

static pv_value input_value(pv_compiler *c, const pv_symbol *symbol, uint32_t slot) {
    const pv_input *input = &c->program->inputs[symbol->input];
    pv_kind kind = pv_input_kind(input->type);
    if (kind == PV_KIND_VECTOR)
        return (pv_value){.kind = kind, .node = slot, .index = symbol->input};
    pv_node_id node = pv_ir_input(&c->ir, symbol->input, slot);
    if (kind == PV_KIND_CONDITION) return pv_condition_of_flag(c, node);
    return (pv_value){.kind = kind,
                      .exact = input->flags & PV_INPUT_EXACT,
                      .node = node,
                      .domain = symbol->domain};
}

static pv_value defined_value(pv_compiler *c, pv_symbol *symbol, const pv_expr *use,
                              pv_viewpoint view) {
    if (view == PV_VIEW_PAIR && symbol->pair_of != c->program->rule_count)
        symbol->has_value[view] = false;
    if (symbol->has_value[view]) return symbol->values[view];
    if (symbol->busy)
        return pv_refuse(c, use->place, "`%s` is defined in terms of itself",
                         pv_show_text(use->text).text);
    pv_context outer = c->at;
    pv_place call = c->reporter.call;
    if (!pv_in_library(c, use->place)) c->reporter.call = use->place;
    pv_set_context(c, (pv_context){.view = view, .use = outer.use ? outer.use : use});
    symbol->used = symbol->busy = true;
    pv_value value = pv_lower(c, symbol->definition);
    // `let x = x` can only mean a label or value, and a `param` never names anything else.
    bool is_value = symbol->declaration->kind == PV_DECLARE_PARAM ||
                    (value.kind == PV_KIND_WORD && pv_find_symbol(c, value.literal) == symbol);
    if (value.kind == PV_KIND_WORD && is_value && pv_domain_holding(c, value.literal->text))
        value = (pv_value){.kind = PV_KIND_TEXT,
                           .node = pv_ir_text(&c->ir, value.literal->text),
                           .literal = value.literal};
    value = pv_resolve(c, value);
    symbol->busy = false;
    pv_set_context(c, outer);
    c->reporter.call = call;
    if (view == PV_VIEW_ROW && (value.kind == PV_KIND_NUMBER || value.kind == PV_KIND_DATE)) {
        pv_program *program = c->program;
        pv_let *let = PV_PUSH(&program->arena, program->lets, program->let_count);
        if (let) *let = (pv_let){pv_arena_text(&program->arena, use->text).data, value.node};
    }
    value.indirect = symbol->has_value[view] = true;
    if (view == PV_VIEW_PAIR) symbol->pair_of = c->program->rule_count;
    return symbol->values[view] = value;
}

static pv_value symbol_value(pv_compiler *c, pv_symbol *symbol, const pv_expr *use,
                             pv_viewpoint view) {
    if (symbol->declaration->broken) return pv_error_value();
    // The rows of a group agree on what stands after `per`.
    if (view == PV_VIEW_PAIR && symbol->key_of == c->program->rule_count) view = PV_VIEW_ROW;
    switch (symbol->declaration->kind) {
    case PV_DECLARE_INPUT:
        if (view == PV_VIEW_PAIR) return refuse_without_row(c, use);
        return pv_prepare(c, symbol) ? input_value(c, symbol, view == PV_VIEW_SECOND)
                                     : pv_error_value();
    case PV_DECLARE_TABLE:
        if (!pv_prepare(c, symbol)) return pv_error_value();
        return (pv_value){.kind = PV_KIND_TABLE, .table = symbol->table};
    case PV_DECLARE_FUNCTION:
        pv_mistake(&c->reporter, use->place, "`%s` is a function", pv_show_text(use->text).text);
        pv_advise(&c->reporter, "write `%s(...)`", pv_show_text(use->text).text);
        return pv_error_value();
    default: return defined_value(c, symbol, use, view);
    }
}

pv_value pv_symbol_value(pv_compiler *c, pv_symbol *symbol, const pv_expr *use, pv_viewpoint view) {
    if (!pv_enter(c, use->place)) return pv_error_value();
    pv_note_mention(c,
                    (pv_mention){use->place, symbol->declaration->name->place, PV_MENTIONS_NAME});
    pv_value value = symbol_value(c, symbol, use, view);
    value.origin = use;
    pv_leave(c);
    return value;
}

bool pv_need_expect(pv_compiler *c, const pv_expr *name, pv_viewpoint view) {
    if (view == PV_VIEW_AVERAGE) return true;
    pv_place place = c->at.use ? c->at.use->place : name->place;
    pv_mistake(&c->reporter, place, "only `expect`%s can read `%s`",
               strcmp(name->text.data, "truth") == 0 ? " and `cost`" : "", name->text.data);
    pv_advise(&c->reporter, "other rules must hold when predicting, where it is not known");
    return false;
}

static bool sees(pv_viewpoint view, pv_op measured) {
    return view == PV_VIEW_AVERAGE || (view == PV_VIEW_COST && measured == PV_OP_TRUTH);
}

pv_op pv_measured_op(pv_text name) {
    static const pv_op ops[] = {PV_OP_TRUTH, PV_OP_LOSS, PV_OP_HINGE, PV_OP_SHIFT};
    for (size_t i = 0; i < PV_COUNT(ops); i++) {
        if (strcmp(name.data, pv_ops[ops[i]].name) == 0) return ops[i];
    }
    return PV_OP_FALSE;
}

pv_value pv_resolve(pv_compiler *c, pv_value value) {
    if (value.kind != PV_KIND_WORD) return value;
    const pv_expr *name = value.literal;
    pv_symbol *symbol = pv_find_symbol(c, name);
    pv_op op = symbol ? PV_OP_FALSE : pv_measured_op(name->text);
    pv_value meaning = value;
    if (symbol) {
        meaning = pv_symbol_value(c, symbol, name, value.index);
    } else if (op != PV_OP_FALSE && (sees(value.index, op) || !pv_domain_holding(c, name->text))) {
        if (!sees(value.index, op) && !pv_need_expect(c, name, value.index))
            return pv_error_value();
        pv_node_id node = pv_ir_leaf(&c->ir, op, 0, 0);
        meaning = op == PV_OP_TRUTH ? pv_member_value(c->truths, node) : pv_number_value(node);
    }
    meaning.origin = value.origin;
    return meaning;
}

static bool is_plainly_a_condition(const pv_expr *expr) {
    while (expr->kind == PV_EXPR_GROUP) expr = expr->args.items[0];
    return expr->kind >= PV_EXPR_EQUAL ||
           (expr->kind >= PV_EXPR_ANY && expr->kind <= PV_EXPR_AND) || expr->kind == PV_EXPR_NOT;
}

bool pv_names_a_value(pv_compiler *c, pv_value word) {
    pv_symbol *symbol = pv_find_symbol(c, word.literal);
    if (!symbol)
        return sees(word.index, PV_OP_TRUTH) && pv_measured_op(word.literal->text) == PV_OP_TRUTH;
    pv_declaration_kind kind = symbol->declaration->kind;
    if (symbol->busy || symbol->declaration->broken || kind == PV_DECLARE_FUNCTION ||
        kind == PV_DECLARE_TABLE)
        return false;
    if (kind != PV_DECLARE_INPUT && is_plainly_a_condition(symbol->definition)) return false;
    pv_viewpoint view = word.index == PV_VIEW_PAIR ? PV_VIEW_ROW : word.index;
    pv_kind is = pv_symbol_value(c, symbol, word.literal, view).kind;
    return is == PV_KIND_MEMBER || is == PV_KIND_TEXT || is == PV_KIND_LIST || is == PV_KIND_WORD ||
           is == PV_KIND_CHOICE || is == PV_KIND_TABLE || pv_is_collection(is);
}

static pv_value row_field(pv_compiler *c, uint32_t slot, const pv_expr *name) {
    if (!name->quoted && strcmp(name->text.data, "label") == 0) return label_in(c, slot);
    pv_symbol *symbol = pv_find_symbol(c, name);
    if (symbol) return pv_symbol_value(c, symbol, name, slot ? PV_VIEW_SECOND : PV_VIEW_ROW);
    pv_report_unknown(c, name);
    return pv_error_value();
}

uint32_t pv_find_field(pv_compiler *c, const pv_declared_table *table, pv_text word,
                       uint32_t *twin) {
    bool former =
        c->program->sources.former & PV_FORMER_CHECKS; // The first that matched was taken.
    pv_text key = pv_text_header_key(word, &c->scratch);
    uint32_t first = PV_NONE, second = PV_NONE;
    *twin = PV_NONE;
    for (uint32_t i = 0; i < table->field_count && pv_ir_spend(&c->ir, 1); i++) {
        if (!pv_text_equal(table->fields[i].key, key)) continue;
        if (former || pv_text_is(word, table->fields[i].name)) return i;
        if (first == PV_NONE)
            first = i;
        else
            second = i;
    }
    *twin = second;
    return first;
}

static uint32_t need_field(pv_compiler *c, const pv_declared_table *table, const pv_expr *name) {
    uint32_t twin, field = pv_find_field(c, table, name->text, &twin);
    if (twin != PV_NONE) {
        pv_mistake(&c->reporter, name->place, "`%s` could mean the column `%s` or `%s`",
                   pv_show_text(name->text).text,
                   pv_show_text(pv_text_of(table->fields[field].name)).text,
                   pv_show_text(pv_text_of(table->fields[twin].name)).text);
        pv_advise(&c->reporter, "write one as its header is spelt, in backticks");
        return PV_NONE;
    }
    if (field != PV_NONE) return field;
    pv_suggestion suggestion = {.word = name->text};
    for (size_t i = 0; i < table->field_count; i++)
        pv_suggestion_offer(&suggestion, table->fields[i].key);
    if (table == c->labels->table)
        pv_mistake(&c->reporter, name->place, "the labels have no attribute `%s`",
                   pv_show_text(name->text).text);
    else
        pv_mistake(&c->reporter, name->place, "table `%s` has no column `%s`",
                   pv_show_text(pv_text_of(table->name)).text, pv_show_text(name->text).text);
    pv_suggest(&c->reporter, suggestion);
    return PV_NONE;
}

static pv_value table_field(pv_compiler *c, pv_declared_table *table, const pv_value *row,
                            const pv_expr *name) {
    uint32_t field = need_field(c, table, name);
    if (field == PV_NONE) return pv_error_value();
    table->fields[field].read = true;
    if (row) return pv_cell(c, table, field, row->node);
    return (pv_value){.kind = PV_KIND_COLUMN, .index = field, .table = table};
}

// A value of another category, or an item of a list of labels, may spell a label.
static pv_value attribute(pv_compiler *c, pv_value owner, const pv_expr *name) {
    if (strcmp(name->text.data, "name") == 0) return pv_need_text(c, owner);
    pv_domain *labels = owner.domain->table ? owner.domain : c->labels;
    if (labels->broken && c->reporter.mistakes) return pv_error_value();
    if (owner.domain->id != labels->id || !labels->table) {
        pv_mistake(&c->reporter, name->place, "%s no attribute `%s`",
                   owner.domain->id == labels->id ? "the labels have" : "a category's values have",
                   pv_show_text(name->text).text);
        pv_advise(&c->reporter, "attributes are the columns of `labels COLUMN from \"file.csv\"`");
        return pv_error_value();
    }
    if (owner.kind == PV_KIND_TEXT) owner.node = pv_position_of(c, owner.node, labels);
    return table_field(c, labels->table, &owner, name);
}

pv_value pv_lower_field(pv_compiler *c, const pv_expr *expr) {
    const pv_expr *name = expr->args.items[1];
    pv_value owner = pv_resolve(c, pv_lower(c, expr->args.items[0]));
    pv_value first = owner;
    while (first.kind == PV_KIND_CHOICE) first = pv_value_part(first, 0);
    if (first.literal && pv_domain_find(c, c->labels, first.literal->text) >= 0)
        owner = pv_settle(c, owner, c->labels);
    owner = pv_plain(c, owner);
    switch (owner.kind) {
    case PV_KIND_ERROR: return owner;
    case PV_KIND_ROW: return row_field(c, owner.index, name);
    case PV_KIND_RECORD: return table_field(c, owner.table, &owner, name);
    case PV_KIND_TABLE: return table_field(c, owner.table, NULL, name);
    case PV_KIND_MEMBER: return attribute(c, owner, name);
    default: break;
    }
    if (owner.kind == PV_KIND_TEXT && owner.domain) return attribute(c, owner, name);
    if (owner.kind == PV_KIND_DOMAIN && owner.domain->table)
        return table_field(c, owner.domain->table, NULL, name);
    return pv_refuse(c, name->place, "`%s` is %s, which has no `.%s`",
                     pv_quote(c, owner.origin->place).text, pv_kind_name(c, owner),
                     pv_show_text(name->text).text);
}
