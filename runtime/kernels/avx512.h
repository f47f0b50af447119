// The kernels that gain from AVX-512: those whose vectors run along many features. The rest run
// along a row's labels, which are often few, and stay with AVX2.
#ifndef PV_KERNELS_AVX512_H
#define PV_KERNELS_AVX512_H

#include "runtime/kernels/kernels.h"

void pv_scale_avx512(const pv_scaling *scaling, const void *numbers, pv_storage storage,
                     size_t count, float *features);
void pv_score_listed_avx512(const float *features, size_t rows, const float *weights, size_t width,
                            const uint32_t *labels, size_t count, float *scores, size_t stride);

#endif
