/* The few things that C11 and CUDA C++ spell differently. A bunch belongs to one CPU thread, so only
 * the chunk's counters need atomics there. */
#ifndef SIMT_PORTABLE_H
#define SIMT_PORTABLE_H

#include "layout.h"

#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

/* A GPU thread waits for a load only when it needs the value, so loops over lists load this many first. */
enum { LOADS_AT_ONCE = 4 };

#ifdef __CUDACC__

#include <cub/block/block_scan.cuh> /* before lanes.h, whose macros would spoil it */
#include <cuda_pipeline_primitives.h>

#define INLINE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

/* Adds to one counter take a nanosecond each, so the threads of a warp make one between them.
 * `count` is under 128. */
INLINE int32_t bunch_add(int32_t *counter, int32_t count)
{
    unsigned present = __activemask(), below = present & ((1u << threadIdx.x % 32) - 1);
    int32_t before = 0, total = 0, first = 0;
    UNROLL
    for (int32_t bit = 0; bit < 7; bit++) {
        unsigned votes = __ballot_sync(present, count >> bit & 1);
        before += __popc(votes & below) << bit;
        total += __popc(votes) << bit;
    }
    if (!below && total)
        first = atomicAdd(counter, total);
    return __shfl_sync(present, first, __ffs(present) - 1) + before;
}

INLINE int32_t chunk_add(int32_t *counter, int32_t count)
{
    return bunch_add(counter, count);
}
INLINE int32_t bunch_add_many(int32_t *counter, int32_t count)
{
    return atomicAdd(counter, count);
}
INLINE int32_t chunk_add_many(int32_t *counter, int32_t count)
{
    return atomicAdd(counter, count);
}
/* Adds 1, where a warp's threads may have different counters. */
INLINE int32_t chunk_count(int32_t *counter)
{
    unsigned alike = __match_any_sync(__activemask(), (uintptr_t)counter);
    unsigned below = alike & ((1u << threadIdx.x % 32) - 1);
    int32_t first = below ? 0 : atomicAdd(counter, __popc(alike));
    return __shfl_sync(alike, first, __ffs(alike) - 1) + __popc(below);
}
INLINE int32_t chunk_exchange(int32_t *place, int32_t value)
{
    return atomicExch(place, value);
}

INLINE int32_t bunch_exchange(int32_t *place, int32_t value)
{
    return atomicExch(place, value);
}
INLINE void chunk_raise(int32_t *place, int32_t value)
{
    atomicMax(place, value);
}

INLINE void bunch_raise(uint64_t *place, uint64_t value)
{
    atomicMax((unsigned long long *)place, (unsigned long long)value);
}

INLINE void chunk_sum(uint64_t *total, uint64_t value)
{
    atomicAdd((unsigned long long *)total, (unsigned long long)value);
}

/* Of the signed bytes in so many words. */
INLINE int32_t dot_of_bytes(const int32_t *one, const uint32_t *other, int32_t words)
{
    int32_t sum = 0;
    UNROLL
    for (int32_t i = 0; i < words; i++)
        sum = __dp4a(one[i], (int32_t)other[i], sum);
    return sum;
}

/* All its threads must ask. */
INLINE bool any_in_warp(bool holds)
{
    return __any_sync(~0u, holds);
}

INLINE void prefetch(const void *address)
{
    asm volatile("prefetch.L1 [%0];" : : "l"(address));
}

/* Copies 16 bytes from the card's memory onto the chip, while the thread goes on. An errand is all that was
 * sent for since the one before. */
#define ON_CHIP(type, name, threads)                                                                         \
    __shared__ type name##_of_block[threads];                                                                \
    type *name = &name##_of_block[threadIdx.x]
#define SEND_FOR(to, from) __pipeline_memcpy_async(to, from, sizeof *(to))
#define AWAIT_ERRANDS_BUT(count) __pipeline_wait_prior(count)

INLINE void close_errand(void)
{
    __pipeline_commit();
}

INLINE uint64_t clock_ns(void)
{
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

#else

#include "finder/base/clock.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")
#define NO_UNROLL

INLINE int32_t bunch_add(int32_t *counter, int32_t count)
{
    *counter += count;
    return *counter - count;
}

INLINE int32_t bunch_add_many(int32_t *counter, int32_t count)
{
    return bunch_add(counter, count);
}
INLINE int32_t chunk_exchange(int32_t *place, int32_t value)
{
    return __atomic_exchange_n(place, value, __ATOMIC_RELAXED);
}

INLINE int32_t chunk_add(int32_t *counter, int32_t count)
{
    return __atomic_fetch_add(counter, count, __ATOMIC_RELAXED);
}
INLINE int32_t chunk_add_many(int32_t *counter, int32_t count)
{
    return chunk_add(counter, count);
}
INLINE int32_t chunk_count(int32_t *counter)
{
    return chunk_add(counter, 1);
}

INLINE int32_t bunch_exchange(int32_t *place, int32_t value)
{
    int32_t old = *place;
    *place = value;
    return old;
}

INLINE void chunk_raise(int32_t *place, int32_t value)
{
    int32_t old = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (old < value &&
           !__atomic_compare_exchange_n(place, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

INLINE void bunch_raise(uint64_t *place, uint64_t value)
{
    *place = value > *place ? value : *place;
}

INLINE void chunk_sum(uint64_t *total, uint64_t value)
{
    __atomic_fetch_add(total, value, __ATOMIC_RELAXED);
}

/* gcc knows this loop for a dot product, but not under `omp simd`. */
INLINE int32_t dot_of_bytes(const int32_t *one, const uint32_t *other, int32_t words)
{
    int32_t sum = 0;
    for (int32_t i = 0; i < 4 * words; i++)
        sum += ((const int8_t *)one)[i] * ((const int8_t *)other)[i];
    return sum;
}

INLINE bool any_in_warp(bool holds)
{
    return holds;
}

INLINE void prefetch(const void *address)
{
    (void)address; /* a core's caches hold a bunch */
}

#define ON_CHIP(type, name, threads) type name[1]
#define SEND_FOR(to, from) (*(to) = *(from))
#define AWAIT_ERRANDS_BUT(count) ((void)0)

INLINE void close_errand(void) {}

#endif

INLINE int32_t earlier(int32_t a, int32_t b)
{
    return a < b ? a : b;
}
INLINE int32_t later(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

#endif
