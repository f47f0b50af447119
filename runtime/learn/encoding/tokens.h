// Text and lists as hashed tokens. Only hashes that training saw get a feature, so a model is no
// larger than its data calls for, and holds none of the text.
#ifndef PV_LEARN_ENCODING_TOKENS_H
#define PV_LEARN_ENCODING_TOKENS_H

#include "runtime/base/buffer.h"
#include "runtime/rules/program.h"

// One thread's scratch space. Starts as {0}.
typedef struct pv_tokens {
    uint32_t *hashes; // of the last cell, rising, with repeats
    size_t count, capacity;
    bool missing; // the cell is empty or a missing marker, and not a list
    pv_buffer folded, word;
} pv_tokens;

// A text's tokens are its words, and each other character that is not space. A list's are its
// items. With `runs`, they are the runs of characters in each stretch between spaces, which counts
// a space at each end. Stored models depend on this, so it must never change. False when memory
// runs out.
bool pv_tokens_split(pv_tokens *tokens, const pv_input *input, pv_runs runs, const pv_column *cells,
                     size_t row);
// Makes room to split any exact text of up to so many bytes.
bool pv_tokens_reserve(pv_tokens *tokens, pv_runs runs, size_t longest);
void pv_tokens_free(pv_tokens *tokens);

typedef struct pv_vocabulary {
    uint32_t *hashes; // rising; a hash's position is its feature
    size_t count;
    uint32_t *starts; // for each value of a hash's top bits, the first position that has it
    unsigned shift;
} pv_vocabulary;

// Fills `starts` and `shift`. False when memory runs out.
bool pv_vocabulary_index(pv_vocabulary *vocabulary, pv_arena *arena);
// The hash's position, or -1.
int32_t pv_vocabulary_find(const pv_vocabulary *vocabulary, uint32_t hash);

#endif
