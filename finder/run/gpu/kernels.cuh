/* A kernel for each stage. The host launches one copy of them and the device another, because code that
 * the device can launch must be built relocatable. */
#ifndef GPU_KERNELS_CUH
#define GPU_KERNELS_CUH

#include "finder/run/gpu/steps.cuh"

#if __CUDA_ARCH__ == 750 /* whose multiprocessors hold only 1,024 threads */
#define BOUNDED(threads, blocks)                                                                             \
    __launch_bounds__(threads, (threads) * (blocks) > 1024 ? 1024 / (threads) : (blocks))
#else
#define BOUNDED(threads, blocks) __launch_bounds__(threads, blocks)
#endif

#ifdef __CUDACC_RDC__ /* the device launches only a bunch's steps */
enum { LEFT_OUT = AT_END };
#else
enum { LEFT_OUT = 0 };
#endif

#define DEFINE_KERNEL(function, list, kind, when, depth, threads, blocks, name)                              \
    static __global__ void BOUNDED(threads, blocks)                                                          \
        function##_kernel(const __grid_constant__ Bunch bunch, Step step)                                    \
    {                                                                                                        \
        if constexpr (!((when)&LEFT_OUT))                                                                    \
            run_step<STAGE_##function, threads>(&bunch, step, blockIdx.x, gridDim.x);                        \
    }
STAGES(DEFINE_KERNEL)

/* With a thread for each step. */
static __global__ void tally_kernel(const __grid_constant__ Bunch bunch, const Schedule *schedule)
{
    tally_step(&bunch, schedule, threadIdx.x);
}

static constexpr __host__ __device__ int items_per_block(StageRow row, int threads)
{
    return row.kind == KIND_FRAME || row.kind == KIND_TABLE ? FRAME_HITS
           : row.kind == KIND_SHARED                        ? threads / row.depth
           : row.kind == KIND_SCAN                          ? INT32_MAX
           : row.kind == KIND_TEAM                          ? threads / TEAM_SIZE * LEADS_PER_TEAM
                                                            : threads * row.depth;
}

struct Shape {
    int32_t blocks, threads;
    size_t shared_bytes;
};

static __host__ __device__ inline Shape shape_for(const Bunch *bunch, Step step, int32_t items, Widths widths)
{
    StageRow row = stage_row(step.stage);
    bool is_fixed = row.kind == KIND_FRAME || row.kind == KIND_TABLE || row.kind == KIND_SCAN;
    int32_t threads = is_fixed
                          ? row.threads
                          : min(row.threads, row.kind == KIND_TEAM ? widths.team_threads : widths.threads);
    int32_t blocks = items / items_per_block(row, threads) + 1, most = widths.grid_threads / threads;
    return {blocks < most ? blocks : most, threads,
            shared_bytes(&bunch->detector, &bunch->physics, row, threads)};
}

/* Needs `bunch`, `step`, `shape` and `stream` in scope. */
#define LAUNCH_STAGE(function, ...)                                                                          \
    if (step.stage == STAGE_##function)                                                                      \
        function##_kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream>>>(*bunch, step);

#endif
