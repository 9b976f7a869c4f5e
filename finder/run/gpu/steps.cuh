/* One step of the schedule, spread over the threads of a grid or of one block. */
#ifndef GPU_STEPS_CUH
#define GPU_STEPS_CUH

#include "finder/run/gpu/gpu.cuh"
#include "finder/run/gpu/teams.cuh"
#include "finder/run/stages.h"

static constexpr __host__ __device__ StageRow stage_row(int stage)
{
#define RETURN_ROW(function, list, kind, ...)                                                                \
    if (stage == STAGE_##function)                                                                           \
        return {LIST_##list, KIND_##kind, __VA_ARGS__};
    STAGES(RETURN_ROW)
    return {};
}

INLINE int32_t warp_sum(int32_t own)
{
    UNROLL
    for (int32_t apart = 16; apart; apart /= 2)
        own += __shfl_xor_sync(~0u, own, apart);
    return own;
}

/* A block packs the wanted items of a tile into shared memory, in order, so that its warps are full and
 * work on hits that lie close in time. Returns their count. */
template <int depth, auto is_wanted>
INLINE int32_t sieve(const Bunch *bunch, Step step, int32_t first, int32_t count)
{
    __shared__ int32_t warp_counts[32];
    uint16_t *wanted = (uint16_t *)block_memory;
    int32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32, start = warp * 32 * depth + lane, own = 0;
    unsigned votes[depth];
    bool wants[depth];
    UNROLL
    for (int32_t i = 0; i < depth; i++)
        wants[i] = is_wanted(bunch, step, earlier(first + start + 32 * i, count - 1));
    UNROLL
    for (int32_t i = 0; i < depth; i++)
        own += __popc(votes[i] = __ballot_sync(~0u, wants[i] && first + start + 32 * i < count));
    if (!lane)
        warp_counts[warp] = own;
    __syncthreads(); /* every warp has counted */
    int32_t others = lane < (int32_t)blockDim.x / 32 ? warp_counts[lane] : 0;
    int32_t before = warp_sum(lane < warp ? others : 0), total = warp_sum(others);
    UNROLL
    for (int32_t i = 0; i < depth; i++) {
        if (votes[i] >> lane & 1)
            wanted[before + __popc(votes[i] & ((1u << lane) - 1))] = (uint16_t)(start + 32 * i);
        before += __popc(votes[i]);
    }
    __syncthreads(); /* the tile's list is complete */
    return total;
}

#define SIFTED_ITEM(i) (first + ((const uint16_t *)block_memory)[i])

#define EACH_ITEM                                                                                            \
    for (int32_t item = block * blockDim.x + threadIdx.x; item < count; item += blocks * blockDim.x)
/* The barrier frees the shared memory for the next tile. */
#define EACH_TILE(tile)                                                                                      \
    for (int32_t first = block * (tile);                                                                     \
         first < count && (first == block * (tile) || (__syncthreads(), true)); first += blocks * (tile))

#define RUN_ITEM(function, depth) EACH_ITEM function(bunch, step, item);
#define RUN_WALK RUN_ITEM
#define RUN_SIEVED(function, depth)                                                                          \
    EACH_TILE((int32_t)blockDim.x *(depth))                                                                  \
    for (int32_t i = threadIdx.x, total = sieve<depth, function##_wants>(bunch, step, first, count);         \
         i < total; i += blockDim.x)                                                                         \
        function(bunch, step, SIFTED_ITEM(i));
/* The threads past the last item repeat it, and are not active. */
#define RUN_JUDGED(function, depth)                                                                          \
    EACH_TILE((int32_t)blockDim.x *(depth))                                                                  \
    for (int32_t i = threadIdx.x, total = sieve<depth, function##_wants>(bunch, step, first, count);         \
         i / 32 * 32 < total; i += blockDim.x)                                                               \
        function(bunch, step, SIFTED_ITEM(earlier(i, total - 1)), i < total);
#define RUN_SHARED(function, depth)                                                                          \
    for (int32_t item = (block * blockDim.x + threadIdx.x) / (depth); item < count;                          \
         item += blocks * (blockDim.x / (depth)))                                                            \
        function(bunch, step, item, {(int32_t)threadIdx.x % (depth), depth});
#define RUN_FRAME(function, depth)                                                                           \
    for (int32_t frame = block; frame < count / FRAME_HITS; frame += blocks)                                 \
        function(bunch, step, frame, {(int32_t)threadIdx.x, threads});
#define RUN_TABLE(function, depth)                                                                           \
    EACH_TILE(FRAME_HITS) function<threads>(bunch, first / FRAME_HITS, (int32_t *)block_memory);
#define RUN_TEAM(function, depth) function##_in_teams(bunch, step, block, count);
#define RUN_SCAN(function, depth) function(bunch);
#define RUN_LANES(function, depth)                                                                           \
    if (bunch->physics.evaluate_all && block * blockDim.x < count)                                           \
        share_edges(&bunch->detector);                                                                       \
    EACH_ITEM function(bunch, step, item, true);

/* `threads` is the block's size, where the stage works on frames. */
template <int stage, int threads>
INLINE void run_step(const Bunch *bunch, Step step, int32_t block, int32_t blocks)
{
    constexpr StageRow row = stage_row(stage);
    [[maybe_unused]] int32_t count = item_count(bunch, step.pass, row.list);
    if (block == 0 && threadIdx.x == 0)
        (row.when & AT_END) != 0 ? start_chunk_step(bunch, step.index) : start_step(bunch, step.index);
#define RUN_STAGE(function, list, kind, when, depth, ...)                                                    \
    if constexpr (stage == STAGE_##function && SUITS_CHAMBER(when)) {                                        \
        RUN_##kind(function, depth)                                                                          \
    }
    STAGES(RUN_STAGE)
}

static __host__ __device__ inline size_t shared_bytes(const Detector *detector, const Physics *physics,
                                                      StageRow row, int32_t threads)
{
    if (row.kind == KIND_SIEVED || row.kind == KIND_JUDGED)
        return sizeof(uint16_t) * (size_t)(threads * row.depth);
    if (row.kind == KIND_TEAM)
        return sizeof(Notes) * (size_t)(threads / TEAM_SIZE);
    if (row.kind == KIND_TABLE)
        return sizeof(int32_t) * (size_t)min(detector->table_stride, (int32_t)TILE_TUBES) +
               sizeof(uint16_t) * MAX_FRAME_ENTRIES;
    return row.kind == KIND_LANES && physics->evaluate_all ? sizeof(float) * (size_t)detector->edge_count : 0;
}

#endif
