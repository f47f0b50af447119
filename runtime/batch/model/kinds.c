// Sorts rows into kinds by the values of the label-free parts of some nodes.
#include "runtime/batch/model/kinds.h"

#include "runtime/base/memory.h"

bool pv_kinds_watch(pv_kinds *kinds, const pv_program *program, pv_node_id id) {
    if (id == PV_NONE) return true;
    const pv_node *node = &program->nodes[id];
    if (!(node->reads & (PV_READS_ROW | PV_READS_SECOND_ROW))) return true;
    if (pv_names_find(&kinds->visited, &id, sizeof id) >= 0) return true;
    if (pv_names_add(&kinds->visited, &id, sizeof id) < 0) return false;

    bool stands_alone = !(node->reads & (PV_READS_LABEL | PV_READS_SECOND_LABEL)) &&
                        !node->variables && node->type != PV_TYPE_LIST;
    if (stands_alone || node->op == PV_OP_INPUT) {
        if (!PV_RESERVE(kinds->probes, kinds->probe_capacity, kinds->probe_count + 1)) return false;
        kinds->probes[kinds->probe_count++] = id;
        return true;
    }
    for (size_t arg = 0; arg < pv_ops[node->op].arity; arg++)
        if (!pv_kinds_watch(kinds, program, node->args[arg])) return false;
    return true;
}

int32_t pv_kinds_find(pv_kinds *kinds, const pv_layout *layout, const pv_point *at) {
    if (!kinds->probe_count) return 0;
    pv_buffer *signature = &kinds->signature;
    pv_buffer_clear(signature);
    for (size_t probe = 0; probe < kinds->probe_count; probe++) {
        const pv_node *node = &layout->program->nodes[kinds->probes[probe]];
        if (node->type == PV_TYPE_LIST) {
            const int32_t *codes = pv_column_codes(&layout->table->columns[node->refs[0]]);
            pv_buffer_add(signature, &codes[at->rows[node->refs[1]]], sizeof *codes);
        } else {
            pv_value_signature(layout->program, layout->evaluator, kinds->probes[probe], at,
                               signature);
        }
    }
    return signature->failed ? -1 : pv_names_add(&kinds->seen, signature->data, signature->size);
}

void pv_kinds_free(pv_kinds *kinds) {
    free(kinds->probes);
    pv_names_free(&kinds->visited);
    pv_names_free(&kinds->seen);
    pv_buffer_free(&kinds->signature);
    *kinds = (pv_kinds){0};
}
