/* The few things that C11 and CUDA C++ spell differently. A bunch belongs to one CPU thread, so only
 * the chunk's counters need atomics there. */
#ifndef STAGES_PORTABLE_H
#define STAGES_PORTABLE_H

#include "layout.h"

#include <math.h>
#include <stddef.h>

#ifdef __CUDACC__

#define INLINE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

INLINE int32_t bunch_add(int32_t *counter, int32_t count)
{
    return atomicAdd(counter, count);
}
INLINE int32_t chunk_add(int32_t *counter, int32_t count)
{
    return atomicAdd(counter, count);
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

INLINE uint64_t clock_ns(void)
{
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

#else

#include "base/clock.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define NO_UNROLL

INLINE int32_t bunch_add(int32_t *counter, int32_t count)
{
    *counter += count;
    return *counter - count;
}

INLINE int32_t chunk_add(int32_t *counter, int32_t count)
{
    return __atomic_fetch_add(counter, count, __ATOMIC_RELAXED);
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
