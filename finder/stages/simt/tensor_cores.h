/* Sums of products of bytes for a whole warp, on cards from sm_80 on. A thread that works alone fetches every
 * weight, which takes longer than its products. Here the warp shares them out.
 *
 * The four threads of a quad pool their vectors: each takes one quarter of all four. */
#ifndef SIMT_TENSOR_CORES_H
#define SIMT_TENSOR_CORES_H

#include "finder/stages/simt/portable.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define HAS_TENSOR_CORES

/* Trades this thread's quarter k for its own quarter of thread k's vector, or back. */
INLINE void trade_quarters(uint32_t *words, int32_t quarter_words)
{
    UNROLL
    for (int32_t apart = 1; apart <= 2; apart *= 2) {
        const bool is_upper = threadIdx.x & apart;
        UNROLL
        for (int32_t word = 0; word < 4 * quarter_words; word++) {
            if (word / quarter_words & apart)
                continue;
            uint32_t *lower = &words[word], *upper = &words[word + apart * quarter_words];
            const uint32_t traded = __shfl_xor_sync(~0u, is_upper ? *lower : *upper, apart);
            *lower = is_upper ? traded : *lower;
            *upper = is_upper ? *upper : traded;
        }
    }
}

/* Each quad brings a row of weights, and each of its threads that row's quarter. Thread t of every quad gets
 * the sums for the rows of quads 2t and 2t + 1: sums[k] has those of the vector of its own quad's thread k.
 */
INLINE void multiply_in_warp(const int32_t *weights, const uint32_t *quarters, int32_t quarter_words,
                             int32_t (*sums)[2])
{
    UNROLL
    for (int32_t word = 0; word < quarter_words; word++) {
        const int32_t weight = weights[word];
        UNROLL
        for (int32_t k = 0; k < 4; k += 2)
            asm volatile(
                "mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                : "+r"(sums[k][0]), "+r"(sums[k][1]), "+r"(sums[k + 1][0]), "+r"(sums[k + 1][1])
                : "r"(quarters[k * quarter_words + word]), "r"(quarters[(k + 1) * quarter_words + word]),
                  "r"(weight));
    }
}

#endif

#endif
