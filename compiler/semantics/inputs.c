// Which inputs an expression reads, and what lowering it asks of their cells.
#include <math.h>

#include "compiler/semantics/compiler.h"

bool pv_is_same_column(pv_compiler *c, const char *a, const char *b) {
    if (!a || !b) return false;
    pv_buffer own = {0};
    pv_text key = pv_text_header_key(pv_text_of(a), &own);
    bool same = pv_text_equal(key, pv_text_header_key(pv_text_of(b), &c->scratch));
    c->reporter.failed |= own.failed;
    pv_buffer_free(&own);
    return same;
}

const bool *pv_inputs_read(pv_compiler *c, pv_node_id node) {
    if (!pv_ir_spend(&c->ir, (node + c->program->input_count) / 16)) return NULL;
    bool *read = PV_NEW(&c->arena, bool, c->program->input_count);
    c->arena.failed |= read && !pv_node_mark_inputs(c->program, node, read);
    return c->arena.failed ? NULL : read;
}

uint32_t pv_input_of(const pv_compiler *c, pv_value value) {
    if (value.kind == PV_KIND_VECTOR) return value.index;
    if (!pv_is_cell(value.kind)) return PV_NONE;
    pv_node node = pv_ir_node(&c->ir, value.node);
    if (value.kind == PV_KIND_CONDITION) {
        if (node.op != PV_OP_EQUAL) return PV_NONE;
        node = pv_ir_node(&c->ir, node.args[0]);
    }
    if (node.op != PV_OP_INPUT) return PV_NONE;
    bool is_bool = c->program->inputs[node.refs[0]].type == PV_INPUT_BOOL;
    return is_bool == (value.kind == PV_KIND_CONDITION) ? node.refs[0] : PV_NONE;
}

void pv_flag_input(pv_compiler *c, uint32_t input, pv_input_type type, uint32_t flag) {
    pv_input *declared = &c->program->inputs[input];
    if (declared->type == type && !c->only_checks &&
        !(c->program->sources.former & PV_FORMER_CHECKS))
        declared->flags |= flag;
}

// Past 2^53 a double cannot tell an id from its neighbour.
void pv_note_identity(pv_compiler *c, pv_node_id number, double other) {
    pv_node node = pv_ir_node(&c->ir, number);
    if (node.op == PV_OP_INPUT && !(fabs(other) < 0x1p53))
        pv_flag_input(c, node.refs[0], PV_INPUT_NUMBER, PV_INPUT_IDENTIFIES);
}
