// Where a foreign model's features come from: an encoding that reads them as the rules do.
#ifndef PV_IMPORT_COLUMNS_H
#define PV_IMPORT_COLUMNS_H

#include "runtime/learn/encoding/encoding.h"
#include "runtime/learn/import/foreign.h"
#include "runtime/learn/import/import.h"

// One feature's place in the encoding.
typedef struct pv_import_place {
    pv_feature_column *column; // NULL for a hidden one, which no tree reads
    uint32_t item;             // within a vector
    uint32_t *codes;           // for a category or bool: the library's code for each value
} pv_import_place;

// `model` is checked, and holds only the nodes that count. `*places` is by feature.
pv_status pv_import_columns(const pv_program *program, pv_foreign *model,
                            const pv_import_options *options, pv_arena *arena,
                            pv_encoding *encoding, pv_import_place **places, pv_error *err);

#endif
