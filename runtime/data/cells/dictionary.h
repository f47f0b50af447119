// Numbers distinct texts from 0 and keeps them end to end, as a text column's dictionary needs
// them. Starts as {0}.
#ifndef PV_DATA_DICTIONARY_H
#define PV_DATA_DICTIONARY_H

#include "runtime/base/buffer.h"

typedef struct pv_dictionary {
    pv_buffer bytes;
    int64_t *offsets;
    size_t count, capacity;
    uint64_t *slots; // the hash's high half, then the number plus 1
    size_t slot_count;
    pv_column column;
} pv_dictionary;

// The text's number, new or old; -1 when memory runs out.
int32_t pv_dictionary_add(pv_dictionary *dictionary, pv_text text);
// The text's number, or -1.
int32_t pv_dictionary_find(const pv_dictionary *dictionary, pv_text text);
// Valid until the dictionary next changes.
const pv_column *pv_dictionary_column(pv_dictionary *dictionary);
// Frees what only pv_dictionary_add needs.
void pv_dictionary_seal(pv_dictionary *dictionary);
void pv_dictionary_clear(pv_dictionary *dictionary);
void pv_dictionary_free(pv_dictionary *dictionary);

#endif
