/* One step of the schedule, spread over the threads of a grid or of one block. */
#ifndef GPU_STEPS_CUH
#define GPU_STEPS_CUH

#include "gpu/gpu.cuh"
#include "stages/arbitration.h"
#include "stages/circle_fit.h"
#include "stages/classic.h"
#include "stages/final_fit.h"
#include "stages/helix_fit.h"
#include "stages/skewlets.h"

enum { ITEM_THREADS = 256, MAX_FIT_THREADS = 128 };

#define ALL_STAGES(X) ITEM_STAGES(X) X(GROUP, group_frame, LIST_HITS) LANE_STAGES(X)

template <int stage>
INLINE void run_step(const Bunch *bunch, Step step, int32_t block, int32_t blocks)
{
    int32_t count = list_length(bunch, step.pass, step.list);
    if (block == 0 && threadIdx.x == 0)
        start_step(bunch, step.index);
    if constexpr (stage == STAGE_GROUP) {
        for (int32_t frame = block; frame < count / FRAME_HITS; frame += blocks)
            group_frame(bunch, frame, (int32_t *)block_memory);
    } else {
        if (stage > STAGE_GROUP && bunch->physics.evaluate_all && block * blockDim.x < count)
            share_cell_places(&bunch->detector);
        for (int32_t item = block * blockDim.x + threadIdx.x; item < count; item += blocks * blockDim.x) {
#define RUN_ITEM(NAME, function, list)                                                                       \
    if constexpr (stage == STAGE_##NAME)                                                                     \
        function(bunch, step, item);
#define RUN_LANE(NAME, function, list)                                                                       \
    if constexpr (stage == STAGE_##NAME)                                                                     \
        function(bunch, step, item, true);
            ITEM_STAGES(RUN_ITEM)
            LANE_STAGES(RUN_LANE)
        }
    }
}

static __host__ __device__ inline size_t shared_bytes(const Detector *detector, const Physics *physics,
                                                      int32_t stage)
{
    if (stage == STAGE_GROUP)
        return sizeof(int32_t) * (size_t)detector->table_stride;
    return stage > STAGE_GROUP && physics->evaluate_all ? sizeof(float) * (size_t)detector->cell_count : 0;
}

#endif
