// Lowers `require label rises with` and `falls with`: one statement for each input.
#include "compiler/semantics/compiler.h"
#include "runtime/rules/order.h"

static bool stands_alone(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax) {
    const pv_expr *guard = syntax->when ? syntax->when : syntax->unless;
    if (!guard && !frame->rows && !frame->per && !frame->binding && !frame->checks_only)
        return true;
    pv_mistake(&c->reporter, guard ? guard->place : syntax->place,
               "an order holds for every pair of rows, so it takes no %s",
               guard ? "`when` or `unless`" : "`for` or `per`");
    if (!guard) pv_advise(&c->reporter, "give it a rule of its own");
    return false;
}

// Another input that reads the same column, or NULL.
static const pv_input *find_twin(pv_compiler *c, const pv_input *input) {
    for (size_t i = 0; i < c->program->input_count; i++) {
        const pv_input *other = &c->program->inputs[i];
        if (other != input && pv_is_same_column(c, input->header, other->header)) return other;
    }
    return NULL;
}

static uint32_t find_input(pv_compiler *c, const pv_expr *written, pv_statement_kind kind) {
    pv_value value = pv_plain(c, pv_lower(c, written));
    if (value.kind == PV_KIND_ERROR) return PV_NONE;
    uint32_t index = pv_input_of(c, value);
    const pv_input *input = index == PV_NONE ? NULL : &c->program->inputs[index];
    pv_shown name = pv_quote(c, written->place);
    if (!input || !pv_input_has_order(input)) {
        pv_mistake(&c->reporter, written->place,
                   "`%s` is not an input that is a number, integer, date, datetime, bool or "
                   "category, so it cannot order the label",
                   name.text);
        return PV_NONE;
    }
    const pv_input *twin = find_twin(c, input);
    const pv_statement *earlier = pv_order_find(c->program, index);
    if (twin) {
        pv_mistake(&c->reporter, written->place,
                   "`%s` cannot order the label, since the input `%s` reads the same column",
                   name.text, pv_show_text(pv_text_of(twin->name)).text);
    } else if (earlier && earlier->kind != kind) {
        pv_mistake(&c->reporter, written->place, "the label cannot both rise and fall with `%s`",
                   name.text);
        pv_advise(&c->reporter, "to keep it from the model, write `hide %s`", name.text);
    } else {
        return index;
    }
    return PV_NONE;
}

void pv_lower_order(pv_compiler *c, const pv_frame *frame, const pv_statement_syntax *syntax) {
    pv_statement_kind kind =
        syntax->verb == PV_VERB_RISES ? PV_STATEMENT_RISES : PV_STATEMENT_FALLS;
    if (!stands_alone(c, frame, syntax)) return;
    for (size_t i = 0; i < syntax->subject->args.count; i++) {
        uint32_t index = find_input(c, syntax->subject->args.items[i], kind);
        if (index == PV_NONE) continue;
        const pv_input *input = &c->program->inputs[index];
        pv_key key = {input->name, pv_ir_input(&c->ir, index, 0), input->type, index};
        if (!pv_emit_statement(c, &(pv_frame){.order = &key}, syntax, kind, PV_NODE_TRUE)) return;
    }
}
