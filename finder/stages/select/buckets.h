/* Finished tracks come in no order. Each is filed in the bucket of its seed hit, which gives it its place. */
#ifndef SELECT_BUCKETS_H
#define SELECT_BUCKETS_H

#include "finder/stages/simt/lists.h"

INLINE int32_t bucket_of(const FoundTrack *found)
{
    return (int32_t)(found->order / MAX_PASSES >> HIT_INDEX_BITS) / BUCKET_HITS;
}

/* Sums up the buckets before each. On a GPU, by one thread block. */
enum { SCAN_THREADS = 512 };
INLINE void sum_buckets(const Bunch *bunch)
{
    const uint64_t *sums = bunch->output.bucket_sums;
    uint64_t *sums_before = bunch->output.sums_before, before = 0;
    int32_t count = bunch->chunk.header->range.end / BUCKET_HITS + 1;
#ifdef __CUDACC__
    enum { DEPTH = 8 };
    using Scan = cub::BlockScan<uint64_t, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage scan_memory;
    for (int32_t tile = 0; tile < count; tile += SCAN_THREADS * DEPTH) {
        uint64_t own[DEPTH], total = 0;
        int32_t first = tile + threadIdx.x * DEPTH;
        UNROLL
        for (int32_t i = 0; i < DEPTH; i++)
            own[i] = first + i < count ? sums[first + i] : 0;
        Scan(scan_memory).ExclusiveSum(own, own, total);
        UNROLL
        for (int32_t i = 0; i < DEPTH; i++)
            if (first + i < count)
                sums_before[first + i] = before + own[i];
        before += total;
        __syncthreads(); /* the scan's memory is free for the next tile */
    }
#else
    for (int32_t bucket = 0; bucket < count; bucket++) {
        sums_before[bucket] = before;
        before += sums[bucket];
    }
#endif
}

/* Joining needs those sums too, and then changes them. */
INLINE void sum_buckets_early(const Bunch *bunch)
{
    sum_buckets(bunch);
}

/* Among all that were found. */
INLINE int32_t rank_of_track(const ChunkOutput *output, const FoundTrack *found)
{
    int32_t rank = (int32_t)(output->sums_before[bucket_of(found)] >> 32);
    for (int32_t other = output->bucket_heads[bucket_of(found)] - 1; other >= 0;
         other = output->found[other].next - 1)
        rank += output->found[other].order < found->order;
    return rank;
}

#endif
