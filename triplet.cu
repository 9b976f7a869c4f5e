/* The way from hits to tracks, as the host launches it or captures it into a graph.
 *
 *     a chunk of (tube, time) hits
 *       | launch_bunching   order the hits, and cut them into bunches with margins
 *       v
 *     each bunch
 *       | launch_bunch      group its hits by tube; then, pass by pass, on those that are still free:
 *       |
 *       |     from the target   triplets -> candidates -> evaluation -> circle fit -> helix fit --.
 *       |     from anywhere     chains -> trial circles -> Kalman filter sweeps -> traces --------+
 *       |     stubs             clusters ---------------------------------------------------------+
 *       |                                    final fit <- the best fit wins each hit <------------'
 *       v
 *     the chunk's tracks
 *       | launch_output     join the arcs of curlers, and order the tracks
 *       v
 *
 * finder/run/stages.h has a row for each stage, finder/stages/ their physics, and layout.h their arrays. */
#include "finder/run/gpu/kernels.cuh"

enum { ITEM_THREADS = 256, GRID_THREADS_PER_MULTIPROCESSOR = 4096, UNASKED_SHARED_BYTES = 48 << 10 };

template <>
bool choose_widths<CHAMBER>(GlobalCtx *global, TfError *error)
{
    const Plan *plan = global->plan;
    int multiprocessors = 0, bytes = UNASKED_SHARED_BYTES;
    CUDA_TRY(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, plan->card));
    if (plan->strategy != TF_DYN) { /* the device cannot ask for more */
        CUDA_TRY(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, plan->card));
        CUDA_TRY(
            cudaFuncSetAttribute(follow_lead_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    }
    int32_t team_warps = bytes / (int32_t)(32 / TEAM_SIZE * sizeof(Notes));
    global->widths = {plan->sizes.block_threads, min(plan->sizes.block_threads, 32 * team_warps),
                      multiprocessors * GRID_THREADS_PER_MULTIPROCESSOR};
    return true;
}

static bool launch_steps(const Bunch *bunch, const Step *begin, const Step *end, Widths widths,
                         cudaStream_t stream, TfError *error)
{
    for (const Step *next = begin; next < end; next++) {
        Step step = *next;
        /* The host never learns a list's length: the grid covers its capacity, and spare blocks leave. */
        Shape shape = shape_for(bunch, step, bunch->capacity[step.list], widths);
        STAGES(LAUNCH_STAGE)
        CUDA_TRY(cudaGetLastError());
    }
    return true;
}

static __global__ void open_kernel(const __grid_constant__ Bunch bunch, int32_t index)
{
    open_bunch(&bunch, index < 0 ? bunch.chunk.header->range : bunch.chunk.bunches[index]);
}

template <>
bool launch_bunch<CHAMBER>(const Bunch *bunch, int32_t index, const GlobalCtx *global, cudaStream_t stream,
                           TfError *error)
{
    const Schedule *schedule = &global->plan->schedule;
    open_kernel<<<1, 1, 0, stream>>>(*bunch, index);
    CUDA_TRY(cudaGetLastError());
    if (!launch_steps(bunch, schedule->steps, schedule->steps + schedule->bunch_steps, global->widths, stream,
                      error))
        return false;
    tally_kernel<<<1, schedule->bunch_steps, 0, stream>>>(*bunch, global->schedule);
    CUDA_TRY(cudaGetLastError());
    return true;
}

#if CHAMBER == HEXAGON /* these serve every shape */

static __global__ void bunching_kernel(Chunk chunk, Tally *tally, bool split)
{
    int32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= chunk.header->range.end)
        return;
    order_hit(&chunk, index);
    if (split)
        split_at_hit(&chunk, tally, index);
}

bool launch_bunching(const Chunk *chunk, Tally *tally, int32_t hit_capacity, bool split, cudaStream_t stream,
                     TfError *error)
{
    bunching_kernel<<<hit_capacity / ITEM_THREADS + 1, ITEM_THREADS, 0, stream>>>(*chunk, tally, split);
    CUDA_TRY(cudaGetLastError());
    return true;
}

static __global__ void tally_copy_kernel(Tally *host, Tally *tally)
{
    if (threadIdx.x == 0)
        tally->ended_ns = clock_ns();
    __syncthreads(); /* the tally is complete */
    for (size_t word = threadIdx.x; word < sizeof *tally / sizeof(int4); word += blockDim.x)
        ((int4 *)host)[word] = ((const int4 *)tally)[word];
}

bool launch_output(const Bunch *bunch, const GlobalCtx *global, Tally *host, cudaStream_t stream,
                   TfError *error)
{
    const Schedule *schedule = &global->plan->schedule;
    if (!launch_steps(bunch, schedule->steps + schedule->bunch_steps, schedule->steps + schedule->step_count,
                      global->widths, stream, error))
        return false;
    tally_copy_kernel<<<1, ITEM_THREADS, 0, stream>>>(host, bunch->output.tally);
    CUDA_TRY(cudaGetLastError());
    return true;
}

#endif
