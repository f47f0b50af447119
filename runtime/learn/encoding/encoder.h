// Turns a table's rows into features.
#ifndef PV_LEARN_ENCODING_ENCODER_H
#define PV_LEARN_ENCODING_ENCODER_H

#include "runtime/base/pool.h"
#include "runtime/learn/encoding/encoding.h"

// It borrows the encoding and the binding. Between binds, any number of threads may use it.
typedef struct pv_encoder pv_encoder;

pv_status pv_encoder_new(const pv_encoding *encoding, const pv_binding *binding, pv_encoder **out,
                         pv_error *err);
// Numbers and codes are read when rows are encoded, so they may change; text is read now, and
// so is all that a derived column reads. It allocates only for more text than it has had before.
pv_status pv_encoder_bind(pv_encoder *encoder, const pv_table *table, pv_error *err);
void pv_encoder_free(pv_encoder *encoder);

// The cells of a column of the encoding, in the bound table or derived from it.
const pv_column *pv_encoder_cells(const pv_encoder *encoder, size_t column);

// Whether features have `values`, which are otherwise all 1.
bool pv_encoder_has_values(const pv_encoder *encoder);
// The most sparse entries that a row of the bound table can have.
size_t pv_encoder_most_entries(const pv_encoder *encoder);

// Encodes table rows `first + rows[i]`, for i below `out->rows`, into arrays that have the room.
// Entries go from `out->starts[0]`. A row's indexes rise.
void pv_encoder_fill(const pv_encoder *encoder, size_t first, const uint32_t *rows,
                     const pv_features *out);

// The features of the listed rows, in that order and in the arena.
pv_status pv_encoder_features(const pv_encoder *encoder, const uint32_t *rows, size_t count,
                              pv_pool *pool, pv_arena *arena, pv_features *out, pv_error *err);

#endif
