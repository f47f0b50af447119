// Numbers expressions and statements so that, within a program or between two, those with one
// number mean the same. Names and the order of declarations do not count.
#ifndef PV_PROVE_SHAPES_H
#define PV_PROVE_SHAPES_H

#include "compiler/prove/space.h"
#include "runtime/base/names.h"

// Starts as `{.space = space}`.
typedef struct pv_shapes {
    const pv_space *space;
    pv_names known;
    pv_arena arena; // `failed` says whether memory ran out
    uint32_t *nodes[2];
    uint32_t **fields[2];
} pv_shapes;

uint32_t pv_shape_of_node(pv_shapes *shapes, size_t side, pv_node_id id);
uint32_t pv_shape_of_field(pv_shapes *shapes, size_t side, uint32_t table, uint32_t field);
uint32_t pv_shape_of_statement(pv_shapes *shapes, size_t side, const pv_statement *statement);
void pv_shapes_free(pv_shapes *shapes);

#endif
