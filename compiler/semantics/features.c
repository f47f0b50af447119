// `feature`: what the learner sees beside the data's own columns.
#include <math.h>

#include "compiler/semantics/compiler.h"
#include "runtime/rules/order.h"

static void add(pv_compiler *c, const pv_expr *expr, pv_feature feature) {
    pv_program *program = c->program;
    pv_input *input = &feature.input;
    input->name = input->header = pv_arena_string(&program->arena, input->header);
    feature.place = expr->place;
    for (size_t i = 0; input->name && i < program->feature_count; i++) {
        const pv_feature *other = &program->features[i];
        if (!pv_ir_spend(&c->ir, 1)) return;
        if (feature.node == PV_NONE || other->node != feature.node ||
            other->input.type != input->type || other->runs.shortest != feature.runs.shortest ||
            other->runs.longest != feature.runs.longest)
            continue;
        pv_warn(&c->reporter, expr->place, "this is a feature already, from line %u",
                other->place.line);
        return;
    }
    pv_feature *added =
        input->name ? PV_PUSH(&program->arena, program->features, program->feature_count) : NULL;
    if (added) *added = feature;
}

static bool may_read(pv_compiler *c, const pv_expr *expr, const char *header) {
    const pv_program *program = c->program;
    const char *why =
        pv_is_same_column(c, header, program->label.header) ? "it is the label" : NULL;
    if (pv_is_same_column(c, header, program->truth.header)) why = "it is the truth";
    for (size_t i = 0; i < program->hidden_count && pv_ir_spend(&c->ir, 1); i++)
        if (pv_is_same_column(c, header, program->hidden[i])) why = "the rules hide it";
    if (why)
        pv_mistake(&c->reporter, expr->place, "a feature cannot read `%s`: %s",
                   pv_show_text(pv_text_of(header)).text, why);
    return !why;
}

static void name_column(pv_compiler *c, const pv_expr *expr, const char *header) {
    if (header && may_read(c, expr, header))
        add(c, expr, (pv_feature){pv_input_plain(header, PV_INPUT_TEXT), .node = PV_NONE});
}

static bool check_reads(pv_compiler *c, const pv_expr *expr, pv_node_id node) {
    const pv_program *program = c->program;
    unsigned reads = pv_ir_node(&c->ir, node).reads;
    if (reads != PV_READS_ROW) {
        pv_mistake(&c->reporter, expr->place, "`%s` %s, so it cannot be a feature",
                   pv_quote(c, expr->place).text,
                   reads ? "is not known from the inputs alone" : "is the same on every row");
        return false;
    }
    const bool *read = pv_inputs_read(c, node);
    bool sound = read != NULL;
    for (uint32_t i = 0; sound && i < program->input_count; i++) {
        if (!read[i]) continue;
        sound = may_read(c, expr, program->inputs[i].header);
        if (sound && pv_order_find(program, i))
            sound = pv_mistake(&c->reporter, expr->place,
                               "a feature cannot read `%s`: the label must rise or fall with it",
                               pv_show_text(pv_text_of(program->inputs[i].name)).text);
    }
    return sound;
}

static bool read_runs(pv_compiler *c, const pv_expr *range, pv_runs *out) {
    double ends[2] = {0};
    for (size_t i = 0; range->kind == PV_EXPR_RANGE && i < 2; i++) {
        if (!pv_need_constant(c, pv_need_number(c, pv_lower(c, range->args.items[i])), &ends[i]))
            return false;
    }
    if (ends[0] >= 1 && ends[0] <= ends[1] && ends[1] <= PV_LONGEST_RUN &&
        ends[0] == floor(ends[0]) && ends[1] == floor(ends[1])) {
        *out = (pv_runs){(uint32_t)ends[0], (uint32_t)ends[1]};
        return true;
    }
    pv_mistake(&c->reporter, range->place,
               "the lengths are a range of whole numbers within 1..%d, such as 2..4",
               PV_LONGEST_RUN);
    return false;
}

pv_value pv_lower_characters(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    if (call != c->feature) {
        pv_mistake(&c->reporter, call->place, "`%s` stands only by itself after `feature`",
                   self->name);
        pv_advise(&c->reporter, "to count a text's characters, write `length`");
        return pv_error_value();
    }
    pv_value text = pv_need_text(c, pv_lower_argument(c, call, 0));
    return read_runs(c, call->args.items[2], &c->runs) ? text : pv_error_value();
}

static void describe_values(pv_compiler *c, const pv_domain *domain, pv_input *input) {
    pv_text *values = PV_NEW(&c->program->arena, pv_text, domain->count);
    for (size_t i = 0; values && i < domain->count; i++)
        values[i] = pv_arena_text(&c->program->arena, domain->values[i]);
    input->type = PV_INPUT_CATEGORY;
    input->values = values;
    input->value_count = domain->count;
}

static void derive(pv_compiler *c, const pv_expr *expr, pv_value value) {
    pv_shown name = pv_quote(c, expr->place);
    pv_feature feature = {pv_input_plain(name.text, PV_INPUT_NUMBER), value.node, c->runs, {0}};
    if (value.kind == PV_KIND_DATE) feature.input.type = PV_INPUT_DATE;
    if (value.kind == PV_KIND_MOMENT) feature.input.type = PV_INPUT_DATETIME;
    if (value.kind == PV_KIND_MEMBER) describe_values(c, value.domain, &feature.input);
    if (value.kind == PV_KIND_CONDITION) {
        feature.input.type = PV_INPUT_BOOL;
        feature.node = pv_flag_of_condition(c, value);
    }
    if (value.kind == PV_KIND_TEXT) {
        // Folded here and exact from then on, so that the end of "banana" is no missing marker.
        feature.input.type = PV_INPUT_TEXT;
        feature.input.flags |= PV_INPUT_EXACT;
        if (!value.exact) feature.node = pv_ir_unary(&c->ir, PV_OP_FOLD, value.node);
    }
    if (!pv_halted(c, expr->place) && check_reads(c, expr, feature.node)) add(c, expr, feature);
}

static void lower_feature(pv_compiler *c, const pv_expr *expr) {
    if (expr->kind == PV_EXPR_TEXT || (expr->kind == PV_EXPR_NAME && !pv_find_symbol(c, expr) &&
                                       !pv_text_is(expr->text, "truth"))) {
        name_column(c, expr, expr->text.data);
        return;
    }
    c->feature = expr;
    c->runs = (pv_runs){0};
    pv_value value = pv_plain(c, pv_lower(c, expr));
    c->feature = NULL;
    if (value.kind == PV_KIND_ERROR) return;
    const pv_symbol *symbol = expr->kind == PV_EXPR_NAME ? pv_find_symbol(c, expr) : NULL;
    if (symbol && symbol->declaration->kind == PV_DECLARE_INPUT)
        name_column(c, expr, c->program->inputs[symbol->input].header);
    else if (pv_is_single(value.kind))
        derive(c, expr, value);
    else
        pv_wrong_kind(c, value, "one value for each row");
}

static void lower_line(pv_compiler *c, const pv_declaration *declaration) {
    if (declaration->kind != PV_DECLARE_FEATURE || declaration->broken) return;
    pv_set_context(c, (pv_context){0});
    for (size_t i = 0; i < declaration->list.count && !pv_halted(c, declaration->place); i++)
        lower_feature(c, declaration->list.items[i]);
}

// After the rules, so that no feature asks more of an input's cells than they do.
void pv_lower_features(pv_compiler *c) {
    c->only_checks = true;
    pv_each_declaration(c, lower_line);
}
