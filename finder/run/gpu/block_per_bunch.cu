/* The tblock strategy's one kernel. */
#include "finder/run/gpu/steps.cuh"

enum { BLOCK_THREADS = 512 };

/* These need several times the stack of the others, so a schedule without them has a kernel of its own. */
static constexpr __host__ __device__ bool is_extra(int stage)
{
    int32_t when = stage_row(stage).when;
    return when & IF_DETAILS || !(when & (AT_START | TARGET | CLASSIC));
}

template <bool with_extras>
static __global__ void __launch_bounds__(BLOCK_THREADS)
    bunch_kernel(const Bunch *bunches, const Schedule *schedule)
{
    __shared__ Bunch bunch;
    if (threadIdx.x == 0)
        bunch = bunches[blockIdx.x];
    __syncthreads(); /* the block knows its arrays */
    for (int32_t index = blockIdx.x; index < bunch.output.tally->bunch_count; index += gridDim.x) {
        if (threadIdx.x == 0)
            open_bunch(&bunch, bunch.chunk.bunches[index]);
        for (int32_t i = 0; i < schedule->bunch_steps; i++) {
            __syncthreads(); /* the list that this step reads is complete */
            Step step = schedule->steps[i];
#define RUN_IN_BLOCK(function, list, kind, when, ...)                                                        \
    if constexpr (!((when)&AT_END) && (with_extras || !is_extra(STAGE_##function)))                          \
        if (step.stage == STAGE_##function)                                                                  \
            run_step<STAGE_##function, BLOCK_THREADS>(&bunch, step, 0, 1);
            STAGES(RUN_IN_BLOCK)
        }
        __syncthreads(); /* all counts are final */
        if (threadIdx.x < schedule->bunch_steps)
            tally_step(&bunch, schedule, threadIdx.x);
        __syncthreads(); /* and tallied, so the next bunch may clear them */
    }
}

template <>
bool launch_blocks<CHAMBER>(const Bunch *bunches, int32_t count, const GlobalCtx *global, cudaStream_t stream,
                            TfError *error)
{
    const Plan *plan = global->plan;
    int bytes = 0, most_bytes = 0;
    bool with_extras = false;
    for (int32_t i = 0; i < plan->schedule.bunch_steps; i++) {
        int stage = plan->schedule.steps[i].stage;
        bytes =
            max(bytes, (int)shared_bytes(&global->detector, &plan->physics, stage_row(stage), BLOCK_THREADS));
        with_extras |= is_extra(stage);
    }
    auto kernel = with_extras ? bunch_kernel<true> : bunch_kernel<CHAMBER == RINGS>;
    /* The teams want more than a block gets unasked, and more than some cards have. */
    cudaFuncAttributes attributes;
    CUDA_TRY(cudaFuncGetAttributes(&attributes, kernel));
    CUDA_TRY(cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, plan->card));
    most_bytes -= (int)attributes.sharedSizeBytes;
    CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes));
    bytes = min(bytes, most_bytes);
    kernel<<<count, BLOCK_THREADS, bytes, stream>>>(bunches, global->schedule);
    CUDA_TRY(cudaGetLastError());
    return true;
}
