#include "runtime/objective/avoid.h"

#include <string.h>

#include "runtime/base/memory.h"

struct pv_avoider {
    pv_masker *masker;
    size_t labels, words;
};

typedef struct counting {
    const pv_avoider *avoider;
    size_t first;
    const uint32_t *masks;
    uint16_t *avoided;
    uint8_t *bad;
} counting;

pv_status pv_avoider_new(const pv_rules *rules, pv_avoider **out, pv_error *err) {
    size_t labels = pv_label_count(pv_rules_program(rules));
    pv_masker *masker;
    *out = NULL;
    PV_TRY(pv_masker_new_for_avoids(rules, &masker, err));
    if (!(*out = pv_alloc(1, sizeof **out))) {
        pv_masker_free(masker);
        return pv_fail_memory(err);
    }
    **out = (pv_avoider){masker, labels, pv_mask_words(labels)};
    return PV_OK;
}

pv_status pv_avoider_bind(pv_avoider *avoider, const pv_column *columns, pv_error *err) {
    return pv_masker_bind(avoider->masker, columns, err);
}

pv_masker *pv_avoider_masker(const pv_avoider *avoider) {
    return avoider->masker;
}

static void count_statement(void *context, const pv_part_masks *found) {
    const counting *self = context;
    size_t words = self->avoider->words, start = found->first - self->first;
    for (uint64_t rows = found->unjudged; rows; rows &= rows - 1)
        self->bad[start + (size_t)__builtin_ctzll(rows)] = 1;
    for (uint64_t rows = found->rows; rows; rows &= rows - 1) {
        size_t own = (size_t)__builtin_ctzll(rows), row = start + own;
        uint16_t *avoided = self->avoided + row * self->avoider->labels;
        for (size_t word = 0; word < words; word++) {
            uint32_t bits = self->masks[row * words + word] & ~found->masks[own * words + word];
            for (; bits; bits &= bits - 1) {
                uint16_t *count = &avoided[32 * word + (size_t)__builtin_ctz(bits)];
                *count += *count < UINT16_MAX;
            }
        }
    }
}

pv_status pv_avoider_count(pv_avoider *avoider, size_t first, size_t count, const uint32_t *masks,
                           uint16_t *avoided, uint8_t *bad, pv_error *err) {
    for (size_t row = 0; row < count; row++)
        PV_EACH_LABEL (label, masks + row * avoider->words, avoider->words)
            avoided[row * avoider->labels + (size_t)label] = 0;
    counting self = {avoider, first, masks, avoided, bad};
    return pv_masker_run_apart(avoider->masker, first, count, count_statement, &self, err);
}

void pv_mask_keep_least(uint32_t *mask, size_t words, const uint16_t *avoided) {
    uint16_t least = UINT16_MAX;
    PV_EACH_LABEL (label, mask, words) least = avoided[label] < least ? avoided[label] : least;
    PV_EACH_LABEL (label, mask, words)
        if (avoided[label] > least) pv_mask_clear(mask, (size_t)label);
}

pv_status pv_avoider_narrow(pv_avoider *avoider, size_t first, size_t count, uint32_t *masks,
                            pv_error *err) {
    enum { STEP = 64 };
    size_t words = avoider->words;
    uint16_t *avoided = pv_alloc(STEP * avoider->labels, sizeof *avoided);
    pv_status status = avoided ? PV_OK : pv_fail_memory(err);
    for (size_t done = 0; status == PV_OK && done < count; done += STEP) {
        size_t rows = count - done < STEP ? count - done : STEP;
        uint32_t *mask = masks + done * words;
        uint8_t bad[STEP] = {0};
        status = pv_avoider_count(avoider, first + done, rows, mask, avoided, bad, err);
        for (size_t row = 0; row < rows; row++, mask += words) {
            if (bad[row]) memset(mask, 0, words * sizeof *mask);
            pv_mask_keep_least(mask, words, avoided + row * avoider->labels);
        }
    }
    free(avoided);
    return status;
}

void pv_avoider_free(pv_avoider *avoider) {
    if (!avoider) return;
    pv_masker_free(avoider->masker);
    free(avoider);
}
